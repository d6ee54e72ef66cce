package fleet

import (
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/iam"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
)

const trustEC2 = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"},"Action":"sts:AssumeRole"}]}`

// identity is what the instances run as.
type identity struct {
	// profile is the template's iamInstanceProfile, or nil.
	profile     pulumi.Input
	roleName    pulumi.StringPtrOutput
	attachments []pulumi.Resource
}

// newIdentity uses the program's instance profile, or creates one for its policies.
// The children inherit the fleet's aws provider.
func newIdentity(ctx *pulumi.Context, name string, args Args, fleet pulumi.Resource) (identity, error) {
	id := identity{roleName: pulumi.ToOutput((*string)(nil)).(pulumi.StringPtrOutput)}
	if args.InstanceProfile != nil {
		id.profile = args.InstanceProfile.ToStringPtrOutput().ApplyT(profileByNameOrARN)
		return id, nil
	}
	if args.ManagedPolicyARNs == nil {
		return id, nil
	}

	parent := pulumi.Parent(fleet)
	role, err := iam.NewRole(ctx, name, &iam.RoleArgs{AssumeRolePolicy: pulumi.String(trustEC2), Tags: args.Tags}, parent)
	if err != nil {
		return id, err
	}
	profile, err := iam.NewInstanceProfile(ctx, name, &iam.InstanceProfileArgs{Role: role.Name, Tags: args.Tags}, parent)
	if err != nil {
		return id, err
	}
	id.profile, id.roleName = pulumi.Map{"arn": profile.Arn}, role.Name.ToStringPtrOutput()

	attached := map[string]bool{}
	for i, policy := range elements(ctx, args.ManagedPolicyARNs) {
		child := name + "-" + attachmentKey(ctx, i, policy)
		if attached[child] {
			continue
		}
		attached[child] = true
		attachment, err := iam.NewRolePolicyAttachment(ctx, child, &iam.RolePolicyAttachmentArgs{
			Role: role.Name, PolicyArn: policy.ToStringOutput().ApplyT(strings.TrimSpace).(pulumi.StringOutput),
		}, parent)
		if err != nil {
			return id, err
		}
		id.attachments = append(id.attachments, attachment)
	}
	return id, nil
}

// attachmentKey follows the policy, not its place in the list. Otherwise a new order would
// replace the attachments, and deleting the old ones would detach policies that are still wanted.
// An ARN is unknown only in a preview, which saves no name.
func attachmentKey(ctx *pulumi.Context, index int, policy pulumi.StringInput) string {
	value, known := peek(ctx, policy)
	if !known {
		return fmt.Sprintf("new-policy-%d", index+1)
	}
	text, _ := value.(string)
	return "policy-" + tags.Digest(strings.TrimSpace(text))[:10]
}

func profileByNameOrARN(profile *string) map[string]string {
	text := strings.TrimSpace(aws.ToString(profile))
	if arn.IsARN(text) {
		return map[string]string{"arn": text}
	}
	return map[string]string{"name": text}
}
