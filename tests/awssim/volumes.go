package awssim

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle((*region).createVolume)
	handle((*region).describeVolumes)
	handle((*region).deleteVolume)
	handle((*region).modifyVolume)
	handle((*region).describeVolumesModifications)
}

type volume struct {
	resource
	performance
	zone           *zone
	state          types.VolumeState
	key            *kmsKey // nil if it is not encrypted
	snapshotID     string
	createdAt      *time.Time
	attachments    []*attachment
	modifications  []*types.VolumeModification
	nextSnapshotAt time.Time
	faults         VolumeFaults
}

// VolumeFaults are requests that EBS accepts for a volume, and that fail later.
type VolumeFaults struct {
	Attach   bool // the attachment stays attaching
	Modify   bool // the modification ends as failed
	Snapshot bool // the snapshot ends in error
}

// SetVolumeFaults applies to the requests that are made from now on.
func (s *Sim) SetVolumeFaults(volumeID string, faults VolumeFaults) {
	defer s.enter()()
	s.mustFindVolume(volumeID).faults = faults
}

// BreakVolume puts a volume into the error state, as a failure of its hardware does.
func (s *Sim) BreakVolume(volumeID string) {
	defer s.enter()()
	s.mustFindVolume(volumeID).state = types.VolumeStateError
}

func (s *Sim) mustFindVolume(id string) *volume {
	return mustFind(s, id, func(r *region) *table[*volume] { return &r.volumes })
}

// performance is the part of a volume that can be modified.
type performance struct {
	kind                   types.VolumeType
	size, iops, throughput int32
	multiAttach            bool
}

// volumeLimits has no IOPS range for the types whose IOPS cannot be chosen.
var volumeLimits = map[types.VolumeType]struct{ minSize, maxSize, minIops, maxIops int32 }{
	"standard": {1, 1024, 0, 0},
	"gp2":      {1, 16384, 0, 0},
	"gp3":      {1, 65536, 3000, 80000},
	"io1":      {4, 16384, 100, 64000},
	"io2":      {4, 65536, 100, 256000},
	"st1":      {125, 16384, 0, 0},
	"sc1":      {125, 16384, 0, 0},
}

// complete checks what was asked for and fills in what the type implies.
func (p *performance) complete() error {
	limits, known := volumeLimits[p.kind]
	if p.kind == "gp3" {
		p.iops, p.throughput = cmp.Or(p.iops, 3000), cmp.Or(p.throughput, 125)
	}
	switch {
	case !known:
		return refuse("UnknownVolumeType", "Unsupported volume type '%s' for volume creation.", p.kind)
	case p.size < limits.minSize || p.size > limits.maxSize:
		return refuse("InvalidParameterValue", "The size of a %s volume must be between %d and %d GiB", p.kind, limits.minSize, limits.maxSize)
	case p.iops != 0 && limits.maxIops == 0:
		return refuse("InvalidParameterCombination", "The parameter iops is not supported for %s volumes.", p.kind)
	case p.iops == 0 && limits.maxIops != 0:
		return refuse("InvalidParameterCombination", "The parameter iops must be specified for %s volumes.", p.kind)
	case p.iops < limits.minIops || p.iops > limits.maxIops:
		return refuse("InvalidParameterValue", "The iops of a %s volume must be between %d and %d", p.kind, limits.minIops, limits.maxIops)
	case p.throughput != 0 && p.kind != "gp3":
		return refuse("InvalidParameterCombination", "The throughput parameter is not supported for %s volumes.", p.kind)
	case p.kind == "gp3" && (p.throughput < 125 || p.throughput > 2000):
		return refuse("InvalidParameterValue", "The throughput of a gp3 volume must be between 125 and 2000 MiB/s")
	case p.multiAttach && p.kind != "io1" && p.kind != "io2":
		return refuse("InvalidParameterCombination", "The parameter multiAttachEnabled is not supported for %s volumes.", p.kind)
	}
	if p.kind == "gp2" {
		p.iops = min(max(3*p.size, 100), 16000)
	}
	return nil
}

func (r *region) newVolume(z *zone, p performance, tags map[string]string) *volume {
	v := &volume{resource: r.newResource("vol", tags), performance: p, zone: z, state: types.VolumeStateCreating, createdAt: r.timestamp()}
	r.volumes.put(v.id, v)
	return v
}

func (r *region) findVolume(id string) (*volume, error) {
	if v := r.volumes.get(id); v != nil && v.visible() {
		return v, nil
	}
	return nil, cmp.Or(checkID("vol", id, "InvalidVolumeID.Malformed"),
		refuse("InvalidVolume.NotFound", "The volume '%s' does not exist.", id))
}

func (v *volume) usable() bool {
	return v.state == types.VolumeStateAvailable || v.state == types.VolumeStateInUse
}

func (v *volume) wrongState() error {
	return refuse("IncorrectState", "Volume '%s' is in the '%s' state.", v.id, v.state)
}

func (r *region) createVolume(in *ec2.CreateVolumeInput) (*ec2.CreateVolumeOutput, error) {
	zoneName := cmp.Or(val(in.AvailabilityZone), val(in.AvailabilityZoneId))
	z := r.findZone(zoneName)
	switch {
	case z == nil:
		return nil, refuse("InvalidZone.NotFound", "The zone '%s' does not exist.", zoneName)
	case in.Size == nil && in.SnapshotId == nil:
		return nil, refuse("MissingParameter", "The request must contain the parameter size or snapshotId")
	case val(in.KmsKeyId) != "" && !val(in.Encrypted):
		return nil, errKeyWithoutEncryption
	}
	tags, err := specifiedTags(in.TagSpecifications, types.ResourceTypeVolume)
	if err != nil {
		return nil, err
	}
	p := performance{cmp.Or(in.VolumeType, "gp2"), val(in.Size), val(in.Iops), val(in.Throughput), val(in.MultiAttachEnabled)}
	var key *kmsKey
	if in.SnapshotId != nil {
		source, err := r.findSnapshot(*in.SnapshotId)
		if err != nil {
			return nil, err
		}
		if source.state != types.SnapshotStateCompleted {
			return nil, refuse("IncorrectState", "Snapshot is in invalid state - %s", source.state)
		}
		if p.size = cmp.Or(p.size, source.size); p.size < source.size {
			return nil, refuse("InvalidParameterValue", "Volume of %dGiB is too small; minimum is %dGiB.", p.size, source.size)
		}
		key = source.key
	}
	if err := p.complete(); err != nil {
		return nil, err
	}
	if val(in.KmsKeyId) != "" || val(in.Encrypted) && key == nil {
		key = r.findKey(val(in.KmsKeyId))
	}

	v := r.newVolume(z, p, tags[types.ResourceTypeVolume])
	v.key, v.snapshotID = key, val(in.SnapshotId)
	if val(key).Disabled {
		// It goes before it can be seen, so the failure looks just like lag.
		r.volumes.remove(v.id)
	}
	r.after(r.timing.CreateVolume, func() {
		if v.state == types.VolumeStateCreating {
			v.state = types.VolumeStateAvailable
		}
	})
	return convert[ec2.CreateVolumeOutput](new(v.describe())), nil
}

func (v *volume) describe() types.Volume {
	return types.Volume{
		VolumeId: &v.id, AvailabilityZone: &v.zone.name, AvailabilityZoneId: &v.zone.id, State: v.state, CreateTime: v.createdAt,
		VolumeType: v.kind, Size: &v.size, Iops: optional(v.iops), Throughput: optional(v.throughput), MultiAttachEnabled: &v.multiAttach,
		Encrypted: new(v.key != nil), KmsKeyId: optional(val(v.key).arn), SnapshotId: &v.snapshotID,
		Attachments: each(v.attachments, (*attachment).describe), Tags: v.tagList(),
	}
}

func byAttachment(get func(*attachment) string) func(*volume) []string {
	return func(v *volume) []string { return each(v.attachments, get) }
}

var volumeFilters = filters[*volume]{
	"volume-id":              one(func(v *volume) string { return v.id }),
	"volume-type":            one(func(v *volume) types.VolumeType { return v.kind }),
	"status":                 one(func(v *volume) types.VolumeState { return v.state }),
	"availability-zone":      one(func(v *volume) string { return v.zone.name }),
	"snapshot-id":            one(func(v *volume) string { return v.snapshotID }),
	"encrypted":              one(func(v *volume) string { return strconv.FormatBool(v.key != nil) }),
	"attachment.instance-id": byAttachment(func(a *attachment) string { return a.instance.id }),
	"attachment.device":      byAttachment(func(a *attachment) string { return a.device }),
	"attachment.status":      byAttachment(func(a *attachment) string { return string(a.state) }),
}

func (r *region) describeVolumes(in *ec2.DescribeVolumesInput) (*ec2.DescribeVolumesOutput, error) {
	volumes, next, err := list(r, listing{in.VolumeIds, in.Filters, in.NextToken, in.MaxResults}, &r.volumes, r.findVolume, volumeFilters)
	return &ec2.DescribeVolumesOutput{Volumes: each(volumes, (*volume).describe), NextToken: next}, err
}

func (r *region) deleteVolume(in *ec2.DeleteVolumeInput) (*ec2.DeleteVolumeOutput, error) {
	v, err := r.findVolume(val(in.VolumeId))
	switch {
	case err != nil:
		return nil, err
	case len(v.attachments) > 0:
		return nil, refuse("VolumeInUse", "Volume %s is currently attached to %s", v.id, v.attachments[0].instance.id)
	case !v.usable() && v.state != types.VolumeStateError:
		return nil, v.wrongState()
	}
	v.state = types.VolumeStateDeleting
	r.after(r.timing.CreateVolume, func() { r.volumes.remove(v.id) })
	return &ec2.DeleteVolumeOutput{}, nil
}

func (r *region) modifyVolume(in *ec2.ModifyVolumeInput) (*ec2.ModifyVolumeOutput, error) {
	v, err := r.findVolume(val(in.VolumeId))
	if err != nil {
		return nil, err
	}
	target := performance{
		cmp.Or(in.VolumeType, v.kind), cmp.Or(val(in.Size), v.size), val(in.Iops), val(in.Throughput),
		*cmp.Or(in.MultiAttachEnabled, &v.multiAttach),
	}
	if volumeLimits[target.kind].maxIops != 0 && target.iops == 0 {
		target.iops = 3000
		if target.kind == v.kind {
			target.iops = v.iops
		}
	}
	if target.kind == v.kind {
		target.throughput = cmp.Or(target.throughput, v.throughput)
	}
	if err := cmp.Or(v.checkModifiable(target), target.complete()); err != nil {
		return nil, err
	}

	m := &types.VolumeModification{
		VolumeId: &v.id, ModificationState: types.VolumeModificationStateModifying, Progress: new(int64(0)), StartTime: r.timestamp(),
		OriginalVolumeType: v.kind, OriginalSize: new(v.size), OriginalIops: optional(v.iops),
		OriginalThroughput: optional(v.throughput), OriginalMultiAttachEnabled: new(v.multiAttach),
		TargetVolumeType: target.kind, TargetSize: &target.size, TargetIops: optional(target.iops),
		TargetThroughput: optional(target.throughput), TargetMultiAttachEnabled: &target.multiAttach,
	}
	v.modifications = append(v.modifications, m)
	if v.faults.Modify {
		r.after(r.timing.Modify, func() {
			m.ModificationState, m.StatusMessage, m.EndTime = types.VolumeModificationStateFailed, new("Internal error"), r.timestamp()
		})
		return &ec2.ModifyVolumeOutput{VolumeModification: m}, nil
	}
	r.after(r.timing.Modify, func() {
		v.performance, m.ModificationState, m.Progress = target, types.VolumeModificationStateOptimizing, new(int64(50))
	})
	r.after(2*r.timing.Modify, func() {
		m.ModificationState, m.Progress, m.EndTime = types.VolumeModificationStateCompleted, new(int64(100)), r.timestamp()
	})
	return &ec2.ModifyVolumeOutput{VolumeModification: m}, nil
}

func (v *volume) checkModifiable(target performance) error {
	n := len(v.modifications)
	switch {
	case !v.usable():
		return v.wrongState()
	case n > 0 && v.modifications[n-1].EndTime == nil:
		return refuse("IncorrectModificationState", "Volume %s cannot be modified in modification state %s", v.id, v.modifications[n-1].ModificationState)
	case n >= 4 && v.region.now.Sub(*v.modifications[n-4].StartTime) < 24*time.Hour:
		return refuse("VolumeModificationRateExceeded", "You've reached the maximum modification rate per volume limit.")
	case target.size < v.size:
		return refuse("InvalidParameterValue", "New size cannot be smaller than existing size")
	case target.multiAttach != v.multiAttach && len(v.attachments) > 0:
		return refuse("InvalidParameterCombination", "Multi-Attach cannot be changed while the volume is attached")
	}
	return nil
}

func (r *region) describeVolumesModifications(in *ec2.DescribeVolumesModificationsInput) (*ec2.DescribeVolumesModificationsOutput, error) {
	if _, err := findEach(in.VolumeIds, r.findVolume); err != nil {
		return nil, err
	}
	var latest []types.VolumeModification
	for _, v := range r.volumes.pick(in.VolumeIds...) {
		if n := len(v.modifications); n > 0 {
			latest = append(latest, *v.modifications[n-1])
		} else if slices.Contains(in.VolumeIds, v.id) {
			return nil, refuse("InvalidVolumeModification.NotFound", "Modification for volume '%s' does not exist.", v.id)
		}
	}
	latest, err := filters[types.VolumeModification]{
		"volume-id":          one(func(m types.VolumeModification) string { return *m.VolumeId }),
		"modification-state": one(func(m types.VolumeModification) string { return string(m.ModificationState) }),
	}.apply(in.Filters, latest)
	if err != nil {
		return nil, err
	}
	latest, next, err := page(r, latest, in.NextToken, in.MaxResults, pageLimits{most: 500})
	return &ec2.DescribeVolumesModificationsOutput{VolumesModifications: latest, NextToken: next}, err
}
