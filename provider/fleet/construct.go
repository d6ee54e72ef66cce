package fleet

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	perrors "github.com/pulumi/pulumi/sdk/v3/go/pulumi/errors"
)

const tokenPrefix = "ec2ops:index:"

var defaultRetention = pulumi.Map{"keepLast": pulumi.Int(2), "minAgeDays": pulumi.Int(7)}

// The children, with the outputs that the fleet reads. They are registered by token, because
// the Go SDK is generated from this provider.
type (
	image struct {
		pulumi.CustomResourceState
		ImageID pulumi.StringOutput `pulumi:"imageId"`
	}
	template struct {
		pulumi.CustomResourceState
		LaunchTemplateID pulumi.StringOutput `pulumi:"launchTemplateId"`
		Ref              pulumi.MapOutput    `pulumi:"ref"`
	}
	group struct {
		pulumi.CustomResourceState
		Name pulumi.StringOutput `pulumi:"name"`
	}
)

type builder struct{ plugin []pulumi.ResourceOption }

func (b builder) construct(ctx *pulumi.Context, name string, args Args, opts ...pulumi.ResourceOption) (*RollingFleet, error) {
	if err := args.check(ctx); err != nil {
		return nil, err
	}
	fleet := &RollingFleet{}
	if err := ctx.RegisterComponentResource(tokenPrefix+"RollingFleet", name, fleet, opts...); err != nil {
		return nil, fmt.Errorf("registering fleet %s: %w", name, err)
	}
	register := func(kind string, inputs pulumi.Map, child pulumi.Resource, opts ...pulumi.ResourceOption) error {
		opts = append(slices.Concat(b.plugin, opts), pulumi.Parent(fleet))
		maps.DeleteFunc(inputs, func(_ string, input pulumi.Input) bool { return input == nil })
		if err := ctx.RegisterResource(tokenPrefix+kind, name, inputs, child, opts...); err != nil {
			return fmt.Errorf("registering the %s of fleet %s: %w", kind, name, err)
		}
		return nil
	}

	identity, err := newIdentity(ctx, name, args, fleet)
	if err != nil {
		return nil, fmt.Errorf("registering the role of fleet %s: %w", name, err)
	}
	var (
		image    image
		template template
		group    group
	)
	if err := register("RetainedAmiCopy", args.image(), &image); err != nil {
		return nil, err
	}
	if err := register("ManagedLaunchTemplate", args.template(image.ImageID, identity.profile), &template); err != nil {
		return nil, err
	}
	// An instance must not boot before its role has its policies, nor outlive them.
	if err := register("RollingAsg", args.group(template.Ref), &group, pulumi.DependsOn(identity.attachments)); err != nil {
		return nil, err
	}

	fleet.ImageID = image.ImageID
	fleet.LaunchTemplateID = template.LaunchTemplateID
	fleet.AutoScalingGroupName = group.Name
	fleet.RoleName = identity.roleName
	return fleet, nil
}

// check refuses what the children would not, or would refuse under another name.
func (args *Args) check(ctx *pulumi.Context) error {
	var problems []perrors.InputPropertyErrorDetails
	refuse := func(property, reason string) {
		problems = append(problems, perrors.InputPropertyErrorDetails{PropertyPath: property, Reason: reason})
	}
	required := map[string]pulumi.Input{
		"sourceAmiId": args.SourceAmiID, "instanceType": args.InstanceType, "minSize": args.MinSize, "maxSize": args.MaxSize,
	}
	for _, property := range slices.Sorted(maps.Keys(required)) {
		if required[property] == nil {
			refuse(property, property+" is required")
		}
	}
	// A group without subnets would quietly launch in the default VPC.
	if len(elements(ctx, args.SubnetIDs)) == 0 {
		refuse("subnetIds", "subnetIds must name at least one subnet")
	}
	if args.InstanceProfile != nil && len(elements(ctx, args.ManagedPolicyARNs)) > 0 {
		refuse("managedPolicyArns", "set instanceProfile to use a profile that exists, or managedPolicyArns to have one created, not both")
	}
	if len(problems) > 0 {
		return perrors.NewInputPropertiesError("the fleet's inputs are not valid", problems...)
	}
	return nil
}

func (args *Args) image() pulumi.Map {
	retention := args.Retention
	if retention == nil {
		retention = defaultRetention
	}
	return pulumi.Map{
		"sourceAmiId":     args.SourceAmiID,
		"sourceAmiRegion": args.SourceAmiRegion,
		"encrypted":       pulumi.Bool(true),
		"kmsKeyId":        args.KmsKeyID,
		"retention":       retention,
		"tags":            args.Tags,
	}
}

// template leaves the instances' tags to the group, so that a change of tags replaces no instance.
func (args *Args) template(imageID, profile pulumi.Input) pulumi.Map {
	return pulumi.Map{
		"imageId":             imageID,
		"instanceType":        args.InstanceType,
		"iamInstanceProfile":  profile,
		"vpcSecurityGroupIds": args.SecurityGroupIDs,
		"userData":            args.UserData,
		"metadataOptions":     pulumi.Map{"httpTokens": pulumi.String("required")},
		"tags":                args.Tags,
	}
}

func (args *Args) group(launchTemplate pulumi.Input) pulumi.Map {
	inputs := pulumi.Map{
		"launchTemplate":         launchTemplate,
		"vpcZoneIdentifiers":     args.SubnetIDs,
		"minSize":                args.MinSize,
		"maxSize":                args.MaxSize,
		"desiredCapacity":        args.DesiredCapacity,
		"targetGroupArns":        args.TargetGroupARNs,
		"healthCheckType":        args.HealthCheckType,
		"healthCheckGracePeriod": args.HealthCheckGracePeriod,
		"rollout":                args.Rollout,
	}
	if args.Tags != nil {
		inputs["tags"] = args.Tags.ToStringMapOutput().ApplyT(groupTags)
	}
	return inputs
}

func groupTags(tags map[string]string) []any {
	var list []any
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, map[string]any{"key": key, "value": tags[key], "propagateAtLaunch": true})
	}
	return list
}
