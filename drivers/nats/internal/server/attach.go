package server

import (
	"errors"
	"net/url"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
)

const credsOption = "creds"

// attachedEndpoint moves credentials from the URLs to the options, where no error can quote them.
func attachedEndpoint(a *drivers.Attachment) (string, []nats.Option, error) {
	var addresses []string
	var options []nats.Option
	for text := range strings.SplitSeq(a.URL, ",") {
		u, err := url.Parse(strings.TrimSpace(text))
		// A password with a bare "/", "?" or "#" parses as a host and more.
		if err != nil || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return "", nil, errors.New("the NATS URL is not like nats://user:password@host:4222; percent-encode any punctuation in the password")
		}
		if password, has := u.User.Password(); has {
			options = append(options, nats.UserInfo(u.User.Username(), password))
		} else if u.User != nil {
			options = append(options, nats.Token(u.User.Username()))
		}
		u.User = nil
		addresses = append(addresses, u.String())
	}
	if file := a.Options[credsOption]; file != "" {
		options = append(options, nats.UserCredentials(file))
	}
	if a.TLSConfig != nil {
		options = append(options, nats.Secure(a.TLSConfig.Clone()))
	}
	return strings.Join(addresses, ","), options, nil
}
