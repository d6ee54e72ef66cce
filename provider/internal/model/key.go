package model

import "strings"

// SameKey matches a KMS key's id or alias with its own ARN. Only KMS knows what an alias points to.
func SameKey(a, b string) bool {
	short := func(key string) string { return strings.TrimPrefix(key[strings.LastIndex(key, ":")+1:], "key/") }
	return a == b || short(a) == short(b) && strings.HasPrefix(a, "arn:") != strings.HasPrefix(b, "arn:")
}
