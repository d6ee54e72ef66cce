package main

import (
	"context"
	"os/exec"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/bench/meter"
)

// stackCosts is what a tool spends on a stack of the four resources.
type stackCosts struct {
	createMiB, planMiB float64
	plan               time.Duration
	// refreshThenPreview is for ec2ops alone: Pulumi's users often run these as two commands.
	refreshThenPreview time.Duration
}

// preview times a refresh and preview that finds no change, and weighs the provider's process.
func (b *bench) preview(ctx context.Context, _ func()) ([]row, error) {
	ours, err := b.costsOfStack(ctx, b.ec2ops)
	if err != nil {
		return nil, err
	}
	theirs, err := b.costsOfStack(ctx, b.terraform)
	if err != nil {
		return nil, err
	}
	return []row{
		timeVersus("Four resources, no change: `pulumi preview --refresh`, `terraform plan`", ours.plan, b.terraform, theirs.plan),
		timeVersus("The same with `pulumi refresh`, then `pulumi preview`", ours.refreshThenPreview, b.terraform, theirs.plan),
		versus("Provider's peak memory in that preview", "%.0f MiB", ours.planMiB, b.terraform, theirs.planMiB),
		versus("Provider's peak memory in creating the four", "%.0f MiB", ours.createMiB, b.terraform, theirs.createMiB),
	}, nil
}

func (b *bench) costsOfStack(ctx context.Context, t statefulTool) (stackCosts, error) {
	return inLab(ctx, t, "stack", func(l *lab) (costs stackCosts, err error) {
		if err := t.configure(ctx, l, variables{
			"sourceAmiId": l.aws.AddImage(awssim.Image{}), "region": awssim.Region, "subnetIds": l.aws.Subnets(),
			"zone": zone, "instanceId": l.aws.AddInstance(awssim.Instance{Zone: zone}),
		}); err != nil {
			return costs, err
		}
		// Watching the processes costs time, so these runs are not timed. They also warm the caches.
		if costs.createMiB, err = meter.PeakMemory(t.apply(ctx, l)); err != nil {
			return costs, err
		}
		peaks := make([]float64, b.runs)
		for i := range peaks {
			if peaks[i], err = meter.PeakMemory(t.plan(ctx, l)); err != nil {
				return costs, err
			}
		}
		costs.planMiB = median(peaks)
		costs.plan, err = b.medianTime(func() []*exec.Cmd { return []*exec.Cmd{t.plan(ctx, l)} })
		if err != nil || t != b.ec2ops {
			return costs, err
		}
		costs.refreshThenPreview, err = b.medianTime(func() []*exec.Cmd {
			return []*exec.Cmd{
				b.ec2ops.command(ctx, l, "refresh", "--yes", "--skip-preview", "--expect-no-changes"),
				b.ec2ops.command(ctx, l, "preview", "--expect-no-changes"),
			}
		})
		return costs, err
	})
}

// medianTime times a sequence of commands.
func (b *bench) medianTime(sequence func() []*exec.Cmd) (time.Duration, error) {
	samples := make([]time.Duration, b.runs)
	for i := range samples {
		for _, cmd := range sequence() {
			done, err := meter.Run(cmd)
			if err != nil {
				return 0, err
			}
			samples[i] += done.Took
		}
	}
	return median(samples), nil
}
