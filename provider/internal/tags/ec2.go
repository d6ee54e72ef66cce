package tags

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// EC2API is the part of EC2 that writes tags.
type EC2API interface {
	CreateTags(context.Context, *ec2.CreateTagsInput, ...func(*ec2.Options)) (*ec2.CreateTagsOutput, error)
	DeleteTags(context.Context, *ec2.DeleteTagsInput, ...func(*ec2.Options)) (*ec2.DeleteTagsOutput, error)
}

// FromEC2 turns EC2's tags into a map.
func FromEC2(list []types.Tag) map[string]string {
	m := make(map[string]string, len(list))
	for _, tag := range list {
		m[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return m
}

// ToEC2 turns a map into EC2's tags, ordered by key.
func ToEC2(m map[string]string) []types.Tag {
	var list []types.Tag
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, types.Tag{Key: &key, Value: new(m[key])})
	}
	return list
}

// EC2Filter selects the resources that have the tag.
func EC2Filter(key, value string) types.Filter {
	return types.Filter{Name: new("tag:" + key), Values: []string{value}}
}

// WriteEC2 sets and removes tags on the resources. It makes no call that has nothing to do.
func WriteEC2(ctx context.Context, api EC2API, ids []string, set map[string]string, remove []string) error {
	if len(set) > 0 {
		if _, err := api.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: ToEC2(set)}); err != nil {
			return fmt.Errorf("tagging %s: %w", strings.Join(ids, ", "), err)
		}
	}
	if len(remove) > 0 {
		input := &ec2.DeleteTagsInput{Resources: ids}
		for _, key := range remove {
			input.Tags = append(input.Tags, types.Tag{Key: &key})
		}
		if _, err := api.DeleteTags(ctx, input); err != nil {
			return fmt.Errorf("removing tags from %s: %w", strings.Join(ids, ", "), err)
		}
	}
	return nil
}
