package rabbitmq

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/line"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/link"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/route"
)

type driver struct{}

// session is one cell, in a vhost of its own.
type session struct {
	server   drivers.Server
	cell     drivers.Cell
	evidence drivers.Recorder
	vhost    string
	api      *manage.Client
	life     context.Context // ends with Close
	end      context.CancelFunc
	running  sync.WaitGroup // goroutines that never call a handler

	// stirred counts the events whose effects no count can foretell: requeues, rejects and departures.
	// calmed is its value at the last quiet Sync.
	stirred, calmed atomic.Int64
	picking         sync.Mutex // held while the sharding plugin picks a shard
	scanning        sync.Mutex // held while a probe reads a stream
	consumed        sync.Map   // the names of the queues that have had an AMQP consumer

	mu        sync.Mutex // guards what follows, and the queues' fields; never held over a request
	queues    map[string]*queue
	bindings  []route.Binding // replaced, never changed
	exchanges map[string]bool // the dead-letter exchanges made so far
	consumers []*consumer
	exposed   []*consumer // under faults, all that a quorum queue has had
	readers   []*reader
	outlets   []*outlet
	links     []*link.Conn
	lines     []*line.Line
	admins    map[int]*link.Conn // by node
	probes    map[int]*line.Line
	fence     string // the fence queue, once there is one
	fences    int
}

func (driver) Open(ctx context.Context, srv drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	s := &session{
		server: srv, cell: cell, evidence: evidence, vhost: cell.Name,
		queues: map[string]*queue{}, exchanges: map[string]bool{},
		admins: map[int]*link.Conn{}, probes: map[int]*line.Line{},
	}
	if srv.Attached != nil {
		// Close deletes this vhost, so its name must be nobody else's.
		s.vhost = "brokerlab-" + strings.ToLower(rand.Text())
	}
	var err error
	if s.api, err = manage.New(srv, s.vhost); err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	if err := s.api.CreateVhost(ctx); err != nil {
		// The broker may have made the vhost though its answer never came.
		cleanup, cancel := context.WithTimeout(s.life, goodbye)
		defer cancel()
		_ = s.Close(cleanup)
		return nil, fmt.Errorf("making a vhost through the HTTP API, which takes an administrator: %s", err.Error())
	}
	return s, nil
}

// goodbye is how long a closing cell waits for a broker that may be gone, before it resets the sockets.
const goodbye = time.Second

func (s *session) Close(ctx context.Context) error {
	defer s.api.Close()
	polite, cancel := context.WithTimeout(ctx, goodbye)
	defer cancel()

	s.mu.Lock()
	s.end()
	links, lines := s.links, s.lines
	s.mu.Unlock()
	for _, c := range links {
		s.running.Go(func() { c.Close(polite) })
	}
	for _, l := range lines {
		l.Cut()
	}
	s.running.Wait()

	if s.server.Attached == nil && !s.cell.Plan.Timed {
		return nil // deleting costs more than the cell did, and the broker is thrown away
	}
	if err := s.api.DeleteVhost(ctx); err != nil {
		return fmt.Errorf("removing vhost %s: %s", s.vhost, err.Error())
	}
	return nil
}

func (s *session) Call(ctx context.Context, call drivers.Call) ([]byte, error) {
	if err := manage.Check(call); err != nil {
		return nil, err
	}
	s.evidence.Call(strings.TrimSpace(strings.ToUpper(call.Method)+" "+call.Path), string(call.Body))
	reply, err := s.api.Call(ctx, call)
	if call.Method != "" && !strings.EqualFold(call.Method, "GET") {
		s.stirred.Add(1)
		if err == nil {
			err = s.findShards(ctx)
		}
	}
	return reply, s.explain(err)
}

// record puts a request into the evidence.
func (s *session) record(name string, fields map[string]any) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		fmt.Fprint(&text, fields) // NaN is not JSON
	}
	s.evidence.Call(name, strings.TrimSpace(text.String()))
}

var errClosed = errors.New("the session is closed")

// snapshot copies one of the session's lists.
func snapshot[T any](s *session, list *[]T) []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(*list)
}
