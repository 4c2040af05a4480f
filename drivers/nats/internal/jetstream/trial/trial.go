// Package trial serves inspect: it loads a team's streams and consumers, sends messages through them to see what
// becomes of those, and exports what a program has made.
package trial

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/queues"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// Service serves the load, probe and export steps of one cell.
type Service struct {
	account   *wire.Account
	js        *jsapi.Client
	inventory *jsapi.Inventory
	links     *jsapi.Links
	queues    *queues.Registry
	sync      Barrier
	loaded    *loaded // by the latest load step
}

// Barrier is [drivers.Session.Sync].
type Barrier func(context.Context) (quiet bool, err error)

// New returns the service of a cell that has loaded nothing yet.
func New(account *wire.Account, js *jsapi.Client, inventory *jsapi.Inventory, links *jsapi.Links, registry *queues.Registry, sync Barrier) *Service {
	return &Service{account: account, js: js, inventory: inventory, links: links, queues: registry, sync: sync}
}

// Load makes each stream and consumer of a layout that the server accepts, and lists those that it refuses.
func (s *Service) Load(ctx context.Context, load topology.Load) (result topology.Loaded, err error) {
	account, err := definitions.Open(load.Layout)
	if err != nil {
		return result, err
	}
	nodes := math.MaxInt // an attached server may have any number
	if !s.account.Attached() {
		nodes = s.account.Plan.Topology.Clusters[0]
	}
	asFiled := account.AsFiled()
	account.Fit(nodes, s.account.Plan.Probe)
	result.LeftOut, result.Changed = account.LeftOut, account.Changed
	note := func(kind, name string, err error) error {
		if refusal := wire.RefusalIn(err); refusal != nil {
			result.Refused, err = append(result.Refused, topology.RefusedObject{Kind: kind, Name: name, Code: refusal.Code, Words: refusal.Words}), nil
		}
		return err
	}

	s.inventory.Invalidate()
	s.loaded = &loaded{streams: map[string]jsapi.Settings{}, asFiled: asFiled}
	for _, stream := range account.Streams {
		var echo struct{ Config jsonfile.Table }
		err := s.js.Configure(ctx, "", "STREAM.CREATE."+subjectWord(stream.Name()), stream.Config, nil, &echo)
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
		id := jsapi.ConsumerID{Stream: consumer.Stream, Name: subjectWord(consumer.Name())}
		q, err := s.queues.Load(ctx, consumer.Queue(), id, consumer.Config)
		if q != nil {
			s.loaded.queues = append(s.loaded.queues, q)
		} else if err := note("consumer", consumer.Queue(), err); err != nil {
			return result, err
		}
	}
	return result, s.account.Spread(ctx)
}

// Probe runs the trials of one kind on what was loaded.
func (s *Service) Probe(ctx context.Context, probe topology.Probe, progress func(string)) (topology.Probed, error) {
	p := &prober{
		account: s.account, js: s.js, inventory: s.inventory, links: s.links, queues: s.queues, sync: s.sync, loaded: s.loaded,
		Trials: kit.NewTrials(progress),
		infos:  map[string]*jsapi.StreamInfo{}, subjectTo: map[string]string{}, keepsNothing: map[string]bool{}, advised: map[string]bool{},
	}
	discover := []func(context.Context) error{p.describe, p.attach, p.route}
	return p.Run(ctx, probe, kit.Stages{
		topology.ProbePaths:     append(discover[:3:3], p.reject, p.poison, p.detach, p.overflow, p.idleConsumers),
		topology.ProbeExpiry:    append(discover[:3:3], p.detach, p.expire),
		topology.ProbeRestart:   append(discover[:3:3], p.detach, p.leaveMessages),
		topology.ProbeRestarted: {p.findMessages, p.detach},
	})
}

// Export returns the streams and consumers of the account, as a file that Load takes.
func (s *Service) Export(ctx context.Context) ([]byte, error) {
	streams, err := s.inventory.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	var a definitions.Account
	for _, stream := range streams {
		name := stream.Config.Name
		if strings.HasPrefix(name, "KV_") || strings.HasPrefix(name, "OBJ_") {
			a.LeftOut = append(a.LeftOut, "the bucket "+name)
		} else if err := s.exportStream(ctx, &a, name); err != nil && !jsapi.Missing(err) { // the program may just have deleted it
			return nil, err
		}
	}
	if a.Streams == nil {
		return nil, nil
	}
	return jsonfile.Encode(a)
}

// exportStream asks for each configuration by itself, as the driver's lists keep only the keys that it reads.
func (s *Service) exportStream(ctx context.Context, a *definitions.Account, name string) error {
	var stream definitions.Entry
	if err := s.account.API(ctx, "STREAM.INFO."+name, jsapi.Settings{}, &stream); err != nil {
		return err
	}
	a.Streams = append(a.Streams, stream)
	consumers, err := s.js.ListConsumers(ctx, name)
	slices.SortFunc(consumers, func(x, y jsapi.ConsumerInfo) int { return strings.Compare(x.Name, y.Name) })
	ephemeral := 0
	for _, listed := range consumers {
		var consumer definitions.Entry
		if err := s.account.API(ctx, "CONSUMER.INFO."+name+"."+listed.Name, jsapi.Settings{}, &consumer); jsapi.Missing(err) {
			continue
		} else if err != nil {
			return err
		}
		if consumer.Config["durable_name"] == nil { // its name is another in each run
			ephemeral++
			consumer.Config["name"] = fmt.Sprint("ephemeral-", ephemeral)
		}
		a.Consumers = append(a.Consumers, consumer)
	}
	return err
}
