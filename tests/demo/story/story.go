// Package story is what happens to examples/demo: `make demo` plays it on a terminal, and tests/cli
// under pulumitest. Each step's claims are checked against the simulator, not against Pulumi's output.
package story

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/cmd/ec2ops-sim/rehearsal"
	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

const (
	// Group is the name of the program's group.
	Group = "web"
	// Base is its size.
	Base = 4

	speed      = 60
	profile    = "web"
	profileLag = 5 * time.Second
)

// Step is one run of Pulumi.
type Step struct {
	// Title labels the step in the chart, and Narration introduces it.
	Title, Narration string
	// Config is what changes in the stack's config first.
	Config map[string]string
	// Destroy runs `pulumi destroy` in place of `pulumi up`.
	Destroy bool
	// Fails is set where the update has to fail.
	Fails bool

	// Before is what happens in AWS ahead of the run.
	Before func(context.Context) error
	// Check says what the simulator recorded, or fails if that is not what was promised.
	Check func(context.Context) (string, error)
}

// Story is a simulated account, and what the steps have seen in it so far.
type Story struct {
	Sim *rehearsal.Account
	// Config is the stack's config at the start, by path.
	Config map[string]string

	releases  [4]string // the source images, of which the third is bad
	published string    // the image that another tool gives to the batch template
	databases [2]string
	copies    []string // the images that the group has served from, oldest first
	volume    string
	canary    awssim.InstanceView
	settled   int // where in the group's history the first step ended
	before    work
}

// New makes the account. Its pace lets a person follow a rollout.
func New() *Story {
	sim := rehearsal.New(rehearsal.Settings{Speed: speed})
	s := &Story{
		Sim:       sim,
		releases:  [4]string{rehearsal.GoodImage, rehearsal.NextImage, rehearsal.UnhealthyImage, sim.AddImage(awssim.Image{Name: "web-4"})},
		published: sim.AddImage(awssim.Image{Name: "batch-2"}),
		databases: [2]string{sim.AddInstance(awssim.Instance{}), sim.AddInstance(awssim.Instance{})},
	}
	s.Config = map[string]string{
		"sourceAmiId": s.releases[0], "batchSeedAmiId": sim.AddImage(awssim.Image{Name: "batch-1"}),
		"subnetIds[0]": sim.Subnets()[0], "subnetIds[1]": sim.Subnets()[1], "targetGroupArn": sim.TargetGroup,
		"instanceProfile": profile, "rollout.instanceTimeoutSeconds": "60", "databaseInstanceId": s.databases[0],
	}
	return s
}

// Steps returns the steps, which are to be played once and in order.
func (s *Story) Steps() []Step {
	return []Step{{
		Title:     "create",
		Narration: "The first up. The instance profile is so new that Auto Scaling refuses it; the provider waits that out.",
		Before:    s.delayProfile,
		Check:     s.checkCreated,
	}, {
		Title:     "new AMI",
		Narration: "A new AMI rolls through the four instances. An old one goes only once a new one is healthy, and the old image stays.",
		Config:    map[string]string{"sourceAmiId": s.releases[1]},
		Check:     s.checkRolled,
	}, {
		Title: "edit",
		Narration: fmt.Sprintf("Another tool, such as Image Builder, has published %s to the batch template. "+
			"An unrelated edit follows, and that image survives it.", s.published),
		Config: map[string]string{"batchInstanceType": "t3.large"},
		Before: s.publish,
		Check:  s.checkPreserved,
	}, {
		Title:     "volume",
		Narration: "The database has a new instance. Its volume, still mounted on the old one, follows in one up.",
		Config:    map[string]string{"databaseInstanceId": s.databases[1]},
		Before:    s.mount,
		Check:     s.checkMoved,
	}, {
		Title:     "bad AMI",
		Narration: "The next AMI boots, but fails the load balancer's check. This update has to fail, at no cost in capacity.",
		Config:    map[string]string{"sourceAmiId": s.releases[2]},
		Fails:     true,
		Check:     s.checkRolledBack,
	}, {
		Title:     "revert",
		Narration: "The program goes back to the AMI before. Its copy was kept and the instances run it, so there is nothing to wait for.",
		Config:    map[string]string{"sourceAmiId": s.releases[1]},
		Before:    s.count,
		Check:     s.checkReverted,
	}, {
		Title:     "hold",
		Narration: "The fix goes out as a canary. The update replaces a quarter of the group, and ends. A person or a pipeline decides the rest.",
		Config:    map[string]string{"sourceAmiId": s.releases[3], "rollout.holdAtPercent": "25"},
		Check:     s.checkHeld,
	}, {
		Title:     "abandon",
		Narration: "The decision is no. The program goes back, and the three old instances are left alone.",
		Config:    map[string]string{"sourceAmiId": s.releases[1]},
		Before:    s.count,
		Check:     s.checkAbandoned,
	}, {
		Title:     "destroy",
		Narration: "Destroy removes the fleet, and keeps the volume and the images.",
		Destroy:   true,
		Before:    s.mount,
		Check:     s.checkDestroyed,
	}}
}

// Arguments are those of the step's Pulumi command.
func (step Step) Arguments() []string {
	if step.Destroy {
		return []string{"destroy", "--yes", "--skip-preview", "--remove"}
	}
	args := []string{"up", "--yes"}
	if len(step.Config) > 0 {
		args = append(args, "--config-path")
	}
	for _, key := range slices.Sorted(maps.Keys(step.Config)) {
		args = append(args, "--config", key+"="+step.Config[key])
	}
	return args
}

// Play takes one step. run runs Pulumi for it, and returns its failure.
func (step Step) Play(ctx context.Context, run func() error) (finding string, err error) {
	if step.Before != nil {
		if err := step.Before(ctx); err != nil {
			return "", err
		}
	}
	switch err := run(); {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil && !step.Fails:
		return "", fmt.Errorf("step %q failed: %w", step.Title, err)
	case err == nil && step.Fails:
		return "", fmt.Errorf("step %q succeeded, and should have failed", step.Title)
	}
	if finding, err = step.Check(ctx); err != nil {
		return "", fmt.Errorf("after step %q, the simulator's record contradicts the story: %w", step.Title, err)
	}
	return finding, nil
}

// delayProfile starts the lag at the first attempt to create the group, so that even a slow machine meets it.
func (s *Story) delayProfile(context.Context) error {
	s.Sim.AddInstanceProfile(profile, 0)
	var once sync.Once
	s.Sim.Intercept(func(call awssim.Call) *awssim.Fault {
		if call.Action == createGroup {
			once.Do(func() { s.Sim.AddInstanceProfile(profile, profileLag) })
		}
		return nil
	})
	return nil
}

func (s *Story) publish(ctx context.Context) error {
	version, err := s.batchDefault(ctx)
	if err == nil {
		s.Sim.PublishImage(*version.LaunchTemplateId, s.published, true)
	}
	return err
}

func (s *Story) count(context.Context) error {
	s.before = s.workSince(work{})
	return nil
}

func (s *Story) mount(context.Context) error {
	s.Sim.Mount(s.volume)
	return nil
}
