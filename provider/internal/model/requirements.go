package model

import (
	"reflect"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/check"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/describe"
)

// InstanceRequirements is a choice of instance types by their attributes.
type InstanceRequirements struct {
	VCPUCount                                      IntRange                    `pulumi:"vcpuCount" doc:"The number of vCPUs. Its min is required."`
	MemoryMiB                                      IntRange                    `pulumi:"memoryMib" doc:"The memory, in MiB. Its min is required."`
	MemoryGiBPerVCPU                               *NumberRange                `pulumi:"memoryGibPerVcpu,optional" doc:"The memory for each vCPU, in GiB."`
	CPUManufacturers                               []ProcessorManufacturer     `pulumi:"cpuManufacturers,optional" is:"set" doc:"Who may have made the CPU. Defaults to anybody."`
	InstanceGenerations                            []InstanceGeneration        `pulumi:"instanceGenerations,optional" is:"set" doc:"The generations to choose from. Defaults to all."`
	AllowedInstanceTypes                           []string                    `pulumi:"allowedInstanceTypes,optional" is:"set" doc:"The only types to choose from, with * as a wildcard. Conflicts with excludedInstanceTypes."`
	ExcludedInstanceTypes                          []string                    `pulumi:"excludedInstanceTypes,optional" is:"set" doc:"Types never to choose, with * as a wildcard."`
	BareMetal                                      *Inclusion                  `pulumi:"bareMetal,optional" doc:"Whether to choose bare metal types. AWS excludes them by default."`
	BurstablePerformance                           *Inclusion                  `pulumi:"burstablePerformance,optional" doc:"Whether to choose T types. AWS excludes them by default."`
	LocalStorage                                   *Inclusion                  `pulumi:"localStorage,optional" doc:"Whether to choose types with an instance store. AWS includes them by default."`
	LocalStorageTypes                              []LocalStorageType          `pulumi:"localStorageTypes,optional" is:"set" doc:"The kinds of instance store to accept."`
	TotalLocalStorageGB                            *NumberRange                `pulumi:"totalLocalStorageGb,optional" doc:"The size of the instance store, in GB."`
	BaselineEBSBandwidthMbps                       *IntRange                   `pulumi:"baselineEbsBandwidthMbps,optional" doc:"The sustained bandwidth to EBS, in Mbit/s."`
	BaselinePerformanceFactors                     *BaselinePerformanceFactors `pulumi:"baselinePerformanceFactors,optional" doc:"The least performance to accept."`
	NetworkBandwidthGbps                           *NumberRange                `pulumi:"networkBandwidthGbps,optional" doc:"The sustained network bandwidth, in Gbit/s."`
	NetworkInterfaceCount                          *IntRange                   `pulumi:"networkInterfaceCount,optional" doc:"How many network interfaces the type takes."`
	AcceleratorCount                               *IntRange                   `pulumi:"acceleratorCount,optional" doc:"The number of accelerators. A max of 0 rules them out."`
	AcceleratorManufacturers                       []AcceleratorManufacturer   `pulumi:"acceleratorManufacturers,optional" is:"set" doc:"Who may have made the accelerators."`
	AcceleratorNames                               []AcceleratorName           `pulumi:"acceleratorNames,optional" is:"set" doc:"The accelerator models to accept."`
	AcceleratorTypes                               []AcceleratorType           `pulumi:"acceleratorTypes,optional" is:"set" doc:"The kinds of accelerator to accept."`
	AcceleratorTotalMemoryMiB                      *IntRange                   `pulumi:"acceleratorTotalMemoryMib,optional" doc:"The memory of all accelerators together, in MiB."`
	RequireHibernateSupport                        *bool                       `pulumi:"requireHibernateSupport,optional" doc:"Choose only types that can hibernate."`
	RequireEncryptionInTransit                     *bool                       `pulumi:"requireEncryptionInTransit,optional" doc:"Choose only types that encrypt traffic between instances. Only a launch template takes this; a group's override does not."`
	OnDemandMaxPricePercentageOverLowestPrice      *int                        `pulumi:"onDemandMaxPricePercentageOverLowestPrice,optional" doc:"How much dearer than the cheapest match an On-Demand type may be, in percent."`
	SpotMaxPricePercentageOverLowestPrice          *int                        `pulumi:"spotMaxPricePercentageOverLowestPrice,optional" doc:"How much dearer than the cheapest match a Spot type may be, in percent."`
	MaxSpotPriceAsPercentageOfOptimalOnDemandPrice *int                        `pulumi:"maxSpotPriceAsPercentageOfOptimalOnDemandPrice,optional" doc:"The highest Spot price, in percent of the cheapest match's On-Demand price. Conflicts with spotMaxPricePercentageOverLowestPrice."`
}

// Annotate implements infer.Annotated.
func (o *InstanceRequirements) Annotate(a infer.Annotator) {
	describe.Object(a, o, "A choice of instance types by their attributes.")
}

// Check refuses requirements, found at path, that no instance type could meet or AWS would not take.
func (o *InstanceRequirements) Check(c *check.Checker, path string) {
	if o == nil || !c.Known(path) {
		return
	}
	if o.VCPUCount.Min == nil {
		c.Failf(path+".vcpuCount.min", "%s.vcpuCount.min is required; 0 means no minimum", path)
	}
	if o.MemoryMiB.Min == nil {
		c.Failf(path+".memoryMib.min", "%s.memoryMib.min is required; 0 means no minimum", path)
	}
	if len(o.AllowedInstanceTypes) > 0 && len(o.ExcludedInstanceTypes) > 0 {
		c.Failf(path+".excludedInstanceTypes", "set allowedInstanceTypes or excludedInstanceTypes, not both")
	}
	if o.SpotMaxPricePercentageOverLowestPrice != nil && o.MaxSpotPriceAsPercentageOfOptimalOnDemandPrice != nil {
		c.Failf(path+".spotMaxPricePercentageOverLowestPrice",
			"set spotMaxPricePercentageOverLowestPrice or maxSpotPriceAsPercentageOfOptimalOnDemandPrice, not both")
	}
	fields := reflect.ValueOf(o).Elem()
	for _, field := range describe.Properties(fields.Type()) {
		value := reflect.Indirect(fields.FieldByIndex(field.Index))
		if !value.IsValid() {
			continue
		}
		if bounds, ok := value.Addr().Interface().(interface{ inverted() bool }); ok && bounds.inverted() {
			c.Failf(path+"."+field.Key, "%s.%s has a min above its max; swap them", path, field.Key)
		}
	}
}

// IntRange is a range of whole numbers.
type IntRange struct {
	Min *int `pulumi:"min,optional" doc:"The least value. Absent means no lower bound."`
	Max *int `pulumi:"max,optional" doc:"The greatest value. Absent means no upper bound."`
}

// Annotate implements infer.Annotated.
func (o *IntRange) Annotate(a infer.Annotator) {
	describe.Object(a, o, "A range of whole numbers.")
}

func (o *IntRange) inverted() bool { return o.Min != nil && o.Max != nil && *o.Min > *o.Max }

// NumberRange is a range of numbers.
type NumberRange struct {
	Min *float64 `pulumi:"min,optional" doc:"The least value. Absent means no lower bound."`
	Max *float64 `pulumi:"max,optional" doc:"The greatest value. Absent means no upper bound."`
}

// Annotate implements infer.Annotated.
func (o *NumberRange) Annotate(a infer.Annotator) {
	describe.Object(a, o, "A range of numbers.")
}

func (o *NumberRange) inverted() bool { return o.Min != nil && o.Max != nil && *o.Min > *o.Max }

// BaselinePerformanceFactors is the least performance that an instance type must have.
type BaselinePerformanceFactors struct {
	CPU *ProcessorPerformanceFactor `pulumi:"cpu,optional" doc:"The least CPU performance."`
}

// Annotate implements infer.Annotated.
func (o *BaselinePerformanceFactors) Annotate(a infer.Annotator) {
	describe.Object(a, o, "The least performance that an instance type must have.")
}

// ProcessorPerformanceFactor is a level of CPU performance, given by example.
type ProcessorPerformanceFactor struct {
	References []PerformanceFactorReference `pulumi:"references,optional" doc:"The family to match or beat. AWS takes one."`
}

// Annotate implements infer.Annotated.
func (o *ProcessorPerformanceFactor) Annotate(a infer.Annotator) {
	describe.Object(a, o, "A level of CPU performance, given by example.")
}

// PerformanceFactorReference is an instance family to compare others with.
type PerformanceFactorReference struct {
	InstanceFamily *string `pulumi:"instanceFamily,optional" doc:"The family, such as c6i."`
}

// Annotate implements infer.Annotated.
func (o *PerformanceFactorReference) Annotate(a infer.Annotator) {
	describe.Object(a, o, "An instance family to compare others with.")
}

// Inclusion says whether instance types with some trait may or must be chosen.
type Inclusion string

// Values implements infer.Enum.
func (Inclusion) Values() []infer.EnumValue[Inclusion] {
	return describe.Enum[Inclusion](types.BareMetal("").Values(), "Such types are %s.")
}

// ProcessorManufacturer is a maker of CPUs.
type ProcessorManufacturer string

// Values implements infer.Enum.
func (ProcessorManufacturer) Values() []infer.EnumValue[ProcessorManufacturer] {
	return describe.Enum[ProcessorManufacturer](types.CpuManufacturer("").Values(), "CPUs made by %s.")
}

// InstanceGeneration is the age of an instance type.
type InstanceGeneration string

// Values implements infer.Enum.
func (InstanceGeneration) Values() []infer.EnumValue[InstanceGeneration] {
	return describe.Enum[InstanceGeneration](types.InstanceGeneration("").Values(), "Types of the %s generation.")
}

// LocalStorageType is a kind of instance store.
type LocalStorageType string

// Values implements infer.Enum.
func (LocalStorageType) Values() []infer.EnumValue[LocalStorageType] {
	return describe.Enum[LocalStorageType](types.LocalStorageType("").Values(), "An instance store on %s drives.")
}

// AcceleratorManufacturer is a maker of accelerators.
type AcceleratorManufacturer string

// Values implements infer.Enum.
func (AcceleratorManufacturer) Values() []infer.EnumValue[AcceleratorManufacturer] {
	return describe.Enum[AcceleratorManufacturer](types.AcceleratorManufacturer("").Values(), "Accelerators made by %s.")
}

// AcceleratorName is a model of accelerator.
type AcceleratorName string

// Values implements infer.Enum.
func (AcceleratorName) Values() []infer.EnumValue[AcceleratorName] {
	return describe.Enum[AcceleratorName](types.AcceleratorName("").Values(), "The %s accelerator.")
}

// AcceleratorType is a kind of accelerator.
type AcceleratorType string

// Values implements infer.Enum.
func (AcceleratorType) Values() []infer.EnumValue[AcceleratorType] {
	return describe.Enum[AcceleratorType](types.AcceleratorType("").Values(), "Accelerators of the %s kind.")
}
