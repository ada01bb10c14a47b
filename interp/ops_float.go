package interp

import (
	"math"

	"github.com/wavejit/wavejit/interp/approx"
	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// One meaning serves every precision, since the operand's type says how to convert it.

// defineAll gives several operations one meaning.
func defineAll(meaning *alu, ops ...isa.Op) {
	for _, op := range ops {
		alus[op] = meaning
	}
}

// unfused is a*b+c with the product rounded to f and flushed, as the v_mad family has it.
func (x *frame) unfused(f *fp.Format, a, b, c float64) float64 {
	return x.Add(f.Flush(f.Round(a*b, x.Rounding)), c)
}

func (x *frame) legacyMul(a, b float64) float64 { return pick(a == 0 || b == 0, 0, x.Mul(a, b)) }

func (x *frame) min3(a, b, c float64) float64 { return x.Min(x.Min(a, b), c) }
func (x *frame) max3(a, b, c float64) float64 { return x.Max(x.Max(a, b), c) }

func (x *frame) median(a, b, c float64) float64 {
	switch largest := x.max3(a, b, c); {
	case math.IsNaN(a) || math.IsNaN(b) || math.IsNaN(c):
		return x.min3(a, b, c)
	case x.inst.program.Target.OrdersMedianZeros:
		return max(min(a, b), min(max(a, b), c))
	case largest == a:
		return x.Max(b, c)
	case largest == b:
		return x.Max(a, c)
	}
	return x.Max(a, b)
}

// minimum and maximum are those of IEEE 754-2019, which return a NaN if there is one.
func minimum(a, b float64) float64 { return firstNaN(a, b, min(a, b)) }
func maximum(a, b float64) float64 { return firstNaN(a, b, max(a, b)) }

func firstNaN(a, b, otherwise float64) float64 {
	return fp.Quiet(pick(math.IsNaN(a), a, pick(math.IsNaN(b), b, otherwise)))
}

func (x *frame) fract(a float64) float64 {
	belowOne := 1 - 0.5/float64(uint64(1)<<x.Format.Mantissa)
	rest := x.Add(a, -math.Floor(a))
	return minimum(pick(rest == 0, 0, rest), belowOne) // never -0, however it rounds
}

func frexpMantissa(a float64) float64 {
	mantissa, _ := math.Frexp(a)
	return fp.Quiet(mantissa)
}

func frexpExponent(a float64) int32 {
	_, exponent := math.Frexp(a)
	return int32(exponent)
}

// cube defines an operation on the cube map face that a direction points at. In picking the face, a
// denormal counts as zero whatever the mode.
func cube(result int) *alu {
	size := func(a float64) float64 { return math.Abs(fp.F32.Flush(a)) }
	negative := func(a float64) bool { return fp.F32.Flush(a) < 0 }
	return ternary(func(x, y, z float64) float64 {
		var id, s, t, major float64
		switch {
		case size(z) >= size(x) && size(z) >= size(y):
			id, s, t, major = 4, pick(negative(z), -x, x), -y, z
		case size(y) >= size(x):
			id, s, t, major = 2, x, pick(negative(y), -z, z), y
		default:
			id, s, t, major = 0, pick(negative(x), z, -z), -y, x
		}
		return [...]float64{id + float64(bit(negative(major))), s, t, pick(size(major) == 0, 0, 2*major)}[result]
	})
}

// floatDot is fused steps in single precision, the lowest elements first. The result is then
// rounded to the destination's type.
func floatDot(x *frame, a, b uint32, c float64) float64 {
	f, g, total := formats[x.inst.Src[0].Type], formats[x.inst.Src[1].Type], float32(c)
	flushes := x.inst.program.Target.FlushesHalfProducts || x.inst.Dst.Type == isa.BF16
	factor := func(f *fp.Format, bits uint32) float32 {
		v := f.Decode(bits)
		return float32(pick(flushes, f.Flush(v), v))
	}
	if x.inst.Dst.Type == isa.BF16 {
		total = flush32(total)
	}
	for shift := uint(0); shift < 32; shift += f.Bits {
		total = fp.FMA32(factor(f, a>>shift), factor(g, b>>shift), total)
	}
	return float64(pick(flushes, flush32(total), total))
}

// viaSingle defines a half-precision operation by the single-precision one.
func viaSingle(f func(float32) float32) *alu {
	return unary(func(a float64) float64 { return float64(f(float32(a))) })
}

func init() {
	defineAll(binaryIn((*frame).Add), isa.VAddF32, isa.VAddF64, isa.VAddF16, isa.VPkAddF32, isa.VPkAddF16)
	defineAll(binaryIn(func(x *frame, a, b float64) float64 { return x.Add(a, -b) }), isa.VSubF32, isa.VSubF16)
	defineAll(binaryIn(func(x *frame, a, b float64) float64 { return x.Add(b, -a) }), isa.VSubrevF32, isa.VSubrevF16)
	defineAll(binaryIn((*frame).Mul), isa.VMulF32, isa.VMulF64, isa.VMulF16, isa.VPkMulF32, isa.VPkMulF16)
	defineAll(ternaryIn((*frame).FMA), isa.VFmaF32, isa.VFmaF64, isa.VFmaF16, isa.VPkFmaF32, isa.VPkFmaF16, isa.VFmaMixF32)
	defineAll(ternaryIn(func(x *frame, a, b, c float64) float64 { return x.unfused(x.Format, a, b, c) }).flushing(isa.ModeDenormals),
		isa.VMadF32, isa.VMadF16)
}

// mixed defines an operation on floats of either precision, whose single-precision result may be
// rounded again to half precision.
func mixed(f func(single *frame, a, b, c float64) float64) *alu {
	return ternaryIn(func(x *frame, a, b, c float64) float64 {
		outer := x.Env
		x.Format, x.Rounding = fp.F32, rounding(x.mode, isa.F32)
		single := fp.F32.Round(f(x, a, b, c), x.Rounding)
		x.Env = outer
		return single
	})
}

func init() {
	defineAll(mixed((*frame).FMA), isa.VFmaMixF16)
	defineAll(mixed(func(x *frame, a, b, c float64) float64 { return x.unfused(fp.F32, a, b, c) }).flushing(isa.ModeDenormals),
		isa.VMadMixF32, isa.VMadMixF16)
	defineAll(binaryIn((*frame).legacyMul), isa.VMulLegacyF32)
	defineAll(ternaryIn(func(x *frame, a, b, c float64) float64 {
		return x.unfused(fp.F32, x.legacyMul(a, b), 1, c)
	}).flushing(isa.ModeSingleDenormals), isa.VMadLegacyF32)
	defineAll(ternaryIn(func(x *frame, a, b, c float64) float64 { return pick(a == 0 || b == 0, x.Add(0, c), x.FMA(a, b, c)) }), isa.VFmaLegacyF32)
	defineAll(ternaryIn(func(x *frame, a, b, c float64) float64 {
		return pick(b > -math.MaxFloat32 && c > 0, x.legacyMul(a, b), -math.MaxFloat32)
	}), isa.VMullitF32)

	defineAll(binaryIn((*frame).Min), isa.VMinF32, isa.VMinF64, isa.VMinF16, isa.VPkMinF16)
	defineAll(binaryIn((*frame).Max), isa.VMaxF32, isa.VMaxF64, isa.VMaxF16, isa.VPkMaxF16)
	defineAll(ternaryIn((*frame).min3), isa.VMin3F32, isa.VMin3F16)
	defineAll(ternaryIn((*frame).max3), isa.VMax3F32, isa.VMax3F16)
	defineAll(ternaryIn((*frame).median), isa.VMed3F32, isa.VMed3F16)
	defineAll(ternary(func(a, b, c float64) float64 { return minimum(minimum(a, b), c) }), isa.VMinimum3F32, isa.VMinimum3F16, isa.VPkMinimum3F16)
	defineAll(ternary(func(a, b, c float64) float64 { return maximum(maximum(a, b), c) }), isa.VMaximum3F32, isa.VMaximum3F16, isa.VPkMaximum3F16)

	defineAll(binaryOp(minimum), isa.VMinimumF32, isa.VMinimumF64, isa.VMinimumF16, isa.VPkMinimumF16)
	defineAll(binaryOp(maximum), isa.VMaximumF32, isa.VMaximumF64, isa.VMaximumF16, isa.VPkMaximumF16)
	defineAll(ternaryIn(func(x *frame, a, b, c float64) float64 { return x.Max(x.Min(a, b), c) }), isa.VMinmaxF32, isa.VMinmaxF16)
	defineAll(ternaryIn(func(x *frame, a, b, c float64) float64 { return x.Min(x.Max(a, b), c) }), isa.VMaxminF32, isa.VMaxminF16)
	defineAll(ternary(func(a, b, c float64) float64 { return maximum(minimum(a, b), c) }), isa.VMinimummaximumF32, isa.VMinimummaximumF16)
	defineAll(ternary(func(a, b, c float64) float64 { return minimum(maximum(a, b), c) }), isa.VMaximumminimumF32, isa.VMaximumminimumF16)

	defineAll(unary(math.Trunc), isa.VTruncF32, isa.VTruncF64, isa.VTruncF16)
	defineAll(unary(math.Ceil), isa.VCeilF32, isa.VCeilF64, isa.VCeilF16)
	defineAll(unary(math.Floor), isa.VFloorF32, isa.VFloorF64, isa.VFloorF16)
	defineAll(unary(math.RoundToEven), isa.VRndneF32, isa.VRndneF64, isa.VRndneF16)
	defineAll(unaryIn((*frame).fract), isa.VFractF32, isa.VFractF64, isa.VFractF16)
	defineAll(unary(frexpMantissa), isa.VFrexpMantF32, isa.VFrexpMantF64, isa.VFrexpMantF16)
	defineAll(unary(frexpExponent), isa.VFrexpExpI32F32, isa.VFrexpExpI32F64, isa.VFrexpExpI16F16)
	defineAll(binaryIn(func(x *frame, a float64, n int32) float64 { return x.Ldexp(a, int(n)) }), isa.VLdexpF32, isa.VLdexpF64)
	defineAll(binaryIn(func(x *frame, a float64, n int16) float64 { return x.Ldexp(a, int(n)) }), isa.VLdexpF16)
}

func init() {
	defineAll(ternaryIn(floatDot).flushing(isa.ModeSingleDenormals), isa.VDot2F32F16, isa.VDot2F32Bf16, isa.VDot2F16F16, isa.VDot2Bf16Bf16)
	defineAll(ternaryIn(floatDot).keeping(isa.ModeSingleDenormals), isa.VDot4F32Fp8)
	defineAll(unary(approx.Exp).flushing(isa.ModeSingleDenormals), isa.VExpF32, isa.VExpLegacyF32)
	defineAll(unary(approx.Log).flushing(isa.ModeSingleDenormals), isa.VLogF32, isa.VLogLegacyF32)
	defineAll(unary(approx.Rcp).flushing(isa.ModeSingleDenormals), isa.VRcpF32, isa.VRcpIflagF32)
	define(&alus, map[isa.Op]*alu{
		isa.VRsqF32:  unary(approx.Rsq).flushing(isa.ModeSingleDenormals),
		isa.VSqrtF32: unary(approx.Sqrt).flushing(isa.ModeSingleDenormals),
		isa.VSinF32:  unary(approx.Sin),
		isa.VCosF32:  unary(approx.Cos),
		isa.VRcpF64:  unary(func(a float64) float64 { return 1 / a }),
		isa.VRsqF64:  unary(func(a float64) float64 { return 1 / math.Sqrt(a) }),
		isa.VSqrtF64: unary(math.Sqrt),
		isa.VExpF16:  viaSingle(approx.Exp),
		isa.VLogF16:  viaSingle(approx.Log),
		isa.VRcpF16:  viaSingle(approx.Rcp),
		isa.VRsqF16:  viaSingle(approx.Rsq),
		isa.VSqrtF16: viaSingle(approx.Sqrt),
		isa.VSinF16:  viaSingle(approx.Sin),
		isa.VCosF16:  viaSingle(approx.Cos),

		isa.VCubeidF32: cube(0),
		isa.VCubescF32: cube(1),
		isa.VCubetcF32: cube(2),
		isa.VCubemaF32: cube(3),
	})
}

// An operation on scalar floats is the vector one, done on one lane.
func init() {
	for scalar, vector := range map[isa.Op]isa.Op{
		isa.SAddF32: isa.VAddF32, isa.SAddF16: isa.VAddF16,
		isa.SSubF32: isa.VSubF32, isa.SSubF16: isa.VSubF16,
		isa.SMulF32: isa.VMulF32, isa.SMulF16: isa.VMulF16,
		isa.SFmaF32: isa.VFmaF32, isa.SFmaF16: isa.VFmaF16,
		isa.SMinF32: isa.VMinF32, isa.SMinF16: isa.VMinF16,
		isa.SMaxF32: isa.VMaxF32, isa.SMaxF16: isa.VMaxF16,
		isa.SMinimumF32: isa.VMinimumF32, isa.SMinimumF16: isa.VMinimumF16,
		isa.SMaximumF32: isa.VMaximumF32, isa.SMaximumF16: isa.VMaximumF16,
		isa.SCeilF32: isa.VCeilF32, isa.SCeilF16: isa.VCeilF16,
		isa.SFloorF32: isa.VFloorF32, isa.SFloorF16: isa.VFloorF16,
		isa.STruncF32: isa.VTruncF32, isa.STruncF16: isa.VTruncF16,
		isa.SRndneF32: isa.VRndneF32, isa.SRndneF16: isa.VRndneF16,
		isa.VSExpF32: isa.VExpF32, isa.VSExpF16: isa.VExpF16,
		isa.VSLogF32: isa.VLogF32, isa.VSLogF16: isa.VLogF16,
		isa.VSRcpF32: isa.VRcpF32, isa.VSRcpF16: isa.VRcpF16,
		isa.VSRsqF32: isa.VRsqF32, isa.VSRsqF16: isa.VRsqF16,
		isa.VSSqrtF32: isa.VSqrtF32, isa.VSSqrtF16: isa.VSqrtF16,
	} {
		alus[scalar] = alus[vector]
	}
}
