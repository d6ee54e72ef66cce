package awssim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// filters maps each filter name of a Describe call to the values that a resource has for it.
// Resources with tags get the tag filters as well.
type filters[T any] map[string]func(T) []string

type tagged interface{ tagMap() map[string]string }

func one[T any, S ~string](get func(T) S) func(T) []string {
	return func(item T) []string { return []string{string(get(item))} }
}

func always[T any](value string) func(T) []string {
	return func(T) []string { return []string{value} }
}

func (f filters[T]) apply(requested []types.Filter, items []T) ([]T, error) {
	count := 0
	for _, filter := range requested {
		if count += len(filter.Values); count > 200 {
			return nil, refuse("FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
		}
		values := f.lookup(val(filter.Name))
		if values == nil {
			return nil, unsupported("InvalidParameterValue", "The filter '%s' is invalid", val(filter.Name))
		}
		accepts := matcher(filter.Values)
		items = where(items, func(item T) bool { return slices.ContainsFunc(values(item), accepts) })
	}
	return items, nil
}

func (f filters[T]) lookup(name string) func(T) []string {
	var zero T
	_, hasTags := any(zero).(tagged)
	key, byKey := strings.CutPrefix(name, "tag:")
	if !hasTags || !byKey && name != "tag-key" && name != "tag-value" {
		return f[name]
	}
	return func(item T) (values []string) {
		for k, v := range any(item).(tagged).tagMap() {
			if name == "tag-key" {
				values = append(values, k)
			} else if !byKey || k == key {
				values = append(values, v)
			}
		}
		return values
	}
}

func matcher(patterns []string) func(string) bool {
	exact := map[string]bool{}
	var wild []string
	for _, p := range patterns {
		if strings.ContainsAny(p, `*?\`) {
			wild = append(wild, p)
		} else {
			exact[p] = true
		}
	}
	return func(s string) bool {
		return exact[s] || slices.ContainsFunc(wild, func(p string) bool { return glob(p, s) })
	}
}

// glob matches EC2's wildcards: * and ?, with a backslash to escape them.
func glob(pattern, s string) bool {
	switch {
	case pattern == "":
		return s == ""
	case pattern[0] == '*':
		return glob(pattern[1:], s) || s != "" && glob(pattern, s[1:])
	case s == "":
		return false
	case pattern[0] == '\\' && len(pattern) > 1:
		return pattern[1] == s[0] && glob(pattern[2:], s[1:])
	default:
		return (pattern[0] == '?' || pattern[0] == s[0]) && glob(pattern[1:], s[1:])
	}
}

// pageLimits are a call's bounds on the page size, and the size when none is asked for (zero: all).
type pageLimits struct{ least, most, usual int }

func page[T any](r *region, items []T, token *string, asked *int32, limits pageLimits) ([]T, *string, error) {
	badSize, badToken := "ValidationError", "InvalidNextToken"
	if strings.HasPrefix(r.caller.Action, "ec2:") {
		badSize, badToken = "InvalidParameterValue", "InvalidPaginationToken"
	}
	size := cmp.Or(limits.usual, len(items))
	if asked != nil {
		size = int(*asked)
		if size < max(limits.least, 1) || limits.most > 0 && size > limits.most {
			return nil, nil, refuse(badSize, "The page size %d is out of range", size)
		}
	}
	if r.pageSize > 0 && r.restricted() {
		size = min(size, r.pageSize)
	}
	start := 0
	if val(token) != "" {
		offset, err := strconv.ParseUint(strings.TrimPrefix(*token, "from-"), 10, 31)
		if err != nil {
			return nil, nil, refuse(badToken, "The token '%s' is invalid", *token)
		}
		start = min(int(offset), len(items))
	}
	if end := start + size; end < len(items) {
		return items[start:end], new("from-" + strconv.Itoa(end)), nil
	}
	return items[start:], nil, nil
}

// listing is the common part of EC2's Describe calls.
type listing struct {
	ids        []string
	filters    []types.Filter
	token      *string
	maxResults *int32
}

// list returns a page of the resources named or, if none is, of all that the caller can see.
func list[T interface{ base() *resource }](r *region, q listing, from *table[T], find func(string) (T, error), f filters[T]) ([]T, *string, error) {
	if len(q.ids) > 0 && q.maxResults != nil {
		return nil, nil, errIDsWithMaxResults
	}
	items, err := findEach(q.ids, find)
	if err != nil {
		return nil, nil, err
	}
	if len(q.ids) == 0 {
		items = where(from.pick(), func(item T) bool { return r.sees(item.base().visibleAt) })
	}
	if items, err = f.apply(q.filters, items); err != nil {
		return nil, nil, err
	}
	// AWS answers a request for particular ids in one piece.
	if len(q.ids) > 0 {
		return items, nil, nil
	}
	return page(r, items, q.token, q.maxResults, pageLimits{least: 5})
}

var errIDsWithMaxResults = refuse("InvalidParameterCombination", "A list of ids cannot be used with the parameter maxResults")
