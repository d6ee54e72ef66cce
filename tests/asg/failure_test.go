package asg_test

import (
	"testing"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

func TestBadImageCostsNoCapacityAndIsRolledBack(t *testing.T) {
	for _, check := range []string{"EC2", "ELB"} {
		t.Run(check, func(t *testing.T) {
			test(t, func(t *testing.T, f *fleet) {
				f.start(5, props{"minSize": 1, "healthCheckType": check})
				before := f.ids()
				f.ship(bad)
				result := f.mustFail("back on version 1", "5 healthy instances (min 1, max 5, desired 5)")
				assert.Regexp(t, `i-\w+.*(target group web.*Target\.\w+|ELB system health check)`, result.Err.Error())
				assert.Equal(t, before, f.ids())
				assert.Equal(t, "1", f.group().Version)
				f.assertSafe(5, 6)
				f.assertRestored(1, 5, 5)
				assert.Equal(t, "rolledBack", f.Output(web, "lastRollout.status"))

				f.Sim.SetBehaviour(f.images[2], good)
				f.MustUp()
				f.assertServing(5, "2")
				f.RequireQuiet()
			})
		})
	}
}

func TestBadDefaultVersionIsRolledBackToANumber(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(2, props{"launchTemplate": f.ref("$Default")})
		f.Sim.PublishImage(f.template, f.Sim.AddImage(awssim.Image{Behaviour: bad}), true)
		f.mustFail("back on version 1")
		assert.Equal(t, "1", f.group().Version)
		assert.Equal(t, "1", f.Output(web, "launchTemplate.version"))
		f.assertServing(2, "1")

		f.Sim.PublishImage(f.template, f.Sim.AddImage(awssim.Image{}), true)
		require.NoError(t, f.Refresh().Err)
		f.MustUp()
		assert.Equal(t, "$Default", f.group().Version)
		f.assertServing(2, "3")
	})
}

func TestAlarmRollsBackInstancesThatHadPassed(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.Sim.SetAlarm("errors", false)
		f.start(4, props{"rollout": props{"alarms": []string{"errors"}}})
		f.ship(good)
		f.after(5*time.Minute, func() { f.Sim.SetAlarm("errors", true) })
		f.mustFail("alarm errors fired", "back on version 1")
		assert.Equal(t, 3, f.Output(web, "lastRollout.replaced"))
		f.assertSafe(4, 5)
		f.assertRestored(4, 4, 4)
		f.assertServing(4, "1")

		f.ship(good)
		f.MustUp()
		f.assertServing(4, "3")
	})
}

func TestMisspeltAlarmIsNoOpenGate(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(1, props{"rollout": props{"alarms": []string{"erors"}}})
		f.ship(good)
		assert.Contains(t, f.Preview().Log, "no alarm named erors")
		f.mustFail("no alarm named erors")
		assert.Equal(t, "1", f.group().Version)
	})
}

func TestBakeCatchesAVersionThatDiesLater(t *testing.T) {
	test(t, func(_ *testing.T, f *fleet) {
		f.start(3, props{"rollout": props{"bakeSeconds": 240}})
		f.ship(awssim.Behaviour{DiesAfter: 200 * time.Second})
		f.mustFail("new instances died", "status checks")
		f.assertSafe(3, 4)
		f.assertServing(3, "1")
	})
}

func TestWithoutRollbackTheSurgeStillGoes(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(3, props{"rollout": props{"autoRollback": false, "batchSize": 2}})
		f.ship(bad)
		f.mustFail("autoRollback is off")
		assert.Equal(t, "2", f.group().Version)
		f.assertSafe(3, 5)
		f.assertRestored(3, 3, 3)
		f.assertServing(3, "1")
	})
}

func TestLackOfCapacityAndReclaimedSpotAreNoFailures(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(2, nil)
		f.ship(good)
		f.Sim.FailLaunches("", 4, "We currently do not have sufficient t3.micro capacity in the Availability Zone you requested")
		reclaimed := 0
		f.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
			for _, instance := range f.instances() {
				if call.Action == describe && reclaimed < 3 && instance.Version == "2" && instance.State == "InService" && !instance.Serving {
					reclaimed++
					f.Sim.ReclaimSpot(instance.ID)
				}
			}
			return nil
		})
		f.MustUp()
		assert.Equal(t, 3, reclaimed)
		assert.Equal(t, 2, f.lowestServing())
		f.assertServing(2, "2")
	})
}

func TestLaunchesThatDieStopTheRolloutEarly(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(3, props{"rollout": props{"instanceTimeoutSeconds": 3600}})
		image := f.Sim.AddImage(awssim.Image{Encrypted: true, KeyID: f.Sim.AddKey(awssim.Key{DeniedToAutoScaling: true})})
		f.Edit(web, props{"launchTemplate": f.ref(f.publishData(ec2types.RequestLaunchTemplateData{ImageId: &image}))})
		result := f.mustFail("launching failed 3 times", "Client.")
		assert.Less(t, result.Took, 5*time.Minute)
		f.assertSafe(3, 4)
		f.assertRestored(3, 3, 3)
		f.assertServing(3, "1")
	})
}

func (f *fleet) withProfile(name string) props {
	return props{"launchTemplate": f.ref(f.publishData(ec2types.RequestLaunchTemplateData{
		IamInstanceProfile: &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: &name},
	}))}
}

func TestLaggingProfileNeedsOneUp(t *testing.T) {
	const lag = 150 * time.Second
	for _, where := range []string{"create", "update", "create's activities", "update's activities"} {
		t.Run(where, func(t *testing.T) {
			test(t, func(t *testing.T, f *fleet) {
				if where[:6] == "update" {
					f.start(2, nil)
				}
				if len(where) == 6 {
					f.Sim.AddInstanceProfile("app", lag)
				} else {
					f.Sim.AddInstanceProfile("app", 0)
					f.Sim.HideProfileFromLaunches("app", lag)
				}
				f.declare(2, f.withProfile("app"))
				result := f.MustUp()
				assert.Greater(t, result.Took, lag)
				assert.Regexp(t, `(?i)status: .*instance profile`, result.Log)
				f.assertServing(2, "2")
			})
		})
	}
}

func TestMisspeltProfileNamesBothCauses(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.declare(2, f.withProfile("aap"))
		result := f.mustFail("aap", "name is wrong", "propagationTimeoutSeconds")
		assert.InDelta(t, 300, result.Took.Seconds(), 20)
		assert.Nil(t, f.State(web))
	})
}

func TestLostReplyToATerminateDecrementsOnce(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(3, props{"minSize": 0})
		f.ship(good)
		f.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
			if call.Action == terminate {
				return &awssim.Fault{LoseReply: true}
			}
			return nil
		})
		f.MustUp()
		f.assertSafe(3, 4)
		f.assertRestored(0, 3, 3)
		assert.Equal(t, len(f.departures()), f.Sim.Count(terminate))
	})
}

func TestUnreadableBalancerIsNoPass(t *testing.T) {
	test(t, func(_ *testing.T, f *fleet) {
		f.start(2, nil)
		f.ship(good)
		f.after(30*time.Second, func() { f.Sim.Deny("elasticloadbalancing:DescribeTargetHealth") })
		f.mustFail("allow elasticloadbalancing:DescribeTargetHealth")
		f.assertRestored(2, 2, 2)
		f.assertServing(2, "1")
	})
}

func TestFailedCreateIsFinishedAfterARefresh(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.Sim.SetBehaviour(f.images[1], bad)
		f.declare(2, nil)
		f.mustFail("waiting for the instances of group web", "target group web")
		require.NoError(t, f.Refresh().Err)
		assert.Contains(t, f.Preview().Diffs[web], "unfinished")
		f.ship(good)
		f.MustUp()
		f.assertServing(2, "2")
		assert.NotContains(t, f.group().Tags, "ec2ops:creating")
		f.RequireQuiet()
	})
}
