package rollout

import (
	"slices"
	"time"
)

// Needs says what the planner wants to know beyond the group itself. Reading only that keeps
// hundreds of groups within an account's rate limits.
type Needs struct {
	Gates GateNeed
	// BestEffort says that giving the group back must not depend on a gate that cannot be read.
	BestEffort bool
	// Candidates are the instances under test, on which a gate may run something.
	Candidates map[string]bool
	Alarms     bool
	// Peers says that an instance may have to be taken away.
	Peers  bool
	Events bool
}

// GateNeed says how fresh the verdicts of the gates have to be.
type GateNeed int

const (
	// NoGates is for an update that neither waits for instances nor removes any.
	NoGates GateNeed = iota
	// GatesBeforeActing lets any step that is not Gated be planned from the last verdicts.
	GatesBeforeActing
	// GatesNow says that a wait may end by what they say.
	GatesNow
)

// restsOnGates is false of the steps that take nothing away and conclude nothing. Under throttling,
// reading the gates before each of them would take longer than the boots do.
func (p *planner) restsOnGates(step *Step, from Phase) bool {
	switch {
	case step.Idles():
		return false
	case from != p.phase && p.phase > Rolling:
		return true
	}
	return p.phase != Releasing && !slices.Contains([]Reason{ProgramChanged, ProtectCapacity, Surge, StaleRead}, step.Reason)
}

// lateEvents is how long after an instance has gone its activity is looked for.
const lateEvents = 2 * time.Minute

// NeedsOf takes a snapshot that has no verdicts, alarms or events yet.
func NeedsOf(policy Policy, state State, snapshot Snapshot) Needs {
	p := &planner{policy: policy, State: state, Snapshot: snapshot}
	removesTraffic := slices.ContainsFunc(p.Traffic, func(s TrafficSource) bool { return s.Removed && s.Attached })
	if p.phase == Starting || !p.journaled && !p.awaitsInstances() && !removesTraffic {
		return Needs{}
	}
	needs := Needs{
		Gates:      GatesBeforeActing,
		BestEffort: p.phase >= Stopping || p.Interrupted,
		Candidates: map[string]bool{},
		Alarms:     p.phase < RollingBack && p.outcome.Rollout && p.refreshRequested.IsZero() && !p.Interrupted,
	}
	if !policy.Strategy.drives() && p.phase == Rolling && !p.refreshRequested.IsZero() {
		// They only tell how much capacity AWS keeps serving.
		needs.Gates, needs.BestEffort = GatesNow, true
		return needs
	}
	// Pauses and terminations are the last chance to see a version go bad.
	watching := p.phase == Verifying || !p.pausedSince.IsZero() || !p.peerDownSince.IsZero()
	listed, capacity := make(map[string]bool, len(p.Instances)), 0
	for i := range p.Instances {
		h := p.historyOf(p.Instances[i].ID)
		m := &member{Instance: &p.Instances[i], history: &h}
		if !m.Lifecycle.Active() || !m.terminatedAt.IsZero() {
			continue
		}
		listed[m.ID], capacity = true, capacity+m.Weight
		role := p.roleOf(m)
		tested := role == roleNew
		needs.Peers = needs.Peers || role == roleOld
		// On the way back, a successor that has yet to pass must not be taken for serving.
		if tested && (!m.Stale || p.rollingBack()) && (p.outcome.Rollout || !m.preexisting || policy.Retry) || p.rollingBack() && !m.preexisting {
			needs.Candidates[m.ID] = true
		}
		if m.Lifecycle == InService && (watching || tested && !m.passed || !m.failingSince.IsZero()) {
			needs.Gates = GatesNow
		}
	}
	if p.phase == Configuring || needs.BestEffort {
		return needs
	}
	// Launches are missing for a moment after every change. Only a second sighting needs explaining.
	needs.Events = capacity < p.Sizes.Desired && !p.missingSince.IsZero()
	for id, h := range p.instances {
		lost := !listed[id] && !h.since.IsZero() && h.terminatedAt.IsZero()
		needs.Events = needs.Events || lost && p.Now.Sub(h.lastListed) < lateEvents
	}
	return needs
}
