package asg

import (
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/describe"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
)

const lowestPrice = "lowest-price"

// What AWS has where nothing was set, spelt as the value that resets it.
var (
	distributionDefaults = AsgInstancesDistribution{
		OnDemandAllocationStrategy: new("prioritized"), OnDemandBaseCapacity: new(0), OnDemandPercentageAboveBaseCapacity: new(100),
		SpotAllocationStrategy: new(lowestPrice), SpotInstancePools: new(2), SpotMaxPrice: new(""),
	}
	warmPoolDefaults = AsgWarmPool{
		MinSize: new(0), MaxGroupPreparedCapacity: new(-1), PoolState: new(poolStopped),
		InstanceReusePolicy: &AsgInstanceReusePolicy{ReuseOnScaleIn: new(false)},
	}
	hookDefaults = AsgLifecycleHook{DefaultResult: new(resultAbandon), HeartbeatTimeout: new(3600)}
)

func (r *RollingAsg) settingDefaults() Settings {
	return Settings{
		HealthCheckType: new("EC2"), DefaultCooldown: new(300), DefaultInstanceWarmup: new(-1),
		TerminationPolicies: []string{"Default"}, PlacementGroup: new(""), ProtectFromScaleIn: new(false),
		MaxInstanceLifetime: new(0), CapacityRebalance: new(false),
		InstanceMaintenancePolicy: &AsgInstanceMaintenancePolicy{MinHealthyPercentage: -1, MaxHealthyPercentage: -1},
		ServiceLinkedRoleARN: new(fmt.Sprintf("arn:%s:iam::%s:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling",
			r.AWS.Partition, r.AWS.AccountID)),
	}
}

// rolloutDefaults apply where the program has no rollout block for Check to fill in.
var rolloutDefaults = describe.Defaults[Rollout]()

const defaultCheckpointDelaySeconds = 3600

// options are the rollout inputs with their defaults.
func (x *Args) options() Rollout { return diff.Fill(ptr.Value(x.Rollout), rolloutDefaults) }

func seconds(count *int) time.Duration { return time.Duration(aws.ToInt(count)) * time.Second }
