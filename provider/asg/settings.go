package asg

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/mirror"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// applySettings writes what differs, apart from what the planner has steps for: the sizes, the
// traffic sources, and what the group launches where.
func (c client) applySettings(ctx context.Context, e *edit, g *group) error {
	for _, step := range []func(context.Context, *edit, *group) error{
		c.applyTags, c.applyProcesses, c.applyMetrics, c.applyHooks, c.removeWarmPool, c.applyGroupSettings,
	} {
		if err := step(ctx, e, g); err != nil {
			return err
		}
	}
	return nil
}

func (c client) applyTags(ctx context.Context, e *edit, g *group) error {
	set, remove := tags.Delta(g.tagsByKey(), tagsOf(e.tagsBefore, true), e.wantedTags())
	return c.writeTags(ctx, set, remove)
}

// dropped lists what the program no longer declares, and the group still has.
func dropped(live, declared, wanted []string) []string { return among(without(declared, wanted), live) }

func (c client) applyProcesses(ctx context.Context, e *edit, g *group) error {
	if err := c.suspend(ctx, without(e.args.SuspendedProcesses, g.suspended())...); err != nil {
		return err
	}
	return c.resume(ctx, dropped(g.ownSuspended(), e.before.SuspendedProcesses, e.args.SuspendedProcesses)...)
}

func (c client) applyMetrics(ctx context.Context, e *edit, g *group) error {
	enable, disable := without(e.args.EnabledMetrics, g.metrics()), dropped(g.metrics(), e.before.EnabledMetrics, e.args.EnabledMetrics)
	if err := c.withList("enabling", enable, func() error {
		return errorOf(c.aws.AutoScaling.EnableMetricsCollection(ctx,
			&autoscaling.EnableMetricsCollectionInput{AutoScalingGroupName: &c.name, Granularity: new("1Minute"), Metrics: enable}))
	}); err != nil {
		return err
	}
	return c.withList("disabling", disable, func() error {
		return errorOf(c.aws.AutoScaling.DisableMetricsCollection(ctx, &autoscaling.DisableMetricsCollectionInput{AutoScalingGroupName: &c.name, Metrics: disable}))
	})
}

// applyGroupSettings leaves in force what the journal says is overridden.
func (c client) applyGroupSettings(ctx context.Context, e *edit, g *group) error {
	wanted, live := e.wantedSettings(g), diff.Fill(g.liveSettings(), settingDefaults(c.aws))
	if diff.Equal(wanted, live) {
		// The overrides are in the journal before they are on, and have a step of their own.
		return nil
	}
	changed := diff.Except(withOverrides(wanted, g.overrides()), live)
	// The unit is only valid together with the instance requirements, so it is sent with those.
	changed.DesiredCapacityType = nil
	return c.update(ctx, mirror.To[autoscaling.UpdateAutoScalingGroupInput](changed))
}

// setOverrides writes the settings that the overrides concern, whatever the last read showed of them.
func (c client) setOverrides(ctx context.Context, e *edit, g *group, action rollout.SetOverrides) error {
	settings := e.wantedSettings(g)
	if action.On {
		settings = withOverrides(settings, action.Overrides)
	}
	var input autoscaling.UpdateAutoScalingGroupInput
	if action.Overrides.Has(rollout.NewestFirst) {
		input.TerminationPolicies = settings.TerminationPolicies
	}
	if action.Overrides.Has(rollout.IgnoreELBHealth | rollout.IgnoreLatticeHealth) {
		input.HealthCheckType = settings.HealthCheckType
	}
	var err error
	switch rebalance := action.Overrides.Has(rollout.SuspendRebalance); {
	case rebalance && action.On:
		err = c.suspend(ctx, rebalanceProcess)
	case rebalance:
		// The program may have come to want it suspended since the rollout began.
		err = c.resume(ctx, without([]string{rebalanceProcess}, e.args.SuspendedProcesses)...)
	}
	if err != nil {
		return err
	}
	return c.update(ctx, input)
}
