package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// drainInterval is the least time between two steps of a drain.
const drainInterval = time.Second

// readyToGo returns those of the chosen instances that may be terminated now.
func (p *planner) readyToGo(chosen []*member) (ready []*member, _ *Failure) {
	if !slices.ContainsFunc(chosen, p.heldByPeer) {
		p.peerDownSince = time.Time{}
	}
	for _, m := range chosen {
		switch {
		case p.heldByPeer(m):
			if failure := p.peerFailure(m); failure != nil {
				return nil, failure
			}
		case m.Lifecycle == Pending, p.mayYetJoin(m):
		case !p.needsDrain(m) || m.draining() && m.Drain.Done:
			ready = append(ready, m)
		case m.draining() && m.Drain.Unreachable && m.everTested && !m.everServed:
			// It never came up, so it holds no work.
			ready = append(ready, m)
		case m.draining() && (m.Drain.Failed || p.Now.Sub(m.drainingSince) >= p.policy.DrainTimeout):
			if !p.policy.TerminateOnDrainTimeout {
				return nil, p.drainFailure(m)
			}
			ready = append(ready, m)
		}
	}
	return ready, nil
}

// mayYetJoin keeps the drain of a new instance open for a while, if that is not in its cluster. Its
// agent may be about to register, and it would then be given work as it goes.
func (p *planner) mayYetJoin(m *member) bool {
	return m.Drain.Absent && m.draining() && p.needsDrain(m) && !m.preexisting &&
		m.drainingSince.Sub(m.firstListed) < p.policy.InstanceTimeout && p.drainsPolled.Sub(m.drainingSince) < min(p.grace(), p.policy.DrainTimeout)
}

// needsDrain goes beyond the instances in service, since a queue or a cluster gives work to any that runs.
func (p *planner) needsDrain(m *member) bool {
	runs := m.Lifecycle == InService || m.Lifecycle == PendingHook || m.Lifecycle == Standby
	return (p.policy.Drains || m.Drain.Irreversible) && runs && !m.Dead
}

// cutOffWarning names the instances that are about to go with work on them, or is empty.
func cutOffWarning(members []*member) string {
	var warnings []string
	for _, m := range members {
		if m.draining() && !m.Drain.Done && !m.Dead {
			warnings = append(warnings, fmt.Sprintf("terminating %s although its drain has not finished: %s", m.ID, m.Drain.Remaining))
		}
	}
	return strings.Join(warnings, "\n")
}

func (p *planner) drainFailure(m *member) *Failure {
	// It stays, whatever the drain has done to it.
	m.spent, m.drainFailed = false, true
	what, remedy := fmt.Sprintf("was not drained after %s", p.policy.DrainTimeout), "raise rollout.drainTimeoutSeconds"
	if m.Drain.Failed {
		what, remedy = "could not be drained", "fix that"
	}
	stays := "stays"
	if m.Drain.Irreversible {
		stays = "stays, though it may have stopped taking work"
	}
	err := fmt.Errorf("%s %s, and %s: %s; %s, or set rollout.onDrainTimeout to terminate", m.ID, what, stays, m.Drain.Remaining, remedy)
	return &Failure{Reason: DrainFailed, InstanceID: m.ID, Err: err}
}

// startDrains starts the drains of the chosen instances, and advances those that are under way.
func (p *planner) startDrains(reason Reason, chosen []*member) *Step {
	open := where(chosen, func(m *member) bool {
		return p.needsDrain(m) && !p.heldByPeer(m) && (!m.draining() || !m.Drain.Done || p.mayYetJoin(m))
	})
	if len(open) == 0 {
		return nil
	}
	if !slices.ContainsFunc(open, func(m *member) bool { return !m.draining() }) {
		if reason = AwaitingDrain; p.Now.Sub(p.drainsPolled) < drainInterval {
			return nil
		}
	}
	return do(reason, Drain{IDs: idsOf(open)})
}

func (p *planner) recordDrains(ids []string) {
	p.update(ids, func(h *history) { p.elapsed(&h.drainingSince) })
	p.drainsPolled = p.Now
}

// drainAllowance is added to a limit on the time without progress. A drain is no progress in
// itself, since instances that die while they drain could be drained for ever.
func (p *planner) drainAllowance() time.Duration {
	if !p.policy.Drains {
		return 0
	}
	return p.policy.DrainTimeout
}

// awaitDeparture waits for what keeps the chosen instances from going.
func (p *planner) awaitDeparture(chosen []*member) *Step {
	if len(chosen) == 0 {
		return nil
	}
	switch m := chosen[0]; {
	case m.draining():
		age := p.Now.Sub(m.drainingSince)
		status := fmt.Sprintf("draining (%s): %s on %s", age.Round(time.Second), m.Drain.Remaining, m.ID)
		return wait(AwaitingDrain, p.status(status), min(max(age/5, drainInterval), longestInterval))
	case p.heldByPeer(m):
		return wait(AwaitingPeer, p.status("waiting, because "+p.PeerDown), p.interval(p.Now.Sub(p.peerDownSince)))
	default:
		return wait(AwaitingLaunch, p.status("waiting for the launch of "+m.ID+" to end"), p.interval(p.Now.Sub(p.progress)))
	}
}

// observeDrain deals with a drain that a killed update or an earlier phase left. It is undone,
// and begun again if the instance is chosen again. If it cannot be undone, the instance has to go.
func (p *planner) observeDrain(m *member) {
	if m.Drain.Started && !m.draining() && !m.spent {
		m.drainAbandoned = true
	}
	if m.drainAbandoned && m.Drain.Irreversible && !m.drainFailed && m.Lifecycle.Active() && p.policy.Strategy.drives() {
		m.drainAbandoned, m.drainingSince, m.spent, m.role = false, time.Time{}, true, roleOld
	}
}

// undoDrains also keeps an instance that was to go with the surge, if the base has risen to meet that.
func (p *planner) undoDrains() *Step {
	abandoned := idsOf(where(slices.Concat(p.active(), p.standby), func(m *member) bool {
		return m.drainAbandoned || m.draining() && m.role != roleOld && p.surge() <= 0
	}))
	for id, h := range p.instances {
		// One that is no longer listed may have been detached, and still run.
		if !h.drainingSince.IsZero() && h.lastListed.Before(p.Now) {
			abandoned = append(abandoned, id)
		}
	}
	if len(abandoned) == 0 {
		return nil
	}
	return do(DrainNotNeeded, UndoDrain{IDs: slices.Sorted(slices.Values(abandoned))})
}

// uncordonSpent undoes what it can for instances that have to go, and that the update could not replace.
func (p *planner) uncordonSpent() *Step {
	if spent := where(p.active(), func(m *member) bool { return m.spent && m.Drain.Started }); len(spent) > 0 {
		return do(NotReplaced, UndoDrain{IDs: idsOf(spent)})
	}
	return nil
}
