package device

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/codecache"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
	"github.com/wavejit/wavejit/timing"
)

// ErrAbandoned is the one cause of a context's end that the record of a dispatch gives.
var ErrAbandoned = errors.New("abandoned: it was queued behind a wait for the program, which has exited")

// Dispatch runs the abi.Packet at an address that kernels can read, and whose kernel is k. The error
// is a *FaultError, the context's, or one of this package's kinds. A dispatch that began has a record,
// even if it then failed.
func (q *Queue) Dispatch(ctx context.Context, k *Kernel, packet uint64) (rec record.Dispatch, err error) {
	s, command := q.Device.System, q.Lane.Executing()
	if command != nil {
		if rec, err = q.dispatch(ctx, k, packet); rec.Kernel != "" {
			s.recordEarly(&rec, command)
		}
		return rec, err
	}
	command = &timeline.Command{Kernel: true, Run: func() { rec, err = q.dispatch(ctx, k, packet) }}
	if q.Lane.Do(ctx, command); rec.Kernel != "" {
		if s.Timed() {
			record.Place(&rec, command.Start, command.End-command.Start)
		}
		s.Record(&rec)
	}
	return rec, err
}

// recordEarly records a dispatch that has been executed, and has yet to end on the timeline.
func (s *System) recordEarly(rec *record.Dispatch, command *timeline.Command) {
	const rounding = 1e-12
	serial, seconds := s.Record(rec), rec.Seconds
	if s.OnShift == nil || !s.Timed() {
		return
	}
	start := *rec.StartSeconds
	command.Placed = func(c *timeline.Command) {
		if math.Abs(c.Start-start)+math.Abs(c.End-start-seconds) > rounding {
			s.OnShift(serial, c.Start, c.End-c.Start)
		}
	}
}

// dispatch executes a kernel, and gives the lane's command its cost.
func (q *Queue) dispatch(ctx context.Context, k *Kernel, packet uint64) (record.Dispatch, error) {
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
	start := q.Start()
	q.Lane.Follow(w.Job.Thread.Dispatch)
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
		rec.StartSeconds, rec.Seconds = &start, s.GPU.Seconds(rec.Cycles)
		q.untimed += rec.Seconds
	}
	if command := q.Lane.Executing(); s.Timed() && !command.Paced() {
		command.Cost, command.Note = w.cost(), w.pointers()
	}
	rec.HostSeconds = (time.Since(began) - w.waited).Seconds()
	return *rec, err
}

// cost returns that of a dispatch which has been timed as a whole.
func (w *Work) cost() timeline.Cost {
	gpu, cycles := w.System().GPU, max(w.Record.Cycles, w.readings.Load()*cyclesPerReading)
	launch := min(cycles, timing.LaunchCycles(gpu))
	return timeline.Cost{
		Seconds: gpu.Seconds(cycles), Latency: gpu.Seconds(launch),
		Loads: w.Loads(&w.Use, float64(max(1, cycles-launch))), Priority: w.Placement.Priority,
	}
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
