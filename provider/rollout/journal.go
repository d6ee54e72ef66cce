package rollout

import (
	"slices"
	"time"
)

// Journal is all that a later update needs to finish a rollout, or to undo its changes to the group.
type Journal struct {
	// Own are the sizes that the group would have without the rollout. Own.Desired is the base.
	Own Sizes
	// Seen are the live sizes at the last look, and Next those that the rollout is about to set.
	Seen, Next Sizes
	// Overrides are those that the rollout has turned on, or is about to.
	Overrides Overrides
	// Target identifies what is being rolled out.
	Target  string
	Started time.Time
	// Total is how many instances there were to replace, and Checkpoint the last percentage whose pause is over.
	Total, Checkpoint int
	Lease             Lease
}

// Observe brings the journal up to date with the live sizes. If a live size matches neither Seen
// nor Next, something outside the rollout changed it, and it becomes the group's own.
//
// Say the own sizes are 2/6/4 (min/max/desired), and the rollout surged to 2/7/7. A live 2/7/5
// makes 5 the base. A live 2/9/7 makes 9 the own maximum. A base never passes the own bounds,
// which have to be given back, even if an autoscaler used the room that the rollout made.
func (j Journal) Observe(live Sizes) Journal {
	if live.Min != j.Seen.Min && live.Min != j.Next.Min {
		j.Own.Min = live.Min
	}
	if live.Max != j.Seen.Max && live.Max != j.Next.Max {
		j.Own.Max = live.Max
	}
	if !j.explains(live.Desired) {
		j.Own.Desired = live.Desired
	}
	j.Own.Max = max(j.Own.Max, j.Own.Min)
	j.Own.Desired = min(max(j.Own.Desired, j.Own.Min), j.Own.Max)
	j.Seen, j.Next = live, live
	return j
}

// explains allows for a series of decrements that has come only part of the way.
func (j Journal) explains(desired int) bool {
	return desired == j.Seen.Desired || desired == j.Next.Desired || j.Next.Desired < desired && desired < j.Seen.Desired
}

// openJournal takes over the journal on the group, or begins one, and applies the program's sizes to it.
func (p *planner) openJournal() {
	journal := Journal{Own: p.Sizes, Seen: p.Sizes, Next: p.Sizes}
	if p.resumed = p.Journal != nil; p.resumed {
		journal = p.Journal.Observe(p.Sizes)
	}
	if journal.Target != p.policy.Target {
		journal.Target, journal.Started, journal.Total, journal.Checkpoint = p.policy.Target, p.Now.Truncate(time.Millisecond).UTC(), 0, 0
	}
	journal.Own, journal.Lease = p.policy.Sizes.Apply(journal.Own), Lease{}
	p.journal = journal
	p.assignRoles()
}

// observeSizes adopts what others have changed, and notices when they take the surge away.
func (p *planner) observeSizes() {
	if !p.journal.explains(p.Sizes.Desired) && p.Sizes.Desired < p.journal.Seen.Desired {
		p.loweredAt = p.Now
		if p.journal.Seen.Desired > p.journal.Own.Desired {
			p.takebacks++
		}
	}
	p.journal = p.journal.Observe(p.Sizes)
	if !p.resized {
		// The read that the update began with may have been out of date, and what the program declares is newer than either.
		p.journal.Own = p.policy.Sizes.Apply(p.journal.Own)
	}
}

// needsJournal reports whether the update will borrow something, or choose instances to remove.
func (p *planner) needsJournal() bool {
	if p.resumed || p.wantedOverrides() != 0 {
		return true
	}
	return p.policy.Strategy.drives() && (p.outcome.Rollout || p.surge() > 0 && p.mayTerminate())
}

func (p *planner) mayTerminate() bool { return !slices.Contains(p.Suspended, "Terminate") }

// writeAhead puts the storing of the journal in front of a step that the stored one does not
// describe. The step itself is dropped: it is planned again from a read that shows the write.
func (p *planner) writeAhead(step *Step) *Step {
	switch step.Action.(type) {
	case StoreJournal, Finish:
		return step
	}
	if !p.journaled || p.Error != nil {
		return step
	}
	journal := p.journal
	if step.Reason == StaleRead {
		if p.Journal != nil && p.Journal.Lease.Run != p.policy.Run {
			// Another update may have won the group, and a renewal would take it back.
			return step
		}
		journal = p.stored
	} else {
		journal.Next = p.sizesAfter(step.Action)
	}
	journal.Lease = p.stored.Lease
	pause, waits := step.Action.(Wait)
	if pause.For = min(pause.For, p.leaseLength()/2); waits {
		step.Action = pause
	}
	replacement := step
	switch {
	case journal != p.stored || p.storeFailed:
		replacement = p.storeJournal(JournalChanged, journal)
	case p.Now.Add(pause.For).After(p.renewAt):
		replacement = p.storeJournal(LeaseRenewal, journal)
	}
	if waits {
		replacement.Warning = step.Warning
	}
	return replacement
}

func (p *planner) sizesAfter(action Action) Sizes {
	sizes := p.Sizes
	switch action := action.(type) {
	case Resize:
		return action.To
	case Terminate:
		if action.Decrement {
			sizes.Desired -= p.weightOf(action.IDs)
		}
	}
	return sizes
}

func (p *planner) weightOf(ids []string) (weight int) {
	for _, id := range ids {
		weight += p.historyOf(id).weight
	}
	return weight
}

func (p *planner) recordResize(action Resize) {
	p.resized = true
	p.journal.Seen, p.journal.Next = action.To, action.To
	p.lastWrite = write{before: action.From, after: action.To, at: p.Now}
}

// recordDecrements leaves a range, since AWS does not say by how much a weighted instance decrements.
func (p *planner) recordDecrements(ids []string) {
	if len(ids) == 0 {
		return
	}
	before := p.journal.Seen
	p.resized = true
	p.journal.Seen.Desired, p.journal.Next.Desired = before.Desired-len(ids), before.Desired-p.weightOf(ids)
	p.lastWrite = write{before: before, after: p.journal.Next, at: p.Now, gradual: true}
}
