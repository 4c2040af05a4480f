// Package scenariotest has the brokers and the file that tests of the language start from.
package scenariotest

import (
	"context"
	"errors"

	"github.com/brokerlab/brokerlab/drivers"
)

// Vetter is a driver that only checks files, so that tests of the language do not rest on a real driver's words.
type Vetter struct{ overHTTP bool }

// CheckNative refuses the key "wrong".
func (Vetter) CheckNative(_, _ string, native drivers.Native) error {
	if _, ok := native["wrong"]; ok {
		return errors.New(`no section "wrong"`)
	}
	return nil
}

// Supports takes every cell.
func (Vetter) Supports(drivers.Cell) error { return nil }

// Open opens none.
func (Vetter) Open(context.Context, drivers.Server, drivers.Cell, drivers.Recorder) (drivers.Session, error) {
	return nil, errors.ErrUnsupported
}

// CheckCall takes calls of one form.
func (v Vetter) CheckCall(call drivers.Call) error {
	if v.overHTTP != (call.Path != "") {
		return errors.New("not a call of this broker")
	}
	return nil
}

// Brokers have four of the first targets.
var Brokers = []drivers.Broker{
	{
		Name: "nats", Driver: Vetter{}, CheckNative: Vetter{}.CheckNative, CheckCall: Vetter{}.CheckCall,
		Targets: []drivers.Target{{Name: "nats-core"}, {Name: "nats-jetstream"}},
		Recipe:  drivers.Recipe{Check: func(settings drivers.Native) error { return Vetter{}.CheckNative("", "", settings) }},
	},
	{
		Name: "rabbitmq", Driver: Vetter{}, CheckNative: Vetter{}.CheckNative, CheckCall: Vetter{overHTTP: true}.CheckCall,
		Targets: []drivers.Target{{Name: "rabbitmq-classic"}, {Name: "rabbitmq-quorum"}},
	},
}

// File is a scenario with a queue q and a consumer c. More steps begin on line 6, and any other keys
// two lines after the steps end.
func File(steps, rest string) string {
	return `format: 1
id: test
steps:
  - queue: {name: q, topics: [a]}
  - consumer: {name: c, queue: q}
` + steps + `
observe: {got: received("c"), total: len(got)}
` + rest
}
