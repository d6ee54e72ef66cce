// Package mirror copies between the provider's input types and the SDK's, which have the same
// shape but differ in pointers, integer widths and enum types.
//
// Fields pair up by name, whatever the case. The tag `aws:"Name"` on the provider's field gives
// the SDK's name where it differs, and `aws:"-"` leaves the field to the caller, as is any field
// without a partner. Times are RFC 3339 text on the provider's side.
package mirror

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"
)

// To returns the value of type T that mirrors source. Nil gives T's zero value.
func To[T any](source any) T {
	var target T
	assign(reflect.ValueOf(&target).Elem(), reflect.ValueOf(source))
	return target
}

func assign(target, source reflect.Value) {
	source = reflect.Indirect(source)
	// The SDK's enums are no pointers, and say "absent" with an empty string.
	if !source.IsValid() || source.Kind() == reflect.String && source.Len() == 0 && source.Type().PkgPath() != "" ||
		source.Kind() == reflect.Slice && source.Len() == 0 {
		return
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	switch {
	case source.Type() == timeType && target.Kind() == reflect.String:
		target.SetString(source.Interface().(time.Time).UTC().Format(time.RFC3339))
	case target.Type() == timeType && source.Kind() == reflect.String:
		// Check has refused a malformed time.
		parsed, _ := time.Parse(time.RFC3339, source.String())
		target.Set(reflect.ValueOf(parsed))
	case source.Kind() == reflect.Struct && target.Kind() == reflect.Struct && source.Type() != timeType:
		targets := fields(target.Type())
		for name, index := range fields(source.Type()) {
			if partner, ok := targets[name]; ok {
				assign(target.FieldByIndex(partner), source.FieldByIndex(index))
			}
		}
	case source.Kind() == reflect.Slice && target.Kind() == reflect.Slice:
		target.Set(reflect.MakeSlice(target.Type(), source.Len(), source.Len()))
		for i := range source.Len() {
			assign(target.Index(i), source.Index(i))
		}
	case source.Kind() == target.Kind() || source.CanInt() && target.CanInt():
		target.Set(source.Convert(target.Type()))
	default:
		panic(fmt.Sprintf("mirror: %s does not fit %s", source.Type(), target.Type()))
	}
}

var (
	timeType   = reflect.TypeFor[time.Time]()
	fieldCache sync.Map // reflect.Type -> map[string][]int
)

func fields(t reflect.Type) map[string][]int {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.(map[string][]int)
	}
	found := map[string][]int{}
	for _, field := range reflect.VisibleFields(t) {
		name, renamed := field.Tag.Lookup("aws")
		if !renamed {
			name = field.Name
		}
		if field.IsExported() && !field.Anonymous && name != "-" {
			found[strings.ToLower(name)] = field.Index
		}
	}
	fieldCache.Store(t, found)
	return found
}
