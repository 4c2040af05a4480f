package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/render"
	"github.com/brokerlab/brokerlab/internal/report"
	"github.com/brokerlab/brokerlab/internal/run"
	"github.com/brokerlab/brokerlab/internal/scenario"
)

// comparison is one call of compare.
type comparison struct {
	*app
	selection scenario.Selection
	versions  map[string]*[]string // by broker, as given
	launch    *launchFlags
	out       string
	repeat    int
	shard     string
	verbose   bool
}

func (a *app) compareCommand() *cobra.Command {
	c := &comparison{app: a, versions: map[string]*[]string{}}
	cmd := &cobra.Command{
		Use:   "compare [ID|FILE|DIR ...]",
		Short: "Run scenarios against real brokers, and compare what they do",
		Long: `Run scenarios against real brokers, and compare what they do.

With no scenario named, it runs the catalogue less the tags fault, cluster and cost.

Exit codes: 0 all as expected; 1 behaviour differs from an expectation, from the baseline or between
repeats; 2 a wrong call or file; 3 nothing differs, but the lab could not tell.`,
		RunE: func(cmd *cobra.Command, names []string) error {
			c.selection.Names = names
			return c.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&c.selection.Targets, "target", nil, "run only on these `targets`")
	flags.StringSliceVar(&c.selection.Tags, "tag", nil, "run only scenarios with one of these `tags`")
	flags.BoolVar(&c.selection.All, "all", false, "run the fault, cluster and cost scenarios too")
	for _, broker := range a.brokers {
		c.versions[broker.Name] = flags.StringSlice(broker.Name, []string{broker.DefaultVersion}, "the `versions` of "+broker.Title)
	}
	flags.StringVar(&c.out, "out", "", "write report.html, report.json, junit.xml and summary.md to this `folder`")
	flags.IntVar(&c.repeat, "repeat", 1, "run `N` times, and mark a cell whose facts vary as unstable")
	flags.StringVar(&c.shard, "shard", "", "run only part `I/N` of the cells; merge joins the reports")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "print each cell's history as it happens")
	c.launch = a.addLaunchFlags(cmd)
	return cmd
}

func (c *comparison) run(cmd *cobra.Command) error {
	began := time.Now()
	progress := &progress{w: cmd.ErrOrStderr()}
	lab, err := openLab(c.launch, progress)
	if err != nil {
		return err
	}
	lab.verbose = c.verbose
	cells, err := c.cells(cmd)
	if err != nil {
		return err
	}
	if c.repeat < 1 {
		return fmt.Errorf("--repeat must be at least 1, not %d", c.repeat)
	}
	if c.out != "" {
		if err := render.CheckFolder(c.out); err != nil {
			return err
		}
	}
	r := c.newReport(cmd, cells, began)

	progress.begin(len(cells)*c.repeat, !c.verbose)
	r.Results, err = lab.run(cmd.Context(), cells)
	progress.end()
	if err != nil {
		return err
	}
	r.Servers, r.Run.Seconds = lab.servers, time.Since(began).Round(time.Millisecond).Seconds()
	r.Sort()

	render.Terminal(cmd.OutOrStdout(), r)
	if c.out != "" {
		if err := render.Folder(c.out, r); err != nil {
			return err
		}
		progress.say("The report is at " + filepath.Join(c.out, render.HTMLFile))
	}
	for _, result := range r.Results {
		if result.Verdict == scenario.Unexpected {
			return exitError{code: exitDiffers}
		}
	}
	return nil
}

// cells lists all that the call selects, whatever the shard.
func (c *comparison) cells(cmd *cobra.Command) ([]run.Cell, error) {
	versions := map[string][]string{}
	for _, broker := range c.brokers {
		listed, err := parseVersions(broker.Name, *c.versions[broker.Name])
		switch given := cmd.Flags().Changed(broker.Name); {
		case err != nil:
			return nil, err
		case !c.launch.attaching():
			versions[broker.Name] = listed
		case given && (len(listed) > 1 || !c.launch.attached(broker.Name)):
			return nil, fmt.Errorf("with --launcher attach, --%s takes the one version that --%[1]s-url must announce", broker.Name)
		case given:
			versions[broker.Name] = listed
		case c.launch.attached(broker.Name):
			versions[broker.Name] = []string{""}
		}
		for _, target := range broker.Targets {
			if versions[broker.Name] == nil && slices.Contains(c.selection.Targets, target.Name) {
				return nil, fmt.Errorf("--target %s needs --%s-url", target.Name, broker.Name)
			}
		}
	}
	library, err := scenario.NewLibrary(c.brokers)
	if err != nil {
		return nil, err
	}
	scenarios, err := library.Select(c.selection)
	if err != nil {
		return nil, err
	}
	cells := run.Matrix(scenarios, c.brokers, c.selection.Targets, versions)
	if len(cells) == 0 {
		return nil, errors.New("none of these scenarios runs on these targets")
	}
	return cells, nil
}

// newReport describes the run that is about to start.
func (c *comparison) newReport(cmd *cobra.Command, cells []run.Cell, began time.Time) *report.Report {
	r := &report.Report{Format: report.Format, Run: &report.Run{
		Command: c.line(cmd), Lab: moduleVersion(labModule), Clients: map[string]string{},
		Machine: thisMachine(cmd.Context()), Began: began.UTC().Truncate(time.Second),
	}}
	if c.repeat > 1 {
		r.Run.Repeat = c.repeat
	}
	used := map[string]bool{}
	for i, cell := range cells {
		used[cell.Target] = true
		if i == 0 || cell.Scenario != cells[i-1].Scenario {
			r.Scenarios = append(r.Scenarios, report.NewScenario(cell.Scenario))
		}
	}
	for _, broker := range c.brokers {
		for _, target := range broker.Targets {
			if !used[target.Name] {
				continue
			}
			r.Targets = append(r.Targets, report.Target{Name: target.Name, Broker: broker.Name, Title: broker.Title, Summary: target.Summary})
			for _, client := range broker.Clients {
				r.Run.Clients[client] = moduleVersion(client)
			}
		}
	}
	return r
}

// line repeats the run. It is made from the flags' values, as the arguments can hold a credential.
func (c *comparison) line(cmd *cobra.Command) string {
	args := slices.Clone(c.selection.Names)
	add := func(flag string, values ...string) {
		if len(values) > 0 {
			args = append(args, "--"+flag, strings.Join(values, ","))
		}
	}
	add("target", c.selection.Targets...)
	add("tag", c.selection.Tags...)
	if c.selection.All {
		args = append(args, "--all")
	}
	for _, broker := range c.brokers {
		if !c.launch.attaching() || cmd.Flags().Changed(broker.Name) {
			add(broker.Name, *c.versions[broker.Name]...)
		}
	}
	if c.repeat > 1 {
		add("repeat", strconv.Itoa(c.repeat))
	}
	if c.shard != "" {
		add("shard", c.shard)
	}
	return compareLine(append(args, c.launch.args()...))
}
