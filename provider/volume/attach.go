package volume

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
)

const (
	attachTimeout = 5 * time.Minute
	detachTimeout = 5 * time.Minute
	// forceAfter is how long a detach gets before forceDetach counts it as stalled.
	forceAfter = 2 * time.Minute
)

// attach returns once the volume is attached, which it may be already. begun reports that
// there may be an attachment, whatever the error.
func (r *DetachableVolume) attach(ctx context.Context, id string, at place) (begun bool, err error) {
	if begun, err = r.requestAttach(ctx, id, at); err == nil {
		err = r.awaitAttached(ctx, id, at)
	}
	if err != nil {
		return begun, fmt.Errorf("attaching %s to %s: %w", id, at, err)
	}
	return true, nil
}

func (r *DetachableVolume) requestAttach(ctx context.Context, id string, at place) (begun bool, err error) {
	// A conflict may be the trace of a detach that has just ended, or our own request whose reply was lost.
	conflict := func(err error) bool {
		return awserr.Is(err, "VolumeInUse", "IncorrectState", "IncorrectInstanceState") ||
			awserr.Says(err, "InvalidParameterValue", "already in use")
	}
	request := func() error {
		volume, err := r.findVolume(ctx, id)
		if err != nil {
			return err
		}
		if attachment := attachmentTo(volume, at.instance); attachment != nil && placeOf(*attachment).is(at) && holds(*attachment) {
			begun = true
			return nil
		}
		// The target may be stopping by now, for a volume that is leaving it.
		if _, err := r.awaitInstance(ctx, at.instance, 0); err != nil {
			return err
		}
		_, err = r.AWS.EC2.AttachVolume(ctx, &ec2.AttachVolumeInput{VolumeId: &id, InstanceId: &at.instance, Device: &at.device})
		begun = begun || !awserr.Answered(err)
		return err
	}
	err = wait.Retry(ctx, r.AWS.Propagation, id+" and "+at.instance+" to be visible", awserr.NotFound, func() error {
		return wait.Retry(ctx, staleness, at.instance+" to accept "+id, conflict, request)
	})
	return begun, err
}

func (r *DetachableVolume) awaitAttached(ctx context.Context, id string, at place) error {
	var lastSeen time.Time
	return wait.Until(ctx, attachTimeout, func() (string, error) {
		volume, err := r.findVolume(ctx, id)
		switch attachment := attachmentTo(volume, at.instance); {
		case err != nil:
			return "", err
		case attachment != nil && attachment.State == types.VolumeAttachmentStateAttached:
			return "", nil
		case attachment != nil:
			lastSeen = time.Now()
		case !lastSeen.IsZero() && time.Since(lastSeen) > staleness:
			return "", fmt.Errorf("EC2 dropped the attachment; check that %s is alive and, if the volume is encrypted, "+
				"that the provider's credentials may use its KMS key", at.instance)
		}
		return fmt.Sprintf("%s to attach to %s", id, at.instance), nil
	})
}

// detach returns once the volume has left the instance, with the attachment's last known state.
func (r *DetachableVolume) detach(ctx context.Context, id string, at place, mayForce bool) (last string, err error) {
	last = attached
	try := func(force bool, timeout time.Duration) error {
		accepted := false
		return wait.Until(ctx, timeout, func() (string, error) {
			if !accepted {
				_, err := r.AWS.EC2.DetachVolume(ctx, &ec2.DetachVolumeInput{VolumeId: &id, InstanceId: &at.instance, Force: &force})
				// The volume has left already, is leaving, or is not ready to: the description tells which.
				unclear := awserr.NotFound(err) || awserr.Is(err, "IncorrectState") && !awserr.Says(err, "IncorrectState", "root volume")
				if err != nil && !unclear {
					return "", err
				}
				if accepted = err == nil; accepted {
					last = detaching
				}
			}
			volume, err := r.findVolume(ctx, id)
			if err != nil {
				return "", err
			}
			attachment := attachmentTo(volume, at.instance)
			if attachment == nil {
				last = detached
				return "", nil
			}
			last = string(attachment.State)
			return fmt.Sprintf("%s to detach from %s, where it is %s", id, at.instance, last), nil
		})
	}

	if !mayForce {
		err = try(false, detachTimeout)
	} else if err = try(false, forceAfter); wait.TimedOut(err) {
		op.Warnf(ctx, "forcing %s off %s after %s; check its file system before using it", id, at.instance, forceAfter)
		err = try(true, detachTimeout)
	}
	switch {
	case err == nil:
		return last, nil
	case wait.TimedOut(err) || ctx.Err() != nil && last == string(types.VolumeAttachmentStateBusy):
		return last, fmt.Errorf("%w. It is probably mounted, and will detach as soon as it is not. Unmount it and run again, "+
			"or set stopInstanceBeforeDetaching, or set forceDetach and risk unwritten data "+
			"(a destroy sees these only after a `pulumi up`)", err)
	}
	return last, fmt.Errorf("detaching %s from %s: %w", id, at.instance, err)
}
