package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// This file applies EXEC, modifiers, SDWA, DPP, packing and denormal modes, so that the meaning of
// a lanewise operation sees only values.

// rules holds how each operation is translated, or nil if only the interpreter runs it.
var rules [isa.NumOps]func(*translator)

// meaning is that of an operation which treats each lane alike.
type meaning struct {
	// compute returns nil if there is no result but a mask. It gets a source of a floating-point
	// type as a single or a double, and a 16-bit integer extended by its type. A half-precision
	// result is a single that rounds to the right half.
	compute func(o *operation, a, b, c node) node

	clamps       bool   // it applies the clamp modifier to an integer result itself
	bits         bool   // it takes and gives floats as integers
	flush, spare uint32 // the MODE register's denormal bits that it takes to be clear, and set
}

// operation is a meaning at work.
type operation struct {
	*translator
	inst   *isa.Inst
	active node
	mode   uint32
	mask   node // the lane mask that it gives, if any
}

// specialModes change which registers an instruction uses, or whether it runs. No trace has them.
const specialModes = isa.ModeGPRIndexing | isa.ModeVectorSkip

// meanings holds those of the operations that have one.
var meanings [isa.NumOps]*meaning

func define(m meaning, ops ...isa.Op) {
	for _, op := range ops {
		meanings[op], rules[op] = &m, func(t *translator) { t.lanewise(&t.in.Inst, &m)() }
	}
}

// dual computes both halves of a VDual before it writes either.
func dual(t *translator) {
	x, y := t.in.Dual()
	if meanings[x.Op] == nil || meanings[y.Op] == nil || hasSpecialOperand(&x) || hasSpecialOperand(&y) {
		t.refused = true
		return
	}
	writeX, writeY := t.lanewise(&x, meanings[x.Op]), t.lanewise(&y, meanings[y.Op])
	writeX()
	writeY()
}

// once defines an operation on scalar floats by the vector one.
func once(vector isa.Op) func(*translator) {
	return func(t *translator) {
		t.ignoresExec = true
		o := t.begin(&t.in.Inst, meanings[vector])
		value := o.result(&t.in.Inst, meanings[vector])
		t.setScalar(&t.in.Dst, t.DoInt(ir.And, access.Lane(t.Builder, value, t.Int(0)), 1<<bitsOf(t.in.Dst.Type)-1))
	}
}

func init() {
	rules[isa.VDual] = dual
	for scalar, vector := range map[isa.Op]isa.Op{
		isa.SAddF32: isa.VAddF32, isa.SSubF32: isa.VSubF32, isa.SMulF32: isa.VMulF32, isa.SFmaF32: isa.VFmaF32,
		isa.SAddF16: isa.VAddF16, isa.SSubF16: isa.VSubF16, isa.SMulF16: isa.VMulF16, isa.SFmaF16: isa.VFmaF16,
		isa.SMinF32: isa.VMinF32, isa.SMaxF32: isa.VMaxF32, isa.SMinimumF32: isa.VMinimumF32, isa.SMaximumF32: isa.VMaximumF32,
		isa.SCeilF32: isa.VCeilF32, isa.SFloorF32: isa.VFloorF32, isa.STruncF32: isa.VTruncF32, isa.SRndneF32: isa.VRndneF32,
		isa.SCvtF32I32: isa.VCvtF32I32, isa.SCvtF32U32: isa.VCvtF32U32, isa.SCvtI32F32: isa.VCvtI32F32, isa.SCvtU32F32: isa.VCvtU32F32,
		isa.SCvtPkrtzF16F32: isa.VCvtPkrtzF16F32, isa.SCvtF16F32: isa.VCvtF16F32, isa.SCvtF32F16: isa.VCvtF32F16,
		isa.VSExpF32: isa.VExpF32, isa.VSLogF32: isa.VLogF32, isa.VSRcpF32: isa.VRcpF32, isa.VSRsqF32: isa.VRsqF32, isa.VSSqrtF32: isa.VSqrtF32,
	} {
		rules[scalar] = once(vector)
	}
}

func defineAll(meanings map[isa.Op]meaning) {
	for op, m := range meanings {
		define(m, op)
	}
}

func ternary(f func(o *operation, a, b, c node) node) meaning { return meaning{compute: f} }

func binary(f func(o *operation, a, b node) node) meaning {
	return ternary(func(o *operation, a, b, _ node) node { return f(o, a, b) })
}

func unary(f func(o *operation, a node) node) meaning {
	return ternary(func(o *operation, a, _, _ node) node { return f(o, a) })
}

// reversed exchanges the first two sources.
func (m meaning) reversed() meaning {
	forward := m.compute
	m.compute = func(o *operation, a, b, c node) node { return forward(o, b, a, c) }
	return m
}

func (m meaning) flushing() meaning {
	m.flush = isa.ModeSingleDenormals
	return m
}

func isFloat(t isa.Type) bool { return t == isa.F16 || t == isa.F32 || t == isa.F64 }

// modeAllows reports whether generated code can run an instruction under that MODE register.
func modeAllows(in *isa.Inst, mode uint32) bool {
	switch {
	case in.Op == isa.VDual:
		x, y := in.Dual()
		return modeAllows(&x, mode) && modeAllows(&y, mode)
	case in.Matrix.M != 0:
		return mode&specialModes == 0 && (mode&isa.ModeFP16Overflow == 0 || bitsOf(in.Dst.Type) != 16)
	case in.Op == isa.Atomic:
		return mode&specialModes == 0
	}
	for _, t := range [...]isa.Type{in.Dst.Type, in.Src[0].Type, in.Src[1].Type, in.Src[2].Type} {
		half := t == isa.F16 || in.Op == isa.VCvtPkF16F32 || in.Op == isa.VCvtPkrtzF16F32 || in.Op == isa.VCvtPkBf16F32 || in.Op == isa.VDot2F32F16
		if isFloat(t) && mode&isa.ModeRounding != 0 || half && mode&(isa.ModeOtherDenormals|isa.ModeFP16Overflow) != isa.ModeOtherDenormals {
			return false
		}
	}
	return mode&specialModes == 0
}

func (t *translator) begin(in *isa.Inst, m *meaning) *operation {
	return &operation{translator: t, inst: in, active: t.exec(), mode: t.target.ArithmeticMode(t.mode)&^m.flush | m.spare}
}

// lanewise computes an instruction's results, and returns what writes them.
func (t *translator) lanewise(in *isa.Inst, m *meaning) (write func()) {
	o := t.begin(in, m)
	if in.DPP.Enabled {
		o.active = t.dppActive()
	}
	var value node
	if in.Dst.Packed {
		t.refused = t.refused || in.Dst.Part != isa.Whole
		low, high := o.result(halfOf(in, false), m), o.result(halfOf(in, true), m)
		if value = t.Join(low, high); bitsOf(in.Dst.Type) == 16 {
			value = t.pack(low, high)
		}
	} else {
		value = o.result(in, m)
	}
	return func() {
		maskTo := &in.Dst
		if value != nil {
			maskTo = &in.Carry
			t.setVector(&in.Dst, value, o.active)
		}
		if o.mask != nil {
			mask := t.Do(ir.And, o.mask, o.active)
			if t.setScalar(maskTo, mask); in.SetsExec {
				t.writeWhole(firstScalar+isa.EXEC, mask)
			}
		}
	}
}

func (t *translator) pack(low, high node) node {
	return t.Do(ir.Or, t.DoInt(ir.And, low, 0xffff), t.DoInt(ir.Shl, high, 16))
}

// halfOf returns the operation on the low or the high elements of a packed one.
func halfOf(in *isa.Inst, high bool) *isa.Inst {
	half := *in
	if high && in.Op == isa.VPkMovB32 { // its second source gives the high element
		half.Src[0] = in.Src[1]
		high = false
	}
	for i := range half.Src {
		half.Src[i] = element(half.Src[i], high)
	}
	return &half
}

// element returns what a packed source feeds to the low or the high result.
func element(op isa.Operand, high bool) isa.Operand {
	if !op.Packed {
		return op
	}
	if op.Packed = false; high {
		op.Part, op.Neg = op.HighPart, op.HighNeg
	}
	if bitsOf(op.Type) == 32 {
		if op.Part == isa.High {
			op.Reg++
			op.Value >>= 32
		}
		op.Part, op.Dwords = isa.Whole, 1
	}
	return op
}

func (o *operation) result(in *isa.Inst, m *meaning) node {
	o.inst = in
	var args [3]node
	for i := range args {
		if op := &in.Src[i]; op.Kind != isa.None && !op.Packed {
			args[i] = o.source(op, i == 0 && in.DPP.Enabled, m.bits)
		}
	}
	value := m.compute(o, args[0], args[1], args[2])
	switch {
	case value == nil:
	case isFloat(in.Dst.Type) && !m.bits:
		value = o.finishFloat(value)
	case in.Clamp && !m.clamps:
		o.refused = true
	}
	return value
}

func (o *operation) source(op *isa.Operand, dpp, bits bool) node {
	if op.Type == isa.LaneMask {
		return o.laneMask(op)
	}
	fetch := o.raw
	if dpp && op.Kind == isa.Vector {
		fetch = o.dppRead
	}
	value := fetch(op, bitsOf(op.Type) == 64)
	if bits || !isFloat(op.Type) {
		return o.integer(op, value)
	}
	switch value = o.selected(op, value); {
	case op.Type == isa.F16:
		value = o.Convert(ir.F16ToF32, value)
	case isa.FlushesInput(o.mode, op.Type):
		value = o.flush(value)
	}
	return o.signed(op, value, value.Width()-1)
}

// finishFloat flushes a result, applies the output modifiers, and narrows it to the destination.
func (o *operation) finishFloat(value node) node {
	in := o.inst
	if isa.FlushesOutput(o.mode, in.Dst.Type) {
		value = o.flush(value)
	}
	if in.Omod != isa.OmodNone && o.target.AppliesOmod(o.mode, in.Dst.Type) {
		o.refused = o.refused || in.Dst.Type == isa.F16
		factor := [...]float64{isa.OmodMul2: 2, isa.OmodMul4: 4, isa.OmodDiv2: 0.5}[in.Omod]
		smallest, scaled := formatOf(value).minNormal(), o.fmul(value, o.real(value, factor))
		if in.Omod == isa.OmodDiv2 {
			scaled = o.Blend(o.magnitude(isa.Less, value, 2*smallest), o.signOf(value), scaled)
		}
		value = o.Blend(o.magnitude(isa.Less, value, smallest), o.real(value, 0), scaled)
	}
	if in.Clamp {
		low := isa.Less | isa.Equal
		if o.mode&isa.ModeDX10Clamp != 0 {
			low |= isa.Unordered
		}
		zero, one := o.real(value, 0), o.real(value, 1)
		value = o.Blend(o.FCompare(low, value, zero), zero, o.Blend(o.FCompare(isa.Greater, value, one), one, value))
	}
	if in.Dst.Type == isa.F16 {
		return o.Convert(ir.F32ToF16, value)
	}
	return value
}
