package rollout

import (
	"slices"
	"strings"
)

// Overrides are settings of the group that an update changes for as long as it runs.
type Overrides uint8

const (
	// SuspendRebalance keeps AZRebalance from replacing instances with no regard for the gates.
	SuspendRebalance Overrides = 1 << iota
	// NewestFirst puts NewestInstance before the termination policies. When a scaling policy takes
	// the surge back, AWS then removes the instance that is under test, and not one that serves.
	NewestFirst
	// IgnoreELBHealth keeps Auto Scaling from replacing the whole fleet for failing in a target
	// group that has only just been attached.
	IgnoreELBHealth
	// IgnoreLatticeHealth does the same for VPC Lattice.
	IgnoreLatticeHealth
)

// OverrideNames are the words for the overrides, by bit. They are stored data.
var OverrideNames = []string{"rebalance", "newest", "elb", "lattice"}

// Has reports whether any of the others is in the set.
func (o Overrides) Has(others Overrides) bool { return o&others != 0 }

func (o Overrides) String() string {
	var names []string
	for bit, name := range OverrideNames {
		if o.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

func (p *planner) wantedOverrides() (wanted Overrides) {
	if p.outcome.Rollout && p.policy.Strategy.drives() {
		wanted = SuspendRebalance
		// A single server that is terminated first never runs beside its successor.
		if !p.policy.TerminateFirst || p.base() > 1 {
			wanted |= NewestFirst
		}
	}
	if p.policy.Drains && p.surge() > 0 && p.mayTerminate() {
		// Drains end in any order, so the zones are uneven for a while when a group shrinks.
		wanted |= SuspendRebalance
	}
	added := slices.ContainsFunc(p.Traffic, func(s TrafficSource) bool { return s.Added })
	removed := slices.ContainsFunc(p.Traffic, func(s TrafficSource) bool { return s.Removed })
	refreshes := p.outcome.Rollout && !p.policy.Strategy.drives()
	if added && !refreshes && p.capacity > 0 && (removed || p.awaitsInstances()) {
		wanted |= IgnoreELBHealth | IgnoreLatticeHealth
	}
	return wanted & p.Overridable
}

// borrowOverrides enters them in the journal, which is stored before they are turned on.
func (p *planner) borrowOverrides() {
	if p.journaled {
		p.journal.Overrides |= p.wantedOverrides()
	}
}

func (p *planner) applyOverrides() *Step {
	if missing := p.journal.Overrides & p.wantedOverrides() &^ p.overridden; missing != 0 {
		return do(ProtectCapacity, SetOverrides{Overrides: missing, On: true})
	}
	return nil
}

func (p *planner) returnOverrides(except Overrides) *Step {
	if borrowed := p.journal.Overrides &^ p.returned &^ except; borrowed != 0 {
		return do(RestoreSettings, SetOverrides{Overrides: borrowed})
	}
	return nil
}
