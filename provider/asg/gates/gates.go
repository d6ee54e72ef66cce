// Package gates answers a rollout's two questions about an instance. A gate says whether it is
// ready, and a drain says whether it may go. What follows from the answers is the planner's business.
//
// Gates and drains belong to one operation, and are not safe for concurrent use.
package gates

import (
	"context"
	"errors"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
)

// Instance is an instance that a gate is asked about.
type Instance struct {
	ID string
	// Candidate marks a new instance under test. A gate that runs something on instances starts only on these.
	Candidate bool
}

// Result is one gate's verdict on one instance.
type Result struct {
	Ready bool
	// Reason is a short code, and Detail a sentence with the remedy.
	Reason, Detail string
	// Permanent says that waiting cannot help.
	Permanent bool
	// Undecided says that the gate has yet to answer.
	Undecided bool
}

// Gate says which instances are ready.
type Gate interface {
	// Name completes "waiting for ...".
	Name() string
	// Check never waits, and is called every few seconds. An id that is absent from the map is
	// not judged by this gate. An instance that its cluster is draining is not ready.
	Check(ctx context.Context, instances []Instance) (map[string]Result, error)
}

// Progress is how far a drain has come.
type Progress struct {
	// Remaining names what has not left. Empty means that the instance may go.
	Remaining string
	// Failed says that waiting cannot help.
	Failed bool
	// Unreachable says that the drain has not begun, because nothing on the instance answers.
	Unreachable bool
	// Absent says that nothing remains only because the instance is not in the cluster.
	Absent bool
}

// Drain moves the work off an instance. It marks what it drains before it begins, so that a
// later run finds the drain, and so that it never undoes somebody else's.
type Drain interface {
	Name() string
	// Started returns those of the ids that have a drain that ec2ops started, also in a killed run.
	Started(ctx context.Context, ids []string) ([]string, error)
	// Drain starts or advances the drain by one step. It never waits, and may be repeated.
	Drain(ctx context.Context, id string) (Progress, error)
	// Undo removes the mark and, if the drain is reversible, lets the instance take work again.
	Undo(ctx context.Context, id string) error
	Reversible() bool
}

// Transient reports that the error of a gate or a drain is an outage, of AWS or of a Kubernetes
// API server, and so worth another try.
func Transient(err error) bool {
	_, isOutage := errors.AsType[outage](err)
	return isOutage || awserr.Transient(err)
}

// outage marks a passing failure of something other than AWS.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

var ready = Result{Ready: true}

func idsOf(instances []Instance) []string {
	ids := make([]string, len(instances))
	for i, instance := range instances {
		ids[i] = instance.ID
	}
	return ids
}
