package judging_test

import (
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/language/scenario/scenariotest"
)

func TestAMisspeltTargetIsRefusedWhereverAConditionStands(t *testing.T) {
	const typo = `'target == "nats-jetstraem"'`
	for _, text := range []string{
		scenariotest.File("  - await: "+typo, ""),
		scenariotest.File("  - record: {early: "+typo+"}", ""),
		scenariotest.File("  - consumer: {name: d, queue: q, on_message: [{if: "+typo+", do: reject}]}", ""),
		scenariotest.File("", "measure: {took: "+typo+"}"),
		scenariotest.File("", "harm_if: "+typo),
		scenariotest.File("", "expect: [{where: "+typo+"}]"),
		scenariotest.File("", "beliefs: [{says: S, holds_if: "+typo+"}]"),
	} {
		if _, err := scenario.Parse("f", []byte(text), scenariotest.Brokers); err == nil || !strings.Contains(err.Error(), `did you mean "nats-jetstream"?`) {
			t.Errorf("got %v for\n%s", err, text)
		}
	}
}

func TestAListIsNeverComparedWithANumber(t *testing.T) {
	const want = "a list ([1]) is compared with a number (0)"
	for _, condition := range []string{"harm_if: got != 0", "beliefs: [{says: S, holds_if: got == 0}]"} {
		if _, err := scenario.Parse("f", []byte(scenariotest.File("", condition+"\nexpect: [{facts: {got: [1]}}]")), scenariotest.Brokers); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s, with the fact expected: got %v", condition, err)
		}
		s := mustParse(t, scenariotest.File("", condition))
		if err := s.CheckConditions("nats-core", "2.11.0", observed(1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s, with the fact observed: got %v", condition, err)
		}
	}
	_, err := scenario.ParseRows("f", []byte(scenariotest.File("", "matrix: {code: ['406']}\nexpect: [{where: code == 406}]")), scenariotest.Brokers)
	if err == nil || !strings.Contains(err.Error(), "is compared with a number") {
		t.Errorf("where: got %v", err)
	}
	if _, err := scenario.ParseRows("f", []byte(scenariotest.File("", "matrix: {limit: [3, none]}\nexpect: [{where: limit == 3}]")), scenariotest.Brokers); err != nil {
		t.Errorf("a word among numbers: %v", err)
	}
}
