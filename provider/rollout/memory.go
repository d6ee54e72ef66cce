package rollout

import "time"

// Memory is what one run has learnt by watching. Losing it is safe: the next run starts its
// clocks again, so instances bake anew. The zero value is that of a run that has just begun.
type Memory struct {
	trials map[string]trial
	// passes counts the instances that have passed, and forgiven the setbacks that no longer count.
	passes, forgiven int
	// fastest is the shortest time in which an instance was seen to go from launch to healthy.
	fastest time.Duration
	// progress is when the rollout last got somewhere.
	progress time.Time
	// shortSince is since when launches have been owed, and lagSince since when they fail for lag.
	shortSince, lagSince time.Time
	pausedSince          time.Time
	// misplaced are new instances to replace again for the sake of even zones.
	misplaced     []string
	balanceRounds int
}

// Baking reports whether an instance is healthy, and has yet to stay so for long enough.
func (m Memory) Baking() bool {
	for _, t := range m.trials {
		if !t.passed && !t.healthySince.IsZero() {
			return true
		}
	}
	return false
}

// trial is a new instance's way through its gates.
type trial struct {
	since, healthySince time.Time
	passed              bool
	// timed says that since is about when it launched, not when the run first looked.
	timed bool
}

// watch updates the clocks from the snapshot.
func (p *planner) watch() {
	m := &p.memory
	firstLook := m.trials == nil
	if firstLook {
		m.progress = p.Now
	}
	trials := map[string]trial{}
	for _, instance := range p.Instances {
		if instance.Role != New || instance.Place != Active {
			continue
		}
		t, known := m.trials[instance.ID]
		if !known {
			t = trial{since: p.Now, timed: !firstLook}
			m.shortSince, m.lagSince = time.Time{}, time.Time{}
		}
		trials[instance.ID] = p.advance(t, instance.Gate == nil)
	}
	m.trials = trials
}

func (p *planner) advance(t trial, healthy bool) trial {
	m := &p.memory
	switch {
	case !healthy && t.passed:
		return trial{since: p.Now}
	case !healthy:
		t.healthySince = time.Time{}
		return t
	case t.healthySince.IsZero():
		t.healthySince = p.Now
		if took := max(p.Now.Sub(t.since), time.Millisecond); t.timed && (m.fastest == 0 || took < m.fastest) {
			m.fastest = took
		}
	}
	if !t.passed && p.Now.Sub(t.healthySince) >= p.policy.Bake {
		t.passed = true
		if t.timed {
			m.passes, m.forgiven, m.progress = m.passes+1, len(p.Setbacks), p.Now
		}
	}
	return t
}

// started returns how long ago the clock was started, and starts it now if it was not.
func (p *planner) started(clock *time.Time) time.Duration {
	if clock.IsZero() {
		*clock = p.Now
	}
	return p.Now.Sub(*clock)
}
