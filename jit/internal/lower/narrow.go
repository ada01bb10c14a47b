package lower

import (
	"math"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// The formats that are narrower than a half, and bfloat16.

// smallFloat is a format of at most a byte.
type smallFloat struct {
	exponent, mantissa uint64 // in bits
	bias               int
}

var smallFloats = map[isa.Type]smallFloat{
	isa.FP8: {4, 3, 7}, isa.BF8: {5, 2, 15}, isa.FP8UZ: {4, 3, 8}, isa.BF8UZ: {5, 2, 16},
	isa.FP6: {2, 3, 1}, isa.BF6: {3, 2, 3}, isa.FP4: {2, 1, 1},
}

const quietNaN = 0x7fc00000

func (f smallFloat) bits() uint64       { return 1 + f.exponent + f.mantissa }
func (f smallFloat) minNormal() float32 { return float32(math.Ldexp(1, 1-f.bias)) }

// elementBits is bitsOf for the types of the elements of matrices too.
func elementBits(t isa.Type) uint64 {
	switch f, small := smallFloats[t]; {
	case small:
		return f.bits()
	case t == isa.I8 || t == isa.U8:
		return 8
	case t == isa.I4 || t == isa.U4:
		return 4
	default:
		return bitsOf(t)
	}
}

// widen returns as a single the float that starts at a bit of a dword.
func (t *translator) widen(format isa.Type, dword node, offset uint64) node {
	switch format {
	case isa.F32:
		return dword
	case isa.XF32:
		return t.DoInt(ir.And, dword, 1<<32-1<<13)
	case isa.F16:
		return t.Convert(ir.F16ToF32, t.DoInt(ir.Shr, dword, offset))
	case isa.BF16:
		return t.DoInt(ir.And, t.DoInt(ir.Shl, dword, 16-offset), 0xffff0000)
	case isa.BF8: // the upper byte of a half
		return t.Convert(ir.F16ToF32, t.DoInt(ir.Shl, t.Field(dword, offset, 8, false), 8))
	}
	f := smallFloats[format]
	// The exponent and the mantissa move to a single's places, with the sign all the way above them.
	aligned := t.DoInt(ir.Sar, t.DoInt(ir.Shl, dword, 32-f.bits()-offset), 8-f.exponent)
	largest := uint64(1<<(f.bits()-1)-1) << (23 - f.mantissa)
	magnitude := t.DoInt(ir.And, aligned, largest)
	// A denormal comes out with a leading one, which the lesser term takes away. No operand is ever a
	// denormal single, which some hosts are slow with.
	normal := t.DoInt(ir.Add, magnitude, uint64(127-f.bias)<<23)
	value := t.Do(ir.Or, t.Do(ir.MinS, normal, t.fma(normal, t.single(2), t.single(-f.minNormal()))), t.signOf(aligned))
	switch format {
	case isa.FP8:
		return t.Blend(t.CompareInt(ir.Eq, magnitude, largest), t.Int(quietNaN), value)
	case isa.FP8UZ, isa.BF8UZ:
		return t.Blend(t.CompareInt(ir.Eq, value, signBit), t.Int(quietNaN), value)
	default:
		return value
	}
}

// toHalf rounds a single to the nearest F16 or BF16, in the low half of a dword.
func (t *translator) toHalf(format isa.Type, x node) node {
	if format == isa.F16 {
		return t.Convert(ir.F32ToF16, x)
	}
	rounded := t.Do(ir.Add, t.DoInt(ir.Add, x, 0x7fff), t.Field(x, 16, 1, false))
	return t.DoInt(ir.Shr, t.Blend(t.isNaN(x), t.DoInt(ir.Or, x, 1<<22), rounded), 16)
}

// flushHalves replaces the denormals in a pair of 16-bit floats with zeros.
func (t *translator) flushHalves(format isa.Type, pair node) node {
	exponents := uint64(0x7c007c00)
	if format == isa.BF16 {
		exponents = 0x7f807f80
	}
	carried := t.DoInt(ir.Add, t.DoInt(ir.And, pair, exponents), exponents) // into the sign, unless it was zero
	return t.Do(ir.And, pair, t.DoInt(ir.Or, t.Halves(carried, 15, 1, true), 0x80008000))
}

// toHalfTowardZero steps back where rounding to the nearest went past x.
func (t *translator) toHalfTowardZero(x node) node {
	nearest := t.Convert(ir.F32ToF16, x)
	past := t.FCompare(isa.Greater, t.FAbs(t.Convert(ir.F16ToF32, nearest)), t.FAbs(x))
	return t.Blend(past, t.DoInt(ir.Sub, nearest, 1), nearest)
}

// toByte rounds a single to the nearest float of eight bits.
func (o *operation) toByte(format isa.Type, x node) node {
	f := smallFloats[format]
	dropped, magnitude := 23-f.mantissa, o.FAbs(x)
	normal := o.Do(ir.Add, o.DoInt(ir.Add, magnitude, 1<<(dropped-1)-1-uint64(127-f.bias)<<23), o.Field(x, dropped, 1, false))
	// Adding a number whose last place is that of the denormals does their rounding.
	rounder := o.single(f.minNormal() * float32(int(1)<<dropped))
	denormal := o.Do(ir.Sub, o.fadd(magnitude, rounder), rounder)
	code := o.Blend(o.magnitude(isa.Less, x, float64(f.minNormal())), denormal, o.DoInt(ir.Shr, normal, dropped))

	largest := map[isa.Type]uint32{isa.FP8: 0x7e, isa.BF8: 0x7b, isa.FP8UZ: 0x7f, isa.BF8UZ: 0x7f}[format]
	limit := o.Int(largest + 1) // which is infinity or NaN
	if o.mode&isa.ModeFP16Overflow != 0 {
		saturates := o.Not(o.isNaN(x))
		if o.target.SaturatesFiniteFP8 {
			saturates = o.finite(x)
		}
		limit = o.Blend(saturates, o.Int(largest), limit)
	}
	code = o.Do(ir.MinU, code, limit)
	sign := o.DoInt(ir.Shr, o.signOf(x), 24)
	switch format {
	case isa.BF8:
		code = o.Blend(o.isNaN(x), o.DoInt(ir.Or, o.Field(x, dropped, 1, false), 0x7e), code)
	case isa.FP8UZ, isa.BF8UZ:
		sign = o.Blend(o.CompareInt(ir.Eq, code, 0), code, sign)
	default:
	}
	return o.Do(ir.Or, code, sign)
}

// narrowDot is fused steps in single precision, the lowest elements first.
func narrowDot(o *operation, _, _, total node) node {
	o.refused = o.refused || o.target.FlushesHalfProducts
	size := elementBits(o.inst.Src[0].Type)
	for offset := uint64(0); offset < 32; offset += size {
		var factors [2]node
		for i := range factors {
			op, within := element(o.inst.Src[i], offset > 0), offset
			if o.inst.Src[i].Packed {
				within = 0
			} else if size == 16 {
				o.refused = true
			}
			factors[i] = o.widen(op.Type, o.source(&op, i == 0 && o.inst.DPP.Enabled, true), within)
		}
		total = o.fma(factors[0], factors[1], total)
	}
	return total
}

// packing defines a conversion of two singles that has no modifiers on its result.
func packing(bits uint64, narrow func(o *operation, x node) node) meaning {
	return binary(func(o *operation, a, b node) node {
		return o.Do(ir.Or, narrow(o, a), o.DoInt(ir.Shl, narrow(o, b), bits))
	})
}

func init() {
	define(unary(func(o *operation, a node) node { return o.widen(o.inst.Src[0].Type, a, 0) }), isa.VCvtF32Bf16, isa.VCvtF32Fp8)
	define(packing(16, (*operation).toHalfTowardZero), isa.VCvtPkrtzF16F32)
	define(packing(16, func(o *operation, x node) node { return o.toHalf(isa.BF16, x) }), isa.VCvtPkBf16F32)
	define(packing(8, func(o *operation, x node) node { return o.toByte(o.inst.Dst.Type, x) }), isa.VCvtPkFp8F32)
	define(meaning{bits: true, compute: func(o *operation, a, _, _ node) node {
		return o.Join(o.widen(o.inst.Src[0].Type, a, 0), o.widen(o.inst.Src[0].Type, a, 8))
	}}, isa.VCvtPkF32Fp8)
	define(ternary(narrowDot).flushing(), isa.VDot2F32Bf16)
	define(meaning{compute: narrowDot, spare: isa.ModeSingleDenormals}, isa.VDot4F32Fp8)
}
