package main

import (
	"bytes"
	"context"
	_ "embed" // for the list of peers
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/ec2ops/pulumi-ec2ops/tests/bench/meter"
	"github.com/ec2ops/pulumi-ec2ops/tests/sandbox"
)

//go:embed environment.yml
var environment []byte

// install puts the peers under .build/, unless they are there already, and returns their prefix.
func install(ctx context.Context) (string, error) {
	checkout, err := sandbox.Checkout()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(checkout, ".build", "peers")
	stamp := filepath.Join(prefix, "installed")
	if installed, err := os.ReadFile(stamp); err == nil && bytes.Equal(installed, environment) {
		return prefix, nil
	}
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return "", errors.New("micromamba is not on PATH: install it, so that Terraform and Ansible can be fetched from conda-forge")
	}
	progress.Print("installing Terraform and Ansible into .build/peers, which takes about 2 GB")
	if err := os.RemoveAll(prefix); err != nil {
		return "", fmt.Errorf("removing the outdated peers: %w", err)
	}
	cmd := exec.CommandContext(ctx, micromamba, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge",
		"--file", filepath.Join(checkout, "tests", "bench", "peers", "environment.yml"))
	if _, err := meter.Run(cmd); err != nil {
		return "", err
	}
	return prefix, os.WriteFile(stamp, environment, 0o600)
}
