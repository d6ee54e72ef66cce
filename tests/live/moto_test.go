package live_test

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/sandbox"
)

var listening = regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)`)

// startMoto runs moto on a free loopback port until the test ends, and returns a handler that leads to it.
func startMoto(t *testing.T) http.Handler {
	t.Helper()
	checkout, err := sandbox.Checkout()
	require.NoError(t, err)
	cmd := exec.Command(filepath.Join(checkout, ".build", "venv", "bin", "moto_server"), "--host", "127.0.0.1", "--port", "0")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "AWS_EC2_METADATA_DISABLED=true"}
	log, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start(), "`make test` installs moto")
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it reports the kill
	})

	var said bytes.Buffer
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			address, err := url.Parse(match[1])
			require.NoError(t, err)
			return reportingGaps(t, address)
		}
	}
	require.FailNow(t, "moto did not start", said.String())
	return nil
}

// doneWithout are the calls that moto lacks, and whose failure the provider only warns of.
var doneWithout = regexp.MustCompile(`Action=(DescribeImageReferences|DescribeInstanceRefreshes)&`)

// reportingGaps fails the test at any other call that moto lacks. moto answers it with a bare
// 500, which the SDK would retry for minutes.
func reportingGaps(t *testing.T, moto *url.URL) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client has gone
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy := httputil.NewSingleHostReverseProxy(moto)
		proxy.ModifyResponse = func(reply *http.Response) error {
			if reply.StatusCode == http.StatusInternalServerError && !doneWithout.Match(body) {
				t.Errorf("moto could not answer %s", body)
				reply.StatusCode = http.StatusBadRequest
			}
			return nil
		}
		proxy.ServeHTTP(w, r)
	})
}
