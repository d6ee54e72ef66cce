package asg

import (
	"context"
	"slices"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/provider/asg/gates"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// verdictLife is how old the gates' verdicts may be when an action is planned from them.
const verdictLife = 5 * time.Second

// verdictsHold reports whether the last reading of the gates can serve for the next step too. The
// first answers of a slow one are old, so it does only if the planner has accepted it.
func (u *update) verdictsHold(last rollout.Step) bool {
	return time.Since(u.gatesRead) < verdictLife && (u.gatesTook < rollout.ReadLag || last.Gated)
}

// plan looks at the group, unless the last action has failed, and asks the planner for a step.
func (u *update) plan(ctx context.Context, state rollout.State, last rollout.Step, failed *rollout.Error, interrupted bool) (rollout.State, rollout.Step) {
	if failed == nil {
		if next, step, waits := u.waitAfterTerminating(state, last); waits && !interrupted {
			return next, step
		}
		next, step, err := u.planFromLook(ctx, state, last, interrupted)
		if err == nil {
			return next, step
		}
		failed = classify(ctx, err, interrupted)
	}
	if u.edit == nil {
		u.policy = newEdit(u.client.aws, u.group, u.state, u.args).policy(u.group)
	}
	return rollout.Plan(u.policy, state, rollout.Snapshot{Now: u.client.aws.Now(), Error: failed, Interrupted: interrupted})
}

// waitAfterTerminating plans from the look before the last step, and reports whether that leads to
// a wait of some length. A new look would show no successor yet, and a large group is costly to read.
func (u *update) waitAfterTerminating(state rollout.State, last rollout.Step) (next rollout.State, step rollout.Step, waits bool) {
	if terminate, is := last.Action.(rollout.Terminate); !is || terminate.Decrement || !u.verdictsHold(last) {
		return next, step, false
	}
	u.look.Now = u.client.aws.Now()
	next, step = rollout.Plan(u.policy, state, u.look)
	return next, step, step.Idles() && step.Action.(rollout.Wait).For >= time.Second
}

func (u *update) planFromLook(ctx context.Context, state rollout.State, last rollout.Step, interrupted bool) (next rollout.State, step rollout.Step, err error) {
	if err := u.readGroup(ctx, state.Phase(), last); err != nil {
		return next, step, err
	}
	snapshot := u.edit.snapshot(u.group)
	snapshot.Interrupted, snapshot.Obstacles, snapshot.Traffic = interrupted, u.obstacles, u.traffic.facts(u.group)
	u.drains.apply(snapshot.Instances)
	if u.concernsRefresh(state.Phase(), snapshot) {
		if snapshot.Refresh, err = u.refresher.read(ctx, u.edit, u.store.fields[refreshKey]); err != nil {
			return next, step, err
		}
	}
	needs := rollout.NeedsOf(u.policy, state, snapshot)
	if needs.Events {
		if err := u.activities.read(ctx); err != nil {
			return next, step, err
		}
	}

	// The read of the group has to be the last call before a change of its sizes, since AWS has no
	// compare-and-swap. That change follows a write of the journal, which the gates were read for.
	_, storing := last.Action.(rollout.StoreJournal)
	fresh := (storing || !changesInstances(last)) && u.verdictsHold(last)
	if needs.Alarms && !fresh {
		if u.alarms, err = readAlarms(ctx, u.client.aws, u.edit.options.Alarms); err != nil {
			return next, step, err
		}
	}
	if needs.Gates == rollout.NoGates || needs.Gates == rollout.GatesBeforeActing || fresh {
		next, step = rollout.Plan(u.policy, state, u.withVerdicts(snapshot, needs))
		if needs.Gates == rollout.NoGates || fresh || !step.Gated && !u.gatesRead.IsZero() {
			return next, step, nil
		}
	}
	if err := u.readGates(ctx, snapshot, needs); err != nil && !needs.BestEffort {
		return next, step, err
	}
	next, step = rollout.Plan(u.policy, state, u.withVerdicts(snapshot, needs))
	return next, step, nil
}

// changesInstances is false of the steps after which the last reading of the instances still holds.
func changesInstances(step rollout.Step) bool {
	switch step.Action.(type) {
	case nil, rollout.Configure, rollout.SetOverrides:
		return false
	}
	return step.Reason != rollout.Admitted
}

func (u *update) readGroup(ctx context.Context, phase rollout.Phase, last rollout.Step) (err error) {
	if phase == rollout.Releasing && last.Reason == rollout.Complete {
		// The outputs come from the last read that the journal vouched for.
		return nil
	}
	if changesInstances(last) {
		g, err := u.client.get(ctx)
		if err != nil {
			return err
		}
		u.group = g
	}
	switch {
	case phase == rollout.Starting:
		return u.prepare(ctx)
	case !changesInstances(last):
		return nil
	}
	if err := u.edit.inventory.read(ctx, u.group); err != nil {
		return err
	}
	return u.followTarget(ctx, phase)
}

// prepare works the edit out anew for as long as the planner waits for others to leave the group.
func (u *update) prepare(ctx context.Context) error {
	c, g := u.client, u.group
	e := newEdit(c.aws, g, u.state, u.args)
	if u.edit != nil {
		e.inventory = u.edit.inventory
	}
	if err := e.resolve(ctx, g, u.state.TriggersKey, c.aws.Propagation); err != nil {
		return err
	}
	if err := e.refusal(g); err != nil {
		return err
	}
	u.edit, u.policy, u.obstacles = e, e.policy(g), e.obstacles(g, u.state)
	u.policy.Run = u.runID
	u.store, u.traffic, u.drains = newTagStore(c, g), newTraffic(c, e, g, u.state), newDrainer()
	u.health = &health{client: c, devices: e.args.Inputs, traffic: u.traffic}
	u.activities = &activityLog{client: c, since: c.aws.Now().Truncate(time.Second), counted: map[string]bool{}}
	if e.args.Any() {
		if err := e.verifyDevices(ctx, g, false); err != nil {
			return err
		}
		lacking, err := e.lacksDevices(ctx, g)
		if err != nil {
			return err
		}
		u.policy.Wait = u.policy.Wait || lacking
	}
	return u.drains.findStarted(ctx, c.aws, e)
}

// followTarget follows an alias or SSM parameter that moves during the rollout. Otherwise every
// successor would look stale, and be replaced in turn.
func (u *update) followTarget(ctx context.Context, phase rollout.Phase) error {
	e, listed, strays := u.edit, map[string]bool{}, false
	for _, member := range e.inventory.members {
		if id := idOf(member); !e.inventory.unlisted(id) {
			listed[id] = true
			strays = strays || u.listed != nil && !u.listed[id] && lifecycleOf(member) != rollout.Terminating && len(e.differences(member)) > 0
		}
	}
	if strays && phase == rollout.Rolling && u.applied.launch != nil {
		moved, err := e.inventory.templates.resolve(ctx, e.args.Source, e.target.placement, e.aws.Propagation)
		if err != nil {
			return err
		}
		e.target = moved
		e.inventory.prepareFor(moved)
		if err := e.inventory.complete(ctx); err != nil {
			return err
		}
	}
	u.listed = listed
	return nil
}

// concernsRefresh reports whether an instance refresh could have a bearing on the next step.
func (u *update) concernsRefresh(phase rollout.Phase, snapshot rollout.Snapshot) bool {
	if phase == rollout.Starting {
		return snapshot.LaunchChanged || len(u.store.fields[refreshKey]) > 0 || len(u.policy.Only) > 0 ||
			slices.ContainsFunc(snapshot.Instances, func(instance rollout.Instance) bool { return instance.Stale })
	}
	return phase <= rollout.Rolling && *u.edit.options.Strategy == strategyRefresh
}

func (u *update) readGates(ctx context.Context, snapshot rollout.Snapshot, needs rollout.Needs) (err error) {
	options, began := u.edit.options, time.Now()
	if !u.gatesOpen {
		var ids []string
		for _, instance := range snapshot.Instances {
			if instance.Lifecycle == rollout.InService {
				ids = append(ids, instance.ID)
			}
		}
		if u.health.gates, u.drains.drains, err = gates.Open(ctx, u.client.aws, options.Inputs, seconds(options.DrainTimeoutSeconds), ids...); err != nil {
			return err
		}
		u.gatesOpen = true
	}
	withPeers := len(options.PeerGroups) > 0 && needs.Peers
	if err := u.health.read(ctx, snapshot, needs.Candidates, withPeers); err != nil {
		op.Debugf(ctx, "the gates could not be read: %v", err)
		return err
	}
	if !withPeers {
		u.peers = peers{}
	} else if err := u.readPeers(ctx); err != nil {
		return err
	}
	u.gatesRead, u.gatesTook = time.Now(), time.Since(began)
	return nil
}

func (u *update) withVerdicts(snapshot rollout.Snapshot, needs rollout.Needs) rollout.Snapshot {
	u.health.apply(snapshot.Instances, u.edit.inventory, needs.Gates != rollout.NoGates)
	snapshot.Now, snapshot.Traffic = u.client.aws.Now(), u.traffic.facts(u.group)
	snapshot.PeerDown, snapshot.PeerServes, snapshot.PeerUndecided = u.peers.down, u.peers.serves, u.peers.undecided
	snapshot.Alarms, snapshot.Events = firing(u.alarms), u.activities.events
	u.look = snapshot
	return snapshot
}
