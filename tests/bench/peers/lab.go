package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/bench/meter"
	"github.com/ec2ops/pulumi-ec2ops/tests/sandbox"
)

// programs has a folder for each piece of infrastructure, which declares it once for each tool.
//
//go:embed programs
var programs embed.FS

// variables are a program's inputs, which have the same names in every tool.
type variables map[string]any

// lab is one tool with one program, in a sandbox and an AWS of its own.
type lab struct {
	tool tool
	aws  *awssim.Sim
	box  *sandbox.Sandbox
	dir  string
}

// inLab runs an experiment in a new lab. A result does not count if the tool asked for something
// that the simulator lacks, or for a host outside loopback.
func inLab[Result any](ctx context.Context, t tool, program string, experiment func(*lab) (Result, error)) (result Result, err error) {
	l := &lab{tool: t, aws: awssim.New(awssim.Options{})}
	if l.box, err = sandbox.New(l.aws); err != nil {
		return result, err
	}
	if err = l.prepare(ctx, program); err == nil {
		result, err = experiment(l)
	}
	if missing := l.aws.Unsupported(); len(missing) > 0 {
		err = errors.Join(err, fmt.Errorf("the simulator lacks %q", missing))
	}
	if hosts := l.box.Refused(); len(hosts) > 0 {
		err = errors.Join(err, fmt.Errorf("the sandbox refused %q", hosts))
	}
	if err = errors.Join(err, l.box.Close()); err != nil {
		err = fmt.Errorf("%s: %w", t, err)
	}
	return result, err
}

func (l *lab) prepare(ctx context.Context, program string) error {
	l.dir = filepath.Join(l.box.Dir, program)
	files, err := fs.Sub(programs, "programs/"+program)
	if err != nil {
		return err
	}
	if err := os.CopyFS(l.dir, files); err != nil {
		return fmt.Errorf("copying the program: %w", err)
	}
	return l.tool.initialize(ctx, l)
}

// deploy gives the program its variables and applies it.
func (l *lab) deploy(ctx context.Context, v variables) (meter.Outcome, error) {
	if err := l.tool.configure(ctx, l, v); err != nil {
		return meter.Outcome{}, err
	}
	return meter.Run(l.tool.apply(ctx, l))
}
