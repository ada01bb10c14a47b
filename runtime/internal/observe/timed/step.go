package timed

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
	"github.com/wavejit/wavejit/timing"
)

// sliceSeconds is how far a dispatch that interacts may get ahead of the other queues: less than a
// trip to another GPU's memory.
const sliceSeconds = 400e-9

// stepper keeps a dispatch in step with the timeline. Each slice of it is timed, and then takes its place among
// the other queues' work before the next begins.
type stepper struct {
	work   *device.Work
	model  *timing.Detailed
	latest *atomic.Uint64 // the highest cycle that a wave of any such dispatch has read

	slice   uint64            // in cycles
	polled  []interp.Range    // in this slice
	writer  *timeline.Command // that has written there ahead of its time
	begun   bool
	elapsed uint64     // cycles that have been put on the timeline
	charged timing.Use // likewise
	use     timing.Use
	room    float64
}

func newStepper(w *device.Work, model *timing.Detailed, latest *atomic.Uint64) *stepper {
	return &stepper{work: w, model: model, latest: latest, slice: max(1, cyclesIn(w.System().GPU, sliceSeconds))}
}

func cyclesIn(gpu *timing.GPU, seconds float64) uint64 {
	return uint64(math.Round(seconds * float64(gpu.ClockMHz) * 1e6))
}

// Due is sched.Pacer's.
func (s *stepper) Due() bool {
	return !s.begun || s.writer != nil || s.model.Elapsed() >= s.elapsed+s.slice
}

// Pace is sched.Pacer's. The first slice is the launch.
func (s *stepper) Pace(ctx context.Context) {
	w, gpu := s.work, s.work.System().GPU
	if command := w.Queue.Lane.Executing(); s.begun {
		s.look()
		command.Cost, command.Behind = s.costUpTo(s.model.Elapsed()), s.writer
		s.polled, s.writer = s.polled[:0], nil
	} else {
		command.Cost = timeline.Cost{Seconds: gpu.Seconds(timing.LaunchCycles(gpu)), Priority: w.Placement.Priority}
		command.Room, s.begun = w.Loads(&timing.Use{timing.SharedRoom: s.model.Room()}, 1), true
	}
	s.model.Suspend()
	now := w.Queue.Lane.Pace(ctx)
	s.model.Resume()
	shown, _ := s.model.Time()
	s.model.SetTime(max(shown, cyclesIn(gpu, now)))
}

// Poll is sched.Pacer's.
func (s *stepper) Poll(e *interp.Event) {
	if in := e.Last(); !in.Accesses() || in.Dst.Kind == isa.None || s.writer != nil {
		return
	}
	access := e.Access()
	if access.Global == 0 {
		return
	}
	addr := access.Addr[bits.TrailingZeros64(access.Global)]
	if !slices.ContainsFunc(s.polled, func(r interp.Range) bool { return r.Holds(addr, 1) }) {
		r, _ := s.work.System().Space.Table.Find(addr)
		s.polled, s.writer = append(s.polled, r), s.work.EarlyWriter(r)
	}
}

// look takes the model's use so far, and must come before its end.
func (s *stepper) look() { s.use, s.room = s.model.Use() }

// costUpTo returns that of the next slice. What a burst asks beyond a resource's peak is left to later ones.
func (s *stepper) costUpTo(elapsed uint64) timeline.Cost {
	cycles := elapsed - s.elapsed
	use, room := s.use, s.room
	for kind := range use {
		use[kind] = min(use[kind]-s.charged[kind], float64(cycles))
	}
	s.charged.Add(&use)
	s.elapsed, use[timing.SharedRoom] = elapsed, room*float64(cycles)
	w := s.work
	return timeline.Cost{Seconds: w.System().GPU.Seconds(cycles), Loads: w.Loads(&use, float64(max(1, cycles))), Priority: w.Placement.Priority}
}

// end gives the command the cost of the last slice, once the whole dispatch is known to take so many cycles.
func (s *stepper) end(cycles uint64) {
	rest := max(s.elapsed, cycles-min(cycles, timing.LaunchCycles(s.work.System().GPU)))
	s.work.Queue.Lane.Executing().Cost = s.costUpTo(rest)
}

// Read is sched.Pacer's. A wave may see what another dispatch has written later in the same slice, and
// must not then read an earlier time than that did.
func (s *stepper) Read(cycle uint64) uint64 {
	for {
		if old := s.latest.Load(); old >= cycle || s.latest.CompareAndSwap(old, cycle) {
			return max(old, cycle)
		}
	}
}
