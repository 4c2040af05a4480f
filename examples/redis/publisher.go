package main

import (
	"context"
	"encoding/json"
	"errors"
	"hash/crc32"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
)

type publisher struct {
	session *session
	client  *redis.Client
	hangUp  func()
	taken   drivers.Result // what an XADD that succeeds counts as
}

func (s *session) Publisher(ctx context.Context, options drivers.Publishing) (drivers.Publisher, error) {
	s.evidence.Call("XADD", options.Topic+" *")
	p := &publisher{session: s, taken: drivers.Confirmed}
	if options.Confirm == drivers.ConfirmNone {
		s.evidence.Note("The client reads the answer to every XADD, so confirm: none waits as batch does.")
		p.taken = drivers.Unconfirmed
	}
	if !options.Persistent {
		s.evidence.Note(alwaysPersistent)
	}
	var err error
	p.client, p.hangUp, err = connect(ctx, s.life, s.server)
	return p, err
}

// Publish sends the batch as one pipeline.
func (p *publisher) Publish(ctx context.Context, batch []drivers.Message, outcomes []drivers.Outcome) error {
	defer context.AfterFunc(ctx, p.hangUp)()
	s, pipeline := p.session, p.client.Pipeline()
	for i, m := range batch {
		headers, err := json.Marshal(m.Headers)
		if err != nil {
			return err
		}
		key, routed := s.key(m.Topic), s.routes.Match(m.Topic)
		if len(routed) > 0 && s.group(routed[0]).Shards > 0 { // Supports sees to it that no other group takes the topic
			shards := s.group(routed[0]).keys
			key = shards[crc32.ChecksumIEEE([]byte(kit.ShardKey(m.Topic)))%uint32(len(shards))]
		}
		pipeline.XAdd(ctx, &redis.XAddArgs{Stream: key, Values: []any{"n", m.N, "topic", m.Topic, "headers", headers, "body", m.Body}})
		outcomes[i].Routed = routed
	}
	adds, _ := pipeline.Exec(ctx) // each command has its own error
	for i, add := range adds {
		refusal, refused := errors.AsType[*drivers.Refusal](classify(add.Err()))
		switch {
		case refused:
			outcomes[i].Result, outcomes[i].Refusal = drivers.Refused, refusal
		case add.Err() != nil:
			return add.Err() // this outcome and the rest stay unknown
		default:
			outcomes[i].Result = p.taken
		}
	}
	return nil
}

func (p *publisher) Close(context.Context) error {
	p.hangUp()
	return nil
}

// deliveryOf reads what Publish writes. An entry that the lab did not write has the number 0, and no headers.
func deliveryOf(entry redis.XMessage) drivers.Delivery {
	field := func(name string) string {
		text, _ := entry.Values[name].(string)
		return text
	}
	d := drivers.Delivery{Topic: field("topic"), Offset: drivers.None, Shard: drivers.None, Body: []byte(field("body"))}
	d.N, _ = strconv.Atoi(field("n"))
	_ = json.Unmarshal([]byte(field("headers")), &d.Headers)
	return d
}
