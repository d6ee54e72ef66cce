package asg

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/mirror"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
)

// refreshMark is the value of the tag that says a refresh is ours. It is written after the
// start, so a kill in between leaves a refresh that is waited for like anybody else's.
func refreshMark(id, target string) string {
	return fmt.Sprintf("%sid=%s target=%s", tags.Format, id, target)
}

func active(refresh types.InstanceRefresh) bool {
	return slices.Contains([]types.InstanceRefreshStatus{
		types.InstanceRefreshStatusPending, types.InstanceRefreshStatusInProgress, types.InstanceRefreshStatusBaking,
		types.InstanceRefreshStatusCancelling, types.InstanceRefreshStatusRollbackInProgress,
	}, refresh.Status)
}

// settleRefresh returns when no instance refresh is active, and says whether one was. Ours is
// followed if it still has the right target, and cancelled if not. Anybody else's is waited for.
func (d *deployment) settleRefresh(ctx context.Context, s *survey) (waited bool, err error) {
	usesRefresh := *d.options.Strategy == strategyRefresh || d.marks[refreshKey] != ""
	found, err := d.AWS.AutoScaling.DescribeInstanceRefreshes(ctx,
		&autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &d.name, MaxRecords: new(int32(1))},
		func(o *autoscaling.Options) {
			if !usesRefresh {
				o.Retryer = cloud.ResendOnlyIfThrottled(o.Retryer)
			}
		})
	switch {
	case err != nil && (usesRefresh || ctx.Err() != nil):
		return false, fmt.Errorf("reading the instance refreshes of group %s: %w", d.name, err)
	case err != nil:
		op.Warnf(ctx, "cannot tell whether an instance refresh is at work on group %s: %v", d.name, err)
		return false, nil
	case len(found.InstanceRefreshes) == 0 || !active(found.InstanceRefreshes[0]):
		return false, d.mark(ctx, map[string]string{refreshKey: ""})
	}

	id := aws.ToString(found.InstanceRefreshes[0].InstanceRefreshId)
	switch mark := d.marks[refreshKey]; {
	case mark == refreshMark(id, s.digest()) && *d.options.Strategy == strategyRefresh:
		return true, d.finishRefresh(ctx, id, s)
	case strings.HasPrefix(mark, refreshMark(id, "")):
		op.Infof(ctx, "cancelling instance refresh %s, which an earlier run started towards another version", id)
		_, err := d.AWS.AutoScaling.CancelInstanceRefresh(ctx, &autoscaling.CancelInstanceRefreshInput{AutoScalingGroupName: &d.name})
		if err != nil && !awserr.Is(err, "ActiveInstanceRefreshNotFound") {
			return false, fmt.Errorf("cancelling instance refresh %s: %w", id, err)
		}
	default:
		op.Infof(ctx, "instance refresh %s is at work on group %s; waiting for it to end", id, d.name)
	}
	if _, err := d.follow(ctx, id); err != nil {
		return true, err
	}
	return true, d.mark(ctx, map[string]string{refreshKey: ""})
}

// refresh has AWS replace the due instances.
func (d *deployment) refresh(ctx context.Context, s *survey) error {
	input, err := d.prepareRefresh(ctx, s)
	if err != nil {
		return err
	}
	var started *autoscaling.StartInstanceRefreshOutput
	err = d.outlastLag(ctx, func() (err error) {
		started, err = d.AWS.AutoScaling.StartInstanceRefresh(ctx, input)
		return err
	})
	switch {
	case awserr.Is(err, "InstanceRefreshInProgress"):
		// It is ours, if a reply was lost, or somebody was quicker. Its outcome tells enough.
		err = d.outlastRefresh(ctx, s)
	case err != nil:
		err = fmt.Errorf("starting an instance refresh of group %s: %w", d.name, err)
	default:
		id := aws.ToString(started.InstanceRefreshId)
		if err = d.mark(ctx, map[string]string{refreshKey: refreshMark(id, s.digest())}); err == nil {
			err = d.finishRefresh(ctx, id, s)
		}
	}
	if err != nil {
		return err
	}
	// The refresh saved version numbers, where the program may have an alias.
	return d.updateGroup(ctx, d.args.request(d.before.Source))
}

func (d *deployment) outlastRefresh(ctx context.Context, s *survey) error {
	if _, err := d.settleRefresh(ctx, s); err != nil {
		return err
	}
	g, err := d.get(ctx, d.name)
	if err != nil {
		return err
	}
	if err := s.look(ctx, g); err != nil || len(s.due()) == 0 {
		return err
	}
	return fmt.Errorf("an instance refresh of group %s ended with %d instances still stale; the next `pulumi up` tries again", d.name, len(s.due()))
}

// prepareRefresh leaves the group where AWS needs it. AWS rolls back to the group's saved
// source, which must therefore be the last good version, by number, while the new one goes
// into the refresh's desired configuration.
func (d *deployment) prepareRefresh(ctx context.Context, s *survey) (*autoscaling.StartInstanceRefreshInput, error) {
	preferences, err := d.preferences(ctx)
	if err != nil {
		return nil, err
	}
	input := &autoscaling.StartInstanceRefreshInput{AutoScalingGroupName: &d.name, Preferences: preferences}
	if d.args.LaunchConfiguration != nil || d.args.picksByAttributes() || len(s.target.Images) > 0 {
		// AWS takes no desired configuration with these, and cannot tell what already matches.
		if *d.options.AutoRollback {
			op.Warnf(ctx, "this instance refresh cannot be rolled back: an image from an SSM parameter has no last good version")
		}
		return input, d.updateGroup(ctx, d.args.request(d.before.Source))
	}
	desired := s.target.Pinned.request(d.before.Source)
	input.DesiredConfiguration = &types.DesiredConfiguration{LaunchTemplate: desired.LaunchTemplate, MixedInstancesPolicy: desired.MixedInstancesPolicy}
	preferences.SkipMatching = new(s.cutoff.launched == 0)

	good, err := d.rememberLastGood(ctx, s)
	if err != nil {
		return nil, err
	}
	back, whyNot := d.rollbackSurvey(ctx, good, s)
	if back != nil && back.source.LaunchConfiguration != nil {
		back, whyNot = nil, "AWS does not roll back to a launch configuration"
	}
	if back == nil {
		if *d.options.AutoRollback {
			op.Warnf(ctx, "this instance refresh cannot be rolled back: %s", whyNot)
		}
		return input, nil
	}
	preferences.AutoRollback = new(true)
	if d.group.launchesFrom(back.source) {
		return input, nil
	}
	return input, d.updateGroup(ctx, back.source.request(d.before.Source))
}

func (d *deployment) preferences(ctx context.Context) (*types.RefreshPreferences, error) {
	options, policy := d.options, d.options.policy()
	desired := max(1, d.wantedSizes(d.group.ownSizes()).Desired)
	percent := int32(min(max(cmp.Or(policy.BatchPercent, 100*policy.Batch(desired)/desired), 1), 100))
	preferences := &types.RefreshPreferences{
		MinHealthyPercentage: new(int32(100)), MaxHealthyPercentage: new(100 + percent),
		InstanceWarmup: mirror.To[*int32](options.BakeSeconds),
		ScaleInProtectedInstances: map[RolloutInstancePolicy]types.ScaleInProtectedInstances{
			policyFail: types.ScaleInProtectedInstancesWait, policySkip: types.ScaleInProtectedInstancesIgnore,
			policyReplace: types.ScaleInProtectedInstancesRefresh,
		}[*options.ProtectedInstances],
		StandbyInstances: map[RolloutInstancePolicy]types.StandbyInstances{
			policyFail: types.StandbyInstancesWait, policySkip: types.StandbyInstancesIgnore, policyReplace: types.StandbyInstancesTerminate,
		}[*options.StandbyInstances],
	}
	if policy.TerminateFirst {
		// With an explicit maximum of 100, AWS would launch first where the bounds conflict.
		preferences.MinHealthyPercentage, preferences.MaxHealthyPercentage = new(100-percent), nil
	}
	if checkpoints := policy.Checkpoints; len(checkpoints) > 0 {
		// AWS stops for good at the last checkpoint.
		preferences.CheckpointPercentages = mirror.To[[]int32](slices.Compact(append(slices.Clone(checkpoints), 100)))
		preferences.CheckpointDelay = new(int32(policy.CheckpointDelay.Seconds()))
	}

	firing, err := firingAlarms(ctx, d.AWS.CloudWatch, options.Alarms)
	alarms := options.Alarms
	for _, alarm := range firing {
		op.Warnf(ctx, "alarm %s is already firing, so the instance refresh does not watch it", alarm.Name)
		alarms = without(alarms, []string{alarm.Name})
	}
	if len(alarms) > 0 {
		preferences.AlarmSpecification = &types.AlarmSpecification{Alarms: alarms}
	}
	return preferences, err
}

// finishRefresh follows our own refresh to its end, and fails unless it succeeded.
func (d *deployment) finishRefresh(ctx context.Context, id string, s *survey) error {
	started, total := time.Now(), len(s.due())
	refresh, err := d.follow(ctx, id)
	if refresh.StartTime != nil {
		started = *refresh.StartTime
	}
	if err != nil {
		d.record(statusInterrupted, started, 0, new(op.Word(ctx, err)))
		return fmt.Errorf("%w. AWS carries on with it, and the next `pulumi up` follows it again", err)
	}
	if err := d.mark(ctx, map[string]string{refreshKey: ""}); err != nil {
		return err
	}
	if refresh.Status == types.InstanceRefreshStatusSuccessful {
		d.record(statusSucceeded, started, total, nil)
		return nil
	}

	status, outcome, left := statusFailed, "The group may run both versions", refresh.InstancesToUpdate
	reason := aws.ToString(refresh.StatusReason)
	if details := refresh.RollbackDetails; details != nil {
		reason, left = cmp.Or(aws.ToString(details.RollbackReason), reason), details.InstancesToUpdateOnRollback
	}
	if refresh.Status == types.InstanceRefreshStatusRollbackSuccessful {
		status, outcome = statusRolledBack, "AWS has rolled the group back to the version that it ran before"
	}
	d.record(status, started, max(0, total-int(aws.ToInt32(left))), &reason)
	return fmt.Errorf("instance refresh %s of group %s to %s ended as %s; AWS says: %s. %s; the next `pulumi up` tries again",
		id, d.name, &s.target, refresh.Status, reason, outcome)
}

// follow waits for a refresh to end. AWS bounds how long that takes.
func (d *deployment) follow(ctx context.Context, id string) (refresh types.InstanceRefresh, err error) {
	start := time.Now()
	err = wait.Until(ctx, wait.Forever, func() (string, error) {
		found, err := d.AWS.AutoScaling.DescribeInstanceRefreshes(ctx,
			&autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &d.name, InstanceRefreshIds: []string{id}})
		switch {
		case err != nil:
			return "", fmt.Errorf("reading instance refresh %s: %w", id, err)
		case len(found.InstanceRefreshes) == 0 && time.Since(start) > d.AWS.Propagation:
			return "", fmt.Errorf("AWS does not show instance refresh %s", id)
		case len(found.InstanceRefreshes) == 0:
			return "the instance refresh to appear", nil
		}
		if refresh = found.InstanceRefreshes[0]; !active(refresh) {
			return "", nil
		}
		return strings.TrimSpace(fmt.Sprintf("instance refresh %s: %s, %d%% done. %s",
			id, refresh.Status, aws.ToInt32(refresh.PercentageComplete), aws.ToString(refresh.StatusReason))), nil
	})
	return refresh, err
}
