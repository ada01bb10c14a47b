package interp

import "github.com/wavejit/wavejit/isa"

// Stray is one lane's access that is out of bounds, or is a misaligned atomic.
type Stray struct {
	Wave    *Wave
	Inst    *Inst
	Kind    FaultKind // BadAddress or Misaligned
	Lane    int       // -1 for a scalar access
	Address uint64    // a flat one: LDS and scratch lie in their apertures
	Bytes   int
	Inside  int // how many of the first bytes are in bounds

	// InSlack says that the access goes ahead in any case: see Memory.InSlack.
	InSlack bool

	// Excused, if a reader sets it, spares the lane its fault: it stores nothing, and loads zeros in
	// place of what is out of bounds. LDS never faults.
	Excused bool
}

// isCopy reports whether w only stands in for a wave, as when the JIT looks ahead.
func (w *Wave) isCopy() bool { return w.Index >= len(w.Group.Waves) || w.Group.Waves[w.Index] != w }

// goesOn sends a stray lane to the stream, and returns whether a reader has spared it the fault.
func (in *Inst) goesOn(w *Wave, s Stray) bool {
	if !in.program.Checked || w.isCopy() {
		return in.program.Checked
	}
	return in.sendStray(w, s)
}

func (in *Inst) sendStray(w *Wave, s Stray) (excused bool) {
	s.Wave, s.Inst = w, in
	if in.Class() == isa.ClassScalarMemory {
		s.Lane = -1
	}
	stream := w.Group.Stream
	stream.stray = s
	stream.send(Batch{Group: w.Group, Stray: &stream.stray})
	return stream.stray.Excused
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

// checkLDS reports the LDS lanes that are out of range or misaligned, at a distance from their addresses.
func (in *Inst) checkLDS(w *Wave, a *Access, shift int32) {
	if !in.program.Checked || in.Op == isa.DsSrc2 { // its address is more than an offset
		return
	}
	size := uint64(len(w.Group.LDS))
	if shift >= 0 && a.highest+uint64(shift)+uint64(a.Bytes) <= size && in.Op != isa.Atomic {
		return
	}
	for lane := range lanesOf(a.LDS) {
		offset := uint64(uint32(a.Addr[lane]) + uint32(shift))
		s := Stray{Lane: lane, Address: isa.SharedAperture + offset, Bytes: a.Bytes}
		if offset+uint64(a.Bytes) > size {
			s.Kind, s.Inside = BadAddress, int(size-min(size, offset))
			in.goesOn(w, s)
		} else if in.Op == isa.Atomic && offset%uint64(a.Bytes) != 0 {
			s.Kind, s.Inside = Misaligned, a.Bytes
			in.goesOn(w, s)
		}
	}
}
