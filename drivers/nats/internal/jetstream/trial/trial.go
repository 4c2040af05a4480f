// Package trial serves inspect: it loads a team's streams and consumers, sends messages through them to see what
// becomes of those, and exports what a program has made.
package trial

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/definitions"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/queues"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// Trials serves the load, probe and export steps of one cell.
type Trials struct {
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

// New returns the trials of a cell that has loaded nothing yet.
func New(account *wire.Account, js *jsapi.Client, inventory *jsapi.Inventory, links *jsapi.Links, registry *queues.Registry, sync Barrier) *Trials {
	return &Trials{account: account, js: js, inventory: inventory, links: links, queues: registry, sync: sync}
}

// Load makes each stream and consumer of a layout that the server accepts, and lists those that it refuses.
func (t *Trials) Load(ctx context.Context, load topology.Load) (result topology.Loaded, err error) {
	account, err := definitions.Open(load.Layout)
	if err != nil {
		return result, err
	}
	nodes := math.MaxInt // an attached server may have any number
	if !t.account.Attached() {
		nodes = t.account.Plan.Topology.Clusters[0]
	}
	asFiled := account.AsFiled()
	account.Fit(nodes, t.account.Plan.Probe)
	result.LeftOut, result.Changed = account.LeftOut, account.Changed
	note := func(kind, name string, err error) error {
		if refusal := wire.RefusalIn(err); refusal != nil {
			result.Refused, err = append(result.Refused, topology.RefusedObject{Kind: kind, Name: name, Code: refusal.Code, Words: refusal.Words}), nil
		}
		return err
	}

	t.inventory.Invalidate()
	t.loaded = &loaded{streams: map[string]jsapi.Settings{}, asFiled: asFiled}
	for _, stream := range account.Streams {
		var echo struct{ Config jsonfile.Table }
		err := t.js.Configure(ctx, "", "STREAM.CREATE."+subjectWord(stream.Name()), stream.Config, nil, &echo)
		if err == nil {
			t.loaded.streams[stream.Name()] = echo.Config
		} else if err := note("stream", stream.Name(), err); err != nil {
			return result, err
		}
	}
	for _, consumer := range account.Consumers {
		if t.loaded.streams[consumer.Stream] == nil {
			result.NotTried = append(result.NotTried, consumer.Queue()+": its stream was refused")
			continue
		}
		id := jsapi.ConsumerID{Stream: consumer.Stream, Name: subjectWord(consumer.Name())}
		q, err := t.queues.Load(ctx, consumer.Queue(), id, consumer.Config)
		if q != nil {
			t.loaded.queues = append(t.loaded.queues, q)
		} else if err := note("consumer", consumer.Queue(), err); err != nil {
			return result, err
		}
	}
	return result, t.account.Spread(ctx)
}

// Probe runs the trials of one kind on what was loaded.
func (t *Trials) Probe(ctx context.Context, probe topology.Probe, progress func(string)) (topology.Probed, error) {
	p := &prober{
		account: t.account, js: t.js, inventory: t.inventory, links: t.links, queues: t.queues, sync: t.sync, loaded: t.loaded,
		progress: progress, result: topology.NewProbed(),
		infos: map[string]*jsapi.StreamInfo{}, subjectTo: map[string]string{}, keepsNothing: map[string]bool{}, advised: map[string]bool{},
	}
	discover := []func(context.Context) error{p.describe, p.attach, p.route}
	stages := map[topology.Probe][]func(context.Context) error{
		topology.ProbePaths:     append(discover[:3:3], p.reject, p.poison, p.detach, p.overflow, p.idleConsumers),
		topology.ProbeExpiry:    append(discover[:3:3], p.detach, p.expire),
		topology.ProbeRestart:   append(discover[:3:3], p.detach, p.leaveMessages),
		topology.ProbeRestarted: {p.findMessages, p.detach},
	}
	for _, stage := range stages[probe] {
		if err := stage(ctx); err != nil {
			return p.result, errors.New("probing: " + err.Error()) // a refusal here answers the lab, not the file
		}
	}
	return p.result, nil
}

// Export returns the streams and consumers of the account, as a file that Load takes.
func (t *Trials) Export(ctx context.Context) ([]byte, error) {
	streams, err := t.inventory.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	var a definitions.Account
	for _, stream := range streams {
		name := stream.Config.Name
		if strings.HasPrefix(name, "KV_") || strings.HasPrefix(name, "OBJ_") {
			a.LeftOut = append(a.LeftOut, "the bucket "+name)
		} else if err := t.exportStream(ctx, &a, name); err != nil && !jsapi.Missing(err) { // the program may just have deleted it
			return nil, err
		}
	}
	if a.Streams == nil {
		return nil, nil
	}
	return jsonfile.Encode(a)
}

// exportStream asks for each configuration by itself, as the driver's lists keep only the keys that it reads.
func (t *Trials) exportStream(ctx context.Context, a *definitions.Account, name string) error {
	var stream definitions.Entry
	if err := t.account.API(ctx, "STREAM.INFO."+name, jsapi.Settings{}, &stream); err != nil {
		return err
	}
	a.Streams = append(a.Streams, stream)
	consumers, err := t.js.ListConsumers(ctx, name)
	slices.SortFunc(consumers, func(x, y jsapi.ConsumerInfo) int { return strings.Compare(x.Name, y.Name) })
	ephemeral := 0
	for _, listed := range consumers {
		var consumer definitions.Entry
		if err := t.account.API(ctx, "CONSUMER.INFO."+name+"."+listed.Name, jsapi.Settings{}, &consumer); jsapi.Missing(err) {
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
