package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/engine/install"
	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/lab"
)

func (a *app) machineCommands() []*cobra.Command {
	return []*cobra.Command{
		{
			Use:   "doctor",
			Short: "Say what this machine can launch, and how to get the rest",
			Long: "Doctor says, for each broker and launcher, whether the default version can be started here.\n" +
				"It says whether the power can be cut. It starts and fetches nothing.\n" +
				"It exits 3 if no launcher can start one of the brokers, unless that one runs only on request.",
			Args: cobra.NoArgs,
			RunE: a.doctor,
		},
		{
			Use:   "clean",
			Short: "Remove what killed runs have left behind",
			Long: "Clean removes the processes, mounts, folders, containers, volumes, networks and unfinished downloads\n" +
				"of your runs that have died. It leaves live runs, images and fetched brokers alone.\n" +
				"It says what they may have left on an attached server, and removes nothing there.",
			Args: cobra.NoArgs,
			RunE: a.clean,
		},
	}
}

func (a *app) doctor(cmd *cobra.Command, _ []string) error {
	out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	var stuck []string
	for _, broker := range a.brokers {
		heading := broker.Title + " " + broker.DefaultVersion
		if broker.OnRequest {
			heading += " (runs only on request)"
		}
		fmt.Fprintln(out, heading)
		can := false
		for _, finding := range launch.Survey(cmd.Context(), broker) {
			can = can || finding.Can
			fmt.Fprintln(out, lineOf(finding))
		}
		if !can && !broker.OnRequest {
			stuck = append(stuck, broker.Title)
		}
	}
	if cmd.Context().Err() != nil { // the findings would blame the machine
		return errCutShort
	}
	if cache, err := install.CacheDir(); err == nil { // else the findings have said so
		fmt.Fprintf(out, "\nFetched brokers are kept in %s; %s moves them.\n", cache, install.CacheEnv)
	}
	fmt.Fprintln(out, "\nPower cuts and disk faults")
	for _, finding := range launch.SurveyDisks(cmd.Context()) {
		fmt.Fprintln(out, lineOf(finding))
	}
	fmt.Fprintln(out, "Partitions")
	fmt.Fprintln(out, lineOf(launch.SurveyLocalPartition()))
	lab.RemindOfLeftovers(func(line string) { fmt.Fprintln(out, line) })
	if err := out.Flush(); err != nil {
		return err
	}
	if len(stuck) > 0 {
		return exitError{code: exitCannotSay, cause: fmt.Errorf("no launcher can start %s here", strings.Join(stuck, " or "))}
	}
	return nil
}

func lineOf(finding launch.Finding) string {
	answer := "no"
	if finding.Can {
		answer = "yes"
	}
	return fmt.Sprintf("  %s\t%s\t%s", finding.Launcher, answer, finding.Words)
}

func (a *app) clean(cmd *cobra.Command, _ []string) error {
	defer a.mustFinish()()
	if cmd.Context().Err() != nil {
		return errCutShort
	}
	found := false
	for _, notice := range launch.Leftovers() {
		found = true
		fmt.Fprintf(cmd.OutOrStdout(), "%s\nThat is yours to remove: clean touches no attached server, and will not say this again.\n", notice)
	}
	err := launch.Clean(cmd.Context(), a.brokers, func(thing string) {
		found = true
		fmt.Fprintln(cmd.OutOrStdout(), "removed", thing)
	})
	if err != nil {
		return exitError{code: exitCannotSay, cause: err}
	}
	if !found {
		fmt.Fprintln(cmd.OutOrStdout(), "No dead run has left anything.")
	}
	return nil
}
