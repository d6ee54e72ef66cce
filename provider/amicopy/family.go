package amicopy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/usage"
)

const listPage = 1000

// generation is an image with its books read.
type generation struct {
	types.Image
	id         string
	tags       map[string]string
	createdAt  time.Time
	releasedAt time.Time
}

func newGeneration(image types.Image) generation {
	g := generation{Image: image, id: aws.ToString(image.ImageId), tags: tags.FromEC2(image.Tags)}
	g.createdAt, _ = time.Parse(time.RFC3339, aws.ToString(image.CreationDate))
	if at, released := releasedAt(g.id, g.tags); released {
		g.releasedAt = at
	}
	return g
}

func (g generation) released() bool { return !g.releasedAt.IsZero() }

func newestFirst(a, b generation) int {
	return cmp.Or(b.createdAt.Compare(a.createdAt), b.releasedAt.Compare(a.releasedAt), cmp.Compare(b.id, a.id))
}

// list returns the account's own registered images that pass the filter, newest first.
func (r *RetainedAmiCopy) list(ctx context.Context, filter types.Filter) ([]generation, error) {
	images, err := cloud.All(ctx,
		ec2.NewDescribeImagesPaginator(r.AWS.EC2, &ec2.DescribeImagesInput{
			Owners: []string{"self"}, Filters: []types.Filter{filter}, IncludeDisabled: new(true), MaxResults: aws.Int32(listPage),
		}),
		func(page *ec2.DescribeImagesOutput) []types.Image { return page.Images })
	var generations []generation
	for _, image := range images {
		if image.State != types.ImageStateDeregistered {
			generations = append(generations, newGeneration(image))
		}
	}
	slices.SortFunc(generations, newestFirst)
	return generations, err
}

// members returns the released and the current images of the family, other than the one with the id.
func (r *RetainedAmiCopy) members(ctx context.Context, family, except string) (released, current []generation, err error) {
	all, err := r.list(ctx, tags.EC2Filter(familyKey, tags.Format+family))
	if err != nil {
		return nil, nil, fmt.Errorf("listing the images of family %s: %w", family, err)
	}
	for _, g := range all {
		switch {
		case g.id == except:
		case g.released():
			released = append(released, g)
		default:
			current = append(current, g)
		}
	}
	return released, current, nil
}

// report describes the family's released images, and changes nothing.
func (r *RetainedAmiCopy) report(ctx context.Context, family, except string) (retained []AmiGeneration, ok bool) {
	released, _, err := r.members(ctx, family, except)
	if err != nil {
		op.Warnf(ctx, "retainedImages is not up to date: %v", err)
		return nil, false
	}
	holders, err := r.holders(ctx, released)
	if err != nil {
		op.Warnf(ctx, "cannot tell what holds the released images: %v", err)
	}
	for _, g := range released {
		retained = append(retained, g.retained(holders))
	}
	return op.List(retained), true
}

func (r *RetainedAmiCopy) holders(ctx context.Context, generations []generation) (usage.Holders, error) {
	var images []types.Image
	for _, g := range generations {
		images = append(images, g.Image)
	}
	return usage.ImageHolders(ctx, r.AWS, images)
}

func (g generation) retained(holders usage.Holders) AmiGeneration {
	return AmiGeneration{ImageID: g.id, ReleasedAt: g.releasedAt.UTC().Format(time.RFC3339), HeldBy: op.List(holders[g.id])}
}
