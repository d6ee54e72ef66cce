package awssim

import (
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() { handle((*region).describeImageReferences) }

type recipe struct{ arn, imageID string }

// AddRecipe adds an Image Builder recipe that builds on an image.
func (s *Sim) AddRecipe(name, imageID string) {
	defer s.enter()()
	r := s.home()
	r.recipes.put(name, recipe{arn: r.arn("imagebuilder", "image-recipe/"+name+"/1.0.0"), imageID: imageID})
}

// referenceRights are the permissions that a search of each resource type needs.
var referenceRights = map[types.ImageReferenceResourceType][]string{
	"ec2:Instance":                 {"ec2:DescribeInstances"},
	"ec2:LaunchTemplate":           {"ec2:DescribeLaunchTemplates", "ec2:DescribeLaunchTemplateVersions"},
	"ssm:Parameter":                {"ssm:DescribeParameters", "ssm:GetParameters"},
	"imagebuilder:ImageRecipe":     {"imagebuilder:ListImageRecipes"},
	"imagebuilder:ContainerRecipe": {"imagebuilder:ListContainerRecipes", "imagebuilder:GetContainerRecipe"},
}

func (r *region) describeImageReferences(in *ec2.DescribeImageReferencesInput) (*ec2.DescribeImageReferencesOutput, error) {
	if len(in.ImageIds) < 1 || len(in.ImageIds) > 10 {
		return nil, refuse("InvalidParameterValue", "Specify between 1 and 10 image IDs")
	}
	requests := slices.Clone(in.ResourceTypes)
	if val(in.IncludeAllResourceTypes) {
		for _, kind := range types.ImageReferenceResourceType("").Values() {
			if !slices.ContainsFunc(requests, func(q types.ResourceTypeRequest) bool { return q.ResourceType == kind }) {
				requests = append(requests, types.ResourceTypeRequest{ResourceType: kind})
			}
		}
	}
	if len(requests) == 0 {
		return nil, refuse("MissingParameter", "Either IncludeAllResourceTypes or ResourceTypes must be specified")
	}
	var references []types.ImageReference
	for _, request := range requests {
		found, err := r.findReferences(request, in.ImageIds)
		if err != nil {
			return nil, err
		}
		references = append(references, found...)
	}
	references, next, err := page(r, references, in.NextToken, in.MaxResults, pageLimits{least: 5, usual: 1000})
	return &ec2.DescribeImageReferencesOutput{ImageReferences: references, NextToken: next}, err
}

func (r *region) findReferences(request types.ResourceTypeRequest, imageIDs []string) ([]types.ImageReference, error) {
	kind := request.ResourceType
	if referenceRights[kind] == nil {
		return nil, refuse("InvalidParameterValue", "The resource type '%s' is not valid", kind)
	}
	if err := r.authorize(referenceRights[kind]...); err != nil {
		return nil, err
	}
	var states []string
	depth := 10
	for _, option := range request.ResourceTypeOptions {
		switch {
		case option.OptionName == "state-name" && kind == "ec2:Instance":
			states = option.OptionValues
		case option.OptionName == "version-depth" && kind == "ec2:LaunchTemplate" && len(option.OptionValues) == 1:
			var err error
			if depth, err = strconv.Atoi(option.OptionValues[0]); err != nil || depth < 1 || depth > 10000 {
				return nil, refuse("InvalidParameterValue", "version-depth must be between 1 and 10000")
			}
		default:
			return nil, refuse("InvalidParameterValue", "The option '%s' is not valid for %s", option.OptionName, kind)
		}
	}

	var found []types.ImageReference
	report := func(imageID, arn string) {
		if slices.Contains(imageIDs, imageID) {
			found = append(found, types.ImageReference{ImageId: new(imageID), Arn: new(arn), ResourceType: kind})
		}
	}
	switch kind {
	case "ec2:Instance":
		for i := range r.instances.all() {
			if wanted(states, string(i.state)) {
				report(i.image.id, r.arn("ec2", "instance/"+i.id))
			}
		}
	case "ec2:LaunchTemplate":
		for t := range r.templates.all() {
			newest := t.versions[max(len(t.versions)-depth, 0):]
			for _, id := range distinct(each(newest, func(v *version) string { return val(v.data.ImageId) })) {
				report(id, r.arn("ec2", "launch-template/"+t.id))
			}
		}
	case "ssm:Parameter":
		for p := range r.parameters.all() {
			report(p.versions[len(p.versions)-1], p.arn)
		}
	case "imagebuilder:ImageRecipe":
		for recipe := range r.recipes.all() {
			report(recipe.imageID, recipe.arn)
		}
	}
	return found, nil
}
