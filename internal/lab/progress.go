package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	pretty "github.com/jedib0t/go-pretty/v6/progress"
	"golang.org/x/term"

	"github.com/brokerlab/brokerlab/internal/engine/launch"
	"github.com/brokerlab/brokerlab/internal/engine/run"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/output/render"
)

// progressLines is how often a run that is not on a terminal says how far it is.
const progressLines = 10

// progress tells a person how a run is going. It is safe for concurrent use.
type progress struct {
	w     io.Writer
	terse bool // leave out what every run would say

	mu          sync.Mutex
	done, total int
	bar         pretty.Writer // nil unless a bar is on a terminal
	tracker     *pretty.Tracker
	drawn       sync.WaitGroup
}

// say prints a line, or several. They may hold a broker's words.
func (p *progress) say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for line := range strings.SplitSeq(text, "\n") {
		if p.bar != nil {
			p.bar.Log("%s", render.Plain(line))
		} else {
			fmt.Fprintln(p.w, render.Plain(line))
		}
	}
}

// begin expects a number of cells, and shows a bar if it may and can. The caller must call end.
func (p *progress) begin(total int, bar bool) {
	if p.terse {
		total = 0
	}
	p.done, p.total = 0, total
	if file, ok := p.w.(*os.File); !bar || total == 0 || !ok || !term.IsTerminal(int(file.Fd())) {
		return
	}
	p.tracker = &pretty.Tracker{Message: fmt.Sprintf("Running %d cells", total), Total: int64(total)}
	p.bar = pretty.NewWriter()
	p.bar.SetOutputWriter(p.w)
	p.bar.SetAutoStop(true)
	p.bar.SetUpdateFrequency(100 * time.Millisecond)
	p.bar.SetTrackerPosition(pretty.PositionRight)
	p.bar.Style().Options.TimeInProgressPrecision = time.Second
	p.bar.Style().Options.TimeDonePrecision = 100 * time.Millisecond
	p.bar.AppendTracker(p.tracker)
	p.drawn.Go(p.bar.Render)
}

func (p *progress) cellDone() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	switch {
	case p.bar != nil:
		// The bar stops drawing when it is full, and there may be more to say until end.
		p.tracker.SetValue(int64(min(p.done, p.total-1)))
	case p.total > 0 && p.done*progressLines/p.total > (p.done-1)*progressLines/p.total:
		fmt.Fprintf(p.w, "%d of %d cells done\n", p.done, p.total)
	}
}

func (p *progress) end() {
	if p.bar == nil {
		return
	}
	if p.done < p.total {
		p.tracker.MarkAsErrored()
	} else {
		p.tracker.SetValue(int64(p.total))
	}
	p.drawn.Wait()
	p.bar = nil
}

// announced is a launcher that says when each broker is ready.
type announced struct {
	launch.Launcher
	progress *progress
}

func (a announced) Start(ctx context.Context, spec launch.Spec) (launch.Cluster, error) {
	began := time.Now()
	cluster, err := a.Launcher.Start(ctx, spec)
	if err == nil && (!a.progress.terse || spec.Broker.Recipe.AnyCell && cluster.Server().Attached == nil) {
		how := cluster.Info().Launcher
		if nodes := spec.Topology.Size(); nodes > 1 {
			how += fmt.Sprintf(", %d nodes", nodes)
		}
		a.progress.say(fmt.Sprintf("%s %s is ready after %.1f s (%s)", spec.Broker.Title, cluster.Server().Version, time.Since(began).Seconds(), how))
	}
	return cluster, err
}

// stepPause is the least time between two lines on what cells are doing, and so a quick run has none.
const stepPause = 3 * time.Second

// steps returns a watcher of events that now and then names the step that a cell has begun.
func (p *progress) steps() func(run.Cell, facts.History, facts.Event) {
	var last atomic.Int64
	return func(cell run.Cell, history facts.History, event facts.Event) {
		before, now := last.Load(), time.Now().UnixNano()
		if event.Kind == facts.StepBegan && time.Duration(now-before) > stepPause && last.CompareAndSwap(before, now) && before != 0 {
			p.say(fmt.Sprintf("%s on %s: %s", cell.Scenario.ID, cell.Version, history.Detail(&event).Text))
		}
	}
}
