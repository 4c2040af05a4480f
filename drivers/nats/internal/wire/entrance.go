package wire

import (
	"cmp"
	"context"
	"math"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/server"
	"github.com/brokerlab/brokerlab/drivers/worker"
)

// Entrance is the part of a program's way into the account that both targets share.
type Entrance struct {
	account *Account
	login   nats.Options
}

// Entrance turns down an attached server whose login does not fit into a plain URL.
func (a *Account) Entrance() (*Entrance, error) {
	e := &Entrance{account: a}
	_, options, err := server.Endpoint(a.server, a.name, 0)
	for _, option := range options {
		err = cmp.Or(err, option(&e.login))
	}
	if err == nil && a.Attached() && (e.login.Secure || e.login.UserJWT != nil || strings.HasPrefix(a.server.Attached.URL, "tls:")) {
		return nil, drivers.Skipped("The relay cannot read TLS, and cannot hand a program a credentials file.")
	}
	return e, err
}

// Dial connects to a node, or for 0 to the first that is up.
func (e *Entrance) Dial(ctx context.Context, node int) (net.Conn, int, error) {
	node, err := e.account.resolve(node)
	if err != nil {
		return nil, 0, err
	}
	addresses, _, err := server.Endpoint(e.account.server, e.account.name, node)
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
func (e *Entrance) AddressWith(relay netip.AddrPort, names map[string]string) worker.Address {
	address := url.URL{Scheme: "nats", Host: relay.String()}
	if e.login.User != "" {
		address.User = url.UserPassword(e.login.User, e.login.Password)
	} else if e.login.Token != "" {
		address.User = url.User(e.login.Token)
	}
	told := worker.Address{
		Env: map[string]string{"NATS_URL": address.String()},
		Values: map[string]string{
			"url": address.String(), "host": relay.Addr().String(), "port": strconv.Itoa(int(relay.Port())),
			"user": e.login.User, "password": e.login.Password,
		},
		Secret: cmp.Or(e.login.Password, e.login.Token),
	}
	for name, value := range names {
		told.Env[name], told.Values[strings.ToLower(name)] = value, value
	}
	return told
}

// Overhear takes the subject of a program's request, so that a stream that it makes on an attached server is removed with the cell's.
func (e *Entrance) Overhear(subject string) { e.account.remember(subject) }

// Subscribers counts the subscriptions of programs that take some of the topics, once every node knows of them.
func (a *Account) Subscribers(ctx context.Context, topics []string) (n int, err error) {
	nodes, err := a.everywhere(ctx)
	if err != nil {
		return 0, err
	}
	for _, node := range nodes {
		conns, err := connections(ctx, node, node.serverID, connzFilter{Subscriptions: true, Limit: math.MaxInt32})
		if err != nil {
			return 0, err
		}
		for _, conn := range conns {
			for _, sub := range conn.SubsDetail {
				if !a.owns(node.serverID, conn.Cid) && slices.ContainsFunc(topics, func(topic string) bool { return Collide(topic, sub.Subject) }) {
					n++
				}
			}
		}
	}
	return n, a.Spread(ctx)
}

// owns reports whether a connection is one of the lab's.
func (a *Account) owns(serverID string, clientID uint64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for conn := range a.conns {
		if conn.serverID == serverID && conn.clientID == clientID {
			return true
		}
	}
	return false
}
