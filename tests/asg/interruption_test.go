package asg_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

// quick keeps the number of polls, and so the size of a sweep, down.
var quick = awssim.Options{Timing: awssim.Brisk()}

func (f *fleet) killWhen(condition func() bool) {
	require.ErrorIs(f.t, f.Up(stack.KillWhen(condition)).Err, stack.ErrKilled)
}

func TestKillAfterTheSurgeResumesFromTheBase(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(3, nil)
		f.ship(good)
		f.killWhen(func() bool { return f.group().Desired == 4 })
		require.NoError(t, f.Refresh().Err)
		assert.Equal(t, 3, f.Output(web, "maxSize"), "borrowed room is not drift")
		assert.Contains(t, f.Preview().Log, "will finish an interrupted rollout")
		f.MustUp()
		f.assertSafe(3, 4)
		f.assertRestored(3, 3, 3)
		f.assertServing(3, "2")
	})
}

func TestSuccessorsThatLaunchedAfterAKillStillHaveToPass(t *testing.T) {
	test(t, func(_ *testing.T, f *fleet) {
		f.start(1, nil)
		f.ship(bad)
		f.killWhen(func() bool { return f.group().Version == "2" })
		f.Sim.KillInstance(f.ids()[0])
		f.settle()
		f.mustFail("back on version 1")
		f.assertServing(1, "1")
	})
}

func TestKillThenRevertPutsEverythingBack(t *testing.T) {
	test(t, func(_ *testing.T, f *fleet) {
		f.start(4, nil)
		f.ship(good)
		f.killWhen(func() bool { return len(f.departures()) == 2 })
		f.Edit(web, props{"launchTemplate": f.ref("1")})
		f.MustUp()
		f.assertSafe(4, 5)
		f.assertRestored(4, 4, 4)
		f.assertServing(4, "1")
	})
}

func TestKillThenOtherSizesAndStrategy(t *testing.T) {
	test(t, func(_ *testing.T, f *fleet) {
		f.start(3, nil)
		f.ship(good)
		f.killWhen(func() bool { return f.group().Desired == 4 })
		f.Edit(web, props{"maxSize": 8, "desiredCapacity": 4, "rollout": props{"strategy": "none"}})
		f.MustUp()
		f.assertSafe(3, 4)
		f.assertRestored(3, 8, 4)
	})
}

func TestSecondBadVersionRollsBackToTheLastGoodOne(t *testing.T) {
	test(t, func(_ *testing.T, f *fleet) {
		f.start(4, nil)
		f.ship(good)
		f.killWhen(func() bool { return len(f.departures()) == 3 })
		f.ship(bad)
		f.mustFail("back on version 1")
		f.assertSafe(4, 5)
		f.assertServing(4, "1")
	})
}

func TestInterruptGivesTheSizesBackWithinSeconds(t *testing.T) {
	const after = 70 * time.Second
	for name, option := range map[string]stack.Option{"Ctrl-C": stack.InterruptAfter(after), "customTimeouts": stack.Timeout(after)} {
		t.Run(name, func(t *testing.T) {
			test(t, func(t *testing.T, f *fleet) {
				f.start(3, nil)
				f.ship(good)
				result := f.Up(option)
				require.ErrorContains(t, result.Err, "the next `pulumi up` tries again")
				assert.Less(t, result.Took, after+10*time.Second)
				assert.Equal(t, "interrupted", f.Output(web, "lastRollout.status"))
				f.assertRestored(3, 3, 3)
				require.NoError(t, f.Refresh().Err)
				f.MustUp()
				assert.Equal(t, 3, f.lowestServing())
				f.assertServing(3, "2")
			})
		})
	}
}

// The second successor is steered into a zone that has been emptied for it.
func TestInterruptThatLeavesZonesUnevenKeepsRebalancingSuspended(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(3, nil)
		f.ship(good)
		require.ErrorContains(t, f.Up(stack.InterruptAfter(150*time.Second)).Err, "AZRebalance stays suspended")
		assert.Equal(t, 3, f.group().Desired)
		time.Sleep(time.Hour)
		f.MustUp()
		f.assertSafe(3, 4)
		f.assertRestored(3, 3, 3)
		f.assertServing(3, "2")
	})
}

func TestJournalOfALaterReleaseIsLeftAlone(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(1, nil)
		f.tag("ec2ops:rollout", "v2:who knows")
		f.ship(good)
		f.mustFail("cannot read", "Upgrade the provider")
		assert.Equal(t, "1", f.group().Version)
	})
}

func (f *fleet) tag(key, value string) {
	awssim.Must(f.Sim.AutoScaling().CreateOrUpdateTags(f.t.Context(), &autoscaling.CreateOrUpdateTagsInput{Tags: []types.Tag{{
		ResourceId: new(web), ResourceType: new("auto-scaling-group"), Key: &key, Value: &value, PropagateAtLaunch: new(false),
	}}}))
}

func TestKillSweep(t *testing.T) {
	for name, c := range map[string]struct {
		rollout   props
		low, high int
	}{
		"surge":           {props{"batchSize": 2}, 3, 5},
		"terminate first": {props{"batchSize": 2, "terminateFirst": true}, 1, 3},
	} {
		t.Run(name, func(t *testing.T) {
			stack.Sweep(t, quick, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
				f := newFleet(t, s)
				f.start(3, props{"rollout": c.rollout})
				f.ship(good)
				killed := f.Up(kill)
				f.MustUp()
				f.assertSafe(c.low, c.high)
				f.assertRestored(3, 3, 3)
				f.assertServing(3, "2")
				assert.Empty(t, f.Preview().Changes())
				return killed
			})
		})
	}

	// The version goes bad once one instance has been replaced, so there is something to undo.
	t.Run("rollback", func(t *testing.T) {
		stack.Sweep(t, quick, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
			f := newFleet(t, s)
			f.start(3, props{"rollout": props{"instanceTimeoutSeconds": 2}})
			f.ship(good)
			f.Sim.Intercept(func(awssim.Call) *awssim.Fault {
				serving := f.history()[len(f.history())-1].ServingByImage[f.images[2]]
				for _, instance := range f.instances() {
					if instance.Version == "2" && !instance.Serving && (serving > 0 || len(f.departures()) > 0) {
						f.Sim.FailHealthCheck(instance.ID)
					}
				}
				return nil
			})
			killed := f.Up(kill)
			f.mustFail("back on version 1")
			f.assertSafe(3, 4)
			f.assertRestored(3, 3, 3)
			f.assertServing(3, "1")
			assert.Equal(t, "1", f.group().Version)
			return killed
		})
	})

	t.Run("create", func(t *testing.T) {
		stack.Sweep(t, quick, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
			f := newFleet(t, s)
			f.declare(2, props{"name": nil, "enabledMetrics": []string{"GroupMinSize"}})
			killed := f.Up(kill)
			f.MustUp()
			groups := awssim.Must(f.Sim.AutoScaling().DescribeAutoScalingGroups(t.Context(), nil)).AutoScalingGroups
			// Only a kill after Create's last write may leave a duplicate.
			if deletes := f.Sim.Count("autoscaling:DeleteTags"); deletes < 2 {
				require.Len(t, groups, 1)
			}
			group, _ := f.Sim.Group(f.ID(web))
			assert.Len(t, group.Instances, 2)
			f.RequireQuiet()
			return killed
		})
	})

	t.Run("delete", func(t *testing.T) {
		stack.Sweep(t, quick, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
			f := newFleet(t, s)
			f.start(2, props{"maxSize": 3, "warmPool": props{}})
			killed := f.Destroy(kill)
			require.NoError(t, f.Destroy().Err)
			_, exists := f.Sim.Group(web)
			assert.False(t, exists)
			return killed
		})
	})
}

func TestRevertUndoesSizesThatAKilledUpdateHadOnlyRecorded(t *testing.T) {
	test(t, func(_ *testing.T, f *fleet) {
		f.start(2, nil)
		f.ship(good)
		f.Edit(web, props{"minSize": 5, "maxSize": 7, "desiredCapacity": 5})
		writes := f.Sim.Count("autoscaling:CreateOrUpdateTags")
		f.killWhen(func() bool { return f.Sim.Count("autoscaling:CreateOrUpdateTags") > writes })
		f.Edit(web, props{"launchTemplate": f.ref("1"), "minSize": 2, "maxSize": 2, "desiredCapacity": 2})
		f.MustUp()
		f.assertRestored(2, 2, 2)
		f.assertServing(2, "1")
	})
}
