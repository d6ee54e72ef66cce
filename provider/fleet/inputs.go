package fleet

import (
	"context"
	"slices"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
)

// Construct rewrites the inputs that the SDK would misread when it copies them into Args.
func (c component) Construct(ctx context.Context, req p.ConstructRequest) (p.ConstructResponse, error) {
	// An unknown that depends on nothing is taken for a string, and refused as a number or a list.
	anchor := func(value property.Value) property.Value {
		if value.IsComputed() && len(value.Dependencies()) == 0 {
			return value.WithDependencies([]resource.URN{req.Urn})
		}
		return value
	}
	req.Inputs = rewriteParts(property.New(req.Inputs), func(input property.Value) property.Value {
		return anchor(rewriteParts(input, func(part property.Value) property.Value { return anchor(summarize(part)) }))
	}).AsMap()
	return c.InferredComponent.Construct(ctx, req)
}

// rewriteParts applies f to the entries of a map or the items of a list. It leaves out the null
// ones: the SDK reads an output that came to nothing as a zero, such as a desiredCapacity of 0.
func rewriteParts(value property.Value, f func(property.Value) property.Value) property.Value {
	switch {
	case value.IsMap():
		entries := map[string]property.Value{}
		for key, entry := range value.AsMap().All {
			if !entry.IsNull() {
				entries[key] = f(entry)
			}
		}
		return property.WithGoValue(value, entries)
	case value.IsArray():
		items := []property.Value{}
		for _, item := range value.AsArray().All {
			if !item.IsNull() {
				items = append(items, f(item))
			}
		}
		return property.WithGoValue(value, items)
	}
	return value
}

// summarize makes a value secret, unknown or dependent if any part of it is. The SDK sees these
// marks on rollout.triggers, but loses them on rollout.triggers[0].
func summarize(value property.Value) property.Value {
	secret, unknown, dependencies := value.HasSecrets(), value.HasComputed(), value.Dependencies()
	value = rewriteParts(value, func(part property.Value) property.Value {
		part = summarize(part)
		dependencies = slices.Concat(dependencies, part.Dependencies())
		return part.WithSecret(false).WithDependencies(nil)
	})
	if unknown {
		value = property.New(property.Computed)
	}
	return value.WithSecret(secret).WithDependencies(dependencies)
}

// peek looks at an input in order to decide which children there are. A component's inputs
// arrive settled, so it does not block. The value has lost its secrecy and its dependencies:
// a child gets the input itself.
func peek(ctx *pulumi.Context, input pulumi.Input) (value any, known bool) {
	result, err := internals.UnsafeAwaitOutput(ctx.Context(), pulumi.ToOutput(input))
	// An input that failed counts as unknown here, and fails the child that takes it.
	return result.Value, err == nil && result.Known
}

// elements splits a list into its items. A list that is unknown as a whole has one, unknown.
func elements(ctx *pulumi.Context, list pulumi.StringArrayInput) pulumi.StringArray {
	if list == nil {
		return nil
	}
	if items, ok := list.(pulumi.StringArray); ok {
		return items
	}
	length := 1
	if value, known := peek(ctx, list); known {
		texts, _ := value.([]string)
		length = len(texts)
	}
	items := make(pulumi.StringArray, length)
	for i := range items {
		items[i] = list.ToStringArrayOutput().Index(pulumi.Int(i))
	}
	return items
}
