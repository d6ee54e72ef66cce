package asg_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

// expect notes that a promise is broken, unless it holds.
func (w *world) expect(holds bool, promise, format string, args ...any) {
	if !holds && !slices.Contains(w.broken, promise) {
		w.broken = append(w.broken, promise)
		w.note("BROKEN: %s: %s", promise, fmt.Sprintf(format, args...))
	}
}

// blindSpot is how long before an action something can have happened without the provider knowing.
func (w *world) blindSpot() time.Duration { return w.staleAge + 2*time.Second }

// tried reports whether any program since the last success, that one included, is so.
func (w *world) tried(is func(program) bool) bool { return slices.ContainsFunc(w.deployed, is) }

// checkEnd judges the group at the moment that an update returns.
func (w *world) checkEnd() {
	r := &w.run
	w.expect(r.result.Took < patience, "an update ends", "it was interrupted after %s", patience)
	switch {
	case len(r.result.Refused) > 0:
		return
	case r.interrupted:
		w.checkUnfinishedIsADiff()
		return
	}
	w.checkGivenBack()
	switch {
	case r.rival != nil:
	case r.result.Err == nil:
		w.checkSuccess()
	default:
		w.checkFailure()
	}
}

func (w *world) checkUnfinishedIsADiff() {
	if bases := w.bases(); w.run.rival == nil && w.staleAge == 0 && w.group().Desired > bases[len(bases)-1].most {
		preview := w.Preview()
		w.expect(preview.Err != nil || preview.Steps[web] == stack.Update, "an unfinished rollout is a diff", "the preview has no change")
	}
}

func (w *world) checkGivenBack() {
	const promise = "what a rollout borrows is given back"
	group, bases, programs := w.described(), w.bases(), w.deployed
	if w.run.result.Err == nil {
		programs = programs[len(programs)-1:]
	}
	var least, most []int
	var health, policies, suspended []string
	for _, p := range programs {
		least, most = append(least, p.sizes.Min), append(most, p.sizes.Max)
		declared := props{"healthCheckType": "EC2", "terminationPolicies": []string{"Default"}, "suspendedProcesses": []string{}}.With(p.settings)
		health, policies = append(health, declared["healthCheckType"].(string)), append(policies, fmt.Sprint(declared["terminationPolicies"]))
		suspended = append(suspended, declared["suspendedProcesses"].([]string)...)
	}
	for _, bounds := range w.theirBounds {
		least, most = append(least, bounds.Min, min(bounds.Min, w.program.sizes.Max)), append(most, bounds.Max)
	}
	w.expect(slices.Contains(least, int(*group.MinSize)) && slices.Contains(most, int(*group.MaxSize)), promise, "min is one of %v, and max of %v", least, most)
	w.expect(slices.Contains(health, *group.HealthCheckType), promise, "the health check type is %s", *group.HealthCheckType)
	w.expect(slices.Contains(policies, fmt.Sprint(group.TerminationPolicies)), promise, "the termination policies are %v", group.TerminationPolicies)
	for _, process := range w.group().Suspended {
		w.expect(slices.Contains(suspended, process), promise, "%s is suspended", process)
	}
	w.expect(len(w.Sim.DrainingInECS()) == 0, promise, "%v are left DRAINING", w.Sim.DrainingInECS())
	base, desired := bases[len(bases)-1].span, int(*group.DesiredCapacity)
	w.expect(base.least <= desired && desired <= base.most, "the group ends at its base", "desired is %d, and the base %v", desired, base)
}

func (w *world) checkSuccess() {
	r, p := &w.run, w.program
	if p.strategy() != "rolling" {
		return
	}
	var old, current []awssim.InstanceView
	for _, i := range w.instances() {
		if i.ImageID == w.image() && slices.Contains(p.zones, int(i.Zone[len(i.Zone)-1]-'a')) {
			current = append(current, i)
		} else if !p.spares(i) {
			old = append(old, i)
		}
	}
	w.checkDevices()
	if w.held() {
		w.checkHeld(current)
	} else {
		w.expect(len(old) == 0, "success leaves nothing stale", "%d instances are", len(old))
	}
	rolled := w.aimsElsewhere() && (w.reached(atExchange) || w.reached(atLaunch))
	// An update that failed or was killed has replaced them all, and nothing is left to do but to judge them.
	retried := !w.aimsElsewhere() && w.deployed[0].version != p.version
	if len(current) == 0 || !rolled && !retried {
		return
	}
	noticed := func(at time.Time) bool { return at.Before(r.end.Add(-w.blindSpot())) }
	// A group that others have emptied has nothing to try a version on.
	emptied := slices.ContainsFunc(w.bases(), func(b base) bool { return b.least == 0 })
	judged := p.rollout["readyCommand"] != nil && r.illAt.IsZero() || slices.ContainsFunc(p.balancers, func(name string) bool { return name != "unused" })
	w.expect(!w.spoiled[w.image()] || !noticed(r.illAt) || emptied || !judged, "success means serving", "the image does not serve")
	if retried {
		return
	}
	// An update that follows a kill begins only once it has waited for the lease.
	early := w.unfinished && !slices.ContainsFunc(w.Sim.Launches(web), func(i awssim.InstanceView) bool {
		return i.ImageID == w.image() && i.LaunchedAt.Before(r.alarmAt)
	})
	w.expect(r.alarmAt.IsZero() || early || !noticed(r.alarmAt) || emptied, "an alarm fails the rollout", "it fired at %s", w.clock(r.alarmAt))
	w.expect(w.blamed != w.target() || emptied, "an alarm blocks the version that it failed", "it is still firing")
}

func (w *world) checkDevices() {
	if ids := w.ids(); w.devices != nil && len(ids) > 0 && !w.disturbed {
		volume, _ := w.Sim.Volume(w.volume)
		w.expect(slices.Equal(volume.AttachedTo, ids) && w.Sim.NetworkInterface(w.networkInterface).AttachedTo == ids[0],
			"the server has its volume and interface", "the volume is on %v", volume.AttachedTo)
	}
}

func (w *world) checkHeld(current []awssim.InstanceView) {
	w.expect(slices.Contains(w.lastGood, w.launchImage()), "a held group launches the last good version", "it launches %s", w.versionOf(w.launchImage()))
	percent, holds := w.program.rollout["holdAtPercent"].(int)
	w.expect(holds, "only a hold holds", "the program has none")
	if holds && !w.disturbed && !w.unfinished && w.unit == 1 && len(w.bases()) == 1 && !slices.Contains(w.lastGood, w.image()) {
		// The canaries of an earlier hold all go, however many they are.
		already := len(slices.DeleteFunc(slices.Clone(w.run.before), func(i awssim.InstanceView) bool { return i.ImageID == w.launchImage() }))
		share := (w.bases()[0].most*percent + 99) / 100
		w.expect(len(current) <= max(already, share), "a hold replaces only its share", "%d instances are new, not %d", len(current), share)
	}
}

func (w *world) checkFailure() {
	p := w.program
	if w.tried(func(p program) bool { return p.strategy() == "instanceRefresh" }) {
		return
	}
	broken := slices.Contains(p.balancers, "broken") || w.unfinished && w.tried(func(p program) bool { return slices.Contains(p.balancers, "broken") })
	// Without a surge, a task may have nowhere to go.
	crowded := p.rollout["ecsCluster"] != nil && p.rollout["terminateFirst"] == true
	calm := !w.disturbed && !broken && !crowded && !w.sparesAny()
	spoiled := func(image string) bool { return w.spoiled[image] }
	// A hold needs another version to scale out on, in the same subnets.
	if strings.Contains(w.run.result.Err.Error(), "was not changed: rollout.holdAtPercent") &&
		(slices.Contains(w.lastGood, w.image()) || w.tried(p.movesFrom) || p.movesFrom(w.settled)) {
		return
	}
	w.expect(!calm || spoiled(w.image()) || w.blamed != "" || p.strategy() == "none", "a good version rolls", "%v", w.run.result.Err)

	if w.refused() || p.strategy() != "rolling" || p.rollout["autoRollback"] == false || slices.ContainsFunc(w.lastGood, spoiled) || !spoiled(w.image()) {
		return
	}
	if ill := w.run.illAt; w.aimsElsewhere() && (ill.IsZero() || w.run.end.Sub(ill) > w.blindSpot() && len(p.balancers) > 0) {
		w.expect(slices.Contains(w.lastGood, w.launchImage()), "a bad version is rolled back", "the group launches %s", w.versionOf(w.launchImage()))
	}
	if calm && w.aimsElsewhere() {
		w.expect(!slices.ContainsFunc(w.instances(), func(i awssim.InstanceView) bool { return i.ImageID == w.image() }), "a bad version is rolled back", "instances of it are left")
	}
}

// checkConverged compares the group with one that the same program has only just created.
func (w *world) checkConverged() {
	for _, command := range []func(...stack.Option) stack.Result{w.Preview, w.Refresh} {
		result := command()
		w.expect(result.Err == nil && len(result.Changes()) == 0 || w.theirBounds != nil, "success leaves no diff", "%v %v", result.Diffs, result.Err)
	}
	w.Sim.SetTiming(awssim.Timing{})
	twin := stack.New(w.t, w.Sim, "twin")
	twin.Declare(web, "RollingAsg", w.inputs().With(props{"name": "twin", "minSize": 0, "desiredCapacity": 0, "volumes": nil, "networkInterfaceId": nil}))
	twin.MustUp()
	got, want := w.settingsOf(web), w.settingsOf("twin")
	for _, name := range slices.Sorted(maps.Keys(want)) {
		w.expect(got[name] == want[name], "failed and reverted edits leave nothing behind", "%s is %s, not %s", name, got[name], want[name])
	}
	if w.program.sizes.Desired%4 == 0 { // in a share of the scenarios, to save time
		w.expect(w.Destroy().Err == nil, "a group can be deleted", "it failed")
		_, exists := w.Sim.Group(web)
		w.expect(!exists, "a group can be deleted", "it still exists")
	}
}

func (w *world) settingsOf(name string) map[string]string {
	client := w.Sim.AutoScaling()
	g := awssim.Must(client.DescribeAutoScalingGroups(w.t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}})).AutoScalingGroups[0]
	hooks := awssim.Must(client.DescribeLifecycleHooks(w.t.Context(), &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &name})).LifecycleHooks
	slices.Sort(g.AvailabilityZones)
	slices.Sort(g.TargetGroupARNs)
	for i := range g.SuspendedProcesses {
		g.SuspendedProcesses[i].SuspensionReason = nil // It has the time in it.
	}
	g.Tags = slices.DeleteFunc(g.Tags, func(t types.TagDescription) bool { return strings.HasPrefix(*t.Key, "ec2ops:") })
	var fields map[string]json.RawMessage
	text := awssim.Must(json.Marshal(struct {
		types.AutoScalingGroup
		Hooks []types.LifecycleHook
	}{g, hooks}))
	awssim.Must(0, json.Unmarshal(text, &fields))

	settings := map[string]string{}
	// AWS leaves out what was never set, and shows what was reset.
	same := strings.NewReplacer(`"twin"`, `"web"`, "false", "null", "[]", "null")
	for field, value := range fields {
		settings[field] = same.Replace(string(value))
	}
	for _, field := range strings.Fields("AutoScalingGroupARN CreatedTime MinSize MaxSize DesiredCapacity Instances WarmPoolSize VPCZoneIdentifier AvailabilityZoneIds TrafficSources") {
		delete(settings, field)
	}
	return settings
}
