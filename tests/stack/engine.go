package stack

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
)

// Up is `pulumi up --skip-preview`.
func (s *Stack) Up(options ...Option) Result { return s.run(options, (*run).deploy) }

// Preview is `pulumi preview`. It fails the test if the provider writes to AWS.
func (s *Stack) Preview(options ...Option) Result {
	return s.run(options, func(r *run) error {
		r.preview = true
		return r.deploy()
	})
}

// Destroy is `pulumi destroy`. The program stays as it is.
func (s *Stack) Destroy(options ...Option) Result {
	return s.run(options, func(r *run) error { return r.deleteAll(func(*State) bool { return true }) })
}

// Refresh is `pulumi refresh`. It fails the test if the provider writes to AWS.
func (s *Stack) Refresh(options ...Option) Result {
	return s.run(options, func(r *run) error {
		r.preview = true
		var errs []error
		for _, state := range slices.Clone(s.states) {
			errs = append(errs, r.refresh(state))
		}
		return errors.Join(errs...)
	})
}

// Import is `pulumi import`, with the code that it prints added to the program.
func (s *Stack) Import(name, kind, id string) Result {
	return s.run(nil, func(r *run) error {
		r.preview = true
		read, err := call(r, kind, r.server.Read, p.ReadRequest{ID: id, Urn: s.urn(name, kind)})
		if err != nil {
			return err
		}
		if read.ID == "" {
			return fmt.Errorf("resource %q does not exist", id)
		}
		s.Restore(State{Name: name, Kind: kind, ID: read.ID, Inputs: read.Inputs, Outputs: read.Properties})
		inputs := Props{}
		for key, value := range read.Inputs.All {
			inputs[key] = value
		}
		s.Declare(name, kind, inputs)
		return nil
	})
}

// Invoke calls a function such as "getImageUsage".
func (s *Stack) Invoke(function string, args Props) (returned map[string]any, err error) {
	result := s.run(nil, func(r *run) error {
		r.preview = true
		resp, err := call(r, function, r.server.Invoke,
			p.InvokeRequest{Token: tokens.Type("ec2ops:index:" + function), Args: r.value(args).AsMap()})
		returned, _ = Plain(property.New(resp.Return)).(map[string]any)
		return errors.Join(err, r.refuse(function, resp.Failures))
	})
	return returned, result.Err
}

// call makes one request of the provider, and audits what the provider asked of AWS meanwhile.
func call[Request, Response any](r *run, kind string, method func(Request) (Response, error), request Request) (Response, error) {
	if r.concurrent {
		r.engine.Unlock()
		defer r.engine.Lock()
	} else {
		defer r.audit(kind, len(r.Sim.Calls()))
	}
	response, err := method(request)
	if r.killed() {
		var lost Response
		return lost, ErrKilled
	}
	return response, err
}

func (r *run) deploy() error {
	var group sync.WaitGroup
	errs := make([]error, len(r.program))
	for i, d := range r.program {
		if r.concurrent {
			group.Go(func() {
				r.engine.Lock()
				defer r.engine.Unlock()
				errs[i] = r.register(d)
			})
		} else if err := r.register(d); err != nil {
			return err
		}
	}
	r.engine.Unlock()
	group.Wait()
	r.engine.Lock()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return r.deleteAll(func(state *State) bool { return state.Replaced || r.declared(state.Name) == nil })
}

func (r *run) register(d *declaration) error {
	old := r.State(d.name)
	if old == nil {
		r.result.Steps[d.name] = Create
		return r.create(d, nil, false)
	}
	inputs, err := r.check(d, old.Inputs)
	if err != nil {
		return err
	}
	if slices.Contains(r.replacing, d.name) {
		r.result.Steps[d.name] = Replace
		return r.create(d, old, r.deleteFirst)
	}
	diff, err := r.diff(old, inputs)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(slices.Collect(maps.Values(diff.DetailedDiff)), replaces):
		r.result.Steps[d.name] = Replace
		return r.create(d, old, r.deleteFirst || diff.DeleteBeforeReplace)
	case diff.HasChanges || old.Failed:
		r.result.Steps[d.name] = Update
		return r.update(old, inputs)
	}
	r.result.Steps[d.name], r.outputs[d.name] = Same, old.Outputs
	if !r.preview {
		old.Inputs = inputs
	}
	return nil
}

func replaces(change p.PropertyDiff) bool { return strings.HasSuffix(string(change.Kind), "replace") }

func (r *run) check(d *declaration, old property.Map) (property.Map, error) {
	resp, err := call(r, d.kind, r.server.Check,
		p.CheckRequest{Urn: r.urn(d.name, d.kind), State: old, Inputs: r.value(d.inputs).AsMap()})
	return resp.Inputs, errors.Join(err, r.refuse(d.name, resp.Failures))
}

func (r *run) refuse(name string, failures []p.CheckFailure) error {
	var errs []error
	for _, failure := range failures {
		r.result.Refused[failure.Property] += failure.Reason
		errs = append(errs, fmt.Errorf("%s: property %s: %s", name, failure.Property, failure.Reason))
	}
	return errors.Join(errs...)
}

func (r *run) diff(old *State, inputs property.Map) (p.DiffResponse, error) {
	diff, err := call(r, old.Kind, r.server.Diff,
		p.DiffRequest{ID: old.ID, Urn: r.urn(old.Name, old.Kind), State: old.Outputs, OldInputs: old.Inputs, Inputs: inputs})
	if diff.HasChanges {
		r.result.Diffs[old.Name] = slices.Sorted(maps.Keys(diff.DetailedDiff))
	}
	return diff, err
}

func (r *run) create(d *declaration, replaced *State, deleteFirst bool) error {
	inputs, err := r.check(d, property.Map{})
	if err != nil {
		return err
	}
	if deleteFirst {
		if err := r.delete(replaced); err != nil {
			return err
		}
	}
	resp, err := call(r, d.kind, r.server.Create,
		p.CreateRequest{Urn: r.urn(d.name, d.kind), Properties: inputs, Timeout: r.timeout, DryRun: r.preview})
	r.outputs[d.name] = resp.Properties
	if !r.preview && (err == nil || resp.PartialState != nil) {
		if replaced != nil {
			replaced.Replaced = true
		}
		r.Restore(State{Name: d.name, Kind: d.kind, ID: resp.ID, Inputs: inputs, Outputs: resp.Properties, Failed: err != nil})
	}
	return reasons(err, resp.PartialState)
}

func (r *run) update(state *State, inputs property.Map) error {
	resp, err := call(r, state.Kind, r.server.Update, p.UpdateRequest{
		ID: state.ID, Urn: r.urn(state.Name, state.Kind), State: state.Outputs, OldInputs: state.Inputs, Inputs: inputs,
		Timeout: r.timeout, DryRun: r.preview,
	})
	r.outputs[state.Name] = resp.Properties
	switch {
	case r.preview:
	case err == nil:
		state.Inputs, state.Outputs, state.Failed = inputs, resp.Properties, false
	case resp.PartialState != nil:
		state.Outputs, state.Failed = resp.Properties, true
	}
	return reasons(err, resp.PartialState)
}

func reasons(err error, partial *p.InitializationFailed) error {
	if partial != nil {
		return errors.New(strings.Join(partial.Reasons, "\n"))
	}
	return err
}

// deleteAll deletes what depends on a resource before the resource itself.
func (r *run) deleteAll(doomed func(*State) bool) error {
	states := slices.Clone(r.states)
	position := func(state *State) int {
		if i := slices.Index(r.program, r.declared(state.Name)); i >= 0 {
			return i
		}
		return len(r.program)
	}
	slices.SortStableFunc(states, func(a, b *State) int { return position(a) - position(b) })
	for _, state := range slices.Backward(states) {
		if !doomed(state) {
			continue
		}
		if !state.Replaced || r.result.Steps[state.Name] == Same {
			r.result.Steps[state.Name] = Delete
		}
		if err := r.delete(state); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) delete(state *State) error {
	if r.preview {
		return nil
	}
	remove := func(req p.DeleteRequest) (struct{}, error) { return struct{}{}, r.server.Delete(req) }
	_, err := call(r, state.Kind, remove, p.DeleteRequest{
		ID: state.ID, Urn: r.urn(state.Name, state.Kind), Properties: state.Outputs, OldInputs: state.Inputs, Timeout: r.timeout,
	})
	if err == nil {
		r.forget(state)
	}
	return err
}

func (r *run) forget(state *State) {
	r.states = slices.DeleteFunc(r.states, func(other *State) bool { return other == state })
}

func (r *run) refresh(state *State) error {
	read, err := call(r, state.Kind, r.server.Read,
		p.ReadRequest{ID: state.ID, Urn: r.urn(state.Name, state.Kind), Properties: state.Outputs, Inputs: state.Inputs})
	if err != nil {
		return err
	}
	if read.ID == "" {
		r.result.Steps[state.Name] = Delete
		r.forget(state)
		return nil
	}
	before := state.Inputs
	state.ID, state.Inputs, state.Outputs, state.Failed = read.ID, read.Inputs, read.Properties, false
	r.outputs[state.Name] = read.Properties
	diff, err := r.diff(state, before)
	r.result.Steps[state.Name] = Same
	if diff.HasChanges {
		r.result.Steps[state.Name] = Update
	}
	return err
}
