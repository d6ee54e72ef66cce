// Package rollout decides, one step at a time, how an update changes a group.
//
// [Plan] is a pure function. Its caller looks at the group, asks for a step, carries it out, and
// repeats. What a later run needs is in a [Journal] on the group, so resuming is the same loop.
//
// This file is the whole state machine:
//
//	Starting → Configuring → Rolling → Verifying ───────→ Releasing
//	                │           └────┬────┘                   ↑
//	                │           RollingBack ──────────────────┤
//	                └──────────→ Stopping ────────────────────┘
//
// An update that replaces no instance skips Rolling. A failure leads to RollingBack or to Stopping.
package rollout

import (
	"errors"
	"strings"
	"time"
)

// Phase is a state of the machine.
type Phase int

const (
	// Starting waits for others to leave the group, and refuses a rollout that could not finish.
	Starting Phase = iota
	// Configuring applies what cannot cost capacity.
	Configuring
	// Rolling lets the strategy replace instances.
	Rolling
	// Verifying waits until the group serves as it is meant to, and only then takes traffic away.
	Verifying
	// RollingBack is Rolling towards the last good version.
	RollingBack
	// Stopping replaces nothing more, and removes the surge.
	Stopping
	// Releasing gives back what the update has borrowed.
	Releasing
)

func (p Phase) String() string {
	return [...]string{"Starting", "Configuring", "Rolling", "Verifying", "RollingBack", "Stopping", "Releasing"}[p]
}

// Plan returns the next step, and the state to pass with the look that follows it. It changes none of its arguments.
func Plan(policy Policy, state State, snapshot Snapshot) (State, Step) {
	p := &planner{policy: policy, State: state, Snapshot: snapshot}
	next := p.next()
	step := p.writeAhead(next)
	step.Gated = p.restsOnGates(next, state.phase)
	pause, waits := step.Action.(Wait)
	p.lastAction, p.touched = step.Action, p.touched || !waits
	if p.planned = p.Now; p.Error == nil {
		postpone(pause.For, &p.lookDue)
	}
	return p.State, *step
}

// next and the phases return nil to say that there is nothing to do here, or that the phase has changed.
func (p *planner) next() *Step {
	p.recordLastAction()
	if p.Interrupted && !p.interrupted {
		p.interrupted = true
		switch failure := (&Failure{Reason: Cancelled, Err: errors.New("it was interrupted")}); {
		case !p.touched:
			return p.abort(failure)
		case p.phase < Stopping:
			p.fail(failure)
		}
	}
	if p.Error != nil {
		return p.afterError()
	}
	if store, is := p.lastAction.(StoreJournal); is && store.Journal == nil && p.phase == Releasing {
		// Without the journal, there is no telling whether this look is out of date.
		return p.finish()
	}
	if step := p.distrust(); step != nil {
		return step
	}
	p.observe()
	phases := [...]func() *Step{p.start, p.configure, p.roll, p.verify, p.rollBack, p.stop, p.release}
	for {
		p.assignRoles()
		if step := phases[p.phase](); step != nil {
			return step
		}
	}
}

func (p *planner) start() *Step {
	if step := p.awaitLease(); step != nil {
		return step
	}
	p.openJournal()
	if step := p.awaitOtherRefresh(); step != nil {
		return step
	}
	if blockers := p.blockers(); len(blockers) > 0 {
		return p.abort(&Failure{Reason: Blocked, Err: errors.New(strings.Join(blockers, ". Also, "))})
	}
	p.outcome.Rollout, p.outcome.Started = p.needsRollout(), p.Now
	p.journaled = p.needsJournal()
	// With these, the write that takes the lease also serves for the next phase.
	p.borrowOverrides()
	p.countReplaced()
	p.enter(Configuring)
	// The next look asks the gates, and so finds one that cannot be used before anything has changed.
	return wait(Admitted, "", 0)
}

func (p *planner) configure() *Step {
	p.borrowOverrides()
	if !p.configured {
		return do(ProgramChanged, Configure{Rollout: p.outcome.Rollout})
	}
	if step := first(p.undoDrains, p.applyOverrides, p.attachTraffic); step != nil {
		return step
	}
	if p.outcome.Rollout {
		return p.enter(Rolling)
	}
	if !p.held() {
		if step := p.launch(TargetVersion, ProgramChanged); step != nil {
			return step
		}
	}
	return p.enter(Verifying)
}

func (p *planner) roll() *Step {
	step, failure := p.policy.Strategy.replace(p)
	switch {
	case failure != nil:
		return p.fail(failure)
	case step != nil:
		return step
	}
	return p.enter(Verifying)
}

func (p *planner) verify() *Step {
	if p.awaitsInstances() {
		if failure := p.failure(); failure != nil {
			return p.fail(failure)
		}
	}
	if step, failure := p.restoreSizes(); step != nil || failure != nil {
		return p.either(step, failure)
	}
	if step := first(p.undoDrains, p.attachDevices, p.awaitInstances, p.awaitTerminations); step != nil {
		return step
	}
	if step, failure := p.detachRemovedTraffic(); step != nil || failure != nil {
		return p.either(step, failure)
	}
	p.outcome.Status = Succeeded
	if p.holding() {
		if step := p.pinLastGood(); step != nil {
			return step
		}
		p.outcome.Status = Held
	}
	return p.enter(Releasing)
}

func (p *planner) rollBack() *Step {
	if step := first(p.pointToLastGood, p.detachAddedTraffic); step != nil {
		return step
	}
	if step, failure := replaceOld(p); step != nil || failure != nil {
		return p.either(step, failure)
	}
	if step := p.awaitTerminations(); step != nil {
		return step
	}
	p.outcome.Status = RolledBack
	return p.enter(Releasing)
}

func (p *planner) stop() *Step {
	if step := first(p.undoDrains, p.detachAddedTraffic); step != nil {
		return step
	}
	if p.journaled {
		if step, failure := p.restoreSizes(); step != nil || failure != nil {
			return p.either(step, failure)
		}
	}
	return p.enter(Releasing)
}

func (p *planner) release() *Step {
	if step := first(p.undoDrains, p.uncordonSpent); step != nil {
		return step
	}
	if !p.journaled || p.outcome.CleanupFailure != nil {
		return p.finish()
	}
	switch {
	case p.surge() > 0:
		// Somebody has lowered a bound since the last phase ended.
		return p.enter(Stopping)
	case p.Sizes != p.journal.Own:
		return p.setSizes(RestoreSizes, p.journal.Own)
	}
	// AZRebalance would even the zones out with no regard for the gates, and there is no time to do it here.
	var kept Overrides
	if p.interrupted && p.zonesAreUneven() {
		kept = p.journal.Overrides & SuspendRebalance
	}
	if step := p.returnOverrides(kept); step != nil {
		return step
	}
	if kept != 0 {
		return p.fail(&Failure{Reason: Cancelled, Err: errors.New("the zones are uneven, so AZRebalance stays suspended")})
	}
	return do(Complete, StoreJournal{})
}

// fail chooses where a failure leads. Each one moves the update closer to its end.
func (p *planner) fail(failure *Failure) *Step {
	switch p.phase {
	case RollingBack:
		p.outcome.RollbackFailure = failure
		return p.enter(Stopping)
	case Stopping, Releasing:
		p.outcome.CleanupFailure = failure
		return p.enter(Releasing)
	}
	p.outcome.Failure, p.outcome.Status = failure, Failed
	if p.interrupted {
		p.outcome.Status = Interrupted
	} else if p.refreshRolledBack {
		p.outcome.Status = RolledBack
	}
	if p.outcome.NoRollback = p.whyNoRollback(failure); p.outcome.NoRollback == "" {
		return p.enter(RollingBack)
	}
	return p.enter(Stopping)
}

// whyNoRollback is empty if the group should go back. It does so from a bad version, and from one
// that has not shown itself to be good. A shortage after a good start is no reason to undo that.
func (p *planner) whyNoRollback(failure *Failure) string {
	switch {
	case !p.outcome.Rollout || p.phase == Configuring:
		return "no instance was being replaced"
	case p.interrupted:
		return "there was no time for that"
	case !p.policy.Strategy.drives():
		return "that is up to the instance refresh"
	case !p.policy.AutoRollback:
		return "rollout.autoRollback is off"
	case p.noLastGood != "":
		return p.noLastGood
	case !failure.BadVersion && p.stillPasses:
		return "the new version is not at fault"
	}
	return ""
}

// afterError waits out an error that may pass, and treats any other as a failure of the phase.
func (p *planner) afterError() *Step {
	waited := p.elapsed(&p.failingSince)
	if p.Error.Retryable && (p.touched || p.Now.Sub(p.began) > ReadLag) && waited < errorPatience {
		if p.unanswered && p.journaled {
			// A read that shows this write also shows whether the unanswered one happened.
			return p.storeJournal(UnansweredWrite, p.stored)
		}
		if p.interrupted {
			return wait(RetryAfterError, "", min(waited+shortestInterval, time.Second))
		}
		return wait(RetryAfterError, p.Error.Status, retryPause(waited))
	}
	failure := &Failure{Reason: CallFailed, Err: p.Error.Err}
	if !p.touched || p.phase == Releasing || p.Error.Retryable {
		return p.abort(failure)
	}
	p.fail(failure)
	return wait(CallFailed, "", 0)
}

// abort ends the update at once, and leaves the journal for the next one.
func (p *planner) abort(failure *Failure) *Step {
	if p.phase < Stopping {
		p.fail(failure)
	}
	if p.journaled && p.touched {
		p.outcome.CleanupFailure = failure
	}
	if p.outcome.Failure == nil {
		p.outcome.Failure = failure
	}
	return p.finish()
}

func (p *planner) finish() *Step {
	outcome := p.outcome
	outcome.Sizes, outcome.Untouched = p.journal.Seen, !p.touched
	if outcome.Failure == nil {
		outcome.Failure = outcome.CleanupFailure
	}
	if outcome.Failure == nil {
		return do(Complete, Finish{Outcome: outcome})
	}
	if outcome.Status != RolledBack && outcome.Status != Interrupted {
		outcome.Status = Failed
	}
	if p.journaled && p.stored.Lease.Serial > 0 && !p.superseded {
		left := p.stored
		left.Overrides, left.Lease = left.Overrides&^p.returned, Lease{}
		outcome.Unfinished = &left
	}
	return do(outcome.Failure.Reason, Finish{Outcome: outcome})
}

// enter moves to another phase.
func (p *planner) enter(phase Phase) *Step {
	p.phase, p.progress = phase, p.Now
	if phase >= RollingBack {
		p.resetEvidence()
	}
	return nil
}

func (p *planner) either(step *Step, failure *Failure) *Step {
	if failure != nil {
		return p.fail(failure)
	}
	return step
}

// first returns the first step that any of the functions has to take.
func first(candidates ...func() *Step) *Step {
	for _, candidate := range candidates {
		if step := candidate(); step != nil {
			return step
		}
	}
	return nil
}

func do(reason Reason, action Action) *Step { return &Step{Reason: reason, Action: action} }
