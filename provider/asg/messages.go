package asg

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/model"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

func describeSources(sources model.Sources) string {
	if sources.LaunchConfiguration != "" {
		return "launch configuration " + sources.LaunchConfiguration
	}
	var versions []string
	for _, template := range sources.Templates {
		versions = append(versions, strconv.FormatInt(template.Version, 10))
	}
	return "version " + strings.Join(without(versions, nil), ", ")
}

// summary reads: rollout succeeded: replaced 12 instances (version 3 -> version 4) in 14m2s; at least 12 were serving throughout.
func (r *RolloutResult) summary() string {
	started, _ := time.Parse(time.RFC3339, r.StartedAt)
	ended, _ := time.Parse(time.RFC3339, r.EndedAt)
	text := fmt.Sprintf("rollout %s: replaced %s (%s -> %s) in %s; at least %d were serving throughout",
		r.Status, countInstances(r.Replaced), *r.From, *r.To, ended.Sub(started), *r.LowestServing)
	if r.Status == statusHeld {
		text += ". Raise or remove rollout.holdAtPercent to go on, or revert the program to go back"
	}
	return text
}

func countInstances(count int) string {
	if count == 1 {
		return "1 instance"
	}
	return fmt.Sprintf("%d instances", count)
}

// explain says what failed, what was done about it, and what state the group is in.
func (u *update) explain(ctx context.Context, outcome rollout.Outcome) error {
	name, failure := u.client.name, outcome.Failure
	var sentences []string
	switch {
	case !outcome.Rollout:
	case outcome.Status == rollout.RolledBack && failure.Reason == rollout.RefreshFailed:
		sentences = append(sentences, "AWS has rolled the group back to the version that it ran before")
	case outcome.Status == rollout.RolledBack:
		sentences = append(sentences, fmt.Sprintf("The group and its instances are back on %s", u.edit.lastGood.target))
	case failure.Reason == rollout.RefreshFailed:
		sentences = append(sentences, "The group may run both versions")
	case u.refresher.following != "" && *u.edit.options.Strategy == strategyRefresh:
		sentences = append(sentences, "AWS carries on with the instance refresh, and the next `pulumi up` follows it again")
	case outcome.NoRollback != "":
		sentences = append(sentences, "Nothing was rolled back: "+outcome.NoRollback)
	case outcome.RollbackFailure != nil:
		sentences = append(sentences, fmt.Sprintf("The rollback to %s did not finish: %s", u.edit.lastGood.target, op.Word(ctx, outcome.RollbackFailure.Err)))
	case outcome.CleanupFailure == failure:
		sentences = append(sentences, "Nothing was rolled back")
	}
	if left := outcome.Unfinished; left != nil {
		sentence := fmt.Sprintf("The group's own sizes (min %d, max %d, desired %d) and settings are left for the next `pulumi up` to restore",
			left.Own.Min, left.Own.Max, left.Own.Desired)
		if cause := outcome.CleanupFailure; cause != nil && cause != failure {
			sentence += ": " + op.Word(ctx, cause.Err)
		}
		sentences = append(sentences, sentence)
	}
	if !u.gatesRead.IsZero() {
		sizes := outcome.Sizes
		sentences = append(sentences, fmt.Sprintf("It has %d healthy instances (min %d, max %d, desired %d), and had at least %d throughout; "+
			"the next `pulumi up` tries again", outcome.Serving, sizes.Min, sizes.Max, sizes.Desired, outcome.LowestServing))
	}
	rest := strings.Join(append([]string{""}, sentences...), ". ")
	switch {
	case outcome.Rollout:
		return fmt.Errorf("rolling group %s to %s stopped after %s: %w%s", name, u.edit.target, countInstances(outcome.Replaced), failure.Err, rest)
	case failure.Reason == rollout.CallFailed || failure.Reason == rollout.ConcurrentUpdate:
		return fmt.Errorf("%w%s", failure.Err, rest)
	}
	return fmt.Errorf("waiting for the instances of group %s: %w%s", name, failure.Err, rest)
}

// warnOfDeletedTags reports the doubt that is left when somebody has deleted the tags of a rollout that was then killed.
func warnOfDeletedTags(ctx context.Context, g *group, state State) {
	overridden := len(without(among([]string{rebalanceProcess}, g.suspended()), state.SuspendedProcesses)) > 0
	if sizes := g.sizes(); g.journal == nil && overridden && (g.tags[tags.ClaimKey] == "" && aws.ToString(state.Claim) != "" || len(g.TerminationPolicies) > 1 &&
		g.TerminationPolicies[0] == newestInstance && len(state.TerminationPolicies) == 0) {
		op.Warnf(ctx, "group %s looks as if a rollout was interrupted and its %s tags were deleted, so its own sizes cannot be told. It has "+
			"min %d, max %d and desired %d, and AZRebalance is suspended; check those, and its termination policies", g.name, tags.Prefix, sizes.Min, sizes.Max, sizes.Desired)
	}
}
