package rollout_test

import (
	"testing"
	"time"

	. "github.com/ec2ops/pulumi-ec2ops/provider/rollout" //nolint:revive // The stories read better without the prefix.
)

// Each test is a transcript in minutes and seconds. Lines in brackets are what happens to the
// group; the others are the planner's steps.

func TestAnOldInstanceGoesOnlyAfterItsSuccessorIsHealthy(t *testing.T) {
	w := newWorld(t, "aa", Policy{})
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 2, max 3, desired 3
		0:00 (AWS launches new1)
		1:00 (new1 is healthy)
		1:00 retire old1
		1:00 (AWS launches new2)
		2:00 (new2 is healthy)
		2:00 retire old2, and desired falls to 2
		2:00 set min 2, max 2, desired 2
		2:00 resume AZRebalance
		2:00 done at min 2, max 2, desired 2`)
}

func TestABatchIsASlidingWindow(t *testing.T) {
	w := newWorld(t, "aaaa", Policy{BatchSize: 2})
	w.boots = []time.Duration{3 * time.Minute, time.Minute}
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 4, max 6, desired 6
		0:00 (AWS launches new1)
		0:00 (AWS launches new2)
		1:00 (new2 is healthy)
		1:00 retire old1
		1:00 (AWS launches new3)
		2:00 (new3 is healthy)
		2:00 retire old2
		2:00 (AWS launches new4)
		3:00 (new1 is healthy)
		3:00 (new4 is healthy)
		3:00 retire old3, and desired falls to 5
		3:00 retire old4, and desired falls to 4
		3:00 set min 4, max 4, desired 4
		3:00 resume AZRebalance
		3:00 done at min 4, max 4, desired 4`)
}

func TestAFailingOldInstanceGoesFirst(t *testing.T) {
	w := newWorld(t, "aa", Policy{})
	w.Instances[1].Gate = unhealthy
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 2, max 3, desired 3
		0:00 (AWS launches new1)
		1:00 (new1 is healthy)
		1:00 retire old2
		1:00 (AWS launches new2)
		2:00 (new2 is healthy)
		2:00 retire old1, and desired falls to 2
		2:00 set min 2, max 2, desired 2
		2:00 resume AZRebalance
		2:00 done at min 2, max 2, desired 2`)
}

func TestARelapseStartsTheBakeAgain(t *testing.T) {
	w := newWorld(t, "a", Policy{Bake: time.Minute})
	w.at(90, "new1 fails a check", func() { w.Instances[1].Gate = unhealthy })
	w.at(100, "new1 recovers", func() { w.Instances[1].Gate = nil })
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 1, max 2, desired 2
		0:00 (AWS launches new1)
		1:00 (new1 is healthy)
		1:30 (new1 fails a check)
		1:40 (new1 recovers)
		2:40 retire old1, and desired falls to 1
		2:40 set min 1, max 1, desired 1
		2:40 resume AZRebalance
		2:40 done at min 1, max 1, desired 1`)
}

func TestTerminateFirstNeverOverlaps(t *testing.T) {
	w := newWorld(t, "aa", Policy{TerminateFirst: true})
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 1, max 2, desired 2
		0:00 retire old1, and desired falls to 1
		0:10 set min 1, max 2, desired 2
		0:10 (AWS launches new1)
		1:10 (new1 is healthy)
		1:10 retire old2, and desired falls to 1
		1:20 set min 1, max 2, desired 2
		1:20 (AWS launches new2)
		2:20 (new2 is healthy)
		2:20 set min 2, max 2, desired 2
		2:20 resume AZRebalance
		2:20 done at min 2, max 2, desired 2`)
}

func TestACheckpointHoldsTheCanary(t *testing.T) {
	w := newWorld(t, "aaa", Policy{BatchSize: 2, Checkpoints: []int{30}, CheckpointDelay: 10 * time.Minute})
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 3, max 4, desired 4
		0:00 (AWS launches new1)
		1:00 (new1 is healthy)
		1:00 retire old1, and desired falls to 3
		11:00 set min 3, max 5, desired 5
		11:00 (AWS launches new2)
		11:00 (AWS launches new3)
		12:00 (new2 is healthy)
		12:00 (new3 is healthy)
		12:00 retire old2, and desired falls to 4
		12:00 retire old3, and desired falls to 3
		12:00 set min 3, max 3, desired 3
		12:00 resume AZRebalance
		12:00 done at min 3, max 3, desired 3`)
}

func TestOnlyNamedInstancesGo(t *testing.T) {
	w := newWorld(t, "aaa", Policy{})
	w.Instances[0].Role, w.Instances[2].Role = Kept, Kept
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 3, max 4, desired 4
		0:00 (AWS launches new1)
		1:00 (new1 is healthy)
		1:00 retire old2, and desired falls to 3
		1:00 set min 3, max 3, desired 3
		1:00 resume AZRebalance
		1:00 done at min 3, max 3, desired 3`)
}

func TestTheWarmPoolIsRenewedBeforeTheSurge(t *testing.T) {
	w := newWorld(t, "a", Policy{})
	w.Instances = append(w.Instances, Instance{ID: "warm1", Zone: "a", Role: Old, Place: Warm})
	w.expect(`
		0:00 recycle warm1
		0:00 suspend AZRebalance
		0:00 set min 1, max 2, desired 2
		0:00 (AWS launches new1)
		1:00 (new1 is healthy)
		1:00 retire old1, and desired falls to 1
		1:00 set min 1, max 1, desired 1
		1:00 resume AZRebalance
		1:00 done at min 1, max 1, desired 1`)
}

func TestABadVersionIsRolledBackWithoutLosingCapacity(t *testing.T) {
	w := newWorld(t, "aa", Policy{})
	w.boots = []time.Duration{time.Minute, never}
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 2, max 3, desired 3
		0:00 (AWS launches new1)
		1:00 (new1 is healthy)
		1:00 retire old1
		1:00 (AWS launches new2)
		6:00 fail: new2 was still waiting for target group web after 5m0s (Target.FailedHealthChecks)`)
	w.turnBack()
	w.expect(`
		6:00 retire new2
		6:00 (AWS launches new3)
		7:00 (new3 is healthy)
		7:00 retire new1, and desired falls to 2
		7:00 set min 2, max 2, desired 2
		7:00 resume AZRebalance
		7:00 done at min 2, max 2, desired 2`)
}

func TestOnlyAnAlarmThatFiresAfterTheStartStopsIt(t *testing.T) {
	w := newWorld(t, "aa", Policy{})
	w.Alarms = []Alarm{{Name: "latency", Since: start.Add(-time.Hour)}}
	w.at(90, "errors fires", func() { w.Alarms = append(w.Alarms, Alarm{Name: "errors", Reason: "over 1%", Since: w.Now}) })
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 2, max 3, desired 3
		0:00 (AWS launches new1)
		1:00 (new1 is healthy)
		1:00 retire old1
		1:00 (AWS launches new2)
		1:30 (errors fires)
		1:30 fail: alarm errors fired (over 1%)`)
	w.policy.Mode = Stop
	w.expect(`
		1:30 retire new2, and desired falls to 2
		1:30 set min 2, max 2, desired 2
		1:30 resume AZRebalance
		1:30 done at min 2, max 2, desired 2`)
}

func TestFailingLaunchesStopItEarly(t *testing.T) {
	w := newWorld(t, "aa", Policy{})
	w.launchError = &Setback{Kind: FailedLaunch, Reason: "the KMS key cannot be used"}
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 2, max 3, desired 3
		0:00 (a launch fails)
		0:30 (a launch fails)
		1:00 (a launch fails)
		1:00 fail: launching failed 3 times in a row; AWS says: the KMS key cannot be used`)
	w.policy.Mode = Stop
	w.expect(`
		1:00 set min 2, max 3, desired 2
		1:00 set min 2, max 2, desired 2
		1:00 resume AZRebalance
		1:00 done at min 2, max 2, desired 2`)
}

func TestLaunchesThatAScaleInCancelsAreNoFailures(t *testing.T) {
	w := newWorld(t, "aa", Policy{})
	w.Sizes.Min, w.journal.Own.Min = 0, 0
	w.launchError = &Setback{Kind: FailedLaunch, Reason: "cancelled"}
	w.at(60, "somebody sets desired 0", func() {
		w.failLaunch()
		w.Sizes.Desired, w.Instances = 0, nil
	})
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 0, max 3, desired 3
		0:00 (a launch fails)
		0:30 (a launch fails)
		1:00 (somebody sets desired 0)
		1:00 (a launch fails)
		1:00 set min 0, max 2, desired 0
		1:00 resume AZRebalance
		1:00 done at min 0, max 2, desired 0`)
}

func TestLagIsWaitedOut(t *testing.T) {
	w := newWorld(t, "a", Policy{LagTimeout: 5 * time.Minute})
	w.launchError = &Setback{Kind: Lag, Reason: "Invalid IAM Instance Profile"}
	w.at(100, "IAM shows the profile", func() { w.launchError = nil })
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 1, max 2, desired 2
		0:00 (a launch fails)
		0:30 (a launch fails)
		1:00 (a launch fails)
		1:30 (a launch fails)
		1:40 (IAM shows the profile)
		1:40 (AWS launches new1)
		2:40 (new1 is healthy)
		2:40 retire old1, and desired falls to 1
		2:40 set min 1, max 1, desired 1
		2:40 resume AZRebalance
		2:40 done at min 1, max 1, desired 1`)
}

func TestAResumedRolloutKnowsItsBaseFromTheJournal(t *testing.T) {
	w := newWorld(t, "aa", Policy{})
	w.at(30, "the run is killed, and another starts", w.kill)
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 2, max 3, desired 3
		0:00 (AWS launches new1)
		0:30 (the run is killed, and another starts)
		1:00 (new1 is healthy)
		1:00 retire old1
		1:00 (AWS launches new2)
		2:00 (new2 is healthy)
		2:00 retire old2, and desired falls to 2
		2:00 set min 2, max 2, desired 2
		2:00 resume AZRebalance
		2:00 done at min 2, max 2, desired 2`)
}

func TestSizesSetFromOutsideStay(t *testing.T) {
	w := newWorld(t, "aa", Policy{})
	w.at(30, "somebody sets max 9 and desired 4", func() { w.Sizes.Max, w.Sizes.Desired = 9, 4 })
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 2, max 3, desired 3
		0:00 (AWS launches new1)
		0:30 (somebody sets max 9 and desired 4)
		0:30 (AWS launches new2)
		0:30 set min 2, max 9, desired 5
		0:30 (AWS launches new3)
		1:00 (new1 is healthy)
		1:30 (new2 is healthy)
		1:30 (new3 is healthy)
		1:30 retire old1
		1:30 (AWS launches new4)
		2:30 (new4 is healthy)
		2:30 retire old2, and desired falls to 4
		2:30 resume AZRebalance
		2:30 done at min 2, max 9, desired 4`)
}

func TestZonesEndEven(t *testing.T) {
	w := newWorld(t, "abc", Policy{Balance: true})
	w.expect(`
		0:00 suspend AZRebalance
		0:00 set min 3, max 4, desired 4
		0:00 (AWS launches new1 in a)
		1:00 (new1 is healthy)
		1:00 retire old1
		1:00 (AWS launches new2 in a)
		2:00 (new2 is healthy)
		2:00 retire old2
		2:00 (AWS launches new3 in b)
		3:00 (new3 is healthy)
		3:00 retire old3
		3:00 (AWS launches new4 in c)
		4:00 (new4 is healthy)
		4:00 retire new1, and desired falls to 3
		4:00 set min 3, max 3, desired 3
		4:00 resume AZRebalance
		4:00 done at min 3, max 3, desired 3`)
}
