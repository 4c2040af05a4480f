package drill_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

func TestWhichStepsMayNameAnAppOrAStalledConsumer(t *testing.T) {
	const file = `format: 1
id: steps
steps: [{queue: {name: q, topics: [q]}}, {consumer: {name: own, queue: q}}, {app: {name: worker, queue: q}}, %s]
observe: {got: received("q")}
`
	for steps, want := range map[string]string{
		"{crash: worker}, {stop: worker}, {stall: worker}, {cut: worker}":                         "<nil>",
		"{stall: own}, heal, {stall: own}, heal, {stop: own}":                                     "<nil>",
		"{stall: own}, {stop: own}":                                                               "has already gone",
		"{stall: own}, heal, {stall: own}, {cut: own}":                                            "has already gone",
		"{stop: {name: worker, restart: false}}, {crash: worker}":                                 "has already gone",
		"{crash: {name: own, restart: false}}":                                                    "restart has no effect",
		"{stop: {name: worker, how: close}}":                                                      "how has no effect",
		"{feed: {name: worker, topic: q, body: x, strike: cut, at: before-ack}}, {drain: worker}": "<nil>",
		"{feed: {name: own, topic: q, body: x}}":                                                  "not the name of an app step",
		"{feed: {name: worker}}":                                                                  "needs a topic and a body",
		"{feed: {name: worker, topic: q, body: x, strike: stop, at: before-ack}}":                 "only a crash or a cut",
		"{feed: {name: worker, topic: q, body: x, strike: outage}}":                               "an outage needs for",
		"{app: {name: other, queue: q, once: true}}":                                              "once needs done or ledger",
		"{finish: worker}": "is an app",
		"{app: {name: other, queue: q, done: finished}}": "needs a group",
		"{app: {name: other, queue: q, command: ls}}":    `unknown key "command"`,
	} {
		if _, err := scenario.ParseRows("f", fmt.Appendf(nil, file, steps), brokers); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v", steps, err)
		}
	}
}
