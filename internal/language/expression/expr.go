// Package expression is the language in which scenarios turn a history into facts.
package expression

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Expr is a checked expression. It is safe for concurrent use.
type Expr struct {
	Source     string
	Counters   []facts.CounterOf // what must be recorded as Counted events before it is evaluated
	Fates      []string          // queues whose fate it reads; they, and their dead-letter queues, need the last read
	EveryQueue bool              // all of the cell's queues need the last read
	Bodies     []string          // queues whose last read must bring the bodies
	Reads      []string          // the facts that it names

	scope   Scope
	program *vm.Program
}

// Env is what an expression can read.
type Env struct {
	History         facts.History
	Target, Version string
	Facts           map[string]facts.Value // taken so far; in measure, figures too
	Reply           facts.Value            // in the until of an api step
	Delivery        *Delivery              // in the if of an on_message
}

// ErrNullOperand is for arithmetic on something that is not there.
var ErrNullOperand = errors.New("a value is missing")

// Eval returns the expression's value in normal form.
func (e *Expr) Eval(ctx context.Context, env Env) (facts.Value, error) {
	return e.eval(&evaluation{Env: env, ctx: ctx, scope: &e.scope})
}

func (e *Expr) eval(run *evaluation) (facts.Value, error) {
	machine := vm.VM{MemoryBudget: maxItems}
	value, err := machine.Run(e.program, run)
	if err == nil {
		return run.normal(value)
	}
	var located *file.Error
	if !errors.As(err, &located) {
		return nil, err
	}
	if cause := run.ctx.Err(); cause != nil && errors.Is(err, cause) {
		return nil, cause
	}
	if untold, ok := errors.AsType[facts.Untold](err); ok {
		return nil, untold
	}
	if doubt, ok := errors.AsType[facts.Doubt](err); ok {
		return nil, doubt
	}
	if why, ok := errors.AsType[drivers.Skipped](err); ok {
		return nil, why
	}
	if mismatch, ok := errors.AsType[*Mismatch](err); ok {
		return nil, mismatch
	}
	switch operation, invalid := strings.CutPrefix(located.Message, "invalid operation: "); {
	case invalid && strings.Contains(operation, "<nil>"):
		return nil, fmt.Errorf("%w, in %s; give a default with ??", ErrNullOperand, plainWords.Replace(operation))
	case invalid:
		return nil, &Mismatch{Words: "these types do not go together: " + plainWords.Replace(operation), Excusable: strings.Contains(operation+" ", "string ")}
	}
	return nil, errors.New(plainWords.Replace(located.Message))
}

// Holds evaluates a condition. A value that is not true or false is an error.
func (e *Expr) Holds(ctx context.Context, env Env) (bool, error) {
	value, err := e.Eval(ctx, env)
	if err != nil {
		return false, err
	}
	holds, ok := value.(bool)
	if !ok {
		return false, fmt.Errorf("the condition gave %s, not true or false", facts.Format(value))
	}
	return holds, nil
}

// Judge says whether a belief or a need holds, or nil when it reads a null fact or cannot be worked out.
func (e *Expr) Judge(taken map[string]facts.Value, target, version string) *bool {
	holds, err := e.Holds(context.Background(), e.envOf(Case{target, version, taken})) // the budget bounds it
	if err != nil {
		return nil
	}
	return &holds
}

// Case is what a belief or a need can read of one cell.
type Case struct {
	Target, Version string
	Facts           map[string]facts.Value
}

func (e *Expr) envOf(c Case) Env {
	env := Env{Target: c.Target, Version: c.Version, Facts: map[string]facts.Value{}}
	for _, name := range e.Reads {
		env.Facts[name] = facts.Normalize(c.Facts[name])
	}
	return env
}

// MismatchIn tries a belief or a need on some cases. It returns a mismatch that is beyond excuse, or else an
// excusable one if no case could be worked out without one, or else nil.
func (e *Expr) MismatchIn(cases ...Case) *Mismatch {
	var excused *Mismatch
	sound := false
	for _, c := range cases {
		run := &evaluation{Env: e.envOf(c), ctx: context.Background(), scope: &e.scope}
		_, err := e.eval(run)
		mismatch, _ := errors.AsType[*Mismatch](err)
		if mismatch != nil && !mismatch.Excusable {
			return mismatch
		}
		excused = cmp.Or(excused, mismatch, run.excused)
		sound = sound || err == nil && run.excused == nil
	}
	if sound {
		return nil
	}
	return excused
}
