package facts

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
)

var fieldCache sync.Map

// fieldsOf maps the names by which expressions know a record's fields to their places in its struct.
func fieldsOf(record reflect.Type) map[string]int {
	if cached, ok := fieldCache.Load(record); ok {
		return cached.(map[string]int)
	}
	fields := map[string]int{}
	for i := range record.NumField() {
		if name := record.Field(i).Tag.Get("expr"); name != "" {
			fields[name] = i
		}
	}
	fieldCache.Store(record, fields)
	return fields
}

func fieldOf(record reflect.Type, name string) (int, error) {
	fields := fieldsOf(record)
	index, ok := fields[name]
	if !ok {
		return 0, fmt.Errorf("no field %q%s", name, choices(name, slices.Collect(maps.Keys(fields))))
	}
	return index, nil
}
