package jetstream

import (
	"context"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats/internal/wire"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

const (
	// loopsAfter is how many deliveries past any max_deliver show that a message will never stop coming.
	loopsAfter = 30
	// What a trial cuts limits to. The age is the least that the server takes.
	trialLength = 20
	trialBytes  = 4 << 10
	trialAge    = 100 * time.Millisecond
	// limitPatience is how long after its time a limit may take to act.
	limitPatience = 15 * time.Second
)

func (p *prober) reject(ctx context.Context) error {
	p.doing("terminating a message in %d consumers", len(p.loaded.queues))
	return p.tryAnswer(ctx, p.seen.Rejected, "MSG_TERMINATED", func(_ *marker, _ string, receipt drivers.Receipt) error { return receipt.Reject() })
}

func (p *prober) poison(ctx context.Context) error {
	p.doing("giving back a message again and again in %d consumers", len(p.loaded.queues))
	return p.tryAnswer(ctx, p.seen.Poison, "MAX_DELIVERIES", func(m *marker, queue string, receipt drivers.Receipt) error {
		if p.loops(m, queue) {
			return receipt.Ack()
		}
		return receipt.Requeue(0)
	})
}

func (p *prober) loops(m *marker, queue string) bool {
	return m.got[queue] >= max(p.queue(queue).cursors[0].maxDeliver, 0)+loopsAfter
}

// alike is what consumers must have in common to share a message, as one's answer can keep it in the stream for all.
type alike struct {
	subject                   string
	acks, cumulative, givesUp bool
}

// share makes a message for each group of consumers that can share one.
func (p *prober) share() (groups []alike, markers map[alike]*marker) {
	markers = map[alike]*marker{}
	for _, q := range p.loaded.queues {
		c := q.cursors[0]
		group := alike{p.ways[q.Name], c.acks, c.cumulative, c.maxDeliver > 0}
		if group.subject == "" {
			continue
		}
		if markers[group] == nil {
			groups, markers[group] = append(groups, group), &marker{seqs: map[string]uint64{}}
		}
		markers[group].seqs[q.Name] = 0
	}
	return groups, markers
}

// tryAnswer sends each consumer a message to answer in this way. That of consumers whose acks cover earlier messages
// goes alone, as their ack of another would finish their own.
func (p *prober) tryAnswer(ctx context.Context, into topology.Fates, advisory string, answer func(*marker, string, drivers.Receipt) error) error {
	groups, markers := p.share()
	rounds := [][]alike{nil}
	for _, group := range groups {
		if group.cumulative {
			rounds = append(rounds, []alike{group})
		} else {
			rounds[0] = append(rounds[0], group)
		}
	}
	for _, round := range rounds {
		names := map[string]*marker{}
		for _, group := range round {
			m := markers[group]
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
			trip, err := p.tripOf(ctx, p.queue(name), m, advisory)
			if into.Set(name, anyKey, trip); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *prober) tripOf(ctx context.Context, q *queue, m *marker, advisory string) (trip topology.Fate, err error) {
	p.mu.Lock()
	deliveries, seq, loops, c := m.got[q.Name], m.seqs[q.Name], p.loops(m, q.Name), q.cursors[0]
	p.mu.Unlock()
	switch {
	case deliveries == 0:
		return unknown("a second message did not reach it as the first had"), nil
	case loops:
		return topology.Fate{End: topology.EndLoops}, nil
	}
	if trip.End, err = p.endOf(ctx, q.stream, seq); advisory == "MAX_DELIVERIES" {
		trip.Deliveries, trip.Flaw = deliveries, topology.FlawGivenUp
		if deliveries == c.maxDeliver {
			trip.Deliveries = p.loaded.asFiled[q.Name].MaxDeliver
		}
	}
	if !c.acks {
		trip.Flaw = topology.FlawNoAcknowledges
	} else if err == nil {
		trip.Noticed, err = p.noticed(ctx, advisoryPrefix+"CONSUMER."+advisory+"."+c.String())
	}
	return trip, err
}

// endOf asks a stream whether it still has a message.
func (p *prober) endOf(ctx context.Context, stream string, seq uint64) (topology.End, error) {
	if m, err := p.next(ctx, stream, seq, ">"); m == nil || m.seq != seq {
		return topology.EndDropped, err
	}
	return topology.EndKept, nil
}

// noticed lists the queues whose stream has taken an advisory.
func (p *prober) noticed(ctx context.Context, subject string) (queues []string, err error) {
	for _, stream := range p.streamNames() {
		if !(address{subject: subject}).matches(p.infos[stream].Config.Subjects) {
			continue
		}
		patient, cancel := context.WithTimeout(ctx, confirmTimeout)
		late := wire.Poll(patient, func() (bool, error) {
			m, err := p.last(ctx, stream, subject)
			p.mu.Lock()
			defer p.mu.Unlock()
			return m != nil || p.advised[subject], err // a work queue has it no longer once it is read
		})
		if cancel(); late == nil {
			queues = append(queues, p.queuesOn(stream)...)
		}
	}
	return queues, ctx.Err()
}

// mark sends a message into a stream, and returns its sequence there, or 0 if there is no way in.
func (p *prober) mark(ctx context.Context, stream string) (seq uint64, refusal *drivers.Refusal, err error) {
	if p.ways[stream] == "" {
		return 0, nil, nil
	}
	if refusal, err = p.send(ctx, p.ways[stream], new(marker), trialBytes/trialLength); err == nil && len(p.infos[stream].Config.origins()) > 0 {
		err = p.awaitCopies(ctx)
	}
	if err != nil || refusal != nil {
		return 0, refusal, err
	}
	info, err := p.streamInfo(ctx, stream)
	return info.State.LastSeq, nil, err
}

// enterAll gives every queue of a stream the end that a message in that stream had.
func (p *prober) enterAll(into topology.Fates, stream string, trip topology.Fate) {
	if trip.End == topology.EndDropped {
		trip.Flaw = topology.FlawRetention
	}
	for _, queue := range p.queuesOn(stream) {
		if p.ways[queue] == "" {
			into.Set(queue, anyKey, unknown(topology.NoWayIn))
		} else {
			into.Set(queue, anyKey, trip)
		}
	}
}

// overflow gives each stream in turn its tightest limit back, cut down, and publishes past that.
func (p *prober) overflow(ctx context.Context) error {
	for _, stream := range p.streamNames() {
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
		first, refusal, err := p.mark(ctx, stream)
		if err == nil {
			err = p.limit(ctx, stream, limit)
		}
		for sent := 0; sent < 2*trialLength && refusal == nil && err == nil; sent++ {
			_, refusal, err = p.mark(ctx, stream)
		}
		trip := topology.Fate{End: topology.EndRefused}
		switch {
		case err != nil:
		case refusal == nil:
			trip.End, err = p.endOf(ctx, stream, first)
		case p.infos[stream].keepsFinished() && config.MaxAge <= 0 && !config.AllowRollup && limit["max_msgs_per_subject"] == nil: // nothing else makes room
			var full bool
			if full, err = p.staysFull(ctx, stream); full {
				trip.Flaw = topology.FlawFills
			}
		}
		if p.enterAll(p.seen.Overflow, stream, trip); err != nil {
			return err
		}
		p.seen.Changed = []string{"To see streams overflow, the lab cut the tightest limit of each to 20 messages or 4 KiB."}
		if err := p.limit(ctx, stream, nil); err != nil {
			return err
		}
	}
	return nil
}

// expire puts a message in each stream that has a max_age, and then cuts that down.
func (p *prober) expire(ctx context.Context) (err error) {
	aging := slices.DeleteFunc(p.streamNames(), func(stream string) bool { return p.infos[stream].Config.MaxAge <= 0 })
	p.doing("letting messages expire in %d streams", len(aging))
	marks := map[string]uint64{}
	for _, stream := range aging {
		if marks[stream], _, err = p.mark(ctx, stream); err != nil {
			return err
		}
	}
	for _, stream := range aging {
		window, _ := p.loaded.streams[stream]["duplicate_window"].(int64)
		if err := p.limit(ctx, stream, drivers.Native{"max_age": trialAge, "duplicate_window": min(window, int64(trialAge))}); err != nil {
			return err
		}
		p.seen.Changed = []string{"To see messages expire, the lab cut each max_age to 100 ms."}
	}
	deadline := time.Now().Add(limitPatience)
	for _, stream := range aging {
		var end topology.End
		err := wire.Poll(ctx, func() (_ bool, err error) {
			end, err = p.endOf(ctx, stream, marks[stream])
			return end == topology.EndDropped || time.Now().After(deadline), err
		})
		trip := topology.Fate{End: end}
		if end == topology.EndKept {
			trip = unknown(notInTime)
		}
		if p.enterAll(p.seen.Expired, stream, trip); err != nil {
			return err
		}
	}
	return nil
}

// leaveMessages sends each queue a message, while no client is attached.
func (p *prober) leaveMessages(ctx context.Context) (err error) {
	p.loaded.waiting = map[string]*marker{}
	for _, stream := range p.streamNames() {
		for _, name := range p.queuesOn(stream) {
			m := &marker{seqs: map[string]uint64{}}
			if name == stream {
				m.seqs[name], _, err = p.mark(ctx, stream)
			}
			if p.loaded.waiting[name] = m; err != nil {
				return err
			}
		}
	}
	groups, markers := p.share()
	for _, group := range groups {
		for name := range markers[group].seqs {
			p.loaded.waiting[name] = markers[group]
		}
		if _, err := p.send(ctx, group.subject, markers[group], 1); err != nil {
			return err
		}
	}
	p.loaded.messages = p.messages
	return p.awaitCopies(ctx)
}

// findMessages has each consumer that is left deliver its message.
func (p *prober) findMessages(ctx context.Context) error {
	p.messages = p.loaded.messages
	p.doing("looking for the messages in %d queues", len(p.loaded.waiting))
	there := map[string]bool{}
	for name, m := range p.loaded.waiting {
		err := wire.Poll(ctx, func() (bool, error) {
			var err error
			if q := p.queue(name); q != nil {
				err = p.read(ctx, q)
			} else if _, err = p.streamInfo(ctx, name); err == nil && m.seqs[name] > 0 {
				var end topology.End
				if end, err = p.endOf(ctx, name, m.seqs[name]); end == topology.EndDropped && err == nil {
					return true, nil
				}
			}
			there[name] = err == nil
			return err == nil || missing(err), nil // any other error is the node's start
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
		trip := topology.Fate{End: topology.EndDropped}
		switch {
		case m.n == 0 && m.seqs[name] == 0:
			trip = unknown(topology.NoWayIn)
		case there[name] && (m.n == 0 || m.got[name] > 0):
			trip.End = topology.EndKept
		}
		p.seen.Restart.Set(name, anyKey, trip)
	}
	return nil
}
