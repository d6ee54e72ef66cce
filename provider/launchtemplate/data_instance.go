//revive:disable:var-naming Type names are the schema's, which spells them as pulumi-aws does.

package launchtemplate

import (
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/describe"
)

// LaunchTemplateMonitoring is the CloudWatch monitoring of an instance.
type LaunchTemplateMonitoring struct {
	Enabled           *bool    `pulumi:"enabled,optional" doc:"Report metrics every minute, at a charge."`
	MetricCategoryIDs []string `pulumi:"metricCategoryIds,optional" is:"set" doc:"Further categories of metrics to report. They need enabled."`
}

// Annotate implements infer.Annotated.
func (o *LaunchTemplateMonitoring) Annotate(a infer.Annotator) {
	describe.Object(a, o, "The CloudWatch monitoring of an instance.")
}

// LaunchTemplatePlacement is the place of an instance in AWS's hardware.
type LaunchTemplatePlacement struct {
	AvailabilityZone     *string                `pulumi:"availabilityZone,optional" doc:"The zone's name."`
	AvailabilityZoneID   *string                `pulumi:"availabilityZoneId,optional" doc:"The zone's id, in place of its name."`
	GroupName            *string                `pulumi:"groupName,optional" doc:"The placement group's name."`
	GroupID              *string                `pulumi:"groupId,optional" doc:"The placement group's id, in place of its name."`
	PartitionNumber      *int                   `pulumi:"partitionNumber,optional" doc:"The partition, in a partition placement group."`
	Tenancy              *LaunchTemplateTenancy `pulumi:"tenancy,optional" doc:"Whether the hardware is shared with other accounts."`
	HostID               *string                `pulumi:"hostId,optional" doc:"The Dedicated Host."`
	HostResourceGroupARN *string                `pulumi:"hostResourceGroupArn,optional" doc:"The group of Dedicated Hosts to choose from."`
	Affinity             *string                `pulumi:"affinity,optional" doc:"Whether a restarted instance returns to its Dedicated Host: host or default."`
	SpreadDomain         *string                `pulumi:"spreadDomain,optional" doc:"Reserved by AWS."`
}

// Annotate implements infer.Annotated.
func (o *LaunchTemplatePlacement) Annotate(a infer.Annotator) {
	describe.Object(a, o, "The place of an instance in AWS's hardware.")
}

// LaunchTemplateCapacityReservationSpecification is a choice of Capacity Reservations.
type LaunchTemplateCapacityReservationSpecification struct {
	CapacityReservationPreference *LaunchTemplateCapacityReservationPreference `pulumi:"capacityReservationPreference,optional" doc:"Whether to use any reservation that matches."`
	CapacityReservationTarget     *LaunchTemplateCapacityReservationTarget     `pulumi:"capacityReservationTarget,optional" doc:"The reservations to use."`
}

// Annotate implements infer.Annotated.
func (o *LaunchTemplateCapacityReservationSpecification) Annotate(a infer.Annotator) {
	describe.Object(a, o, "A choice of Capacity Reservations.")
}

// LaunchTemplateCapacityReservationTarget is a Capacity Reservation, or a group of them.
type LaunchTemplateCapacityReservationTarget struct {
	CapacityReservationID               *string `pulumi:"capacityReservationId,optional" doc:"The reservation's id."`
	CapacityReservationResourceGroupARN *string `pulumi:"capacityReservationResourceGroupArn,optional" doc:"The ARN of a resource group of reservations."`
}

// Annotate implements infer.Annotated.
func (o *LaunchTemplateCapacityReservationTarget) Annotate(a infer.Annotator) {
	describe.Object(a, o, "A Capacity Reservation, or a group of them.")
}

// LaunchTemplateInstanceMarketOptions is a way to buy instances.
type LaunchTemplateInstanceMarketOptions struct {
	MarketType  *LaunchTemplateMarketType  `pulumi:"marketType,optional" doc:"The market to buy in."`
	SpotOptions *LaunchTemplateSpotOptions `pulumi:"spotOptions,optional" doc:"The terms for Spot instances."`
}

// Annotate implements infer.Annotated.
func (o *LaunchTemplateInstanceMarketOptions) Annotate(a infer.Annotator) {
	describe.Object(a, o, "A way to buy instances.")
}

// LaunchTemplateSpotOptions is the terms of a Spot request.
type LaunchTemplateSpotOptions struct {
	MaxPrice                     *string                             `pulumi:"maxPrice,optional" doc:"The highest price for an hour, in US dollars. Defaults to the On-Demand price."`
	SpotInstanceType             *LaunchTemplateSpotInstanceType     `pulumi:"spotInstanceType,optional" doc:"Whether the request is made again after an interruption."`
	InstanceInterruptionBehavior *LaunchTemplateInterruptionBehavior `pulumi:"instanceInterruptionBehavior,optional" doc:"What an interruption does to the instance."`
	ValidUntil                   *string                             `pulumi:"validUntil,optional" doc:"When a persistent request ends, as an RFC 3339 time."`
	BlockDurationMinutes         *int                                `pulumi:"blockDurationMinutes,optional" doc:"The length of a Spot block, which AWS no longer sells."`
}

// Annotate implements infer.Annotated.
func (o *LaunchTemplateSpotOptions) Annotate(a infer.Annotator) {
	describe.Object(a, o, "The terms of a Spot request.")
}

// LaunchTemplateCpuOptions is the configuration of an instance's CPU.
type LaunchTemplateCpuOptions struct {
	CoreCount            *int                  `pulumi:"coreCount,optional" doc:"The number of cores."`
	ThreadsPerCore       *int                  `pulumi:"threadsPerCore,optional" doc:"The threads on each core. 1 turns multithreading off."`
	AMDSevSnp            *LaunchTemplateToggle `pulumi:"amdSevSnp,optional" doc:"Whether memory is protected by AMD SEV-SNP."`
	NestedVirtualization *LaunchTemplateToggle `pulumi:"nestedVirtualization,optional" doc:"Whether the instance can run a hypervisor."`
}

// Annotate implements infer.Annotated.
func (o *LaunchTemplateCpuOptions) Annotate(a infer.Annotator) {
	describe.Object(a, o, "The configuration of an instance's CPU.")
}

// LaunchTemplateCreditSpecification is the CPU credit setting of a T instance.
type LaunchTemplateCreditSpecification struct {
	CPUCredits *LaunchTemplateCpuCredits `pulumi:"cpuCredits,optional" doc:"What happens when the credits run out."`
}

// Annotate implements infer.Annotated.
func (o *LaunchTemplateCreditSpecification) Annotate(a infer.Annotator) {
	describe.Object(a, o, "The CPU credit setting of a T instance.")
}

// LaunchTemplateEnclaveOptions is the Nitro Enclaves setting of an instance.
type LaunchTemplateEnclaveOptions struct {
	Enabled *bool `pulumi:"enabled,optional" doc:"Let the instance run enclaves. It then cannot hibernate."`
}

// Annotate implements infer.Annotated.
func (o *LaunchTemplateEnclaveOptions) Annotate(a infer.Annotator) {
	describe.Object(a, o, "The Nitro Enclaves setting of an instance.")
}

// LaunchTemplateHibernationOptions is the hibernation setting of an instance.
type LaunchTemplateHibernationOptions struct {
	Configured *bool `pulumi:"configured,optional" doc:"Let the instance hibernate."`
}

// Annotate implements infer.Annotated.
func (o *LaunchTemplateHibernationOptions) Annotate(a infer.Annotator) {
	describe.Object(a, o, "The hibernation setting of an instance.")
}

// LaunchTemplateMaintenanceOptions is the maintenance setting of an instance.
type LaunchTemplateMaintenanceOptions struct {
	AutoRecovery *LaunchTemplateAutoRecovery `pulumi:"autoRecovery,optional" doc:"Whether EC2 moves the instance off failed hardware."`
}

// Annotate implements infer.Annotated.
func (o *LaunchTemplateMaintenanceOptions) Annotate(a infer.Annotator) {
	describe.Object(a, o, "The maintenance setting of an instance.")
}

// LaunchTemplateLicenseSpecification is a license configuration in License Manager.
type LaunchTemplateLicenseSpecification struct {
	LicenseConfigurationARN string `pulumi:"licenseConfigurationArn" doc:"The configuration's ARN."`
}

// Annotate implements infer.Annotated.
func (o *LaunchTemplateLicenseSpecification) Annotate(a infer.Annotator) {
	describe.Object(a, o, "A license configuration in License Manager.")
}
