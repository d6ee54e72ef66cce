package asg

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// observer turns what AWS says into the planner's snapshots, for one loop.
type observer struct {
	*roller
	mode   rollout.Mode
	survey *survey
	// roleOf says what an instance is to this loop.
	roleOf   func(types.Instance) rollout.Role
	setbacks *setbacks

	// seen are all the instances so far, and fresh the new ones at the last look.
	seen  map[string]bool
	fresh []string
	// strays counts the instances that were stale from their launch.
	strays int
	// short says that the last look found launches owed.
	short bool
}

// look reads the group, and what explains a change in it. The balancers are read separately.
func (o *observer) look(ctx context.Context) error {
	g := o.echo
	if o.echo = nil; g == nil {
		var err error
		if g, err = o.get(ctx, o.name); err != nil {
			return err
		}
	}
	if err := o.survey.look(ctx, g); err != nil || o.mode == rollout.Stop {
		return err
	}
	if err := o.noticeArrivals(ctx); err != nil {
		return err
	}

	var fresh []string
	capacity := 0
	for _, instance := range g.Instances {
		if o.placeOf(instance) == rollout.Active {
			capacity += weightOf(instance)
			if o.roleOf(instance) == rollout.New {
				fresh = append(fresh, idOf(instance))
			}
		}
	}
	lost := slices.DeleteFunc(o.fresh, func(id string) bool { return o.retired[id] || slices.Contains(fresh, id) })
	// Launches are owed for a moment after every change. Only a second sighting needs explaining.
	short := capacity < g.sizes().Desired
	explain := len(lost) > 0 || short && o.short
	o.fresh, o.short = fresh, short
	if explain {
		return o.setbacks.read(ctx, lost)
	}
	return nil
}

// noticeArrivals follows an alias or SSM parameter that moves during the rollout. Otherwise
// every successor would look stale, and be replaced in turn, for ever.
func (o *observer) noticeArrivals(ctx context.Context) error {
	firstLook := o.seen == nil
	if firstLook {
		o.seen = map[string]bool{}
	}
	var arrivals []types.Instance
	for _, member := range o.survey.members {
		if id := idOf(member); !o.seen[id] && !o.unlisted(member) {
			o.seen[id] = true
			arrivals = append(arrivals, member)
		}
	}
	stray := func(instance types.Instance) bool {
		return placeOf(instance) != rollout.Leaving && o.survey.stale(instance)
	}
	if firstLook || o.mode != rollout.Forward || !slices.ContainsFunc(arrivals, stray) {
		return nil
	}
	target, err := o.resolve(ctx, o.survey.source, o.AWS.Propagation)
	if err != nil {
		return err
	}
	o.survey.target = target
	for _, instance := range arrivals {
		if stray(instance) {
			o.strays++
		}
	}
	return o.survey.readDetails(ctx)
}

// unlisted reports that an instance cannot be judged until EC2 shows it.
func (o *observer) unlisted(instance types.Instance) bool {
	_, listed := o.survey.details[idOf(instance)]
	return !listed && o.survey.needsDetails()
}

// placeOf allows for Auto Scaling's answers lagging behind our own terminations.
func (o *observer) placeOf(instance types.Instance) rollout.Place {
	if place := placeOf(instance); place == rollout.Warm || !o.retired[idOf(instance)] {
		return place
	}
	return rollout.Leaving
}

// active lists the instances that count towards the desired capacity, in order.
func (o *observer) active(g *group) (ids []string) {
	for _, instance := range g.Instances {
		if o.placeOf(instance) == rollout.Active {
			ids = append(ids, idOf(instance))
		}
	}
	slices.Sort(ids)
	return ids
}

func (o *observer) snapshot(alarms []rollout.Alarm) rollout.Snapshot {
	g := o.survey.group
	snapshot := rollout.Snapshot{
		Now: time.Now(), Sizes: g.sizes(), Zones: slices.Sorted(slices.Values(g.AvailabilityZones)),
		RebalanceSuspended: g.suspends(rebalanceProcess), Alarms: alarms,
	}
	if o.setbacks != nil {
		snapshot.Setbacks = o.setbacks.found
	}
	for _, member := range o.survey.members {
		if retained(member) {
			continue
		}
		instance := rollout.Instance{
			ID: idOf(member), Zone: aws.ToString(member.AvailabilityZone), Role: o.roleOf(member), Place: o.placeOf(member),
			Protected: aws.ToBool(member.ProtectedFromScaleIn), Weight: weightOf(member), Gate: o.gates.first(member),
		}
		if instance.Gate == nil && o.unlisted(member) {
			instance.Gate = &rollout.Gate{Name: "EC2 to list it", Reason: "not found"}
		}
		snapshot.Instances = append(snapshot.Instances, instance)
	}
	return snapshot
}

// awaitsBalancer reports whether a new instance is in service, and not yet known to be healthy
// in the balancers. While none is, they have nothing to say that would end a wait.
func (o *observer) awaitsBalancer() bool {
	return slices.ContainsFunc(o.survey.members, func(instance types.Instance) bool {
		return inService(instance) && o.placeOf(instance) == rollout.Active && o.roleOf(instance) == rollout.New &&
			o.gates.first(instance) != nil
	})
}

func weightOf(instance types.Instance) int {
	weight, _ := strconv.Atoi(aws.ToString(instance.WeightedCapacity))
	return max(weight, 1)
}
