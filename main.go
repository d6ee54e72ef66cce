// Command pulumi-resource-ec2ops is the plugin that the Pulumi engine starts.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/ec2ops/pulumi-ec2ops/provider"
)

func main() {
	// The plugin spends its time waiting, so it trades a little CPU for a quarter less heap.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	if err := provider.New(provider.Options{}).Run(context.Background(), provider.Name, provider.Version); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
