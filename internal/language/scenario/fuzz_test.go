package scenario

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

var mistakeLine = regexp.MustCompile(`^f:([1-9]\d*:[1-9]\d*: \PC*\pL[^\x00-\x1f\x7f-\x9f]*| and \d+ more)$`)

// FuzzParse holds that any file gives either placed, printable mistakes or a scenario that is whole.
func FuzzParse(f *testing.F) {
	f.Add(fixture(f))
	f.Add(starter)
	for _, bad := range badFiles {
		f.Add(bad.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse("f", []byte(text), testBrokers)
		if err != nil {
			for line := range strings.SplitSeq(err.Error(), "\n") {
				if !mistakeLine.MatchString(line) || strings.Contains(line, "%!") && !strings.Contains(text, "%") {
					t.Fatalf("bad message %q", line)
				}
			}
			return
		}
		if len(s.Targets) == 0 || len(s.Steps) == 0 || len(s.Observe) == 0 || s.Topology.Size() == 0 {
			t.Fatalf("hollow scenario %+v", s)
		}
		if slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Do == nil }) ||
			slices.ContainsFunc(slices.Concat(s.Observe, s.Measure), func(n Named) bool { return n.Expr == nil }) {
			t.Fatalf("a step or an expression is missing from %+v", s)
		}
		if again := mustParse(t, s.Text); again.Hash != s.Hash {
			t.Fatal("the scenario's own text has another hash")
		}
		for _, target := range s.Targets {
			s.StepsFor(target)
			s.Judge(target, "1.0.0", facts.Observation{Status: facts.Observed})
		}
	})
}
