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
      minSize: 1000
      maxSize: 1000
      rollout: {batchPercent: 10}
`

// This one runs the real CLI and plugin, and so on a real clock, with boots of one to three seconds.
func TestMemoryOfALargeRollout(t *testing.T) {
	sim := awssim.New(awssim.Options{})
	box := sandbox.Start(t, sim)
	template, targets := addTemplate(t, sim, "app", sim.AddImage(awssim.Image{})), sim.AddTargetGroup("web")
	declare := func(version int) {
		require.NoError(t, os.WriteFile(filepath.Join(box.Dir, "Pulumi.yaml"), fmt.Appendf(nil, largeGroup, template, version, targets), 0o600))
	}
	declare(1)
	sandbox.Run(t, box.Pulumi(t.Context(), box.Dir, "stack", "init", "bench"))
	sandbox.Run(t, box.Pulumi(t.Context(), box.Dir, "up", "--yes"))

	image := sim.AddImage(awssim.Image{Behaviour: awssim.Behaviour{Boot: time.Second, BootSpread: 2 * time.Second}})
	sim.PublishImage(template, image, false)
	declare(2)
	peak, err := meter.PeakMemory(box.Pulumi(t.Context(), box.Dir, "up", "--yes"))
	require.NoError(t, err)
	history := sim.History("web")
	require.Equal(t, 1000, history[len(history)-1].ServingByImage[image])
	t.Logf("1000 instances, batch 10%%: the plugin's peak memory is %.0f MiB", peak)
}
