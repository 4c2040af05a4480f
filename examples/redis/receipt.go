package main

import (
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/drivers"
)

type receipt struct {
	*reader
	key   string
	entry redis.XMessage
}

func (r receipt) Ack() error {
	if r.options.AutoAck {
		return nil
	}
	err := r.client.XAck(r.life, r.key, r.group.name, r.entry.ID).Err()
	r.unacked.Add(-1)
	r.wake()
	return classify(err)
}

func (r receipt) Republish(topic string) (drivers.Outcome, error) {
	d := deliveryOf(r.entry)
	body, _ := r.entry.Values[bodyField].(string)
	p := publisher{session: r.session, client: r.client, taken: drivers.Confirmed}
	var outcome [1]drivers.Outcome
	err := p.Publish(r.life, []drivers.Message{{N: d.N, Topic: topic, Headers: d.Headers, Body: []byte(body)}}, outcome[:])
	return outcome[0], err
}

func (receipt) Requeue(time.Duration) error { return noNack }

func (receipt) Reject() error { return noNack }

func (receipt) Reply([]byte) error { return noReply }
