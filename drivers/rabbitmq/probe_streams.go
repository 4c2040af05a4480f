package rabbitmq

import (
	"context"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/wait"
	topo "github.com/brokerlab/brokerlab/drivers/topology"
)

// tryStreams rejects a message in each stream, gives one back, and fills those that have a limit.
func (p *prober) tryStreams(ctx context.Context) error {
	streams := p.pick(func(q *queue) bool { return q.kind == streamKind })
	p.doing("rejecting messages in %d streams", len(streams))
	if err := p.release(ctx, streams...); err != nil {
		return err
	}
	for _, q := range streams {
		for requeue, trips := range map[bool]topo.Fates{false: p.seen.Rejected, true: p.seen.Poison} {
			trip, err := p.rejectInStream(ctx, q, requeue)
			if trips.Set(q.name, anyKey, trip); err != nil {
				return err
			}
		}
	}
	return p.outgrow(ctx, p.seen.Overflow, p.pick(func(q *queue) bool { return q.kind == streamKind && sizeLimit(q, "max-length-bytes") > 0 }))
}

func (p *prober) ageStreams(ctx context.Context) error {
	streams := p.pick(func(q *queue) bool { return q.kind == streamKind && q.inForce["max-age"] != nil })
	if err := p.release(ctx, streams...); err != nil {
		return err
	}
	return p.outgrow(ctx, p.seen.Expired, streams)
}

// mark puts a new message in a stream, and returns its number.
func (p *prober) mark(ctx context.Context, q *queue) (int64, error) {
	p.numbered++
	_, err := p.toEach(ctx, []string{q.name}, p.numbered, 1)
	return p.numbered, err
}

// reread reads a stream on a connection of its own, which old versions close at a reject. It counts the
// deliveries of one message, and answers the first.
func (p *prober) reread(ctx context.Context, q *queue, number int64, answer func(arrival) error) (deliveries int, err error) {
	c, err := newCatcher(ctx, p.pool)
	if err != nil {
		return 0, err
	}
	defer c.close(ctx)
	c.sentinels = p.sentinels // the stream still has the earlier ones
	defer func() { p.sentinels = c.sentinels }()
	c.handle = func(a arrival) error {
		if a.number() == number {
			if deliveries++; deliveries == 1 {
				return answer(a)
			}
		}
		return a.Ack(false)
	}
	if err = c.catch(ctx, q); err == nil {
		err = c.pass(ctx, []string{q.name})
	}
	if err == nil {
		err = c.calm(ctx)
	}
	if err != nil && c.channel.IsClosed() {
		if e := <-c.closed; e != nil {
			err = c.cause(e)
		}
	}
	return deliveries, err
}

func acknowledge(a arrival) error { return a.Ack(false) }

func (p *prober) rejectInStream(ctx context.Context, q *queue, requeue bool) (topo.Fate, error) {
	number, err := p.mark(ctx, q)
	if err != nil {
		return topo.Fate{}, err
	}
	deliveries, err := p.reread(ctx, q, number, func(a arrival) error { return a.Reject(requeue) })
	switch {
	case isRefusal(err, amqp.NotImplemented):
		return topo.Fate{End: topo.EndRefused}, nil
	case err != nil || deliveries > 1:
		return topo.Fate{End: topo.EndLoops}, err
	}
	if still, err := p.reread(ctx, q, number, acknowledge); err != nil || still == 0 {
		return topo.Fate{End: topo.EndDropped}, err
	}
	return topo.Fate{End: topo.EndKept}, nil
}

// rereadPatience ends a read that may never end: a reader can stop for good when retention removes the segment
// that it would read next.
const rereadPatience = 3 * time.Second

// outgrow writes to streams until a message in each has gone. A stream looks at its limits when it begins a segment.
func (p *prober) outgrow(ctx context.Context, into topo.Fates, streams []*queue) (err error) {
	p.doing("writing to %d streams until their limits act", len(streams))
	marks := map[*queue]int64{}
	for _, q := range streams {
		if marks[q], err = p.mark(ctx, q); err != nil {
			return err
		}
		into.Set(q.name, anyKey, unknown(notInTime))
	}
	deadline := time.Now().Add(limitPatience)
	return wait.Until(ctx, func() (bool, error) {
		late := time.Now().After(deadline)
		for q, number := range marks {
			for range 4 {
				if _, err := p.toEach(ctx, []string{q.name}, 0, fillingBytes); err != nil {
					return false, err
				}
			}
			reading, cancel := context.WithTimeout(ctx, rereadPatience)
			still, err := p.reread(reading, q, number, acknowledge)
			stuck := reading.Err() != nil && ctx.Err() == nil
			cancel()
			switch {
			case err != nil && stuck:
				late = false // this read says nothing
			case err != nil:
				return false, err
			case still == 0:
				into.Set(q.name, anyKey, topo.Fate{End: topo.EndDropped, Flaw: topo.FlawRetention})
				delete(marks, q)
				deadline, late = time.Now().Add(limitPatience), false
			}
		}
		return len(marks) == 0 || late, nil
	})
}
