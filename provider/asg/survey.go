package asg

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

const filterValuesPerCall = 200

// survey says which of a group's instances are stale, and which of those are due to be replaced.
type survey struct {
	aws     *cloud.Session
	source  Source
	options Rollout
	target  target
	cutoff  cutoff

	group *group
	// members are the group's instances and those of its warm pool.
	members []types.Instance
	// details are what only EC2 knows. They are read where the image or the age matters.
	details map[string]ec2types.Instance
}

// survey judges the group by args. The inputs before them tell whether skipMatching was turned off.
func (r *RollingAsg) survey(ctx context.Context, g *group, before, args Args, lag time.Duration) (*survey, error) {
	s := &survey{aws: r.AWS, source: args.Source, options: args.options(), cutoff: g.cutoff, details: map[string]ec2types.Instance{}}
	var err error
	if s.target, err = r.resolve(ctx, args.Source, lag); err != nil {
		return nil, err
	}
	if err := s.look(ctx, g); err != nil {
		return nil, err
	}

	s.cutoff.triggers = triggersDigest(s.options.Triggers)
	triggered := s.cutoff.triggers != "" && s.cutoff.triggers != g.cutoff.triggers
	everything := !*s.options.SkipMatching && len(s.options.ReplaceInstances) == 0 && g.cutoff.launched == 0 &&
		(*before.options().SkipMatching || len(s.due()) > 0)
	if (triggered || everything) && *s.options.Strategy != strategyNone {
		s.cutoff.launched = math.MaxInt64
		if err := s.readDetails(ctx); err != nil {
			return nil, err
		}
		s.cutoff.launched = 0
		for _, details := range s.details {
			s.cutoff.launched = max(s.cutoff.launched, aws.ToTime(details.LaunchTime).Unix())
		}
	}
	return s, nil
}

// look moves the survey on to a newer reading of the group.
func (s *survey) look(ctx context.Context, g *group) error {
	s.group, s.members = g, g.Instances
	if g.WarmPoolConfiguration != nil {
		warm, err := s.aws.WarmPool(ctx, g.name)
		if err != nil {
			return fmt.Errorf("reading the warm pool of group %s: %w", g.name, err)
		}
		warm = slices.DeleteFunc(warm, func(w types.Instance) bool {
			return placeOf(w) != rollout.Warm || slices.ContainsFunc(g.Instances, func(i types.Instance) bool { return idOf(i) == idOf(w) })
		})
		s.members = slices.Concat(g.Instances, warm)
	}
	return s.readDetails(ctx)
}

func (s *survey) needsDetails() bool { return len(s.target.Images) > 0 || s.cutoff.launched > 0 }

func (s *survey) readDetails(ctx context.Context) error {
	if !s.needsDetails() {
		return nil
	}
	var ids []string
	for _, member := range s.members {
		if _, known := s.details[idOf(member)]; !known && placeOf(member) != rollout.Leaving {
			ids = append(ids, idOf(member))
		}
	}
	found, err := describeInstances(ctx, s.aws, ids)
	for _, details := range found {
		s.details[aws.ToString(details.InstanceId)] = details
	}
	return err
}

// describeInstances leaves out the instances that EC2 does not show.
func describeInstances(ctx context.Context, session *cloud.Session, ids []string) ([]ec2types.Instance, error) {
	var all []ec2types.Instance
	for chunk := range slices.Chunk(ids, filterValuesPerCall) {
		input := &ec2.DescribeInstancesInput{Filters: []ec2types.Filter{{Name: new("instance-id"), Values: chunk}}}
		found, err := session.Instances(ctx, input)
		if err != nil {
			return nil, fmt.Errorf("reading the group's instances: %w", err)
		}
		all = append(all, found...)
	}
	return all, nil
}

func (s *survey) stale(instance types.Instance) bool {
	details, known := s.details[idOf(instance)]
	return !s.target.matches(instance, aws.ToString(details.ImageId)) ||
		known && aws.ToTime(details.LaunchTime).Unix() <= s.cutoff.launched
}

// chosen reports whether the program asks for the instance to be replaced.
func (s *survey) chosen(instance types.Instance) bool {
	if *s.options.Strategy == strategyNone || placeOf(instance) == rollout.Leaving {
		return false
	}
	if named := s.options.ReplaceInstances; len(named) > 0 {
		return slices.Contains(named, idOf(instance)) && (s.stale(instance) || !*s.options.SkipMatching)
	}
	return s.stale(instance)
}

// handling says what to do with a chosen instance, and names the input that decides it.
func (s *survey) handling(instance types.Instance) (RolloutInstancePolicy, string) {
	switch place := placeOf(instance); {
	case place == rollout.Standby:
		return *s.options.StandbyInstances, "standbyInstances"
	case place == rollout.Active && aws.ToBool(instance.ProtectedFromScaleIn):
		return *s.options.ProtectedInstances, "protectedInstances"
	}
	return policyReplace, ""
}

// due lists the chosen instances that are not to be skipped.
func (s *survey) due() []types.Instance {
	var due []types.Instance
	for _, member := range s.members {
		if policy, _ := s.handling(member); s.chosen(member) && policy != policySkip {
			due = append(due, member)
		}
	}
	return due
}

func (s *survey) staleIDs() []string {
	var ids []string
	for _, member := range s.members {
		if placeOf(member) != rollout.Leaving && s.stale(member) {
			ids = append(ids, idOf(member))
		}
	}
	slices.Sort(ids)
	return ids
}

// setAside says which due instances somebody has set aside and may not be touched, or is empty.
func (s *survey) setAside() string {
	blocking := map[string][]string{}
	for _, instance := range s.due() {
		if policy, input := s.handling(instance); policy == policyFail {
			blocking[input] = append(blocking[input], idOf(instance))
		}
	}
	for _, kind := range [][2]string{{"protectedInstances", "protected from scale-in"}, {"standbyInstances", "on standby"}} {
		if ids := blocking[kind[0]]; len(ids) > 0 {
			return fmt.Sprintf("%s must be replaced, but %s; change that, or set rollout.%s to skip or replace",
				strings.Join(ids, ", "), kind[1], kind[0])
		}
	}
	return ""
}

// aliasWillMove reports, and warns, that this preview adds a version to a template that the
// group follows by an alias.
func (s *survey) aliasWillMove(ctx context.Context) bool {
	pinned := s.target.Pinned.refs()
	for i, ref := range s.source.refs() {
		if version := versionOf(*ref); strings.HasPrefix(version, "$") && s.aws.Planned.Has(*pinned[i].ID) {
			op.Warnf(ctx, "the group follows %s of %s, to which this update adds a version, so the preview cannot show the rollout "+
				"that may follow; `launchTemplate: template.ref` would", version, *pinned[i].ID)
			return *s.options.Strategy != strategyNone
		}
	}
	return false
}
