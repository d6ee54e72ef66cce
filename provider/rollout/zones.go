package rollout

import (
	"slices"
)

// completeZones are those in which one more new instance would leave the group uneven.
func (p *planner) completeZones() map[string]bool {
	complete := map[string]bool{}
	if len(p.Zones) < 2 {
		return complete
	}
	final := perZone(slices.Concat(p.kept, p.passed, p.unproven))
	share, extra := p.base()/len(p.Zones), p.base()%len(p.Zones)
	for _, zone := range p.Zones {
		extra -= max(0, final[zone]-share)
	}
	for _, zone := range p.Zones {
		complete[zone] = final[zone] > share || final[zone] == share && extra <= 0
	}
	return complete
}

// mostBalanceRounds bounds the extra work where a zone will not take instances.
const mostBalanceRounds = 3

// balanceZones marks instances to be replaced again, if the rollout would leave the zones uneven.
// That happens when a batch lands badly, and when the group gains a zone. Left like that,
// AZRebalance would move them once it is resumed, with no regard for the gates.
func (p *planner) balanceZones() {
	if !p.journal.Overrides.Has(SuspendRebalance) || p.balanceRounds >= mostBalanceRounds || p.shortage && p.balanceRounds > 0 ||
		p.policy.TerminateFirst && !p.policy.ZonesChanged {
		return
	}
	if misplaced := p.misplaced(slices.Concat(p.passed, p.kept)); len(misplaced) > 0 {
		for _, m := range misplaced {
			m.misplaced = true
		}
		p.balanceRounds++
		p.assignRoles()
	}
}

// misplaced returns those of the movable instances that would have to move for the zones to be
// even, once every instance that stays has been launched.
func (p *planner) misplaced(movable []*member) (found []*member) {
	staying := slices.Concat(p.kept, p.passed, p.unproven)
	if p.holding() && p.surge() == 0 && len(p.old) == p.heldBack() {
		staying = append(staying, p.old...)
	}
	if len(p.Zones) < 2 || p.weighted || len(p.policy.Only) > 0 || len(staying) != p.base() {
		return nil
	}
	final, byZone := perZone(staying), map[string][]*member{}
	for _, m := range movable {
		if !m.Protected && !m.Stale || p.rollingBack() && !m.Protected {
			byZone[m.Zone] = append(byZone[m.Zone], m)
		}
	}
	byCount := func(a, b string) int { return final[a] - final[b] }
	for {
		fullest, emptiest := slices.MaxFunc(p.Zones, byCount), slices.MinFunc(p.Zones, byCount)
		if final[fullest]-final[emptiest] < 2 || len(byZone[fullest]) == 0 {
			return found
		}
		final[fullest]--
		final[emptiest]++
		found, byZone[fullest] = append(found, byZone[fullest][0]), byZone[fullest][1:]
	}
}

func (p *planner) zonesAreUneven() bool {
	load := perZone(p.active())
	return !p.weighted && slices.ContainsFunc(p.Zones, func(a string) bool {
		return slices.ContainsFunc(p.Zones, func(b string) bool { return load[a]-load[b] > 1 })
	})
}

func perZone(members []*member) map[string]int {
	weights := map[string]int{}
	for _, m := range members {
		weights[m.Zone] += m.Weight
	}
	return weights
}
