// Package cli_test holds the provider to the real Pulumi CLI and engine, with the simulator on loopback.
package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/sandbox"
)

// project is a YAML program with a stack, in a sandbox and an account of its own.
type project struct {
	t   *testing.T
	sim *awssim.Sim
	box *sandbox.Sandbox
	dir string
}

func newProject(t *testing.T) *project {
	t.Helper()
	sim := awssim.New(awssim.Options{Timing: awssim.Brisk()})
	p := &project{t: t, sim: sim, box: sandbox.Start(t, sim)}
	t.Cleanup(func() {
		assert.Empty(t, sim.Unsupported(), "calls that the simulator does not know")
		assert.Empty(t, p.box.Refused(), "hosts outside loopback")
	})
	p.dir = filepath.Join(p.box.Dir, "project")
	require.NoError(t, os.Mkdir(p.dir, 0o700))
	p.program("")
	p.pulumi("stack", "init", "test")
	return p
}

// program rewrites the program. Pairs of a placeholder and its value follow the text.
func (p *project) program(text string, pairs ...string) {
	p.t.Helper()
	p.write("Pulumi.yaml", "name: project\nruntime: yaml\n"+strings.NewReplacer(pairs...).Replace(text))
}

func (p *project) write(name, content string) (path string) {
	p.t.Helper()
	path = filepath.Join(p.dir, name)
	require.NoError(p.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (p *project) read(name string) string {
	p.t.Helper()
	content, err := os.ReadFile(filepath.Join(p.dir, name))
	require.NoError(p.t, err)
	return string(content)
}

// pulumi runs a command that must succeed, and returns all that it printed.
func (p *project) pulumi(args ...string) string {
	p.t.Helper()
	output := sandbox.Run(p.t, p.box.Pulumi(p.t.Context(), p.dir, args...))
	p.t.Logf("$ pulumi %s\n%s", strings.Join(args, " "), brief(output))
	return output
}

// fails is pulumi for a command that must fail.
func (p *project) fails(args ...string) string {
	p.t.Helper()
	output, err := p.box.Pulumi(p.t.Context(), p.dir, args...).CombinedOutput()
	p.t.Logf("$ pulumi %s\n%s", strings.Join(args, " "), brief(string(output)))
	require.Error(p.t, err)
	return string(output)
}

// brief keeps verbose logs and exported state out of the test's log.
func brief(output string) string {
	const most = 5000
	return output[max(0, len(output)-most):]
}

// up is the command line of an update. Most tests spare themselves the preview.
func up(flags ...string) []string { return append([]string{"up", "--yes", "--skip-preview"}, flags...) }

func refresh(flags ...string) []string {
	return append([]string{"refresh", "--yes", "--skip-preview"}, flags...)
}

func destroy() []string { return []string{"destroy", "--yes", "--skip-preview"} }

func (p *project) requireQuietPreview() {
	p.t.Helper()
	p.pulumi("preview", "--diff", "--expect-no-changes")
}

// configure sets config values, each given as path=value.
func (p *project) configure(values ...string) {
	p.t.Helper()
	args := []string{"config", "set-all", "--path"}
	for _, value := range values {
		args = append(args, "--plaintext", value)
	}
	p.pulumi(args...)
}

// state returns the ec2ops resources in the stack's checkpoint, by name.
func (p *project) state() map[string]apitype.ResourceV3 {
	p.t.Helper()
	exported, err := p.box.Pulumi(p.t.Context(), p.dir, "stack", "export").Output()
	require.NoError(p.t, err)
	var stack struct{ Deployment apitype.DeploymentV3 }
	require.NoError(p.t, json.Unmarshal(exported, &stack))
	resources := map[string]apitype.ResourceV3{}
	for _, resource := range stack.Deployment.Resources {
		if resource.Type.Package() == "ec2ops" {
			require.NotContains(p.t, resources, resource.URN.Name(), "a replaced resource was left in the state")
			resources[resource.URN.Name()] = resource
		}
	}
	return resources
}

func (p *project) ids() map[string]string {
	p.t.Helper()
	ids := map[string]string{}
	for name, resource := range p.state() {
		ids[name] = string(resource.ID)
	}
	return ids
}

// callsDuring returns the provider's calls to AWS while run ran.
func (p *project) callsDuring(run func()) []awssim.Call {
	before := len(p.sim.Calls())
	run()
	return slices.DeleteFunc(p.sim.Calls()[before:], func(call awssim.Call) bool { return call.Outside })
}

func writes(calls []awssim.Call) (actions []string) {
	for _, call := range calls {
		if call.Writes() {
			actions = append(actions, call.Action)
		}
	}
	return actions
}

func accessKeys(calls []awssim.Call) (keys []string) {
	for _, call := range calls {
		keys = append(keys, call.AccessKey)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
