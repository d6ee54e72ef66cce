package asg

import (
	"context"
	"maps"
	"slices"

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/mirror"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
)

// Read refreshes or imports the group. One that is being deleted is gone.
func (r *RollingAsg) Read(ctx context.Context, req infer.ReadRequest[Args, State]) (infer.ReadResponse[Args, State], error) {
	var none infer.ReadResponse[Args, State]
	if err := r.AWS.Reaches(req.State.Record); err != nil {
		return none, err
	}
	c := r.client(req.ID)
	g, err := c.find(ctx)
	if err != nil || g == nil || g.deleting() {
		return none, err
	}
	state, importing := req.State, req.State.Region == ""
	var hooks []AsgLifecycleHook
	if importing || len(state.LifecycleHooks) > 0 {
		if hooks, err = c.hooks(ctx); err != nil {
			return none, err
		}
	}
	if importing {
		state.Record, state.Args = r.AWS.NewRecord(g.tags[tags.ClaimKey]), r.imported(g, hooks)
		state.TagsAll = allTags(r.AWS, state.Args)
		warnOfUnmanaged(ctx, g)
	} else {
		state.Args = r.refreshed(g, hooks, state.Args)
	}
	state.TagsAll = tags.Declared(g.tags, state.TagsAll)
	op.Derives(ctx, "tagsAll", "tags")
	e := newEdit(r.AWS, g, state, state.Args)
	if err := e.resolve(ctx, g, state.TriggersKey, 0); err != nil {
		op.Warnf(ctx, "cannot tell whether group %s has stale instances: %v", g.name, err)
		e = nil
	}
	state.report(g, e)
	if importing && len(state.StaleInstanceIDs) > 0 {
		state.Rollout = new(diff.Fill(Rollout{Strategy: new(strategyNone)}, rolloutDefaults))
		op.Warnf(ctx, "group %s has stale instances, so it is imported with rollout.strategy none; "+
			"change that when you want instances replaced", g.name)
	}

	inputs := state.Args
	if !importing && req.Inputs.Name == nil {
		inputs.Name = nil
	}
	return infer.ReadResponse[Args, State]{ID: g.name, Inputs: inputs, State: state}, nil
}

// refreshed returns the declared inputs with their live values. What the program did not
// declare is not drift, and neither is the desired capacity or what a rollout has borrowed.
func (r *RollingAsg) refreshed(g *group, hooks []AsgLifecycleHook, declared Args) Args {
	args := declared
	args.Name, args.MinSize, args.MaxSize = &g.name, g.ownSizes().Min, g.ownSizes().Max
	// A hold pins the group to the last good version, which is not drift.
	if !g.held() {
		args.Source = g.source().as(declared.Source)
	}
	args.Settings = diff.Only(diff.Fill(g.settings(), settingDefaults(r.AWS)), declared.Settings)
	if len(declared.VPCZoneIdentifiers) > 0 {
		args.VPCZoneIdentifiers = g.subnets()
	}
	if len(declared.AvailabilityZones) > 0 {
		args.AvailabilityZones = g.AvailabilityZones
	}
	args.LoadBalancers = among(declared.LoadBalancers, g.LoadBalancerNames)
	args.TargetGroupARNs = among(declared.TargetGroupARNs, g.TargetGroupARNs)
	args.TrafficSources = slices.DeleteFunc(slices.Clone(declared.TrafficSources), func(source AsgTrafficSource) bool {
		return !slices.Contains(g.traffic(), source.Identifier)
	})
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
		Settings:           diff.Except(g.settings(), settingDefaults(r.AWS)),
		VPCZoneIdentifiers: g.subnets(),
		LoadBalancers:      without(g.LoadBalancerNames, nil),
		TargetGroupARNs:    without(g.TargetGroupARNs, nil),
		SuspendedProcesses: g.ownSuspended(),
		EnabledMetrics:     g.metrics(),
		Tags:               g.tagList(slices.Sorted(maps.Keys(tags.Imported(g.tags, r.AWS.DefaultTags)))),
		WaitForInstances:   new(true),
	}
	for _, source := range g.trafficSources() {
		if !slices.Contains(args.balancers(), source.Identifier) {
			args.TrafficSources = append(args.TrafficSources, source)
		}
	}
	if len(args.VPCZoneIdentifiers) == 0 {
		args.VPCZoneIdentifiers, args.AvailabilityZones = nil, g.AvailabilityZones
	}
	if policy := args.MixedInstancesPolicy; policy != nil {
		policy.InstancesDistribution = nilIfEmpty(diff.Except(live.distribution(), live.distributionDefaults()))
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
