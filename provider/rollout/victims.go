package rollout

import (
	"cmp"
	"maps"
	"slices"
)

// The order in which instances go.
const (
	rankDraining = iota
	rankUnproven
	rankWrittenOff
	rankSuspect
	// rankUnwanted serves, but runs a version that is neither the target nor the last good one, or that has just been given up.
	rankUnwanted
	rankServing
	rankMisplaced
	rankWanted
	// rankUndrainable serves, and has work that would not leave.
	rankUndrainable
	ranks
)

func (p *planner) rank(m *member) int {
	switch {
	case m.drainFailed && m.standing() && (m.role != roleOld || !p.rollingBack()):
		return rankUndrainable
	case m.draining() || m.spent || m.drainFailed:
		// No good instance goes in place of a bad one that could not be drained.
		return rankDraining
	case m.suspect && m.everServed && (m.relapsed || m.preexisting):
		// It has served, and this may be a blip.
		return rankSuspect
	case m.role == roleNew && !m.passed && (m.failure != nil || !m.preexisting), m.everTested && !m.everServed:
		return rankUnproven
	case m.suspect:
		return rankSuspect
	case m.failure != nil:
		return rankWrittenOff
	case m.misplaced && p.holding():
		// The old instances that are left are to stay.
		return rankUnwanted
	case m.misplaced:
		return rankMisplaced
	case p.phase >= Stopping && !m.OnLastGood && !m.Stale, p.LastGood.HeldPercent > 0 && m.Stale && !m.OnLastGood:
		return rankUnwanted
	case m.role == roleOld, m.Stale && !p.rollingBack():
		return rankServing
	}
	return rankWanted
}

// victims returns count of the candidates, in the order in which they should go: by rank, and
// then from the fullest zone.
//
// Auto Scaling launches into the emptiest zone, counting old instances. With one each in a and b,
// say the first successor lands in a. Terminating a's old instance would make it a toss-up where
// the second lands. So a zone that has its share of new instances keeps its old ones to the last.
func (p *planner) victims(candidates []*member, count int) []*member {
	if len(candidates) == 0 {
		return nil
	}
	load, complete := perZone(p.active()), map[string]bool{}
	if count == len(p.old) && count == len(candidates) && !p.policy.TerminateFirst {
		complete = p.completeZones()
	}
	type zone struct {
		load     int
		complete bool
		queues   [ranks][]*member
	}
	var zones []*zone
	byName := map[string]*zone{}
	for _, name := range slices.Sorted(maps.Keys(load)) {
		byName[name] = &zone{load: load[name], complete: complete[name]}
		zones = append(zones, byName[name])
	}
	for _, m := range candidates {
		queue := &byName[m.Zone].queues[p.rank(m)]
		*queue = append(*queue, m)
	}
	chosen := make([]*member, 0, count)
	for rank := 0; rank < ranks && len(chosen) < count; {
		z := slices.MinFunc(zones, func(a, b *zone) int {
			left, right := len(a.queues[rank]), len(b.queues[rank])
			return cmp.Or(trueLast(left == 0, right == 0), trueLast(a.complete, b.complete), b.load-a.load, right-left)
		})
		if queue := z.queues[rank]; len(queue) > 0 {
			chosen, z.load, z.queues[rank] = append(chosen, queue[0]), z.load-queue[0].Weight, queue[1:]
		} else {
			rank++
		}
	}
	return chosen
}

func trueLast(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
