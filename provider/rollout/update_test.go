package rollout_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// program is what one update is given.
type program struct {
	rollout.Policy
	version int
	source  string
}

func newProgram() program {
	return program{version: 1, source: "blue", Policy: rollout.Policy{
		Strategy: rollout.RollingStrategy{}, AutoRollback: true, Wait: true, Protected: rollout.Replace,
		InstanceTimeout: 2 * time.Minute, LagTimeout: time.Minute, DrainTimeout: time.Minute, CheckpointDelay: time.Minute,
	}}
}

// faults are what happens to one update. A zero never does.
type faults struct {
	killAfter, interruptAfter time.Duration
	// killAtStep and loseReplyAt count actions.
	killAtStep, loseReplyAt int
}

// deployer stands in for package asg: it reads the world into snapshots, and carries out steps.
type deployer struct {
	*world
	// What the state and the tags would hold.
	lastGood, tried, held int
	triedSince            time.Time
	declared              string
	pending               []string
	runs                  int

	// watch sees each step before it is carried out.
	watch func(rollout.Phase, rollout.Step, program)
}

func newDeployer(w *world) *deployer {
	return &deployer{world: w, lastGood: 1, declared: "blue", watch: func(rollout.Phase, rollout.Step, program) {}}
}

var errOutage = &rollout.Error{Err: errors.New("AWS is down"), Retryable: true, Unanswered: true}

// mostSteps ends an update that never would.
const mostSteps = 5000

// up returns nil if the update was killed.
func (d *deployer) up(p program, f faults) *rollout.Outcome {
	d.runs, d.events = d.runs+1, nil
	p.Run, p.Target = fmt.Sprint("run", d.runs), fmt.Sprint(p.version)
	began, actions := d.at, 0
	reached := func(limit time.Duration) bool { return limit > 0 && d.at-began >= limit }
	_, attached := d.attached[p.source]
	added := p.source != d.declared || !attached
	good := d.lastGoodFor(p)
	var state rollout.State
	var failed *rollout.Error
	for range mostSteps {
		snapshot := rollout.Snapshot{Now: epoch.Add(d.at), Error: failed}
		switch {
		case f.interruptAfter > 0 && reached(f.interruptAfter+8*time.Second):
			snapshot.Error = &rollout.Error{Err: errors.New("out of time"), OfAction: failed != nil && failed.OfAction}
		case failed == nil && d.at < d.outageUntil:
			snapshot.Error = errOutage
		case failed == nil:
			snapshot = d.snapshot(p, added)
			snapshot.LastGood = good
			if took := d.nextLookTakes; took > 0 {
				d.nextLookTakes = 0
				d.pass(took)
				snapshot.Now = epoch.Add(d.at)
			}
		}
		snapshot.Interrupted = reached(f.interruptAfter)
		var step rollout.Step
		state, step = rollout.Plan(p.Policy, state, snapshot)
		if failed = nil; reached(f.killAfter) {
			return nil
		}
		d.watch(state.Phase(), step, p)
		switch action := step.Action.(type) {
		case rollout.Finish:
			d.finish(p, action.Outcome)
			return &action.Outcome
		case rollout.Wait:
			if left := began + f.interruptAfter - d.at; left > 0 {
				action.For = min(action.For, left)
			}
			d.pass(action.For)
			continue
		}
		d.remember()
		if actions++; d.at < d.outageUntil {
			failed = &rollout.Error{Err: errOutage.Err, OfAction: true, Retryable: true, Unanswered: true}
		} else if failed = d.execute(p, step.Action, actions == f.loseReplyAt || actions == f.killAtStep); actions == f.killAtStep {
			d.reconcile()
			return nil
		}
		d.pass(10 * time.Millisecond)
	}
	panic("the update does not end")
}

func (d *deployer) lastGoodFor(p program) rollout.LastGood {
	good := rollout.LastGood{Tried: d.tried == p.version, HeldPercent: d.held}
	if good.Tried {
		good.Since = d.triedSince
	}
	if p.version == d.lastGood {
		good.IsTarget, good.Unavailable = true, "the instances ran no other version before"
	}
	return good
}

func (d *deployer) snapshot(p program, added bool) rollout.Snapshot {
	g := d.read()
	snapshot := rollout.Snapshot{
		Now: epoch.Add(d.at), Sizes: g.sizes, Zones: d.zones, Journal: g.journal, Events: d.events, Alarms: d.alarms,
		Overridable: rollout.SuspendRebalance | rollout.NewestFirst | rollout.IgnoreELBHealth,
	}
	if d.peerDown {
		snapshot.PeerDown = "peer group other is not serving"
	}
	sources := slices.Compact(slices.Sorted(slices.Values(append([]string{p.source, d.declared}, d.pending...))))
	for _, id := range sources {
		_, attached := d.attached[id]
		snapshot.Traffic = append(snapshot.Traffic, rollout.TrafficSource{
			ID: id, Name: id, Attached: attached, InUse: true, Wanted: id == p.source, Added: id == p.source && added, Removed: id != p.source,
		})
	}
	current := map[string]*machine{}
	for i := range d.machines {
		current[d.machines[i].id] = &d.machines[i]
	}
	for _, m := range g.machines {
		instance := rollout.Instance{
			ID: m.id, Zone: m.zone, Lifecycle: d.lifecycle(m, g.at), Protected: m.protected, Weight: m.weight,
			Stale: m.version != p.version, OnLastGood: m.version == d.lastGood,
		}
		// Only the group's own listing lags.
		live := current[m.id]
		if live == nil {
			live = &machine{ended: true}
		}
		if instance.Lifecycle != rollout.InService {
			instance.Failures = append(instance.Failures, rollout.GateFailure{Gate: "the group", Reason: "not in service"})
		}
		for _, source := range sources {
			if !d.servesIn(*live, source) {
				instance.Failures = append(instance.Failures, rollout.GateFailure{Gate: source, Source: source, Reason: "unhealthy"})
			}
		}
		if live.drainedSince != nil {
			instance.Failures = append(instance.Failures, rollout.GateFailure{Gate: "the cluster", Reason: "draining"})
			instance.Drain = rollout.DrainStatus{Started: true, Done: d.drained(*live), Remaining: "task 1"}
		}
		snapshot.Instances = append(snapshot.Instances, instance)
	}
	return snapshot
}

func (d *deployer) drained(m machine) bool {
	return m.drainedSince != nil && d.at-*m.drainedSince >= drainTime && !m.stuck
}

func (d *deployer) execute(p program, action rollout.Action, loseReply bool) *rollout.Error {
	refused := func(completed int) *rollout.Error {
		return &rollout.Error{Err: errors.New("AWS refused"), OfAction: true, Retryable: true, Completed: completed}
	}
	switch action := action.(type) {
	case rollout.StoreJournal:
		d.journal = action.Journal
	case rollout.Configure:
		d.pending = append(d.pending, p.source)
		if action.Rollout && d.tried != p.version {
			d.tried, d.triedSince, d.held = p.version, time.Time{}, 0
		}
		if action.Rollout && d.triedSince.IsZero() {
			d.triedSince = epoch.Add(d.at)
		}
	case rollout.SetLaunch:
		d.launching = map[rollout.Version]int{rollout.TargetVersion: p.version, rollout.LastGoodVersion: d.lastGood}[action.Version]
	case rollout.SetOverrides:
		if d.overrides &^= action.Overrides; action.On {
			d.overrides |= action.Overrides
		}
	case rollout.Resize:
		changed := func(live, from, to int) int { return map[bool]int{true: live, false: to}[from == to] }
		from, to := action.From, action.To
		sizes := rollout.Sizes{Min: changed(d.sizes.Min, from.Min, to.Min), Max: changed(d.sizes.Max, from.Max, to.Max), Desired: changed(d.sizes.Desired, from.Desired, to.Desired)}
		if sizes.Desired < sizes.Min || sizes.Desired > sizes.Max {
			return refused(0)
		}
		d.setSizes(sizes)
	case rollout.Terminate:
		for i, id := range action.IDs {
			m := d.find(id)
			if m == nil || d.lifecycle(*m, d.at) != rollout.InService || action.Decrement && d.sizes.Desired-m.weight < d.sizes.Min {
				return refused(i)
			}
			if d.end(m); action.Decrement {
				d.setSizes(rollout.Sizes{Min: d.sizes.Min, Max: d.sizes.Max, Desired: d.sizes.Desired - m.weight})
			}
			if loseReply {
				break
			}
		}
	case rollout.AbandonLaunch:
		d.forEach(action.IDs, d.end)
		d.retryAt = d.at + launchTime
	case rollout.Drain:
		d.forEach(action.IDs, func(m *machine) {
			if m.drainedSince == nil {
				m.drainedSince = new(d.at)
			}
		})
	case rollout.UndoDrain:
		d.forEach(action.IDs, func(m *machine) { m.drainedSince = nil })
	case rollout.AttachTraffic:
		d.attached[action.IDs[0]] = d.at
	case rollout.DetachTraffic:
		for _, id := range action.IDs {
			delete(d.attached, id)
		}
	default:
		panic(fmt.Sprintf("unexpected action %T", action))
	}
	if loseReply {
		return &rollout.Error{Err: errors.New("the reply was lost"), OfAction: true, Retryable: true, Unanswered: true}
	}
	return nil
}

func (d *deployer) forEach(ids []string, do func(*machine)) {
	for _, id := range ids {
		if m := d.find(id); m != nil && !m.ended {
			do(m)
		}
	}
}

func (d *deployer) finish(p program, outcome rollout.Outcome) {
	if outcome.Unfinished != nil && d.at >= d.outageUntil {
		d.journal = outcome.Unfinished
	}
	switch {
	case outcome.Untouched:
	case outcome.Status == rollout.Held:
		d.held, d.declared, d.pending = p.HoldPercent, p.source, nil
	case outcome.Status == rollout.Succeeded:
		d.lastGood, d.tried, d.held, d.declared, d.pending = p.version, 0, 0, p.source, nil
	case outcome.Status == rollout.RolledBack && outcome.Failure.Reason != rollout.AlarmFired:
		d.triedSince, d.held = time.Time{}, 0
	case outcome.Rollout:
		d.held = 0
	}
}
