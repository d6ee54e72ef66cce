package awssim

import (
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle((*region).createLaunchTemplate)
	handle((*region).modifyLaunchTemplate)
	handle((*region).deleteLaunchTemplate)
	handle((*region).describeLaunchTemplates)
}

var templateName = regexp.MustCompile(`^[\w\-./()]{3,128}$`)

type template struct {
	resource
	name, createdBy string
	createdAt       *time.Time
	versions        []*version // ascending, never empty
	defaultVersion  *version
	lastNumber      int64 // numbers are not reused
}

func (t *template) latest() *version { return t.versions[len(t.versions)-1] }

func (r *region) findTemplate(id, name *string) (*template, error) {
	switch {
	case id != nil && name != nil:
		return nil, refuse("InvalidParameterCombination", "Either provide launch template ID or launch template name, not both.")
	case id != nil:
		if err := checkID("lt", *id, "InvalidLaunchTemplateId.Malformed"); err != nil {
			return nil, err
		}
		if t := r.templates.get(*id); t != nil && t.visible() {
			return t, nil
		}
		return nil, refuse("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID %s, does not exist.", *id)
	case name != nil:
		if t := r.templateNames[*name]; t != nil && t.visible() {
			return t, nil
		}
		return nil, refuse("InvalidLaunchTemplateName.NotFoundException", "The specified launch template, with template name %s, does not exist.", *name)
	}
	return nil, refuse("MissingParameter", "Either a launch template ID or a launch template name must be provided.")
}

func (r *region) createLaunchTemplate(in *ec2.CreateLaunchTemplateInput) (*ec2.CreateLaunchTemplateOutput, error) {
	name := val(in.LaunchTemplateName)
	switch {
	case !templateName.MatchString(name):
		return nil, refuse("InvalidLaunchTemplateName.MalformedException", "A launch template name must be between 3 and 128 characters, and may contain letters, numbers, and the following characters: - ( ) . / _.")
	case r.templateNames[name] != nil:
		return nil, refuse("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
	case r.templates.len() >= 5000:
		return nil, refuse("LaunchTemplateLimitExceeded", "The maximum number of launch templates has been reached.")
	}
	tags, err := specifiedTags(in.TagSpecifications, types.ResourceTypeLaunchTemplate)
	if err != nil {
		return nil, err
	}
	if err := checkVersion(in.LaunchTemplateData, in.VersionDescription); err != nil {
		return nil, err
	}
	t := &template{
		resource: r.newResource("lt", tags[types.ResourceTypeLaunchTemplate]),
		name:     name, createdBy: r.callerARN(), createdAt: r.timestamp(),
	}
	t.defaultVersion = t.addVersion(convert[templateData](in.LaunchTemplateData), in.VersionDescription)
	r.templates.put(t.id, t)
	r.templateNames[name] = t
	return &ec2.CreateLaunchTemplateOutput{LaunchTemplate: new(t.describe()), Warning: t.defaultVersion.warning()}, nil
}

func (t *template) describe() types.LaunchTemplate {
	return types.LaunchTemplate{
		LaunchTemplateId: &t.id, LaunchTemplateName: &t.name, CreateTime: t.createdAt, CreatedBy: &t.createdBy,
		DefaultVersionNumber: &t.defaultVersion.number, LatestVersionNumber: &t.latest().number, Tags: t.tagList(),
	}
}

func (r *region) modifyLaunchTemplate(in *ec2.ModifyLaunchTemplateInput) (*ec2.ModifyLaunchTemplateOutput, error) {
	t, err := r.findTemplate(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	if in.DefaultVersion != nil {
		v, err := t.findVersion(*in.DefaultVersion)
		if err != nil {
			return nil, err
		}
		t.defaultVersion = v
	}
	return &ec2.ModifyLaunchTemplateOutput{LaunchTemplate: new(t.describe())}, nil
}

// deleteLaunchTemplate does not ask whether a group uses the template. Nor does AWS.
func (r *region) deleteLaunchTemplate(in *ec2.DeleteLaunchTemplateInput) (*ec2.DeleteLaunchTemplateOutput, error) {
	t, err := r.findTemplate(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	r.templates.remove(t.id)
	delete(r.templateNames, t.name)
	return &ec2.DeleteLaunchTemplateOutput{LaunchTemplate: new(t.describe())}, nil
}

func (r *region) describeLaunchTemplates(in *ec2.DescribeLaunchTemplatesInput) (*ec2.DescribeLaunchTemplatesOutput, error) {
	byID, err := findEach(in.LaunchTemplateIds, func(id string) (*template, error) { return r.findTemplate(&id, nil) })
	if err != nil {
		return nil, err
	}
	byName, err := findEach(in.LaunchTemplateNames, func(name string) (*template, error) { return r.findTemplate(nil, &name) })
	if err != nil {
		return nil, err
	}
	templates := distinct(slices.Concat(byID, byName))
	if len(templates) == 0 {
		templates = where(r.templates.pick(), (*template).visible)
	}
	templates, err = filters[*template]{
		"launch-template-name": one(func(t *template) string { return t.name }),
	}.apply(in.Filters, templates)
	if err != nil {
		return nil, err
	}
	templates, next, err := page(r, templates, in.NextToken, in.MaxResults, pageLimits{most: 200, usual: 200})
	return &ec2.DescribeLaunchTemplatesOutput{LaunchTemplates: each(templates, (*template).describe), NextToken: next}, err
}
