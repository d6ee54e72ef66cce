package asg_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

// The model test plays drawn scenarios through the provider's wire calls, and holds the
// simulator's record to the promises of a rollout. It knows nothing of the planner.
func TestPropertyRolloutsKeepTheirPromises(t *testing.T) {
	var shrunk sync.Map
	stack.Seeds(t, 100, func(t *testing.T, seed uint64) {
		s := drawScenario(seed)
		if played := play(t, s); played.broken != nil {
			// Shrinking is slow, and one fault tends to fail many seeds.
			if _, seen := shrunk.LoadOrStore(played.broken[0], true); !seen {
				played = shrink(t, s, played)
			}
			t.Errorf("%s", strings.Join(played.transcript, "\n"))
			if testing.Verbose() {
				t.Log(played.decisions[len(played.decisions)-1])
			}
		}
	})
}

func TestSeedReplaysExactly(t *testing.T) {
	for seed := range uint64(3) {
		assert.Equal(t, play(t, drawScenario(seed)).transcript, play(t, drawScenario(seed)).transcript)
	}
}

func TestScenariosDrawEveryInput(t *testing.T) {
	// A new name is another group, and Kubernetes is a real server, which cannot run in virtual time.
	drawn := map[string]bool{"name": true, "rollout.kubernetes": true}
	for seed := range uint64(400) {
		s := drawScenario(seed + 1)
		stack.Test(t, awssim.Options{}, func(t *testing.T, st *stack.Stack) {
			w := newWorld(newFleet(t, st), s.size)
			w.settled = w.program
			for _, m := range slices.Concat(s.setup, s.moves) {
				if strings.HasPrefix(m.text, "up,") {
					continue
				}
				m.play(w)
				for name := range w.inputs() {
					drawn[name] = true
				}
				for name := range w.program.rollout {
					drawn["rollout."+name] = true
				}
			}
		})
	}
	var schema struct {
		Resources map[string]struct{ InputProperties map[string]any }
		Types     map[string]struct{ Properties map[string]any }
	}
	require.NoError(t, json.Unmarshal(awssim.Must(os.ReadFile("../../schema.json")), &schema))
	for prefix, inputs := range map[string]map[string]any{
		"": schema.Resources["ec2ops:index:RollingAsg"].InputProperties, "rollout.": schema.Types["ec2ops:index:Rollout"].Properties,
	} {
		require.NotEmpty(t, inputs)
		for name := range inputs {
			assert.True(t, drawn[prefix+name], "no scenario sets %s%s", prefix, name)
		}
	}
}

// A move is one line of a scenario: an edit, something that will happen during the next update,
// or the update itself. A scenario stays valid when any of its moves is taken out.
type move struct {
	text string
	play func(*world)
}

type scenario struct {
	options awssim.Options
	size    int
	// setup comes before the group is created, and moves after.
	setup, moves []move
}

func drawScenario(seed uint64) scenario {
	return rapid.Custom(func(t *rapid.T) scenario {
		d := drawer{t}
		s := scenario{size: d.between(1, 5), options: awssim.Options{Seed: seed, Skew: oneOf(d, 0, 0, 0, -10*time.Minute, 10*time.Minute)}}
		s.options.Timing = awssim.Timing{
			Lag: d.seconds(3), Launch: d.seconds(5), Boot: d.seconds(15), Ready: d.seconds(15), Register: d.seconds(5),
			Drain: d.seconds(30), Shutdown: d.seconds(5), Start: 12 * time.Second, Stop: 5 * time.Second, LaunchRetry: 10 * time.Second,
		}
		for range d.between(0, 3) {
			s.setup = append(s.setup, d.from(setups))
		}
		for range d.between(1, 3) {
			if d.between(0, 3) == 0 {
				s.moves = append(s.moves, oneOf(d, plots...)(d)...)
			} else {
				s.moves = append(s.moves, d.from(mainEdits))
			}
			for range oneOf(d, 0, 0, 1, 2) {
				s.moves = append(s.moves, d.from(otherEdits))
			}
			for range d.between(0, 2) {
				s.moves = append(s.moves, d.from(events))
			}
			s.moves = append(s.moves, up(d))
		}
		return s
	}).Example(int(seed) << 16) // Example tries the following seeds too, so keep them apart.
}

func up(d drawer) move {
	pause := oneOf(d, 0, 20*time.Second, 5*time.Minute)
	return move{fmt.Sprintf("up, then wait %s", pause), func(w *world) { w.update(pause) }}
}

// plots are moves that matter most in combination, which a hundred seeds would seldom draw by chance.
var plots = []func(drawer) []move{
	func(d drawer) []move { return []move{shipBad(d), addPolicy(d)} },
	func(d drawer) []move { return []move{shipGood(d), addPolicy(d)} },
	func(d drawer) []move { return []move{shipGood(d), readStaleOnce(d)} },
	func(d drawer) []move { return []move{shipGood(d), alarmAndBlip(d)} },
	func(d drawer) []move { return []move{shipGood(d), fallIll(d)} },
	func(d drawer) []move {
		return []move{shipGood(d), setRollout(props{"autoRollback": false}), fallIll(d), up(d)}
	},
	func(d drawer) []move { return []move{shipGood(d), soundAlarm(d), up(d)} },
	func(d drawer) []move { return []move{shipHeld(d), up(d), oneOf(d, promote, revert)} },
}

// drawer draws evenly. rapid's own ranges favour their ends, which would starve most kinds of move.
type drawer struct{ *rapid.T }

func (d drawer) between(least, most int) int {
	n := 0
	for _, bit := range rapid.SliceOfN(rapid.Bool(), 16, 16).Draw(d.T, "bits") {
		if n *= 2; bit {
			n++
		}
	}
	return least + n%(most-least+1)
}

func (d drawer) seconds(most int) time.Duration {
	return time.Duration(d.between(0, most)) * time.Second
}

func oneOf[T any](d drawer, choices ...T) T { return choices[d.between(0, len(choices)-1)] }

// A kind of move is drawn in proportion to its weight.
type kind struct {
	weight int
	draw   func(drawer) move
}

func (d drawer) from(kinds []kind) move {
	var urn []kind
	for _, k := range kinds {
		urn = append(urn, slices.Repeat([]kind{k}, k.weight)...)
	}
	return oneOf(d, urn...).draw(d)
}

// outcome is what came of a scenario.
type outcome struct {
	transcript []string
	// broken are the promises that were broken. A scenario stops at the first update that breaks any.
	broken []string
	// decisions has the provider's debug log of each update.
	decisions []string
}

func play(t *testing.T, s scenario) (played outcome) {
	stack.Test(t, awssim.Options{Seed: s.options.Seed, Skew: s.options.Skew}, func(t *testing.T, st *stack.Stack) {
		w := newWorld(newFleet(t, st), s.size)
		w.note("a group of %d; AWS's clock is %s ahead; %+v", s.size, s.options.Skew, s.options.Timing)
		w.perform(s.setup)
		w.create(s.options.Timing)
		w.perform(s.moves)
		w.perform([]move{{"the trouble ends; up", (*world).finish}})
		played = w.outcome
	})
	return played
}

// shrink takes out moves, and instances, for as long as the same promise is still broken. Each
// try is a whole deployment, which is too slow for rapid's search among the bits that were drawn.
func shrink(t *testing.T, s scenario, played outcome) outcome {
	for shrunk := true; shrunk; {
		shrunk = false
		try := func(smaller scenario) {
			if again := play(t, smaller); slices.Contains(again.broken, played.broken[0]) {
				s, played.transcript, played.decisions, shrunk = smaller, again.transcript, again.decisions, true
			}
		}
		for i := len(s.moves) - 1; i >= 0; i-- {
			try(scenario{s.options, s.size, s.setup, slices.Delete(slices.Clone(s.moves), i, i+1)})
		}
		for i := len(s.setup) - 1; i >= 0; i-- {
			try(scenario{s.options, s.size, slices.Delete(slices.Clone(s.setup), i, i+1), s.moves})
		}
		if s.size > 1 {
			try(scenario{s.options, s.size - 1, s.setup, s.moves})
		}
	}
	return played
}
