// Package volume_test holds DetachableVolume to its promises, against the simulator.
package volume_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

const (
	kind   = "DetachableVolume"
	data   = "data"
	device = "/dev/sdf"
	zoneA  = awssim.Region + "a"
	zoneB  = awssim.Region + "b"
)

type props = stack.Props

var realistic = awssim.Options{Timing: awssim.Realistic(), PageSize: 2}

// world is a stack, and two running instances in one zone.
type world struct {
	*stack.Stack
	t    *testing.T
	ec2  *ec2.Client
	a, b string
}

func newWorld(t *testing.T, s *stack.Stack) *world {
	return &world{s, t, s.Sim.EC2(), s.Sim.AddInstance(awssim.Instance{}), s.Sim.AddInstance(awssim.Instance{})}
}

func run(t *testing.T, body func(t *testing.T, w *world)) {
	t.Parallel()
	stack.Test(t, realistic, func(t *testing.T, s *stack.Stack) { body(t, newWorld(t, s)) })
}

func each[T any](t *testing.T, cases map[string]T, body func(t *testing.T, w *world, c T)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { run(t, func(t *testing.T, w *world) { body(t, w, c) }) })
	}
}

// form returns the inputs for a volume on instance a.
type form func(*world) props

var forms = map[string]form{"own": (*world).own, "borrowed": (*world).borrowed}

func (w *world) own() props {
	return props{"availabilityZone": zoneA, "size": 100, "instanceId": w.a, "deviceName": device}
}

func (w *world) borrowed() props {
	return props{"volumeId": w.addVolume(ec2.CreateVolumeInput{}), "instanceId": w.a, "deviceName": device}
}

// deploy brings up the resource named data, and returns its volume.
func (w *world) deploy(inputs props) string {
	w.t.Helper()
	w.Declare(data, kind, inputs)
	w.MustUp()
	return w.ID(data)
}

func (w *world) change(changes props, options ...stack.Option) stack.Result {
	w.Edit(data, changes)
	return w.Up(options...)
}

func (w *world) must(result stack.Result) stack.Result {
	w.t.Helper()
	require.NoError(w.t, result.Err)
	return result
}

// byHand checks a call that somebody else made, and lets it take effect.
func (w *world) byHand(_ any, err error) {
	w.t.Helper()
	require.NoError(w.t, err)
	time.Sleep(3 * time.Minute)
}

func (w *world) addVolume(input ec2.CreateVolumeInput) string {
	input.AvailabilityZone, input.Size = aws.String(zoneA), aws.Int32(100)
	created, err := w.ec2.CreateVolume(w.t.Context(), &input)
	w.byHand(created, err)
	return *created.VolumeId
}

func (w *world) attach(id, instance, device string) {
	w.byHand(w.ec2.AttachVolume(w.t.Context(), &ec2.AttachVolumeInput{VolumeId: &id, InstanceId: &instance, Device: &device}))
}

func (w *world) detach(id string) {
	w.byHand(w.ec2.DetachVolume(w.t.Context(), &ec2.DetachVolumeInput{VolumeId: &id}))
}

func (w *world) refuseAttachingTo(instance string) (undo func()) {
	return w.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
		if input, ok := call.Input.(*ec2.AttachVolumeInput); ok && *input.InstanceId == instance {
			return &awssim.Fault{Code: "AttachmentLimitExceeded", Message: "no room"}
		}
		return nil
	})
}

// volumes lists all but the instances' root volumes and those being deleted.
func (w *world) volumes() map[string]types.Volume {
	all := map[string]types.Volume{}
	for pages := ec2.NewDescribeVolumesPaginator(w.ec2, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(w.t.Context())
		require.NoError(w.t, err)
		for _, v := range page.Volumes {
			if v.State != types.VolumeStateDeleting && (len(v.Attachments) == 0 || *v.Attachments[0].Device != "/dev/xvda") {
				all[*v.VolumeId] = v
			}
		}
	}
	return all
}

func (w *world) volume(id string) types.Volume {
	w.t.Helper()
	volume, ok := w.volumes()[id]
	require.True(w.t, ok, "%s is gone", id)
	return volume
}

func (w *world) exists(id string) bool {
	_, ok := w.volumes()[id]
	return ok
}

// requireOn fails unless the volume exists and is fully attached to exactly the instances.
func (w *world) requireOn(id string, instances ...string) {
	w.t.Helper()
	var live []string
	for _, attachment := range w.volume(id).Attachments {
		require.Equal(w.t, types.VolumeAttachmentStateAttached, attachment.State)
		live = append(live, *attachment.InstanceId)
	}
	require.ElementsMatch(w.t, instances, live, "the attachments of %s", id)
}

func (w *world) instance(id string) types.Instance {
	found, err := w.ec2.DescribeInstances(w.t.Context(), &ec2.DescribeInstancesInput{InstanceIds: []string{id}})
	require.NoError(w.t, err)
	return found.Reservations[0].Instances[0]
}

// requireInstance also fails if the provider has left a tag on the instance.
func (w *world) requireInstance(id string, state types.InstanceStateName) {
	w.t.Helper()
	instance := w.instance(id)
	require.Equal(w.t, state, instance.State.Name)
	require.Empty(w.t, tagMap(instance.Tags))
}

func (w *world) snapshots(volumeID string, state types.SnapshotState) (all []types.Snapshot) {
	for pages := ec2.NewDescribeSnapshotsPaginator(w.ec2, &ec2.DescribeSnapshotsInput{Filters: []types.Filter{
		{Name: new("volume-id"), Values: []string{volumeID}}, {Name: new("status"), Values: []string{string(state)}},
	}}); pages.HasMorePages(); {
		page, err := pages.NextPage(w.t.Context())
		require.NoError(w.t, err)
		all = append(all, page.Snapshots...)
	}
	return all
}

func tagMap(tags []types.Tag) map[string]string {
	m := map[string]string{}
	for _, tag := range tags {
		m[*tag.Key] = *tag.Value
	}
	return m
}

// watch returns a function that lists the provider's writes from now on, such as "AttachVolume".
func (w *world) watch() func() []string {
	since := len(w.Sim.Calls())
	return func() (actions []string) {
		for _, call := range w.Sim.Calls()[since:] {
			if call.Writes() && !call.Outside {
				actions = append(actions, strings.TrimPrefix(call.Action, "ec2:"))
			}
		}
		return actions
	}
}

func withoutTagging(actions []string) []string {
	return slices.DeleteFunc(actions, func(action string) bool { return strings.HasSuffix(action, "Tags") })
}

// after is a condition that holds once the provider has made one more call of the action.
func (w *world) after(action string) func() bool {
	before := w.Sim.Count("ec2:" + action)
	return func() bool { return w.Sim.Count("ec2:"+action) > before }
}

func requireError(t *testing.T, result stack.Result, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		require.ErrorContains(t, result.Err, fragment)
	}
}
