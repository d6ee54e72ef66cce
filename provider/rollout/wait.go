package rollout

import (
	"fmt"
	"time"
)

const (
	shortestInterval = 200 * time.Millisecond
	longestInterval  = 8 * time.Second
	// longestDoze bounds a wait in which nothing is expected, so that alarms are still noticed.
	longestDoze = 30 * time.Second
)

// wait names what has been waited for longest, and asks for a look when something may be ready.
func (p *planner) wait() Action {
	status, next, longest := "waiting for Auto Scaling", longestDoze, time.Duration(-1)
	if p.owed > 0 || len(p.unproven) == 0 {
		longest = p.started(&p.memory.shortSince)
		status = fmt.Sprintf("waiting for Auto Scaling to launch %d (%s)", max(0, p.owed), longest.Round(time.Second))
		if recent := p.Setbacks[min(p.memory.forgiven, len(p.Setbacks)):]; len(recent) > 0 {
			status += "; " + recent[len(recent)-1].Reason
		}
		next = p.interval(longest)
	}
	for _, instance := range p.unproven {
		t := p.memory.trials[instance.ID]
		age := p.Now.Sub(t.since)
		if age > longest {
			longest, status = age, p.describe(instance, t)
		}
		if failing(instance) {
			// Little is gained by looking before the fastest instance so far would be ready.
			next = min(next, max(p.memory.fastest*9/10-age, p.interval(age)))
		} else {
			next = min(next, longestInterval, p.policy.Bake-p.Now.Sub(t.healthySince))
		}
	}
	return Wait{p.status(status), max(next, shortestInterval)}
}

// interval is the time between looks for something that has taken age so far. A look comes
// half an interval late on average, so a tenth of the boot time costs a twentieth.
func (p *planner) interval(age time.Duration) time.Duration {
	interval := age / 5
	if p.memory.fastest > 0 {
		interval = max(p.memory.fastest/10, age/20)
	}
	return min(max(interval, shortestInterval), longestInterval)
}

func (p *planner) describe(instance Instance, t trial) string {
	if !failing(instance) {
		return fmt.Sprintf("%s baking (%s of %s)", instance.ID, p.Now.Sub(t.healthySince).Round(time.Second), p.policy.Bake)
	}
	return fmt.Sprintf("%s waiting for %s (%s, %s)",
		instance.ID, instance.Gate.Name, instance.Gate.Reason, p.Now.Sub(t.since).Round(time.Second))
}

func (p *planner) status(detail string) string {
	switch p.policy.Mode {
	case Back:
		return fmt.Sprintf("rolling back, %d left; %s", len(p.old), detail)
	case Await:
		return fmt.Sprintf("%d/%d healthy; %s", len(p.passed), len(p.passed)+len(p.unproven)+max(0, p.owed), detail)
	}
	return fmt.Sprintf("%d/%d replaced; %s", p.replaced(), p.journal.Total, detail)
}
