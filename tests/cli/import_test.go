package cli_test

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

// importAndRequireQuiet imports a resource, and makes the code that Pulumi prints the whole
// program. Neither that nor a refresh may show a change, or write to AWS. It returns the code.
func (p *project) importAndRequireQuiet(typeNameAndID ...string) (code string) {
	p.t.Helper()
	calls := p.callsDuring(func() {
		p.pulumi(append([]string{"import", "--yes", "--skip-preview", "--out", "imported.yaml"}, typeNameAndID...)...)
		code = p.read("imported.yaml")
		p.t.Log(code)
		p.program(code)
		p.requireQuietPreview()
		p.pulumi(up("--refresh", "--diff", "--expect-no-changes")...)
	})
	require.Empty(p.t, writes(calls))
	return code
}

func TestImportIsQuiet(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		kind     string
		make     func(*project) (id string)
		settings []string
	}{
		"image": {"RetainedAmiCopy", (*project).outsideImage,
			[]string{"encrypted: true", "kmsKeyId: arn:", "deregistrationProtection: true", "deprecationTime:", otherAccount, "team: web"}},
		"template": {"ManagedLaunchTemplate", (*project).outsideTemplate,
			[]string{"instanceType: m6i.large", "httpTokens: required", "volumeSize: 50", "associatePublicIpAddress: false", "team: web"}},
		"group": {"RollingAsg", (*project).outsideGroup,
			[]string{"healthCheckType: ELB", "OldestInstance", "AlarmNotification", "GroupMinSize", "heartbeatTimeout: 120", "warmPool:", "propagateAtLaunch: false"}},
		"volume": {"DetachableVolume", func(p *project) string { volume, _ := p.outsideVolume(); return volume },
			[]string{"type: io2", "iops: 4000", "size: 200", "deviceName: /dev/sdh", "encrypted: true", "team: web"}},
		"attachment": {"DetachableVolume", func(p *project) string {
			volume, instance := p.outsideVolume()
			return "/dev/sdh:" + volume + ":" + instance
		}, []string{"volumeId: vol-", "instanceId: i-", "deviceName: /dev/sdh"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.sim.SetTiming(awssim.Timing{})
			code := p.importAndRequireQuiet("ec2ops:index:"+test.kind, "existing", test.make(p))
			for _, setting := range test.settings {
				assert.Contains(t, code, setting)
			}
		})
	}
}

func teamTag(kind types.ResourceType) []types.TagSpecification {
	return []types.TagSpecification{{ResourceType: kind, Tags: []types.Tag{{Key: new("team"), Value: new("web")}}}}
}

func (p *project) outsideImage() string {
	client, ctx := p.sim.EC2(), p.t.Context()
	id := awssim.Must(client.CopyImage(ctx, &ec2.CopyImageInput{
		Name: new("web 2024-05"), Description: new("Made by hand"), TagSpecifications: teamTag(types.ResourceTypeImage),
		SourceImageId: new(p.sim.AddImage(awssim.Image{Region: otherRegion, Disks: 2})), SourceRegion: new(otherRegion),
		Encrypted: new(true), KmsKeyId: new(p.sim.AddKey(awssim.Key{})),
	})).ImageId
	awssim.Must(client.EnableImageDeprecation(ctx, &ec2.EnableImageDeprecationInput{ImageId: id, DeprecateAt: new(time.Now().AddDate(1, 0, 0))}))
	awssim.Must(client.EnableImageDeregistrationProtection(ctx, &ec2.EnableImageDeregistrationProtectionInput{ImageId: id}))
	awssim.Must(client.ModifyImageAttribute(ctx, &ec2.ModifyImageAttributeInput{
		ImageId: id, LaunchPermission: &types.LaunchPermissionModifications{Add: []types.LaunchPermission{{UserId: new(otherAccount)}}},
	}))
	return *id
}

func (p *project) outsideTemplate() string {
	p.sim.AddInstanceProfile("web", 0)
	// A YAML program would interpolate ${...}, unless the printed code escapes it.
	script := "#!/bin/sh\necho \"${HOSTNAME}\" > /etc/motd\n"
	id := *awssim.Must(p.sim.EC2().CreateLaunchTemplate(p.t.Context(), &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: new("web"), VersionDescription: new("Made by hand"),
		TagSpecifications: teamTag(types.ResourceTypeLaunchTemplate),
		LaunchTemplateData: &types.RequestLaunchTemplateData{
			ImageId: new(p.sim.AddImage(awssim.Image{})), InstanceType: types.InstanceTypeM6iLarge, EbsOptimized: new(true),
			UserData:           new(base64.StdEncoding.EncodeToString([]byte(script))),
			IamInstanceProfile: &types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: new("web")},
			MetadataOptions:    &types.LaunchTemplateInstanceMetadataOptionsRequest{HttpTokens: "required", HttpPutResponseHopLimit: aws.Int32(2)},
			BlockDeviceMappings: []types.LaunchTemplateBlockDeviceMappingRequest{{
				DeviceName: new("/dev/sdb"),
				Ebs:        &types.LaunchTemplateEbsBlockDeviceRequest{VolumeSize: aws.Int32(50), VolumeType: "gp3", DeleteOnTermination: new(false)},
			}},
			NetworkInterfaces: []types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{{
				DeviceIndex: aws.Int32(0), AssociatePublicIpAddress: new(false), Groups: []string{"sg-0123456789abcdef0"},
			}},
			TagSpecifications: []types.LaunchTemplateTagSpecificationRequest{{
				ResourceType: types.ResourceTypeInstance, Tags: []types.Tag{{Key: new("Name"), Value: new("web")}},
			}},
		},
	})).LaunchTemplate.LaunchTemplateId
	p.sim.PublishImage(id, p.sim.AddImage(awssim.Image{}), true)
	return id
}

func (p *project) outsideGroup() string {
	client, ctx, name := p.sim.AutoScaling(), p.t.Context(), new("web")
	subnets := p.sim.Subnets()
	awssim.Must(client.CreateAutoScalingGroup(ctx, &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: name, MinSize: aws.Int32(1), MaxSize: aws.Int32(6), DesiredCapacity: aws.Int32(3),
		LaunchTemplate:    &scaling.LaunchTemplateSpecification{LaunchTemplateId: new(p.outsideTemplate()), Version: new("$Latest")},
		VPCZoneIdentifier: new(subnets[1] + "," + subnets[0]),
		TargetGroupARNs:   []string{p.sim.AddTargetGroup("web")}, LoadBalancerNames: []string{p.sim.AddClassicBalancer("legacy")},
		HealthCheckType: new("ELB"), HealthCheckGracePeriod: aws.Int32(0), DefaultCooldown: aws.Int32(60),
		DefaultInstanceWarmup: aws.Int32(45), MaxInstanceLifetime: aws.Int32(604800), CapacityRebalance: new(true),
		TerminationPolicies: []string{"OldestInstance", "Default"},
		Tags:                []scaling.Tag{{Key: new("team"), Value: new("web"), PropagateAtLaunch: new(false)}},
		LifecycleHookSpecificationList: []scaling.LifecycleHookSpecification{{
			LifecycleHookName: new("drain"), LifecycleTransition: new("autoscaling:EC2_INSTANCE_TERMINATING"), HeartbeatTimeout: aws.Int32(120),
		}},
	}))
	awssim.Must(client.SuspendProcesses(ctx, &autoscaling.SuspendProcessesInput{AutoScalingGroupName: name, ScalingProcesses: []string{"AlarmNotification"}}))
	awssim.Must(client.EnableMetricsCollection(ctx, &autoscaling.EnableMetricsCollectionInput{
		AutoScalingGroupName: name, Granularity: new("1Minute"), Metrics: []string{"GroupMinSize"},
	}))
	awssim.Must(client.PutWarmPool(ctx, &autoscaling.PutWarmPoolInput{AutoScalingGroupName: name, MinSize: aws.Int32(1)}))
	return *name
}

func (p *project) outsideVolume() (volume, instance string) {
	client, ctx, zone := p.sim.EC2(), p.t.Context(), awssim.Region+"b"
	instance = p.sim.AddInstance(awssim.Instance{Zone: zone})
	volume = *awssim.Must(client.CreateVolume(ctx, &ec2.CreateVolumeInput{
		AvailabilityZone: &zone, Size: aws.Int32(200), VolumeType: types.VolumeTypeIo2, Iops: aws.Int32(4000),
		Encrypted: new(true), KmsKeyId: new(p.sim.AddKey(awssim.Key{})), TagSpecifications: teamTag(types.ResourceTypeVolume),
	})).VolumeId
	awssim.Must(client.AttachVolume(ctx, &ec2.AttachVolumeInput{VolumeId: &volume, InstanceId: &instance, Device: new("/dev/sdh")}))
	return volume, instance
}
