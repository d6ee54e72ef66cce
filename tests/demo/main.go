// Command demo plays the story of examples/demo on a terminal, with the real Pulumi CLI and a
// simulated AWS. `make demo` builds and runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/tests/demo/story"
	"github.com/ec2ops/pulumi-ec2ops/tests/sandbox"
)

const (
	exitInterrupted = 130
	// patience is how long Pulumi gets to stop by itself.
	patience = 20 * time.Second
)

func main() {
	switch err := run(); {
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "\nThe demo was interrupted, and has cleaned up.")
		os.Exit(exitInterrupted)
	case err != nil:
		// Ctrl-C ends up here too while Pulumi's live display has the terminal to itself.
		fmt.Fprintln(os.Stderr, "\nThe demo stopped early:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	// Ctrl-C reaches Pulumi from the terminal. A second signal from here would make it quit
	// without stopping its plugins, so only the others are passed on.
	terminated, release := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	ctx, release := signal.NotifyContext(terminated, os.Interrupt)
	defer release()
	// A closed pipe, as in `make demo | head`, must not end the process before it cleans up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	tale := story.New()
	box, err := sandbox.New(tale.Sim)
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := box.Close(); closeErr != nil {
			err = fmt.Errorf("cleaning up %s: %w", box.Dir, closeErr)
		} else if err != nil && ctx.Err() != nil {
			err = ctx.Err()
		}
	}()

	out := newScreen()
	out.heading("ec2ops: the real Pulumi CLI runs examples/demo against the simulated AWS of ec2ops-sim, where a boot takes a second.")
	dir, err := tale.SetUp(ctx, box)
	if err != nil {
		return err
	}
	var starts []time.Time
	steps := tale.Steps()
	for i, step := range steps {
		out.heading(fmt.Sprintf("%d/%d  %s", i+1, len(steps), step.Narration))
		args := step.Arguments()
		out.command("pulumi " + strings.Join(args, " "))
		starts = append(starts, tale.Sim.Now())
		finding, err := step.Play(ctx, func() error { return show(box.Pulumi(terminated, dir, args...)) })
		if err != nil {
			return err
		}
		out.finding("Checked in the simulator: " + finding)
	}

	out.heading("The instances of the web group, from the simulator's record:")
	fmt.Print(tale.Sim.Chart(story.Group, starts...))
	var key []string
	for i, step := range steps {
		key = append(key, fmt.Sprintf("%d %s", i+1, step.Title))
	}
	fmt.Printf("     %s\n", strings.Join(key, "  "))
	return nil
}

// show gives Pulumi the terminal, for its live display.
func show(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, patience
	return cmd.Run()
}
