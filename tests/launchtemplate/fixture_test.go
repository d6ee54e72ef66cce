// Package launchtemplate_test runs ManagedLaunchTemplate against the simulator.
package launchtemplate_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

const (
	kind = "ManagedLaunchTemplate"
	web  = "web"

	writeVersion = "ec2:CreateLaunchTemplateVersion"
	promote      = "ec2:ModifyLaunchTemplate"
)

type props = stack.Props

// realistic is an AWS that lags, and pages after every second item.
var realistic = awssim.Options{Timing: awssim.Realistic(), PageSize: 2}

// fixture is a stack whose program declares one template, "web", on the seed image.
type fixture struct {
	*stack.Stack
	t    *testing.T
	seed string
}

func declare(t *testing.T, s *stack.Stack, inputs props) *fixture {
	f := &fixture{Stack: s, t: t, seed: s.Sim.AddImage(awssim.Image{})}
	s.Declare(web, kind, props{"imageId": f.seed, "instanceType": "t3.micro"}.With(inputs))
	return f
}

// declared runs body in parallel with other tests, before the first deployment.
func declared(t *testing.T, inputs props, body func(t *testing.T, f *fixture)) {
	t.Helper()
	t.Parallel()
	stack.Test(t, realistic, func(t *testing.T, s *stack.Stack) { body(t, declare(t, s, inputs)) })
}

// deployed is declared, after the first deployment.
func deployed(t *testing.T, inputs props, body func(t *testing.T, f *fixture)) {
	t.Helper()
	declared(t, inputs, func(t *testing.T, f *fixture) {
		f.MustUp()
		body(t, f)
	})
}

func (f *fixture) change(changes props) stack.Result {
	f.t.Helper()
	f.Edit(web, changes)
	return f.MustUp()
}

func (f *fixture) image() string { return f.Sim.AddImage(awssim.Image{}) }

// publish plays Image Builder, and returns the new image.
func (f *fixture) publish(makeDefault bool) string {
	image := f.image()
	f.Sim.PublishImage(f.ID(web), image, makeDefault)
	return image
}

// editByHand makes a new default version from the current one, and returns its number.
func (f *fixture) editByHand(data types.RequestLaunchTemplateData) string {
	f.t.Helper()
	out, err := f.Sim.EC2().CreateLaunchTemplateVersion(f.t.Context(), &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: new(f.ID(web)), SourceVersion: new("$Default"), LaunchTemplateData: &data,
	})
	require.NoError(f.t, err)
	number := strconv.FormatInt(*out.LaunchTemplateVersion.VersionNumber, 10)
	f.promoteByHand(number)
	return number
}

func (f *fixture) promoteByHand(number string) {
	f.t.Helper()
	_, err := f.Sim.EC2().ModifyLaunchTemplate(f.t.Context(), &ec2.ModifyLaunchTemplateInput{LaunchTemplateId: new(f.ID(web)), DefaultVersion: &number})
	require.NoError(f.t, err)
}

func (f *fixture) createByHand(name string, data types.RequestLaunchTemplateData, tags ...types.Tag) string {
	f.t.Helper()
	input := &ec2.CreateLaunchTemplateInput{LaunchTemplateName: &name, LaunchTemplateData: &data}
	if len(tags) > 0 {
		input.TagSpecifications = []types.TagSpecification{{ResourceType: types.ResourceTypeLaunchTemplate, Tags: tags}}
	}
	out, err := f.Sim.EC2().CreateLaunchTemplate(f.t.Context(), input)
	require.NoError(f.t, err)
	return *out.LaunchTemplate.LaunchTemplateId
}

func (f *fixture) versions(names ...string) []types.LaunchTemplateVersion {
	f.t.Helper()
	var all []types.LaunchTemplateVersion
	pages := ec2.NewDescribeLaunchTemplateVersionsPaginator(f.Sim.EC2(),
		&ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: new(f.ID(web)), Versions: names})
	for pages.HasMorePages() {
		page, err := pages.NextPage(f.t.Context())
		require.NoError(f.t, err)
		all = append(all, page.LaunchTemplateVersions...)
	}
	return all
}

// live is the data of the default version.
func (f *fixture) live() *types.ResponseLaunchTemplateData {
	return f.versions("$Default")[0].LaunchTemplateData
}

func (f *fixture) numbers() []int {
	var numbers []int
	for _, version := range f.versions() {
		numbers = append(numbers, int(*version.VersionNumber))
	}
	slices.Sort(numbers)
	return numbers
}

func (f *fixture) templates() []types.LaunchTemplate {
	f.t.Helper()
	var all []types.LaunchTemplate
	for pages := ec2.NewDescribeLaunchTemplatesPaginator(f.Sim.EC2(), nil); pages.HasMorePages(); {
		page, err := pages.NextPage(f.t.Context())
		require.NoError(f.t, err)
		all = append(all, page.LaunchTemplates...)
	}
	return all
}

// tags are those of the only template.
func (f *fixture) tags() map[string]string {
	f.t.Helper()
	templates := f.templates()
	require.Len(f.t, templates, 1)
	tags := map[string]string{}
	for _, tag := range templates[0].Tags {
		tags[*tag.Key] = *tag.Value
	}
	return tags
}

// addGroup starts a group of one instance outside the stack.
func (f *fixture) addGroup(name, version string) {
	f.t.Helper()
	_, err := f.Sim.AutoScaling().CreateAutoScalingGroup(f.t.Context(), &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &name, MinSize: new(int32(1)), MaxSize: new(int32(1)), VPCZoneIdentifier: &f.Sim.Subnets()[0],
		LaunchTemplate: &asgtypes.LaunchTemplateSpecification{LaunchTemplateId: new(f.ID(web)), Version: &version},
	})
	require.NoError(f.t, err)
	time.Sleep(5 * time.Minute)
}

// before runs act once, just before the provider's nth call from now.
func (f *fixture) before(n int, act func()) {
	f.Sim.Intercept(func(awssim.Call) *awssim.Fault {
		if n--; n == 0 {
			act()
		}
		return nil
	})
}

// beforeAction runs act just before each of the provider's next calls of the action, so many times.
func (f *fixture) beforeAction(action string, times int, act func()) {
	f.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
		if call.Action == action && times > 0 {
			times--
			act()
		}
		return nil
	})
}

func unknown(result stack.Result, path string) bool {
	return stack.At(result.Outputs[web], path).IsComputed()
}

func previewed(result stack.Result, path string) any {
	return stack.Plain(stack.At(result.Outputs[web], path))
}
