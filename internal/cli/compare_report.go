package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/internal/output/report"
)

// newReport describes the run that is about to start. A shard lists the whole run's scenarios and
// targets, so that merged shards have the order of one run.
func (c *compareCall) newReport(ctx context.Context, plan runPlan, began time.Time) *report.Report {
	r := &report.Report{Format: report.Format, Run: &report.Run{
		Command: c.line(), Lab: moduleVersion(labModule), Clients: map[string]string{},
		Machine: thisMachine(ctx), Began: began.UTC().Truncate(time.Second), Shard: plan.shard,
	}}
	if c.repeat > 1 {
		r.Run.Repeat = c.repeat
	}
	used := map[string]bool{}
	for i, cell := range plan.whole {
		used[cell.Target] = true
		if i == 0 || cell.Scenario != plan.whole[i-1].Scenario {
			described := report.NewScenario(cell.Scenario)
			described.Text = cell.Secrets().Hide(described.Text)
			described.Named = !c.wrote && c.selection.Singles(cell.Scenario)
			r.Scenarios = append(r.Scenarios, described)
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
func (c *compareCall) line() string {
	args := slices.Clone(c.selection.Names)
	add := func(flag string, values ...string) {
		if len(values) > 0 {
			args = append(args, "--"+flag, strings.Join(values, ","))
		}
	}
	add("target", c.selection.Targets...)
	add("tag", c.selection.Tags...)
	for _, setting := range c.selection.Set {
		add("set", setting)
	}
	if c.selection.All {
		args = append(args, "--all")
	}
	for _, broker := range c.brokers {
		if !c.launch.attaching() || c.cmd.Flags().Changed(broker.Name) {
			add(broker.Name, *c.versions[broker.Name]...)
		}
	}
	if c.repeat > 1 {
		add("repeat", strconv.Itoa(c.repeat))
	}
	if c.shard != "" {
		add("shard", c.shard)
	}
	return compareLine(slices.Concat(args, appArgs(c.apps.programs), c.launch.args()))
}
