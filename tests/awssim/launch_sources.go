package awssim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// source is what a group launches from. Exactly one field is set.
type source struct {
	plain         *types.LaunchTemplateSpecification
	mixed         *types.MixedInstancesPolicy
	configuration *string
}

var errOneSource = invalid("Valid requests must contain exactly one of LaunchTemplate, LaunchConfigurationName and MixedInstancesPolicy.")

func (g *group) source() source {
	return source{g.LaunchTemplate, g.MixedInstancesPolicy, g.LaunchConfigurationName}
}

func (s source) saveTo(g *types.AutoScalingGroup) {
	g.LaunchTemplate, g.MixedInstancesPolicy, g.LaunchConfigurationName = s.plain, s.mixed, s.configuration
}

// template returns the main template, or nil for a launch configuration.
func (s source) template() *types.LaunchTemplateSpecification {
	return cmp.Or(s.plain, val(val(s.mixed).LaunchTemplate).LaunchTemplateSpecification)
}

// overrides returns the choices for a launch, of which there is always one.
func (s source) overrides() []types.LaunchTemplateOverrides {
	if overrides := val(val(s.mixed).LaunchTemplate).Overrides; len(overrides) > 0 {
		return overrides
	}
	return make([]types.LaunchTemplateOverrides, 1)
}

// origin is what an instance was launched from, with aliases resolved.
type origin struct {
	version                     *version // nil for a launch configuration
	configuration, instanceType string
	imageOverride, weight       string
}

func (o origin) versionText() string {
	if o.version == nil {
		return ""
	}
	return strconv.FormatInt(o.version.number, 10)
}

// blueprint is an origin, and what a launch reads from it.
type blueprint struct {
	origin
	imageID, profile string
	spot             bool
}

func (r *region) findSpecified(spec *types.LaunchTemplateSpecification) (*version, error) {
	name := spec.LaunchTemplateName
	if spec.LaunchTemplateId != nil {
		name = nil
	}
	t, err := r.findTemplate(spec.LaunchTemplateId, name)
	if err != nil {
		return nil, err
	}
	return t.findVersion(cmp.Or(val(spec.Version), defaultAlias))
}

func (r *region) blueprintOf(s source, override types.LaunchTemplateOverrides) (blueprint, error) {
	if s.configuration != nil {
		c, err := r.findConfiguration(*s.configuration)
		if err != nil {
			return blueprint{}, err
		}
		return blueprint{
			origin:  origin{configuration: *s.configuration, instanceType: val(c.InstanceType)},
			imageID: val(c.ImageId), profile: val(c.IamInstanceProfile), spot: c.SpotPrice != nil,
		}, nil
	}
	v, err := r.findSpecified(cmp.Or(override.LaunchTemplateSpecification, s.template()))
	if err != nil {
		return blueprint{}, err
	}
	profile := val(v.data.IamInstanceProfile)
	return blueprint{
		origin: origin{
			version: v, imageOverride: val(override.ImageId), weight: val(override.WeightedCapacity),
			instanceType: cmp.Or(val(override.InstanceType), string(v.data.InstanceType), "m1.small"),
		},
		imageID: cmp.Or(val(override.ImageId), val(v.data.ImageId)),
		profile: cmp.Or(val(profile.Arn), val(profile.Name)),
		spot:    val(v.data.InstanceMarketOptions).MarketType == ec2types.MarketTypeSpot,
	}, nil
}

// origins returns everything that a launch from the source could now have as its origin.
func (r *region) origins(s source) []origin {
	var all []origin
	for _, override := range s.overrides() {
		if b, err := r.blueprintOf(s, override); err == nil {
			all = append(all, b.origin)
		}
	}
	return all
}

// checkBlueprint makes the checks of RunInstances, and returns the image.
func (r *region) checkBlueprint(b blueprint, launching bool) (*image, error) {
	if b.imageID == "" {
		return nil, refuse("MissingParameter", "The request must contain the parameter ImageId")
	}
	id, err := r.resolveImageID(b.imageID)
	if err != nil {
		return nil, err
	}
	img, err := r.knownImage(id)
	if err != nil {
		return nil, err
	}
	if img.state == ec2types.ImageStateDeregistered {
		return nil, imageNotFound(id)
	}
	return img, cmp.Or(img.checkAvailable(), r.checkProfile(b.profile, launching))
}

// checkSource validates a source from a request, and returns it as AWS would store it.
func (r *region) checkSource(s source) (source, error) {
	if len(where([]bool{s.plain != nil, s.mixed != nil, s.configuration != nil}, func(set bool) bool { return set })) != 1 {
		return s, errOneSource
	}
	if s.configuration != nil {
		_, err := r.findConfiguration(*s.configuration)
		return s, err
	}
	if s.template() == nil {
		return s, invalid("A mixed instances policy must specify a launch template")
	}
	if s.plain != nil {
		s.plain = convert[types.LaunchTemplateSpecification](s.plain)
	} else {
		s.mixed = withDistributionDefaults(s.mixed)
	}
	if err := r.completeSpecification(s.template()); err != nil {
		return s, err
	}
	overrides := s.overrides()
	for _, override := range overrides {
		if err := cmp.Or(r.completeSpecification(override.LaunchTemplateSpecification), checkWeight(override, overrides[0])); err != nil {
			return s, err
		}
		b, err := r.blueprintOf(s, override)
		if err == nil {
			_, err = r.checkBlueprint(b, false)
		}
		if err != nil {
			return s, invalid("You must use a valid fully-formed launch template. %v", err)
		}
		if r.authorize("ec2:RunInstances") != nil || b.profile != "" && r.authorize("iam:PassRole") != nil {
			return s, refuse("AccessDenied", "You are not authorized to use launch template: %s", b.version.template.id)
		}
	}
	return s, nil
}

func checkWeight(override, first types.LaunchTemplateOverrides) error {
	if (override.WeightedCapacity == nil) != (first.WeightedCapacity == nil) {
		return invalid("Either all instance types must have a weighted capacity, or none")
	}
	if n, err := strconv.Atoi(*cmp.Or(override.WeightedCapacity, new("1"))); err != nil || n < 1 || n > 999 {
		return invalid("WeightedCapacity must be between 1 and 999")
	}
	return nil
}

// completeSpecification fills in the id, name and version that a caller may leave out.
func (r *region) completeSpecification(spec *types.LaunchTemplateSpecification) error {
	if spec == nil {
		return nil
	}
	if (spec.LaunchTemplateId == nil) == (spec.LaunchTemplateName == nil) {
		return invalid("Valid requests must contain either launchTemplateId or LaunchTemplateName")
	}
	v, err := r.findSpecified(spec)
	if err != nil {
		return invalid("You must use a valid fully-formed launch template. %v", err)
	}
	spec.LaunchTemplateId, spec.LaunchTemplateName = &v.template.id, &v.template.name
	spec.Version = new(cmp.Or(val(spec.Version), defaultAlias))
	return nil
}

func withDistributionDefaults(policy *types.MixedInstancesPolicy) *types.MixedInstancesPolicy {
	d := &types.InstancesDistribution{
		OnDemandAllocationStrategy: new("prioritized"), OnDemandBaseCapacity: new(int32(0)),
		OnDemandPercentageAboveBaseCapacity: new(int32(100)), SpotAllocationStrategy: new("lowest-price"),
	}
	overlay(d, new(val(policy.InstancesDistribution)))
	if d.SpotInstancePools == nil && *d.SpotAllocationStrategy == "lowest-price" {
		d.SpotInstancePools = new(int32(2))
	}
	d.SpotMaxPrice = optional(val(d.SpotMaxPrice))
	policy = convert[types.MixedInstancesPolicy](policy)
	policy.InstancesDistribution = d
	return policy
}

// isPinned reports whether the source means the same thing tomorrow, as a rollback requires.
func (r *region) isPinned(s source) bool {
	if s.configuration != nil {
		return true
	}
	return !slices.ContainsFunc(s.overrides(), func(override types.LaunchTemplateOverrides) bool {
		b, err := r.blueprintOf(s, override)
		spec := cmp.Or(override.LaunchTemplateSpecification, s.template())
		return err != nil || oneOf(*spec.Version, latestAlias, defaultAlias) || strings.HasPrefix(b.imageID, ssmPrefix)
	})
}
