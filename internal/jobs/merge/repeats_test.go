package merge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

func TestRepeats(t *testing.T) {
	lost := func(n int, verdict judging.Verdict) report.Result {
		return report.Result{Status: facts.Observed, Facts: map[string]facts.Value{"lost": n}, Judgement: judging.Judgement{Verdict: verdict}}
	}
	kinds := map[rune]report.Result{
		'0': lost(0, judging.AsExpected), '1': lost(1, judging.AsExpected), '9': lost(9, judging.Unexpected),
		'e': {Status: facts.Error, Reason: "no boot"}, 's': {Status: facts.Skipped}, 'r': {Status: facts.Refused},
	}
	for _, test := range []struct {
		runs     string
		shown    rune
		unstable bool
		variants string
		note     string
	}{
		{runs: "0", shown: '0'},
		{runs: "000", shown: '0'},
		{runs: "ee", shown: 'e'},
		{runs: "011", shown: '1', unstable: true, variants: "2 observed, 1 observed"},
		{runs: "009", shown: '9', unstable: true, variants: "2 observed, 1 observed"},
		{runs: "0r", shown: '0', unstable: true, variants: "1 observed, 1 refused"},
		{runs: "00e", shown: 'e', variants: "2 observed, 1 error", note: "1 of 3 repeats ended as error: no boot"},
		{runs: "sse", shown: 'e', variants: "2 skipped, 1 error", note: "2 of 3 repeats ended as skipped"},
		{runs: "e9", shown: '9', variants: "1 error, 1 observed", note: "1 of 2 repeats ended as error: no boot"},
		{runs: "e01", shown: '0', unstable: true, variants: "1 error, 1 observed, 1 observed", note: "1 of 3 repeats ended as error: no boot"},
	} {
		t.Run(test.runs, func(t *testing.T) {
			var runs []report.Result
			for i, kind := range test.runs {
				run := kinds[kind]
				run.Figures, run.Seconds = map[string]facts.Value{"ms": i}, 1
				runs = append(runs, run)
			}
			got, want := Repeats(runs), kinds[test.shown]
			if got.Status != want.Status || got.Facts["lost"] != want.Facts["lost"] || got.Unstable != test.unstable || int(got.Seconds) != len(runs) {
				t.Errorf("got %+v", got)
			}
			var variants []string
			for _, variant := range got.Variants {
				variants = append(variants, fmt.Sprint(variant.Times, " ", variant.Status))
			}
			if strings.Join(variants, ", ") != test.variants {
				t.Errorf("got the variants %q, want %s", variants, test.variants)
			}
			if test.note != "" && (got.Evidence == nil || got.Evidence.Notes[0] != test.note) {
				t.Errorf("got %+v, want the note %s", got.Evidence, test.note)
			}
		})
	}
}
