package awssim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// changed records the group's new state and has the group react to it.
func (g *group) changed() {
	g.sample()
	g.wake()
}

func (g *group) wake() { g.wakeAt(g.region.now) }

func (g *group) wakeAt(t time.Time) {
	key := t.UnixNano()
	if g.wakeups[key] {
		return
	}
	g.wakeups[key] = true
	g.region.after(t.Sub(g.region.now), func() {
		delete(g.wakeups, key)
		g.reconcile()
	})
}

// reached reports whether t has come. If not, the group looks again when it does.
func (g *group) reached(t time.Time) bool {
	if g.region.now.Before(t) {
		g.wakeAt(t)
		return false
	}
	return true
}

// reconcile is one pass of the group's own control loop.
func (g *group) reconcile() {
	if g.deleting {
		g.dissolve()
		return
	}
	g.checkHealth()
	if f := g.activeRefresh(); f != nil {
		f.advance()
	}
	g.scaleIn(CauseScaleIn)
	g.rebalance()
	g.scaleOut()
	g.resizeWarmPool()
}

// dissolve empties a deleted group, whatever is suspended, protected or waiting on a hook.
func (g *group) dissolve() {
	for _, m := range slices.Concat(g.members, g.warm) {
		m.terminate(CauseDelete, "a user request to delete the group")
		if m.wait != nil {
			m.endWait(false)
		}
	}
	if len(g.members)+len(g.warm) == 0 && g.region.groups.get(g.name()) == g {
		g.region.groups.remove(g.name())
	}
}

func (g *group) capacity() int {
	total := 0
	for _, m := range g.members {
		if m.counts() {
			total += m.weight
		}
	}
	return total
}

func (g *group) zoneSizes() map[*zone]int {
	sizes := map[*zone]int{}
	for _, m := range g.members {
		if m.counts() {
			sizes[m.zone] += m.weight
		}
	}
	return sizes
}

func (g *group) checkHealth() {
	for _, m := range g.members {
		if m.isPending() && m.gone() {
			m.failLaunch("Instance became unhealthy while waiting for instance to be in InService state. Termination Reason: " + m.stateReason)
		}
		if m.lifecycle != inService {
			continue
		}
		if m.unhealthy == "" && g.may("HealthCheck") {
			m.unhealthy = m.diagnose()
		}
		if m.unhealthy != "" && g.may("ReplaceUnhealthy", "Terminate") {
			m.terminate(CauseHealth, m.unhealthy)
		}
	}
}

func (g *group) usesBalancerHealth() bool { return strings.Contains(*g.HealthCheckType, "ELB") }

// diagnose returns the check that an instance in service fails, if any.
func (m *member) diagnose() string {
	g := m.group
	switch {
	case m.state != running:
		return "an EC2 health check indicating it has been terminated or stopped"
	case m.crashed:
		return "an EC2 instance status checks failure"
	case !g.usesBalancerHealth() || !slices.ContainsFunc(m.targets, (*target).isFailing):
		return ""
	}
	// The pause keeps a group with no grace period from replacing instances in no time at all.
	if g.reached(m.inServiceAt.Add(max(seconds(*g.HealthCheckGracePeriod), g.region.retryPause()))) {
		return "an ELB system health check failure"
	}
	return ""
}

func (g *group) scaleOut() {
	capacity, goal := g.capacity(), g.desired()+g.rebalancing
	if capacity >= goal || !g.may("Launch") {
		return
	}
	cause := fmt.Sprintf("a difference between desired and actual capacity, increasing the capacity from %d to %d", capacity, goal)
	if g.rebalancing > 0 {
		cause = "an imbalance between the group's zones"
	}
	for sizes := g.zoneSizes(); capacity < goal && g.reached(g.retryAt); {
		z := g.emptiestZone(sizes)
		m := g.takeFromWarmPool(z, cause)
		if m == nil {
			m = g.launch(z, cause, false)
		}
		if m != nil {
			capacity += m.weight
			sizes[m.zone] += m.weight
		}
	}
}

// emptiestZone prefers zones in which no launch has failed lately.
func (g *group) emptiestZone(sizes map[*zone]int) *zone {
	zones := where(g.zones, func(z *zone) bool { return !g.region.now.Before(g.avoidedUntil[z]) })
	if len(zones) == 0 {
		return slices.MinFunc(g.zones, func(a, b *zone) int { return g.avoidedUntil[a].Compare(g.avoidedUntil[b]) })
	}
	least := slices.Min(each(zones, func(z *zone) int { return sizes[z] }))
	zones = where(zones, func(z *zone) bool { return sizes[z] == least })
	return zones[g.region.random.IntN(len(zones))]
}

func (g *group) scaleIn(cause string) {
	capacity, goal := g.capacity(), g.desired()+g.rebalancing
	if capacity <= goal || !g.may("Terminate") {
		return
	}
	reason := fmt.Sprintf("a difference between desired and actual capacity, shrinking the capacity from %d to %d", capacity, goal)
	if cause == CauseRebalance {
		reason = "an imbalance between the group's zones"
	}
	for sizes := g.zoneSizes(); ; {
		candidates := where(g.members, func(m *member) bool { return m.counts() && !m.protected && capacity-m.weight >= goal })
		if len(candidates) == 0 {
			return
		}
		victim := slices.MinFunc(candidates, g.terminationOrder(sizes))
		capacity -= victim.weight
		sizes[victim.zone] -= victim.weight
		victim.returning = cause == CauseScaleIn && victim.lifecycle == inService && g.reusesInstances()
		victim.terminate(cause, reason)
	}
}

// terminationOrder sorts first the instance that AWS would pick. Whether it serves plays no part.
func (g *group) terminationOrder(sizes map[*zone]int) func(a, b *member) int {
	current := val(val(g.source().template()).LaunchTemplateId)
	age := func(m *member) int64 {
		switch v := m.origin.version; {
		case v == nil && m.origin.configuration != val(g.LaunchConfigurationName):
			return -2
		case v == nil:
			return 0
		case v.template.id != current:
			return -1
		default:
			return v.number
		}
	}
	return func(a, b *member) int {
		order := cmp.Or(
			trueFirst(!slices.Contains(g.zones, a.zone), !slices.Contains(g.zones, b.zone)),
			cmp.Compare(sizes[b.zone], sizes[a.zone]),
		)
		switch g.TerminationPolicies[0] {
		case "OldestInstance":
			return cmp.Or(order, cmp.Compare(a.serial, b.serial))
		case "NewestInstance":
			return cmp.Or(order, cmp.Compare(b.serial, a.serial))
		}
		// Ids are random, and so stand in for "closest to the next billing hour".
		return cmp.Or(order, cmp.Compare(age(a), age(b)), cmp.Compare(a.id, b.id))
	}
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// rebalance evens out the zones: it launches one instance too many, and scales in once that is
// InService. It does not wait for the newcomer's application.
func (g *group) rebalance() {
	if g.capacity() < g.desired()+g.rebalancing || slices.ContainsFunc(g.members, (*member).isPending) {
		return
	}
	if g.rebalancing > 0 {
		g.rebalancing = 0
		g.scaleIn(CauseRebalance)
	}
	if g.capacity() != g.desired() || !g.may("AZRebalance", "Launch", "Terminate") || g.activeRefresh() != nil {
		return
	}
	sizes := g.zoneSizes()
	least := slices.Min(each(g.zones, func(z *zone) int { return sizes[z] }))
	misplaced := slices.ContainsFunc(g.members, func(m *member) bool {
		return m.counts() && !m.protected && m.origin.weight == "" && (sizes[m.zone] > least+1 || !slices.Contains(g.zones, m.zone))
	})
	if misplaced && !slices.ContainsFunc(g.zones, func(z *zone) bool { return !g.reached(g.avoidedUntil[z]) }) {
		g.rebalancing = 1
	}
}
