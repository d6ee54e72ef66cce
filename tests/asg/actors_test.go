package asg_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func (f *fleet) holdDesiredAt(desired int) {
	f.Sim.AddScalingPolicy(web, time.Minute, func(awssim.GroupView) int { return desired })
}

func (f *fleet) protect(ids ...string) {
	awssim.Must(f.Sim.AutoScaling().SetInstanceProtection(f.t.Context(),
		&autoscaling.SetInstanceProtectionInput{AutoScalingGroupName: new(web), InstanceIds: ids, ProtectedFromScaleIn: new(true)}))
}

func TestPolicyAndABadImageCostNoOldInstance(t *testing.T) {
	testEach(t, map[string]int{"one at a time": 1, "three at a time": 3}, func(t *testing.T, f *fleet, batch int) {
		f.start(10, props{"minSize": 1, "maxSize": 30, "rollout": props{"batchSize": batch}})
		f.ship(bad)
		f.holdDesiredAt(10)
		require.Error(t, f.upWithin(time.Hour).Err)
		assert.Equal(t, 10, f.lowestServing())
		assert.Equal(t, "1", f.group().Version)
		f.assertRestored(1, 30, 10)
		time.Sleep(10 * time.Minute)
		f.assertServing(10, "1")
	})
}

func TestPolicyThatTakesTheSurgeBackCannotKeepARolloutGoing(t *testing.T) {
	testEach(t, map[string]bool{"plain": false, "protected": true}, func(t *testing.T, f *fleet, protected bool) {
		f.start(4, props{"minSize": 1, "maxSize": 10, "rollout": props{"protectedInstances": "replace"}})
		if protected {
			f.protect(f.ids()...)
		}
		f.ship(good)
		f.holdDesiredAt(4)
		if err := f.upWithin(time.Hour).Err; err != nil {
			assert.Regexp(t, "desired|scaling", err.Error())
		} else {
			f.assertServing(4, "2")
		}
		assert.LessOrEqual(t, f.launches("2"), 12)
		assert.Equal(t, 4, f.lowestServing())
		f.assertRestored(1, 10, 4)
	})
}

func TestFailuresStillCountAfterAScaleIn(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(8, props{"minSize": 1, "maxSize": 10, "rollout": props{"bakeSeconds": 240}})
		f.ship(awssim.Behaviour{DiesAfter: 100 * time.Second})
		base := 8
		for launches := 2; launches <= 6; launches++ {
			scaled := false
			f.every(20*time.Second, func() {
				if !scaled && f.launches("2") >= launches && f.group().Version == "2" {
					scaled, base = true, base-1
					f.scale(base)
				}
			})
		}
		require.Error(t, f.upWithin(time.Hour).Err)
		assert.Less(t, base, 8, "nothing scaled in")
		assert.LessOrEqual(t, f.launches("2"), 4)
		time.Sleep(10 * time.Minute)
		f.assertRestored(1, 10, base)
		f.assertServing(base, "1")
	})
}

func TestScheduleSetsTheSizesThatTheGroupEndsWith(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(4, nil)
		f.ship(good)
		f.Sim.Schedule(web, 130*time.Second, awssim.ScheduledAction{Min: new(int32(6)), Max: new(int32(9)), Desired: new(int32(7))})
		require.NoError(t, f.upWithin(time.Hour).Err)
		f.assertSafe(4, 8)
		f.assertRestored(6, 9, 7)
		f.assertServing(7, "2")
	})
}

func TestSecondUpdateDoesNotFightTheFirst(t *testing.T) {
	testEach(t, map[string]time.Duration{"at once": time.Second, "mid-roll": 200 * time.Second}, func(t *testing.T, f *fleet, delay time.Duration) {
		sizes := props{"minSize": 1, "maxSize": 20}
		f.start(6, sizes)
		f.ship(good)
		other := *f
		other.Stack = stack.New(t, f.Sim, f.Name)
		other.Restore(*f.State(web))
		other.declare(6, sizes.With(props{"launchTemplate": f.ref(f.publish(good))}))

		second := make(chan stack.Result, 1)
		f.after(delay, func() { second <- other.Up(stack.Concurrently(), stack.InterruptAfter(2*time.Hour)) })
		first := f.Up(stack.Concurrently(), stack.InterruptAfter(2*time.Hour))
		version := "3"
		if (<-second).Err != nil {
			version = "2"
			require.NoError(t, first.Err)
		}
		f.assertSafe(6, 7)
		f.assertRestored(1, 20, 6)
		f.assertServing(6, version)
	})
}

func TestKilledRunDelaysTheNextByMinutesAtMost(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(1, nil)
		f.ship(good)
		f.killWhen(func() bool { return f.group().Desired == 2 })
		require.NoError(t, f.upWithin(8*time.Minute).Err)
		f.assertServing(1, "2")
		f.assertRestored(1, 1, 1)
	})
}

func TestDeletedTagsAndAKillDoNotHideTheSurge(t *testing.T) {
	testEach(t, map[string]time.Duration{"killed at once": 0, "killed later": 4 * time.Minute}, func(t *testing.T, f *fleet, later time.Duration) {
		f.start(6, nil)
		f.ship(good)
		f.after(122*time.Second, func() {
			for key := range f.group().Tags {
				if strings.HasPrefix(key, "ec2ops:") {
					awssim.Must(f.Sim.AutoScaling().DeleteTags(t.Context(), &autoscaling.DeleteTagsInput{
						Tags: []types.Tag{{ResourceId: new(web), ResourceType: new("auto-scaling-group"), Key: &key}},
					}))
				}
			}
		})
		deadline := time.Now().Add(122*time.Second + later)
		f.killWhen(func() bool { return time.Now().After(deadline) })
		result := f.upWithin(time.Hour)
		if group := f.group(); group.Max != 6 || group.Desired != 6 {
			assert.Regexp(t, `(?i)(warning|error): .*(size|capacity)`, fmt.Sprintf("%serror: %v", result.Log, result.Err))
		}
		assert.GreaterOrEqual(t, f.lowestServing(), 6)
	})
}

func TestGroupThatIsBeingDeletedFromOutsideIsCreatedAgain(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(2, nil)
		awssim.Must(f.Sim.AutoScaling().DeleteAutoScalingGroup(t.Context(),
			&autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: new(web), ForceDelete: new(true)}))
		require.NoError(t, f.Refresh().Err)
		if err := f.upWithin(time.Hour).Err; err != nil {
			require.Regexp(t, "being deleted|deletion", err.Error())
			assert.NotContains(t, err.Error(), "pulumi import")
			time.Sleep(5 * time.Minute)
			require.NoError(t, f.Refresh().Err)
			f.MustUp()
		}
		f.assertServing(2, "1")
	})
}

func TestImportOfAGroupWithEveryProcessSuspendedIsQuiet(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(1, nil)
		awssim.Must(f.Sim.AutoScaling().SuspendProcesses(t.Context(), &autoscaling.SuspendProcessesInput{AutoScalingGroupName: new(web)}))
		require.Contains(t, f.group().Suspended, "RemoveFromLoadBalancerLowPriority")
		other := stack.New(t, f.Sim, "other")
		require.NoError(t, other.Import(web, "RollingAsg", web).Err)
		other.RequireQuiet()
	})
}

func TestAPolicyCannotUseTheMinimumThatTerminateFirstBorrowed(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(3, props{"maxSize": 10, "rollout": props{"terminateFirst": true}})
		f.ship(good)
		f.every(31*time.Second, func() { f.scale(f.group().Min) })
		require.NoError(t, f.upWithin(time.Hour).Err)
		f.assertSafe(2, 3)
		f.assertRestored(3, 10, 3)
		f.assertServing(3, "2")
	})
}

func TestAScaleInDuringTerminateFirstTakesTheUntestedInstance(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(4, props{"minSize": 1, "vpcZoneIdentifiers": f.Sim.Subnets()[:1], "rollout": props{"terminateFirst": true}})
		f.ship(bad)
		f.when(func() bool { return f.launches("2") == 1 }, func() {
			time.Sleep(time.Minute)
			f.scale(3)
			time.Sleep(time.Second)
			assert.Equal(t, 3, f.serving("1"))
		})
		require.Error(t, f.upWithin(time.Hour).Err)
		f.assertServing(3, "1")
	})
}

func TestAGroupThatLosesItsOnlyInstanceAsTheUpdateBeginsIsStillRolledBack(t *testing.T) {
	test(t, func(_ *testing.T, f *fleet) {
		f.start(1, nil)
		timing := awssim.Realistic()
		timing.Launch = 10 * time.Second
		f.Sim.SetTiming(timing)
		f.Sim.KillInstance(f.ids()[0])
		f.ship(bad)
		f.mustFail("back on version 1")
		f.assertRestored(1, 1, 1)
		f.assertServing(1, "1")
	})
}
