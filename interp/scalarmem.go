package interp

import "github.com/wavejit/wavejit/isa"

// locateScalar works out and checks a scalar access, as lane 0's.
func (in *Inst) locateScalar(w *Wave) (*Access, error) {
	a, m := &w.Group.Workspace.Access, &in.Mem
	a.reset(int(m.Bytes))
	base, offset := in.scalar(w, &m.Base), uint64(uint32(in.scalar(w, &m.SOffset)))
	if in.Op == isa.SScratchLoad || in.Op == isa.SScratchStore {
		offset *= 64
	}
	offset += uint64(m.Offset)
	unit := uint64(min(a.Bytes, 4))
	if m.Space == isa.ConstantDesc {
		d := in.descriptor(w)
		base, offset = d.Base&^(unit-1), offset&^(unit-1)
		room := (d.Records - min(offset, d.Records)) &^ (unit - 1)
		if room == 0 || in.Op == isa.Atomic && room < uint64(a.Bytes) {
			return a, nil
		}
		a.partial, a.kept[0] = bit(room < uint64(a.Bytes)), uint8(room)
	}
	a.Global, a.Addr[0] = 1, (base+offset)&^(unit-1)
	return a, in.checkGlobal(w, a)
}

// scalarWords returns the registers that a scalar access moves, and those that are out of range.
func (a *Access) scalarWords(w *Wave, op *isa.Operand) (moved, dropped []uint32) {
	if op.Kind != isa.Scalar {
		return nil, nil
	}
	words, n := w.SGPR[op.Reg:][:dwords(a.Bytes)], dwords(int(a.size(0)*a.Global))
	return words[:n], words[n:]
}

func scalarLoad(in *Inst, w *Wave) error {
	a, err := in.locateScalar(w)
	if err != nil {
		return err
	}
	moved, dropped := a.scalarWords(w, &in.Dst)
	clear(dropped)
	if a.Bytes < 4 && len(moved) > 0 {
		rows := w.Group.Workspace.rows[:1]
		a.read(w.Group, rows, 1, 0)
		in.extend(&rows[0], 1)
		moved[0] = rows[0][0]
		return nil
	}
	for k := 0; k+1 < len(moved); k += 2 {
		pair := *pointer[uint64](a.Addr[0] + 4*uint64(k))
		moved[k], moved[k+1] = uint32(pair), uint32(pair>>32)
	}
	if k := len(moved) - 1; k%2 == 0 {
		moved[k] = *pointer[uint32](a.Addr[0] + 4*uint64(k))
	}
	if odd := a.size(0) % 4; odd != 0 && len(moved) > 0 { // it was cut short within a dword
		moved[len(moved)-1] &= 1<<(8*odd) - 1
	}
	return nil
}

func scalarStore(in *Inst, w *Wave) error {
	a, err := in.locateScalar(w)
	if err != nil {
		return err
	}
	moved, _ := a.scalarWords(w, &in.Src[0])
	for k, v := range moved {
		*pointer[uint32](a.Addr[0] + 4*uint64(k)) = v
	}
	return nil
}

func scalarAtomic(in *Inst, w *Wave) error {
	a, err := in.locateScalar(w)
	if err == nil {
		err = in.checkAlignment(w, a)
	}
	if err == nil {
		w.setScalar(&in.Dst, in.update(w, a, 0, 0, in.source(w, 0), in.source(w, 1)))
	}
	return err
}
