package asg_test

import (
	"fmt"
	"testing"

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
