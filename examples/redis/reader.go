package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

const (
	// A read blocks only briefly, so that acks, Sync and Cancel soon get their turn.
	blockFor = 20 * time.Millisecond
	noWait   = -1
	// Without a prefetch, a reader takes readSize at a time and at most bufferSize ahead of its handler.
	readSize   = 256
	bufferSize = 4096
)

// reader is one consumer. One goroutine sends its acks and reads while there is room, and its pump calls the handler.
type reader struct {
	*kit.Pump[drivers.Delivery]
	session *session
	options drivers.Consumer
	group   group
	keys    []string
	client  *redis.Client     // ends with the pump
	cursors map[string]string // of XAUTOCLAIM, by key
	woken   chan struct{}     // by an ack, or by room in the buffer
	turn    chan struct{}     // held during a round

	cancelled atomic.Bool
	unacked   atomic.Int64

	mu   sync.Mutex
	acks []receipt // yet to be sent
}

func (r *reader) room() int64 {
	if r.cancelled.Load() {
		return 0
	}
	prefetch := int64(cmp.Or(r.options.Prefetch, math.MaxInt))
	return min(readSize, int64(bufferSize-r.Queued()), r.Quota()-r.Arrived(), prefetch-r.unacked.Load())
}

func (r *reader) wake() {
	select {
	case r.woken <- struct{}{}:
	default:
	}
}

func (r *reader) keepReading() {
	for !r.Ended() {
		r.round(blockFor)
		if r.room() <= 0 {
			select {
			case <-r.woken:
			case <-r.Life().Done():
			}
		}
	}
}

// ask makes a round that does not block.
func (r *reader) ask(ctx context.Context) (quiet bool, err error) {
	return kit.Await(ctx, func() (bool, error) { return r.round(noWait), nil })
}

// round sends the acks so far, and asks for as many entries as there is room for, overdue ones first. It reports whether
// Redis has nothing more for the reader. A failure ends the subscription.
func (r *reader) round(block time.Duration) (quiet bool) {
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	err := r.sendAcks()
	room, arrived, owed := r.room(), r.Arrived(), false
	if err == nil && room > 0 && r.group.AckTimeout > 0 && !r.options.AutoAck {
		owed, err = r.claim(room)
	}
	if err == nil && room > 0 && r.Arrived() == arrived {
		err = r.read(room, block)
	}
	if err != nil {
		r.Lose(classify(err))
	}
	return err == nil && !owed && r.Arrived() == arrived
}

func (r *reader) read(count int64, block time.Duration) error {
	streams, err := r.client.XReadGroup(r.Life(), &redis.XReadGroupArgs{
		Group: r.group.Name, Consumer: r.options.Name, Count: count, Block: block, NoAck: r.options.AutoAck,
		Streams: slices.Concat(r.keys, slices.Repeat([]string{">"}, len(r.keys))),
	}).Result()
	for _, stream := range streams {
		r.take(stream.Stream, stream.Messages, false)
	}
	if errors.Is(err, redis.Nil) {
		return nil
	}
	return err
}

func (r *reader) take(key string, entries []redis.XMessage, redelivered bool) {
	for _, entry := range entries {
		d := deliveryOf(entry)
		d.Redelivered, d.Receipt = redelivered, receipt{r, key, entry}
		if r.group.Shards > 0 {
			d.Shard = slices.Index(r.group.keys, key)
		}
		if !r.options.AutoAck {
			r.unacked.Add(1)
		}
		r.Push(d)
	}
}

// Cancel waits for the read in flight, after which Redis can give the reader nothing more.
func (r *reader) Cancel(ctx context.Context, drain bool) error {
	r.cancelled.Store(true)
	return r.CancelWith(ctx, drain, func() error {
		_, err := r.ask(ctx)
		return err
	})
}

func (r *reader) Close(ctx context.Context) error {
	defer r.End()
	return r.Cancel(ctx, false)
}

// Crash is Close, since Redis has no goodbye and ties no entry to a connection.
func (r *reader) Crash(ctx context.Context) error { return r.Close(ctx) }
