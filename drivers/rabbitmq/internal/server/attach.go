package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers"
)

const (
	managementOption = "management-url"
	streamOption     = "stream-port"
)

// attachedEndpoint reads what the user gave. Its errors quote no URL, as a URL can hold a password.
func attachedEndpoint(a *drivers.Attachment) (Endpoint, error) {
	uri, err := amqp.ParseURI(a.URL)
	// A password with a bare "/", "?" or "#" parses as a host and more.
	_, rest, _ := strings.Cut(a.URL, "://")
	end := strings.IndexAny(rest, "/?#")
	if err != nil || rest == "" || end >= 0 && strings.Contains(rest[end:], "@") {
		return Endpoint{}, errors.New("the RabbitMQ URL is not like amqp://user:password@host:5672; percent-encode any punctuation in the password")
	}
	if strings.Contains(rest, "?") {
		return Endpoint{}, errors.New("the RabbitMQ URL takes no query; give certificates with the TLS flags")
	}
	e := Endpoint{
		AMQP:     net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)),
		User:     uri.Username,
		Password: uri.Password,
		Vhost:    uri.Vhost,
	}
	stream, management := "5552", "http://"+net.JoinHostPort(uri.Host, "15672")
	if uri.Scheme == "amqps" {
		stream, management = "5551", "https://"+net.JoinHostPort(uri.Host, "15671")
		e.TLS = cmp.Or(a.TLSConfig, &tls.Config{MinVersion: tls.VersionTLS12}).Clone()
	} else if a.TLSConfig != nil {
		return Endpoint{}, errors.New("certificates were given, so the RabbitMQ URL must begin with amqps://")
	}

	stream = cmp.Or(a.Options[streamOption], stream)
	if _, err := strconv.ParseUint(stream, 10, 16); err != nil {
		return Endpoint{}, fmt.Errorf("the stream port %q is not a port number", stream)
	}
	e.Stream = net.JoinHostPort(uri.Host, stream)

	e.Management = strings.TrimRight(cmp.Or(a.Options[managementOption], management), "/")
	u, err := url.Parse(e.Management)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(e.Management, "@?#") {
		return Endpoint{}, errors.New("the management URL is not like https://host:15671; it takes its credentials from the AMQP URL")
	}
	return e, nil
}
