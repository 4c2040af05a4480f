package worker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	contract "github.com/brokerlab/brokerlab/drivers/worker"
	"github.com/brokerlab/brokerlab/internal/base/poll"
	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/engine/supervise"
)

// ledgerTries is how often a ledger may fail in a row, as it does while the program holds a lock on its table.
const ledgerTries = 5

// runLedger counts how often the app's ledger prints each number. It returns nil if the app has none.
func (a *app) runLedger() (counts map[int]int, err error) {
	if a.Ledger == "" {
		return nil, nil
	}
	command, env := a.commandLine(a.cell.Programs[a.Ledger], contract.Address{}, a.program.Dependency)
	tries := 0
	err = poll.Until(a.cell.Context, poll.Doubling(calls.RetryPause, time.Second), func() (bool, error) {
		counts = map[int]int{}
		output := supervise.Output{Secrets: a.cell.Secrets}
		keep := func(text string) { output.Add(a.cell.Log.Now(), text) }
		process, err := supervise.Start(command, env, supervise.Streams{Err: keep, Out: func(text string) {
			if n, err := strconv.Atoi(strings.TrimSpace(text)); err == nil {
				counts[n]++
			} else {
				keep(text)
			}
		}})
		if err != nil {
			return false, a.unfit(a.Ledger, fmt.Sprintf("it cannot be started: %v", err), nil)
		}
		ctx, cancel := context.WithTimeout(a.cell.Context, a.StartWithin)
		defer cancel()
		defer context.AfterFunc(ctx, process.Kill)()
		<-process.Done()
		tries++
		switch {
		case process.Succeeded():
			return true, nil
		case ctx.Err() != nil:
			return false, a.unfit(a.Ledger, fmt.Sprintf("it did not end within %v", a.StartWithin), &output)
		case tries == ledgerTries:
			return false, a.unfit(a.Ledger, fmt.Sprintf("it failed %d times in a row, last with %s", tries, process.Status()), &output)
		}
		return false, nil
	})
	return counts, err
}

// readLedger records what is new in the app's ledger, if it has one.
func (a *app) readLedger() error {
	counts, err := a.runLedger()
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, n := range slices.Sorted(maps.Keys(a.messages)) {
		for m := a.messages[n]; n != 0 && m.listed < counts[n]; m.listed++ {
			a.copies[0].finish(n)
		}
	}
	return nil
}
