package rollout

import (
	"cmp"
	"slices"
)

// victims picks count of the candidates: those that serve nothing first, then from the fullest zone.
func (p *planner) victims(candidates []Instance, count int) []string {
	candidates = slices.Clone(candidates)
	all, old := perZone(p.old, p.kept, p.passed, p.unproven), perZone(p.old)
	// While new instances are misplaced, room is made first in the zones that lack new ones,
	// so that the successors of the misplaced launch there.
	placed := map[string]int{}
	misplaced := func(i Instance) bool { return slices.Contains(p.memory.misplaced, i.ID) }
	if slices.ContainsFunc(p.old, misplaced) {
		placed = perZone(p.kept, p.passed, p.unproven)
	}
	var ids []string
	for range count {
		victim := slices.MinFunc(candidates, func(a, b Instance) int {
			return cmp.Or(
				rank(failing(b))-rank(failing(a)),
				rank(misplaced(a))-rank(misplaced(b)),
				placed[a.Zone]-placed[b.Zone],
				all[b.Zone]-all[a.Zone],
				old[b.Zone]-old[a.Zone],
				cmp.Compare(a.ID, b.ID))
		})
		ids = append(ids, victim.ID)
		all[victim.Zone]--
		old[victim.Zone]--
		candidates = slices.DeleteFunc(candidates, func(i Instance) bool { return i.ID == victim.ID })
	}
	return ids
}

// mostBalanceRounds bounds the extra work where a zone will not take instances.
const mostBalanceRounds = 3

// balance marks instances to be replaced again, if the rollout would leave the zones uneven.
//
// Auto Scaling launches into the emptiest zone, counting old instances. With one each in a, b
// and c, two successors can land in a, and the group ends as 2/1/0. Left like that, AZRebalance
// would move an instance once it is resumed, with no regard for the gates.
func (p *planner) balance() {
	final := perZone(p.kept, p.passed, p.unproven)
	if !p.policy.Balance || p.policy.TerminateFirst || !p.journal.Suspended || len(p.Zones) < 2 ||
		p.memory.balanceRounds >= mostBalanceRounds || len(p.kept)+len(p.passed)+len(p.unproven) != p.base {
		return
	}
	byCount := func(a, b string) int { return final[a] - final[b] }
	moved := 0
	for ; moved < p.batch; moved++ {
		fullest, emptiest := slices.MaxFunc(p.Zones, byCount), slices.MinFunc(p.Zones, byCount)
		movable := slices.Concat(p.passed, p.kept)
		i := slices.IndexFunc(movable, func(i Instance) bool { return i.Zone == fullest && !i.Protected })
		if final[fullest]-final[emptiest] < 2 || i < 0 {
			break
		}
		final[fullest]--
		final[emptiest]++
		p.memory.misplaced = append(slices.Clip(p.memory.misplaced), movable[i].ID)
		p.sort()
	}
	if moved > 0 {
		p.memory.balanceRounds++
	}
}

func perZone(lists ...[]Instance) map[string]int {
	counts := map[string]int{}
	for _, instance := range slices.Concat(lists...) {
		counts[instance.Zone]++
	}
	return counts
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}
