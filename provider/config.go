package provider

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/check"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/describe"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
)

const (
	defaultMaxRetries         = 15
	defaultPropagationSeconds = 300
)

// Config is the provider's configuration. No field takes a default from the environment,
// which would copy ambient credentials into the state.
type Config struct {
	Region                    *string      `pulumi:"region,optional" doc:"The AWS region. Defaults to AWS_REGION, then to the profile's; aws:region is not read. Changing it from one region to another replaces every resource."`
	Profile                   *string      `pulumi:"profile,optional" doc:"The profile in the shared AWS config files."`
	AccessKey                 *string      `pulumi:"accessKey,optional" provider:"secret" doc:"An access key id, to use in place of the SDK's default chain."`
	SecretKey                 *string      `pulumi:"secretKey,optional" provider:"secret" doc:"The secret that goes with accessKey."`
	Token                     *string      `pulumi:"token,optional" provider:"secret" doc:"The session token that goes with a temporary accessKey."`
	AssumeRole                *AssumeRole  `pulumi:"assumeRole,optional" doc:"A role to assume with the credentials."`
	AllowedAccountIDs         []string     `pulumi:"allowedAccountIds,optional" doc:"The provider refuses to work in any other account."`
	Endpoint                  *string      `pulumi:"endpoint,optional" doc:"A URL to call in place of AWS's, for every service. Defaults to AWS_ENDPOINT_URL."`
	MaxRetries                *int         `pulumi:"maxRetries,optional" doc:"How often a throttled or failed call is repeated. Defaults to 15."`
	DefaultTags               *DefaultTags `pulumi:"defaultTags,optional" doc:"Tags for every resource. A resource's own tags win."`
	PropagationTimeoutSeconds *int         `pulumi:"propagationTimeoutSeconds,optional" doc:"How long to wait for AWS to see something new, such as an instance profile. Defaults to 300."`

	session    *cloud.Session
	httpClient aws.HTTPClient
}

// AssumeRole is a role for the provider to assume.
type AssumeRole struct {
	RoleARN         string  `pulumi:"roleArn" doc:"The role's ARN."`
	SessionName     *string `pulumi:"sessionName,optional" doc:"The name of the session, as CloudTrail shows it."`
	ExternalID      *string `pulumi:"externalId,optional" doc:"The external id that the role's trust policy asks for."`
	DurationSeconds *int    `pulumi:"durationSeconds,optional" doc:"How long a session lasts, from 900 to 43200. It is renewed as needed."`
}

// DefaultTags are tags for every resource.
type DefaultTags struct {
	Tags map[string]string `pulumi:"tags,optional" doc:"The tags."`
}

var (
	_ infer.CustomCheck[*Config] = (*Config)(nil)
	_ infer.CustomConfigure      = (*Config)(nil)
)

// Annotate implements infer.Annotated.
func (c *Config) Annotate(a infer.Annotator) {
	describe.Object(a, c, "The connection to one AWS account and region. What is not set here comes from the AWS SDK's default chain.")
}

// Annotate implements infer.Annotated.
func (r *AssumeRole) Annotate(a infer.Annotator) { describe.Object(a, r, "An IAM role to assume.") }

// Annotate implements infer.Annotated.
func (t *DefaultTags) Annotate(a infer.Annotator) { describe.Object(a, t, "Tags for every resource.") }

var (
	rolePattern     = regexp.MustCompile(`^arn:[^:]+:iam::\d{12}:role/.+`)
	endpointPattern = regexp.MustCompile(`^https?://.+`)
)

// Check refuses a configuration that cannot work.
func (*Config) Check(ctx context.Context, req infer.CheckRequest) (infer.CheckResponse[*Config], error) {
	// The engine and the SDKs add these; they are not the provider's to read.
	inputs := req.NewInputs.Delete("version", "pluginDownloadURL")
	resp, err := check.Inputs(ctx, inputs, func(c *check.Checker, config *Config) {
		if config.Region != nil {
			config.Region = new(strings.ToLower(*config.Region))
		}
		c.Matches("region", config.Region, check.Region, "a region such as us-east-1")
		c.Matches("endpoint", config.Endpoint, endpointPattern, "a URL that starts with http:// or https://")
		c.EachMatches("allowedAccountIds", config.AllowedAccountIDs, check.Account, "an account id of 12 digits, in quotes")
		c.AtLeast("maxRetries", config.MaxRetries, 0)
		c.AtLeast("propagationTimeoutSeconds", config.PropagationTimeoutSeconds, 0)
		if (config.AccessKey == nil) != (config.SecretKey == nil) || config.Token != nil && config.AccessKey == nil {
			c.Failf("accessKey", "accessKey and secretKey go together, and token needs both; set both or neither")
		}
		if role := config.AssumeRole; role != nil {
			c.Matches("assumeRole.roleArn", &role.RoleARN, rolePattern, "the ARN of an IAM role")
			c.Between("assumeRole.durationSeconds", role.DurationSeconds, 900, 43200)
		}
		if config.DefaultTags != nil {
			tags.Check(c, "defaultTags.tags", config.DefaultTags.Tags, nil)
		}
	})
	return infer.CheckResponse[*Config]{Inputs: &resp.Inputs, Failures: resp.Failures}, err
}

// Configure connects the session that the resources share.
func (c *Config) Configure(ctx context.Context) error {
	settings := cloud.Settings{
		Region: aws.ToString(c.Region), Profile: aws.ToString(c.Profile), Endpoint: aws.ToString(c.Endpoint),
		AccessKey: aws.ToString(c.AccessKey), SecretKey: aws.ToString(c.SecretKey), Token: aws.ToString(c.Token),
		AllowedAccountIDs: c.AllowedAccountIDs,
		MaxRetries:        ptr.Or(c.MaxRetries, defaultMaxRetries),
		HTTPClient:        c.httpClient,
	}
	if role := c.AssumeRole; role != nil {
		settings.Role = &cloud.Role{
			ARN: role.RoleARN, SessionName: ptr.Or(role.SessionName, "pulumi-ec2ops"), ExternalID: role.ExternalID,
			Duration: time.Duration(aws.ToInt(role.DurationSeconds)) * time.Second,
		}
	}
	c.session.DefaultTags = ptr.Value(c.DefaultTags).Tags
	c.session.Propagation = time.Duration(ptr.Or(c.PropagationTimeoutSeconds, defaultPropagationSeconds)) * time.Second
	return c.session.Connect(ctx, settings)
}

// diffConfig replaces infer's, under which any change of configuration replaces every resource.
//
// Only a change from one named region to another does here. Where either is left to the
// environment, nobody can tell from the configuration whether it moved, so the resources
// compare their own recorded region, and refuse to go on if it did.
func diffConfig(_ context.Context, req p.DiffRequest) (p.DiffResponse, error) {
	changes := map[string]p.PropertyDiff{}
	for _, config := range []property.Map{req.OldInputs, req.Inputs} {
		for key := range config.All {
			old, wanted := req.OldInputs.Get(key).WithSecret(false), req.Inputs.Get(key).WithSecret(false)
			switch {
			case strings.HasPrefix(key, "__") || old.Equals(wanted):
			case key == "region" && old.IsString() && wanted.IsString():
				changes[key] = p.PropertyDiff{Kind: p.UpdateReplace, InputDiff: true}
			case old.IsNull():
				changes[key] = p.PropertyDiff{Kind: p.Add, InputDiff: true}
			case wanted.IsNull():
				changes[key] = p.PropertyDiff{Kind: p.Delete, InputDiff: true}
			default:
				changes[key] = p.PropertyDiff{Kind: p.Update, InputDiff: true}
			}
		}
	}
	return p.DiffResponse{HasChanges: len(changes) > 0, DetailedDiff: changes}, nil
}
