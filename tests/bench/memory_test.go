//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/bench/meter"
	"github.com/ec2ops/pulumi-ec2ops/tests/demo/story"
	"github.com/ec2ops/pulumi-ec2ops/tests/sandbox"
)

const largeGroup = `name: large
runtime: yaml
resources:
  web:
    type: ec2ops:RollingAsg
    properties:
      name: web
      launchTemplate: {id: %s, version: "%d"}
      targetGroupArns: [%s]
      minSize: %[4]d
      maxSize: %[4]d
      rollout: {batchPercent: 10}
`

// This one runs the real CLI and plugin, and so on a real clock, with boots of two seconds.
func TestMemoryOfALargeRollout(t *testing.T) {
	small, large := peakOfRollout(t, 1000), peakOfRollout(t, 10000)
	t.Logf("batch 10%%: the plugin's peak memory is %.0f MiB at 1,000 instances and %.0f MiB at 10,000, or %.1f times as much", small, large, large/small)
}

func peakOfRollout(t *testing.T, size int) float64 {
	sim := awssim.New(awssim.Options{})
	box := sandbox.Start(t, sim)
	template, targets := addTemplate(t, sim, "app", sim.AddImage(awssim.Image{})), sim.AddTargetGroup("web")
	declare := func(version int) {
		require.NoError(t, os.WriteFile(filepath.Join(box.Dir, "Pulumi.yaml"), fmt.Appendf(nil, largeGroup, template, version, targets, size), 0o600))
	}
	declare(1)
	require.NoError(t, box.UnpackPlugin())
	sandbox.Run(t, box.Pulumi(t.Context(), box.Dir, "stack", "init", "bench"))
	sandbox.Run(t, box.Pulumi(t.Context(), box.Dir, "up", "--yes"))

	image := sim.AddImage(awssim.Image{Behaviour: awssim.Behaviour{Boot: 2 * time.Second}})
	sim.PublishImage(template, image, false)
	declare(2)
	peak, err := meter.PeakMemory(box.Pulumi(t.Context(), box.Dir, "up", "--yes"))
	require.NoError(t, err)
	history := sim.History("web")
	require.Equal(t, size, history[len(history)-1].ServingByImage[image])
	return peak
}

func TestMemoryOfTheDemo(t *testing.T) {
	tale := story.New()
	box := sandbox.Start(t, tale.Sim)
	require.NoError(t, box.UnpackPlugin())
	dir, err := tale.SetUp(t.Context(), box)
	require.NoError(t, err)
	for _, step := range tale.Steps() {
		_, err := step.Play(t.Context(), func() error {
			peak, err := meter.PeakMemory(box.Pulumi(t.Context(), dir, step.Arguments()...))
			t.Logf("the demo, %s: the plugin's peak memory is %.1f MiB", step.Title, peak)
			return err
		})
		require.NoError(t, err)
	}
}
