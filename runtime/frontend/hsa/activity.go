//go:build linux

package hsa

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

// activity is the work under way beside the queues' packets, for deciding whether anything can still
// end a kernel's wait.
type activity struct {
	begun, ended atomic.Uint64 // copies
	waits        sync.Map      // the conditions of each barrier or copy that is waiting, by pointer
}

// anyMet reports whether a wait is over, or whether another process could end it at any time.
func anyMet(conditions []condition) bool {
	return slices.ContainsFunc(conditions, func(c condition) bool {
		_, met := c.test()
		return met || c.signal.ipc
	})
}

// deviceWait is awaitAny for a barrier packet or a copy.
func (r *Runtime) deviceWait(ctx context.Context, conditions []condition) (index int) {
	if !anyMet(conditions) {
		awaited := slices.Clone(conditions)
		r.activity.waits.Store(&awaited, nil)
		defer r.activity.waits.Delete(&awaited)
		for _, c := range conditions {
			if c.signal.exposed.Load() {
				defer r.sys.Stalls.Host.Watch(uint64(uintptr(unsafe.Pointer(&c.signal.shared.value))))()
			}
		}
	}
	index, _ = r.awaitAny(ctx, conditions, forever, true)
	return index
}

// working is the runtime's stall.Front.
func (r *Runtime) working() (working int, done uint64) {
	a := &r.activity
	done = a.ended.Load()
	working = int(a.begun.Load()-done) + r.handlers.working()
	for _, q := range r.allQueues() {
		finished := q.finished.Load()
		if done += finished; q.hasWork(finished) {
			working++
		}
	}
	a.waits.Range(func(conditions, _ any) bool {
		if !anyMet(*conditions.(*[]condition)) {
			working--
		}
		return true
	})
	return working, done + r.handlers.calls.Load()
}

func (q *queue) hasWork(finished uint64) bool {
	select {
	case <-q.stopped:
		return false
	default:
		return finished < q.announced.Load()
	}
}
