package volume_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func TestAVolumeSurvivesDestroyAndComesBackByImport(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.deploy(w.own())
		w.must(w.change(props{"instanceId": w.b}))
		assert.Contains(t, w.must(w.Destroy()).Log, "pulumi import ec2ops:index:DetachableVolume data "+id)
		w.requireOn(id)

		w.must(w.Import(data, kind, id))
		w.RequireQuiet()
		w.Declare(data, kind, w.own().With(props{"onDelete": "delete"}))
		assert.Equal(t, stack.Update, w.MustUp().Steps[data])
		w.requireOn(id, w.a)
		w.must(w.Destroy())
		assert.False(t, w.exists(id))
	})
}

func TestARetainedVolumeIsNotTouchedByANewResourceOfTheSameName(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		retained := w.deploy(w.own())
		w.must(w.Destroy())
		assert.NotEqual(t, retained, w.deploy(w.own().With(props{"onDelete": "delete"})))
		w.must(w.Destroy())
		w.requireOn(retained)
		assert.Len(t, w.volumes(), 1)
	})
}

func TestOnDeleteSnapshotDeletesOnlyAfterTheSnapshotHasCompleted(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.deploy(w.own().With(props{"onDelete": "snapshot", "tags": props{"Name": "data"}}))
		w.Sim.SetVolumeFaults(id, awssim.VolumeFaults{Snapshot: true})
		requireError(t, w.Destroy(), "state error", "was not deleted")
		w.requireOn(id)

		w.Sim.SetVolumeFaults(id, awssim.VolumeFaults{})
		require.Error(t, w.Destroy(stack.Timeout(time.Minute)).Err)
		w.requireOn(id)

		result := w.must(w.Destroy())
		assert.False(t, w.exists(id))
		snapshots := w.snapshots(id, "completed")
		require.Len(t, snapshots, 1)
		assert.Equal(t, "data", tagMap(snapshots[0].Tags)["Name"])
		assert.Contains(t, result.Log, "info: snapshot "+*snapshots[0].SnapshotId)
	})
}

func TestTheSnapshotOfAnAbandonedDestroyIsNotTrustedLater(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.deploy(w.own().With(props{"onDelete": "snapshot"}))
		require.ErrorIs(t, w.Destroy(stack.KillWhen(w.after("CreateSnapshot"))).Err, stack.ErrKilled)
		w.MustUp()
		w.requireOn(id, w.a)
		time.Sleep(time.Hour)
		w.must(w.Destroy())
		assert.Len(t, w.snapshots(id, "completed"), 2)
	})
}

func TestSkipDestroyIsAnUpdateOfStateAndLeavesEverything(t *testing.T) {
	each(t, map[string]form{
		"borrowed": (*world).borrowed,
		"own":      func(w *world) props { return w.own().With(props{"onDelete": "delete"}) },
	}, func(t *testing.T, w *world, inputs form) {
		id := w.deploy(inputs(w))
		result := w.must(w.change(props{"skipDestroy": true}))
		assert.Equal(t, stack.Update, result.Steps[data])
		assert.Zero(t, result.Calls)
		w.must(w.Destroy())
		w.requireOn(id, w.a)

		w.Declare(data, kind, w.own())
		requireError(t, w.Up(), "is held by "+id, "pulumi import")
	})
}

func TestAVolumeThatSomebodyElseAttachedIsNotDeleted(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.deploy(w.own().With(props{"onDelete": "delete"}))
		w.detach(id)
		w.attach(id, w.b, device)
		w.must(w.Refresh())
		requireError(t, w.Destroy(), "was not deleted", w.b)
		w.requireOn(id, w.b)
	})
}

func TestInDoubtTheVolumeIsKept(t *testing.T) {
	each(t, map[string]types.Tag{
		"a newer claim":        {Key: new("ec2ops:claim"), Value: new("v1:newer")},
		"an unreadable policy": {Key: new("ec2ops:on-delete"), Value: new("v2:delete")},
	}, func(t *testing.T, w *world, tag types.Tag) {
		id := w.deploy(w.own().With(props{"onDelete": "delete"}))
		w.byHand(w.ec2.CreateTags(t.Context(), &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{tag}}))
		allow := w.Sim.Deny("ec2:DescribeVolumes")
		requireError(t, w.Destroy(), "allow ec2:DescribeVolumes")
		requireError(t, w.Refresh(), "allow ec2:DescribeVolumes")
		allow()
		w.must(w.Destroy())
		assert.True(t, w.exists(id))
	})
}

func TestAVolumeThatWasImportedUnderAnotherNameOutlivesItsOldResource(t *testing.T) {
	run(t, func(_ *testing.T, w *world) {
		id := w.deploy(w.own().With(props{"onDelete": "delete"}))
		w.must(w.Import("renamed", kind, id))
		w.Remove(data)
		w.MustUp()
		w.requireOn(id, w.a)
	})
}
