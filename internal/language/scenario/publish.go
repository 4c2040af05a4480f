package scenario

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

const minRate = 0.001

var rate = kind[float64]{
	schema{"type": "number", "minimum": minRate, "maximum": maxRate},
	func(n *node) float64 { return n.Number(minRate, maxRate) },
}

var headers = kind[map[string]any]{mapOf(typed("string"), typed("string", "number", "boolean")), func(n *node) map[string]any {
	all := map[string]any{}
	for _, value := range n.Entries() {
		if value.IsMap() || value.IsList() || value.IsNull() {
			value.Text() // says what is wrong
		}
		all[word.read(value.Key)] = value.Value()
	}
	return all
}}

// publish reads a request step too.
func (p *parser) publish(step *Step) form {
	m := Publish{
		Publishing: drivers.Publishing{Persistent: true, Confirm: drivers.ConfirmEach},
		Request:    step.Word == "request", Count: 1, Size: defaultSize,
	}
	all := options{
		labs(opt("keys", whole(1, maxMessages), &m.Keys, "Makes {key} cycle from 0 through this many, in a topic, an id, a header or a body.")),
		required(opt("topic", keyed(word, &m.Keys), &m.Topic, "Where it goes. {n} is the message's number.")),
		labs(opt("count", whole(1, maxMessages), &m.Count, "How many. The default is 1.")),
		labs(opt("size", byteCount(maxSize), &m.Size, "The body's bytes, exactly, as 100, 500KB or 2MiB. The default is 16.")),
		labs(opt("body", anyText, &m.Body, "In place of size, the body's text. {n} is the message's number.")),
		opt("headers", headers, &m.Headers, "Headers. In text, {n} is the message's number."),
		opt("id", keyed(prose, &m.Keys), &m.ID, "For the broker's deduplication. {n} is the message's number."),
		opt("ttl", lifetime, &m.TTL, "The message's own time to live."),
		opt("priority", pointer(whole[int64](0, math.MaxUint8)), &m.Priority, "The message's priority."),
		opt("persistent", boolean, &m.Persistent, "Whether it asks to be kept on disk. The default is true."),
		labs(opt("rate", rate, &m.Rate, "Messages a second. The default is as fast as it goes.")),
		labs(opt("background", boolean, &m.Background, "With true, the next step begins at once.")),
		labs(opt("timeout", duration(time.Millisecond, maxTime), &m.Timeout, "How long it waits for each reply or confirm.")),
		opt("node", p.nodeNumber(), &m.Node, "The node that it connects to."),
		p.userOption(&m.User),
	}
	if !m.Request {
		confirm := oneOf(drivers.ConfirmEach, drivers.ConfirmBatch, drivers.ConfirmNone)
		all = append(all, opt("confirm", confirm, &m.Confirm, "How it waits for the broker. The default is each."),
			opt("atomic", oneOf(drivers.Commit, drivers.Abandon, drivers.Open), &m.Atomic, "Sends them as one, and then commits them, gives up, or does neither."))
	}
	return form{options: all, finish: func(n *node) Operation {
		if m.HasID = m.ID != ""; m.Body != nil {
			m.Size = len(*m.Body)
		}
		if m.Atomic != "" {
			m.Confirm = drivers.ConfirmBatch
		}
		if m.Atomic == drivers.Open {
			step.Words = append(step.Words, atomicOpen)
		}
		if sound(n) {
			p.checkPublish(n, m)
		}
		p.each(func(on *names) {
			on.messages += int64(m.Count)
			on.volume = min(on.volume+int64(m.Count)*int64(m.Size), maxVolume+1)
			if m.Background && step.Label != "" {
				on.background = including(on.background, step.Label)
				on.members[step.Label], on.gone[step.Label] = []string{step.Label}, false
			}
		})
		return m
	}}
}

// atomicOpen is a word of its own, so that a driver that knows only the other values does not take it for one of them.
const atomicOpen drivers.Word = "publish.atomic-open"

func (p *parser) checkPublish(n *node, m Publish) {
	if m.Confirm == drivers.ConfirmNone {
		refuse(n, "timeout", "timeout has no effect with confirm: none; remove one of them")
	}
	if m.Body != nil {
		refuse(n, "size", "size and body both say what the body is; keep one of them")
	}
	if !strings.Contains(fmt.Sprint(m.Topic, m.ID, m.Headers, n.Get("body").Value()), key) {
		refuse(n, "keys", "keys has no effect; put {key} in the topic, the id, a header or the body")
	}
	if m.Atomic != "" {
		refuse(n, "confirm", "an atomic publish has one answer, to its commit; remove confirm")
		refuse(n, "rate", "an atomic publish is sent at once; remove rate")
		if m.Count > maxAtomicCount || int64(m.Count)*int64(m.Size) > maxAtomic {
			refuse(n, "atomic", "this is past the limit of %d messages or %d GiB in one atomic publish", maxAtomicCount, maxAtomic>>30)
		}
	}
	if m.Count == 1 {
		refuse(n, "rate", "rate has no effect on one message; add count")
	}
	if m.Rate > 0 && !m.Background && float64(m.Count-1)/m.Rate >= p.scenario.Timeout.Seconds() {
		refuse(n, "rate", "%d messages at this rate outlast the scenario's timeout of %v; raise timeout", m.Count, p.scenario.Timeout)
	}
	p.check(n, func(on *names) string {
		switch count := int64(m.Count); {
		case on.messages <= maxMessages && on.messages+count > maxMessages:
			return fmt.Sprintf("this takes the scenario past the limit of %d messages", maxMessages)
		case on.volume <= maxVolume && on.volume+count*int64(m.Size) > maxVolume:
			return fmt.Sprintf("this takes the scenario past the limit of %d GiB of messages", maxVolume>>30)
		}
		return ""
	})
}
