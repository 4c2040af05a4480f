package scenario

import (
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/language/scenario/scenariotest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var testBrokers, file = scenariotest.Brokers, scenariotest.File

func mustParse(t testing.TB, text string) *Scenario {
	t.Helper()
	s, err := Parse("test.yaml", []byte(text), testBrokers)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestABrokerWithNoChecksTakesNoNativeSettingsOrCalls(t *testing.T) {
	plain := []drivers.Broker{{Name: "plain", Driver: scenariotest.Vetter{}, Targets: []drivers.Target{{Name: "plain-log"}}}}
	for step, want := range map[string]string{
		"  - publish: {topic: a, native: {plain: {x: 1}}}": "plain-log takes no native settings",
		"  - api: {subject: a}":                            "plain has no API",
	} {
		if _, err := Parse("f", []byte(file(step, "")), plain); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", step, err, want)
		}
	}
}
