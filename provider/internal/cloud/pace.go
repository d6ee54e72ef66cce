package cloud

import (
	"context"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/wait"
)

const (
	shortestGap = 10 * time.Millisecond
	// longestGap keeps the provider going when it is others who use up the account's rate.
	longestGap = 250 * time.Millisecond
)

// paced spaces out one service's calls once AWS has throttled one. Backing off alone is a
// lottery, which some of a few hundred waiting calls lose until their retries run out.
//
// The SDK's adaptive mode has no queue either, and can slow a service to a call every two seconds.
type paced struct {
	aws.RetryerV2
	// turn queues the calls, and its holder owns lastSent.
	turn     chan struct{}
	lastSent time.Time

	mu       sync.Mutex
	gap      time.Duration
	slowedAt time.Time
}

func pace(retryer aws.RetryerV2) *paced {
	return &paced{RetryerV2: retryer, turn: make(chan struct{}, 1)}
}

// GetAttemptToken implements aws.RetryerV2. It returns when it is the attempt's turn.
func (p *paced) GetAttemptToken(ctx context.Context) (func(error) error, error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p.mu.Lock()
	gap := p.gap
	p.mu.Unlock()
	if err := wait.Sleep(ctx, time.Until(p.lastSent.Add(gap))); err != nil {
		return nil, err
	}
	sent := time.Now()
	p.lastSent = sent
	return func(err error) error {
		p.adapt(sent, awserr.Throttled(err))
		return nil
	}, nil
}

// adapt widens the gap by a quarter for a throttled call and narrows it by a hundredth for any
// other, so it settles where about one call in 23 is throttled.
func (p *paced) adapt(sent time.Time, throttled bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !throttled:
		if p.gap -= p.gap / 100; p.gap < shortestGap/2 {
			p.gap = 0
		}
	// Calls that were already under way say nothing about the new gap.
	case sent.After(p.slowedAt):
		p.gap, p.slowedAt = min(max(p.gap+p.gap/4, shortestGap), longestGap), time.Now()
	}
}
