package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/ec2ops/pulumi-ec2ops/provider"
	"github.com/ec2ops/pulumi-ec2ops/tests/bench/meter"
	"github.com/ec2ops/pulumi-ec2ops/tests/sandbox"
)

// describeSetting returns the lines of the report that name the machine and the versions.
func describeSetting(ctx context.Context, prefix string) (_ string, err error) {
	box, err := sandbox.New(http.NotFoundHandler())
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	cli, err := meter.Run(box.Pulumi(ctx, box.Dir, "version"))
	if err != nil {
		return "", err
	}
	versions := []string{"ec2ops " + provider.Version, "pulumi " + strings.TrimPrefix(strings.TrimSpace(cli.Output), "v")}
	for _, name := range []string{"terraform", "terraform-provider-aws", "ansible", "boto3"} {
		// A package's record is named name-version-build.json.
		records, err := filepath.Glob(filepath.Join(prefix, "conda-meta", name+"-[0-9]*.json"))
		if err != nil || len(records) != 1 {
			return "", fmt.Errorf("%s is not installed: remove %s and run again", name, prefix)
		}
		version, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(records[0]), name+"-"), "-")
		versions = append(versions, name+" "+version)
	}

	cpu, cpuErr := os.ReadFile("/proc/cpuinfo")
	memory, memoryErr := os.ReadFile("/proc/meminfo")
	load, loadErr := os.ReadFile("/proc/loadavg")
	lastMinute, _, _ := strings.Cut(string(load), " ")
	return fmt.Sprintf("- Machine: %s/%s, %d cores (%s), %d GiB, load %s at the start.\n- Versions: %s.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), meter.ProcField(cpu, "model name"), meter.ProcNumber(memory, "MemTotal")>>20,
		lastMinute, strings.Join(versions, ", ")), errors.Join(cpuErr, memoryErr, loadErr)
}
