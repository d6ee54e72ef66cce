package volume

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
)

// shape is what ModifyVolume can change. Zero stands for what the type does not take.
type shape struct {
	kind                   VolumeType
	size, iops, throughput int
}

func newShape(kind types.VolumeType, size, iops, throughput *int32) shape {
	s := shape{kind: VolumeType(kind), size: int(ptr.Value(size))}
	if limits[s.kind].mostIops > 0 {
		s.iops = cmp.Or(int(ptr.Value(iops)), baseIops)
	}
	if s.kind == gp3 {
		s.throughput = cmp.Or(int(ptr.Value(throughput)), baseThroughput)
	}
	return s
}

func shapeOf(v *types.Volume) shape { return newShape(v.VolumeType, v.Size, v.Iops, v.Throughput) }

func targetOf(m *types.VolumeModification) shape {
	return newShape(m.TargetVolumeType, m.TargetSize, m.TargetIops, m.TargetThroughput)
}

// performanceOf returns the volume's iops and throughput as inputs.
func performanceOf(volume *types.Volume) (iops, throughput *int) {
	s := shapeOf(volume)
	return widen(narrow(&s.iops)), widen(narrow(&s.throughput))
}

// toward returns the shape that the inputs ask of a volume of this one. Performance that the
// program has never declared stays as it is; what it no longer declares is reset.
func (s shape) toward(old, inputs Args) shape {
	wanted := newShape(types.VolumeType(*inputs.Type), new(int32(max(s.size, ptr.Value(inputs.Size)))), narrow(inputs.Iops), narrow(inputs.Throughput))
	if wanted.kind == s.kind && inputs.Iops == nil && old.Iops == nil {
		wanted.iops = s.iops
	}
	if wanted.kind == s.kind && inputs.Throughput == nil && old.Throughput == nil {
		wanted.throughput = s.throughput
	}
	return wanted
}

// reshape makes all changes in one modification, since EBS allows only four a day, and returns
// once the new size can be used. It takes over a modification that a killed run asked for.
func (r *DetachableVolume) reshape(ctx context.Context, id string, old, inputs Args) error {
	var before, wanted shape
	err := wait.Until(ctx, wait.Forever, func() (string, error) {
		latest, err := r.latestModification(ctx, id)
		if err != nil {
			return "", err
		}
		state := ptr.Value(latest).ModificationState
		if state == types.VolumeModificationStateModifying {
			return progress(latest), nil
		}
		volume, err := r.awaitVolume(ctx, id)
		if err != nil {
			return "", err
		}
		if before = shapeOf(volume); state == types.VolumeModificationStateOptimizing {
			before = targetOf(latest)
		}
		if wanted = before.toward(old, inputs); wanted != before && state == types.VolumeModificationStateOptimizing {
			return progress(latest) + ", which EBS must finish before it takes another", nil
		}
		return "", nil
	})
	if err == nil && wanted != before {
		err = r.modify(ctx, id, wanted)
	}
	if awserr.Is(err, "VolumeModificationRateExceeded") {
		return fmt.Errorf("modifying %s: %w; EBS allows four modifications of a volume in 24 hours, so run again later", id, err)
	}
	if err != nil {
		return fmt.Errorf("modifying %s: %w", id, err)
	}
	if wanted.size > ptr.Value(old.Size) {
		op.Infof(ctx, "%s now has %d GiB; extend its file system to use them", id, wanted.size)
	}
	return nil
}

func (r *DetachableVolume) modify(ctx context.Context, id string, wanted shape) error {
	input := &ec2.ModifyVolumeInput{VolumeId: &id, VolumeType: types.VolumeType(wanted.kind), Size: narrow(&wanted.size)}
	if wanted.iops > 0 {
		input.Iops = narrow(&wanted.iops)
	}
	if wanted.throughput > 0 {
		input.Throughput = narrow(&wanted.throughput)
	}
	reply, err := r.AWS.EC2.ModifyVolume(ctx, input)
	if awserr.Is(err, "IncorrectModificationState") {
		// The SDK repeats a request whose reply was lost, so the one in the way may be our own.
		if latest, lookErr := r.latestModification(ctx, id); lookErr == nil && latest != nil && targetOf(latest) == wanted {
			reply, err = &ec2.ModifyVolumeOutput{VolumeModification: latest}, nil
		}
	}
	if err != nil {
		return err
	}
	started := ptr.Value(ptr.Value(reply.VolumeModification).StartTime)
	return wait.Until(ctx, wait.Forever, func() (string, error) {
		switch latest, err := r.latestModification(ctx, id); {
		case err != nil:
			return "", err
		case latest == nil || ptr.Value(latest.StartTime).Unix() < started.Unix():
			return "the modification of " + id + " to be visible", nil
		case latest.ModificationState == types.VolumeModificationStateFailed:
			return "", fmt.Errorf("EBS gave up (%s) and left the volume as it was; run again to retry", ptr.Value(latest.StatusMessage))
		case latest.ModificationState == types.VolumeModificationStateModifying:
			return progress(latest), nil
		}
		return "", nil
	})
}

func progress(m *types.VolumeModification) string {
	return fmt.Sprintf("the modification of %s (%s, %d%%)", ptr.Value(m.VolumeId), m.ModificationState, ptr.Value(m.Progress))
}

// latestModification returns nil for a volume that was never modified.
func (r *DetachableVolume) latestModification(ctx context.Context, id string) (*types.VolumeModification, error) {
	pages := ec2.NewDescribeVolumesModificationsPaginator(r.AWS.EC2, &ec2.DescribeVolumesModificationsInput{VolumeIds: []string{id}})
	all, err := cloud.All(ctx, pages, func(page *ec2.DescribeVolumesModificationsOutput) []types.VolumeModification {
		return page.VolumesModifications
	})
	if err != nil && !awserr.NotFound(err) {
		return nil, err
	}
	if len(all) == 0 {
		return nil, nil
	}
	slices.SortStableFunc(all, func(a, b types.VolumeModification) int { return ptr.Value(a.StartTime).Compare(ptr.Value(b.StartTime)) })
	return &all[len(all)-1], nil
}
