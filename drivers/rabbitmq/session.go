package rabbitmq

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
)

type driver struct{}

// session is one cell. Each of its parts owns its own state, and knows only the parts listed before it.
type session struct {
	*pool
	topology *topology
	roster   *roster
	fence    *fence
	counter  *counter
	streams  *streams
	outlets  *outlets
}

func (driver) Open(ctx context.Context, srv drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	v, err := newVhost(ctx, srv, cell, evidence)
	if err != nil {
		return nil, err
	}
	p := newPool(v)
	s := &session{pool: p, topology: newTopology(p), roster: &roster{vhost: v}, fence: &fence{pool: p}}
	s.counter = &counter{pool: p, roster: s.roster, fence: s.fence}
	s.streams = &streams{pool: p, roster: s.roster}
	s.outlets = &outlets{pool: p, topology: s.topology, roster: s.roster}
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

	s.end()
	s.hangUp(polite)
	s.roster.wait()

	if s.server.Attached == nil && !s.cell.Plan.Timed {
		return nil // deleting costs more than the cell did, and the broker is thrown away
	}
	if err := s.api.DeleteVhost(ctx); err != nil {
		return fmt.Errorf("removing vhost %s: %s", s.name, err.Error())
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
		s.roster.stirred.Add(1)
		if err == nil {
			err = s.topology.findShards(ctx)
		}
	}
	return reply, s.explain(err)
}
