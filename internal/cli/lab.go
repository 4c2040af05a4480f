package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/histories"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/output/secret"
)

var errInterrupted = exitError{exitCannotSay, errors.New("interrupted; no report was written")}

// lab turns cells into results, for the commands that start brokers.
type lab struct {
	launcher  launch.Launcher
	flags     *launchFlags
	progress  *progress
	verbose   bool
	showSteps bool
	keeper    *histories.Keeper // or nil

	mu      sync.Mutex
	servers []report.Server
	ranOn   map[string][]int // by scenario, its places in servers
}

func openLab(flags *launchFlags, progress *progress) (*lab, error) {
	launcher, err := flags.open(progress.say)
	return &lab{launcher: announced{launcher, progress}, flags: flags, progress: progress, ranOn: map[string][]int{}}, err
}

// run returns a result for each cell, in the cells' order.
func (l *lab) run(ctx context.Context, cells []run.Cell) ([]report.Result, error) {
	results := make([]report.Result, len(cells))
	runner := run.Runner{Launcher: l.launcher, Done: func(record run.Record) {
		result := l.resultOf(record)
		if results[record.Index] = result; l.keeper != nil {
			l.keeper.Save(record, result.Verdict == scenario.Unexpected || gaveUp(result.Status))
		}
		l.progress.cellDone()
	}}
	runner.Again = func(cells int, why string) {
		l.progress.say(fmt.Sprintf("Trouble spoiled %d of the cells, which will run again: %s", cells, why))
	}
	if l.showSteps {
		runner.Watch = l.progress.steps()
	}
	if l.verbose {
		runner.Watch = func(cell run.Cell, history facts.History, event facts.Event) {
			l.progress.say(fmt.Sprintf("%s on %s %s %9.3fs  %s",
				cell.Scenario.ID, cell.Target, cell.Version, event.At.Seconds(), cell.Secrets().Hide(report.Describe(history, event))))
		}
	}
	if err := runner.Run(ctx, cells); err != nil {
		l.progress.say(err.Error() + "; brokerlab clean removes what is left")
	}
	if ctx.Err() != nil {
		return nil, errInterrupted
	}
	// A cell that needed no broker, or that its launcher could not serve, goes with those that had one.
	for i := range results {
		result := &results[i]
		for _, server := range l.servers {
			if server.Broker == cells[i].Broker.Name && cmp.Or(result.Version, server.Version) == server.Version {
				result.Version, result.Launcher = server.Version, cmp.Or(result.Launcher, server.Launcher)
			}
		}
		result.Version = cmp.Or(result.Version, "unknown")
	}
	return results, nil
}

func (l *lab) resultOf(record run.Record) report.Result {
	cell, info := record.Cell, record.Info
	result := report.NewResult(cell.Scenario, cell.Target, cell.Version, record.Shown())
	secrets := cell.Secrets()
	for i, line := range result.Evidence.History {
		result.Evidence.History[i].Text = secrets.Hide(line.Text)
	}
	result.Launcher, result.Command = info.Launcher, l.command(cell, l.flags.args())
	if result.Status == facts.Skipped && !record.Started && l.flags.launcher != launch.Docker {
		// The same launcher would skip it again, and containers can do all that any launcher can.
		result.Command = l.command(cell, []string{"--launcher", launch.Docker})
	}
	asked := cell.Scenario.Settings[cell.Broker.Name]
	inForce, _ := secret.Settings(launch.SettingsInForce(cell.Broker.Recipe, asked, cell.Scenario.Topology))
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		value, taken := inForce[name]
		if !taken {
			result.Evidence.Notes = append(result.Evidence.Notes, "No node of this cell has a "+name+" block, so the settings under it had no effect.")
			continue
		}
		if result.Settings == nil {
			result.Settings = map[string]string{}
		}
		result.Settings[name] = facts.Format(facts.Normalize(value))
	}
	if record.Started {
		l.noteServer(cell, report.Server{
			Broker: cell.Broker.Name, Version: cell.Version, Launcher: info.Launcher,
			Image: info.Image, Digest: info.Digest, Settings: info.Settings,
		})
	}
	return result
}

func (l *lab) noteServer(cell run.Cell, server report.Server) {
	l.mu.Lock()
	defer l.mu.Unlock()
	place := slices.IndexFunc(l.servers, func(s report.Server) bool {
		return s.Broker == server.Broker && s.Version == server.Version && s.Launcher == server.Launcher && maps.Equal(s.Settings, server.Settings)
	})
	if place < 0 {
		place, l.servers = len(l.servers), append(l.servers, server)
		if warning := run.Untried(cell.Broker, server.Version); warning != "" {
			l.progress.say(warning)
		}
	}
	l.ranOn[cell.Scenario.ID] = append(l.ranOn[cell.Scenario.ID], place)
}

// serversInUse leaves out those that only scenarios since deleted from ranOn had.
func (l *lab) serversInUse() (servers []report.Server) {
	places := slices.Concat(slices.Collect(maps.Values(l.ranOn))...)
	slices.Sort(places)
	for _, place := range slices.Compact(places) {
		servers = append(servers, l.servers[place])
	}
	return servers
}

// command repeats one cell.
func (l *lab) command(cell run.Cell, launchArgs []string) string {
	name := cmp.Or(cell.Scenario.Path, cell.Scenario.FileID)
	args := []string{name, "--target", cell.Target}
	for _, parameter := range cell.Scenario.Parameters {
		args = append(args, "--set", parameter.Setting())
	}
	if cell.Upgrade != "" {
		args = append(args, "--"+cell.Broker.Name, cell.Upgrade)
	}
	return compareLine(slices.Concat(args, appArgs(cell.Programs), launchArgs))
}

func compareLine(args []string) string {
	return strings.TrimSpace("brokerlab compare " + shellquote.Join(args...))
}
