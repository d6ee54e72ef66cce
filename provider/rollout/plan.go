package rollout

import (
	"fmt"
	"slices"
	"time"
)

// Plan returns the next step. It changes none of its arguments.
func Plan(policy Policy, snapshot Snapshot, journal Journal, memory Memory) Step {
	p := &planner{Snapshot: snapshot, policy: policy, journal: journal.Observe(snapshot.Sizes), memory: memory}
	if snapshot.Sizes.Desired < min(journal.Seen.Desired, journal.Next.Desired) {
		// Somebody has scaled in. The launches that this cancelled say nothing about the version.
		p.memory.forgiven = len(p.Setbacks)
	}
	p.base = p.journal.Own.Desired
	p.batch = policy.Batch(p.base)
	p.watch()
	p.sort()
	action := p.decide()
	return Step{Journal: p.journal, Memory: p.memory, Action: action, Replaced: p.replaced()}
}

type planner struct {
	Snapshot
	policy      Policy
	journal     Journal
	memory      Memory
	base, batch int

	// The active instances, by what they mean to the rollout.
	old, kept, passed, unproven []Instance
	// stale counts the old instances that are not merely misplaced.
	stale   int
	leaving []Instance
	// owed is how much capacity Auto Scaling has yet to launch. If negative, it is scaling in.
	owed int
}

func (p *planner) sort() {
	p.old, p.kept, p.passed, p.unproven, p.leaving = nil, nil, nil, nil, nil
	p.stale, p.owed = 0, p.Sizes.Desired
	for _, instance := range p.Instances {
		if instance.Place == Leaving {
			p.leaving = append(p.leaving, instance)
		}
		if instance.Place != Active {
			continue
		}
		p.owed -= max(1, instance.Weight)
		switch {
		case instance.Role == Old:
			p.old = append(p.old, instance)
			p.stale++
		case slices.Contains(p.memory.misplaced, instance.ID):
			p.old = append(p.old, instance)
		case instance.Role == Kept:
			p.kept = append(p.kept, instance)
		case p.memory.trials[instance.ID].passed:
			p.passed = append(p.passed, instance)
		default:
			p.unproven = append(p.unproven, instance)
		}
	}
	if p.policy.Mode == Forward {
		p.journal.Total = max(p.journal.Total, p.stale)
	}
	if p.owed <= 0 {
		p.memory.shortSince = time.Time{}
	}
}

func (p *planner) replaced() int { return max(0, p.journal.Total-p.stale) }

// surge is how far the desired capacity is above the base. Terminate-first makes it negative.
func (p *planner) surge() int { return p.Sizes.Desired - p.base }

func (p *planner) decide() Action {
	if p.policy.Mode == Stop {
		return p.stop()
	}
	if reason := p.failure(); reason != "" {
		return Fail{reason}
	}
	if p.policy.Mode == Await {
		if p.owed > 0 || len(p.unproven) > 0 {
			return p.wait()
		}
		return Done{}
	}

	// A warm instance would be the first to answer a surge, so the pool is renewed before it.
	if warm := p.oldIn(Warm); len(warm) > 0 {
		return Recycle{warm}
	}
	if !p.RebalanceSuspended && (len(p.old) > 0 || p.surge() != 0) {
		p.journal.Suspended = true
		return Rebalance{Suspend: true}
	}
	if p.scalingIn() {
		return Wait{p.status("waiting for Auto Scaling to finish scaling in"), p.interval(p.Now.Sub(p.memory.progress))}
	}
	p.balance()

	due, checkpoint := p.due()
	move := p.surgeFirst
	if p.policy.TerminateFirst {
		move = p.terminateFirst
	}
	if action := move(due); action != nil {
		return action
	}
	switch {
	case p.owed > 0 || len(p.unproven) > 0 || due > 0:
		return p.wait()
	case len(p.old) > 0:
		return p.pause(checkpoint)
	}
	if standby := p.oldIn(Standby); len(standby) > 0 {
		return Retire{IDs: standby}
	}
	return p.release()
}

// due is how many old instances to replace before the next checkpoint, whose percentage it also returns.
func (p *planner) due() (count, checkpoint int) {
	if p.policy.Mode == Forward && p.stale > 0 {
		for _, percent := range p.policy.Checkpoints {
			later := p.journal.Total - percentOf(percent, p.journal.Total)
			if percent > p.journal.Checkpoint && later > 0 {
				return max(0, p.stale-later), percent
			}
		}
	}
	return len(p.old), 100
}

// surgeFirst keeps the desired capacity one batch above the base, and retires an old instance
// for each new one that passes.
//
// Take a base of 4 and a batch of 2. Desired goes to 6. When one new instance passes, 5 count,
// so one old one goes, and Auto Scaling refills its place. Once no more than 2 old ones are
// left, their successors have all been launched, so each of them takes its place with it.
func (p *planner) surgeFirst(due int) Action {
	wanted := min(p.batch, due)
	spare := len(p.old) + len(p.kept) + len(p.passed) - p.base
	if count := min(max(spare, p.expendable()), due); count > 0 {
		// Up to refills can go without the surge outgrowing what is still due.
		refills := due - p.surge()
		if refills <= 0 || p.surge() > p.batch {
			return p.retireForGood(p.victims(p.old, 1)[0])
		}
		return p.retire(p.victims(p.old, min(count, refills)))
	}
	switch {
	case p.surge() < wanted:
		return p.resize(p.base + wanted)
	case p.surge() > wanted && due == 0:
		return p.shed()
	}
	return nil
}

// terminateFirst lowers the desired capacity as it retires a batch, so that nothing launches,
// and raises it again when the batch is gone.
func (p *planner) terminateFirst(due int) Action {
	if p.surge() > 0 {
		return p.shed()
	}
	inFlight := -p.surge() + max(0, p.owed) + len(p.unproven)
	if due > 0 && (inFlight < p.batch || p.expendable() > 0) {
		victim := p.victims(p.old, 1)
		if p.Sizes.Desired == 0 || p.owed < 0 {
			return p.retire(victim)
		}
		return p.retireForGood(victim[0])
	}
	if p.surge() == 0 {
		return nil
	}
	if len(p.leaving) > 0 {
		// Draining and hooks have limits of their own.
		status := p.status(fmt.Sprintf("waiting for %s to terminate", p.leaving[0].ID))
		return Wait{status, p.interval(p.Now.Sub(p.memory.progress))}
	}
	return p.resize(p.base)
}

// expendable counts the old instances that may go without a successor that has passed.
func (p *planner) expendable() int {
	if p.policy.Mode != Back {
		return 0
	}
	return len(p.old) - len(slices.DeleteFunc(slices.Clone(p.old), failing))
}

func (p *planner) stop() Action {
	switch {
	case p.surge() > 0:
		return p.shed()
	case p.surge() < 0:
		return p.resize(p.base)
	}
	return p.release()
}

// shed takes back surge that no old instance will be exchanged for. Lowering the desired
// capacity below what is running would have Auto Scaling pick a victim, so it picks its own.
func (p *planner) shed() Action {
	if p.owed > 0 {
		return p.resize(p.Sizes.Desired - min(p.owed, p.surge()))
	}
	candidates := p.unproven
	if len(candidates) == 0 && p.policy.Mode == Stop {
		candidates = p.passed
	}
	if len(candidates) == 0 {
		candidates = slices.Concat(p.old, p.passed)
	}
	if len(candidates) == 0 {
		candidates = p.kept
	}
	return p.retireForGood(p.victims(candidates, 1)[0])
}

func (p *planner) pause(checkpoint int) Action {
	left := p.policy.CheckpointDelay - p.started(&p.memory.pausedSince)
	p.memory.progress = p.Now
	if left > 0 {
		status := fmt.Sprintf("pausing at the %d%% checkpoint (%s left)", checkpoint, left.Round(time.Second))
		return Wait{p.status(status), min(left, longestDoze)}
	}
	p.journal.Checkpoint, p.memory.pausedSince = checkpoint, time.Time{}
	return Wait{}
}

// release gives back what the rollout borrowed.
func (p *planner) release() Action {
	switch {
	case p.Sizes != p.journal.Own:
		return p.set(p.journal.Own)
	case p.journal.Suspended && p.RebalanceSuspended:
		return Rebalance{Suspend: false}
	}
	return Done{}
}

func (p *planner) retire(ids []string) Action {
	p.memory.progress = p.Now
	return Retire{IDs: ids}
}

// retireForGood retires an instance together with its place in the desired capacity.
func (p *planner) retireForGood(id string) Action {
	next := p.Sizes
	next.Desired--
	if next.Desired < next.Min {
		next.Min, next.Desired = max(0, min(next.Desired, p.base-p.batch)), p.Sizes.Desired
		return p.set(next)
	}
	p.journal.Next, p.memory.progress = next, p.Now
	return Retire{IDs: []string{id}, Decrement: true}
}

func (p *planner) resize(desired int) Action {
	return p.set(Sizes{Min: min(p.Sizes.Min, desired), Max: max(p.Sizes.Max, desired), Desired: desired})
}

func (p *planner) set(sizes Sizes) Action {
	p.journal.Next, p.memory.progress = sizes, p.Now
	return Resize{sizes}
}

// scalingIn reports that Auto Scaling is about to remove instances for somebody else. Retiring
// one meanwhile could take the group below its base.
func (p *planner) scalingIn() bool {
	return p.owed < 0 && slices.ContainsFunc(p.Instances, func(i Instance) bool { return i.Place == Active && !i.Protected })
}

func (p *planner) oldIn(place Place) []string {
	var ids []string
	for _, instance := range p.Instances {
		if instance.Role == Old && instance.Place == place {
			ids = append(ids, instance.ID)
		}
	}
	return ids
}

func failing(instance Instance) bool { return instance.Gate != nil }
