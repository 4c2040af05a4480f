package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/launch"
)

func (a *app) machineCommands() []*cobra.Command {
	return []*cobra.Command{
		{
			Use:   "doctor",
			Short: "Say what this machine can launch, and how to get the rest",
			Long: "Doctor says, for each broker and launcher, whether the default version can be started here.\n" +
				"It starts and fetches nothing. It exits 3 if no launcher can start one of the brokers.",
			Args: cobra.NoArgs,
			RunE: a.doctor,
		},
		{
			Use:   "clean",
			Short: "Remove what killed runs have left behind",
			Long: "Clean removes the processes, folders, containers, volumes, networks and unfinished downloads\n" +
				"of your runs that have died. It leaves live runs, images and fetched brokers alone.",
			Args: cobra.NoArgs,
			RunE: a.clean,
		},
	}
}

func (a *app) doctor(cmd *cobra.Command, _ []string) error {
	out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	var stuck []string
	for _, broker := range a.brokers {
		fmt.Fprintln(out, broker.Title, broker.DefaultVersion)
		can := false
		for _, finding := range launch.Survey(cmd.Context(), broker) {
			answer := "no"
			if finding.Can {
				answer, can = "yes", true
			}
			fmt.Fprintf(out, "  %s\t%s\t%s\n", finding.Launcher, answer, finding.Words)
		}
		if !can {
			stuck = append(stuck, broker.Title)
		}
	}
	if cache, err := launch.CacheDir(); err == nil { // else the findings have said so
		fmt.Fprintf(out, "\nFetched brokers are kept in %s; %s moves them.\n", cache, launch.CacheEnv)
	}
	fmt.Fprintln(out, "Partitions need docker; local does every other fault.")
	if err := out.Flush(); err != nil {
		return err
	}
	if len(stuck) > 0 {
		return exitError{code: exitCannotSay, cause: fmt.Errorf("no launcher can start %s here", strings.Join(stuck, " or "))}
	}
	return nil
}

func (a *app) clean(cmd *cobra.Command, _ []string) error {
	found := false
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
