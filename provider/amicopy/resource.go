// Package amicopy implements RetainedAmiCopy.
package amicopy

import (
	_ "embed" // for the resource's description

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/describe"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
)

// RetainedAmiCopy is a copy of an image that outlives its resource for as long as it is needed.
type RetainedAmiCopy struct {
	op.ExplicitUnknowns[Args, State]
	AWS *cloud.Session

	announced announcements
}

var (
	_ infer.Annotated                         = (*RetainedAmiCopy)(nil)
	_ infer.CustomCheck[Args]                 = (*RetainedAmiCopy)(nil)
	_ infer.CustomDiff[Args, State]           = (*RetainedAmiCopy)(nil)
	_ infer.CustomResource[Args, State]       = (*RetainedAmiCopy)(nil)
	_ infer.CustomRead[Args, State]           = (*RetainedAmiCopy)(nil)
	_ infer.CustomUpdate[Args, State]         = (*RetainedAmiCopy)(nil)
	_ infer.CustomDelete[State]               = (*RetainedAmiCopy)(nil)
	_ infer.ExplicitDependencies[Args, State] = (*RetainedAmiCopy)(nil)
)

// Args are the inputs.
type Args struct {
	SourceAmiID     string  `pulumi:"sourceAmiId" is:"replace" doc:"The image to copy. A change makes a new generation."`
	SourceAmiRegion *string `pulumi:"sourceAmiRegion,optional" is:"replace" doc:"The region of the source. Defaults to the provider's, which is always the destination. A change makes a new generation."`
	Encrypted       *bool   `pulumi:"encrypted,optional" is:"replace" doc:"Encrypts the copy's snapshots. A copy of an encrypted source is encrypted in any case. A change makes a new generation."`
	KmsKeyID        *string `pulumi:"kmsKeyId,optional" is:"replace" doc:"The id, alias or ARN of a KMS key in the provider's region to encrypt with. It implies encrypted. A change makes a new generation."`
	CopyImageTags   *bool   `pulumi:"copyImageTags,optional" is:"replace" doc:"Gives the copy the tags that the source has at the time, except those that start with aws: or ec2ops:. A change makes a new generation."`
	Name            *string `pulumi:"name,optional" is:"replace" doc:"The stem of the image's name, to which each generation adds its own suffix. Defaults to the resource's name. AWS cannot rename an image, so a new stem makes a new generation."`

	Description              *string               `pulumi:"description,optional" doc:"The image's description, of up to 255 characters."`
	Tags                     map[string]string     `pulumi:"tags,optional" doc:"Tags for the image and its snapshots."`
	DeprecationTime          *string               `pulumi:"deprecationTime,optional" doc:"When the image becomes deprecated, in RFC 3339 form and within ten years. AWS rounds it to the minute."`
	DeregistrationProtection *bool                 `pulumi:"deregistrationProtection,optional" doc:"Makes AWS refuse to deregister the image. A generation that is released with it stays until it is turned off."`
	LaunchPermissions        *AmiLaunchPermissions `pulumi:"launchPermissions,optional" doc:"Who else may launch the image. A generation that is released while shared stays until the sharing ends."`

	Family    *string       `pulumi:"family,optional" doc:"Groups the generations, across the account and region. Defaults to a name derived from the resource's URN, which stacks of the same project and name share."`
	Retention *AmiRetention `pulumi:"retention,optional" is:"switch" doc:"When a released generation that nothing needs is deregistered, with its snapshots. Absent: every generation is kept for ever."`
}

// State is the outputs.
type State struct {
	Args
	op.Record

	ImageID        string            `pulumi:"imageId" doc:"The id of the current generation."`
	ARN            string            `pulumi:"arn" doc:"The image's ARN."`
	ImageName      string            `pulumi:"imageName" doc:"The image's full name."`
	ImageState     string            `pulumi:"imageState" doc:"The image's state as last seen, such as pending, available or failed."`
	SnapshotIDs    []string          `pulumi:"snapshotIds" doc:"The snapshots behind the image."`
	TagsAll        map[string]string `pulumi:"tagsAll,optional" doc:"The tags, with the provider's default tags."`
	RetainedImages []AmiGeneration   `pulumi:"retainedImages" doc:"The released images of the family, newest first, as of the last create, update or refresh. A replaced generation is released after its successor's create, so it appears with the next of these."`
	Imported       *bool             `pulumi:"imported,optional" doc:"Set from an import until the first update. Meanwhile the program may declare how the image was copied without making a new generation."`
}

// AmiLaunchPermissions says with whom an image is shared.
type AmiLaunchPermissions struct {
	AccountIDs             []string `pulumi:"accountIds,optional" is:"set" doc:"The ids of AWS accounts."`
	OrganizationARNs       []string `pulumi:"organizationArns,optional" is:"set" doc:"The ARNs of organizations."`
	OrganizationalUnitARNs []string `pulumi:"organizationalUnitArns,optional" is:"set" doc:"The ARNs of organizational units."`
}

// AmiRetention says how long released images are kept even though nothing needs them.
type AmiRetention struct {
	KeepLast   *int `pulumi:"keepLast,optional" doc:"How many of the newest released images to keep, besides the current one. Failed copies do not count. Defaults to 0."`
	MinAgeDays *int `pulumi:"minAgeDays,optional" doc:"How many days to keep an image after its release. Defaults to 0."`
}

// AmiGeneration is a released image that still exists.
type AmiGeneration struct {
	ImageID    string   `pulumi:"imageId" doc:"The image's id."`
	ReleasedAt string   `pulumi:"releasedAt" doc:"When it was released, in RFC 3339 form."`
	HeldBy     []string `pulumi:"heldBy" doc:"What can still launch from it or runs on it. Empty if only the retention policy keeps it."`
}

//go:embed resource.md
var description string

// Annotate implements infer.Annotated.
func (r *RetainedAmiCopy) Annotate(a infer.Annotator) { a.Describe(r, description) }

// Annotate implements infer.Annotated.
func (args *Args) Annotate(a infer.Annotator) { describe.Fields(a, args) }

// Annotate implements infer.Annotated.
func (s *State) Annotate(a infer.Annotator) { describe.Fields(a, s) }

// Annotate implements infer.Annotated.
func (l *AmiLaunchPermissions) Annotate(a infer.Annotator) {
	describe.Object(a, l, "Those with whom an image is shared. Permissions that others granted are left alone.")
}

// Annotate implements infer.Annotated.
func (r *AmiRetention) Annotate(a infer.Annotator) {
	describe.Object(a, r, "How long released images are kept even though nothing needs them. Set at least one field; an image goes only when both allow it.")
}

// Annotate implements infer.Annotated.
func (g *AmiGeneration) Annotate(a infer.Annotator) {
	describe.Object(a, g, "A released image that still exists.")
}
