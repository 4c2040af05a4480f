package main

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/drivers"
)

type session struct {
	server   drivers.Server
	cell     drivers.Cell
	evidence drivers.Recorder
	client   *redis.Client
	running  sync.WaitGroup // the readers' goroutines

	mu      sync.Mutex
	groups  map[string]*group // of queues and plain subscribers, by name
	readers []*reader
}

func (s *session) Extras() drivers.SessionExtras { return drivers.SessionExtras{Fetch: s.Fetch} }

func (s *session) Declare(ctx context.Context, q drivers.Queue) (drivers.Limits, error) {
	g := s.newGroup(q.Name, q.Topics, q.Shards)
	if g.ackTimeout = q.AckTimeout; g.sharded {
		s.evidence.Emulated("the publisher hashes each key to one of several streams")
	}
	return drivers.Limits{}, s.add(ctx, g)
}

func (s *session) add(ctx context.Context, g *group) error {
	for _, key := range g.keys {
		if err := s.create(ctx, key, g.name, "$"); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.groups[g.name] = g
	return nil
}

func (s *session) group(name string) (*group, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.groups[name]; g != nil {
		return g, nil
	}
	return nil, noStream
}

func (s *session) allReaders() []*reader {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.readers)
}

// Sync has no writes to flush, since each command waits for its answer. What is left is to have every
// reader ask once more, and be told that there is nothing.
func (s *session) Sync(ctx context.Context) (quiet bool, err error) {
	readers := s.allReaders()
	for _, r := range readers {
		if quiet, err := r.quiet(ctx, readers); !quiet {
			return false, err
		}
	}
	return true, nil
}

func (s *session) Stored(ctx context.Context, queue string) (stored int64, err error) {
	g, err := s.group(queue)
	if err != nil {
		return 0, err
	}
	for _, key := range g.keys {
		length, err := s.client.XLen(ctx, key).Result()
		if err != nil {
			return 0, classify(err)
		}
		stored += length
	}
	return stored, nil
}

func (s *session) ReadBack(ctx context.Context, queue string, found func(drivers.Delivery)) error {
	g, err := s.group(queue)
	if err != nil {
		return err
	}
	for _, key := range g.keys {
		entries, err := s.client.XRange(ctx, key, "-", "+").Result()
		if err != nil {
			return classify(err)
		}
		for _, entry := range entries {
			found(deliveryOf(entry))
		}
	}
	return nil
}

func (s *session) Close(ctx context.Context) (err error) {
	for _, r := range s.allReaders() {
		err = errors.Join(err, r.disconnect())
	}
	s.running.Wait()
	if s.cell.Plan.Timed { // the next round must not pay for this one's entries
		err = errors.Join(err, s.client.FlushAll(ctx).Err())
	}
	return errors.Join(err, disconnect(s.client))
}
