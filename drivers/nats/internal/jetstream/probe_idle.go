package jetstream

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

const notInTime = "its limit had not acted when the lab stopped waiting"

func unknown(why string) topology.Fate { return topology.Fate{End: topology.EndUnknown, Why: why} }

// outliveConsumers comes last, as it costs the consumers that may not be idle for ever. Their times have been put
// off, and are now brought near.
func (p *prober) outliveConsumers(ctx context.Context) error {
	var brief []*queue
	for _, q := range p.loaded.queues {
		if p.loaded.asFiled[q.Name].Idle == 0 {
			continue
		}
		c := q.cursors[0]
		request := settings{"stream_name": c.stream, "config": drivers.Native{"inactive_threshold": trialAge}.Over(c.config)}
		if err := p.API(ctx, "CONSUMER.CREATE."+c.String(), request, nil); err != nil {
			return err
		}
		brief = append(brief, q)
	}
	p.doing("leaving %d consumers idle", len(brief))
	p.inventory.outdate()
	deadline := time.Now().Add(limitPatience)
	for _, q := range brief {
		gone := false
		err := wire.Poll(ctx, func() (bool, error) {
			_, err := p.consumerInfo(ctx, q.stream, q.cursors[0].name)
			if gone = missing(err); gone {
				return true, nil
			}
			return time.Now().After(deadline), err
		})
		if err != nil {
			return err
		}
		if described := p.seen.Queues[q.Name]; gone {
			described.Deleted = p.loaded.asFiled[q.Name].Idle.String()
			p.seen.Queues[q.Name] = described
		} else {
			p.seen.Expired.Set(q.Name, anyKey, unknown(notInTime))
		}
	}
	return nil
}

// staysFull has the consumers of a full stream finish all that it has, and reports whether it still refuses.
func (p *prober) staysFull(ctx context.Context, stream string) (bool, error) {
	for _, name := range p.queuesOn(stream) {
		if q := p.queue(name); q != nil {
			if err := p.read(ctx, q); err != nil {
				return false, err
			}
		}
	}
	if err := p.settle(ctx); err != nil {
		return false, err
	}
	_, refusal, err := p.mark(ctx, stream)
	if err != nil {
		return false, err
	}
	return refusal != nil, p.detach(ctx)
}
