package asg

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/model"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/stored"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// The fields of the last-good tag that are about the rollout that has not succeeded yet.
const (
	triedField = "target"
	sinceField = "since"
	heldField  = "held"
)

func (g *group) held() bool { return g.stored[model.LastGoodKey].Get(heldField) != "" }

// lastGood is what the group ran before the rollout.
type lastGood struct {
	rollout.LastGood
	sources model.Sources
	// target is nil if it cannot be told, or cannot be launched any more.
	target *target
}

// findLastGood prefers what an earlier try at a rollout recorded, since by now most instances may
// run a version that never finished. Otherwise it asks the instances: under an alias, the group's
// own setting does not say.
func (e *edit) findLastGood(ctx context.Context, g *group) (good lastGood, err error) {
	recorded := g.stored[model.LastGoodKey]
	good.HeldPercent, _ = strconv.Atoi(recorded.Get(heldField))
	if good.Tried = recorded.Get(triedField) == e.attempt(); good.Tried {
		if since, err := strconv.ParseInt(recorded.Get(sinceField), 10, 64); err == nil {
			good.Since = time.UnixMilli(since)
		}
	}
	good.sources, _ = model.ParseLastGood(g.tags[model.LastGoodKey])
	runs := func(instance types.Instance) bool { return launchedFromAny(instance, good.sources) }
	if !known(good.sources) || recorded.Get(triedField) == "" && g.journal == nil && !slices.ContainsFunc(g.Instances, runs) {
		good.sources = e.runningVersion(g)
	}
	good.OtherSubnets = !e.placementBefore.equal(e.target.placement)
	if good.target, err = e.resolveLastGood(ctx, g, good); isGone(err) {
		good.Unavailable, err = "the last good version has been deleted", nil
	}

	switch {
	case err != nil || good.Unavailable != "":
	case good.target == nil && len(e.target.Images) > 0, good.target != nil && len(good.target.Images) > 0:
		good.target, good.Unavailable = nil, "an image from an SSM parameter has no last good version to return to"
	case good.target == nil || good.target.content() == e.target.content():
		good.Unavailable, good.IsTarget = "the instances ran no other version before", e.cutoff.launched == 0
	default:
		e.inventory.prepareFor(good.target)
		err = e.inventory.complete(ctx)
	}
	return good, err
}

// runningVersion is that of the last update if that rolled it out and it still runs, and else the commonest.
func (e *edit) runningVersion(g *group) model.Sources {
	active := func(instance types.Instance) bool { return lifecycleOf(instance).Active() }
	// A group that is replacing its only instance still knows what that ran.
	emptied := g.sizes().Desired > 0 && !slices.ContainsFunc(g.Instances, active)
	outdated := slices.DeleteFunc(slices.Clone(g.Instances), func(instance types.Instance) bool {
		return !active(instance) && !emptied || len(e.inventory.launchDifferences(instance, e.target)) == 0
	})
	options := e.before.options()
	if e.before.LaunchTemplate != nil && *options.Strategy != strategyNone && len(options.ReplaceInstances) == 0 && !e.retry {
		declared := slices.DeleteFunc(slices.Clone(outdated), func(instance types.Instance) bool {
			template, _ := launchedFrom(instance)
			return strconv.FormatInt(template.Version, 10) != versionOf(*e.before.LaunchTemplate)
		})
		if len(declared) > 0 {
			return commonest(declared)
		}
	}
	return commonest(outdated)
}

// resolveLastGood puts the last good versions into the source that the group had with them, so
// that a mixed instances policy gets its old overrides back too.
func (e *edit) resolveLastGood(ctx context.Context, g *group, good lastGood) (*target, error) {
	templates, sources := e.inventory.templates, good.sources
	switch {
	case sources.LaunchConfiguration != "":
		return templates.resolve(ctx, Source{LaunchConfiguration: &sources.LaunchConfiguration}, e.placementBefore, 0)
	case !known(sources) && good.OtherSubnets:
		return templates.resolve(ctx, e.target.Pinned, e.placementBefore, 0)
	case !known(sources):
		return nil, nil
	}
	// After a kill the live group is already on the new source, while the state is still old.
	for _, shape := range []Source{e.before.Source, g.source()} {
		shape, fits := shape.clone(), false
		for _, ref := range shape.refs() {
			if ref.ID == nil {
				if version, err := templates.get(ctx, *ref, 0); err == nil {
					ref.ID = version.ref.ID
				}
			}
			if version := versionIn(sources, aws.ToString(ref.ID)); version != nil {
				ref.Version, fits = version, true
			}
		}
		if fits {
			return templates.resolve(ctx, shape, e.placementBefore, 0)
		}
	}
	id := sources.Templates[0].ID
	return templates.resolve(ctx, Source{LaunchTemplate: &model.LaunchTemplateRef{ID: &id, Version: versionIn(sources, id)}}, e.placementBefore, 0)
}

// encode returns the tag for a rollout that is starting. It keeps the fields that it does not know.
func (l lastGood) encode(fields stored.Fields, attempt string, now time.Time) stored.Fields {
	if recorded, _ := model.ParseLastGood(fields.Format(model.LastGoodVersion)); !slices.Equal(recorded.Fields(), l.sources.Fields()) {
		fields = l.sources.Fields()
	}
	if !l.Since.IsZero() {
		now = l.Since
	}
	fields = fields.With(triedField, attempt).With(sinceField, strconv.FormatInt(now.UnixMilli(), 10))
	if !l.Tried {
		fields = fields.With(heldField, "")
	}
	// A hold has yet to be added.
	for len(fields.Format(model.LastGoodVersion)) > stored.LongestValue-len(" held=100") {
		fields = fields[1:]
	}
	return fields
}

func known(sources model.Sources) bool {
	return sources.LaunchConfiguration != "" || len(sources.Templates) > 0
}

func launchedFromAny(instance types.Instance, sources model.Sources) bool {
	template, configuration := launchedFrom(instance)
	return configuration != "" && configuration == sources.LaunchConfiguration || slices.Contains(sources.Templates, template)
}

func launchedFrom(instance types.Instance) (template model.TemplateVersion, configuration string) {
	if instance.LaunchTemplate == nil {
		return template, aws.ToString(instance.LaunchConfigurationName)
	}
	version, _ := strconv.ParseInt(aws.ToString(instance.LaunchTemplate.Version), 10, 64)
	return model.TemplateVersion{ID: aws.ToString(instance.LaunchTemplate.LaunchTemplateId), Version: version}, ""
}

// commonest finds what most of the instances run: a launch configuration, or else one version
// of each template, the commonest first. A tie goes to the older version.
func commonest(instances []types.Instance) (sources model.Sources) {
	type origin struct {
		model.TemplateVersion
		configuration string
	}
	counts := map[origin]int{}
	for _, instance := range instances {
		if template, configuration := launchedFrom(instance); template.Version > 0 || configuration != "" {
			counts[origin{template, configuration}]++
		}
	}
	for i, o := range slices.SortedFunc(maps.Keys(counts), func(a, b origin) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a.Version, b.Version), cmp.Compare(a.ID+a.configuration, b.ID+b.configuration))
	}) {
		if i == 0 && o.configuration != "" {
			return model.Sources{LaunchConfiguration: o.configuration}
		}
		if o.ID != "" && versionIn(sources, o.ID) == nil {
			sources.Templates = append(sources.Templates, o.TemplateVersion)
		}
	}
	return sources
}

func versionIn(sources model.Sources, templateID string) *string {
	for _, template := range sources.Templates {
		if template.ID == templateID {
			return new(strconv.FormatInt(template.Version, 10))
		}
	}
	return nil
}
