package sim

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/tape"
)

// NeedKind says why a run has returned to its caller.
type NeedKind uint8

// The kinds of Need.
const (
	Finished  NeedKind = iota
	Pause              // nothing, but a while has passed
	Workgroup          // that of Number is being placed: call Start
	Events             // Wave of the group in Slot has been timed as far as it has run: run it on, and call Read
)

// Need is what a run cannot go on without.
type Need struct {
	Kind       NeedKind
	Number     uint64
	Slot, Wave int
}

// live is what a run keeps to ask for its tapes.
type live struct {
	need    Need
	current *group // the one that it is about
	starved *wave
	writer  tape.Writer
}

// Start answers a need for a Workgroup. Later needs name it by slot.
func (r *Run) Start(guest *interp.Group, slot int) {
	g := r.current
	if cap(g.tapes) < len(guest.Waves) {
		g.tapes = make([]tape.Wave, len(guest.Waves))
	}
	g.slot, g.tapes = slot, g.tapes[:len(guest.Waves)]
	for i := range g.tapes {
		g.tapes[i].Reset(guest.Waves[i])
	}
	r.place(g, g.tapes)
}

func (r *Run) starve(w *wave) {
	w.dropTimed()
	r.current, r.starved, r.need = w.group, w, Need{Kind: Events, Slot: w.group.slot, Wave: int(w.index)}
}

// Read takes events of any wave in the group that the latest need was about.
func (r *Run) Read(events []interp.Event) {
	for i := range events {
		e := &events[i]
		w := &r.current.waves[e.Wave.Index]
		if w.block > 0 {
			w.dropTimed()
		}
		r.writer.Add(w.tape, e)
	}
}

// Lead returns how many instructions a wave of that group has run that have yet to be timed.
func (r *Run) Lead(index int) int64 {
	w := &r.current.waves[index]
	return w.tape.Instructions - w.timed
}

// dropTimed frees the part of w's tape that has been timed.
func (w *wave) dropTimed() {
	t := w.tape
	t.Blocks, t.Data = t.Blocks[:copy(t.Blocks, t.Blocks[w.block:])], t.Data[:copy(t.Data, t.Data[w.data:])]
	w.block, w.data = 0, 0
}

// Time returns the device's clocks at the latest need.
func (r *Run) Time() (cycles, ticks uint64) {
	const realTimeMHz = 100
	cycles = r.Epoch + uint64(r.now-r.began)
	return cycles, cycles * realTimeMHz / uint64(r.gpu.ClockMHz)
}

// Location returns where the wave of the latest need runs.
func (r *Run) Location() interp.Location {
	const unitsPerEngine = 16 // the most that the id register can hold
	w, dies := r.starved, uint32(len(r.dispatchers))
	processor := uint32(w.group.processor.index)
	return interp.Location{
		Die: processor % dies, Engine: processor / dies / unitsPerEngine, ComputeUnit: processor / dies % unitsPerEngine,
		SIMD: uint32(w.simd.index), Slot: uint32(w.slot),
	}
}
