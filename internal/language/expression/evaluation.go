package expression

import (
	"context"
	"fmt"
	"reflect"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// The budget of one evaluation, in units that do not depend on the machine.
const (
	maxSteps = 100_000_000 // items visited
	maxItems = 20_000_000  // in the ranges and lists that it builds
	maxDepth = 100         // of lists and maps inside each other

	stepsPerLook  = 4096 // between looks at the context
	eventsPerStep = 16   // passing over an event costs far less than a turn of a predicate
)

// evaluation is one run of an expression.
type evaluation struct {
	Env
	ctx   context.Context
	scope *Scope

	steps, looked int
	answers       map[string]any // of the functions that read the history, which a predicate may call again and again
	sets          map[listID]set // for in
	excused       *Mismatch      // the first that was let pass
}

// spend charges the budget, and notices when the context has ended.
func (e *evaluation) spend(steps int) error {
	if e.steps += steps; e.steps > maxSteps {
		return fmt.Errorf("the expression takes more than %d steps; look for a loop inside a loop", maxSteps)
	}
	if e.steps-e.looked < stepsPerLook {
		return nil
	}
	e.looked = e.steps
	return e.ctx.Err()
}

// weigh charges for reading all of a value. A list can hold another many times over, so one that was
// cheap to build may be vast.
func (e *evaluation) weigh(value any, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("a value is nested more than %d deep", maxDepth)
	}
	switch value := value.(type) {
	case string:
		return e.spend(1 + len(value))
	case []int:
		return e.spend(1 + len(value))
	case []any:
		for _, item := range value {
			if err := e.weigh(item, depth+1); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, item := range value {
			if err := e.weigh(item, depth+1); err != nil {
				return err
			}
		}
	}
	return e.spend(1)
}

// normal is Normalize within the budget.
func (e *evaluation) normal(value any) (facts.Value, error) {
	if err := e.weigh(value, 0); err != nil {
		return nil, err
	}
	return facts.Normalize(value), nil
}

// identityOf returns a comparable value that is the same for equal values in normal form, and for no others.
func identityOf(normal facts.Value) any {
	type composite string
	switch normal.(type) {
	case []any, map[string]any:
		return composite(facts.JSONText(normal))
	}
	return normal
}

// remember works out an answer from the history once.
func (e *evaluation) remember(key string, work func() (any, error)) (any, error) {
	if answer, known := e.answers[key]; known {
		return answer, nil
	}
	if err := e.spend(e.History.Len() / eventsPerStep); err != nil {
		return nil, err
	}
	if e.answers == nil {
		e.answers = map[string]any{}
	}
	answer, err := work()
	if err == nil {
		e.answers[key] = answer
	}
	return answer, err
}

// items returns the items of any list, which must not be changed.
func (e *evaluation) items(list any) ([]any, error) {
	value := reflect.ValueOf(list)
	if value.Kind() != reflect.Slice {
		return nil, e.needed("a list", list)
	}
	items, ok := list.([]any)
	if !ok {
		items = make([]any, value.Len())
		for i := range items {
			items[i] = value.Index(i).Interface()
		}
	}
	return items, e.spend(len(items))
}

// needed is the error for a value of the wrong kind.
func (e *evaluation) needed(what string, value any) error {
	normal, err := e.normal(value)
	if err != nil {
		return err
	}
	return fmt.Errorf("found %s where %s is needed", facts.Format(normal), what)
}
