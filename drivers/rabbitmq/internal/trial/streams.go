package trial

import (
	"context"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/vhost"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// streamTrial tries what logs do with rejects, and with their limits.
type streamTrial struct {
	vhost   *vhost.Vhost
	conns   *vhost.Conns
	site    *site
	catcher *catcher
}

// tryStreams rejects a message in each stream, gives one back, and fills those that have a limit.
func (t *streamTrial) tryStreams(ctx context.Context) error {
	logs := t.site.pick(func(q *queue.Queue) bool { return q.Kind == queue.Stream })
	t.site.Doing("rejecting messages in %d streams", len(logs))
	if err := t.catcher.release(ctx, logs...); err != nil {
		return err
	}
	for _, q := range logs {
		for requeue, fates := range map[bool]topology.Fates{false: t.site.Seen.Rejected, true: t.site.Seen.Poison} {
			fate, err := t.rejectInStream(ctx, q, requeue)
			fates.Set(q.Name, anyKey, fate)
			if err != nil {
				return err
			}
		}
	}
	return t.outgrow(ctx, t.site.Seen.Overflow, t.site.pick(func(q *queue.Queue) bool { return q.Kind == queue.Stream && sizeLimit(q, "max-length-bytes") > 0 }))
}

func (t *streamTrial) ageStreams(ctx context.Context) error {
	logs := t.site.pick(func(q *queue.Queue) bool { return q.Kind == queue.Stream && q.InForce["max-age"] != nil })
	if err := t.catcher.release(ctx, logs...); err != nil {
		return err
	}
	return t.outgrow(ctx, t.site.Seen.Expired, logs)
}

// mark puts a new message in a stream, and returns its number.
func (t *streamTrial) mark(ctx context.Context, q *queue.Queue) (int64, error) {
	t.catcher.numbered++
	_, err := t.catcher.toEach(ctx, []string{q.Name}, t.catcher.numbered, 1)
	return t.catcher.numbered, err
}

// reread reads a stream on a connection of its own, which old versions close at a reject. It counts the
// deliveries of one message, and answers the first.
func (t *streamTrial) reread(ctx context.Context, q *queue.Queue, number int64, answer func(arrival) error) (deliveries int, err error) {
	c, err := newCatcher(ctx, t.vhost, t.conns)
	if err != nil {
		return 0, err
	}
	defer c.close(ctx)
	c.sentinels = t.catcher.sentinels // the stream still has the earlier ones
	defer func() { t.catcher.sentinels = c.sentinels }()
	c.handle = func(a arrival) error {
		if a.number() == number {
			deliveries++
			if deliveries == 1 {
				return answer(a)
			}
		}
		return a.Ack(false)
	}
	if err = c.catch(ctx, q); err == nil {
		err = c.pass(ctx, []string{q.Name})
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

func (t *streamTrial) rejectInStream(ctx context.Context, q *queue.Queue, requeue bool) (topology.Fate, error) {
	number, err := t.mark(ctx, q)
	if err != nil {
		return topology.Fate{}, err
	}
	deliveries, err := t.reread(ctx, q, number, func(a arrival) error { return a.Reject(requeue) })
	switch {
	case vhost.IsRefusal(err, amqp.NotImplemented):
		return topology.Fate{End: topology.EndRefused}, nil
	case err != nil || deliveries > 1:
		return topology.Fate{End: topology.EndLoops}, err
	}
	if still, err := t.reread(ctx, q, number, acknowledge); err != nil || still == 0 {
		return topology.Fate{End: topology.EndDropped}, err
	}
	return topology.Fate{End: topology.EndKept}, nil
}

// rereadPatience ends a read that may never end: a reader can stop for good when retention removes the segment
// that it would read next.
const rereadPatience = 3 * time.Second

// outgrow writes to streams until a message in each has gone. A stream looks at its limits when it begins a segment.
func (t *streamTrial) outgrow(ctx context.Context, into topology.Fates, logs []*queue.Queue) (err error) {
	t.site.Doing("writing to %d streams until their limits act", len(logs))
	marks := map[*queue.Queue]int64{}
	for _, q := range logs {
		if marks[q], err = t.mark(ctx, q); err != nil {
			return err
		}
		into.Set(q.Name, anyKey, kit.Unknown(kit.NotInTime))
	}
	deadline := time.Now().Add(kit.Patience)
	return kit.Until(ctx, func() (bool, error) {
		late := time.Now().After(deadline)
		for q, number := range marks {
			for range 4 {
				if _, err := t.catcher.toEach(ctx, []string{q.Name}, 0, fillingBytes); err != nil {
					return false, err
				}
			}
			reading, cancel := context.WithTimeout(ctx, rereadPatience)
			still, err := t.reread(reading, q, number, acknowledge)
			stuck := reading.Err() != nil && ctx.Err() == nil
			cancel()
			switch {
			case err != nil && stuck:
				late = false // this read says nothing
			case err != nil:
				return false, err
			case still == 0:
				into.Set(q.Name, anyKey, topology.Fate{End: topology.EndDropped, Flaw: topology.FlawRetention})
				delete(marks, q)
				deadline, late = time.Now().Add(kit.Patience), false
			}
		}
		return len(marks) == 0 || late, nil
	})
}
