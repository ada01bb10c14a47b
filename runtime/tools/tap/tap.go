// Package tap lets wavejit's own benchmarks read the event stream of a GPU.
package tap

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
)

// Read gives read every batch of the GPUs that are opened with options, from several threads at once.
// It asks for no more than the totals.
func Read(options *runtime.Options, read func(*interp.Batch)) {
	device.ObserveWith(options, &reader{sched.Uniform(interp.Totals), read})
}

type reader struct {
	sched.Uniform
	read func(*interp.Batch)
}

func (r *reader) Begin(w *device.Work) (device.End, error) {
	w.Job.Readers = append(w.Job.Readers, r)
	return nil, nil
}

func (r *reader) ForThread() func(*interp.Batch) { return r.read }
