package main

import (
	"context"
	"fmt"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/bench/meter"
)

const rollSize = 20

type rollCosts struct {
	took  []time.Duration
	calls []int
}

// roll ships a new image to a group, one instance at a time, each gated on its target health.
func (b *bench) roll(ctx context.Context, share func()) ([]row, error) {
	ours, err := rollFleet(ctx, b.ec2ops, b.runs, func() {})
	if err != nil {
		return nil, err
	}
	theirs, err := rollFleet(ctx, b.ansible, 1, share) // from its first termination on, it mostly sleeps
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("Roll %d instances behind a target group, batch 1", rollSize)
	return []row{
		timeVersus(work+": the whole command", median(ours.took), b.ansible, median(theirs.took)),
		versus(work+": AWS calls", "%.0f", float64(median(ours.calls)), b.ansible, float64(median(theirs.calls))),
	}, nil
}

func rollFleet(ctx context.Context, t tool, runs int, onTermination func()) (rollCosts, error) {
	return onFleet(ctx, t, rollSize, "ELB", func(f *fleet) (costs rollCosts, _ error) {
		f.aws.Intercept(func(c awssim.Call) *awssim.Fault {
			if c.Action == "autoscaling:TerminateInstanceInAutoScalingGroup" {
				onTermination()
			}
			return nil
		})
		for range runs {
			image, err := f.publish(ctx, awssim.Behaviour{})
			if err != nil {
				return costs, err
			}
			before := len(f.aws.Calls())
			done, err := meter.Run(t.apply(ctx, f.lab))
			if err != nil {
				return costs, err
			}
			if err := f.expectServing(image); err != nil {
				return costs, err
			}
			costs.took, costs.calls = append(costs.took, done.Took), append(costs.calls, len(f.aws.Calls())-before)
		}
		return costs, nil
	})
}
