package device

import (
	"cmp"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing"
)

// surroundings is the interp.Device of the groups that a queue runs in fast-forward.
type surroundings Queue

// cyclesPerReading is about what it takes to read a clock.
const cyclesPerReading = 64

// Time is the host's with timing off. Otherwise the kernel was not known to read a clock, which then only
// counts the readings from the start of the dispatch. That lasts at least as long.
func (q *surroundings) Time() (cycles, ticks uint64, kept bool) {
	s := q.Device.System
	var seconds float64
	if s.Timed() && q.Lane.Executing() != nil {
		seconds, cycles = (*Queue)(q).Start(), cyclesPerReading*q.work.readings.Add(1)
	} else {
		seconds = s.Timeline.HostSeconds()
	}
	cycles += uint64(seconds / s.GPU.Seconds(1))
	return cycles, timing.Ticks(s.GPU, cycles), true
}

func (q *surroundings) GlobalSync() *interp.GlobalSync { return &q.Device.globalSync }

func (q *surroundings) Message(_ *interp.Wave, message uint32) {
	const kind, interrupt = 0xf, 1
	if message&kind != interrupt {
		return
	}
	if q.Services.Interrupt(); q.Interrupt != nil {
		q.Interrupt()
	}
}

// Location deals the groups out over the GPU in turn, as an idle GPU does.
func (q *surroundings) Location(w *interp.Wave) interp.Location {
	gpu := q.Device.System.GPU
	group, units := q.plan.GroupNumber(w.Group.ID), uint64(cmp.Or(len(q.work.Placement.Units), gpu.ComputeUnits))
	wave := group/units*uint64(len(w.Group.Waves)) + uint64(w.Index)
	return q.work.LocationOf(uint32(group%units), uint32(wave%uint64(gpu.SIMDs)), uint32(wave/uint64(gpu.SIMDs)%uint64(gpu.WaveSlots)))
}
