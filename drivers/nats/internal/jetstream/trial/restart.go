package trial

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// leaveMessages sends each queue a message, while no client is attached.
func (p *prober) leaveMessages(ctx context.Context) (err error) {
	p.loaded.waiting = map[string]*sample{}
	for _, stream := range p.loaded.streamNames() {
		for _, name := range p.loaded.queuesOn(stream) {
			m := &sample{seqs: map[string]uint64{}}
			if name == stream {
				m.seqs[name], _, err = p.sendTo(ctx, stream)
			}
			p.loaded.waiting[name] = m
			if err != nil {
				return err
			}
		}
	}
	groups, samples := p.groupSamples()
	for _, group := range groups {
		for name := range samples[group].seqs {
			p.loaded.waiting[name] = samples[group]
		}
		if _, err := p.send(ctx, group.subject, samples[group], 1); err != nil {
			return err
		}
	}
	p.loaded.messages = p.messages
	return p.links.Await(ctx)
}

// findMessages has each consumer that is left deliver its message.
func (p *prober) findMessages(ctx context.Context) error {
	p.messages = p.loaded.messages
	p.Doing("looking for the messages in %d queues", len(p.loaded.waiting))
	there := map[string]bool{}
	for name, m := range p.loaded.waiting {
		err := wire.Poll(ctx, func() (bool, error) {
			var err error
			if q := p.queues.Get(name); q != nil {
				err = p.read(ctx, q)
			} else if _, err = p.js.StreamInfo(ctx, name); err == nil && m.seqs[name] > 0 {
				var end topology.End
				if end, err = p.endOf(ctx, name, m.seqs[name]); end == topology.EndDropped && err == nil {
					return true, nil
				}
			}
			there[name] = err == nil
			return err == nil || jsapi.Missing(err), nil // any other error means that the node is still starting
		})
		if err != nil {
			return err
		}
	}
	if err := p.settle(ctx); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, m := range p.loaded.waiting {
		fate := topology.Fate{End: topology.EndDropped}
		switch {
		case m.n == 0 && m.seqs[name] == 0:
			fate = kit.Unknown(topology.NoWayIn)
		case there[name] && (m.n == 0 || m.got[name] > 0):
			fate.End = topology.EndKept
		}
		p.Seen.Restart.Set(name, anyKey, fate)
	}
	return nil
}
