package rollout

import (
	"fmt"
	"slices"
	"strings"
)

// Forecast is what an update would do to the instances, if nothing else happened meanwhile.
type Forecast struct {
	// Rollout says that there is one to begin or to finish.
	Rollout bool
	// Replace are the instances to replace, apart from Warm ones in the warm pool.
	Replace []string
	Warm    int
	// Remove is the capacity that a smaller desired capacity takes away.
	Remove int
	// Batch is how many are replaced at a time, and Lowest and Highest bound the capacity meanwhile.
	Batch, Lowest, Highest int
	// Hold says that the rollout would end in a hold.
	Hold bool
	// Sizes are those that the group would end with.
	Sizes Sizes
	// Blockers say why the update would be refused.
	Blockers []string
}

// Preview forecasts an update. The snapshot needs no gates.
func Preview(policy Policy, snapshot Snapshot) Forecast {
	p := &planner{policy: policy, Snapshot: snapshot}
	p.observe()
	p.openJournal()
	forecast := Forecast{Rollout: p.needsRollout(), Warm: len(p.oldWarm), Sizes: p.journal.Own, Blockers: p.blockers()}
	p.outcome.Rollout = forecast.Rollout
	own := p.Sizes
	if p.resumed {
		own = p.Journal.Observe(p.Sizes).Own
	}
	forecast.Remove = max(0, min(own.Desired, p.capacity)-p.base())

	due := p.victims(p.old, len(p.old)-p.heldBack())
	if policy.ZonesChanged && len(due) == 0 && policy.Strategy.drives() {
		due = p.misplaced(p.active())
	}
	forecast.Hold = p.holding()
	forecast.Replace = idsOf(slices.Concat(due, p.setAside))
	if !forecast.Hold {
		forecast.Replace = append(forecast.Replace, idsOf(p.oldStandby)...)
	}
	forecast.Batch = min(p.batch(), len(forecast.Replace))
	inFlight := max(forecast.Batch, totalWeight(due[:min(forecast.Batch, len(due))]))
	forecast.Lowest, forecast.Highest = p.base(), p.base()+inFlight
	if policy.TerminateFirst {
		forecast.Lowest, forecast.Highest = max(0, p.base()-inFlight), p.base()
	}
	return forecast
}

func (p *planner) replaceable() int {
	return len(p.old) + len(p.oldWarm) + len(p.oldStandby) + len(p.setAside)
}

// needsRollout is also true where nothing is stale, but what runs has not been seen to pass.
func (p *planner) needsRollout() bool {
	switch {
	case p.replaceable() > 0 || p.followsRefresh() && p.Refresh.Outcome == "":
		return true
	case !p.policy.Strategy.drives() || p.held():
		return false
	case p.capacity == 0 && p.Sizes.Desired > 0 && p.LastGood.Unavailable == "":
		// The group has just lost its instances, and has a version to go back to if their successors fail.
		return true
	}
	return p.resumed || p.LastGood.Tried || p.LastGood.HeldPercent > 0 || p.policy.ZonesChanged && p.Overridable.Has(SuspendRebalance) && p.capacity > 1
}

// blockers name what would keep a rollout from finishing.
func (p *planner) blockers() []string {
	// With nothing to replace, a hold must still neither end by accident nor take a new zone away again.
	if p.replaceable() == 0 && (p.LastGood.HeldPercent > 0 || p.LastGood.OtherSubnets && p.needsRollout()) {
		return p.holdBlockers()
	} else if p.replaceable() == 0 {
		return nil
	}
	blockers := slices.Clone(p.Obstacles)
	if len(p.setAside) > 0 {
		blockers = append(blockers, p.describeSetAside())
	}
	needed := p.policy.Strategy.processes()
	if len(p.Traffic) > 0 {
		needed = append(needed, "AddToLoadBalancer")
	}
	if needed = slices.DeleteFunc(needed, func(name string) bool { return !slices.Contains(p.Suspended, name) }); len(needed) > 0 {
		blockers = append(blockers, fmt.Sprintf("it needs the suspended process %s; resume that (see suspendedProcesses), "+
			"or set rollout.strategy to none", strings.Join(needed, " and ")))
	}
	return append(blockers, p.holdBlockers()...)
}

func (p *planner) holdBlockers() (blockers []string) {
	if p.holdApplies() && p.LastGood.OtherSubnets {
		blockers = append(blockers, "rollout.holdAtPercent cannot hold a change of subnets or zones; deploy that without a hold")
	}
	if p.holdApplies() && p.LastGood.Unavailable != "" {
		blockers = append(blockers, "rollout.holdAtPercent needs a last good version to scale out on, but "+p.LastGood.Unavailable)
	}
	return blockers
}

func (p *planner) describeSetAside() string {
	state, input := "on standby", "standbyInstances"
	listed := where(p.setAside, func(m *member) bool { return m.Lifecycle != Standby })
	if len(listed) > 0 {
		state, input = "protected from scale-in", "protectedInstances"
	} else {
		listed = p.setAside
	}
	return fmt.Sprintf("%s must be replaced, but %s; change that, or set rollout.%s to skip or replace", strings.Join(idsOf(listed), ", "), state, input)
}
