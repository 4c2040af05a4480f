package render

import (
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

func TestACellsWords(t *testing.T) {
	fate := values{"dead_lettered": 0, "discarded": 0, "done": 2, "duplicated": 0, "held": 0, "lost": 3, "refused": 0, "stored": 0, "unknown": 0}
	for want, edit := range map[string]func(*report.Result){
		"[within 2s] fine":          func(r *report.Result) { r.Within, r.InTime = []string{"3s", "2s"}, []string{"3s"} },
		"fine":                      func(r *report.Result) { r.Within, r.InTime = []string{"3s"}, []string{"3s"} },
		"[power cut untested] fine": func(r *report.Result) { r.Untested = []string{report.PowerCut} },
		"all: {done: 2, lost: 3}":   func(r *report.Result) { r.Answer, r.Facts = "", values{"all": fate} },
		"[refused] fine":            func(r *report.Result) { r.Status, r.Code, r.Reason = facts.Refused, "400", "Validation failed" },
		"[refused] 400 No": func(r *report.Result) {
			r.Status, r.Code, r.Reason, r.Answer = facts.Refused, "400", "No", "Refused: 400 No"
		},
	} {
		result := observed("a", "hare", "1.0.0", "fine", nil)
		if edit(&result); (&cell{Result: &result}).Brief() != want {
			t.Errorf("got %q, want %q", (&cell{Result: &result}).Brief(), want)
		}
	}
}

func TestAFiguresWords(t *testing.T) {
	described := []judging.Figure{
		{Name: "small", Says: "Small", Unit: "MB", Noise: 50}, {Name: "pause", Says: "Pause", Unit: "ms"}, {Name: "a_ratio", Says: "Ratio", Unit: "times"},
	}
	result := report.Result{
		Figures:     values{"a_ratio": 8.7, "pause": 5712.4, "small": -15, "never": nil, "raw_rate": 123456.7},
		Rounds:      map[string][]float64{"a_ratio": {14.1, 3.3}},
		FigureNotes: map[string]string{"pause": "with a time-out"},
	}
	var got []string
	for _, f := range figuresOf(&result, described) {
		got = append(got, f.Says+" "+figureAt{figure: f}.String())
	}
	const want = "Small under 50 MB|Pause 5.71 s (with a time-out)|Ratio 8.7 times (3.3 to 14.1 times in 2 rounds)|never none|raw rate 123,457"
	if strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}

func TestTheWordsOfARefusalDoNotPartVersions(t *testing.T) {
	r := &report.Report{}
	for version, reason := range map[string]string{"1.0.0": "bad x-ttl", "2.0.0": "bad x-dlx"} {
		refusal := ended("a", "mole", version, facts.Refused, reason)
		refusal.Code = "406"
		r.Results = append(r.Results, refusal)
	}
	m := newMatrix(r)
	if slot := m.Rows[0].Slots[0]; len(slot) != 1 || slot[0].Words() != "406 (the broker's words vary)" || m.Rows[0].Differs() {
		t.Errorf("got %d answers, the first %q", len(slot), slot[0].Words())
	}
	if r.Results[0].Code = "541"; !newMatrix(r).Rows[0].Differs() {
		t.Error("another code is a difference")
	}
}

func TestTheTallyIsGreenOnlyWhenItVouchesForTheRun(t *testing.T) {
	met, unasked := observed("a", "mole", "1.0.0", "", nil), observed("b", "mole", "1.0.0", "", nil)
	unasked.Verdict = judging.NoExpectation
	for name, test := range map[string]struct {
		results []report.Result
		want    string
	}{
		"as expected":    {[]report.Result{met}, "good"},
		"no expectation": {[]report.Result{met, unasked}, "plain"},
		"two versions":   {[]report.Result{met, observed("a", "mole", "2.0.0", "", nil)}, "plain"},
	} {
		if got := newPage(newMatrix(&report.Report{Results: test.results})).Tone; got != test.want {
			t.Errorf("%s: the tone is %s", name, got)
		}
	}
}
