package rollout

import (
	"slices"
	"time"
)

// role is an instance's part in the current phase.
type role int

const (
	// roleNew is under test. It counts once it has passed its gates.
	roleNew role = iota
	// roleOld is to be replaced.
	roleOld
	// roleKept is neither replaced nor tested.
	roleKept
)

// fleet is the instances, sorted by what they mean to the current phase.
type fleet struct {
	members []member
	// These four are the active instances. Old ones include those that are being drained.
	old, kept, passed, unproven []*member
	oldWarm, oldStandby         []*member
	// standby are all instances in standby, old or not.
	standby []*member
	// setAside are instances to replace that the policy forbids to touch.
	setAside []*member
	// terminating are those that the update has terminated, and that are still in the group.
	terminating []*member

	// stale counts the old instances that are not merely misplaced.
	stale int
	// capacity is the weight of all active instances, and missing how much of the desired
	// capacity Auto Scaling has yet to launch. If that is negative, it is scaling in.
	capacity, missing int
	// pool is the weight that may be set against the base: instances that serve and have been
	// accepted, and those that have been written off, which are the first to go.
	pool int
	// serving is the weight that passes the gates of its role, and is not being drained.
	serving  int
	weighted bool
	bake     time.Duration
	// ignoredByNew and ignoredByOld are the traffic sources that are no gate for such instances.
	ignoredByNew, ignoredByOld map[string]bool
}

func (p *planner) assignRoles() {
	p.fleet = fleet{members: make([]member, len(p.Instances))}
	p.ignoredByNew, p.ignoredByOld = p.ignoredSources()
	p.bake = p.bakeTime()
	carrying := 0
	for i := range p.Instances {
		m := &p.members[i]
		*m = member{Instance: &p.Instances[i], history: p.instances[p.Instances[i].ID]}
		m.role = p.roleOf(m)
		if m.Lifecycle == Standby && m.terminatedAt.IsZero() {
			p.observeDrain(m)
			p.standby = append(p.standby, m)
		}
		if !m.Lifecycle.Active() || !m.terminatedAt.IsZero() {
			continue
		}
		m.failure = p.firstFailure(m)
		if p.phase != Starting {
			p.observeHealth(m)
		}
		p.observeDrain(m)
		if m.failure == nil && !m.draining() {
			p.serving += m.Weight
		}
		if m.firstFailure(p.ignoredByOld) == nil && !m.draining() {
			carrying += m.Weight
		}
	}
	for i := range p.members {
		p.enlist(&p.members[i])
	}
	if p.phase == RollingBack {
		p.replaceWrittenOff()
	}
	if p.missing = p.Sizes.Desired - p.capacity; p.missing <= 0 {
		p.missingSince = time.Time{}
	}
	p.recordProgress(carrying)
	p.recordExchanges()
}

func (p *planner) enlist(m *member) {
	if !m.terminatedAt.IsZero() {
		if m.Lifecycle != Warm || p.Now.Sub(m.terminatedAt) < ReadLag {
			p.terminating = append(p.terminating, m)
		}
		return
	}
	if p.phase <= Rolling && m.role == roleKept && p.chosen(m) && p.handling(m) == Refuse {
		p.setAside = append(p.setAside, m)
	}
	switch {
	case m.role == roleOld && m.Lifecycle == Warm:
		p.oldWarm = append(p.oldWarm, m)
	case m.role == roleOld && m.Lifecycle == Standby:
		p.oldStandby = append(p.oldStandby, m)
	}
	if !m.Lifecycle.Active() {
		return
	}
	p.capacity += m.Weight
	p.weighted = p.weighted || m.Weight > 1
	m.suspect = m.failure != nil && p.Now.Sub(m.failingSince) < p.patienceWith(m)
	m.counts = !m.suspect && !m.draining() && !m.spent
	switch {
	case m.role == roleOld:
		p.old = append(p.old, m)
		if !m.misplaced {
			p.stale++
		}
	case m.role == roleKept:
		p.kept = append(p.kept, m)
	case m.passed:
		p.passed = append(p.passed, m)
	default:
		p.unproven, m.counts = append(p.unproven, m), false
	}
	if m.counts {
		p.pool += m.Weight
	}
}

// replaceWrittenOff keeps a rollback from giving up an instance that serves for one that only runs the right version.
func (p *planner) replaceWrittenOff() {
	if len(p.policy.Only) > 0 || !slices.ContainsFunc(p.old, (*member).standing) {
		return
	}
	failing := where(p.kept, func(m *member) bool { return m.failure != nil && m.counts && p.handling(m) == Replace })
	for _, m := range failing {
		m.role = roleOld
	}
	p.old, p.kept = append(p.old, failing...), without(p.kept, failing)
}

// patienceWith is how long an instance has to fail before it is written off.
func (p *planner) patienceWith(m *member) time.Duration {
	switch {
	case m.Dead:
		return 0
	case m.Lifecycle != InService, m.role == roleKept && !m.everServed:
		// It may still be starting.
		return p.policy.InstanceTimeout
	case m.preexisting && !m.everServed && p.serving > 0:
		// It has failed since before the update, while others serve.
		return 0
	}
	return p.grace()
}

// recordProgress takes an instance for serving even if a source that was just attached has yet to accept it.
func (p *planner) recordProgress(serving int) {
	if p.phase <= Configuring {
		p.outcome.LowestServing = serving
	}
	p.stillPasses = len(p.passed) > 0
	p.outcome.Serving, p.outcome.LowestServing = serving, min(p.outcome.LowestServing, serving)
	p.countReplaced()
}

func (p *planner) countReplaced() {
	if p.phase <= Verifying && p.outcome.Rollout && p.policy.Strategy.drives() {
		p.journal.Total = max(p.journal.Total, p.stale)
		p.outcome.Replaced = p.journal.Total - p.stale
	}
}

func (p *planner) roleOf(m *member) role {
	drives := p.policy.Strategy.drives()
	switch {
	case m.Lifecycle == Terminating:
		return roleKept
	case drives && (m.spent || m.misplaced):
		return roleOld
	case p.rollingBack():
		return p.roleOnTheWayBack(m)
	case p.phase == Verifying && (!drives || !p.outcome.Rollout):
		// Nothing is being replaced, so all that matters is that they serve.
		return roleNew
	case p.chosen(m) && p.handling(m) == Replace:
		return roleOld
	case p.chosen(m):
		return roleKept
	case m.Stale && !m.preexisting && m.Lifecycle != Warm && p.outcome.Rollout:
		// A stale instance out of the warm pool must not pass for a successor.
		return roleOld
	case m.Stale, len(p.policy.Only) > 0 && m.preexisting && !p.resumed:
		return roleKept
	}
	return roleNew
}

func (p *planner) rollingBack() bool {
	return p.phase == RollingBack || p.phase > RollingBack && p.outcome.Failure != nil && p.outcome.NoRollback == ""
}

func (p *planner) roleOnTheWayBack(m *member) role {
	switch {
	case m.OnLastGood && m.preexisting:
		return roleKept
	case m.OnLastGood:
		return roleNew
	case m.preexisting && m.Stale && (p.handling(m) != Replace || len(p.policy.Only) > 0), m.Lifecycle == Standby && p.policy.Standby != Replace:
		return roleKept
	}
	return roleOld
}

// chosen reports whether the program asks for the instance to be replaced.
func (p *planner) chosen(m *member) bool {
	switch {
	case !p.policy.Strategy.replaces() || m.Lifecycle == Terminating || p.held():
		return false
	case len(p.policy.Only) > 0:
		return slices.Contains(p.policy.Only, m.ID) && (m.Stale || p.policy.Force)
	}
	return m.Stale
}

func (p *planner) handling(m *member) Handling {
	switch {
	case m.Lifecycle == Standby:
		return p.policy.Standby
	case m.Lifecycle.Active() && m.Protected:
		return p.policy.Protected
	}
	return Replace
}

func (p *planner) firstFailure(m *member) *GateFailure {
	if m.role == roleNew {
		return m.firstFailure(p.ignoredByNew)
	}
	return m.firstFailure(p.ignoredByOld)
}

func (i *Instance) firstFailure(ignoredSources map[string]bool) *GateFailure {
	for n := range i.Failures {
		if !ignoredSources[i.Failures[n].Source] {
			return &i.Failures[n]
		}
	}
	return nil
}

// base is the desired capacity that the group has without the update.
func (p *planner) base() int { return p.journal.Own.Desired }

// surge is how far the desired capacity is above the base. Terminate-first makes it negative.
func (p *planner) surge() int { return p.Sizes.Desired - p.base() }

func (p *planner) active() []*member { return slices.Concat(p.old, p.kept, p.passed, p.unproven) }
