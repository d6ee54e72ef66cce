package diff

import (
	"reflect"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/describe"
)

// The functions here work on the top-level properties of a struct of optional settings.

// Fill gives the settings that are absent their defaults.
func Fill[T any](settings, defaults T) T {
	return merge(settings, defaults, func(value, fallback reflect.Value) {
		if value.IsZero() {
			value.Set(fallback)
		}
	})
}

// Only keeps the settings that are present in declared. The others are somebody else's.
func Only[T any](settings, declared T) T {
	return merge(settings, declared, func(value, mask reflect.Value) {
		if mask.IsZero() {
			value.SetZero()
		}
	})
}

// Except drops the settings that equal their defaults, as an import should.
func Except[T any](settings, defaults T) T {
	return merge(settings, defaults, func(value, fallback reflect.Value) {
		if equal(describe.Property{}, value, fallback) {
			value.SetZero()
		}
	})
}

// Reset returns what to send to AWS, which leaves an omitted setting alone: those that are
// wanted, and the default of each that the program no longer declares.
func Reset[T any](declared, wanted, defaults T) T { return Fill(wanted, Only(defaults, declared)) }

func merge[T any](settings, other T, combine func(value, other reflect.Value)) T {
	values, others := reflect.ValueOf(&settings).Elem(), reflect.ValueOf(other)
	for _, field := range describe.Properties(values.Type()) {
		combine(values.FieldByIndex(field.Index), others.FieldByIndex(field.Index))
	}
	return settings
}
