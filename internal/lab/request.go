// Package lab takes a request to run scenarios, and gives back a report. The command line, the Go API and every job
// that starts a broker go through it.
//
// [Run] does the whole of that. A job that runs cells in an order of its own takes the parts: [Request.Plan] lists the
// cells, a [Lab] runs them, and [Request.Conclude] reviews, prints and writes the report.
package lab

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/worker"
	"github.com/brokerlab/brokerlab/internal/language/catalogue"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/output/report"
)

// Request is what to run, and where its results go. Errors call its fields by the flags that set them.
type Request struct {
	Brokers   []drivers.Broker
	Selection catalogue.Selection
	Versions  map[string][]string // by broker, as given; a broker with no entry runs at its default version
	Launch    Launch
	Repeat    int           // at least 1
	Shard     *report.Shard // nil is the whole run

	Programs   map[string]*worker.Program // by name, what the app steps run
	Dependency string                     // the HOST:PORT of a service that they need

	Baseline, Accept string // the files of the [Gate]; each may be empty
	// Selects, if set, says which of the baseline's cells the run was meant to have, where its arguments do not.
	Selects func(scenario, target string) bool

	Out       string   // the output folder; with none, nothing is written
	Inputs    []string // files and folders that the job reads, and so must not replace
	Histories bool     // save those of all cells, and not only of the troubled ones
	Leads     []Lead

	Stdout, Stderr io.Writer // for results, and for progress
	Full           bool      // print every answer, however many scenarios ran
	Verbose        bool      // print each event as it happens
	ShowSteps      bool      // say what each cell is doing, once the run has taken a while

	// Busy, if set, is held for as long as there may be a broker to remove.
	Busy sync.Locker

	// The rest is for a job that writes scenarios.

	Written bool                     // it is not the user who names them
	Amend   func(*scenario.Scenario) // if set, it gives each what its file must not hold
	// More, if set, is shown the report after each round of cells, from round 0. It returns the files of further
	// scenarios, which run on the same brokers, or none to end the run.
	More func(soFar *report.Report, round int) (paths []string, err error)
}

// Check finds the mistakes that do not depend on the scenarios.
func (q Request) Check(targets []string) error {
	_, err := q.versionsToRun(targets)
	if q.Repeat < 1 {
		err = errors.Join(err, fmt.Errorf("--repeat must be at least 1, not %d", q.Repeat))
	}
	if q.Histories && q.Out == "" {
		err = errors.Join(err, errors.New("--histories needs --out DIR, the folder to save them in"))
	}
	return err
}
