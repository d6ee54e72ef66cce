package rollout_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// TestPropertyPlannerKeepsItsPromises draws edits, other actors and faults. EC2OPS_SEEDS says how many runs.
func TestPropertyPlannerKeepsItsPromises(t *testing.T) {
	seeds, _ := strconv.ParseUint(os.Getenv("EC2OPS_SEEDS"), 10, 64)
	const shards = 4
	for shard := range uint64(shards) {
		t.Run(fmt.Sprint(shard), func(t *testing.T) {
			t.Parallel()
			for seed := shard; seed < cmp.Or(seeds, 600); seed += shards {
				if newTrial(seed, false).run() != "" {
					told := newTrial(seed, true)
					t.Fatalf("seed %d: %s\n%s", seed, told.run(), told.story)
				}
			}
		})
	}
}

// trial is a few updates of one group, and the checks on what the world saw of them.
type trial struct {
	*deployer
	draw      *rand.Rand
	story     *story
	violation string
	heaviest  int
	// phase is that of the last step.
	phase rollout.Phase

	// asked is the desired capacity that the program or an outsider last asked for, and lowestAsked
	// and highestAsked bound what an update may have taken for it.
	asked, lowestAsked, highestAsked int
	// disturbed says that the current update has met a loss that is not its doing.
	disturbed bool
	// scaled says that an outsider has written the desired capacity since the group was last at rest.
	scaled bool
}

func newTrial(seed uint64, told bool) *trial {
	t := &trial{draw: rand.New(rand.NewPCG(seed, 1))}
	desired, weights := t.draw.IntN(9), []int{1}
	if t.chance(8) {
		desired, weights = 2*desired, []int{1, 2, 4}
	}
	sizes := rollout.Sizes{Min: t.draw.IntN(desired + 1), Max: desired + t.draw.IntN(4), Desired: desired}
	t.deployer, t.heaviest = newDeployer(newWorld(seed, sizes, 1+t.draw.IntN(3), weights)), slices.Max(weights)
	if t.chance(3) {
		t.lag = time.Duration(1+t.draw.IntN(25)) * time.Second
	}
	t.asked, t.lowestAsked, t.highestAsked = desired, desired, desired
	t.scaledIn = func(m machine) { t.require(t.scaled, "Auto Scaling picked %s on the update's account", m.id) }
	narrate := func(rollout.Phase, rollout.Step, program) {}
	if told {
		t.story = t.narrate(true)
		narrate = t.watch
	}
	t.watch = func(phase rollout.Phase, step rollout.Step, p program) {
		narrate(phase, step, p)
		t.checkStep(step, p)
		t.require(step.Gated || phase != rollout.Releasing || phase == t.phase, "the outcome may rest on old verdicts")
		t.phase = phase
	}
	return t
}

func (t *trial) chance(oneIn int) bool { return t.draw.IntN(oneIn) == 0 }

func (t *trial) within(limit time.Duration) time.Duration {
	return time.Duration(1+t.draw.Int64N(int64(limit/time.Second))) * time.Second
}

func (t *trial) say(format string, args ...any) {
	if t.story != nil {
		t.story.add(fmt.Sprintf(format, args...))
	}
}

func (t *trial) require(holds bool, format string, args ...any) {
	if !holds && t.violation == "" {
		t.violation = fmt.Sprintf(format, args...)
		t.say("VIOLATION: %s", t.violation)
	}
}

func (t *trial) ask(desired int) {
	t.asked, t.lowestAsked, t.highestAsked = desired, min(t.lowestAsked, desired), max(t.highestAsked, desired)
}

func (t *trial) run() (violation string) {
	defer func() {
		if failure := recover(); failure != nil {
			violation = fmt.Sprint(failure)
		}
	}()
	bounds := t.sizes
	p := newProgram()
	for range 1 + t.draw.IntN(3) {
		p = t.drawEdit(p, bounds)
		t.drawActors(bounds)
		t.deploy(p, t.drawFaults())
		if t.violation != "" {
			return t.violation
		}
	}

	// Whatever has happened, a plain update of a good program puts it right.
	t.agenda, t.alarms, t.peerDown, t.outageUntil, t.shortageUntil, t.blipUntil = nil, nil, false, 0, 0, 0
	for i := range t.machines {
		t.machines[i].stuck = false
	}
	if p.HoldPercent, p.source = 0, []string{"blue", "green"}[t.draw.IntN(2)]; t.qualities[p.version] != good {
		p.version = len(t.qualities) + 1
		t.qualities[p.version] = good
	}
	outcome := t.deploy(p, faults{})
	t.require(outcome.Status == rollout.Succeeded, "a good program did not deploy")
	t.require(t.sizes.Min == bounds.Min && t.sizes.Max == bounds.Max, "the bounds were not given back")
	t.require(t.sizes.Desired == t.asked || t.scaled, "the desired capacity is not the %d that was asked for", t.asked)
	t.require(slices.Equal(t.sources(), []string{p.source}), "a traffic source was left attached")
	return t.violation
}

func (t *trial) drawEdit(p program, bounds rollout.Sizes) program {
	switch t.draw.IntN(6) {
	case 0:
		p.version = t.lastGood
	case 1:
	default:
		p.version = len(t.qualities) + 1
		t.qualities[p.version] = []quality{good, good, good, good, unready, crashing, broken, fading, hooked}[t.draw.IntN(9)]
	}
	if t.chance(5) {
		p.source = []string{"blue", "green", "dead"}[t.draw.IntN(3)]
	}
	if t.chance(5) {
		p.Sizes.Desired = new(bounds.Min + t.draw.IntN(bounds.Max-bounds.Min+1))
	}
	p.BatchSize, p.BatchPercent, p.RollbackBatchPercent, p.HoldPercent, p.Checkpoints, p.Bake = 1+t.draw.IntN(3), 0, 0, 0, nil, nil
	if t.chance(5) {
		p.BatchPercent = 1 + t.draw.IntN(100)
	}
	if t.chance(5) {
		p.RollbackBatchPercent = 1 + t.draw.IntN(100)
	}
	if t.chance(5) {
		p.HoldPercent = []int{20, 50, 100}[t.draw.IntN(3)]
	}
	if t.chance(8) {
		p.Checkpoints = []int{25, 60}
	}
	if t.chance(4) {
		p.Bake = new(t.within(30 * time.Second))
	}
	p.TerminateFirst, p.Drains, p.AutoRollback = t.chance(6), t.chance(4), !t.chance(8)
	return p
}

func (t *trial) drawActors(bounds rollout.Sizes) {
	t.agenda, t.disturbed = nil, false
	for range t.draw.IntN(3) {
		at := t.within(4 * time.Minute)
		switch t.draw.IntN(9) {
		case 0:
			t.scaleAt(at, bounds.Min+t.draw.IntN(bounds.Max-bounds.Min+1))
		case 1:
			// A scaling policy that insists.
			for i, desired, every := 1, t.asked, t.within(90*time.Second); i <= 20; i++ {
				t.scaleAt(time.Duration(i)*every, desired)
			}
		case 2:
			t.happenAt(at, "blip", t.within(40*time.Second).String())
		case 3:
			t.happenAt(at, "outage", t.within(20*time.Minute).String())
		case 4:
			t.happenAt(at, "shortage", t.within(4*time.Minute).String())
		case 5:
			t.happenAt(at, "alarm")
		case 6:
			t.happenAt(at, "crash", strconv.Itoa(t.draw.IntN(20)))
		case 7:
			t.happenAt(at, "peer", "down")
		case 8:
			if active := t.active(); len(active) > 0 {
				active[t.draw.IntN(len(active))].stuck = true
			}
		}
	}
}

func (t *trial) scaleAt(at time.Duration, desired int) {
	t.after(at, func() {
		t.say("(scale %d)", desired)
		t.scaled = true
		t.happen([]string{"scale", strconv.Itoa(desired)})
		t.ask(t.sizes.Desired)
	})
}

func (t *trial) happenAt(at time.Duration, words ...string) {
	t.after(at, func() {
		t.say("%v", words)
		t.disturbed = t.disturbed || words[0] == "crash"
		t.happen(words)
	})
}

func (t *trial) drawFaults() (f faults) {
	switch t.draw.IntN(8) {
	case 0:
		f.killAfter = t.within(4 * time.Minute)
	case 1:
		f.killAtStep = 1 + t.draw.IntN(30)
	case 2:
		f.interruptAfter = t.within(4 * time.Minute)
	case 3:
		f.loseReplyAt = 1 + t.draw.IntN(30)
	}
	return f
}

func (t *trial) deploy(p program, f faults) *rollout.Outcome {
	// Two updates are never closer together than a read is late.
	t.pass(t.lag + time.Second)
	if desired := p.Sizes.Desired; desired != nil {
		t.ask(*desired)
	}
	t.say("%s", t.describe())
	if t.story != nil {
		t.say("up v%d (%s) in %s, asked=%d lag=%s %s %s", p.version, t.qualities[p.version], p.source, t.asked, t.lag, brief(p.Policy), brief(f))
	}
	began := t.at
	outcome := t.up(p, f)
	if t.story != nil {
		t.story.end(outcome)
	}
	t.require(t.at-began < 2*time.Hour, "the update took %s", t.at-began)
	if outcome != nil {
		t.checkOutcome(*outcome, p)
	}
	return outcome
}

// brief lists the fields that are not zero.
func brief(value any) string {
	var fields []string
	for field, v := range reflect.ValueOf(value).Fields() {
		if !v.IsZero() && !strings.HasSuffix(field.Name, "Timeout") && v.Kind() != reflect.Struct && v.Kind() != reflect.Interface {
			fields = append(fields, fmt.Sprintf("%s=%v", field.Name, reflect.Indirect(v)))
		}
	}
	return strings.Join(fields, " ")
}

// sound is the weight of the instances that have come up and have not been taken out of service.
// One of a version that has since fallen ill counts, since it is exchanged like any other.
func (t *trial) sound(except []string) (weight int) {
	for _, m := range t.active() {
		if t.at-m.launched >= launchTime && m.drainedSince == nil && !slices.Contains(except, m.id) && (t.works(*m) || t.qualities[m.version] != good) {
			weight += m.weight
		}
	}
	return weight
}

func (t *trial) checkStep(step rollout.Step, p program) {
	batch := max(p.Batch(t.highestAsked), (p.RollbackBatchPercent*t.highestAsked+99)/100) * t.heaviest
	var leaving []string
	switch action := step.Action.(type) {
	case rollout.Resize:
		t.require(action.To.Desired <= max(action.From.Desired, t.highestAsked+batch)+2*(t.heaviest-1) || t.scaled, "the surge is more than a batch")
	case rollout.Drain:
		leaving = action.IDs
	case rollout.Terminate:
		leaving = action.IDs
		t.forEach(leaving, func(m *machine) { t.require(!p.Drains || t.drained(*m), "%s was terminated with its work on it", m.id) })
	case rollout.DetachTraffic:
		staying := slices.DeleteFunc(t.sources(), func(source string) bool { return slices.Contains(action.IDs, source) })
		for _, m := range t.active() {
			serves := func(source string) bool { return t.servesIn(*m, source) }
			t.require(!slices.ContainsFunc(action.IDs, serves) || slices.ContainsFunc(staying, serves) || step.Reason == rollout.SourceRejected && len(staying) > 0,
				"%s serves only in what is being detached", m.id)
		}
	}
	t.require(step.Gated || len(leaving) == 0, "%v may go on old verdicts", leaving)
	serving := false
	t.forEach(leaving, func(m *machine) { serving = serving || t.works(*m) && m.drainedSince == nil })
	floor := t.lowestAsked
	if p.TerminateFirst {
		floor -= batch
	}
	// What an outsider or a crash has just taken, a late read cannot show.
	if serving && (t.lag == 0 || !t.scaled && !t.disturbed) && step.Reason != rollout.RemoveSurge {
		t.require(t.sound(leaving) >= floor, "%v went without a successor", leaving)
	}
	if serving && step.Reason == rollout.RemoveSurge && !t.scaled && !t.disturbed {
		total, _ := t.load()
		t.forEach(leaving, func(m *machine) { total -= m.weight })
		t.require(total >= t.lowestAsked, "more than the surge was removed with %v", leaving)
	}
}

func (t *trial) checkOutcome(outcome rollout.Outcome, p program) {
	if outcome.Untouched {
		return
	}
	if outcome.Unfinished == nil && outcome.CleanupFailure == nil {
		t.require(t.journal == nil && t.overrides == 0, "something was not given back")
		t.require(!slices.ContainsFunc(t.active(), func(m *machine) bool { return m.drainedSince != nil }), "a drain was left open")
	}
	quiet := !t.scaled && !t.disturbed
	switch outcome.Status {
	case rollout.Succeeded:
		for _, m := range t.active() {
			t.require(m.version == p.version || !quiet, "it succeeded with %s left", m.id)
			t.require(t.servesIn(*m, p.source) || !quiet || t.qualities[m.version] == fading || t.at < t.blipUntil, "it succeeded, and %s does not serve", m.id)
		}
		if outcome.Rollout && len(t.alarms) > 0 && !t.triedSince.IsZero() {
			t.require(t.alarms[0].Since.Before(t.triedSince) || epoch.Add(t.at).Sub(t.alarms[0].Since) < time.Minute, "it succeeded past an alarm")
		}
	case rollout.Held:
		t.require(t.launching == t.lastGood, "the held group does not launch the last good version")
	case rollout.RolledBack:
		t.require(t.launching == t.lastGood, "the group does not launch the last good version")
		for _, m := range t.active() {
			t.require(m.version == t.lastGood || !quiet, "it was rolled back with %s left", m.id)
		}
	case rollout.Failed, rollout.Interrupted:
	}
}
