package launchtemplate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/model"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
	"github.com/ec2ops/pulumi-ec2ops/provider/usage"
)

// longestPending bounds the wait for an image that somebody else is still making.
const longestPending = time.Hour

var (
	errNoImage    = errors.New("it does not exist in this region, or is not shared with this account")
	errCannotBoot = errors.New("nothing can launch from it")
	errPending    = errors.New("it is still pending")
)

func imageMissing(err error) bool { return errors.Is(err, errNoImage) }

// image reads the AMI that an image id stands for now.
func (r *ManagedLaunchTemplate) image(ctx context.Context, imageID string) (types.Image, error) {
	label := imageID
	if name, ok := strings.CutPrefix(imageID, model.SSMImagePrefix); ok {
		out, err := r.AWS.SSM.GetParameter(ctx, &ssm.GetParameterInput{Name: &name})
		if awserr.NotFound(err) {
			err = errNoImage
		}
		if err != nil {
			return types.Image{}, fmt.Errorf("reading the image from parameter %s: %w", name, err)
		}
		// The value is not quoted: a parameter that was named by mistake may hold a secret.
		if imageID = aws.ToString(out.Parameter.Value); !amiPattern.MatchString(imageID) {
			return types.Image{}, fmt.Errorf("parameter %s does not hold an AMI id, so %w", name, errCannotBoot)
		}
		label = imageID + " of parameter " + name
	}
	out, err := r.AWS.EC2.DescribeImages(ctx, &ec2.DescribeImagesInput{
		ImageIds: []string{imageID}, IncludeDeprecated: new(true), IncludeDisabled: new(true),
	})
	if usage.ImageGone(err) || err == nil && len(out.Images) == 0 {
		err = errNoImage
	}
	if err != nil {
		return types.Image{}, fmt.Errorf("checking image %s: %w", label, err)
	}
	return out.Images[0], nil
}

// checkImage fails unless instances can launch from the image now. EC2 itself takes any id.
func (r *ManagedLaunchTemplate) checkImage(ctx context.Context, imageID *string) error {
	if imageID == nil {
		return nil
	}
	image, err := r.image(ctx, *imageID)
	if err != nil {
		return err
	}
	state := string(image.State)
	switch image.State {
	case types.ImageStateAvailable:
		return nil
	case types.ImageStatePending, types.ImageStateTransient:
		return fmt.Errorf("checking image %s: %w", aws.ToString(image.ImageId), errPending)
	default:
		if image.StateReason != nil {
			state += " (" + aws.ToString(image.StateReason.Message) + ")"
		}
		return fmt.Errorf("image %s is in state %s, so %w", aws.ToString(image.ImageId), state, errCannotBoot)
	}
}

// awaitImage is checkImage, with patience for an image that is too new to be seen or is pending.
func (r *ManagedLaunchTemplate) awaitImage(ctx context.Context, imageID *string) error {
	what := "image " + aws.ToString(imageID)
	pending := func(err error) bool { return errors.Is(err, errPending) }
	return wait.Retry(ctx, longestPending, what+" to become available", pending, func() error {
		return wait.Retry(ctx, r.AWS.Propagation, "EC2 to see "+what, imageMissing, func() error { return r.checkImage(ctx, imageID) })
	})
}

// previewImage refuses an image that is broken for good. One that cannot be found is only a
// warning, since the same run may share it, or write its parameter.
func (r *ManagedLaunchTemplate) previewImage(ctx context.Context, imageID *string) error {
	if !op.Known(ctx, "imageId") {
		return nil
	}
	err := r.checkImage(ctx, imageID)
	if errors.Is(err, errCannotBoot) && amiPattern.MatchString(*imageID) {
		return fmt.Errorf("%w; set imageId to an available image", err)
	}
	if err != nil {
		op.Warnf(ctx, "%v; no version is written unless the image becomes available", err)
	}
	return nil
}
