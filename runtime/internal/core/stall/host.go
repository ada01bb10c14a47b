package stall

import (
	"sync"
	"sync/atomic"
	"time"
)

// Host knows whether the host program can still act. Unless it is told otherwise, the program can.
type Host struct {
	// Unattended says that the program does nothing while a dispatch runs. Set it before any does.
	Unattended bool

	waits    sync.Map // by thread, a function that says whether its wait is over
	departed atomic.Bool

	mu     sync.Mutex
	fronts []Front

	lastLook time.Time // the Monitor guards it
}

// Front is an API through which a C program uses the GPUs. It returns how many of its queues, copies
// and callbacks have work and are not waiting, dispatches included, and a count of what they have done.
type Front func() (working int, done uint64)

// AddFront says that the host is a C program, whose threads can be looked at.
func (h *Host) AddFront(f Front) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fronts = append(h.fronts, f)
}

// Wait says that the calling thread, which is the program's, does nothing until over returns true.
func (h *Host) Wait(over func() bool) (end func()) {
	thread := ThreadID()
	h.waits.Store(thread, over)
	return func() { h.waits.Delete(thread) }
}

// Depart says that the program is exiting, after which its threads count for nothing.
func (h *Host) Depart() { h.departed.Store(true) }

// Departed reports whether Depart has been called.
func (h *Host) Departed() bool { return h.departed.Load() }

// idle reports whether nothing is at work but that many dispatches. Its parts are not looked at in one
// instant, so it holds only if a second call gives the same state.
func (h *Host) idle(dispatches int) (idle bool, state uint64) {
	const lookEvery = 5 * time.Millisecond // only spares the processor
	h.mu.Lock()
	fronts := h.fronts
	h.mu.Unlock()
	if len(fronts) == 0 || time.Since(h.lastLook) < lookEvery {
		return h.Unattended, 0
	}
	for _, front := range fronts {
		working, done := front()
		dispatches, state = dispatches-working, state+done
	}
	if dispatches != 0 || h.Departed() {
		return dispatches == 0, state
	}
	blocked, switches := h.threadsBlocked()
	if !blocked {
		h.lastLook = time.Now()
	}
	return blocked, state + switches
}
