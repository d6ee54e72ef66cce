// Package meter times commands and weighs their processes. It reads /proc, so it needs Linux.
package meter

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Outcome is what a command printed and how long it took.
type Outcome struct {
	Output string
	Took   time.Duration
}

// Run runs a command to its end. The error of one that fails includes what it printed.
func Run(cmd *exec.Cmd) (Outcome, error) { return Watch(cmd, nil) }

// Watch is Run, and calls look every few milliseconds for as long as the command runs.
func Watch(cmd *exec.Cmd, look func()) (Outcome, error) {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.Cancel = func() error { return killFamily(cmd.Process.Pid) }
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return Outcome{}, fmt.Errorf("starting %s: %w", cmd, err)
	}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	var ticks <-chan time.Time
	if look != nil {
		ticks = time.Tick(5 * time.Millisecond)
	}
	for {
		select {
		case <-ticks:
			look()
		case err := <-exited:
			if err != nil {
				err = fmt.Errorf("%s: %w\n%s", cmd, err, &output)
			}
			return Outcome{output.String(), time.Since(start)}, err
		}
	}
}

// PeakMemory runs a command, and returns in MiB the highest VmHWM of a provider that it started.
func PeakMemory(cmd *exec.Cmd) (float64, error) {
	peak := 0
	_, err := Watch(cmd, func() {
		for _, p := range family(cmd.Process.Pid) {
			// The kernel keeps 15 characters of a name.
			if p.name == "pulumi-resource" || p.name == "terraform-provi" {
				peak = max(peak, p.peakKiB)
			}
		}
	})
	if err == nil && peak == 0 {
		err = fmt.Errorf("no provider was seen under %s", cmd)
	}
	return float64(peak) / 1024, err
}

// killFamily is kill -9 for a process and its descendants, as when a machine dies. A signal to the
// process group would miss Pulumi's plugins, which have groups of their own.
func killFamily(pid int) error {
	var errs []error
	for _, p := range family(pid) {
		found, err := os.FindProcess(p.pid)
		if err == nil {
			err = found.Kill()
		}
		if !errors.Is(err, os.ErrProcessDone) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

type process struct {
	pid, peakKiB int
	name         string
}

// family returns a process and then its descendants.
func family(pid int) []process {
	var members []process
	children := map[int][]process{}
	paths, _ := filepath.Glob("/proc/[0-9]*") // only a bad pattern fails
	for _, path := range paths {
		status, err := os.ReadFile(filepath.Join(path, "status"))
		if err != nil {
			continue // it has ended since
		}
		p := process{pid: ProcNumber(status, "Pid"), peakKiB: ProcNumber(status, "VmHWM"), name: ProcField(status, "Name")}
		if p.pid == pid {
			members = append(members, p)
		}
		parent := ProcNumber(status, "PPid")
		children[parent] = append(children[parent], p)
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].pid]...)
	}
	return members
}

// ProcField returns a value from the "key: value" lines of a file under /proc.
func ProcField(file []byte, key string) string {
	for line := range strings.Lines(string(file)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// ProcNumber is ProcField for a count, or a size in KiB. It is zero if the file lacks the key.
func ProcNumber(file []byte, key string) int {
	n, _ := strconv.Atoi(strings.TrimSuffix(ProcField(file, key), " kB"))
	return n
}
