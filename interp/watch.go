package interp

import "github.com/wavejit/wavejit/isa"

// Watch lets a tool see what the waves of a group do. Either function may be nil.
type Watch struct {
	// Stray is told, on any engine, of each lane whose access is out of bounds or is a misaligned
	// atomic. If it returns true there is no fault: the lane stores nothing, and loads zeros in
	// place of what is out of bounds. LDS never faults, whatever it returns.
	Stray func(w *Wave, in *Inst, s Stray) (goOn bool)

	// Step follows each instruction that Execute has run, and so misses generated code. exec is the
	// lanes that were active before it. The workspace's Access has no lanes unless it made one.
	Step func(w *Wave, in *Inst, exec uint64)
}

// Stray is one lane's bad access.
type Stray struct {
	Kind    FaultKind // BadAddress or Misaligned
	Lane    int       // -1 for a scalar access
	Address uint64    // a flat one: LDS and scratch lie in their apertures
	Bytes   int
	Inside  int // how many of the first bytes are in bounds
}

// isCopy reports whether w only stands in for a wave, as when the JIT looks ahead.
func (w *Wave) isCopy() bool { return w.Index >= len(w.Group.Waves) || w.Group.Waves[w.Index] != w }

func (in *Inst) runWatched(run executor, w *Wave) error {
	exec := in.exec(w)
	w.Group.Workspace.Access.reset(0)
	if err := run(in, w); err != nil {
		w.PC = in.PC
		return err
	}
	if !w.isCopy() {
		w.Group.Watch.Step(w, in, exec)
	}
	return nil
}

// goesOn reports a stray lane to the watch, and returns whether that spares it the fault.
func (in *Inst) goesOn(w *Wave, s Stray) bool {
	if in.Class() == isa.ClassScalarMemory {
		s.Lane = -1
	}
	return w.Group.Watch.Stray != nil && (w.isCopy() || w.Group.Watch.Stray(w, in, s))
}

// excuse is goesOn for a global lane, which it then cuts short or takes out of the access.
func (in *Inst) excuse(w *Wave, a *Access, s Stray) bool {
	if s.Bytes = a.Bytes; !in.goesOn(w, s) {
		return false
	}
	lane := uint64(1) << s.Lane
	if s.Inside > 0 && in.Op == isa.Load {
		a.partial, a.kept[s.Lane] = a.partial|lane, uint8(s.Inside)
	} else {
		a.Global, a.Swizzled, a.private, a.partial = a.Global&^lane, a.Swizzled&^lane, a.private&^lane, a.partial&^lane
	}
	return true
}

// watchLDS reports the LDS lanes that are out of range or misaligned, at a distance from their addresses.
func (in *Inst) watchLDS(w *Wave, a *Access, shift int32) {
	if w.Group.Watch.Stray == nil || in.Op == isa.DsSrc2 { // its address is more than an offset
		return
	}
	size := uint64(len(w.Group.LDS))
	for lane := range lanesOf(a.LDS) {
		offset := uint64(uint32(a.Addr[lane]) + uint32(shift))
		if offset+uint64(a.Bytes) > size {
			in.goesOn(w, Stray{BadAddress, lane, isa.SharedAperture + offset, a.Bytes, int(size - min(size, offset))})
		} else if in.Op == isa.Atomic && offset%uint64(a.Bytes) != 0 {
			in.goesOn(w, Stray{Misaligned, lane, isa.SharedAperture + offset, a.Bytes, a.Bytes})
		}
	}
}
