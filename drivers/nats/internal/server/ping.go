package server

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

func ping(ctx context.Context, s drivers.Server, node int) (func() error, error) {
	conn, err := dial(ctx, s, probeAccount, node)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, conn.Close)
	return func() error { return conn.FlushTimeout(time.Minute) }, nil
}
