package jetstream

import (
	"context"
	"math"
	"regexp"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// loaded is a team's streams and consumers, as far as the server has taken them.
type loaded struct {
	streams  map[string]settings // as the server echoed them
	queues   []*queue
	asFiled  map[string]definitions.AsFiled
	waiting  map[string]*marker // by queue, what a probe has left there
	messages []*marker          // all that it has sent
}

// unfitForSubject matches what no name may have. The server gets to say so, as the request has the real name.
var unfitForSubject = regexp.MustCompile(`[\s.*>\x00-\x1f]`)

func subjectWord(name string) string { return unfitForSubject.ReplaceAllString(name, "_") }

func (s *session) Load(ctx context.Context, load topology.Load) (result topology.Loaded, err error) {
	account, err := definitions.Open(load.Layout)
	if err != nil {
		return result, err
	}
	nodes := math.MaxInt // an attached server may have any number
	if !s.Attached() {
		nodes = s.Plan.Topology.Clusters[0]
	}
	asFiled := account.AsFiled()
	account.Fit(nodes, s.Plan.Probe)
	result.LeftOut, result.Changed = account.LeftOut, account.Changed
	note := func(kind, name string, err error) error {
		if refusal := wire.RefusalIn(err); refusal != nil {
			result.Refused, err = append(result.Refused, topology.RefusedObject{Kind: kind, Name: name, Code: refusal.Code, Words: refusal.Words}), nil
		}
		return err
	}

	s.setup.Lock()
	defer s.setup.Unlock()
	s.inventory.outdate()
	s.loaded = &loaded{streams: map[string]settings{}, asFiled: asFiled}
	for _, stream := range account.Streams {
		var echo struct{ Config jsonfile.Table }
		err := s.configure(ctx, "", "STREAM.CREATE."+subjectWord(stream.Name()), stream.Config, nil, &echo)
		if err == nil {
			s.loaded.streams[stream.Name()] = echo.Config
		} else if err := note("stream", stream.Name(), err); err != nil {
			return result, err
		}
	}
	for _, consumer := range account.Consumers {
		if s.loaded.streams[consumer.Stream] == nil {
			result.NotTried = append(result.NotTried, consumer.Queue()+": its stream was refused")
			continue
		}
		q := &queue{Queue: drivers.Queue{Name: consumer.Queue()}, stream: consumer.Stream, loaded: true}
		c, err := s.makeCursor(ctx, "", cursorID{consumer.Stream, subjectWord(consumer.Name())}, q, consumer.Config, "create")
		if err == nil && s.queue(q.Name) == nil {
			q.cursors, q.Topics, s.loaded.queues = []*cursor{c}, c.filters, append(s.loaded.queues, q)
			s.add(q)
		} else if err := note("consumer", q.Name, err); err != nil {
			return result, err
		}
	}
	return result, s.Spread(ctx)
}
