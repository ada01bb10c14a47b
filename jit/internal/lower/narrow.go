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

// toBF16 rounds a single to the nearest, in the low half of a dword.
func (t *translator) toBF16(x node) node {
	rounded := t.Do(ir.Add, t.DoInt(ir.Add, x, 0x7fff), t.Field(x, 16, 1, false))
	return t.DoInt(ir.Shr, t.Blend(t.isNaN(x), t.DoInt(ir.Or, x, quietNaN), rounded), 16)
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
