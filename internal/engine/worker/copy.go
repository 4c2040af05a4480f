package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	contract "github.com/brokerlab/brokerlab/drivers/worker"
	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/engine/relay"
	"github.com/brokerlab/brokerlab/internal/engine/supervise"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/evidence/work"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

const (
	// The pause before a restart doubles, up to the longest, while a program exits without having read its queue.
	shortestRestart = 100 * time.Millisecond
	longestRestart  = time.Second
)

// appCopy is one supervised process of a program, across all of its runs.
type appCopy struct {
	app     *app
	program *Program
	name    string
	number  int // its place among the copies
	actor   facts.Name
	relay   *relay.Relay
	address contract.Address
	output  supervise.Output

	// The app's lock guards the rest.
	run     *appRun // nil between runs
	down    bool    // it will not be started again
	hasRead bool    // in any run
	hadWork bool    // it has had a delivery
	started func()  // lets another copy start
	struck  bool    // its last run ended by a strike
	away    bool    // the history last said that it does not read the queue
	reading map[*appConn]bool
	lines   *work.Lines // nil without a pattern
	owed    map[int]int // by message, this run's acks less its finishes

	sidelined bool // its group has given it other topics' partitions alone
}

// appRun is one life of a process.
type appRun struct {
	*supervise.Process
	began     time.Time
	hasRead   bool
	struck    bool          // by a strike's signal
	signalled bool          // by a step
	outlived  bool          // a connection was still open well after it had ended
	recorded  chan struct{} // closed when its end is in the history
}

func (a *app) addCopy(name string) (err error) {
	c := &appCopy{app: a, program: a.program, name: name, number: len(a.copies), actor: a.cell.Log.Name(name), reading: map[*appConn]bool{}, owed: map[int]int{}}
	taps := a.access.Taps()
	c.relay, err = relay.Listen(a.access.Dial, func(node int) relay.Observer {
		conn := c.newConn(node)
		conn.Tap = taps(node, conn)
		return conn
	})
	if err != nil {
		return err
	}
	c.address = a.access.Address(c.relay.Addr())
	c.output.Secrets = a.cell.Secrets.With(c.address.Secret)
	a.mu.Lock()
	a.copies = append(a.copies, c)
	a.mu.Unlock()
	terms := &facts.Terms{Patience: a.Patience, Once: a.Once, Producer: a.Producer, Output: a.Output, Ledger: a.Ledger != "", Log: a.inLog()}
	joined := facts.Event{Kind: facts.Joined, Actor: c.actor, Queue: a.queue, Detail: a.cell.Log.Detail(facts.Detail{Text: a.Name, Terms: terms})}
	if a.ReportsWork() {
		joined.Value = facts.ReportsWork
	}
	if a.Done != nil {
		c.lines = work.NewLines(a.Done)
	}
	a.cell.Log.Add(joined)
	return nil
}

func (c *appCopy) urlVariable() string {
	names := slices.Sorted(maps.Keys(c.address.Env))
	return strings.Join(slices.DeleteFunc(names, func(name string) bool {
		return c.address.Env[name] != c.address.Values["url"] || slices.Contains(inherited, name)
	}), " or ")
}

// supervise runs the program again and again, until it is to stay down or the cell ends.
func (c *appCopy) supervise() {
	started := c.program.takeStart(c.app.cell.Context)
	defer started()
	c.app.mu.Lock()
	c.started = started
	c.app.mu.Unlock()
	for pause := shortestRestart; ; pause = min(2*pause, longestRestart) {
		run, err := c.start()
		if err != nil {
			_ = c.unfit(fmt.Sprintf("it cannot be started: %v", err)) // that ends the cell
		}
		if run == nil {
			return
		}
		stop := context.AfterFunc(c.app.cell.Context, run.Kill)
		<-run.Done()
		stop()
		if c.recordExit(run) {
			pause = shortestRestart
		}
		if c.app.Queue == "" && run.Succeeded() || poll.Sleep(c.app.cell.Context, pause) != nil { // a script that only declares is done
			return
		}
	}
}

// start runs the program once more, or returns nil if the copy is to stay down. It holds the lock, so that a signal
// cannot miss a run that is just starting.
func (c *appCopy) start() (*appRun, error) {
	c.app.mu.Lock()
	defer c.app.mu.Unlock()
	if c.down {
		return nil, nil
	}
	command, env := c.app.commandLine(c.program, c.address, c.app.service.relayed())
	streams := supervise.Streams{Out: c.line, Err: c.line}
	if p := c.app.producer; p != nil && c == p.sender {
		if err := p.connect(&streams); err != nil {
			return nil, err
		}
		defer func() { _ = streams.In.Close() }() // the sender has its own by then
	}
	process, err := supervise.Start(command, env, streams)
	if err == nil {
		c.run = &appRun{Process: process, began: time.Now(), recorded: make(chan struct{})}
	}
	return c.run, err
}

// recordExit records the end of a run, and reports whether that run had read the queue.
func (c *appCopy) recordExit(run *appRun) bool {
	a := c.app
	defer close(run.recorded)
	// Its last acks are still on their way through the relay.
	limit := time.Second
	a.mu.Lock()
	if run.struck {
		limit = calls.AttemptTimeout
	}
	a.mu.Unlock()
	ctx, cancel := context.WithTimeout(a.cell.Context, limit)
	defer cancel()
	err := poll.Until(ctx, calls.UpTo(calls.HistoryPause), func() (bool, error) {
		working, _ := c.relay.Open()
		return working == 0, nil
	})
	c.runEnded()
	a.mu.Lock()
	run.outlived, c.struck = err != nil, run.struck
	a.add(facts.Event{Kind: facts.Exited, Actor: c.actor, Flag: !c.down && c.hasRead, Detail: a.cell.Log.Detail(facts.Detail{Text: run.Status()})})
	c.run, a.exited = nil, a.exited || !c.down && a.couldReport
	clear(c.owed)
	tooSoon, hasRead := !c.hasRead && !c.down, run.hasRead
	failed := a.Queue == "" && !c.down && !run.struck && !run.signalled && !run.Succeeded()
	a.mu.Unlock()
	switch {
	case tooSoon && a.Queue == "":
		_ = c.unfit(fmt.Sprintf("it ended (%s) before it connected to the address in %s", run.Status(), c.urlVariable())) // that ends the cell
	case failed:
		_ = c.unfit(fmt.Sprintf("it failed (%s)", run.Status()))
	case tooSoon && a.Producer:
		_ = c.unfit(fmt.Sprintf("it ended (%s) before it had published a message", run.Status()))
	case tooSoon:
		_ = c.unfit(fmt.Sprintf("it ended (%s) before it read the queue %s", run.Status(), a.Queue)) // that ends the cell
	}
	return hasRead
}

// NotStarted is what [Program.Unfit] hears of a program that never came to read its queue.
type NotStarted struct{ error }

func (c *appCopy) unfit(why string) error { return c.app.unfit(c.name, why, &c.output) }

// unfit ends the cell, because one of the app's programs cannot be tried at all. It returns the cause of that end. The
// output is nil if the program has not run.
func (a *app) unfit(program, why string, output *supervise.Output) error {
	a.mu.Lock()
	text := fmt.Sprintf("the lab cannot try %s: %s.", program, why)
	notStarted := slices.ContainsFunc(a.copies, func(c *appCopy) bool { return !c.hasRead })
	if notStarted || program == a.Sender {
		text = strings.Join(append([]string{text}, a.remarks...), " ")
	}
	a.mu.Unlock()
	text = a.cell.Secrets.Hide(text)
	if output != nil {
		text = output.Secrets.Hide(text)
		if lines := output.Lines(); len(lines) > 0 {
			text += "\nIts output:\n  " + strings.Join(lines, "\n  ")
		} else {
			text += " It printed nothing."
		}
	}
	err := calls.Mistake{Err: errors.New(text)}
	switch {
	case a.cell.Context.Err() != nil || a.program.Unfit == nil:
	case notStarted:
		a.program.Unfit(NotStarted{err})
	default:
		a.program.Unfit(err)
	}
	a.cell.Fail(err)
	return context.Cause(a.cell.Context)
}

// noteOutput puts the output into the evidence, in pieces that a report keeps whole.
func (c *appCopy) noteOutput(around []time.Duration) {
	const pieceBytes = 900
	lines := c.output.Lines(around...)
	if len(lines) == 0 {
		c.app.cell.Note(facts.OutputNote + c.name + " was empty.")
	}
	for part := 1; len(lines) > 0; part++ {
		note := fmt.Sprintf("%s%s, part %d:\n%s", facts.OutputNote, c.name, part, lines[0])
		for lines = lines[1:]; len(lines) > 0 && len(note)+len(lines[0]) < pieceBytes; lines = lines[1:] {
			note += "\n" + lines[0]
		}
		c.app.cell.Note(note)
	}
}

// endCopies returns when the runs that it found have ended.
func endCopies(copies []*appCopy, how scenario.Signal) error {
	runs := make([]*appRun, len(copies))
	for i, c := range copies {
		runs[i] = c.signal(how)
	}
	began := time.Now()
	for i, c := range copies {
		if runs[i] != nil {
			c.awaitEnd(runs[i], began)
		}
		if !how.Restart {
			c.relay.Close()
		}
	}
	for _, c := range copies {
		if err := c.app.leave(); err != nil {
			return err
		}
	}
	return nil
}

// awaitEnd returns when the end of a run that has had a signal is in the history.
func (c *appCopy) awaitEnd(run *appRun, signalled time.Time) {
	cell := c.app.cell
	overdue, cancel := context.WithDeadline(cell.Context, signalled.Add(c.app.Grace))
	defer cancel()
	select {
	case <-run.Done():
	case <-overdue.Done():
		run.Kill()
		if cell.Context.Err() == nil {
			cell.Note(fmt.Sprintf("%s was still running %v after SIGTERM, and was killed.", c.name, c.app.Grace))
		}
	}
	<-run.recorded
}

func (c *appCopy) signal(how scenario.Signal) *appRun {
	c.app.mu.Lock()
	defer c.app.mu.Unlock()
	if c.run != nil {
		c.run.signalled = true
	}
	c.down = !how.Restart
	switch {
	case c.run == nil:
	case how.Kill:
		c.run.Kill()
	default:
		c.run.Terminate()
	}
	return c.run
}
