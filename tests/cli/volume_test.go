package cli_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

const database = `
resources:
  data:
    type: ec2ops:DetachableVolume
    properties: {size: 100, encrypted: true, instanceId: <instance>, deviceName: /dev/sdf, stopInstanceBeforeDetaching: true}
`

func TestVolumeFollowsItsInstanceSurvivesDestroyAndComesBack(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	var volume string
	for range 2 {
		instance := p.sim.AddInstance(awssim.Instance{})
		p.program(database, "<instance>", instance)
		assert.NotRegexp(t, `(created|updated) \(.*\) .*waiting`, p.pulumi("up", "--yes"), "a status outlived its wait")
		if volume == "" {
			volume = p.ids()["data"]
		}
		require.Equal(t, []string{instance}, p.holders(volume))
		p.sim.Mount(volume)
	}

	advice := regexp.MustCompile(`pulumi (import .* ` + volume + `)`).FindStringSubmatch(p.pulumi(destroy()...))
	require.NotNil(t, advice, "destroy gives the command that imports the volume")
	require.Empty(t, p.holders(volume))
	require.Empty(t, p.state())

	p.importAndRequireQuiet(strings.Fields(advice[1])[1:]...)
	assert.Equal(t, volume, p.ids()["data"])
	assert.Equal(t, 1, p.sim.Count("ec2:CreateVolume"))
}
