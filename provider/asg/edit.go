package asg

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/model"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
)

// edit is the way from a group's state to the program's inputs, worked out against the live group.
// Diff, preview and update all start from one, so they agree on what is to be done.
type edit struct {
	aws *cloud.Session
	// before also has what an unfinished update added, and args what the program leaves to others.
	before, args Args
	options      Rollout
	tagsBefore   map[string]string
	pending      pending
	// creating says that the group is new, and retry that an earlier try did not finish.
	creating, retry bool

	inventory       *inventory
	target          *target
	placementBefore placement
	cutoff          cutoff
	lastGood        lastGood
}

// newEdit makes no call. Its target matches no instance.
func newEdit(session *cloud.Session, g *group, state State, args Args) *edit {
	e := &edit{
		aws: session, args: args, options: args.options(), tagsBefore: tags.Merge(state.TagsAll),
		pending: decodePending(g.stored[pendingKey]), creating: isBeingCreated(g),
		inventory: newInventory(session), target: &target{}, placementBefore: placementOf(state.Args), cutoff: g.cutoff,
	}
	e.retry = state.Unfinished != nil || len(g.stored[pendingKey]) > 0
	if g.held() {
		// A hold has put the last good distribution back, which the state does not show.
		e.pending.add(kindDistribution, fieldsSet(new(g.source()).distribution())...)
	}
	e.before = e.pending.widen(state.Args, g, settingDefaults(session))
	e.args.Source = args.withImagesOf(g.source(), state.Source)
	e.inventory.members = g.Instances
	for _, key := range e.pending.matching(kindTag, slices.Collect(maps.Keys(g.tags))) {
		e.tagsBefore[key] = g.tags[key]
	}
	return e
}

// resolve finds out what the program would launch, and how the instances differ from that. It
// waits up to lag for a template that EC2 does not show yet.
func (e *edit) resolve(ctx context.Context, g *group, triggersKey *string, lag time.Duration) error {
	wanted, err := e.resolvePlacement(ctx, g)
	if err != nil {
		return err
	}
	if e.target, err = e.inventory.templates.resolve(ctx, e.args.Source, wanted, lag); err != nil {
		return err
	}
	moving := !wanted.equal(g.placement()) || !wanted.equal(e.placementBefore) || e.pending.has(kindPlacement, "")
	e.inventory.withDetails = moving && len(wanted.Subnets) > 0 || e.cutoff.launched > 0 || e.before.overridesImage()
	e.inventory.prepareFor(e.target)
	if err := e.inventory.read(ctx, g); err != nil {
		return err
	}
	if err := e.moveCutoff(ctx, triggersKey); err != nil {
		return err
	}
	e.lastGood, err = e.findLastGood(ctx, g)
	return err
}

// resolvePlacement returns where the group is to launch. Zones that it already has stay as they
// are, whatever subnets stand for them.
func (e *edit) resolvePlacement(ctx context.Context, g *group) (placement, error) {
	wanted, live := placementOf(e.args), g.placement()
	pending := e.pending.has(kindPlacement, "")
	standsFor := func(p placement) bool {
		return !pending && len(p.Subnets) == 0 && (len(p.Zones) == 0 || slices.Equal(p.Zones, slices.Sorted(slices.Values(g.AvailabilityZones))))
	}
	unchanged := wanted.equal(e.placementBefore)
	if standsFor(e.placementBefore) || !e.placementBefore.declared() {
		e.placementBefore = live
	}
	if unchanged && standsFor(wanted) {
		return live, nil
	}
	wanted, err := wanted.orAllZones(ctx, e.aws)
	if err != nil {
		return wanted, err
	}
	return wanted.reachableFrom(ctx, e.aws, live)
}

// moveCutoff makes every instance stale if the triggers have changed, or skipMatching asks for it.
func (e *edit) moveCutoff(ctx context.Context, key *string) error {
	acted := e.cutoff.triggers
	e.cutoff.triggers = triggersDigest(e.options.Triggers, key)
	triggered := e.cutoff.triggers != "" && acted != e.cutoff.triggers && acted != triggersDigest(e.options.Triggers, nil)
	everything := !*e.options.SkipMatching && len(e.options.ReplaceInstances) == 0 && e.cutoff.launched == 0 &&
		(*e.before.options().SkipMatching || len(e.staleIDs()) > 0)
	if !triggered && !everything || *e.options.Strategy == strategyNone {
		return nil
	}
	e.inventory.withDetails = true
	if err := e.inventory.complete(ctx); err != nil {
		return err
	}
	for id := range e.inventory.details {
		e.cutoff.launched = max(e.cutoff.launched, e.inventory.launchedAt(id))
	}
	return nil
}

// differences says why an instance is stale, or is empty.
func (e *edit) differences(instance types.Instance) []string {
	found := e.inventory.differences(instance, e.target)
	if len(found) == 0 && e.beforeCutoff(idOf(instance)) {
		return []string{"triggers"}
	}
	return found
}

// digest identifies what is being rolled out, by version numbers.
func (e *edit) digest() string {
	// The digest is stored, so an input that is newer than the format must not change it by being absent.
	text, _ := json.Marshal(e.target)
	return tags.Digest(json.RawMessage(bytes.ReplaceAll(text, []byte(`,"ImageID":null`), nil)), e.cutoff.launched, e.options.ReplaceInstances)[:12]
}

// attempt identifies it by content, so that a new description does not make a failed version new.
func (e *edit) attempt() string { return tags.Digest(e.target.content(), e.cutoff.launched)[:12] }

// wantedTags propagates a default tag unless a template gives the instances its own value, which the group's would beat.
func (e *edit) wantedTags() map[string]tag { return wantedTags(e.aws, e.args, e.target.instanceTags()) }

// record returns the pending tag for this edit, and whether it is worth writing.
func (e *edit) record(state State) (_ pending, needed bool) {
	p := e.pending
	p.digests, p.drains = slices.Clone(p.digests), union(p.drains, e.options.Locators())
	if e.creating {
		return p, false
	}
	tagsAfter := allTags(e.aws, e.args)
	p.record(state.Args, e.args, state.TagsAll, tagsAfter)
	// A change of the source shows on the group itself, and the other three do not reach it.
	reaching := func(args Args) Args {
		args.Source, args.Name, args.Rollout, args.WaitForInstances, args.ForceDelete = Source{}, nil, nil, nil, nil
		return args
	}
	return p, len(p.digests)+len(p.drains) > 0 || !diff.Equal(reaching(state.Args), reaching(e.args)) || !diff.Equal(state.TagsAll, tagsAfter)
}

// spareTags is how many tags the group has room for once its declared ones are written.
func (e *edit) spareTags(g *group) int {
	set, remove := tags.Delta(g.tagsByKey(), tagsOf(e.tagsBefore, true), e.wantedTags())
	count := len(g.tags) - len(remove)
	for key := range set {
		if _, present := g.tags[key]; !present {
			count++
		}
	}
	return mostTags - count
}

// obstacles are what forbids a rollout, beyond what the planner can see.
func (e *edit) obstacles(g *group, state State) []string {
	needed := []string{model.LastGoodKey, journalKey}
	if _, pending := e.record(state); pending {
		needed = append(needed, pendingKey)
	}
	if e.cutoff != (cutoff{}) {
		needed = append(needed, cutoffKey)
	}
	// The tags of a rollout are written before the declared ones are removed.
	spare := min(e.spareTags(g), mostTags-len(g.tags))
	if short := len(without(needed, slices.Collect(maps.Keys(g.tags)))) - spare; short > 0 {
		return []string{fmt.Sprintf("it has too many of its %d tags in use to record a rollout in them; remove %d", mostTags, short)}
	}
	return nil
}

var metadataKeyPattern = regexp.MustCompile(`^[A-Za-z0-9+\-=.,_:@]+$`)

// refusal is why the edit must not be applied at all, or nil.
func (e *edit) refusal(g *group) error {
	if short := -e.spareTags(g); short > 0 {
		return fmt.Errorf("it would have %d tags more than the %d that AWS allows", short, mostTags)
	}
	if e.options.HoldAtPercent != nil && len(e.target.Images) > 0 && len(g.Instances) > 0 {
		return errors.New("rollout.holdAtPercent cannot hold an image from an SSM parameter, which may change at any time; name the image, or remove the hold")
	}
	if live, wanted := g.unit(), aws.ToString(e.wantedSettings(g).DesiredCapacityType); live != wanted && len(g.Instances) > 0 {
		return fmt.Errorf("its sizes count %s, and AWS would scale it in or out at once if they counted %s. "+
			"Give the group a new name, which replaces it, or scale it to 0 first", live, wanted)
	}
	if !e.target.tagsInMetadata() && (e.lastGood.target == nil || !e.lastGood.target.tagsInMetadata()) {
		return nil
	}
	live := g.tagsByKey()
	for key := range e.tagsBefore {
		delete(live, key)
	}
	all := tags.Merge(live, e.wantedTags())
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if all[key].propagate && (!metadataKeyPattern.MatchString(key) || slices.Contains([]string{".", "..", "_index"}, key)) {
			return fmt.Errorf("EC2 would refuse every launch: the launch template, or the version to roll back to, puts tags in the instance's "+
				"metadata, where the key %q is not allowed. Rename the tag, or set its propagateAtLaunch to false", key)
		}
	}
	return nil
}

// wantedSettings are those that the group is to have, apart from what a rollout overrides.
func (e *edit) wantedSettings(g *group) Settings {
	defaults := settingDefaults(e.aws)
	return diff.Fill(diff.Fill(diff.Reset(e.before.Settings, e.args.Settings, defaults), g.settings()), defaults)
}

// wantedSuspended are the processes that the group is to have suspended, apart from what a rollout overrides.
func (e *edit) wantedSuspended(g *group) []string {
	return union(without(g.ownSuspended(), e.before.SuspendedProcesses), e.args.SuspendedProcesses)
}

func (e *edit) launchChanged(g *group) bool {
	return !g.launchesFrom(e.args.Source) || !diff.Equal(e.before.distribution(), e.args.distribution()) ||
		e.target.placement.declared() && !e.target.placement.equal(g.placement()) ||
		aws.ToString(e.wantedSettings(g).DesiredCapacityType) != g.unit()
}
