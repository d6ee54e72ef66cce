package asg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/model"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/stored"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
	"github.com/ec2ops/pulumi-ec2ops/provider/usage"
)

// finish records the outcome on the group and in the state. It makes its calls with active, which
// outlives a cancelled ctx by a few seconds.
func (u *update) finish(ctx, active context.Context, outcome rollout.Outcome) (State, error) {
	state := u.state
	if outcome.Failure != nil && outcome.Failure.Reason == rollout.Cancelled {
		outcome.Failure.Err = cmp.Or(context.Cause(ctx), outcome.Failure.Err)
	}
	if outcome.Untouched && outcome.Failure != nil {
		verb := map[bool]string{true: "rolled", false: "updated"}[outcome.Failure.Reason == rollout.Blocked]
		err := fmt.Errorf("group %s cannot be %s, and was not changed: %w", u.client.name, verb, outcome.Failure.Err)
		return state, state.Finish(ctx, err)
	}

	err := u.closeRecords(active, outcome)
	if outcome.Failure != nil {
		if err != nil {
			op.Debugf(ctx, "the group's tags could not be brought up to date: %v", err)
		}
		err = u.explain(ctx, outcome)
	}
	u.recordInputs(ctx, &state, outcome)
	state.report(u.group, u.edit)
	if outcome.Rollout {
		state.LastRollout = u.result(ctx, outcome)
		u.markImages(active, outcome)
		if outcome.Failure == nil {
			op.Infof(ctx, "%s", state.LastRollout.summary())
		}
	} else if outcome.Status == rollout.Succeeded && state.LastRollout != nil && state.LastRollout.Status == statusHeld {
		// Another strategy has ended the hold.
		state.LastRollout = nil
	}
	return state, state.Finish(ctx, err)
}

// closeRecords removes the tags that only an unfinished update needs.
func (u *update) closeRecords(ctx context.Context, outcome rollout.Outcome) error {
	e, fields := u.edit, u.store.fields
	records := map[string]stored.Fields{}
	if outcome.Failure != nil {
		if outcome.Failure.Reason == rollout.ConcurrentUpdate {
			return nil
		}
		if outcome.Unfinished != nil {
			records[journalKey] = encodeJournal(outcome.Unfinished, fields[journalKey])
		}
		if outcome.Failure.Reason == rollout.RefreshFailed {
			records[refreshKey] = nil
		}
		if u.applied.settings && u.applied.sizes && len(fields[pendingKey]) > 0 {
			left := decodePending(fields[pendingKey]).withoutSizes()
			if !u.drains.anyOpen(u.group) {
				// The next update must not need a cluster that the program may no longer have.
				left.drains = nil
			}
			records[pendingKey] = left.encode(fields[pendingKey])
		}
		if outcome.Rollout {
			records[model.LastGoodKey] = fields[model.LastGoodKey].With(heldField, "")
		}
		// An alarm that fires after a clean rollback for another reason has nothing to do with the target.
		if outcome.Status == rollout.RolledBack && outcome.Failure.Reason != rollout.AlarmFired && outcome.Failure.Reason != rollout.RefreshFailed {
			records[model.LastGoodKey] = records[model.LastGoodKey].With(sinceField, "")
		}
		return u.store.write(ctx, records)
	}

	records[pendingKey], records[refreshKey], records[model.LastGoodKey] = nil, nil, nil
	if outcome.Status == rollout.Held {
		records[model.LastGoodKey] = fields[model.LastGoodKey].With(heldField, strconv.Itoa(u.policy.HoldPercent))
	} else if len(e.options.ReplaceInstances) == 0 {
		e.cutoff.launched = 0
		records[cutoffKey] = e.cutoff.encode(fields[cutoffKey])
	}
	if e.creating {
		return u.store.write(ctx, records, tags.CreatingKey)
	}
	return u.store.write(ctx, records)
}

// recordInputs makes the state say what the group has, so that the next update goes on from there
// whether the program stays as it is or is reverted.
func (u *update) recordInputs(ctx context.Context, state *State, outcome rollout.Outcome) {
	before, args := u.state.Args, u.args
	if outcome.Failure == nil {
		u.traffic.keepInState(&args, u.group)
		state.adopt(ctx, u.client.aws, args)
		return
	}
	if !u.applied.settings {
		// The pending tag knows what may have been written.
		return
	}
	if !u.applied.sizes {
		args.MinSize, args.MaxSize, args.DesiredCapacity = before.MinSize, before.MaxSize, before.DesiredCapacity
	}
	if !u.applied.placement.equal(u.edit.target.placement) {
		args.VPCZoneIdentifiers, args.AvailabilityZones = before.VPCZoneIdentifiers, before.AvailabilityZones
	}
	args.TargetGroupARNs, args.LoadBalancers, args.TrafficSources = before.TargetGroupARNs, before.LoadBalancers, before.TrafficSources
	switch launch := u.applied.launch; {
	case launch == &u.edit.args.Source:
	case launch == nil || *u.edit.options.Strategy == strategyRefresh:
		args.Source, args.WarmPool = u.group.source().as(before.Source), cmp.Or(before.WarmPool, args.WarmPool)
	default:
		args.Source = launch.as(before.Source)
	}
	state.adopt(ctx, u.client.aws, args)
}

func (u *update) result(ctx context.Context, outcome rollout.Outcome) *RolloutResult {
	result := &RolloutResult{
		Status: RolloutStatus(outcome.Status), Replaced: outcome.Replaced, LowestServing: &outcome.LowestServing,
		StartedAt: outcome.Started.UTC().Format(time.RFC3339), EndedAt: u.client.aws.Now().UTC().Format(time.RFC3339),
		From: new(u.edit.target.String()), To: new(u.edit.target.String()),
	}
	if good := u.edit.lastGood; known(good.sources) {
		result.From = new(describeSources(good.sources))
	}
	if failure := outcome.Failure; failure != nil {
		result.Reason, result.FailedInstanceID, result.FailedGate = new(op.Word(ctx, failure.Err)), nilIfEmpty(failure.InstanceID), nilIfEmpty(failure.Gate)
	}
	return result
}

// markImages keeps an image that the group was rolled back from out of its family's keepLast.
func (u *update) markImages(ctx context.Context, outcome rollout.Outcome) {
	var errs []error
	switch images := u.edit.target.images(); {
	case outcome.Status == rollout.Succeeded:
		for _, image := range images {
			// A role that may not clear the mark could not have set it.
			if err := usage.MarkGood(ctx, u.client.aws, image); !awserr.Denied(err) {
				errs = append(errs, err)
			}
		}
	case outcome.Status == rollout.RolledBack && outcome.Failure.BadVersion && u.edit.lastGood.target != nil:
		for _, image := range without(images, u.edit.lastGood.target.images()) {
			errs = append(errs, usage.MarkFailed(ctx, u.client.aws, image))
		}
	}
	if err := errors.Join(errs...); err != nil {
		op.Warnf(ctx, "%v", err)
	}
}
