package stall

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Host knows whether the host program can still act. Unless it is told otherwise, the program can.
type Host struct {
	// Unattended says that the program does nothing while a dispatch runs. Set it before any does.
	Unattended bool

	waits    sync.Map // by thread, a function that says whether its wait is over
	watched  sync.Map // by pointer, the addresses given to Watch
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

// Watch says that queued work waits for the signal whose value is at addr, which a kernel may change.
func (h *Host) Watch(addr uint64) (end func()) {
	h.watched.Store(&addr, nil)
	return func() { h.watched.Delete(&addr) }
}

// isWatched reports whether those waves keep changing such a signal.
func (h *Host) isWatched(c *cells) bool {
	for addr := range h.watched.Range {
		if c.varying[cell{addr: *addr.(*uint64)}] {
			return true
		}
	}
	return false
}

// Depart says that the program is exiting, after which its threads count for nothing.
func (h *Host) Depart() { h.departed.Store(true) }

// Departed reports whether Depart has been called.
func (h *Host) Departed() bool { return h.departed.Load() }

// idle reports whether nothing is at work but that many dispatches, and nothing can change the cells
// that they wait on. Its parts are not looked at in one instant, so it holds only if a second call gives
// the same state.
func (h *Host) idle(dispatches int, waiting []*cells) (idle bool, state uint64) {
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
	if dispatches != 0 || slices.ContainsFunc(waiting, h.isWatched) {
		return false, state
	}
	if h.Departed() {
		return true, state
	}
	blocked, switches := h.threadsBlocked()
	// What the waves change may be a signal that a thread waits for.
	blocked = blocked && !slices.ContainsFunc(waiting, (*cells).changesGlobal) && !outsideCanAct(waiting)
	if !blocked {
		h.lastLook = time.Now()
	}
	return blocked, state + switches
}
