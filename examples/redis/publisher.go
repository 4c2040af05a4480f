package main

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/drivers"
)

// The fields of an entry.
const (
	numberField  = "n"
	topicField   = "topic"
	headersField = "headers"
	bodyField    = "body"
)

func deliveryOf(entry redis.XMessage) drivers.Delivery {
	field := func(name string) string {
		text, _ := entry.Values[name].(string)
		return text
	}
	d := drivers.Delivery{Topic: field(topicField), Offset: drivers.None, Shard: drivers.None, Body: []byte(field(bodyField))}
	// An entry that the lab did not write has the number 0, and no headers.
	d.N, _ = strconv.Atoi(field(numberField))
	_ = json.Unmarshal([]byte(field(headersField)), &d.Headers)
	return d
}

type publisher struct {
	session *session
	client  *redis.Client
	taken   drivers.Result // what an XADD that succeeds counts as
}

func (s *session) Publisher(ctx context.Context, options drivers.Publishing) (drivers.Publisher, error) {
	s.evidence.Call("XADD", options.Topic+" *")
	p := &publisher{session: s, client: connect(s.server), taken: drivers.Confirmed}
	if options.Confirm == drivers.ConfirmNone {
		s.evidence.Note("Redis answers every XADD, so confirm: none waits as batch does.")
		p.taken = drivers.Unconfirmed
	}
	if err := p.client.Ping(ctx).Err(); err != nil {
		return nil, errors.Join(err, disconnect(p.client))
	}
	return p, nil
}

// Publish sends the batch as one pipeline.
func (p *publisher) Publish(ctx context.Context, batch []drivers.Message, outcomes []drivers.Outcome) error {
	pipeline := p.client.Pipeline()
	adds := make([][]*redis.StringCmd, len(batch))
	for i, m := range batch {
		headers, err := json.Marshal(m.Headers)
		if err != nil {
			return err
		}
		values := []any{numberField, m.N, topicField, m.Topic, headersField, headers, bodyField, m.Body}
		var keys []string
		keys, outcomes[i].Routed = p.session.route(m.Topic)
		for _, key := range keys {
			adds[i] = append(adds[i], pipeline.XAdd(ctx, &redis.XAddArgs{Stream: key, Values: values}))
		}
	}
	_, _ = pipeline.Exec(ctx) // each command has its own error

	for i := range batch {
		result := p.taken
		for _, add := range adds[i] {
			if refusal, ok := errors.AsType[*drivers.Refusal](classify(add.Err())); ok {
				result, outcomes[i].Refusal = drivers.Refused, refusal
			} else if add.Err() != nil {
				return add.Err() // this outcome and the rest stay unknown
			}
		}
		outcomes[i].Result = result
	}
	return nil
}

func (p *publisher) Close(context.Context) error { return disconnect(p.client) }

// route returns the streams that a topic's messages are added to, and the groups that will see them.
func (s *session) route(topic string) (keys, groups []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, g := range s.groups {
		if key, takes := g.keyFor(topic); takes {
			keys, groups = append(keys, key), append(groups, name)
		}
	}
	if len(keys) == 0 {
		return []string{s.key(topic)}, nil
	}
	slices.Sort(keys)
	slices.Sort(groups)
	return slices.Compact(keys), groups
}
