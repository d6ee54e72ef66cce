package asg_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

// startWatched is start, with an alarm named errors that is quiet.
func (f *fleet) startWatched(size int, rollout props) {
	f.Sim.SetAlarm("errors", false)
	f.start(size, props{"rollout": props{"alarms": []string{"errors"}}.With(rollout)})
}

func TestRollbackWhoseLaunchesFailTerminatesNothingThatServes(t *testing.T) {
	testEach(t, map[string]func(*fleet){
		"EC2 refuses them": func(f *fleet) { f.Sim.FailLaunches("", awssim.Always, "The key pair 'old' does not exist") },
		"they never pass": func(f *fleet) {
			before := len(f.Sim.Launches(web))
			f.every(time.Second, func() {
				for _, instance := range f.Sim.Launches(web)[before:] {
					if instance.Version == "1" && instance.State == "Pending" {
						f.Sim.FailHealthCheck(instance.ID)
					}
				}
			})
		},
	}, func(t *testing.T, f *fleet, spoil func(*fleet)) {
		f.startWatched(4, nil)
		f.ship(good)
		f.when(func() bool { return len(f.departures()) == 2 }, func() {
			spoil(f)
			f.Sim.SetAlarm("errors", true)
		})
		require.Error(t, f.upWithin(2*time.Hour).Err)
		time.Sleep(10 * time.Minute)
		f.assertSafe(4, 5)
		f.assertRestored(4, 4, 4)
	})
}

func TestBlipDuringARollbackTerminatesNothing(t *testing.T) {
	testEach(t, map[string]time.Duration{"as it turns back": 0, "half-way back": 10 * time.Minute}, func(t *testing.T, f *fleet, delay time.Duration) {
		f.startWatched(20, props{"batchSize": 2})
		f.ship(good)
		var from, until time.Time
		f.when(func() bool { return f.serving("2") >= 18 }, func() {
			f.Sim.SetAlarm("errors", true)
			time.Sleep(delay)
			restore := f.Sim.FailBalancer(f.targetGroup)
			from = time.Now()
			time.Sleep(20 * time.Second)
			restore()
			until = time.Now()
		})
		require.ErrorContains(t, f.upWithin(2*time.Hour).Err, "errors")
		launched := map[string]awssim.InstanceView{}
		for _, instance := range f.Sim.Launches(web) {
			launched[instance.ID] = instance
		}
		for _, departure := range f.departures() {
			if departure.At.After(from) && departure.At.Before(until) {
				assert.Zero(t, launched[departure.InstanceID].ServingAt, "%s had served, and went during the blip", departure.InstanceID)
			}
		}
		for _, sample := range f.history() {
			if sample.At.Before(from) || !sample.At.Before(until) && sample.Serving > 0 {
				require.GreaterOrEqual(t, sample.Serving, 20, sample.At)
			}
		}
		f.assertServing(20, "1")
		assert.Equal(t, 22, f.highestDesired())
	})
}

func TestAlarmThatFailedAVersionStillBlocksIt(t *testing.T) {
	testEach(t, map[string]bool{"rolled back": true, "stopped": false}, func(t *testing.T, f *fleet, back bool) {
		f.startWatched(4, props{"autoRollback": back})
		f.ship(good)
		f.when(func() bool { return f.serving("2") > 0 }, func() { f.Sim.SetAlarm("errors", true) })
		f.mustFail("errors")
		old := f.serving("1")
		f.mustFail("errors")
		assert.Equal(t, old, f.serving("1"))

		f.ship(good)
		f.MustUp()
		f.assertServing(4, "3")
		f.assertSafe(4, 5)
	})
}

func TestEveryTypeOfAlarmGates(t *testing.T) {
	testEach(t, map[string]cwtypes.AlarmType{
		"composite": cwtypes.AlarmTypeCompositeAlarm, "log": cwtypes.AlarmTypeLogAlarm,
	}, func(t *testing.T, f *fleet, kind cwtypes.AlarmType) {
		f.Sim.AddAlarm("errors", kind)
		f.startWatched(3, nil)
		f.ship(good)
		f.when(func() bool { return f.serving("2") > 0 }, func() { f.Sim.SetAlarm("errors", true) })
		require.ErrorContains(t, f.upWithin(time.Hour).Err, "errors")
		f.assertServing(3, "1")
	})
}

func TestNewInstancesThatFallIllWhileTheLastOldOnesDrainFailTheUpdate(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(4, props{"rollout": props{"batchSize": 2}})
		f.ship(good)
		f.when(func() bool { return len(f.departures()) == 4 }, func() {
			time.Sleep(20 * time.Second)
			f.Sim.SetBehaviour(f.images[2], bad)
		})
		require.Error(t, f.upWithin(2*time.Hour).Err)
		assert.Equal(t, "1", f.group().Version)
		f.assertServing(4, "1")
		f.assertRestored(4, 4, 4)
	})
}

func TestGroupThatCannotBeReadIsNotReportedAsUnchanged(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(2, props{"launchTemplate": f.ref("$Latest")})
		f.publish(good)
		f.killWhen(func() bool { return f.group().Desired == 3 })
		f.Sim.FailCalls(describe, 24*time.Hour)
		for _, result := range []stack.Result{f.Preview(), f.Up()} {
			assert.True(t, result.Err != nil || result.Steps[web] == stack.Update, "reported as %s", result.Steps[web])
		}
	})
}

func TestRolloutOutlastsTenMinutesOfServerErrors(t *testing.T) {
	testEach(t, map[string]string{
		"every call": "*", "the balancer": "elasticloadbalancing:*", "tags": "autoscaling:CreateOrUpdateTags",
	}, func(t *testing.T, f *fleet, pattern string) {
		f.startWatched(4, nil)
		f.ship(good)
		f.when(func() bool { return f.serving("2") == 2 }, func() {
			f.Sim.FailCalls(pattern, 10*time.Minute)
			f.Sim.SetAlarm("errors", true)
		})
		require.ErrorContains(t, f.upWithin(2*time.Hour).Err, "errors")
		f.assertServing(4, "1")
		f.assertRestored(4, 4, 4)

		f.ship(good)
		f.when(func() bool { return f.launches("3") == 2 }, func() { f.Sim.FailCalls(pattern, 10*time.Minute) })
		require.NoError(t, f.upWithin(2*time.Hour).Err, "an outage is not a bad version")
		f.assertServing(4, "3")
		f.assertSafe(4, 5)
	})
}

func TestLaunchHookThatNeverCompletesFailsAtTheTimeout(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(2, nil)
		f.ship(good)
		f.Edit(web, props{"lifecycleHooks": []props{{"name": "bootstrap", "lifecycleTransition": "autoscaling:EC2_INSTANCE_LAUNCHING"}}})
		require.ErrorContains(t, f.upWithin(20*time.Minute).Err, "bootstrap")
		f.assertRestored(2, 2, 2)
		f.assertServing(2, "1")
		assert.Equal(t, 2, f.lowestServing())
	})
}

func TestShortageIsNotABadVersion(t *testing.T) {
	testEach(t, map[string]string{
		"Spot":           "Could not launch Spot Instances. UnfulfillableCapacity - Unable to fulfill capacity due to your request configuration",
		"authentication": "Authentication Failure",
		"type":           "Your requested instance type (t3.micro) is not supported in your requested Availability Zone (us-east-1c)",
	}, func(t *testing.T, f *fleet, reason string) {
		f.start(2, nil)
		f.ship(good)
		f.Sim.FailLaunches("", 5, reason)
		require.NoError(t, f.upWithin(time.Hour).Err)
		// Once the zones take instances again, AWS may be launching one more to even them out.
		assert.Equal(t, []int{0, 2}, []int{f.serving("1"), f.serving("2")})
		f.assertSafe(2, 3)
	})
}

func TestZoneOutageIsNotABadVersion(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(6, props{"rollout": props{"batchSize": 2}})
		f.ship(good)
		f.when(func() bool { return f.serving("2") == 2 }, func() { f.Sim.FailZone(awssim.Region + "a") })
		require.NoError(t, f.upWithin(2*time.Hour).Err)
		f.assertServing(6, "2")
		f.assertRestored(6, 6, 6)
	})
}

func TestDeniedTemplateNamesThePermission(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.Sim.Deny("ec2:RunInstances")
		f.declare(1, nil)
		require.ErrorContains(t, f.upWithin(time.Hour).Err, "ec2:RunInstances")
		assert.Empty(t, f.Sim.Launches(web))
	})
}

func TestTwoInstancesInTwoZonesTakeTwoLaunches(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			testWith(t, awssim.Options{Seed: seed, Timing: awssim.Realistic()}, func(t *testing.T, f *fleet) {
				f.start(2, props{"vpcZoneIdentifiers": f.Sim.Subnets()[:2]})
				f.ship(good)
				f.MustUp()
				time.Sleep(time.Hour)
				assert.Equal(t, 2, f.launches("2"))
				assert.Len(t, slices.CompactFunc(f.instances(), func(a, b awssim.InstanceView) bool { return a.Zone == b.Zone }), 2, "zones in use")
				f.assertSafe(2, 3)
			})
		})
	}
}

func TestCallThatIsRetriedForMinutesFailsNoInstance(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.Sim.AddReadyCommand("ready")
		f.startWatched(1, props{"readyCommand": "ready", "instanceTimeoutSeconds": 150})
		f.ship(good)
		f.when(func() bool {
			return len(f.Sim.Invocations("ready")) > 0 && f.launches("2") > 0 && f.instances()[1].State == "InService"
		}, func() {
			time.Sleep(20 * time.Second)
			f.Sim.FailCalls("cloudwatch:*", 4*time.Minute)
		})
		require.NoError(t, f.upWithin(time.Hour).Err)
		f.assertServing(1, "2")
	})
}

func TestRollbackReplacesAFailingOldInstanceBeforeOneThatServes(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.startWatched(3, nil)
		ill := f.ids()[0]
		f.ship(good)
		f.when(func() bool { return f.launches("2") > 0 }, func() {
			time.Sleep(50 * time.Second)
			f.Sim.FailHealthCheck(ill)
			f.Sim.SetAlarm("errors", true)
		})
		f.mustFail("errors")
		f.assertServing(3, "1")
		assert.Equal(t, ill, f.departures()[0].InstanceID)
	})
}

func TestAnAlarmThatFiresDuringASlowLookIsNotMissed(t *testing.T) {
	test(t, func(_ *testing.T, f *fleet) {
		f.Sim.SetAlarm("errors", false)
		f.start(1, props{"rollout": props{"alarms": []string{"errors"}}})
		f.ship(good)
		slowed := false
		f.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
			if call.Action == "elasticloadbalancing:DescribeTargetHealth" && len(f.departures()) > 0 && len(f.group().Instances) == 1 && !slowed {
				slowed = true
				f.Sim.SetAlarm("errors", true)
				time.Sleep(45 * time.Second)
			}
			return nil
		})
		f.mustFail("alarm errors fired")
		f.assertServing(1, "1")
	})
}

func TestARolloutEndsThoughEveryReadingOfTheGatesIsSlow(t *testing.T) {
	testEach(t, map[string]time.Duration{"40s": 40 * time.Second, "55s": 55 * time.Second}, func(t *testing.T, f *fleet, delay time.Duration) {
		f.start(2, nil)
		f.ship(good)
		f.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
			if call.Action == "elasticloadbalancing:DescribeTargetHealth" {
				time.Sleep(delay)
			}
			return nil
		})
		require.NoError(t, f.upWithin(time.Hour).Err)
		f.assertSafe(2, 3)
		f.assertRestored(2, 2, 2)
		f.assertServing(2, "2")
	})
}

func TestABlipDoesNotDecideWhichInstanceASmallerGroupLoses(t *testing.T) {
	testEach(t, map[string]int{"first": 0, "second": 1, "third": 2}, func(t *testing.T, f *fleet, ill int) {
		f.start(3, props{"minSize": 1})
		f.Sim.FailHealthCheck(f.ids()[ill])
		f.after(20*time.Second, f.Sim.FailBalancer(f.targetGroup))
		f.Edit(web, props{"desiredCapacity": 2})
		f.MustUp()
		f.assertServing(2, "1")
		assert.Len(t, f.departures(), 1)
	})
}
