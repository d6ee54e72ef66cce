package launchtemplate_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

var (
	preserving = props{"preserveImageId": true}
	larger     = props{"instanceType": "t3.large"}
)

func (f *fixture) requireDefault(image, instanceType string) {
	f.t.Helper()
	live := f.live()
	require.Equal(f.t, image, *live.ImageId)
	require.EqualValues(f.t, instanceType, live.InstanceType)
}

func TestAnUpdateWithoutRefreshKeepsThePublishedImage(t *testing.T) {
	deployed(t, preserving, func(t *testing.T, f *fixture) {
		published := f.publish(true)
		f.change(larger)
		f.requireDefault(published, "t3.large")
		assert.Equal(t, published, f.Text(web, "currentImageId"))
		assert.Equal(t, "3", f.Text(web, "ref.version"))
		f.RequireQuiet()
	})
}

func TestAnUnpromotedImageIsNotCarried(t *testing.T) {
	deployed(t, preserving, func(_ *testing.T, f *fixture) {
		promoted := f.publish(true)
		f.publish(false)
		f.RequireQuiet()
		f.change(larger)
		f.requireDefault(promoted, "t3.large")
	})
}

func TestRefreshShowsAnOutsideSecurityGroupButNotTheImage(t *testing.T) {
	deployed(t, preserving.With(props{"vpcSecurityGroupIds": []string{"sg-1"}, "description": "ours"}), func(t *testing.T, f *fixture) {
		published := f.image()
		f.editByHand(types.RequestLaunchTemplateData{ImageId: &published, SecurityGroupIds: []string{"sg-2"}})
		assert.Equal(t, []string{"vpcSecurityGroupIds"}, f.Refresh().Diffs[web])
		assert.Equal(t, "2", f.Text(web, "ref.version"))
		assert.Equal(t, published, f.Text(web, "currentImageId"))
		f.MustUp()
		f.requireDefault(published, "t3.micro")
		assert.Equal(t, []string{"sg-1"}, f.live().SecurityGroupIds)
	})
}

func TestTheSeedIsIgnoredUntilPreserveIsSwitchedOff(t *testing.T) {
	deployed(t, preserving, func(t *testing.T, f *fixture) {
		published, seed := f.publish(true), f.image()
		f.Edit(web, props{"imageId": stack.UnknownInPreview(seed)})
		assert.Empty(t, f.Preview().Changes())
		f.Edit(web, props{"imageId": seed})
		f.RequireQuiet()

		f.Edit(web, props{"preserveImageId": false})
		assert.Contains(t, f.Preview().Log, "goes from image "+published)
		f.MustUp()
		f.requireDefault(seed, "t3.micro")
	})
}

func snapshotOn(device, snapshot string, size int32) types.LaunchTemplateBlockDeviceMappingRequest {
	return types.LaunchTemplateBlockDeviceMappingRequest{
		DeviceName: &device, Ebs: &types.LaunchTemplateEbsBlockDeviceRequest{SnapshotId: &snapshot, VolumeSize: &size},
	}
}

func (f *fixture) disks() map[string]string {
	disks := map[string]string{}
	for _, mapping := range f.live().BlockDeviceMappings {
		disks[*mapping.DeviceName] = fmt.Sprint(aws.ToString(mapping.Ebs.SnapshotId), "/", aws.ToInt32(mapping.Ebs.VolumeSize))
	}
	return disks
}

func TestTheImagesSnapshotsAreCarriedAndTheProgramsOwnAreNot(t *testing.T) {
	root := props{"deviceName": "/dev/xvda", "ebs": props{"volumeSize": 30}}
	data := func(snapshot string) props {
		return props{"deviceName": "/dev/sdf", "ebs": props{"snapshotId": snapshot, "volumeSize": 9}}
	}
	deployed(t, preserving.With(props{"blockDeviceMappings": []props{root, data("snap-a")}}), func(t *testing.T, f *fixture) {
		f.editByHand(types.RequestLaunchTemplateData{
			ImageId: new(f.Sim.AddImage(awssim.Image{Disks: 2})),
			BlockDeviceMappings: []types.LaunchTemplateBlockDeviceMappingRequest{
				snapshotOn("/dev/xvda", "snap-root", 30), snapshotOn("/dev/xvdb", "snap-second", 8), snapshotOn("/dev/sdf", "snap-a", 9),
			},
		})
		f.RequireQuiet()
		f.change(props{"blockDeviceMappings": []props{root, data("snap-b")}})
		assert.Equal(t, map[string]string{"/dev/xvda": "snap-root/30", "/dev/xvdb": "snap-second/8", "/dev/sdf": "snap-b/9"}, f.disks())
		f.RequireQuiet()
		f.change(props{"blockDeviceMappings": nil})
		assert.Equal(t, map[string]string{"/dev/xvda": "snap-root/0", "/dev/xvdb": "snap-second/8"}, f.disks())
		f.RequireQuiet()
	})
}

func TestTheSeedsSnapshotsAreNotPutUnderANewImage(t *testing.T) {
	deployed(t, preserving.With(props{"blockDeviceMappings": []props{
		{"deviceName": "/dev/xvda", "ebs": props{"snapshotId": "snap-seed1", "volumeSize": 8}},
		{"deviceName": "/dev/xvdb", "ebs": props{"snapshotId": "snap-seed2", "volumeSize": 8}},
	}}), func(t *testing.T, f *fixture) {
		f.Sim.PublishImage(f.ID(web), f.Sim.AddImage(awssim.Image{Disks: 2}), true)
		f.RequireQuiet()
		f.change(larger)
		assert.Equal(t, map[string]string{"/dev/xvda": "/8", "/dev/xvdb": "/8"}, f.disks())
	})
}

// eachCall plays a story once for each call that an update of a preserving template makes.
func eachCall(t *testing.T, story func(t *testing.T, f *fixture, call int, action string)) {
	t.Parallel()
	var actions []string
	stack.Test(t, realistic, func(t *testing.T, s *stack.Stack) {
		f := declare(t, s, preserving)
		f.MustUp()
		f.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
			actions = append(actions, call.Action)
			return nil
		})
		f.change(larger)
	})
	require.Contains(t, actions, promote)
	for i, action := range actions {
		t.Run(fmt.Sprintf("before call %d, %s", i+1, action), func(t *testing.T) {
			deployed(t, preserving, func(t *testing.T, f *fixture) { story(t, f, i+1, action) })
		})
	}
}

func TestAnImagePublishedBeforeAnyCallOfAnUpdateIsKept(t *testing.T) {
	eachCall(t, func(t *testing.T, f *fixture, call int, _ string) {
		var published string
		f.before(call, func() { published = f.publish(true) })
		f.change(larger)
		f.requireDefault(published, "t3.large")
		assert.Equal(t, published, f.Text(web, "currentImageId"))
		f.RequireQuiet()
	})
}

// Just before the promotion is the one moment at which EC2 cannot tell; docs/image-builder.md says so.
func TestAnUnpromotedImageIsCarriedOnlyIfItAppearsJustBeforeThePromotion(t *testing.T) {
	eachCall(t, func(t *testing.T, f *fixture, call int, action string) {
		var unpromoted string
		f.before(call, func() { unpromoted = f.publish(false) })
		result := f.change(larger)
		if action == promote {
			f.requireDefault(unpromoted, "t3.large")
			assert.Contains(t, result.Log, "cannot tell whether it had been promoted")
		} else {
			f.requireDefault(f.seed, "t3.large")
		}
	})
}

func TestAPipelineThatPromotesASecondAfterItWritesIsNotOverruled(t *testing.T) {
	eachCall(t, func(t *testing.T, f *fixture, call int, _ string) {
		published := f.image()
		f.before(call, func() {
			number := f.Sim.PublishImage(f.ID(web), published, false)
			time.AfterFunc(time.Second, func() { f.promoteByHand(fmt.Sprint(number)) })
		})
		f.change(larger)
		time.Sleep(time.Minute)
		assert.Equal(t, published, *f.live().ImageId)
	})
}

func TestARollbackByHandDuringAnUpdateIsKept(t *testing.T) {
	deployed(t, preserving, func(_ *testing.T, f *fixture) {
		f.publish(true)
		f.beforeAction(writeVersion, 1, func() { f.promoteByHand("1") })
		f.change(larger)
		f.requireDefault(f.seed, "t3.large")
	})
}

func TestAPipelineThatNeverStopsEndsTheUpdateWithItsOwnImageInPlace(t *testing.T) {
	deployed(t, preserving, func(t *testing.T, f *fixture) {
		var published string
		f.beforeAction(writeVersion, 5, func() { published = f.publish(true) })
		f.Edit(web, larger)
		require.ErrorContains(t, f.Up().Err, "another tool changed the versions")
		f.requireDefault(published, "t3.micro")
		f.MustUp()
		f.requireDefault(published, "t3.large")
	})
}

func TestCtrlCDuringThePromotionStillGivesWay(t *testing.T) {
	deployed(t, preserving, func(t *testing.T, f *fixture) {
		f.Sim.SetTiming(awssim.Timing{})
		var published string
		f.beforeAction(promote, 1, func() {
			published = f.publish(true)
			time.Sleep(2 * time.Second)
		})
		f.Edit(web, larger)
		require.ErrorContains(t, f.Up(stack.InterruptAfter(time.Second)).Err, "interrupted")
		f.requireDefault(published, "t3.micro")
		f.MustUp()
		f.requireDefault(published, "t3.large")
	})
}

func TestAReplacementThatWouldReturnToTheSeedIsRefused(t *testing.T) {
	for name, how := range map[string]struct {
		edit    props
		options []stack.Option
	}{
		"a new name":          {edit: props{"name": "other"}},
		"--replace":           {options: []stack.Option{stack.Replacing(web)}},
		"deleteBeforeReplace": {options: []stack.Option{stack.Replacing(web), stack.DeleteBeforeReplace()}},
	} {
		t.Run(name, func(t *testing.T) {
			deployed(t, preserving, func(t *testing.T, f *fixture) {
				old, published := f.ID(web), f.publish(true)
				f.Edit(web, how.edit)
				assert.Contains(t, f.Preview(how.options...).Refused["imageId"], "set imageId to "+published)
				require.ErrorContains(t, f.Up(how.options...).Err, "seed image")
				require.Len(t, f.templates(), 1)
				require.Equal(t, old, *f.templates()[0].LaunchTemplateId)

				f.Edit(web, props{"imageId": published})
				f.MustUp(how.options...)
				assert.NotEqual(t, old, f.ID(web))
				f.requireDefault(published, "t3.micro")
			})
		})
	}
}

func TestTheReplacementOfAnImportedTemplateIsRefusedToo(t *testing.T) {
	declared(t, nil, func(t *testing.T, f *fixture) {
		f.Remove(web)
		id := f.createByHand("legacy", types.RequestLaunchTemplateData{ImageId: &f.seed})
		f.Sim.PublishImage(id, f.image(), true)
		assert.Contains(t, f.Import(web, kind, id).Log, "set preserveImageId")
		f.change(preserving)
		assert.Zero(t, f.Sim.Count(writeVersion))
		f.publish(true)
		f.Edit(web, props{"name": "other"})
		f.RequireRefused("imageId", "seed image")
	})
}

func TestAPreservedImageThatIsGoneStopsTheUpdate(t *testing.T) {
	deployed(t, preserving, func(t *testing.T, f *fixture) {
		_, err := f.Sim.EC2().DeregisterImage(t.Context(), &ec2.DeregisterImageInput{ImageId: new(f.publish(true))})
		require.NoError(t, err)
		f.Edit(web, larger)
		require.ErrorContains(t, f.Up().Err, "promote one with an available image")
		assert.Zero(t, f.Sim.Count(writeVersion))
	})
}
