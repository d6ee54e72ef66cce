// Package asg implements RollingAsg: it keeps an Auto Scaling group's settings, and carries
// out the steps that package rollout plans.
package asg

import (
	"context"
	_ "embed"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
)

// RollingAsg is an Auto Scaling group that replaces its stale instances.
type RollingAsg struct {
	op.ExplicitUnknowns[Args, State]
	AWS *cloud.Session

	lookups lookups
	// replacing maps a URN to the name of the group that Diff said must be replaced.
	replacing sync.Map
}

var (
	_ infer.Annotated                   = (*RollingAsg)(nil)
	_ infer.CustomCheck[Args]           = (*RollingAsg)(nil)
	_ infer.CustomDiff[Args, State]     = (*RollingAsg)(nil)
	_ infer.CustomResource[Args, State] = (*RollingAsg)(nil)
	_ infer.CustomRead[Args, State]     = (*RollingAsg)(nil)
	_ infer.CustomUpdate[Args, State]   = (*RollingAsg)(nil)
	_ infer.CustomDelete[State]         = (*RollingAsg)(nil)
)

//go:embed description.md
var description string

// Annotate implements infer.Annotated.
func (r *RollingAsg) Annotate(a infer.Annotator) { a.Describe(r, description) }

// liveOutputs follow the instances, so any update may change them.
var liveOutputs = []string{"instances", "instanceCounts", "staleInstanceIds", "lastRollout"}

// Diff compares the inputs, and looks at the live group for work that is left to do.
func (r *RollingAsg) Diff(ctx context.Context, req infer.DiffRequest[Args, State]) (infer.DiffResponse, error) {
	changes := diff.Inputs(ctx, req.State.Args, req.Inputs)
	if req.Inputs.Name == nil {
		changes.Drop("name")
	}
	if !changes.Has("tags") && !diff.Equal(req.State.TagsAll, r.allTags(req.Inputs)) {
		changes.Update("tagsAll")
	}
	if changes.Replaces() {
		r.replacing.Store(op.URN(ctx), req.ID)
	} else if !changes.Has(sourceKeys...) && op.Known(ctx, "rollout") {
		if err := r.diffLive(ctx, req, changes); err != nil {
			op.Warnf(ctx, "cannot tell whether group %s has stale instances: %v", req.ID, err)
		}
	}
	return changes.Response(req.State.Record), nil
}

func (r *RollingAsg) diffLive(ctx context.Context, req infer.DiffRequest[Args, State], changes diff.Changes) error {
	if err := r.AWS.Reaches(req.State.Record); err != nil {
		return err
	}
	g, err := r.find(ctx, req.ID)
	if err != nil || g == nil {
		return err
	}
	if !g.launchesFrom(req.Inputs.Source) {
		changes.Update(req.Inputs.key())
	}
	if g.journal != nil || g.tags[refreshKey] != "" {
		changes.Update("lastRollout")
	}
	s, err := r.survey(ctx, g, req.State.Args, req.Inputs, 0)
	if err != nil {
		return err
	}
	if len(s.due()) > 0 || s.aliasWillMove(ctx) {
		changes.Update("staleInstanceIds")
	}
	return nil
}

// Read refreshes or imports the group.
func (r *RollingAsg) Read(ctx context.Context, req infer.ReadRequest[Args, State]) (infer.ReadResponse[Args, State], error) {
	var none infer.ReadResponse[Args, State]
	if err := r.AWS.Reaches(req.State.Record); err != nil {
		return none, err
	}
	g, err := r.find(ctx, req.ID)
	if err != nil || g == nil {
		return none, err
	}
	state, importing := req.State, req.State.Region == ""
	var hooks []AsgLifecycleHook
	if importing || len(state.LifecycleHooks) > 0 {
		if hooks, err = r.hooks(ctx, g.name); err != nil {
			return none, err
		}
	}
	if importing {
		state.Record, state.Args = r.AWS.NewRecord(g.tags[tags.ClaimKey]), r.imported(g, hooks)
		state.TagsAll = r.allTags(state.Args)
	} else {
		state.Args = r.refreshed(g, hooks, state.Args)
	}
	state.TagsAll = tags.Declared(g.tags, state.TagsAll)
	r.report(ctx, g, &state)
	if importing && (len(state.StaleInstanceIDs) > 0 || state.weighted()) {
		state.Rollout = new(diff.Fill(Rollout{Strategy: new(strategyNone)}, rolloutDefaults))
		op.Warnf(ctx, "group %s has stale or weighted instances, so it is imported with rollout.strategy none; "+
			"change that when you want instances replaced", g.name)
	}

	inputs := state.Args
	if !importing && req.Inputs.Name == nil {
		inputs.Name = nil
	}
	return infer.ReadResponse[Args, State]{ID: g.name, Inputs: inputs, State: state}, nil
}

// Update applies the settings, and replaces the instances that they leave stale.
func (r *RollingAsg) Update(ctx context.Context, req infer.UpdateRequest[Args, State]) (infer.UpdateResponse[State], error) {
	var none infer.UpdateResponse[State]
	if err := r.AWS.Reaches(req.State.Record); err != nil {
		return none, err
	}
	g, err := r.find(ctx, req.ID)
	if err != nil {
		return none, err
	}
	if g == nil || g.deleting() {
		return none, fmt.Errorf("group %s has been deleted; run `pulumi refresh`, and the next update creates it again", req.ID)
	}
	d := r.deployment(g, req.State, req.Inputs)
	if req.DryRun {
		d.adopt(ctx)
		d.state.Unfinished = nil
		op.MayChange(ctx, liveOutputs...)
		return infer.UpdateResponse[State]{Output: d.state}, d.preview(ctx)
	}
	err = d.run(ctx)
	return infer.UpdateResponse[State]{Output: d.state}, err
}

// report fills in the outputs that describe the instances.
func (r *RollingAsg) report(ctx context.Context, g *group, state *State) {
	op.Derives(ctx, "tagsAll", "tags")
	state.ARN = aws.ToString(g.AutoScalingGroupARN)
	state.Instances, state.InstanceCounts = g.facts()
	state.StaleInstanceIDs = op.List(state.StaleInstanceIDs)
	current := state.Args
	current.Source = g.source()
	s, err := r.survey(ctx, g, current, current, 0)
	if err != nil {
		op.Warnf(ctx, "cannot tell whether group %s has stale instances: %v", g.name, err)
		return
	}
	state.StaleInstanceIDs = op.List(s.staleIDs())
}
