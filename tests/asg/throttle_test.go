package asg_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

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

func TestTheBalancerIsAskedOnlyWhenAStepRestsOnIt(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		const health = "elasticloadbalancing:DescribeTargetHealth"
		f.start(3, nil)
		f.ship(awssim.Behaviour{Boot: 5 * time.Minute})
		f.delayCalls()
		before, began := f.Sim.Count(health), len(f.Sim.Calls())
		f.when(func() bool { return f.launches("2") == 1 }, func() {
			time.Sleep(4 * time.Minute)
			assert.Equal(t, 1, f.Sim.Count(health)-before, "until the first successor is in service")
		})
		f.MustUp()
		f.assertSafe(3, 4)

		calls := f.Sim.Calls()[began:]
		first := slices.IndexFunc(calls, func(call awssim.Call) bool { return call.Action == terminate })
		assert.Equal(t, health, calls[first-1].Action)
		assert.Greater(t, calls[first+1].At.Sub(calls[first].At), time.Second, "a look right after a termination would show nothing")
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
