// Package live_test takes each resource through its lifecycle on an AWS that this project did not
// write: moto, or a real account if EC2OPS_LIVE_ACCOUNT names it. It knows that AWS only through the SDK.
package live_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
	"github.com/ec2ops/pulumi-ec2ops/tests/sandbox"
)

const (
	optIn       = "EC2OPS_LIVE_ACCOUNT"
	motoAccount = "123456789012"
)

// account is where the suite runs.
type account struct {
	id, region string
	ec2        *ec2.Client
	scaling    *autoscaling.Client
	ssm        *ssm.Client
}

// target returns the account, and a sandbox in which Pulumi reaches it.
func target(t *testing.T) (*account, *sandbox.Sandbox) {
	t.Helper()
	id := os.Getenv(optIn)
	if id == "" {
		box := sandbox.Start(t, startMoto(t))
		a, err := connect(t.Context(), loopback(box.Endpoint), motoAccount)
		require.NoError(t, err)
		return a, box
	}
	cfg, err := config.LoadDefaultConfig(t.Context())
	require.NoError(t, err)
	a, err := connect(t.Context(), cfg, id)
	require.NoError(t, err)
	box := sandbox.Start(t, http.NotFoundHandler())
	admitAWS(box)
	return a, box
}

// connect makes no client unless the credentials are for the account that was named.
func connect(ctx context.Context, cfg aws.Config, id string) (*account, error) {
	caller, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("checking the credentials and the region: %w", err)
	}
	if actual := aws.ToString(caller.Account); actual != id {
		return nil, fmt.Errorf("%s is %q, but the credentials are for account %s", optIn, id, actual)
	}
	return &account{
		id: id, region: cfg.Region,
		ec2: ec2.NewFromConfig(cfg), scaling: autoscaling.NewFromConfig(cfg), ssm: ssm.NewFromConfig(cfg),
	}, nil
}

func loopback(endpoint string) aws.Config {
	return aws.Config{
		Region: "us-east-1", BaseEndpoint: &endpoint,
		Credentials: credentials.NewStaticCredentialsProvider("AKIASANDBOX", "not-a-secret", ""),
	}
}

// admitAWS gives the sandbox the caller's AWS and proxy settings back. Pulumi's home and backend stay its own.
func admitAWS(box *sandbox.Sandbox) {
	for _, variable := range slices.Concat(box.Environ(), os.Environ()) {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			box.Setenv(name, os.Getenv(name))
		}
	}
}

func TestAnotherAccountThanTheOneNamedIsRefused(t *testing.T) {
	sim := awssim.New(awssim.Options{})
	_, err := connect(t.Context(), sim.Config(), "210987654321")
	require.ErrorContains(t, err, "the credentials are for account "+awssim.Account)
	assert.Len(t, sim.Calls(), 1)
}
