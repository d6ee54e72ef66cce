package asg

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/asg/gates"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// drainer runs the drains of one update, one after the other for each instance.
type drainer struct {
	// drains are those that the program has.
	drains []gates.Drain
	// started are the drains that each instance has to be released from, an earlier update's included.
	started map[string][]gates.Drain
	status  map[string]rollout.DrainStatus
}

func newDrainer() *drainer {
	return &drainer{started: map[string][]gates.Drain{}, status: map[string]rollout.DrainStatus{}}
}

// findStarted looks for the drains that an update left open when it was killed.
func (d *drainer) findStarted(ctx context.Context, session *cloud.Session, e *edit) error {
	var ids []string
	for _, member := range e.inventory.members {
		if lifecycle := lifecycleOf(member); lifecycle.Active() || lifecycle == rollout.Standby {
			ids = append(ids, idOf(member))
		}
	}
	for _, locator := range e.pending.drains {
		drain, err := gates.OpenLocator(ctx, session, locator, e.options.Inputs, e.before.options().Inputs)
		if err != nil {
			return err
		}
		started, err := drain.Started(ctx, ids)
		if err != nil {
			return fmt.Errorf("looking for drains that an earlier update left in %s: %w", drain.Name(), err)
		}
		for _, id := range started {
			d.started[id] = append(d.started[id], drain)
			d.status[id] = rollout.DrainStatus{Started: true, Irreversible: !drain.Reversible() || d.status[id].Irreversible}
		}
	}
	return nil
}

// advance takes the drains of an instance one step further. A drain starts when the one before it is done.
func (d *drainer) advance(ctx context.Context, id string) error {
	status := rollout.DrainStatus{Started: true, Irreversible: d.status[id].Irreversible}
	defer func() { d.status[id] = status }()
	// What cannot be undone is seen to its end, even if the program has dropped it.
	dropped := slices.DeleteFunc(slices.Clone(d.started[id]), func(started gates.Drain) bool {
		return started.Reversible() || slices.ContainsFunc(d.drains, sameAs(started))
	})
	for _, drain := range slices.Concat(d.drains, dropped) {
		d.started[id] = append(slices.DeleteFunc(d.started[id], sameAs(drain)), drain)
		progress, err := drain.Drain(ctx, id)
		status.Irreversible = status.Irreversible || !drain.Reversible() && !progress.Unreachable
		if err != nil {
			status.Remaining = drain.Name() + " cannot be reached"
			return fmt.Errorf("draining %s in %s: %w", id, drain.Name(), err)
		}
		if progress.Absent {
			status.Absent, status.Remaining = true, "any work that "+drain.Name()+" may yet place"
		}
		if progress.Remaining != "" {
			status.Remaining, status.Failed, status.Unreachable = progress.Remaining, progress.Failed, progress.Unreachable
			return nil
		}
	}
	status.Done = true
	return nil
}

func sameAs(drain gates.Drain) func(gates.Drain) bool {
	return func(other gates.Drain) bool { return other.Name() == drain.Name() }
}

// undo leaves the marks of irreversible drains on a spent instance, so that the next update replaces it.
func (d *drainer) undo(ctx context.Context, id string, spent bool) error {
	for _, drain := range d.started[id] {
		if spent && !drain.Reversible() {
			continue
		}
		if err := drain.Undo(ctx, id); err != nil {
			return fmt.Errorf("undoing the drain of %s in %s: %w", id, drain.Name(), err)
		}
	}
	delete(d.started, id)
	delete(d.status, id)
	return nil
}

// anyOpen reports that an instance that stays in the group has yet to be released from a drain.
func (d *drainer) anyOpen(g *group) bool {
	return slices.ContainsFunc(g.Instances, func(instance types.Instance) bool {
		return len(d.started[idOf(instance)]) > 0 && lifecycleOf(instance) != rollout.Terminating
	})
}

func (d *drainer) apply(instances []rollout.Instance) {
	for i := range instances {
		instances[i].Drain = d.status[instances[i].ID]
	}
}
