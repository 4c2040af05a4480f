package jetstream

import (
	"context"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

// cursorFor returns the JetStream consumer that a consumer pulls from, and makes it if it is its own.
func (s *session) cursorFor(ctx context.Context, c drivers.Consumer) (*cursor, error) {
	s.setup.Lock()
	defer s.setup.Unlock()
	if c.Queue == "" {
		return s.plainCursor(ctx, c)
	}
	q := s.queue(c.Queue)
	if c.From != nil {
		return s.startedCursor(ctx, q, c)
	}
	if q == nil {
		return s.lookUp(ctx, c.Queue)
	}
	shared := q.cursors[c.Index%len(q.cursors)]
	if native := c.Native.Section("consumer"); len(native) > 0 {
		s.inventory.outdate()
		return s.makeCursor(ctx, "", shared.cursorID, q, native.Over(shared.config), "update")
	}
	return s.confirm(ctx, shared)
}

// confirm asks the server for a consumer that it once had, as a client does before it pulls.
func (s *session) confirm(ctx context.Context, c *cursor) (*cursor, error) {
	_, err := s.consumerInfo(ctx, c.stream, c.name)
	return c, err
}

// plainCursor gives a plain subscriber a consumer of its own, for what is published from now on.
func (s *session) plainCursor(ctx context.Context, c drivers.Consumer) (*cursor, error) {
	s.inventory.outdate()
	if q := s.queue(c.Name); q != nil {
		s.add(q)
		return s.confirm(ctx, q.cursors[0])
	}
	st := s.streams[c.Name]
	if st == nil {
		return nil, fmt.Errorf("consumer %q is not in the plan", c.Name)
	}
	q := &queue{Queue: st.first, stream: st.first.Name}
	q.Name, q.Topics = c.Name, c.Topics
	if _, err := s.makeStream(ctx, st, q.Queue, false); err != nil {
		return nil, err
	}
	q.Queue, q.plain = drivers.Queue{Name: c.Name, Topics: c.Topics}, true
	if c.From == nil {
		c.From = &drivers.Start{Kind: drivers.FromNext}
	}
	own, err := s.startedCursor(ctx, q, c)
	if err != nil {
		return nil, err
	}
	q.cursors = []*cursor{own}
	s.add(q)
	return own, nil
}

// startedCursor makes a consumer's own cursor, on its queue's stream or on one that an api step made.
func (s *session) startedCursor(ctx context.Context, q *queue, c drivers.Consumer) (*cursor, error) {
	if q == nil {
		q = &queue{stream: c.Queue}
	}
	id := cursorID{q.stream, c.Name}
	if old := s.cursor(id); old != nil {
		return s.confirm(ctx, old)
	}
	start, err := s.start(ctx, q.stream, *c.From)
	if err != nil {
		return nil, err
	}
	s.inventory.outdateInterest(q.stream)
	config := consumerConfig(id, q.Queue, s.ownFilters(q, c), []drivers.Consumer{c})
	own, err := s.makeCursor(ctx, c.User, id, q, c.Native.Section("consumer").Over(drivers.Native(start).Over(config)), "create")
	if err != nil {
		return nil, err
	}
	return own, s.Spread(ctx)
}

func (s *session) ownFilters(q *queue, c drivers.Consumer) []string {
	if q.Name == "" {
		return nil
	}
	return s.filters(q.Queue, c.Index%max(q.Shards, 1))
}

func (s *session) start(ctx context.Context, stream string, from drivers.Start) (settings, error) {
	switch from.Kind {
	case drivers.FromFirst:
		return settings{"deliver_policy": "all"}, nil
	case drivers.FromLast:
		return settings{"deliver_policy": "last"}, nil
	case drivers.FromNext:
		return settings{"deliver_policy": "new"}, nil
	case drivers.FromTime:
		return settings{"deliver_policy": "by_start_time", "opt_start_time": from.Time.UTC().Format(time.RFC3339Nano)}, nil
	case drivers.FromOffset:
		return settings{"deliver_policy": "by_start_sequence", "opt_start_seq": from.Value}, nil
	case drivers.FromMessage:
		seq, err := s.sequenceOf(ctx, stream, int(from.Value))
		return settings{"deliver_policy": "by_start_sequence", "opt_start_seq": seq}, err
	}
	return nil, fmt.Errorf("unknown start %q", from.Kind)
}

// sequenceOf finds message n in a stream or, if it is not there, the place where it would be.
func (s *session) sequenceOf(ctx context.Context, stream string, n int) (uint64, error) {
	seq := uint64(1)
	info, err := s.streamInfo(ctx, stream)
	if err != nil {
		return 0, err
	}
	err = s.walk(ctx, stream, span{1, info.State.LastSeq}, func(m *stored) bool {
		number := wire.Decode(&m.Msg).N
		if number == n {
			seq = m.seq
		} else if number < n {
			seq = m.seq + 1
		}
		return number != n
	})
	return seq, err
}

// lookUp asks the server for an undeclared queue: a consumer of that name on any stream.
func (s *session) lookUp(ctx context.Context, name string) (*cursor, error) {
	streams, err := s.Streams(ctx)
	if err != nil {
		return nil, err
	}
	if len(streams) == 0 {
		streams = []string{name}
	}
	for _, stream := range streams {
		id := cursorID{stream, name}
		s.Evidence.Call(wire.APIPrefix+"CONSUMER.INFO."+id.String(), "")
		var info consumerInfo
		if info, err = s.consumerInfo(ctx, stream, name); missing(err) {
			continue
		} else if err != nil {
			break
		}
		q := &queue{Queue: drivers.Queue{Name: name}, stream: stream}
		found, err := s.adopt(ctx, id, q, settings{"durable_name": name}, &info)
		if err != nil {
			return nil, err
		}
		q.cursors, q.Topics = []*cursor{found}, found.filters
		s.inventory.outdate()
		s.add(q)
		return found, nil
	}
	return nil, err
}
