package rollout

import (
	"fmt"
	"time"
)

// Journal is all that a later run needs to finish a rollout or to undo its changes to the group.
type Journal struct {
	// Own are the sizes that the group would have without the rollout. Own.Desired is the base.
	Own Sizes
	// Seen are the live sizes at the last look, and Next those that the rollout is about to
	// set. A live size that is neither was set by somebody else.
	Seen, Next Sizes
	// Suspended says that the rollout suspended AZRebalance, or is about to.
	Suspended bool
	// Target identifies what is being rolled out.
	Target  string
	Started time.Time
	// Total is how many instances there were to replace, and Checkpoint the last percentage
	// whose pause is over.
	Total, Checkpoint int
}

// Begin returns the journal of a rollout that starts now, on a group with these sizes.
func Begin(sizes Sizes) Journal { return Journal{Own: sizes, Seen: sizes, Next: sizes} }

// Towards aims the journal at a target. Progress is kept if that is the one it already has.
func (j Journal) Towards(target string, now time.Time) Journal {
	if j.Target != target {
		j.Target, j.Started, j.Total, j.Checkpoint = target, now.Truncate(time.Millisecond).UTC(), 0, 0
	}
	return j
}

// Observe brings the journal up to date with the live sizes, and adopts what others changed.
//
// Say its own sizes are 2/6/4 (min/max/desired), and it surged to 2/7/7. A live 2/7/5 makes 5
// the base. A live 2/9/7 makes 9 its own maximum. A base never passes its own bounds, which have
// to be given back, even if an autoscaler used the room that the rollout made.
func (j Journal) Observe(live Sizes) Journal {
	adopt := func(own *int, live, seen, next int) {
		if live != seen && live != next {
			*own = live
		}
	}
	adopt(&j.Own.Min, live.Min, j.Seen.Min, j.Next.Min)
	adopt(&j.Own.Max, live.Max, j.Seen.Max, j.Next.Max)
	adopt(&j.Own.Desired, live.Desired, j.Seen.Desired, j.Next.Desired)
	j.Own.Max = max(j.Own.Max, j.Own.Min)
	j.Own.Desired = min(max(j.Own.Desired, j.Own.Min), j.Own.Max)
	j.Seen, j.Next = live, live
	return j
}

const journalFormat = "own=%d/%d/%d seen=%d/%d/%d next=%d/%d/%d suspended=%t target=%s started=%d total=%d checkpoint=%d"

// String is the journal's stored form.
func (j Journal) String() string {
	return fmt.Sprintf(journalFormat,
		j.Own.Min, j.Own.Max, j.Own.Desired, j.Seen.Min, j.Seen.Max, j.Seen.Desired, j.Next.Min, j.Next.Max, j.Next.Desired,
		j.Suspended, j.Target, j.Started.UnixMilli(), j.Total, j.Checkpoint)
}

// ParseJournal reads a journal's stored form.
func ParseJournal(text string) (Journal, error) {
	var j Journal
	var started int64
	_, err := fmt.Sscanf(text, journalFormat,
		&j.Own.Min, &j.Own.Max, &j.Own.Desired, &j.Seen.Min, &j.Seen.Max, &j.Seen.Desired, &j.Next.Min, &j.Next.Max, &j.Next.Desired,
		&j.Suspended, &j.Target, &started, &j.Total, &j.Checkpoint)
	j.Started = time.UnixMilli(started).UTC()
	return j, err
}
