//go:build linux

package hsa

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/wavejit/wavejit/runtime/internal/core/spin"
)

// HIP waits for some commands by yielding until its handler for them has run. That is a wait for the GPU like
// any other, though it does not say for what.

type yields struct {
	// awaited is the signal that HIP has last shown an interest in.
	awaited atomic.Pointer[signal]
	// These are counts of handlers' calls, plus one: at the latest yield, and at the latest that waited for one.
	seen, waitedFor atomic.Uint64
}

func (y *yields) expect(s *signal) {
	y.awaited.Store(s)
	y.seen.Store(0)
}

// Yield is for each sched_yield of HIP's, and reports whether it has waited for anything.
func (r *Runtime) Yield() (waited bool) {
	y, calls := &r.yields, r.handlers.calls.Load()+1
	if r.handlers.working() > 0 {
		y.seen.Store(0)
		return y.waitedFor.Swap(calls) != calls && r.awaitHandlers()
	}
	if y.seen.Swap(calls) != calls {
		return true // HIP may not have looked since the handler ran
	}
	timeline := r.sys.Timeline
	ended := timeline.Ended()
	over := func() bool { return timeline.Ended() != ended }
	if s := y.awaited.Load(); s != nil && s.pending.Load() > 0 {
		over = func() bool { return s.pending.Load() == 0 }
	}
	timeline.RunFor(math.Inf(1), over)
	return over() && r.awaitHandlers()
}

// awaitHandlers gives those that are due a moment in which to run. One may be a long callback, or the caller.
func (r *Runtime) awaitHandlers() (idle bool) {
	const moment, step = 5 * time.Millisecond, 50 * time.Microsecond
	isIdle := func() bool { return r.handlers.working() == 0 }
	idle = spin.Until(isIdle)
	for began := time.Now(); !idle && time.Since(began) < moment; idle = isIdle() {
		time.Sleep(step)
	}
	return idle
}
