// Package rollout decides, one step at a time, how to replace a group's instances.
//
// Plan is a pure function. Its caller observes the group, asks for a step, stores the step's
// journal on the group, carries out its action, and repeats. Since every step follows from
// what is observed and from the journal, resuming after a crash is the same loop.
package rollout

import "time"

// Mode is what the loop is for.
type Mode int

const (
	// Forward replaces old instances.
	Forward Mode = iota
	// Back is Forward towards the last good version: it ignores alarms and checkpoints, and
	// drops an instance of the bad version that serves nothing without waiting for a successor.
	Back
	// Stop replaces nothing more. It removes the surge and gives the group's settings back.
	Stop
	// Await changes nothing. It waits for the group's instances to pass their gates.
	Await
)

// Policy is what the user asked for.
type Policy struct {
	Mode Mode
	// BatchPercent, of the base, takes the place of BatchSize if it is set.
	BatchSize, BatchPercent int
	TerminateFirst          bool
	// Balance allows replacing a new instance again if it leaves the zones uneven.
	Balance         bool
	Checkpoints     []int
	CheckpointDelay time.Duration
	Bake            time.Duration
	InstanceTimeout time.Duration
	// LagTimeout is how long launches may fail for a reason that passes with time.
	LagTimeout time.Duration
}

// Batch is how many replacements may be in flight in a group of the base size.
func (p Policy) Batch(base int) int {
	if p.BatchPercent > 0 {
		return max(1, percentOf(p.BatchPercent, base))
	}
	return max(1, p.BatchSize)
}

func percentOf(percent, total int) int { return (percent*total + 99) / 100 }

// Snapshot is the group at one moment.
type Snapshot struct {
	Now                time.Time
	Sizes              Sizes
	Zones              []string
	RebalanceSuspended bool
	Instances          []Instance
	// Alarms are those that are firing.
	Alarms []Alarm
	// Setbacks are all since the loop began, oldest first.
	Setbacks []Setback
}

// Sizes are a group's bounds and desired capacity.
type Sizes struct{ Min, Max, Desired int }

// Role is an instance's part in the rollout.
type Role int

const (
	// New is an instance of the target version. It counts once it has passed its gates.
	New Role = iota
	// Old is an instance to replace.
	Old
	// Kept is an instance that is neither replaced nor tested.
	Kept
)

// Place is where an instance is in the group.
type Place int

// Only Active instances count towards the desired capacity.
const (
	Active Place = iota
	Leaving
	Standby
	Warm
)

// Instance is one member of the group.
type Instance struct {
	ID, Zone  string
	Role      Role
	Place     Place
	Protected bool
	// Weight is the capacity that it provides, if that is not 1. Only Await supports weights.
	Weight int
	// Gate is the first that it does not pass, or nil.
	Gate *Gate
}

// Gate is a check that an instance does not pass.
type Gate struct {
	// Name completes "waiting for ...".
	Name string
	// Reason is AWS's code, and Detail its sentence.
	Reason, Detail string
}

// Alarm is a firing CloudWatch alarm.
type Alarm struct {
	Name, Reason string
	Since        time.Time
}

// SetbackKind says how seriously to take a setback.
type SetbackKind int

const (
	// FailedLaunch is a launch that is likely to fail again.
	FailedLaunch SetbackKind = iota
	// NoCapacity is a launch that may well work in another zone, or later.
	NoCapacity
	// Lag is a launch that failed because something it needs may be too new.
	Lag
	// Death is a new instance that Auto Scaling removed for its health.
	Death
)

// Setback is something that went wrong with a new instance.
type Setback struct {
	Kind   SetbackKind
	At     time.Time
	Reason string
}

// Step is what to do next. The journal must be stored before the action is carried out.
type Step struct {
	Journal Journal
	Memory  Memory
	Action  Action
	// Replaced is how many of the journal's total are gone.
	Replaced int
}

// Action is one of the types below.
type Action interface{ isAction() }

type (
	// Wait asks for another look after a while.
	Wait struct {
		Status string
		For    time.Duration
	}
	// Resize sets the group's sizes.
	Resize struct{ To Sizes }
	// Retire terminates instances through Auto Scaling, which launches a successor for each
	// unless the desired capacity is decremented. One that decrements has a single instance.
	Retire struct {
		IDs       []string
		Decrement bool
	}
	// Recycle terminates instances in the warm pool.
	Recycle struct{ IDs []string }
	// Rebalance suspends or resumes AZRebalance.
	Rebalance struct{ Suspend bool }
	// Fail ends the loop with the surge in place. The caller goes on in mode Back or Stop.
	Fail struct{ Reason string }
	// Done ends the loop. The journal is no longer needed.
	Done struct{}
)

func (Wait) isAction()      {}
func (Resize) isAction()    {}
func (Retire) isAction()    {}
func (Recycle) isAction()   {}
func (Rebalance) isAction() {}
func (Fail) isAction()      {}
func (Done) isAction()      {}
