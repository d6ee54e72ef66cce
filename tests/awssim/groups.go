package awssim

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle((*region).createAutoScalingGroup)
	handle((*region).updateAutoScalingGroup)
	handle((*region).setDesiredCapacity)
	handle((*region).deleteAutoScalingGroup)
	handle((*region).describeAutoScalingGroups)
}

var groupName = regexp.MustCompile(`^[!-9;-~ ]{1,255}$`)

type group struct {
	// The embedded value holds the plain settings. What has behaviour is in the fields below.
	types.AutoScalingGroup
	region    *region
	journal   *journal
	visibleAt time.Time
	deleting  bool

	zones         []*zone
	members, warm []*member
	balancers     []*balancer
	hooks         table[*types.LifecycleHook]
	suspended     []string
	metrics       []string
	refreshes     []*refresh

	wakeups      map[int64]bool
	launches     int // numbers the instances
	failures     int // launches that failed since one succeeded
	retryAt      time.Time
	avoidedUntil map[*zone]time.Time
	rebalancing  int // capacity above desired while zones are evened out
}

func (g *group) name() string { return *g.AutoScalingGroupName }
func (g *group) desired() int { return int(*g.DesiredCapacity) }

func (r *region) findGroup(name *string) (*group, error) {
	if g := r.groups.get(val(name)); g != nil && r.sees(g.visibleAt) {
		return g, nil
	}
	return nil, invalid("AutoScalingGroup name not found - AutoScalingGroup '%s' not found", val(name))
}

// change applies an edit to a group that is not being deleted, and lets the group react.
func change[Out any](r *region, name *string, edit func(*group) error) (*Out, error) {
	g, err := r.findGroup(name)
	if err != nil {
		return nil, err
	}
	if g.deleting {
		return nil, invalid("AutoScalingGroup %s is pending delete.", g.name())
	}
	defer g.changed()
	return new(Out), edit(g)
}

func (r *region) createAutoScalingGroup(in *autoscaling.CreateAutoScalingGroupInput) (*autoscaling.CreateAutoScalingGroupOutput, error) {
	name := val(in.AutoScalingGroupName)
	switch existing := r.groups.get(name); {
	case in.InstanceId != nil || len(in.TrafficSources) > 0:
		return nil, notModelled("InstanceId and TrafficSources")
	case !groupName.MatchString(name):
		return nil, invalid("The group name must have 1 to 255 printable ASCII characters, and no colon")
	case existing != nil && existing.deleting:
		return nil, refuse("AlreadyExists", "AutoScalingGroup by this name already exists - A group with the name %s already exists and is pending delete", name)
	case existing != nil:
		return nil, refuse("AlreadyExists", "AutoScalingGroup by this name already exists - A group with the name %s already exists", name)
	case r.groups.len() >= 500:
		return nil, refuse("LimitExceeded", "You may not have more than 500 Auto Scaling groups")
	case in.MinSize == nil || in.MaxSize == nil:
		return nil, invalid("MinSize and MaxSize are required")
	case in.LaunchTemplate == nil && in.LaunchConfigurationName == nil && in.MixedInstancesPolicy == nil:
		return nil, errOneSource
	}
	g := &group{
		region: r, visibleAt: r.afterLag(), wakeups: map[int64]bool{}, avoidedUntil: map[*zone]time.Time{},
		AutoScalingGroup: types.AutoScalingGroup{
			AutoScalingGroupName: &name, CreatedTime: r.timestamp(), DesiredCapacity: in.MinSize, Operator: in.Operator,
			AutoScalingGroupARN:  new(r.arn("autoscaling", "autoScalingGroup:"+r.newUUID()+":autoScalingGroupName/"+name)),
			ServiceLinkedRoleARN: new("arn:aws:iam::" + r.account + ":role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"),
			DefaultCooldown:      new(int32(300)), HealthCheckType: new("EC2"), HealthCheckGracePeriod: new(int32(0)),
			TerminationPolicies: []string{"Default"}, NewInstancesProtectedFromScaleIn: new(false), VPCZoneIdentifier: new(""),
			AvailabilityZoneDistribution: &types.AvailabilityZoneDistribution{CapacityDistributionStrategy: "balanced-best-effort"},
		},
	}
	err := cmp.Or(
		g.configure(convert[autoscaling.UpdateAutoScalingGroupInput](in)),
		g.putTags(in.Tags),
		g.attachBalancers(in.LoadBalancerNames, true),
		g.attachBalancers(in.TargetGroupARNs, false),
	)
	for _, spec := range in.LifecycleHookSpecificationList {
		err = cmp.Or(err, g.putHook(&spec))
	}
	if err != nil {
		return nil, err
	}
	g.journal = cmp.Or(r.journals.get(name), &journal{})
	r.journals.put(name, g.journal)
	r.groups.put(name, g)
	g.changed()
	return &autoscaling.CreateAutoScalingGroupOutput{}, nil
}

func (r *region) updateAutoScalingGroup(in *autoscaling.UpdateAutoScalingGroupInput) (*autoscaling.UpdateAutoScalingGroupOutput, error) {
	return change[autoscaling.UpdateAutoScalingGroupOutput](r, in.AutoScalingGroupName, func(g *group) error { return g.configure(in) })
}

func (r *region) setDesiredCapacity(in *autoscaling.SetDesiredCapacityInput) (*autoscaling.SetDesiredCapacityOutput, error) {
	return change[autoscaling.SetDesiredCapacityOutput](r, in.AutoScalingGroupName, func(g *group) error {
		switch desired := val(in.DesiredCapacity); {
		case desired > *g.MaxSize:
			return invalid("New SetDesiredCapacity value %d is above max value %d for the AutoScalingGroup.", desired, *g.MaxSize)
		case desired < *g.MinSize:
			return invalid("New SetDesiredCapacity value %d is below min value %d for the AutoScalingGroup.", desired, *g.MinSize)
		default:
			g.DesiredCapacity = &desired
			return nil
		}
	})
}

// configure applies the settings that are present: all of them or, if one is wrong, none.
func (g *group) configure(in *autoscaling.UpdateAutoScalingGroupInput) error {
	next := g.AutoScalingGroup
	overlay(&next, in)
	if in.DesiredCapacity == nil {
		next.DesiredCapacity = new(min(max(*next.DesiredCapacity, *next.MinSize), *next.MaxSize))
	}
	clearSettings(&next)
	if err := checkSettings(&next); err != nil {
		return err
	}
	zones, err := g.region.placeGroup(&next, in)
	if err != nil {
		return err
	}
	if given := (source{in.LaunchTemplate, in.MixedInstancesPolicy, in.LaunchConfigurationName}); given != (source{}) {
		if f := g.activeRefresh(); f != nil && f.DesiredConfiguration != nil {
			return invalid("An active instance refresh with a desired configuration exists. All configuration options derived from the desired configuration are not available for update while the instance refresh is active.")
		}
		if given, err = g.region.checkSource(given); err != nil {
			return err
		}
		given.saveTo(&next)
		g.failures, g.retryAt = 0, time.Time{}
	}
	g.AutoScalingGroup, g.zones = next, zones
	return nil
}

// clearSettings drops the settings that hold their "remove this" value.
func clearSettings(s *types.AutoScalingGroup) {
	s.MaxInstanceLifetime, s.PlacementGroup = optional(val(s.MaxInstanceLifetime)), optional(val(s.PlacementGroup))
	if val(s.DefaultInstanceWarmup) == -1 {
		s.DefaultInstanceWarmup = nil
	}
	if p := val(s.InstanceMaintenancePolicy); val(p.MinHealthyPercentage) == -1 && val(p.MaxHealthyPercentage) == -1 {
		s.InstanceMaintenancePolicy = nil
	}
	if len(s.TerminationPolicies) == 0 {
		s.TerminationPolicies = []string{"Default"}
	}
}

func checkSettings(s *types.AutoScalingGroup) error {
	lifetime := val(s.MaxInstanceLifetime)
	switch {
	case *s.MinSize < 0 || *s.MaxSize < *s.MinSize:
		return invalid("Max bound, %d, must be greater than or equal to min bound, %d", *s.MaxSize, *s.MinSize)
	case *s.DesiredCapacity < *s.MinSize || *s.DesiredCapacity > *s.MaxSize:
		return invalid("Desired capacity:%d must be between the specified min size:%d and max size:%d", *s.DesiredCapacity, *s.MinSize, *s.MaxSize)
	case len(without(strings.Split(*s.HealthCheckType, ","), "EC2", "EBS", "ELB", "VPC_LATTICE")) > 0:
		return invalid("The health check type '%s' is not valid", *s.HealthCheckType)
	case lifetime != 0 && (lifetime < 86400 || lifetime > 31536000):
		return invalid("maxInstanceLifetime must be 0, or between 86400 and 31536000 seconds")
	}
	for _, policy := range s.TerminationPolicies {
		if !strings.HasPrefix(policy, "arn:") && !oneOf(policy, "Default", "AllocationStrategy", "ClosestToNextInstanceHour",
			"NewestInstance", "OldestInstance", "OldestLaunchConfiguration", "OldestLaunchTemplate") {
			return invalid("The termination policy '%s' is not valid", policy)
		}
	}
	if p := s.InstanceMaintenancePolicy; p != nil {
		if p.MinHealthyPercentage == nil || p.MaxHealthyPercentage == nil {
			return invalid("Both MinHealthyPercentage and MaxHealthyPercentage must be specified")
		}
		return checkHealthyRange(*p.MinHealthyPercentage, *p.MaxHealthyPercentage)
	}
	return nil
}

func checkHealthyRange(least, most int32) error {
	if least < 0 || least > 100 || most < 100 || most > 200 || most-least > 100 {
		return invalid("MinHealthyPercentage must be 0 to 100 and MaxHealthyPercentage 100 to 200, at most 100 apart")
	}
	return nil
}

// placeGroup returns the zones that the settings name, and writes them back in every notation.
func (r *region) placeGroup(s *types.AutoScalingGroup, in *autoscaling.UpdateAutoScalingGroupInput) ([]*zone, error) {
	asked := slices.Concat(in.AvailabilityZones, in.AvailabilityZoneIds)
	keys, kind := asked, "Availability Zone"
	if subnets := val(s.VPCZoneIdentifier); subnets != "" {
		keys, kind = strings.Split(subnets, ","), "subnet ID"
	} else if len(keys) == 0 {
		keys = s.AvailabilityZones
	}
	if len(keys) == 0 {
		return nil, invalid("At least one Availability Zone or VPC Subnet is required.")
	}
	zones, err := findEach(keys, func(key string) (*zone, error) {
		if z := r.findZone(strings.TrimSpace(key)); z != nil {
			return z, nil
		}
		return nil, invalid("The %s '%s' does not exist", kind, key)
	})
	if err != nil {
		return nil, err
	}
	if named := each(asked, r.findZone); len(named) > 0 && len(without(named, zones...))+len(without(zones, named...)) > 0 {
		return nil, invalid("The availability zones of the specified subnets and the Auto Scaling group do not match")
	}
	s.AvailabilityZones = each(zones, func(z *zone) string { return z.name })
	s.AvailabilityZoneIds = each(zones, func(z *zone) string { return z.id })
	return zones, nil
}

func (r *region) deleteAutoScalingGroup(in *autoscaling.DeleteAutoScalingGroupInput) (*autoscaling.DeleteAutoScalingGroupOutput, error) {
	g, err := r.findGroup(in.AutoScalingGroupName)
	if err != nil {
		return nil, err
	}
	force := val(in.ForceDelete)
	switch {
	case g.DeletionProtection == "prevent-all-deletion", g.DeletionProtection == "prevent-force-deletion" && force:
		return nil, invalid("The Auto Scaling group %s cannot be deleted, because its deletion protection is %s", g.name(), g.DeletionProtection)
	case force || g.deleting:
	case slices.ContainsFunc(g.members, (*member).isLeaving), g.activeRefresh() != nil:
		return nil, refuse("ScalingActivityInProgress", "You cannot delete an AutoScalingGroup while there are scaling activities in progress for that group.")
	case len(g.members) > 0:
		return nil, refuse("ResourceInUse", "You cannot delete an AutoScalingGroup while there are instances or pending Spot instance request(s) still in the group.")
	case g.WarmPoolConfiguration != nil:
		return nil, refuse("ResourceInUse", "You cannot delete an AutoScalingGroup while it has a warm pool.")
	}
	g.deleting, g.Status = true, new("Delete in progress")
	g.MinSize, g.MaxSize, g.DesiredCapacity = new(int32(0)), new(int32(0)), new(int32(0))
	g.changed()
	return &autoscaling.DeleteAutoScalingGroupOutput{}, nil
}

func (r *region) describeAutoScalingGroups(in *autoscaling.DescribeAutoScalingGroupsInput) (*autoscaling.DescribeAutoScalingGroupsOutput, error) {
	if len(in.AutoScalingGroupNames) > max(50, int(val(in.MaxRecords))) {
		return nil, invalid("The number of group names exceeds the limit of 50")
	}
	groups, err := filters[*group]{}.apply(
		each(in.Filters, func(f types.Filter) ec2types.Filter { return ec2types.Filter{Name: f.Name, Values: f.Values} }),
		where(r.groups.pick(in.AutoScalingGroupNames...), func(g *group) bool { return r.sees(g.visibleAt) }),
	)
	if err != nil {
		return nil, err
	}
	groups, next, err := page(r, groups, in.NextToken, in.MaxRecords, pageLimits{most: 100, usual: 50})
	return &autoscaling.DescribeAutoScalingGroupsOutput{NextToken: next, AutoScalingGroups: each(groups, func(g *group) types.AutoScalingGroup {
		return g.describe(in.IncludeInstances == nil || *in.IncludeInstances)
	})}, err
}

func (g *group) describe(withInstances bool) types.AutoScalingGroup {
	out := g.AutoScalingGroup
	if withInstances {
		out.Instances = each(g.members, (*member).describe)
	}
	out.SuspendedProcesses = each(g.suspended, func(name string) types.SuspendedProcess {
		return types.SuspendedProcess{ProcessName: &name, SuspensionReason: new("User suspended")}
	})
	out.EnabledMetrics = each(g.metrics, func(name string) types.EnabledMetric {
		return types.EnabledMetric{Metric: &name, Granularity: new("1Minute")}
	})
	for _, b := range g.balancers {
		kind, names := "elbv2", &out.TargetGroupARNs
		if b.classic {
			kind, names = "elb", &out.LoadBalancerNames
		}
		*names = append(*names, b.key)
		out.TrafficSources = append(out.TrafficSources, types.TrafficSourceIdentifier{Identifier: &b.key, Type: &kind})
	}
	if g.WarmPoolConfiguration != nil {
		out.WarmPoolSize = new(int32(len(g.warm)))
	}
	return out
}
