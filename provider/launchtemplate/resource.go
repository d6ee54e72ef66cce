// Package launchtemplate implements ManagedLaunchTemplate.
package launchtemplate

import (
	"context"
	"errors"

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
)

// ManagedLaunchTemplate is the resource.
type ManagedLaunchTemplate struct {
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
func (*ManagedLaunchTemplate) Create(context.Context, infer.CreateRequest[Args]) (infer.CreateResponse[State], error) {
	return infer.CreateResponse[State]{}, errors.ErrUnsupported
}
