package sandbox

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pulumi/providertest/pulumitest"
	"github.com/pulumi/providertest/pulumitest/optnewstack"
	"github.com/pulumi/providertest/pulumitest/opttest"
	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Start is New for a test, which closes the sandbox when it ends.
func Start(t testing.TB, aws http.Handler) *Sandbox {
	t.Helper()
	s, err := New(aws)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// Project copies the Pulumi project in source into the sandbox and makes its stack, "test".
// Nothing is destroyed when the test ends: the account goes with the sandbox. The project's
// ExportStack decrypts secrets; to see the state as it is stored, run `stack export` with Pulumi.
func (s *Sandbox) Project(t *testing.T, source string, options ...opttest.Option) *pulumitest.PulumiTest {
	t.Helper()
	cli, err := auto.NewPulumiCommand(&auto.PulumiCommandOptions{Root: filepath.Dir(filepath.Dir(s.pulumi))})
	if err != nil { // A CLI on PATH need not be in a folder named bin.
		cli, err = auto.NewPulumiCommand(nil)
	}
	require.NoError(t, err)
	isolated := []opttest.Option{
		opttest.SkipInstall(), opttest.UseAmbientBackend(), opttest.DisableGrpcLog(), opttest.TempDir(s.Dir),
		opttest.WorkspaceOptions(auto.Pulumi(cli)), opttest.NewStackOptions(optnewstack.DisableAutoDestroy()),
	}
	// The Automation API can only add to the process's environment, so what is removed is set empty.
	for name, value := range s.variables {
		isolated = append(isolated, opttest.Env(name, value))
	}
	return pulumitest.NewPulumiTest(t, source, append(isolated, options...)...)
}

// Run runs a command that must succeed, and returns what it printed on both streams.
func Run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", cmd, output)
	return string(output)
}
