package cloud

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpproxy"
)

// pages fails where it has a nil page.
type pages [][]int

func (p *pages) HasMorePages() bool { return len(*p) > 0 }

func (p *pages) NextPage(context.Context, ...func(*struct{})) ([]int, error) {
	page := (*p)[0]
	if *p = (*p)[1:]; page == nil {
		return nil, errors.New("denied")
	}
	return page, nil
}

func TestAListIsWholeOrAnError(t *testing.T) {
	items := func(page []int) []int { return page }
	all, err := All(t.Context(), &pages{{1}, {}, {2}}, items)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2}, all)

	all, err = All(t.Context(), &pages{{1}, nil}, items)
	require.Error(t, err)
	assert.Empty(t, all)
}

func TestTheClockFollowsAWSAndDoesNotJitter(t *testing.T) {
	var c clock
	now := time.Now()
	c.observe(now.Add(40*time.Second), now, now.Add(time.Minute))
	assert.Zero(t, c.skew.Load(), "a slow reply is no skew")
	c.observe(now.Add(10*time.Minute), now, now)
	c.observe(now.Add(10*time.Minute-time.Second), now, now)
	assert.Equal(t, 10*time.Minute, time.Duration(c.skew.Load()))
}

func TestThrottlingSpacesCallsOutUntilItIsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		retryer := newRetryer(1).(*paced)
		lastWait := func(calls int, result error) (waited time.Duration) {
			for range calls {
				time.Sleep(time.Millisecond)
				start := time.Now()
				release, err := retryer.GetAttemptToken(t.Context())
				require.NoError(t, err)
				require.NoError(t, release(result))
				waited = time.Since(start)
			}
			return waited
		}
		assert.Zero(t, lastWait(10, nil))
		assert.InDelta(t, longestGap, lastWait(100, &smithy.GenericAPIError{Code: "Throttling"}), float64(time.Millisecond))
		assert.Zero(t, lastWait(500, nil))
	})
}

func TestACallThatIsSentOncePassesTheQueueAndTakesASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const queued = 100
		retryer, start := newRetryer(1).(*paced), time.Now()
		retryer.gap, retryer.lastSlot = longestGap, start
		var calls sync.WaitGroup
		for range queued {
			calls.Go(func() {
				_, err := retryer.GetAttemptToken(t.Context())
				assert.NoError(t, err)
			})
		}
		synctest.Wait()

		// AWS_MAX_ATTEMPTS makes the SDK wrap the retryer in this way.
		once := SendOnce(retry.AddWithMaxAttempts(retryer, 5)).(aws.RetryerV2)
		_, err := once.GetAttemptToken(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 2*longestGap, time.Since(start))
		assert.False(t, once.IsErrorRetryable(&smithy.GenericAPIError{Code: "Throttling"}))
		calls.Wait()
		assert.Equal(t, (queued+1)*longestGap, time.Since(start))
	})
}

func TestConfiguredProxiesLieOverTheEnvironments(t *testing.T) {
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"} {
		t.Setenv(name, "")
	}
	chosen := func(config httpproxy.Config) string {
		request, err := http.NewRequest(http.MethodPost, "https://ec2.example.test", nil)
		require.NoError(t, err)
		proxy, err := Network{Proxy: config}.proxy()(request)
		require.NoError(t, err)
		if proxy == nil {
			return "none"
		}
		return proxy.Host
	}
	assert.Equal(t, "plain", chosen(httpproxy.Config{HTTPProxy: "http://plain"}))
	t.Setenv("HTTPS_PROXY", "http://ambient")
	assert.Equal(t, "ambient", chosen(httpproxy.Config{HTTPProxy: "http://plain"}))
	assert.Equal(t, "secure", chosen(httpproxy.Config{HTTPSProxy: "http://secure"}))
	assert.Equal(t, "none", chosen(httpproxy.Config{NoProxy: ".example.test"}))
}
