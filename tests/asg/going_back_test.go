package asg_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

// assertUntouched checks that no instance comes or goes during an update, which leaves no diff.
func (f *fleet) assertUntouched() {
	f.t.Helper()
	launches, departures := len(f.Sim.Launches(web)), len(f.departures())
	f.MustUp()
	assert.Len(f.t, f.Sim.Launches(web), launches, "launches")
	assert.Len(f.t, f.departures(), departures, "terminations")
	f.RequireQuiet()
}

func (f *fleet) makeDefault(version string) {
	awssim.Must(f.Sim.EC2().ModifyLaunchTemplate(f.t.Context(), &ec2.ModifyLaunchTemplateInput{LaunchTemplateId: &f.template, DefaultVersion: &version}))
}

func TestVersionWithTheSameContentReplacesNothing(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(3, nil)
		awssim.Must(f.Sim.EC2().CreateLaunchTemplateVersion(t.Context(), &ec2.CreateLaunchTemplateVersionInput{
			LaunchTemplateId: &f.template, SourceVersion: new("1"), VersionDescription: new("Reworded"),
			LaunchTemplateData: &ec2types.RequestLaunchTemplateData{ImageId: &f.images[1]},
		}))
		f.Edit(web, props{"launchTemplate": f.ref("2")})
		f.assertUntouched()
		assert.Equal(t, "2", f.group().Version)
	})
}

func TestRevertAfterARollbackReplacesNothing(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(3, nil)
		f.ship(bad)
		require.Error(t, f.Up().Err)
		// A managed template goes back by writing its old data as a new version.
		f.Edit(web, props{"launchTemplate": f.ref(f.publishData(ec2types.RequestLaunchTemplateData{}))})
		f.assertUntouched()
		f.assertServing(3, "1")
	})
}

// A revert must cost nothing with the real image and template in front of the group, however it refers to them.
func TestRevertOfAnImageCopiesNothing(t *testing.T) {
	testEach(t, map[string]any{
		"by ref":         stack.Ref("template", "ref"),
		"under $Default": props{"id": stack.Ref("template", "launchTemplateId"), "version": "$Default"},
	}, func(t *testing.T, f *fleet, template any) {
		build := func(behaviour awssim.Behaviour) props {
			return props{"sourceAmiId": f.Sim.AddImage(awssim.Image{Behaviour: behaviour})}
		}
		first := build(good)
		f.Declare("image", "RetainedAmiCopy", first)
		f.Declare("template", "ManagedLaunchTemplate", props{"imageId": stack.Ref("image", "imageId"), "instanceType": "t3.micro"})
		f.start(2, props{"launchTemplate": template, "rollout": props{"instanceTimeoutSeconds": 120}})
		image := f.ID("image")

		f.Edit("template", props{"description": "Reworded"})
		f.assertUntouched()

		f.Edit("image", build(bad))
		f.mustFail("back on version")
		f.Edit("image", first)
		f.assertUntouched()

		f.Edit("image", build(good))
		f.MustUp()
		f.Edit("image", first)
		f.MustUp()
		assert.Equal(t, 3, f.Sim.Count("ec2:CopyImage"), "one copy of each source")
		assert.Equal(t, map[string]int{image: 2}, f.history()[len(f.history())-1].ServingByImage)
		f.assertSafe(2, 3)
		f.RequireQuiet()
	})
}

func TestPreviewNamesWhatDiffers(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(1, nil)
		f.Edit(web, props{"launchTemplate": f.ref(f.publishData(ec2types.RequestLaunchTemplateData{
			ImageId: new(f.Sim.AddImage(awssim.Image{})), UserData: new("ZWNobw=="),
		}))})
		assert.Contains(t, f.Preview().Log, "image, user data")
	})
}

func TestInstanceOfAPrunedVersionIsStale(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(2, props{"launchTemplate": f.ref("$Default")})
		f.makeDefault(f.publishData(ec2types.RequestLaunchTemplateData{}))
		awssim.Must(f.Sim.EC2().DeleteLaunchTemplateVersions(t.Context(),
			&ec2.DeleteLaunchTemplateVersionsInput{LaunchTemplateId: &f.template, Versions: []string{"1"}}))
		require.NoError(t, f.Refresh().Err)
		f.MustUp()
		f.assertServing(2, "2")
		f.assertSafe(2, 3)
	})
}

// canary is a group of ten that is held with two instances on version 2.
type canary struct {
	*fleet
	// aim asks for a version: in the program, or as the template's default.
	aim func(version string)
}

func testHeld(t *testing.T, body func(t *testing.T, c canary)) {
	testEach(t, map[string]string{"by number": "1", "under $Default": "$Default"}, func(t *testing.T, f *fleet, follows string) {
		c := canary{f, f.makeDefault}
		if follows == "1" {
			c.aim = func(version string) { f.Edit(web, props{"launchTemplate": f.ref(version)}) }
		}
		f.start(10, props{"minSize": 2, "maxSize": 20, "launchTemplate": f.ref(follows), "rollout": props{"batchSize": 4, "holdAtPercent": 20}})
		c.aim(f.publish(good))
		require.NoError(t, f.upWithin(time.Hour).Err)
		require.Equal(t, []int{8, 2}, []int{f.serving("1"), f.serving("2")})
		body(t, c)
	})
}

func (c canary) holdAt(percent any) {
	c.Edit(web, props{"rollout": props{"batchSize": 4}.With(props{"holdAtPercent": percent})})
}

func TestHeldGroupIsQuietAndScalesOutOnTheOldVersion(t *testing.T) {
	testHeld(t, func(t *testing.T, c canary) {
		assert.Equal(t, "held", c.Output(web, "lastRollout.status"))
		group := c.group()
		assert.Equal(t, []int{2, 20, 10}, []int{group.Min, group.Max, group.Desired})
		assert.Empty(t, group.Suspended)
		assert.Equal(t, 2, c.launches("2"))
		c.RequireQuiet()

		c.holdDesiredAt(15)
		time.Sleep(10 * time.Minute)
		assert.Equal(t, []int{13, 2}, []int{c.serving("1"), c.serving("2")})
		c.assertUntouched()
	})
}

func TestLostCanaryIsNotMadeAgain(t *testing.T) {
	testHeld(t, func(t *testing.T, c canary) {
		c.Sim.KillInstance(c.ids()[9])
		time.Sleep(10 * time.Minute)
		c.assertUntouched()
		assert.Equal(t, []int{9, 1}, []int{c.serving("1"), c.serving("2")})
	})
}

func TestRaisingAndRemovingTheHoldGoOn(t *testing.T) {
	testHeld(t, func(t *testing.T, c canary) {
		c.holdAt(45)
		c.MustUp()
		assert.Equal(t, []int{5, 5}, []int{c.serving("1"), c.serving("2")})
		c.holdAt(nil)
		c.MustUp()
		c.assertServing(10, "2")
		c.assertSafe(10, 14)
		c.assertRestored(2, 20, 10)
		assert.Equal(t, c.Output(web, "launchTemplate.version"), c.group().Version)
		c.RequireQuiet()
	})
}

func TestRevertOfAHoldReplacesOnlyTheCanaries(t *testing.T) {
	testHeld(t, func(t *testing.T, c canary) {
		c.aim("1")
		c.MustUp()
		c.assertServing(10, "1")
		assert.Equal(t, 12, c.launches("1"))
		c.assertSafe(10, 14)
		c.assertRestored(2, 20, 10)
		c.RequireQuiet()
	})
}

func TestThirdVersionReplacesTheCanariesFirst(t *testing.T) {
	testHeld(t, func(t *testing.T, c canary) {
		c.aim(c.publish(good))
		c.MustUp()
		assert.Equal(t, []int{8, 0, 2}, []int{c.serving("1"), c.serving("2"), c.serving("3")})
		assert.Equal(t, "1", c.group().Version)

		c.aim(c.publish(bad))
		require.Error(t, c.upWithin(2*time.Hour).Err)
		c.assertServing(10, "1")
		c.assertSafe(10, 14)
	})
}

func TestCanaryThatTurnedBadIsNotPromoted(t *testing.T) {
	testHeld(t, func(t *testing.T, c canary) {
		c.Sim.FailHealthCheck(c.ids()[9])
		c.holdAt(nil)
		require.Error(t, c.upWithin(2*time.Hour).Err)
		assert.Equal(t, "1", c.group().Version)
		assert.Equal(t, 2, c.launches("2"))
		assert.GreaterOrEqual(t, c.lowestServing(), 9)
	})
}

func TestHoldThatCannotBeKeptIsRefused(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(2, nil)
		for _, rollout := range []props{
			{"holdAtPercent": 0}, {"holdAtPercent": 101}, {"holdAtPercent": 50, "strategy": "instanceRefresh"}, {"holdAtPercent": 50, "strategy": "none"},
		} {
			f.Edit(web, props{"rollout": rollout})
			assert.Contains(t, f.Preview().Refused, "rollout.holdAtPercent", rollout)
		}
		f.Edit(web, props{"rollout": props{"rollbackBatchPercent": 101}})
		assert.Contains(t, f.Preview().Refused, "rollout.rollbackBatchPercent")
		f.Edit(web, props{"rollout": props{"holdAtPercent": 50}, "launchTemplate": f.ref(f.publishParameter())})
		assert.ErrorContains(t, f.Preview().Err, "holdAtPercent")
	})
}

func TestRollbackHasABatchOfItsOwn(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.startWatched(8, props{"rollbackBatchPercent": 50})
		f.ship(good)
		forward := 0
		f.when(func() bool { return len(f.departures()) == 6 }, func() {
			forward = f.highestDesired()
			f.Sim.SetAlarm("errors", true)
		})
		f.mustFail("errors")
		assert.Equal(t, []int{9, 12}, []int{forward, f.highestDesired()}, "highest desired capacity, forward and back")
		f.assertSafe(8, 12)
		f.assertServing(8, "1")
		f.assertRestored(8, 8, 8)
	})
}

func TestGroupThatGrowsIntoAHoldGetsOnlyItsShareOfCanaries(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(1, props{"launchTemplate": f.ref("$Default")})
		f.makeDefault(f.publish(good))
		f.Edit(web, props{"maxSize": 5, "desiredCapacity": 5, "rollout": props{"holdAtPercent": 20}})
		f.MustUp()
		assert.Equal(t, []int{4, 1}, []int{f.serving("1"), f.serving("2")})
		f.RequireQuiet()
	})
}

func TestChangeOfSubnetsDoesNotEndAHold(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(1, props{"vpcZoneIdentifiers": f.Sim.Subnets()[:1], "rollout": props{"holdAtPercent": 20}})
		f.ship(good)
		f.MustUp()
		f.Edit(web, props{"vpcZoneIdentifiers": f.Sim.Subnets()})
		f.mustFail("holdAtPercent")
		assert.Equal(t, "1", f.group().Version)
	})
}

func TestHoldIsRefusedWithANewZoneThoughNothingIsStale(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(2, props{"vpcZoneIdentifiers": f.Sim.Subnets()[:1], "rollout": props{"holdAtPercent": 70}})
		f.Edit(web, props{"vpcZoneIdentifiers": f.Sim.Subnets()[:2]})
		f.mustFail("cannot hold a change of subnets")
		assert.Empty(t, f.departures())
	})
}

func TestPromotionResetsTheDistributionThatAHoldPutBack(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		micro := props{"instanceType": "t3.micro"}
		f.start(2, f.mixed("1", props{"spotAllocationStrategy": "capacity-optimized"}, micro))
		f.Edit(web, over(f.mixed(f.publish(good), nil, micro), props{"rollout": props{"holdAtPercent": 50}}))
		f.MustUp()
		f.RequireQuiet()
		f.Edit(web, props{"rollout": nil})
		f.MustUp()
		assert.Equal(t, "lowest-price", *f.described().MixedInstancesPolicy.InstancesDistribution.SpotAllocationStrategy)
		f.RequireQuiet()
	})
}
