package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/language/expression"
)

// span is a time that the scenario may have to sit through.
func (p *parser) span() kind[time.Duration] {
	return then(duration(time.Millisecond, maxTime), func(n *node, span time.Duration) time.Duration {
		if timeout := p.scenario.Timeout; timeout > 0 && span >= timeout {
			n.Errorf("%v outlasts the scenario's timeout of %v; raise timeout", span, timeout)
		}
		return span
	})
}

func (p *parser) await(*Step) form {
	var a Await
	return form{
		options: options{
			short(opt("until", p.condition(expression.MidRun, allFacts), &a.Until, "The condition.")),
			opt("within", p.span(), &a.Within, "Goes on after this time, with the step not ok."),
		},
		finish: func(*node) Operation { return a },
	}
}

func (p *parser) wait(*Step) form {
	var w Wait
	return form{
		options: options{short(opt("for", p.span(), &w.For, "How long."))},
		finish:  func(*node) Operation { return w },
	}
}

func (*parser) settle(*Step) form {
	return form{finish: func(*node) Operation { return Settle{} }}
}

// record reads a measure step too.
func (p *parser) record(step *Step) form {
	takes := takesFacts
	if step.Word == "measure" {
		takes = takesFigures
	}
	named := p.named(expression.MidRun, takes, everyStep...)
	return form{free: named.schema, finish: func(n *node) Operation { return Record{named.read(n)} }}
}

var callBody = kind[[]byte]{schema{}, func(n *node) []byte {
	if n.IsNull() {
		n.Text() // says what is wrong
	}
	if body, isText := n.Value().(string); isText {
		return []byte(body)
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // evidence shows the body, and ">" is common in it
	if err := encoder.Encode(n.Value()); err != nil {
		n.Errorf("%v", err)
	}
	return bytes.TrimSpace(body.Bytes())
}}

func (p *parser) api(*Step) form {
	var a API
	return form{
		options: options{
			labs(opt("subject", word, &a.Subject, "For an API that is made of requests: the subject.")),
			labs(opt("method", word, &a.Method, "For an HTTP API: the method.")),
			labs(opt("path", prose, &a.Path, "For an HTTP API: the path, where {vhost} stands for the cell's.")),
			labs(opt("body", callBody, &a.Body, "Text is sent as it is, and anything else as JSON.")),
			labs(opt("until", p.condition(expression.OnReply, allFacts), &a.Until, "Repeats the call until this is true of reply.")),
			labs(opt("within", p.span(), &a.Within, "Stops repeating after this time, with the step not ok.")),
		},
		needsOne: true,
		finish: func(n *node) Operation {
			if sound(n) {
				if n.Get("until") == nil {
					refuse(n, "within", "within has no effect without until; add until, or remove within")
				}
				p.check(n, func(on *names) string { return p.checkCall(on.target, a.Call) })
			}
			p.each(func(on *names) { on.hasAPI = true })
			return a
		},
	}
}

func (p *parser) checkCall(target string, call drivers.Call) string {
	broker := p.brokers.BrokerOf(target)
	if broker.Driver == nil {
		return ""
	}
	complaint := broker.Name + " has no API for scenarios to call"
	if broker.CheckCall != nil {
		err := broker.CheckCall(call)
		if err == nil {
			return ""
		}
		complaint = err.Error()
	}
	for _, other := range p.brokers {
		if other.CheckCall != nil && other.CheckCall(call) == nil {
			return fmt.Sprintf("%s; this call is for %s, so add only: [%[2]s]", complaint, other.Name)
		}
	}
	return complaint
}
