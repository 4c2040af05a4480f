package scenario

import (
	"context"
	"errors"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/drivers"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// vetter is a driver that only checks files, so that these tests do not rest on a real driver's words.
type vetter struct{ overHTTP bool }

func (vetter) CheckNative(_, _ string, native drivers.Native) error {
	if _, ok := native["wrong"]; ok {
		return errors.New(`no section "wrong"`)
	}
	return nil
}

func (vetter) Supports(drivers.Cell) error { return nil }

func (vetter) Open(context.Context, drivers.Server, drivers.Cell, drivers.Recorder) (drivers.Session, error) {
	return nil, errors.ErrUnsupported
}

func (v vetter) CheckCall(call drivers.Call) error {
	if v.overHTTP != (call.Path != "") {
		return errors.New("not a call of this broker")
	}
	return nil
}

var testBrokers = []drivers.Broker{
	{
		Name: "nats", Driver: vetter{}, CheckNative: vetter{}.CheckNative, CheckCall: vetter{}.CheckCall,
		Targets: []drivers.Target{{Name: "nats-core"}, {Name: "nats-jetstream"}},
		Recipe:  drivers.Recipe{Check: func(settings drivers.Native) error { return vetter{}.CheckNative("", "", settings) }},
	},
	{
		Name: "rabbitmq", Driver: vetter{}, CheckNative: vetter{}.CheckNative, CheckCall: vetter{overHTTP: true}.CheckCall,
		Targets: []drivers.Target{{Name: "rabbitmq-classic"}, {Name: "rabbitmq-quorum"}},
	},
}

// file is a scenario with a queue q and a consumer c. More steps begin on line 6, and any other keys
// two lines after the steps end.
func file(steps, rest string) string {
	return `format: 1
id: test
steps:
  - queue: {name: q, topics: [a]}
  - consumer: {name: c, queue: q}
` + steps + `
observe: {got: received("c"), total: len(got)}
` + rest
}

func mustParse(t testing.TB, text string) *Scenario {
	t.Helper()
	s, err := Parse("test.yaml", []byte(text), testBrokers)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestABrokerWithNoChecksTakesNoNativeSettingsOrCalls(t *testing.T) {
	plain := []drivers.Broker{{Name: "plain", Driver: vetter{}, Targets: []drivers.Target{{Name: "plain-log"}}}}
	for step, want := range map[string]string{
		"  - publish: {topic: a, native: {plain: {x: 1}}}": "plain-log takes no native settings",
		"  - api: {subject: a}":                            "plain has no API",
	} {
		if _, err := Parse("f", []byte(file(step, "")), plain); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", step, err, want)
		}
	}
}
