package rollout_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// TestTranscripts plays the stories in testdata. Run it with -rewrite to record what the planner does now.
//
//	group sizes=(min,max,desired) [zones=n] [weights=(w,...)] [lag=30s]
//	up [version=n] [is=quality] [source=name] [desired=n] [batch=n] [hold=percent] [checkpoints=(p,...)] [terminate-first]
//	   [drains] [no-rollback] [kill=duration] [interrupt=duration] [lose-reply=nth action] [journal]
//
// The lines under up are what others do meanwhile, such as "40s scale 6". Writes of the journal are shown with "journal".
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		var d *deployer
		datadriven.RunTest(t, path, func(t *testing.T, data *datadriven.TestData) string {
			if data.Cmd == "group" {
				sizes, weights, zones := []int{}, []int{1}, 1
				scan(t, data, "sizes", &sizes)
				scan(t, data, "zones", &zones)
				scan(t, data, "weights", &weights)
				d = newDeployer(newWorld(1, rollout.Sizes{Min: sizes[0], Max: sizes[1], Desired: sizes[2]}, zones, weights))
				scan(t, data, "lag", &d.lag)
				return d.describe()
			}
			require.Equal(t, "up", data.Cmd)
			p, f := scanUp(t, data, d)
			story := d.narrate(data.HasArg("journal"))
			for line := range strings.Lines(data.Input) {
				at, what, _ := strings.Cut(strings.TrimSpace(line), " ")
				delay, err := time.ParseDuration(at)
				require.NoError(t, err)
				d.after(delay, func() {
					story.add("(" + what + ")")
					d.happen(strings.Fields(what))
				})
			}
			story.end(d.up(p, f))
			d.agenda = nil
			return story.String()
		})
	})
}

func scanUp(t *testing.T, data *datadriven.TestData, d *deployer) (p program, f faults) {
	p, behaviour := newProgram(), ""
	for name, into := range map[string]any{
		"version": &p.version, "is": &behaviour, "source": &p.source, "batch": &p.BatchSize, "hold": &p.HoldPercent, "checkpoints": &p.Checkpoints,
		"rollback-percent": &p.RollbackBatchPercent, "kill": &f.killAfter, "interrupt": &f.interruptAfter, "lose-reply": &f.loseReplyAt,
	} {
		scan(t, data, name, into)
	}
	if data.HasArg("desired") {
		p.Sizes.Desired = new(0)
		data.ScanArgs(t, "desired", p.Sizes.Desired)
	}
	p.TerminateFirst, p.Drains, p.AutoRollback = data.HasArg("terminate-first"), data.HasArg("drains"), !data.HasArg("no-rollback")
	if behaviour != "" || d.qualities[p.version] == "" {
		d.qualities[p.version] = quality(cmp.Or(behaviour, string(good)))
	}
	return p, f
}

// scan reads an argument, if it is there.
func scan(t *testing.T, data *datadriven.TestData, name string, into any) {
	i := slices.IndexFunc(data.CmdArgs, func(arg datadriven.CmdArg) bool { return arg.Key == name })
	if i < 0 {
		return
	}
	switch arg := data.CmdArgs[i]; into := into.(type) {
	case *time.Duration:
		duration, err := time.ParseDuration(arg.Vals[0])
		require.NoError(t, err)
		*into = duration
	case *[]int:
		*into = make([]int, len(arg.Vals))
		for n := range arg.Vals {
			arg.Scan(t, n, &(*into)[n])
		}
	default:
		arg.Scan(t, 0, into)
	}
}

// happen is what somebody or something else does to the group.
func (w *world) happen(words []string) {
	argument := words[len(words)-1]
	number, _ := strconv.Atoi(argument)
	duration, _ := time.ParseDuration(argument)
	switch words[0] {
	case "scale":
		w.setSizes(rollout.Sizes{Min: w.sizes.Min, Max: w.sizes.Max, Desired: min(max(number, w.sizes.Min), w.sizes.Max)})
	case "blip":
		w.blipUntil = w.at + duration
	case "outage":
		w.outageUntil = w.at + duration
	case "shortage":
		w.shortageUntil = w.at + duration
	case "alarm":
		w.alarms = []rollout.Alarm{{Name: "errors", Reason: "too many", Since: epoch.Add(w.at)}}
	case "ruin":
		w.qualities[number] = unready
	case "crash":
		if active := w.active(); len(active) > 0 {
			w.die(active[number%len(active)])
		}
	case "fail":
		w.find(argument).ill = true
	case "jam":
		w.find(argument).stuck = true
	case "peer":
		w.peerDown = argument == "down"
	case "slow":
		w.nextLookTakes = duration
	case "rival":
		taken := *w.journal
		taken.Lease.Run = "rival"
		w.journal = &taken
	case "untag":
		w.journal = nil
	default:
		panic("unknown event " + words[0])
	}
}

func (w *world) describe() string {
	var ids []string
	for _, m := range w.active() {
		if ids = append(ids, m.id); m.weight > 1 {
			ids[len(ids)-1] += fmt.Sprintf("*%d", m.weight)
		}
	}
	text := fmt.Sprintf("%s launching v%d in %s: %s", w.sizes, w.launching, strings.Join(w.sources(), "+"), strings.Join(ids, " "))
	if w.journal != nil || w.overrides != 0 {
		text += fmt.Sprintf(" (unfinished; overrides: %s)", w.overrides)
	}
	return text
}

// story is a transcript. Of a run of waits or drain polls for one reason it has only the first.
type story struct {
	text  strings.Builder
	world *world
	began time.Duration
}

func (d *deployer) narrate(journal bool) *story {
	s := &story{world: d.world, began: d.at}
	var last rollout.Reason
	d.watch = func(phase rollout.Phase, step rollout.Step, _ program) {
		text := step.String()
		switch action := step.Action.(type) {
		case rollout.Wait:
			if step.Reason == last || action.For == 0 || step.Reason == rollout.StaleRead {
				return
			}
			text = "Wait"
		case rollout.StoreJournal:
			if !journal || step.Reason == rollout.LeaseRenewal {
				return
			}
		case rollout.Drain:
			if step.Reason == rollout.AwaitingDrain {
				return
			}
		case rollout.Finish:
			return
		}
		last = step.Reason
		s.add(fmt.Sprintf("%-11s %s: %s", phase, step.Reason, text))
	}
	return s
}

func (s *story) String() string { return s.text.String() }

func (s *story) add(line string) {
	fmt.Fprintf(&s.text, "%6s  %s\n", (s.world.at - s.began).Round(time.Second), line)
}

func (s *story) end(outcome *rollout.Outcome) {
	if outcome == nil {
		s.add("killed")
	} else {
		s.add(fmt.Sprintf("%s: %d replaced, at least %d serving", outcome.Status, outcome.Replaced, outcome.LowestServing))
		for _, failure := range slices.Compact([]*rollout.Failure{outcome.Failure, outcome.RollbackFailure, outcome.CleanupFailure}) {
			if failure != nil {
				fmt.Fprintf(&s.text, "%s: %v\n", failure.Reason, failure.Err)
			}
		}
	}
	fmt.Fprintln(&s.text, s.world.describe())
}
