package awssim

import (
	"cmp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// refreshPatience is how long a refresh tries without progress before it fails.
const refreshPatience = time.Hour

// refresh is an instance refresh. It replaces instances in batches, and waits for each to warm up.
type refresh struct {
	types.InstanceRefresh
	group       *group
	lastOld     int      // the serial of the last instance from before the refresh
	current     []origin // what needs no replacing, as of this pass
	total       int      // instances to replace
	progressAt  time.Time
	pausedUntil time.Time
	checkpoints int // how many have been passed
}

func (f *refresh) alarmNames() []string { return val(f.Preferences.AlarmSpecification).Alarms }

func (f *refresh) target() source {
	if d := f.DesiredConfiguration; d != nil && f.RollbackDetails == nil {
		return source{plain: d.LaunchTemplate, mixed: d.MixedInstancesPolicy}
	}
	return f.group.source()
}

func (f *refresh) isStale(m *member) bool {
	p := f.Preferences
	switch {
	case m.isLeaving(),
		m.protected && p.ScaleInProtectedInstances == types.ScaleInProtectedInstancesIgnore,
		m.lifecycle == standby && p.StandbyInstances == types.StandbyInstancesIgnore:
		return false
	case *p.SkipMatching || f.RollbackDetails != nil:
		return !slices.Contains(f.current, m.origin)
	}
	return m.serial <= f.lastOld
}

// isBlocked reports whether the refresh has to wait for somebody to release a stale instance.
func (f *refresh) isBlocked(m *member) bool {
	return m.protected && f.Preferences.ScaleInProtectedInstances == types.ScaleInProtectedInstancesWait ||
		m.lifecycle == standby && f.Preferences.StandbyInstances == types.StandbyInstancesWait
}

// isWarmedUp goes by the group's own health checks. With the type EC2, a broken application passes.
func (f *refresh) isWarmedUp(m *member) bool {
	g := f.group
	return m.lifecycle == inService && m.unhealthy == "" && m.state == running &&
		(!g.usesBalancerHealth() || m.applicationUp() || !slices.ContainsFunc(m.targets, func(t *target) bool { return t.balancer.inUse })) &&
		g.reached(m.inServiceAt.Add(seconds(*f.Preferences.InstanceWarmup)))
}

func (f *refresh) advance() {
	g := f.group
	f.current = g.region.origins(f.target())
	switch f.Status {
	case types.InstanceRefreshStatusCancelling:
		if !slices.ContainsFunc(g.members, func(m *member) bool { return m.isPending() || m.isLeaving() }) {
			f.end(types.InstanceRefreshStatusCancelled, "Cancelled due to user request.")
		}
		return
	case types.InstanceRefreshStatusPending:
		f.Status = types.InstanceRefreshStatusInProgress
	}
	for _, name := range f.alarmNames() {
		if f.RollbackDetails == nil && g.region.alarms.get(name).StateValue == "ALARM" {
			f.fail("The instance refresh failed because the alarm " + name + " is in the ALARM state.")
			return
		}
	}
	if !g.reached(f.pausedUntil) {
		return
	}
	if f.Status == types.InstanceRefreshStatusBaking {
		f.succeed()
	} else if obstacle := f.step(); obstacle != "" {
		f.StatusReason = new("Waiting for " + obstacle + ".")
		if g.reached(f.progressAt.Add(refreshPatience)) {
			f.fail("The instance refresh timed out waiting for " + obstacle + ".")
		}
	}
}

// step finishes one batch and starts the next. It returns what it is waiting for, if anything.
func (f *refresh) step() (obstacle string) {
	g := f.group
	stale := where(g.members, f.isStale)
	f.total = max(f.total, len(stale))
	f.InstancesToUpdate, f.PercentageComplete = new(int32(len(stale))), cmp.Or(f.PercentageComplete, new(int32(0)))
	if !g.may("InstanceRefresh", "Launch", "Terminate") {
		return "suspended processes to be resumed"
	}
	if g.capacity() < g.desired() || slices.ContainsFunc(g.members, func(m *member) bool {
		return m.counts() && (m.isPending() || m.serial > f.lastOld && !f.isStale(m) && !f.isWarmedUp(m))
	}) {
		return "new instances to pass their health checks and warm up"
	}
	for _, m := range g.members {
		if m.superseded {
			m.terminate(CauseRefresh, "an instance refresh")
		}
	}
	stale = where(stale, f.isStale)
	f.InstancesToUpdate = new(int32(len(stale)))
	done := f.total - len(stale)
	if f.RollbackDetails == nil {
		f.PercentageComplete = new(int32(100 * done / max(f.total, 1)))
	}

	limit := len(stale)
	if checkpoints := f.Preferences.CheckpointPercentages; len(stale) > 0 && len(checkpoints) > 0 && f.RollbackDetails == nil {
		if limit = percentOf(f.total, checkpoints[f.checkpoints]) - done; limit <= 0 {
			f.passCheckpoint()
			return ""
		}
	}
	if len(stale) == 0 {
		return f.finish()
	}
	if stale = slices.DeleteFunc(stale, f.isBlocked); len(stale) == 0 {
		return "instances that are protected from scale in or on standby"
	}
	f.replace(stale[:min(limit, len(stale))])
	return ""
}

func percentOf(n int, percent int32) int { return (n*int(percent) + 99) / 100 }

func (f *refresh) passCheckpoint() {
	if f.checkpoints++; f.checkpoints == len(f.Preferences.CheckpointPercentages) {
		f.succeed() // a last checkpoint below 100 makes a partial refresh
		return
	}
	f.pause(*f.Preferences.CheckpointDelay, "Waiting at a checkpoint.")
}

func (f *refresh) pause(duration int32, reason string) {
	f.pausedUntil = f.group.region.now.Add(seconds(duration))
	f.progressAt, f.StatusReason = f.pausedUntil, &reason
	f.group.wakeAt(f.pausedUntil)
}

// replace starts on as many instances as the healthy percentages allow. With 10 instances and a
// range of 90 to 120, one is terminated at once and two more wait for their successors.
func (f *refresh) replace(stale []*member) {
	g, p := f.group, f.Preferences
	below := g.desired() - percentOf(g.desired(), *p.MinHealthyPercentage)
	above := g.desired()*int(cmp.Or(val(p.MaxHealthyPercentage), 100))/100 - g.desired()
	if below+above == 0 {
		if p.MaxHealthyPercentage != nil {
			above = 1
		} else {
			below = 1
		}
	}
	for _, m := range stale {
		if below > 0 {
			below -= m.weight
			m.terminate(CauseRefresh, "an instance refresh")
		} else if above > 0 {
			above -= m.weight
			m.superseded = true
		}
	}
	f.progressAt = g.region.now
	g.wake()
}

// finish deals with the warm pool, which comes last, and then bakes.
func (f *refresh) finish() (obstacle string) {
	g := f.group
	for _, m := range where(g.warm, f.isStale) {
		m.terminate(CauseRefresh, "an instance refresh")
	}
	if slices.ContainsFunc(g.warm, func(m *member) bool { return m.isLeaving() || m.lifecycle == warmPending }) {
		return "the warm pool to be replaced"
	}
	if bake := val(f.Preferences.BakeTime); bake > 0 && f.RollbackDetails == nil {
		f.Status = types.InstanceRefreshStatusBaking
		f.pause(bake, "Baking.")
	} else {
		f.succeed()
	}
	return ""
}

func (f *refresh) succeed() {
	if f.RollbackDetails != nil {
		f.end(types.InstanceRefreshStatusRollbackSuccessful, *f.RollbackDetails.RollbackReason)
		return
	}
	f.target().saveTo(&f.group.AutoScalingGroup)
	f.PercentageComplete = new(int32(100))
	f.end(types.InstanceRefreshStatusSuccessful, "")
}

func (f *refresh) fail(reason string) {
	switch {
	case f.RollbackDetails != nil:
		f.end(types.InstanceRefreshStatusRollbackFailed, reason)
	case *f.Preferences.AutoRollback:
		f.rollBack(reason)
	default:
		f.end(types.InstanceRefreshStatusFailed, reason)
	}
}

func (f *refresh) rollBack(reason string) {
	g := f.group
	f.abandonBatch()
	f.Status, f.StatusReason = types.InstanceRefreshStatusRollbackInProgress, &reason
	f.RollbackDetails = &types.RollbackDetails{
		RollbackReason: &reason, RollbackStartTime: g.region.timestamp(),
		PercentageCompleteOnRollback: f.PercentageComplete, InstancesToUpdateOnRollback: f.InstancesToUpdate,
	}
	f.progressAt, f.pausedUntil, g.failures, g.retryAt = g.region.now, time.Time{}, 0, time.Time{}
	g.wake()
}

func (f *refresh) end(status types.InstanceRefreshStatus, reason string) {
	f.abandonBatch()
	f.Status, f.StatusReason, f.EndTime = status, optional(reason), f.group.region.timestamp()
	f.group.wake()
}

// abandonBatch keeps the instances that were waiting for successors, and drops the successors.
func (f *refresh) abandonBatch() {
	g := f.group
	for _, m := range g.members {
		m.superseded = false
	}
	excess := g.capacity() - g.desired()
	for _, m := range slices.Backward(g.members) {
		if m.counts() && m.serial > f.lastOld && m.weight <= excess {
			excess -= m.weight
			m.terminate(CauseRefresh, "the end of an instance refresh")
		}
	}
}
