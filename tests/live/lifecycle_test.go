package live_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optrefresh"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// wanted is the part of the stack's config that changes.
type wanted struct {
	source, instance, stage string
	volumeSize, maxSize     int32
}

func TestLifecycleOfEachResource(t *testing.T) {
	account, box := target(t)
	f, ctx := newFixtures(t, account), t.Context()
	test := box.Project(t, filepath.Join("testdata", "fleet"))
	stack, destroyed := test.CurrentStack(), false
	t.Cleanup(func() {
		if !destroyed {
			_, err := stack.Destroy(context.Background())
			assert.NoError(t, err, "cleaning up")
		}
	})

	deploy := func(w wanted) (image, volume string) {
		t.Helper()
		require.NoError(t, stack.SetAllConfigWithOptions(ctx, auto.ConfigMap{
			"ec2ops:region": {Value: f.region}, "ec2ops:allowedAccountIds[0]": {Value: f.id},
			"ec2ops:defaultTags.tags." + runTag: {Value: f.run},
			"run":                               {Value: f.run}, "subnetId": {Value: f.subnet},
			"sourceAmiId": {Value: w.source}, "instanceId": {Value: w.instance}, "stage": {Value: w.stage},
			"volumeSize": {Value: fmt.Sprint(w.volumeSize)}, "maxSize": {Value: fmt.Sprint(w.maxSize)},
		}, &auto.ConfigOptions{Path: true}))
		result := test.Up(t)
		t.Log(result.StdOut)
		image, volume = result.Outputs["imageId"].Value.(string), result.Outputs["volumeId"].Value.(string)
		eventually(t, func(c *assert.CollectT) {
			f.requireImage(ctx, c, image, w.stage)
			f.requireFleet(ctx, c, image, w.maxSize)
			f.requireVolume(ctx, c, volume, w.volumeSize, w.instance)
		})
		return image, volume
	}
	requireQuiet := func() {
		t.Helper()
		test.Refresh(t, optrefresh.ExpectNoChanges(), optrefresh.Diff())
		test.Preview(t, optpreview.ExpectNoChanges(), optpreview.Diff())
	}

	w := wanted{source: f.images[0], instance: f.instances[0], stage: "first", volumeSize: 1, maxSize: 2}
	firstImage, volume := deploy(w)
	requireQuiet()

	// Changes in place: a tag, a bound, a size and an attachment.
	w.stage, w.maxSize, w.volumeSize, w.instance = "second", 3, 2, f.instances[1]
	image, sameVolume := deploy(w)
	require.Equal(t, []string{firstImage, volume}, []string{image, sameVolume})

	// A new image makes a generation, a version and a rollout.
	w.source = f.images[1]
	image, _ = deploy(w)
	require.NotEqual(t, firstImage, image)
	requireQuiet()

	t.Log(test.Destroy(t).StdOut)
	destroyed = true
	eventually(t, func(c *assert.CollectT) {
		f.requireImage(ctx, c, firstImage, w.stage)
		f.requireImage(ctx, c, image, w.stage)
		f.requireVolume(ctx, c, volume, w.volumeSize)
		groups, err := f.scaling.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{f.run}})
		require.NoError(c, err)
		require.Empty(c, groups.AutoScalingGroups)
		_, err = f.ec2.DescribeLaunchTemplates(ctx, &ec2.DescribeLaunchTemplatesInput{LaunchTemplateNames: []string{f.run}})
		require.ErrorContains(c, err, "NotFound")
	})
}

func (f *fixtures) requireImage(ctx context.Context, t require.TestingT, id, stage string) {
	found, err := f.ec2.DescribeImages(ctx, &ec2.DescribeImagesInput{ImageIds: []string{id}})
	require.NoError(t, err)
	require.Len(t, found.Images, 1)
	require.Equal(t, types.ImageStateAvailable, found.Images[0].State)
	require.Contains(t, found.Images[0].Tags, types.Tag{Key: new("stage"), Value: &stage})
}

func (f *fixtures) requireFleet(ctx context.Context, t require.TestingT, image string, maxSize int32) {
	versions, err := f.ec2.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{
		LaunchTemplateName: &f.run, Versions: []string{"$Default"},
	})
	require.NoError(t, err)
	require.Equal(t, image, aws.ToString(versions.LaunchTemplateVersions[0].LaunchTemplateData.ImageId))

	groups, err := f.scaling.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{f.run}})
	require.NoError(t, err)
	require.Len(t, groups.AutoScalingGroups, 1)
	group := groups.AutoScalingGroups[0]
	require.Equal(t, []int32{2, maxSize, 2}, []int32{*group.MinSize, *group.MaxSize, *group.DesiredCapacity})
	require.Empty(t, group.SuspendedProcesses)
	require.Len(t, group.Instances, 2)
	for _, member := range group.Instances {
		found, err := f.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{*member.InstanceId}})
		require.NoError(t, err)
		require.Equal(t, image, *found.Reservations[0].Instances[0].ImageId)
	}
}

func (f *fixtures) requireVolume(ctx context.Context, t require.TestingT, id string, size int32, instances ...string) {
	found, err := f.ec2.DescribeVolumes(ctx, &ec2.DescribeVolumesInput{VolumeIds: []string{id}})
	require.NoError(t, err)
	require.Equal(t, size, *found.Volumes[0].Size)
	var holders []string
	for _, attachment := range found.Volumes[0].Attachments {
		holders = append(holders, *attachment.InstanceId)
	}
	require.Equal(t, instances, holders)
}
