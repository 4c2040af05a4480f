package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/jobs/bisect"
	"github.com/brokerlab/brokerlab/internal/jobs/diff"
	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/outdir"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// reviewCommands work on finished reports, and start no broker.
func (a *app) reviewCommands() []*cobra.Command {
	return []*cobra.Command{diffCommand(), baselineCommand(), a.mergeCommand(), a.judgeCommand()}
}

// baselineFlags are --baseline, --accept and --full.
type baselineFlags struct {
	baselinePath, acceptPath string
	baselineFlag             *pflag.Flag // nil in a command that lacks it
	baseline                 *report.Report
	accept                   []diff.Entry
	brokers                  []drivers.Broker
	full                     bool
	inspection               inspect.Call // what inspect has been asked, beyond its scenarios
}

func (a *app) addBaselineFlags(cmd *cobra.Command) *baselineFlags {
	f := &baselineFlags{brokers: a.brokers}
	addFullFlag(cmd, &f.full)
	cmd.Flags().StringVar(&f.baselinePath, "baseline", "", "fail where behaviour differs from this baseline or report `FILE`")
	f.baselineFlag = cmd.Flags().Lookup("baseline")
	f.addAccept(cmd)
	return f
}

func addFullFlag(cmd *cobra.Command, full *bool) {
	cmd.Flags().BoolVar(full, "full", false, "print every answer, belief and finding, however many scenarios ran")
}

func (f *baselineFlags) addAccept(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.acceptPath, "accept", "", "do not fail on the reviewed changes that this `FILE` lists")
}

func (f *baselineFlags) wanted() bool { return f.baselinePath != "" || f.acceptPath != "" }

// load reads the files, and makes sure that each planned cell can be paired. A planned cell needs its
// scenario, target and version only.
func (f *baselineFlags) load(planned ...report.Result) (err error) {
	if f.acceptPath != "" {
		if f.accept, err = diff.ReadAccept(f.acceptPath); err != nil {
			return err
		}
	}
	if f.baselinePath == "" {
		if f.baselineFlag != nil && f.baselineFlag.Changed { // as from a variable that is not set
			return errors.New("--baseline names no file; leave it out to run without a baseline")
		}
		return nil
	}
	if f.baseline, err = report.Read(f.baselinePath); err != nil {
		return err
	}
	if err := diff.CheckPairing(f.baseline, planned); err != nil {
		return fmt.Errorf("%s: %w", f.baselinePath, err)
	}
	return nil
}

// check reviews a finished run, prints the findings, and keeps them in the report; so it comes before the
// report is written. selected says which of the baseline's cells the run was meant to have; nil is all.
func (f *baselineFlags) check(w io.Writer, r *report.Report, selected func(scenario, target string) bool) error {
	if !f.wanted() {
		return nil
	}
	comparison, err := diff.Compare(f.baseline, r, diff.Options{
		Accept: f.accept, Selected: selected, Expectations: true,
		Answer: func(old report.Result) string { return f.answerOf(old, r) },
		Flags:  &report.Review{Baseline: f.baselinePath, Accept: f.acceptPath},
		Shard:  r.IsShard(),
	})
	if err != nil {
		return fmt.Errorf("%s: %w", f.baselinePath, err)
	}
	if r.Review, err = comparison.Review(f.baselinePath, f.acceptPath); err != nil {
		return err
	}
	fmt.Fprintln(w)
	return comparison.Write(w, "Against "+cmp.Or(f.baselinePath, f.acceptPath))
}

// answerOf puts a baseline's cell into the words of its scenario, which has not been edited since.
func (f *baselineFlags) answerOf(old report.Result, r *report.Report) string {
	i := slices.IndexFunc(r.Scenarios, func(s report.Scenario) bool { return s.ID == old.Scenario })
	if i < 0 {
		return ""
	}
	rows, _ := scenario.ParseRows(old.Scenario, []byte(r.Scenarios[i].Text), f.brokers) // without words, the values stand alone
	for _, s := range rows {
		if s.ID == old.Scenario {
			return s.Judge(old.Target, old.Version, facts.Observation{Status: old.Status, Code: old.Code, Facts: old.Facts}).Answer
		}
	}
	return ""
}

// conclude reviews a finished report, prints it, and writes it into the folder out if there is one.
// It returns what the command ends with.
func (f *baselineFlags) conclude(cmd *cobra.Command, r *report.Report, selected func(scenario, target string) bool, out outdir.Folder) error {
	var findings bytes.Buffer // they follow the table, whose tally counts them
	reviewErr := f.check(&findings, r, selected)
	if whole := render.Terminal(cmd.OutOrStdout(), r, f.full); whole {
		fmt.Fprint(cmd.OutOrStdout(), findings.String())
	}
	if out.Dir != "" {
		page, err := writeReport(out, r, f.brokers, f.inspection)
		if err != nil {
			return errors.Join(err, reviewErr)
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "The report is at", render.Plain(page))
	}
	return cmp.Or(reviewErr, exitOfRun(r))
}

// exitOfRun returns what a command that made this report ends with: nil, or an [exitError].
func exitOfRun(r *report.Report) error {
	var findings []report.Finding
	if r.Review != nil {
		findings = r.Review.Findings
	}
	differs, untold := weigh(findings)
	untold = untold || len(r.Gaps()) > 0
	for _, cell := range r.Results {
		accepts := func(f report.Finding) bool {
			return f.Kind == report.Accepted && f.Scenario == cell.Scenario && f.Target == cell.Target && f.Version == cell.Version
		}
		differs = differs || cell.Unstable || cell.Verdict == scenario.Unexpected && !slices.ContainsFunc(findings, accepts)
		untold = untold || gaveUp(cell.Status) || slices.ContainsFunc(cell.Variants, func(v report.Variant) bool { return gaveUp(v.Status) })
	}
	return exitOf(differs, untold)
}

func gaveUp(status facts.Status) bool { return status == facts.Error || status == facts.Inconclusive }

// exitOfSearch is [exitOfRun] for bisect. Versions that the search chose not to try do not count as untold.
func exitOfSearch(o bisect.Bisection) error {
	return exitOf(len(o.Changes) > 0, len(o.SteppedOver) > 0)
}

func weigh(findings []report.Finding) (differs, untold bool) {
	for _, f := range findings {
		differs = differs || f.Kind == report.Changed
		untold = untold || f.Kind == report.Missing || f.Kind == report.Edited || f.Kind == report.Untold
	}
	return differs, untold
}

func exitOf(differs, untold bool) error {
	switch {
	case differs:
		return exitError{code: exitDiffers}
	case untold:
		return exitError{code: exitCannotSay}
	}
	return nil
}
