package awssim

import (
	"cmp"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

func init() {
	handle((*region).createLaunchConfiguration)
	handle((*region).deleteLaunchConfiguration)
	handle((*region).describeLaunchConfigurations)
}

type launchConfiguration = types.LaunchConfiguration

func (r *region) findConfiguration(name string) (*launchConfiguration, error) {
	if c := r.configurations.get(name); c != nil {
		return c, nil
	}
	return nil, invalid("Launch configuration name not found - Launch configuration %s not found", name)
}

func (r *region) createLaunchConfiguration(in *autoscaling.CreateLaunchConfigurationInput) (*autoscaling.CreateLaunchConfigurationOutput, error) {
	name := val(in.LaunchConfigurationName)
	_, imageErr := r.findImage(val(in.ImageId))
	switch {
	case in.InstanceId != nil:
		return nil, notModelled("InstanceId")
	case r.configurations.get(name) != nil:
		return nil, refuse("AlreadyExists", "A launch configuration already exists with the name %s", name)
	case imageErr != nil:
		return nil, invalid("AMI cannot be described: %v", imageErr)
	case r.checkProfile(val(in.IamInstanceProfile), false) != nil:
		return nil, invalid("Invalid IamInstanceProfile: %s", *in.IamInstanceProfile)
	}
	c := convert[launchConfiguration](in)
	c.CreatedTime, c.EbsOptimized = r.timestamp(), new(val(in.EbsOptimized))
	c.InstanceMonitoring = cmp.Or(c.InstanceMonitoring, &types.InstanceMonitoring{Enabled: new(true)})
	c.LaunchConfigurationARN = new(r.arn("autoscaling", "launchConfiguration:"+r.newUUID()+":launchConfigurationName/"+name))
	r.configurations.put(name, c)
	return &autoscaling.CreateLaunchConfigurationOutput{}, nil
}

func (r *region) deleteLaunchConfiguration(in *autoscaling.DeleteLaunchConfigurationInput) (*autoscaling.DeleteLaunchConfigurationOutput, error) {
	name := val(in.LaunchConfigurationName)
	if _, err := r.findConfiguration(name); err != nil {
		return nil, err
	}
	for g := range r.groups.all() {
		if val(g.LaunchConfigurationName) == name {
			return nil, refuse("ResourceInUse", "Cannot delete launch configuration %s because it is attached to AutoScalingGroup %s", name, g.name())
		}
	}
	r.configurations.remove(name)
	return &autoscaling.DeleteLaunchConfigurationOutput{}, nil
}

func (r *region) describeLaunchConfigurations(in *autoscaling.DescribeLaunchConfigurationsInput) (*autoscaling.DescribeLaunchConfigurationsOutput, error) {
	found, next, err := page(r, r.configurations.pick(in.LaunchConfigurationNames...), in.NextToken, in.MaxRecords, pageLimits{most: 100, usual: 50})
	return &autoscaling.DescribeLaunchConfigurationsOutput{LaunchConfigurations: each(found, val), NextToken: next}, err
}
