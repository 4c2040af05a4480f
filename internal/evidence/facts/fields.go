package facts

import (
	"reflect"
	"sync"
)

var fieldCache sync.Map

// FieldsOf maps the names by which expressions know a record's fields to their places in its struct.
func FieldsOf(record reflect.Type) map[string]int {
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
