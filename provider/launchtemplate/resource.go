// Package launchtemplate implements ManagedLaunchTemplate.
package launchtemplate

import (
	_ "embed"
	"strconv"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/describe"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/model"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
)

//go:embed resource.md
var resourceDoc string

// ManagedLaunchTemplate is a launch template that can share its versions with an image pipeline.
type ManagedLaunchTemplate struct {
	op.ExplicitUnknowns[Args, State]
	AWS *cloud.Session

	// adopted maps the id of each template that this process took over to the new claim,
	// which a Delete in the same run may not yet see in the tags.
	adopted sync.Map
}

var (
	_ infer.Annotated                   = (*ManagedLaunchTemplate)(nil)
	_ infer.CustomCheck[Args]           = (*ManagedLaunchTemplate)(nil)
	_ infer.CustomDiff[Args, State]     = (*ManagedLaunchTemplate)(nil)
	_ infer.CustomResource[Args, State] = (*ManagedLaunchTemplate)(nil)
	_ infer.CustomRead[Args, State]     = (*ManagedLaunchTemplate)(nil)
	_ infer.CustomUpdate[Args, State]   = (*ManagedLaunchTemplate)(nil)
	_ infer.CustomDelete[State]         = (*ManagedLaunchTemplate)(nil)
)

// Annotate implements infer.Annotated.
func (r *ManagedLaunchTemplate) Annotate(a infer.Annotator) { a.Describe(r, resourceDoc) }

// Args are the inputs.
type Args struct {
	Data
	Name                 *string           `pulumi:"name,optional" is:"replace" doc:"The template's name. Defaults to the resource's, with a suffix. A change replaces the template."`
	Tags                 map[string]string `pulumi:"tags,optional" doc:"Tags for the template itself. A change makes no version. To tag instances, use tagSpecifications."`
	PreserveImageID      *bool             `pulumi:"preserveImageId,optional" default:"false" doc:"Leave the image to another tool, such as EC2 Image Builder. imageId then only seeds version 1, and each later version carries the image of the live default version."`
	UpdateDefaultVersion *bool             `pulumi:"updateDefaultVersion,optional" default:"true" doc:"Make each version that is written the default."`
	KeepVersions         *int              `pulumi:"keepVersions,optional" doc:"Each update deletes all but this many of the newest versions. It spares the default, and any that a group uses or would roll back to. Absent: all are kept."`
}

// Annotate implements infer.Annotated.
func (args *Args) Annotate(a infer.Annotator) { describe.Fields(a, args) }

func (args *Args) preserves() bool { return aws.ToBool(args.PreserveImageID) }

func (args *Args) promotes() bool {
	return args.UpdateDefaultVersion == nil || *args.UpdateDefaultVersion
}

// State is the outputs.
type State struct {
	Args
	op.Record
	LaunchTemplateID string                  `pulumi:"launchTemplateId" doc:"The template's id."`
	ARN              string                  `pulumi:"arn" doc:"The template's ARN."`
	DefaultVersion   int                     `pulumi:"defaultVersion" doc:"The number of the default version, as last seen."`
	LatestVersion    int                     `pulumi:"latestVersion" doc:"The number of the latest version, as last seen."`
	CurrentImageID   *string                 `pulumi:"currentImageId,optional" doc:"The image of the default version, as last seen."`
	Ref              model.LaunchTemplateRef `pulumi:"ref" doc:"The value for a group's launchTemplate. It names the newest version written or, under preserveImageId, the default version as last seen."`
	OutsideVersion   *int                    `pulumi:"outsideVersion,optional" doc:"A version that a refresh found in force, with other data than the one in ref. The next update supersedes it, or moves ref to it if the program now agrees with it."`
	TagsAll          map[string]string       `pulumi:"tagsAll,optional" doc:"The tags, with the provider's default tags."`
}

// Annotate implements infer.Annotated.
func (s *State) Annotate(a infer.Annotator) { describe.Fields(a, s) }

// refer points ref at a version.
func (s *State) refer(number int) {
	s.Ref = model.LaunchTemplateRef{ID: new(s.LaunchTemplateID), Name: s.Name, Version: new(strconv.Itoa(number))}
	s.OutsideVersion = nil
}

// referred is the number of the version in ref, or 0.
func (s *State) referred() int {
	number, _ := strconv.Atoi(aws.ToString(s.Ref.Version))
	return number
}

// see records which versions are the default and the latest.
func (s *State) see(live heads) {
	s.DefaultVersion, s.LatestVersion, s.CurrentImageID = live.byDefault.number, live.latest.number, live.byDefault.ImageID
}
