// Package volume implements DetachableVolume: an EBS volume, or only its attachment, that
// follows its instance and outlives the stack.
package volume

import (
	_ "embed" // for the description

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/describe"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
)

//go:embed volume.md
var description string

// DetachableVolume is the resource. Its id is the volume's.
type DetachableVolume struct {
	op.ExplicitUnknowns[Args, State]
	AWS *cloud.Session

	memory memory
	pauses pauses
}

var (
	_ infer.Annotated                         = (*DetachableVolume)(nil)
	_ infer.CustomCheck[Args]                 = (*DetachableVolume)(nil)
	_ infer.CustomDiff[Args, State]           = (*DetachableVolume)(nil)
	_ infer.CustomResource[Args, State]       = (*DetachableVolume)(nil)
	_ infer.CustomRead[Args, State]           = (*DetachableVolume)(nil)
	_ infer.CustomUpdate[Args, State]         = (*DetachableVolume)(nil)
	_ infer.CustomDelete[State]               = (*DetachableVolume)(nil)
	_ infer.ExplicitDependencies[Args, State] = (*DetachableVolume)(nil)
)

// Args are the inputs. Check applies the defaults of type and onDelete: the SDKs would send a
// default of the schema's along with volumeId too.
type Args struct {
	VolumeID *string `pulumi:"volumeId,optional" doc:"An existing volume, of which only the attachment is managed: it is never modified, tagged or deleted. Naming the volume that the resource owns gives up the ownership. As an output, the volume's id in either form."`

	AvailabilityZone   *string           `pulumi:"availabilityZone,optional" doc:"The zone to create the volume in. Defaults to the instance's. A change needs a new volume."`
	Size               *int              `pulumi:"size,optional" doc:"The size in GiB. Defaults to the snapshot's. It grows in place, and cannot shrink."`
	Type               *VolumeType       `pulumi:"type,optional" doc:"The volume type, changed in place. Defaults to gp3."`
	Iops               *int              `pulumi:"iops,optional" doc:"Provisioned IOPS, changed in place. Required for io1 and io2; for gp3 it defaults to 3000."`
	Throughput         *int              `pulumi:"throughput,optional" doc:"The throughput of a gp3 volume in MiB/s, changed in place. Defaults to 125."`
	Encrypted          *bool             `pulumi:"encrypted,optional" doc:"Whether to encrypt the volume. Defaults to true with kmsKeyId, and otherwise follows the snapshot and the account's setting. A change needs a new volume."`
	KmsKeyID           *string           `pulumi:"kmsKeyId,optional" doc:"The id, alias or ARN of the KMS key to encrypt with. A change needs a new volume."`
	SnapshotID         *string           `pulumi:"snapshotId,optional" doc:"The snapshot to create the volume from. A change needs a new volume."`
	MultiAttachEnabled *bool             `pulumi:"multiAttachEnabled,optional" doc:"Lets several instances attach an io1 or io2 volume. A change needs a new volume."`
	Tags               map[string]string `pulumi:"tags,optional" doc:"Tags for the volume, and for its final snapshot."`
	AllowReplacement   *bool             `pulumi:"allowReplacement,optional" doc:"Permits a change that needs a new volume, which starts without the old one's data. Defaults to false."`
	OnDelete           *VolumeOnDelete   `pulumi:"onDelete,optional" doc:"What becomes of a volume of the resource's own when the resource is deleted or replaced. Defaults to retain."`

	InstanceID          *string `pulumi:"instanceId,optional" doc:"The instance to attach the volume to. Absent means detached. A change moves the volume, and puts it back if the attachment fails."`
	DeviceName          *string `pulumi:"deviceName,optional" doc:"The device name, such as /dev/sdf. Required with instanceId."`
	DeleteOnTermination *bool   `pulumi:"deleteOnTermination,optional" doc:"Has EC2 delete the volume when the instance terminates. A volume of the resource's own needs onDelete: delete for this. Defaults to false."`

	SkipDestroy                 *bool `pulumi:"skipDestroy,optional" doc:"Deleting the resource leaves the volume attached, whatever onDelete says. Defaults to false."`
	StopInstanceBeforeDetaching *bool `pulumi:"stopInstanceBeforeDetaching,optional" doc:"Stops the instance cleanly before a detach, which a mounted volume needs. Defaults to false."`
	RestartAfterDetaching       *bool `pulumi:"restartAfterDetaching,optional" doc:"Starts the instance again if it was stopped for a detach. After a failed move it is always started. Defaults to false."`
	ForceDetach                 *bool `pulumi:"forceDetach,optional" doc:"Forces a detach that has stalled for two minutes, at the risk of losing unwritten data. Defaults to false."`
}

// State is the outputs. Its VolumeID is always set, so only Owned tells the two forms apart.
type State struct {
	Args
	op.Record
	Owned           bool              `pulumi:"owned" doc:"Whether the volume is the resource's own, rather than one named by volumeId."`
	ARN             string            `pulumi:"arn" doc:"The volume's ARN."`
	AttachmentState string            `pulumi:"attachmentState" doc:"The state of this resource's attachment: attaching, attached, detaching, busy or detached."`
	DevicePath      string            `pulumi:"devicePath" doc:"The volume's stable path inside a Linux instance on the Nitro system, under /dev/disk/by-id."`
	CreateTime      *string           `pulumi:"createTime,optional" doc:"When the volume was created, in RFC 3339 form. Absent until it has become usable."`
	DeclaredSize    *int              `pulumi:"declaredSize,optional" doc:"The size that the program last asked for. It is less than size if the volume was grown from outside."`
	TagsAll         map[string]string `pulumi:"tagsAll,optional" doc:"The tags of a volume of the resource's own, with the provider's default tags."`
}

// Annotate implements infer.Annotated.
func (r *DetachableVolume) Annotate(a infer.Annotator) { a.Describe(r, description) }

// Annotate implements infer.Annotated.
func (args *Args) Annotate(a infer.Annotator) { describe.Fields(a, args) }

// Annotate implements infer.Annotated.
func (s *State) Annotate(a infer.Annotator) { describe.Fields(a, s) }

// VolumeType is an EBS volume type.
type VolumeType string

const (
	gp3      VolumeType = "gp3"
	gp2      VolumeType = "gp2"
	io2      VolumeType = "io2"
	io1      VolumeType = "io1"
	st1      VolumeType = "st1"
	sc1      VolumeType = "sc1"
	standard VolumeType = "standard"
)

// Values implements infer.Enum.
func (VolumeType) Values() []infer.EnumValue[VolumeType] {
	return []infer.EnumValue[VolumeType]{
		{Name: "Gp3", Value: gp3, Description: "General purpose SSD, with performance that is set apart from size."},
		{Name: "Gp2", Value: gp2, Description: "General purpose SSD, with performance that follows size."},
		{Name: "Io2", Value: io2, Description: "Provisioned IOPS SSD with higher durability."},
		{Name: "Io1", Value: io1, Description: "Provisioned IOPS SSD."},
		{Name: "St1", Value: st1, Description: "Throughput optimized HDD."},
		{Name: "Sc1", Value: sc1, Description: "Cold HDD."},
		{Name: "Standard", Value: standard, Description: "Magnetic, of the previous generation."},
	}
}

// VolumeOnDelete is what becomes of a volume when its resource goes.
type VolumeOnDelete string

const (
	retain        VolumeOnDelete = "retain"
	snapshotFirst VolumeOnDelete = "snapshot"
	discard       VolumeOnDelete = "delete"
)

// Values implements infer.Enum.
func (VolumeOnDelete) Values() []infer.EnumValue[VolumeOnDelete] {
	return []infer.EnumValue[VolumeOnDelete]{
		{Name: "Retain", Value: retain, Description: "Detach the volume and keep it."},
		{Name: "Snapshot", Value: snapshotFirst, Description: "Detach the volume, and delete it once a snapshot of it has completed."},
		{Name: "Delete", Value: discard, Description: "Detach the volume and delete it."},
	}
}
