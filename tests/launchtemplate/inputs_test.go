package launchtemplate_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

const script = "#!/bin/sh\necho héllo\n"

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestBadInputIsRefusedInPreviewWithTheRemedy(t *testing.T) {
	sizes := props{"vcpuCount": props{"min": 2}, "memoryMib": props{"min": 1024}}
	spot := func(options props) props { return props{"instanceMarketOptions": props{"spotOptions": options}} }
	for i, c := range []struct {
		inputs       props
		path, remedy string
	}{
		{props{"userData": encoded(script)}, "userData", "pass it as userDataBase64"},
		{props{"userData": encoded("\x1f\x8b\x08\x00\x00\x00\xff") + "\n"}, "userData", "pass it as userDataBase64"},
		{props{"userData": "#" + strings.Repeat("é", 8192)}, "userData", "gzip it"},
		{props{"userDataBase64": encoded(strings.Repeat("#", 16385))}, "userDataBase64", "16385 bytes"},
		{props{"userDataBase64": script}, "userDataBase64", "pass plain text as userData"},
		{props{"userData": script, "userDataBase64": encoded(script)}, "userDataBase64", "not both"},
		{props{"name": "a b"}, "name", "letters, digits"},
		{props{"imageId": "/images/web"}, "imageId", "resolve:ssm:"},
		{props{"imageId": nil, "instanceType": nil}, "imageId", "set at least one"},
		{props{"instanceType": "large"}, "instanceType", "such as m7g.large"},
		{props{"keepVersions": 0}, "keepVersions", "at least 1"},
		{props{"description": strings.Repeat("x", 256)}, "description", "shorten it to 255"},
		{props{"tags": props{"ec2ops:owner": "me"}}, "tags", "reserved"},
		{props{"metadataOptions": props{"httpTokens": true}}, "metadataOptions.httpTokens", "optional, required"},
		{props{"metadataOptions": props{"httpPutResponseHopLimit": 0}}, "metadataOptions.httpPutResponseHopLimit", "1 to 64"},
		{props{"iamInstanceProfile": props{"name": "arn:aws:iam::123456789012:role/web"}}, "iamInstanceProfile.arn", "not of a role"},
		{props{"iamInstanceProfile": props{"name": "a", "arn": "b"}}, "iamInstanceProfile", "not both"},
		{props{"vpcSecurityGroupIds": []string{"web"}}, "vpcSecurityGroupIds[0]", "sg-"},
		{props{"vpcSecurityGroupIds": []string{"sg-1"}, "networkInterfaces": []props{{"deviceIndex": 0}}}, "vpcSecurityGroupIds", "move the groups"},
		{props{"blockDeviceMappings": []props{{"deviceName": "sdf"}, {"deviceName": "/dev/sdf"}}}, "blockDeviceMappings[1].deviceName", "twice"},
		{props{"blockDeviceMappings": []props{{"deviceName": "sdf", "noDevice": true, "ebs": props{}}}}, "blockDeviceMappings[0]", "neither"},
		{props{"tagSpecifications": []props{{"resourceType": "image"}}}, "tagSpecifications[0].resourceType", "instance, volume"},
		{spot(props{"validUntil": "tomorrow"}), "instanceMarketOptions.spotOptions.validUntil", "such as 2030"},
		{spot(props{"maxPrice": "$1"}), "instanceMarketOptions.spotOptions.maxPrice", "such as 0.05"},
		{props{"instanceRequirements": sizes}, "instanceRequirements", "not both"},
		{props{"instanceType": nil, "instanceRequirements": sizes.With(props{"vcpuCount": props{"max": 2}})}, "instanceRequirements.vcpuCount.min", "required"},
		{props{"instanceType": nil, "instanceRequirements": sizes.With(props{"acceleratorCount": props{"min": 2, "max": 1}})}, "instanceRequirements.acceleratorCount", "swap"},
	} {
		t.Run(fmt.Sprint(i, " ", c.path), func(t *testing.T) {
			declared(t, c.inputs, func(_ *testing.T, f *fixture) { f.RequireRefused(c.path, c.remedy) })
		})
	}
}

func TestValuesAsPeopleTypeThemMeanTheCleanForm(t *testing.T) {
	const profile = "arn:aws:iam::123456789012:instance-profile/web"
	deployed(t, props{
		"iamInstanceProfile": props{"arn": profile}, "userData": script, "ebsOptimized": true,
		"blockDeviceMappings": []props{{"deviceName": "/dev/sdf", "ebs": props{"volumeType": "gp3", "volumeSize": 8}}},
	}, func(_ *testing.T, f *fixture) {
		f.Edit(web, props{
			"imageId": f.seed + "\n", "instanceType": "T3.Micro", "iamInstanceProfile": props{"name": profile}, "ebsOptimized": "true",
			"userData": nil, "userDataBase64": encoded(script)[:8] + "\n" + encoded(script)[8:] + "\n",
			"blockDeviceMappings": []props{{"deviceName": "sdf", "ebs": props{"volumeType": "GP3", "volumeSize": "8"}}},
		})
		f.RequireQuiet()
	})
}

func TestUserDataArrivesByteForByte(t *testing.T) {
	for name, c := range map[string]struct{ text, warning string }{
		"LF":               {script, ""},
		"CRLF":             {strings.ReplaceAll(script, "\n", "\r\n"), ""},
		"no final newline": {strings.TrimSpace(script), ""},
		"trailing space":   {script + " \t\n\n", ""},
		"exactly 16 KB":    {script + strings.Repeat("#", 16384-len(script)), ""},
		"one word":         {"production12", ""},
		"PowerShell":       {"\n<powershell>\r\nexit\r\n</powershell>", ""},
		"byte order mark":  {"\ufeff" + script, "byte order mark"},
		"leading line":     {"\n" + script, "white space before #!"},
		"lone CR":          {strings.ReplaceAll(script, "\n", "\r"), "carriage return"},
	} {
		t.Run(name, func(t *testing.T) {
			declared(t, props{"userData": c.text}, func(t *testing.T, f *fixture) {
				if log := f.Preview().Log; c.warning == "" {
					assert.Empty(t, log)
				} else {
					assert.Contains(t, log, c.warning)
				}
				f.MustUp()
				assert.Equal(t, encoded(c.text), *f.live().UserData)
				f.RequireQuiet()
			})
		})
	}
}

func TestSecretsStaySecretThroughDriftOutputsAndErrors(t *testing.T) {
	const marker = "hunter2-marker"
	deployed(t, props{
		"userData": stack.Secret("#!/bin/sh\nTOKEN=" + marker), "tags": props{"token": stack.Secret(marker)},
		"blockDeviceMappings": []props{{"deviceName": "/dev/sdf", "ebs": props{"kmsKeyId": stack.Secret(marker)}}},
	}, func(t *testing.T, f *fixture) {
		requireHidden := func(result stack.Result) {
			t.Helper()
			shown := fmt.Sprint(result.Err, result.Log)
			for _, m := range []property.Map{f.State(web).Inputs, f.State(web).Outputs, result.Outputs[web]} {
				for key, value := range m.All {
					if !value.Secret() {
						require.NotContains(t, key, "userData")
						shown += fmt.Sprint(stack.Plain(value))
					}
				}
			}
			require.NotContains(t, shown, marker)
		}
		requireHidden(f.Refresh())
		for _, drifted := range []string{"#!/bin/sh\nOTHER=" + marker, "\xff" + marker} {
			f.editByHand(types.RequestLaunchTemplateData{UserData: new(encoded(drifted))})
			refresh := f.Refresh()
			assert.Equal(t, []string{"userData"}, refresh.Diffs[web])
			requireHidden(refresh)
			requireHidden(f.Preview())
			requireHidden(f.MustUp())
		}

		f.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
			if call.Action != writeVersion {
				return nil
			}
			return &awssim.Fault{Code: "InvalidParameterValue", Message: "bad key " + marker}
		})
		f.Edit(web, larger.With(props{"tags": nil}))
		failed := f.Up()
		require.ErrorContains(t, failed.Err, "bad key [secret]")
		requireHidden(failed)
	})
}

func TestAnImageThatDoesNotExistNeverGetsIntoAVersion(t *testing.T) {
	const typo = "ami-0123456789abcdef0"
	declared(t, props{"imageId": typo}, func(t *testing.T, f *fixture) {
		assert.Contains(t, f.Preview().Log, "warning: checking image "+typo)
		require.ErrorContains(t, f.Up().Err, "does not exist in this region")
		assert.Empty(t, f.templates())

		f.change(props{"imageId": f.seed})
		f.Edit(web, props{"imageId": typo})
		require.ErrorContains(t, f.Up().Err, "is still 1")
		assert.Equal(t, []int{1}, f.numbers())
		f.Edit(web, props{"imageId": f.seed})
		f.RequireQuiet()
	})
}

func TestADisabledImageIsRefusedInPreviewAndAtOnce(t *testing.T) {
	deployed(t, nil, func(t *testing.T, f *fixture) {
		disabled := f.image()
		_, err := f.Sim.EC2().DisableImage(t.Context(), &ec2.DisableImageInput{ImageId: &disabled})
		require.NoError(t, err)
		f.Edit(web, props{"imageId": disabled})
		require.ErrorContains(t, f.Preview().Err, "is in state disabled")
		result := f.Up()
		require.ErrorContains(t, result.Err, "is in state disabled")
		assert.Less(t, result.Took, time.Second)
	})
}

func TestAnSSMImageIsCheckedAndKeptAsWritten(t *testing.T) {
	const reference = "resolve:ssm:/images/web"
	declared(t, props{"imageId": reference}, func(t *testing.T, f *fixture) {
		require.NoError(t, f.Preview().Err, "the same run may write the parameter")
		f.Sim.SetParameter("/images/web", "not an image")
		require.ErrorContains(t, f.Up().Err, "does not hold an AMI id")

		f.Sim.SetParameter("/images/web", f.seed)
		f.MustUp()
		f.Sim.SetParameter("/images/web", f.image())
		f.RequireQuiet()
		f.change(larger.With(preserving))
		f.requireDefault(reference, "t3.large")
	})
}

func TestAWSsWarningsAreShown(t *testing.T) {
	declared(t, props{"blockDeviceMappings": []props{
		{"deviceName": "/dev/sdf", "ebs": props{"volumeType": "st1", "volumeSize": 500, "iops": 3000}},
	}}, func(t *testing.T, f *fixture) {
		const warning = "warning: AWS accepted the version, but launches from it may fail (InvalidParameterCombination: "
		assert.Contains(t, f.MustUp().Log, warning)
		assert.Contains(t, f.change(larger).Log, warning)
	})
}
