package gates_test

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func (f *fleet) enterStandby(id string) {
	awssim.Must(f.Sim.AutoScaling().EnterStandby(f.t.Context(), &autoscaling.EnterStandbyInput{
		AutoScalingGroupName: new(web), InstanceIds: []string{id}, ShouldDecrementDesiredCapacity: new(false),
	}))
	time.Sleep(5 * time.Minute)
}

func TestEveryEditThatRemovesAnInstanceDrainsIt(t *testing.T) {
	type variant struct {
		removes int
		edit    func(f *fleet)
	}
	with := func(f *fleet, rollout props) { f.declare(2, everyDrain.With(rollout), nil) }
	testEach(t, map[string]variant{
		"a smaller size":   {1, func(f *fleet) { f.declare(1, everyDrain, nil) }},
		"another subnet":   {2, func(f *fleet) { f.Edit(web, props{"vpcZoneIdentifiers": f.Sim.Subnets()[1:2]}) }},
		"triggers":         {2, func(f *fleet) { with(f, props{"triggers": []string{"again"}}) }},
		"replaceInstances": {1, func(f *fleet) { with(f, props{"replaceInstances": f.old[:1], "skipMatching": false}) }},
		"terminateFirst": {2, func(f *fleet) {
			with(f, props{"terminateFirst": true})
			f.ship(good)
		}},
		"a canary that is reverted": {2, func(f *fleet) {
			with(f, props{"holdAtPercent": 50})
			f.ship(good)
			f.succeeds()
			f.revert()
		}},
		"an instance in standby": {3, func(f *fleet) {
			f.enterStandby(f.old[0])
			with(f, props{"standbyInstances": "replace"})
			f.ship(good)
		}},
	}, func(t *testing.T, f *fleet, v variant) {
		f.addWork()
		f.start(2, everyDrain)
		v.edit(f)
		f.succeeds()
		assert.Len(t, f.Sim.Terminations(web), v.removes)
		assert.Len(t, f.Sim.Invocations(drainCommand), v.removes)
		f.assertNoWorkLost()
	})
}

func TestAnInstanceThatJoinsJustAsItHasToGoIsDrained(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.Sim.AddECSCluster(production)
		f.Sim.SetAlarm("errors", false)
		f.start(1, inECS.With(props{"alarms": []string{"errors"}}))
		f.ship(awssim.Behaviour{Guest: awssim.Guest{AgentDelay: 80 * time.Second}})
		f.soon(func() bool { return len(f.launched()) > 0 && f.launched()[0].State == "InService" }, func() { f.Sim.SetAlarm("errors", true) })
		f.fails("alarm errors fired")

		successor := f.launched()[0]
		assert.Greater(t, f.goneAt(successor.ID).Sub(successor.LaunchedAt), 80*time.Second)
		assert.Positive(t, f.Sim.Count("ecs:ListTasks")-1, "beyond the check of the permission")
		f.assertNoWorkLost()
		f.assertCapacityHeld()
	})
}

func TestDrainOfAnInstanceInStandbyIsUndone(t *testing.T) {
	testEach(t, map[string]func(*fleet){
		"at the timeout": func(f *fleet) { f.fails(f.old[0], "of no service") },
		"after a kill": func(f *fleet) {
			standbyDrains := func() bool { return slices.Contains(f.Sim.DrainingInECS(), f.old[0]) }
			require.ErrorIs(f.t, f.up(stack.KillWhen(standbyDrains)).Err, stack.ErrKilled)
			f.Edit(web, props{"rollout": inECS.With(props{"standbyInstances": "skip", "bakeSeconds": 0})})
			f.succeeds()
		},
	}, func(t *testing.T, f *fleet, stop func(*fleet)) {
		f.Sim.AddECSCluster(production)
		f.start(1, inECS.With(props{"standbyInstances": "replace"}))
		f.Sim.RunECSTask(f.old[0], 3*time.Hour)
		f.enterStandby(f.old[0])
		f.ship(good)
		stop(f)
		assert.Contains(t, f.ids(), f.old[0])
		f.assertNoWorkLost()
	})
}

func TestDrainOfAnInstanceThatSomebodyDetachesIsUndone(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.pinTasksToTheFirstImage()
		f.start(1, inECS)
		f.ship(good)
		f.soon(f.isDraining, func() {
			awssim.Must(f.Sim.AutoScaling().DetachInstances(t.Context(), &autoscaling.DetachInstancesInput{
				AutoScalingGroupName: new(web), InstanceIds: f.old, ShouldDecrementDesiredCapacity: new(false),
			}))
		})
		f.succeeds()
		draining := awssim.Must(f.ecs().ListContainerInstances(t.Context(), &ecs.ListContainerInstancesInput{Cluster: new("prod"), Status: "DRAINING"}))
		assert.Empty(t, draining.ContainerInstanceArns)
	})
}

// Tasks do not wait for a lifecycle hook: they are placed as soon as the agent has registered.
func TestInstanceThatALaunchHookHoldsIsDrainedOnTheWayBack(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.Sim.AddECSCluster(production)
		f.start(1, inECS)
		f.Edit(web, props{"lifecycleHooks": []props{{"name": "prepare", "lifecycleTransition": "autoscaling:EC2_INSTANCE_LAUNCHING"}}})
		f.ship(good)
		time.AfterFunc(5*time.Minute, func() { f.Sim.RunECSTask(f.launched()[0].ID, 8*time.Minute) })
		f.fails("lifecycle hook prepare")
		assert.Greater(t, f.goneAt(f.launched()[0].ID).Sub(f.since), 13*time.Minute)
		assert.Equal(t, f.old, f.ids())
		f.assertNoWorkLost()
	})
}

func TestOnDrainTimeoutTerminateWarnsOfEachInstanceThatItCutsOff(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.Sim.AddECSCluster(production)
		f.start(2, inECS.With(props{"batchSize": 2, "drainTimeoutSeconds": 300, "onDrainTimeout": "terminate"}))
		for _, id := range f.old {
			f.Sim.RunECSTask(id, time.Hour)
		}
		image := f.ship(good)
		log := f.succeeds().Log
		for _, id := range f.old {
			assert.Contains(t, log, "terminating "+id+" although its drain has not finished")
			assert.Greater(t, f.goneAt(id).Sub(f.since), 5*time.Minute)
		}
		f.assertRuns(image)
	})
}

// A version that fails its checks may be working on a job all the same.
func TestBadInstanceWhoseDrainFailsStaysAndIsNamed(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.Sim.AddCommand(drainCommand, func(awssim.Host) awssim.Outcome { return awssim.Outcome{ExitCode: 5, Stderr: "unit not loaded"} })
		zones := props{"vpcZoneIdentifiers": f.Sim.Subnets()[:2]}
		f.declare(3, worker, zones)
		f.settle()
		f.ship(bad)
		f.fails("readyCommand", "unit not loaded", "onDrainTimeout")
		assert.Empty(t, f.Sim.Terminations(web))
		assert.Len(t, f.Sim.Invocations(drainCommand), 1, "it ran again, or on a good instance")

		f.declare(3, worker.With(props{"onDrainTimeout": "terminate"}), zones)
		f.succeeds()
		assert.Equal(t, f.old, f.ids())
		f.assertRuns(f.first)
	})
}
