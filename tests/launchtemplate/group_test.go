package launchtemplate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

const group = "fleet"

func (f *fixture) deployGroup(template any) {
	f.Declare(group, "RollingAsg", props{
		"name": group, "minSize": 1, "maxSize": 2, "vpcZoneIdentifiers": f.Sim.Subnets()[:1], "launchTemplate": template,
	})
	f.MustUp()
}

func (f *fixture) requireGroupRuns(image string) {
	f.t.Helper()
	view, _ := f.Sim.Group(group)
	require.Len(f.t, view.Instances, 1)
	require.Equal(f.t, image, view.Instances[0].ImageID)
}

func TestAGroupOnRefGetsAPublishedImageFromARefreshAndNotFromATag(t *testing.T) {
	declared(t, preserving, func(t *testing.T, f *fixture) {
		f.deployGroup(stack.Ref(web, "ref"))
		published := f.publish(true)
		f.Edit(web, props{"tags": props{"team": "a"}})
		assert.Equal(t, map[string]stack.Step{web: stack.Update}, f.Preview().Changes())
		f.MustUp()
		assert.Empty(t, f.Sim.Terminations(group))

		require.NoError(t, f.Refresh().Err)
		f.MustUp()
		f.requireGroupRuns(published)
	})
}

func TestAGroupOnDefaultGetsAPublishedImageFromAnyUp(t *testing.T) {
	declared(t, preserving, func(t *testing.T, f *fixture) {
		f.deployGroup(props{"id": stack.Ref(web, "launchTemplateId"), "version": "$Default"})
		published := f.publish(true)
		f.MustUp()
		f.requireGroupRuns(published)

		f.Edit(web, larger)
		assert.Regexp(t, `warning: .*\bref\b`, f.Preview().Log, "the preview cannot see the coming version")
	})
}

func TestOneUpReplacesATemplateUnderItsGroup(t *testing.T) {
	declared(t, nil, func(t *testing.T, f *fixture) {
		f.deployGroup(stack.Ref(web, "ref"))
		next := f.image()
		f.change(props{"name": "renamed", "imageId": next})
		f.requireGroupRuns(next)
		assert.Len(t, f.templates(), 1)
		require.NoError(t, f.Destroy().Err)
		assert.Empty(t, f.templates())
	})
}
