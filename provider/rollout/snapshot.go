package rollout

import "time"

// Snapshot is one look at the group. It holds facts, and no conclusion.
type Snapshot struct {
	Now time.Time
	// Interrupted says that the user has cancelled the update, which has seconds left.
	Interrupted bool
	// Error is that of the last action, or of this look. The fields below are then empty.
	Error *Error

	Sizes Sizes
	Zones []string
	// Journal is the one on the group, or nil.
	Journal *Journal
	// Overridable are the overrides that would make a difference to this group, and that it can take.
	Overridable Overrides
	// Suspended are the processes that the group's owners keep suspended.
	Suspended []string
	// LaunchChanged says that the group does not yet launch what the program declares.
	LaunchChanged bool
	LastGood      LastGood
	// Obstacles are sentences that say why the group could not be rolled.
	Obstacles []string

	Instances []Instance
	Traffic   []TrafficSource
	// Alarms are those that are firing.
	Alarms []Alarm
	// Events are all since the update began, in the order in which they were found.
	Events []Event
	// Refresh is the instance refresh that is active, or that this update follows.
	Refresh *Refresh
	// PeerDown describes a peer group that does not serve, or is empty.
	PeerDown string
	// PeerServes says that at least one does, and PeerUndecided that a gate has yet to answer for one.
	PeerServes, PeerUndecided bool
}

// Error is a call that failed.
type Error struct {
	Err error
	// Status is what to show while it is waited out.
	Status string
	// OfAction tells the failure of the last action from that of a look.
	OfAction bool
	// Retryable says that the same call may well work later.
	Retryable bool
	// Unanswered says that the action may have taken effect all the same.
	Unanswered bool
	// Completed is how many of the action's instances it had dealt with before it failed.
	Completed int
}

// LastGood is the version that a rollback would return to, and what has happened since it served.
type LastGood struct {
	// Unavailable says why the group cannot go back, or is empty.
	Unavailable string
	// IsTarget says that the reason is harmless: the target is that very version.
	IsTarget bool
	// OtherSubnets says that it launches in other subnets or zones than the target does.
	OtherSubnets bool
	// Tried says that an earlier update rolled this target out, and did not succeed.
	Tried bool
	// Since is when the first of those updates began. It is zero once the target has been cleanly undone.
	Since time.Time
	// HeldPercent is that of a hold that is in force, for this target or for another.
	HeldPercent int
}

// Lifecycle is where an instance is in the group.
type Lifecycle int

// Only the first three count towards the desired capacity.
const (
	InService Lifecycle = iota
	Pending
	// PendingHook is Pending, and held by a lifecycle hook.
	PendingHook
	Terminating
	Standby
	Warm
)

// Active reports whether the instance counts towards the desired capacity.
func (l Lifecycle) Active() bool { return l <= PendingHook }

// Instance is one member of the group.
type Instance struct {
	ID, Zone  string
	Lifecycle Lifecycle
	Protected bool
	// Weight is the capacity that it provides, at least 1.
	Weight int
	// Stale says that the target would launch it differently, and OnLastGood that the last good version would not.
	Stale, OnLastGood bool
	// Dead says that it has stopped, or that Auto Scaling has given it up.
	Dead bool
	// Failures are the gates that it does not pass, in order.
	Failures []GateFailure
	// Attachable says that a volume or interface that it lacks is free.
	Attachable bool
	Drain      DrainStatus
}

// GateFailure is a check that an instance does not pass.
type GateFailure struct {
	// Gate completes "waiting for ...".
	Gate string
	// Source is the id of the traffic source that the gate belongs to, if any.
	Source string
	// Reason is a short code, and Detail a sentence.
	Reason, Detail string
	// Permanent says that waiting cannot help.
	Permanent bool
	// Undecided says that the gate has yet to answer.
	Undecided bool
	// MayJudgeCluster says that the gate is the program's own, which a sound instance may fail for want of a peer.
	MayJudgeCluster bool
}

// DrainStatus is how far the work has left an instance.
type DrainStatus struct {
	// Started is also true of a drain that a killed update left.
	Started, Done bool
	// Remaining names what has not left, and Failed says that waiting cannot help.
	Remaining string
	Failed    bool
	// Unreachable says that the drain has to run on the instance, and cannot get there.
	Unreachable bool
	// Absent says that the instance is not in a cluster that it is drained from.
	Absent bool
	// Irreversible says that the instance cannot be made to take work again.
	Irreversible bool
}

// TrafficSource is a target group or a classic load balancer.
type TrafficSource struct {
	ID, Name string
	Attached bool
	// Wanted says that the program declares it. Added and Removed say that this edit does so, or ceases to.
	Wanted, Added, Removed bool
	// InUse is false for a target group that no balancer uses, which checks no health.
	InUse bool
}

// Alarm is a firing CloudWatch alarm.
type Alarm struct {
	Name, Reason string
	Since        time.Time
}

// EventKind says what a scaling activity means.
type EventKind int

const (
	// LaunchFailed is a launch that is likely to fail again.
	LaunchFailed EventKind = iota
	// NoCapacity is a launch that may well work in another zone or pool, or later.
	NoCapacity
	// NotPropagated is a launch that failed because something that it needs may be too new.
	NotPropagated
	// InstanceDied is an instance that Auto Scaling removed for its health.
	InstanceDied
)

// Event is something that went wrong in the group.
type Event struct {
	Kind       EventKind
	At         time.Time
	InstanceID string
	Reason     string
}

// Refresh is an instance refresh.
type Refresh struct {
	ID string
	// Ours says that an update started it, and SameTarget that it did so for this target.
	Ours, SameTarget bool
	// Outcome is empty while it is active.
	Outcome Status
	// Status is AWS's word for its state, and Reason AWS's explanation.
	Status, Reason string
	Percent, Left  int
	Started        time.Time
}
