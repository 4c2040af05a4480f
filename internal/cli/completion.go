package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/lab"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
	"github.com/brokerlab/brokerlab/internal/language/roster"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// completeSelection makes the shell complete a command's arguments with ids and files, and its --tag and
// --target flags where it has them. Call it once the flags are defined.
func (a *app) completeSelection(cmd *cobra.Command) {
	cmd.ValidArgsFunction = a.completeIDs
	a.completeTargets(cmd)
	// This fails only for a flag that the command lacks.
	_ = cmd.RegisterFlagCompletionFunc("tag", completeList(func() []string { return catalogue.Tags(a.catalogue()) }))
}

func (a *app) completeTargets(cmd *cobra.Command) {
	_ = cmd.RegisterFlagCompletionFunc("target", completeList(func() []string { return roster.Roster(a.brokers).Names() })) // as above
}

// catalogue is empty on an error, which a completion has no way to show.
func (a *app) catalogue() []*scenario.Scenario {
	all, _ := lab.Select(a.brokers, catalogue.Selection{All: true})
	return all
}

// completeIDs leaves the shell to offer files where no id matches.
func (a *app) completeIDs(_ *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var ids []cobra.Completion
	for _, s := range a.catalogue() {
		if strings.HasPrefix(s.ID, typed) && !slices.Contains(given, s.ID) {
			ids = append(ids, cobra.CompletionWithDesc(s.ID, s.Title))
		}
	}
	return ids, cobra.ShellCompDirectiveDefault
}

// completeList completes the last of several words with commas between them.
func completeList(words func() []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		done := typed[:strings.LastIndex(typed, ",")+1]
		var lists []cobra.Completion
		for _, word := range words() {
			if strings.HasPrefix(done+word, typed) && !slices.Contains(strings.Split(done, ","), word) {
				lists = append(lists, done+word)
			}
		}
		return lists, cobra.ShellCompDirectiveNoFileComp
	}
}
