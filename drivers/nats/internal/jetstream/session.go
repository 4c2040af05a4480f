package jetstream

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
)

type session struct {
	*wire.Account
	ctx     context.Context // ends with the session
	end     context.CancelFunc
	streams map[string]*stream // by queue or plain subscriber

	inventory inventory
	surveyor  surveyor
	copying   map[linkID]progress
	loaded    *loaded                 // by the latest load step
	needed    map[string]drivers.Part // by queue, what its last read must bring
	trails    sync.Map                // each cursorID's *trail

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
	cursors []*cursor   // one for each shard
	loaded  bool        // a load step made it
	plain   bool        // it stands for a plain subscriber
	left    atomic.Bool // that subscriber has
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
		Account: account, streams: streams, copying: map[linkID]progress{},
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

// streamOf returns a queue's stream. Any other name is taken for that of a stream that an api step made,
// or of a consumer on one, as STREAM/CONSUMER.
func (s *session) streamOf(name string) string {
	if q := s.queue(name); q != nil {
		return q.stream
	}
	if st := s.streams[name]; st != nil {
		return st.first.Name
	}
	if known := s.surveyor.portions[name]; known != nil {
		return known.stream
	}
	stream, _, _ := strings.Cut(name, "/")
	return stream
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

// Now reads the time on the server's list of connections.
func (s *session) Now(ctx context.Context) (time.Time, error) {
	conn, err := s.Shared(ctx, 0)
	if err != nil {
		return time.Time{}, err
	}
	reply, err := conn.RequestWithContext(ctx, wire.ConnzSubject, []byte(`{"limit": 1}`))
	if err != nil {
		return time.Time{}, fmt.Errorf("asking the server for the time: %w", err)
	}
	var answer struct{ Data struct{ Now time.Time } }
	if err = json.Unmarshal(reply.Data, &answer); err == nil && answer.Data.Now.IsZero() {
		err = fmt.Errorf("the server did not tell the time: %s", reply.Data)
	}
	return answer.Data.Now, err
}

// Call serves an api step. Where messages are accounted for, one that may change a stream waits for the
// copies that are on their way, so that each was made by the routes of its own time.
func (s *session) Call(ctx context.Context, call drivers.Call) ([]byte, error) {
	if readOnly.MatchString(call.Subject) {
		return s.Account.Call(ctx, call)
	}
	if s.surveyor.inUse && !s.Plan.Faults {
		if err := s.awaitCopies(ctx); err != nil {
			return nil, fmt.Errorf("waiting for mirrors and sources: %s", err.Error())
		}
	}
	s.inventory.outdate()
	return s.Account.Call(ctx, call)
}

var readOnly = regexp.MustCompile(`^\$SYS\.|^\$JS\.API\.(INFO$|DIRECT\.GET\.|STREAM\.MSG\.GET\.|(STREAM|CONSUMER)\.(INFO|LIST|NAMES))`)

func (s *session) Extras() drivers.SessionExtras {
	return drivers.SessionExtras{
		Fetch: s.Fetch, Call: s.Call, Change: s.Change, MakeUser: s.MakeUser,
		Exists: s.Exists, Leader: s.Leader, ReadReplicas: s.ReadReplicas, Load: s.Load, Probe: s.Probe, Export: s.Export,
		Now: s.Now, Survey: s.Survey, Narrow: s.Narrow, Withheld: s.Withheld, Spent: s.Spent,
	}
}
