package rollout

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// restoreSizes brings the group to its own sizes.
func (p *planner) restoreSizes() (*Step, *Failure) {
	if p.surge() > 0 && p.journaled && p.mayTerminate() {
		return p.shed()
	}
	if p.Sizes != p.journal.Own {
		return p.setSizes(RestoreSizes, p.journal.Own), nil
	}
	return nil, nil
}

// shed takes back capacity that no old instance will be exchanged for. Lowering the desired
// capacity below what is running would have Auto Scaling pick a victim, so it picks its own.
func (p *planner) shed() (*Step, *Failure) {
	if p.missing > 0 {
		if p.launchIsImminent() {
			return wait(AwaitingLaunch, p.status("waiting for a launch that is under way"), p.interval(p.Now.Sub(p.missingSince))), nil
		}
		return p.resize(RemoveSurge, p.Sizes.Desired-min(p.missing, p.surge())), nil
	}
	if step := p.awaitScaleIn(); step != nil {
		return step, p.cannotWait("Auto Scaling is scaling in")
	}
	leaving := p.surplus()
	if len(leaving) == 0 {
		// What is left over is protected, or weighs more than the surge, so AWS leaves it too.
		return p.resize(RemoveSurge, p.base()), nil
	}
	if step := p.awaitEndOfBlip(leaving); step != nil {
		return step, nil
	}
	stuck := where(leaving, func(m *member) bool { return m.drainFailed && p.needsDrain(m) })
	if leaving = without(leaving, stuck); len(leaving) == 0 {
		return nil, &Failure{Reason: DrainFailed, InstanceID: stuck[0].ID, Err: fmt.Errorf("no other instance can go in place of %s", stuck[0].ID)}
	}
	ready, failure := p.readyToGo(leaving)
	switch {
	case failure != nil:
		return nil, failure
	case len(ready) > 0:
		return p.terminate(RemoveSurge, ready, true), nil
	}
	if failure := p.cannotWait(leaving[0].ID + " cannot be terminated yet"); failure != nil {
		return nil, failure
	}
	if step := p.startDrains(RemoveSurge, leaving); step != nil {
		return step, nil
	}
	return p.awaitDeparture(leaving), nil
}

// awaitEndOfBlip puts off a choice among instances that have all failed since the update first saw them.
func (p *planner) awaitEndOfBlip(leaving []*member) *Step {
	for _, m := range leaving {
		unseen := m.preexisting && m.Lifecycle == InService && m.suspect && !m.everServed && !m.draining()
		if age := p.Now.Sub(m.failingSince); unseen && p.serving == 0 && !p.interrupted && age < p.grace() {
			return wait(AwaitingRecovery, p.status(describeWait(m, m.failure, age)), p.interval(age))
		}
	}
	return nil
}

// launchIsImminent reports that lowering the desired capacity could cross a launch, and cost an instance that serves.
// Auto Scaling scales in from the fullest zone, which is that of the newest instance only if the zones were even.
// A launch that a hook holds is abandoned, and then made again, so the wait for those has to end.
func (p *planner) launchIsImminent() bool {
	return (p.weighted || p.zonesAreUneven()) && !p.interrupted && p.lastLaunch == nil && p.abandonments < 2 &&
		p.elapsed(&p.missingSince) < ReadLag
}

// cannotWait ends a wait for the surge to go when the update has no time left.
func (p *planner) cannotWait(what string) *Failure {
	switch limit := p.policy.InstanceTimeout + launchAllowance + p.drainAllowance(); {
	case p.interrupted:
		return &Failure{Reason: Cancelled, Err: errors.New(what)}
	case p.Now.Sub(p.progress) > limit:
		return &Failure{Reason: NoProgress, Err: fmt.Errorf("after %s, %s", limit, what)}
	}
	return nil
}

// launchAllowance is added to the instance timeout where an instance has to finish launching before it can be terminated.
const launchAllowance = 5 * time.Minute

// surplus chooses the instances that the group can do without at its base.
func (p *planner) surplus() (chosen []*member) {
	candidates := where(p.active(), func(m *member) bool {
		return !m.Protected || !m.preexisting || p.policy.Protected == Replace || p.outcome.Rollout && !m.Stale && !m.OnLastGood
	})
	excess, standing := p.capacity-p.base(), totalWeight(where(p.active(), (*member).standing))
	queue := p.victims(candidates, len(candidates))
	for _, m := range queue {
		// With weights, a light instance that serves must not go because a heavy one that does not is too heavy to.
		if m.Weight > excess || m.standing() && p.weighted && standing-m.Weight < p.base() {
			continue
		}
		chosen, excess = append(chosen, m), excess-m.Weight
		if m.standing() {
			standing -= m.Weight
		}
	}
	if len(chosen) == 0 && slices.ContainsFunc(queue, func(m *member) bool { return m.Weight <= excess }) {
		// Auto Scaling would take that light one. The heavy one goes instead, and is launched again.
		chosen = where(queue, func(m *member) bool { return !m.standing() })
		return chosen[:min(1, len(chosen))]
	}
	return chosen
}

// mostPerStep keeps a large batch from being terminated on the strength of a look that is minutes old by its end.
const mostPerStep = 100

// terminate returns the step that ends the instances, or the one that has to come before it.
func (p *planner) terminate(reason Reason, members []*member, decrement bool) *Step {
	members = members[:min(len(members), mostPerStep)]
	if held := where(members, func(m *member) bool { return m.Lifecycle == PendingHook }); len(held) > 0 {
		// Auto Scaling does not terminate an instance while its launch is open.
		return &Step{Reason: reason, Action: AbandonLaunch{IDs: idsOf(held)}, Warning: cutOffWarning(held)}
	}
	if decrement {
		sizes := p.Sizes
		if p.weighted && p.missing < 0 {
			// AWS scales in what a lowered desired capacity leaves over, so nothing may be left over.
			sizes.Desired, sizes.Max = p.capacity, max(sizes.Max, p.capacity)
		}
		if lowest := sizes.Desired - totalWeight(members); lowest < sizes.Min {
			sizes.Min = max(0, min(lowest, p.journal.Own.Min))
		}
		if sizes != p.Sizes {
			return p.setSizes(AllowDecrement, sizes)
		}
	}
	if reason == SuccessorReady && !slices.ContainsFunc(members, func(m *member) bool { return m.failure == nil || m.draining() }) {
		reason = NotServing
	}
	return &Step{Reason: reason, Action: Terminate{IDs: idsOf(members), Decrement: decrement}, Warning: cutOffWarning(members)}
}

// resize gives back a minimum that it no longer needs, since a scaling policy would use the room.
func (p *planner) resize(reason Reason, desired int) *Step {
	return p.setSizes(reason, Sizes{Min: min(max(p.Sizes.Min, p.journal.Own.Min), desired), Max: max(p.Sizes.Max, desired), Desired: desired})
}

func (p *planner) setSizes(reason Reason, sizes Sizes) *Step {
	return do(reason, Resize{From: p.Sizes, To: sizes})
}

// awaitScaleIn waits while Auto Scaling is about to remove instances for somebody else.
// Terminating one meanwhile could take the group below its base.
func (p *planner) awaitScaleIn() *Step {
	if p.missing >= 0 || !slices.ContainsFunc(p.active(), func(m *member) bool { return !m.Protected && m.Weight <= -p.missing }) {
		return nil
	}
	// A weighted group runs above its desired capacity as a matter of course.
	if p.weighted && p.Now.Sub(p.loweredAt) > 2*ReadLag {
		return nil
	}
	return wait(AwaitingScaleIn, p.status("waiting for Auto Scaling to finish scaling in"), p.interval(p.Now.Sub(p.progress)))
}
