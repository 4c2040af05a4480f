package lab

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/engine/schedule"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/histories"
	"github.com/brokerlab/brokerlab/internal/jobs/merge"
	"github.com/brokerlab/brokerlab/internal/language/judging"
	"github.com/brokerlab/brokerlab/internal/output/report"
	"github.com/brokerlab/brokerlab/internal/output/secret"
)

// Lab turns cells into results, on the brokers that a request asks for.
type Lab struct {
	Keeper *histories.Keeper // nil if the request has no output folder

	request  Request
	launcher launch.Launcher
	pool     *Pool // nil unless brokers are kept warm
	progress *progress
	holds    bool // the request's Busy

	mu      sync.Mutex
	servers []report.Server
	ranOn   map[string][]int // by scenario, its places in servers
}

// Open starts nothing. The error is a mistake in the request's Launch; without one, the caller must Close the lab.
func Open(q Request) (*Lab, error) {
	l := &Lab{request: q, progress: &progress{w: q.Stderr}, ranOn: map[string][]int{}}
	if q.Out != "" {
		l.Keeper = histories.NewKeeper(q.Folder(), q.Histories)
	}
	launcher, err := q.Launch.open(q.Brokers, l.Say)
	l.launcher = announced{launcher, l.progress}
	return l, err
}

// Begin comes after the request has been checked, and before the first broker starts.
func (l *Lab) Begin(ctx context.Context) error {
	if l.request.Busy != nil {
		l.request.Busy.Lock()
		l.holds = true
	}
	if ctx.Err() != nil {
		return ErrInterrupted
	}
	RemindOfLeftovers(l.Say)
	return nil
}

// Close removes the warm brokers, and the histories that were not committed.
func (l *Lab) Close() {
	l.RemoveWarm()
	if l.Keeper != nil {
		l.Keeper.Close()
	}
	if l.holds {
		l.request.Busy.Unlock()
	}
}

// RemindOfLeftovers tells of what killed runs may have left on attached servers.
func RemindOfLeftovers(say func(string)) {
	for _, notice := range launch.Leftovers() {
		say(notice + " brokerlab clean ends this reminder.")
	}
}

// Say prints a line of progress, or several. It is safe for concurrent use.
func (l *Lab) Say(text string) { l.progress.say(text) }

// BeTerse leaves out from now on what every run would say, for a job that makes many.
func (l *Lab) BeTerse() { l.progress.terse = true }

// KeepWarm has the lab take its brokers from a pool of this size.
func (l *Lab) KeepWarm(size int) *Pool {
	l.pool = NewPool(l.launcher, size, l.Say)
	l.launcher = l.pool
	return l.pool
}

// RemoveWarm ends what KeepWarm began, once no cell runs.
func (l *Lab) RemoveWarm() {
	if l.pool != nil {
		l.sayWhatIsLeft(l.pool.Close())
		l.launcher, l.pool = l.pool.launcher, nil
	}
}

func (l *Lab) sayWhatIsLeft(err error) {
	if err != nil {
		l.Say(err.Error() + "; brokerlab clean removes what is left")
	}
}

// CommitHistories puts the histories that were saved into the output folder.
func (l *Lab) CommitHistories() error {
	if l.Keeper == nil {
		return nil
	}
	saved, err := l.Keeper.Commit()
	if saved > 0 && !l.progress.terse {
		l.Say("Histories and logs are in " + filepath.Join(l.request.Out, histories.Folder))
	}
	return err
}

// RunRepeats runs the cells as often as the request says, and shows how far it is. Each repeat has brokers of its own,
// as what varies may be decided when one boots.
func (l *Lab) RunRepeats(ctx context.Context, cells []run.Cell) ([]report.Result, error) {
	l.progress.begin(len(cells)*l.request.Repeat, !l.request.Verbose)
	defer l.progress.end()
	repeats := make([][]report.Result, len(cells))
	for range l.request.Repeat {
		results, err := l.RunOnce(ctx, cells)
		if err != nil {
			return nil, err
		}
		for i, result := range results {
			repeats[i] = append(repeats[i], result)
		}
	}
	results := make([]report.Result, len(cells))
	for i := range results {
		results[i] = merge.Repeats(repeats[i])
	}
	return results, nil
}

// RunOnce returns a result for each cell, in the cells' order.
func (l *Lab) RunOnce(ctx context.Context, cells []run.Cell) ([]report.Result, error) {
	results := make([]report.Result, len(cells))
	runner := schedule.Runner{Launcher: l.launcher, Done: func(record run.Record) {
		result := l.ResultOf(record)
		results[record.Index] = result
		if l.Keeper != nil {
			l.Keeper.Save(record, result.Verdict == judging.Unexpected || GaveUp(result.Status))
		}
		l.progress.cellDone()
	}}
	runner.Again = func(cells int, why string) {
		l.Say(fmt.Sprintf("Trouble spoiled %d of the cells, which will run again: %s", cells, why))
	}
	if l.request.ShowSteps {
		runner.Watch = l.progress.steps()
	}
	if l.request.Verbose {
		runner.Watch = func(cell run.Cell, history facts.History, event facts.Event) {
			l.Say(fmt.Sprintf("%s on %s %s %9.3fs  %s",
				cell.Scenario.ID, cell.Target, cell.Version, event.At.Seconds(), cell.Secrets().Hide(report.Describe(history, event))))
		}
	}
	l.sayWhatIsLeft(runner.Run(ctx, cells))
	if ctx.Err() != nil {
		return nil, ErrInterrupted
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

// ResultOf judges a cell, and notes the server that it ran on. It is safe for concurrent use.
func (l *Lab) ResultOf(record run.Record) report.Result {
	cell, info := record.Cell, record.Info
	result := report.NewResult(cell.Scenario, cell.Target, cell.Version, record.Shown())
	secrets := cell.Secrets()
	for i, line := range result.Evidence.History {
		result.Evidence.History[i].Text = secrets.Hide(line.Text)
	}
	result.Launcher, result.Command = info.Launcher, CommandOf(cell, l.request.Launch)
	if result.Status == facts.Skipped && !record.Started && l.request.Launch.Launcher != launch.Docker {
		// The same launcher would skip it again, and containers can do all that any launcher can.
		result.Command = CommandOf(cell, Launch{Launcher: launch.Docker})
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

func (l *Lab) noteServer(cell run.Cell, server report.Server) {
	l.mu.Lock()
	defer l.mu.Unlock()
	place := slices.IndexFunc(l.servers, func(s report.Server) bool {
		return s.Broker == server.Broker && s.Version == server.Version && s.Launcher == server.Launcher && maps.Equal(s.Settings, server.Settings)
	})
	if place < 0 {
		place, l.servers = len(l.servers), append(l.servers, server)
		if warning := schedule.Untried(cell.Broker, server.Version); warning != "" {
			l.Say(warning)
		}
	}
	l.ranOn[cell.Scenario.ID] = append(l.ranOn[cell.Scenario.ID], place)
}

// Forget drops a scenario from what [Lab.Servers] counts.
func (l *Lab) Forget(scenarioID string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.ranOn, scenarioID)
}

// Servers lists those that cells have run on.
func (l *Lab) Servers() (servers []report.Server) {
	l.mu.Lock()
	defer l.mu.Unlock()
	places := slices.Concat(slices.Collect(maps.Values(l.ranOn))...)
	slices.Sort(places)
	for _, place := range slices.Compact(places) {
		servers = append(servers, l.servers[place])
	}
	return servers
}
