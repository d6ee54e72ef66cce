package asg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/model"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
)

// deployment takes an existing group to the program's inputs. It is all of an Update, and all
// of a Create after its first call.
type deployment struct {
	*RollingAsg
	name string
	// group is the group as it was before this deployment changed it.
	group *group
	// before is the state that the engine had, and state what to give back to it.
	before, state State
	args          Args
	options       Rollout
	// marks are the group's tags as this deployment last read or wrote them.
	marks map[string]string
}

func (r *RollingAsg) deployment(g *group, state State, args Args) *deployment {
	args.Name = &g.name
	return &deployment{
		RollingAsg: r, name: g.name, group: g, before: state, state: state,
		args: args, options: args.options(), marks: maps.Clone(g.tags),
	}
}

// adopt records that the inputs have been applied.
func (d *deployment) adopt(ctx context.Context) {
	d.state.Args, d.state.TagsAll = d.args, d.allTags(d.args)
	op.Derives(ctx, "tagsAll", "tags")
}

// run returns the error to give to the engine, and leaves d.state true however it ends.
func (d *deployment) run(ctx context.Context) error {
	err := d.apply(ctx)
	readCtx := ctx
	if err != nil {
		var cancel context.CancelFunc
		readCtx, cancel = op.Cleanup(ctx)
		defer cancel()
	}
	g, readErr := d.get(readCtx, d.name)
	if readErr == nil {
		if err != nil {
			d.state.Source = g.source().as(d.state.Source)
		}
		d.report(readCtx, g, &d.state)
	}
	if err == nil && readErr == nil {
		readErr = d.mark(ctx, map[string]string{tags.CreatingKey: ""})
	}
	if err == nil {
		err = readErr
	}
	return d.state.Finish(ctx, err)
}

func (d *deployment) apply(ctx context.Context) error {
	s, err := d.prepare(ctx)
	if err != nil {
		return err
	}
	due := len(s.due()) > 0
	if err := d.mark(ctx, map[string]string{cutoffKey: s.cutoff.String()}); err != nil {
		return err
	}
	// EC2 times launches to the second, so a successor must not launch in that of the cutoff.
	if err := wait.Sleep(ctx, min(time.Until(time.Unix(s.cutoff.launched+1, 0)), 2*time.Second)); err != nil {
		return err
	}

	refreshing := due && *d.options.Strategy == strategyRefresh
	rolling := *d.options.Strategy == strategyRolling && (due || d.group.journal != nil)
	var good lastGood
	if rolling {
		if good, err = d.announceRoll(ctx, s); err != nil {
			return err
		}
	}
	if err := d.converge(ctx, !refreshing); err != nil {
		return err
	}
	d.adopt(ctx)

	switch {
	case rolling:
		err = d.roll(ctx, s, good)
	case d.group.journal != nil:
		err = d.newRoller(s).stop(ctx)
	}
	if err == nil && refreshing {
		err = d.refresh(ctx, s)
	}
	if err == nil && !rolling && (refreshing || d.awaits()) {
		err = d.await(ctx, s)
	}
	if err != nil {
		return err
	}
	if len(d.options.ReplaceInstances) == 0 {
		s.cutoff.launched = 0
	}
	return d.mark(ctx, map[string]string{cutoffKey: s.cutoff.String(), model.LastGoodKey: ""})
}

// prepare surveys the group once no instance refresh is at work on it, and fails before
// anything is changed if a rollout is due and could not finish.
func (d *deployment) prepare(ctx context.Context) (*survey, error) {
	s, err := d.survey(ctx, d.group, d.before.Args, d.args, d.AWS.Propagation)
	if err != nil {
		return nil, err
	}
	if len(s.due()) > 0 || !d.group.launchesFrom(d.args.Source) || d.marks[refreshKey] != "" {
		waited, err := d.settleRefresh(ctx, s)
		if err != nil {
			return nil, err
		}
		if waited {
			if d.group, err = d.get(ctx, d.name); err != nil {
				return nil, err
			}
			if err := s.look(ctx, d.group); err != nil {
				return nil, err
			}
		}
	}
	if len(s.due()) == 0 {
		return s, nil
	}
	if _, err := firingAlarms(ctx, d.AWS.CloudWatch, d.options.Alarms); err != nil {
		return nil, err
	}
	return s, d.blockers(ctx, s)
}

// blockers names what would keep a rollout from finishing.
func (d *deployment) blockers(ctx context.Context, s *survey) error {
	var reasons []string
	if reason := s.setAside(); reason != "" {
		reasons = append(reasons, reason)
	}
	needed := []string{"Launch", "Terminate"}
	if len(d.args.TargetGroupARNs)+len(d.args.LoadBalancers)+len(d.group.TargetGroupARNs)+len(d.group.LoadBalancerNames) > 0 {
		needed = append(needed, "AddToLoadBalancer")
	}
	if *d.options.Strategy == strategyRefresh {
		needed = append(needed, "InstanceRefresh")
	}
	if blocked := among(needed, d.willSuspend()); len(blocked) > 0 && op.Known(ctx, "suspendedProcesses") {
		reasons = append(reasons, fmt.Sprintf("it needs the suspended process %s; resume that (see suspendedProcesses), "+
			"or set rollout.strategy to none", strings.Join(blocked, " and ")))
	}
	if len(reasons) > 0 {
		return fmt.Errorf("group %s cannot be rolled, and was not changed: %w", d.name, errors.New(strings.Join(reasons, ". Also, ")))
	}
	return nil
}

func (d *deployment) willSuspend() []string {
	return slices.Concat(without(d.group.suspended(), d.before.SuspendedProcesses), d.args.SuspendedProcesses)
}

// awaits reports whether to wait for healthy instances although none is being replaced. An
// unrelated change should not fail for an instance that happens to be ill.
func (d *deployment) awaits() bool {
	capacity := func(args Args) Args {
		return Args{MinSize: args.MinSize, DesiredCapacity: args.DesiredCapacity, LoadBalancers: args.LoadBalancers, TargetGroupARNs: args.TargetGroupARNs}
	}
	return *d.args.WaitForInstances && len(among([]string{"Launch", "AddToLoadBalancer"}, d.willSuspend())) == 0 &&
		(d.marks[tags.CreatingKey] != "" || d.before.Unfinished != nil || !diff.Equal(capacity(d.before.Args), capacity(d.args)))
}
