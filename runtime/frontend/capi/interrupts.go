package capi

import (
	"context"
	"errors"
	"sync"
)

// Signal is the user's request to stop the launch that asked to be stopped by it.
type Signal interface {
	// Seen reports whether it has come during that launch.
	Seen() bool
	// Await returns some time after it has come.
	Await()
}

var errInterrupted = errors.New("interrupted by SIGINT")

// interrupts has one context for all the launches up to the next signal.
type interrupts struct {
	signal Signal

	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func watch(signal Signal) *interrupts {
	i := &interrupts{signal: signal}
	i.ctx, i.cancel = context.WithCancelCause(context.Background())
	go func() {
		for {
			signal.Await()
			i.mu.Lock()
			i.cancelIfSeen()
			i.mu.Unlock()
		}
	}()
	return i
}

// begin returns the context of a launch.
func (i *interrupts) begin() context.Context {
	i.mu.Lock()
	defer i.mu.Unlock()
	ctx := i.ctx
	i.cancelIfSeen()
	return ctx
}

func (i *interrupts) cancelIfSeen() {
	if i.signal.Seen() {
		i.cancel(errInterrupted)
		i.ctx, i.cancel = context.WithCancelCause(context.Background())
	}
}
