package main

import (
	"context"
	"errors"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/brokerlab/brokerlab/drivers"
)

// The client would print each failed dial, and the lab dials until a server is up.
func init() { logging.Disable() }

// connect returns a client that retries nothing, and waits for as long as each call's context lasts.
func connect(server drivers.Server) *redis.Client {
	client := redis.NewClient(&redis.Options{
		Addr: server.Nodes.Addr(1, clientPort),
		Dialer: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server.Nodes.Addr(1, clientPort)) // a restart can move it
		},
		Username: server.User, Password: server.Password,
		MaxRetries: -1, DialerRetries: 1,
		ReadTimeout: -1, WriteTimeout: -1, ContextTimeoutEnabled: true,
	})
	client.AddHook(interrupter{client})
	return client
}

// interrupter closes a client when a call is cancelled, since by itself go-redis heeds only deadlines.
type interrupter struct{ client *redis.Client }

func (interrupter) DialHook(next redis.DialHook) redis.DialHook { return next }

func (i interrupter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		defer i.watch(ctx)()
		return next(ctx, cmd)
	}
}

func (i interrupter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		defer i.watch(ctx)()
		return next(ctx, cmds)
	}
}

func (i interrupter) watch(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			_ = disconnect(i.client) // the call fails in its place
		}
	})
}

// disconnect may be repeated.
func disconnect(client *redis.Client) error {
	if err := client.Close(); !errors.Is(err, redis.ErrClosed) {
		return err
	}
	return nil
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
