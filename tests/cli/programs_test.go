package cli_test

import (
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

// oneOfEach has every resource. Its ids come from resources of the same run.
const oneOfEach = `
resources:
  image:
    type: ec2ops:RetainedAmiCopy
    properties: {sourceAmiId: <source>}
    options: {<options>}
  template:
    type: ec2ops:ManagedLaunchTemplate
    properties: {imageId: "${image.imageId}", instanceType: t3.micro}
    options: {<options>}
  group:
    type: ec2ops:RollingAsg
    properties:
      launchTemplate: ${template.ref}
      vpcZoneIdentifiers: [<subnet>]
      minSize: 1
      maxSize: 2
      rollout: {bakeSeconds: 0}
    options: {<options>}
  data:
    type: ec2ops:DetachableVolume
    properties: {size: 10, instanceId: <instance>, deviceName: /dev/sdf}
    options: {<options>}
`

// fixtures adds what oneOfEach needs, and returns its placeholders, with no resource options.
func (p *project) fixtures() []string {
	return []string{
		"<source>", p.sim.AddImage(awssim.Image{}), "<subnet>", p.sim.Subnets()[0],
		"<instance>", p.sim.AddInstance(awssim.Instance{}), "<options>", "",
	}
}

// oneTemplate is the quickest program to deploy.
const oneTemplate = `
resources:
  template:
    type: ec2ops:ManagedLaunchTemplate
    properties: {instanceType: t3.micro}
`

func (p *project) volume(id string) types.Volume {
	return awssim.Must(p.sim.EC2().DescribeVolumes(p.t.Context(), &ec2.DescribeVolumesInput{VolumeIds: []string{id}})).Volumes[0]
}

// holders lists the instances that a volume is attached to.
func (p *project) holders(id string) (instances []string) {
	for _, attachment := range p.volume(id).Attachments {
		require.Equal(p.t, types.VolumeAttachmentStateAttached, attachment.State)
		instances = append(instances, *attachment.InstanceId)
	}
	return instances
}

func (p *project) group(name string) awssim.GroupView {
	p.t.Helper()
	group, exists := p.sim.Group(name)
	require.True(p.t, exists, "group %s", name)
	return group
}
