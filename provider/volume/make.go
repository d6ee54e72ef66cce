package volume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
)

// keyPatience is how long volumes are tried anew for a KMS key that may only be too new. A
// wrong key looks the same, and is far more often the cause.
const keyPatience = 30 * time.Second

// errVanished is how EC2 refuses a KMS key: it accepts the request, and then forgets the volume.
var errVanished = errors.New("EC2 accepted the new volume and then dropped it")

// errTokenSpent says that the client token stands for another volume, or for one that is gone.
var errTokenSpent = errors.New("the request's client token was used before")

// makeVolume creates the volume that the state describes, and puts its id there.
func (r *DetachableVolume) makeVolume(ctx context.Context, state *State, claim tags.Claim, token string) (volume *types.Volume, err error) {
	input := ec2.CreateVolumeInput{
		ClientToken: &token, AvailabilityZone: state.AvailabilityZone, VolumeType: types.VolumeType(*state.Type),
		Size: narrow(state.Size), Iops: narrow(state.Iops), Throughput: narrow(state.Throughput),
		Encrypted: state.Encrypted, KmsKeyId: state.KmsKeyID, SnapshotId: state.SnapshotID, MultiAttachEnabled: state.MultiAttachEnabled,
		TagSpecifications: []types.TagSpecification{{
			ResourceType: types.ResourceTypeVolume,
			Tags:         tags.ToEC2(tags.Merge(state.TagsAll, claim.Tags(), policyTag(*state.OnDelete))),
		}},
	}
	var id string
	create := func() error {
		created, err := r.AWS.EC2.CreateVolume(ctx, &input)
		switch {
		case awserr.Is(err, "IdempotentParameterMismatch"):
			return errTokenSpent
		case err != nil:
			return fmt.Errorf("creating a volume in %s: %w", *state.AvailabilityZone, err)
		case tags.Superseded(tags.FromEC2(created.Tags), state.Record):
			return errTokenSpent
		}
		id = *created.VolumeId
		return nil
	}
	snapshotLags := func(err error) bool {
		return awserr.Is(err, "InvalidSnapshot.NotFound") || awserr.Says(err, "IncorrectState", "snapshot")
	}
	vanished := func(err error) bool { return errors.Is(err, errVanished) }
	key := "the KMS key " + cmp.Or(ptr.Value(state.KmsKeyID), "of the snapshot, or the account's default one")

	err = wait.Retry(ctx, min(keyPatience, r.AWS.Propagation), key+" to be usable", vanished, func() error {
		if id != "" {
			// The volume that vanished has spent the token.
			token, id = tags.Digest(claim.ID, id), ""
		}
		err := wait.Retry(ctx, r.AWS.Propagation, "snapshot "+ptr.Value(state.SnapshotID)+" to be ready", snapshotLags, create)
		if err == nil {
			volume, err = r.awaitNew(ctx, id, create)
		}
		return err
	})
	if vanished(err) {
		return nil, fmt.Errorf("%w, which it does when it cannot use %s; no volume is left. "+
			"Check kmsKeyId, that the key is enabled and in %s, and that its policy lets the provider's credentials use it",
			errVanished, key, r.AWS.Region)
	}
	if id != "" {
		r.identify(state, id)
	}
	return volume, err
}

// awaitNew waits for a volume to be made. One that was never seen is either too new or gone
// already; repeating the request with the same token tells which. Without repeat, it has been seen.
func (r *DetachableVolume) awaitNew(ctx context.Context, id string, repeat func() error) (volume *types.Volume, err error) {
	lastSeen := time.Now()
	err = wait.Until(ctx, max(settleTimeout, r.AWS.Propagation), func() (string, error) {
		switch volume, err = r.findVolume(ctx, id); {
		case err != nil:
			return "", err
		case volume != nil:
			lastSeen, repeat = time.Now(), nil
			return readiness(volume)
		case time.Since(lastSeen) < staleness:
		case repeat == nil || errors.Is(repeat(), errTokenSpent):
			return "", errVanished
		case time.Since(lastSeen) >= r.AWS.Propagation:
			return "", fmt.Errorf("the new volume %s has not appeared; if it is encrypted, check the KMS key. "+
				"Otherwise run again, or raise ec2ops:propagationTimeoutSeconds", id)
		}
		return id + " to be visible", nil
	})
	return volume, err
}
