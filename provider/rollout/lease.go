package rollout

import (
	"errors"
	"fmt"
	"time"
)

const (
	// ReadLag is how old a read of the group may be without doing harm.
	ReadLag = 30 * time.Second

	// A lease grows with the age of the update. A run that is killed at once is soon out of the
	// way, and a long one seldom has to renew.
	shortestLease = 20 * time.Second
	longestLease  = 3*time.Minute - ReadLag
)

// Lease says which update is at work on the group. Tags have no compare-and-swap, so two updates
// that start together may both write one. The later write wins, and the other update stops.
type Lease struct {
	Run string
	// Serial counts the run's writes of the journal. A read with a lower one is out of date.
	Serial int
	Until  time.Time
}

// reads is what the planner needs to tell a read that is out of date from a change by somebody else.
type reads struct {
	// otherLease is the lease of another update, as of the last look.
	otherLease *Lease
	// claimedAt is when the journal was put on a group that did not have ours.
	claimedAt, renewAt time.Time
	lastWrite          write
	staleSince         time.Time
	// planned is when the last step was. The group was read after that, but perhaps long before the look ended.
	planned time.Time
	// lookDue is when the next look should have come, and lookRepeated says that one came too late.
	lookDue      time.Time
	lookRepeated bool
	// unanswered says that a write may have happened, and no later one has been confirmed.
	unanswered                bool
	storeFailed, actionFailed bool
	superseded                bool
}

// write is a change of the sizes.
type write struct {
	before, after Sizes
	at            time.Time
	// gradual says that the desired capacity passed through values in between.
	gradual bool
}

// hides reports whether a read with these sizes may be from before the write had ended.
func (w write) hides(live Sizes, now time.Time) bool {
	// Somebody else's desired capacity may have come and gone in between, but then the bounds still tell.
	oldBound := w.before.Min != w.after.Min && live.Min == w.before.Min || w.before.Max != w.after.Max && live.Max == w.before.Max
	return now.Sub(w.at) < ReadLag && (live == w.before || oldBound || w.gradual && w.after.Desired < live.Desired && live.Desired < w.before.Desired)
}

// mayPrecedeLastWrite reports a desired capacity that somebody may have set just before the update
// overwrote it. If that were adopted, the update's own write would next be taken for theirs too.
func (p *planner) mayPrecedeLastWrite() bool {
	w := p.lastWrite
	return p.planned.Sub(w.at) < ReadLag && !w.gradual && p.Journal.Seen == w.before && p.Journal.Next == w.after && p.Sizes.Desired != w.after.Desired
}

// awaitLease waits until the update that wrote the journal has had to renew its lease, and has not.
func (p *planner) awaitLease() *Step {
	previous := p.otherLease
	if p.Journal == nil {
		return nil
	}
	lease := p.Journal.Lease
	p.otherLease = &lease
	// A renewal may take as long to show as any other write.
	left := lease.Until.Add(ReadLag).Sub(p.Now)
	switch waited := p.Now.Sub(p.began); {
	case previous == nil && left <= 0:
		// One read may be too old to show a renewal.
		return wait(LeaseHeld, "", 0)
	case previous != nil && *previous == lease && left <= 0:
		return nil
	case previous != nil && *previous != lease && waited > ReadLag && left > ReadLag, waited > longestLease+2*ReadLag:
		return p.abort(&Failure{Reason: ConcurrentUpdate, Err: errors.New("another update is at work on it; run this one again when that has ended")})
	}
	status := fmt.Sprintf("waiting up to %s to see whether the update that began a rollout is still running", left.Round(time.Second))
	return wait(LeaseHeld, status, min(max(left, shortestInterval), longestInterval))
}

// distrust returns a step if the look must not be planned from.
func (p *planner) distrust() *Step {
	stale := p.lastWrite.hides(p.Sizes, p.planned)
	if p.journaled && p.stored.Lease.Serial > 0 {
		switch ours := p.Journal != nil && p.Journal.Lease.Run == p.policy.Run; {
		case p.unanswered, p.storeFailed:
			// Until a write is known to have happened, its serial cannot tell a late read from a fresh one.
			return p.storeJournal(UnansweredWrite, p.stored)
		case ours:
			stale = stale || p.Journal.Lease.Serial < p.stored.Lease.Serial || p.mayPrecedeLastWrite()
		case p.planned.Sub(p.claimedAt) < ReadLag:
			stale = true
		case p.Journal == nil:
			p.claimedAt = time.Time{}
			return p.storeJournal(JournalMissing, p.stored)
		default:
			p.superseded = true
			return p.abort(&Failure{Reason: ConcurrentUpdate, Err: errors.New("another update has taken the group over")})
		}
	}
	if p.overdue() > 0 && !p.lookRepeated && !p.interrupted {
		// The group is read first, so that reading is as old as the calls after it were slow.
		p.lookRepeated = true
		return wait(StaleRead, "", 0)
	}
	if !stale {
		p.staleSince = time.Time{}
		return nil
	}
	waited := p.elapsed(&p.staleSince)
	if waited > errorPatience {
		return p.abort(&Failure{Reason: NoProgress, Err: fmt.Errorf("AWS has not shown the update's own changes for %s", errorPatience)})
	}
	return wait(StaleRead, "waiting for AWS to show the last change", min(max(waited/2, shortestInterval), 2*time.Second))
}

// overdue is how much later the look has come than any ordinary one does.
func (p *planner) overdue() time.Duration {
	if p.lookDue.IsZero() {
		return 0
	}
	return max(0, p.Now.Sub(p.lookDue)-ReadLag)
}

func (p *planner) leaseLength() time.Duration {
	return min(max(3*p.Now.Sub(p.began), shortestLease), longestLease)
}

func (p *planner) storeJournal(reason Reason, journal Journal) *Step {
	length := p.leaseLength()
	journal.Lease = Lease{Run: p.policy.Run, Serial: p.stored.Lease.Serial + 1, Until: p.Now.Add(length).Truncate(time.Second).UTC()}
	p.renewAt = p.Now.Add(length * 2 / 3)
	return do(reason, StoreJournal{Journal: &journal})
}

func (p *planner) recordStore(action StoreJournal, failed bool) {
	p.storeFailed = failed
	switch {
	case action.Journal == nil:
		if p.journaled = failed; !failed {
			p.journal.Overrides = 0
		}
	case !failed:
		p.stored, p.unanswered = *action.Journal, false
		if p.claimedAt.IsZero() {
			p.claimedAt = p.Now
		}
	case p.Error.Unanswered:
		p.stored = *action.Journal
	}
}
