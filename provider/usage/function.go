// Package usage answers who still needs an image or a launch template version.
package usage

import (
	"context"
	"errors"

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
)

// GetImageUsage is the function getImageUsage.
type GetImageUsage struct{ AWS *cloud.Session }

// Invoke is not built yet.
func (*GetImageUsage) Invoke(context.Context, infer.FunctionRequest[struct{}]) (infer.FunctionResponse[struct{}], error) {
	return infer.FunctionResponse[struct{}]{}, errors.ErrUnsupported
}
