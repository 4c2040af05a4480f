package main

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/drivers"
)

const (
	// A read blocks only briefly, so that Sync and Cancel soon get their turn.
	blockFor = 20 * time.Millisecond
	noWait   = -1
	// Without a prefetch, a reader takes readSize at a time and at most bufferSize ahead of its handler.
	readSize   = 256
	bufferSize = 4096
)

// reader is one consumer. One goroutine reads while there is room, and another calls the handler.
type reader struct {
	session *session
	options drivers.Consumer
	group   *group
	keys    []string
	client  *redis.Client

	life    context.Context
	end     context.CancelFunc
	lost    chan error
	buffer  chan drivers.Delivery
	roomier chan struct{} // wakes a reader that had no room

	backlog, unacked atomic.Int64
	dropping         atomic.Bool

	turn    chan struct{}     // held during a read; guards the rest
	wanted  int               // how many more it may ever take
	cursors map[string]string // of XAUTOCLAIM, by key
}

func (r *reader) room() int {
	room := min(readSize, r.wanted, bufferSize-len(r.buffer))
	if r.options.Prefetch > 0 {
		room = min(room, r.options.Prefetch-int(r.unacked.Load()))
	}
	return room
}

func (r *reader) wake() {
	select {
	case r.roomier <- struct{}{}:
	default:
	}
}

func (r *reader) inTurn(ctx context.Context, do func() error) error {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
		return do()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *reader) keepReading() {
	for r.life.Err() == nil {
		var full bool
		err := r.inTurn(r.life, func() (err error) {
			if full = r.room() <= 0; !full {
				_, err = r.read(r.life, blockFor)
			}
			return err
		})
		if err != nil && r.life.Err() == nil {
			r.lost <- err
			r.end()
		}
		if full {
			select {
			case <-r.roomier:
			case <-r.life.Done():
			}
		}
	}
}

func (r *reader) keepHandling(handle drivers.Handler) {
	for {
		select {
		case d := <-r.buffer:
			if !r.dropping.Load() {
				handle(d)
			}
			r.backlog.Add(-1)
			r.wake()
		case <-r.life.Done():
			return
		}
	}
}

// read asks for as many entries as there is room for, overdue ones first, and says whether any came.
func (r *reader) read(ctx context.Context, block time.Duration) (got bool, err error) {
	if got, err = r.claim(ctx); got || err != nil || r.room() <= 0 {
		return got, err
	}
	streams, err := r.client.XReadGroup(ctx, &redis.XReadGroupArgs{
		Group: r.group.name, Consumer: r.options.Name, Count: int64(r.room()), Block: block, NoAck: r.options.AutoAck,
		Streams: slices.Concat(r.keys, slices.Repeat([]string{">"}, len(r.keys))),
	}).Result()
	if errors.Is(err, redis.Nil) {
		return false, nil
	}
	for _, stream := range streams {
		r.take(stream.Stream, stream.Messages, false)
	}
	return len(streams) > 0, classify(err)
}

func (r *reader) take(key string, entries []redis.XMessage, redelivered bool) {
	for _, entry := range entries {
		d := deliveryOf(entry)
		d.Redelivered, d.Receipt = redelivered, receipt{r, key, entry}
		if r.group.sharded {
			d.Shard = slices.Index(r.group.keys, key)
		}
		if !r.options.AutoAck {
			r.unacked.Add(1)
		}
		r.wanted--
		r.backlog.Add(1)
		select {
		case r.buffer <- d:
		case <-r.life.Done():
		}
	}
}

// quiet reports whether the reader has all that Redis would give it.
func (r *reader) quiet(ctx context.Context, others []*reader) (quiet bool, err error) {
	err = r.inTurn(ctx, func() error {
		if quiet = r.life.Err() != nil || r.room() <= 0; quiet {
			return nil
		}
		// Orphans are looked for first: one that is claimed meanwhile is then already with a reader.
		if owed, err := r.awaitsOrphans(ctx, others); owed || err != nil {
			return err
		}
		got, err := r.read(ctx, noWait)
		quiet = !got && err == nil
		return err
	})
	return quiet, err
}

func (r *reader) Backlog() int { return int(r.backlog.Load()) }

func (r *reader) Lost() <-chan error { return r.lost }

func (r *reader) Cancel(ctx context.Context, drain bool) error {
	err := r.inTurn(ctx, func() error {
		r.wanted = 0
		r.dropping.Store(!drain)
		return nil
	})
	for drain && err == nil && r.Backlog() > 0 && r.life.Err() == nil {
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}

// Close waits for the read in flight, so that Redis can give nothing more to a consumer that has gone.
func (r *reader) Close(ctx context.Context) error {
	return errors.Join(r.Cancel(ctx, false), r.disconnect())
}

// Crash is Close, since Redis has no goodbye and ties no entry to a connection.
func (r *reader) Crash(ctx context.Context) error { return r.Close(ctx) }

func (r *reader) disconnect() error {
	r.end()
	return disconnect(r.client)
}
