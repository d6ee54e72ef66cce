package amicopy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/usage"
)

const (
	// freshFor is how long an answer about an image's use is acted on before it is asked again.
	freshFor = 30 * time.Second

	triedAgain = "The family's next create, update or delete tries again"
)

// prune frees the released images that neither the policy nor anything else keeps, and returns
// those that stay. self is the resource's own image, as the operation has left it. A failure is
// only a warning; ok is false if not even the family could be read.
func (r *RetainedAmiCopy) prune(ctx context.Context, family string, self generation, p policy) (retained []AmiGeneration, ok bool) {
	released, p, err := r.candidates(ctx, family, self, p)
	if err != nil {
		op.Warnf(ctx, "nothing was pruned: %v. %s", err, triedAgain)
		return nil, false
	}
	if p != forever {
		if err := r.sweep(ctx, family); err != nil {
			op.Warnf(ctx, "%v. %s", err, triedAgain)
		}
	}

	spared := p.spares(released, time.Now())
	var holders usage.Holders
	var answeredAt time.Time
	for i, g := range released {
		if time.Since(answeredAt) > freshFor {
			if holders, err = r.holders(ctx, released[i:]); err != nil {
				op.Warnf(ctx, "cannot tell what needs the released images, so they stay: %v. %s", err, triedAgain)
			}
			answeredAt = time.Now()
		}
		if ctx.Err() != nil {
			return nil, false
		}
		switch {
		case p == forever:
			// Each had its line when it was released. Repeating them would grow with every deploy.
		case err != nil:
			op.Infof(ctx, "keeping %s: it may be in use", g.id)
		case len(holders[g.id]) > 0:
			op.Infof(ctx, "keeping %s: held by %s", g.id, summary(holders[g.id]))
		case spared[g.id] != "":
			op.Infof(ctx, "keeping %s: %s", g.id, spared[g.id])
		default:
			err := r.free(ctx, family, g)
			if err == nil {
				continue
			}
			op.Warnf(ctx, "keeping %s for now: %v. %s", g.id, err, triedAgain)
		}
		retained = append(retained, g.retained(holders))
	}
	return op.List(retained), true
}

// candidates returns the family's released images, newest first, and p made as safe as the policy
// of every other resource that has a say in them.
func (r *RetainedAmiCopy) candidates(ctx context.Context, family string, self generation, p policy) ([]generation, policy, error) {
	released, current, err := r.members(ctx, family, self.id)
	if err != nil {
		return nil, p, err
	}
	owner := tags.Owner(ctx)
	// self is not taken from the list, which may not show a tag that was written a moment ago.
	if self.released() {
		released = append(released, self)
		slices.SortFunc(released, newestFirst)
	}
	if self.released() || failed(self.State) {
		// This is a delete. A successor has a say even if it is in another family, or was deleted first.
		successors, err := r.list(ctx, tags.EC2Filter(tags.OwnerKey, owner))
		if err != nil {
			return nil, p, fmt.Errorf("looking for the successor of %s: %w", self.id, err)
		}
		current = append(current, successors...)
	}
	for _, g := range current {
		tag, declares := g.tags[retentionKey]
		predecessor := g.tags[tags.OwnerKey] == owner && g.createdAt.Before(self.createdAt)
		if safer := p.safer(parsePolicy(tag)); declares && safer != p && g.id != self.id && !predecessor {
			op.Infof(ctx, "the safer retention of %s applies too (%s)", g.id, strings.TrimPrefix(tag, tags.Format))
			p = safer
		}
	}
	return released, p, nil
}

// spares says, by id, why the policy keeps each of the released images that it does.
func (p policy) spares(newestFirst []generation, now time.Time) map[string]string {
	reasons, newer := map[string]string{}, 0
	for _, g := range newestFirst {
		switch {
		case copying(g.State):
			reasons[g.id] = "it is still being copied"
		case !failed(g.State) && newer < p.keepLast:
			newer++
			reasons[g.id] = fmt.Sprintf("keepLast is %d, and it is number %d", p.keepLast, newer)
		case p.minAgeDays > 0 && now.Sub(g.releasedAt).Hours()/24 < float64(p.minAgeDays):
			reasons[g.id] = fmt.Sprintf("minAgeDays is %d, and it was released at %s", p.minAgeDays, g.releasedAt.UTC().Format(time.RFC3339))
		}
	}
	return reasons
}

func summary(holders []string) string {
	const named = 4
	if len(holders) <= named {
		return strings.Join(holders, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(holders[:named], "; "), len(holders)-named)
}

// free deregisters an image and deletes its snapshots. They are marked first, because afterwards
// nothing else leads to one whose deletion failed.
func (r *RetainedAmiCopy) free(ctx context.Context, family string, g generation) error {
	snapshots := usage.SnapshotIDs(g.Image)
	for _, id := range snapshots {
		mark := map[string]string{familyKey: tags.Format + family, freedKey: tags.Format + id}
		if err := tags.WriteEC2(ctx, r.AWS.EC2, []string{id}, mark, nil); err != nil && !awserr.NotFound(err) {
			return err
		}
	}
	out, err := r.AWS.EC2.DeregisterImage(ctx, &ec2.DeregisterImageInput{ImageId: &g.id, DeleteAssociatedSnapshots: new(true)})
	if usage.ImageGone(err) {
		op.Infof(ctx, "%s has been deregistered already", g.id)
		return nil
	}
	if err != nil {
		return fmt.Errorf("deregistering it: %w", err)
	}
	op.Infof(ctx, "deregistered %s: nothing needs it, and retention no longer keeps it", g.id)
	for _, id := range snapshots {
		i := slices.IndexFunc(out.DeleteSnapshotResults, func(result types.DeleteSnapshotReturnCode) bool {
			return aws.ToString(result.SnapshotId) == id
		})
		var code types.SnapshotReturnCodes
		if i >= 0 {
			code = out.DeleteSnapshotResults[i].ReturnCode
		}
		switch code {
		case types.SnapshotReturnCodesSuccess:
		case types.SnapshotReturnCodesWarnSkipped:
			op.Infof(ctx, "keeping snapshot %s of %s: another image uses it", id, g.id)
		default:
			// The result gives no reason. A call of its own either works or does.
			r.deleteSnapshot(ctx, id)
		}
	}
	return nil
}

// sweep deletes the snapshots that earlier prunes meant to.
func (r *RetainedAmiCopy) sweep(ctx context.Context, family string) error {
	snapshots, err := r.AWS.Snapshots(ctx, &ec2.DescribeSnapshotsInput{
		OwnerIds: []string{"self"}, MaxResults: aws.Int32(listPage),
		Filters: []types.Filter{tags.EC2Filter(familyKey, tags.Format+family), tags.EC2Filter(freedKey, tags.Format+"*")},
	})
	if err != nil {
		return fmt.Errorf("looking for the snapshots of deregistered images: %w", err)
	}
	var marked []string
	for _, snapshot := range snapshots {
		if id := aws.ToString(snapshot.SnapshotId); tags.FromEC2(snapshot.Tags)[freedKey] == tags.Format+id {
			marked = append(marked, id)
		}
	}
	for ids := range slices.Chunk(marked, usage.FilterValues) {
		// A mark does not prove that the deregistration followed, nor that no other image uses the snapshot.
		images, err := r.list(ctx, types.Filter{Name: new("block-device-mapping.snapshot-id"), Values: ids})
		if err != nil {
			return fmt.Errorf("looking for images that use %s: %w", summary(ids), err)
		}
		for _, id := range ids {
			inUse := slices.ContainsFunc(images, func(g generation) bool { return slices.Contains(usage.SnapshotIDs(g.Image), id) })
			if !inUse && r.deleteSnapshot(ctx, id) {
				op.Infof(ctx, "deleted snapshot %s, which a deregistered image had left", id)
			}
		}
	}
	return nil
}

func (r *RetainedAmiCopy) deleteSnapshot(ctx context.Context, id string) (gone bool) {
	_, err := r.AWS.EC2.DeleteSnapshot(ctx, &ec2.DeleteSnapshotInput{SnapshotId: &id})
	if err != nil && !awserr.NotFound(err) {
		op.Warnf(ctx, "snapshot %s of a deregistered image is still there, and billed: %v. %s", id, err, triedAgain)
		return false
	}
	return true
}
