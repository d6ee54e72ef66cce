package asg

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

const targetGroupsPerCall = 20

// gates asks the balancers about each instance by its id.
type gates struct {
	aws *cloud.Session
	// used says of each target group whether a load balancer sends it traffic.
	used      map[string]bool
	balancers []balancer
}

// balancer is one balancer's verdicts: nil for a healthy instance.
type balancer struct {
	name     string
	verdicts map[string]*rollout.Gate
}

// read asks every balancer that is attached now, or that the program has just attached.
func (g *gates) read(ctx context.Context, live *group, args Args) error {
	targetGroups := without(slices.Concat(live.TargetGroupARNs, args.TargetGroupARNs), nil)
	if err := g.learnUse(ctx, targetGroups); err != nil {
		return err
	}
	var balancers []balancer
	for _, arn := range targetGroups {
		if !g.used[arn] {
			continue
		}
		b, err := g.readTargetGroup(ctx, arn)
		if err != nil {
			return fmt.Errorf("reading the health of %s: %w", b.name, err)
		}
		balancers = append(balancers, b)
	}
	for _, name := range without(slices.Concat(live.LoadBalancerNames, args.LoadBalancers), nil) {
		b, err := g.readClassic(ctx, name)
		if err != nil {
			return fmt.Errorf("reading the health of %s: %w", b.name, err)
		}
		balancers = append(balancers, b)
	}
	g.balancers = balancers
	return nil
}

func (g *gates) learnUse(ctx context.Context, arns []string) error {
	unknown := slices.DeleteFunc(slices.Clone(arns), func(arn string) bool {
		_, known := g.used[arn]
		return known
	})
	for chunk := range slices.Chunk(unknown, targetGroupsPerCall) {
		found, err := cloud.All(ctx, elbv2.NewDescribeTargetGroupsPaginator(g.aws.ELBv2, &elbv2.DescribeTargetGroupsInput{TargetGroupArns: chunk}),
			func(page *elbv2.DescribeTargetGroupsOutput) []elbv2types.TargetGroup { return page.TargetGroups })
		if err != nil {
			return fmt.Errorf("reading target groups %s: %w", strings.Join(chunk, ", "), err)
		}
		for _, arn := range chunk {
			g.used[arn] = true
		}
		for _, targetGroup := range found {
			if len(targetGroup.LoadBalancerArns) == 0 {
				g.used[aws.ToString(targetGroup.TargetGroupArn)] = false
				op.Warnf(ctx, "no load balancer uses target group %s, so it checks no health, and is not waited for",
					aws.ToString(targetGroup.TargetGroupName))
			}
		}
	}
	return nil
}

func (g *gates) readTargetGroup(ctx context.Context, arn string) (balancer, error) {
	_, path, _ := strings.Cut(arn, "targetgroup/")
	name, _, _ := strings.Cut(path, "/")
	b := balancer{"target group " + name, map[string]*rollout.Gate{}}
	found, err := g.aws.ELBv2.DescribeTargetHealth(ctx, &elbv2.DescribeTargetHealthInput{TargetGroupArn: &arn})
	if err != nil {
		return b, err
	}
	for _, target := range found.TargetHealthDescriptions {
		id, health := aws.ToString(ptr.Value(target.Target).Id), ptr.Value(target.TargetHealth)
		// An instance can be registered on several ports, and has to be healthy on all.
		if health.State != elbv2types.TargetHealthStateEnumHealthy {
			b.verdicts[id] = &rollout.Gate{Name: b.name, Reason: string(health.Reason), Detail: aws.ToString(health.Description)}
		} else if _, seen := b.verdicts[id]; !seen {
			b.verdicts[id] = nil
		}
	}
	return b, nil
}

func (g *gates) readClassic(ctx context.Context, name string) (balancer, error) {
	b := balancer{"load balancer " + name, map[string]*rollout.Gate{}}
	// Naming an instance that is not registered yet would fail the whole call.
	found, err := g.aws.ELB.DescribeInstanceHealth(ctx, &elb.DescribeInstanceHealthInput{LoadBalancerName: &name})
	if err != nil {
		return b, err
	}
	for _, instance := range found.InstanceStates {
		var verdict *rollout.Gate
		if state := aws.ToString(instance.State); state != "InService" {
			verdict = &rollout.Gate{Name: b.name, Reason: state, Detail: aws.ToString(instance.Description)}
		}
		b.verdicts[aws.ToString(instance.InstanceId)] = verdict
	}
	return b, nil
}

// first returns the first gate that the instance does not pass, or nil.
func (g *gates) first(instance types.Instance) *rollout.Gate {
	switch {
	case !inService(instance):
		return &rollout.Gate{Name: "the group to put it in service", Reason: string(instance.LifecycleState)}
	case !healthy(instance):
		return &rollout.Gate{Name: "the group's health check", Reason: aws.ToString(instance.HealthStatus)}
	}
	for _, b := range g.balancers {
		verdict, registered := b.verdicts[idOf(instance)]
		if !registered {
			return &rollout.Gate{Name: b.name, Reason: "not registered"}
		}
		if verdict != nil {
			return verdict
		}
	}
	return nil
}

// firingAlarms fails for an alarm that does not exist: a misspelt name would be no gate at all.
func firingAlarms(ctx context.Context, api cloudwatch.DescribeAlarmsAPIClient, names []string) ([]rollout.Alarm, error) {
	if len(names) == 0 {
		return nil, nil
	}
	input := &cloudwatch.DescribeAlarmsInput{
		AlarmNames: names, AlarmTypes: []cwtypes.AlarmType{cwtypes.AlarmTypeMetricAlarm, cwtypes.AlarmTypeCompositeAlarm},
	}
	alarms, err := cloud.All(ctx, cloudwatch.NewDescribeAlarmsPaginator(api, input), func(page *cloudwatch.DescribeAlarmsOutput) []cwtypes.MetricAlarm {
		for _, composite := range page.CompositeAlarms {
			page.MetricAlarms = append(page.MetricAlarms, cwtypes.MetricAlarm{
				AlarmName: composite.AlarmName, StateValue: composite.StateValue, StateReason: composite.StateReason,
				StateTransitionedTimestamp: composite.StateTransitionedTimestamp, StateUpdatedTimestamp: composite.StateUpdatedTimestamp,
			})
		}
		return page.MetricAlarms
	})
	if err != nil {
		return nil, fmt.Errorf("reading the rollout's alarms: %w", err)
	}
	var firing []rollout.Alarm
	for _, alarm := range alarms {
		name := aws.ToString(alarm.AlarmName)
		names = without(names, []string{name})
		if alarm.StateValue == cwtypes.StateValueAlarm {
			since := aws.ToTime(cmp.Or(alarm.StateTransitionedTimestamp, alarm.StateUpdatedTimestamp))
			firing = append(firing, rollout.Alarm{Name: name, Reason: aws.ToString(alarm.StateReason), Since: since})
		}
	}
	if len(names) > 0 {
		return nil, fmt.Errorf("CloudWatch has no alarm named %s; correct rollout.alarms", strings.Join(names, ", "))
	}
	return firing, nil
}
