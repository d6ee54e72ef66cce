package main

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/bench/meter"
)

const zone = awssim.Region + "a"

// timings are the samples of one kind of change.
type timings struct{ command, operation []time.Duration }

type attachTimings struct{ attach, detach timings }

// attach times attaching an existing volume and detaching it again.
func (b *bench) attach(ctx context.Context, _ func()) ([]row, error) {
	ours, err := attachAndDetach(ctx, b.ec2ops, b.runs)
	if err != nil {
		return nil, err
	}
	theirs, err := attachAndDetach(ctx, b.terraform, 1) // most of its time is fixed waits
	if err != nil {
		return nil, err
	}
	rows := func(work string, ours, theirs timings) []row {
		return []row{
			timeVersus(work+": the whole command", median(ours.command), b.terraform, median(theirs.command)),
			timeVersus(work+": the operation, as the tool reports it", median(ours.operation), b.terraform, median(theirs.operation)),
		}
	}
	return append(rows("Attach a volume", ours.attach, theirs.attach), rows("Detach it", ours.detach, theirs.detach)...), nil
}

func attachAndDetach(ctx context.Context, t statefulTool, runs int) (attachTimings, error) {
	return inLab(ctx, t, "attachment", func(l *lab) (all attachTimings, _ error) {
		volume, err := l.aws.EC2().CreateVolume(ctx, &ec2.CreateVolumeInput{AvailabilityZone: new(zone), Size: new(int32(20))})
		if err != nil {
			return all, fmt.Errorf("creating the volume: %w", err)
		}
		id := *volume.VolumeId
		if err := t.configure(ctx, l, variables{"volumeId": id, "instanceId": l.aws.AddInstance(awssim.Instance{Zone: zone})}); err != nil {
			return all, err
		}
		change := func(cmd *exec.Cmd, want types.VolumeState, samples *timings) error {
			done, err := meter.Run(cmd)
			if err != nil {
				return err
			}
			operation, err := reportedTime(t, done.Output)
			if err != nil {
				return err
			}
			samples.command, samples.operation = append(samples.command, done.Took), append(samples.operation, operation)
			return expectVolume(ctx, l, id, want)
		}
		for range runs {
			if err := change(t.apply(ctx, l), types.VolumeStateInUse, &all.attach); err != nil {
				return all, err
			}
			if err := change(t.destroy(ctx, l), types.VolumeStateAvailable, &all.detach); err != nil {
				return all, err
			}
		}
		return all, nil
	})
}

// reportedTime reads an operation's time from a tool's output. Pulumi rounds it to 10 ms, so zero
// counts as that much.
func reportedTime(t statefulTool, output string) (time.Duration, error) {
	match := t.operationTime().FindStringSubmatch(output)
	if match == nil {
		return 0, fmt.Errorf("the operation's time is not in the output:\n%s", output)
	}
	took, err := time.ParseDuration(match[1])
	return max(took, 10*time.Millisecond), err
}

func expectVolume(ctx context.Context, l *lab, id string, want types.VolumeState) error {
	found, err := l.aws.EC2().DescribeVolumes(ctx, &ec2.DescribeVolumesInput{VolumeIds: []string{id}})
	if err != nil {
		return fmt.Errorf("describing %s: %w", id, err)
	}
	if state := found.Volumes[0].State; state != want {
		return fmt.Errorf("%s was left %s, not %s", id, state, want)
	}
	return nil
}
