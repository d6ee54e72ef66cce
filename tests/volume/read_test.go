package volume_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func TestADetachByHandShowsInRefreshAndIsMended(t *testing.T) {
	each(t, forms, func(t *testing.T, w *world, inputs form) {
		id := w.deploy(inputs(w))
		w.detach(id)
		assert.Equal(t, []string{"instanceId"}, w.must(w.Refresh()).Diffs[data])
		assert.Equal(t, "detached", w.Text(data, "attachmentState"))
		w.MustUp()
		w.requireOn(id, w.a)
	})
}

func TestAMoveByHandShowsInRefreshAndIsNotUndone(t *testing.T) {
	each(t, forms, func(t *testing.T, w *world, inputs form) {
		id := w.deploy(inputs(w))
		w.detach(id)
		w.attach(id, w.b, device)
		refresh := w.must(w.Refresh())
		assert.Equal(t, stack.Update, refresh.Steps[data])
		assert.Contains(t, refresh.Log, "was moved from "+w.a+" to "+w.b)

		writes := w.watch()
		requireError(t, w.Up(), "is attached to "+w.b)
		w.must(w.change(props{"instanceId": w.b}))
		assert.Empty(t, writes())
		w.RequireQuiet()
	})
}

func (w *world) deleteOnTermination(instance string) {
	w.byHand(w.ec2.ModifyInstanceAttribute(w.t.Context(), &ec2.ModifyInstanceAttributeInput{
		InstanceId: &instance, BlockDeviceMappings: []types.InstanceBlockDeviceMappingSpecification{{
			DeviceName: new(device), Ebs: &types.EbsInstanceBlockDeviceSpecification{DeleteOnTermination: new(true)},
		}},
	}))
}

func TestDeleteOnTerminationSetByHandIsDrift(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.deploy(w.own())
		w.deleteOnTermination(w.a)
		assert.Equal(t, []string{"deleteOnTermination"}, w.must(w.Refresh()).Diffs[data])
		w.MustUp()
		assert.False(t, *w.volume(id).Attachments[0].DeleteOnTermination)
	})
}

func TestAVolumeThatIsGoneIsForgotten(t *testing.T) {
	each(t, forms, func(t *testing.T, w *world, inputs form) {
		id := w.deploy(inputs(w))
		saved := *w.State(data)
		w.detach(id)
		w.byHand(w.ec2.DeleteVolume(t.Context(), &ec2.DeleteVolumeInput{VolumeId: &id}))
		requireError(t, w.change(props{"instanceId": w.b}), "no longer exists", "pulumi refresh")
		w.must(w.Refresh())
		assert.Nil(t, w.State(data))
		w.Restore(saved)
		w.must(w.Destroy())
	})
}

func TestImportIsQuiet(t *testing.T) {
	each(t, map[string]ec2.CreateVolumeInput{
		"gp2":       {},
		"gp3":       {VolumeType: "gp3"},
		"tuned gp3": {VolumeType: "gp3", Iops: aws.Int32(4000), Throughput: aws.Int32(250), Encrypted: new(true)},
		"io2": {VolumeType: "io2", Iops: aws.Int32(3000), MultiAttachEnabled: new(true), TagSpecifications: []types.TagSpecification{
			{ResourceType: "volume", Tags: []types.Tag{{Key: new("Name"), Value: new("data")}}},
		}},
	}, func(t *testing.T, w *world, input ec2.CreateVolumeInput) {
		id := w.addVolume(input)
		w.attach(id, w.a, device)
		w.deleteOnTermination(w.a)
		assert.Contains(t, w.must(w.Import(data, kind, id)).Log, "EC2 will delete "+id)
		assert.Equal(t, []any{true, w.a, "retain"}, []any{w.Output(data, "owned"), w.Output(data, "instanceId"), w.Output(data, "onDelete")})
		w.RequireQuiet()
		w.Edit(data, props{"encrypted": nil, "kmsKeyId": nil, "availabilityZone": nil})
		w.RequireQuiet()
		w.must(w.change(props{"deleteOnTermination": false}))
		assert.False(t, *w.volume(id).Attachments[0].DeleteOnTermination)
		w.must(w.Destroy())
		w.requireOn(id)
	})
}

func TestAnImportedVolumeCanBeReplaced(t *testing.T) {
	run(t, func(_ *testing.T, w *world) {
		old := w.addVolume(ec2.CreateVolumeInput{})
		w.attach(old, w.a, device)
		w.must(w.Import(data, kind, old))
		w.must(w.change(props{"kmsKeyId": w.Sim.AddKey(awssim.Key{}), "allowReplacement": true}))
		w.requireOn(w.ID(data), w.a)
		w.requireOn(old)
	})
}

func TestAnAttachmentIsImportedByTerraformsID(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.addVolume(ec2.CreateVolumeInput{})
		w.attach(id, w.a, device)
		requireError(t, w.Import(data, kind, device+":"+id+":"+w.b), "is not attached to "+w.b)
		requireError(t, w.Import(data, kind, id+":"+w.a), "/dev/sdf:vol-...:i-...")
		requireError(t, w.Import(data, kind, "vol-0123456789abcdef0"), "does not exist")
		requireError(t, w.Import(data, kind, *w.instance(w.a).BlockDeviceMappings[0].Ebs.VolumeId), "root volume")

		w.must(w.Import(data, kind, device+":"+id+":"+w.a))
		assert.Equal(t, false, w.Output(data, "owned"))
		w.RequireQuiet()
		w.must(w.change(props{"instanceId": w.b}))
		w.requireOn(id, w.b)
		assert.Empty(t, w.volume(id).Tags)
	})
}

func TestAnotherRegionOrAccountDoesNotMeanThatTheVolumeIsGone(t *testing.T) {
	each(t, map[string]props{"region": {"region": "eu-west-1"}, "account": {"accessKey": "AKIAOTHER"}}, func(t *testing.T, w *world, config props) {
		w.Sim.AddCredentials("AKIAOTHER", "210987654321")
		id := w.deploy(w.own())
		w.Config = w.Config.With(config)
		assert.Empty(t, w.must(w.Preview()).Changes())
		requireError(t, w.Refresh(), "nothing was changed")
		requireError(t, w.change(props{"size": 200}), "nothing was changed")
		requireError(t, w.Destroy(), "nothing was changed")
		assert.Equal(t, id, w.ID(data))
	})
}
