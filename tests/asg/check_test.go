package asg_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ec2ops/pulumi-ec2ops/tests/stack"
)

func TestBadInputIsRefusedByProperty(t *testing.T) {
	test(t, func(_ *testing.T, f *fleet) {
		refresh := func(rollout props) props { return props{"rollout": rollout.With(props{"strategy": "instanceRefresh"})} }
		for _, c := range []struct {
			inputs           props
			property, reason string
		}{
			{props{"minSize": 3}, "minSize", "above maxSize"},
			{props{"desiredCapacity": 5}, "desiredCapacity", "from 2 to 2"},
			{props{"minSize": -1}, "minSize", "at least 0"},
			{props{"maxSize": 2.5}, "maxSize", "whole number"},
			{props{"maxSize": nil}, "maxSize", "required"},
			{props{"name": "a:b"}, "name", "no space or colon"},
			{props{"launchConfiguration": "old"}, "launchConfiguration", "keep one"},
			{props{"launchTemplate": nil}, "launchTemplate", "set one of"},
			{props{"launchTemplate": f.ref("newest")}, "launchTemplate.version", "$Latest"},
			{props{"healthCheckType": "ALB"}, "healthCheckType", "ELB"},
			{props{"targetGroupArns": []string{"web"}}, "targetGroupArns[0]", "ARN"},
			{props{"targetGroupARNs": []string{f.targetGroup}}, "targetGroupARNs", "write targetGroupArns"},
			{props{"loadBalancers": []string{f.targetGroup}}, "loadBalancers[0]", "targetGroupArns"},
			{props{"availabilityZones": []string{"us-east-1a"}}, "availabilityZones", "remove"},
			{props{"tags": []props{{"key": "ec2ops:rollout", "value": "x"}}}, "tags", "reserved"},
			{props{"rollout": props{"batchSize": 0}}, "rollout.batchSize", "at least 1"},
			{props{"rollout": props{"batchSize": 1, "batchPercent": 10}}, "rollout.batchPercent", "keep one"},
			{props{"rollout": props{"checkpointPercentages": []int{50, 20}}}, "rollout.checkpointPercentages", "ascend"},
			{props{"rollout": props{"strategy": "blue-green"}}, "rollout.strategy", "rolling, instanceRefresh, none"},
			{refresh(props{"replaceInstances": []string{"i-0abc"}}), "rollout.replaceInstances", "rolling"},
			{refresh(props{"instanceTimeoutSeconds": 60}), "rollout.instanceTimeoutSeconds", "an hour"},
			{refresh(props{}).With(props{"launchTemplate": nil, "launchConfiguration": "old"}), "rollout.autoRollback", "false"},
		} {
			f.declare(2, c.inputs)
			f.RequireRefused(c.property, c.reason)
		}
	})
}

func TestInstanceOfAnotherGroupIsRefused(t *testing.T) {
	test(t, func(_ *testing.T, f *fleet) {
		f.start(1, nil)
		for _, name := range []any{"api", nil} {
			f.Declare("api", "RollingAsg", props{
				"name": name, "minSize": 1, "maxSize": 1, "launchTemplate": f.ref("1"), "rollout": props{"replaceInstances": f.ids()},
			})
			f.RequireRefused("rollout.replaceInstances", "belongs to group web")
		}
	})
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(1, props{"launchTemplate": f.ref("$Latest"), "healthCheckType": "ELB"})
		subnets := f.Sim.Subnets()
		f.Edit(web, props{
			"launchTemplate": props{"id": f.template + "\n", "version": "$latest"}, "healthCheckType": "ec2,elb", "minSize": "1",
			"vpcZoneIdentifiers": []string{subnets[2], subnets[0], " " + subnets[1]}, "loadBalancers": []string{}, "placementGroup": "",
		})
		assert.Empty(t, f.Preview().Changes())
		f.Edit(web, props{"launchTemplate": f.ref(1)})
		f.MustUp()
		assert.Equal(t, "1", f.group().Version)
	})
}

func TestUnknownInputsAreNotJudged(t *testing.T) {
	test(t, func(t *testing.T, f *fleet) {
		f.start(2, nil)
		late := stack.UnknownInPreview
		f.Edit(web, props{
			"maxSize": late(4), "healthCheckType": late("ELB"), "targetGroupArns": []any{late(f.targetGroup)},
			"tags":    []props{{"key": late("k"), "value": late("v")}},
			"rollout": props{"batchSize": late(2), "strategy": late("rolling"), "checkpointPercentages": []any{late(10), late(20)}},
		})
		preview := f.Preview()
		assert.NoError(t, preview.Err)
		assert.Equal(t, stack.Update, preview.Steps[web])
		assert.True(t, preview.Outputs[web].Get("tagsAll").IsComputed())
	})
}
