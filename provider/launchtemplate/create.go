package launchtemplate

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
)

var (
	notInName    = regexp.MustCompile(`[^` + nameCharacters + `]+`)
	errNameTaken = errors.New("the name is taken")
)

// Create implements infer.CustomResource.
func (r *ManagedLaunchTemplate) Create(ctx context.Context, req infer.CreateRequest[Args]) (infer.CreateResponse[State], error) {
	declareDerived(ctx)
	req.Inputs.warnOfUserData(ctx)
	claim := tags.NewClaim(ctx, req.Inputs.Name)
	state := State{Args: req.Inputs, Record: r.AWS.NewRecord(claim.ID), TagsAll: tags.Merge(r.AWS.DefaultTags, req.Inputs.Tags)}
	if req.DryRun {
		err := r.previewCreate(ctx, &state, claim)
		return infer.CreateResponse[State]{Output: state}, err
	}

	template, adopted, err := r.findOrMake(ctx, req.Name, state, claim)
	if err != nil {
		return infer.CreateResponse[State]{}, err
	}
	r.identify(&state, template)
	if adopted {
		err = r.adopt(ctx, &state, template, claim)
	} else {
		state.CurrentImageID = state.ImageID
		_, err = r.heads(ctx, state.LaunchTemplateID)
	}
	if err == nil {
		err = r.writeTags(ctx, state.LaunchTemplateID, nil, []string{tags.CreatingKey})
	}
	err = state.Finish(ctx, err)
	return infer.CreateResponse[State]{ID: state.LaunchTemplateID, Output: state}, err
}

func (r *ManagedLaunchTemplate) previewCreate(ctx context.Context, state *State, claim tags.Claim) error {
	state.CurrentImageID, state.Ref.Name = state.ImageID, state.Name
	// Even the version may not be 1, if an interrupted create is taken over.
	op.MayChange(ctx, "claim", "launchTemplateId", "arn", "defaultVersion", "latestVersion", "ref.id", "ref.version")
	op.Derives(ctx, "currentImageId", "imageId")
	named := state.Name != nil && op.Known(ctx, "name")
	if !named {
		op.MayChange(ctx, "name", "ref.name")
	}
	if named {
		// Only a warning: with deleteBeforeReplace the name is free in time.
		if holder, err := r.byName(ctx, *state.Name); err == nil && !claim.Adopts(tags.FromEC2(holder.Tags)) {
			op.Warnf(ctx, "%v", nameTaken(holder))
		}
	}
	return r.previewImage(ctx, state.ImageID)
}

// findOrMake returns what an interrupted create has left, or else a new template.
func (r *ManagedLaunchTemplate) findOrMake(ctx context.Context, stem string, state State, claim tags.Claim) (template types.LaunchTemplate, adopted bool, err error) {
	halfMade := func(t types.LaunchTemplate) bool { return claim.Adopts(tags.FromEC2(t.Tags)) }
	earlier, err := r.owned(ctx)
	if err != nil {
		return template, false, err
	}
	if i := slices.IndexFunc(earlier, halfMade); i >= 0 {
		return earlier[i], true, nil
	}
	if err := r.awaitImage(ctx, state.ImageID); err != nil {
		return template, false, fmt.Errorf("%w; no launch template was created. Set imageId to an available image", err)
	}
	if state.Name != nil {
		return r.makeNamed(ctx, *state.Name, state, claim)
	}

	stem = notInName.ReplaceAllString(stem, "-")
	seed := []string{claim.Owner}
	for _, t := range earlier {
		seed = append(seed, aws.ToString(t.LaunchTemplateId))
	}
	template, adopted, err = r.makeNamed(ctx, tags.Name(stem, longestName, seed...), state, claim)
	if errors.Is(err, errNameTaken) {
		return r.makeNamed(ctx, tags.Name(stem, longestName, claim.ID), state, claim)
	}
	return template, adopted, err
}

func (r *ManagedLaunchTemplate) makeNamed(ctx context.Context, name string, state State, claim tags.Claim) (template types.LaunchTemplate, adopted bool, err error) {
	out, err := r.AWS.EC2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name, LaunchTemplateData: state.request(), VersionDescription: state.Description,
		TagSpecifications: []types.TagSpecification{{
			ResourceType: types.ResourceTypeLaunchTemplate, Tags: tags.ToEC2(tags.Merge(state.TagsAll, claim.Tags())),
		}},
	})
	if awserr.Is(err, "InvalidLaunchTemplateName.AlreadyExistsException") {
		err = r.pastLag(ctx, "launch template "+name, func() error {
			template, err = r.byName(ctx, name)
			return err
		})
		if err == nil && !claim.Adopts(tags.FromEC2(template.Tags)) {
			err = nameTaken(template)
		}
		return template, true, err
	}
	if err != nil {
		return template, false, fmt.Errorf("creating launch template %s: %w", name, err)
	}
	showWarning(ctx, out.Warning)
	return *out.LaunchTemplate, false, nil
}

func nameTaken(holder types.LaunchTemplate) error {
	return fmt.Errorf("%w: %s belongs to launch template %s. Bring that into the stack with `pulumi import`, "+
		"choose another name or none, or, if this is its replacement, set the resource option deleteBeforeReplace",
		errNameTaken, aws.ToString(holder.LaunchTemplateName), aws.ToString(holder.LaunchTemplateId))
}

// adopt claims a half-made template and brings it to the program, which may have changed since.
func (r *ManagedLaunchTemplate) adopt(ctx context.Context, state *State, template types.LaunchTemplate, claim tags.Claim) error {
	id := state.LaunchTemplateID
	op.Infof(ctx, "continuing with launch template %s, which an interrupted run left behind", id)
	r.adopted.Store(id, claim.ID)
	if err := r.writeTags(ctx, id, tags.Merge(state.TagsAll, claim.Tags()), nil); err != nil {
		// The tag may still hold the earlier claim, and Delete has to recognise the template.
		state.Claim = new(tags.FromEC2(template.Tags)[tags.ClaimKey])
		return err
	}
	p := publisher{
		ManagedLaunchTemplate: r, id: id, before: state.Data, wanted: state.Data,
		preserve: state.preserves() && state.DefaultVersion > 1, promotes: true,
	}
	live, err := p.publish(ctx)
	if err == nil {
		state.see(live)
		state.refer(live.byDefault.number)
	}
	return err
}

// identify records which template the state is of, and refers to its default version.
func (r *ManagedLaunchTemplate) identify(state *State, template types.LaunchTemplate) {
	state.LaunchTemplateID, state.Name = aws.ToString(template.LaunchTemplateId), template.LaunchTemplateName
	state.ARN = r.AWS.EC2ARN("launch-template/" + state.LaunchTemplateID)
	state.DefaultVersion = int(aws.ToInt64(template.DefaultVersionNumber))
	state.LatestVersion = int(aws.ToInt64(template.LatestVersionNumber))
	state.refer(state.DefaultVersion)
}

func (r *ManagedLaunchTemplate) writeTags(ctx context.Context, id string, set map[string]string, remove []string) error {
	return r.pastLag(ctx, "launch template "+id, func() error { return tags.WriteEC2(ctx, r.AWS.EC2, []string{id}, set, remove) })
}

func declareDerived(ctx context.Context) {
	op.Derives(ctx, "tagsAll", "tags")
	op.Reveals(ctx, "currentImageId", "imageId")
	op.Reveals(ctx, "ref", "name")
}
