package wire

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

// Access is the part of a [worker.Access] that both targets share.
type Access struct {
	account *Account
	login   nats.Options
}

// NewAccess turns down an attached server whose login does not fit into a plain URL.
func NewAccess(a *Account) (*Access, error) {
	ac := &Access{account: a}
	_, options, err := server.Endpoint(a.server, a.name, 0)
	for _, option := range options {
		err = cmp.Or(err, option(&ac.login))
	}
	if err == nil && a.Attached() && (ac.login.Secure || ac.login.UserJWT != nil || strings.HasPrefix(a.server.Attached.URL, "tls:")) {
		return nil, drivers.Skipped("The relay cannot read TLS, and cannot hand a program a credentials file.")
	}
	return ac, err
}

// Dial connects to a node, or for 0 to the first that is up.
func (ac *Access) Dial(ctx context.Context, node int) (net.Conn, int, error) {
	node, err := kit.Node(ac.account.server, node)
	if err != nil {
		return nil, 0, err
	}
	addresses, _, err := server.Endpoint(ac.account.server, ac.account.name, node)
	if err != nil {
		return nil, 0, err
	}
	first, _, _ := strings.Cut(addresses, ",")
	address, err := url.Parse(first)
	if err != nil {
		return nil, 0, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), strconv.Itoa(nats.DefaultPort))))
	return conn, node, err
}

// AddressWith tells a program the relay's URL and some names. Each is a variable, and in lower case a placeholder.
func (ac *Access) AddressWith(relay netip.AddrPort, names map[string]string) worker.Address {
	address := url.URL{Scheme: "nats", Host: relay.String()}
	if ac.login.User != "" {
		address.User = url.UserPassword(ac.login.User, ac.login.Password)
	} else if ac.login.Token != "" {
		address.User = url.User(ac.login.Token)
	}
	told := worker.Address{
		Env: map[string]string{"NATS_URL": address.String()},
		Values: map[string]string{
			"url": address.String(), "host": relay.Addr().String(), "port": strconv.Itoa(int(relay.Port())),
			"user": ac.login.User, "password": ac.login.Password,
		},
		Secret: cmp.Or(ac.login.Password, ac.login.Token),
	}
	for name, value := range names {
		told.Env[name], told.Values[strings.ToLower(name)] = value, value
	}
	return told
}

// NoteRequest takes the subject of a program's request, so that a stream that it makes on an attached server is removed with the cell's.
func (ac *Access) NoteRequest(subject string) { ac.account.remember(subject) }
