package rollout

import (
	"fmt"
	"reflect"
	"strings"
	"time"
)

// Step is what to do next, and why.
type Step struct {
	Reason Reason
	Action Action
	// Warning is for the user, if it is not empty.
	Warning string
	// Gated says that the step must not be taken on verdicts of the gates that are out of date.
	Gated bool
}

// Idles reports a wait for something that takes time, of which the status line tells.
func (s Step) Idles() bool {
	pause, waits := s.Action.(Wait)
	return waits && pause.For > 0 && s.Reason != StaleRead && s.Reason != RetryAfterError
}

// Reason is a code that says why an action is taken, or why an update failed.
type Reason string

// The reasons for actions.
const (
	Admitted             Reason = "Admitted"
	LeaseHeld            Reason = "LeaseHeld"
	LeaseRenewal         Reason = "LeaseRenewal"
	JournalChanged       Reason = "JournalChanged"
	JournalMissing       Reason = "JournalMissing"
	StaleRead            Reason = "StaleRead"
	UnansweredWrite      Reason = "UnansweredWrite"
	RetryAfterError      Reason = "RetryAfterError"
	ProgramChanged       Reason = "ProgramChanged"
	ReturnToLastGood     Reason = "ReturnToLastGood"
	PinWhileHeld         Reason = "PinWhileHeld"
	ProtectCapacity      Reason = "ProtectCapacity"
	RestoreSettings      Reason = "RestoreSettings"
	RestoreSizes         Reason = "RestoreSizes"
	Surge                Reason = "Surge"
	RemoveSurge          Reason = "RemoveSurge"
	AllowDecrement       Reason = "AllowDecrement"
	SuccessorReady       Reason = "SuccessorReady"
	NotServing           Reason = "NotServing"
	MakeRoom             Reason = "MakeRoom"
	LaunchSuccessors     Reason = "LaunchSuccessors"
	StaleWarmPool        Reason = "StaleWarmPool"
	StaleStandby         Reason = "StaleStandby"
	DevicesMissing       Reason = "DevicesMissing"
	DrainNotNeeded       Reason = "DrainNotNeeded"
	NotReplaced          Reason = "NotReplaced"
	SourceReplaced       Reason = "SourceReplaced"
	SourceRejected       Reason = "SourceRejected"
	RefreshOutdated      Reason = "RefreshOutdated"
	AwaitingRefresh      Reason = "AwaitingRefresh"
	AwaitingLaunch       Reason = "AwaitingLaunch"
	AwaitingGates        Reason = "AwaitingGates"
	AwaitingRecovery     Reason = "AwaitingRecovery"
	AwaitingScaleIn      Reason = "AwaitingScaleIn"
	AwaitingDrain        Reason = "AwaitingDrain"
	AwaitingPeer         Reason = "AwaitingPeer"
	AwaitingTermination  Reason = "AwaitingTermination"
	AwaitingRegistration Reason = "AwaitingRegistration"
	Checkpoint           Reason = "Checkpoint"
	Complete             Reason = "Complete"
)

// The reasons for failures.
const (
	Blocked          Reason = "Blocked"
	ConcurrentUpdate Reason = "ConcurrentUpdate"
	CallFailed       Reason = "CallFailed"
	Cancelled        Reason = "Cancelled"
	AlarmFired       Reason = "AlarmFired"
	GateFailed       Reason = "GateFailed"
	LaunchesFailed   Reason = "LaunchesFailed"
	InstancesDied    Reason = "InstancesDied"
	SurgeTakenBack   Reason = "SurgeTakenBack"
	NoProgress       Reason = "NoProgress"
	DrainFailed      Reason = "DrainFailed"
	PeerDown         Reason = "PeerDown"
	RefreshFailed    Reason = "RefreshFailed"
)

// Action is one of the types below.
type Action interface{ isAction() }

type action struct{}

func (action) isAction() {}

// Version is one of the two that a group can be made to launch.
type Version int

// The zero Version is whatever the group launched before the update.
const (
	TargetVersion Version = iota + 1
	LastGoodVersion
)

type (
	// Wait asks for another look after a while.
	Wait struct {
		action
		Status string
		For    time.Duration
	}
	// StoreJournal writes the journal to the group. Nil removes it.
	StoreJournal struct {
		action
		Journal *Journal
	}
	// Configure records what the update is about to do, and writes the settings that cannot cost capacity.
	Configure struct {
		action
		// Rollout says that instances will be replaced, so the last good version has to be recorded.
		Rollout bool
	}
	// SetLaunch sets what the group launches, and in which subnets.
	SetLaunch struct {
		action
		Version Version
	}
	// SetOverrides turns overrides on or off.
	SetOverrides struct {
		action
		Overrides Overrides
		On        bool
	}
	// Resize sets the group's sizes.
	Resize struct {
		action
		From, To Sizes
	}
	// Terminate ends instances through Auto Scaling, in order. Auto Scaling launches a successor
	// for each, unless the desired capacity is decremented.
	Terminate struct {
		action
		IDs       []string
		Decrement bool
	}
	// TerminateWarm ends instances in the warm pool.
	TerminateWarm struct {
		action
		IDs []string
	}
	// AbandonLaunch ends instances that a launch hook holds.
	AbandonLaunch struct {
		action
		IDs []string
	}
	// Drain starts or advances the drains of instances.
	Drain struct {
		action
		IDs []string
	}
	// UndoDrain lets instances take work again.
	UndoDrain struct {
		action
		IDs []string
	}
	// AttachDevices gives an instance the group's volumes and network interface.
	AttachDevices struct {
		action
		ID string
	}
	// AttachTraffic attaches traffic sources.
	AttachTraffic struct {
		action
		IDs []string
	}
	// DetachTraffic detaches traffic sources.
	DetachTraffic struct {
		action
		IDs []string
	}
	// StartRefresh has AWS replace the instances.
	StartRefresh struct{ action }
	// CancelRefresh cancels the active instance refresh.
	CancelRefresh struct{ action }
	// Finish ends the update.
	Finish struct {
		action
		Outcome
	}
)

// Status says how an update ended.
type Status string

// The ways in which an update ends.
const (
	Succeeded   Status = "succeeded"
	Held        Status = "held"
	RolledBack  Status = "rolledBack"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
)

// Outcome is the result of an update.
type Outcome struct {
	Status Status
	// Rollout says that the update set out to replace instances.
	Rollout bool
	// Untouched says that it failed before it had written anything.
	Untouched bool
	Started   time.Time
	// Failure is why it did not succeed. RollbackFailure and CleanupFailure are what went wrong after that.
	Failure, RollbackFailure, CleanupFailure *Failure
	// NoRollback says why a rollout that failed was not rolled back.
	NoRollback string
	// Replaced counts instances. Serving, at the last look, and LowestServing count the group's units.
	Replaced, Serving, LowestServing int
	Sizes                            Sizes
	// Unfinished is the journal to leave for the next update, if this one could not give everything back.
	Unfinished *Journal
}

// Failure is why an update cannot go on.
type Failure struct {
	Reason Reason
	Err    error
	// InstanceID and Gate are set if one instance or gate is the cause.
	InstanceID, Gate string
	// BadVersion says that the target is to blame, as opposed to a shortage, an outage or another actor.
	BadVersion bool
}

// String describes the action for a log.
func (s Step) String() string {
	name := reflect.TypeOf(s.Action).Name()
	switch action := s.Action.(type) {
	case Wait:
		return strings.TrimSpace(fmt.Sprintf("%s %s %s", name, action.For.Round(time.Millisecond), action.Status))
	case StoreJournal:
		if j := action.Journal; j != nil {
			return fmt.Sprintf("%s own=%s seen=%s next=%s overrides=%s", name, j.Own, j.Seen, j.Next, j.Overrides)
		}
		return "RemoveJournal"
	case Finish:
		return fmt.Sprintf("%s %s", name, action.Status)
	}
	for field, value := range reflect.ValueOf(s.Action).Fields() {
		if field.IsExported() {
			name += fmt.Sprintf(" %s=%v", strings.ToLower(field.Name), value)
		}
	}
	return name
}

func (v Version) String() string { return [...]string{"unchanged", "target", "lastGood"}[v] }
