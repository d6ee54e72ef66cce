package amicopy_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

const copyImage = "ec2:CopyImage"

// goBack deploys an earlier source.
func (w *world) goBack(source string, options ...stack.Option) stack.Result {
	w.t.Helper()
	w.Edit("image", props{"sourceAmiId": source})
	return w.MustUp(options...)
}

// nextInAFailedUp makes a new generation in an update that fails later, and so skips its deletes.
func (w *world) nextInAFailedUp() string {
	w.t.Helper()
	w.Edit("image", props{"sourceAmiId": w.source()})
	w.Declare("broken", kind, props{"sourceAmiId": "no image"})
	require.Contains(w.t, w.Up().Refused, "sourceAmiId")
	w.Remove("broken")
	return w.ID("image")
}

// markFailed does what a group does when it is rolled back from the image.
func (w *world) markFailed(id string) { w.tag(id, "ec2ops:failed", "v1:"+id) }

func (w *world) requireCurrent(id string) {
	w.t.Helper()
	require.Equal(w.t, id, w.ID("image"))
	require.Equal(w.t, w.Text("image", "claim"), w.tags(id)["ec2ops:claim"])
	require.NotContains(w.t, w.tags(id), "ec2ops:released")
	require.NotContains(w.t, w.tags(id), "ec2ops:creating")
}

func TestTryingARevertedSourceAgainIsNotTakenForARetry(t *testing.T) {
	play(t, awssim.Options{}, func(t *testing.T, w *world) {
		good, doubtful := w.source(), w.source()
		first := w.first(keepLast(0).With(props{"sourceAmiId": good}))
		w.Sim.AddInstance(awssim.Instance{ImageID: first})
		w.goBack(doubtful)
		w.goBack(good)
		w.requireCurrent(first)

		assert.Zero(t, w.goBack(doubtful).Took, "its first copy was pruned, and is not waited for")
		assert.Equal(t, 3, w.Sim.Count(copyImage))
	})
}

func TestGoingBackToASourceTakesItsCopyBack(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]stack.Option{"create first": nil, "delete first": {stack.DeleteBeforeReplace()}} {
		t.Run(name, func(t *testing.T) {
			play(t, realistic, func(t *testing.T, w *world) {
				source, key := w.Sim.AddImage(awssim.Image{Region: "eu-west-1"}), w.Sim.AddKey(awssim.Key{})
				a := w.first(keepLast(2).With(props{"sourceAmiId": source, "sourceAmiRegion": "eu-west-1", "kmsKeyId": key}))
				w.Edit("image", props{"sourceAmiRegion": nil})
				b, _ := w.next()

				w.Edit("image", props{
					"sourceAmiId": source, "sourceAmiRegion": "eu-west-1", "kmsKeyId": key[strings.LastIndex(key, "/")+1:], "tags": props{"try": "2"},
				})
				assert.Contains(t, w.Preview().Log, a+" is a retained copy of "+source)
				result := w.MustUp(options...)

				assert.Equal(t, 2, w.Sim.Count(copyImage))
				assert.Less(t, result.Took, 10*time.Second)
				w.requireCurrent(a)
				assert.Equal(t, "2", w.tags(a)["try"])
				assert.Contains(t, w.tags(b), "ec2ops:released")
				w.RequireQuiet()
			})
		})
	}
}

func TestACopyThatWasMadeDifferentlyIsNotTakenBack(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]props{
		"name": {"name": "api"}, "encryption": {"encrypted": nil}, "key": {"kmsKeyId": "alias/web"},
		"tags of the source": {"copyImageTags": true}, "family": {"family": "other"},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, quick, func(t *testing.T, w *world) {
				w.Sim.AddKey(awssim.Key{Alias: "alias/web"})
				source := w.source()
				a := w.first(props{"sourceAmiId": source, "encrypted": true})
				w.next()
				w.Edit("image", change)
				w.goBack(source)
				assert.NotEqual(t, a, w.ID("image"))
			})
		})
	}
}

func TestADisabledCopyIsNotTakenBack(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		source := w.source()
		a := w.first(props{"sourceAmiId": source})
		w.next()
		awssim.Must(w.ec2.DisableImage(t.Context(), &ec2.DisableImageInput{ImageId: &a}))
		w.goBack(source)
		assert.NotEqual(t, a, w.ID("image"))
	})
}

func TestAForcedReplacementAlwaysCopies(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		w.first(nil)
		for range 2 {
			w.MustUp(stack.Replacing("image"))
			w.MustUp(stack.Replacing("image"), stack.DeleteBeforeReplace())
		}
		assert.Len(t, w.imageIDs(), 5)
	})
}

func TestTheCurrentImageOfAStackOfTheSameNameIsNotTaken(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		source := w.source()
		a := w.first(props{"sourceAmiId": source})
		w.next()
		twin := newWorld(t, stack.New(t, w.Sim, w.Name))
		require.Equal(t, a, twin.first(props{"sourceAmiId": source}))

		w.goBack(source)

		assert.NotEqual(t, a, w.ID("image"))
		twin.requireCurrent(a)
	})
}

func TestARevertAfterFailedUpdatesDisarmsThePendingDelete(t *testing.T) {
	play(t, realistic, func(t *testing.T, w *world) {
		source := w.source()
		good := w.first(keepLast(0).With(props{"sourceAmiId": source}))
		for range 3 {
			w.nextInAFailedUp()
		}
		require.NoError(t, w.Refresh().Err)

		w.goBack(source)

		assert.Equal(t, 4, w.Sim.Count(copyImage))
		w.requireCurrent(good)
		w.requireOnly(good)
		w.RequireQuiet()
		require.NoError(t, w.Destroy().Err)
		w.requireOnly()
	})
}

func TestAKillAtEveryCallOfARevertIsFinishedByTheNextRun(t *testing.T) {
	t.Parallel()
	for name, replace := range map[string]func(w *world){
		"released": func(w *world) { w.next() }, "delete pending": func(w *world) { w.nextInAFailedUp() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stack.Sweep(t, awssim.Options{}, func(t *testing.T, s *stack.Stack, kill stack.Option) stack.Result {
				w := newWorld(t, s)
				source := w.source()
				good := w.first(keepLast(1).With(props{"sourceAmiId": source}))
				replace(w)
				w.markFailed(w.ID("image"))
				w.Edit("image", props{"sourceAmiId": source})
				result := w.Up(kill)
				// The one window: the last write is done, and the engine has not heard of it.
				calls := w.Sim.Calls()
				last, _ := calls[len(calls)-1].Input.(*ec2.DeleteTagsInput)
				finishedUnseen := last != nil && *last.Tags[0].Key == "ec2ops:creating" && w.ID("image") != good

				w.MustUp()

				if finishedUnseen {
					w.requireOnly(good, w.ID("image"))
				} else {
					w.requireCurrent(good)
					w.requireOnly(good)
				}
				return result
			})
		})
	}
}

func TestAPruneSparesAnImageThatIsTakenBackMeanwhile(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		source := w.source()
		a := w.first(keepLast(1).With(props{"sourceAmiId": source, "family": "web"}))
		w.next()
		other := newWorld(t, stack.New(t, w.Sim, "other"))
		other.declare(props{"sourceAmiId": source, "family": "web"})
		started := false
		w.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
			if call.Action == "ec2:DescribeImageAttribute" && !started {
				started = true
				assert.NoError(t, other.Up().Err)
			}
			return nil
		})

		w.Edit("image", keepLast(0))
		w.MustUp(stack.Concurrently()) // The other stack's calls are not audited as this one's.

		other.requireCurrent(a)
	})
}

func TestTheSaferPolicyOfAnImageThatWasTakenBackApplies(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		source := w.source()
		a := w.first(keepLast(0).With(props{"sourceAmiId": source}))
		time.Sleep(time.Minute)
		b := w.nextInAFailedUp()
		w.Edit("image", props{"sourceAmiId": source, "retention": nil})
		require.ErrorIs(t, w.Up(stack.KillWhen(func() bool { return w.ID("image") == a })).Err, stack.ErrKilled)

		require.NoError(t, w.Destroy().Err)

		w.requireOnly(a, b)
	})
}

func TestBadImagesDoNotCountTowardsKeepLast(t *testing.T) {
	play(t, quick, func(_ *testing.T, w *world) {
		good := w.first(keepLast(1))
		bad, _ := w.next()
		w.markFailed(bad)
		current, _ := w.next()
		w.requireOnly(good, current)
	})
}

func TestABadImageWithEveryTagCanBeTriedAgain(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		source, full := w.source(), props{}
		for i := range 44 {
			full[fmt.Sprint("key", i)] = "value"
		}
		bad := w.first(props{"sourceAmiId": source, "tags": full})
		w.markFailed(bad)
		w.next()

		w.goBack(source)

		w.requireCurrent(bad)
		assert.NotContains(t, w.tags(bad), "ec2ops:failed")
	})
}

// Updates move between three sources. Some fail before their deletes, and some are killed.
func TestPropertyRevertsKeepTheCurrentImageAndCopyNothingTwice(t *testing.T) {
	t.Parallel()
	stack.Seeds(t, 20, func(t *testing.T, seed uint64) {
		stack.Test(t, awssim.Options{Seed: seed}, func(t *testing.T, s *stack.Stack) {
			w, random := newWorld(t, s), rand.New(rand.NewPCG(seed, 2))
			sources := []string{w.source(), w.source(), w.source()}
			w.first(keepLast(random.IntN(3)).With(props{"sourceAmiId": sources[0]}))
			killed := false
			for range 6 {
				time.Sleep(time.Minute)
				source := sources[random.IntN(len(sources))]
				w.Edit("image", props{"sourceAmiId": source})
				if random.IntN(2) == 0 {
					w.Declare("broken", kind, props{"sourceAmiId": "no image"})
				}
				if random.IntN(4) == 0 {
					killed = true
					w.Up(stack.KillAt(stack.Kill{Call: 1 + random.IntN(25), After: random.IntN(2) == 0}))
					require.Contains(t, w.imageIDs(), w.ID("image"))
				}
				if result := w.Up(); len(result.Refused) == 0 {
					require.NoError(t, result.Err)
				}
				w.Remove("broken")

				w.requireCurrent(w.ID("image"))
				require.Equal(t, source, *w.image(w.ID("image")).SourceImageId)
				copied := map[string]bool{}
				for _, image := range w.ownImages() {
					require.False(t, copied[*image.SourceImageId] && !killed, "two copies of %s", *image.SourceImageId)
					copied[*image.SourceImageId] = true
				}
			}
		})
	})
}
