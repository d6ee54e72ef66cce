package asg_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func TestPropertyRolloutKeepsItsPromises(t *testing.T) {
	stack.Seeds(t, 300, func(t *testing.T, seed uint64) { weather(t, seed) })
}

func TestSeedReplaysExactly(t *testing.T) {
	for seed := range uint64(5) {
		assert.Equal(t, weather(t, seed), weather(t, seed))
	}
}

// storm is one drawn rollout, and the trouble that it meets.
type storm struct {
	*fleet
	random *rand.Rand

	minSize, maxSize, base, batch int
	terminateFirst                bool
	throttling                    float64
	// trouble is how many deaths and outside changes are yet to come, and next when the first is due.
	trouble, deaths int
	next            time.Time
	scaledIn        []time.Time
	// emptied says that the group was scaled to zero, which ends a rollout with nothing to test.
	emptied bool
}

// weather plays the storm of a seed, and returns every call that was made.
func weather(t *testing.T, seed uint64) (transcript []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	upTo := func(seconds int) time.Duration { return time.Duration(random.IntN(seconds+1)) * time.Second }
	timing := awssim.Timing{Lag: upTo(5), Boot: upTo(40), Ready: upTo(30), Drain: upTo(30), Shutdown: upTo(10), LaunchRetry: 10 * time.Second}
	stack.Test(t, awssim.Options{Seed: seed}, func(t *testing.T, s *stack.Stack) {
		st := &storm{fleet: newFleet(t, s), random: random, base: 1 + random.IntN(6), batch: 1 + random.IntN(3), terminateFirst: random.IntN(4) == 0}
		st.minSize, st.maxSize = random.IntN(st.base+1), st.base+random.IntN(3)
		st.start(st.base, props{
			"minSize": st.minSize, "maxSize": st.maxSize, "vpcZoneIdentifiers": s.Sim.Subnets()[:1+random.IntN(3)],
			"healthCheckType": []string{"EC2", "ELB"}[random.IntN(2)], "healthCheckGracePeriod": 60,
			"rollout": props{"batchSize": st.batch, "terminateFirst": st.terminateFirst, "instanceTimeoutSeconds": 150, "bakeSeconds": random.IntN(2) * 20},
		})
		s.Sim.SetTiming(timing)
		behaviour := []awssim.Behaviour{good, good, good, bad, {DiesAtLaunch: "Client.InternalError: Client error on launch"}}[random.IntN(5)]
		sound := behaviour == good
		behaviour.BootSpread = upTo(40)
		st.ship(behaviour)

		st.throttling, st.trouble, st.next = []float64{0, 0, 0.2}[random.IntN(3)], random.IntN(4), time.Now().Add(upTo(90))
		s.Sim.Intercept(st.intercept)
		for range random.IntN(3) {
			if !errors.Is(st.Up(stack.KillAt(stack.Kill{Call: 1 + random.IntN(80), After: random.IntN(2) == 0})).Err, stack.ErrKilled) {
				break
			}
			time.Sleep(upTo(120))
		}
		st.finish(sound)
		for _, call := range s.Sim.Calls() {
			transcript = append(transcript, fmt.Sprint(call.At.UnixNano(), call.Action, call.Code))
		}
	})
	return transcript
}

func (st *storm) finish(sound bool) {
	result := st.Up()
	st.trouble = 0
	st.assertRestored(st.minSize, st.maxSize, st.base)
	for _, departure := range st.departures() {
		if departure.Cause == awssim.CauseScaleIn {
			assert.Contains(st.t, st.scaledIn, departure.At, "AWS picked %s on the provider's account", departure.InstanceID)
		}
	}
	switch {
	case !sound && result.Err == nil:
		require.True(st.t, st.emptied, "a bad version passed")
		return
	case sound && result.Err != nil:
		require.GreaterOrEqual(st.t, st.deaths, 2, "a good version failed: %v", result.Err)
		st.MustUp()
	}
	// AWS may still be making up for the last trouble.
	time.Sleep(10 * time.Minute)
	switch {
	case sound:
		st.assertServing(st.base, "2")
	case result.Err != nil && st.Output(web, "lastRollout.status") == "rolledBack":
		st.assertServing(st.base, "1")
	default:
		// Only the death of every old instance, or of their successors, excuses a rollback.
		assert.Positive(st.t, st.deaths+len(st.scaledIn), "not rolled back: %v", result.Err)
	}
}

// intercept judges each change as it is asked for, and stirs up trouble.
func (st *storm) intercept(call awssim.Call) *awssim.Fault {
	if st.random.Float64() < st.throttling && !strings.HasPrefix(call.Action, "sts:") {
		return &awssim.Fault{Code: "Throttling", Message: "Rate exceeded"}
	}
	switch input := call.Input.(type) {
	case *autoscaling.DescribeAutoScalingGroupsInput:
		// AWS has no compare-and-swap, so trouble between a look and its action cannot be seen.
		if st.trouble > 0 && time.Now().After(st.next) {
			st.trouble, st.next = st.trouble-1, time.Now().Add(time.Duration(st.random.IntN(90))*time.Second)
			st.stir()
		}
	case *autoscaling.UpdateAutoScalingGroupInput:
		if input.DesiredCapacity != nil {
			assert.LessOrEqual(st.t, int(*input.DesiredCapacity), st.base+st.batch, "desired capacity")
		}
	case *autoscaling.TerminateInstanceInAutoScalingGroupInput:
		serving := slices.DeleteFunc(st.instances(), func(i awssim.InstanceView) bool { return !i.Serving })
		if slices.ContainsFunc(serving, func(i awssim.InstanceView) bool { return i.ID == *input.InstanceId }) {
			floor := st.base
			if st.terminateFirst {
				floor -= st.batch
			}
			assert.GreaterOrEqual(st.t, len(serving)-1, floor, "serving capacity after terminating %s", *input.InstanceId)
		}
	}
	return nil
}

func (st *storm) stir() {
	group := st.group()
	if ids := st.ids(); len(ids) > 0 && st.random.IntN(2) == 0 {
		st.deaths++
		st.Sim.KillInstance(ids[st.random.IntN(len(ids))])
		return
	}
	desired := st.minSize + st.random.IntN(st.maxSize-st.minSize+1)
	// A value that the rollout itself has announced cannot be told from the rollout's own.
	journal, err := rollout.ParseJournal(strings.TrimPrefix(group.Tags["ec2ops:rollout"], "v1:"))
	if desired == group.Desired || err == nil && (desired == journal.Seen.Desired || desired == journal.Next.Desired) {
		return
	}
	if desired < group.Desired {
		st.scaledIn = append(st.scaledIn, time.Now())
	}
	st.base, st.emptied = desired, st.emptied || desired == 0
	st.scale(desired)
}
