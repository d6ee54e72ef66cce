// Package lifecycle is how every resource is created once, however often its Create is
// interrupted, and how a Delete knows to leave alone what a newer Create has claimed.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
)

// ErrConflict is wrapped by a [Creation.Create] whose name or client token AWS has seen before.
var ErrConflict = errors.New("it was requested before")

// Creation is one Create of an AWS resource of type T, which is what the SDK describes.
type Creation[T any] struct {
	// Noun is what messages call it, such as "launch template".
	Noun  string
	Claim tags.Claim
	// Lag is how long a new one can be missing from lists.
	Lag time.Duration

	// Identify returns its id, as the state has it, and its tags.
	Identify func(T) (id string, tags map[string]string)
	// List returns all whose tag [tags.OwnerKey] has the value.
	List func(owner string) ([]T, error)
	// Find returns the one with the id, or nil. It may be left out if Review is.
	Find func(id string) (*T, error)
	// Usable may rule out a half-made one, such as a copy that failed. It is optional.
	Usable func(T) bool
	// Review sees the earlier ones that are not adopted, the one being replaced included, before
	// anything is written. Its error stops the Create. It is optional, and may run more than once.
	Review func(earlier []T) error
	// Tag sets tags on one.
	Tag func(T, map[string]string) error
	// Create makes a new one that carries Claim.Tags. It derives its client token, or the suffix
	// of its name, from the seed.
	Create func(seed string) (T, error)
}

// CreateOrAdopt claims what an interrupted try at the same Create left, or else makes a new one.
// The caller finishes it, and then removes the tag [tags.CreatingKey] as its last write.
//
// What a killed run made seconds ago may not be listed yet. That run saw the same earlier
// resources and so used the same seed, which makes AWS refuse the duplicate.
func (c Creation[T]) CreateOrAdopt(ctx context.Context) (resource T, adopted bool, err error) {
	halfMade, earlier, err := c.Earlier(ctx)
	if err != nil {
		return resource, false, err
	}
	if halfMade == nil {
		resource, err = c.Create(c.seed(earlier))
		if !errors.Is(err, ErrConflict) {
			return resource, false, err
		}
		op.Debugf(ctx, "looking for a %s that an earlier run made, because: %v", c.Noun, err)
		err = wait.AtMost(ctx, c.Lag, func() (pending string, err error) {
			if halfMade, _, err = c.Earlier(ctx); halfMade == nil {
				pending = "any " + c.Noun + " that an earlier run began to be listed"
			}
			return pending, err
		})
		if err != nil {
			return resource, false, err
		}
	}
	if halfMade == nil {
		// What used the seed has been finished or deleted since.
		resource, err = c.Create(tags.Digest(c.Claim.ID))
		return resource, false, err
	}
	id, _ := c.Identify(*halfMade)
	op.Infof(ctx, "continuing with %s %s, which an earlier run began to create", c.Noun, id)
	if err := c.Tag(*halfMade, c.Claim.Tags()); err != nil {
		return resource, false, err
	}
	return *halfMade, true, nil
}

// Earlier returns the half-made one that would be adopted, if any, and the others, which it gives
// to Review. It writes nothing unless Review does, so a preview can call it.
func (c Creation[T]) Earlier(ctx context.Context) (halfMade *T, others []T, err error) {
	all, err := c.List(c.Claim.Owner)
	if err != nil {
		return nil, nil, fmt.Errorf("looking for a %s that an earlier run began: %w", c.Noun, err)
	}
	if replaced, _ := op.Predecessor[struct{}](ctx); replaced != "" && c.Find != nil && !slices.Contains(c.ids(all), replaced) {
		found, err := c.Find(replaced)
		if err != nil {
			return nil, nil, fmt.Errorf("looking at %s %s, which this one replaces: %w", c.Noun, replaced, err)
		}
		if found != nil {
			all = append(all, *found)
		}
	}
	for _, candidate := range all {
		if _, live := c.Identify(candidate); halfMade == nil && c.Claim.Adopts(live) && (c.Usable == nil || c.Usable(candidate)) {
			halfMade = &candidate
		} else {
			others = append(others, candidate)
		}
	}
	if c.Review != nil {
		err = c.Review(others)
	}
	return halfMade, others, err
}

// seed takes in the claims, so that a Create after a revert is not mistaken for a retry of the one that was reverted.
func (c Creation[T]) seed(earlier []T) string {
	claims := map[string]string{}
	for _, resource := range earlier {
		id, live := c.Identify(resource)
		claims[id] = live[tags.ClaimKey]
	}
	return tags.Digest(c.Claim.Owner, c.Claim.Creating, claims)
}

func (c Creation[T]) ids(resources []T) (ids []string) {
	for _, resource := range resources {
		id, _ := c.Identify(resource)
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids
}

// NameTaken is the error for a name that belongs to something that this Create may not adopt.
func NameTaken(ctx context.Context, noun, name, importID string) error {
	urn := op.URN(ctx)
	return fmt.Errorf("the name is taken: %s %s exists. To manage it, run `pulumi import %s %s %s`. Otherwise choose "+
		"another name or none, or, if this is its replacement, set the resource option deleteBeforeReplace",
		noun, name, urn.Type(), op.ShellQuote(urn.Name()), op.ShellQuote(importID))
}

// Superseded reports, in a Delete, that a newer Create has claimed the resource: by its live tags,
// or in this very run, which the tags may not show yet.
func Superseded(ctx context.Context, live map[string]string, record op.Record) bool {
	return tags.Superseded(live, record) || len(op.Sharers[op.Record](ctx)) > 0
}
