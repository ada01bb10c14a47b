package interp

import "github.com/wavejit/wavejit/isa"

// Descriptor returns the buffer resource that a memory instruction names in w's registers.
func (w *Wave) Descriptor(target *isa.Target, access *isa.Memory) isa.Descriptor {
	var words [4]uint32
	if access.Base.Kind == isa.Scalar {
		copy(words[:], w.SGPR[access.Base.Reg:])
	}
	return target.Descriptor(words, access)
}

func (in *Inst) descriptor(w *Wave) isa.Descriptor { return w.Descriptor(in.program.Target, &in.Mem) }

func (in *Inst) formatted() bool { return in.Mem.Components != 0 }

func (in *Inst) locateInBuffer(w *Wave, a *Access) {
	m, d := &in.Mem, in.descriptor(w)
	scalarOffset := uint32(in.scalar(w, &m.SOffset))
	indices, offsets := w.vectorOrZero(&m.Index, 0), w.vectorOrZero(&m.Addr, 0)
	whole := in.Op == isa.Atomic || in.formatted() || a.Bytes <= 4 // all or nothing
	for lane := range lanesOf(in.exec(w)) {
		index, offset := indices[lane], offsets[lane]+uint32(m.Offset)
		if d.AddLane {
			index += uint32(lane)
		}
		if room := d.Room(index, offset, scalarOffset); room < int64(a.Bytes) {
			if whole || room < 4 {
				continue
			}
			a.partial |= 1 << lane
			a.kept[lane] = uint8(room &^ 3)
		}
		a.Global |= 1 << lane
		a.Addr[lane] = d.Base + uint64(scalarOffset) + d.Place(index, offset)
	}
	if d.Swizzled && d.Element == 4 {
		a.Swizzled, a.Stride = a.Global, 4*d.Columns
	}
}
