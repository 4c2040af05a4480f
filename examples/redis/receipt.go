package main

import (
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/drivers"
)

type receipt struct {
	reader *reader
	key    string
	entry  redis.XMessage
}

// Ack leaves the XACK to the reader's next round, so that a worker can finish while the server hangs.
func (t receipt) Ack() error {
	if r := t.reader; !r.options.AutoAck {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.acks = append(r.acks, t)
		r.wake()
	}
	return nil
}

func (r *reader) sendAcks() error {
	r.mu.Lock()
	acks := r.acks
	r.acks = nil
	r.mu.Unlock()
	pipeline := r.client.Pipeline()
	for _, t := range acks {
		pipeline.XAck(r.Life(), t.key, r.group.Name, t.entry.ID)
	}
	_, err := pipeline.Exec(r.Life())
	r.unacked.Add(-int64(len(acks)))
	return err
}

func (t receipt) Republish(topic string) (drivers.Outcome, error) {
	d, outcomes := deliveryOf(t.entry), make([]drivers.Outcome, 1)
	p := publisher{session: t.reader.session, client: t.reader.client, hangUp: func() {}, taken: drivers.Confirmed}
	err := p.Publish(t.reader.Life(), []drivers.Message{{N: d.N, Topic: topic, Headers: d.Headers, Body: d.Body}}, outcomes)
	return outcomes[0], err
}

func (receipt) Requeue(time.Duration) error { return noNack }

func (receipt) Reject() error { return noNack }

func (receipt) Reply([]byte) error { return noReply }
