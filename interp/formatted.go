package interp

import (
	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/interp/internal/texel"
	"github.com/wavejit/wavejit/isa"
)

// The values of a descriptor's component selects.
const (
	selectOne       = 1
	selectFirst     = 4
	identitySelects = 0o7654
)

// formatting is how a formatted access converts its components.
type formatting struct {
	texel.Format
	selects  uint32
	register *fp.Format  // of a component in a register, whose size serves for integers too
	rounding fp.Rounding // into that format
}

func (in *Inst) formatting(w *Wave, data *isa.Operand) formatting {
	d := in.descriptor(w)
	f := formatting{
		Format:   texel.Lookup(in.program.Target.Generation, pick(in.Mem.Typed, in.Mem.Format, d.Format)),
		selects:  pick(in.Mem.Typed, identitySelects, d.Selects),
		register: pick(data.Type == isa.F16, fp.F16, fp.F32),
	}
	if in.program.Target.TruncatesD16Formats && f.Sizes[0] == 32 {
		f.rounding = fp.Zero
	}
	return f
}

func (f *formatting) toRegister(v float64) uint32 {
	if f.Integer() {
		return uint32(int64(v))
	}
	return f.register.Encode(v, f.rounding)
}

func (f *formatting) fromRegister(bits uint32) float64 {
	if f.Integer() {
		return f.Decode(bits, f.register.Bits)
	}
	return f.register.Decode(bits)
}

// readFormatted loads the four components, as registers hold them, into the workspace's rows.
func (in *Inst) readFormatted(w *Wave) error {
	f, rows := in.formatting(w, &in.Dst), &w.Group.Workspace.rows
	a := &w.Group.Workspace.Access
	if a.reset(0); f.Bytes() != 0 {
		if _, err := in.locate(w, f.Bytes()); err != nil {
			return err
		}
	}
	a.read(w.Group, rows[:dwords(f.Bytes())], in.exec(w), 0)
	for lane := range lanesOf(in.exec(w)) {
		choices := [8]float64{selectOne: 1}
		var offset uint
		for c, size := range f.Sizes {
			if size != 0 {
				choices[selectFirst+c] = f.Decode(extract(rows[offset/32][lane], offset%32, size), size)
			}
			offset += size
		}
		for c := range rows {
			rows[c][lane] = f.toRegister(choices[f.selects>>(3*c)&7])
		}
	}
	return nil
}

// component returns the register, or the half of one, that holds a component of the data.
func component(data isa.Operand, c int) isa.Operand {
	if data.Packed {
		data.Part, data.Fill = pick(c%2 == 0, isa.Low, isa.High), isa.FillKeep
		c /= 2
	}
	data.Reg += uint16(c)
	return data
}

func loadFormatted(in *Inst, w *Wave) error {
	err := in.readFormatted(w)
	for c := 0; c < int(in.Mem.Components) && err == nil; c++ {
		dst := component(in.Dst, c)
		if dst.Type == isa.F16 && dst.Part == isa.Whole {
			dst.Part = isa.Low
		}
		if dst.Part == isa.Low && in.program.Target.SRAMECC {
			dst.Fill = isa.FillZero
		}
		w.writeRow(&dst, &w.Group.Workspace.rows[c], in.exec(w))
	}
	return err
}

// storeFormatted writes whole elements. The components that the instruction lacks are zero, or its first.
func storeFormatted(in *Inst, w *Wave) error {
	f := in.formatting(w, &in.Src[0])
	if f.Bytes() == 0 {
		w.Group.Workspace.Access.reset(0)
		return nil
	}
	a, err := in.locate(w, f.Bytes())
	if err != nil {
		return err
	}
	rows := w.Group.Workspace.rows[:dwords(a.Bytes)]
	clear(rows)
	given := int(in.Mem.Components)
	var offset uint
	for c, size := range f.Sizes {
		// The selects say which register a component would be loaded to.
		for r := range pick(in.program.Target.RepeatsFirstChannel, len(f.Sizes), given) {
			if size == 0 || f.selects>>(3*r)&7 != uint32(selectFirst+c) {
				continue
			}
			src := component(in.Src[0], pick(r < given, r, 0))
			for lane := range lanesOf(a.Global) {
				v := f.fromRegister(in.bitsAt(w, &src, lane, partFields[src.Part].offset, f.register.Bits))
				setBitsAt(rows, lane, offset, size, f.Encode(v, size))
			}
			break
		}
		offset += size
	}
	a.write(w.Group, rows, 0)
	return nil
}

func init() {
	executors[isa.LoadFormat] = loadFormatted
	executors[isa.StoreFormat] = storeFormatted
}
