package server

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers"
)

// ping sends channel.flow(true), which asks for what is already so. An alarm blocks only connections that publish.
func ping(ctx context.Context, s drivers.Server, node int) (func() error, error) {
	e, err := EndpointOf(s, node)
	if err != nil {
		return nil, err
	}
	conn, err := dial(ctx, e)
	if err != nil {
		return nil, err
	}
	channel, err := conn.Channel()
	return func() error { return channel.Flow(true) }, err
}
