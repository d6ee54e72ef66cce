// Package inline runs a Pulumi program through the Automation API, which needs no language
// host. driver.ts and driver.py do the same for their languages.
package inline

import (
	"context"
	"fmt"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// Main runs program on the stack "test" of the project in the working directory, and exits.
// The first argument is "up", or "preview" for one that must show no change.
func Main(program pulumi.RunFunc) {
	if err := run(context.Background(), os.Args[1], program); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run(ctx context.Context, command string, program pulumi.RunFunc) error {
	stack, err := auto.SelectStackLocalSource(ctx, "test", ".", auto.Program(program))
	if err != nil {
		return err
	}
	if command == "up" {
		_, err = stack.Up(ctx, optup.ProgressStreams(os.Stdout))
	} else {
		_, err = stack.Preview(ctx, optpreview.ProgressStreams(os.Stdout), optpreview.ExpectNoChanges())
	}
	return err
}
