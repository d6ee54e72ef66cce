package asg

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

const (
	// afterRefusal is the pause before looking again at a group that refused an action, or did
	// not answer. It lets a write that happened all the same show.
	afterRefusal = 3 * time.Second
	// refusalTimeout is added to the instance timeout: a launching instance cannot be terminated.
	refusalTimeout = 5 * time.Minute
	// strayBatches bounds the replacing of instances that are stale from their launch.
	strayBatches = 3
)

// gateError is the planner's verdict that the version is bad, as opposed to a call that failed.
type gateError struct{ reason string }

func (e *gateError) Error() string { return e.reason }

// loop observes, plans and acts until the planner is done.
func (r *roller) loop(ctx context.Context, mode rollout.Mode, s *survey, roleOf func(types.Instance) rollout.Role) (err error) {
	o := &observer{roller: r, mode: mode, survey: s, roleOf: roleOf}
	if mode != rollout.Stop {
		if o.setbacks, err = watchSetbacks(ctx, r.AWS, r.name); err != nil {
			return err
		}
	}
	var memory rollout.Memory
	var refusedSince time.Time
	for idle := false; ; {
		step, err := o.next(ctx, memory, idle)
		if err != nil {
			return err
		}
		if err := r.store(ctx, mode, step); err != nil {
			return err
		}
		memory = step.Memory

		switch action := step.Action.(type) {
		case rollout.Done:
			return nil
		case rollout.Fail:
			return &gateError{action.Reason}
		case rollout.Wait:
			if idle = action.For > 0; idle {
				op.Statusf(ctx, "%s", action.Status)
				err = wait.Sleep(ctx, wait.Jitter(action.For, r.name))
			}
		default:
			idle = false
			switch err = o.actIfCurrent(ctx, step); {
			case err == nil:
				refusedSince = time.Time{}
			case refusedSince.IsZero():
				refusedSince = time.Now()
			}
			if worthAnotherLook(err) && time.Since(refusedSince) < seconds(r.options.InstanceTimeoutSeconds)+refusalTimeout {
				if !awserr.Throttled(err) {
					op.Statusf(ctx, "trying again after %v", err)
				}
				err = wait.Sleep(ctx, wait.Jitter(afterRefusal, r.name))
			}
		}
		if err != nil {
			return err
		}
	}
}

// next plans a step. Between waits it spares the balancers while nothing is waiting for them,
// but it never acts on an old reading of them.
func (o *observer) next(ctx context.Context, memory rollout.Memory, idle bool) (rollout.Step, error) {
	if err := o.look(ctx); err != nil {
		return rollout.Step{}, err
	}
	var alarms []rollout.Alarm
	if o.mode == rollout.Forward {
		var err error
		if alarms, err = firingAlarms(ctx, o.AWS.CloudWatch, o.options.Alarms); err != nil {
			return rollout.Step{}, err
		}
	}
	if o.journal == nil {
		o.journal = new(rollout.Begin(o.survey.group.sizes()).Towards(o.target, o.started))
	}
	plan := func() rollout.Step {
		return rollout.Plan(o.policy(o.mode, o.survey.group), o.snapshot(alarms), *o.journal, memory)
	}
	if idle && !o.awaitsBalancer() && !memory.Baking() {
		if step := plan(); !step.Memory.Baking() {
			if action, waits := step.Action.(rollout.Wait); waits && action.For > 0 {
				return step, nil
			}
		}
	}
	// Giving the group back must not depend on a balancer that cannot be read.
	if err := o.gates.read(ctx, o.survey.group, o.args); err != nil && o.mode != rollout.Stop {
		return rollout.Step{}, err
	}
	step := plan()
	if o.mode != rollout.Forward {
		return step, nil
	}
	if reason := o.survey.setAside(); reason != "" {
		return step, errors.New(reason)
	}
	if o.strays > strayBatches*o.policy(o.mode, o.survey.group).Batch(step.Journal.Own.Desired) {
		return step, fmt.Errorf("the group keeps launching instances that are not of %s; is something else changing it?", &o.survey.target)
	}
	return step, nil
}

// store writes the journal ahead of the action that it describes.
func (r *roller) store(ctx context.Context, mode rollout.Mode, step rollout.Step) error {
	r.journal = &step.Journal
	if mode == rollout.Forward {
		r.replaced = step.Replaced
	}
	switch _, done := step.Action.(rollout.Done); {
	case mode == rollout.Await:
		return nil
	case done:
		return r.mark(ctx, map[string]string{journalKey: ""})
	}
	return r.markJournal(ctx, step.Journal)
}
