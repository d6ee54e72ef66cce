package sandbox_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/sandbox"
)

const explicitProvider = `name: probe
runtime: yaml
resources:
  provider:
    type: pulumi:providers:ec2ops
  volume:
    type: ec2ops:DetachableVolume
    properties:
      availabilityZone: us-east-1a
      size: 1
    options:
      provider: ${provider}
`

func TestInheritedSettingsDoNotReachTheCLI(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("%s %s left the sandbox", r.Method, r.URL)
	}))
	defer elsewhere.Close()
	t.Setenv("AWS_PROFILE", "production")
	t.Setenv("AWS_ENDPOINT_URL_STS", elsewhere.URL)
	t.Setenv("PULUMI_BACKEND_URL", elsewhere.URL)
	t.Setenv("PULUMI_ACCESS_TOKEN", "production")
	sim := awssim.New(awssim.Options{Timing: awssim.Brisk()})
	box := sandbox.Start(t, sim)

	environ := strings.Join(box.Environ(), "\n")
	assert.NotContains(t, environ, "=production")
	assert.NotContains(t, environ, "="+elsewhere.URL+"\n")

	source := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(source, "Pulumi.yaml"), []byte(explicitProvider), 0o600))
	project := box.Project(t, source)
	preview := project.Preview(t)
	assert.NotContains(t, preview.StdOut+preview.StdErr, "$PATH")
	assert.Positive(t, sim.Count("sts:GetCallerIdentity"))

	stacks := sandbox.Run(t, box.Pulumi(t.Context(), project.WorkingDir(), "stack", "ls"))
	assert.Contains(t, stacks, "test", "both ways to run the CLI share a backend")
	assert.Empty(t, box.Refused())
}

func TestTheProxyForwardsNothing(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the proxy forwarded a request")
	}))
	defer elsewhere.Close()
	box := sandbox.Start(t, http.NotFoundHandler())
	var proxy *url.URL
	for _, variable := range box.Environ() {
		if value, ok := strings.CutPrefix(variable, "HTTPS_PROXY="); ok {
			proxy, _ = url.Parse(value)
		}
	}
	require.NotNil(t, proxy)

	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}
	response, err := client.Get(elsewhere.URL)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusForbidden, response.StatusCode)
	assert.Equal(t, []string{elsewhere.Listener.Addr().String()}, box.Refused())
}
