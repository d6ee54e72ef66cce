package awssim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

var web = new("web")

// fleet is a settled group named web, on version 1 of its template and behind a target group.
type fleet struct {
	*awssim.Sim
	*autoscaling.Client
	t        *testing.T
	template string
	settled  int // samples until then
}

// withFleet runs a test twice: with realistic timings, and with none.
func withFleet(t *testing.T, size int32, test func(*testing.T, *fleet)) {
	for name, options := range map[string]awssim.Options{"realistic": realistic, "instant": {}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, options, func(t *testing.T, sim *awssim.Sim, _ *ec2.Client) { test(t, newFleet(t, sim, size)) })
		})
	}
}

func newFleet(t *testing.T, sim *awssim.Sim, size int32) *fleet {
	f := &fleet{Sim: sim, Client: sim.AutoScaling(), t: t}
	f.template = *awssim.Must(sim.EC2().CreateLaunchTemplate(t.Context(), &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: web, LaunchTemplateData: &ec2types.RequestLaunchTemplateData{ImageId: new(sim.AddImage(awssim.Image{}))},
	})).LaunchTemplate.LaunchTemplateId
	awssim.Must(f.CreateAutoScalingGroup(t.Context(), &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: web, MinSize: new(int32(0)), MaxSize: new(2 * size), DesiredCapacity: &size,
		LaunchTemplate:    &types.LaunchTemplateSpecification{LaunchTemplateName: web, Version: new("1")},
		AvailabilityZones: []string{"us-east-1a", "us-east-1b", "us-east-1c"}, TargetGroupARNs: []string{sim.AddTargetGroup("web")},
		HealthCheckType: new("ELB"), HealthCheckGracePeriod: new(int32(300)),
	}))
	f.after(time.Hour)
	f.settled = len(sim.History(*web)) - 1
	return f
}

func (f *fleet) after(d time.Duration) awssim.GroupView {
	time.Sleep(d)
	view, _ := f.Group(*web)
	return view
}

func (f *fleet) version2(b awssim.Behaviour) *types.LaunchTemplateSpecification {
	f.PublishImage(f.template, f.AddImage(awssim.Image{Behaviour: b}), false)
	return &types.LaunchTemplateSpecification{LaunchTemplateName: web, Version: new("2")}
}

func (f *fleet) resize(desired int32, template *types.LaunchTemplateSpecification) {
	awssim.Must(f.UpdateAutoScalingGroup(f.t.Context(), &autoscaling.UpdateAutoScalingGroupInput{
		AutoScalingGroupName: web, DesiredCapacity: &desired, LaunchTemplate: template,
	}))
}

func (f *fleet) leastServing() int {
	return slices.MinFunc(f.History(*web)[f.settled:], func(a, b awssim.Sample) int { return a.Serving - b.Serving }).Serving
}

func (f *fleet) causes() (causes []string) {
	for _, termination := range f.Terminations(*web) {
		causes = append(causes, termination.Cause)
	}
	return causes
}

// serving counts the serving instances by template version.
func serving(view awssim.GroupView) map[string]int {
	counts := map[string]int{}
	for _, i := range view.Instances {
		if i.Serving {
			counts[i.Version]++
		}
	}
	return counts
}

func TestScaleInTakesTheOldestVersionEvenIfOnlyItServes(t *testing.T) {
	withFleet(t, 3, func(t *testing.T, f *fleet) {
		f.resize(4, f.version2(awssim.Behaviour{FailsHealthCheck: true}))
		f.after(2 * time.Minute)
		f.resize(3, nil)
		assert.Equal(t, []string{awssim.CauseScaleIn}, f.causes())
		assert.Equal(t, 2, f.leastServing())
		f.after(5 * time.Minute)
		assert.Contains(t, f.causes(), awssim.CauseHealth)
	})
}

func TestFailedLaunchesAreRetried(t *testing.T) {
	withFleet(t, 3, func(t *testing.T, f *fleet) {
		f.FailLaunches("", 2, "No capacity")
		f.resize(4, nil)
		assert.Equal(t, map[string]int{"1": 4}, serving(f.after(time.Hour)))

		f.resize(5, f.version2(awssim.Behaviour{DiesAtLaunch: "Client.InternalError"}))
		assert.Equal(t, map[string]int{"1": 4}, serving(f.after(time.Hour)))
		activities := awssim.Must(f.DescribeScalingActivities(t.Context(), &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: web})).Activities
		assert.True(t, slices.ContainsFunc(activities, func(a types.Activity) bool { return a.StatusCode == "Cancelled" }))
	})
}

func TestZonesAreRebalanced(t *testing.T) {
	withFleet(t, 6, func(t *testing.T, f *fleet) {
		var ids []string
		for _, i := range f.after(0).Instances {
			if i.Zone == "us-east-1a" {
				ids = append(ids, i.ID)
			}
		}
		awssim.Must(f.TerminateInstanceInAutoScalingGroup(t.Context(), &autoscaling.TerminateInstanceInAutoScalingGroupInput{
			AutoScalingGroupName: web, InstanceIds: ids, ShouldDecrementDesiredCapacity: new(true),
		}))
		assert.Len(t, f.after(time.Hour).Instances, 4)
		assert.Equal(t, []string{awssim.CauseRequested, awssim.CauseRequested, awssim.CauseRebalance}, f.causes())
	})
}

func TestAReclaimedInstanceWaitsForItsHookAndIsReplaced(t *testing.T) {
	withFleet(t, 1, func(t *testing.T, f *fleet) {
		awssim.Must(f.PutLifecycleHook(t.Context(), &autoscaling.PutLifecycleHookInput{
			AutoScalingGroupName: web, LifecycleHookName: web, LifecycleTransition: new("autoscaling:EC2_INSTANCE_TERMINATING"),
		}))
		f.ReclaimSpot(f.after(0).Instances[0].ID)
		assert.Equal(t, "Terminating:Wait", f.after(30 * time.Minute).Instances[0].State)
		assert.Len(t, f.after(time.Hour).Instances, 1)
		assert.Equal(t, []string{awssim.CauseDied}, f.causes())
	})
}

func TestScaleOutTakesStaleWarmInstancesFirst(t *testing.T) {
	withFleet(t, 2, func(t *testing.T, f *fleet) {
		awssim.Must(f.PutWarmPool(t.Context(), &autoscaling.PutWarmPoolInput{
			AutoScalingGroupName: web, InstanceReusePolicy: &types.InstanceReusePolicy{ReuseOnScaleIn: new(true)},
		}))
		require.Len(t, f.after(time.Hour).Warm, 2)
		awssim.Must(f.SuspendProcesses(t.Context(), &autoscaling.SuspendProcessesInput{AutoScalingGroupName: web, ScalingProcesses: []string{"AZRebalance"}}))
		f.resize(3, f.version2(awssim.Behaviour{}))
		assert.Equal(t, map[string]int{"1": 3}, serving(f.after(time.Hour)))
		f.resize(2, nil)
		warm := f.after(time.Hour).Warm
		require.Len(t, warm, 2)
		assert.Equal(t, "1", warm[1].Version)
	})
}

func TestRefresh(t *testing.T) {
	for name, c := range map[string]struct {
		behaviour awssim.Behaviour
		status    types.InstanceRefreshStatus
		version   string
	}{
		"good version": {awssim.Behaviour{}, "Successful", "2"},
		"bad version":  {awssim.Behaviour{FailsHealthCheck: true}, "RollbackSuccessful", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			withFleet(t, 4, func(t *testing.T, f *fleet) {
				awssim.Must(f.StartInstanceRefresh(t.Context(), &autoscaling.StartInstanceRefreshInput{
					AutoScalingGroupName: web, DesiredConfiguration: &types.DesiredConfiguration{LaunchTemplate: f.version2(c.behaviour)},
					Preferences: &types.RefreshPreferences{
						MinHealthyPercentage: new(int32(100)), MaxHealthyPercentage: new(int32(125)), AutoRollback: new(true),
						CheckpointPercentages: []int32{25, 100}, BakeTime: new(int32(60)),
					},
				}))
				view := f.after(3 * time.Hour)
				refreshes := awssim.Must(f.DescribeInstanceRefreshes(t.Context(), &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: web}))
				assert.Equal(t, c.status, refreshes.InstanceRefreshes[0].Status)
				assert.Equal(t, c.version, view.Version)
				assert.Equal(t, map[string]int{c.version: 4}, serving(view))
				assert.Equal(t, 4, f.leastServing())
			})
		})
	}
}

func TestOnlyAForcedDeleteEndsInstances(t *testing.T) {
	withFleet(t, 2, func(t *testing.T, f *fleet) {
		assert.Equal(t, "ResourceInUse", code(f.DeleteAutoScalingGroup(t.Context(), &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: web})))
		awssim.Must(f.DeleteAutoScalingGroup(t.Context(), &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: web, ForceDelete: new(true)}))
		assert.Zero(t, f.after(time.Hour))
		assert.Equal(t, []string{awssim.CauseDelete, awssim.CauseDelete}, f.causes())
	})
}

func TestALargeGroupIsReproducible(t *testing.T) {
	var views []awssim.GroupView
	for range 2 {
		simulate(t, realistic, func(t *testing.T, sim *awssim.Sim, _ *ec2.Client) {
			f := newFleet(t, sim, 1000)
			f.resize(500, nil)
			views = append(views, f.after(time.Hour))
		})
	}
	assert.Equal(t, map[string]int{"1": 500}, serving(views[0]))
	assert.Equal(t, views[0], views[1])
}
