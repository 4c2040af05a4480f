package scenario

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

func (p *parser) consumer(step *Step) form {
	c := Consumer{OnMessage: []Action{{Verb: Ack}}}
	count, ack, flush := 0, "manual", true
	return form{
		options: options{
			labs(required(opt("name", word, &c.Name, "The consumer's name."))),
			opt("queue", word, &c.Queue, "The queue that it reads."),
			opt("undeclared", boolean, &c.Undeclared, "Says that no queue step has declared that queue."),
			opt("topics", filled(listOf(pattern)), &c.Topics, "In place of queue: the topics of a plain subscriber."),
			labs(opt("count", whole(1, maxConsumers), &count, "Makes several, named NAME-1, NAME-2 and so on. NAME then means them all.")),
			opt("prefetch", whole(0, math.MaxUint16), &c.Prefetch, "How many messages it may hold. The default, 0, is no limit."),
			opt("ack", oneOf("manual", "auto"), &ack, "With auto, a message is finished once it is sent. The default is manual."),
			labs(opt("on_message", p.actions(), &c.OnMessage, "What it does with a delivery. In a list, the last repeats. The default is ack.")),
			opt("stop_after", whole(1, math.MaxInt32), &c.StopAfter, "It takes this many deliveries, and no more."),
			labs(opt("work", duration(0, maxTime), &c.Work, "The time that each message takes.")),
			opt("keep_alive", duration(time.Millisecond, maxTime), &c.KeepAlive, "Says this often that a message in work or on hold is still in hand."),
			opt("priority", pointer(whole[int64](math.MinInt32, math.MaxInt32)), &c.Priority, "Its priority among the queue's consumers."),
			opt("from", p.start(&c.FromLabel), &c.From, "Gives it a cursor of its own, which starts here."),
			opt("flush", boolean, &flush, "With false, the next step does not wait for the broker to know of it."),
			opt("node", p.nodeNumber(), &c.Node, "The node that it connects to."),
			p.userOption(&c.User),
		},
		finish: func(n *node) Operation {
			c.AutoAck, c.NoFlush, c.Uses = ack == "auto", !flush, usesOf(step, c.OnMessage)
			c.Names = copiesOf(c.Name, count)
			if sound(n) {
				checkConsumer(n, c)
			}
			p.attach(n, c.Consumer, c.Names, false)
			return c
		},
	}
}

// copiesOf names the members of a step. With no count, the one member has the bare name.
func copiesOf(name string, count int) []string {
	if count == 0 {
		return []string{name}
	}
	names := make([]string, count)
	for i := range names {
		names[i] = name + "-" + strconv.Itoa(i+1)
	}
	return names
}

func checkConsumer(n *node, c Consumer) {
	switch {
	case c.Queue == "" && c.Topics == nil:
		n.Errorf("a consumer needs queue, or topics for a plain subscriber")
	case c.Queue != "":
		refuse(n, "topics", "a consumer of a queue gets the queue's topics; remove topics or queue")
	default:
		refuse(n, "undeclared", "undeclared has no effect without queue; remove it")
	}
	if c.AutoAck && (c.Uses.Requeue || c.Uses.Retry != nil || c.Uses.AckAll || c.Uses.Reject) {
		refuse(n, "on_message", "with ack: auto a message is already finished, and cannot be requeued or rejected; remove ack: auto")
	}
	if c.AutoAck {
		refuse(n, "keep_alive", "with ack: auto a message is already finished, so keep_alive has no effect; remove one of them")
	}
	if c.Work == 0 && !slices.ContainsFunc(Leaves(c.OnMessage), func(a Action) bool { return a.Verb == Hold || a.Verb == Block }) {
		refuse(n, "keep_alive", "keep_alive has no effect on a consumer that answers at once; add work, or hold")
	}
	if c.StopAfter > 0 && len(c.OnMessage) > c.StopAfter {
		refuse(n, "stop_after", "on_message has %d actions, and those after the first %d would be ignored; remove them", len(c.OnMessage), c.StopAfter)
	}
}

func (p *parser) fetch(step *Step) form {
	f := Fetch{Count: 1, OnMessage: []Action{{Verb: Ack}}}
	return form{
		options: options{
			labs(required(opt("name", word, &f.Name, "A name for what it gets. Several fetches may share one."))),
			required(opt("queue", word, &f.Queue, "The queue that it asks.")),
			opt("undeclared", boolean, &f.Undeclared, "Says that no queue step has declared that queue."),
			labs(opt("count", whole(1, maxMessages), &f.Count, "The most that it takes. The default is 1.")),
			labs(opt("on_message", p.actions(), &f.OnMessage, "What it does with a delivery. In a list, the last repeats. The default is ack.")),
			opt("node", p.nodeNumber(), &f.Node, "The node that it connects to."),
			p.userOption(&f.User),
		},
		finish: func(n *node) Operation {
			f.Uses = usesOf(step, f.OnMessage)
			if slices.ContainsFunc(Leaves(f.OnMessage), func(a Action) bool { return a.Verb == Block }) {
				refuse(n, "on_message", "a fetch that blocks would never end; use hold")
			}
			p.attach(n, f.Consumer, []string{f.Name}, true)
			return f
		},
	}
}

// attach checks the names in a consumer or fetch step, and notes the new ones.
func (p *parser) attach(n *node, c drivers.Consumer, members []string, fetch bool) {
	p.check(n.Get("queue"), func(on *names) string {
		complaint := p.missing(on, "queue", c.Queue, declaredQueues)
		switch {
		case !c.Undeclared && complaint != "":
			return complaint + " (if that is the point, add undeclared: true)"
		case c.Undeclared && complaint == "":
			return fmt.Sprintf("queue %q is declared; remove undeclared", c.Queue)
		}
		return taken(c.Queue, "consumer", append([]string{c.Name}, on.consumers...))
	})
	if c.Name == "" || p.anywhere.attached > maxConsumers*int64(len(p.names)) {
		return
	}
	all := including([]string{c.Name}, members...)
	p.check(n.Get("name"), func(on *names) string {
		if on.attached <= maxConsumers && on.attached+int64(len(members)) > maxConsumers {
			return fmt.Sprintf("this takes the scenario past the limit of %d consumers", maxConsumers)
		}
		if fetch && slices.Contains(on.fetches, c.Name) {
			return ""
		}
		for _, name := range all {
			complaint := cmp.Or(taken(name, "consumer", on.consumers), taken(name, "queue", on.queues), taken(name, "step", on.labels))
			if complaint != "" {
				return complaint
			}
		}
		return ""
	})
	p.each(func(on *names) {
		on.attached += int64(len(members))
		on.consumers, on.queues = including(on.consumers, all...), including(on.queues, c.Queue)
		on.members[c.Name] = members
		for _, member := range members {
			on.members[member], on.gone[member] = []string{member}, false
		}
		if fetch {
			on.fetches = including(on.fetches, c.Name)
		}
	})
}

func (p *parser) start(label *string) kind[*drivers.Start] {
	var start drivers.Start
	places := oneOf(drivers.FromFirst, drivers.FromLast, drivers.FromNext)
	marks := options{
		opt(string(drivers.FromMessage), whole[int64](1, maxMessages), &start.Value, "The message with this number."),
		opt(string(drivers.FromOffset), whole[int64](0, math.MaxInt64), &start.Value, "This offset, in the broker's own numbering."),
		opt(string(drivers.FromTime), p.known("step", allLabels), label, "When the step with this label began."),
	}
	return kind[*drivers.Start]{anyOf(places.schema, single(marks.schema())), func(n *node) *drivers.Start {
		switch _, isNumber := n.Value().(int64); {
		case isNumber:
			n.Errorf("a number alone is ambiguous; write {message: %[1]s} or {offset: %[1]s}", n.Text())
		case !n.IsMap():
			start.Kind = places.read(n)
		case len(n.Entries()) != 1:
			n.Errorf("from takes one of message, offset and time")
		default:
			marks.read(n)
			start.Kind = drivers.StartKind(n.Entries()[0].Name())
		}
		return &start
	}}
}

func (p *parser) crash(*Step) form {
	kill := Signal{Kill: true}
	return form{
		options: options{
			labs(short(opt("name", word, &kill.Name, "The consumer or app, or all that go by this name."))),
			restartOption(&kill.Restart),
		},
		finish: func(n *node) Operation {
			if p.namesApp(n, kill) {
				return kill
			}
			p.leave(n, kill.Name, allConsumers)
			return Crash{Name: kill.Name}
		},
	}
}

func (p *parser) stop(*Step) form {
	s, term := Stop{How: Drain}, Signal{}
	return form{
		options: options{
			labs(short(opt("name", word, &s.Name, "The consumer or app, all that go by this name, or the label of a background publisher."))),
			labs(opt("how", oneOf(Drain, Unsubscribe, Close), &s.How, "How a consumer leaves. The default is drain.")),
			restartOption(&term.Restart),
		},
		finish: func(n *node) Operation {
			if term.Name = s.Name; p.namesApp(n, term) {
				return term
			}
			if slices.Contains(p.anywhere.background, s.Name) {
				refuse(n, "how", "how has no effect on a publisher; remove it")
			}
			p.leave(n, s.Name, func(on *names) []string { return slices.Concat(on.consumers, on.background) })
			return s
		},
	}
}

func (p *parser) finish(*Step) form {
	var f Finish
	return form{
		options: options{short(opt("name", word, &f.Name, "The consumer, or all that go by this name."))},
		finish: func(n *node) Operation {
			p.checkPresent(n, f.Name, allConsumers)
			if slices.Contains(p.anywhere.apps, f.Name) {
				n.Errorf("%q is an app, and only it can finish what it holds; use settle", f.Name)
			}
			return f
		},
	}
}

// checkPresent checks that something by that name is still there.
func (p *parser) checkPresent(n *node, name string, list func(*names) []string) {
	if name == "" {
		return
	}
	p.check(cmp.Or(n.Get("name"), n), func(on *names) string {
		complaint := p.missing(on, "consumer", name, list)
		switch {
		case complaint != "" && slices.Contains(on.labels, name):
			return fmt.Sprintf("%q labels a step; name a consumer, or use stop on a publish that has background: true", name)
		case complaint == "" && !slices.ContainsFunc(on.members[name], func(member string) bool { return !on.away(member) }):
			return fmt.Sprintf("%q has already gone; remove this step", name)
		}
		return complaint
	})
}

// leave notes that something has gone.
func (p *parser) leave(n *node, name string, list func(*names) []string) {
	p.checkPresent(n, name, list)
	p.each(func(on *names) {
		for _, member := range on.members[name] {
			on.gone[member] = true
		}
	})
}
