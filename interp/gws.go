package interp

import (
	"sync"

	"github.com/wavejit/wavejit/isa"
)

// GlobalSync is a device's global wave sync: the barriers and semaphores of the ds_gws
// instructions, which last from one dispatch to the next. The zero value is ready, and it is safe
// for concurrent use.
type GlobalSync struct {
	mu        sync.Mutex
	resources [64]syncResource
}

// syncResource queues waves by numbered tickets.
type syncResource struct {
	count            int64 // a semaphore's credit, or how many more waves than one a barrier awaits
	issued, released uint64
}

func (r *syncResource) enqueue(w *Wave) {
	r.issued++
	w.Ticket = r.issued
}

// signal adds to a semaphore's credit, and spends it on the waves that wait.
func (r *syncResource) signal(credit int64) {
	r.count += credit
	for ; r.count > 0 && r.released < r.issued; r.count-- {
		r.released++
	}
}

// globalSync defines a ds_gws instruction. A wave that f queues sleeps at the instruction, and
// looks again each time that it runs.
func globalSync(f func(r *syncResource, w *Wave, datum int64)) executor {
	return func(in *Inst, w *Wave) error {
		w.Group.Workspace.Access.reset(0)
		if w.Group.Device == nil {
			return in.fault(w, Unsupported, "the device has no global wave sync")
		}
		s := w.Group.Device.GlobalSync()
		s.mu.Lock()
		defer s.mu.Unlock()
		r := &s.resources[(w.SGPR[isa.M0]>>16+uint32(in.Mem.Offset))%uint32(len(s.resources))]
		if w.Ticket == 0 {
			f(r, w, int64(uint32(w.laneValue(&in.Src[0], firstLane(in.exec(w))))))
		}
		if w.Ticket > r.released {
			w.PC, w.Status = in.PC, Sleeping
		} else {
			w.Ticket = 0
		}
		return nil
	}
}

func init() {
	define(&executors, map[isa.Op]executor{
		isa.DsGwsInit:           globalSync(func(r *syncResource, _ *Wave, n int64) { r.count, r.released = n, r.issued }),
		isa.DsGwsSemaV:          globalSync(func(r *syncResource, _ *Wave, _ int64) { r.signal(1) }),
		isa.DsGwsSemaBr:         globalSync(func(r *syncResource, _ *Wave, n int64) { r.signal(n) }),
		isa.DsGwsSemaReleaseAll: globalSync(func(r *syncResource, _ *Wave, _ int64) { r.count, r.released = 0, r.issued }),
		isa.DsGwsSemaP: globalSync(func(r *syncResource, w *Wave, _ int64) {
			r.enqueue(w)
			r.signal(0)
		}),
		isa.DsGwsBarrier: globalSync(func(r *syncResource, w *Wave, next int64) {
			r.enqueue(w)
			if r.count--; r.count < 0 {
				r.count, r.released = next, r.issued
			}
		}),
	})
}
