package scenario

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/language/expression"
)

// Action is what a handler does with one delivery. With If, it is Then or Else.
type Action struct {
	Verb       Verb
	Delay      time.Duration   // of a requeue
	Delays     []time.Duration // of a retry, by attempt; the last repeats
	Topic      string          // of a republish; may hold "{n}"
	Body       *string         // of a reply; nil is the consumer's name
	Each       []Action        // of all
	If         *expression.Expr
	Then, Else *Action // both are set with If
}

// Verb is a form of on_message.
type Verb string

// The forms of on_message. actionWords says what each does.
const (
	Ack       Verb = "ack"
	AckAll    Verb = "ack-all"
	Hold      Verb = "hold"
	Block     Verb = "block"
	Requeue   Verb = "requeue"
	Retry     Verb = "retry"
	Reject    Verb = "reject"
	Reply     Verb = "reply"
	Republish Verb = "republish"
	All       Verb = "all"
)

// actionWord is an entry of the table of actions.
type actionWord struct {
	verb    Verb
	doc     string
	value   func(*parser, *Action) option // reads {VERB: VALUE}; nil if it takes none
	example string                        // of that value, if it needs one
	labs    bool                          // it gives the broker no answer
	uses    func(*drivers.Uses, Action)
}

var delay = duration(time.Millisecond, maxLifetime)

func actionWords() []actionWord {
	return []actionWord{
		{verb: Ack, doc: "Finishes it."},
		{verb: AckAll, doc: "Finishes it and every earlier one, with one ack.", uses: func(u *drivers.Uses, _ Action) { u.AckAll = true }},
		{verb: Hold, doc: "Leaves it unfinished, and takes the next.", labs: true},
		{verb: Block, doc: "Leaves it unfinished, and reads no more until a stop step.", labs: true},
		{
			verb: Requeue, doc: "Gives it back, to come again at once or after this time.",
			value: func(_ *parser, a *Action) option { return opt("", delay, &a.Delay, "") },
			uses:  func(u *drivers.Uses, a Action) { u.Requeue, u.DelayedRequeue = true, u.DelayedRequeue || a.Delay > 0 },
		},
		{
			verb: Retry, doc: "Tries it again after the delay for this attempt. The last delay repeats.", example: "[200ms, 1s]",
			value: func(_ *parser, a *Action) option { return opt("", delays, &a.Delays, "") },
			uses:  func(u *drivers.Uses, a Action) { u.Retry = append(u.Retry, a.Delays...) },
		},
		{verb: Reject, doc: "Refuses it for good.", uses: func(u *drivers.Uses, _ Action) { u.Reject = true }},
		{
			verb: Reply, doc: "Replies with the consumer's name or this text, then acks.",
			value: func(_ *parser, a *Action) option { return opt("", anyText, &a.Body, "") },
			uses:  func(u *drivers.Uses, _ Action) { u.Reply = true },
		},
		{
			verb: Republish, doc: "Sends it to this topic with its number and headers, then acks.", example: "TOPIC",
			value: func(_ *parser, a *Action) option { return opt("", numbered(word), &a.Topic, "") },
			uses:  func(u *drivers.Uses, a Action) { u.Republish = append(u.Republish, a.Topic) },
		},
		{
			verb: All, doc: "Gives it each of these answers, in order.", example: "[reject, ack]",
			value: func(p *parser, a *Action) option {
				return opt("", filled(listOf(then(p.action(), checkPartOfAll))), &a.Each, "")
			},
			uses: func(u *drivers.Uses, _ Action) { u.Several = true },
		},
	}
}

// Verbs lists every form of on_message.
func Verbs() (verbs []Verb) {
	for _, entry := range actionWords() {
		verbs = append(verbs, entry.verb)
	}
	return verbs
}

var delays = then(filled(listOf(delay)), func(n *node, list []time.Duration) []time.Duration {
	if len(list) > maxDelays {
		n.Errorf("%d delays are more than the limit of %d", len(list), maxDelays)
	}
	return list
})

// anyText may be empty, as an empty body is worth asking about.
var anyText = kind[*string]{text.schema, func(n *node) *string {
	if n.Value() == "" {
		return new(string)
	}
	return pointer(text).read(n)
}}

func checkPartOfAll(n *node, a Action) Action {
	if a.If != nil || a.Verb == Hold || a.Verb == Block || a.Verb == All {
		n.Errorf("all lists answers to the broker, such as ack and reject; put any if around it")
	}
	return a
}

func (p *parser) actions() kind[[]Action] { return filled(listOf(p.action())) }

func (p *parser) action() kind[Action] {
	return kind[Action]{ref("action"), func(n *node) Action {
		var a Action
		if !n.IsMap() {
			a.Verb = readVerb(n)
			return a
		}
		valued, choice := p.valuedActions(&a), p.choiceOptions(&a)
		if slices.ContainsFunc(choice.names(), func(key string) bool { return n.Get(key) != nil }) {
			a.Then, a.Else = &Action{}, &Action{Verb: Ack}
			choice.read(n)
			return a
		}
		for _, value := range n.Entries() {
			if name := value.Name(); slices.Contains(Verbs(), Verb(name)) && !slices.Contains(valued.names(), name) {
				value.Key.Errorf("%s takes no value; write it alone", name)
			}
		}
		switch valued.read(n, choice.names()...); {
		case !sound(n):
		case len(n.Entries()) != 1:
			n.Errorf("an action does one thing; write a list for one action after another, or {all: [...]} for several at once")
		default:
			a.Verb = Verb(n.Entries()[0].Name())
		}
		return a
	}}
}

func readVerb(n *node) Verb {
	for _, entry := range actionWords() {
		if n.Value() == string(entry.verb) && entry.example != "" {
			n.Errorf("%s needs a value; write {%[1]s: %s}", entry.verb, entry.example)
		}
	}
	return bareVerbs().read(n)
}

func bareVerbs() kind[Verb] {
	var verbs []Verb
	for _, entry := range actionWords() {
		if entry.example == "" {
			verbs = append(verbs, entry.verb)
		}
	}
	return oneOf(verbs...)
}

func (p *parser) valuedActions(a *Action) (all options) {
	for _, entry := range actionWords() {
		if entry.value != nil {
			o := entry.value(p, a)
			o.name, o.doc = string(entry.verb), entry.doc
			all = append(all, o)
		}
	}
	return all
}

func (p *parser) choiceOptions(a *Action) options {
	return options{
		required(opt("if", p.condition(expression.OnMessage, allFacts), &a.If, "A condition over the delivery's fields.")),
		required(opt("do", pointer(p.action()), &a.Then, "The action when it is true.")),
		opt("else", pointer(p.action()), &a.Else, "The action when it is false. The default is ack."),
	}
}

// Leaves returns every action that can be taken, whichever way the conditions fall.
func Leaves(actions []Action) []Action {
	var all []Action
	for _, a := range actions {
		if a.Then != nil {
			all = append(all, Leaves([]Action{*a.Then, *a.Else})...)
		} else {
			all = append(append(all, a), Leaves(a.Each)...)
		}
	}
	return all
}

// usesOf says what a driver must know of a step's actions, and adds their words to the step's.
func usesOf(step *Step, actions []Action) (uses drivers.Uses) {
	leaves := Leaves(actions)
	for _, entry := range actionWords() {
		used := false
		for _, a := range leaves {
			if a.Verb == entry.verb && entry.uses != nil {
				entry.uses(&uses, a)
			}
			used = used || a.Verb == entry.verb
		}
		if used && !entry.labs {
			step.Words = append(step.Words, entry.word())
		}
	}
	uses.Republish, uses.Retry = slices.Compact(slices.Sorted(slices.Values(uses.Republish))), slices.Compact(slices.Sorted(slices.Values(uses.Retry)))
	return uses
}

func (entry actionWord) word() drivers.Word { return drivers.Word("on_message." + entry.verb) }
