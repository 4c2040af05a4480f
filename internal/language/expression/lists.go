package expression

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// set holds the identities of a list's items.
type set struct {
	has     map[any]bool
	samples samples
}

// listID tells one list from another. Its pointer keeps the list alive, so no other can take its place.
type listID struct {
	first  unsafe.Pointer
	length int
}

// keptSets bounds the memory of sets for lists that a predicate builds anew at each turn.
const keptSets = 16

// setOf remembers its answer, which makes "# in list" inside a predicate linear.
func (e *evaluation) setOf(list any) (set, error) {
	value := reflect.ValueOf(list)
	if value.Kind() != reflect.Slice {
		return set{}, e.needed("a list", list)
	}
	id := listID{value.UnsafePointer(), value.Len()}
	if known, ok := e.sets[id]; ok {
		return known, nil
	}
	members := set{has: make(map[any]bool, value.Len())}
	err := e.eachNormal(list, func(_, normal any) {
		members.has[identityOf(normal)] = true
		members.samples = members.samples.with(normal)
	})
	if e.sets == nil {
		e.sets = map[listID]set{}
	}
	if len(e.sets) >= keptSets {
		shortest := slices.MinFunc(slices.Collect(maps.Keys(e.sets)), func(a, b listID) int { return a.length - b.length })
		delete(e.sets, shortest)
	}
	e.sets[id] = members
	return members, err
}

// eachNormal visits each item of a list with its normal form.
func (e *evaluation) eachNormal(list any, visit func(item, normal any)) error {
	items, err := e.items(list)
	if err != nil {
		return err
	}
	for _, item := range items {
		normal, err := e.normal(item)
		if err != nil {
			return err
		}
		visit(item, normal)
	}
	return nil
}

// uniq is linear, where the library's is quadratic.
func uniq(e *evaluation, args []any) (any, error) {
	kept, seen := []any{}, map[any]bool{}
	err := e.eachNormal(args[0], func(item, normal any) {
		if identity := identityOf(normal); !seen[identity] {
			seen[identity] = true
			kept = append(kept, item)
		}
	})
	return kept, err
}

func without(e *evaluation, args []any) (any, error) {
	others, err := e.setOf(args[1])
	if err != nil {
		return nil, err
	}
	kept := []any{}
	var own samples
	err = e.eachNormal(args[0], func(item, normal any) {
		own = own.with(normal)
		if !others.has[identityOf(normal)] {
			kept = append(kept, item)
		}
	})
	if err == nil && len(own) == 1 { // a list of several kinds may well have some that the other lacks
		err = e.refuse(others.samples.mismatchWith(own[0]))
	}
	return kept, err
}

func counts(e *evaluation, args []any) (any, error) {
	items, err := e.items(args[0])
	if err != nil {
		return nil, err
	}
	tally := map[string]any{}
	for _, item := range items {
		key, err := e.key(item)
		if err != nil {
			return nil, err
		}
		seen, _ := tally[key].(int)
		tally[key] = seen + 1
	}
	return tally, nil
}

func increasing(e *evaluation, args []any) (any, error) {
	items, err := e.items(args[0])
	for i := 1; i < len(items); i++ {
		if !runtime.Less(items[i-1], items[i]) {
			return false, err
		}
	}
	return true, err
}

// sorted refuses what is not a list, where the library's sort gives an empty one.
func sorted(e *evaluation, args []any) (any, error) {
	items, err := e.items(args[0])
	if err != nil {
		return nil, err
	}
	list, _, err := library("sort").Safe(maxItems, append([]any{items}, args[1:]...)...)
	return list, err
}

// average is the library's mean or median, but null for no numbers, where the library says 0.
func average(name string) action {
	return func(_ *evaluation, args []any) (any, error) {
		if list := reflect.ValueOf(args[0]); len(args) == 1 && list.Kind() == reflect.Slice && list.Len() == 0 {
			return nil, nil
		}
		return library(name).Func(args...)
	}
}

func library(name string) *builtin.Function { return builtin.Builtins[builtin.Index[name]] }

// entries lists a map in the order of its keys.
func entries(pick func(key string, value any) any) action {
	return func(e *evaluation, args []any) (any, error) {
		fields, ok := args[0].(map[string]any)
		if !ok {
			return nil, e.needed("a map", args[0])
		}
		list := make([]any, 0, len(fields))
		for _, key := range facts.SortedKeys(fields) {
			list = append(list, pick(key, fields[key]))
		}
		return list, nil
	}
}

// textKeys gives a map the keys that it would have after a trip through JSON.
func textKeys(e *evaluation, args []any) (any, error) {
	fields := map[string]any{}
	for key, value := range reflect.ValueOf(args[0]).Seq2() {
		name, err := e.key(key.Interface())
		if _, taken := fields[name]; taken || err != nil {
			return nil, cmp.Or(err, fmt.Errorf("two keys are both written %q", name))
		}
		fields[name] = value.Interface()
	}
	return fields, nil
}
