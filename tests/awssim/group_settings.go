package awssim

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

func init() {
	handle((*region).createOrUpdateGroupTags)
	handle((*region).deleteGroupTags)
	handle((*region).suspendProcesses)
	handle((*region).resumeProcesses)
	handle((*region).enableMetricsCollection)
	handle((*region).disableMetricsCollection)
}

var (
	allProcesses = []string{
		"Launch", "Terminate", "AddToLoadBalancer", "AlarmNotification", "AZRebalance",
		"HealthCheck", "InstanceRefresh", "ReplaceUnhealthy", "ScheduledActions",
	}
	allMetrics = []string{
		"GroupMinSize", "GroupMaxSize", "GroupDesiredCapacity", "GroupInServiceInstances", "GroupPendingInstances",
		"GroupStandbyInstances", "GroupTerminatingInstances", "GroupTotalInstances", "GroupInServiceCapacity",
		"GroupPendingCapacity", "GroupStandbyCapacity", "GroupTerminatingCapacity", "GroupTotalCapacity",
		"WarmPoolDesiredCapacity", "WarmPoolWarmedCapacity", "WarmPoolPendingCapacity", "WarmPoolTerminatingCapacity",
		"WarmPoolTotalCapacity", "WarmPoolMinSize", "GroupAndWarmPoolDesiredCapacity", "GroupAndWarmPoolTotalCapacity",
	}
)

func (g *group) tagMap() map[string]string {
	tags := make(map[string]string, len(g.Tags))
	for _, tag := range g.Tags {
		tags[*tag.Key] = *tag.Value
	}
	return tags
}

func (g *group) putTags(tags []types.Tag) error {
	merged := slices.Clone(g.Tags)
	for _, tag := range tags {
		if err := checkTag("ValidationError", val(tag.Key), val(tag.Value)); err != nil {
			return err
		}
		merged = slices.DeleteFunc(merged, func(t types.TagDescription) bool { return *t.Key == *tag.Key })
		merged = append(merged, types.TagDescription{
			Key: tag.Key, Value: new(val(tag.Value)), PropagateAtLaunch: cmp.Or(tag.PropagateAtLaunch, new(true)),
			ResourceId: g.AutoScalingGroupName, ResourceType: new("auto-scaling-group"),
		})
	}
	if len(merged) > maxTags {
		return refuse("LimitExceeded", "An Auto Scaling group may not have more than %d tags", maxTags)
	}
	slices.SortFunc(merged, func(a, b types.TagDescription) int { return cmp.Compare(*a.Key, *b.Key) })
	g.Tags = merged
	return nil
}

// editTags calls edit once for each group that the tags name.
func (r *region) editTags(tags []types.Tag, edit func(*group, []types.Tag) error) error {
	if len(tags) < 1 || len(tags) > 25 {
		return invalid("A request must have between 1 and 25 tags")
	}
	if slices.ContainsFunc(tags, func(t types.Tag) bool { return val(t.ResourceType) != "auto-scaling-group" }) {
		return invalid("The resource type of a tag must be auto-scaling-group")
	}
	names := each(tags, func(t types.Tag) string { return val(t.ResourceId) })
	groups, err := findEach(names, func(name string) (*group, error) { return r.findGroup(&name) })
	for _, g := range groups {
		err = cmp.Or(err, edit(g, where(tags, func(t types.Tag) bool { return *t.ResourceId == g.name() })))
	}
	return err
}

func (r *region) createOrUpdateGroupTags(in *autoscaling.CreateOrUpdateTagsInput) (*autoscaling.CreateOrUpdateTagsOutput, error) {
	if slices.ContainsFunc(in.Tags, func(t types.Tag) bool { return t.PropagateAtLaunch == nil }) {
		return nil, invalid("Incomplete tags information for these tags: PropagateAtLaunch is required")
	}
	return &autoscaling.CreateOrUpdateTagsOutput{}, r.editTags(in.Tags, (*group).putTags)
}

func (r *region) deleteGroupTags(in *autoscaling.DeleteTagsInput) (*autoscaling.DeleteTagsOutput, error) {
	return &autoscaling.DeleteTagsOutput{}, r.editTags(in.Tags, func(g *group, tags []types.Tag) error {
		keys := each(tags, func(t types.Tag) string { return val(t.Key) })
		g.Tags = where(g.Tags, func(t types.TagDescription) bool { return !slices.Contains(keys, *t.Key) })
		return nil
	})
}

// toggle adds names to a set or removes them. Giving no names means all that are known.
func toggle(set *[]string, on bool, names, known []string) error {
	if unknown := without(names, known...); len(unknown) > 0 {
		return invalid("The name '%s' is not valid. Valid names are %v", unknown[0], known)
	}
	if len(names) == 0 {
		names = known
	}
	if on {
		*set = distinct(slices.Concat(*set, names))
	} else {
		*set = without(*set, names...)
	}
	return nil
}

// may reports whether none of the processes is suspended.
func (g *group) may(processes ...string) bool {
	return !slices.ContainsFunc(processes, func(p string) bool { return slices.Contains(g.suspended, p) })
}

func (r *region) suspendProcesses(in *autoscaling.SuspendProcessesInput) (*autoscaling.SuspendProcessesOutput, error) {
	return change[autoscaling.SuspendProcessesOutput](r, in.AutoScalingGroupName, func(g *group) error {
		return toggle(&g.suspended, true, in.ScalingProcesses, allProcesses)
	})
}

func (r *region) resumeProcesses(in *autoscaling.ResumeProcessesInput) (*autoscaling.ResumeProcessesOutput, error) {
	return change[autoscaling.ResumeProcessesOutput](r, in.AutoScalingGroupName, func(g *group) error {
		return toggle(&g.suspended, false, in.ScalingProcesses, allProcesses)
	})
}

func (r *region) enableMetricsCollection(in *autoscaling.EnableMetricsCollectionInput) (*autoscaling.EnableMetricsCollectionOutput, error) {
	return change[autoscaling.EnableMetricsCollectionOutput](r, in.AutoScalingGroupName, func(g *group) error {
		if val(in.Granularity) != "1Minute" {
			return invalid("The only valid granularity is 1Minute")
		}
		return toggle(&g.metrics, true, in.Metrics, allMetrics)
	})
}

func (r *region) disableMetricsCollection(in *autoscaling.DisableMetricsCollectionInput) (*autoscaling.DisableMetricsCollectionOutput, error) {
	return change[autoscaling.DisableMetricsCollectionOutput](r, in.AutoScalingGroupName, func(g *group) error {
		return toggle(&g.metrics, false, in.Metrics, allMetrics)
	})
}
