//go:build linux

package hsa

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// handler is a function of the program's to call when a condition is met, or at once if the
// condition has no signal.
type handler struct {
	condition
	function, argument uint64
}

// handlers are called one at a time, on one thread, as the API promises.
type handlers struct {
	wake  waker
	calls atomic.Uint64

	mu      sync.Mutex
	waiting []*handler
	calling bool // one has been taken, and the next has not been asked for
	thread  int  // that calls them
	halted  bool // one of them is exiting the program
}

// working returns 1 if a handler is running or due.
func (h *handlers) working() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	due := func(entry *handler) bool { return entry.signal == nil || anyMet([]condition{entry.condition}) }
	if !h.halted && (h.calling || slices.ContainsFunc(h.waiting, due)) {
		return 1
	}
	return 0
}

// front is the handlers' stall.Front.
func (h *handlers) front() (working int, done uint64) { return h.working(), h.calls.Load() }

// depart is called by the thread that is exiting the program.
func (h *handlers) depart() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.halted = h.thread == unix.Gettid()
}

func (h *handlers) add(entry *handler) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.waiting = append(h.waiting, entry)
	if entry.signal != nil {
		entry.signal.watch(h.wake)
		if _, met := entry.test(); !met && !entry.signal.exposed.Load() {
			return
		}
	}
	h.wake.wake()
}

// take removes the oldest handler that is due. Failing that, it reports whether any needs polling.
func (h *handlers) take() (due *handler, value int64, poll bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calling = false
	for i, entry := range h.waiting {
		if entry.signal != nil {
			var met bool
			if value, met = entry.test(); !met {
				poll = poll || entry.signal.exposed.Load()
				continue
			}
			entry.signal.unwatch(h.wake)
		}
		h.waiting, h.calling = slices.Delete(h.waiting, i, i+1), true
		h.calls.Add(1)
		return entry, value, false
	}
	return nil, 0, poll
}

func (h *handlers) clear() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, entry := range h.waiting {
		if entry.signal != nil {
			entry.signal.unwatch(h.wake)
		}
	}
	h.waiting = nil
}

func (r *Runtime) runHandlers() {
	runtime.LockOSThread() // HIP keeps state in thread-local storage
	r.handlers.mu.Lock()
	r.handlers.thread = unix.Gettid()
	r.handlers.mu.Unlock()
	for {
		switch due, value, poll := r.handlers.take(); {
		case due == nil && poll:
			time.Sleep(exposedPoll)
		case due == nil:
			<-r.handlers.wake
		case due.signal == nil:
			r.host.Call(due.function, due.argument)
		default:
			if again := uint8(r.host.Call(due.function, uint64(value), due.argument)) != 0; again {
				r.handlers.add(due)
			}
		}
	}
}

func (r *Runtime) addHandler(handle uint64, relation relation, value int64, function, argument uint64) status {
	s := r.signal(handle)
	switch {
	case s == nil:
		return errInvalidSignal
	case function == 0 || relation > notLess:
		return errInvalidArgument
	}
	r.yields.expect(s)
	if entry := (&handler{condition{s, relation, value, -1}, function, argument}); !r.holdHandler(entry) {
		r.handlers.add(entry)
	}
	return success
}

func (r *Runtime) addFunction(function, argument uint64) status {
	if function == 0 {
		return errInvalidArgument
	}
	r.handlers.add(&handler{function: function, argument: argument})
	return success
}
