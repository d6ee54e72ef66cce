// Package volume implements DetachableVolume.
package volume

import (
	"context"
	"errors"

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
)

// DetachableVolume is the resource.
type DetachableVolume struct {
	op.ExplicitUnknowns[Args, State]
	AWS *cloud.Session
}

// Args are the inputs.
type Args struct{}

// State is the outputs.
type State struct {
	Args
	op.Record
}

// Create is not built yet.
func (*DetachableVolume) Create(context.Context, infer.CreateRequest[Args]) (infer.CreateResponse[State], error) {
	return infer.CreateResponse[State]{}, errors.ErrUnsupported
}
