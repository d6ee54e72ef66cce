package asg

import (
	"cmp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/mirror"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/stored"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// group is the live group at one moment, with its stored data read.
type group struct {
	types.AutoScalingGroup
	name   string
	tags   map[string]string
	stored map[string]stored.Fields
	// journal is that of an unfinished rollout, or nil.
	journal *rollout.Journal
	cutoff  cutoff
}

func newGroup(live types.AutoScalingGroup) (*group, error) {
	g := &group{AutoScalingGroup: live, name: aws.ToString(live.AutoScalingGroupName), tags: map[string]string{}}
	for _, tag := range live.Tags {
		g.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return g, g.readStoredData()
}

func (g *group) deleting() bool { return aws.ToString(g.Status) != "" }

// unit is what the sizes count.
func (g *group) unit() string { return cmp.Or(aws.ToString(g.DesiredCapacityType), unitInstances) }

func (g *group) sizes() rollout.Sizes {
	return rollout.Sizes{
		Min: int(aws.ToInt32(g.MinSize)), Max: int(aws.ToInt32(g.MaxSize)), Desired: int(aws.ToInt32(g.DesiredCapacity)),
	}
}

// ownSizes are the sizes without what an unfinished rollout has borrowed.
func (g *group) ownSizes() rollout.Sizes {
	if g.journal != nil {
		return g.journal.Observe(g.sizes()).Own
	}
	return g.sizes()
}

func (g *group) suspended() []string {
	var names []string
	for _, process := range g.SuspendedProcesses {
		names = append(names, aws.ToString(process.ProcessName))
	}
	return names
}

func (g *group) overrides() rollout.Overrides {
	if g.journal == nil {
		return 0
	}
	return g.journal.Overrides
}

// ownSuspended is suspended without what an unfinished rollout has added.
func (g *group) ownSuspended() []string {
	if g.overrides().Has(rollout.SuspendRebalance) {
		return without(g.suspended(), []string{rebalanceProcess})
	}
	return g.suspended()
}

func (g *group) metrics() []string {
	var names []string
	for _, metric := range g.EnabledMetrics {
		names = append(names, aws.ToString(metric.Metric))
	}
	return names
}

func (g *group) subnets() []string {
	return strings.FieldsFunc(aws.ToString(g.VPCZoneIdentifier), func(r rune) bool { return r == ',' || r == ' ' })
}

// settings are the live ones without what an unfinished rollout has overridden.
func (g *group) settings() Settings { return withoutOverrides(g.liveSettings(), g.overrides()) }

func (g *group) liveSettings() Settings {
	settings := mirror.To[Settings](g.AutoScalingGroup)
	if settings.HealthCheckType != nil {
		settings.HealthCheckType = new(healthCheckType(strings.Split(*settings.HealthCheckType, ",")))
	}
	return settings
}

func (g *group) source() Source {
	source := mirror.To[Source](g.AutoScalingGroup)
	switch {
	case source.MixedInstancesPolicy != nil:
		return Source{MixedInstancesPolicy: source.MixedInstancesPolicy}
	case source.LaunchTemplate != nil:
		return Source{LaunchTemplate: source.LaunchTemplate}
	}
	return source
}

func (g *group) launchesFrom(source Source) bool { return diff.Equal(g.source().as(source), source) }
