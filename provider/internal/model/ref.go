// Package model holds the schema types that more than one resource uses.
package model

import (
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/describe"
)

// The aliases that can stand for a version number.
const (
	LatestVersion  = "$Latest"
	DefaultVersion = "$Default"
)

// SSMImagePrefix starts an image id that EC2 looks up in Parameter Store at each launch.
const SSMImagePrefix = "resolve:ssm:"

// LaunchTemplateRef is both a template's output and a group's input, so that one plugs into the other.
type LaunchTemplateRef struct {
	ID      *string `pulumi:"id,optional" aws:"LaunchTemplateId" doc:"The template's id. It takes precedence over the name."`
	Name    *string `pulumi:"name,optional" aws:"LaunchTemplateName" doc:"The template's name."`
	Version *string `pulumi:"version,optional" doc:"A version number, $Latest or $Default. Absent means $Default."`
}

// Annotate implements infer.Annotated.
func (r *LaunchTemplateRef) Annotate(a infer.Annotator) {
	describe.Object(a, r, "A version of a launch template.")
}
