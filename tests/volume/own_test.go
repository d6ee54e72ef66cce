package volume_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func (w *world) shape(id string) []any {
	v := w.volume(id)
	return []any{string(v.VolumeType), int(*v.Size), int(aws.ToInt32(v.Iops)), int(aws.ToInt32(v.Throughput))}
}

func TestAVolumeTakesItsZoneFromTheInstanceAndItsSizeFromTheSnapshot(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		snapshot, err := w.ec2.CreateSnapshot(t.Context(), &ec2.CreateSnapshotInput{VolumeId: new(w.addVolume(ec2.CreateVolumeInput{}))})
		require.NoError(t, err)
		instance := w.Sim.AddInstance(awssim.Instance{Zone: zoneB})
		w.Declare(data, kind, props{"snapshotId": *snapshot.SnapshotId, "instanceId": instance, "deviceName": device})
		assert.True(t, w.must(w.Preview()).Outputs[data].Get("size").IsComputed())
		w.MustUp()
		id := w.ID(data)
		w.requireOn(id, instance)
		assert.Equal(t, []any{"gp3", 100, 3000, 125}, w.shape(id))
		assert.Equal(t, snapshot.SnapshotId, w.volume(id).SnapshotId)
		assert.Equal(t, []any{zoneB, 100, true}, []any{w.Output(data, "availabilityZone"), w.Output(data, "size"), w.Output(data, "owned")})
		w.RequireQuiet()
	})
}

func TestSizeTypeAndPerformanceChangeInPlace(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.deploy(w.own())
		for i, step := range []struct {
			changes props
			shape   []any
		}{
			{props{"size": 200, "iops": 6000, "throughput": 500}, []any{"gp3", 200, 6000, 500}},
			{props{"iops": nil}, []any{"gp3", 200, 3000, 500}},
			{props{"type": "io2", "iops": 5000, "throughput": nil}, []any{"io2", 200, 5000, 0}},
			{props{"type": nil, "iops": nil}, []any{"gp3", 200, 3000, 125}},
		} {
			assert.Equal(t, stack.Update, w.must(w.change(step.changes)).Steps[data])
			assert.Equal(t, step.shape, w.shape(id))
			assert.Equal(t, i+1, w.Sim.Count("ec2:ModifyVolume"), "one call a change, made only when EBS can take it")
			w.RequireQuiet()
		}

		requireError(t, w.change(props{"size": 300, "instanceId": w.b}), "four modifications of a volume in 24 hours")
		w.requireOn(id, w.b)
		assert.Equal(t, 200, w.Output(data, "size"))
		time.Sleep(24 * time.Hour)
		w.MustUp()
		assert.EqualValues(t, 300, *w.volume(id).Size)
	})
}

func TestAFailedModificationIsReportedAndTriedAgain(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.deploy(w.own())
		w.Sim.SetVolumeFaults(id, awssim.VolumeFaults{Modify: true})
		requireError(t, w.change(props{"size": 200}), id, "Internal error")
		assert.Equal(t, 100, w.Output(data, "size"))
		w.Sim.SetVolumeFaults(id, awssim.VolumeFaults{})
		w.MustUp()
		assert.EqualValues(t, 200, *w.volume(id).Size)
	})
}

func (w *world) grow(id string) {
	w.byHand(w.ec2.ModifyVolume(w.t.Context(), &ec2.ModifyVolumeInput{VolumeId: &id, Size: aws.Int32(200), Iops: aws.Int32(5000)}))
}

func TestRefreshRecordsGrowthByHand(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.deploy(w.own())
		w.grow(id)
		assert.Equal(t, []string{"size"}, w.must(w.Refresh()).Diffs[data])
		assert.Equal(t, 200, w.Output(data, "size"))
		w.RequireRefused("size", "set size to 200")
		w.Edit(data, props{"size": 200})
		w.RequireQuiet()
	})
}

func TestGrowthByHandNeverGetsAVolumeReplacedOrUndone(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.deploy(w.own().With(props{"allowReplacement": true, "onDelete": "delete"}))
		w.grow(id)
		w.must(w.change(props{"throughput": 250}))
		assert.Equal(t, []any{"gp3", 200, 5000, 250}, w.shape(id))

		w.must(w.Refresh())
		requireError(t, w.Preview(), "set size to 200")
		requireError(t, w.Up(), "set size to 200")
		w.requireOn(id, w.a)
	})
}

func TestABadKeyIsNamedWellBeforeTheTimeout(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Declare(data, kind, w.own().With(props{"kmsKeyId": "alias/misspelt"}))
		result := w.Up()
		requireError(t, result, "alias/misspelt")
		assert.Less(t, result.Took, time.Minute)
		assert.Nil(t, w.State(data))

		key := w.Sim.AddKey(awssim.Key{Alias: "alias/data"})
		w.must(w.change(props{"kmsKeyId": "alias/data"}))
		assert.Equal(t, key, *w.volume(w.ID(data)).KmsKeyId)
		w.RequireQuiet()
	})
}

func TestAKeyThatIsOnlyTooNewIsWaitedFor(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		time.AfterFunc(20*time.Second, func() { w.Sim.AddKey(awssim.Key{Alias: "alias/data"}) })
		w.requireOn(w.deploy(w.own().With(props{"kmsKeyId": "alias/data"})), w.a)
		assert.Len(t, w.volumes(), 1)
	})
}

func TestASlowListingIsNotMistakenForABadKey(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Sim.SetTiming(awssim.Timing{Lag: 150 * time.Second})
		w.requireOn(w.deploy(w.own().With(props{"encrypted": true})), w.a)
		assert.Len(t, w.volumes(), 1)
	})
}

func TestAVolumeThatNeverCameUpIsReplaced(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Declare(data, kind, w.own())
		require.Error(t, w.Up(stack.InterruptAfter(5*time.Second)).Err)
		broken := w.ID(data)
		w.Sim.BreakVolume(broken)
		assert.Equal(t, stack.Replace, w.MustUp().Steps[data])
		w.requireOn(w.ID(data), w.a)
		assert.False(t, w.exists(broken))
	})
}

func TestOnlyDeclaredTagsAreManaged(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Config["defaultTags"] = props{"tags": props{"team": "db"}}
		id := w.deploy(w.own().With(props{"tags": props{"Name": "data", "old": "yes"}}))
		tag := func(key, value string) {
			w.byHand(w.ec2.CreateTags(t.Context(), &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: &key, Value: &value}}}))
		}
		tag("backup", "daily")
		w.RequireQuiet()
		tag("Name", "renamed")
		assert.Equal(t, []string{`tags["Name"]`}, w.must(w.Refresh()).Diffs[data])
		w.must(w.change(props{"tags": props{"Name": "data"}}))

		w.Config["defaultTags"] = props{"tags": props{"team": "storage"}}
		assert.Equal(t, []string{"tagsAll"}, w.MustUp().Diffs[data])
		live := tagMap(w.volume(id).Tags)
		assert.Subset(t, live, map[string]string{"Name": "data", "team": "storage", "backup": "daily"})
		assert.NotContains(t, live, "old")
		assert.Equal(t, map[string]any{"Name": "data", "team": "storage"}, w.Output(data, "tagsAll"))
	})
}
