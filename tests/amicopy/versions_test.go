package amicopy_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

// Template versions are pruned by the same account of a group's needs as images.
func TestEveryNeedOfAGroupKeepsATemplateVersion(t *testing.T) {
	play(t, quick, func(t *testing.T, w *world) {
		w.Declare("template", "ManagedLaunchTemplate", props{"imageId": w.source(), "instanceType": "t3.micro"})
		w.MustUp()
		template := w.ID("template")
		for range 6 {
			w.Sim.PublishImage(template, w.source(), true)
		}
		w.group("running", groupInput{LaunchTemplate: version(template, 1), DesiredCapacity: aws.Int32(1)})
		w.pinnedGroup("warm", template, 2)
		awssim.Must(w.asg.PutWarmPool(t.Context(), &autoscaling.PutWarmPoolInput{AutoScalingGroupName: new("warm"), MaxGroupPreparedCapacity: aws.Int32(1)}))
		w.group("refreshing", groupInput{LaunchTemplate: version(template, 1), DesiredCapacity: aws.Int32(1)})
		time.Sleep(time.Minute)
		awssim.Must(w.asg.SuspendProcesses(t.Context(),
			&autoscaling.SuspendProcessesInput{AutoScalingGroupName: new("refreshing"), ScalingProcesses: []string{"Launch", "Terminate"}}))
		other := w.template("other", w.source())
		for _, group := range []string{"running", "warm", "refreshing"} {
			w.pin(group, other, 1)
		}
		awssim.Must(w.asg.StartInstanceRefresh(t.Context(), &autoscaling.StartInstanceRefreshInput{
			AutoScalingGroupName: new("refreshing"), DesiredConfiguration: &asgtypes.DesiredConfiguration{LaunchTemplate: version(template, 3)},
		}))
		w.setLastGood("running", fmt.Sprintf("v1:%s=4", template))

		w.Edit("template", props{"instanceType": "t3.small", "keepVersions": 1})
		w.MustUp()

		var left []int64
		for _, v := range awssim.Must(w.ec2.DescribeLaunchTemplateVersions(t.Context(),
			&ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &template})).LaunchTemplateVersions {
			left = append(left, *v.VersionNumber)
		}
		assert.ElementsMatch(t, []int64{1, 2, 3, 4, 8}, left)
	})
}
