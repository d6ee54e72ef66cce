package asg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// echoTimeout is how long a change of size may take to show in the group.
const echoTimeout = 15 * time.Second

// actIfCurrent makes the read of the group the last call before a change of its sizes. AWS has no
// compare-and-swap, and the calls since the look may have been throttled for seconds. A change
// from outside would be overwritten, and after a launch or a death AWS would pick a victim.
func (o *observer) actIfCurrent(ctx context.Context, step rollout.Step) error {
	planned := o.survey.group
	if step.Journal.Next != step.Journal.Seen {
		live, err := o.get(ctx, o.name)
		if err != nil {
			return err
		}
		if live.sizes() != planned.sizes() || !slices.Equal(o.active(live), o.active(planned)) {
			// Nothing was sent, so if the group has the announced sizes, somebody else set them.
			o.echo, o.journal.Next = live, o.journal.Seen
			return nil
		}
	}
	return o.act(ctx, step.Action, planned.sizes())
}

func (r *roller) act(ctx context.Context, action rollout.Action, live rollout.Sizes) error {
	switch action := action.(type) {
	case rollout.Rebalance:
		// The program may have come to want it suspended since the rollout began.
		if !action.Suspend && slices.Contains(r.args.SuspendedProcesses, rebalanceProcess) {
			r.journal.Suspended = false
			return nil
		}
		return r.suspend(ctx, action.Suspend, rebalanceProcess)
	case rollout.Resize:
		var input autoscaling.UpdateAutoScalingGroupInput
		addSizes(&input, live, action.To)
		input.AutoScalingGroupName = &r.name
		if _, err := r.AWS.AutoScaling.UpdateAutoScalingGroup(ctx, &input, sendOnce); err != nil {
			return fmt.Errorf("resizing the group: %w", err)
		}
		return r.awaitEcho(ctx, live)
	case rollout.Retire:
		for _, id := range action.IDs {
			if err := r.terminate(ctx, id, action.Decrement); err != nil {
				return err
			}
			r.retired[id] = true
		}
		if action.Decrement {
			return r.awaitEcho(ctx, live)
		}
	case rollout.Recycle:
		return r.recycle(ctx, action.IDs)
	}
	return nil
}

// awaitEcho waits until the group no longer shows the sizes from before our change. Planning
// from them would make the change a second time.
func (r *roller) awaitEcho(ctx context.Context, before rollout.Sizes) error {
	return wait.AtMost(ctx, echoTimeout, func() (pending string, err error) {
		if r.echo, err = r.get(ctx, r.name); err == nil && r.echo.sizes() == before {
			pending = "the group to show its new size"
		}
		return pending, err
	})
}

// recycle goes through EC2, since Auto Scaling does not terminate warm instances on request.
func (r *roller) recycle(ctx context.Context, ids []string) error {
	op.Statusf(ctx, "renewing the warm pool: %d stale instances left", len(ids))
	ids = slices.DeleteFunc(ids, func(id string) bool { return r.retired[id] })
	if len(ids) == 0 {
		return wait.Sleep(ctx, afterRefusal)
	}
	if _, err := r.AWS.EC2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: ids}); err != nil {
		return fmt.Errorf("terminating stale warm instances: %w", err)
	}
	for _, id := range ids {
		r.retired[id] = true
	}
	return nil
}

// sendOnce is for a call that was decided on a reading of the group, and is only right while
// that is fresh. A terminate that is sent again could even decrement twice.
func sendOnce(o *autoscaling.Options) { o.Retryer = aws.NopRetryer{} }

func (d *deployment) terminate(ctx context.Context, id string, decrement bool) error {
	_, err := d.AWS.AutoScaling.TerminateInstanceInAutoScalingGroup(ctx,
		&autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &id, ShouldDecrementDesiredCapacity: &decrement}, sendOnce)
	if err != nil {
		return fmt.Errorf("terminating %s: %w", id, err)
	}
	return nil
}

// worthAnotherLook reports that an action may have worked, or failed only because the group
// changed since it was read.
func worthAnotherLook(err error) bool {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || awserr.Action(err) == "" {
		return false
	}
	return !awserr.Answered(err) || awserr.Busy(err) || awserr.Throttled(err) || awserr.NotFound(err) ||
		awserr.ProfileLag(err) || awserr.Says(err, "ValidationError", "size")
}
