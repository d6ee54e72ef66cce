package asg

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// setbacks learns from the group's activities why launches failed and new instances went.
// AWS says so only in free text.
type setbacks struct {
	aws  *cloud.Session
	name string
	// horizon is the newest activity from before the loop began.
	horizon string
	counted map[string]bool
	found   []rollout.Setback
}

var (
	capacityPattern = regexp.MustCompile(`(?i)(sufficient|no spot|not enough|insufficient).*(capacity|free addresses)`)
	illnessPattern  = regexp.MustCompile(`(?i)health.?check|status check`)
)

func watchSetbacks(ctx context.Context, session *cloud.Session, name string) (*setbacks, error) {
	s := &setbacks{aws: session, name: name, counted: map[string]bool{}}
	newest, err := s.activities(ctx, 1)
	if len(newest) > 0 {
		s.horizon = aws.ToString(newest[0].ActivityId)
	}
	return s, err
}

// activities returns the newest ones since the horizon, newest first.
func (s *setbacks) activities(ctx context.Context, limit int32) ([]types.Activity, error) {
	page, err := s.aws.AutoScaling.DescribeScalingActivities(ctx,
		&autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: &s.name, MaxRecords: &limit})
	if err != nil {
		return nil, fmt.Errorf("reading the activities of group %s: %w", s.name, err)
	}
	if i := slices.IndexFunc(page.Activities, func(a types.Activity) bool { return aws.ToString(a.ActivityId) == s.horizon }); i >= 0 {
		return page.Activities[:i], nil
	}
	return page.Activities, nil
}

// read looks for failed launches, and for why the lost instances went.
func (s *setbacks) read(ctx context.Context, lost []string) error {
	activities, err := s.activities(ctx, 100)
	if err != nil {
		return err
	}
	details, err := describeInstances(ctx, s.aws, lost)
	if err != nil {
		return err
	}
	for _, instance := range details {
		if reclaimed(instance) {
			lost = without(lost, []string{aws.ToString(instance.InstanceId)})
		}
	}
	for _, activity := range slices.Backward(activities) {
		if id := aws.ToString(activity.ActivityId); !s.counted[id] {
			if setback, ok := setbackOf(activity, lost); ok {
				s.found, s.counted[id] = append(s.found, setback), true
			}
		}
	}
	return nil
}

func reclaimed(instance ec2types.Instance) bool {
	return strings.HasPrefix(aws.ToString(ptr.Value(instance.StateReason).Code), "Server.SpotInstance")
}

func setbackOf(activity types.Activity, lost []string) (rollout.Setback, bool) {
	description, cause := aws.ToString(activity.Description), aws.ToString(activity.Cause)
	setback := rollout.Setback{At: aws.ToTime(activity.StartTime), Reason: strings.TrimSuffix(cmp.Or(aws.ToString(activity.StatusMessage), description), ".")}
	if !strings.HasPrefix(description, "Launching") {
		i := slices.IndexFunc(lost, func(id string) bool { return strings.Contains(description, id) })
		if i < 0 || !illnessPattern.MatchString(cause) {
			return setback, false
		}
		setback.Kind, setback.Reason = rollout.Death, lost[i]+": "+strings.TrimSuffix(cause, ".")
		return setback, true
	}
	switch {
	case awserr.MentionsProfileLag(setback.Reason):
		setback.Kind, setback.Reason = rollout.Lag, setback.Reason+" ("+profileAdvice+")"
	case capacityPattern.MatchString(setback.Reason) || strings.Contains(setback.Reason, "Server.SpotInstance"):
		setback.Kind = rollout.NoCapacity
	}
	return setback, activity.StatusCode == types.ScalingActivityStatusCodeFailed || activity.StatusCode == types.ScalingActivityStatusCodeCancelled
}
