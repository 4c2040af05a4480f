package run

import (
	"cmp"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/scenario"
)

// script is a cell made ready to run.
type script struct {
	Cell
	index         int
	steps         []scenario.Step
	plan          drivers.Plan
	members       map[int][]drivers.Consumer // by the index of a consumer or fetch step
	faults        []scenario.Step
	pauses        time.Duration // roughly how long it will spend waiting for time to pass
	numberings    []numbering   // of the publish and request steps, in order
	timeLabels    []string      // of the steps from whose beginning a consumer starts
	shortestTimer time.Duration // of those that a stall could make run out too early
	spoiled       []string      // why each earlier try does not count
	names         []string      // a namespace for each time that it runs
}

func prepare(index int, cell Cell) *script {
	s := &script{Cell: cell, index: index, steps: cell.Scenario.StepsFor(cell.Target), members: map[int][]drivers.Consumer{}, shortestTimer: longStall}
	places, numbered := map[string]int{}, 0
	for i, step := range s.steps {
		switch do := step.Do.(type) {
		case scenario.Queue:
			s.plan.Queues = append(s.plan.Queues, do.Queue)
			s.timers(do.Expires, do.AckTimeout, orZero(do.TTL))
		case scenario.Consumer:
			for _, name := range do.Names {
				member := do.Consumer
				member.Name, member.Index = name, places[do.Queue]
				places[do.Queue]++
				s.members[i] = append(s.members[i], member)
			}
			s.plan.Consumers = append(s.plan.Consumers, s.members[i]...)
			s.timers(do.Work)
			s.timeLabels = append(s.timeLabels, do.FromLabel)
		case scenario.Fetch:
			s.plan.Fetches = append(s.plan.Fetches, do.Consumer)
		case scenario.Publish:
			s.numberings = append(s.numberings, numbering{numbered + 1, do})
			numbered += do.Count
			if do.Request {
				s.plan.Requests = append(s.plan.Requests, do.Publishing)
			} else {
				s.plan.Publishings = append(s.plan.Publishings, do.Publishing)
			}
			s.timers(do.Timeout, orZero(do.TTL))
		case scenario.API:
			s.plan.Calls = append(s.plan.Calls, do.Call)
			s.timers(do.Within)
		case scenario.Await:
			s.timers(do.Within)
		case scenario.Wait:
			s.timers(do.For)
		case scenario.Fault:
			s.faults = append(s.faults, step)
		}
	}
	s.plan.Topology = cell.Scenario.Topology
	s.plan.Settings = len(cell.Scenario.Settings[cell.Broker.Name]) > 0
	s.plan.Faults = len(s.faults) > 0
	s.plan.Timed = cell.Scenario.Rounds > 0 || slices.Contains(cell.Scenario.Tags, "cost")
	return s
}

func (s *script) timers(times ...time.Duration) {
	for _, d := range times {
		if s.pauses += d; d > 0 {
			s.shortestTimer = min(s.shortestTimer, d)
		}
	}
}

// cell describes one of the script's runs to a driver.
func (s *script) cell(name string) drivers.Cell {
	return drivers.Cell{Name: name, Target: s.Target, Plan: s.plan}
}

func (s *script) upgradeOf(fault scenario.Fault) string { return cmp.Or(fault.To, s.Upgrade) }

func orZero(d *time.Duration) time.Duration {
	if d == nil {
		return 0
	}
	return *d
}

// PlanOf returns all that a cell will ask of its driver.
func PlanOf(cell Cell) drivers.Plan { return prepare(0, cell).plan }
