package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
)

// launchFlags are the flags that say where brokers come from.
type launchFlags struct {
	brokers  []drivers.Broker
	launcher string
	set      *pflag.FlagSet // each broker's flags, named BROKER-OPTION
}

func (a *app) addLaunchFlags(cmd *cobra.Command) *launchFlags {
	f := &launchFlags{brokers: a.brokers, set: pflag.NewFlagSet("launch", pflag.ContinueOnError)}
	cmd.Flags().StringVar(&f.launcher, "launcher", launch.Auto, "where brokers come from: "+strings.Join(launch.Names(), ", "))
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("launcher", cobra.FixedCompletions(launch.Names(), cobra.ShellCompDirectiveNoFileComp))
	for _, broker := range a.brokers {
		f.set.String(broker.Name+"-image", "", "run this `image` of "+broker.Title+"; {version} stands for the version")
		for option, usage := range attachOptions(broker) {
			f.set.String(broker.Name+"-"+option, "", "attach: "+usage)
		}
	}
	cmd.Flags().AddFlagSet(f.set)
	return f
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

func (f *launchFlags) flag(broker drivers.Broker, option string) string {
	return f.set.Lookup(broker.Name + "-" + option).Value.String()
}

// attachValue falls back on the environment, which keeps a credential out of the process list.
func (f *launchFlags) attachValue(broker drivers.Broker, option string) string {
	return cmp.Or(f.flag(broker, option), os.Getenv(envName(broker, option)))
}

func (f *launchFlags) attaching() bool { return f.launcher == launch.Attach }

// attached reports whether the run uses a server of this broker that the user named.
func (f *launchFlags) attached(broker string) bool {
	return f.attaching() && slices.ContainsFunc(f.brokers, func(b drivers.Broker) bool {
		return b.Name == broker && b.Recipe.Attach != nil && f.attachValue(b, "url") != ""
	})
}

// open returns the launcher that the flags ask for. An error is a wrong call.
func (f *launchFlags) open(progress func(string)) (launch.Launcher, error) {
	options := launch.Options{
		Launcher:    f.launcher,
		Progress:    progress,
		Images:      map[string]string{},
		Attachments: map[string]drivers.Attachment{},
	}
	var ways []string
	for _, broker := range f.brokers {
		if err := f.checkUsed(broker); err != nil {
			return nil, err
		}
		options.Images[broker.Name] = f.flag(broker, "image")
		if broker.Recipe.Attach != nil {
			ways = append(ways, fmt.Sprintf("--%s-url or %s", broker.Name, envName(broker, "url")))
		}
		if f.attached(broker.Name) {
			attachment, err := f.attachment(broker)
			if err != nil {
				return nil, err
			}
			options.Attachments[broker.Name] = attachment
		}
	}
	if f.attaching() && len(options.Attachments) == 0 {
		return nil, fmt.Errorf("--launcher attach needs a server: give %s", strings.Join(ways, ", or "))
	}
	return launch.New(options)
}

// checkUsed refuses a flag that the chosen launcher would ignore.
func (f *launchFlags) checkUsed(broker drivers.Broker) error {
	if f.flag(broker, "image") != "" && (f.attaching() || f.launcher == launch.Local) {
		return fmt.Errorf("--%s-image needs --launcher docker, not %s", broker.Name, f.launcher)
	}
	for _, option := range slices.Sorted(maps.Keys(attachOptions(broker))) {
		switch {
		case f.flag(broker, option) == "":
		case !f.attaching():
			return fmt.Errorf("--%s-%s needs --launcher attach", broker.Name, option)
		case !f.attached(broker.Name):
			return fmt.Errorf("--%s-%s needs --%[1]s-url", broker.Name, option)
		}
	}
	return nil
}

func (f *launchFlags) attachment(broker drivers.Broker) (drivers.Attachment, error) {
	for _, option := range slices.Sorted(maps.Keys(attachOptions(broker))) {
		// A flag with such a value has been refused already.
		if !takesURL(option) && credential.MatchString(f.attachValue(broker, option)) {
			return drivers.Attachment{}, misplacedURL(envName(broker, option), broker.Name)
		}
	}
	attachment := drivers.Attachment{URL: f.attachValue(broker, "url"), Options: map[string]string{}}
	for option := range broker.Recipe.Attach.Options {
		attachment.Options[option] = f.attachValue(broker, option)
	}
	ca, cert, key := f.attachValue(broker, "tls-ca"), f.attachValue(broker, "tls-cert"), f.attachValue(broker, "tls-key")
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

// args returns the flags that repeat the run. A URL with room for a credential is left out, so
// whoever repeats the run gives it in the environment.
func (f *launchFlags) args() []string {
	var args []string
	if f.launcher != launch.Auto {
		args = []string{"--launcher", f.launcher}
	}
	f.set.VisitAll(func(flag *pflag.Flag) {
		value := flag.Value.String()
		secret := takesURL(flag.Name) && strings.ContainsAny(value, "@?")
		if value != "" && !secret {
			args = append(args, "--"+flag.Name, value)
		}
	})
	return args
}
