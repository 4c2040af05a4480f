package expression

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/facts/factstest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func eval(ctx context.Context, s *factstest.Story, source string) (facts.Value, error) {
	scope := Scope{Queues: s.Queues, Consumers: s.Consumers, Labels: s.Labels}
	for name := range s.Facts {
		scope.Facts = append(scope.Facts, name)
	}
	e, err := Compile(source, scope)
	if err != nil {
		return nil, err
	}
	return e.Eval(ctx, Env{History: s.Log.History(), Target: "a-target", Version: "3.10.8", Facts: s.Facts})
}

// gives checks expressions against their values in JSON.
func gives(t *testing.T, s *factstest.Story, cases map[string]string) {
	t.Helper()
	for source, written := range cases {
		want, err := facts.ParseValue([]byte(written))
		if err != nil {
			t.Fatalf("%s: %v", written, err)
		}
		if got, err := eval(t.Context(), s, source); err != nil {
			t.Errorf("%s: %v", source, err)
		} else if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", source, diff)
		}
	}
}

// fails checks expressions against words of their errors.
func fails(t *testing.T, s *factstest.Story, cases map[string]string) {
	t.Helper()
	for source, words := range cases {
		if got, err := eval(t.Context(), s, source); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%.80s: got %s and error %v, want an error with %q", source, facts.Format(got), err, words)
		}
	}
}

func mustEval(t testing.TB, s *factstest.Story, source string) facts.Value {
	t.Helper()
	value, err := eval(t.Context(), s, source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return value
}
