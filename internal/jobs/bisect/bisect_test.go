package bisect

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func version(i int) string { return fmt.Sprintf("1.%d.0", i) }

// search runs over a history with a letter for each version: its one fact, or "!" where it cannot be had,
// or "?" where it is inconclusive.
func search(t rapid.TB, history string, scan bool) (bisection Bisection, runs int) {
	s := Search{Scenario: "crash", Target: "log", Scan: scan}
	letters := map[string]rune{}
	for i, letter := range history {
		s.Versions, letters[version(i)] = append(s.Versions, version(i)), letter
	}
	slices.Reverse(s.Versions)
	s.Try = func(_ context.Context, version string) (report.Result, error) {
		runs++
		switch letters[version] {
		case '!':
			return report.Result{}, errors.New("no such build")
		case '?':
			return report.Result{Status: facts.Inconclusive}, nil
		}
		return report.Result{
			Status: facts.Observed, Command: "again " + version,
			Facts: map[string]facts.Value{"kept": string(letters[version])}, Figures: map[string]facts.Value{"ms": runs},
		}, nil
	}
	bisection, err := s.Run(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	return bisection, runs
}

func TestScanFindsEveryChangeAndThePlainSearchOnlyTrueOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history := rapid.StringMatching(`[abc!?]{2,14}`).Draw(t, "history")
		var edges []string
		last := -1
		for i := range history {
			if history[i] >= 'a' {
				if last >= 0 && history[last] != history[i] {
					edges = append(edges, version(last)+" "+version(i))
				}
				last = i
			}
		}
		for _, scan := range []bool{true, false} {
			bisection, runs := search(t, history, scan)
			for _, change := range bisection.Changes {
				if !slices.Contains(edges, change.From+" "+change.To) {
					t.Fatalf("%+v is none of %q", change, edges)
				}
			}
			told := strings.Trim(history, "!?")
			if scan && len(bisection.Changes) != len(edges) || told != "" && told[0] != told[len(told)-1] && len(bisection.Changes) == 0 {
				t.Fatalf("with scan %t, found only %+v of %q", scan, bisection.Changes, edges)
			}
			if runs != len(bisection.Tried)+len(bisection.SteppedOver) || runs+len(bisection.Untried) != len(history) {
				t.Fatalf("%d runs are not accounted for in %+v", runs, bisection)
			}
		}
	})
}

func TestOneChangeTakesLogarithmicallyManyRuns(t *testing.T) {
	const versions = 64
	for edge := 1; edge < versions; edge++ {
		bisection, runs := search(t, strings.Repeat("a", edge)+strings.Repeat("b", versions-edge), false)
		if bisection.Changes[0].To != version(edge) || runs > 2+bits.Len(versions-1) {
			t.Errorf("edge %d: got %+v in %d runs", edge, bisection.Changes, runs)
		}
	}
}

func TestTheTextSaysWhatTheSearchCouldNotSee(t *testing.T) {
	for history, want := range map[string]string{
		"aba": `crash on log is observed, with no change, at 1.0.0, 1.2.0.
Left untried: 1.1.0. Behaviour can change and change back between two versions that agree; --scan tries every one.
`,
		"a!b": `crash on log changes between 1.0.0 and 1.2.0
  kept was "a", is now "b"
  it may have come with 1.1.0, which could not run
  repeat: again 1.2.0
Tried 1.0.0, 1.2.0.
Stepped over 1.1.0: error: no such build
`,
		"?a": `Cannot tell whether crash on log changes: fewer than two versions could run.
Stepped over 1.0.0: inconclusive
`,
	} {
		bisection, _ := search(t, history, false)
		var text strings.Builder
		bisection.WriteText(&text)
		if d := cmp.Diff(want, text.String()); d != "" {
			t.Errorf("%s: %s", history, d)
		}
	}
}

func TestJSON(t *testing.T) {
	for history, want := range map[string]string{
		"ab": `"changes":[{"from":"1.0.0","to":"1.1.0","differences":[{"field":"facts.kept","old":"a","new":"b"}],"stepped_over":[],`,
		"aa": `"changes":[],`,
	} {
		bisection, _ := search(t, history, false)
		var text strings.Builder
		if err := bisection.WriteJSON(&text); err != nil || !strings.Contains(strings.Join(strings.Fields(text.String()), ""), want) {
			t.Errorf("got %s, %v; want %s", &text, err, want)
		}
	}
}

func TestASearchNeedsTwoVersionsAndStopsWhenInterrupted(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	runs := 0
	s := Search{Versions: []string{"1.0.0", "1.0.0"}, Try: func(ctx context.Context, _ string) (report.Result, error) {
		runs++
		interrupt()
		return report.Result{}, ctx.Err()
	}}
	if _, err := s.Run(ctx); err == nil || runs != 0 {
		t.Errorf("one version: got %v after %d runs", err, runs)
	}
	s.Versions = []string{"1.0.0", "2.0.0", "3.0.0"}
	if _, err := s.Run(ctx); !errors.Is(err, context.Canceled) || runs != 1 {
		t.Errorf("interrupted: got %v after %d runs", err, runs)
	}
}
