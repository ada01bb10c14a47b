package device

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/codecache"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
)

// ErrAbandoned is the one cause of a context's end that the record of a dispatch gives.
var ErrAbandoned = errors.New("abandoned: it was queued behind a wait for the program, which has exited")

// Dispatch runs the abi.Packet at an address that kernels can read, and whose kernel is k. The error
// is a *FaultError, the context's, or one of this package's kinds. A dispatch that began has a record,
// even if it then failed.
func (q *Queue) Dispatch(ctx context.Context, k *Kernel, packet uint64) (record.Dispatch, error) {
	began := time.Now()
	s, m := q.Device.System, k.Module
	m.running.RLock()
	defer m.running.RUnlock()
	if m.unloaded {
		return record.Dispatch{}, WithKind(ErrClosed, fmt.Errorf("the module of kernel %s is unloaded", k.Info.Name))
	}
	w, err := q.planWork(k, packet)
	if err != nil {
		return record.Dispatch{}, err
	}
	defer codecache.Process.Release(&k.Kernel)
	w.Job.Placement = q.borrowed
	rec := &w.Record
	if s.Options.Xnack {
		s.Space.ForgetProcess()
	}
	if s.Options.OnBegin != nil {
		s.Options.OnBegin(*rec)
	}
	w.Job.Thread = s.Stalls.Begin(q.awaitsHostcall)
	err = s.execute(ctx, w)
	w.Job.Thread.End()
	if failure := q.Services.End(err == nil); failure != nil && err == nil {
		err = fmt.Errorf("kernel %s: %w", loader.Demangle(k.Info.Name), failure)
	}
	if fault, ok := errors.AsType[*interp.Fault](err); ok {
		err = k.explain(fault, q.plan.Scratch)
	}
	if cause := context.Cause(ctx); errors.Is(err, context.Canceled) && errors.Is(cause, ErrAbandoned) {
		rec.Error = cause.Error()
	} else if err != nil {
		rec.Error = err.Error()
	}
	if s.Timed() || rec.Cycles > 0 {
		rec.StartSeconds, rec.Seconds = new(q.now), s.GPU.Seconds(rec.Cycles)
		q.now += rec.Seconds
	}
	rec.HostSeconds = time.Since(began).Seconds()
	s.record(rec)
	return *rec, err
}

// execute runs the workgroups between the beginnings and the ends of the observers.
func (s *System) execute(ctx context.Context, w *Work) (err error) {
	ends := make([]End, 0, 8)
	for _, o := range s.observers {
		var end End
		if end, err = o.Begin(w); err != nil {
			break
		}
		if end != nil {
			ends = append(ends, end)
		}
	}
	if err == nil {
		counts, failure := s.pool.Run(ctx, &w.Job)
		w.addCounts(&counts)
		err = failure
	}
	for _, end := range slices.Backward(ends) {
		err = end(ctx, err)
	}
	return err
}
