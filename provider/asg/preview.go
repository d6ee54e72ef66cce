package asg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// preview says what the update would do to the instances, and fails if something would block it.
func (d *deployment) preview(ctx context.Context) error {
	if !op.Known(ctx, "rollout") {
		op.Infof(ctx, "may replace instances: the rollout's settings are not known yet")
		return nil
	}
	if d.group.journal != nil {
		own := d.group.ownSizes()
		op.Infof(ctx, "will finish an interrupted rollout, and restore min %d, max %d and desired %d", own.Min, own.Max, own.Desired)
	}
	s, to := d.previewSurvey(ctx)
	due := s.due()
	if len(due) == 0 {
		return nil
	}
	if err := d.blockers(ctx, s); err != nil {
		return err
	}
	if op.Known(ctx, "rollout.alarms") {
		// An alarm may be created by this very update, so a missing one is no error yet.
		if _, err := firingAlarms(ctx, d.AWS.CloudWatch, d.options.Alarms); err != nil {
			op.Warnf(ctx, "%v", err)
		}
	}
	balanced := len(d.args.TargetGroupARNs)+len(d.args.LoadBalancers) > 0
	if *d.options.Strategy == strategyRefresh && balanced && !strings.Contains(aws.ToString(d.args.HealthCheckType), "ELB") {
		op.Warnf(ctx, "an instance refresh ignores the balancers unless healthCheckType is ELB, so it would not stop for a version that fails their checks")
	}
	op.Infof(ctx, "%s", d.summary(s, to))
	return nil
}

// previewSurvey also names the target. One that does not exist yet matches no instance.
func (d *deployment) previewSurvey(ctx context.Context) (*survey, string) {
	if op.Known(ctx, sourceKeys...) {
		s, err := d.survey(ctx, d.group, d.before.Args, d.args, 0)
		if err == nil && !s.aliasWillMove(ctx) {
			return s, strings.TrimPrefix(s.target.String(), "version ")
		}
		if err != nil {
			op.Warnf(ctx, "assuming that this update creates what the group will launch from: %v", err)
		}
	}
	return &survey{options: d.options, group: d.group, members: d.group.Instances}, "a new one"
}

// summary reads: will replace 12 of 12 instances (version 3 -> 4), 2 at a time; capacity stays within 12-14.
func (d *deployment) summary(s *survey, to string) string {
	due, active, warm := 0, 0, 0
	var from []string
	for _, instance := range s.due() {
		if placeOf(instance) == rollout.Warm {
			warm++
			continue
		}
		due++
		if template, configuration := launchedFrom(instance); configuration == "" {
			from = append(from, fmt.Sprint(template.Version))
		} else {
			from = append(from, configuration)
		}
	}
	if due == 0 {
		return fmt.Sprintf("will renew %d instances of the warm pool", warm)
	}
	for _, instance := range d.group.Instances {
		if placeOf(instance) != rollout.Leaving {
			active++
		}
	}
	slices.Sort(from)

	policy, base := d.options.policy(), d.wantedSizes(d.group.ownSizes()).Desired
	batch := min(policy.Batch(base), due)
	low, high := base, base+batch
	if policy.TerminateFirst {
		low, high = max(0, base-batch), base
	}
	text := fmt.Sprintf("will replace %d of %d instances (version %s -> %s), %d at a time; capacity stays within %d-%d",
		due, active, strings.Join(slices.Compact(from), ", "), to, batch, low, high)
	if *d.options.Strategy == strategyRefresh {
		text += ", as AWS rounds it in an instance refresh"
	}
	if warm > 0 {
		text += fmt.Sprintf("; %d warm instances are renewed too", warm)
	}
	return text
}
