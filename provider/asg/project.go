package asg

import (
	"maps"
	"slices"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/mirror"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
)

// refreshed returns the declared inputs with their live values. What the program did not
// declare is not drift, and neither is the desired capacity or what a rollout has borrowed.
func (r *RollingAsg) refreshed(g *group, hooks []AsgLifecycleHook, declared Args) Args {
	args := declared
	args.Name, args.MinSize, args.MaxSize = &g.name, g.ownSizes().Min, g.ownSizes().Max
	args.Source = g.source().as(declared.Source)
	args.Settings = diff.Only(diff.Fill(g.settings(), r.settingDefaults()), declared.Settings)
	if len(declared.VPCZoneIdentifiers) > 0 {
		args.VPCZoneIdentifiers = g.subnets()
	}
	if len(declared.AvailabilityZones) > 0 {
		args.AvailabilityZones = g.AvailabilityZones
	}
	args.LoadBalancers = among(declared.LoadBalancers, g.LoadBalancerNames)
	args.TargetGroupARNs = among(declared.TargetGroupARNs, g.TargetGroupARNs)
	args.SuspendedProcesses = among(declared.SuspendedProcesses, g.suspended())
	args.EnabledMetrics = among(declared.EnabledMetrics, g.metrics())

	args.WarmPool, args.LifecycleHooks = nil, nil
	if live := g.warmPool(); live != nil && declared.WarmPool != nil {
		args.WarmPool = new(diff.Only(*live, *declared.WarmPool))
		if diff.Equal(declared.WarmPool.InstanceReusePolicy, nil) {
			args.WarmPool.InstanceReusePolicy = nil
		}
	}
	for _, hook := range declared.LifecycleHooks {
		if live := hookNamed(hooks, hook.Name); live != nil {
			args.LifecycleHooks = append(args.LifecycleHooks, diff.Only(*live, hook))
		}
	}
	var keys []string
	for _, tag := range declared.Tags {
		keys = append(keys, tag.Key)
	}
	args.Tags = g.tagList(keys)
	return args
}

// imported returns the inputs that declare the live group, without AWS's defaults.
func (r *RollingAsg) imported(g *group, hooks []AsgLifecycleHook) Args {
	sizes, live := g.ownSizes(), g.source()
	args := Args{
		Name: &g.name, MinSize: sizes.Min, MaxSize: sizes.Max, DesiredCapacity: &sizes.Desired,
		Source:             live.as(Source{}),
		Settings:           diff.Except(g.settings(), r.settingDefaults()),
		VPCZoneIdentifiers: g.subnets(),
		LoadBalancers:      without(g.LoadBalancerNames, nil),
		TargetGroupARNs:    without(g.TargetGroupARNs, nil),
		SuspendedProcesses: g.ownSuspended(),
		EnabledMetrics:     g.metrics(),
		Tags:               g.tagList(slices.Sorted(maps.Keys(tags.Imported(g.tags, r.AWS.DefaultTags)))),
		WaitForInstances:   new(true),
	}
	if len(args.VPCZoneIdentifiers) == 0 {
		args.VPCZoneIdentifiers, args.AvailabilityZones = nil, g.AvailabilityZones
	}
	if policy := args.MixedInstancesPolicy; policy != nil {
		policy.InstancesDistribution = nilIfEmpty(diff.Except(live.distribution(), distributionDefaults))
	}
	if pool := g.warmPool(); pool != nil {
		args.WarmPool = new(diff.Except(*pool, warmPoolDefaults))
	}
	for _, hook := range hooks {
		args.LifecycleHooks = append(args.LifecycleHooks, diff.Except(hook, hookDefaults))
	}
	return args
}

// warmPool returns the pool's settings with their defaults, or nil if there is no pool to keep.
func (g *group) warmPool() *AsgWarmPool {
	if g.WarmPoolConfiguration == nil || g.WarmPoolConfiguration.Status != "" {
		return nil
	}
	return new(diff.Fill(mirror.To[AsgWarmPool](g.WarmPoolConfiguration), warmPoolDefaults))
}
