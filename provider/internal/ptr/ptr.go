// Package ptr reads the optional values that the SDK and the schema hold as pointers.
package ptr

// Value returns what pointer points to, or the zero value.
func Value[T any](pointer *T) T {
	var zero T
	return Or(pointer, zero)
}

// Or returns what pointer points to, or the fallback.
func Or[T any](pointer *T, fallback T) T {
	if pointer == nil {
		return fallback
	}
	return *pointer
}

// NonEmpty is nil where AWS says "none" with an empty string.
func NonEmpty(text *string) *string {
	if Value(text) == "" {
		return nil
	}
	return text
}
