// Package stack runs programs against the provider and the simulator in one process and in
// virtual time. It calls the provider as the Pulumi engine does, and starts a new one for each
// run. The suites in tests/cli hold it to the real engine.
package stack

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

// No test may see the AWS settings of whoever runs it.
func init() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	_ = os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	_ = os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
}

// Stack is a program, its state, and the AWS that it deploys to.
type Stack struct {
	Name string
	Sim  *awssim.Sim
	// Config is the provider's configuration.
	Config Props

	t       testing.TB
	program []*declaration
	states  []*State
}

type declaration struct {
	name, kind string
	inputs     Props
}

// State is what the engine has saved of a resource.
type State struct {
	Name, Kind, ID  string
	Inputs, Outputs property.Map
	// Failed is the engine's mark on a resource that came back with an error.
	Failed bool
	// Replaced is set on a resource that waits to be deleted.
	Replaced bool
}

// Test runs body in virtual time, with a new simulator and an empty stack.
func Test(t *testing.T, options awssim.Options, body func(t *testing.T, s *Stack)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := New(t, awssim.New(options), "test")
		body(t, s)
		assert.Empty(t, s.Sim.Unsupported(), "calls that the simulator does not know")
	})
}

// New returns an empty stack that deploys to sim.
func New(t testing.TB, sim *awssim.Sim, name string) *Stack {
	return &Stack{Name: name, Sim: sim, t: t, Config: Props{
		"region": awssim.Region, "accessKey": "AKIATEST", "secretKey": "not-a-secret", "endpoint": "http://127.0.0.1:9",
	}}
}

// Declare adds a resource of a kind such as "RollingAsg" to the program, or rewrites it.
// Resources are deployed in the order in which they were first declared.
func (s *Stack) Declare(name, kind string, inputs Props) {
	if d := s.declared(name); d != nil {
		d.kind, d.inputs = kind, inputs.With(nil)
		return
	}
	s.program = append(s.program, &declaration{name, kind, inputs.With(nil)})
}

// Edit changes some inputs of a declared resource. Nil removes an input.
func (s *Stack) Edit(name string, changes Props) {
	d := s.declared(name)
	require.NotNil(s.t, d, "%s is not in the program", name)
	d.inputs = d.inputs.With(changes)
}

// Remove takes a resource out of the program.
func (s *Stack) Remove(name string) {
	s.program = slices.DeleteFunc(s.program, func(d *declaration) bool { return d.name == name })
}

// State returns the saved state of a resource, or nil.
func (s *Stack) State(name string) *State {
	for _, state := range s.states {
		if state.Name == name && !state.Replaced {
			return state
		}
	}
	return nil
}

// Restore puts a resource into the state, as `pulumi stack import` does.
func (s *Stack) Restore(state State) { s.states = append(s.states, &state) }

// ID returns the id of a resource that must be in the state.
func (s *Stack) ID(name string) string { return s.mustState(name).ID }

// Output returns the output at a path such as "ref.version" as plain Go values, with whole
// numbers as int, or nil.
func (s *Stack) Output(name, path string) any { return Plain(At(s.mustState(name).Outputs, path)) }

// Text is Output for a string. An absent one is empty.
func (s *Stack) Text(name, path string) string {
	text, _ := s.Output(name, path).(string)
	return text
}

// MustUp deploys the program, and fails the test if that fails.
func (s *Stack) MustUp(options ...Option) Result {
	s.t.Helper()
	result := s.Up(options...)
	require.NoError(s.t, result.Err)
	return result
}

// RequireQuiet fails the test if a preview, a refresh or a preview after it shows a change.
func (s *Stack) RequireQuiet() {
	s.t.Helper()
	for _, run := range []func(...Option) Result{s.Preview, s.Refresh, s.Preview} {
		result := run()
		require.NoError(s.t, result.Err)
		require.Empty(s.t, result.Changes(), "changed properties: %v", result.Diffs)
	}
}

// RequireRefused fails the test unless a preview refuses the property, with a reason that has the fragment.
func (s *Stack) RequireRefused(path, fragment string) {
	s.t.Helper()
	result := s.Preview()
	require.Contains(s.t, result.Refused, path, "the preview's error: %v", result.Err)
	require.Contains(s.t, result.Refused[path], fragment)
}

func (s *Stack) mustState(name string) *State {
	state := s.State(name)
	require.NotNil(s.t, state, "%s is not in the state", name)
	return state
}

func (s *Stack) declared(name string) *declaration {
	for _, d := range s.program {
		if d.name == name {
			return d
		}
	}
	return nil
}

func (s *Stack) urn(name, kind string) resource.URN {
	return resource.NewURN(tokens.QName(s.Name), "project", "", tokens.Type("ec2ops:index:"+kind), name)
}
