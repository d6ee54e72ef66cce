package awssim

import (
	"cmp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

func init() {
	handle((*region).attachLoadBalancers)
	handle((*region).detachLoadBalancers)
	handle((*region).attachLoadBalancerTargetGroups)
	handle((*region).detachLoadBalancerTargetGroups)
	handle((*region).describeTargetGroups)
	handle((*region).describeTargetHealth)
	handle((*region).describeInstanceHealth)
}

// initialChecks is how long a target can be "initial". An application that needs longer to start
// is reported as unhealthy until it has.
const initialChecks = time.Minute

// balancer is a target group or a classic load balancer.
type balancer struct {
	key, name      string // the key is a target group's ARN, or a classic balancer's name
	classic, inUse bool
	targets        table[*target] // by instance id
}

type target struct {
	member   *member
	balancer *balancer
	draining bool
}

// AddTargetGroup adds a target group behind a load balancer, and returns its ARN.
func (s *Sim) AddTargetGroup(name string) string {
	return s.addBalancer(&balancer{name: name, inUse: true})
}

// AddUnusedTargetGroup adds a target group that no load balancer uses, and returns its ARN.
func (s *Sim) AddUnusedTargetGroup(name string) string { return s.addBalancer(&balancer{name: name}) }

// AddClassicBalancer adds a classic load balancer, and returns its name.
func (s *Sim) AddClassicBalancer(name string) string {
	return s.addBalancer(&balancer{name: name, classic: true, inUse: true})
}

func (s *Sim) addBalancer(b *balancer) string {
	defer s.enter()()
	r := s.home()
	if b.key = b.name; !b.classic {
		b.key = r.arn("elasticloadbalancing", "targetgroup/"+b.name+"/"+stableID("", b.name)[2:])
	}
	r.balancers.put(b.key, b)
	return b.key
}

func (m *member) targetIn(b *balancer) *target {
	for _, t := range m.targets {
		if t.balancer == b {
			return t
		}
	}
	return nil
}

func (m *member) register(b *balancer) {
	t := &target{member: m, balancer: b}
	m.targets = append(m.targets, t)
	b.targets.put(m.id, t)
}

func (t *target) deregister() {
	m := t.member
	t.draining, m.targets = true, without(m.targets, t)
	m.region.after(m.region.timing.Drain, func() {
		if t.balancer.targets.get(m.id) == t {
			t.balancer.targets.remove(m.id)
		}
	})
}

func (t *target) health() (types.TargetHealthStateEnum, types.TargetHealthReasonEnum, string) {
	switch m := t.member; {
	case t.draining:
		return "draining", "Target.DeregistrationInProgress", "Target deregistration is in progress"
	case !t.balancer.inUse:
		return "unused", "Target.NotInUse", "Target group is not configured to receive traffic from the load balancer"
	case m.state != running:
		return "unused", "Target.InvalidState", "Target is in the " + string(m.state) + " state"
	case m.applicationUp():
		return "healthy", "", ""
	case !m.ready && m.region.now.Sub(m.inServiceAt) < initialChecks:
		return "initial", "Elb.InitialHealthChecking", "Initial health checks in progress"
	}
	return "unhealthy", "Target.FailedHealthChecks", "Health checks failed"
}

func (t *target) isFailing() bool {
	state, _, _ := t.health()
	return state == types.TargetHealthStateEnumUnhealthy
}

func (g *group) attachBalancers(keys []string, classic bool) error {
	balancers, err := findEach(keys, func(key string) (*balancer, error) {
		if b := g.region.balancers.get(key); b != nil && b.classic == classic {
			return b, nil
		}
		if classic {
			return nil, invalid("Provided Load Balancers may not be valid. Please ensure they exist and try again.")
		}
		return nil, invalid("Provided Target Groups may not be valid. Please ensure they exist and try again.")
	})
	for _, b := range without(balancers, g.balancers...) {
		g.balancers = append(g.balancers, b)
		for _, m := range g.members {
			if m.lifecycle == inService {
				m.register(b)
			}
		}
	}
	return err
}

func (g *group) detachBalancers(keys []string) error {
	balancers := each(keys, g.region.balancers.get)
	if len(without(balancers, g.balancers...)) > 0 {
		return invalid("Trying to remove load balancers or Target Groups that are not part of the group")
	}
	g.balancers = without(g.balancers, balancers...)
	for _, m := range g.members {
		for _, t := range m.targets {
			if slices.Contains(balancers, t.balancer) {
				t.deregister()
			}
		}
	}
	return nil
}

func changeBalancers[Out any](r *region, name *string, keys []string, edit func(*group) error) (*Out, error) {
	if len(keys) > 10 {
		return nil, invalid("A request may name at most 10 load balancers or target groups")
	}
	return change[Out](r, name, edit)
}

func (r *region) attachLoadBalancers(in *autoscaling.AttachLoadBalancersInput) (*autoscaling.AttachLoadBalancersOutput, error) {
	return changeBalancers[autoscaling.AttachLoadBalancersOutput](r, in.AutoScalingGroupName, in.LoadBalancerNames,
		func(g *group) error { return g.attachBalancers(in.LoadBalancerNames, true) })
}

func (r *region) detachLoadBalancers(in *autoscaling.DetachLoadBalancersInput) (*autoscaling.DetachLoadBalancersOutput, error) {
	return changeBalancers[autoscaling.DetachLoadBalancersOutput](r, in.AutoScalingGroupName, in.LoadBalancerNames,
		func(g *group) error { return g.detachBalancers(in.LoadBalancerNames) })
}

func (r *region) attachLoadBalancerTargetGroups(in *autoscaling.AttachLoadBalancerTargetGroupsInput) (*autoscaling.AttachLoadBalancerTargetGroupsOutput, error) {
	return changeBalancers[autoscaling.AttachLoadBalancerTargetGroupsOutput](r, in.AutoScalingGroupName, in.TargetGroupARNs,
		func(g *group) error { return g.attachBalancers(in.TargetGroupARNs, false) })
}

func (r *region) detachLoadBalancerTargetGroups(in *autoscaling.DetachLoadBalancerTargetGroupsInput) (*autoscaling.DetachLoadBalancerTargetGroupsOutput, error) {
	return changeBalancers[autoscaling.DetachLoadBalancerTargetGroupsOutput](r, in.AutoScalingGroupName, in.TargetGroupARNs,
		func(g *group) error { return g.detachBalancers(in.TargetGroupARNs) })
}

var errNoTargetGroup = refuse("TargetGroupNotFound", "One or more target groups not found")

func (r *region) describeTargetGroups(in *elbv2.DescribeTargetGroupsInput) (*elbv2.DescribeTargetGroupsOutput, error) {
	if in.LoadBalancerArn != nil {
		return nil, notModelled("LoadBalancerArn")
	}
	found := where(r.balancers.pick(in.TargetGroupArns...), func(b *balancer) bool { return !b.classic && wanted(in.Names, b.name) })
	if len(found) < max(len(distinct(in.TargetGroupArns)), len(distinct(in.Names))) {
		return nil, errNoTargetGroup
	}
	found, next, err := page(r, found, in.Marker, in.PageSize, pageLimits{most: 400, usual: 400})
	return &elbv2.DescribeTargetGroupsOutput{NextMarker: next, TargetGroups: each(found, func(b *balancer) types.TargetGroup {
		out := types.TargetGroup{
			TargetGroupArn: &b.key, TargetGroupName: &b.name, TargetType: "instance", Protocol: "HTTP", Port: new(int32(80)),
			VpcId: &r.vpc, HealthCheckEnabled: new(true), LoadBalancerArns: []string{},
		}
		if b.inUse {
			out.LoadBalancerArns = []string{r.arn("elasticloadbalancing", "loadbalancer/app/"+b.name+"/"+stableID("", b.key)[2:])}
		}
		return out
	})}, err
}

func (b *balancer) targetIDs() []string {
	return each(b.targets.pick(), func(t *target) string { return t.member.id })
}

func (r *region) describeTargetHealth(in *elbv2.DescribeTargetHealthInput) (*elbv2.DescribeTargetHealthOutput, error) {
	b := r.balancers.get(val(in.TargetGroupArn))
	if b == nil || b.classic {
		return nil, errNoTargetGroup
	}
	ids := each(in.Targets, func(t types.TargetDescription) string { return val(t.Id) })
	if len(ids) == 0 {
		ids = b.targetIDs()
	}
	return &elbv2.DescribeTargetHealthOutput{TargetHealthDescriptions: each(ids, func(id string) types.TargetHealthDescription {
		health := &types.TargetHealth{State: "unused", Reason: "Target.NotRegistered", Description: new("Target is not registered to the target group")}
		if t := b.targets.get(id); t != nil {
			state, reason, description := t.health()
			health = &types.TargetHealth{State: state, Reason: reason, Description: optional(description)}
		}
		return types.TargetHealthDescription{Target: &types.TargetDescription{Id: &id, Port: new(int32(80))}, HealthCheckPort: new("80"), TargetHealth: health}
	})}, nil
}

func (r *region) describeInstanceHealth(in *elb.DescribeInstanceHealthInput) (*elb.DescribeInstanceHealthOutput, error) {
	b := r.balancers.get(val(in.LoadBalancerName))
	if b == nil || !b.classic {
		return nil, refuse("LoadBalancerNotFound", "There is no ACTIVE Load Balancer named '%s'", val(in.LoadBalancerName))
	}
	ids := each(in.Instances, func(i elbtypes.Instance) string { return val(i.InstanceId) })
	if len(ids) == 0 {
		ids = b.targetIDs()
	}
	states, err := findEach(ids, func(id string) (elbtypes.InstanceState, error) {
		t := b.targets.get(id)
		if t == nil {
			return elbtypes.InstanceState{}, refuse("InvalidInstance", "Could not find EC2 instance %s.", id)
		}
		health, _, description := t.health()
		state, reason := "OutOfService", "Instance"
		switch health {
		case types.TargetHealthStateEnumHealthy:
			state, reason = "InService", "N/A"
		case types.TargetHealthStateEnumInitial:
			reason = "ELB"
		}
		return elbtypes.InstanceState{InstanceId: &id, State: &state, ReasonCode: &reason, Description: new(cmp.Or(description, "N/A"))}, nil
	})
	return &elb.DescribeInstanceHealthOutput{InstanceStates: states}, err
}
