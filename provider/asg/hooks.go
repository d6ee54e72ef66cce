package asg

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/mirror"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
)

func (r *RollingAsg) hooks(ctx context.Context, name string) ([]AsgLifecycleHook, error) {
	found, err := r.AWS.AutoScaling.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &name})
	if err != nil {
		return nil, fmt.Errorf("reading the lifecycle hooks of group %s: %w", name, err)
	}
	return mirror.To[[]AsgLifecycleHook](found.LifecycleHooks), nil
}

func hookNamed(hooks []AsgLifecycleHook, name string) *AsgLifecycleHook {
	if i := slices.IndexFunc(hooks, func(hook AsgLifecycleHook) bool { return hook.Name == name }); i >= 0 {
		return &hooks[i]
	}
	return nil
}

func (d *deployment) convergeHooks(ctx context.Context) error {
	if len(d.before.LifecycleHooks)+len(d.args.LifecycleHooks) == 0 {
		return nil
	}
	live, err := d.hooks(ctx, d.name)
	if err != nil {
		return err
	}
	for _, old := range d.before.LifecycleHooks {
		current, wanted := hookNamed(live, old.Name), hookNamed(d.args.LifecycleHooks, old.Name)
		// PutLifecycleHook cannot unset what has no default, so such a hook is made anew.
		if current == nil || wanted != nil && diff.Equal(diff.Only(old, diff.Fill(*wanted, hookDefaults)), old) {
			continue
		}
		input := &autoscaling.DeleteLifecycleHookInput{AutoScalingGroupName: &d.name, LifecycleHookName: &old.Name}
		if _, err := d.AWS.AutoScaling.DeleteLifecycleHook(ctx, input); err != nil {
			return fmt.Errorf("deleting hook %s of group %s: %w", old.Name, d.name, err)
		}
		*current = AsgLifecycleHook{}
	}
	for _, hook := range d.args.LifecycleHooks {
		hook = diff.Reset(ptr.Value(hookNamed(d.before.LifecycleHooks, hook.Name)), hook, hookDefaults)
		if current := hookNamed(live, hook.Name); current != nil && diff.Equal(diff.Only(*current, hook), hook) {
			continue
		}
		input := mirror.To[autoscaling.PutLifecycleHookInput](hook)
		input.AutoScalingGroupName = &d.name
		if err := d.outlastLag(ctx, func() error { return errorOf(d.AWS.AutoScaling.PutLifecycleHook(ctx, &input)) }); err != nil {
			return fmt.Errorf("writing hook %s of group %s: %w", hook.Name, d.name, err)
		}
	}
	return nil
}
