// Package amicopy_test drives RetainedAmiCopy and getImageUsage against the simulator.
package amicopy_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

const (
	kind         = "RetainedAmiCopy"
	day          = 24 * time.Hour
	otherAccount = "210987654321"
)

type props = stack.Props

var (
	// quick lags and takes time, but costs few polls. Its pages hold two items.
	quick     = awssim.Options{Timing: awssim.Timing{Lag: 300 * time.Millisecond, Copy: 500 * time.Millisecond}, PageSize: 2}
	realistic = awssim.Options{Timing: awssim.Realistic(), Throttle: true}
)

// world is a stack with one resource, "image", and the means to act on AWS from outside.
type world struct {
	*stack.Stack
	t   *testing.T
	ec2 *ec2.Client
	asg *autoscaling.Client
}

func newWorld(t *testing.T, s *stack.Stack) *world {
	return &world{s, t, s.Sim.EC2(), s.Sim.AutoScaling()}
}

func play(t *testing.T, options awssim.Options, story func(t *testing.T, w *world)) {
	t.Helper()
	t.Parallel()
	stack.Test(t, options, func(t *testing.T, s *stack.Stack) { story(t, newWorld(t, s)) })
}

func keepLast(n int) props { return props{"retention": props{"keepLast": n}} }

// source adds an image of two disks that another account shares with this one.
func (w *world) source() string {
	return w.Sim.AddImage(awssim.Image{Owner: otherAccount, Disks: 2})
}

func (w *world) declare(inputs props) {
	w.Declare("image", kind, props{"sourceAmiId": w.source()}.With(inputs))
}

// first deploys the first generation.
func (w *world) first(inputs props) string {
	w.t.Helper()
	w.declare(inputs)
	w.MustUp()
	return w.ID("image")
}

// next deploys a new generation.
func (w *world) next() (id, log string) {
	w.t.Helper()
	w.Edit("image", props{"sourceAmiId": w.source()})
	log = w.MustUp().Log
	return w.ID("image"), log
}

// touch deploys an update in place, and so a prune.
func (w *world) touch() stack.Result {
	w.t.Helper()
	w.Edit("image", props{"description": fmt.Sprint("after call ", len(w.Sim.Calls()))})
	return w.MustUp()
}

// heldBy refreshes, and returns what the outputs say holds a released image.
func (w *world) heldBy(id string) string {
	w.t.Helper()
	require.NoError(w.t, w.Refresh().Err)
	for _, entry := range w.Output("image", "retainedImages").([]any) {
		if entry := entry.(map[string]any); entry["imageId"] == id {
			return fmt.Sprint(entry["heldBy"])
		}
	}
	require.Failf(w.t, "not retained", "%s is not in retainedImages", id)
	return ""
}

func (w *world) ownImages() []types.Image {
	return awssim.Must(w.ec2.DescribeImages(w.t.Context(), &ec2.DescribeImagesInput{Owners: []string{"self"}, IncludeDisabled: new(true)})).Images
}

func (w *world) image(id string) types.Image {
	w.t.Helper()
	images := w.ownImages()
	i := slices.IndexFunc(images, func(image types.Image) bool { return *image.ImageId == id })
	require.GreaterOrEqual(w.t, i, 0, "%s does not exist", id)
	return images[i]
}

func (w *world) snapshots() []types.Snapshot {
	return awssim.Must(w.ec2.DescribeSnapshots(w.t.Context(), &ec2.DescribeSnapshotsInput{OwnerIds: []string{"self"}})).Snapshots
}

func (w *world) imageIDs() (ids []string) {
	for _, image := range w.ownImages() {
		ids = append(ids, *image.ImageId)
	}
	return ids
}

// requireOnly fails unless the account has exactly these images, and exactly their snapshots.
func (w *world) requireOnly(ids ...string) {
	w.t.Helper()
	require.ElementsMatch(w.t, ids, w.imageIDs())
	var wanted, live []string
	for _, image := range w.ownImages() {
		for _, mapping := range image.BlockDeviceMappings {
			wanted = append(wanted, aws.ToString(mapping.Ebs.SnapshotId))
		}
	}
	for _, snapshot := range w.snapshots() {
		live = append(live, *snapshot.SnapshotId)
	}
	require.ElementsMatch(w.t, wanted, live, "snapshots")
}

func tagMap(list []types.Tag) map[string]string {
	m := map[string]string{}
	for _, tag := range list {
		m[*tag.Key] = *tag.Value
	}
	return m
}

func (w *world) tags(id string) map[string]string { return tagMap(w.image(id).Tags) }

func (w *world) tag(id, key, value string) {
	awssim.Must(w.ec2.CreateTags(w.t.Context(), &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: &key, Value: &value}}}))
}

func (w *world) permit(id string, change types.LaunchPermissionModifications) {
	awssim.Must(w.ec2.ModifyImageAttribute(w.t.Context(), &ec2.ModifyImageAttributeInput{ImageId: &id, LaunchPermission: &change}))
}

func account(id string) []types.LaunchPermission { return []types.LaunchPermission{{UserId: &id}} }

func (w *world) sharedWith(id string) (names []string) {
	out := awssim.Must(w.ec2.DescribeImageAttribute(w.t.Context(), &ec2.DescribeImageAttributeInput{ImageId: &id, Attribute: "launchPermission"}))
	for _, p := range out.LaunchPermissions {
		names = append(names, aws.ToString(p.UserId)+aws.ToString(p.OrganizationArn)+aws.ToString(p.OrganizationalUnitArn))
	}
	return names
}

// template adds a launch template with a version for each image. The last is the default.
func (w *world) template(name string, images ...string) string {
	id := *awssim.Must(w.ec2.CreateLaunchTemplate(w.t.Context(), &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name, LaunchTemplateData: &types.RequestLaunchTemplateData{ImageId: &images[0], InstanceType: "t3.micro"},
	})).LaunchTemplate.LaunchTemplateId
	for _, image := range images[1:] {
		w.Sim.PublishImage(id, image, true)
	}
	return id
}

func version(template string, number int) *asgtypes.LaunchTemplateSpecification {
	return &asgtypes.LaunchTemplateSpecification{LaunchTemplateId: &template, Version: new(strconv.Itoa(number))}
}

// group adds a group, which is empty unless the input says otherwise.
func (w *world) group(name string, input autoscaling.CreateAutoScalingGroupInput) {
	input.AutoScalingGroupName, input.MinSize, input.MaxSize = &name, aws.Int32(0), aws.Int32(50)
	input.VPCZoneIdentifier = &w.Sim.Subnets()[0]
	awssim.Must(w.asg.CreateAutoScalingGroup(w.t.Context(), &input))
}

func (w *world) pinnedGroup(name, template string, number int) {
	w.group(name, autoscaling.CreateAutoScalingGroupInput{LaunchTemplate: version(template, number)})
}

func (w *world) pin(group, template string, number int) {
	awssim.Must(w.asg.UpdateAutoScalingGroup(w.t.Context(),
		&autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &group, LaunchTemplate: version(template, number)}))
}

func (w *world) setLastGood(group, value string) {
	awssim.Must(w.asg.CreateOrUpdateTags(w.t.Context(), &autoscaling.CreateOrUpdateTagsInput{Tags: []asgtypes.Tag{{
		ResourceId: &group, ResourceType: new("auto-scaling-group"), Key: new("ec2ops:last-good"), Value: &value, PropagateAtLaunch: new(false),
	}}}))
}

func (w *world) deleteGroup(name string) {
	awssim.Must(w.asg.DeleteAutoScalingGroup(w.t.Context(), &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: &name, ForceDelete: new(true)}))
}

func (w *world) deleteTemplate(id string) {
	awssim.Must(w.ec2.DeleteLaunchTemplate(w.t.Context(), &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &id}))
}
