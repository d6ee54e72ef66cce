package asg

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/mirror"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
)

const longestName = 255

var unfitForName = regexp.MustCompile(`[^!-9;-~]`)

// Create makes the group, or adopts the one that an interrupted Create left, and deploys to it.
func (r *RollingAsg) Create(ctx context.Context, req infer.CreateRequest[Args]) (infer.CreateResponse[State], error) {
	var none infer.CreateResponse[State]
	args, claim := req.Inputs, tags.NewClaim(ctx, req.Inputs.Name)
	state := State{
		Args: args, Record: r.AWS.NewRecord(claim.ID), TagsAll: r.allTags(args),
		Instances: []AsgInstance{}, StaleInstanceIDs: []string{},
	}
	op.Derives(ctx, "tagsAll", "tags")
	earlier, halfMade, err := r.predecessors(ctx, claim, args)
	if err != nil {
		return none, err
	}
	if req.DryRun {
		op.MayChange(ctx, append([]string{"arn", "claim"}, liveOutputs...)...)
		if args.Name == nil {
			op.MayChange(ctx, "name")
		}
		return infer.CreateResponse[State]{Output: state}, nil
	}

	name := aws.ToString(args.Name)
	if name == "" {
		name = tags.Name(unfitForName.ReplaceAllString(req.Name, "-"), longestName, append(earlier, claim.Owner)...)
	}
	if halfMade == nil {
		halfMade, err = r.createGroup(ctx, name, claim, args)
	}
	if halfMade != nil {
		name = halfMade.name
		op.Infof(ctx, "continuing with group %s, which an earlier run began to create", name)
		err = r.writeTags(ctx, name, tagsOf(claim.Tags(), false), nil)
		// The program may have changed since, so no size can be taken as already written.
		state.MinSize, state.MaxSize, state.DesiredCapacity = halfMade.ownSizes().Min, halfMade.ownSizes().Max, nil
	}
	if err != nil {
		return none, err
	}

	state.Name = &name
	var g *group
	err = wait.Until(ctx, r.AWS.Propagation, func() (pending string, err error) {
		if g, err = r.find(ctx, name); g == nil {
			pending = "group " + name + " to appear"
		}
		return pending, err
	})
	if err != nil {
		err = state.Finish(ctx, err)
		return infer.CreateResponse[State]{ID: name, Output: state}, err
	}
	d := r.deployment(g, state, args)
	err = d.run(ctx)
	return infer.CreateResponse[State]{ID: name, Output: d.state}, err
}

// predecessors looks at the groups that this resource has made before. It returns their names and
// one that was left half-made, and refuses to take over from a live one with less capacity.
func (r *RollingAsg) predecessors(ctx context.Context, claim tags.Claim, args Args) (names []string, halfMade *group, err error) {
	owned, err := r.AWS.Groups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{
		Filters: []types.Filter{{Name: new("tag:" + tags.OwnerKey), Values: []string{claim.Owner}}},
	})
	if err != nil {
		return nil, nil, fmt.Errorf("looking for a group that an earlier run left: %w", err)
	}
	// An imported group has no owner tag.
	if name, ok := r.replacing.Load(op.URN(ctx)); ok {
		g, err := r.find(ctx, name.(string))
		if err != nil {
			return nil, nil, err
		}
		if g != nil {
			owned = append(owned, g.AutoScalingGroup)
		}
	}
	start := max(args.MinSize, aws.ToInt(args.DesiredCapacity))
	for _, live := range owned {
		g, err := newGroup(live)
		if err != nil {
			return nil, nil, err
		}
		names = append(names, g.name)
		switch {
		case g.deleting():
		case claim.Adopts(g.tags):
			halfMade = g
		case start < g.ownSizes().Desired && op.Known(ctx, "minSize", "desiredCapacity"):
			return nil, nil, fmt.Errorf("this group would start with %d instances, and replace group %s, which has %d; "+
				"set desiredCapacity to at least %[3]d, or scale the old group in first", start, g.name, g.ownSizes().Desired)
		}
	}
	slices.Sort(names)
	return names, halfMade, nil
}

// createGroup returns a half-made group that has the name, if one was too new to be found before.
func (r *RollingAsg) createGroup(ctx context.Context, name string, claim tags.Claim, args Args) (halfMade *group, err error) {
	input := mirror.To[autoscaling.CreateAutoScalingGroupInput](args.Settings)
	source := args.request(Source{})
	input.AutoScalingGroupName, input.LaunchConfigurationName = &name, source.LaunchConfigurationName
	input.LaunchTemplate, input.MixedInstancesPolicy = source.LaunchTemplate, source.MixedInstancesPolicy
	if len(args.VPCZoneIdentifiers) > 0 {
		input.VPCZoneIdentifier = new(strings.Join(without(args.VPCZoneIdentifiers, nil), ","))
	} else if input.AvailabilityZones, err = r.zones(ctx, args); err != nil {
		return nil, err
	}
	// The group starts empty, and gets its size once its tags, hooks and balancers are in place.
	input.MinSize, input.MaxSize = new(int32(0)), new(int32(0))
	marks := claim.Tags()
	if triggers := triggersDigest(args.options().Triggers); triggers != "" {
		marks[cutoffKey] = cutoff{triggers: triggers}.String()
	}
	// Users' tags go along as far as they fit, for the sake of IAM policies that demand them.
	input.Tags = append(awsTags(name, tagsOf(marks, false)), awsTags(name, r.wantedTags(args))...)
	input.Tags = input.Tags[:min(len(input.Tags), tagsPerCall)]

	err = wait.Until(ctx, deleteTimeout, func() (string, error) {
		err := r.outlastLag(ctx, func() error { return errorOf(r.AWS.AutoScaling.CreateAutoScalingGroup(ctx, &input)) })
		if !awserr.Is(err, "AlreadyExists") {
			return "", err
		}
		switch g, err := r.find(ctx, name); {
		case err != nil:
			return "", err
		case g == nil || g.deleting():
			return "the group of the same name to be deleted", nil
		case claim.Adopts(g.tags):
			halfMade = g
			return "", nil
		}
		return "", fmt.Errorf("the name is taken. To manage that group, run `pulumi import ec2ops:index:RollingAsg %s %s`; "+
			"to replace it, choose another name or set the option deleteBeforeReplace", op.URN(ctx).Name(), name)
	})
	if err != nil {
		return nil, fmt.Errorf("creating group %s: %w", name, err)
	}
	return halfMade, nil
}
