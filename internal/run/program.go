package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/secret"
)

// Program is a user's own worker. Several cells may run it at once.
type Program struct {
	Command []string
	Secrets secret.Mask // of its arguments and its environment
	// Unfit, if set, hears that a cell has ended because the program cannot be tried at all. It is called concurrently.
	Unfit func(error)

	turn chan struct{} // if not nil, it is held by the one cell that runs the program

	matched atomic.Bool // in some cell, a line of its output has said that a message is finished
}

// OneAtATime makes the cells that run the program take turns. They must not meet a fault together.
func (p *Program) OneAtATime() { p.turn = make(chan struct{}, 1) }

// takeTurns waits until the cell may run its programs.
func (s *script) takeTurns(ctx context.Context) (release func()) {
	var held []chan struct{}
	for _, name := range slices.Sorted(maps.Keys(s.Programs)) {
		if turn := s.Programs[name].turn; turn != nil {
			select {
			case turn <- struct{}{}:
				held = append(held, turn)
			case <-ctx.Done():
			}
		}
	}
	return func() {
		for _, turn := range held {
			<-turn
		}
	}
}

// checkApps says why the programs of a cell cannot run, if that is known without a broker.
func (s *script) checkApps(name string) error {
	apps := s.Scenario.Apps(s.Target)
	if len(apps) == 0 {
		return nil
	}
	for _, app := range apps {
		if s.Programs[app.Name] == nil {
			return drivers.Skipped(fmt.Sprintf("The app %s has no command; compare takes it as --app %[1]s=COMMAND.", app.Name))
		}
	}
	driver, ok := s.Broker.Driver.(drivers.AppDriver)
	if !ok {
		return drivers.Skipped(fmt.Sprintf("The driver of %s cannot let a program in.", s.Target))
	}
	_, err := driver.SupportsApps(s.cell(name))
	return err
}
