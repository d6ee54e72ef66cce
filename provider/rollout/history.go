package rollout

import (
	"cmp"
	"time"
)

// forgetAfter is how long an instance is remembered once it is no longer listed. A stale read may
// list it again, and the activity that explains its end may come late.
const forgetAfter = 5 * time.Minute

// history is what the update has seen of one instance.
type history struct {
	// preexisting says that it was in the group, outside the warm pool, before the update changed anything.
	preexisting             bool
	weight                  int
	firstListed, lastListed time.Time
	everServed              bool
	// failingSince is zero while it serves.
	failingSince time.Time
	trial

	// misplaced says that it is to be replaced again for the sake of even zones.
	misplaced bool
	// drainingSince is zero unless it has been chosen to go, and is being drained.
	drainingSince time.Time
	// drainAbandoned says that its drain has to be undone, and spent that it cannot be.
	drainAbandoned, spent bool
	drainFailed           bool
	terminatedAt          time.Time
}

// trial is a new instance's way through its gates.
type trial struct {
	// since is zero unless the instance is under test.
	since, healthySince time.Time
	passed              bool
	// relapsed says that it passed, has failed since, and has not been counted for that.
	relapsed bool
	// everTested stays true when the update turns back.
	everTested bool
}

// observe updates the journal, the clocks and the evidence from a look that can be trusted.
func (p *planner) observe() {
	// Time in which AWS could not be reached is held against nobody, whether the calls failed or were retried until they worked.
	gap := p.overdue()
	if !p.actionFailed && !p.failingSince.IsZero() {
		gap, p.failingSince = max(gap, p.Now.Sub(p.failingSince)), time.Time{}
	}
	postpone(gap, &p.progress, &p.missingSince, &p.lagSince, &p.movingTrafficSince, &p.peerDownSince)
	p.lookDue, p.lookRepeated = p.Now, false
	if p.phase != Starting {
		p.observeSizes()
	}
	p.noLastGood = p.LastGood.Unavailable

	known, copies := p.instances, make([]history, len(p.Instances))
	p.instances = make(map[string]*history, len(p.Instances))
	for i, instance := range p.Instances {
		h, before := &copies[i], known[instance.ID]
		if before != nil {
			*h = *before
		} else if p.phase == Rolling && instance.Stale && instance.Lifecycle.Active() && p.launching == TargetVersion {
			p.strays++
		}
		if p.phase == Starting {
			h.preexisting = instance.Lifecycle != Warm
		}
		h.weight, h.firstListed, h.lastListed = instance.Weight, cmp.Or(h.firstListed, p.Now), p.Now
		if gap > 0 {
			postpone(gap, &h.since, &h.healthySince, &h.drainingSince)
		}
		p.instances[instance.ID] = h
	}
	for id, h := range known {
		// One that the update has not terminated may have been detached, and may come back.
		if p.instances[id] == nil && (h.preexisting && h.terminatedAt.IsZero() || p.Now.Sub(h.lastListed) <= forgetAfter+gap) {
			p.instances[id] = new(*h)
		}
	}
	p.observeEvents()
}

func postpone(by time.Duration, clocks ...*time.Time) {
	for _, clock := range clocks {
		if !clock.IsZero() {
			*clock = clock.Add(by)
		}
	}
}

// observeHealth may be repeated for one look.
func (p *planner) observeHealth(m *member) {
	switch {
	case m.draining():
		// It fails its gates because of the drain, which says nothing about it or its version.
	case m.failure == nil:
		m.everServed, m.failingSince = true, time.Time{}
	case m.failingSince.IsZero():
		m.failingSince = p.Now
	}
	if m.role != roleNew || p.phase <= Configuring {
		m.trial = trial{everTested: m.everTested}
	} else if !m.draining() {
		p.advanceTrial(m)
	}
}

func (p *planner) advanceTrial(m *member) {
	if m.since.IsZero() {
		m.since, m.everTested = p.Now, true
		p.missingSince, p.lagSince = time.Time{}, time.Time{}
	}
	if m.failure != nil {
		if m.passed {
			m.trial = trial{since: p.Now, relapsed: true, everTested: true}
		}
		m.healthySince = time.Time{}
		if m.relapsed && p.Now.Sub(m.failingSince) >= p.grace() {
			m.relapsed = false
			p.recordDeath(m.ID, m.ID+" passed, and then failed "+m.failure.String())
		}
		return
	}
	// Only of an instance that was seen to launch is it known how long it took, and only its passing is progress.
	launched := !m.preexisting && !m.relapsed
	if m.healthySince.IsZero() {
		m.healthySince = p.Now
		if took := max(p.Now.Sub(m.since), time.Millisecond); launched && (p.fastest == 0 || took < p.fastest) {
			p.fastest = took
		}
	}
	if !m.passed && p.Now.Sub(m.healthySince) >= p.bake {
		m.passed, m.relapsed = true, false
		p.everPassed = p.everPassed || p.phase < RollingBack
		if launched {
			p.recordPass()
		}
	}
}

// grace is how long an instance has to fail before that is taken for more than a blip.
func (p *planner) grace() time.Duration { return min(time.Minute, p.policy.InstanceTimeout/2) }

// bakeTime is how long a new instance must keep passing.
func (p *planner) bakeTime() time.Duration {
	switch {
	case !p.outcome.Rollout || !p.policy.Strategy.drives():
		return 0
	case p.policy.Bake != nil:
		return *p.policy.Bake
	}
	for _, source := range p.Traffic {
		if source.InUse && source.Attached && !p.ignoredByNew[source.ID] {
			return 0
		}
	}
	// With no balancer to ask, InService says only that the instance has started.
	return p.policy.DefaultBake
}

func (f *GateFailure) String() string {
	if f.Detail == "" {
		return f.Gate + " (" + f.Reason + ")"
	}
	return f.Gate + " (" + f.Reason + ": " + f.Detail + ")"
}
