package asg

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
)

type lookups struct{}

// find returns the live group, or nil if there is none.
func (r *RollingAsg) find(ctx context.Context, name string) (*group, error) {
	found, err := r.list(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}})
	if err != nil {
		return nil, fmt.Errorf("reading group %s: %w", name, err)
	}
	if len(found) == 0 {
		return nil, nil
	}
	return newGroup(found[0])
}

// get is find for a group that has to exist.
func (r *RollingAsg) get(ctx context.Context, name string) (*group, error) {
	g, err := r.find(ctx, name)
	if err == nil && (g == nil || g.deleting()) {
		return nil, fmt.Errorf("group %s was deleted meanwhile; run `pulumi refresh`", name)
	}
	return g, err
}

func (r *RollingAsg) list(ctx context.Context, input *autoscaling.DescribeAutoScalingGroupsInput) ([]types.AutoScalingGroup, error) {
	return cloud.All(ctx, autoscaling.NewDescribeAutoScalingGroupsPaginator(r.AWS.AutoScaling, input),
		func(page *autoscaling.DescribeAutoScalingGroupsOutput) []types.AutoScalingGroup {
			return page.AutoScalingGroups
		})
}
