package cli_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

func replacing(kind, name string) []string {
	return []string{"--replace", "urn:pulumi:test::project::ec2ops:index:" + kind + "::" + name}
}

func TestForcedReplacementLeavesAWorkingFleet(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.program(oneOfEach, p.fixtures()...)
	p.pulumi(up()...)
	before := p.ids()

	flags := append(replacing("RetainedAmiCopy", "image"), replacing("ManagedLaunchTemplate", "template")...)
	p.pulumi(append([]string{"up", "--yes"}, append(flags, replacing("RollingAsg", "group")...)...)...)
	after := p.ids()
	for _, name := range []string{"image", "template", "group"} {
		assert.NotEqual(t, before[name], after[name])
	}
	instances := p.group(after["group"]).Instances
	require.Len(t, instances, 1)
	assert.True(t, instances[0].Serving)
	assert.Equal(t, after["image"], instances[0].ImageID)
	_, exists := p.sim.Group(before["group"])
	assert.False(t, exists)

	templates := awssim.Must(p.sim.EC2().DescribeLaunchTemplates(t.Context(), nil)).LaunchTemplates
	require.Len(t, templates, 1)
	assert.Equal(t, after["template"], *templates[0].LaunchTemplateId)
	images := awssim.Must(p.sim.EC2().DescribeImages(t.Context(), &ec2.DescribeImagesInput{ImageIds: []string{before["image"], after["image"]}}))
	assert.Len(t, images.Images, 2)
	p.requireQuietPreview()
}

const twoVolumes = `
resources:
  own:
    type: ec2ops:DetachableVolume
    properties: {size: 10, instanceId: <instance>, deviceName: /dev/sdf, allowReplacement: true}
  borrowed:
    type: ec2ops:DetachableVolume
    properties: {volumeId: <volume>, instanceId: <instance>, deviceName: /dev/sdg}
`

func TestForcedReplacementLeavesVolumesAttached(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	instance := p.sim.AddInstance(awssim.Instance{})
	borrowed := *awssim.Must(p.sim.EC2().CreateVolume(t.Context(), &ec2.CreateVolumeInput{
		AvailabilityZone: new(awssim.Region + "a"), Size: new(int32(10)),
	})).VolumeId
	p.program(twoVolumes, "<instance>", instance, "<volume>", borrowed)
	p.pulumi(up()...)
	first := p.ids()["own"]

	p.pulumi(up(append(replacing("DetachableVolume", "own"), replacing("DetachableVolume", "borrowed")...)...)...)
	assert.Equal(t, []string{instance}, p.holders(borrowed))
	assert.Equal(t, []string{instance}, p.holders(p.ids()["own"]))
	assert.Equal(t, types.VolumeStateAvailable, p.volume(first).State, "the replaced volume is retained")
	p.requireQuietPreview()
}
