package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/decide"
	"github.com/brokerlab/brokerlab/internal/render"
	"github.com/brokerlab/brokerlab/internal/report"
	"github.com/brokerlab/brokerlab/internal/scenario"
)

func (a *app) decideCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "decide NEEDS.yaml --report FILE --out DIR",
		Short: "Judge a report by a team's needs, and write a decision record",
		Long: `Judge each target and version of a report by a team's needs, and write decision.md (in the MADR layout)
and decision.json. The record ranks by the stated needs alone, and leaves the decision to people.
Exits 0 once it is written, whatever fits.`,
		Example: "  brokerlab decide needs.yaml --report out/report.json --out out",
		Args:    cobra.ExactArgs(1),
	}
	reportPath := cmd.Flags().String("report", "", "take the evidence from this report `FILE`")
	out := cmd.Flags().String("out", "", "write the record into `DIR`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *reportPath == "" || *out == "" {
			return errors.New("decide needs --report FILE, which compare writes, and --out DIR")
		}
		return a.decide(cmd, args[0], *reportPath, *out)
	}
	return cmd
}

func (a *app) decide(cmd *cobra.Command, needsPath, reportPath, out string) error {
	r, err := report.Read(reportPath)
	if err != nil {
		return err
	}
	if len(r.Results) == 0 {
		return fmt.Errorf("%s has no cells to judge", reportPath)
	}
	library, err := scenario.NewLibrary(a.brokers)
	if err != nil {
		return err
	}
	catalogue, err := library.Select(scenario.Selection{All: true})
	if err != nil {
		return err
	}
	needs, err := decide.ReadNeeds(needsPath, decide.NewVocabulary(r, catalogue))
	if err != nil {
		return err
	}

	page, link := filepath.Join(filepath.Dir(reportPath), render.HTMLFile), ""
	if r.Run != nil { // a baseline has no page
		if link, err = linkFrom(out, page); err != nil {
			return err
		}
	}
	decision := decide.Judge(needs, r, link)
	if err := decision.WriteFolder(out); err != nil {
		return err
	}
	decision.WriteSummary(cmd.OutOrStdout())
	fmt.Fprintf(cmd.OutOrStdout(), "\nWrote %s and %s.\n", filepath.Join(out, decide.MarkdownFile), filepath.Join(out, decide.JSONFile))
	for _, id := range decision.NotRun {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s lacks the scenario %q, so the conditions on it are unknown\n", reportPath, id)
	}
	if _, err := os.Stat(page); err != nil && link != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "the record links to %s, which is not there; brokerlab render writes it\n", page)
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
