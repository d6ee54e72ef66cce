package amicopy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func everything() props {
	return props{
		"description": "web servers", "tags": props{"team": "web"}, "deregistrationProtection": true,
		"deprecationTime":   time.Now().Add(365 * day).Format(time.RFC3339),
		"launchPermissions": props{"accountIds": []string{otherAccount}},
	}
}

func (w *world) requireEverything() {
	w.t.Helper()
	id := w.ID("image")
	image := w.image(id)
	require.Equal(w.t, "web servers", *image.Description)
	require.Contains(w.t, *image.DeregistrationProtection, "enabled")
	require.NotNil(w.t, image.DeprecationTime)
	require.Equal(w.t, []string{otherAccount}, w.sharedWith(id))
	require.Equal(w.t, "web", w.tags(id)["team"])
	require.NotContains(w.t, w.tags(id), "ec2ops:creating")
	require.Nil(w.t, w.Output("image", "unfinished"))
}

// finishedUnseen returns the image, if any, that a killed Create completed without the engine
// hearing of it: the kill came after its last write. That one stays as a duplicate.
func (w *world) finishedUnseen(killed stack.Result, known ...string) []string {
	calls := w.Sim.Calls()
	if killed.Err == nil || calls[len(calls)-1].Action != "ec2:DeleteTags" {
		return nil
	}
	ids := w.imageIDs()
	require.Len(w.t, ids, len(known)+1)
	if state := w.State("image"); state != nil && state.ID == ids[len(known)] {
		return nil
	}
	return ids[len(known):]
}

func TestAKillAtEveryCallOfCreateIsFinishedByTheNextRun(t *testing.T) {
	t.Parallel()
	stack.Sweep(t, quick, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
		w := newWorld(t, s)
		w.declare(everything().With(keepLast(0)))
		result := w.Up(kill)
		duplicate := w.finishedUnseen(result)

		w.MustUp()

		w.requireOnly(append(duplicate, w.ID("image"))...)
		w.requireEverything()
		return result
	})
}

func TestAKillAtEveryCallOfAReplacementIsFinishedByTheNextRun(t *testing.T) {
	t.Parallel()
	stack.Sweep(t, quick, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
		w := newWorld(t, s)
		held := w.first(keepLast(0))
		w.pinnedGroup("web", w.template("app", held, w.source()), 1)
		old, _ := w.next()
		result := w.Up(stack.Replacing("image"), kill)
		duplicate := w.finishedUnseen(result, held, old)

		if w.ID("image") == old {
			w.MustUp(stack.Replacing("image"))
		}
		w.MustUp()

		w.requireOnly(append(duplicate, held, w.ID("image"))...)
		return result
	})
}

func TestAKillAtEveryCallOfUpdateIsFinishedByTheNextRun(t *testing.T) {
	t.Parallel()
	stack.Sweep(t, quick, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
		w := newWorld(t, s)
		w.first(nil)
		w.Edit("image", props{"tags": props{"stale": "yes"}, "launchPermissions": props{"accountIds": []string{"111111111111"}}})
		id, _ := w.next()
		w.Edit("image", everything().With(keepLast(0)))
		result := w.Up(kill)

		w.MustUp()

		w.requireOnly(id)
		w.requireEverything()
		assert.NotContains(t, w.tags(id), "stale")
		for _, snapshot := range w.snapshots() {
			assert.Equal(t, "web", tagMap(snapshot.Tags)["team"])
			assert.NotContains(t, tagMap(snapshot.Tags), "stale")
		}
		return result
	})
}

func TestAKillAtEveryCallOfDeleteIsFinishedByTheNextRun(t *testing.T) {
	t.Parallel()
	stack.Sweep(t, quick, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
		w := newWorld(t, s)
		w.first(keepLast(0))
		result := w.Destroy(kill)

		require.NoError(t, w.Destroy().Err)

		w.requireOnly()
		return result
	})
}

func TestAnUpAfterAKilledDestroyHasAnImageThatIsNotReleased(t *testing.T) {
	t.Parallel()
	stack.Sweep(t, quick, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
		w := newWorld(t, s)
		id := w.first(keepLast(0))
		result := w.Destroy(kill)

		if log := w.MustUp().Log; len(w.imageIDs()) == 0 {
			assert.Contains(t, log, "warning: AWS does not list "+id)
			require.NoError(t, w.Refresh().Err)
			w.MustUp()
		}

		w.requireOnly(w.ID("image"))
		assert.NotContains(t, w.tags(w.ID("image")), "ec2ops:released")
		return result
	})
}

func TestACopyThatOutlastsTheRunIsAwaitedNotRepeated(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]stack.Option{"timeout": stack.Timeout(time.Minute), "Ctrl-C": stack.InterruptAfter(time.Minute)} {
		t.Run(name, func(t *testing.T) {
			play(t, realistic, func(t *testing.T, w *world) {
				w.declare(everything())
				result := w.Up(stop)
				require.ErrorContains(t, result.Err, "running it again continues the work")
				assert.Less(t, result.Took, time.Minute+5*time.Second)
				id := w.ID("image")
				assert.Regexp(t, "status: waiting for "+id+" to become available, snap-.* at 50%", result.Log)

				require.NoError(t, w.Refresh().Err)
				assert.Equal(t, stack.Update, w.MustUp().Steps["image"])

				w.requireOnly(id)
				w.requireEverything()
				w.RequireQuiet()
			})
		})
	}
}

func TestACopyThatIsNotListedYetStaysInTheState(t *testing.T) {
	play(t, realistic, func(t *testing.T, w *world) {
		w.declare(nil)
		require.Error(t, w.Up(stack.InterruptAfter(time.Second)).Err)
		require.NoError(t, w.Refresh().Err)
		assert.NotNil(t, w.State("image"))
	})
}

func TestDestroyDuringTheCopyLeavesNothing(t *testing.T) {
	play(t, realistic, func(t *testing.T, w *world) {
		w.declare(keepLast(0))
		require.Error(t, w.Up(stack.InterruptAfter(time.Second)).Err)
		require.NoError(t, w.Destroy().Err)
		w.requireOnly()
	})
}

func TestAnUnfinishedCopyIsNotReleasedByTheResourceThatItReplaces(t *testing.T) {
	play(t, realistic, func(t *testing.T, w *world) {
		w.declare(keepLast(0))
		require.Error(t, w.Up(stack.Timeout(time.Minute)).Err)
		id := w.ID("image")

		w.MustUp(stack.Replacing("image"))

		assert.Equal(t, id, w.ID("image"))
		w.requireOnly(id)
		w.RequireQuiet()
	})
}

func TestAFailedCopyIsReportedAndReplaced(t *testing.T) {
	play(t, realistic, func(t *testing.T, w *world) {
		key := w.Sim.AddKey(awssim.Key{Disabled: true})
		w.declare(props{"kmsKeyId": key})

		err := w.Up().Err

		require.ErrorContains(t, err, "Given key ID is not accessible")
		require.ErrorContains(t, err, key)
		require.NoError(t, w.Refresh().Err)
		assert.Equal(t, stack.Replace, w.Preview().Steps["image"])
	})
}

func TestACopyThatFailsUnwatchedIsReplacedByOneUp(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]stack.Option{"timeout": stack.Timeout(time.Minute), "kill": stack.KillAt(stack.Kill{Call: 5})} {
		t.Run(name, func(t *testing.T) {
			play(t, realistic, func(t *testing.T, w *world) {
				w.declare(keepLast(0))
				require.Error(t, w.Up(stop).Err)
				doomed := w.ownImages()[0]
				w.Sim.FailCopy(*doomed.ImageId, "the region ran out of something")

				w.MustUp()

				assert.NotEqual(t, *doomed.ImageId, w.ID("image"))
				w.requireOnly(w.ID("image"))
			})
		})
	}
}

func TestALostReplyMakesNoSecondCopy(t *testing.T) {
	play(t, quick, func(_ *testing.T, w *world) {
		w.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
			if call.Writes() && w.Sim.Count(call.Action) == 0 {
				return &awssim.Fault{LoseReply: true}
			}
			return nil
		})
		w.first(keepLast(0))
		current, _ := w.next()
		w.touch()
		w.requireOnly(current)
	})
}

func TestAFailedUpdateRecordsOnlyWhatWasApplied(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		w.first(nil)
		allow := w.Sim.Deny("ec2:EnableImageDeprecation")
		w.Edit("image", everything())

		require.ErrorContains(t, w.Up().Err, "allow ec2:EnableImageDeprecation")
		assert.Equal(t, "web servers", w.Text("image", "description"))
		assert.Nil(t, w.Output("image", "deprecationTime"))
		assert.Nil(t, w.Output("image", "launchPermissions"))

		allow()
		require.NoError(t, w.Refresh().Err)
		w.MustUp()
		w.requireEverything()
	})
}
