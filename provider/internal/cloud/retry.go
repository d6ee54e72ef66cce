package cloud

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
)

const (
	firstBackoff   = 250 * time.Millisecond
	longestBackoff = 20 * time.Second
	// expiredAttempts is enough for the SDK to renew credentials that can be renewed.
	expiredAttempts = 3
)

// newRetryer is called once for each service.
func newRetryer(maxRetries int) aws.Retryer {
	return pace(retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = maxRetries + 1
		// The SDK's retry quota would turn a spell of throttling into failed deployments.
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, err error) (time.Duration, error) {
			if attempt >= expiredAttempts && awserr.Expired(err) {
				return 0, err
			}
			// The error holds the request's id, which sets concurrent callers apart.
			return wait.Jitter(min(firstBackoff<<min(attempt, 10), longestBackoff), err.Error()), nil
		})
	}))
}

// ResendOnlyIfThrottled narrows a retryer for a call whose answer is not worth waiting
// through an outage for.
func ResendOnlyIfThrottled(retryer aws.Retryer) aws.Retryer {
	return throttlesOnly{retryer.(aws.RetryerV2)}
}

type throttlesOnly struct{ aws.RetryerV2 }

func (throttlesOnly) IsErrorRetryable(err error) bool { return awserr.Throttled(err) }

// SendOnce narrows a retryer for a call that is only right while the reading behind it is fresh.
// The call passes those that are queued, and is never sent again.
func SendOnce(retryer aws.Retryer) aws.Retryer { return sentOnce{retryer.(aws.RetryerV2)} }

type sentOnce struct{ aws.RetryerV2 }

func (sentOnce) IsErrorRetryable(error) bool { return false }

func (s sentOnce) GetAttemptToken(ctx context.Context) (func(error) error, error) {
	return s.RetryerV2.GetAttemptToken(context.WithValue(ctx, urgentKey{}, true))
}
