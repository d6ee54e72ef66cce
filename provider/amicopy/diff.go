package amicopy

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/model"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/usage"
)

// Diff compares the inputs by what they mean, and looks at what became of the image.
func (r *RetainedAmiCopy) Diff(ctx context.Context, req infer.DiffRequest[Args, State]) (infer.DiffResponse, error) {
	state, old, wanted := req.State, req.State.Args, req.Inputs
	r.announced.add(req.ID, policyOf(wanted.Retention))

	changes := diff.Inputs(ctx, old, wanted)
	for path, same := range map[string]bool{
		"sourceAmiRegion":          old.sourceRegion(state.Region) == wanted.sourceRegion(state.Region),
		"encrypted":                old.encrypts() == wanted.encrypts(),
		"kmsKeyId":                 model.SameKey(aws.ToString(old.KmsKeyID), aws.ToString(wanted.KmsKeyID)),
		"copyImageTags":            aws.ToBool(old.CopyImageTags) == aws.ToBool(wanted.CopyImageTags),
		"name":                     wanted.Name == nil,
		"deprecationTime":          minute(old.DeprecationTime).Equal(minute(wanted.DeprecationTime)),
		"deregistrationProtection": aws.ToBool(old.DeregistrationProtection) == aws.ToBool(wanted.DeregistrationProtection),
		"family":                   familyOf(ctx, old) == familyOf(ctx, wanted),
		"retention":                policyOf(old.Retention) == policyOf(wanted.Retention),
	} {
		if same && op.Known(ctx, path) {
			changes.Drop(path)
		}
	}
	forgiveUnknowable(ctx, changes, state, wanted)
	if !changes.Has("tags") && !maps.Equal(state.TagsAll, tags.Merge(r.AWS.DefaultTags, wanted.Tags)) {
		changes.Update("tagsAll")
	}
	if !changes.Replaces() {
		r.diffLive(ctx, changes, req.ID, state)
	}
	return changes.Response(state.Record), nil
}

func (args Args) sourceRegion(destination string) string {
	return cmp.Or(aws.ToString(args.SourceAmiRegion), destination)
}

func (args Args) encrypts() bool { return aws.ToBool(args.Encrypted) || args.KmsKeyID != nil }

// forgiveUnknowable lets a program fill in, once, what an import could not read. The engine
// saves the new inputs even when there is no diff, so they tell a second change from the first.
func forgiveUnknowable(ctx context.Context, changes diff.Changes, state State, wanted Args) {
	recorded := map[string]property.Value{}
	if state.SourceAmiID == state.ImageID {
		recorded["sourceAmiId"], recorded["sourceAmiRegion"] = property.New(state.ImageID), property.Value{}
	}
	if aws.ToBool(state.Imported) {
		recorded["copyImageTags"] = property.Value{}
		// Encryption may have come from the source or the account, and AWS reports no key's alias.
		if state.encrypts() && wanted.Encrypted == nil {
			recorded["encrypted"] = property.New(true)
		}
		if key := wanted.KmsKeyID; state.KmsKeyID != nil && (key == nil || strings.Contains(*key, "alias/")) {
			recorded["kmsKeyId"] = property.New(*state.KmsKeyID)
		}
	}
	for path, value := range recorded {
		before, now := op.OldInputs(ctx).Get(path).WithSecret(false), op.Inputs(ctx).Get(path).WithSecret(false)
		if !changes.Has(path) || !before.Equals(value) && !before.Equals(now) {
			continue
		}
		changes.Drop(path)
		if path == "sourceAmiId" && !before.Equals(now) {
			op.Warnf(ctx, "AWS does not know the source of %s, so sourceAmiId is taken to name it, and nothing is copied. "+
				"For a new copy, run `pulumi up --replace`", state.ImageID)
		}
	}
}

// diffLive finds what an interrupted run left behind without a word in the state: a copy that
// failed after the provider stopped waiting, or an image whose delete was cut short.
func (r *RetainedAmiCopy) diffLive(ctx context.Context, changes diff.Changes, id string, state State) {
	last := types.ImageState(state.ImageState)
	if r.AWS.Reaches(state.Record) == nil {
		switch image, err := usage.DescribeImage(ctx, r.AWS.EC2, id); {
		case err != nil:
			op.Warnf(ctx, "comparing with the recorded state only: %v", err)
		case image != nil:
			last = image.State
			if _, released := releasedAt(id, tags.FromEC2(image.Tags)); released {
				op.Infof(ctx, "%s is marked as released, so it could be pruned; an update takes it back", id)
				changes.Update("retainedImages")
			}
		case state.Unfinished == nil:
			op.Warnf(ctx, "AWS does not list %s; if it was deregistered, `pulumi up --refresh` makes a new copy", id)
		}
	}
	if failed(last) {
		changes.Update("imageState")
		changes.Replace("imageState")
	}
}

// failed reports a state from which an image never becomes available.
func failed(state types.ImageState) bool {
	switch state {
	case types.ImageStateFailed, types.ImageStateError, types.ImageStateInvalid, types.ImageStateDeregistered:
		return true
	}
	return false
}

// copying reports a state that is yet to turn into available or failed.
func copying(state types.ImageState) bool {
	return state == types.ImageStatePending || state == types.ImageStateTransient
}
