package main

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

type session struct {
	server   drivers.Server
	cell     drivers.Cell
	evidence drivers.Recorder
	routes   kit.Routes

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup // the readers' goroutines

	mu      sync.Mutex
	groups  map[string]group
	readers []*reader
}

const alwaysPersistent = "durable: false and persistent: false have no effect: persistence is a setting of the whole server."

func (s *session) Extras() drivers.SessionExtras {
	return drivers.SessionExtras{Fetch: s.fetch, Exists: s.exists}
}

func (s *session) Declare(ctx context.Context, q drivers.Queue) (drivers.Limits, error) {
	if !q.Durable {
		s.evidence.Note(alwaysPersistent)
	}
	if q.Shards > 0 {
		s.evidence.Emulated("the publisher hashes each key to one of several streams")
	}
	return drivers.Limits{}, s.create(ctx, s.newGroup(q), drivers.Start{Kind: drivers.FromNext})
}

// Sync has every reader send its acks, ask once more, and be told that there is nothing. Publishes need no flush, since
// each waits for its answer.
func (s *session) Sync(ctx context.Context) (quiet bool, err error) {
	for _, r := range s.liveReaders() {
		if quiet, err := r.ask(ctx); !quiet {
			return false, err
		}
	}
	return true, nil
}

func (s *session) liveReaders() []*reader {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.readers), (*reader).Ended)
}

// Stored counts finished entries too, since a stream keeps them.
func (s *session) Stored(ctx context.Context, queue string) (stored int64, err error) {
	err = s.onEach(ctx, s.group(queue).keys, func(client *redis.Client, key string) error {
		length, err := client.XLen(ctx, key).Result()
		stored += length
		return err
	})
	return stored, err
}

// ReadBack passes on what the group can still deliver: its pending entries, and those past its place. An entry that was
// read with NOACK stays in the stream, but the group never gives it out again.
func (s *session) ReadBack(ctx context.Context, queue string, found func(drivers.Delivery)) error {
	return s.onEach(ctx, s.group(queue).keys, func(client *redis.Client, key string) error {
		place, err := placeOf(ctx, client, key, queue)
		if place == "" {
			return err
		}
		pending, err := client.XPendingExt(ctx, &redis.XPendingExtArgs{Stream: key, Group: queue, Start: "-", End: "+", Count: math.MaxInt32}).Result()
		read := func(first, last string) {
			entries, failed := client.XRange(ctx, key, first, last).Result()
			for _, entry := range entries {
				found(deliveryOf(entry))
			}
			err = cmp.Or(err, failed)
		}
		for _, p := range pending {
			read(p.ID, p.ID)
		}
		read("("+place, "+")
		return err
	})
}

func (s *session) exists(ctx context.Context, queue string) (exists bool, err error) {
	err = s.onEach(ctx, s.group(queue).keys, func(client *redis.Client, key string) error {
		place, err := placeOf(ctx, client, key, queue)
		exists = exists || place != ""
		return err
	})
	return exists, err
}

// onEach makes a call for each stream. The connection is new, so the session has none to mend after a fault.
func (s *session) onEach(ctx context.Context, keys []string, call func(client *redis.Client, key string) error) error {
	client, hangUp, err := connect(ctx, ctx, s.server)
	if err != nil {
		return err
	}
	defer hangUp()
	for _, key := range keys {
		if err := call(client, key); err != nil {
			return classify(err)
		}
	}
	return nil
}

func (s *session) Close(ctx context.Context) error {
	s.end()
	s.running.Wait()
	if !s.cell.Plan.Timed {
		return nil
	}
	// The next round must not pay for this one's entries.
	return s.onEach(ctx, []string{"*"}, func(client *redis.Client, _ string) error { return client.FlushAll(ctx).Err() })
}
