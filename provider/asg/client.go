package asg

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// client makes the calls that concern one group.
type client struct {
	aws     *cloud.Session
	lookups *lookups
	name    string
}

func (r *RollingAsg) client(name string) client { return client{r.AWS, &r.lookups, name} }

// update makes no call if the input changes nothing.
func (c client) update(ctx context.Context, input autoscaling.UpdateAutoScalingGroupInput) error {
	if reflect.ValueOf(input).IsZero() {
		return nil
	}
	input.AutoScalingGroupName = &c.name
	if err := c.outlastLag(ctx, func() error { return errorOf(c.aws.AutoScaling.UpdateAutoScalingGroup(ctx, &input)) }); err != nil {
		return fmt.Errorf("updating group %s: %w", c.name, err)
	}
	return nil
}

// sizeChange sends only the sizes that change, so as not to overwrite somebody else's.
func sizeChange(live, wanted rollout.Sizes) autoscaling.UpdateAutoScalingGroupInput {
	changed := func(live, wanted int) *int32 {
		if live == wanted {
			return nil
		}
		return new(int32(wanted))
	}
	return autoscaling.UpdateAutoScalingGroupInput{
		MinSize: changed(live.Min, wanted.Min), MaxSize: changed(live.Max, wanted.Max), DesiredCapacity: changed(live.Desired, wanted.Desired),
	}
}

func (c client) resize(ctx context.Context, live, wanted rollout.Sizes) error {
	input := sizeChange(live, wanted)
	input.AutoScalingGroupName = &c.name
	if _, err := c.aws.AutoScaling.UpdateAutoScalingGroup(ctx, &input, sendOnce); err != nil {
		return fmt.Errorf("resizing group %s: %w", c.name, err)
	}
	return nil
}

func (c client) terminate(ctx context.Context, id string, decrement bool) error {
	_, err := c.aws.AutoScaling.TerminateInstanceInAutoScalingGroup(ctx,
		&autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &id, ShouldDecrementDesiredCapacity: &decrement}, sendOnce)
	if err != nil {
		return fmt.Errorf("terminating %s: %w", id, err)
	}
	return nil
}

// sendOnce is for a call that was decided on a reading of the group, and is only right while
// that is fresh. A terminate that is sent again could even decrement twice.
func sendOnce(o *autoscaling.Options) { o.Retryer = cloud.SendOnce(o.Retryer) }

func (c client) suspend(ctx context.Context, processes ...string) error {
	return c.withList("suspending", processes, func() error {
		return errorOf(c.aws.AutoScaling.SuspendProcesses(ctx, &autoscaling.SuspendProcessesInput{AutoScalingGroupName: &c.name, ScalingProcesses: processes}))
	})
}

func (c client) resume(ctx context.Context, processes ...string) error {
	return c.withList("resuming", processes, func() error {
		return errorOf(c.aws.AutoScaling.ResumeProcesses(ctx, &autoscaling.ResumeProcessesInput{AutoScalingGroupName: &c.name, ScalingProcesses: processes}))
	})
}

// withList makes no call for an empty list, which several Auto Scaling calls take to mean "all".
func (c client) withList(doing string, items []string, call func() error) error {
	if len(items) == 0 {
		return nil
	}
	if err := call(); err != nil {
		return fmt.Errorf("group %s: %s %s: %w", c.name, doing, strings.Join(slices.Sorted(slices.Values(items)), ", "), err)
	}
	return nil
}

const profileAdvice = "either the instance profile's name is wrong, or IAM needs longer than ec2ops:propagationTimeoutSeconds to show it"

// outlastLag repeats a call for as long as Auto Scaling may merely be behind IAM or EC2.
func (c client) outlastLag(ctx context.Context, call func() error) error {
	lagging := func(err error) bool {
		return awserr.ProfileLag(err) || awserr.Busy(err) ||
			awserr.Says(err, "ValidationError", "Unable to publish test message") ||
			awserr.Says(err, "ValidationError", "launch template") && awserr.Says(err, "ValidationError", "does not exist") &&
				!awserr.Says(err, "ValidationError", "fully-formed")
	}
	switch err := wait.Retry(ctx, c.aws.Propagation, "Auto Scaling to see a new instance profile, role or template", lagging, call); {
	case awserr.ProfileLag(err):
		return fmt.Errorf("%w; %s", err, profileAdvice)
	case awserr.Says(err, "AccessDenied", "not authorized to use launch template"):
		return fmt.Errorf("%w; to use a template, the role needs ec2:RunInstances, ec2:CreateTags if the template sets tags, "+
			"and iam:PassRole if it has an instance profile", err)
	default:
		return err
	}
}

func errorOf[T any](_ T, err error) error { return err }
