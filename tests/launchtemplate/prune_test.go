package launchtemplate_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func (f *fixture) addVersions(count int) {
	for range count {
		f.Sim.PublishImage(f.ID(web), f.seed, false)
	}
}

func TestPruning250VersionsSparesThePinnedOne(t *testing.T) {
	t.Parallel()
	stack.Test(t, awssim.Options{Timing: awssim.Realistic()}, func(t *testing.T, s *stack.Stack) {
		f := declare(t, s, nil)
		f.MustUp()
		f.addVersions(248)
		f.addGroup("pinned", "3")
		result := f.change(larger.With(props{"keepVersions": 5}))
		assert.Equal(t, []int{3, 246, 247, 248, 249, 250}, f.numbers())
		assert.Contains(t, result.Log, "keeping version 3, which is used by pinned")
		assert.Equal(t, 2, f.Sim.Count("ec2:DeleteLaunchTemplateVersions"))
	})
}

func TestPruningSparesTheDefaultAndTheVersionInRef(t *testing.T) {
	deployed(t, nil, func(t *testing.T, f *fixture) {
		f.addVersions(4)
		f.promoteByHand("3")
		result := f.change(props{"keepVersions": 1})
		assert.Equal(t, []int{1, 3, 5}, f.numbers())
		assert.NotContains(t, result.Log, "warning")
	})
}

func TestPruningSparesWhatAGroupUnderAnAliasStillRuns(t *testing.T) {
	deployed(t, props{"keepVersions": 1}, func(t *testing.T, f *fixture) {
		f.addGroup("follower", "$Default")
		f.change(larger)
		f.change(props{"keyName": "ops"})
		assert.Equal(t, []int{1, 3}, f.numbers())
	})
}

func TestWithoutKeepVersionsNothingIsPruned(t *testing.T) {
	deployed(t, nil, func(t *testing.T, f *fixture) {
		f.addVersions(2)
		f.change(larger)
		assert.Equal(t, []int{1, 2, 3, 4}, f.numbers())
	})
}

func TestAPruneThatCannotSeeTheGroupsKeepsAllAndWarns(t *testing.T) {
	deployed(t, props{"keepVersions": 1}, func(t *testing.T, f *fixture) {
		allow := f.Sim.Deny("autoscaling:DescribeAutoScalingGroups")
		assert.Regexp(t, "warning: old versions .* allow autoscaling:DescribeAutoScalingGroups", f.change(larger).Log)
		assert.Equal(t, []int{1, 2}, f.numbers())
		allow()
		f.change(props{"keyName": "ops"})
		assert.Equal(t, []int{3}, f.numbers())
	})
}

func TestAVersionThatAWSDoesNotDeleteIsReported(t *testing.T) {
	deployed(t, props{"keepVersions": 1}, func(t *testing.T, f *fixture) {
		f.beforeAction("ec2:DeleteLaunchTemplateVersions", 1, func() { f.promoteByHand("1") })
		assert.Contains(t, f.change(larger).Log, "AWS did not delete version 1")
	})
}

func TestDeletingATemplateInUseFailsAndNamesTheGroup(t *testing.T) {
	deployed(t, nil, func(t *testing.T, f *fixture) {
		f.addGroup("checkout", "$Latest")
		require.ErrorContains(t, f.Destroy().Err, "still used by checkout")
		assert.Len(t, f.templates(), 1)

		_, err := f.Sim.AutoScaling().DeleteAutoScalingGroup(t.Context(),
			&autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: new("checkout"), ForceDelete: new(true)})
		require.NoError(t, err)
		time.Sleep(10 * time.Minute)
		require.NoError(t, f.Destroy().Err)
		assert.Empty(t, f.templates())
	})
}

func TestATemplateIsKeptIfItsGroupsCannotBeRead(t *testing.T) {
	deployed(t, nil, func(t *testing.T, f *fixture) {
		f.Sim.Deny("autoscaling:*")
		require.ErrorContains(t, f.Destroy().Err, "allow autoscaling:DescribeAutoScalingGroups")
		assert.Len(t, f.templates(), 1)
	})
}
