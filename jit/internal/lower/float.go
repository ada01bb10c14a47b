package lower

import (
	"math"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// Half precision is computed in single. That has bits enough for one sum, product, quotient or root
// to round as if only once; only a fused multiply-add needs more care.

// fusedHalf rounds a*b + c to odd, so that rounding it again to half precision is exact.
func fusedHalf(o *operation, a, b, c node) node {
	product := o.fmul(a, b) // exact
	sum := o.fadd(product, c)
	partial := o.fsub(sum, product)
	lost := o.fadd(o.fsub(product, o.fsub(sum, partial)), o.fsub(c, partial))
	towardZero := o.Do(ir.Add, sum, o.DoInt(ir.Sar, o.Do(ir.Xor, sum, lost), 31))
	return o.Blend(o.FCompare(isa.Less|isa.Greater, lost, o.single(0)), o.DoInt(ir.Or, towardZero, 1), sum)
}

func unfused(o *operation, a, b, c node) node { return o.fadd(o.flush(o.fmul(a, b)), c) }

// flushHalf flushes a single that holds a half.
func (t *translator) flushHalf(x node) node {
	return t.Blend(t.magnitude(isa.Less, x, 0x1p-14), t.signOf(x), x)
}

// unfusedMix has no denormals in its halves either.
func unfusedMix(o *operation, a, b, c node) node {
	args := [...]node{a, b, c}
	for i := range args {
		if o.inst.Src[i].Type == isa.F16 {
			args[i] = o.flushHalf(args[i])
		}
	}
	sum := unfused(o, args[0], args[1], args[2])
	if o.inst.Dst.Type == isa.F16 {
		return o.flushHalf(o.Convert(ir.F16ToF32, o.Convert(ir.F32ToF16, sum)))
	}
	return sum
}

func legacyProduct(o *operation, a, b node) node {
	zero := o.single(0)
	return o.Blend(o.Do(ir.Or, o.FCompare(isa.Equal, a, zero), o.FCompare(isa.Equal, b, zero)), zero, o.fmul(a, b))
}

// extreme returns the minimum or the maximum, which skips a NaN unless it signals in IEEE mode.
func (o *operation) extreme(op ir.Op, a, b node) node {
	ieee := o.mode&isa.ModeIEEE != 0
	if ieee && o.Host.MinNum {
		return o.float(op, a, b)
	}
	wins, zeros := isa.Less, ir.Or
	if op == ir.FMax {
		wins, zeros = isa.Greater, ir.And
	}
	result := o.Blend(o.Do(ir.Or, o.FCompare(wins, b, a), o.isNaN(a)), b, a)
	result = o.Blend(o.FCompare(isa.Equal, a, b), o.Do(zeros, a, b), result)
	if ieee {
		result = o.Blend(o.Do(ir.Or, o.signaling(a), o.signaling(b)), o.real(a, math.NaN()), result)
	}
	return result
}

// ordering defines an operation that tells signaling NaNs from quiet ones, which widening a half
// does not keep apart.
func ordering(f func(o *operation, a, b, c node) node) meaning {
	return ternary(func(o *operation, a, b, c node) node {
		args := [...]node{a, b, c}
		for i := range args {
			if op := &o.inst.Src[i]; args[i] != nil && op.Type == isa.F16 {
				half := o.DoInt(ir.And, o.source(op, i == 0 && o.inst.DPP.Enabled, true), 0x7fff)
				args[i] = o.Blend(o.CompareInt(ir.LtU, o.DoInt(ir.Sub, half, 0x7c01), 0x1ff), o.Int(0x7fa00000), args[i])
			}
		}
		return f(o, args[0], args[1], args[2])
	})
}

// extremes applies first to two sources, and second to that and the third, if there is one.
func extremes(first, second ir.Op) meaning {
	return ordering(func(o *operation, a, b, c node) node {
		if a = o.extreme(first, a, b); c != nil {
			return o.extreme(second, a, c)
		}
		return a
	})
}

// strict makes an operation give NaN if any source is one, as IEEE 754-2019's minimum does.
func (m meaning) strict() meaning {
	lenient := m.compute
	m.compute = func(o *operation, a, b, c node) node {
		unordered := o.FCompare(isa.Unordered, a, b)
		if c != nil {
			unordered = o.Do(ir.Or, unordered, o.isNaN(c))
		}
		return o.Blend(unordered, o.real(a, math.NaN()), lenient(o, a, b, c))
	}
	return m
}

func floatMedian(o *operation, a, b, c node) node {
	high := o.extreme(ir.FMax, a, b)
	largest := o.extreme(ir.FMax, high, c)
	middle := o.Blend(o.FCompare(isa.Equal, largest, b), o.extreme(ir.FMax, a, c), high)
	middle = o.Blend(o.FCompare(isa.Equal, largest, a), o.extreme(ir.FMax, b, c), middle)
	if o.target.OrdersMedianZeros {
		middle = o.extreme(ir.FMax, o.extreme(ir.FMin, a, b), o.extreme(ir.FMin, high, c))
	}
	anyNaN := o.Do(ir.Or, o.FCompare(isa.Unordered, a, b), o.isNaN(c))
	return o.Blend(anyNaN, o.extreme(ir.FMin, o.extreme(ir.FMin, a, b), c), middle)
}

func rounded(r ir.Rounding) meaning {
	return unary(func(o *operation, a node) node { return o.round(r, a) })
}

func fraction(o *operation, a node) node {
	mantissa := formatOf(a).mantissa
	if o.inst.Dst.Type == isa.F16 {
		mantissa = 10
	}
	belowOne, rest := o.real(a, 1-math.Ldexp(1, -mantissa-1)), o.fsub(a, o.round(ir.Down, a))
	return o.Blend(o.FCompare(isa.Greater, rest, belowOne), belowOne, rest)
}

func (t *translator) fromInt(like, n node) node {
	if like.Wide() {
		return t.Convert(ir.I32ToF64, n)
	}
	return t.Convert(ir.I32ToF32, n)
}

func (t *translator) toInt(x node) node {
	if x.Wide() {
		return t.Convert(ir.F64ToI32, x)
	}
	return t.Convert(ir.F32ToI32, x)
}

// frexp splits a into a mantissa in [0.5, 1) and an exponent.
func (t *translator) frexp(a node) (mantissa, exponent node) {
	f := formatOf(a)
	if t.Host.Exponents {
		mantissa, exponent = t.float(ir.FMantissa, a), t.DoInt(ir.Add, t.toInt(t.float(ir.FExponent, a)), 1)
	} else {
		boost := t.Blend(t.magnitude(isa.Less, a, f.minNormal()), t.Int(uint32(f.mantissa)), t.Int(0))
		normal := t.fmul(a, t.power(a, boost))
		mantissa = t.withTop(normal, t.DoInt(ir.Or, t.DoInt(ir.And, t.top(normal), ^f.exponentMask), uint64(f.bias-1)<<f.shift))
		exponent = t.Do(ir.Sub, t.DoInt(ir.Sub, t.exponent(normal), uint64(f.bias-1)), boost)
	}
	return t.Blend(t.regular(a), mantissa, a), t.Blend(t.regular(a), exponent, t.Int(0))
}

func halfDot(o *operation, _, _, total node) node {
	for _, high := range [...]bool{false, true} {
		a, b := element(o.inst.Src[0], high), element(o.inst.Src[1], high)
		total = o.fma(o.dotFactor(&a, o.inst.DPP.Enabled), o.dotFactor(&b, false), total)
	}
	return total
}

// dotFactor flushes both halves of a register at once, where the target has no denormal factors.
func (o *operation) dotFactor(op *isa.Operand, dpp bool) node {
	switch {
	case !o.target.FlushesHalfProducts:
		return o.source(op, dpp, false)
	case dpp:
		return o.flushHalf(o.source(op, dpp, false))
	default:
		pair := o.flushHalves(isa.F16, o.dword(op, 0))
		return o.signed(op, o.Convert(ir.F16ToF32, o.selected(op, pair)), 31)
	}
}

func init() {
	define(binary((*operation).fadd), isa.VAddF32, isa.VAddF64, isa.VAddF16, isa.VPkAddF32, isa.VPkAddF16)
	define(binary((*operation).fsub), isa.VSubF32, isa.VSubF16)
	define(binary((*operation).fsub).reversed(), isa.VSubrevF32, isa.VSubrevF16)
	define(binary((*operation).fmul), isa.VMulF32, isa.VMulF64, isa.VMulF16, isa.VPkMulF32, isa.VPkMulF16)
	define(binary(legacyProduct), isa.VMulLegacyF32)
	define(ternary((*operation).fma), isa.VFmaF32, isa.VFmaF64, isa.VPkFmaF32, isa.VFmaMixF32, isa.VFmaMixF16)
	define(ternary(fusedHalf), isa.VFmaF16, isa.VPkFmaF16)
	define(ternary(unfused).flushing(), isa.VMadF32)
	define(ternary(unfusedMix).flushing(), isa.VMadMixF32, isa.VMadMixF16)
	define(ternary(halfDot).flushing(), isa.VDot2F32F16)

	define(extremes(ir.FMin, ir.FMin), isa.VMinF32, isa.VMinF64, isa.VMinF16, isa.VPkMinF16, isa.VMin3F32, isa.VMin3F16)
	define(extremes(ir.FMax, ir.FMax), isa.VMaxF32, isa.VMaxF64, isa.VMaxF16, isa.VPkMaxF16, isa.VMax3F32, isa.VMax3F16)
	define(extremes(ir.FMin, ir.FMax), isa.VMinmaxF32, isa.VMinmaxF16)
	define(extremes(ir.FMax, ir.FMin), isa.VMaxminF32, isa.VMaxminF16)
	define(extremes(ir.FMin, ir.FMin).strict(), isa.VMinimumF32, isa.VMinimumF64, isa.VMinimumF16, isa.VMinimum3F32)
	define(extremes(ir.FMax, ir.FMax).strict(), isa.VMaximumF32, isa.VMaximumF64, isa.VMaximumF16, isa.VMaximum3F32)
	define(ordering(floatMedian), isa.VMed3F32, isa.VMed3F16)

	define(rounded(ir.TowardZero), isa.VTruncF32, isa.VTruncF64, isa.VTruncF16)
	define(rounded(ir.Up), isa.VCeilF32, isa.VCeilF64, isa.VCeilF16)
	define(rounded(ir.Down), isa.VFloorF32, isa.VFloorF64, isa.VFloorF16)
	define(rounded(ir.ToEven), isa.VRndneF32, isa.VRndneF64, isa.VRndneF16)
	define(unary(fraction), isa.VFractF32, isa.VFractF64, isa.VFractF16)
	define(binary(ldexp), isa.VLdexpF32, isa.VLdexpF64, isa.VLdexpF16)
	define(unary(func(o *operation, a node) node {
		mantissa, _ := o.frexp(a)
		return mantissa
	}), isa.VFrexpMantF32, isa.VFrexpMantF64, isa.VFrexpMantF16)
	define(unary(func(o *operation, a node) node {
		_, exponent := o.frexp(a)
		return exponent
	}), isa.VFrexpExpI32F32, isa.VFrexpExpI32F64, isa.VFrexpExpI16F16)
}
