package awssim

import (
	"iter"
	"slices"
)

// table is a map that iterates in insertion order, which keeps runs reproducible.
// Its zero value is empty.
type table[T any] struct {
	index map[string]*row[T]
	rows  []*row[T]
}

type row[T any] struct {
	value   T
	removed bool
}

func (t *table[T]) len() int { return len(t.index) }

func (t *table[T]) get(key string) (value T) {
	if r := t.index[key]; r != nil {
		value = r.value
	}
	return value
}

func (t *table[T]) put(key string, value T) {
	if r := t.index[key]; r != nil {
		r.value = value
		return
	}
	if t.index == nil {
		t.index = map[string]*row[T]{}
	}
	t.index[key] = &row[T]{value: value}
	t.rows = append(t.rows, t.index[key])
}

// remove is safe during iteration.
func (t *table[T]) remove(key string) {
	r := t.index[key]
	if r == nil {
		return
	}
	r.removed = true
	delete(t.index, key)
	if len(t.rows) > 2*len(t.index) {
		t.rows = where(t.rows, func(r *row[T]) bool { return !r.removed })
	}
}

func (t *table[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, r := range t.rows {
			if !r.removed && !yield(r.value) {
				return
			}
		}
	}
}

// pick returns the values of those keys that exist, or every value if no key is given.
func (t *table[T]) pick(keys ...string) []T {
	if len(keys) == 0 {
		return slices.Collect(t.all())
	}
	var values []T
	for _, key := range distinct(keys) {
		if r := t.index[key]; r != nil {
			values = append(values, r.value)
		}
	}
	return values
}

func each[T, U any](items []T, f func(T) U) []U {
	if len(items) == 0 {
		return nil
	}
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// findEach looks up every key, and stops at the first that fails.
func findEach[T any](keys []string, find func(string) (T, error)) ([]T, error) {
	var out []T
	for _, key := range distinct(keys) {
		item, err := find(key)
		if err != nil {
			return nil, err
		}
		out = append(out, item)
	}
	return out, nil
}

func where[T any](items []T, keep func(T) bool) []T {
	var out []T
	for _, item := range items {
		if keep(item) {
			out = append(out, item)
		}
	}
	return out
}

// without returns a copy, so a loop over the original may go on.
func without[T comparable](items []T, unwanted ...T) []T {
	return where(items, func(item T) bool { return !slices.Contains(unwanted, item) })
}

func distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return where(items, func(item T) bool {
		first := !seen[item]
		seen[item] = true
		return first
	})
}

// wanted applies a list parameter that means "everything" when it is empty.
func wanted[T comparable](list []T, item T) bool {
	return len(list) == 0 || slices.Contains(list, item)
}

func oneOf[T comparable](item T, choices ...T) bool { return slices.Contains(choices, item) }

func val[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// optional returns nil for the zero value, which leaves a field out of a reply.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
