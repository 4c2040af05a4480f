// Package streamconn is the stream client behind a loopback relay. The client has no dialer hook and takes
// no context, so the relay is how the lab picks its node, counts what reaches it, and cuts it off.
package streamconn

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/logs"
	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/server"
)

// Conn is one stream Environment, whose connections all go to one node.
type Conn struct {
	*relay
	env *stream.Environment
}

var setLogger = sync.OnceFunc(func() { logs.SetLogger(logger{}) })

// Dial connects to a vhost.
func Dial(ctx context.Context, to server.Endpoint, vhost string) (*Conn, error) {
	r, err := listen(to)
	if err != nil {
		return nil, err
	}
	conn, options := &Conn{relay: r}, optionsFor(r, to, vhost)
	conn.env, err = Call(ctx, conn, func(*stream.Environment) (*stream.Environment, error) {
		return stream.NewEnvironment(options)
	})
	if err != nil {
		conn.Cut()
		return nil, err
	}
	return conn, nil
}

// optionsFor points the client at a relay, and has the logger look after its requests.
func optionsFor(r *relay, to server.Endpoint, vhost string) *stream.EnvironmentOptions {
	setLogger()
	relays.Store(r.addr().String(), struct{}{})
	host, port := r.addr().IP.String(), r.addr().Port
	return stream.NewEnvironmentOptions().
		SetHost(host).SetPort(port).
		SetAddressResolver(stream.AddressResolver{Host: host, Port: port}).
		SetUser(escape(to.User)).SetPassword(escape(to.Password)).SetVHost(vhost).
		SetMaxProducersPerClient(maxProducers).
		SetReadBuffer(0).SetWriteBuffer(0) // the system's own; the client's 8 KiB stall TCP on loopback
}

// maxProducers is the most that the client puts on one connection.
const maxProducers = 254

// escape makes a credential fit for the URI that the client pastes it into.
func escape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

// Call makes one request of the client, and gives up when ctx or the Conn ends.
func Call[T any](ctx context.Context, conn *Conn, request func(*stream.Environment) (T, error)) (T, error) {
	ctx, cancel := kit.Both(ctx, conn.Life())
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	env := conn.env
	return kit.Await(ctx, func() (result T, err error) {
		returned := false
		defer func() {
			if cause := recover(); cause != nil { // the client panics when a connection closes under a request
				err = fmt.Errorf("stream client: %v", cause)
			} else if !returned { // the logger has ended this goroutine; see redial.go
				giveUp(errNoConnection)
			}
		}()
		result, err = request(env)
		returned = true
		return result, err
	})
}
