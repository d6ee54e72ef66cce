package amicopy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func TestCopiesAcrossRegionsWithAKeyAndTags(t *testing.T) {
	play(t, realistic, func(t *testing.T, w *world) {
		key := w.Sim.AddKey(awssim.Key{})
		w.Config["defaultTags"] = props{"tags": props{"env": "prod"}}
		source := w.Sim.AddImage(awssim.Image{Region: "eu-west-1", Disks: 2})

		id := w.first(everything().With(props{"sourceAmiId": source, "sourceAmiRegion": "eu-west-1", "kmsKeyId": key, "name": "web"}))

		w.requireEverything()
		image := w.image(id)
		assert.Equal(t, types.ImageStateAvailable, image.State)
		assert.Regexp(t, `^web-[0-9a-f]{7}$`, *image.Name)
		assert.Equal(t, *image.Name, w.Text("image", "imageName"))
		assert.Equal(t, "arn:aws:ec2:us-east-1::image/"+id, w.Text("image", "arn"))
		require.Len(t, w.snapshots(), 2)
		for _, snapshot := range w.snapshots() {
			assert.Contains(t, w.Output("image", "snapshotIds"), *snapshot.SnapshotId)
			assert.Equal(t, key, *snapshot.KmsKeyId)
			assert.Subset(t, tagMap(snapshot.Tags), map[string]string{"team": "web", "env": "prod"})
		}
		assert.Zero(t, w.Sim.Count("ec2:CreateTags"), "the tags go into the copy call")
		w.RequireQuiet()
		time.Sleep(400 * day)
		w.RequireQuiet()
		w.touch()
	})
}

func TestRemovingAnInputResetsItAndSparesWhatOthersAdded(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		id := w.first(everything())
		w.tag(id, "scanned", "yes")
		w.permit(id, types.LaunchPermissionModifications{Add: account("111111111111")})
		w.RequireQuiet()

		for input := range everything() {
			w.Edit("image", props{input: nil})
		}
		assert.Equal(t, stack.Update, w.MustUp().Steps["image"])

		image := w.image(id)
		assert.Nil(t, image.Description)
		assert.Nil(t, image.DeprecationTime)
		assert.Equal(t, "disabled", *image.DeregistrationProtection)
		assert.Equal(t, []string{"111111111111"}, w.sharedWith(id))
		assert.Contains(t, w.tags(id), "scanned")
		assert.NotContains(t, w.tags(id), "team")
		w.RequireQuiet()
	})
}

func TestSettingsThatTheProgramNeverDeclaredAreLeftAlone(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		id := w.first(nil)
		awssim.Must(w.ec2.EnableImageDeregistrationProtection(t.Context(), &ec2.EnableImageDeregistrationProtectionInput{ImageId: &id}))
		awssim.Must(w.ec2.EnableImageDeprecation(t.Context(), &ec2.EnableImageDeprecationInput{ImageId: &id, DeprecateAt: new(time.Now().Add(day))}))
		awssim.Must(w.ec2.DisableImage(t.Context(), &ec2.DisableImageInput{ImageId: &id}))
		w.RequireQuiet()

		w.Edit("image", props{"tags": props{"team": "web"}})
		w.MustUp()

		assert.Contains(t, *w.image(id).DeregistrationProtection, "enabled")
		assert.NotNil(t, w.image(id).DeprecationTime)
	})
}

func TestRefreshShowsDriftAndUpMendsIt(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		id := w.first(everything())
		w.tag(id, "team", "other")
		w.permit(id, types.LaunchPermissionModifications{Remove: account(otherAccount)})
		awssim.Must(w.ec2.ModifyImageAttribute(t.Context(), &ec2.ModifyImageAttributeInput{ImageId: &id, Description: &types.AttributeValue{Value: new("x")}}))
		awssim.Must(w.ec2.DisableImageDeprecation(t.Context(), &ec2.DisableImageDeprecationInput{ImageId: &id}))
		awssim.Must(w.ec2.DisableImageDeregistrationProtection(t.Context(), &ec2.DisableImageDeregistrationProtectionInput{ImageId: &id}))

		assert.Equal(t, []string{"deprecationTime", "deregistrationProtection", "description", "launchPermissions", `tags["team"]`},
			w.Refresh().Diffs["image"])
		w.MustUp()

		w.requireEverything()
		w.RequireQuiet()
	})
}

func TestDiffsAreByMeaning(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		key := w.Sim.AddKey(awssim.Key{})
		base := props{"sourceAmiId": w.source(), "kmsKeyId": key, "name": "web", "family": "web", "retention": props{"keepLast": 1}}
		w.first(base)
		for _, c := range []struct {
			change props
			want   stack.Step
		}{
			{props{"sourceAmiId": base["sourceAmiId"].(string) + "\n", "sourceAmiRegion": "US-EAST-1"}, stack.Same},
			{props{"encrypted": "true", "copyImageTags": false, "kmsKeyId": key[strings.LastIndex(key, "/")+1:]}, stack.Same},
			{props{"name": nil, "tags": props{}, "launchPermissions": props{}, "deregistrationProtection": false}, stack.Same},
			{props{"retention": props{"keepLast": "1", "minAgeDays": 0}}, stack.Same},
			{props{"retention": nil}, stack.Update},
			{props{"family": nil}, stack.Update},
			{props{"name": "api"}, stack.Replace},
			{props{"kmsKeyId": nil}, stack.Replace},
			{props{"copyImageTags": true}, stack.Replace},
			{props{"sourceAmiRegion": "eu-west-1"}, stack.Replace},
		} {
			w.Declare("image", kind, base.With(c.change))
			result := w.Preview()
			require.NoError(t, result.Err)
			assert.Equal(t, c.want, result.Steps["image"], "%v", c.change)
		}
	})
}

func TestAChangeOfDefaultTagsIsAnUpdateAndOfCredentialsNothing(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		id := w.first(nil)
		w.Config["accessKey"] = "AKIAROTATED"
		w.RequireQuiet()

		w.Config["defaultTags"] = props{"tags": props{"env": "prod"}}
		assert.Equal(t, []string{"tagsAll"}, w.MustUp().Diffs["image"])
		assert.Equal(t, "prod", w.tags(id)["env"])
		delete(w.Config, "defaultTags")
		w.MustUp()
		assert.NotContains(t, w.tags(id), "env")
	})
}

func TestReplaceWithUnchangedInputsMakesANewImage(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]stack.Option{
		"create first": {stack.Replacing("image")},
		"delete first": {stack.Replacing("image"), stack.DeleteBeforeReplace()},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, quick, func(t *testing.T, w *world) {
				w.first(keepLast(0))
				for range 2 {
					old := w.ID("image")
					w.MustUp(options...)
					assert.NotEqual(t, old, w.ID("image"))
					w.requireOnly(w.ID("image"))
				}
			})
		})
	}
}

func TestAnotherRegionIsReportedAndNothingLeavesTheState(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		id := w.first(keepLast(0))
		w.Config["region"] = "eu-west-1"
		require.ErrorContains(t, w.Refresh().Err, "is in region us-east-1")
		require.ErrorContains(t, w.Destroy().Err, "is in region us-east-1")
		w.Edit("image", props{"description": "new"})
		require.ErrorContains(t, w.Up().Err, "is in region us-east-1")
		assert.Equal(t, id, w.ID("image"))
	})
}

func TestAnImageThatWasDeregisteredLeavesTheState(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		id := w.first(nil)
		awssim.Must(w.ec2.DeregisterImage(t.Context(), &ec2.DeregisterImageInput{ImageId: &id}))
		assert.Equal(t, stack.Delete, w.Refresh().Steps["image"])
	})
}

func TestPreviewKnowsExactlyWhatStays(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		late := stack.UnknownInPreview
		w.declare(props{
			"sourceAmiId": late(w.source()), "kmsKeyId": late(w.Sim.AddKey(awssim.Key{})), "encrypted": late(true),
			"deprecationTime": late(everything()["deprecationTime"]), "retention": props{"keepLast": late(1)}, "family": late("web"),
			"launchPermissions": props{"accountIds": []any{late(otherAccount)}}, "tags": props{"team": late("web")},
		})
		result := w.Preview()
		require.NoError(t, result.Err)
		for _, output := range []string{"imageId", "arn", "imageName", "snapshotIds", "tagsAll", "family"} {
			assert.True(t, result.Outputs["image"].Get(output).IsComputed(), output)
		}

		id := w.first(nil)
		w.Edit("image", props{"description": late("new"), "retention": late(props{"keepLast": 1})})
		result = w.Preview()
		assert.Equal(t, []string{"description", "retention"}, result.Diffs["image"])
		assert.Equal(t, id, stack.Plain(result.Outputs["image"].Get("imageId")))
		assert.False(t, result.Outputs["image"].Get("snapshotIds").HasComputed())
		assert.True(t, result.Outputs["image"].Get("retainedImages").IsComputed())
	})
}

func TestBadInputIsRefusedInPreview(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		for _, c := range []struct {
			inputs       props
			path, reason string
		}{
			{props{"sourceAmiId": "arn:aws:ec2:us-east-1::image/ami-1"}, "sourceAmiId", "such as ami-"},
			{props{"sourceAmiRegion": "us-east-1a"}, "sourceAmiRegion", "such as us-east-1"},
			{props{"kmsKeyId": "alias/web", "encrypted": false}, "encrypted", "set encrypted to true"},
			{props{"kmsKeyId": "arn:aws:kms:eu-west-1:123456789012:key/1"}, "kmsKeyId", "name a key there"},
			{props{"name": "web:1"}, "name", "letters"},
			{props{"family": "web*"}, "family", "letters"},
			{props{"description": strings.Repeat("x", 256)}, "description", "255"},
			{props{"tags": props{"ec2ops:released": "no"}}, "tags", "reserved"},
			{props{"deprecationTime": "next year"}, "deprecationTime", "such as 2030"},
			{props{"launchPermissions": props{"accountIds": []int{12345678901}}}, "launchPermissions.accountIds[0]", "in quotes"},
			{props{"launchPermissions": props{"organizationArns": []string{"o-1"}}}, "launchPermissions.organizationArns[0]", "an ARN"},
			{props{"retention": props{}}, "retention", "set keepLast or minAgeDays"},
			{keepLast(-1), "retention.keepLast", "at least 0"},
		} {
			w.declare(c.inputs)
			w.RequireRefused(c.path, c.reason)
		}
		w.declare(props{"deprecationTime": "1999-01-01T00:00:00Z"})
		require.ErrorContains(t, w.Preview().Err, "within the next ten years")
	})
}

func TestAnUnknownSourceFailsSoonWithTheRemedy(t *testing.T) {
	play(t, realistic, func(t *testing.T, w *world) {
		w.declare(props{"sourceAmiId": w.Sim.AddImage(awssim.Image{Region: "eu-west-1"})})
		result := w.Up()
		require.ErrorContains(t, result.Err, "check sourceAmiId and sourceAmiRegion")
		assert.Less(t, result.Took, time.Minute)
		assert.Nil(t, w.State("image"))
	})
}

func TestSharingUnderTheManagedKeyNamesTheRemedy(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		w.declare(everything().With(props{"encrypted": true}))
		require.ErrorContains(t, w.Up().Err, "set kmsKeyId")
	})
}

func TestSecretsStaySecret(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		const marker = "hush-hush"
		secret := stack.Secret(marker)
		w.first(props{"name": secret, "description": secret, "family": secret, "tags": props{"token": secret}})
		w.next()
		w.RequireQuiet()
		w.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
			if call.Writes() {
				return &awssim.Fault{Code: "InvalidParameterValue", Message: "cannot take " + marker}
			}
			return nil
		})
		w.Edit("image", props{"tags": props{"other": secret}})

		result := w.Up()

		require.ErrorContains(t, result.Err, "cannot take [secret]")
		assert.NotContains(t, result.Log, marker)
		for _, output := range []string{"name", "imageName", "description", "family", "tags", "tagsAll"} {
			assert.True(t, w.State("image").Outputs.Get(output).Secret(), output)
		}
	})
}

func TestImportIsQuiet(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		w.Config["defaultTags"] = props{"tags": props{"env": "prod"}}
		inputs := everything().With(keepLast(1)).With(props{
			"sourceAmiId": w.source(), "kmsKeyId": "alias/web", "copyImageTags": true, "name": "web", "family": "web",
		})
		w.Sim.AddKey(awssim.Key{Alias: "alias/web"})
		id := w.first(inputs)

		other := stack.New(t, w.Sim, "other")
		other.Config = w.Config
		require.NoError(t, other.Import("image", kind, id).Err)
		other.RequireQuiet()

		other.Declare("image", kind, inputs)
		assert.Empty(t, other.MustUp().Changes(), "the program that made the image")
		other.RequireQuiet()
		other.Edit("image", props{"kmsKeyId": "alias/other"})
		assert.Equal(t, stack.Replace, other.Preview().Steps["image"])
	})
}

func TestAnImportedImageOfUnknownSourceIsToldItOnce(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		require.ErrorContains(t, w.Import("image", kind, w.source()).Err, "belongs to account "+otherAccount)
		require.ErrorContains(t, w.Import("image", kind, "ami-0123").Err, "does not exist")
		id := w.Sim.AddImage(awssim.Image{Name: "built by hand", Tags: map[string]string{"os": "linux"}})
		require.NoError(t, w.Import("image", kind, id).Err)
		w.RequireQuiet()

		w.Edit("image", props{"sourceAmiId": w.source()})
		result := w.MustUp()
		assert.Empty(t, result.Changes())
		assert.Contains(t, result.Log, "nothing is copied")
		w.RequireQuiet()

		w.Edit("image", keepLast(0))
		current, _ := w.next()
		w.touch()
		assert.NotEqual(t, id, current)
		w.requireOnly(current)
	})
}
