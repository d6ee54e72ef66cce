package launchtemplate_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func TestCreateUpdateAndDestroy(t *testing.T) {
	deployed(t, props{"description": "first"}, func(t *testing.T, f *fixture) {
		id, name := f.ID(web), *f.templates()[0].LaunchTemplateName
		assert.Regexp(t, `^web-[0-9a-f]{7}$`, name)
		assert.Equal(t, map[string]any{"id": id, "name": name, "version": "1"}, f.Output(web, "ref"))
		assert.Equal(t, "arn:aws:ec2:us-east-1:123456789012:launch-template/"+id, f.Text(web, "arn"))
		assert.Equal(t, f.seed, f.Text(web, "currentImageId"))
		assert.NotContains(t, f.tags(), "ec2ops:creating")
		f.RequireQuiet()

		next := f.image()
		assert.Equal(t, []string{"description", "imageId"}, f.change(props{"imageId": next, "description": "second"}).Diffs[web])
		assert.Equal(t, next, *f.live().ImageId)
		assert.Equal(t, "second", *f.versions("2")[0].VersionDescription)
		assert.Equal(t, map[string]any{"id": id, "name": name, "version": "2"}, f.Output(web, "ref"))
		assert.Equal(t, 2, f.Output(web, "defaultVersion"))
		assert.Equal(t, next, f.Text(web, "currentImageId"))
		f.RequireQuiet()

		require.NoError(t, f.Destroy().Err)
		assert.Empty(t, f.templates())
	})
}

func TestRemovedMetadataOptionsAreGoneFromTheNewVersion(t *testing.T) {
	deployed(t, props{"metadataOptions": props{"httpTokens": "required"}}, func(t *testing.T, f *fixture) {
		require.NotNil(t, f.live().MetadataOptions)
		f.change(props{"metadataOptions": nil})
		assert.Nil(t, f.live().MetadataOptions)
	})
}

func TestATagChangeMakesNoVersionAndLeavesRefAlone(t *testing.T) {
	deployed(t, props{"tags": props{"team": "a", "old": "x"}, "preserveImageId": true}, func(t *testing.T, f *fixture) {
		f.publish(true)
		ref := f.Output(web, "ref")
		f.Edit(web, props{"tags": props{"team": "b"}})
		assert.Equal(t, ref, previewed(f.Preview(), "ref"))
		f.MustUp()
		assert.Zero(t, f.Sim.Count(writeVersion))
		assert.Equal(t, ref, f.Output(web, "ref"))
		assert.Subset(t, f.tags(), map[string]string{"team": "b", "CreatedBy": "EC2 Image Builder"})
		assert.NotContains(t, f.tags(), "old")
		f.RequireQuiet()
	})
}

func TestDefaultTagsAreMergedAndTheirChangeIsADiff(t *testing.T) {
	deployed(t, props{"tags": props{"team": "a"}}, func(t *testing.T, f *fixture) {
		f.Config["defaultTags"] = props{"tags": props{"team": "none", "env": "prod"}}
		assert.Equal(t, []string{"tagsAll"}, f.MustUp().Diffs[web])
		assert.Subset(t, f.tags(), map[string]string{"team": "a", "env": "prod"})
		f.RequireQuiet()
		delete(f.Config, "defaultTags")
		f.MustUp()
		assert.NotContains(t, f.tags(), "env")
		assert.Equal(t, []int{1}, f.numbers())
	})
}

func TestPreviewKnowsAllOfRefButAVersionThatMayChange(t *testing.T) {
	declared(t, props{"name": "front"}, func(t *testing.T, f *fixture) {
		first := f.Preview()
		assert.True(t, unknown(first, "ref.id"))
		assert.Equal(t, "front", previewed(first, "ref.name"))
		f.MustUp()

		f.Edit(web, props{"keepVersions": 3, "preserveImageId": true})
		assert.Equal(t, "1", previewed(f.Preview(), "ref.version"))

		f.Edit(web, props{"instanceType": "t3.large"})
		preview := f.Preview()
		assert.True(t, unknown(preview, "ref.version"))
		assert.True(t, unknown(preview, "currentImageId"))
		assert.Equal(t, f.ID(web), previewed(preview, "ref.id"))
		assert.Equal(t, "front", previewed(preview, "ref.name"))
	})
}

func TestUnknownInputsPassAPreview(t *testing.T) {
	late := stack.UnknownInPreview
	declared(t, nil, func(t *testing.T, f *fixture) {
		f.Edit(web, props{
			"imageId": late(f.seed), "instanceType": late("t3.micro"), "userData": late("#!/bin/sh\n"), "keepVersions": late(2),
			"iamInstanceProfile": props{"arn": late("arn:aws:iam::123456789012:instance-profile/web")}, "tags": props{"a": late("b")},
			"networkInterfaces":   []props{{"securityGroups": []any{late("sg-1")}, "subnetId": late("subnet-1")}},
			"tagSpecifications":   []props{{"resourceType": late("instance"), "tags": late(props{"a": "b"})}},
			"blockDeviceMappings": []props{{"deviceName": late("/dev/sdf"), "ebs": props{"volumeSize": late(8), "volumeType": late("gp3")}}},
		})
		preview := f.Preview()
		require.NoError(t, preview.Err)
		assert.Empty(t, preview.Log)
		for _, path := range []string{"name", "ref.name", "currentImageId", "tagsAll", "blockDeviceMappings[0].ebs.volumeSize"} {
			assert.True(t, unknown(preview, path), path)
		}
		f.MustUp()

		preview = f.Preview()
		require.NoError(t, preview.Err)
		assert.Equal(t, stack.Update, preview.Steps[web])
		assert.True(t, unknown(preview, "ref.version"))
		assert.Empty(t, f.MustUp().Changes())
	})
}

func TestDriftIsShownByRefreshAndMendedByUp(t *testing.T) {
	deployed(t, nil, func(t *testing.T, f *fixture) {
		f.editByHand(types.RequestLaunchTemplateData{KeyName: new("debug"), ImageId: new(f.image())})
		assert.Equal(t, []string{"imageId", "keyName"}, f.Refresh().Diffs[web])
		assert.Equal(t, "1", f.Text(web, "ref.version"), "a refresh must not move groups to the drift")
		f.MustUp()
		assert.Nil(t, f.live().KeyName)
		assert.Equal(t, f.seed, *f.live().ImageId)
		assert.Equal(t, "3", f.Text(web, "ref.version"))
		f.RequireQuiet()
	})
}

func TestDriftThatTheProgramAdoptsMovesRefWithoutANewVersion(t *testing.T) {
	deployed(t, nil, func(t *testing.T, f *fixture) {
		f.editByHand(types.RequestLaunchTemplateData{KeyName: new("debug")})
		require.NoError(t, f.Refresh().Err)
		f.change(props{"keyName": "debug"})
		assert.Equal(t, "2", f.Text(web, "ref.version"))
		assert.Equal(t, []int{1, 2}, f.numbers())
		f.RequireQuiet()
	})
}

func TestRevertingAfterARollbackByHandAlsoMovesLatest(t *testing.T) {
	deployed(t, nil, func(t *testing.T, f *fixture) {
		f.change(props{"instanceType": "t3.large"})
		f.promoteByHand("1")
		f.change(props{"instanceType": "t3.micro"})
		assert.EqualValues(t, "t3.micro", f.versions("$Latest")[0].LaunchTemplateData.InstanceType)
	})
}

func TestWithoutUpdateDefaultVersionOnlyLatestAndRefMove(t *testing.T) {
	deployed(t, props{"updateDefaultVersion": false}, func(t *testing.T, f *fixture) {
		f.change(props{"instanceType": "t3.large"})
		assert.EqualValues(t, "t3.micro", f.live().InstanceType)
		assert.Equal(t, "2", f.Text(web, "ref.version"))
		assert.Equal(t, 1, f.Output(web, "defaultVersion"))
		f.RequireQuiet()

		f.change(props{"updateDefaultVersion": nil})
		assert.EqualValues(t, "t3.large", f.live().InstanceType)
		assert.Equal(t, []int{1, 2}, f.numbers())
	})
}

func TestImportIsQuietAndTheTemplateCanThenBeManaged(t *testing.T) {
	for _, by := range []string{"id", "name"} {
		t.Run(by, func(t *testing.T) {
			declared(t, nil, func(t *testing.T, f *fixture) {
				f.Remove(web)
				id := f.createByHand("lt-legacy", types.RequestLaunchTemplateData{
					ImageId: &f.seed, KernelId: new("aki-1"), UserData: new("IyEvYmluL3NoCg=="), SecurityGroupIds: []string{"sg-2", "sg-1"},
				}, types.Tag{Key: new("team"), Value: new("a")})
				imported := f.Import(web, kind, map[string]string{"id": id, "name": "lt-legacy"}[by])
				require.NoError(t, imported.Err)
				assert.Contains(t, imported.Log, "names a kernel")
				assert.Equal(t, id, f.ID(web))
				assert.Equal(t, "#!/bin/sh\n", f.Text(web, "userData"))
				assert.Equal(t, map[string]any{"team": "a"}, f.Output(web, "tags"))
				f.RequireQuiet()

				assert.Equal(t, stack.Update, f.change(props{"name": nil, "keyName": "ops"}).Steps[web])
				assert.Equal(t, "IyEvYmluL3NoCg==", *f.live().UserData)
				require.NoError(t, f.Destroy().Err)
				assert.Empty(t, f.templates())
			})
		})
	}
}

func TestImportOfAnUnknownTemplateFails(t *testing.T) {
	declared(t, nil, func(t *testing.T, f *fixture) {
		require.ErrorContains(t, f.Import("other", kind, "lt-0123456789abcdef0").Err, "does not exist")
	})
}

func TestATemplateDeletedByHandLeavesTheStateOnRefresh(t *testing.T) {
	deployed(t, nil, func(t *testing.T, f *fixture) {
		_, err := f.Sim.EC2().DeleteLaunchTemplate(t.Context(), &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: new(f.ID(web))})
		require.NoError(t, err)
		f.Edit(web, props{"keyName": "ops"})
		require.ErrorContains(t, f.Up().Err, "pulumi refresh")
		assert.Equal(t, stack.Delete, f.Refresh().Steps[web])
		assert.Equal(t, stack.Create, f.MustUp().Steps[web])
	})
}

func TestAnotherRegionOrADeniedReadDoesNotMeanGone(t *testing.T) {
	deployed(t, nil, func(t *testing.T, f *fixture) {
		f.Config["region"] = "eu-west-1"
		require.ErrorContains(t, f.Refresh().Err, "is in region us-east-1")
		require.ErrorContains(t, f.Destroy().Err, "is in region us-east-1")
		f.Config["region"] = awssim.Region
		f.Sim.Deny("ec2:DescribeLaunchTemplates")
		require.ErrorContains(t, f.Refresh().Err, "allow ec2:DescribeLaunchTemplates")
		assert.NotNil(t, f.State(web))
	})
}

func TestReplaceWithUnchangedInputsLeavesANewTemplate(t *testing.T) {
	deployed(t, nil, func(t *testing.T, f *fixture) {
		for range 3 {
			old := f.ID(web)
			f.MustUp(stack.Replacing(web))
			assert.NotEqual(t, old, f.ID(web))
			require.Len(t, f.templates(), 1)
			assert.Equal(t, f.ID(web), *f.templates()[0].LaunchTemplateId)
		}
	})
}

func TestATakenNameSuggestsImportOrDeleteBeforeReplace(t *testing.T) {
	deployed(t, props{"name": "front"}, func(t *testing.T, f *fixture) {
		old := f.ID(web)
		assert.Contains(t, f.Preview(stack.Replacing(web)).Log, "the name is taken")
		err := f.Up(stack.Replacing(web)).Err
		require.ErrorContains(t, err, "pulumi import")
		require.ErrorContains(t, err, "deleteBeforeReplace")
		assert.Equal(t, old, *f.templates()[0].LaunchTemplateId)

		f.MustUp(stack.Replacing(web), stack.DeleteBeforeReplace())
		assert.NotEqual(t, old, f.ID(web))
		assert.Equal(t, stack.Replace, f.change(props{"name": "back"}).Steps[web])
		assert.Len(t, f.templates(), 1)
	})
}
