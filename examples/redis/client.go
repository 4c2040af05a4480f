package main

import (
	"context"
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

// The client would print each failed dial, and the lab dials until a server is up.
func init() { logging.Disable() }

// connect returns a client that retries nothing and has no time limits, once the server has answered it. Its sockets are
// reset when life ends or hangUp is called, which is the only way to interrupt go-redis.
func connect(ctx, life context.Context, server drivers.Server) (*redis.Client, context.CancelFunc, error) {
	dialer := new(kit.Dialer)
	client := redis.NewClient(&redis.Options{
		Addr: server.Nodes.Addr(1, clientPort), Dialer: dialer.DialContext, Username: server.User, Password: server.Password,
		MaxRetries: -1, DialerRetries: 1, ReadTimeout: -1, WriteTimeout: -1,
	})
	life, hangUp := context.WithCancel(life)
	context.AfterFunc(life, func() {
		dialer.Reset()
		_ = client.Close() // it finds its sockets closed
	})
	defer context.AfterFunc(ctx, hangUp)()
	if err := client.Ping(ctx).Err(); err != nil { // it also fails while the server loads its data
		hangUp()
		return nil, nil, err
	}
	return client, hangUp, nil
}

// classify turns an error reply into a refusal, whose code is its first word. Other errors pass unchanged.
func classify(err error) error {
	reply, ok := errors.AsType[redis.Error](err)
	if !ok {
		return err
	}
	code, words, _ := strings.Cut(reply.Error(), " ")
	return &drivers.Refusal{Code: code, Words: words}
}
