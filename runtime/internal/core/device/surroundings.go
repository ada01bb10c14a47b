package device

import "github.com/wavejit/wavejit/interp"

// surroundings is the interp.Device of the groups that a queue runs in fast-forward.
type surroundings Queue

func (*surroundings) Time() (cycles, ticks uint64, kept bool) { return 0, 0, false }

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
	const unitsPerEngine = 16 // the most that the id register can hold
	gpu := q.Device.System.GPU
	group := q.plan.GroupNumber(w.Group.ID)
	units, dies := uint64(gpu.ComputeUnits), uint64(gpu.Dies)
	unit := uint32(group % units / dies)
	wave := group/units*uint64(len(w.Group.Waves)) + uint64(w.Index)
	return interp.Location{
		Die: uint32(group % units % dies), Engine: unit / unitsPerEngine, ComputeUnit: unit % unitsPerEngine,
		SIMD: uint32(wave % uint64(gpu.SIMDs)), Slot: uint32(wave / uint64(gpu.SIMDs) % uint64(gpu.WaveSlots)),
	}
}
