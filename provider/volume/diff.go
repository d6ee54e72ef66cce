package volume

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/model"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
)

// The properties, by what a change of them takes.
var (
	fixedKeys      = []string{"availabilityZone", "encrypted", "kmsKeyId", "snapshotId", "multiAttachEnabled"}
	shapeKeys      = []string{"size", "type", "iops", "throughput"}
	attachmentKeys = []string{"instanceId", "deviceName", "deleteOnTermination", "attachmentState"}
	optionKeys     = []string{"allowReplacement", "skipDestroy", "stopInstanceBeforeDetaching", "restartAfterDetaching", "forceDetach"}
)

// Diff plans a replacement only for a known change that the program permits. Any other change
// that would need one is planned as an update, which Update refuses.
func (r *DetachableVolume) Diff(ctx context.Context, req infer.DiffRequest[Args, State]) (infer.DiffResponse, error) {
	state, inputs := req.State, req.Inputs
	r.memory.claim(op.URN(ctx), state)
	changes := r.changes(ctx, state, inputs)

	deleteFirst := false
	if borrows(ctx, inputs) {
		if op.Known(ctx, "volumeId") && *inputs.VolumeID != state.id() {
			changes.Replace("volumeId")
			deleteFirst = true
		}
	} else if ptr.Value(inputs.AllowReplacement) {
		changes.Replace(needNewVolume(ctx, changes, state, inputs)...)
		// A borrowed volume has no tag by which its successor could know it.
		deleteFirst = !state.Owned
	}
	if !changes.Replaces() && r.AWS.Reaches(state.Record) == nil {
		if err := r.diffLive(ctx, changes, state); err != nil {
			op.Warnf(ctx, "could not look for unfinished work on %s: %v", state.id(), err)
		}
	}

	if changes.Replaces() && state.Owned {
		r.memory.notePredecessor(op.URN(ctx), state.id())
	}
	if deleteFirst && state.InstanceID != nil && !ptr.Value(state.SkipDestroy) &&
		!ptr.Value(state.StopInstanceBeforeDetaching) && !ptr.Value(inputs.StopInstanceBeforeDetaching) {
		warnOfMount(ctx, state.id(), *state.InstanceID)
	}
	response := changes.Response(state.Record)
	response.DeleteBeforeReplace = deleteFirst
	return response, nil
}

// diffLive adds what the state cannot say: the volume never came up, or a run was killed.
func (r *DetachableVolume) diffLive(ctx context.Context, changes diff.Changes, state State) error {
	stillborn := state.Owned && state.CreateTime == nil
	if len(changes) > 0 && !stillborn {
		return nil
	}
	volume, err := r.findVolume(ctx, state.id())
	if err != nil {
		return err
	}
	if stillborn && (volume == nil || volume.State == types.VolumeStateError) {
		changes["volumeId"] = p.PropertyDiff{Kind: p.UpdateReplace}
		return nil
	}
	if volume == nil {
		return nil
	}
	warnIfMoved(ctx, state, volume)
	interrupted, err := r.interrupted(ctx, state, volume)
	if interrupted {
		changes.Update("attachmentState")
	}
	return err
}

// changes compares the state with the inputs, both in the form that they have in effect.
func (r *DetachableVolume) changes(ctx context.Context, state State, inputs Args) diff.Changes {
	old, wanted := withDefaults(state.Args), withDefaults(inputs)
	if state.Owned {
		old.VolumeID = nil
	}
	// What was settled when the volume was made stays so when the program stops mentioning it.
	wanted.AvailabilityZone, wanted.Size = cmp.Or(wanted.AvailabilityZone, old.AvailabilityZone), cmp.Or(wanted.Size, old.Size)
	wanted.Encrypted, wanted.SnapshotID = cmp.Or(wanted.Encrypted, old.Encrypted), cmp.Or(wanted.SnapshotID, old.SnapshotID)
	if wanted.KmsKeyID == nil || model.SameKey(ptr.Value(old.KmsKeyID), *wanted.KmsKeyID) {
		wanted.KmsKeyID = old.KmsKeyID
	}
	if slot(ptr.Value(old.DeviceName)) == slot(ptr.Value(wanted.DeviceName)) {
		wanted.DeviceName = old.DeviceName
	}

	changes := diff.Inputs(ctx, old, wanted)
	if state.Owned && !borrows(ctx, inputs) && !changes.Has("tags") && !maps.Equal(state.TagsAll, r.allTags(inputs)) {
		changes.Update("tagsAll")
	}
	if state.DeleteOnTermination == nil && inputs.DeleteOnTermination != nil {
		changes["deleteOnTermination"] = p.PropertyDiff{Kind: p.Add}
	}
	if state.InstanceID != nil && state.AttachmentState != attached && !changes.Has("instanceId") {
		changes.Update("attachmentState")
	}
	return changes
}

// withDefaults leaves out what only repeats a default.
func withDefaults(args Args) Args {
	for _, flag := range []**bool{
		&args.MultiAttachEnabled, &args.AllowReplacement, &args.DeleteOnTermination, &args.SkipDestroy,
		&args.StopInstanceBeforeDetaching, &args.RestartAfterDetaching, &args.ForceDetach,
	} {
		if !ptr.Value(*flag) {
			*flag = nil
		}
	}
	if ptr.Value(args.OnDelete) == retain {
		args.OnDelete = nil
	}
	if ptr.Value(args.Type) == gp3 && ptr.Value(args.Iops) == baseIops {
		args.Iops = nil
	}
	if ptr.Value(args.Throughput) == baseThroughput {
		args.Throughput = nil
	}
	return args
}

// needNewVolume lists the known changes that the volume cannot take, for inputs without volumeId.
func needNewVolume(ctx context.Context, changes diff.Changes, state State, inputs Args) []string {
	if !state.Owned {
		return []string{"volumeId"}
	}
	keys := slices.DeleteFunc(slices.Clone(fixedKeys), func(key string) bool { return !changes.Has(key) || !op.Known(ctx, key) })
	// Against the declared size, so that growing a volume by hand can never get it replaced.
	if inputs.Size != nil && op.Known(ctx, "size") && *inputs.Size < ptr.Value(state.DeclaredSize) {
		keys = append(keys, "size")
	}
	return keys
}

func (r *DetachableVolume) allTags(inputs Args) map[string]string {
	return tags.Merge(r.AWS.DefaultTags, inputs.Tags)
}
