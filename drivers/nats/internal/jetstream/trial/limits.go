package trial

import (
	"context"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/queues"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

const (
	// loopsAfter is how many deliveries past any max_deliver show that a message will never stop coming.
	loopsAfter = 30
	// What a trial cuts limits to. The age is the least that the server takes.
	trialLength = 20
	trialBytes  = 4 << 10
	trialAge    = 100 * time.Millisecond
)

// setForStream gives every queue of a stream the end that a message in that stream had.
func (p *prober) setForStream(into topology.Fates, stream string, fate topology.Fate) {
	if fate.End == topology.EndDropped {
		fate.Flaw = topology.FlawRetention
	}
	for _, queue := range p.loaded.queuesOn(stream) {
		if p.subjectTo[queue] == "" {
			into.Set(queue, anyKey, kit.Unknown(topology.NoWayIn))
		} else {
			into.Set(queue, anyKey, fate)
		}
	}
}

// overflow gives each stream in turn its tightest limit back, cut down, and publishes past that.
func (p *prober) overflow(ctx context.Context) error {
	for _, stream := range p.loaded.streamNames() {
		config, limit := &p.infos[stream].Config, drivers.Native{}
		switch perSubject := config.MaxMsgsPerSubject; {
		case perSubject > 0 && (config.MaxMsgs <= 0 || perSubject <= config.MaxMsgs):
			limit["max_msgs_per_subject"], limit["discard_new_per_subject"] = min(perSubject, trialLength), config.DiscardNewPerSubject
		case config.MaxMsgs > 0:
			limit["max_msgs"] = min(config.MaxMsgs, trialLength)
		case config.MaxBytes > 0:
			limit["max_bytes"] = trialBytes
		default:
			continue
		}
		first, refusal, err := p.sendTo(ctx, stream)
		if err == nil {
			err = p.setLimits(ctx, stream, limit)
		}
		for sent := 0; sent < 2*trialLength && refusal == nil && err == nil; sent++ {
			_, refusal, err = p.sendTo(ctx, stream)
		}
		fate := topology.Fate{End: topology.EndRefused}
		switch {
		case err != nil:
		case refusal == nil:
			fate.End, err = p.endOf(ctx, stream, first)
		case p.infos[stream].KeepsFinished() && config.MaxAge <= 0 && !config.AllowRollup && limit["max_msgs_per_subject"] == nil: // nothing else makes room
			var full bool
			full, err = p.staysFull(ctx, stream)
			if full {
				fate.Flaw = topology.FlawFills
			}
		}
		p.setForStream(p.Seen.Overflow, stream, fate)
		if err != nil {
			return err
		}
		p.Seen.Changed = []string{"To see streams overflow, the lab cut the tightest limit of each to 20 messages or 4 KiB."}
		if err := p.setLimits(ctx, stream, nil); err != nil {
			return err
		}
	}
	return nil
}

// staysFull has the consumers of a full stream finish all that it has, and reports whether it still refuses.
func (p *prober) staysFull(ctx context.Context, stream string) (bool, error) {
	for _, name := range p.loaded.queuesOn(stream) {
		if q := p.queues.Get(name); q != nil {
			if err := p.read(ctx, q); err != nil {
				return false, err
			}
		}
	}
	if err := p.settle(ctx); err != nil {
		return false, err
	}
	_, refusal, err := p.sendTo(ctx, stream)
	if err != nil {
		return false, err
	}
	return refusal != nil, p.detach(ctx)
}

// expire puts a message in each stream that has a max_age, and then cuts that down.
func (p *prober) expire(ctx context.Context) (err error) {
	aging := slices.DeleteFunc(p.loaded.streamNames(), func(stream string) bool { return p.infos[stream].Config.MaxAge <= 0 })
	p.Doing("letting messages expire in %d streams", len(aging))
	marks := map[string]uint64{}
	for _, stream := range aging {
		if marks[stream], _, err = p.sendTo(ctx, stream); err != nil {
			return err
		}
	}
	for _, stream := range aging {
		window, _ := p.loaded.streams[stream]["duplicate_window"].(int64)
		if err := p.setLimits(ctx, stream, drivers.Native{"max_age": trialAge, "duplicate_window": min(window, int64(trialAge))}); err != nil {
			return err
		}
		p.Seen.Changed = []string{"To see messages expire, the lab cut each max_age to 100 ms."}
	}
	deadline := time.Now().Add(kit.Patience)
	for _, stream := range aging {
		expired, err := kit.AwaitLimit(ctx, deadline, func() (bool, error) {
			end, err := p.endOf(ctx, stream, marks[stream])
			return end == topology.EndDropped, err
		})
		if err != nil {
			return err
		}
		fate := kit.Unknown(kit.NotInTime)
		if expired {
			fate = topology.Fate{End: topology.EndDropped}
		}
		p.setForStream(p.Seen.Expired, stream, fate)
	}
	return nil
}

// idleConsumers lets each consumer with an inactive_threshold expire, so it comes last. The load lengthened those
// thresholds, and this cuts them short.
func (p *prober) idleConsumers(ctx context.Context) error {
	var brief []*queues.Queue
	for _, q := range p.loaded.queues {
		if p.loaded.asFiled[q.Name].Idle == 0 {
			continue
		}
		c := q.Cursors[0]
		request := jsapi.Settings{"stream_name": c.Stream, "config": drivers.Native{"inactive_threshold": trialAge}.Over(c.Config)}
		if err := p.account.API(ctx, "CONSUMER.CREATE."+c.String(), request, nil); err != nil {
			return err
		}
		brief = append(brief, q)
	}
	p.Doing("leaving %d consumers idle", len(brief))
	p.inventory.Invalidate()
	deadline := time.Now().Add(kit.Patience)
	for _, q := range brief {
		gone, err := kit.AwaitLimit(ctx, deadline, func() (bool, error) {
			_, err := p.js.ConsumerInfo(ctx, q.Cursors[0].ConsumerID)
			if jsapi.Missing(err) {
				return true, nil
			}
			return false, err
		})
		if err != nil {
			return err
		}
		if gone {
			p.Deleted(q.Name, p.loaded.asFiled[q.Name].Idle)
		} else {
			p.Seen.Expired.Set(q.Name, anyKey, kit.Unknown(kit.NotInTime))
		}
	}
	return nil
}
