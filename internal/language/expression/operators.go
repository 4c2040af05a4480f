package expression

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/expr-lang/expr/vm/runtime"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// action is the body of a function. It must not keep or change its arguments.
type action func(e *evaluation, args []any) (any, error)

// internals are the functions that resolve and guard put into a tree. Only those of resolve are seen
// by the type check, and so need a signature.
var internals = map[string]struct {
	signature any
	do        action
}{
	"$target":    {new(func() string), func(e *evaluation, _ []any) (any, error) { return e.Target, nil }},
	"$version":   {new(func() string), func(e *evaluation, _ []any) (any, error) { return e.Version, nil }},
	"$reply":     {new(func() any), func(e *evaluation, _ []any) (any, error) { return e.Reply, nil }},
	"$delivery":  {new(func() Delivery), func(e *evaluation, _ []any) (any, error) { return e.Delivery, nil }},
	"$fact":      {new(func(string) any), readFact},
	"$parameter": {new(func(string) any), func(e *evaluation, args []any) (any, error) { return e.scope.Parameters[args[0].(string)], nil }},

	"$tick":     {do: func(e *evaluation, args []any) (any, error) { return args[0], e.spend(1) }},
	"$normal":   {do: func(e *evaluation, args []any) (any, error) { return e.normal(args[0]) }},
	"$argument": {do: argument},
	"$get":      {do: get},
	"$equal":    {do: equal},
	"$in":       {do: within},
	"$+":        {do: add},
	"$/":        {do: divide},
	"$textKeys": {do: textKeys},
	"$uniq":     {do: uniq},
	"$sort":     {do: sorted},
	"$keys":     {do: entries(func(key string, _ any) any { return key })},
	"$values":   {do: entries(func(_ string, value any) any { return value })},
	"$toPairs":  {do: entries(func(key string, value any) any { return []any{key, value} })},
	"$mean":     {do: average("mean")},
	"$median":   {do: average("median")},
}

func readFact(e *evaluation, args []any) (any, error) {
	value := e.Facts[args[0].(string)]
	if value == nil && e.scope.Place == OverFacts {
		return nil, fmt.Errorf("the fact %s is null", args[0])
	}
	return value, nil
}

// argument passes a value on to one of the library's functions, several of which take null for an empty list.
func argument(e *evaluation, args []any) (any, error) {
	value, function, reads := args[0], args[1], args[2].(bool)
	switch {
	case value == nil:
		return nil, fmt.Errorf("%s was given null; give a default with ??", function)
	case reads:
		return value, e.weigh(value, 0)
	}
	return value, nil
}

// get reads a field or an item. What is missing is null, but for a field that no such record has.
func get(e *evaluation, args []any) (any, error) {
	from, key := args[0], args[1]
	if fields, ok := from.(map[string]any); ok {
		name, err := e.key(key)
		return fields[name], err
	}
	switch value := reflect.Indirect(reflect.ValueOf(from)); value.Kind() {
	case reflect.Invalid:
		return nil, nil
	case reflect.Struct:
		name, ok := key.(string)
		if !ok {
			return nil, e.needed("the name of a field", key)
		}
		index, err := fieldOf(value.Type(), name)
		if err != nil {
			return nil, err
		}
		return value.Field(index).Interface(), nil
	case reflect.Slice:
		index, ok := key.(int)
		if !ok {
			return nil, e.needed("the index of an item in a list", key)
		}
		if index < 0 {
			index += value.Len()
		}
		if index < 0 || index >= value.Len() {
			return nil, nil
		}
		return value.Index(index).Interface(), nil
	}
	return nil, e.needed("a list or a map", from)
}

// key is keyText within the budget.
func (e *evaluation) key(value any) (string, error) {
	if name, ok := value.(string); ok {
		return name, nil
	}
	normal, err := e.normal(value)
	return facts.KeyText(normal), err
}

// errNullCompared stops "unknown != 0" from becoming a fact.
var errNullCompared = errors.New("null was compared with a number or a truth value; give a default with ??, or test for null first")

func equal(e *evaluation, args []any) (any, error) {
	a, b, lenient := args[0], args[1], args[2].(bool)
	if a == nil || b == nil {
		if !lenient && (isMeasure(a) || isMeasure(b)) {
			return nil, errNullCompared
		}
		return a == nil && b == nil, nil
	}
	a, errA := e.normal(a)
	b, errB := e.normal(b)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	if facts.Equal(a, b) {
		return true, nil
	}
	return false, e.refuse(mismatchOf(a, b))
}

func within(e *evaluation, args []any) (any, error) {
	item, collection, lenient := args[0], args[1], args[2].(bool)
	if fields, ok := collection.(map[string]any); ok {
		name, err := e.key(item)
		_, has := fields[name]
		return has, err
	}
	members, err := e.setOf(collection)
	if err != nil {
		return nil, err
	}
	item, err = e.normal(item)
	switch {
	case err != nil:
		return nil, err
	case members.has[identityOf(item)]:
		return true, nil
	case item == nil && !lenient && slices.ContainsFunc(members.samples, isMeasure):
		return nil, errNullCompared
	}
	return false, e.refuse(members.samples.mismatchWith(item))
}

func add(e *evaluation, args []any) (any, error) {
	sum := runtime.Add(args[0], args[1])
	return sum, e.weigh(sum, 0) // text can double at each turn of a loop
}

// divide gives null for a zero divisor, since comparisons with NaN are quietly false.
func divide(_ *evaluation, args []any) (any, error) {
	quotient := runtime.Divide(args[0], args[1])
	if facts.NormalNumber(quotient) == nil {
		return nil, nil
	}
	return quotient, nil
}
