package rabbitmq

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
)

type driver struct{}

// session is one cell. Each of its parts owns its own state, and knows only the parts listed before it.
type session struct {
	*pool
	topology      *topology
	subscriptions *subscriptions
	fence         *fence
	counter       *counter
	streams       *streams
	publisherPool *publisherPool
	tracer        *tracer
	surveyor      *surveyor
	loaded        *loaded // by the latest load step
}

func (driver) Open(ctx context.Context, srv drivers.Server, cell drivers.Cell, evidence drivers.Recorder) (drivers.Session, error) {
	v, err := newVhost(ctx, srv, cell, evidence)
	if err != nil {
		return nil, err
	}
	p := newPool(v)
	s := &session{pool: p, topology: newTopology(p), subscriptions: &subscriptions{vhost: v}, fence: &fence{pool: p}, tracer: &tracer{pool: p}}
	s.counter = &counter{pool: p, subscriptions: s.subscriptions, fence: s.fence}
	s.streams = &streams{pool: p, subscriptions: s.subscriptions}
	s.publisherPool = &publisherPool{pool: p, topology: s.topology, subscriptions: s.subscriptions}
	s.surveyor = &surveyor{vhost: v, topology: s.topology, counter: s.counter, tracer: s.tracer, surveyedAt: -1}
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
	s.subscriptions.wait()
	untraced := s.tracer.stop(ctx)

	if s.server.Attached == nil && !s.cell.Plan.Timed {
		return nil // deleting costs more than the cell did, and the broker is thrown away
	}
	if err := errors.Join(untraced, s.api.DeleteVhost(ctx)); err != nil {
		return fmt.Errorf("removing vhost %s: %s", s.name, err.Error())
	}
	return nil
}

func (s *session) Call(ctx context.Context, call drivers.Call) ([]byte, error) {
	if err := manage.Check(call); err != nil {
		return nil, err
	}
	s.evidence.Call(strings.TrimSpace(strings.ToUpper(call.Method)+" "+call.Path), string(call.Body))
	if call.Method == "" || strings.EqualFold(call.Method, http.MethodGet) {
		reply, err := s.api.Call(ctx, call)
		return withoutOwnQueues(reply), s.explain(err)
	}
	// A message that was sent without confirms must not take a route that is made after it.
	if err := s.publisherPool.flush(ctx); err != nil {
		return nil, err
	}
	reply, err := s.api.Call(ctx, call)
	s.surveyor.noteCall(call)
	s.subscriptions.disturbances.Add(1)
	s.topology.changed()
	if err == nil {
		err = s.topology.findShards(ctx)
	}
	if err == nil && strings.EqualFold(call.Method, http.MethodDelete) && len(s.subscriptions.liveConsumers()) > 0 {
		err = s.topology.catchUp(ctx) // to see that their queue has gone, before it is made again
	}
	return reply, s.explain(err)
}

// withoutOwnQueues takes the queues by which the lab looks, and their bindings, out of a list that the API gave.
func withoutOwnQueues(reply []byte) []byte {
	var items []json.RawMessage
	if json.Unmarshal(reply, &items) != nil {
		return reply
	}
	items = slices.DeleteFunc(items, func(item json.RawMessage) bool {
		var of struct {
			Name, Destination string
			Queue             struct{ Name string }
		}
		_ = json.Unmarshal(item, &of) // an item of another shape names no queue
		return slices.ContainsFunc([]string{of.Name, of.Destination, of.Queue.Name}, func(name string) bool {
			return strings.HasPrefix(name, fencePrefix) || name == traceQueue
		})
	})
	if shorter, err := json.Marshal(items); err == nil {
		return shorter
	}
	return reply
}

func (s *session) Extras() drivers.SessionExtras {
	return drivers.SessionExtras{
		Fetch: s.Fetch, Request: s.Request, Call: s.Call, Change: s.Change, MakeUser: s.MakeUser,
		Exists: s.Exists, Leader: s.Leader, ReadReplicas: s.ReadReplicas, Load: s.Load, Probe: s.Probe, Export: s.Export,
		Now: s.Now, Survey: s.Survey, Withheld: s.Withheld,
	}
}
