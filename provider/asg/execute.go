package asg

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/ec2ops/pulumi-ec2ops/provider/asg/attachments"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/model"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/stored"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// execute carries out a step. If that fails part of the way through its instances, it says how many it had dealt with.
func (u *update) execute(ctx context.Context, step rollout.Step) (completed int, err error) {
	c := u.client
	switch action := step.Action.(type) {
	case rollout.StoreJournal:
		err = u.storeJournal(ctx, action.Journal, step.Reason == rollout.JournalMissing)
		u.applied.sizes = u.applied.sizes || err == nil
	case rollout.Configure:
		err = u.configure(ctx, action.Rollout)
	case rollout.SetLaunch:
		err = u.setLaunch(ctx, action.Version)
	case rollout.SetOverrides:
		err = c.setOverrides(ctx, u.edit, u.group, action)
	case rollout.Resize:
		err = c.resize(ctx, action.From, action.To)
		u.applied.sizes = u.applied.sizes || err == nil
	case rollout.Terminate:
		return each(action.IDs, func(id string) error { return c.terminate(ctx, id, action.Decrement) })
	case rollout.TerminateWarm:
		// Auto Scaling does not terminate warm instances on request.
		if _, err = c.aws.EC2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: action.IDs}); err != nil {
			err = fmt.Errorf("terminating stale warm instances: %w", err)
		}
	case rollout.AbandonLaunch:
		return each(action.IDs, func(id string) error { return c.abandonLaunch(ctx, id) })
	case rollout.Drain:
		return each(action.IDs, func(id string) error { return u.drains.advance(ctx, id) })
	case rollout.UndoDrain:
		return each(action.IDs, func(id string) error { return u.drains.undo(ctx, id, step.Reason == rollout.NotReplaced) })
	case rollout.AttachDevices:
		err = attachments.Attach(ctx, c.aws, u.edit.args.Inputs, action.ID)
	case rollout.AttachTraffic:
		err = u.traffic.attach(ctx, action.IDs)
	case rollout.DetachTraffic:
		err = u.traffic.detach(ctx, action.IDs)
	case rollout.StartRefresh:
		err = u.startRefresh(ctx)
	case rollout.CancelRefresh:
		err = u.refresher.cancel(ctx)
	default:
		err = fmt.Errorf("the planner asked for %T, which is not implemented", action)
	}
	return 0, err
}

func each(ids []string, do func(id string) error) (completed int, err error) {
	for i, id := range ids {
		if err := do(id); err != nil {
			return i, err
		}
	}
	return len(ids), nil
}

// configure writes down what the update is about to do before it does any of it.
func (u *update) configure(ctx context.Context, rolling bool) error {
	e, fields := u.edit, u.store.fields
	records := map[string]stored.Fields{cutoffKey: e.cutoff.encode(fields[cutoffKey])}
	if rolling {
		records[model.LastGoodKey] = e.lastGood.encode(fields[model.LastGoodKey], e.attempt(), e.aws.Now())
	}
	if id := fields[refreshKey].Get("id"); id != u.refresher.following || *e.options.Strategy != strategyRefresh {
		records[refreshKey] = nil
	}
	if p, needed := e.record(u.state); needed && u.pendingFits(0) {
		records[pendingKey] = p.encode(fields[pendingKey])
	}
	if err := u.store.write(ctx, records); err != nil {
		return err
	}
	if e.cutoff.launched > u.group.cutoff.launched {
		// EC2 times launches to the second, so a successor must not launch in that of the cutoff.
		if err := wait.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
	if err := u.client.applySettings(ctx, e, u.group); err != nil {
		return err
	}
	// A pool that the group cannot have yet is set up along with the source that allows it.
	if !e.launchChanged(u.group) {
		if err := u.client.putWarmPool(ctx, e, u.group); err != nil {
			return err
		}
	}
	u.applied.settings = true
	return nil
}

// pendingFits reports whether the group has room for the pending tag beside so many other new ones.
// An edit that makes room among the tags must not be refused for lack of it.
func (u *update) pendingFits(others int) bool {
	return min(mostTags-len(u.group.tags), u.edit.spareTags(u.group)) > others || len(u.store.fields[pendingKey]) > 0
}

// storeJournal removes a nil one.
func (u *update) storeJournal(ctx context.Context, journal *rollout.Journal, deleted bool) error {
	records, fields := map[string]stored.Fields{}, u.store.fields
	if deleted {
		op.Warnf(ctx, "somebody has deleted the tag %s of group %s, so the update writes its tags again", journalKey, u.client.name)
		records = u.store.again()
	}
	records[journalKey] = encodeJournal(journal, fields[journalKey])
	// The first journal already has the program's sizes, so a revert must know of them from then on.
	if journal != nil && !u.applied.sizes && !u.edit.creating && u.pendingFits(1) {
		p := decodePending(fields[pendingKey])
		if p.recordSizes(u.state.Args, u.edit.args); len(p.digests) > 0 {
			records[pendingKey] = p.encode(fields[pendingKey])
		}
	}
	return u.store.write(ctx, records)
}

func (u *update) setLaunch(ctx context.Context, version rollout.Version) error {
	e := u.edit
	if version == rollout.LastGoodVersion {
		return u.launchFrom(ctx, e.lastGood.target.Pinned, e.lastGood.target.placement, e.args.Source, e.before.Settings)
	}
	changed := e.launchChanged(u.group)
	if changed || u.applied.launch != nil || e.retry || !diff.Equal(e.before.Source, e.args.Source) || !e.placementBefore.equal(e.target.placement) {
		if err := u.launchFrom(ctx, e.args.Source, e.target.placement, e.before.Source, e.args.Settings); err != nil {
			return err
		}
	}
	u.applied.launch, u.applied.placement = &e.args.Source, e.target.placement
	if changed {
		return u.client.putWarmPool(ctx, e, u.group)
	}
	return nil
}

// launchFrom resets what the source before had and this one has not.
func (u *update) launchFrom(ctx context.Context, source Source, where placement, before Source, settings Settings) error {
	input := source.request(before)
	live := u.group.placement()
	if u.applied.launch != nil {
		live = u.applied.placement
	}
	where, err := where.reachableFrom(ctx, u.client.aws, live)
	if err != nil {
		return err
	}
	where.request(&input, live)
	if declared := slices.ContainsFunc([]Settings{u.edit.before.Settings, u.edit.args.Settings}, func(s Settings) bool {
		return s.DesiredCapacityType != nil
	}); declared {
		input.DesiredCapacityType = diff.Fill(settings, settingDefaults(u.client.aws)).DesiredCapacityType
	}
	if err := u.client.update(ctx, input); err != nil {
		return err
	}
	u.applied.launch, u.applied.placement = &source, where
	return nil
}

func (u *update) startRefresh(ctx context.Context) error {
	e := u.edit
	input, saved := e.refreshRequest(ctx, u.group, u.alarms)
	if !u.group.launchesFrom(saved) || !e.target.placement.equal(u.group.placement()) {
		if err := u.launchFrom(ctx, saved, e.target.placement, e.before.Source, e.args.Settings); err != nil {
			return err
		}
	}
	// From here on it is AWS that sets the source.
	u.applied.launch = &saved
	return u.requestRefresh(ctx, input)
}

// requestRefresh records the refresh after it has started, so a kill in between leaves one that is waited for like anybody else's.
func (u *update) requestRefresh(ctx context.Context, input *autoscaling.StartInstanceRefreshInput) error {
	if u.refreshID == "" {
		id, err := u.refresher.start(ctx, input)
		if u.refreshID = id; err != nil || id == "" {
			return err
		}
	}
	record := u.store.fields[refreshKey].With("id", u.refreshID).With("target", u.edit.digest())
	return u.store.write(ctx, map[string]stored.Fields{refreshKey: record})
}
