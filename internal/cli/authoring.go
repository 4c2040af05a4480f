package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/jobs/validate"
	"github.com/brokerlab/brokerlab/internal/lab"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

func (a *app) authoringCommands() []*cobra.Command {
	return []*cobra.Command{a.listCommand(), a.showCommand(), newCommand(), a.validateCommand(), a.schemaCommand()}
}

// listed is an entry of list --json.
type listed struct {
	ID       string   `json:"id"`
	Title    string   `json:"title"`
	Question string   `json:"question"`
	Family   string   `json:"family"`
	Tags     []string `json:"tags"`
	Targets  []string `json:"targets"`
	Fixes    string   `json:"fixes,omitempty"`
	Path     string   `json:"path,omitempty"`
}

func (a *app) listCommand() *cobra.Command {
	selection, asJSON := catalogue.Selection{All: true}, false
	cmd := &cobra.Command{
		Use:   "list [ID|FILE|DIR ...]",
		Short: "List the catalogue, or the scenarios in your own files",
		RunE: func(cmd *cobra.Command, names []string) error {
			selection.Names = names
			all, err := lab.Select(a.brokers, selection)
			if err != nil {
				return err
			}
			if asJSON {
				return listJSON(cmd.OutOrStdout(), all)
			}
			listTable(cmd.OutOrStdout(), all)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringSliceVar(&selection.Tags, "tag", nil, "only scenarios with one of these `tags`")
	cmd.Flags().StringSliceVar(&selection.Targets, "target", nil, "only scenarios that run on one of these `targets` or brokers")
	a.completeSelection(cmd)
	return cmd
}

func listJSON(out io.Writer, all []*scenario.Scenario) error {
	entries := make([]listed, len(all))
	for i, s := range all {
		entries[i] = listed{s.ID, s.Title, s.Question, s.Family, append([]string{}, s.Tags...), s.Targets, s.Fixes, s.Path}
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(entries)
}

func listTable(out io.Writer, all []*scenario.Scenario) {
	rows := table.NewWriter()
	rows.SetOutputMirror(out)
	rows.Style().Options = table.OptionsNoBordersAndSeparators
	rows.Style().Box.PaddingLeft, rows.Style().Box.PaddingRight = "", "  "
	rows.SuppressTrailingSpaces()
	rows.SuppressEmptyColumns()
	rows.AppendHeader(table.Row{"id", "family", "title", "tags"})
	for _, s := range all {
		rows.AppendRow(table.Row{s.ID, s.Family, s.Title, strings.Join(s.Tags, ",")})
	}
	rows.Render()
}

func (a *app) showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show ID|FILE",
		Short:   "Print a scenario, to read or to copy",
		Example: "  brokerlab show worker-crash > my-crash.yaml",
		Args:    needs(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, names []string) error {
			all, err := lab.Select(a.brokers, catalogue.Selection{Names: names})
			if err != nil {
				return err
			}
			if all[0].FileID != all[len(all)-1].FileID {
				return fmt.Errorf("%q holds %d scenarios; name one of its files", names[0], len(all))
			}
			_, err = io.WriteString(cmd.OutOrStdout(), all[0].Text)
			return err
		},
	}
	a.completeSelection(cmd)
	return cmd
}

func newCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "new [ID|FILE]",
		Short:   "Start a scenario of your own",
		Long:    "Writes a commented scenario that runs as it is, to FILE or ID.yaml. With neither, prints it.",
		Example: "  brokerlab new late-worker\n  brokerlab compare late-worker.yaml",
		Args:    needs(cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return writeStarter(cmd.OutOrStdout(), args[0])
			}
			text, err := scenario.Starter("my-scenario")
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), text)
			}
			return err
		},
	}
}

func writeStarter(out io.Writer, path string) error {
	if !catalogue.IsFileName(path) {
		path += ".yaml"
	}
	text, err := scenario.Starter(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%q already exists; choose another name", path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	fmt.Fprintf(out, "Wrote %s. Edit it, or run it as it is with brokerlab compare.\n", yamlfile.Printable(path))
	return nil
}

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate FILE|DIR ...",
		Short: "Check scenarios, needs files and accept files, with no broker",
		Long: `Check scenarios, needs files and accept files, with no broker. Each is known by its top-level keys.
A needs file is checked against the catalogue and the scenarios named in the same call.`,
		Args: needs(cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, names []string) error {
			return validate.Run(cmd.OutOrStdout(), a.brokers, names)
		},
	}
	a.completeSelection(cmd)
	return cmd
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of scenario files, for editors",
		Example: "  brokerlab schema > scenario.schema.json",
		Args:    needs(cobra.ExactArgs(0)),
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema, err := scenario.Schema(a.brokers)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(schema)
			}
			return err
		},
	}
}

// needs adds the usage to a complaint about the number of arguments.
func needs(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return fmt.Errorf("%s %w; usage: %s", cmd.Name(), err, cmd.UseLine())
		}
		return nil
	}
}
