package launchtemplate_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/provider/launchtemplate"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

// leftOut are the SDK's fields that have no input: the retired ones, and one for AWS's own services.
var leftOut = []string{"ElasticGpuSpecifications", "ElasticInferenceAccelerators", "KernelId", "Operator", "RamDiskId"}

// formats are values for the inputs that do not take just any text.
var formats = map[string]string{
	"instanceType": "m7g.large", "userDataBase64": "H4sIAAAAAAAA/w==", "arn": "arn:aws:iam::123456789012:instance-profile/web",
	"vpcSecurityGroupIds": "sg-1", "securityGroups": "sg-2", "subnetId": "subnet-1", "snapshotId": "snap-1",
	"maxPrice": "0.05", "validUntil": "2030-01-31T00:00:00Z",
}

// Some inputs exclude each other, so it takes three versions to set them all.
var exclusions = [][]string{
	{
		"instanceRequirements", "userDataBase64", "iamInstanceProfile.arn", "networkInterfaces",
		"blockDeviceMappings.virtualName", "blockDeviceMappings.noDevice",
	},
	{"instanceType", "userData", "iamInstanceProfile.name", "vpcSecurityGroupIds", "blockDeviceMappings.ebs",
		"instanceRequirements.excludedInstanceTypes", "instanceRequirements.spotMaxPricePercentageOverLowestPrice"},
	{"instanceType", "userData", "iamInstanceProfile.name", "vpcSecurityGroupIds", "blockDeviceMappings.ebs",
		"instanceRequirements.allowedInstanceTypes", "instanceRequirements.maxSpotPriceAsPercentageOfOptimalOnDemandPrice"},
}

// filler makes a value for every input under a type. No two texts or numbers are the same.
type filler struct {
	without []string
	count   int
}

func (f *filler) value(t reflect.Type, path string) any {
	if values := reflect.New(t).MethodByName("Values"); values.IsValid() {
		return values.Call(nil)[0].Index(0).FieldByName("Value").String()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return f.value(t.Elem(), path)
	case reflect.Slice:
		return []any{f.value(t.Elem(), path)}
	case reflect.Map:
		return map[string]any{"key": path}
	case reflect.Bool:
		return true
	case reflect.Int:
		f.count++
		if strings.HasSuffix(path, "HopLimit") {
			return 64
		}
		return f.count
	case reflect.Float64:
		f.count++
		return float64(f.count) + 0.5
	case reflect.String:
		if text, ok := formats[path[strings.LastIndex(path, ".")+1:]]; ok {
			return text
		}
		return "the " + path
	}
	object := map[string]any{}
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("pulumi"), ",")
		if child := strings.TrimPrefix(path+"."+key, "."); !slices.Contains(f.without, child) {
			object[key] = f.value(field.Type, child)
		}
	}
	return object
}

// markSet records, for each leaf field of an SDK type, whether value sets it.
func markSet(set map[string]bool, path string, t reflect.Type, value reflect.Value) {
	switch {
	case slices.Contains(leftOut, path):
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		item := reflect.Zero(t.Elem())
		if value.Len() > 0 {
			item = value.Index(0)
		}
		markSet(set, path, t.Elem(), item)
	case t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct && t.Elem() != reflect.TypeFor[time.Time]():
		if value.IsNil() {
			value = reflect.New(t.Elem())
		}
		markSet(set, path, t.Elem(), value.Elem())
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				markSet(set, strings.TrimPrefix(path+"."+field.Name, "."), field.Type, value.FieldByIndex(field.Index))
			}
		}
	default:
		set[path] = set[path] || !value.IsZero()
	}
}

func TestEveryFieldOfTheSDKMakesTheRoundTrip(t *testing.T) {
	declared(t, nil, func(t *testing.T, f *fixture) {
		for _, without := range exclusions {
			inputs := (&filler{without: without}).value(reflect.TypeFor[launchtemplate.Data](), "").(map[string]any)
			inputs["imageId"] = f.seed
			f.Declare(web, kind, inputs)
			f.MustUp()
			f.RequireQuiet()

			// An import has nothing to go by but what AWS says.
			other := stack.New(t, f.Sim, "other")
			require.NoError(t, other.Import(web, kind, f.ID(web)).Err)
			read := other.State(web).Inputs.Delete("name", "preserveImageId", "updateDefaultVersion")
			assert.Equal(t, inputs, stack.Plain(property.New(read)))
			other.RequireQuiet()
		}

		set := map[string]bool{}
		for _, call := range f.Sim.Calls() {
			var sent *types.RequestLaunchTemplateData
			switch input := call.Input.(type) {
			case *ec2.CreateLaunchTemplateInput:
				sent = input.LaunchTemplateData
			case *ec2.CreateLaunchTemplateVersionInput:
				sent = input.LaunchTemplateData
			}
			markSet(set, "", reflect.TypeOf(sent), reflect.ValueOf(sent))
		}
		require.Greater(t, len(set), 100)
		maps.DeleteFunc(set, func(_ string, isSet bool) bool { return isSet })
		assert.Empty(t, slices.Sorted(maps.Keys(set)), "fields of the SDK that no input sets; map them, or list them as left out")
	})
}

func TestOrderAndAWSsSpellingAreNoChange(t *testing.T) {
	root, data := props{"deviceName": "/dev/xvda", "ebs": props{"volumeSize": 20}}, props{"deviceName": "/dev/sdf", "virtualName": "ephemeral0"}
	deployed(t, props{
		"vpcSecurityGroupIds": []string{"sg-1", "sg-2"}, "blockDeviceMappings": []props{root, data},
		"instanceMarketOptions": props{"spotOptions": props{"maxPrice": 0.05, "validUntil": "2030-01-31T01:00:00+01:00"}},
	}, func(_ *testing.T, f *fixture) {
		f.editByHand(types.RequestLaunchTemplateData{
			SecurityGroupIds: []string{"sg-2", "sg-1"},
			InstanceMarketOptions: &types.LaunchTemplateInstanceMarketOptionsRequest{SpotOptions: &types.LaunchTemplateSpotMarketOptionsRequest{
				MaxPrice: new("0.050000"), ValidUntil: new(time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)),
			}},
		})
		f.Edit(web, props{
			"blockDeviceMappings": []props{data, root.With(props{"noDevice": false})}, "metadataOptions": props{}, "userData": "",
			"tagSpecifications": []props{{"resourceType": "volume", "tags": props{}}}, "networkInterfaces": []props{},
		})
		f.RequireQuiet()
	})
}
