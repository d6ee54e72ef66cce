package rollout

import (
	"fmt"
	"time"
)

const (
	// launchRounds is how many times in a row launching may fail.
	launchRounds = 3
	// passesPerDeath lets hardware fail in a long rollout: one death is always tolerated, and
	// one more for every so many instances that passed.
	passesPerDeath = 20
	// stallTimeouts ends a rollout in which instances come and go, but none ever counts.
	stallTimeouts = 4
)

// failure says why the rollout cannot go on, or is empty.
func (p *planner) failure() string {
	for _, alarm := range p.Alarms {
		if p.policy.Mode == Forward && alarm.Since.After(p.journal.Started) {
			return fmt.Sprintf("alarm %s fired (%s)", alarm.Name, alarm.Reason)
		}
	}
	for _, instance := range p.unproven {
		if failing(instance) && p.Now.Sub(p.memory.trials[instance.ID].since) >= p.policy.InstanceTimeout {
			return fmt.Sprintf("%s was still waiting for %s after %s (%s)",
				instance.ID, instance.Gate.Name, p.policy.InstanceTimeout, instance.Gate.explain())
		}
	}
	if reason := p.setbacks(); reason != "" {
		return reason
	}
	draining := p.policy.TerminateFirst && p.surge() < 0
	limit := stallTimeouts*(p.policy.InstanceTimeout+p.policy.Bake) + p.policy.LagTimeout
	if !draining && p.Now.Sub(p.memory.progress) > limit {
		return fmt.Sprintf("no instance passed its gates in %s", limit)
	}
	return ""
}

func (g *Gate) explain() string {
	if g.Detail == "" {
		return g.Reason
	}
	return g.Reason + ": " + g.Detail
}

func (p *planner) setbacks() string {
	deaths := 0
	// Launches that fail together are one round: a batch of ten may all try the same bad zone.
	rounds := map[time.Time]bool{}
	var last *Setback
	for i, setback := range p.Setbacks {
		switch {
		case setback.Kind == Death:
			if deaths++; deaths > 1+p.memory.passes/passesPerDeath {
				return fmt.Sprintf("%d new instances died; the last: %s", deaths, setback.Reason)
			}
		case i >= p.memory.forgiven:
			last = &setback
			if setback.Kind == FailedLaunch {
				rounds[setback.At.Truncate(time.Second)] = true
			}
			if len(rounds) >= launchRounds {
				return fmt.Sprintf("launching failed %d times in a row; AWS says: %s", len(rounds), setback.Reason)
			}
		}
	}
	if p.owed <= 0 {
		return ""
	}
	short := p.started(&p.memory.shortSince)
	switch {
	case last != nil && last.Kind == Lag:
		if p.started(&p.memory.lagSince) >= p.policy.LagTimeout {
			return fmt.Sprintf("launches still failed after %s; AWS says: %s", p.policy.LagTimeout, last.Reason)
		}
	case short >= p.policy.InstanceTimeout && last != nil:
		return fmt.Sprintf("no instance launched in %s; AWS says: %s", p.policy.InstanceTimeout, last.Reason)
	case short >= p.policy.InstanceTimeout:
		return fmt.Sprintf("no instance launched in %s, and Auto Scaling gives no reason", p.policy.InstanceTimeout)
	}
	return ""
}
