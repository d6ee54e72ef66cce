package awssim_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

// simulate runs a test on a virtual clock. The client is one of the code under test, without retries.
func simulate(t *testing.T, options awssim.Options, test func(*testing.T, *awssim.Sim, *ec2.Client)) {
	synctest.Test(t, func(t *testing.T) {
		sim := awssim.New(options)
		test(t, sim, ec2.NewFromConfig(sim.Config(), func(o *ec2.Options) { o.Retryer = aws.NopRetryer{} }))
	})
}

var realistic = awssim.Options{Timing: awssim.Realistic()}

func code[T any](_ T, err error) string {
	var refusal interface{ ErrorCode() string }
	if errors.As(err, &refusal) {
		return refusal.ErrorCode()
	}
	return ""
}

func TestCopyLagsTakesTimeAndIsIdempotent(t *testing.T) {
	simulate(t, realistic, func(t *testing.T, sim *awssim.Sim, client *ec2.Client) {
		ctx, source := t.Context(), sim.AddImage(awssim.Image{Region: "eu-west-1", Disks: 2})
		in := ec2.CopyImageInput{Name: new("web"), SourceImageId: &source, SourceRegion: new("eu-west-1"), ClientToken: new("once")}
		id := awssim.Must(client.CopyImage(ctx, new(in))).ImageId
		assert.Equal(t, id, awssim.Must(client.CopyImage(ctx, new(in))).ImageId)
		in.Name = new("other")
		assert.Equal(t, "IdempotentParameterMismatch", code(client.CopyImage(ctx, &in)))

		byID := &ec2.DescribeImagesInput{ImageIds: []string{*id}}
		assert.Equal(t, "InvalidAMIID.NotFound", code(client.DescribeImages(ctx, byID)))
		time.Sleep(time.Minute)
		assert.Equal(t, types.ImageStatePending, awssim.Must(client.DescribeImages(ctx, byID)).Images[0].State)
		time.Sleep(5 * time.Minute)
		assert.Equal(t, types.ImageStateAvailable, awssim.Must(client.DescribeImages(ctx, byID)).Images[0].State)

		sim.Deny("ec2:DeleteSnapshot")
		results := awssim.Must(client.DeregisterImage(ctx, &ec2.DeregisterImageInput{ImageId: id, DeleteAssociatedSnapshots: new(true)})).DeleteSnapshotResults
		require.Len(t, results, 2)
		assert.Equal(t, types.SnapshotReturnCodesErrorMissingPermissions, results[0].ReturnCode)
	})
}

func TestMountedVolumeStaysBusyUntilItsInstanceStops(t *testing.T) {
	simulate(t, realistic, func(t *testing.T, sim *awssim.Sim, client *ec2.Client) {
		ctx, instance := t.Context(), sim.AddInstance(awssim.Instance{})
		id := awssim.Must(client.CreateVolume(ctx, &ec2.CreateVolumeInput{AvailabilityZone: new("us-east-1a"), Size: new(int32(10))})).VolumeId
		later := func() types.Volume {
			time.Sleep(10 * time.Minute)
			return awssim.Must(client.DescribeVolumes(ctx, &ec2.DescribeVolumesInput{VolumeIds: []string{*id}})).Volumes[0]
		}
		assert.Equal(t, types.VolumeStateAvailable, later().State)
		awssim.Must(client.AttachVolume(ctx, &ec2.AttachVolumeInput{VolumeId: id, InstanceId: &instance, Device: new("/dev/sdf")}))
		assert.Equal(t, types.VolumeAttachmentStateAttached, later().Attachments[0].State)
		sim.Mount(*id)
		awssim.Must(client.DetachVolume(ctx, &ec2.DetachVolumeInput{VolumeId: id}))
		assert.Equal(t, types.VolumeAttachmentStateBusy, later().Attachments[0].State)
		awssim.Must(client.StopInstances(ctx, &ec2.StopInstancesInput{InstanceIds: []string{instance}}))
		assert.Equal(t, types.VolumeStateAvailable, later().State)
	})
}

func TestWhatIsNotModelledFailsLoudly(t *testing.T) {
	simulate(t, awssim.Options{}, func(t *testing.T, sim *awssim.Sim, client *ec2.Client) {
		assert.Equal(t, "InvalidAction", code(client.DescribeVpcs(t.Context(), nil)))
		assert.Equal(t, "InvalidParameterValue", code(client.DescribeImages(t.Context(), &ec2.DescribeImagesInput{
			Filters: []types.Filter{{Name: new("colour"), Values: []string{"red"}}},
		})))
		assert.Len(t, sim.Unsupported(), 2)
	})
}

func TestPagingAndThrottling(t *testing.T) {
	simulate(t, awssim.Options{PageSize: 2, Throttle: true}, func(t *testing.T, sim *awssim.Sim, client *ec2.Client) {
		for range 5 {
			sim.AddInstance(awssim.Instance{})
		}
		var sizes []int
		for pages := ec2.NewDescribeInstancesPaginator(client, nil); pages.HasMorePages(); {
			sizes = append(sizes, len(awssim.Must(pages.NextPage(t.Context())).Reservations))
		}
		assert.Equal(t, []int{2, 2, 1}, sizes)
		for range 47 {
			awssim.Must(client.DescribeInstances(t.Context(), nil))
		}
		assert.Equal(t, "RequestLimitExceeded", code(client.DescribeInstances(t.Context(), nil)))
	})
}

func TestEachProtocolCarriesDenials(t *testing.T) {
	simulate(t, awssim.Options{}, func(t *testing.T, sim *awssim.Sim, client *ec2.Client) {
		ctx := t.Context()
		sim.Deny("*")
		assert.Equal(t, "UnauthorizedOperation", code(client.DescribeImages(ctx, nil)))
		assert.Equal(t, "AccessDenied", code(cloudwatch.NewFromConfig(sim.Config()).DescribeAlarms(ctx, nil)))
		assert.Equal(t, "AccessDeniedException", code(ssm.NewFromConfig(sim.Config()).GetParameter(ctx, &ssm.GetParameterInput{Name: new("p")})))
		awssim.Must(sim.EC2().DescribeImages(ctx, nil))
	})
}

func TestTheSDKResendsAfterALostReply(t *testing.T) {
	simulate(t, awssim.Options{}, func(t *testing.T, sim *awssim.Sim, _ *ec2.Client) {
		sim.Intercept(func(c awssim.Call) *awssim.Fault {
			if sim.Count(c.Action) > 0 {
				return nil
			}
			return &awssim.Fault{LoseReply: true}
		})
		awssim.Must(ec2.NewFromConfig(sim.Config()).CreateVolume(t.Context(), &ec2.CreateVolumeInput{AvailabilityZone: new("us-east-1a"), Size: new(int32(1))}))
		assert.Equal(t, 2, sim.Count("ec2:CreateVolume"))
		assert.Len(t, awssim.Must(sim.EC2().DescribeVolumes(t.Context(), nil)).Volumes, 1)
	})
}

func TestCloudWatchAlsoSpeaksJSON(t *testing.T) {
	sim := awssim.New(awssim.Options{})
	sim.SetAlarm("errors", true)
	req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(`{"AlarmNames":["errors"]}`))
	req.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=key/20300101/us-east-1/monitoring/aws4_request")
	req.Header.Set("X-Amz-Target", "GraniteServiceVersion20100801.DescribeAlarms")
	answer := httptest.NewRecorder()
	sim.ServeHTTP(answer, req)
	assert.Contains(t, answer.Body.String(), `"StateValue":"ALARM"`)
}
