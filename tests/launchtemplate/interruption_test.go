package launchtemplate_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func TestAKillAtAnyCallOfCreateIsFinishedByTheNextRun(t *testing.T) {
	for name, inputs := range map[string]props{"auto-named": preserving, "named": {"name": "front"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stack.Sweep(t, realistic, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
				f := declare(t, s, inputs)
				killed := f.Up(kill)
				// The one window: the last write is done, and the engine has not heard of it.
				finishedUnseen := killed.Err != nil && len(f.templates()) == 1 && f.tags()["ec2ops:creating"] == ""
				f.Edit(web, larger)
				result := f.Up()
				if finishedUnseen && inputs["name"] != nil {
					require.ErrorContains(t, result.Err, "pulumi import")
					return killed
				}
				require.NoError(t, result.Err)
				f.requireDefault(f.seed, "t3.large")
				assert.Nil(t, f.Output(web, "unfinished"))
				require.NoError(t, f.Destroy().Err)
				if finishedUnseen {
					assert.Contains(t, f.tags(), "ec2ops:owner")
				} else {
					assert.Empty(t, f.templates())
				}
				return killed
			})
		})
	}
}

func TestAKillAtAnyCallOfUpdateIsFinishedByTheNextRun(t *testing.T) {
	for _, name := range []string{"preserving", "plain", "plain, with a refresh between"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stack.Sweep(t, realistic, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
				f := declare(t, s, props{"preserveImageId": name == "preserving", "tags": props{"old": "x"}})
				f.MustUp()
				f.addGroup("pinned", "1")
				published := f.publish(true)
				f.Edit(web, larger.With(props{"tags": props{"new": "y"}, "keepVersions": 1}))
				killed := f.Up(kill)
				if name == "plain, with a refresh between" {
					require.NoError(t, f.Refresh().Err)
				}
				f.MustUp()

				if name == "preserving" {
					f.requireDefault(published, "t3.large")
				} else {
					f.requireDefault(f.seed, "t3.large")
				}
				assert.Equal(t, []int{1, 3}, f.numbers(), "the version is written once")
				assert.Equal(t, "3", f.Text(web, "ref.version"))
				assert.Equal(t, "y", f.tags()["new"])
				assert.NotContains(t, f.tags(), "old")
				assert.Empty(t, f.Preview().Changes())
				return killed
			})
		})
	}
}

func TestAKillAtAnyCallOfDeleteIsFinishedByTheNextRun(t *testing.T) {
	t.Parallel()
	stack.Sweep(t, realistic, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
		f := declare(t, s, nil)
		f.MustUp()
		killed := f.Destroy(kill)
		require.NoError(t, f.Destroy().Err)
		assert.Empty(t, f.templates())
		return killed
	})
}

func TestAHalfFailedCreateIsFinishedAfterARefresh(t *testing.T) {
	declared(t, nil, func(t *testing.T, f *fixture) {
		allow := f.Sim.Deny("ec2:DeleteTags")
		require.ErrorContains(t, f.Up().Err, "allow ec2:DeleteTags")
		allow()
		require.NoError(t, f.Refresh().Err)
		assert.Equal(t, []string{"unfinished"}, f.MustUp().Diffs[web])
		assert.NotContains(t, f.tags(), "ec2ops:creating")
		assert.Equal(t, []int{1}, f.numbers())
		f.RequireQuiet()
	})
}

func TestReplacingAHalfMadeTemplateDoesNotDeleteTheOneItAdopts(t *testing.T) {
	declared(t, nil, func(t *testing.T, f *fixture) {
		allow := f.Sim.Deny("ec2:DeleteTags")
		require.Error(t, f.Up().Err)
		allow()
		f.MustUp(stack.Replacing(web))
		require.Len(t, f.templates(), 1)
		assert.Equal(t, f.ID(web), *f.templates()[0].LaunchTemplateId)
	})
}

func TestADeleteInALaterRunLeavesWhatANewerCreateHasClaimed(t *testing.T) {
	declared(t, nil, func(t *testing.T, f *fixture) {
		allow := f.Sim.Deny("ec2:DeleteTags")
		require.Error(t, f.Up().Err)
		allow()
		pending := *f.State(web)
		pending.Replaced = true
		f.MustUp(stack.Replacing(web))
		f.Restore(pending)
		assert.Contains(t, f.MustUp().Log, "which a newer create has claimed")
		assert.Len(t, f.templates(), 1)
	})
}

func TestCtrlCWhileTheNewTemplateLagsKeepsItInTheState(t *testing.T) {
	declared(t, nil, func(t *testing.T, f *fixture) {
		f.Sim.SetTiming(awssim.Timing{Lag: 2 * time.Minute})
		result := f.Up(stack.InterruptAfter(20 * time.Second))
		require.ErrorContains(t, result.Err, "interrupted")
		assert.Less(t, result.Took, 22*time.Second)
		require.NoError(t, f.Refresh().Err)
		require.NotNil(t, f.State(web), "too new to be seen is not gone")
		f.MustUp()
		assert.NotContains(t, f.tags(), "ec2ops:creating")
	})
}

func TestAFailedPromotionClaimsNothingAndARevertUndoesLatest(t *testing.T) {
	deployed(t, nil, func(t *testing.T, f *fixture) {
		allow := f.Sim.Deny(promote)
		f.Edit(web, larger)
		require.ErrorContains(t, f.Up().Err, "making version 2 the default")
		assert.Equal(t, "t3.micro", f.Text(web, "instanceType"))
		assert.Equal(t, "1", f.Text(web, "ref.version"))
		allow()
		f.change(props{"instanceType": "t3.micro"})
		assert.EqualValues(t, "t3.micro", f.versions("$Latest")[0].LaunchTemplateData.InstanceType)
		f.RequireQuiet()
	})
}

func TestLostRepliesMakeNothingTwice(t *testing.T) {
	declared(t, preserving, func(t *testing.T, f *fixture) {
		lost := map[string]bool{}
		f.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
			if !call.Writes() || lost[call.Action] {
				return nil
			}
			lost[call.Action] = true
			return &awssim.Fault{LoseReply: true}
		})
		f.MustUp()
		f.change(larger)
		assert.Len(t, f.templates(), 1)
		assert.Equal(t, []int{1, 2}, f.numbers())
		require.NoError(t, f.Destroy().Err)
	})
}

func TestAnImageThatIsStillBeingCopiedIsAwaited(t *testing.T) {
	deployed(t, nil, func(t *testing.T, f *fixture) {
		copied, err := f.Sim.EC2().CopyImage(t.Context(), &ec2.CopyImageInput{Name: new("copy"), SourceImageId: &f.seed, SourceRegion: new(awssim.Region)})
		require.NoError(t, err)
		result := f.change(props{"imageId": *copied.ImageId})
		assert.Contains(t, result.Log, "to become available")
		assert.GreaterOrEqual(t, result.Took, awssim.Realistic().Copy)
		f.requireDefault(*copied.ImageId, "t3.micro")
	})
}
