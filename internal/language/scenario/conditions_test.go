package scenario

import (
	"strings"
	"testing"
)

func TestAMisspeltTargetIsRefusedWhereverAConditionStands(t *testing.T) {
	const typo = `'target == "nats-jetstraem"'`
	for _, text := range []string{
		file("  - await: "+typo, ""),
		file("  - record: {early: "+typo+"}", ""),
		file("  - consumer: {name: d, queue: q, on_message: [{if: "+typo+", do: reject}]}", ""),
		file("", "measure: {took: "+typo+"}"),
		file("", "harm_if: "+typo),
		file("", "expect: [{where: "+typo+"}]"),
		file("", "beliefs: [{says: S, holds_if: "+typo+"}]"),
	} {
		if _, err := Parse("f", []byte(text), testBrokers); err == nil || !strings.Contains(err.Error(), `did you mean "nats-jetstream"?`) {
			t.Errorf("got %v for\n%s", err, text)
		}
	}
}

func TestAListIsNeverComparedWithANumber(t *testing.T) {
	const want = "a list ([1]) is compared with a number (0)"
	for _, condition := range []string{"harm_if: got != 0", "beliefs: [{says: S, holds_if: got == 0}]"} {
		if _, err := Parse("f", []byte(file("", condition+"\nexpect: [{facts: {got: [1]}}]")), testBrokers); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s, with the fact expected: got %v", condition, err)
		}
		s := mustParse(t, file("", condition))
		if err := s.CheckConditions("nats-core", "2.11.0", observed(1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s, with the fact observed: got %v", condition, err)
		}
	}
	_, err := ParseRows("f", []byte(file("", "matrix: {code: ['406']}\nexpect: [{where: code == 406}]")), testBrokers)
	if err == nil || !strings.Contains(err.Error(), "is compared with a number") {
		t.Errorf("where: got %v", err)
	}
	if _, err := ParseRows("f", []byte(file("", "matrix: {limit: [3, none]}\nexpect: [{where: limit == 3}]")), testBrokers); err != nil {
		t.Errorf("a word among numbers: %v", err)
	}
}
