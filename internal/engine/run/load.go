package run

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/topology"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
	"github.com/brokerlab/brokerlab/internal/language/teamfiles"
)

func init() {
	define(operation[scenario.Load]{
		reroutes: true,
		subject:  func(do scenario.Load) string { return do.File },
		plan: func(s *script, _ int, do scenario.Load) {
			if s.plan.Live = true; do.Broker == s.Broker.Name {
				s.plan.Loads = append(s.plan.Loads, do.Load)
			}
		},
		take: (*cellRun).load,
	})
	define(operation[scenario.Probe]{
		subject: func(do scenario.Probe) string { return string(do.What) },
		plan: func(s *script, _ int, do scenario.Probe) {
			s.plan.Probe, s.sharesFaults = cmp.Or(s.plan.Probe, do.What), true // one restart serves every vhost
		},
		take: (*cellRun).probe,
	})
}

// checkLoads skips a cell that would load another broker's files.
func (s *script) checkLoads() error {
	for _, step := range s.steps {
		if do, loads := step.Do.(scenario.Load); loads && do.Broker != s.Broker.Name {
			return drivers.Skipped(fmt.Sprintf("%s is a file for %s.", do.File, do.Broker))
		}
	}
	return nil
}

// LoadReply is the reply of a load step.
type LoadReply struct {
	topology.Loaded
	Vhost     string            `json:"vhost"`
	QueueType string            `json:"queue_type"`
	Claims    []teamfiles.Claim `json:"claims,omitempty"`
}

// load sets up all that the broker takes, and then ends as refused if it did not take all.
func (t *cellRun) load(_ int, do scenario.Load) (end stepResult, err error) {
	loaded, err := t.extras.Load(t.ctx, do.Load)
	if err != nil {
		return end, err
	}
	for _, what := range loaded.LeftOut {
		t.evidence.Note("Left out: " + what + ".")
	}
	for _, change := range loaded.Changed {
		t.evidence.Note(change)
	}
	if end.reply, err = asReply(LoadReply{loaded, do.Namespace, do.QueueType, do.Claims}); err == nil && loaded.Refused != nil {
		first := loaded.Refused[0]
		err = &drivers.Refusal{Code: first.Code, Words: fmt.Sprintf("%s (of the %s %s)", first.Words, first.Kind, first.Name)}
	}
	return end, err
}

func (t *cellRun) probe(index int, do scenario.Probe) (end stepResult, err error) {
	seen, err := t.extras.Probe(t.ctx, do.What, func(doing string) {
		t.log.Add(facts.Event{Kind: facts.StepBegan, N: int32(index + 1), Detail: t.log.Detail(facts.Detail{Text: "probe: " + doing})})
	})
	if err == nil {
		end.reply, err = asReply(seen)
	}
	return end, err
}

func asReply[T any](value T) (facts.Value, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return facts.ParseValue(text)
}
