package amicopy_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

// history is a random story of one family. It keeps its own account of what could launch from
// which image, from what it did and without asking the provider.
type history struct {
	*world
	random               *rand.Rand
	keepLast, minAgeDays int

	// generations have been the resource's image, oldest first.
	generations []string
	// lastCurrent is no later than a generation's release.
	lastCurrent map[string]time.Time
	freed       map[string]bool
	// duplicates were finished by a Create that was killed before it could say so.
	duplicates []string

	templateID     string
	versions       []string // the image of version i+1
	defaultVersion int
	pinned         map[string]int
	lastGood       map[string]int
	parameter      string
	instances      map[string]string // outside any group, id -> image
	shared         map[string]bool
}

func TestPropertyNothingNeededIsDeregisteredAndTheRestGoes(t *testing.T) {
	t.Parallel()
	stack.Seeds(t, 150, func(t *testing.T, seed uint64) {
		options := awssim.Options{Seed: seed, PageSize: 2 + int(seed%3)}
		if seed%4 == 0 {
			options.Timing = awssim.Timing{Lag: 100 * time.Millisecond, Copy: 100 * time.Millisecond}
		}
		stack.Test(t, options, func(t *testing.T, s *stack.Stack) {
			h := newHistory(newWorld(t, s), rand.New(rand.NewPCG(seed, 1)))
			for range 2 + h.random.IntN(3) {
				for range h.random.IntN(5) {
					h.meddle()
				}
				h.deploy()
			}
			h.finish()
		})
	})
}

func newHistory(w *world, random *rand.Rand) *history {
	h := &history{
		world: w, random: random, keepLast: max(random.IntN(4)-1, 0), minAgeDays: random.IntN(5) / 4,
		lastCurrent: map[string]time.Time{}, freed: map[string]bool{},
		pinned: map[string]int{}, lastGood: map[string]int{}, shared: map[string]bool{}, defaultVersion: 1,
		instances: map[string]string{},
	}
	h.versions = []string{w.first(props{"retention": props{"keepLast": h.keepLast, "minAgeDays": h.minAgeDays}})}
	h.generations = slices.Clone(h.versions)
	h.templateID = w.template("app", h.versions...)
	w.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
		if input, ok := call.Input.(*ec2.DeregisterImageInput); ok && !h.freed[*input.ImageId] {
			h.judge(*input.ImageId)
		}
		return nil
	})
	return h
}

// judge runs at the moment at which the provider deregisters an image.
func (h *history) judge(id string) {
	h.noteCurrent()
	needed := []string{h.ID("image"), h.parameter, h.versions[h.defaultVersion-1], h.versions[len(h.versions)-1]}
	for name, number := range h.pinned {
		needed = append(needed, h.versions[number-1])
		group, _ := h.Sim.Group(name)
		for _, instance := range group.Instances {
			needed = append(needed, instance.ImageID)
		}
	}
	for _, number := range h.lastGood {
		needed = append(needed, h.versions[number-1])
	}
	needed = slices.AppendSeq(needed, maps.Keys(h.shared))
	needed = slices.AppendSeq(needed, maps.Values(h.instances))
	assert.NotContains(h.t, needed, id, "deregistered while needed")

	living := h.living()
	assert.Contains(h.t, living[:max(len(living)-1-h.keepLast, 0)], id, "deregistered within keepLast")
	assert.GreaterOrEqual(h.t, time.Since(h.lastCurrent[id]), time.Duration(h.minAgeDays)*day, "deregistered within minAgeDays")
	h.freed[id] = true
}

// stopIfJudged ends a story that judge has failed, which cannot do so from inside a call to AWS.
func (h *history) stopIfJudged() {
	if h.t.Failed() {
		h.t.FailNow()
	}
}

func (h *history) noteCurrent() {
	if id := h.ID("image"); !slices.Contains(h.generations, id) {
		h.generations = append(h.generations, id)
	}
}

func (h *history) living() []string {
	return slices.DeleteFunc(slices.Clone(h.generations), func(id string) bool { return h.freed[id] })
}

func pick[T any](h *history, items ...T) T { return items[h.random.IntN(len(items))] }

// launchable picks a version whose image still exists.
func (h *history) launchable() int {
	var numbers []int
	for i, image := range h.versions {
		if !h.freed[image] {
			numbers = append(numbers, i+1)
		}
	}
	return pick(h, numbers...)
}

func (h *history) publish(image string, promote bool) {
	h.Sim.PublishImage(h.templateID, image, promote)
	if h.versions = append(h.versions, image); promote {
		h.defaultVersion = len(h.versions)
	}
}

// meddle does what other stacks, tools and people do between two deployments.
func (h *history) meddle() {
	h.stopIfJudged()
	group, image := pick(h, "a", "b", "c"), pick(h, h.living()...)
	number, exists := h.pinned[group]
	switch action := h.random.IntN(11); {
	case action < 2:
		h.publish(pick(h, image, h.source()), pick(h, true, false))
	case action < 6 && !exists:
		h.pinned[group] = h.launchable()
		h.group(group, groupInput{LaunchTemplate: version(h.templateID, h.pinned[group]), DesiredCapacity: aws.Int32(pick[int32](h, 0, 0, 1))})
	case action < 5 && h.lastGood[group] == 0: // a rollout starts
		h.lastGood[group], h.pinned[group] = number, len(h.versions)
		h.setLastGood(group, fmt.Sprintf("v1:%s=%d", h.templateID, number))
		h.pin(group, h.templateID, h.pinned[group])
	case action < 5: // it is rolled back
		h.pinned[group] = h.lastGood[group]
		h.pin(group, h.templateID, h.pinned[group])
	case action == 5:
		h.dropGroup(group)
	case action == 6:
		h.setParameter(image)
	case action == 7:
		h.share(image, !h.shared[image])
	case action == 8:
		h.instances[h.Sim.AddInstance(awssim.Instance{ImageID: image, State: pick(h, "running", "stopped")})] = image
	default:
		time.Sleep(pick(h, time.Hour, 2*day))
	}
}

func (h *history) dropGroup(name string) {
	h.deleteGroup(name)
	delete(h.pinned, name)
	delete(h.lastGood, name)
}

func (h *history) setParameter(image string) {
	h.parameter = image
	h.Sim.SetParameter("/images/web", image)
}

func (h *history) share(image string, shared bool) {
	if shared {
		h.shared[image] = true
		h.permit(image, types.LaunchPermissionModifications{Add: account(otherAccount)})
	} else {
		delete(h.shared, image)
		h.permit(image, types.LaunchPermissionModifications{Remove: account(otherAccount)})
	}
}

// deploy makes a new generation, at times with a permission missing, or killed at the first try.
func (h *history) deploy() {
	time.Sleep(time.Minute)
	if h.random.IntN(4) == 0 {
		defer h.Sim.Deny(pick(h, "autoscaling:DescribeAutoScalingGroups", "ec2:DescribeLaunchTemplateVersions", "ec2:DescribeInstances",
			"ec2:DescribeImageAttribute", "ec2:DescribeImageReferences", "ssm:GetParameters", "ec2:DescribeSnapshots", "ec2:DeleteSnapshot"))()
	}
	h.lastCurrent[h.ID("image")] = time.Now().Truncate(time.Second)
	h.Edit("image", props{"sourceAmiId": h.source()})
	var kill stack.Kill
	if h.random.IntN(3) == 0 {
		kill = stack.Kill{Call: 1 + h.random.IntN(30), After: pick(h, true, false)}
	}
	if result := h.Up(stack.KillAt(kill)); result.Err != nil {
		require.ErrorIs(h.t, result.Err, stack.ErrKilled)
		if calls := h.Sim.Calls(); calls[len(calls)-1].Action == "ec2:DeleteTags" && kill.After {
			h.duplicates = append(h.duplicates, calls[len(calls)-1].Input.(*ec2.DeleteTagsInput).Resources...)
		}
		h.noteCurrent()
		h.meddle()
		h.MustUp()
	}
	h.stopIfJudged()
	h.noteCurrent()
	if h.random.IntN(4) > 0 {
		h.publish(h.ID("image"), true)
	}
}

// finish lets go of every image. One prune must then leave exactly what the policy keeps.
func (h *history) finish() {
	for _, name := range slices.Sorted(maps.Keys(h.pinned)) {
		h.dropGroup(name)
	}
	for _, image := range slices.Sorted(maps.Keys(h.shared)) {
		h.share(image, false)
	}
	for _, id := range slices.Sorted(maps.Keys(h.instances)) {
		h.Sim.KillInstance(id)
	}
	clear(h.instances)
	h.setParameter(h.source())
	h.publish(h.source(), true)
	time.Sleep(2 * day)

	h.touch()

	h.requireOnly(slices.Concat(h.duplicates, h.generations[len(h.generations)-1-h.keepLast:])...)
}
