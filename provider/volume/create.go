package volume

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
)

// Create makes or borrows the volume, and attaches it.
func (r *DetachableVolume) Create(ctx context.Context, req infer.CreateRequest[Args]) (infer.CreateResponse[State], error) {
	declareDerived(ctx)
	inputs := req.Inputs
	state := State{Args: inputs, Record: r.AWS.NewRecord(tags.NewClaim(ctx).ID), Owned: !borrows(ctx, inputs), AttachmentState: detached}
	state.InstanceID, state.DeleteOnTermination = nil, new(false)
	if state.Owned {
		state.DeclaredSize, state.TagsAll = inputs.Size, r.allTags(inputs)
	}

	var err error
	switch {
	case req.DryRun:
		err = r.previewCreate(ctx, &state, inputs)
		return infer.CreateResponse[State]{Output: state}, err
	case state.Owned:
		err = r.createOwn(ctx, &state, inputs)
	default:
		err = r.borrow(ctx, &state, inputs)
	}
	// The ARN is set once there is something for the state to hold.
	if state.ARN == "" {
		return infer.CreateResponse[State]{}, err
	}
	r.memory.claim(op.URN(ctx), state)
	err = state.Finish(ctx, err)
	return infer.CreateResponse[State]{ID: state.id(), Output: state}, err
}

func (r *DetachableVolume) previewCreate(ctx context.Context, state *State, inputs Args) error {
	op.MayChange(ctx, "claim", "createTime")
	volume := &types.Volume{AvailabilityZone: inputs.AvailabilityZone}
	if state.Owned {
		op.MayChange(ctx, "volumeId", "arn", "devicePath")
		for key, leftToAWS := range map[string]bool{
			"availabilityZone": inputs.AvailabilityZone == nil, "size": inputs.Size == nil,
			"encrypted": inputs.Encrypted == nil, "kmsKeyId": inputs.KmsKeyID == nil,
		} {
			if leftToAWS {
				op.MayChange(ctx, key)
			}
		}
	} else if op.Known(ctx, "volumeId") {
		r.identify(state, *inputs.VolumeID)
	}
	defer state.expectAttachment(inputs)

	if !op.Known(ctx, "volumeId") {
		return nil
	}
	if !state.Owned {
		var err error
		if volume, err = r.findVolume(ctx, state.id()); err != nil {
			return err
		}
		if volume == nil {
			op.Warnf(ctx, "there is no volume %s in %s; check volumeId and the provider's region", state.id(), r.AWS.Region)
			return nil
		}
	}
	return (&move{DetachableVolume: r, inputs: inputs, state: state, volume: volume}).preview(ctx)
}

func (r *DetachableVolume) borrow(ctx context.Context, state *State, inputs Args) error {
	volume, err := r.awaitVolume(ctx, *inputs.VolumeID)
	m := &move{DetachableVolume: r, inputs: inputs, state: state, volume: volume}
	if err == nil {
		state.learn(volume)
		err = m.prepare(ctx)
	}
	if err == nil || ctx.Err() != nil {
		r.identify(state, *inputs.VolumeID)
	}
	if err != nil {
		return err
	}
	return m.execute(ctx)
}

func (r *DetachableVolume) createOwn(ctx context.Context, state *State, inputs Args) error {
	// The target comes first, so that no volume is made for an instance that cannot take it.
	check := &move{DetachableVolume: r, inputs: inputs, state: state, volume: &types.Volume{AvailabilityZone: inputs.AvailabilityZone}}
	if err := check.prepare(ctx); err != nil {
		return err
	}
	if inputs.AvailabilityZone == nil {
		state.AvailabilityZone = check.target.Placement.AvailabilityZone
	}
	claim := tags.NewClaim(ctx, state.AvailabilityZone, inputs.Encrypted, inputs.KmsKeyID, inputs.SnapshotID, ptr.Value(inputs.MultiAttachEnabled))
	state.Claim = &claim.ID

	// The first token is the same in every run. If it is spent, a killed run may have made a
	// volume that is not listed yet, so that is looked for a little longer.
	token := tags.Digest(claim.Owner, claim.Creating, r.memory.predecessor(op.URN(ctx)))
	volume, err := r.adoptOrMake(ctx, state, claim, token, 0)
	if errors.Is(err, errTokenSpent) {
		volume, err = r.adoptOrMake(ctx, state, claim, tags.Digest(claim.ID), listingLag)
	}
	if err != nil {
		return err
	}
	state.learn(volume)
	return r.converge(ctx, state, inputs, volume, work{move: true, reshape: r.changes(ctx, *state, inputs).Has(shapeKeys...)})
}

func (r *DetachableVolume) adoptOrMake(ctx context.Context, state *State, claim tags.Claim, token string, patience time.Duration) (*types.Volume, error) {
	var halfMade *types.Volume
	err := wait.AtMost(ctx, patience, func() (pending string, err error) {
		if halfMade, err = r.takeStock(ctx, claim, state.Args); halfMade == nil {
			pending = "any volume from an earlier run to be listed"
		}
		return pending, err
	})
	if err != nil {
		return nil, err
	}
	if halfMade != nil {
		if volume, err := r.adopt(ctx, state, claim, halfMade); !errors.Is(err, errVanished) {
			return volume, err
		}
	}
	return r.makeVolume(ctx, state, claim, token)
}

// takeStock returns the volume that an unfinished try at this Create left, if any. On the
// volumes that are being replaced it writes the new policy, where that is the safer one.
func (r *DetachableVolume) takeStock(ctx context.Context, claim tags.Claim, inputs Args) (halfMade *types.Volume, err error) {
	earlier, err := r.volumes(ctx, &ec2.DescribeVolumesInput{Filters: []types.Filter{tags.EC2Filter(tags.OwnerKey, claim.Owner)}})
	if err != nil {
		return nil, fmt.Errorf("looking for a volume from an earlier run: %w", err)
	}
	id := r.memory.predecessor(op.URN(ctx))
	if id != "" && !slices.ContainsFunc(earlier, func(v types.Volume) bool { return *v.VolumeId == id }) {
		imported, err := r.findVolume(ctx, id)
		if err != nil {
			return nil, err
		}
		if imported != nil {
			earlier = append(earlier, *imported)
		}
	}
	for _, volume := range earlier {
		live := tags.FromEC2(volume.Tags)
		fits := inputs.Size == nil || int(ptr.Value(volume.Size)) <= *inputs.Size
		if halfMade == nil && claim.Adopts(live) && fits && volume.State != types.VolumeStateError {
			halfMade = &volume
			continue
		}
		marks := policyTag(safer(taggedPolicy(live), inputs.forPredecessor()))
		marks[tags.OwnerKey] = claim.Owner
		if err := r.tag(ctx, &volume, marks); err != nil {
			return nil, err
		}
	}
	return halfMade, nil
}

// adopt claims a half-made volume.
func (r *DetachableVolume) adopt(ctx context.Context, state *State, claim tags.Claim, halfMade *types.Volume) (*types.Volume, error) {
	if err := r.tag(ctx, halfMade, claim.Tags()); err != nil {
		return nil, err
	}
	op.Infof(ctx, "continuing with %s, which an earlier run left unfinished", *halfMade.VolumeId)
	volume, err := r.awaitNew(ctx, *halfMade.VolumeId, nil)
	if errors.Is(err, errVanished) {
		return nil, err
	}
	r.identify(state, *halfMade.VolumeId)
	state.Size, state.Type = widen(halfMade.Size), new(VolumeType(halfMade.VolumeType))
	state.Iops, state.Throughput = performanceOf(halfMade)
	return volume, err
}
