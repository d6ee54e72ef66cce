package story

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ec2ops/pulumi-ec2ops/tests/sandbox"
)

// SetUp makes the stack in a copy of examples/demo, so that its config is not written to the checkout.
func (s *Story) SetUp(ctx context.Context, box *sandbox.Sandbox) (dir string, err error) {
	program, err := os.ReadFile(filepath.Join(box.Checkout, "examples", "demo", "Pulumi.yaml"))
	if err != nil {
		return "", err
	}
	dir = filepath.Join(box.Dir, "demo")
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), program, 0o600)); err != nil {
		return "", err
	}
	configure := []string{"config", "set-all", "--path"}
	for _, path := range slices.Sorted(maps.Keys(s.Config)) {
		configure = append(configure, "--plaintext", path+"="+s.Config[path])
	}
	for _, args := range [][]string{{"stack", "init", "dev"}, configure} {
		if output, err := box.Pulumi(ctx, dir, args...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("pulumi %s: %w\n%s", args[0], err, output)
		}
	}
	return dir, nil
}
