package volume

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
)

// snapshot returns once a snapshot of the detached volume has completed. CreateSnapshot takes
// no client token, so a token in a tag on both lets the next run find the same snapshot.
func (r *DetachableVolume) snapshot(ctx context.Context, state State, volume *types.Volume) error {
	token, patience := tags.FromEC2(volume.Tags)[snapshotKey], listingLag
	if token == "" {
		token, patience = tags.NewClaim(ctx).ID, 0
		if err := r.tag(ctx, volume, map[string]string{snapshotKey: token}); err != nil {
			return err
		}
	}
	var id string
	tooMany := func(err error) bool {
		return awserr.Is(err, "SnapshotCreationPerVolumeRateExceeded", "ConcurrentSnapshotLimitExceeded")
	}
	err := wait.Retry(ctx, wait.Forever, "EBS to take another snapshot of "+state.id(), tooMany, func() (err error) {
		if id, err = r.findSnapshot(ctx, state.id(), token, patience); id == "" && err == nil {
			id, err = r.beginSnapshot(ctx, state, token)
		}
		patience = listingLag
		return err
	})
	if err == nil {
		err = r.awaitSnapshot(ctx, id)
	}
	if err != nil {
		return fmt.Errorf("taking the final snapshot of %s: %w", state.id(), err)
	}
	op.Infof(ctx, "snapshot %s holds the data of %s; to restore it, set snapshotId", id, state.id())
	return nil
}

// findSnapshot returns the snapshot that an earlier request began, if there is a sound one.
func (r *DetachableVolume) findSnapshot(ctx context.Context, volumeID, token string, patience time.Duration) (id string, err error) {
	err = wait.AtMost(ctx, patience, func() (string, error) {
		begun, err := r.AWS.Snapshots(ctx, &ec2.DescribeSnapshotsInput{OwnerIds: []string{"self"}, Filters: []types.Filter{
			tags.EC2Filter(snapshotKey, token), {Name: new("volume-id"), Values: []string{volumeID}},
		}})
		for _, snapshot := range begun {
			if snapshot.State == types.SnapshotStatePending || snapshot.State == types.SnapshotStateCompleted {
				id = *snapshot.SnapshotId
				return "", nil
			}
		}
		return "any earlier snapshot of " + volumeID + " to be listed", err
	})
	return id, err
}

func (r *DetachableVolume) beginSnapshot(ctx context.Context, state State, token string) (id string, err error) {
	created, err := r.AWS.EC2.CreateSnapshot(ctx, &ec2.CreateSnapshotInput{
		VolumeId: state.VolumeID, Description: new("Final snapshot of " + state.id()),
		TagSpecifications: []types.TagSpecification{{
			ResourceType: types.ResourceTypeSnapshot,
			Tags:         tags.ToEC2(tags.Merge(state.TagsAll, map[string]string{snapshotKey: token})),
		}},
	})
	if err != nil {
		return "", err
	}
	return *created.SnapshotId, nil
}

func (r *DetachableVolume) awaitSnapshot(ctx context.Context, id string) error {
	lastSeen := time.Now()
	return wait.Until(ctx, wait.Forever, func() (string, error) {
		found, err := r.AWS.Snapshots(ctx, &ec2.DescribeSnapshotsInput{SnapshotIds: []string{id}})
		switch {
		case err != nil && !awserr.NotFound(err):
			return "", err
		case len(found) == 0 && time.Since(lastSeen) < r.AWS.Propagation:
			return id + " to be visible", nil
		case len(found) == 0:
			return "", fmt.Errorf("%s has disappeared; run again to take another", id)
		case found[0].State == types.SnapshotStatePending:
			lastSeen = time.Now()
			return fmt.Sprintf("snapshot %s to complete (%s)", id, ptr.Value(found[0].Progress)), nil
		case found[0].State != types.SnapshotStateCompleted:
			return "", fmt.Errorf("%s ended in state %s (%s); run again to take another", id, found[0].State, ptr.Value(found[0].StateMessage))
		}
		return "", nil
	})
}
