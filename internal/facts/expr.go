package facts

import (
	"context"
	"errors"
)

// Expr is a checked expression. It is safe for concurrent use.
type Expr struct {
	Source   string
	Counters []Probe  // what must be recorded as Counted events before it is evaluated
	Fates    []string // queues whose fate it reads; they, and their dead-letter queues, need the last read
	Reads    []string // the facts that it names
}

// Probe is one reading of a counter.
type Probe struct {
	Counter Counter
	Queue   string
}

// Env is what an expression can read.
type Env struct {
	History         History
	Target, Version string
	Facts           map[string]Value // taken so far; in measure, figures too
	Reply           Value            // in the until of an api step
	Delivery        *Delivery        // in the if of an on_message
}

// Delivery is one delivery as expressions see it.
type Delivery struct {
	N           int            `expr:"n"`
	Consumer    string         `expr:"consumer"`
	Topic       string         `expr:"topic"`
	Attempt     int            `expr:"attempt"` // counts deliveries of N from its queue, from 1
	Redelivered bool           `expr:"redelivered"`
	Offset      Value          `expr:"offset"` // an int, or nil
	Shard       Value          `expr:"shard"`  // an int, or nil
	Headers     map[string]any `expr:"headers"`
	DiedIn      Value          `expr:"died_in"` // a string, or nil
	Reason      Value          `expr:"reason"`  // a string, or nil
	At          float64        `expr:"at"`      // milliseconds since the cell began
}

// DeliveryOf describes a Delivered event.
func DeliveryOf(history History, event *Event, attempt int) Delivery { return Delivery{} }

// Eval returns the expression's value in normal form.
func (e *Expr) Eval(ctx context.Context, env Env) (Value, error) { return nil, errors.ErrUnsupported }

// Holds evaluates a condition. A value that is not true or false is an error.
func (e *Expr) Holds(ctx context.Context, env Env) (bool, error) { return false, errors.ErrUnsupported }

// Compile checks an expression. The error is a *CompileError.
func Compile(source string, scope Scope) (*Expr, error) { return &Expr{Source: source}, nil }

// CheckName says why a fact or a figure cannot have a name, or returns nil.
func CheckName(name string) error { return nil }

// Judge says whether a belief or a need holds, or nil when it reads a null fact or cannot be worked out.
func (e *Expr) Judge(facts map[string]Value, target, version string) *bool { return nil }
