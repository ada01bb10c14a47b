//go:build linux

package hsa

import (
	"context"
	"errors"
	"time"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

const settlePoll = 200 * time.Microsecond

// work is the context of a queue's packets, which can be abandoned without stopping the queue.
type work struct {
	ctx, parent context.Context
	abandon     context.CancelCauseFunc
}

func newWork(parent context.Context) *work {
	ctx, cancel := context.WithCancelCause(parent)
	return &work{ctx, parent, cancel}
}

// abandoned reports whether err ended a packet that is to count as finished, and if it ended a
// kernel says so.
func (r *Runtime) abandoned(w *work, err error) bool {
	if fault, ok := errors.AsType[*device.FaultError](err); ok && fault.Kind == interp.Deadlock && r.sys.Stalls.Host.Departed() {
		guest.Warn("the program is exiting, and a kernel that can only wait is abandoned: %v", err)
		return true
	}
	return errors.Is(err, context.Canceled) && w.parent.Err() == nil
}

func (r *Runtime) allQueues() (queues []*queue) {
	r.queues.Range(func(_, q any) bool {
		queues = append(queues, q.(*queue))
		return true
	})
	return queues
}

// Settle returns once every queue has finished the packets that it has been given, or has halted.
func (r *Runtime) Settle() {
	if queues := r.allQueues(); len(queues) > 0 {
		r.sys.Timeline.Await(haveFinished(queues))
	}
}

// haveFinished returns a test of whether the queues have finished what they have now. Other threads may go on launching.
func haveFinished(queues []*queue) func() bool {
	ends := make([]uint64, len(queues))
	for i, q := range queues {
		ends[i] = q.submitted.Load()
	}
	return func() bool {
		for i, q := range queues {
			if q.finished.Load() < ends[i] {
				return false
			}
		}
		return true
	}
}

// BeforeExit must come when the program exits, and before HIP then unloads a module. It finishes the
// work that has been queued, and abandons what only the program could have let go on.
func (r *Runtime) BeforeExit() {
	if r.users.Load() == 0 {
		return
	}
	r.sys.Stalls.Host.Depart()
	r.handlers.depart()
	queues := r.allQueues()
	finished := haveFinished(queues)
	defer r.sys.Timeline.Want(finished)()
	wasIdle, lastDone := false, uint64(0)
	for ; !finished(); time.Sleep(settlePoll) {
		working, done := r.sys.Timeline.Working()
		working, done = working+r.handlers.working(), done+r.handlers.calls.Load()
		if working == 0 && wasIdle && done == lastDone {
			r.abandonQueues(queues)
			return
		}
		wasIdle, lastDone = working == 0, done
	}
}

// abandonQueues is for when all of them wait at barriers. HIP 6 would wait with them for ever.
func (r *Runtime) abandonQueues(queues []*queue) {
	r.sayOnce("the program is exiting, and the work that waits for it is abandoned")
	for _, q := range queues {
		q.work.Load().abandon(device.ErrAbandoned)
	}
	r.Settle()
	for _, q := range queues {
		q.work.Store(newWork(q.work.Load().parent))
	}
}
