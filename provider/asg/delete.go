package asg

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// deleteTimeout leaves room for a terminate hook to run into AWS's default timeout of an hour.
const deleteTimeout = 75 * time.Minute

// Delete drains the group, and waits until it is gone.
func (r *RollingAsg) Delete(ctx context.Context, req infer.DeleteRequest[State]) (infer.DeleteResponse, error) {
	var none infer.DeleteResponse
	if err := r.AWS.Reaches(req.State.Record); err != nil {
		return none, err
	}
	g, err := r.find(ctx, req.ID)
	if err != nil || g == nil {
		return none, err
	}
	if tags.Superseded(g.tags, req.State.Record) {
		op.Infof(ctx, "keeping group %s: a newer resource has claimed it", g.name)
		return none, nil
	}
	if err := r.deployment(g, req.State, req.State.Args).delete(ctx); err != nil {
		return none, fmt.Errorf("deleting group %s: %w", g.name, err)
	}
	return none, nil
}

func (d *deployment) delete(ctx context.Context) error {
	force := aws.ToBool(d.args.ForceDelete)
	if protection := d.group.DeletionProtection; protection == types.DeletionProtectionPreventAllDeletion ||
		protection == types.DeletionProtectionPreventForceDeletion && force {
		return fmt.Errorf("its deletion protection is %s, so it was left as it is; lift that first", protection)
	}
	if !d.group.deleting() {
		if err := d.startDraining(ctx, force); err != nil {
			return err
		}
	}
	timeout := deleteTimeout
	if _, custom := ctx.Deadline(); custom {
		timeout = wait.Forever
	}
	ended := map[string]bool{}
	err := wait.Until(ctx, timeout, func() (string, error) {
		g, err := d.find(ctx, d.name)
		switch {
		case err != nil || g == nil:
			return "", err
		case g.deleting():
			return "the group to go", nil
		case len(g.Instances) > 0 && !force:
			first := g.Instances[0]
			return fmt.Sprintf("%d instances to go, such as %s (%s)", len(g.Instances), idOf(first), first.LifecycleState),
				d.endStragglers(ctx, g, ended)
		}
		_, err = d.AWS.AutoScaling.DeleteAutoScalingGroup(ctx, &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: &d.name, ForceDelete: &force})
		if awserr.Busy(err) || awserr.NotFound(err) || awserr.Is(err, "ResourceInUse") {
			err = nil
		}
		return "the group to go", err
	})
	if wait.TimedOut(err) {
		return fmt.Errorf("%w; run it again, allow more time with customTimeouts, or set forceDelete", err)
	}
	return err
}

// startDraining clears what would keep instances in the group, and scales it to zero.
func (d *deployment) startDraining(ctx context.Context, force bool) error {
	if err := d.suspend(ctx, false, among([]string{"Terminate"}, d.group.suspended())...); err != nil || force {
		return err
	}
	// A scheduled action could raise the size again.
	if err := d.suspend(ctx, true, without([]string{"ScheduledActions"}, d.group.suspended())...); err != nil {
		return err
	}
	if err := d.deleteWarmPool(ctx); err != nil {
		return err
	}
	var input autoscaling.UpdateAutoScalingGroupInput
	addSizes(&input, d.group.sizes(), rollout.Sizes{})
	return d.updateGroup(ctx, input)
}

// endStragglers terminates the instances that scaling in passes over. They still drain.
func (d *deployment) endStragglers(ctx context.Context, g *group, ended map[string]bool) error {
	for _, instance := range g.Instances {
		passedOver := retained(instance) || placeOf(instance) == rollout.Standby ||
			placeOf(instance) == rollout.Active && aws.ToBool(instance.ProtectedFromScaleIn)
		if !passedOver || ended[idOf(instance)] {
			continue
		}
		err := d.terminate(ctx, idOf(instance), false)
		if err != nil && !worthAnotherLook(err) {
			return err
		}
		ended[idOf(instance)] = err == nil
	}
	return nil
}
