package device

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
	"github.com/wavejit/wavejit/timing"
)

// Work is a dispatch that has been planned. Observers add their readers to its Job, and what they find
// to its Record.
type Work struct {
	Queue  *Queue
	Kernel *Kernel
	Plan   *abi.Plan
	Job    sched.Job
	Record record.Dispatch

	Partitions []Partition // those of its Launch
	Placement  Placement

	// OnTimed, if an observer sets it, is given the events of the workgroups under detailed timing.
	OnTimed func(timing.Event)
	// Use is for timing to fill in.
	Use timing.Use

	peers     atomic.Uint64 // a bit for each
	readings  atomic.Uint64 // of the clock, in fast-forward
	migrating []*span       // Managed guards it
	waited    time.Duration
}

// System returns the GPUs of which one runs w.
func (w *Work) System() *System { return w.Queue.Device.System }

// Observer follows the dispatches of a System: to time, check, log or capture them. Queues call it
// side by side. If it is an io.Closer, it is closed with the System.
type Observer interface {
	// Begin comes before any workgroup runs. It returns nil if it has no use for the end.
	Begin(w *Work) (End, error)
}

// End is told how a dispatch ended, and returns the error that the dispatch is to have. Observers end
// in the opposite order to that in which they began.
type End func(ctx context.Context, err error) error

// Evicter is an Observer that follows what the caches hold.
type Evicter interface{ Evict(d *Device) }

// EvictCaches has the next dispatch find nothing in d's caches.
func (d *Device) EvictCaches() {
	for _, o := range d.System.observers {
		if evicter, ok := o.(Evicter); ok {
			evicter.Evict(d)
		}
	}
}

// Observe adds an observer, before the first dispatch.
func (s *System) Observe(o Observer) { s.observers = append(s.observers, o) }

// ObserveWith has every System that is opened with options take o too.
func ObserveWith(options *Options, o Observer) { options.observers = append(options.observers, o) }
