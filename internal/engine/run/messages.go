package run

import (
	"context"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/engine/routes"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// published adds the last message of a batch to p.events; one event serves a run of like messages.
func (p *publisher) published(batch []drivers.Message, due time.Duration) {
	m := &batch[len(batch)-1]
	traits := p.traitsOf(m.N)
	if len(batch) > 1 && batch[len(batch)-2].Topic == m.Topic {
		if last := &p.events[len(p.events)-1]; last.Value == int64(due) && last.Detail == traits {
			last.Count++
			return
		}
	}
	p.events = append(p.events, facts.Event{
		Kind: facts.Published, Actor: p.name, N: int32(m.N), Count: 1, Topic: p.t.log.Name(m.Topic), Value: int64(due), Detail: traits,
		Flag: p.Atomic == drivers.Abandon || p.Atomic == drivers.Open,
	})
}

func (p *publisher) traitsOf(n int) facts.DetailID {
	body := p.Size
	if p.Body != nil {
		body = len(p.fill(*p.Body, n))
	}
	traits, known := p.traits[body]
	if !known {
		size := body + len(p.ID)
		for key, value := range p.Headers {
			size += len(key) + len(fmt.Sprint(value))
		}
		detail := facts.Detail{Size: size, Body: body, Limits: drivers.Limits{TTL: p.TTL}}
		if p.Priority != nil {
			detail.Priority = *p.Priority
		}
		traits = p.t.log.Detail(detail)
		p.traits[body] = traits
	}
	return traits
}

// answered records a batch's outcomes, and tells whether any was unknown, and any a refusal. since is
// the survey that was the latest when the batch was sent.
func (p *publisher) answered(batch []drivers.Message, outcomes []drivers.Outcome, since int) (unanswered, refused bool) {
	log := p.t.log
	p.events = p.events[:0]
	for from, to := 0, 0; from < len(outcomes); from = to {
		outcome := outcomes[from]
		for to < len(outcomes) && sameAnswer(outcome, outcomes[to]) {
			to++
		}
		answer := facts.Event{
			Kind: facts.Answered, Actor: p.name, N: int32(batch[from].N), Count: int32(to - from), Result: outcome.Result, Flag: outcome.Duplicate,
		}
		if outcome.Refusal != nil {
			answer.Detail = log.Detail(calls.Detail(outcome.Refusal))
			if p.mishap == nil {
				p.mishap = outcome.Refusal
			}
		}
		p.events = append(p.events, answer)
		unanswered = unanswered || outcome.Result == drivers.Unknown
		refused = refused || outcome.Result == drivers.Refused
	}
	p.t.routes.Sent(routes.Manner{Publishing: p.Publishing, Since: since}, batch, outcomes, p.events...)
	return unanswered, refused
}

func sameAnswer(a, b drivers.Outcome) bool {
	sameRefusal := a.Refusal == b.Refusal || a.Refusal != nil && b.Refusal != nil && *a.Refusal == *b.Refusal
	return a.Result == b.Result && sameRefusal && a.Duplicate == b.Duplicate
}

// requester sends each message as a request, and records its reply.
type requester struct{ p *publisher }

func (r requester) Publish(ctx context.Context, batch []drivers.Message, outcomes []drivers.Outcome) (err error) {
	var reply drivers.Reply
	reply, outcomes[0], err = r.p.t.extras.Request(ctx, r.p.Publishing, batch[0])
	if log := r.p.t.log; outcomes[0].Result == drivers.Confirmed {
		log.Add(facts.Event{
			Kind: facts.GotReply, Actor: log.Name(reply.From), N: int32(batch[0].N), Topic: log.Name(reply.Inbox),
			Detail: log.Detail(facts.Detail{Text: string(reply.Body)}),
		})
	}
	return err
}

func (requester) Close(context.Context) error { return nil }
