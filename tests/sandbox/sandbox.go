// Package sandbox is where the demo and the tests run the real Pulumi CLI: a simulated AWS on
// loopback, a Pulumi home and backend of its own, and an environment that leads nowhere else.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/ec2ops/pulumi-ec2ops/provider"
)

// Sandbox is one user's machine and AWS account. Close removes both.
type Sandbox struct {
	// Endpoint is the URL at which AWS is served.
	Endpoint string
	// Dir is a temporary folder outside the checkout, for projects and anything else.
	Dir string
	// Home is PULUMI_HOME.
	Home string
	// Checkout is the root of this repository.
	Checkout string

	pulumi     string
	variables  map[string]string
	aws, fence *httptest.Server

	mu      sync.Mutex
	refused []string
}

// New serves aws, usually an *awssim.Sim, and makes a Pulumi home that holds the provider
// that `make build` left in bin/.
func New(aws http.Handler) (*Sandbox, error) {
	s, err := Bare(aws)
	if err != nil {
		return nil, err
	}
	if err := s.installProvider(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Bare is New without the provider, for trying the ways to install it.
func Bare(aws http.Handler) (*Sandbox, error) {
	checkout, err := Checkout()
	if err != nil {
		return nil, err
	}
	pulumi, err := exec.LookPath(filepath.Join(checkout, "bin", "pulumi"))
	if err != nil {
		if pulumi, err = exec.LookPath("pulumi"); err != nil {
			return nil, errors.New("the Pulumi CLI is neither in bin/ nor on PATH: run `make tools`")
		}
	}
	dir, err := os.MkdirTemp("", "ec2ops-")
	if err != nil {
		return nil, fmt.Errorf("making the sandbox's folder: %w", err)
	}
	s := &Sandbox{Dir: dir, Home: filepath.Join(dir, "home"), Checkout: checkout, pulumi: pulumi}
	s.aws, s.fence = httptest.NewServer(aws), httptest.NewServer(http.HandlerFunc(s.refuse))
	s.Endpoint = s.aws.URL
	s.variables = s.isolation()
	if err := errors.Join(os.Mkdir(s.Home, 0o700), os.Mkdir(s.backend(), 0o700)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close stops the servers and removes the sandbox's files.
func (s *Sandbox) Close() error {
	s.aws.Close()
	s.fence.Close()
	return os.RemoveAll(s.Dir)
}

// Pulumi returns a command that runs the CLI in the project folder dir.
func (s *Sandbox) Pulumi(ctx context.Context, dir string, args ...string) *exec.Cmd {
	return s.Command(ctx, dir, s.pulumi, args...)
}

// Command returns a command that runs a program in dir, with the sandbox's environment.
func (s *Sandbox) Command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = dir, s.Environ()
	return cmd
}

// Refused lists the hosts outside loopback that programs in the sandbox asked for.
func (s *Sandbox) Refused() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refused)
}

// Checkout finds the root of this repository, at or above the working directory.
func Checkout() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("looking for the checkout: %w", err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "tests", "sandbox")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is not inside the ec2ops checkout")
}

// refuse is the proxy through which everything outside loopback has to go.
func (s *Sandbox) refuse(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refused = append(s.refused, r.Host)
	http.Error(w, "the sandbox reaches nothing outside loopback", http.StatusForbidden)
}

func (s *Sandbox) backend() string { return filepath.Join(s.Dir, "backend") }

const pluginName = "pulumi-resource-" + provider.Name

// plugin is the provider's path in Pulumi's plugin cache.
func (s *Sandbox) plugin() string {
	return filepath.Join(s.Home, "plugins", "resource-"+provider.Name+"-v"+provider.Version, pluginName)
}

// installProvider uses the plugin cache, because Pulumi warns of a plugin that it finds on PATH.
func (s *Sandbox) installProvider() error {
	binary := filepath.Join(s.Checkout, "bin", pluginName)
	if _, err := os.Stat(binary); err != nil {
		return fmt.Errorf("the provider is not built; run `make build`: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(s.plugin()), 0o700); err != nil {
		return fmt.Errorf("making the plugin cache: %w", err)
	}
	return os.Symlink(binary, s.plugin())
}

// UnpackPlugin replaces the link to the provider with a copy that is written piece by piece, as from a
// downloaded archive. Linux caches a file that is written at once in large pages, and counts all of a
// page that a process touches, which adds up to 40 MiB to the memory that is measured.
func (s *Sandbox) UnpackPlugin() error {
	path := s.plugin()
	binary, err := os.ReadFile(path)
	if err := errors.Join(err, os.Remove(path)); err != nil {
		return fmt.Errorf("unlinking the plugin: %w", err)
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o700)
	if err != nil {
		return fmt.Errorf("copying the plugin: %w", err)
	}
	for piece := range slices.Chunk(binary, 32<<10) {
		if _, err = file.Write(piece); err != nil {
			break
		}
	}
	return errors.Join(err, file.Close())
}
