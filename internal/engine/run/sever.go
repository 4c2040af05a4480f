package run

import (
	"context"
	"slices"

	"github.com/brokerlab/brokerlab/internal/engine/relay"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

func init() {
	define(operation[scenario.Sever]{
		reroutes: true,
		subject:  func(do scenario.Sever) string { return do.Name },
		take: func(t *cellRun, index int, do scenario.Sever) (stepResult, error) {
			return stepResult{}, t.sever(index, do)
		},
	})
}

// sever serves the steps cut and stall.
func (t *cellRun) sever(index int, do scenario.Sever) error {
	if t.apps.Runs(do.Name) {
		t.recordFault(index, do.Name)
		t.apps.Sever(do)
		return nil
	}
	harm := (*consumer).cut
	if do.Silent {
		if harm = (*consumer).suspend; !slices.ContainsFunc(t.steps[index:], endsStalls) {
			return t.eachNamed(do.Name, (*consumer).stallForGood)
		}
	}
	t.recordFault(index, do.Name)
	for _, c := range t.consumers {
		if !c.gone && c.heal == nil && (c.options.Name == do.Name || c.group == do.Name) {
			c.severed.Store(true)
			if err := harm(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// recordFault marks the start of a step that harms a client, from which an outage counts.
func (t *cellRun) recordFault(index int, client string) {
	t.log.Add(facts.Event{Kind: facts.Fault, Actor: t.log.Name(t.steps[index].Word + " " + client)})
}

// endsStalls reports whether a step is a heal that chooses no node.
func endsStalls(step scenario.Step) bool {
	do, isFault := step.Do.(scenario.Fault)
	return isFault && do.Kind == facts.Heal && do.Nodes == nil && do.LeaderOf == ""
}

// cut returns when the consumer has a new connection, or none can be had.
func (c *consumer) cut() error {
	if l := c.link.Load(); l != nil {
		l.check(relay.ErrCut)
	}
	c.idle()
	return context.Cause(c.t.ctx)
}

func (c *consumer) suspend() error {
	l := c.link.Load()
	if l == nil {
		return nil
	}
	extras := l.extras()
	if extras.Suspend == nil || extras.Heal == nil {
		return c.t.unserved("stall", "SubscriptionExtras.Suspend and Heal")
	}
	c.heal = extras.Heal
	err := c.goodbye(extras.Suspend)
	c.t.log.Add(facts.Event{Kind: facts.Crashed, Actor: c.name, Flag: true})
	return err
}

// healStalls ends what was done to the cell's clients.
func (t *cellRun) healStalls() {
	t.apps.Heal()
	for _, c := range t.consumers {
		if c.heal != nil {
			t.log.Add(facts.Event{Kind: facts.Reconnected, Actor: c.name, Flag: true})
			c.heal()
			c.heal = nil
		}
	}
}
