package asg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/mirror"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// roller carries a rollout through its loops: forward, and if that fails back, or to a stop.
type roller struct {
	*deployment
	forward *survey
	target  string
	started time.Time
	journal *rollout.Journal
	gates   *gates
	// veterans were in the group, outside the warm pool, before this run changed it.
	veterans map[string]bool
	// retired are the instances that this run has terminated.
	retired map[string]bool
	// echo is a reading of the group since the last action, which saves the next look a call.
	echo     *group
	replaced int
}

func (d *deployment) newRoller(s *survey) *roller {
	r := &roller{
		deployment: d, forward: s, target: s.digest(), started: time.Now(),
		gates: &gates{aws: d.AWS, used: map[string]bool{}}, veterans: map[string]bool{}, retired: map[string]bool{},
	}
	for _, instance := range d.group.Instances {
		r.veterans[idOf(instance)] = true
	}
	if stored := d.group.journal; stored != nil {
		journal := stored.Observe(d.group.sizes()).Towards(r.target, r.started)
		journal.Own = d.wantedSizes(journal.Own)
		r.journal = &journal
	}
	return r
}

// digest identifies what is being rolled out.
func (s *survey) digest() string {
	return tags.Digest(s.target, s.cutoff.launched, s.options.ReplaceInstances)[:12]
}

func (r *roller) policy(mode rollout.Mode, g *group) rollout.Policy {
	policy := r.options.policy()
	policy.Mode, policy.LagTimeout = mode, r.AWS.Propagation
	switch {
	case mode == rollout.Await:
	case r.options.BakeSeconds != nil:
		policy.Bake = seconds(r.options.BakeSeconds)
	case len(r.gates.balancers) == 0:
		// With no balancer to ask, InService says only that the instance has started.
		settings := diff.Except(mirror.To[Settings](g.AutoScalingGroup), r.settingDefaults())
		policy.Bake = seconds(cmp.Or(settings.DefaultInstanceWarmup, settings.HealthCheckGracePeriod))
	}
	return policy
}

func (x *Rollout) policy() rollout.Policy {
	return rollout.Policy{
		BatchSize: ptr.Value(x.BatchSize), BatchPercent: ptr.Value(x.BatchPercent), TerminateFirst: *x.TerminateFirst,
		Balance:     len(x.ReplaceInstances) == 0,
		Checkpoints: x.CheckpointPercentages, CheckpointDelay: seconds(cmp.Or(x.CheckpointDelaySeconds, new(defaultCheckpointDelaySeconds))),
		InstanceTimeout: seconds(x.InstanceTimeoutSeconds),
	}
}

// announceRoll marks the group before its source changes. After a kill, the old instances might
// all die, and nothing else would tell the next run that their successors have passed no gate.
func (d *deployment) announceRoll(ctx context.Context, s *survey) (lastGood, error) {
	good, err := d.rememberLastGood(ctx, s)
	if err == nil && d.group.journal == nil {
		err = d.markJournal(ctx, rollout.Begin(d.group.sizes()).Towards(s.digest(), time.Now()))
	}
	return good, err
}

// roll replaces the due instances. However it ends, it tries to give the group its sizes back.
func (d *deployment) roll(ctx context.Context, s *survey, good lastGood) error {
	r := d.newRoller(s)
	err := r.loop(ctx, rollout.Forward, s, r.forwardRole)
	if err == nil {
		d.record(statusSucceeded, r.started, r.replaced, nil)
		return r.awaitDrained(ctx)
	}

	status, outcome := statusFailed, "Nothing was rolled back"
	if _, bad := errors.AsType[*gateError](err); bad {
		op.Warnf(ctx, "%v", err)
		outcome, status = r.rollBack(ctx, good)
	} else if ctx.Err() != nil {
		status = statusInterrupted
	}
	if status != statusRolledBack {
		if stopErr := r.stop(ctx); stopErr != nil {
			op.Warnf(ctx, "could not give group %s its sizes back: %v", d.name, stopErr)
			outcome += ", and the sizes are left for the next `pulumi up` to restore"
		}
	}
	d.record(status, r.started, r.replaced, new(op.Word(ctx, err)))
	return fmt.Errorf("rolling group %s to %s stopped after %d instances: %w. %s. %s",
		d.name, &s.target, r.replaced, err, outcome, r.condition())
}

func (r *roller) forwardRole(instance types.Instance) rollout.Role {
	s, veteran := r.forward, r.veterans[idOf(instance)]
	if s.chosen(instance) {
		if policy, _ := s.handling(instance); policy == policyReplace {
			return rollout.Old
		}
		return rollout.Kept
	}
	switch named := len(s.options.ReplaceInstances) > 0; {
	case s.stale(instance) && !veteran:
		// A stale warm instance must not pass for a successor, named or not.
		return rollout.Old
	case s.stale(instance), named && veteran && r.group.journal == nil:
		return rollout.Kept
	}
	return rollout.New
}

// rollBack returns the group to the last good version if it may and can, and says what became of that.
func (r *roller) rollBack(ctx context.Context, good lastGood) (outcome string, status RolloutStatus) {
	back, whyNot := r.rollbackSurvey(ctx, good, r.forward)
	if back == nil {
		return "Nothing was rolled back: " + whyNot, statusFailed
	}
	role := func(instance types.Instance) rollout.Role {
		veteran := r.veterans[idOf(instance)]
		policy, _ := back.handling(instance)
		switch {
		case !back.stale(instance) && veteran:
			return rollout.Kept
		case !back.stale(instance):
			return rollout.New
		case veteran && (policy != policyReplace || len(r.options.ReplaceInstances) > 0 && r.forward.stale(instance)):
			return rollout.Kept
		}
		return rollout.Old
	}
	err := r.updateGroup(ctx, back.source.request(r.args.Source))
	if err == nil {
		r.state.Source = back.source.as(r.before.Source)
		err = r.loop(ctx, rollout.Back, back, role)
	}
	if err == nil {
		r.forward.group = back.group
		err = r.awaitDrained(ctx)
	}
	if err != nil {
		return fmt.Sprintf("The rollback to %s did not finish: %s", &back.target, op.Word(ctx, err)), statusFailed
	}
	return fmt.Sprintf("The group and its instances are back on %s", &back.target), statusRolledBack
}

// stop removes the surge and gives back what the rollout borrowed, even after Ctrl-C.
func (r *roller) stop(ctx context.Context) error {
	if r.marks[journalKey] == "" {
		return nil
	}
	r.echo = nil
	err := r.loop(ctx, rollout.Stop, r.forward, r.forwardRole)
	if err != nil && ctx.Err() != nil {
		ctx, cancel := op.Cleanup(ctx)
		defer cancel()
		return r.loop(ctx, rollout.Stop, r.forward, r.forwardRole)
	}
	return err
}

// awaitDrained lets the retired instances go, since what the update deletes next may be theirs.
func (r *roller) awaitDrained(ctx context.Context) error {
	g := r.forward.group
	err := wait.Until(ctx, seconds(r.options.InstanceTimeoutSeconds), func() (_ string, err error) {
		if g == nil {
			if g, err = r.get(ctx, r.name); err != nil {
				return "", err
			}
		}
		instances := g.Instances
		g = nil
		if i := slices.IndexFunc(instances, func(i types.Instance) bool { return r.retired[idOf(i)] && !retained(i) }); i >= 0 {
			return idOf(instances[i]) + " to drain and terminate", nil
		}
		return "", nil
	})
	if wait.TimedOut(err) {
		op.Warnf(ctx, "%v; Auto Scaling will finish that by itself", err)
		return nil
	}
	return err
}

// condition describes the group at the last look.
func (r *roller) condition() string {
	g, serving := r.forward.group, 0
	for _, instance := range g.Instances {
		if !r.retired[idOf(instance)] && r.gates.first(instance) == nil {
			serving++
		}
	}
	sizes := g.sizes()
	return fmt.Sprintf("It has %d healthy instances (min %d, max %d, desired %d); the next `pulumi up` tries again",
		serving, sizes.Min, sizes.Max, sizes.Desired)
}

// await waits until the group has its capacity in healthy instances.
func (d *deployment) await(ctx context.Context, s *survey) error {
	r := d.newRoller(s)
	r.journal = nil
	if err := r.loop(ctx, rollout.Await, s, func(types.Instance) rollout.Role { return rollout.New }); err != nil {
		return fmt.Errorf("waiting for the instances of group %s: %w. %s", d.name, err, r.condition())
	}
	return nil
}

func (d *deployment) record(status RolloutStatus, started time.Time, replaced int, reason *string) {
	d.state.LastRollout = &RolloutResult{
		Status: status, Replaced: replaced, Reason: reason,
		StartedAt: started.UTC().Format(time.RFC3339), EndedAt: time.Now().UTC().Format(time.RFC3339),
	}
}
