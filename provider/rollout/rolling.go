package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// RollingStrategy replaces the instances behind the gates, with the planner in charge.
type RollingStrategy struct{}

func (RollingStrategy) replaces() bool      { return true }
func (RollingStrategy) drives() bool        { return true }
func (RollingStrategy) processes() []string { return []string{"Launch", "Terminate"} }

func (RollingStrategy) replace(p *planner) (*Step, *Failure) {
	if p.launching != TargetVersion {
		// The group stays on the last good version while there is known evidence against the target.
		if failure := p.failure(); failure != nil {
			return nil, failure
		}
		if p.awaitsCanaries() {
			return p.awaitGates(), nil
		}
		return cmp.Or(p.growBeforeHold(), p.launch(TargetVersion, ProgramChanged)), nil
	}
	return replaceOld(p)
}

// replaceOld exchanges old instances for new ones, on the way forward and on the way back.
func replaceOld(p *planner) (*Step, *Failure) {
	if failure := p.failure(); failure != nil {
		return nil, failure
	}
	if step := first(p.undoDrains, p.renewWarmPool, p.attachDevices, p.awaitScaleIn); step != nil {
		return step, nil
	}
	p.balanceZones()

	due, checkpoint := p.due()
	move := p.surgeFirst
	if p.policy.TerminateFirst {
		move = p.terminateFirst
	}
	if step, failure := move(due); step != nil || failure != nil {
		return step, failure
	}
	switch {
	case p.missing > 0 || len(p.unproven) > 0 || due > 0:
		return p.awaitGates(), nil
	case checkpoint > 0:
		return p.pause(checkpoint), nil
	case len(p.oldStandby) > 0 && !p.holding():
		return p.removeStandby()
	}
	return nil, nil
}

// removeStandby needs no successors, since instances in standby are not part of the desired capacity.
func (p *planner) removeStandby() (*Step, *Failure) {
	ready, failure := p.readyToGo(p.oldStandby)
	switch {
	case failure != nil:
		return nil, failure
	case len(ready) > 0:
		return p.terminate(StaleStandby, ready, false), nil
	}
	return cmp.Or(p.startDrains(StaleStandby, p.oldStandby), p.awaitDeparture(p.oldStandby)), nil
}

// renewWarmPool comes first, since a warm instance would be the first to answer a surge.
func (p *planner) renewWarmPool() *Step {
	if len(p.oldWarm) > 0 {
		return do(StaleWarmPool, TerminateWarm{IDs: idsOf(p.oldWarm)})
	}
	if slices.ContainsFunc(p.terminating, func(m *member) bool { return m.Lifecycle == Warm }) && p.surge() == 0 {
		return wait(AwaitingTermination, p.status("renewing the warm pool"), p.interval(p.Now.Sub(p.progress)))
	}
	return nil
}

// batch is how many replacements may be in flight.
func (p *planner) batch() int {
	instances := p.base()
	if p.weighted {
		instances = (p.base()*len(p.active()) + p.capacity - 1) / p.capacity
	}
	if p.rollingBack() && p.policy.RollbackBatchPercent > 0 {
		return max(1, percentOf(p.policy.RollbackBatchPercent, instances))
	}
	return p.policy.Batch(instances)
}

// due is how many old instances to replace before the next stop. If that is a checkpoint, it also returns its percentage.
func (p *planner) due() (count, checkpoint int) {
	if p.rollingBack() {
		return len(p.old), 0
	}
	count = len(p.old) - p.heldBack()
	for _, percent := range p.policy.Checkpoints {
		later := p.journal.Total - percentOf(percent, p.journal.Total)
		if before := max(0, p.stale-later); percent > p.journal.Checkpoint && later > 0 && p.stale > 0 && before < count {
			return before, percent
		}
	}
	return count, 0
}

// surgeFirst keeps the desired capacity one batch above the base, and removes an old instance
// whenever the pool covers the base without it.
//
// Take a base of 4 and a batch of 2. Desired goes to 6. When one new instance passes, the pool
// is 5, so one old instance goes, and Auto Scaling refills its place. Once no more than 2 old
// ones are left, their successors have all been launched, so each takes its place with it.
func (p *planner) surgeFirst(due int) (*Step, *Failure) {
	if due == 0 && p.surge() > 0 {
		return p.shed()
	}
	queue := p.victims(p.old, due)
	leaving := p.affordable(queue, p.base())
	// wanted is the surge that the instances from the nth on need.
	batch := p.batch()
	wanted := func(n int) int { return totalWeight(queue[n:min(n+batch, len(queue))]) }

	ready, failure := p.readyToGo(leaving)
	if failure != nil {
		return nil, failure
	}
	if len(ready) > 0 {
		// Move them to the front, so that the rest of the queue is what remains.
		queue = append(slices.Clone(ready), without(queue, ready)...)
		if excess := p.surge() - wanted(len(ready)); excess >= ready[0].Weight {
			return p.terminate(SuccessorReady, upToWeight(ready, excess), true), nil
		}
		return p.terminate(SuccessorReady, ready, false), nil
	}
	if step := p.startDrains(SuccessorReady, leaving); step != nil {
		return step, nil
	}
	if surge := wanted(0); p.surge() < surge {
		return p.resize(Surge, p.base()+surge), nil
	}
	return p.awaitDeparture(leaving), nil
}

// terminateFirst lowers the desired capacity as it removes a batch, so that nothing launches, and
// raises it again when the batch is gone.
func (p *planner) terminateFirst(due int) (*Step, *Failure) {
	// A weighted group may have a surge that is no more than the overshoot of its last launch.
	if overshoot := p.weighted && p.missing <= 0 && due > 0 && len(p.surplus()) == 0; p.surge() > 0 && !overshoot {
		return p.shed()
	}
	queue := p.victims(p.old, due)
	queue = queue[:min(len(queue), p.batch())]
	floor := p.base() - totalWeight(queue)
	if !p.weighted {
		floor = p.base() - p.batch()
	}
	leaving := p.affordable(queue, floor)
	ready, failure := p.readyToGo(leaving)
	switch {
	case failure != nil:
		return nil, failure
	case len(ready) > 0:
		return p.terminate(MakeRoom, ready, p.Sizes.Desired >= totalWeight(ready) && (p.missing >= 0 || p.weighted)), nil
	}
	if step := p.startDrains(MakeRoom, leaving); step != nil {
		return step, nil
	}
	if p.surge() >= 0 {
		return p.awaitDeparture(leaving), nil
	}
	if i := slices.IndexFunc(p.members, func(m member) bool {
		return m.Lifecycle == Terminating || m.Lifecycle.Active() && !m.terminatedAt.IsZero()
	}); i >= 0 {
		// Connection draining and hooks have limits of their own.
		waited := p.Now.Sub(p.progress)
		if waited > longestTermination {
			return nil, &Failure{Reason: NoProgress, InstanceID: p.members[i].ID, Err: fmt.Errorf("%s did not terminate in %s", p.members[i].ID, longestTermination)}
		}
		return wait(AwaitingTermination, p.status("waiting for the termination of "+p.members[i].ID), p.interval(waited)), nil
	}
	p.progress = p.Now
	return p.resize(LaunchSuccessors, p.base()), nil
}

// longestTermination is AWS's limit for a lifecycle hook.
const longestTermination = 48 * time.Hour

// affordable returns those of the queue that can go while the pool stays at or above the floor.
// One that is being drained has already left the pool, and stays chosen.
func (p *planner) affordable(queue []*member, floor int) (chosen []*member) {
	pool := p.pool
	for _, m := range queue {
		cost := 0
		if m.counts {
			cost = m.Weight
		}
		switch {
		case m.draining() && (pool >= floor || !m.Drain.Done), pool-cost >= floor:
			chosen, pool = append(chosen, m), pool-cost
		case m.counts:
			// One further back must not go in its place: this one may be failing, and that one serving.
			return chosen
		}
	}
	return chosen
}

func (p *planner) pause(checkpoint int) *Step {
	left := p.policy.CheckpointDelay - p.elapsed(&p.pausedSince)
	p.progress = p.Now
	if left > 0 {
		status := fmt.Sprintf("pausing at the %d%% checkpoint (%s left)", checkpoint, left.Round(time.Second))
		return wait(Checkpoint, p.status(status), min(left, longestDoze))
	}
	p.journal.Checkpoint, p.pausedSince = checkpoint, time.Time{}
	return wait(Checkpoint, "", 0)
}
