package volume

import (
	"context"
	"fmt"
	"sync"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
)

// pause is shared by the volumes that are leaving one instance at the same time. The first
// that needs to stops the instance, and only the last to finish may start it again.
type pause struct {
	instance string
	// turn is held while deciding whether to stop the instance, and guards stopped.
	turn    chan struct{}
	stopped bool

	// The mutex of pauses guards these.
	members int
	restart bool

	// over is closed, with err set, once the last member has dealt with the instance.
	over chan struct{}
	err  error
}

// pauses are the pauses under way.
type pauses struct {
	mutex      sync.Mutex
	byInstance map[string]*pause
}

// join enters the instance's pause. One that is ending is waited out first.
func (ps *pauses) join(ctx context.Context, instance string) (*pause, error) {
	for {
		p, joined := ps.tryJoin(instance)
		if joined {
			return p, nil
		}
		if err := p.await(ctx); err != nil {
			return nil, err
		}
	}
}

func (ps *pauses) tryJoin(instance string) (p *pause, joined bool) {
	ps.mutex.Lock()
	defer ps.mutex.Unlock()
	if p = ps.byInstance[instance]; p != nil && p.members == 0 {
		return p, false
	}
	if p == nil {
		p = &pause{instance: instance, turn: make(chan struct{}, 1), over: make(chan struct{})}
		if ps.byInstance == nil {
			ps.byInstance = map[string]*pause{}
		}
		ps.byInstance[instance] = p
	}
	p.members++
	return p, true
}

// leave takes a member out. The last one ends the pause, and calls start if any member asked for it.
func (ps *pauses) leave(p *pause, restart bool, start func() error) {
	ps.mutex.Lock()
	p.members--
	p.restart = p.restart || restart
	last, restart := p.members == 0, p.restart
	ps.mutex.Unlock()
	if !last {
		return
	}
	if restart {
		p.err = start()
	}
	ps.mutex.Lock()
	delete(ps.byInstance, p.instance)
	ps.mutex.Unlock()
	close(p.over)
}

func (p *pause) await(ctx context.Context) error {
	select {
	case <-p.over:
		return nil
	default:
	}
	op.Statusf(ctx, "waiting for the other volumes that are leaving %s", p.instance)
	select {
	case <-p.over:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for the other volumes that are leaving %s: %w", p.instance, ctx.Err())
	}
}
