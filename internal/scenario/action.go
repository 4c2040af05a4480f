package scenario

import (
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/expression"
)

var verbs = oneOf(Ack, Hold, Block, Requeue, Reject, Reply)

func (p *parser) actions() kind[[]Action] { return filled(listOf(p.action())) }

func (p *parser) action() kind[Action] {
	return kind[Action]{ref("action"), func(n *node) Action {
		var a Action
		switch {
		case n.Value() == string(Republish):
			n.Errorf("republish needs a topic; write {republish: TOPIC}")
		case !n.IsMap():
			a.Verb = verbs.read(n)
		case n.Get("if") != nil || n.Get("do") != nil || n.Get("else") != nil:
			a.Then, a.Else = &Action{}, &Action{Verb: Ack}
			p.choiceOptions(&a).read(n)
		case len(n.Entries()) != 1:
			n.Errorf("an action does one thing; write a list for one action after another")
		default:
			verbOptions(&a).read(n)
			a.Verb = Verb(n.Entries()[0].Name())
		}
		return a
	}}
}

func verbOptions(a *Action) options {
	body := kind[*string]{text.schema, func(n *node) *string {
		if n.Value() == "" {
			return new(string) // an empty reply is worth asking about
		}
		return pointer(text).read(n)
	}}
	return options{
		opt(string(Requeue), duration(time.Millisecond, maxLifetime), &a.Delay, "Gives it back, to come again after this time."),
		opt(string(Reply), body, &a.Body, "Replies with this text, then acks."),
		opt(string(Republish), numbered(word), &a.Topic, "Sends it to this topic with its number and headers, then acks."),
	}
}

func (p *parser) choiceOptions(a *Action) options {
	return options{
		required(opt("if", p.condition(expression.OnMessage, allFacts), &a.If, "A condition over the delivery's fields.")),
		required(opt("do", pointer(p.action()), &a.Then, "The action when it is true.")),
		opt("else", pointer(p.action()), &a.Else, "The action when it is false. The default is ack."),
	}
}

// leaves returns every action that can be taken, whichever way the conditions fall.
func leaves(actions []Action) []Action {
	var all []Action
	for _, a := range actions {
		if a.Then != nil {
			all = append(all, leaves([]Action{*a.Then, *a.Else})...)
		} else {
			all = append(all, a)
		}
	}
	return all
}

func usesOf(actions []Action) drivers.Uses {
	var uses drivers.Uses
	seen := map[string]bool{}
	for _, a := range leaves(actions) {
		uses.Requeue = uses.Requeue || a.Verb == Requeue
		uses.DelayedRequeue = uses.DelayedRequeue || a.Delay > 0
		uses.Reject = uses.Reject || a.Verb == Reject
		uses.Reply = uses.Reply || a.Verb == Reply
		if a.Verb == Republish && !seen[a.Topic] {
			seen[a.Topic] = true
			uses.Republish = append(uses.Republish, a.Topic)
		}
	}
	return uses
}
