package asg

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/model"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

const longestTagValue = 256

// lastGood is what the group ran before the rollout. It is empty if that cannot be told.
type lastGood struct{ model.Sources }

// rememberLastGood keeps what an earlier try at the rollout recorded, since by now most
// instances may run a version that never finished. Otherwise it asks the instances: under an
// alias, the group's own setting does not say.
func (d *deployment) rememberLastGood(ctx context.Context, s *survey) (lastGood, error) {
	if stored, err := model.ParseLastGood(d.marks[model.LastGoodKey]); err == nil {
		good := lastGood{stored}
		if d.group.journal != nil || slices.ContainsFunc(d.group.Instances, good.runs) {
			return good, nil
		}
	}
	var outdated []types.Instance
	for _, instance := range d.group.Instances {
		if placeOf(instance) == rollout.Active && !s.target.matches(instance, "") {
			outdated = append(outdated, instance)
		}
	}
	good, value := commonest(outdated), ""
	if good.known() && len(good.LastGood()) <= longestTagValue {
		value = good.LastGood()
	}
	return good, d.mark(ctx, map[string]string{model.LastGoodKey: value})
}

func (l lastGood) known() bool { return l.LaunchConfiguration != "" || len(l.Templates) > 0 }

func (l lastGood) runs(instance types.Instance) bool {
	template, configuration := launchedFrom(instance)
	return configuration != "" && configuration == l.LaunchConfiguration || slices.Contains(l.Templates, template)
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
func commonest(instances []types.Instance) lastGood {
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
	var good lastGood
	for i, o := range slices.SortedFunc(maps.Keys(counts), func(a, b origin) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a.Version, b.Version), cmp.Compare(a.ID+a.configuration, b.ID+b.configuration))
	}) {
		if i == 0 && o.configuration != "" {
			return lastGood{model.Sources{LaunchConfiguration: o.configuration}}
		}
		if o.ID != "" && good.versionOf(o.ID) == nil {
			good.Templates = append(good.Templates, o.TemplateVersion)
		}
	}
	return good
}

func (l lastGood) versionOf(templateID string) *string {
	for _, template := range l.Templates {
		if template.ID == templateID {
			return new(strconv.FormatInt(template.Version, 10))
		}
	}
	return nil
}

// rollbackSurvey returns a survey whose target is the last good version, or why there is none.
func (d *deployment) rollbackSurvey(ctx context.Context, good lastGood, forward *survey) (_ *survey, whyNot string) {
	const ssm = "an image from an SSM parameter has no last good version to return to"
	switch {
	case !*d.options.AutoRollback:
		return nil, "rollout.autoRollback is off"
	case !good.known() && len(forward.target.Images) > 0:
		return nil, ssm
	case !good.known():
		return nil, "the instances ran no other version before"
	}
	source := d.lastGoodSource(ctx, good)
	target, err := d.resolve(ctx, source, 0)
	switch {
	case err != nil:
		return nil, op.Word(ctx, err)
	case len(target.Images) > 0:
		return nil, ssm
	case diff.Equal(target.Pinned, forward.target.Pinned):
		return nil, "the instances ran no other version before"
	}
	return &survey{aws: d.AWS, source: target.Pinned, options: d.options, target: target, details: forward.details}, ""
}

// lastGoodSource puts the last good versions into the source that the group had with them, so
// that a mixed instances policy gets its old overrides back too.
func (d *deployment) lastGoodSource(ctx context.Context, good lastGood) Source {
	if good.LaunchConfiguration != "" {
		return Source{LaunchConfiguration: &good.LaunchConfiguration}
	}
	// After a kill the live group is already on the new source, while the state is still old.
	for _, shape := range []Source{d.before.Source, d.group.source()} {
		target, err := d.resolve(ctx, shape, 0)
		if err != nil {
			continue
		}
		fits := false
		for _, ref := range target.Pinned.refs() {
			if version := good.versionOf(*ref.ID); version != nil {
				ref.Version, fits = version, true
			}
		}
		if fits {
			return target.Pinned
		}
	}
	id := good.Templates[0].ID
	return Source{LaunchTemplate: &model.LaunchTemplateRef{ID: &id, Version: good.versionOf(id)}}
}
