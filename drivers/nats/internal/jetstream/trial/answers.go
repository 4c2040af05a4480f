package trial

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/jsapi"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/jetstream/queues"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

func (p *prober) reject(ctx context.Context) error {
	p.Doing("terminating a message in %d consumers", len(p.loaded.queues))
	return p.tryAnswer(ctx, p.Seen.Rejected, "MSG_TERMINATED", func(_ *sample, _ string, receipt drivers.Receipt) error { return receipt.Reject() })
}

func (p *prober) poison(ctx context.Context) error {
	p.Doing("giving back a message again and again in %d consumers", len(p.loaded.queues))
	return p.tryAnswer(ctx, p.Seen.Poison, "MAX_DELIVERIES", func(m *sample, queue string, receipt drivers.Receipt) error {
		if p.loops(m, queue) {
			return receipt.Ack()
		}
		return receipt.Requeue(0)
	})
}

func (p *prober) loops(m *sample, queue string) bool {
	return m.got[queue] >= max(p.queues.Get(queue).Cursors[0].MaxDeliver, 0)+loopsAfter
}

// answerGroup is what consumers must have in common to share a message, as one's answer can keep it in the stream for all.
type answerGroup struct {
	subject                   string
	acks, cumulative, givesUp bool
}

// groupSamples makes a message for each group of consumers that can share one.
func (p *prober) groupSamples() (groups []answerGroup, samples map[answerGroup]*sample) {
	samples = map[answerGroup]*sample{}
	for _, q := range p.loaded.queues {
		c := q.Cursors[0]
		group := answerGroup{p.subjectTo[q.Name], c.Acks, c.Cumulative, c.MaxDeliver > 0}
		if group.subject == "" {
			continue
		}
		if samples[group] == nil {
			groups, samples[group] = append(groups, group), &sample{seqs: map[string]uint64{}}
		}
		samples[group].seqs[q.Name] = 0
	}
	return groups, samples
}

// tryAnswer sends each consumer a message to answer in this way. Consumers whose acks cover earlier messages get
// theirs in a round of its own, since their ack of another group's message would finish it too.
func (p *prober) tryAnswer(ctx context.Context, into topology.Fates, advisory string, answer func(*sample, string, drivers.Receipt) error) error {
	groups, samples := p.groupSamples()
	rounds := [][]answerGroup{nil}
	for _, group := range groups {
		if group.cumulative {
			rounds = append(rounds, []answerGroup{group})
		} else {
			rounds[0] = append(rounds[0], group)
		}
	}
	for _, round := range rounds {
		names := map[string]*sample{}
		for _, group := range round {
			m := samples[group]
			m.answer = answer
			for name := range m.seqs {
				names[name] = m
			}
			if _, err := p.send(ctx, group.subject, m, 1); err != nil {
				return err
			}
		}
		if err := p.settle(ctx); err != nil {
			return err
		}
		for name, m := range names {
			fate, err := p.fateOf(ctx, p.queues.Get(name), m, advisory)
			into.Set(name, anyKey, fate)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *prober) fateOf(ctx context.Context, q *queues.Queue, m *sample, advisory string) (fate topology.Fate, err error) {
	p.mu.Lock()
	deliveries, seq, loops, c := m.got[q.Name], m.seqs[q.Name], p.loops(m, q.Name), q.Cursors[0]
	p.mu.Unlock()
	switch {
	case deliveries == 0:
		return kit.Unknown(kit.NotAsBefore), nil
	case loops:
		return topology.Fate{End: topology.EndLoops}, nil
	}
	fate.End, err = p.endOf(ctx, q.Stream, seq)
	if advisory == "MAX_DELIVERIES" {
		fate.Deliveries, fate.Flaw = deliveries, topology.FlawGivenUp
		if deliveries == c.MaxDeliver {
			fate.Deliveries = p.loaded.asFiled[q.Name].MaxDeliver
		}
	}
	if !c.Acks {
		fate.Flaw = topology.FlawNoAcknowledges
	} else if err == nil {
		fate.Noticed, err = p.noticed(ctx, advisoryPrefix+"CONSUMER."+advisory+"."+c.String())
	}
	return fate, err
}

// noticed lists the queues whose stream has taken an advisory.
func (p *prober) noticed(ctx context.Context, subject string) (queues []string, err error) {
	for _, stream := range p.loaded.streamNames() {
		if !(jsapi.Address{Subject: subject}).Matches(p.infos[stream].Config.Subjects) {
			continue
		}
		patient, cancel := context.WithTimeout(ctx, jsapi.ConfirmTimeout)
		late := wire.Poll(patient, func() (bool, error) {
			m, err := p.js.LastMessage(ctx, stream, subject)
			p.mu.Lock()
			defer p.mu.Unlock()
			return m != nil || p.advised[subject], err // a work queue has it no longer once it is read
		})
		cancel()
		if late == nil {
			queues = append(queues, p.loaded.queuesOn(stream)...)
		}
	}
	return queues, ctx.Err()
}
