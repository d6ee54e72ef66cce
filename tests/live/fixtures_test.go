package live_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	// runTag is on all that a run makes, so that what a killed run left can be found.
	runTag      = "ec2ops-live-test"
	amazonLinux = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
	patience    = 20 * time.Minute
)

// fixtures are a network with no way in or out, two instances in it, and an image of each.
type fixtures struct {
	*account
	run, subnet       string
	instances, images []string
}

func newFixtures(t *testing.T, a *account) *fixtures {
	t.Helper()
	ctx := t.Context()
	f := &fixtures{account: a, run: "ec2ops-live-" + strings.ToLower(rand.Text()[:10])}
	t.Logf("account %s, region %s, tag %s=%s", a.id, a.region, runTag, f.run)
	f.makeNetwork(t)

	base, err := a.ssm.GetParameter(ctx, &ssm.GetParameterInput{Name: new(amazonLinux)})
	require.NoError(t, err)
	started, err := a.ec2.RunInstances(ctx, &ec2.RunInstancesInput{
		ImageId: base.Parameter.Value, InstanceType: types.InstanceTypeT3Micro, SubnetId: &f.subnet,
		MinCount: aws.Int32(2), MaxCount: aws.Int32(2), TagSpecifications: f.tags(types.ResourceTypeInstance),
	})
	require.NoError(t, err)
	for _, instance := range started.Instances {
		f.instances = append(f.instances, *instance.InstanceId)
	}
	these := &ec2.DescribeInstancesInput{InstanceIds: f.instances}
	afterwards(t, func(ctx context.Context) error {
		if _, err := a.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: f.instances}); err != nil {
			return err
		}
		return ec2.NewInstanceTerminatedWaiter(a.ec2).Wait(ctx, these, patience)
	})
	require.NoError(t, ec2.NewInstanceRunningWaiter(a.ec2).Wait(ctx, these, patience))

	afterwards(t, f.removeImages)
	afterwards(t, f.removeVolumes)
	for i, instance := range f.instances {
		image, err := a.ec2.CreateImage(ctx, &ec2.CreateImageInput{
			InstanceId: &instance, Name: new(fmt.Sprintf("%s-source-%d", f.run, i)), NoReboot: new(true),
			TagSpecifications: f.tags(types.ResourceTypeImage),
		})
		require.NoError(t, err)
		f.images = append(f.images, *image.ImageId)
	}
	made := &ec2.DescribeImagesInput{ImageIds: f.images}
	require.NoError(t, ec2.NewImageExistsWaiter(a.ec2).Wait(ctx, made, patience))
	require.NoError(t, ec2.NewImageAvailableWaiter(a.ec2).Wait(ctx, made, patience))
	return f
}

func (f *fixtures) makeNetwork(t *testing.T) {
	ctx := t.Context()
	vpc, err := f.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.99.0.0/24"), TagSpecifications: f.tags(types.ResourceTypeVpc)})
	require.NoError(t, err)
	afterwards(t, func(ctx context.Context) error {
		_, err := f.ec2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: vpc.Vpc.VpcId})
		return err
	})
	require.NoError(t, ec2.NewVpcExistsWaiter(f.ec2).Wait(ctx, &ec2.DescribeVpcsInput{VpcIds: []string{*vpc.Vpc.VpcId}}, patience))

	// Not every zone has t3 instances.
	zones, err := f.ec2.DescribeInstanceTypeOfferings(ctx, &ec2.DescribeInstanceTypeOfferingsInput{
		LocationType: types.LocationTypeAvailabilityZone, Filters: filter("instance-type", string(types.InstanceTypeT3Micro)),
	})
	require.NoError(t, err)
	require.NotEmpty(t, zones.InstanceTypeOfferings)
	subnet, err := f.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{
		VpcId: vpc.Vpc.VpcId, CidrBlock: vpc.Vpc.CidrBlock, AvailabilityZone: zones.InstanceTypeOfferings[0].Location,
		TagSpecifications: f.tags(types.ResourceTypeSubnet),
	})
	require.NoError(t, err)
	f.subnet = *subnet.Subnet.SubnetId
	afterwards(t, func(ctx context.Context) error {
		_, err := f.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &f.subnet})
		return err
	})
	eventually(t, func(c *assert.CollectT) {
		_, err := f.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: []string{f.subnet}})
		require.NoError(c, err)
	})
}

// ownImages returns the sources and their copies, whose names all start with the run's.
func (f *fixtures) ownImages(ctx context.Context) ([]types.Image, error) {
	found, err := f.ec2.DescribeImages(ctx, &ec2.DescribeImagesInput{Owners: []string{"self"}, Filters: filter("name", f.run+"*")})
	if err != nil {
		return nil, err
	}
	return found.Images, nil
}

func (f *fixtures) removeImages(ctx context.Context) error {
	images, err := f.ownImages(ctx)
	if err != nil {
		return err
	}
	for _, image := range images {
		if _, err := f.ec2.DeregisterImage(ctx, &ec2.DeregisterImageInput{ImageId: image.ImageId, DeleteAssociatedSnapshots: new(true)}); err != nil {
			return err
		}
	}
	return nil
}

func (f *fixtures) removeVolumes(ctx context.Context) error {
	found, err := f.ec2.DescribeVolumes(ctx, &ec2.DescribeVolumesInput{Filters: filter("tag:"+runTag, f.run)})
	if err != nil {
		return err
	}
	for _, volume := range found.Volumes {
		if _, err := f.ec2.DeleteVolume(ctx, &ec2.DeleteVolumeInput{VolumeId: volume.VolumeId}); err != nil {
			return err
		}
	}
	return nil
}

func (f *fixtures) tags(kind types.ResourceType) []types.TagSpecification {
	return []types.TagSpecification{{ResourceType: kind, Tags: []types.Tag{{Key: new(runTag), Value: &f.run}}}}
}

func filter(name, value string) []types.Filter {
	return []types.Filter{{Name: &name, Values: []string{value}}}
}

// afterwards removes something when the test ends, and keeps trying while AWS still counts it as in use.
func afterwards(t *testing.T, remove func(context.Context) error) {
	t.Cleanup(func() {
		assert.EventuallyWithT(t, func(c *assert.CollectT) {
			require.NoError(c, remove(context.Background()))
		}, 5*time.Minute, 5*time.Second, "cleaning up")
	})
}

// eventually allows for AWS's reads lagging behind its writes.
func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 30*time.Second, time.Second)
}
