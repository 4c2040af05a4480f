// Package worker runs a team's own programs in a cell. It supervises their copies, reads their traffic through a relay,
// makes the messages that they are fed, strikes them in mid-work, and records all of that in the cell's history.
package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/brokerlab/brokerlab/drivers"
	contract "github.com/brokerlab/brokerlab/drivers/worker"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/secret"
)

// Cell is what programs need of the cell that they run in.
type Cell struct {
	Name     CellName
	Programs map[string]*Program // by name
	Secrets  secret.Mask
	Faults   bool // its nodes will be harmed

	Context context.Context         // ends with the cell
	Fail    context.CancelCauseFunc // ends the cell from any goroutine
	Go      func(func())            // starts a goroutine that the cell waits for, before [Apps.Close]
	Persist func(context.Context, func(context.Context) error) error

	Log  *facts.Log
	Note func(string)

	NumberIn func(body []byte) int               // finds the number in a body of the lab's, or gives 0
	Describe func(*drivers.Delivery) facts.Event // as the lab's own consumers record a delivery
}

// CellName tells a cell from the others.
type CellName struct{ Scenario, Target, Version string }

// Apps are the programs of one cell. Only the goroutine that takes the steps calls its methods.
type Apps struct {
	cell *Cell
	all  []*app
}

// Result is how a step went.
type Result struct {
	Mishap error // makes the step not ok, and the scenario goes on
	Reply  facts.Value
}

// New returns the programs of a cell, of which none has started.
func New(cell Cell) *Apps { return &Apps{cell: &cell} }

func (s *Apps) named(name string) *app {
	return s.all[slices.IndexFunc(s.all, func(a *app) bool { return a.Name == name })]
}

// Reading returns the access of the program that reads a queue, or nil.
func (s *Apps) Reading(queue string) contract.Access {
	if i := slices.IndexFunc(s.all, func(a *app) bool { return a.Queue == queue }); i >= 0 {
		return s.all[i].access
	}
	return nil
}

func (s *Apps) copies() (copies []*appCopy) {
	for _, a := range s.all {
		copies = append(copies, a.copies...)
	}
	return copies
}

// running lists the copies that go by a name, their own or their app's. Only the steps change which are down.
func (s *Apps) running(name string) []*appCopy {
	return slices.DeleteFunc(s.copies(), func(c *appCopy) bool { return c.down || c.app.Name != name && c.name != name })
}

// Runs reports whether a name is that of an app or a copy that has not been ended for good.
func (s *Apps) Runs(name string) bool { return len(s.running(name)) > 0 }

// Actors lists the names by which the history knows the copies.
func (s *Apps) Actors() (actors []facts.Name) {
	for _, c := range s.copies() {
		actors = append(actors, c.actor)
	}
	return actors
}

// Signal serves the steps crash and stop.
func (s *Apps) Signal(do scenario.Signal) error { return endCopies(s.running(do.Name), do) }

// Sever serves the steps cut and stall.
func (s *Apps) Sever(do scenario.Sever) { sever(s.running(do.Name), do.Silent) }

func sever(copies []*appCopy, silent bool) {
	for _, c := range copies {
		harm := c.relay.Cut
		if silent {
			harm = c.relay.Stall
		}
		if harm() == 0 {
			c.app.cell.Note(c.name + " had no connection when it was to be cut or stalled.")
		}
	}
}

// Heal ends every stall.
func (s *Apps) Heal() {
	for _, c := range s.copies() {
		c.relay.Heal()
	}
}

// AwaitRest returns when each program is at rest, or gets no further.
func (s *Apps) AwaitRest() error {
	for _, a := range s.all {
		if err := a.awaitRest(); err != nil {
			return err
		}
	}
	return nil
}

// Events counts what the programs have added to the history.
func (s *Apps) Events() int { return s.sum((*app).eventsAdded) }

// Progress grows whenever something happens to a message for the first time.
func (s *Apps) Progress() int { return s.sum((*app).progressMade) }

func (s *Apps) sum(count func(*app) int) (sum int) {
	for _, a := range s.all {
		sum += count(a)
	}
	return sum
}

// TurnAway takes the error that ended the cell. If the broker refused its set-up before any program started, they are told.
func (s *Apps) TurnAway(err error) {
	if !calls.IsRefusal(err) || len(s.all) > 0 {
		return
	}
	for _, program := range s.cell.Programs {
		if program.Unfit != nil {
			program.Unfit(errors.New(s.cell.Secrets.Hide("the broker refused the queue that the program is to read: " + calls.Failed(err).Reason + ".")))
		}
	}
}

// Close frees the relays and keeps the output, once the cell's goroutines have ended.
func (s *Apps) Close() {
	for _, a := range s.all {
		a.close()
	}
}
