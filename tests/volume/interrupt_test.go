package volume_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

// quick has every passing state, with few looks at each: a sweep plays once for every call.
var quick = awssim.Options{Timing: awssim.Brisk()}

var stopAndRestart = props{"stopInstanceBeforeDetaching": true, "restartAfterDetaching": true}

func sweep(t *testing.T, story func(t *testing.T, w *world, kill stack.Option) stack.Result) {
	t.Parallel()
	stack.Sweep(t, quick, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
		return story(t, newWorld(t, s), kill)
	})
}

func sweepEach[T any](t *testing.T, cases map[string]T, story func(t *testing.T, w *world, c T, kill stack.Option) stack.Result) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			sweep(t, func(t *testing.T, w *world, kill stack.Option) stack.Result { return story(t, w, c, kill) })
		})
	}
}

// unrecorded counts the volumes whose Create made its last write, but never reached the state.
func (w *world) unrecorded(known ...string) (count int) {
	volumes := w.volumes()
	for _, id := range known {
		delete(volumes, id)
	}
	for _, volume := range volumes {
		if tags := tagMap(volume.Tags); tags["ec2ops:owner"] != "" && tags["ec2ops:creating"] == "" {
			count++
		}
	}
	return count
}

func TestAKilledCreateIsFinished(t *testing.T) {
	sweepEach(t, forms, func(t *testing.T, w *world, inputs form, kill stack.Option) stack.Result {
		w.Declare(data, kind, inputs(w))
		killed := w.Up(kill)
		duplicates := 0
		if killed.Err != nil {
			duplicates = w.unrecorded()
		}
		w.MustUp()
		w.requireOn(w.ID(data), w.a)
		assert.Len(t, w.volumes(), 1+duplicates)
		assert.Empty(t, w.must(w.Preview()).Changes())
		return killed
	})
}

func TestAKilledMoveIsFinished(t *testing.T) {
	sweepEach(t, forms, func(t *testing.T, w *world, inputs form, kill stack.Option) stack.Result {
		id := w.deploy(inputs(w).With(stopAndRestart))
		w.Sim.Mount(id)
		killed := w.change(props{"instanceId": w.b}, kill)
		w.MustUp()
		w.requireOn(id, w.b)
		w.requireInstance(w.a, "running")
		assert.Equal(t, 1, w.Sim.Count("ec2:StopInstances"))
		assert.Empty(t, w.must(w.Preview()).Changes())
		return killed
	})
}

func TestAKilledMoveIsFinishedAfterARefresh(t *testing.T) {
	sweep(t, func(_ *testing.T, w *world, kill stack.Option) stack.Result {
		id := w.deploy(w.borrowed().With(stopAndRestart))
		killed := w.change(props{"instanceId": w.b}, kill)
		w.must(w.Refresh())
		w.MustUp()
		w.requireOn(id, w.b)
		w.requireInstance(w.a, "running")
		return killed
	})
}

func TestAKilledMoveIsUndoneByRevertingTheProgram(t *testing.T) {
	sweep(t, func(_ *testing.T, w *world, kill stack.Option) stack.Result {
		id := w.deploy(w.own().With(stopAndRestart))
		killed := w.change(props{"instanceId": w.b}, kill)
		w.Edit(data, props{"instanceId": w.a})
		if killed.Err != nil && w.unrecordedMove(id) {
			// Only the checkpoint was missed, and the new attachment is as good as one made by hand.
			assert.Contains(w.t, w.must(w.Refresh()).Log, "was moved from")
			return killed
		}
		w.MustUp()
		w.requireOn(id, w.a)
		w.requireInstance(w.a, "running")
		return killed
	})
}

func (w *world) unrecordedMove(id string) bool {
	volume := w.volume(id)
	return tagMap(volume.Tags)["ec2ops:moving"] == "" && *volume.Attachments[0].InstanceId == w.b
}

func TestAKilledResizeIsFinishedWithOneModification(t *testing.T) {
	sweep(t, func(t *testing.T, w *world, kill stack.Option) stack.Result {
		id := w.deploy(w.own())
		killed := w.change(props{"size": 200, "iops": 4000}, kill)
		w.MustUp()
		assert.Equal(t, []any{"gp3", 200, 4000, 125}, w.shape(id))
		assert.Equal(t, 1, w.Sim.Count("ec2:ModifyVolume"))
		w.requireOn(id, w.a)
		return killed
	})
}

func TestAKilledReplacementIsFinishedAndKeepsTheOldVolume(t *testing.T) {
	sweep(t, func(t *testing.T, w *world, kill stack.Option) stack.Result {
		old := w.deploy(w.own().With(props{"onDelete": "delete"}))
		killed := w.change(props{"encrypted": true, "allowReplacement": true, "onDelete": "retain"}, kill)
		duplicates := w.unrecorded(old, w.ID(data))
		w.MustUp()
		w.requireOn(w.ID(data), w.a)
		w.requireOn(old)
		assert.Len(t, w.volumes(), 2+duplicates)
		return killed
	})
}

func TestAKilledDeleteIsFinished(t *testing.T) {
	policies := map[string]string{"borrowed": "", "retain": "retain", "snapshot": "snapshot", "delete": "delete"}
	sweepEach(t, policies, func(t *testing.T, w *world, policy string, kill stack.Option) stack.Result {
		inputs := w.own().With(props{"onDelete": policy})
		if policy == "" {
			inputs = w.borrowed()
		}
		id := w.deploy(inputs.With(stopAndRestart))
		w.Sim.Mount(id)
		w.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
			if _, ok := call.Input.(*ec2.DeleteVolumeInput); ok && policy == "snapshot" {
				assert.NotEmpty(t, w.snapshots(id, "completed"), "deleting before the snapshot has completed")
			}
			return nil
		})
		killed := w.Destroy(kill)
		w.must(w.Destroy())
		w.requireInstance(w.a, "running")
		if policy == "" || policy == "retain" {
			w.requireOn(id)
		} else {
			assert.False(t, w.exists(id))
		}
		if policy == "snapshot" {
			assert.Equal(t, 1, w.Sim.Count("ec2:CreateSnapshot"))
		}
		return killed
	})
}

func TestAKilledReplacementThatIsCalledOffGivesTheDeviceBack(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		old := w.deploy(w.own().With(props{"allowReplacement": true}))
		require.ErrorIs(t, w.change(props{"encrypted": true}, stack.KillWhen(w.after("AttachVolume"))).Err, stack.ErrKilled)
		w.must(w.change(props{"encrypted": nil}))
		w.requireOn(old, w.a)
	})
}

func TestAKilledMoveThatCannotGoOnPutsTheVolumeBack(t *testing.T) {
	each(t, forms, func(t *testing.T, w *world, inputs form) {
		id := w.deploy(inputs(w).With(props{"stopInstanceBeforeDetaching": true}))
		require.ErrorIs(t, w.change(props{"instanceId": w.b}, stack.KillWhen(w.after("DetachVolume"))).Err, stack.ErrKilled)
		w.Sim.KillInstance(w.b)
		time.Sleep(time.Minute)
		requireError(t, w.Up(), "is terminated", id+" is back on "+w.a)
		w.requireOn(id, w.a)
		w.requireInstance(w.a, "running")
	})
}

func TestAKilledMoveOfABorrowedVolumeIsNoticedAfterARevert(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.deploy(w.borrowed())
		killAndRevert := func(action string) stack.Result {
			require.ErrorIs(t, w.change(props{"instanceId": w.b}, stack.KillWhen(w.after(action))).Err, stack.ErrKilled)
			time.Sleep(time.Minute)
			return w.must(w.change(props{"instanceId": w.a}))
		}
		killAndRevert("DetachVolume")
		w.requireOn(id, w.a)
		assert.Contains(t, killAndRevert("AttachVolume").Log, "warning: "+id+" was moved from "+w.a+" to "+w.b)
	})
}

func TestAHalfMadeVolumeIsAdoptedEvenIfTheProgramHasChanged(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Declare(data, kind, w.own())
		require.ErrorIs(t, w.Up(stack.KillWhen(w.after("AttachVolume"))).Err, stack.ErrKilled)
		w.must(w.change(props{"instanceId": w.b, "size": 200}))
		assert.Len(t, w.volumes(), 1)
		w.requireOn(w.ID(data), w.b)
		assert.EqualValues(t, 200, *w.volume(w.ID(data)).Size)
	})
}

func TestCtrlCReturnsAtOnceAndTheNextUpFinishes(t *testing.T) {
	each(t, forms, func(t *testing.T, w *world, inputs form) {
		w.Declare(data, kind, inputs(w).With(stopAndRestart))
		interrupt := func(after time.Duration) {
			result := w.Up(stack.InterruptAfter(after))
			requireError(t, result, "interrupted")
			assert.Equal(t, after, result.Took)
			assert.NotEmpty(t, w.Text(data, "unfinished"))
			w.must(w.Refresh())
			assert.Equal(t, stack.Update, w.MustUp().Steps[data])
		}
		interrupt(2 * time.Second)
		id := w.ID(data)
		w.requireOn(id, w.a)

		// While stopping, detaching, attaching and starting.
		from, to := w.a, w.b
		for _, after := range []time.Duration{10, 50, 58, 70} {
			w.Edit(data, props{"instanceId": to})
			interrupt(after * time.Second)
			w.requireOn(id, to)
			w.requireInstance(from, "running")
			from, to = to, from
		}
		assert.Len(t, w.volumes(), 1)
		w.RequireQuiet()
	})
}

func TestACreateThatFailsHalfWayIsFinishedAfterARefresh(t *testing.T) {
	each(t, forms, func(t *testing.T, w *world, inputs form) {
		w.Declare(data, kind, inputs(w))
		allow := w.Sim.Deny("ec2:AttachVolume")
		result := w.Up()
		requireError(t, result, "allow ec2:AttachVolume")
		assert.Less(t, result.Took, 20*time.Second)
		assert.Nil(t, w.Output(data, "instanceId"))
		allow()
		w.must(w.Refresh())
		w.MustUp()
		w.requireOn(w.ID(data), w.a)
		assert.Len(t, w.volumes(), 1)
		assert.NotContains(t, tagMap(w.volume(w.ID(data)).Tags), "ec2ops:creating")
		w.RequireQuiet()
	})
}
