package rollout_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/ec2ops/pulumi-ec2ops/provider/rollout" //nolint:revive // The stories read better without the prefix.
)

const (
	never = 1000 * time.Hour
	drain = 10 * time.Second
)

// world is just enough of a group to tell a story in. It launches what it owes into the emptiest
// zone, and writes down what the planner does and what happens to the instances.
type world struct {
	Snapshot
	t       *testing.T
	policy  Policy
	journal Journal
	memory  Memory

	// boots is how long the next instances take to become healthy. The last one repeats.
	boots []time.Duration
	// launchError makes launches fail.
	launchError *Setback
	// changes has the moment at which each instance becomes healthy, or is gone.
	changes  map[string]time.Time
	events   map[int]func()
	launched int
	lines    []string
}

var start = time.Unix(0, 0)

// newWorld starts with one old, healthy instance for each letter in zones.
func newWorld(t *testing.T, zones string, policy Policy) *world {
	policy.InstanceTimeout = 5 * time.Minute
	w := &world{t: t, policy: policy, boots: []time.Duration{time.Minute}, changes: map[string]time.Time{}, events: map[int]func(){}}
	w.Now, w.Sizes = start, Sizes{Min: len(zones), Max: len(zones), Desired: len(zones)}
	for i, zone := range strings.Split(zones, "") {
		w.Instances = append(w.Instances, Instance{ID: fmt.Sprint("old", i+1), Zone: zone, Role: Old})
		w.Zones = append(w.Zones, zone)
	}
	w.Zones = slices.Compact(w.Zones)
	w.journal = Begin(w.Sizes).Towards("new", start)
	return w
}

func (w *world) say(format string, args ...any) {
	elapsed := int(w.Now.Sub(start).Seconds())
	w.lines = append(w.lines, fmt.Sprintf("%d:%02d ", elapsed/60, elapsed%60)+fmt.Sprintf(format, args...))
}

// at has something happen from outside.
func (w *world) at(second int, what string, happen func()) {
	w.events[second] = func() {
		w.say("(%s)", what)
		happen()
	}
}

// kill loses all but the journal, which goes through its stored form.
func (w *world) kill() {
	stored, err := ParseJournal(w.journal.String())
	require.NoError(w.t, err)
	w.journal, w.memory = stored, Memory{}
}

// turnBack is what the planner's caller does after a failure: the old version becomes the target.
func (w *world) turnBack() {
	w.policy.Mode, w.memory, w.Setbacks, w.launchError = Back, Memory{}, nil, nil
	w.boots = []time.Duration{time.Minute}
	for i, instance := range w.Instances {
		w.Instances[i].Role = map[Role]Role{Old: Kept, New: Old}[instance.Role]
	}
}

// expect plays until the planner is done or gives up, and compares the transcript.
func (w *world) expect(transcript string) {
	w.t.Helper()
	w.lines = nil
	for over := false; !over; {
		require.Less(w.t, w.Now.Sub(start), time.Hour, "the rollout does not end:\n%s", strings.Join(w.lines, "\n"))
		w.scale()
		step := Plan(w.policy, w.Snapshot, w.journal, w.memory)
		w.journal, w.memory = step.Journal, step.Memory
		over = w.carryOut(step.Action)
	}
	require.Equal(w.t, strings.TrimSpace(strings.ReplaceAll(transcript, "\t", "")), strings.Join(w.lines, "\n"))
}

func (w *world) carryOut(action Action) (over bool) {
	switch action := action.(type) {
	case Wait:
		// It looks every second, so that a story does not depend on the polling.
		if action.For > 0 {
			w.tick()
		}
	case Rebalance:
		w.RebalanceSuspended = action.Suspend
		w.say("%s AZRebalance", map[bool]string{true: "suspend", false: "resume"}[action.Suspend])
	case Resize:
		w.Sizes = action.To
		w.say("set min %d, max %d, desired %d", w.Sizes.Min, w.Sizes.Max, w.Sizes.Desired)
	case Recycle:
		w.Instances = slices.DeleteFunc(w.Instances, func(i Instance) bool { return slices.Contains(action.IDs, i.ID) })
		w.say("recycle %s", strings.Join(action.IDs, ", "))
	case Retire:
		w.retire(action)
	case Fail:
		w.say("fail: %s", action.Reason)
		return true
	case Done:
		w.say("done at min %d, max %d, desired %d", w.Sizes.Min, w.Sizes.Max, w.Sizes.Desired)
		return true
	}
	return false
}

func (w *world) retire(action Retire) {
	for i, instance := range w.Instances {
		if slices.Contains(action.IDs, instance.ID) {
			w.Instances[i].Place, w.changes[instance.ID] = Leaving, w.Now.Add(drain)
		}
	}
	text := "retire " + strings.Join(action.IDs, ", ")
	if action.Decrement {
		w.Sizes.Desired--
		text += fmt.Sprintf(", and desired falls to %d", w.Sizes.Desired)
	}
	w.say("%s", text)
}

func (w *world) tick() {
	w.Now = w.Now.Add(time.Second)
	if event := w.events[int(w.Now.Sub(start).Seconds())]; event != nil {
		event()
	}
	due := func(i Instance) bool { return w.changes[i.ID].Equal(w.Now) }
	w.Instances = slices.DeleteFunc(w.Instances, func(i Instance) bool { return due(i) && i.Place == Leaving })
	for i, instance := range w.Instances {
		if due(instance) {
			w.Instances[i].Gate = nil
			w.say("(%s is healthy)", instance.ID)
		}
	}
}

var unhealthy = &Gate{Name: "target group web", Reason: "Target.FailedHealthChecks"}

func (w *world) scale() {
	perZone, active := map[string]int{}, 0
	for _, instance := range w.Instances {
		if instance.Place == Active {
			perZone[instance.Zone]++
			active++
		}
	}
	for ; active < w.Sizes.Desired; active++ {
		if w.launchError != nil {
			w.failLaunch()
			return
		}
		zone := slices.MinFunc(w.Zones, func(a, b string) int { return perZone[a] - perZone[b] })
		perZone[zone]++
		w.launched++
		id := fmt.Sprint("new", w.launched)
		w.Instances = append(w.Instances, Instance{ID: id, Zone: zone, Gate: unhealthy})
		w.changes[id] = w.Now.Add(w.boots[min(w.launched, len(w.boots))-1])
		if len(w.Zones) > 1 {
			id += " in " + zone
		}
		w.say("(AWS launches %s)", id)
	}
}

// failLaunch tries again every half minute.
func (w *world) failLaunch() {
	if count := len(w.Setbacks); count == 0 || w.Now.Sub(w.Setbacks[count-1].At) >= 30*time.Second {
		w.launchError.At = w.Now
		w.Setbacks = append(w.Setbacks, *w.launchError)
		w.say("(a launch fails)")
	}
}
