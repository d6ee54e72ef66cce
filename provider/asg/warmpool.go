package asg

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/mirror"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
)

func (d *deployment) putWarmPool(ctx context.Context) error {
	if d.args.WarmPool == nil {
		return nil
	}
	wanted := diff.Reset(ptr.Value(d.before.WarmPool), *d.args.WarmPool, warmPoolDefaults)
	live := d.group.warmPool()
	if live != nil && diff.Equal(diff.Only(*live, wanted), wanted) {
		return nil
	}
	// PutWarmPool resets what it is not sent, which may be somebody else's.
	input := mirror.To[autoscaling.PutWarmPoolInput](diff.Fill(wanted, ptr.Value(live)))
	input.AutoScalingGroupName = &d.name
	if err := d.outlastLag(ctx, func() error { return errorOf(d.AWS.AutoScaling.PutWarmPool(ctx, &input)) }); err != nil {
		return fmt.Errorf("setting up the warm pool of group %s: %w", d.name, err)
	}
	return nil
}

func (d *deployment) removeWarmPool(ctx context.Context) error {
	if d.args.WarmPool != nil || d.before.WarmPool == nil {
		return nil
	}
	return d.deleteWarmPool(ctx)
}

// deleteWarmPool forces: a warm instance serves nothing, so there is nothing to drain.
func (d *deployment) deleteWarmPool(ctx context.Context) error {
	if d.group.WarmPoolConfiguration == nil {
		return nil
	}
	err := wait.Until(ctx, deleteTimeout, func() (string, error) {
		g, err := d.find(ctx, d.name)
		if err != nil || g == nil || g.WarmPoolConfiguration == nil {
			return "", err
		}
		if g.warmPool() != nil {
			_, err = d.AWS.AutoScaling.DeleteWarmPool(ctx, &autoscaling.DeleteWarmPoolInput{AutoScalingGroupName: &d.name, ForceDelete: new(true)})
		}
		if awserr.Busy(err) {
			err = nil
		}
		return "the warm pool to go", err
	})
	if err != nil {
		return fmt.Errorf("deleting the warm pool of group %s: %w", d.name, err)
	}
	return nil
}
