package machine

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
)

// unread has every workgroup emit a level of events, and does nothing with them: see Options.Events.
type unread interp.Level

func (u unread) Begin(w *device.Work) (device.End, error) {
	w.Job.Readers = append(w.Job.Readers, u)
	return nil, nil
}

func (u unread) Level(number uint64) (interp.Level, uint64) { return sched.Uniform(u).Level(number) }

func (unread) ForThread() func(*interp.Batch) { return func(*interp.Batch) {} }
