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
	// longestUrgentWait is how much older the reading behind an urgent call may get.
	longestUrgentWait = time.Second
)

// paced spaces out one service's calls once AWS has throttled one. Backing off alone is a
// lottery, which some of a few hundred waiting calls lose until their retries run out.
//
// The SDK's adaptive mode has no queue either, and can slow a service to a call every two seconds.
type paced struct {
	aws.RetryerV2
	// turn queues the calls. Its holder is the next to take a slot.
	turn chan struct{}

	mu                 sync.Mutex
	gap                time.Duration
	lastSlot, slowedAt time.Time
}

// urgentKey marks the context of a call that passes the queue, which leaves a slot for it.
type urgentKey struct{}

func pace(retryer aws.RetryerV2) *paced {
	return &paced{RetryerV2: retryer, turn: make(chan struct{}, 1)}
}

// GetAttemptToken implements aws.RetryerV2. It returns when it is the attempt's turn.
func (p *paced) GetAttemptToken(ctx context.Context) (func(error) error, error) {
	if ctx.Value(urgentKey{}) != nil {
		return p.sendAfter(ctx, min(p.takeSlot(), longestUrgentWait))
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return p.sendAfter(ctx, p.takeSlot())
}

// takeSlot returns how long it is until the next free slot.
func (p *paced) takeSlot() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	delay := max(0, time.Until(p.lastSlot.Add(p.gap)))
	p.lastSlot = time.Now().Add(delay)
	return delay
}

func (p *paced) sendAfter(ctx context.Context, delay time.Duration) (func(error) error, error) {
	if err := wait.Sleep(ctx, delay); err != nil {
		return nil, err
	}
	sent := time.Now()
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
