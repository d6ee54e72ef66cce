// Package asg implements RollingAsg.
package asg

import (
	"context"
	"errors"

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
)

// RollingAsg is the resource.
type RollingAsg struct {
	op.ExplicitUnknowns[Args, State]
	AWS *cloud.Session
}

// Create is not built yet.
func (*RollingAsg) Create(context.Context, infer.CreateRequest[Args]) (infer.CreateResponse[State], error) {
	return infer.CreateResponse[State]{}, errors.ErrUnsupported
}
