package asg

import (
	"slices"
)

// union returns the items of both lists once each, or nil.
func union(items, others []string) []string { return without(slices.Concat(items, others), nil) }

// without returns the items that are not in others, or nil.
func without(items, others []string) []string {
	var rest []string
	for _, item := range items {
		if !slices.Contains(others, item) && !slices.Contains(rest, item) {
			rest = append(rest, item)
		}
	}
	return rest
}

// among returns the items that are in others too, or nil.
func among(items, others []string) []string { return without(items, without(items, others)) }
