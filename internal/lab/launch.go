package lab

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
)

// Launch says where brokers come from.
type Launch struct {
	Launcher string            // one of [launch.Names]; empty is auto
	Options  map[string]string // by the names that [LaunchOptions] gives
}

// LaunchOptions describes a broker's entries of [Launch.Options], each of which is named BROKER-OPTION.
func LaunchOptions(broker drivers.Broker) map[string]string {
	options := map[string]string{broker.Name + "-image": "run this `image` of " + broker.Title + "; {version} stands for the version"}
	for option, usage := range attachOptions(broker) {
		options[broker.Name+"-"+option] = "attach: " + usage
	}
	return options
}

// Attaching reports whether the servers are the user's own.
func (l Launch) Attaching() bool { return l.Launcher == launch.Attach }

// Attached reports whether the run uses a server of this broker that the user named.
func (l Launch) Attached(broker drivers.Broker) bool {
	return l.Attaching() && broker.Recipe.Attach != nil && l.attachValue(broker, "url") != ""
}

// Args returns the flags that repeat the launch. A URL with room for a credential is left out, so
// whoever repeats the run gives it in the environment.
func (l Launch) Args() (args []string) {
	if cmp.Or(l.Launcher, launch.Auto) != launch.Auto {
		args = []string{"--launcher", l.Launcher}
	}
	for _, name := range slices.Sorted(maps.Keys(l.Options)) {
		value := l.Options[name]
		secret := TakesURL(name) && strings.ContainsAny(value, "@?")
		if value != "" && !secret {
			args = append(args, "--"+name, value)
		}
	}
	return args
}

func (l Launch) given(broker drivers.Broker, option string) string {
	return l.Options[broker.Name+"-"+option]
}

// attachOptions returns the help texts of a broker's attach flags.
func attachOptions(broker drivers.Broker) map[string]string {
	attach := broker.Recipe.Attach
	if attach == nil {
		return nil
	}
	options := map[string]string{
		"url":      fmt.Sprintf("the server's `URL`, such as %s (or set %s)", attach.Example, envName(broker, "url")),
		"tls-ca":   "PEM `file` of the authorities to trust",
		"tls-cert": "PEM `file` of the client's certificate",
		"tls-key":  "PEM `file` of the client's key, unless the certificate's file holds it",
	}
	maps.Copy(options, attach.Options)
	return options
}

func envName(broker drivers.Broker, option string) string {
	return strings.ToUpper(strings.ReplaceAll("brokerlab-"+broker.Name+"-"+option, "-", "_"))
}

// attachValue falls back on the environment, which keeps a credential out of the process list.
func (l Launch) attachValue(broker drivers.Broker, option string) string {
	return cmp.Or(l.given(broker, option), os.Getenv(envName(broker, option)))
}

// open returns the launcher that is asked for. An error is a mistake in the request.
func (l Launch) open(brokers []drivers.Broker, progress func(string)) (launch.Launcher, error) {
	options := launch.Options{
		Launcher:    l.Launcher,
		Progress:    progress,
		Images:      map[string]string{},
		Attachments: map[string]drivers.Attachment{},
	}
	var ways []string
	for _, broker := range brokers {
		if err := l.checkUsed(broker); err != nil {
			return nil, err
		}
		options.Images[broker.Name] = l.given(broker, "image")
		if broker.Recipe.Attach != nil {
			ways = append(ways, fmt.Sprintf("--%s-url or %s", broker.Name, envName(broker, "url")))
		}
		if l.Attached(broker) {
			attachment, err := l.attachment(broker)
			if err != nil {
				return nil, err
			}
			options.Attachments[broker.Name] = attachment
		}
	}
	if l.Attaching() && len(options.Attachments) == 0 {
		return nil, fmt.Errorf("--launcher attach needs a server: give %s", strings.Join(ways, ", or "))
	}
	return launch.New(options)
}

// checkUsed refuses a flag that the chosen launcher would ignore.
func (l Launch) checkUsed(broker drivers.Broker) error {
	if l.given(broker, "image") != "" && (l.Attaching() || l.Launcher == launch.Local) {
		return fmt.Errorf("--%s-image needs --launcher docker, not %s", broker.Name, l.Launcher)
	}
	for _, option := range slices.Sorted(maps.Keys(attachOptions(broker))) {
		switch {
		case l.given(broker, option) == "":
		case !l.Attaching():
			return fmt.Errorf("--%s-%s needs --launcher attach", broker.Name, option)
		case !l.Attached(broker):
			return fmt.Errorf("--%s-%s needs --%[1]s-url", broker.Name, option)
		}
	}
	return nil
}

func (l Launch) attachment(broker drivers.Broker) (drivers.Attachment, error) {
	for _, option := range slices.Sorted(maps.Keys(attachOptions(broker))) {
		// A flag with such a value has been refused already.
		if !TakesURL(option) && MayHoldCredential(l.attachValue(broker, option)) {
			return drivers.Attachment{}, MisplacedURL(envName(broker, option), broker.Name)
		}
	}
	attachment := drivers.Attachment{URL: l.attachValue(broker, "url"), Options: map[string]string{}}
	for option := range broker.Recipe.Attach.Options {
		attachment.Options[option] = l.attachValue(broker, option)
	}
	ca, cert, key := l.attachValue(broker, "tls-ca"), l.attachValue(broker, "tls-cert"), l.attachValue(broker, "tls-key")
	if ca+cert+key == "" {
		return attachment, nil
	}
	attachment.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	if ca != "" {
		pem, err := os.ReadFile(ca)
		if err != nil {
			return attachment, fmt.Errorf("--%s-tls-ca: %w", broker.Name, err)
		}
		attachment.TLSConfig.RootCAs = x509.NewCertPool()
		if !attachment.TLSConfig.RootCAs.AppendCertsFromPEM(pem) {
			return attachment, fmt.Errorf("--%s-tls-ca: %s holds no PEM certificate", broker.Name, ca)
		}
	}
	if cert+key != "" {
		pair, err := tls.LoadX509KeyPair(cmp.Or(cert, key), cmp.Or(key, cert))
		if err != nil {
			return attachment, fmt.Errorf("--%s-tls-cert and --%[1]s-tls-key: %w", broker.Name, err)
		}
		attachment.TLSConfig.Certificates = []tls.Certificate{pair}
	}
	return attachment, nil
}

// credential matches a URL with a user or a query, and user:password@host:port. It is looser than
// url.Parse, since a password with bare punctuation is as secret as any.
var credential = regexp.MustCompile(`(?s)://.*[@?]|:.*@[^@/]+:\d{1,5}($|[/,])`)

// MayHoldCredential reports whether a text is an address with room for a password.
func MayHoldCredential(text string) bool { return credential.MatchString(text) }

// TakesURL reports whether a flag or an attach option may be given a credential.
func TakesURL(name string) bool { return strings.HasSuffix(name, "url") }

// MisplacedURL refuses such an address where none belongs, without showing it.
func MisplacedURL(place, broker string) error {
	return fmt.Errorf("%s was given a URL, which is not shown as it may hold a password; "+
		"to use a server of your own, run compare --launcher attach --%s-url URL", place, broker)
}
