package story

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

const createGroup = "autoscaling:CreateAutoScalingGroup"

func (s *Story) checkCreated(ctx context.Context) (string, error) {
	refusals := 0
	for _, call := range s.Sim.Calls() {
		if call.Action == createGroup && call.Code != "" {
			refusals++
		}
	}
	if refusals == 0 {
		return "", errors.New("the instance profile was never refused")
	}
	image, err := s.servingCopy(ctx, s.releases[0])
	if err != nil {
		return "", err
	}
	s.copies, s.settled = append(s.copies, image), len(s.Sim.History(Group))
	if s.volume, err = s.volumeOn(ctx, s.databases[0]); err != nil {
		return "", err
	}
	return fmt.Sprintf("AWS refused the group %d times, and then %d instances served from %s.", refusals, Base, image), nil
}

func (s *Story) checkRolled(ctx context.Context) (string, error) {
	image, err := s.servingCopy(ctx, s.releases[1])
	if err != nil {
		return "", err
	}
	s.copies = append(s.copies, image)
	if err := errors.Join(s.capacityHeld(), s.available(ctx, s.copies...)); err != nil {
		return "", err
	}
	return fmt.Sprintf("all %d instances run %s, never fewer than %[1]d served, and the old image %[3]s is still available.",
		Base, image, s.copies[0]), nil
}

func (s *Story) checkPreserved(ctx context.Context) (string, error) {
	version, err := s.batchDefault(ctx)
	if err != nil {
		return "", err
	}
	data := version.LaunchTemplateData
	finding := fmt.Sprintf("the template's default, version %d, launches %s as a %s",
		*version.VersionNumber, aws.ToString(data.ImageId), data.InstanceType)
	if aws.ToString(data.ImageId) != s.published || data.InstanceType != types.InstanceTypeT3Large {
		return "", errors.New(finding)
	}
	return finding + ".", s.capacityHeld()
}

func (s *Story) checkMoved(ctx context.Context) (string, error) {
	volume, err := s.volumeOn(ctx, s.databases[1])
	if err != nil {
		return "", err
	}
	if volume != s.volume {
		return "", fmt.Errorf("%s has taken the place of %s", volume, s.volume)
	}
	for _, call := range s.Sim.Calls() {
		if detach, ok := call.Input.(*ec2.DetachVolumeInput); ok && aws.ToBool(detach.Force) {
			return "", errors.New("the volume was forced off its instance")
		}
	}
	return fmt.Sprintf("%s left %s without force, and is attached to %s.", volume, s.databases[0], s.databases[1]), s.capacityHeld()
}

func (s *Story) checkRolledBack(ctx context.Context) (string, error) {
	good := s.copies[1]
	if _, err := s.servingCopy(ctx, s.releases[1]); err != nil {
		return "", err
	}
	var tried []string
	for _, gone := range s.Sim.Terminations(Group) {
		if gone.ImageID == good {
			return "", fmt.Errorf("the healthy instance %s was terminated", gone.InstanceID)
		}
		if !slices.Contains(s.copies, gone.ImageID) {
			tried = append(tried, gone.ImageID)
		}
	}
	if len(tried) != 1 {
		return "", fmt.Errorf("%d instances of the bad image came and went, not one", len(tried))
	}
	s.copies = append(s.copies, tried[0])
	if group, _ := s.Sim.Group(Group); group.Version != group.Instances[0].Version {
		return "", fmt.Errorf("the group still launches version %s", group.Version)
	}
	return fmt.Sprintf("one bad instance came and went, the same %d served throughout, and the group launches %s again.", Base, good),
		s.capacityHeld()
}

// work counts what takes minutes on AWS.
type work struct{ copies, launches, terminations int }

func (s *Story) workSince(before work) work {
	return work{
		copies:       s.Sim.Count("ec2:CopyImage") - before.copies,
		launches:     len(s.Sim.Launches(Group)) - before.launches,
		terminations: len(s.Sim.Terminations(Group)) - before.terminations,
	}
}

// wentBack checks that the group serves from the last good image again, after exactly that much work.
func (s *Story) wentBack(ctx context.Context, want work) error {
	if done := s.workSince(s.before); done != want {
		return fmt.Errorf("going back took %+v, and should take %+v", done, want)
	}
	_, err := s.servingCopy(ctx, s.releases[1])
	return errors.Join(err, s.capacityHeld())
}

func (s *Story) checkReverted(ctx context.Context) (string, error) {
	return "no image was copied, and no instance was launched or terminated.", s.wentBack(ctx, work{})
}

func (s *Story) checkHeld(context.Context) (string, error) {
	group, _ := s.Sim.Group(Group)
	var canaries []awssim.InstanceView
	for _, instance := range group.Instances {
		if instance.ImageID != s.copies[1] {
			canaries = append(canaries, instance)
		} else if instance.Version != group.Version {
			return "", fmt.Errorf("a scale-out would launch version %s, not %s", group.Version, instance.Version)
		}
	}
	if len(canaries) != 1 || !canaries[0].Serving || len(group.Instances) != Base || group.Max != Base || len(group.Suspended) > 0 {
		return "", fmt.Errorf("the group is not at rest with one canary: %+v", group)
	}
	s.canary = canaries[0]
	s.copies = append(s.copies, s.canary.ImageID)
	return fmt.Sprintf("%s serves from the new image and %d others from the old, which is also what a scale-out would launch.",
		s.canary.ID, Base-1), s.capacityHeld()
}

func (s *Story) checkAbandoned(ctx context.Context) (string, error) {
	replaced, want := "the canary was replaced", work{launches: 1, terminations: 1}
	// The zones are even, so Auto Scaling may launch the successor into either.
	if launches := s.Sim.Launches(Group)[s.before.launches:]; len(launches) > 0 && launches[0].Zone != s.canary.Zone {
		replaced, want = replaced+", and so was its successor, to keep the zones even", work{launches: 2, terminations: 2}
	}
	return fmt.Sprintf("%s. No image was copied, and never fewer than %d served.", replaced, Base), s.wentBack(ctx, want)
}

func (s *Story) checkDestroyed(ctx context.Context) (string, error) {
	if _, exists := s.Sim.Group(Group); exists {
		return "", errors.New("the group still exists")
	}
	templates, err := s.Sim.EC2().DescribeLaunchTemplates(ctx, nil)
	if err != nil {
		return "", err
	}
	if len(templates.LaunchTemplates) > 0 {
		return "", errors.New("a launch template still exists")
	}
	if _, err := s.volumeOn(ctx); err != nil {
		return "", err
	}
	if unknown := s.Sim.Unsupported(); len(unknown) > 0 {
		return "", fmt.Errorf("the simulator does not model %v", unknown)
	}
	return fmt.Sprintf("the group and the templates are gone; %s and all %d images are still there.", s.volume, len(s.copies)),
		s.available(ctx, s.copies...)
}

// servingCopy returns the copy of source from which the whole group serves, at its own sizes.
func (s *Story) servingCopy(ctx context.Context, source string) (string, error) {
	group, _ := s.Sim.Group(Group)
	if group.Min != Base || group.Max != Base || group.Desired != Base || len(group.Instances) != Base || len(group.Suspended) > 0 {
		return "", fmt.Errorf("the group has %d instances, min %d, max %d and desired %d, with %v suspended",
			len(group.Instances), group.Min, group.Max, group.Desired, group.Suspended)
	}
	image := group.Instances[0].ImageID
	if slices.ContainsFunc(group.Instances, func(i awssim.InstanceView) bool { return !i.Serving || i.ImageID != image }) {
		return "", fmt.Errorf("not every instance serves from %s: %+v", image, group.Instances)
	}
	found, err := s.Sim.EC2().DescribeImages(ctx, &ec2.DescribeImagesInput{ImageIds: []string{image}})
	if err != nil {
		return "", err
	}
	if len(found.Images) != 1 || aws.ToString(found.Images[0].SourceImageId) != source {
		return "", fmt.Errorf("the instances run %s, which is not a copy of %s", image, source)
	}
	return image, nil
}

// capacityHeld covers every moment since the group first had its instances.
func (s *Story) capacityHeld() error {
	for _, sample := range s.Sim.History(Group)[s.settled:] {
		if sample.Serving < Base || sample.Desired > Base+1 {
			return fmt.Errorf("at one time %d instances served, of %d desired", sample.Serving, sample.Desired)
		}
	}
	return nil
}

func (s *Story) available(ctx context.Context, images ...string) error {
	found, err := s.Sim.EC2().DescribeImages(ctx, &ec2.DescribeImagesInput{
		ImageIds: images, Filters: []types.Filter{{Name: new("state"), Values: []string{"available"}}},
	})
	if err == nil && len(found.Images) != len(images) {
		err = fmt.Errorf("only %d of the images %v are available", len(found.Images), images)
	}
	return err
}

// volumeOn returns the data volume, which must be attached to exactly those instances.
func (s *Story) volumeOn(ctx context.Context, instances ...string) (string, error) {
	found, err := s.Sim.EC2().DescribeVolumes(ctx, &ec2.DescribeVolumesInput{
		Filters: []types.Filter{{Name: new("tag:Name"), Values: []string{"data"}}},
	})
	if err != nil {
		return "", err
	}
	if len(found.Volumes) != 1 {
		return "", fmt.Errorf("there are %d data volumes", len(found.Volumes))
	}
	volume := found.Volumes[0]
	if !slices.EqualFunc(volume.Attachments, instances, func(a types.VolumeAttachment, instance string) bool {
		return *a.InstanceId == instance && a.State == types.VolumeAttachmentStateAttached
	}) || volume.State == types.VolumeStateDeleting {
		return "", fmt.Errorf("%s is %s, and should be attached to %v", *volume.VolumeId, volume.State, instances)
	}
	return *volume.VolumeId, nil
}

func (s *Story) batchDefault(ctx context.Context) (types.LaunchTemplateVersion, error) {
	found, err := s.Sim.EC2().DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{
		LaunchTemplateName: new("batch"), Versions: []string{"$Default"},
	})
	if err != nil {
		return types.LaunchTemplateVersion{}, err
	}
	return found.LaunchTemplateVersions[0], nil
}
