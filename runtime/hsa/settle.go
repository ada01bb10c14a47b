//go:build linux

package hsa

import (
	"context"
	"errors"
	"time"
)

// exitGrace is how long work in flight may delay a program's exit.
const exitGrace = 3 * time.Second

// work is the context of a queue's packets, which can be abandoned without stopping the queue.
type work struct {
	ctx, parent context.Context
	abandon     context.CancelFunc
}

func newWork(parent context.Context) *work {
	ctx, cancel := context.WithCancel(parent)
	return &work{ctx, parent, cancel}
}

// abandoned reports whether err ended a packet that is to count as finished.
func (w *work) abandoned(err error) bool {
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
func (r *Runtime) Settle() { r.settle(context.Background()) }

func (r *Runtime) settle(ctx context.Context) (settled bool) {
	for _, q := range r.allQueues() {
		for end := q.announced.Load(); q.finished.Load() < end; {
			select {
			case <-q.stopped:
				end = 0
			case <-ctx.Done():
				return false
			case <-time.After(50 * time.Microsecond):
			}
		}
	}
	return true
}

// BeforeExit must come before HIP unloads a module of a program that is exiting. It lets the work in
// flight finish, so that it is recorded, or else abandons it: HIP 6 would wait for ever.
func (r *Runtime) BeforeExit() {
	ctx, cancel := context.WithTimeout(context.Background(), exitGrace)
	defer cancel()
	if r.settle(ctx) {
		return
	}
	r.sayOnce("the program is exiting with kernels still running: they are abandoned")
	queues := r.allQueues()
	for _, q := range queues {
		q.work.Load().abandon()
	}
	r.Settle()
	for _, q := range queues {
		q.work.Store(newWork(q.work.Load().parent))
	}
}
