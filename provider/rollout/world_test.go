package rollout_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// How long things take in the world.
const (
	launchTime   = 10 * time.Second
	bootTime     = 30 * time.Second
	registerTime = 20 * time.Second
	leaveTime    = 15 * time.Second
	drainTime    = 20 * time.Second
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// quality is how a version behaves.
type quality string

const (
	good     quality = "good"
	unready  quality = "unready"  // never passes its gate
	crashing quality = "crashing" // dies before it is ready
	broken   quality = "broken"   // cannot be launched
	fading   quality = "fading"   // passes, and falls ill a little later
	hooked   quality = "hooked"   // is held by a launch hook for ever
)

type machine struct {
	id, zone             string
	version, weight      int
	launched, terminated time.Duration
	ended, protected     bool
	drainedSince         *time.Duration
	// stuck has work that no drain moves, and ill fails its gates whatever its version.
	stuck, ill bool
}

// group is all that a read can be late for.
type group struct {
	at       time.Duration
	sizes    rollout.Sizes
	journal  *rollout.Journal
	machines []machine
}

// world is as much of Auto Scaling as the planner can tell apart.
type world struct {
	group
	random    *rand.Rand
	zones     []string
	weights   []int
	qualities map[int]quality
	launching int
	overrides rollout.Overrides
	attached  map[string]time.Duration
	events    []rollout.Event
	alarms    []rollout.Alarm
	past      []group
	agenda    []appointment
	serial    int
	retryAt   time.Duration
	// lowered says that the desired capacity has dropped since the group last scaled in.
	lowered bool

	lag, nextLookTakes                    time.Duration
	blipUntil, outageUntil, shortageUntil time.Duration
	peerDown                              bool
	// scaledIn is told of each instance that Auto Scaling picks.
	scaledIn func(machine)
}

type appointment struct {
	at time.Duration
	do func()
}

func newWorld(seed uint64, sizes rollout.Sizes, zones int, weights []int) *world {
	w := &world{
		random: rand.New(rand.NewPCG(seed, 0)), zones: []string{"a", "b", "c"}[:zones], weights: weights,
		qualities: map[int]quality{1: good}, launching: 1, attached: map[string]time.Duration{"blue": -time.Hour}, scaledIn: func(machine) {},
	}
	w.at, w.retryAt, w.sizes = -time.Hour, -time.Hour, sizes
	w.reconcile()
	w.at, w.past = 0, nil
	return w
}

func (w *world) after(d time.Duration, do func()) {
	w.agenda = append(w.agenda, appointment{w.at + d, do})
	slices.SortStableFunc(w.agenda, func(a, b appointment) int { return int(a.at - b.at) })
}

func (w *world) pass(d time.Duration) {
	for end := w.at + d; ; {
		w.remember()
		next := min(end, w.at+5*time.Second)
		if len(w.agenda) > 0 && w.agenda[0].at <= next {
			due := w.agenda[0]
			w.agenda, w.at = w.agenda[1:], max(w.at, due.at)
			due.do()
		} else {
			w.at = next
		}
		if w.reconcile(); w.at == end {
			return
		}
	}
}

func (w *world) remember() {
	if w.lag > 0 {
		w.past = slices.DeleteFunc(w.past, func(g group) bool { return w.at-g.at > w.lag })
		w.past = append(w.past, group{w.at, w.sizes, w.journal, slices.Clone(w.machines)})
	}
}

// read returns the group as it is, or half of the time as it was.
func (w *world) read() group {
	recent := slices.DeleteFunc(slices.Clone(w.past), func(g group) bool { return w.at-g.at > w.lag })
	if len(recent) > 0 && w.random.IntN(2) == 0 {
		return recent[w.random.IntN(len(recent))]
	}
	return w.group
}

func (w *world) active() (machines []*machine) {
	for i := range w.machines {
		if !w.machines[i].ended {
			machines = append(machines, &w.machines[i])
		}
	}
	return machines
}

func (w *world) find(id string) *machine {
	if i := slices.IndexFunc(w.machines, func(m machine) bool { return m.id == id }); i >= 0 {
		return &w.machines[i]
	}
	return nil
}

func (w *world) load() (total int, byZone map[string]int) {
	byZone = map[string]int{}
	for _, m := range w.active() {
		total, byZone[m.zone] = total+m.weight, byZone[m.zone]+m.weight
	}
	return total, byZone
}

func (w *world) end(m *machine) { m.ended, m.terminated = true, w.at }

func (w *world) die(m *machine) {
	w.end(m)
	w.events = append(w.events, rollout.Event{Kind: rollout.InstanceDied, At: epoch.Add(w.at), InstanceID: m.id, Reason: "it failed a health check"})
}

func (w *world) setSizes(sizes rollout.Sizes) {
	w.lowered, w.sizes = w.lowered || sizes.Desired < w.sizes.Desired, sizes
}

func (w *world) reconcile() {
	w.machines = slices.DeleteFunc(w.machines, func(m machine) bool { return m.ended && w.at-m.terminated >= leaveTime })
	for _, m := range w.active() {
		if w.qualities[m.version] == crashing && w.at-m.launched >= 2*launchTime {
			w.die(m)
		}
	}
	w.scaleIn()
	total, byZone := w.load()
	for total < w.sizes.Desired && w.at >= w.retryAt {
		if kind, fails := w.launchFailure(); fails {
			w.events = append(w.events, rollout.Event{Kind: kind, At: epoch.Add(w.at), Reason: "the launch failed"})
			w.retryAt = w.at + launchTime
			return
		}
		least := byZone[slices.MinFunc(w.zones, func(a, b string) int { return byZone[a] - byZone[b] })]
		emptiest := slices.DeleteFunc(slices.Clone(w.zones), func(zone string) bool { return byZone[zone] > least })
		zone, weight := emptiest[w.random.IntN(len(emptiest))], w.weights[w.random.IntN(len(w.weights))]
		w.serial++
		w.machines = append(w.machines, machine{
			id: fmt.Sprintf("v%d%s-%d", w.launching, zone, w.serial), zone: zone, version: w.launching, weight: weight, launched: w.at,
		})
		total, byZone[zone] = total+weight, byZone[zone]+weight
	}
}

func (w *world) launchFailure() (rollout.EventKind, bool) {
	if w.at >= 0 && w.at < w.shortageUntil {
		return rollout.NoCapacity, true
	}
	return rollout.LaunchFailed, w.qualities[w.launching] == broken
}

// scaleIn takes from the fullest zone, and there the oldest instance unless it is told otherwise.
func (w *world) scaleIn() {
	for w.lowered {
		total, byZone := w.load()
		candidates := slices.DeleteFunc(w.active(), func(m *machine) bool { return m.protected || total-m.weight < w.sizes.Desired })
		if w.lowered = len(candidates) > 0; !w.lowered {
			return
		}
		if w.overrides.Has(rollout.NewestFirst) {
			slices.Reverse(candidates)
		}
		victim := slices.MaxFunc(candidates, func(a, b *machine) int { return byZone[a.zone] - byZone[b.zone] })
		w.scaledIn(*victim)
		w.end(victim)
	}
}

func (w *world) lifecycle(m machine, at time.Duration) rollout.Lifecycle {
	switch {
	case m.ended:
		return rollout.Terminating
	case at-m.launched < launchTime:
		return rollout.Pending
	case w.qualities[m.version] == hooked:
		return rollout.PendingHook
	}
	return rollout.InService
}

// works is whether the instance could serve, were it not for blips and drains.
func (w *world) works(m machine) bool {
	age, q := w.at-m.launched, w.qualities[m.version]
	return !m.ended && !m.ill && age >= bootTime && (q == good || q == fading && age < bootTime+10*time.Second)
}

// servesIn knows a traffic source "dead", in which nothing is ever healthy.
func (w *world) servesIn(m machine, source string) bool {
	since, attached := w.attached[source]
	return attached && source != "dead" && w.at-since >= registerTime && w.works(m) && w.at >= w.blipUntil
}

func (w *world) sources() []string { return slices.Sorted(maps.Keys(w.attached)) }
