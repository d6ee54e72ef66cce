//go:build unix

package cli_test

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mitchellh/go-ps"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

// promptly is how long a run may go on after Ctrl-C. It leaves room for a busy machine.
const promptly = 20 * time.Second

// leaseLife is how long an update may have to wait for the lease of one that was killed.
const leaseLife = 3 * time.Minute

// interrupt starts an update, and has stop deal with the CLI at the first call to AWS for which
// ready is true. That call is never answered, so the update cannot run ahead of a slow signal.
// It returns what the CLI printed.
func (p *project) interrupt(ready func(awssim.Call) bool, stop func(cli *os.Process)) string {
	p.t.Helper()
	reached, over := make(chan struct{}), make(chan struct{})
	defer close(over)
	var held atomic.Bool
	defer p.sim.Intercept(func(call awssim.Call) *awssim.Fault {
		if !ready(call) || held.Swap(true) {
			return nil
		}
		close(reached)
		<-over
		return &awssim.Fault{}
	})()

	var output bytes.Buffer
	cmd := p.box.Pulumi(p.t.Context(), p.dir, up()...)
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(p.t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-reached:
	case err := <-ended:
		require.FailNow(p.t, "the update ended before it could be interrupted", "%v\n%s", err, &output)
	}
	stop(cmd.Process)
	select {
	case err := <-ended:
		p.t.Logf("$ pulumi up, interrupted\n%s", &output)
		require.ErrorAs(p.t, err, new(*exec.ExitError))
	case <-time.After(promptly):
		require.FailNow(p.t, "the update went on after it was interrupted")
	}
	return output.String()
}

func (p *project) pressCtrlC(cli *os.Process) { require.NoError(p.t, cli.Signal(os.Interrupt)) }

// killPlugins sends SIGKILL to those children of the CLI whose name has the prefix.
func (p *project) killPlugins(cli *os.Process, prefix string) {
	killed := 0
	for _, process := range awssim.Must(ps.Processes()) {
		if process.PPid() == cli.Pid && strings.HasPrefix(process.Executable(), prefix) {
			require.NoError(p.t, syscall.Kill(process.Pid(), syscall.SIGKILL))
			killed++
		}
	}
	require.Positive(p.t, killed)
}

func (p *project) killProvider(cli *os.Process) { p.killPlugins(cli, "pulumi-resource") }

// killEverything freezes the CLI first, so that it cannot record the death of its plugins.
func (p *project) killEverything(cli *os.Process) {
	require.NoError(p.t, cli.Signal(syscall.SIGSTOP))
	p.killPlugins(cli, "")
	require.NoError(p.t, cli.Kill())
}

const fleet = `
resources:
  template:
    type: ec2ops:ManagedLaunchTemplate
    properties: {imageId: <image>, instanceType: t3.micro}
  web:
    type: ec2ops:RollingAsg
    properties:
      name: web
      launchTemplate: ${template.ref}
      vpcZoneIdentifiers: [<subnets>]
      targetGroupArns: [<targets>]
      minSize: 3
      maxSize: 3
`

// midRoll brings up a fleet and changes its image in the program. ready holds while one instance
// has been replaced and the next is surging; requireFinished checks the whole record.
func (p *project) midRoll() (ready func(awssim.Call) bool, requireFinished func()) {
	const base = 3
	t, network := p.t, []string{"<subnets>", strings.Join(p.sim.Subnets(), ","), "<targets>", p.sim.AddTargetGroup("web")}
	p.program(fleet, append(network, "<image>", p.sim.AddImage(awssim.Image{}))...)
	p.pulumi(up()...)
	settled, image := len(p.sim.History("web")), p.sim.AddImage(awssim.Image{})
	p.program(fleet, append(network, "<image>", image)...)

	ready = func(awssim.Call) bool {
		group, _ := p.sim.Group("web")
		return len(p.sim.Terminations("web")) > 0 && group.Desired > base
	}
	return ready, func() {
		t.Helper()
		group := p.group("web")
		assert.Equal(t, []int{base, base, base}, []int{group.Min, group.Max, group.Desired})
		assert.Empty(t, group.Suspended)
		serving := 0
		for _, instance := range group.Instances {
			if instance.Serving {
				assert.Equal(t, image, instance.ImageID)
				serving++
			}
		}
		assert.Equal(t, base, serving)
		for _, sample := range p.sim.History("web")[settled:] {
			require.GreaterOrEqual(t, sample.Serving, base)
			require.LessOrEqual(t, sample.Desired, base+1)
		}
		for _, gone := range p.sim.Terminations("web") {
			assert.Equal(t, awssim.CauseRequested, gone.Cause)
		}
		p.requireQuietPreview()
	}
}

func TestCtrlCInMidRollIsFinishedByUp(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	ready, requireFinished := p.midRoll()
	// An instance that is still launching could not be terminated, and the surge would be left to the next update.
	onceLaunched := func(cli *os.Process) {
		require.Eventually(t, func() bool {
			group, _ := p.sim.Group("web")
			return len(slices.DeleteFunc(group.Instances, func(i awssim.InstanceView) bool { return !i.Serving })) == group.Desired
		}, promptly, 50*time.Millisecond)
		p.pressCtrlC(cli)
	}
	requireOneError(t, p.interrupt(ready, onceLaunched), "the run was interrupted", "the next `pulumi up` tries again")
	group := p.group("web")
	assert.Equal(t, []int{3, 3}, []int{group.Max, group.Desired}, "the sizes are given back at once")

	p.pulumi("up", "--yes")
	requireFinished()
}

func TestKilledProviderInMidRollIsFinishedByUp(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	ready, requireFinished := p.midRoll()
	p.interrupt(ready, p.killProvider)
	require.Equal(t, 4, p.group("web").Max)
	p.sim.Skip(leaseLife)

	assert.Contains(t, p.pulumi("up", "--yes"), "will finish an interrupted rollout")
	requireFinished()
}

func TestKilledCLIInMidRollIsFinishedByUpOnceUnlocked(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	ready, requireFinished := p.midRoll()
	p.interrupt(ready, p.killEverything)
	require.Equal(t, 4, p.group("web").Max)
	p.sim.Skip(leaseLife)

	// The lock is the backend's. Pulumi refuses the update before it starts any provider.
	assert.Contains(t, p.fails(up()...), "pulumi cancel")
	p.pulumi("cancel", "--yes")
	assert.Contains(t, p.pulumi("up", "--yes"), "will finish an interrupted rollout")
	requireFinished()
}

const independent = `
resources:
  image:
    type: ec2ops:RetainedAmiCopy
    properties: {sourceAmiId: <source>}
  template:
    type: ec2ops:ManagedLaunchTemplate
    properties: {imageId: <source>, instanceType: t3.micro}
  group:
    type: ec2ops:RollingAsg
    properties: {name: web, launchTemplate: "${template.ref}", minSize: 1, maxSize: 1}
  data:
    type: ec2ops:DetachableVolume
    properties: {size: 10, instanceId: <instance>, deviceName: /dev/sdf}
`

func TestCtrlCDuringLongWaitsLeavesTheResourcesInState(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.program(independent, p.fixtures()...)
	p.sim.SetTiming(awssim.Timing{Copy: time.Hour, Boot: time.Hour, CreateVolume: time.Hour})

	// A look after a create shows that the provider has had the create's reply.
	var waiting [3]atomic.Bool
	p.interrupt(func(call awssim.Call) bool {
		for i, pair := range [][2]string{
			{"ec2:CopyImage", "ec2:DescribeImages"}, {"ec2:CreateVolume", "ec2:DescribeVolumes"},
			{"autoscaling:CreateAutoScalingGroup", "autoscaling:DescribeAutoScalingGroups"},
		} {
			if call.Action == pair[1] && p.sim.Count(pair[0]) > 0 {
				waiting[i].Store(true)
			}
		}
		return waiting[0].Load() && waiting[1].Load() && waiting[2].Load()
	}, p.pressCtrlC)

	state := p.state()
	for _, name := range []string{"image", "group", "data"} {
		require.Contains(t, state, name)
		assert.Contains(t, state[name].Outputs["unfinished"], "interrupted", name)
	}
	// A refresh erases the engine's own mark on them.
	p.pulumi(refresh()...)
	assert.Contains(t, p.pulumi("preview"), "3 to update")
}

func TestKilledCreateIsAdoptedByTheNextUp(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.program(oneOfEach, p.fixtures()...)
	const create = "autoscaling:CreateAutoScalingGroup"
	p.interrupt(func(awssim.Call) bool { return p.sim.Count(create) > 0 }, p.killEverything)

	p.pulumi("cancel", "--yes")
	p.pulumi(up()...)
	groups := awssim.Must(p.sim.AutoScaling().DescribeAutoScalingGroups(t.Context(), nil)).AutoScalingGroups
	require.Len(t, groups, 1)
	assert.Equal(t, *groups[0].AutoScalingGroupName, p.ids()["group"])
}
