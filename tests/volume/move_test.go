package volume_test

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func TestTheVolumeFollowsANewInstanceInOneUp(t *testing.T) {
	each(t, forms, func(t *testing.T, w *world, inputs form) {
		id := w.deploy(inputs(w))
		w.requireOn(id, w.a)
		assert.Equal(t, id, w.Text(data, "volumeId"))
		assert.Equal(t, "arn:aws:ec2:us-east-1:123456789012:volume/"+id, w.Text(data, "arn"))
		assert.Equal(t, "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_vol"+id[4:], w.Text(data, "devicePath"))
		w.RequireQuiet()

		w.Edit(data, props{"instanceId": stack.UnknownInPreview(w.b)})
		preview := w.must(w.Preview())
		assert.Equal(t, stack.Update, preview.Steps[data])
		assert.Equal(t, []string{"instanceId"}, preview.Diffs[data])
		assert.Equal(t, id, stack.Plain(preview.Outputs[data].Get("volumeId")))
		assert.Contains(t, preview.Log, "set stopInstanceBeforeDetaching")

		writes := w.watch()
		w.MustUp()
		w.requireOn(id, w.b)
		assert.Equal(t, []string{"DetachVolume", "AttachVolume"}, withoutTagging(writes()))
		assert.Equal(t, "attached", w.Text(data, "attachmentState"))
		w.Edit(data, props{"instanceId": w.b})
		w.RequireQuiet()
	})
}

func TestTheVolumeLeavesAnInstanceThatWasTerminatedFirst(t *testing.T) {
	each(t, map[string]time.Duration{"shutting down": 0, "terminated": time.Minute, "forgotten": 48 * time.Hour},
		func(t *testing.T, w *world, since time.Duration) {
			id := w.deploy(w.own().With(props{"stopInstanceBeforeDetaching": true, "restartAfterDetaching": true}))
			w.Sim.Mount(id)
			w.Sim.KillInstance(w.a)
			time.Sleep(since)
			w.must(w.change(props{"instanceId": w.b}))
			w.requireOn(id, w.b)
			assert.Zero(t, w.Sim.Count("ec2:StopInstances"))
		})
}

func TestAttachAndDetachTakeOnlyAsLongAsAWS(t *testing.T) {
	each(t, map[string]time.Duration{"at once": 0, "in ten seconds": 10 * time.Second}, func(t *testing.T, w *world, takes time.Duration) {
		w.Sim.SetTiming(awssim.Timing{Attach: takes, Detach: takes})
		w.Declare(data, kind, w.own())
		assert.LessOrEqual(t, w.MustUp().Took, takes*6/5)
		assert.LessOrEqual(t, w.must(w.change(props{"instanceId": w.b})).Took, 2*takes*6/5)
		assert.LessOrEqual(t, w.must(w.Destroy()).Took, takes*6/5)
		w.requireInstance(w.b, "running")
	})
}

func TestATargetThatIsNotRunningIsWaitedForOrUsedAsItIs(t *testing.T) {
	each(t, map[string]string{"stopped": "stopped", "pending": "pending", "stopping": "stopping"}, func(t *testing.T, w *world, state string) {
		id := w.deploy(w.borrowed())
		w.Sim.SetTiming(awssim.Timing{Start: 4 * time.Minute, Stop: 4 * time.Minute})
		target := w.Sim.AddInstance(awssim.Instance{State: state})
		time.AfterFunc(3*time.Minute, func() {
			if state != "stopped" {
				assert.Zero(t, w.Sim.Count("ec2:DetachVolume"), "the volume stays in use while the target is not ready")
			}
		})
		w.must(w.change(props{"instanceId": target}))
		w.requireOn(id, target)
		assert.Zero(t, w.Sim.Count("ec2:StartInstances"))
	})
}

func TestATargetThatCannotTakeTheVolumeIsRefusedBeforeAnyDetach(t *testing.T) {
	type refusal struct {
		target awssim.Instance
		reason string
	}
	each(t, map[string]refusal{
		"terminated":    {awssim.Instance{State: "terminated"}, "is terminated"},
		"shutting down": {awssim.Instance{State: "shutting-down"}, "is terminated"},
		"another zone":  {awssim.Instance{Zone: zoneB}, "is in us-east-1b and the volume is in us-east-1a"},
	}, func(t *testing.T, w *world, c refusal) {
		id := w.deploy(w.own())
		target, writes := w.Sim.AddInstance(c.target), w.watch()
		w.Edit(data, props{"instanceId": target})
		requireError(t, w.Preview(), target, c.reason)
		result := w.Up()
		requireError(t, result, target, c.reason)
		assert.Zero(t, result.Took)
		assert.Empty(t, writes())
		w.requireOn(id, w.a)
		assert.Equal(t, w.a, w.Text(data, "instanceId"))
	})
}

func TestAnUnknownTargetIsWaitedForAndThenNamed(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Config["propagationTimeoutSeconds"] = 60
		w.Declare(data, kind, w.own().With(props{"instanceId": "i-0123456789abcdef0"}))
		assert.Contains(t, w.must(w.Preview()).Log, "there is no instance i-0123456789abcdef0")
		result := w.Up()
		requireError(t, result, "there is no instance i-0123456789abcdef0")
		assert.InDelta(t, 60, result.Took.Seconds(), 15)
		assert.Empty(t, w.volumes())
	})
}

func TestADeviceThatAnotherVolumeHoldsIsRefused(t *testing.T) {
	each(t, forms, func(t *testing.T, w *world, inputs form) {
		id, holder := w.deploy(inputs(w)), w.addVolume(ec2.CreateVolumeInput{})
		w.attach(holder, w.b, "/dev/xvdf")
		w.Edit(data, props{"instanceId": w.b})
		assert.Contains(t, w.must(w.Preview()).Log, "is held by "+holder)
		requireError(t, w.Up(), "is held by "+holder)
		w.requireOn(id, w.a)
		w.requireOn(holder, w.b)
	})
}

func TestAFailedAttachPutsTheVolumeBackAndStartsTheInstance(t *testing.T) {
	each(t, forms, func(t *testing.T, w *world, inputs form) {
		id := w.deploy(inputs(w).With(props{"stopInstanceBeforeDetaching": true}))
		w.Sim.Mount(id)
		allow, writes := w.refuseAttachingTo(w.b), w.watch()
		requireError(t, w.change(props{"instanceId": w.b}), "AttachmentLimitExceeded", id+" is back on "+w.a)
		assert.Equal(t, []string{"StopInstances", "DetachVolume", "AttachVolume", "AttachVolume", "StartInstances"}, withoutTagging(writes()))
		w.requireOn(id, w.a)
		w.requireInstance(w.a, "running")
		assert.Equal(t, w.a, w.Text(data, "instanceId"))

		allow()
		w.MustUp()
		w.requireOn(id, w.b)
	})
}

func TestAnAttachmentThatSticksIsCalledOff(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.deploy(w.borrowed())
		w.Sim.SetVolumeFaults(id, awssim.VolumeFaults{Attach: true})
		time.AfterFunc(time.Minute, func() { w.Sim.SetVolumeFaults(id, awssim.VolumeFaults{}) })
		requireError(t, w.change(props{"instanceId": w.b}), "to attach to "+w.b, "is back on "+w.a)
		w.requireOn(id, w.a)
	})
}

func TestAnAttachmentThatExistsIsAdopted(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.addVolume(ec2.CreateVolumeInput{})
		w.attach(id, w.a, device)
		writes := w.watch()
		w.deploy(props{"volumeId": id, "instanceId": w.a, "deviceName": "sdf"})
		assert.Empty(t, writes())
		assert.Equal(t, false, w.Output(data, "owned"))
		w.RequireQuiet()
		w.must(w.Destroy())
		w.requireOn(id)
	})
}

func TestAVolumeIsNeverTakenFromSomebodyElse(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.addVolume(ec2.CreateVolumeInput{})
		w.attach(id, w.b, device)
		w.Declare(data, kind, props{"volumeId": id, "instanceId": w.a, "deviceName": device})
		requireError(t, w.Up(), "is attached to "+w.b)
		assert.Nil(t, w.State(data))
		w.requireOn(id, w.b)
	})
}

func TestTheDeviceAndTheInstanceCanBeChangedAndRemoved(t *testing.T) {
	each(t, forms, func(t *testing.T, w *world, inputs form) {
		id := w.deploy(inputs(w))
		w.must(w.change(props{"deviceName": "/dev/sdg"}))
		assert.Equal(t, "/dev/sdg", *w.volume(id).Attachments[0].Device)
		w.must(w.change(props{"instanceId": nil, "deviceName": nil}))
		w.requireOn(id)
		assert.Equal(t, "detached", w.Text(data, "attachmentState"))
		w.RequireQuiet()
		w.must(w.change(props{"instanceId": w.b, "deviceName": device}))
		w.requireOn(id, w.b)
	})
}

func TestMultiAttachMindsOnlyItsOwnAttachment(t *testing.T) {
	run(t, func(_ *testing.T, w *world) {
		w.Declare(data, kind, w.own().With(props{"type": "io2", "iops": 1000, "multiAttachEnabled": true}))
		w.Declare("second", kind, props{"volumeId": stack.Ref(data, "volumeId"), "instanceId": w.b, "deviceName": device})
		w.must(w.Preview())
		w.MustUp()
		id, stranger, third := w.ID(data), w.Sim.AddInstance(awssim.Instance{}), w.Sim.AddInstance(awssim.Instance{})
		w.attach(id, stranger, device)
		w.requireOn(id, w.a, w.b, stranger)
		w.RequireQuiet()

		w.must(w.change(props{"instanceId": third}))
		w.requireOn(id, third, w.b, stranger)
		w.must(w.Destroy())
		w.requireOn(id, stranger)
	})
}

func TestDeleteOnTerminationFollowsTheVolumeAndCanBeReset(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		id := w.deploy(w.own().With(props{"deleteOnTermination": true, "onDelete": "delete"}))
		flag := func() bool { return *w.volume(id).Attachments[0].DeleteOnTermination }
		assert.True(t, flag())
		w.RequireQuiet()
		w.must(w.change(props{"instanceId": w.b}))
		assert.True(t, flag())
		w.must(w.change(props{"deleteOnTermination": nil}))
		assert.False(t, flag())
		w.RequireQuiet()
	})
}

func TestLostRepliesChangeNothingTwice(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		lost := map[string]bool{}
		w.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
			if !call.Writes() || strings.HasSuffix(call.Action, "Tags") {
				return nil
			}
			if lost[call.Action] = !lost[call.Action]; lost[call.Action] {
				return &awssim.Fault{LoseReply: true}
			}
			return nil
		})
		id := w.deploy(w.own().With(props{"onDelete": "snapshot", "stopInstanceBeforeDetaching": true, "restartAfterDetaching": true}))
		w.must(w.change(props{"instanceId": w.b, "size": 200}))
		w.requireOn(id, w.b)
		assert.EqualValues(t, 200, *w.volume(id).Size)
		w.must(w.Destroy())
		assert.Empty(t, w.volumes())
		require.Len(t, w.snapshots(id, "completed"), 1)
		assert.Empty(t, w.snapshots(id, "pending"))
	})
}
