package run

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/brokerlab/brokerlab/internal/engine/calls"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
	"github.com/brokerlab/brokerlab/internal/language/expression"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

// answers are the facts and figures of a cell, which are worked out from its history alone.
type answers struct {
	cell           *Cell
	facts, figures map[string]facts.Value
	note           func(string)
}

func newAnswers(cell *Cell, note func(string)) *answers {
	return &answers{cell: cell, facts: map[string]facts.Value{}, figures: map[string]facts.Value{}, note: note}
}

func (a *answers) env(history facts.History) expression.Env {
	return expression.Env{History: history, Target: a.cell.Target, Version: a.cell.Version, Facts: a.facts}
}

// take serves a step with the word record or measure.
func (a *answers) take(ctx context.Context, history facts.History, word string, named []scenario.Named) error {
	if word == "measure" {
		a.takeFigures(ctx, history, named)
		return nil
	}
	return a.takeFacts(ctx, history, named)
}

// takeLast takes what a scenario asks for at its end.
func (a *answers) takeLast(ctx context.Context, history facts.History) error {
	if err := a.takeFacts(ctx, history, a.cell.Scenario.Observe); err != nil {
		return err
	}
	a.takeFigures(ctx, history, a.cell.Scenario.Measure)
	seen := facts.Observation{Status: facts.Observed, Facts: a.facts, Figures: a.figures}
	if err := a.cell.Scenario.CheckConditions(a.cell.Target, a.cell.Version, seen); err != nil {
		return calls.Mistake{Err: err}
	}
	return nil
}

func (a *answers) takeFacts(ctx context.Context, history facts.History, named []scenario.Named) error {
	for _, fact := range named {
		value, err := fact.Expr.Eval(ctx, a.env(history))
		if untold, ok := errors.AsType[facts.Untold](err); ok {
			return untold
		} else if err != nil {
			return calls.Mistake{Err: fmt.Errorf("working out %s: %w", fact.Name, err)}
		}
		a.facts[fact.Name] = value
	}
	return nil
}

func (a *answers) takeFigures(ctx context.Context, history facts.History, named []scenario.Named) {
	env := a.env(history)
	env.Facts = maps.Clone(a.facts)
	maps.Copy(env.Facts, a.figures)
	for _, figure := range named {
		value, err := figure.Expr.Eval(ctx, env)
		if errors.Is(err, expression.ErrNullOperand) {
			a.note(fmt.Sprintf("The figure %s has no value, as what it measures did not happen.", figure.Name))
		} else if err != nil {
			a.note(fmt.Sprintf("The figure %s could not be worked out: %v", figure.Name, err))
		}
		a.figures[figure.Name], env.Facts[figure.Name] = value, value
	}
}

// conclude describes a cell that ended with err, or else well. Only the broker's answers leave facts.
func (a *answers) conclude(err error) facts.Observation {
	seen := facts.Observation{Status: facts.Observed}
	if err != nil {
		seen = calls.Failed(err)
	}
	if seen.Status == facts.Observed || seen.Status == facts.Refused {
		seen.Facts, seen.Figures = a.facts, a.figures
	} else if errors.Is(err, errTimeUp) {
		seen.TimeUp, seen.Early = true, a.facts
	}
	return seen
}
