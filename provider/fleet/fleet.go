// Package fleet implements RollingFleet: an image, a launch template and a group in one declaration.
package fleet

import (
	"cmp"
	_ "embed"
	"reflect"
	"slices"

	"github.com/pulumi/pulumi-go-provider/infer"
	pschema "github.com/pulumi/pulumi-go-provider/middleware/schema"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/ec2ops/pulumi-ec2ops/provider/amicopy"
	"github.com/ec2ops/pulumi-ec2ops/provider/asg"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/describe"
)

//go:embed fleet.md
var description string

// Args are the inputs. Any of them, or any part of one, may be unknown or secret.
type Args struct {
	SourceAmiID     pulumi.StringInput    `pulumi:"sourceAmiId" doc:"The AMI to copy and launch. A change rolls through the fleet."`
	SourceAmiRegion pulumi.StringPtrInput `pulumi:"sourceAmiRegion,optional" doc:"The region of the source AMI. Defaults to the provider's."`
	KmsKeyID        pulumi.StringPtrInput `pulumi:"kmsKeyId,optional" doc:"The KMS key that encrypts the copy. Defaults to the account's key for EBS. Auto Scaling's service-linked role must be allowed to use it."`
	Retention       pulumi.MapInput       `pulumi:"retention,optional" doc:"When earlier copies are deregistered. Defaults to keepLast 2 and minAgeDays 7."`

	InstanceType      pulumi.StringInput      `pulumi:"instanceType" doc:"The instance type, such as t3.micro."`
	SecurityGroupIDs  pulumi.StringArrayInput `pulumi:"securityGroupIds,optional" doc:"The instances' security groups. Defaults to the VPC's default group."`
	UserData          pulumi.StringPtrInput   `pulumi:"userData,optional" doc:"What an instance runs at its first boot, as plain text."`
	InstanceProfile   pulumi.StringPtrInput   `pulumi:"instanceProfile,optional" doc:"The name or ARN of an existing instance profile. Conflicts with managedPolicyArns."`
	ManagedPolicyARNs pulumi.StringArrayInput `pulumi:"managedPolicyArns,optional" doc:"Policies for a role and instance profile that the fleet creates through pulumi-aws. An empty list makes a role without policies. Conflicts with instanceProfile."`

	SubnetIDs              pulumi.StringArrayInput `pulumi:"subnetIds" doc:"The subnets to launch in."`
	MinSize                pulumi.IntInput         `pulumi:"minSize" doc:"The least number of instances."`
	MaxSize                pulumi.IntInput         `pulumi:"maxSize" doc:"The greatest number of instances, outside a rollout."`
	DesiredCapacity        pulumi.IntPtrInput      `pulumi:"desiredCapacity,optional" doc:"The number of instances. It is written only when the program changes it."`
	TargetGroupARNs        pulumi.StringArrayInput `pulumi:"targetGroupArns,optional" doc:"Target groups to register the instances in. A rollout waits until a new instance is healthy in each."`
	HealthCheckType        pulumi.StringPtrInput   `pulumi:"healthCheckType,optional" doc:"What makes Auto Scaling replace an instance between rollouts: EC2, the default, or ELB."`
	HealthCheckGracePeriod pulumi.IntPtrInput      `pulumi:"healthCheckGracePeriod,optional" doc:"The seconds that a new instance has before a failed health check counts. Defaults to 300."`
	Rollout                pulumi.MapInput         `pulumi:"rollout,optional" doc:"How instances are replaced. Defaults to one at a time, the new one first."`

	Tags pulumi.StringMapInput `pulumi:"tags,optional" doc:"Tags for everything that the fleet creates, and for the instances that it launches from then on."`
}

// RollingFleet is the component and its outputs.
type RollingFleet struct {
	pulumi.ResourceState

	ImageID              pulumi.StringOutput    `pulumi:"imageId" doc:"The id of the copy that the fleet launches."`
	LaunchTemplateID     pulumi.StringOutput    `pulumi:"launchTemplateId" doc:"The launch template's id."`
	AutoScalingGroupName pulumi.StringOutput    `pulumi:"autoScalingGroupName" doc:"The group's name."`
	RoleName             pulumi.StringPtrOutput `pulumi:"roleName" doc:"The name of the role that was created for managedPolicyArns."`
}

// Annotate implements infer.Annotated.
func (args *Args) Annotate(a infer.Annotator) { describe.Fields(a, args) }

// Annotate implements infer.Annotated.
func (f *RollingFleet) Annotate(a infer.Annotator) { describe.Object(a, f, description) }

// Component returns RollingFleet. Its ec2ops children get the options, which should name the
// running plugin so that the engine does not look for another.
func Component(plugin ...pulumi.ResourceOption) infer.InferredComponent {
	return component{infer.ComponentF(builder{plugin}.construct)}
}

type component struct{ infer.InferredComponent }

// GetSchema corrects the inferred schema.
func (c component) GetSchema(register pschema.RegisterDerivativeType) (schema.ResourceSpec, error) {
	spec, err := c.InferredComponent.GetSchema(register)
	if err != nil {
		return spec, err
	}
	// infer takes the items of a list or map input for plain values, which no output can be.
	for _, input := range spec.InputProperties {
		if item := cmp.Or(input.Items, input.AdditionalProperties); item != nil {
			item.Plain = false
		}
	}
	// These are handed on as maps, since a struct could hold no unknown or secret.
	for name, t := range map[string]reflect.Type{
		"retention": reflect.TypeFor[amicopy.AmiRetention](),
		"rollout":   reflect.TypeFor[asg.Rollout](),
	} {
		input := spec.InputProperties[name]
		input.TypeSpec = schema.TypeSpec{Ref: "#/types/ec2ops:index:" + t.Name()}
		spec.InputProperties[name] = input
	}
	// infer would register a field tagged as optional under the key "roleName,optional".
	spec.Required = slices.DeleteFunc(spec.Required, func(name string) bool { return name == "roleName" })
	return spec, nil
}
