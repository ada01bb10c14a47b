package interp

import (
	"math"
	"unsafe"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

var typeBits = [256]uint8{
	isa.U64: 64, isa.I64: 64, isa.F64: 64,
	isa.U32: 32, isa.I32: 32, isa.F32: 32, isa.XF32: 32,
	isa.U16: 16, isa.I16: 16, isa.F16: 16, isa.BF16: 16,
	isa.U8: 8, isa.I8: 8, isa.FP8: 8, isa.BF8: 8, isa.FP8UZ: 8, isa.BF8UZ: 8,
	isa.FP6: 6, isa.BF6: 6, isa.U4: 4, isa.I4: 4, isa.FP4: 4,
}

// formats is nil for the integer types.
var formats = [256]*fp.Format{
	isa.F64: fp.F64, isa.F32: fp.F32, isa.XF32: fp.F32, isa.F16: fp.F16, isa.BF16: fp.BF16,
	isa.FP8: fp.E4M3, isa.BF8: fp.E5M2, isa.FP8UZ: fp.E4M3FNUZ, isa.BF8UZ: fp.E5M2FNUZ,
	isa.FP6: fp.E2M3, isa.BF6: fp.E3M2, isa.FP4: fp.E2M1,
}

func rounding(mode uint32, t isa.Type) fp.Rounding { return fp.Rounding(isa.Rounding(mode, t)) }

// decodeInput returns the value of a float of at most 32 bits, flushed as the mode says.
func decodeInput(mode uint32, t isa.Type, v uint32) float64 {
	if isa.FlushesInput(mode, t) {
		return formats[t].Flush(formats[t].Decode(v))
	}
	return formats[t].Decode(v)
}

// partFields gives the offset and the size in bits of each part.
var partFields = [...]struct{ offset, size uint }{
	isa.Whole: {0, 32}, isa.Low: {0, 16}, isa.High: {16, 16},
	isa.Byte0: {0, 8}, isa.Byte1: {8, 8}, isa.Byte2: {16, 8}, isa.Byte3: {24, 8},
}

// fetch returns source i in a view. The memory may be a register's, so it is not to be written.
func (x *frame) fetch(w *Wave, i int, v view) unsafe.Pointer {
	op, temp := &x.inst.Src[i], &x.temps[i]
	if x.inst.plain[i] && (v == bitsView || v == singleView && x.mode&isa.ModeSingleIn != 0) {
		return unsafe.Pointer(&w.VGPR[op.Reg])
	}
	flush := v != bitsView && v != wideView && isa.FlushesInput(x.mode, op.Type)
	if v == wideView || op.Type == isa.F64 {
		x.fetchWide(w, i)
		if flush {
			flushReals(temp.reals()[:x.n], fp.F64)
		}
		return unsafe.Pointer(temp)
	}
	row := x.fetchBits(w, i)
	switch {
	case v == realView:
		formats[op.Type].DecodeAll(temp.reals()[:], row[:x.n])
		if flush {
			flushReals(temp.reals()[:x.n], formats[op.Type])
		}
		return unsafe.Pointer(temp)
	case flush:
		flushSingles(temp.row(), row[:x.n])
		return unsafe.Pointer(temp)
	}
	return unsafe.Pointer(row)
}

func isModified(op *isa.Operand) bool { return op.Part != isa.Whole || op.Abs || op.Neg || op.Packed }

func (x *frame) fetchBits(w *Wave, i int) *Row {
	op, temp := &x.inst.Src[i], &x.temps[i]
	modified := isModified(op)
	if op.Kind != isa.Vector {
		value := temp.row()[:1]
		if value[0] = uint32(x.inst.scalar(w, op)); modified {
			modify(temp.row(), value, op)
		}
		fill(temp[:MaxLanes/2], join(value[0], value[0]))
		return temp.row()
	}
	row := &w.VGPR[op.Reg]
	if i == 0 && x.inst.dpp != nil {
		x.inst.dppRead(w, temp.row(), row)
		row = temp.row()
	}
	if modified {
		modify(temp.row(), row[:x.n], op)
		row = temp.row()
	}
	return row
}

func (x *frame) fetchWide(w *Wave, i int) {
	op, temp := &x.inst.Src[i], &x.temps[i]
	keep, flip := ^(bit(op.Abs) << 63), bit(op.Neg)<<63
	if op.Kind != isa.Vector {
		fill(temp[:], x.inst.scalar(w, op)&keep^flip)
		return
	}
	lo, hi := &w.VGPR[op.Reg], &w.VGPR[(op.Reg+1)%isa.VectorRegs]
	if i == 0 && x.inst.dpp != nil {
		rows := &w.Group.Workspace.rows
		x.inst.dppRead(w, &rows[0], lo)
		x.inst.dppRead(w, &rows[1], hi)
		lo, hi = &rows[0], &rows[1]
	}
	for lane := range temp[:x.n] {
		temp[lane] = join(hi[lane], lo[lane])&keep ^ flip
	}
}

// fill sets a slice whose length is a multiple of eight.
func fill(to []uint64, value uint64) {
	for ; len(to) >= 8; to = to[8:] {
		to[0], to[1], to[2], to[3], to[4], to[5], to[6], to[7] = value, value, value, value, value, value, value, value
	}
}

// modify applies a source's selects and sign modifiers.
func modify(to *Row, from []uint32, op *isa.Operand) {
	if op.Packed {
		low, high := partFields[op.Part].offset, partFields[op.HighPart].offset
		keep, flip := ^pack(bit(op.Abs)<<15, bit(op.Abs)<<15), pack(bit(op.Neg)<<15, bit(op.HighNeg)<<15)
		for lane, v := range from {
			to[lane] = pack(v>>low, v>>high)&keep ^ flip
		}
		return
	}
	field := partFields[op.Part]
	sign := pick[uint32](typeBits[op.Type] == 16, 1<<15, 1<<31)
	keep, flip := ^(sign * uint32(bit(op.Abs))), sign*uint32(bit(op.Neg))
	if !op.Sext {
		keep &= 1<<field.size - 1
	}
	left, right := (32-field.offset-field.size)&31, (32-field.size)&31
	for lane, v := range from {
		to[lane] = uint32(int32(v<<left)>>right)&keep ^ flip
	}
}

func flushReals(values []float64, f *fp.Format) {
	for lane, v := range values {
		values[lane] = f.Flush(v)
	}
}

func flushSingles(to *Row, from []uint32) {
	for lane, v := range from {
		to[lane] = fp.Flush32(v)
	}
}

// finishFloats rounds the kernel's results to the destination's type, flushes them, and applies
// the output modifiers.
func (x *frame) finishFloats(v view) {
	in, t := x.inst, x.inst.Dst.Type
	f, flush := formats[t], isa.FlushesOutput(x.mode, t)
	omod := in.Omod
	if !in.program.Target.AppliesOmod(x.mode, t) {
		omod = isa.OmodNone
	}
	row, reals := (*Row)(x.dst), (*[MaxLanes]float64)(x.dst)
	if t == isa.F64 {
		if flush {
			flushReals(reals[:x.n], f)
		}
		if omod != isa.OmodNone || in.Clamp {
			for lane := range x.n {
				reals[lane] = x.modifyResult(reals[lane], omod)
			}
		}
		return
	}
	if v == realView {
		x.narrow(row, reals[:x.n])
	}
	if omod != isa.OmodNone || in.Clamp || flush && t != isa.F32 {
		for lane := range x.n {
			value := f.Decode(row[lane])
			row[lane] = x.encode(f, x.modifyResult(pick(flush, f.Flush(value), value), omod), rounding(x.mode, t))
		}
	} else if flush {
		flushSingles(row, row[:x.n])
	}
}

// narrow goes upward, so that to may lie at the start of from.
func (x *frame) narrow(to *Row, from []float64) {
	encode := func(v float64) uint32 { return x.encode(x.Format, v, x.Rounding) }
	if x.Rounding == fp.Nearest {
		x.Format.EncodeAll(to[:], from, encode)
		return
	}
	for lane, v := range from {
		to[lane] = encode(v)
	}
}

func (x *frame) encode(f *fp.Format, v float64, r fp.Rounding) uint32 {
	return x.limitOverflow(f, f.Encode(v, r), v)
}

func (x *frame) limitOverflow(f *fp.Format, encoded uint32, v float64) uint32 {
	if x.inst.program.Target.SaturatesFiniteFP8 && math.IsInf(v, 0) {
		return encoded
	}
	return limitOverflow(x.mode, f, encoded, v)
}

// limitOverflow applies the FP16_OVFL mode to the encoding of v. It spares a 16-bit infinity.
func limitOverflow(mode uint32, f *fp.Format, encoded uint32, v float64) uint32 {
	if mode&isa.ModeFP16Overflow != 0 && (f.Bits == 8 || f.Bits == 16 && fp.IsFinite(v)) {
		return f.Saturate(encoded, v)
	}
	return encoded
}

func (x *frame) modifyResult(v float64, omod isa.Omod) float64 {
	if omod != isa.OmodNone {
		t := x.inst.Dst.Type
		e := fp.Env{Format: formats[t], Rounding: rounding(x.mode, t)}
		v = e.Format.Flush(v) + 0 // what is tiny already becomes +0, but what halving makes tiny keeps its sign
		scaled := e.Mul(v, [...]float64{isa.OmodMul2: 2, isa.OmodMul4: 4, isa.OmodDiv2: 0.5}[omod])
		v = pick(omod == isa.OmodDiv2 && math.Abs(v) < 2*e.Format.MinNormal, math.Copysign(0, v), scaled)
	}
	switch {
	case !x.inst.Clamp:
		return v
	case math.IsNaN(v):
		return pick(x.mode&isa.ModeDX10Clamp != 0, 0, v)
	}
	return min(max(v, 0), 1)
}

// writeRow writes the active lanes of a vector destination of one register.
func (w *Wave) writeRow(op *isa.Operand, values *Row, active uint64) {
	if op.Kind != isa.Vector {
		return
	}
	to := &w.VGPR[op.Reg]
	if op.Part == isa.Whole {
		copyLanes(to, values, active)
		return
	}
	field := partFields[op.Part]
	mask := uint32(1<<field.size-1) << field.offset
	kept := pick(op.Fill == isa.FillKeep, ^mask, 0)
	if op.Fill == isa.FillSign {
		mask = math.MaxUint32
	}
	spare, offset := (32-field.size)&31, field.offset&31
	for lane := range lanesOf(active) {
		to[lane] = to[lane]&kept | uint32(int32(values[lane]<<spare)>>spare)<<offset&mask
	}
}

func copyLanes(to, from *Row, active uint64) {
	if n, ok := leading(active); ok {
		copy(to[:n], from[:])
		return
	}
	for lane := range lanesOf(active) {
		to[lane] = from[lane]
	}
}

func (w *Wave) writeWide(op *isa.Operand, values *slots, active uint64) {
	lo, hi := &w.VGPR[op.Reg], &w.VGPR[op.Reg+1]
	if n, ok := leading(active); ok {
		for lane, v := range values[:n] {
			lo[lane], hi[lane] = uint32(v), uint32(v>>32)
		}
		return
	}
	for lane := range lanesOf(active) {
		lo[lane], hi[lane] = uint32(values[lane]), uint32(values[lane]>>32)
	}
}

// laneDword returns dword k of an operand in one lane, without modifiers. A constant repeats.
func (in *Inst) laneDword(w *Wave, op *isa.Operand, k, lane int) uint32 {
	if op.Kind == isa.Vector {
		return w.VGPR[int(op.Reg)+k][lane]
	}
	if op.Kind == isa.Scalar {
		return w.SGPR[int(op.Reg)+k]
	}
	return uint32(in.scalar(w, op) >> pick(typeBits[op.Type] == 64 && k%2 == 1, 32, 0))
}
