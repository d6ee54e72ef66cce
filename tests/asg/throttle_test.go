package asg_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

// With few retries, sixty groups stand in for the hundreds that would outlast the default number.
func TestManyGroupsShareTheAccountsRateLimit(t *testing.T) {
	t.Parallel()
	stack.Test(t, awssim.Options{Throttle: true}, func(t *testing.T, s *stack.Stack) {
		const groups = 60
		f := newFleet(t, s)
		deploy := func(version string) stack.Result {
			for i := range groups {
				name := fmt.Sprint("group-", i)
				s.Declare(name, "RollingAsg", props{
					"name": name, "minSize": 1, "maxSize": 1, "launchTemplate": f.ref(version), "targetGroupArns": []string{f.targetGroup},
				})
			}
			return s.MustUp(stack.Concurrently())
		}
		deploy("1")
		s.Config["maxRetries"] = 7
		before := s.Sim.Count(describe)

		assert.NotContains(t, deploy(f.publish(good)).Log, "Throttling")
		assert.Less(t, s.Sim.Count(describe)-before, 5*groups, "the groups' reads are merged")
		for i := range groups {
			history := s.Sim.History(fmt.Sprint("group-", i))
			assert.Equal(t, map[string]int{f.images[2]: 1}, history[len(history)-1].ServingByImage)
		}
	})
}

func TestAVictimThatDiesDuringASlowCallIsNotDecrementedFor(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(1, nil)
		victim, died := f.ids()[0], false
		f.ship(good)
		f.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
			input, tagging := call.Input.(*autoscaling.CreateOrUpdateTagsInput)
			if !tagging || died || !strings.Contains(*input.Tags[0].Value, "next=1/2/1") {
				return nil
			}
			died = true
			f.Sim.KillInstance(victim)
			return &awssim.Fault{Code: "Throttling", Message: "Rate exceeded"}
		})
		f.MustUp()
		assert.True(t, died)
		f.assertSafe(1, 2)
		f.assertServing(1, "2")
	})
}
