package lab

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/jobs/diff"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Gate sets a run beside a baseline and a file of accepted changes. With neither, it does nothing.
type Gate struct {
	// Selects says which of the baseline's cells the run was meant to have; nil is all.
	Selects func(scenario, target string) bool

	baselinePath, acceptPath string
	baseline                 *report.Report
	accept                   []diff.Entry
	brokers                  []drivers.Broker
}

// OpenGate reads the request's files, and makes sure that each planned cell can be paired. A planned cell needs its
// scenario, target and version only.
func (q Request) OpenGate(planned ...report.Result) (g Gate, err error) {
	g = Gate{Selects: q.Selects, baselinePath: q.Baseline, acceptPath: q.Accept, brokers: q.Brokers}
	if q.Accept != "" {
		if g.accept, err = diff.ReadAccept(q.Accept); err != nil {
			return g, err
		}
	}
	if q.Baseline == "" {
		return g, nil
	}
	if g.baseline, err = report.Read(q.Baseline); err != nil {
		return g, err
	}
	return g, g.checkPairing(planned)
}

func (g Gate) checkPairing(planned []report.Result) error {
	if g.baseline == nil {
		return nil
	}
	if err := diff.CheckPairing(g.baseline, planned); err != nil {
		return fmt.Errorf("%s: %w", g.baselinePath, err)
	}
	return nil
}

func (g Gate) wanted() bool { return g.baselinePath != "" || g.acceptPath != "" }

// Review reviews a finished run, prints the findings, and keeps them in the report; so it comes before the
// report is written.
func (g Gate) Review(w io.Writer, r *report.Report) error {
	if !g.wanted() {
		return nil
	}
	comparison, err := diff.Compare(g.baseline, r, diff.Options{
		Accept: g.accept, Selected: g.Selects, Expectations: true,
		Answer: func(old report.Result) string { return g.answerOf(old, r) },
		Flags:  &report.Review{Baseline: g.baselinePath, Accept: g.acceptPath},
		Shard:  r.IsShard(),
	})
	if err != nil {
		return fmt.Errorf("%s: %w", g.baselinePath, err)
	}
	if r.Review, err = comparison.Review(g.baselinePath, g.acceptPath); err != nil {
		return err
	}
	fmt.Fprintln(w)
	return comparison.Write(w, "Against "+cmp.Or(g.baselinePath, g.acceptPath))
}

// answerOf puts a baseline's cell into the words of its scenario, which has not been edited since.
func (g Gate) answerOf(old report.Result, r *report.Report) string {
	i := slices.IndexFunc(r.Scenarios, func(s report.Scenario) bool { return s.ID == old.Scenario })
	if i < 0 {
		return ""
	}
	rows, _ := scenario.ParseRows(old.Scenario, []byte(r.Scenarios[i].Text), g.brokers) // without words, the values stand alone
	for _, s := range rows {
		if s.ID == old.Scenario {
			return s.Judge(old.Target, old.Version, facts.Observation{Status: old.Status, Code: old.Code, Facts: old.Facts}).Answer
		}
	}
	return ""
}
