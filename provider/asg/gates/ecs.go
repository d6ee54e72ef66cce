package gates

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/check"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
)

const (
	ecsLocator = "ecs:"
	// drainAttribute marks a container instance. An attribute's name cannot hold a colon.
	drainAttribute = "ec2ops.drain"
	// mostDescribed is how many container instances or tasks one call takes.
	mostDescribed = 100

	ecsActive   = string(types.ContainerInstanceStatusActive)
	ecsDraining = string(types.ContainerInstanceStatusDraining)
)

var ecsKind = kind{
	property: "ecsCluster",
	isSet:    func(in Inputs) bool { return in.EcsCluster != nil },
	name:     func(in Inputs) string { return strings.TrimSpace("ECS cluster " + clusterRef(*in.EcsCluster).name()) },
	check: func(c *check.Checker, in *Inputs) {
		c.Matches("rollout.ecsCluster", in.EcsCluster, clusterPattern("ecs"), "the name or the ARN of an ECS cluster")
	},
	isGate: true,
	open: func(s settings) verifier {
		return &ecsCluster{
			settings: s, name: clusterRef(*s.EcsCluster).name(),
			hosts: map[string]string{}, marks: map[string]string{}, daemons: map[string]bool{},
		}
	},
	locator: func(in Inputs) string { return ecsLocator + clusterRef(*in.EcsCluster).name() },
	locate: func(locator string) (*Inputs, error) {
		if name, ok := strings.CutPrefix(locator, ecsLocator); ok {
			return &Inputs{EcsCluster: &name}, nil
		}
		return nil, nil
	},
}

// ecsCluster is the gate and the drain of an ECS cluster's container instances.
type ecsCluster struct {
	settings
	name string
	// hosts has the EC2 id of each container instance seen, by ARN.
	hosts map[string]string
	// marks has what this run wrote, by EC2 id, since reads may not show it yet. Empty is a removal.
	marks map[string]string
	// daemons says of each service seen whether it is a daemon.
	daemons map[string]bool
}

func (e *ecsCluster) Name() string   { return "ECS cluster " + e.name }
func (*ecsCluster) Reversible() bool { return true }

// find returns the container instances of those EC2 instances that are in the cluster.
func (e *ecsCluster) find(ctx context.Context, ids ...string) (map[string]types.ContainerInstance, error) {
	pages := ecs.NewListContainerInstancesPaginator(e.aws.ECS, &ecs.ListContainerInstancesInput{Cluster: &e.name})
	listed, err := cloud.All(ctx, pages, func(page *ecs.ListContainerInstancesOutput) []string { return page.ContainerInstanceArns })
	if err != nil {
		return nil, fmt.Errorf("listing the instances of %s: %w", e.Name(), err)
	}
	// The cluster may be far larger than the group, so the others are described only once.
	arns := slices.DeleteFunc(listed, func(arn string) bool { _, seen := e.hosts[arn]; return seen })
	for _, arn := range slices.Sorted(maps.Keys(e.hosts)) {
		if slices.Contains(ids, e.hosts[arn]) {
			arns = append(arns, arn)
		}
	}
	found := map[string]types.ContainerInstance{}
	for some := range slices.Chunk(arns, mostDescribed) {
		reply, err := e.aws.ECS.DescribeContainerInstances(ctx, &ecs.DescribeContainerInstancesInput{Cluster: &e.name, ContainerInstances: some})
		if err != nil {
			return nil, fmt.Errorf("reading the instances of %s: %w", e.Name(), err)
		}
		for _, instance := range reply.ContainerInstances {
			id := aws.ToString(instance.Ec2InstanceId)
			e.hosts[aws.ToString(instance.ContainerInstanceArn)] = id
			// An agent that has lost its data registers again, and its old registration lingers.
			isNewest := !aws.ToTime(instance.RegisteredAt).Before(aws.ToTime(found[id].RegisteredAt))
			if isNewest && slices.Contains(ids, id) && aws.ToString(instance.Status) != "INACTIVE" {
				found[id] = instance
			}
		}
	}
	return found, nil
}

func (e *ecsCluster) Check(ctx context.Context, instances []Instance) (map[string]Result, error) {
	found, err := e.find(ctx, idsOf(instances)...)
	if err != nil {
		return nil, err
	}
	results := map[string]Result{}
	for _, id := range idsOf(instances) {
		switch instance, registered := found[id]; {
		case !registered:
			results[id] = Result{Reason: "not registered", Detail: fmt.Sprintf("check that the user data sets ECS_CLUSTER=%s, "+
				"and that the instance profile has the policy AmazonEC2ContainerServiceforEC2Role", e.name)}
		case aws.ToString(instance.Status) != ecsActive:
			status := aws.ToString(instance.Status)
			results[id] = Result{Reason: status, Detail: aws.ToString(instance.StatusReason), Permanent: status == "REGISTRATION_FAILED"}
		case e.marks[id] != "":
			results[id] = Result{Reason: ecsDraining}
		case !instance.AgentConnected:
			results[id] = Result{Reason: "agent not connected", Detail: "see /var/log/ecs on the instance"}
		default:
			results[id] = ready
		}
	}
	return results, nil
}

func (e *ecsCluster) markOn(instance types.ContainerInstance) string {
	if mark, written := e.marks[aws.ToString(instance.Ec2InstanceId)]; written {
		return mark
	}
	for _, attribute := range instance.Attributes {
		if aws.ToString(attribute.Name) == drainAttribute {
			return aws.ToString(attribute.Value)
		}
	}
	return ""
}

func (e *ecsCluster) Started(ctx context.Context, ids []string) ([]string, error) {
	found, err := e.find(ctx, ids...)
	if err != nil && !awserr.NotFound(err) {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return e.markOn(found[id]) == "" }), nil
}

func (e *ecsCluster) Drain(ctx context.Context, id string) (Progress, error) {
	found, err := e.find(ctx, id)
	instance, registered := found[id]
	if err != nil || !registered {
		return Progress{Absent: true}, err
	}
	status := aws.ToString(instance.Status)
	switch {
	case status == ecsActive:
		if err := e.mark(ctx, instance, markOurs); err != nil {
			return Progress{}, err
		}
		err = e.setStatus(ctx, instance, types.ContainerInstanceStatusDraining)
	case status == ecsDraining && e.markOn(instance) == "":
		err = e.mark(ctx, instance, markTheirs)
	}
	if err != nil {
		return Progress{}, err
	}
	tasks, err := e.tasksOn(ctx, instance)
	switch {
	case err != nil:
		return Progress{}, err
	case len(tasks) > 0 && !instance.AgentConnected:
		return Progress{Remaining: listFew(tasks) + ", whose ECS agent is not connected"}, nil
	case len(tasks) == 0 && (status == ecsActive || status == "REGISTERING"):
		// Until ECS shows DRAINING, it may place another task.
		return Progress{Remaining: "ECS to stop placing tasks on it"}, nil
	}
	return Progress{Remaining: listFew(tasks)}, nil
}

func (e *ecsCluster) Undo(ctx context.Context, id string) error {
	found, err := e.find(ctx, id)
	if err != nil && !awserr.NotFound(err) {
		return err
	}
	instance := found[id]
	switch e.markOn(instance) {
	case "":
		return nil
	case markOurs:
		if err := e.setStatus(ctx, instance, types.ContainerInstanceStatusActive); err != nil {
			return err
		}
	}
	_, err = e.aws.ECS.DeleteAttributes(ctx, &ecs.DeleteAttributesInput{Cluster: &e.name, Attributes: drainMark(instance.ContainerInstanceArn, nil)})
	if err != nil && !awserr.NotFound(err) {
		return fmt.Errorf("removing the attribute %s from %s in %s: %w", drainAttribute, id, e.Name(), err)
	}
	e.marks[id] = ""
	return nil
}

func drainMark(target, value *string) []types.Attribute {
	id := path.Base(aws.ToString(target))
	return []types.Attribute{{Name: new(drainAttribute), Value: value, TargetType: types.TargetTypeContainerInstance, TargetId: &id}}
}

func (e *ecsCluster) mark(ctx context.Context, instance types.ContainerInstance, mark string) error {
	id := aws.ToString(instance.Ec2InstanceId)
	if e.marks[id] == mark {
		return nil
	}
	if _, err := e.aws.ECS.PutAttributes(ctx, &ecs.PutAttributesInput{Cluster: &e.name, Attributes: drainMark(instance.ContainerInstanceArn, &mark)}); err != nil {
		return fmt.Errorf("setting the attribute %s on %s in %s: %w", drainAttribute, id, e.Name(), err)
	}
	e.marks[id] = mark
	return nil
}

func (e *ecsCluster) setStatus(ctx context.Context, instance types.ContainerInstance, status types.ContainerInstanceStatus) error {
	doing := fmt.Sprintf("setting %s to %s in %s", aws.ToString(instance.Ec2InstanceId), status, e.Name())
	reply, err := e.aws.ECS.UpdateContainerInstancesState(ctx, &ecs.UpdateContainerInstancesStateInput{
		Cluster: &e.name, ContainerInstances: []string{aws.ToString(instance.ContainerInstanceArn)}, Status: status,
	})
	if err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	for _, failure := range reply.Failures {
		// These two say that the instance has just left the cluster.
		if reason := aws.ToString(failure.Reason); reason != "MISSING" && reason != "INACTIVE" {
			return fmt.Errorf("%s: ECS answered %s", doing, strings.TrimSpace(reason+" "+aws.ToString(failure.Detail)))
		}
	}
	return nil
}

func (e *ecsCluster) verify(ctx context.Context) error {
	if err := clusterRef(*e.EcsCluster).verifyLocal(e.aws); err != nil {
		return err
	}
	found, err := e.find(ctx, e.instances...)
	if err != nil {
		return err
	}
	if len(found) == 0 && len(e.instances) > 0 {
		op.Warnf(ctx, "none of the group's instances is in %s, so they are not drained there", e.Name())
	}
	const nothing = "00000000000000000000000000000000"
	api, none := e.aws.ECS, []string{nothing}
	return cmp.Or(
		permitted(api.DescribeContainerInstances(ctx, &ecs.DescribeContainerInstancesInput{Cluster: &e.name, ContainerInstances: none})),
		permitted(api.ListTasks(ctx, &ecs.ListTasksInput{Cluster: &e.name, ContainerInstance: new(nothing)})),
		permitted(api.DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: &e.name, Tasks: none})),
		permitted(api.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &e.name, Services: none})),
		permitted(api.PutAttributes(ctx, &ecs.PutAttributesInput{Cluster: &e.name, Attributes: drainMark(new(nothing), new(markOurs))})),
		permitted(api.DeleteAttributes(ctx, &ecs.DeleteAttributesInput{Cluster: &e.name, Attributes: drainMark(new(nothing), nil)})),
		permitted(api.UpdateContainerInstancesState(ctx, &ecs.UpdateContainerInstancesStateInput{
			Cluster: &e.name, ContainerInstances: none, Status: types.ContainerInstanceStatusActive,
		})),
	)
}
