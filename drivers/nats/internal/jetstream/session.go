package jetstream

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

type session struct {
	*wire.Account
	ctx     context.Context // ends with the session
	end     context.CancelFunc
	streams map[string]*stream // by queue or plain subscriber

	setup sync.Mutex // held while streams and consumers are made; taken before mu

	mu         sync.Mutex
	queues     map[string]*queue // plain subscribers too
	cursors    map[cursorID]*cursor
	publishers map[*publisher]struct{}
	advisories *wire.Conn
	trouble    error // of the dead-letter recipe, for Sync to report
}

// queue is a queue that exists, or did.
type queue struct {
	drivers.Queue
	stream  string
	cursors []*cursor // one for each shard
}

// Open starts a cell.
func Open(ctx context.Context, server drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	streams, err := layOut(cell.Plan)
	if err != nil {
		return nil, err
	}
	account, err := wire.Open(ctx, server, cell, evidence)
	if err != nil {
		return nil, err
	}
	s := &session{
		Account: account, streams: streams,
		queues: map[string]*queue{}, cursors: map[cursorID]*cursor{}, publishers: map[*publisher]struct{}{},
	}
	s.ctx, s.end = context.WithCancel(context.WithoutCancel(ctx))
	return s, nil
}

func (s *session) Close(ctx context.Context) error {
	s.end()
	return s.Account.Close(ctx)
}

func (s *session) queue(name string) *queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queues[name]
}

func (s *session) cursor(id cursorID) *cursor {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cursors[id]
}

func (s *session) allCursors() []*cursor {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.cursors))
}

// streamOf returns a queue's stream. Any other name is taken for a stream that an api step made.
func (s *session) streamOf(name string) string {
	if q := s.queue(name); q != nil {
		return q.stream
	}
	if st := s.streams[name]; st != nil {
		return st.first.Name
	}
	return name
}

func (s *session) Stored(ctx context.Context, queue string) (int64, error) {
	info, err := s.streamInfo(ctx, s.streamOf(queue))
	return info.State.Messages, err
}

func (s *session) Exists(ctx context.Context, name string) (bool, error) {
	var err error
	switch q := s.queue(name); {
	case q != nil && len(q.cursors) > 0:
		_, err = s.consumerInfo(ctx, q.stream, q.cursors[0].name)
	case q == nil && s.streams[name] != nil:
		_, err = s.consumerInfo(ctx, s.streamOf(name), name)
	default:
		_, err = s.streamInfo(ctx, name)
	}
	if missing(err) {
		return false, nil
	}
	return err == nil, err
}

// ReadBack reads the stream itself, which under limits retention keeps finished messages too.
func (s *session) ReadBack(ctx context.Context, name string, found func(drivers.Delivery)) error {
	var filters []string
	if q := s.queue(name); q != nil {
		for _, c := range q.cursors {
			filters = append(filters, c.filters...)
		}
	}
	return s.walk(ctx, s.streamOf(name), func(m *stored) bool {
		if len(filters) == 0 || slices.ContainsFunc(filters, func(filter string) bool { return wire.Takes(filter, m.Subject) }) {
			delivery := wire.Decode(m.Subject, m.Header)
			delivery.Offset = int64(m.seq)
			found(delivery)
		}
		return true
	})
}
