package device

import (
	"cmp"
	"context"
	"sync"

	"github.com/wavejit/wavejit/runtime/internal/record"
	"github.com/wavejit/wavejit/runtime/internal/sched"
	"github.com/wavejit/wavejit/timing"
)

// timedKernel is what the timing model keeps for a kernel.
type timedKernel struct {
	bounds sync.Pool // of *timing.Bound: queues may run the kernel at once
}

func (o *Options) resolveTiming() error {
	o.Timing = cmp.Or(o.Timing, "sampled")
	if o.Timing != "off" && o.Timing != "sampled" {
		return Invalidf("unknown timing mode %q: choose off or sampled", o.Timing)
	}
	return nil
}

// Timed reports whether the queues' timelines advance.
func (s *System) Timed() bool { return s.Options.Timing != "off" }

// run executes all the groups of a dispatch, and fills in rec's instructions, Timing and cycles.
func (q *Queue) run(ctx context.Context, k *Kernel, job sched.Job, rec *record.Dispatch) error {
	s := q.Device.System
	if !s.Timed() {
		return s.fastForward(ctx, job, rec)
	}
	bound, ok := k.timed.bounds.Get().(*timing.Bound)
	if !ok {
		bound = s.GPU.NewBound(k.program)
	}
	defer k.timed.bounds.Put(bound)
	job.Visit = bound.Add
	err := s.fastForward(ctx, job, rec)
	rec.Timing, rec.Cycles = "bound", bound.Finish(resources(job.Plan), job.End)
	return err
}
