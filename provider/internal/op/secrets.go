package op

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
)

// secrets are the texts that must not appear in a message, longest first.
type secrets []string

// shortestSecret keeps a secret "1" from blanking every digit of a message.
const shortestSecret = 4

func secretsIn(maps ...property.Map) secrets {
	var found secrets
	var collect func(value property.Value, secret bool)
	collect = func(value property.Value, secret bool) {
		secret = secret || value.Secret()
		if secret && value.IsString() {
			if text := strings.TrimSpace(value.AsString()); len(text) >= shortestSecret {
				found = append(found, text, base64.StdEncoding.EncodeToString([]byte(value.AsString())))
			}
		}
		mapChildren(value, func(child property.Value) property.Value {
			collect(child, secret)
			return child
		})
	}
	for _, m := range maps {
		if m.HasSecrets() {
			collect(property.New(m), false)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return found
}

func (s secrets) redact(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	return text
}

// liftSecrets makes a property secret as a whole if any part of it is, or of its namesake in
// one of the others. infer tracks a secret by its path, which loses it when AWS reorders a list.
func liftSecrets(m property.Map, others ...property.Map) property.Map {
	others = append(others, m)
	for key, value := range m.All {
		if slices.ContainsFunc(others, func(other property.Map) bool { return other.Get(key).HasSecrets() }) {
			m = m.Set(key, reveal(value).WithSecret(true))
		}
	}
	return m
}

func reveal(value property.Value) property.Value {
	return mapChildren(value, reveal).WithSecret(false)
}

func mapChildren(value property.Value, change func(property.Value) property.Value) property.Value {
	switch {
	case value.IsArray():
		items := value.AsArray().AsSlice()
		for i, item := range items {
			items[i] = change(item)
		}
		return property.WithGoValue(value, items)
	case value.IsMap():
		entries := value.AsMap().AsMap()
		for key, entry := range entries {
			entries[key] = change(entry)
		}
		return property.WithGoValue(value, entries)
	}
	return value
}
