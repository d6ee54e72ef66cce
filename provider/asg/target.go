package asg

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/model"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
)

// target is what a source would launch now, with its aliases and SSM images resolved.
type target struct {
	// Pinned is the source with template ids and version numbers.
	Pinned Source
	// Images maps a template version that takes its image from SSM to today's image.
	Images map[string]string
}

func refKey(id, version *string) string { return aws.ToString(id) + "=" + aws.ToString(version) }

// resolve waits up to lag for a template or version that EC2 does not show yet.
func (r *RollingAsg) resolve(ctx context.Context, source Source, lag time.Duration) (target, error) {
	t := target{Pinned: source.clone(), Images: map[string]string{}}
	for _, ref := range t.Pinned.refs() {
		version, err := r.templateVersion(ctx, *ref, false, lag)
		if err != nil {
			return t, err
		}
		*ref = model.LaunchTemplateRef{ID: version.LaunchTemplateId, Version: new(strconv.FormatInt(aws.ToInt64(version.VersionNumber), 10))}
		if strings.HasPrefix(imageOf(version), model.SSMImagePrefix) {
			if version, err = r.templateVersion(ctx, *ref, true, lag); err != nil {
				return t, err
			}
			t.Images[refKey(ref.ID, ref.Version)] = imageOf(version)
		}
	}
	return t, nil
}

func imageOf(version ec2types.LaunchTemplateVersion) string {
	return aws.ToString(ptr.Value(version.LaunchTemplateData).ImageId)
}

func (r *RollingAsg) templateVersion(
	ctx context.Context, ref model.LaunchTemplateRef, resolveImage bool, lag time.Duration,
) (version ec2types.LaunchTemplateVersion, err error) {
	input := &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: ref.ID, Versions: []string{versionOf(ref)}}
	if ref.ID == nil {
		input.LaunchTemplateName = ref.Name
	}
	if resolveImage {
		input.ResolveAlias = &resolveImage
	}
	what := fmt.Sprintf("version %s of launch template %s", versionOf(ref), aws.ToString(cmp.Or(ref.ID, ref.Name)))
	err = wait.Retry(ctx, lag, what+" to appear", awserr.NotFound, func() error {
		found, err := r.AWS.EC2.DescribeLaunchTemplateVersions(ctx, input)
		if err != nil {
			return fmt.Errorf("reading %s: %w", what, err)
		}
		if len(found.LaunchTemplateVersions) == 0 {
			return fmt.Errorf("there is no %s", what)
		}
		version = found.LaunchTemplateVersions[0]
		return nil
	})
	return version, err
}

// matches reports whether the target would launch such an instance. An image that is not known
// yet is given the benefit of the doubt.
func (t *target) matches(instance types.Instance, image string) bool {
	if name := t.Pinned.LaunchConfiguration; name != nil {
		return aws.ToString(instance.LaunchConfigurationName) == *name
	}
	refs := t.Pinned.refs()
	if instance.LaunchTemplate == nil || len(refs) == 0 {
		return false
	}
	from := refKey(instance.LaunchTemplate.LaunchTemplateId, instance.LaunchTemplate.Version)
	if wanted := t.Images[from]; wanted != "" && image != "" && image != wanted {
		return false
	}
	overrides := t.Pinned.overrides()
	if len(overrides) == 0 {
		overrides = []AsgOverride{{}}
	}
	return slices.ContainsFunc(overrides, func(o AsgOverride) bool {
		ref := cmp.Or(o.LaunchTemplateSpecification, refs[0])
		return refKey(ref.ID, ref.Version) == from &&
			(o.InstanceType == nil || instance.InstanceType == nil || *o.InstanceType == *instance.InstanceType)
	})
}

// String names the target for people.
func (t *target) String() string {
	if name := t.Pinned.LaunchConfiguration; name != nil {
		return "launch configuration " + *name
	}
	var versions []string
	for _, ref := range t.Pinned.refs() {
		versions = append(versions, aws.ToString(ref.Version))
	}
	return "version " + strings.Join(without(versions, nil), ", ")
}
