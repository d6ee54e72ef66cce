package amicopy

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
	"github.com/ec2ops/pulumi-ec2ops/provider/usage"
)

// sourceLag is how long a source may stay unseen. It is short, since a typo is the likelier cause.
const sourceLag = 30 * time.Second

var notInName = regexp.MustCompile(`[^` + nameCharacters + `]+`)

// Create makes a new generation, or finishes the one that an interrupted run began.
func (r *RetainedAmiCopy) Create(ctx context.Context, req infer.CreateRequest[Args]) (infer.CreateResponse[State], error) {
	args := req.Inputs
	if args.Name == nil {
		args.Name = new(notInName.ReplaceAllString(req.Name, "-"))
	}
	claim := tags.NewClaim(ctx, args.SourceAmiID, args.sourceRegion(r.AWS.Region), args.encrypts(), args.KmsKeyID,
		aws.ToBool(args.CopyImageTags), args.Name)
	state := State{Record: r.AWS.NewRecord(claim.ID), SnapshotIDs: []string{}, RetainedImages: []AmiGeneration{}}
	r.declare(ctx, &state, args)
	if err := checkDeprecation(ctx, args.DeprecationTime); err != nil {
		return infer.CreateResponse[State]{}, err
	}
	if req.DryRun {
		op.MayChange(ctx, "imageId", "arn", "imageName", "imageState", "snapshotIds", "retainedImages", "claim")
		return infer.CreateResponse[State]{Output: state}, nil
	}

	id, err := r.start(ctx, claim, state)
	if err != nil {
		return infer.CreateResponse[State]{}, err
	}
	r.observe(&state, types.Image{ImageId: &id, State: types.ImageStatePending})
	err = state.Finish(ctx, r.converge(ctx, &state, args))
	return infer.CreateResponse[State]{ID: id, Output: state}, err
}

// start returns the id of a copy that carries the claim.
func (r *RetainedAmiCopy) start(ctx context.Context, claim tags.Claim, state State) (string, error) {
	id, earlier, err := r.adopt(ctx, claim)
	if id != "" || err != nil {
		return id, err
	}
	input, err := r.copyInput(ctx, claim, state)
	if err != nil {
		return "", err
	}

	// A copy that a killed run began seconds ago may not be listed yet. That run saw the same
	// earlier generations and so sent the same token, which AWS now refuses under a new name.
	input.ClientToken = new(tags.Digest(claim.Owner, claim.Creating, earlier, time.Now().Truncate(time.Hour).Unix()))
	id, err = r.copyImage(ctx, input)
	if !awserr.Is(err, "IdempotentParameterMismatch") {
		return id, err
	}
	err = wait.Until(ctx, r.lag(), func() (pending string, err error) {
		if id, _, err = r.adopt(ctx, claim); id == "" {
			pending = "the copy that an earlier run began to be listed"
		}
		return pending, err
	})
	if !wait.TimedOut(err) {
		return id, err
	}
	// That copy has been made and deregistered since.
	input.ClientToken = new(tags.Digest(claim.ID))
	return r.copyImage(ctx, input)
}

// adopt claims the copy that an earlier try at this Create began, if there is one. It also
// returns the ids of all of the resource's generations.
func (r *RetainedAmiCopy) adopt(ctx context.Context, claim tags.Claim) (adopted string, all []string, err error) {
	generations, err := r.list(ctx, tags.EC2Filter(tags.OwnerKey, claim.Owner))
	if err != nil {
		return "", nil, fmt.Errorf("looking for a copy that an earlier run began: %w", err)
	}
	for _, g := range generations {
		all = append(all, g.id)
		switch {
		case !claim.Adopts(g.tags) || g.released():
		case failed(g.State):
			// No state may know of it, and then nothing else would ever release it.
			op.Warnf(ctx, "an earlier copy, %s, failed (%s); making another", g.id, reason(g.Image))
			err = r.writeTags(ctx, g.id, map[string]string{releasedKey: releaseTag(g.id, time.Now())})
		case adopted == "":
			op.Infof(ctx, "continuing with %s, the copy that an earlier run began", g.id)
			adopted, err = g.id, r.writeTags(ctx, g.id, claim.Tags())
		}
		if err != nil {
			return "", nil, err
		}
	}
	slices.Sort(all)
	return adopted, all, nil
}

func (r *RetainedAmiCopy) copyInput(ctx context.Context, claim tags.Claim, state State) (*ec2.CopyImageInput, error) {
	region := state.sourceRegion(r.AWS.Region)
	source, err := r.awaitSource(ctx, state.SourceAmiID, region)
	if err != nil {
		return nil, err
	}
	// AWS's own CopyImageTags would bring along the books of the source, if that is a generation too.
	var inherited map[string]string
	if aws.ToBool(state.CopyImageTags) {
		inherited = tags.Imported(tags.FromEC2(source.Tags), nil)
	}
	input := &ec2.CopyImageInput{
		SourceImageId: &state.SourceAmiID, SourceRegion: &region, KmsKeyId: state.KmsKeyID,
		Name: new(tags.Name(*state.Name, longestName, claim.ID)), Description: state.Description,
		TagSpecifications: []types.TagSpecification{
			{ResourceType: types.ResourceTypeImage, Tags: tags.ToEC2(tags.Merge(inherited, r.imageTags(ctx, state.Args), claim.Tags()))},
			{ResourceType: types.ResourceTypeSnapshot, Tags: tags.ToEC2(r.snapshotTags(ctx, state.Args))},
		},
	}
	if state.encrypts() {
		input.Encrypted = new(true)
	}
	return input, nil
}

func (r *RetainedAmiCopy) awaitSource(ctx context.Context, id, region string) (*types.Image, error) {
	source, err := r.await(ctx, id, min(sourceLag, r.AWS.Propagation), func(o *ec2.Options) { o.Region = region })
	switch {
	case err != nil:
		return nil, fmt.Errorf("looking for the source in %s: %w", region, err)
	case source == nil:
		return nil, fmt.Errorf("account %s sees no image %s in %s, so nothing was copied; check sourceAmiId and "+
			"sourceAmiRegion, and that another account's image is shared with this one", r.AWS.AccountID, id, region)
	case source.State != types.ImageStateAvailable:
		return nil, fmt.Errorf("the source %s in %s is %s, so nothing was copied; name an available image in sourceAmiId", id, region, source.State)
	}
	return source, nil
}

func (r *RetainedAmiCopy) copyImage(ctx context.Context, input *ec2.CopyImageInput) (id string, err error) {
	// The source has been seen, so not finding it is lag.
	passes := func(err error) bool { return awserr.NotFound(err) || awserr.Is(err, "ResourceLimitExceeded") }
	err = wait.Retry(ctx, r.AWS.Propagation, "AWS to accept the copy", passes, func() error {
		out, err := r.AWS.EC2.CopyImage(ctx, input)
		if err == nil {
			id = aws.ToString(out.ImageId)
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("copying %s from %s: %w", *input.SourceImageId, *input.SourceRegion, err)
	}
	return id, nil
}

// await returns the image once it is no longer being made, or nil if it goes unseen for lag.
func (r *RetainedAmiCopy) await(ctx context.Context, id string, lag time.Duration, options ...func(*ec2.Options)) (image *types.Image, err error) {
	lastSeen := time.Now()
	err = wait.Until(ctx, wait.Forever, func() (string, error) {
		switch image, err = usage.DescribeImage(ctx, r.AWS.EC2, id, options...); {
		case err != nil:
			return "", err
		case image == nil && time.Since(lastSeen) < lag:
			return "AWS to list " + id, nil
		case image == nil || !copying(image.State):
			return "", nil
		}
		lastSeen = time.Now()
		return id + " to become available" + r.progress(ctx, *image, options), nil
	})
	return image, err
}

// progress words how far the copy has come. It is only for show, so it never fails. A pending image
// may not name its snapshots yet, hence the search by family.
func (r *RetainedAmiCopy) progress(ctx context.Context, image types.Image, options []func(*ec2.Options)) (text string) {
	out, err := r.AWS.EC2.DescribeSnapshots(ctx, &ec2.DescribeSnapshotsInput{OwnerIds: []string{"self"}, Filters: []types.Filter{
		tags.EC2Filter(familyKey, tags.FromEC2(image.Tags)[familyKey]), {Name: new("status"), Values: []string{"pending"}},
	}}, options...)
	if err != nil {
		return ""
	}
	for _, snapshot := range out.Snapshots {
		if done := aws.ToString(snapshot.Progress); done != "" {
			text += fmt.Sprintf(", %s at %s", aws.ToString(snapshot.SnapshotId), done)
		}
	}
	return text
}

func reason(image types.Image) string {
	if image.StateReason == nil {
		return "AWS gives no reason"
	}
	return aws.ToString(image.StateReason.Message)
}
