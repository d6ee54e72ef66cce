package asg

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/diff"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/stored"
)

// pending is what an update that has not finished may have added to the group. The engine saves
// no state for a killed update, so without it a reverted program would leave those additions
// behind, taking them for somebody else's.
//
// Names can be longer than a tag, so it holds short digests, which the next update matches
// against what the group has.
type pending struct {
	digests []string
	// drains are the locators of the drains that may have been started.
	drains []string
}

const digestLength = 4

func shortDigest(kind, name string) string {
	sum := sha256.Sum256([]byte(kind + ":" + name))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:digestLength]
}

func decodePending(fields stored.Fields) (p pending) {
	for digest := range slices.Chunk([]byte(fields.Get("added")), digestLength) {
		p.digests = append(p.digests, string(digest))
	}
	p.drains = strings.FieldsFunc(fields.Get("drains"), func(r rune) bool { return r == ',' })
	return p
}

// encode leaves out the last digests if they do not all fit.
func (p pending) encode(fields stored.Fields) stored.Fields {
	fields = fields.With("drains", strings.Join(p.drains, ",")).With("added", "-")
	room := (stored.LongestValue - len(fields.Format(formatVersions[pendingKey]))) / digestLength
	if fit := min(len(p.digests), room); fit > 0 {
		return fields.With("added", strings.Join(p.digests[:fit], ""))
	}
	return fields
}

func (p pending) has(kind, name string) bool {
	return slices.Contains(p.digests, shortDigest(kind, name))
}

func (p *pending) add(kind string, names ...string) {
	p.digests = slices.DeleteFunc(p.digests, func(digest string) bool { return len(digest) < digestLength })
	for _, name := range names {
		if !p.has(kind, name) {
			p.digests = append(p.digests, shortDigest(kind, name))
		}
	}
}

func (p pending) matching(kind string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !p.has(kind, name) })
}

// The kinds of what can be pending. They are stored data.
const (
	kindSize          = "size"
	kindPlacement     = "placement"
	kindBalancer      = "balancer"
	kindTrafficSource = "traffic"
	kindHook          = "hook"
	kindProcess       = "process"
	kindSetting       = "setting"
	kindDistribution  = "distribution"
	kindWarmPool      = "warmPool"
	kindTag           = "tag"
	kindMetric        = "metric"
)

var sizeNames = []string{"min", "max", "desired"}

func (p *pending) recordSizes(before, args Args) {
	for i, changed := range []bool{before.MinSize != args.MinSize, before.MaxSize != args.MaxSize, !diff.Equal(before.DesiredCapacity, args.DesiredCapacity)} {
		if changed {
			p.add(kindSize, sizeNames[i])
		}
	}
}

// record adds what the edit adds, the most harmful first.
func (p *pending) record(before, args Args, tagsBefore, tagsAfter map[string]string) {
	p.recordSizes(before, args)
	if !placementOf(before).equal(placementOf(args)) {
		p.add(kindPlacement, "")
	}
	p.add(kindBalancer, without(args.balancers(), before.balancers())...)
	p.add(kindTrafficSource, without(identifiers(args.TrafficSources), identifiers(before.TrafficSources))...)
	p.add(kindHook, without(hookNames(args.LifecycleHooks), hookNames(before.LifecycleHooks))...)
	p.add(kindProcess, without(args.SuspendedProcesses, before.SuspendedProcesses)...)
	p.add(kindSetting, without(fieldsSet(args.Settings), fieldsSet(before.Settings))...)
	p.add(kindDistribution, without(fieldsSet(args.distribution()), fieldsSet(before.distribution()))...)
	if args.WarmPool != nil && before.WarmPool == nil {
		p.add(kindWarmPool, "")
	}
	p.add(kindWarmPool, without(fieldsSet(ptr.Value(args.WarmPool)), fieldsSet(ptr.Value(before.WarmPool)))...)
	for _, hook := range args.LifecycleHooks {
		if old := hookNamed(before.LifecycleHooks, hook.Name); old != nil {
			p.add(kindHook+"/"+hook.Name, without(fieldsSet(hook), fieldsSet(*old))...)
		}
	}
	p.add(kindTag, without(slices.Sorted(maps.Keys(tagsAfter)), slices.Collect(maps.Keys(tagsBefore)))...)
	p.add(kindMetric, without(args.EnabledMetrics, before.EnabledMetrics)...)
}

// withoutSizes is for when the state has them. The next update must not write them again over an autoscaler's.
func (p pending) withoutSizes() pending {
	for _, name := range sizeNames {
		p.digests = without(p.digests, []string{shortDigest(kindSize, name)})
	}
	return p
}

// widen returns the inputs before, as if they had declared what is pending and the group has.
func (p pending) widen(before Args, g *group, defaults Settings) Args {
	before.LoadBalancers = union(before.LoadBalancers, p.matching(kindBalancer, g.LoadBalancerNames))
	before.TargetGroupARNs = union(before.TargetGroupARNs, p.matching(kindBalancer, g.TargetGroupARNs))
	for _, source := range g.trafficSources() {
		if p.has(kindTrafficSource, source.Identifier) {
			before.TrafficSources = append(slices.Clip(before.TrafficSources), source)
		}
	}
	before.SuspendedProcesses = union(before.SuspendedProcesses, p.matching(kindProcess, g.ownSuspended()))
	before.EnabledMetrics = union(before.EnabledMetrics, p.matching(kindMetric, g.metrics()))
	before.Settings = diff.Fill(before.Settings, pendingFields(p, kindSetting, diff.Fill(g.settings(), defaults)))
	if live := g.source(); live.MixedInstancesPolicy != nil && before.MixedInstancesPolicy != nil {
		before.Source = before.clone()
		distribution := diff.Fill(before.distribution(), pendingFields(p, kindDistribution, live.distribution()))
		before.MixedInstancesPolicy.InstancesDistribution = nilIfEmpty(distribution)
	}
	if live := g.warmPool(); live != nil && (before.WarmPool != nil || p.has(kindWarmPool, "")) {
		before.WarmPool = new(diff.Fill(ptr.Value(before.WarmPool), pendingFields(p, kindWarmPool, *live)))
	}
	return before
}

// widenHooks is widen for hooks, which are not part of a group's description.
func (p pending) widenHooks(before, live []AsgLifecycleHook) []AsgLifecycleHook {
	before = slices.Clone(before)
	for _, hook := range live {
		if old := hookNamed(before, hook.Name); old != nil {
			*old = diff.Fill(*old, pendingFields(p, kindHook+"/"+hook.Name, hook))
		} else if p.has(kindHook, hook.Name) {
			before = append(before, hook)
		}
	}
	return before
}

// fieldsSet names the fields of a struct of optional settings that have a value.
func fieldsSet(settings any) (names []string) {
	for field, value := range reflect.ValueOf(settings).Fields() {
		if !value.IsZero() {
			names = append(names, propertyName(field))
		}
	}
	return names
}

// pendingFields returns the settings without those that are not pending.
func pendingFields[T any](p pending, kind string, settings T) T {
	for field, value := range reflect.ValueOf(&settings).Elem().Fields() {
		if !p.has(kind, propertyName(field)) {
			value.SetZero()
		}
	}
	return settings
}

func propertyName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("pulumi"), ",")
	return name
}
