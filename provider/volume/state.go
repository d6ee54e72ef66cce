package volume

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
)

const (
	attaching = string(types.VolumeAttachmentStateAttaching)
	attached  = string(types.VolumeAttachmentStateAttached)
	detaching = string(types.VolumeAttachmentStateDetaching)
	detached  = string(types.VolumeAttachmentStateDetached)
)

// borrows reports whether the inputs name an existing volume, be its id known or not.
func borrows(ctx context.Context, inputs Args) bool {
	return inputs.VolumeID != nil || !op.Known(ctx, "volumeId")
}

// place is a device of an instance. The zero value is nowhere.
type place struct{ instance, device string }

func (args Args) place() place {
	if ptr.Value(args.InstanceID) == "" {
		return place{}
	}
	return place{*args.InstanceID, ptr.Value(args.DeviceName)}
}

func placeOf(attachment types.VolumeAttachment) place {
	return place{ptr.Value(attachment.InstanceId), ptr.Value(attachment.Device)}
}

func (p place) is(other place) bool {
	return p.instance == other.instance && slot(p.device) == slot(other.device)
}

func (p place) String() string { return p.instance + " as " + p.device }

// slot is what the names of one device share: /dev/sdf, /dev/xvdf and xvdf are all "f".
func slot(device string) string {
	for _, prefix := range []string{"/dev/", "sd", "xvd"} {
		device = strings.TrimPrefix(device, prefix)
	}
	return strings.TrimRight(device, "0123456789")
}

func (s *State) id() string { return ptr.Value(s.VolumeID) }

// identify fills in the outputs that follow from the volume's id.
func (r *DetachableVolume) identify(state *State, id string) {
	state.VolumeID = &id
	state.ARN = r.AWS.EC2ARN("volume/" + id)
	state.DevicePath = "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_" + strings.Replace(id, "-", "", 1)
}

// learn fills in what the program left to AWS.
func (s *State) learn(volume *types.Volume) {
	if usable(volume) {
		s.CreateTime = cmp.Or(s.CreateTime, new(ptr.Value(volume.CreateTime).UTC().Format(time.RFC3339)))
	}
	if s.Owned {
		s.AvailabilityZone = cmp.Or(s.AvailabilityZone, volume.AvailabilityZone)
		s.Size = cmp.Or(s.Size, widen(volume.Size))
		s.Encrypted = cmp.Or(s.Encrypted, new(ptr.Value(volume.Encrypted)))
		s.KmsKeyID = cmp.Or(s.KmsKeyID, ptr.NonEmpty(volume.KmsKeyId))
	}
}

// takeOptions records the inputs that have no counterpart in AWS.
func (s *State) takeOptions(inputs Args) {
	s.AllowReplacement, s.OnDelete, s.SkipDestroy = inputs.AllowReplacement, inputs.OnDelete, inputs.SkipDestroy
	s.StopInstanceBeforeDetaching, s.RestartAfterDetaching = inputs.StopInstanceBeforeDetaching, inputs.RestartAfterDetaching
	s.ForceDetach = inputs.ForceDetach
}

// expectAttachment records the attachment that the inputs ask for.
func (s *State) expectAttachment(inputs Args) {
	s.InstanceID, s.DeviceName = inputs.InstanceID, inputs.DeviceName
	s.DeleteOnTermination = new(ptr.Value(inputs.DeleteOnTermination))
	s.AttachmentState = attached
	if inputs.InstanceID == nil {
		s.AttachmentState = detached
	}
}

// declareDerived tells op which outputs share the secrets and unknowns of which inputs.
func declareDerived(ctx context.Context) {
	for output, input := range map[string]string{"arn": "volumeId", "devicePath": "volumeId", "tagsAll": "tags", "declaredSize": "size"} {
		op.Derives(ctx, output, input)
	}
	if !op.Known(ctx, "instanceId") {
		op.MayChange(ctx, "attachmentState")
	}
}

func widen(number *int32) *int {
	if ptr.Value(number) == 0 {
		return nil
	}
	return aws.Int(int(*number))
}

func narrow(number *int) *int32 {
	if number == nil {
		return nil
	}
	return aws.Int32(int32(*number))
}
