package run

import (
	"cmp"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/engine/lastread"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// script is a cell made ready to run.
type script struct {
	Cell
	steps          []scenario.Step
	plan           drivers.Plan
	members        map[int][]drivers.Consumer // by the index of a consumer or fetch step
	faults         []scenario.Step
	sharesFaults   bool            // it may meet its faults together with other scenarios that have the same
	pauses         time.Duration   // roughly how long it will spend waiting for time to pass
	numberings     []numbering     // of the publish and request steps, in order
	timeLabels     []string        // of the steps from whose beginning a consumer starts
	timers         []time.Duration // all that a stall could upset
	feeds          bool            // it has a feed step
	countsAttempts bool            // a handler needs to know the attempt at once
}

func prepare(cell Cell) *script {
	s := &script{Cell: cell, steps: cell.Scenario.StepsFor(cell.Target), members: map[int][]drivers.Consumer{}}
	for i, step := range s.steps {
		operationOf(step).plan(s, i, step.Do)
		s.plan.Words = append(s.plan.Words, step.Words...)
		if len(step.Native[cell.Target]) > 0 {
			s.timer(hiddenTimer)
		}
	}
	s.planCounters(lastread.NeedsOf(cell.Scenario).Exprs...)
	slices.Sort(s.plan.Words)
	s.plan.Words = slices.Compact(s.plan.Words)
	s.plan.Topology, s.plan.Timed = cell.Scenario.Topology, cell.Scenario.Timed
	s.plan.Settings = len(cell.Scenario.Settings[cell.Broker.Name]) > 0
	// For the trial of a restart, a load puts off every timer of its own.
	if s.plan.Settings || len(s.plan.Calls) > 0 || len(s.plan.Loads) > 0 && s.plan.Probe != topology.ProbeRestart {
		s.timer(hiddenTimer)
	}
	s.timer(clientTimer)
	if s.feeds && len(s.plan.Consumers)+len(s.plan.Fetches) == 0 {
		// A program is judged by what the wire shows, whenever that comes. Only a stall of seconds can use up its patience.
		s.timers = []time.Duration{programTimer}
	}
	s.timer(cell.Scenario.Timeout)
	return s
}

func (s *script) planConsumers(index int, do scenario.Consumer) {
	place := 0
	for _, earlier := range s.plan.Consumers {
		if earlier.Queue == do.Queue {
			place++
		}
	}
	for i, name := range do.Names {
		member := do.Consumer
		member.Name, member.Index = name, place+i
		s.members[index] = append(s.members[index], member)
	}
	s.plan.Consumers = append(s.plan.Consumers, s.members[index]...)
	s.waits(do.Work)
	s.timer(do.KeepAlive)
	s.planActions(do.OnMessage)
	if do.FromLabel != "" {
		s.timeLabels = append(s.timeLabels, do.FromLabel)
		s.pauses += 5 * time.Second // a broker may take that long to tell the time
	}
}

func (s *script) planActions(actions []scenario.Action) {
	s.countsAttempts = s.countsAttempts || slices.ContainsFunc(actions, func(a scenario.Action) bool { return a.If != nil })
	for _, a := range scenario.Leaves(actions) {
		s.countsAttempts = s.countsAttempts || a.Delays != nil
		s.waits(a.Delays...)
	}
}

func (s *script) planPublish(_ int, do scenario.Publish) {
	first := 1
	if last := len(s.numberings) - 1; last >= 0 {
		first = s.numberings[last].first + s.numberings[last].Count
	}
	s.numberings = append(s.numberings, numbering{first, do})
	if do.Request {
		s.plan.Requests = append(s.plan.Requests, do.Publishing)
	} else {
		s.plan.Publishings = append(s.plan.Publishings, do.Publishing)
	}
	s.waits(do.Timeout, orZero(do.TTL))
}

func (s *script) timersOf(q drivers.Queue) {
	s.waits(q.Expires, q.AckTimeout, orZero(q.TTL))
	s.waits(q.Backoff...)
}

// supported says why a cell cannot run, if that is known without a broker. What the protocol lacks comes first.
func (s *script) supported(name string) error {
	if reason := s.Scenario.Skips[s.Target]; reason != "" {
		return drivers.Skipped(reason)
	}
	return cmp.Or(s.checkApps(name), s.checkLoads(), s.Broker.Driver.Supports(s.cell(name)), s.checkWords())
}

// waits notes times that the scenario may wait out. It cannot wait out one that is longer than its own timeout.
func (s *script) waits(times ...time.Duration) {
	for _, d := range times {
		s.timer(d)
		if d < s.Scenario.Timeout {
			s.pauses += d
		}
	}
}

// limit notes the most that a step may wait, which is set far above what it should take.
func (s *script) limit(d time.Duration) {
	s.timer(d)
	s.pauses += d / 10
}

func (s *script) timer(d time.Duration) {
	if d > 0 && !slices.Contains(s.timers, d) {
		s.timers = append(s.timers, d)
	}
}

// cell describes one of the script's runs to a driver.
func (s *script) cell(name string) drivers.Cell {
	return drivers.Cell{Name: name, Target: s.Target, Plan: s.plan}
}

func orZero(d *time.Duration) time.Duration {
	if d == nil {
		return 0
	}
	return *d
}

// UpgradeOf returns the version that an upgrade step leads to.
func (c Cell) UpgradeOf(fault scenario.Fault) string { return cmp.Or(fault.To, c.Upgrade) }

// Outline is what is known of a cell before it runs.
type Outline struct {
	Plan         drivers.Plan     // all that it will ask of its driver
	Faults       []scenario.Fault // in order
	SharesFaults bool             // it may meet them together with other scenarios that have the same
	Pauses       time.Duration    // roughly how long it will spend waiting for time to pass
}

// OutlineOf works out a cell's outline from its steps.
func OutlineOf(cell Cell) Outline {
	s := prepare(cell)
	return Outline{Plan: s.plan, Faults: s.faultsOf(), SharesFaults: s.sharesFaults, Pauses: s.pauses}
}

// Check says why a cell cannot run, if that is known without a broker.
func Check(cell Cell) error { return prepare(cell).supported("") }
