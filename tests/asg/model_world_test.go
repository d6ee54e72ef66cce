package asg_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

// patience is longer than any update of a scenario has reason to take. AWS gives an instance refresh an hour, and its rollback another.
const patience = 3 * time.Hour

// world is a fleet in a scenario, and what an observer knows about it.
type world struct {
	*fleet
	outcome
	// balancers are those that a program can name, by a letter.
	balancers map[string]string
	unit      int // the capacity of a middling instance, in the group's units
	created   time.Time
	// devices are the inputs for the volume and the interface of a single server, or nil.
	devices                  props
	volume, networkInterface string
	peerBalancer             string

	program program
	// deployed are the last program that succeeded, and each one that was tried since.
	deployed []program
	// settled is the last program that succeeded without a hold.
	settled program
	// base is where the desired capacity belongs when no rollout is under way.
	base span
	// lastGood are the images that a rollback may return to: more than one after a kill.
	lastGood    []string
	spoiled     map[string]bool // images whose instances do not serve
	blamed      string          // the target that the alarm failed, while it keeps firing
	drainsStuck bool
	alarmFiring bool
	// launchesFailed says that AWS may be avoiding a zone.
	launchesFailed bool
	// drifted says that a program has succeeded without replacing all that it made stale.
	drifted bool
	// theirBounds are the bounds that a schedule has set.
	theirBounds []awssim.Sizes
	staleAge    time.Duration
	// disturbed says that something has happened since the last success that may fail a good version.
	disturbed  bool
	unfinished bool // the last update was killed or interrupted

	run run
}

// run is the next update, or the one under way.
type run struct {
	options []stack.Option
	waiting []trigger
	undo    []func()
	rival   chan stack.Result // the result of a second update

	start, end time.Time
	result     stack.Result
	before     []awssim.InstanceView
	// How long the simulator's records were at the start.
	samples, resizes, launches, terminations int

	aimed                      bool // the group has launched from the program's version
	alarmAt, illAt, peerDownAt time.Time
	interrupted, over          bool
}

func newWorld(f *fleet, size int) *world {
	w := &world{fleet: f, unit: 1, spoiled: map[string]bool{}, lastGood: []string{f.images[1]}, balancers: map[string]string{
		"A": f.targetGroup, "B": f.Sim.AddTargetGroup("B"), "C": f.Sim.AddClassicBalancer("C"),
		"lattice": f.Sim.AddLatticeTargetGroup("lattice"), "broken": f.Sim.AddTargetGroup("broken"), "unused": f.Sim.AddUnusedTargetGroup("unused"),
	}}
	f.Sim.SetHealthyAfter(w.balancers["B"], 20*time.Second)
	f.Sim.FailBalancer(w.balancers["broken"])
	f.Sim.SetAlarm("errors", false)
	f.Sim.AddReadyCommand("ready")
	w.program = program{
		sizes: awssim.Sizes{Min: 1, Max: size + 3, Desired: size}, version: 1, source: "template", zones: []int{0, 1, 2}, balancers: []string{"A"},
		rollout: props{"instanceTimeoutSeconds": 120, "alarms": []string{"errors"}, "protectedInstances": "replace", "standbyInstances": "replace"},
	}
	return w
}

func (w *world) note(format string, args ...any) {
	w.transcript = append(w.transcript, fmt.Sprintf(format, args...))
}

func (w *world) clock(at time.Time) time.Duration {
	return at.Sub(w.created).Round(100 * time.Millisecond)
}

func (w *world) perform(moves []move) {
	for _, m := range moves {
		if w.broken == nil {
			w.note("%s", m.text)
			m.play(w)
		}
	}
}

// create brings the group up at once, and then lets things take time.
func (w *world) create(timing awssim.Timing) {
	w.Declare(web, "RollingAsg", w.inputs())
	w.MustUp()
	w.settle()
	w.Sim.SetTiming(timing)
	w.delayCalls()
	w.Sim.Intercept(w.fireTriggers)
	w.created, w.settled, w.deployed, w.base = w.Sim.Now(), w.program, []program{w.program}, exactly(w.group().Desired)
}

func (w *world) update(pause time.Duration) {
	r := &w.run
	w.Declare(web, "RollingAsg", w.inputs())
	w.deployed = append(w.deployed, w.program)
	r.start, r.before = w.Sim.Now(), w.instances()
	r.samples, r.resizes = len(w.Sim.History(web))-1, len(w.Sim.Resizes(web))
	r.launches, r.terminations = len(w.Sim.Launches(web)), len(w.Sim.Terminations(web))

	r.result = w.Up(append([]stack.Option{stack.InterruptAfter(patience)}, r.options...)...)
	r.over = true
	if r.rival != nil {
		w.note("    the second update: %.300v", (<-r.rival).Err)
	}
	r.end = w.Sim.Now()
	r.interrupted = r.result.Err != nil && (r.interrupted || errors.Is(r.result.Err, stack.ErrKilled))
	// An instance whose work cannot leave, or whose peer is down, has to stay. That leaves the update unfinished.
	r.interrupted = r.interrupted || w.mustStay() && r.result.Err != nil && couldNotShed.MatchString(r.result.Err.Error())
	r.interrupted = r.interrupted || w.unfinished && w.refused()
	w.note("    %s to %s: %.700v\n    %s", w.clock(r.start), w.clock(r.end), r.result.Err, w.summary())

	w.decisions = append(w.decisions, r.result.Debug)

	w.checkEnd()
	time.Sleep(pause)
	if r.interrupted {
		w.awaitJournal()
	}
	w.checkRecord()
	if w.broken != nil {
		w.noteRecord()
	}
	w.learn()
	w.calm()
}

// awaitJournal lets the first write of the update reach every read. Tags have no compare-and-swap,
// so another update that cannot yet see it has no way to know of this one.
func (w *world) awaitJournal() {
	if w.staleAge > 0 {
		time.Sleep(w.run.start.Add(w.blindSpot()).Sub(w.Sim.Now()))
	}
}

var couldNotShed = regexp.MustCompile(`are left for the next .pulumi up. to restore: (i-\w+ (was not|could not be) (drained|taken away)|no other instance can go)`)

func (w *world) mustStay() bool {
	return w.drainsStuck || !w.run.peerDownAt.IsZero() && (w.drifted || w.unfinished || w.tried(func(p program) bool { return p.sizes != w.program.sizes })) ||
		w.program.rollout["ecsCluster"] != nil && (w.disturbed || w.program.rollout["terminateFirst"] == true)
}

// calm ends the trouble that was meant for one update.
func (w *world) calm() {
	for _, undo := range w.run.undo {
		undo()
	}
	w.run = run{}
}

// learn takes in how the update ended.
func (w *world) learn() {
	r, image := &w.run, w.image()
	spans := w.bases()
	w.base = spans[len(spans)-1].span
	switch {
	case len(r.result.Refused) > 0:
		w.deployed = w.deployed[:len(w.deployed)-1]
		w.program = w.deployed[len(w.deployed)-1]
		return
	case r.result.Err == nil && !w.held() && w.program.strategy() != "none" && !w.sparesAny():
		w.lastGood = []string{image}
	case r.interrupted || r.rival != nil || w.program.strategy() == "none" || r.result.Err == nil && !w.held():
		w.lastGood = append(w.lastGood, image)
	case r.result.Err != nil && !r.alarmAt.IsZero() && w.aimsElsewhere() && strings.Contains(r.result.Err.Error(), "alarm errors"):
		w.blamed = w.target()
	}
	if r.result.Err == nil {
		if !w.held() && w.program.rollout["replaceInstances"] != nil {
			// No version has been rolled out, so a rollback goes to whichever most instances run.
			for _, i := range w.instances() {
				w.lastGood = append(w.lastGood, i.ImageID)
			}
		}
		if !w.held() {
			w.settled = w.program
		}
		w.drifted = w.held() || w.program.strategy() != "rolling" || w.sparesAny()
		w.deployed, w.disturbed = []program{w.program}, w.disturbed && w.held()
	}
	if w.unfinished = r.interrupted; !w.unfinished {
		w.base = exactly(w.group().Desired)
	}
}

// finish deploys a sound program to a calm AWS, which must then be as if the program had created it.
func (w *world) finish() {
	w.calm()
	w.Sim.SetStaleReads(0, 0)
	w.Sim.SetAlarm("errors", false)
	w.blamed, w.alarmFiring = "", false
	time.Sleep(10 * time.Minute)
	if w.spoiled[w.image()] {
		w.shipImage(good)
	}
	w.program.balancers = slices.DeleteFunc(slices.Clone(w.program.balancers), func(name string) bool { return name == "broken" || name == "unused" })
	if len(w.program.balancers) == 0 {
		w.program.balancers = []string{"A"}
	}
	w.program.rollout = w.program.rollout.With(props{
		"holdAtPercent": nil, "strategy": nil, "terminateFirst": nil, "replaceInstances": nil, "protectedInstances": "replace", "standbyInstances": "replace",
	})
	// What a killed update began may still have to be turned back first.
	if w.unfinished {
		w.update(10 * time.Minute)
	}
	if w.disturbed = false; w.broken == nil {
		w.update(10 * time.Minute)
	}
	if w.broken == nil {
		w.checkConverged()
	}
}

func (w *world) refused() bool {
	return w.run.result.Err != nil && strings.Contains(w.run.result.Err.Error(), "cannot be rolled, and was not changed")
}

func (w *world) held() bool { return w.Output(web, "lastRollout.status") == "held" }

// target is what the program launches, and where. A change of any of it may be the fix for an alarm.
func (w *world) target() string {
	p := w.program
	return fmt.Sprint(w.image(), p.source, p.zones, p.byZone, p.rollout["triggers"], p.rollout["skipMatching"], p.rollout["replaceInstances"])
}

func (w *world) sparesAny() bool {
	return slices.ContainsFunc(slices.Concat(w.run.before, w.instances()), w.program.spares)
}

// aimsElsewhere reports whether the update began with an instance of another image than the program's.
func (w *world) aimsElsewhere() bool {
	return slices.ContainsFunc(w.run.before, func(i awssim.InstanceView) bool { return i.ImageID != w.image() })
}

func (w *world) versionOf(image string) string { return fmt.Sprint("v", slices.Index(w.images, image)) }

func (w *world) summary() string {
	group := w.group()
	text := fmt.Sprintf("sizes %d/%d/%d, launches %s:", group.Min, group.Max, group.Desired, w.versionOf(w.launchImage()))
	for _, i := range w.instances() {
		text += fmt.Sprintf(" %s(%s, zone %s, %s, serving %t)", i.ID[:6], w.versionOf(i.ImageID), i.Zone[len(awssim.Region):], i.State, i.Serving)
	}
	return text
}

// noteRecord adds what the simulator saw of the update, in order.
func (w *world) noteRecord() {
	type line struct {
		at   time.Time
		text string
	}
	var lines []line
	for _, r := range w.Sim.Resizes(web)[w.run.resizes:] {
		if r.From != r.To {
			lines = append(lines, line{r.At, fmt.Sprintf("%s sets the sizes to %v", r.By, r.To)})
		}
	}
	for _, i := range w.Sim.Launches(web)[w.run.launches:] {
		lines = append(lines, line{i.LaunchedAt, fmt.Sprintf("%s launches on %s in %s", i.ID[:6], w.versionOf(i.ImageID), i.Zone)})
		if !i.ServingAt.IsZero() {
			lines = append(lines, line{i.ServingAt, i.ID[:6] + " serves"})
		}
	}
	for _, t := range w.Sim.Terminations(web)[w.run.terminations:] {
		lines = append(lines, line{t.At, fmt.Sprintf("%s (%s, up %t) goes: %s", t.InstanceID[:6], w.versionOf(t.ImageID), t.WasUp, t.Cause)})
	}
	slices.SortStableFunc(lines, func(a, b line) int { return a.at.Compare(b.at) })
	for _, l := range lines[:min(len(lines), 60)] {
		w.note("      %8s %s", w.clock(l.at), l.text)
	}
}
