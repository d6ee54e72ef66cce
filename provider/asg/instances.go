package asg

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/mirror"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

func (g *group) facts() ([]AsgInstance, AsgInstanceCounts) {
	facts := []AsgInstance{}
	var counts AsgInstanceCounts
	tally := func(count *int, holds bool) {
		if holds {
			*count++
		}
	}
	for _, instance := range g.Instances {
		fact := mirror.To[AsgInstance](instance)
		if instance.LaunchTemplate != nil {
			fact.LaunchTemplateVersion = instance.LaunchTemplate.Version
		}
		facts = append(facts, fact)
		tally(&counts.Healthy, healthy(instance))
		tally(&counts.Unhealthy, !healthy(instance))
		tally(&counts.InService, inService(instance))
		tally(&counts.Viable, inService(instance) && healthy(instance))
		tally(&counts.Pending, strings.HasPrefix(fact.LifecycleState, "Pending"))
		tally(&counts.Terminating, strings.HasPrefix(fact.LifecycleState, "Terminating"))
	}
	slices.SortFunc(facts, func(a, b AsgInstance) int { return cmp.Compare(a.InstanceID, b.InstanceID) })
	return facts, counts
}

func idOf(instance types.Instance) string { return aws.ToString(instance.InstanceId) }

func healthy(instance types.Instance) bool {
	return strings.EqualFold(aws.ToString(instance.HealthStatus), "Healthy")
}

func inService(instance types.Instance) bool {
	return instance.LifecycleState == types.LifecycleStateInService
}

// retained instances stay until somebody terminates them, so they are never waited for.
func retained(instance types.Instance) bool {
	return strings.HasSuffix(string(instance.LifecycleState), ":Retained")
}

func lifecycleOf(instance types.Instance) rollout.Lifecycle {
	switch state := string(instance.LifecycleState); {
	case inService(instance):
		return rollout.InService
	case strings.Contains(state, "Terminat") || strings.HasPrefix(state, "Detach"):
		return rollout.Terminating
	case strings.HasPrefix(state, "Warmed:"):
		return rollout.Warm
	case strings.HasSuffix(state, "Standby"):
		return rollout.Standby
	case instance.LifecycleState == types.LifecycleStatePendingWait:
		return rollout.PendingHook
	}
	return rollout.Pending
}
