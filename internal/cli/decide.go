package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/jobs/decide"
	"github.com/brokerlab/brokerlab/internal/output/render"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// decideCall is one call of decide.
type decideCall struct {
	*app
	cmd        *cobra.Command
	compare    *compareCall // makes the evidence when no report is given
	runFlags   []string     // those that it shares with compare
	reportPath string
	out        string
}

func (a *app) decideCommand() *cobra.Command {
	d := &decideCall{app: a, compare: a.newCompareCall()}
	d.cmd = &cobra.Command{
		Use:   "decide NEEDS.yaml [FILE|DIR ...]",
		Short: "Judge brokers by a team's needs, and write a decision record",
		Long: `Judge each target and version by a team's needs, and write a decision record: decision.html to send
or print, decision.md (in the MADR layout) to fill in, and decision.json.
It runs just the scenarios that the needs name, or takes the evidence from --report. If the needs name
scenarios of your own, give their files or folders after the needs file.

The record ranks by the stated needs alone, and leaves the decision to people. Exits 0 whatever fits; 2 on a
wrong call or file; 3 when it ran a scenario and the lab could not tell, or when the report has a scenario's
cells from before an edit.`,
		Example: `  brokerlab decide needs.yaml --out out
  brokerlab decide needs.yaml my-scenarios --launcher local --out out
  brokerlab decide needs.yaml --report out/report.json --out out`,
		Args: needs(cobra.MinimumNArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error { return d.run(args[0], args[1:]) },
	}
	d.cmd.Flags().StringVar(&d.reportPath, "report", "", "take the evidence from this report `FILE`, and start no broker")
	d.cmd.Flags().StringVar(&d.out, "out", "", "write the record into `DIR`, with the report of the scenarios that were run")
	d.runFlags = d.compare.shareFlags(d.cmd, "target", "repeat")
	return d.cmd
}

func (d *decideCall) run(needsPath string, ownNames []string) error {
	text, err := yamlfile.ReadFile(needsPath)
	if err != nil {
		return err
	}
	scenarios, err := d.scenariosWith(ownNames)
	if err != nil {
		return err
	}
	if !d.cmd.Flags().Changed("report") {
		needs, err := decide.CheckNeeds(needsPath, text, decide.NewVocabulary(&report.Report{}, scenarios, d.brokers))
		if err != nil {
			return err
		}
		return d.runAndJudge(needs, scenarios)
	}
	r, err := d.readReport()
	if err != nil {
		return err
	}
	needs, err := decide.ParseNeeds(needsPath, text, decide.NewVocabulary(r, scenarios, d.brokers))
	if err != nil {
		return err
	}
	return d.judge(needs, r, filepath.Dir(d.reportPath))
}

func (d *decideCall) readReport() (*report.Report, error) {
	if d.reportPath == "" {
		return nil, errors.New("--report names no file; leave it out to run the scenarios that the needs name")
	}
	for _, name := range d.runFlags {
		if d.cmd.Flags().Changed(name) {
			return nil, fmt.Errorf("--%s is for running scenarios, and with --report none is run; leave one of them out", name)
		}
	}
	r, err := report.Read(d.reportPath)
	if err == nil && len(r.Results) == 0 {
		err = fmt.Errorf("%s has no cells to judge", d.reportPath)
	}
	return r, err
}

// judge prints the outcome and writes the record. Its links lead to the report's page in reportDir.
func (d *decideCall) judge(needs *decide.Needs, r *report.Report, reportDir string) (err error) {
	page, link := filepath.Join(reportDir, render.HTMLFile), ""
	if r.Run != nil && d.out != "" { // a baseline has no page
		if link, err = linkFrom(d.out, page); err != nil {
			return err
		}
	}
	decision := decide.Judge(needs, r, link)
	closing := "Nothing was written; --out DIR writes the record."
	if d.out != "" {
		if err := decision.WriteFolder(d.out); err != nil {
			return err
		}
		closing = fmt.Sprintf("The record is at %s, with %s and %s beside it.", filepath.Join(d.out, decide.HTMLFile), decide.MarkdownFile, decide.JSONFile)
	}
	decision.WriteSummary(d.cmd.OutOrStdout())
	fmt.Fprintf(d.cmd.OutOrStdout(), "\n%s\n", render.Plain(closing))
	for _, id := range decision.NotRun {
		fmt.Fprintf(d.cmd.ErrOrStderr(), "the report lacks the scenario %q, so the conditions on it are unknown\n", id)
	}
	if _, err := os.Stat(page); err != nil && link != "" {
		fmt.Fprintf(d.cmd.ErrOrStderr(), "%s links to %s, which is not there; brokerlab render writes it\n", decide.MarkdownFile, render.Plain(page))
	}
	if err := decision.Outdated(); err != nil {
		return exitError{exitCannotSay, err}
	}
	return nil
}

// linkFrom returns the URL of a file as seen from a folder.
func linkFrom(dir, file string) (string, error) {
	dir, dirErr := filepath.Abs(dir)
	file, fileErr := filepath.Abs(file)
	relative, err := filepath.Rel(dir, file)
	return (&url.URL{Path: filepath.ToSlash(relative)}).String(), errors.Join(dirErr, fileErr, err)
}
