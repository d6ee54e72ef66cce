package awssim

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// Call is one request. A request that the SDK retries is several.
type Call struct {
	At                time.Time
	Action            string // as in IAM: "autoscaling:UpdateAutoScalingGroup"
	Region, AccessKey string
	Input             any    // a pointer to the SDK's input type, not to be modified
	Code              string // the error code, if the call was refused
	Outside           bool
}

// Writes reports whether the action is one that changes something.
func (c Call) Writes() bool {
	service, name, _ := strings.Cut(c.Action, ":")
	return service != "sts" && !strings.HasPrefix(name, "Describe") && !strings.HasPrefix(name, "Get") &&
		!strings.HasPrefix(name, "List")
}

func (s *Sim) record(call Call, refusal *apiError) {
	if refusal != nil {
		call.Code = refusal.code
		if refusal.unsupported {
			s.unsupported = append(s.unsupported, call.Action+": "+refusal.message)
		}
	}
	s.calls = append(s.calls, call)
}

// Calls returns every call so far, in order.
func (s *Sim) Calls() []Call {
	defer s.enter()()
	return slices.Clone(s.calls)
}

// Count returns how many calls of an action were made, Outside ones aside.
func (s *Sim) Count(action string) int {
	defer s.enter()()
	n := 0
	for _, c := range s.calls {
		if c.Action == action && !c.Outside {
			n++
		}
	}
	return n
}

// Unsupported returns the actions, parameters and filters that were asked for and are not modelled.
func (s *Sim) Unsupported() []string {
	defer s.enter()()
	return distinct(s.unsupported)
}

// Sample is a group's size at one moment.
type Sample struct {
	At                time.Time
	Min, Max, Desired int
	// Running counts the instances that are not terminated, the warm pool aside.
	Running int
	// Serving counts those that are InService, whose application is up, and that are registered
	// in every attached balancer that is in use.
	Serving        int
	ServingByImage map[string]int
}

// Why an instance left its group.
const (
	CauseRequested = "requested" // TerminateInstanceInAutoScalingGroup
	CauseScaleIn   = "scale-in"
	CauseRebalance = "rebalance"
	CauseHealth    = "health"
	CauseRefresh   = "refresh"
	CauseDied      = "died" // at launch, reclaimed as Spot, or terminated through EC2
	CauseDelete    = "delete"
)

// Termination is the moment at which an instance began to leave its group.
type Termination struct {
	At                  time.Time
	InstanceID, ImageID string
	Cause               string
	WasServing          bool
}

// journal is what happened under one group name. It outlives the group.
type journal struct {
	samples      []Sample
	terminations []Termination
	activities   []*types.Activity
}

func (s *Sim) journalOf(group string) *journal {
	for r := range s.regions.all() {
		if j := r.journals.get(group); j != nil {
			return j
		}
	}
	return &journal{}
}

// History returns a sample for every change in a group, which may since have been deleted.
func (s *Sim) History(group string) []Sample {
	defer s.enter()()
	return slices.Clone(s.journalOf(group).samples)
}

// Terminations returns the instances that left a group, warm ones aside.
func (s *Sim) Terminations(group string) []Termination {
	defer s.enter()()
	return slices.Clone(s.journalOf(group).terminations)
}

func (g *group) sample() {
	now := Sample{
		At: g.region.now, Min: int(*g.MinSize), Max: int(*g.MaxSize), Desired: g.desired(),
		ServingByImage: map[string]int{},
	}
	for _, m := range g.members {
		if m.state != terminated {
			now.Running++
		}
		if m.serving() {
			now.Serving++
			now.ServingByImage[m.image.id]++
			if m.servingAt.IsZero() {
				m.servingAt = now.At
			}
		}
	}
	if n := len(g.journal.samples); n > 0 {
		last := g.journal.samples[n-1]
		if last.Min == now.Min && last.Max == now.Max && last.Desired == now.Desired &&
			last.Running == now.Running && maps.Equal(last.ServingByImage, now.ServingByImage) {
			return
		}
	}
	g.journal.samples = append(g.journal.samples, now)
}

// recordTermination keeps the first cause: a group also cleans up after an instance that died.
func (m *member) recordTermination(cause string) {
	if m.departed || m.isWarm() {
		return
	}
	m.departed = true
	m.group.journal.terminations = append(m.group.journal.terminations, Termination{
		At: m.region.now, InstanceID: m.id, ImageID: m.image.id, Cause: cause, WasServing: m.serving(),
	})
}

// GroupView is a group as it really is, without lag.
type GroupView struct {
	Min, Max, Desired int
	Suspended         []string
	Tags              map[string]string
	Version           string // as the group holds it: a number or an alias
	Instances, Warm   []InstanceView
}

// InstanceView is a member of a group.
type InstanceView struct {
	ID, ImageID, Zone            string
	State                        string // the lifecycle state, such as InService
	Version, LaunchConfiguration string
	Serving                      bool
	LaunchedAt, ServingAt        time.Time // ServingAt is when it first served, or zero
}

// Group returns the group of that name, if it exists.
func (s *Sim) Group(name string) (GroupView, bool) {
	defer s.enter()()
	for r := range s.regions.all() {
		if g := r.groups.get(name); g != nil {
			return GroupView{
				Min: int(*g.MinSize), Max: int(*g.MaxSize), Desired: g.desired(),
				Suspended: slices.Clone(g.suspended), Tags: g.tagMap(),
				Version:   val(val(g.source().template()).Version),
				Instances: each(g.members, (*member).view), Warm: each(g.warm, (*member).view),
			}, true
		}
	}
	return GroupView{}, false
}

func (m *member) view() InstanceView {
	return InstanceView{
		ID: m.id, ImageID: m.image.id, Zone: m.zone.name, State: string(m.lifecycle),
		Version: m.origin.versionText(), LaunchConfiguration: m.origin.configuration,
		Serving: m.serving(), LaunchedAt: m.launchedAt, ServingAt: m.servingAt,
	}
}
