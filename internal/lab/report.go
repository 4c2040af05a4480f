package lab

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/brokerlab/brokerlab/internal/base/lists"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/language/roster"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// NewReport describes a run on some targets. It has no scenarios yet.
func (q Request) NewReport(ctx context.Context, began time.Time, targets ...string) *report.Report {
	r := &report.Report{Format: report.Format, Run: &report.Run{
		Command: q.line(targets), Lab: Version(), Clients: map[string]string{}, Machine: thisMachine(ctx), Began: began.UTC().Truncate(time.Second),
	}}
	if q.Repeat > 1 {
		r.Run.Repeat = q.Repeat
	}
	for _, broker := range q.Brokers {
		for _, target := range broker.Targets {
			if !slices.Contains(targets, target.Name) {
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

// reportOf has no results yet. A shard lists the whole run's scenarios and targets, so that merged shards have the
// order of one run.
func (q Request) reportOf(ctx context.Context, plan Plan, began time.Time) *report.Report {
	var targets []string
	var scenarios []report.Scenario
	for i, cell := range plan.whole {
		targets = append(targets, cell.Target)
		if i == 0 || cell.Scenario != plan.whole[i-1].Scenario {
			described := report.NewScenario(cell.Scenario)
			described.Text = cell.Secrets().Hide(described.Text)
			described.Named = !q.Written && q.Selection.Singles(cell.Scenario)
			scenarios = append(scenarios, described)
		}
	}
	r := q.NewReport(ctx, began, targets...)
	r.Scenarios, r.Run.Shard = scenarios, plan.shard
	for _, broker := range plan.notAsked {
		r.Run.NotAsked = append(r.Run.NotAsked, cmp.Or(broker.Title, broker.Name))
	}
	return r
}

// Report puts together the results of a plan, and the servers that gave them.
func (l *Lab) Report(ctx context.Context, plan Plan, began time.Time, results []report.Result) *report.Report {
	r := l.request.reportOf(ctx, plan, began)
	r.Results, r.Servers, r.Run.Seconds = results, l.Servers(), time.Since(began).Round(time.Millisecond).Seconds()
	r.Sort()
	return r
}

// line is the command that repeats the run. It has no credential.
func (q Request) line(targets []string) string {
	args := slices.Clone(q.Selection.Names)
	add := func(flag string, values ...string) {
		if len(values) > 0 {
			args = append(args, "--"+flag, strings.Join(values, ","))
		}
	}
	add("target", q.Selection.Targets...)
	add("tag", q.Selection.Tags...)
	for _, setting := range q.Selection.Set {
		add("set", setting)
	}
	if q.Selection.All {
		args = append(args, "--all")
	}
	for _, broker := range q.Brokers {
		// Its version flag would request a broker that this run has left out.
		idle := broker.OnRequest && len(lists.Common(roster.Roster{broker}.Targets(), targets)) == 0
		if _, given := q.Versions[broker.Name]; given || !q.Launch.Attaching() && !idle {
			add(broker.Name, q.VersionsOf(broker)...)
		}
	}
	if q.Repeat > 1 {
		add("repeat", strconv.Itoa(q.Repeat))
	}
	if q.Shard != nil {
		add("shard", fmt.Sprintf("%d/%d", q.Shard.Index, q.Shard.Of))
	}
	return compareLine(slices.Concat(args, appArgs(q.Programs), q.Launch.Args()))
}

// CommandOf returns the command that repeats one cell.
func CommandOf(cell run.Cell, from Launch) string {
	name := cmp.Or(cell.Scenario.Path, cell.Scenario.FileID)
	args := []string{name, "--target", cell.Target}
	for _, parameter := range cell.Scenario.Parameters {
		args = append(args, "--set", parameter.Setting())
	}
	if cell.Upgrade != "" {
		args = append(args, "--"+cell.Broker.Name, cell.Upgrade)
	}
	return compareLine(slices.Concat(args, appArgs(cell.Programs), from.Args()))
}

func compareLine(args []string) string {
	return strings.TrimSpace("brokerlab compare " + shellquote.Join(args...))
}
