//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func TestPruneInALargeAccount(t *testing.T) {
	const images, templates, groups, instances = 100, 2000, 500, 10000
	stack.Test(t, awssim.Options{Throttle: true}, func(t *testing.T, s *stack.Stack) {
		// The generations have all gone through one template, which a group follows.
		var own string
		for range images + 1 {
			s.Declare("image", "RetainedAmiCopy", stack.Props{"sourceAmiId": s.Sim.AddImage(awssim.Image{})})
			s.MustUp()
			if own == "" {
				own = addTemplate(t, s.Sim, "app", s.ID("image"))
			} else {
				s.Sim.PublishImage(own, s.ID("image"), true)
			}
		}
		other := s.Sim.AddImage(awssim.Image{})
		for i := range templates {
			template := own
			if i > 0 {
				template = addTemplate(t, s.Sim, fmt.Sprint("other-", i), other)
			}
			if i < groups {
				size := aws.Int32(instances / groups)
				awssim.Must(s.Sim.AutoScaling().CreateAutoScalingGroup(t.Context(), &autoscaling.CreateAutoScalingGroupInput{
					AutoScalingGroupName: new(fmt.Sprint("group-", i)), MinSize: size, MaxSize: size, VPCZoneIdentifier: &s.Sim.Subnets()[0],
					LaunchTemplate: &types.LaunchTemplateSpecification{LaunchTemplateId: &template, Version: new("$Default")},
				}))
			}
		}

		before := len(s.Sim.Calls())
		s.Edit("image", stack.Props{"retention": stack.Props{"keepLast": 0}})
		result := s.MustUp()
		counts := countCalls(s.Sim.Calls()[before:])
		require.Equal(t, images, counts["ec2:DeregisterImage"])
		t.Logf("%d images among %d templates, %d groups and %d instances: %d calls, %s of waiting; %v",
			images, templates, groups, instances, result.Calls, result.Took, counts)
	})
}
