package asg

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/mirror"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

const balancersPerCall = 10

// converge writes the settings that differ. What a launch depends on comes before the call
// that may launch, and traffic is taken away last.
func (d *deployment) converge(ctx context.Context, withSource bool) error {
	for _, step := range []func(context.Context) error{
		d.convergeTags, d.convergeProcesses, d.convergeMetrics, d.convergeHooks, d.removeWarmPool, d.attachBalancers,
		func(ctx context.Context) error { return d.convergeGroup(ctx, withSource) },
		d.putWarmPool, d.detachBalancers,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *deployment) convergeTags(ctx context.Context) error {
	set, remove := tags.Delta(d.group.tagsByKey(), tagsOf(d.before.TagsAll, true), d.wantedTags(d.args))
	return d.writeTags(ctx, d.name, set, remove)
}

// dropped lists what the program no longer declares, and the group still has.
func dropped(live, declared, wanted []string) []string { return among(without(declared, wanted), live) }

// inChunks makes no call for an empty list, which several Auto Scaling calls take to mean "all".
func (d *deployment) inChunks(doing string, items []string, call func([]string) error) error {
	for chunk := range slices.Chunk(items, balancersPerCall) {
		if err := call(chunk); err != nil {
			return fmt.Errorf("group %s: %s %s: %w", d.name, doing, strings.Join(chunk, ", "), err)
		}
	}
	return nil
}

func (d *deployment) convergeProcesses(ctx context.Context) error {
	live, wanted := d.group.suspended(), d.args.SuspendedProcesses
	if err := d.suspend(ctx, true, without(wanted, live)...); err != nil {
		return err
	}
	return d.suspend(ctx, false, dropped(live, d.before.SuspendedProcesses, wanted)...)
}

func (d *deployment) suspend(ctx context.Context, suspend bool, processes ...string) error {
	if suspend {
		return d.inChunks("suspending", processes, func(names []string) error {
			return errorOf(d.AWS.AutoScaling.SuspendProcesses(ctx, &autoscaling.SuspendProcessesInput{AutoScalingGroupName: &d.name, ScalingProcesses: names}))
		})
	}
	return d.inChunks("resuming", processes, func(names []string) error {
		return errorOf(d.AWS.AutoScaling.ResumeProcesses(ctx, &autoscaling.ResumeProcessesInput{AutoScalingGroupName: &d.name, ScalingProcesses: names}))
	})
}

func (d *deployment) convergeMetrics(ctx context.Context) error {
	api, live, wanted := d.AWS.AutoScaling, d.group.metrics(), d.args.EnabledMetrics
	if err := d.inChunks("enabling", without(wanted, live), func(names []string) error {
		return errorOf(api.EnableMetricsCollection(ctx,
			&autoscaling.EnableMetricsCollectionInput{AutoScalingGroupName: &d.name, Granularity: new("1Minute"), Metrics: names}))
	}); err != nil {
		return err
	}
	return d.inChunks("disabling", dropped(live, d.before.EnabledMetrics, wanted), func(names []string) error {
		return errorOf(api.DisableMetricsCollection(ctx, &autoscaling.DisableMetricsCollectionInput{AutoScalingGroupName: &d.name, Metrics: names}))
	})
}

func (d *deployment) attachBalancers(ctx context.Context) error {
	api := d.AWS.AutoScaling
	if err := d.inChunks("attaching", without(d.args.TargetGroupARNs, d.group.TargetGroupARNs), func(arns []string) error {
		return errorOf(api.AttachLoadBalancerTargetGroups(ctx,
			&autoscaling.AttachLoadBalancerTargetGroupsInput{AutoScalingGroupName: &d.name, TargetGroupARNs: arns}))
	}); err != nil {
		return err
	}
	return d.inChunks("attaching", without(d.args.LoadBalancers, d.group.LoadBalancerNames), func(names []string) error {
		return errorOf(api.AttachLoadBalancers(ctx, &autoscaling.AttachLoadBalancersInput{AutoScalingGroupName: &d.name, LoadBalancerNames: names}))
	})
}

func (d *deployment) detachBalancers(ctx context.Context) error {
	api := d.AWS.AutoScaling
	if err := d.inChunks("detaching", dropped(d.group.TargetGroupARNs, d.before.TargetGroupARNs, d.args.TargetGroupARNs), func(arns []string) error {
		return errorOf(api.DetachLoadBalancerTargetGroups(ctx,
			&autoscaling.DetachLoadBalancerTargetGroupsInput{AutoScalingGroupName: &d.name, TargetGroupARNs: arns}))
	}); err != nil {
		return err
	}
	return d.inChunks("detaching", dropped(d.group.LoadBalancerNames, d.before.LoadBalancers, d.args.LoadBalancers), func(names []string) error {
		return errorOf(api.DetachLoadBalancers(ctx, &autoscaling.DetachLoadBalancersInput{AutoScalingGroupName: &d.name, LoadBalancerNames: names}))
	})
}

// convergeGroup sends what UpdateAutoScalingGroup takes, in one call.
func (d *deployment) convergeGroup(ctx context.Context, withSource bool) error {
	defaults := d.settingDefaults()
	wanted := diff.Reset(d.before.Settings, d.args.Settings, defaults)
	settings := diff.Except(wanted, diff.Fill(d.group.settings(), defaults))
	input := mirror.To[autoscaling.UpdateAutoScalingGroupInput](settings)
	if withSource && d.sourceDiffers() {
		source := d.args.request(d.before.Source)
		input.LaunchTemplate, input.LaunchConfigurationName = source.LaunchTemplate, source.LaunchConfigurationName
		input.MixedInstancesPolicy = source.MixedInstancesPolicy
	}
	if err := d.addZones(ctx, &input); err != nil {
		return err
	}
	// An unfinished rollout holds the sizes. The new ones reach the group through its journal.
	if d.group.journal == nil {
		addSizes(&input, d.group.sizes(), d.wantedSizes(d.group.sizes()))
	}
	return d.updateGroup(ctx, input)
}

func (d *deployment) sourceDiffers() bool {
	return !d.group.launchesFrom(d.args.Source) || !diff.Equal(d.before.distribution(), d.args.distribution())
}

// wantedSizes applies to the group's own sizes those that the program has changed. The others
// may have been changed by an autoscaler or an operator, and stay theirs.
func (d *deployment) wantedSizes(own rollout.Sizes) rollout.Sizes {
	// A new group may have been created empty, to be set up before anything launches.
	empty := d.marks[tags.CreatingKey] != "" && own.Max == 0
	if empty || d.args.MinSize != d.before.MinSize {
		own.Min, own.Max = d.args.MinSize, max(own.Max, d.args.MinSize)
	}
	if empty || d.args.MaxSize != d.before.MaxSize {
		own.Min, own.Max = min(own.Min, d.args.MaxSize), d.args.MaxSize
	}
	if desired := d.args.DesiredCapacity; desired != nil && (empty || !diff.Equal(desired, d.before.DesiredCapacity)) {
		own.Desired = *desired
	}
	own.Desired = min(max(own.Desired, own.Min), own.Max)
	return own
}

// addSizes sends only the sizes that change, so as not to overwrite somebody else's.
func addSizes(input *autoscaling.UpdateAutoScalingGroupInput, live, wanted rollout.Sizes) {
	changed := func(live, wanted int) *int32 {
		if live == wanted {
			return nil
		}
		return new(int32(wanted))
	}
	input.MinSize, input.MaxSize = changed(live.Min, wanted.Min), changed(live.Max, wanted.Max)
	input.DesiredCapacity = changed(live.Desired, wanted.Desired)
}

func (d *deployment) addZones(ctx context.Context, input *autoscaling.UpdateAutoScalingGroupInput) error {
	differ := func(a, b []string) bool { return len(without(a, b))+len(without(b, a)) > 0 }
	if subnets := d.args.VPCZoneIdentifiers; len(subnets) > 0 {
		if differ(subnets, d.group.subnets()) {
			input.VPCZoneIdentifier = new(strings.Join(without(subnets, nil), ","))
		}
		return nil
	}
	if len(d.args.AvailabilityZones)+len(d.before.AvailabilityZones)+len(d.before.VPCZoneIdentifiers) == 0 {
		return nil
	}
	zones, err := d.zones(ctx, d.args)
	if len(d.before.VPCZoneIdentifiers) > 0 {
		input.VPCZoneIdentifier, input.AvailabilityZones = new(""), zones
	} else if differ(zones, d.group.AvailabilityZones) {
		input.AvailabilityZones = zones
	}
	return err
}

// zones are the declared ones, or else all of the region's.
func (r *RollingAsg) zones(ctx context.Context, args Args) ([]string, error) {
	if len(args.AvailabilityZones) > 0 {
		return without(args.AvailabilityZones, nil), nil
	}
	found, err := r.AWS.EC2.DescribeAvailabilityZones(ctx, &ec2.DescribeAvailabilityZonesInput{})
	if err != nil {
		return nil, fmt.Errorf("listing the region's zones: %w", err)
	}
	var zones []string
	for _, zone := range found.AvailabilityZones {
		// Local and Wavelength Zones are listed too, once an account has opted in to them.
		if kind := aws.ToString(zone.ZoneType); zone.State == ec2types.AvailabilityZoneStateAvailable && (kind == "" || kind == "availability-zone") {
			zones = append(zones, aws.ToString(zone.ZoneName))
		}
	}
	return zones, nil
}

// updateGroup makes no call if the input changes nothing.
func (d *deployment) updateGroup(ctx context.Context, input autoscaling.UpdateAutoScalingGroupInput) error {
	if reflect.ValueOf(input).IsZero() {
		return nil
	}
	input.AutoScalingGroupName = &d.name
	if err := d.outlastLag(ctx, func() error { return errorOf(d.AWS.AutoScaling.UpdateAutoScalingGroup(ctx, &input)) }); err != nil {
		return fmt.Errorf("updating group %s: %w", d.name, err)
	}
	return nil
}

const profileAdvice = "either the instance profile's name is wrong, or IAM needs longer than ec2ops:propagationTimeoutSeconds to show it"

// outlastLag repeats a call for as long as Auto Scaling may merely be behind IAM or EC2.
func (r *RollingAsg) outlastLag(ctx context.Context, call func() error) error {
	lagging := func(err error) bool {
		return awserr.ProfileLag(err) || awserr.Busy(err) ||
			awserr.Says(err, "ValidationError", "Unable to publish test message") ||
			awserr.Says(err, "ValidationError", "launch template") && awserr.Says(err, "ValidationError", "does not exist") &&
				!awserr.Says(err, "ValidationError", "fully-formed")
	}
	err := wait.Retry(ctx, r.AWS.Propagation, "Auto Scaling to see a new instance profile, role or template", lagging, call)
	if awserr.ProfileLag(err) {
		return fmt.Errorf("%w; %s", err, profileAdvice)
	}
	return err
}

func errorOf[T any](_ T, err error) error { return err }
