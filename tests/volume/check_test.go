package volume_test

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func TestBadInputIsRefusedInPreviewByProperty(t *testing.T) {
	type refusal struct {
		changes      props
		path, reason string
	}
	each(t, map[string]refusal{
		"root device":           {props{"deviceName": "/dev/xvda"}, "deviceName", "root device"},
		"other root device":     {props{"deviceName": "sda1"}, "deviceName", "root device"},
		"partition":             {props{"deviceName": "/dev/sdf1"}, "deviceName", "such as /dev/sdf"},
		"guest's name":          {props{"deviceName": "/dev/nvme1n1"}, "deviceName", "such as /dev/sdf"},
		"no device":             {props{"deviceName": nil}, "deviceName", "needs a deviceName"},
		"iops on gp2":           {props{"type": "gp2", "iops": 3000}, "iops", "cannot have iops"},
		"too few iops":          {props{"iops": 100}, "iops", "from 3000"},
		"iops beyond the size":  {props{"type": "io1", "iops": 5001}, "iops", "to 5000"},
		"no iops on io2":        {props{"type": "io2"}, "iops", "needs iops"},
		"throughput on io2":     {props{"type": "io2", "iops": 100, "throughput": 200}, "throughput", "use gp3"},
		"throughput above iops": {props{"throughput": 1000}, "throughput", "to 750"},
		"too small for st1":     {props{"type": "st1"}, "size", "from 125"},
		"volumeId with size":    {props{"volumeId": "vol-0123"}, "size", "cannot go with volumeId"},
		"volumeId with delete":  {props{"volumeId": "vol-0123", "onDelete": "delete"}, "onDelete", "cannot go with volumeId"},
		"neither form":          {props{"size": nil}, "size", "or volumeId"},
		"nowhere":               {props{"availabilityZone": nil, "instanceId": nil}, "availabilityZone", "set availabilityZone"},
		"a region for a zone":   {props{"availabilityZone": "us-east-1"}, "availabilityZone", "us-east-1a"},
		"an ARN for an id":      {props{"instanceId": "arn:aws:ec2:us-east-1:123456789012:instance/i-1"}, "instanceId", "such as i-"},
		"key, unencrypted":      {props{"kmsKeyId": "alias/a", "encrypted": false}, "kmsKeyId", "encrypted: false"},
		"multi-attach on gp3":   {props{"multiAttachEnabled": true}, "multiAttachEnabled", "io1 or io2"},
		"doomed but retained":   {props{"deleteOnTermination": true}, "deleteOnTermination", "onDelete: delete"},
		"unknown policy":        {props{"onDelete": "keep"}, "onDelete", "retain, snapshot, delete"},
		"reserved tag":          {props{"tags": props{"ec2ops:claim": "x"}}, "tags", "reserved"},
	}, func(_ *testing.T, w *world, c refusal) {
		w.Declare(data, kind, w.own().With(c.changes))
		w.RequireRefused(c.path, c.reason)
	})
}

func TestAShrinkIsRefusedInPreviewByProperty(t *testing.T) {
	run(t, func(_ *testing.T, w *world) {
		w.deploy(w.own())
		w.Edit(data, props{"size": 50})
		w.RequireRefused("size", "cannot shrink from 100 to 50")
	})
}

func TestValuesAsPeopleTypeThemAreNoChange(t *testing.T) {
	run(t, func(_ *testing.T, w *world) {
		w.deploy(w.own())
		w.Edit(data, props{
			"deviceName": "xvdf", "type": "GP3", "size": "100", "instanceId": w.a + "\n", "availabilityZone": "US-EAST-1A",
			"iops": 3000, "throughput": 125, "onDelete": "Retain", "encrypted": false, "forceDetach": "false", "snapshotId": "", "tags": props{},
		})
		w.RequireQuiet()
	})
}

func TestAnyInputMayBeUnknownInPreview(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		for name, inputs := range map[string]props{
			"borrowed": w.borrowed().With(props{"deviceName": "sdg", "deleteOnTermination": true}),
			"own": w.own().With(props{
				"type": "io2", "iops": 500, "encrypted": true, "kmsKeyId": w.Sim.AddKey(awssim.Key{}), "multiAttachEnabled": true,
				"tags": props{"Name": "data"}, "onDelete": "delete", "deleteOnTermination": true, "allowReplacement": false,
			}),
		} {
			for _, step := range []stack.Step{stack.Create, stack.Update} {
				for key, value := range inputs {
					w.Declare(name, kind, inputs.With(props{key: stack.UnknownInPreview(value)}))
					preview := w.Preview()
					assert.NoError(t, preview.Err, key)
					assert.Equal(t, step, preview.Steps[name], key)
					assert.True(t, preview.Outputs[name].Get(key).IsComputed(), key)
				}
				w.Declare(name, kind, inputs)
				w.MustUp()
			}
		}
	})
}

func TestSecretsStaySecret(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		const marker = "hunter2"
		borrowed := w.borrowed()
		secretID := borrowed["volumeId"].(string)
		w.Declare("borrowed", kind, borrowed.With(props{"volumeId": stack.Secret(secretID), "deviceName": "sdg"}))
		w.Declare(data, kind, w.own().With(props{"kmsKeyId": stack.Secret("alias/" + marker), "tags": props{"token": stack.Secret(marker)}}))
		failed := w.Up()
		requireError(t, failed, "[secret]")
		assert.NotContains(t, failed.Err.Error()+failed.Log, marker)
		assert.NotContains(t, failed.Log, secretID)

		w.Sim.AddKey(awssim.Key{Alias: "alias/" + marker})
		for _, command := range []func(...stack.Option) stack.Result{w.Up, w.Refresh} {
			w.must(command())
			for name, secret := range map[string]string{data: marker, "borrowed": secretID[len("vol-"):]} {
				for _, properties := range []property.Map{w.State(name).Inputs, w.State(name).Outputs} {
					for key, value := range properties.All {
						if !value.Secret() {
							assert.NotContains(t, value.GoString(), secret, key)
						}
					}
				}
			}
		}
	})
}
