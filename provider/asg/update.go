package asg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/asg/gates"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// Update applies the settings, and replaces the instances that they leave stale.
func (r *RollingAsg) Update(ctx context.Context, req infer.UpdateRequest[Args, State]) (infer.UpdateResponse[State], error) {
	var none infer.UpdateResponse[State]
	if err := r.AWS.Reaches(req.State.Record); err != nil {
		return none, err
	}
	c := r.client(req.ID)
	g, err := c.find(ctx)
	if err != nil {
		return none, err
	}
	if g == nil || g.deleting() {
		return none, fmt.Errorf("group %s has been deleted; run `pulumi refresh`, and the next update creates it again", req.ID)
	}
	req.Inputs.Name = &g.name
	warnOfDeletedTags(ctx, g, req.State)
	if req.DryRun {
		state := req.State
		state.adopt(ctx, r.AWS, req.Inputs)
		state.Unfinished = nil
		op.MayChange(ctx, liveOutputs...)
		return infer.UpdateResponse[State]{Output: state}, preview(ctx, c, g, req.State, req.Inputs)
	}
	state, err := newUpdate(ctx, c, g, req.State, req.Inputs).run(ctx)
	return infer.UpdateResponse[State]{Output: state}, err
}

// update takes an existing group to the program's inputs. It is all of an Update, and all of a
// Create after its first call. It decides nothing: observe.go reads AWS for the planner,
// execute.go carries out the planner's steps, and result.go reports how that ended.
type update struct {
	client client
	// state is the one that the engine had.
	state State
	args  Args
	runID string

	// group is the last reading. The fields after it are set up from the one that the update starts from.
	group      *group
	edit       *edit
	policy     rollout.Policy
	obstacles  []string
	store      *tagStore
	traffic    *traffic
	health     *health
	drains     *drainer
	activities *activityLog
	refresher  *refresher

	// look is the snapshot that the last step was planned from.
	look rollout.Snapshot
	// The last readings of what is not read at every look.
	gatesOpen bool
	gatesRead time.Time
	gatesTook time.Duration
	peers     peers
	alarms    []alarm
	listed    map[string]bool

	applied applied
	// refreshID is that of the instance refresh that this update has started.
	refreshID string
}

// applied is how far the inputs have reached the group.
type applied struct {
	settings, sizes bool
	// launch is what the group was last told to launch, and where.
	launch    *Source
	placement placement
}

func newUpdate(ctx context.Context, c client, g *group, state State, args Args) *update {
	state.TriggersKey = triggersKey(ctx, state.TriggersKey)
	return &update{client: c, state: state, args: args, group: g, runID: rand.Text()[:8], refresher: &refresher{client: c}}
}

// run looks, plans and acts until the planner is done. The state that it returns is true however that was.
func (u *update) run(ctx context.Context) (State, error) {
	var planner rollout.State
	var step rollout.Step
	var failed *rollout.Error
	for active := ctx; ; {
		interrupted := ctx.Err() != nil
		if interrupted && active == ctx {
			var cancel context.CancelFunc
			active, cancel = op.Cleanup(ctx)
			defer cancel()
		}
		planner, step = u.plan(active, planner, step, failed, interrupted)
		if step.Warning != "" {
			op.Warnf(ctx, "%s", step.Warning)
		}
		if !step.Idles() {
			op.Debugf(ctx, "%s, %s: %s", planner.Phase(), step.Reason, step)
		}
		failed = nil
		switch action := step.Action.(type) {
		case rollout.Finish:
			return u.finish(ctx, active, action.Outcome)
		case rollout.Wait:
			if action.Status != "" {
				op.Statusf(ctx, "%s", action.Status)
			}
			if err := wait.Sleep(active, wait.Jitter(action.For, u.client.name)); err != nil && interrupted {
				failed = &rollout.Error{Err: err}
			}
		default:
			if completed, err := u.execute(active, step); err != nil {
				failed = classify(ctx, err, interrupted)
				failed.OfAction, failed.Completed = true, completed
				failed.Retryable = failed.Retryable || groupHasChanged(step.Action, err)
			}
		}
	}
}

// classify says what kind of error it is. What to do about it is for the planner to say.
func classify(ctx context.Context, err error, interrupted bool) *rollout.Error {
	status := "trying again after " + op.Word(ctx, err)
	switch {
	case ctx.Err() != nil:
		status = ""
	case awserr.Throttled(err):
		status = "waiting for the account's rate limit"
	}
	ended := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	return &rollout.Error{
		Err:        err,
		Status:     status,
		Unanswered: !awserr.Answered(err),
		// The end of the operation's own time is followed by a few seconds to tidy up in.
		Retryable: gates.Transient(err) || awserr.Busy(err) || ended && !interrupted,
	}
}

// groupHasChanged reports that an action was refused only because of something that happened after the group was read.
func groupHasChanged(action rollout.Action, err error) bool {
	switch action.(type) {
	case rollout.Resize, rollout.Terminate, rollout.TerminateWarm:
		return awserr.NotFound(err) || awserr.ProfileLag(err) || awserr.Says(err, "ValidationError", "size")
	case rollout.Drain:
		// Auto Scaling may list an instance before EC2 does.
		return awserr.Says(err, "InvalidInstanceID.NotFound", "")
	case rollout.AbandonLaunch:
		return hookNotWaiting(err)
	case rollout.AttachTraffic, rollout.DetachTraffic:
		return awserr.Says(err, "ValidationError", "update too many")
	}
	return false
}

func alreadyDetached(err error) bool {
	return awserr.Says(err, "ValidationError", "not part of the group")
}
