package lower

import (
	"github.com/wavejit/wavejit/interp/approx"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// The sequences of package approx, step for step. Those that treat denormals as zeros do so
// themselves where that is cheaper than flushing.

const (
	minNormalBits = 0x00800000
	infinityBits  = 0x7f800000
	nanBits       = 0xffc00000
)

func (t *translator) horner(coefficients []float32, x node) node {
	y := t.single(coefficients[0])
	for _, c := range coefficients[1:] {
		y = t.fma(y, x, t.single(c))
	}
	return y
}

// positiveNormal returns the lanes in which a single is that.
func (t *translator) positiveNormal(x node) node {
	return t.CompareInt(ir.LtU, t.DoInt(ir.Sub, x, minNormalBits), infinityBits-minNormalBits)
}

// negativeOrNaN returns the lanes in which a single has no root or logarithm.
func (t *translator) negativeOrNaN(x node) node {
	return t.FCompare(isa.Less|isa.Equal|isa.Unordered, x, t.Int(signBit|minNormalBits))
}

func reciprocal(o *operation, x node) node { return o.float(ir.FDiv, o.real(x, 1), x) }
func root(o *operation, x node) node       { return o.float(ir.FSqrt, x) }

func reciprocalRoot(o *operation, x node) node {
	y := o.Do(ir.Sub, o.Int(approx.RsqSeed), o.DoInt(ir.Shr, x, 1))
	y = o.fmul(y, o.horner(approx.RsqPolynomial[:], o.fmul(o.fmul(x, y), y)))
	residue := o.fma(o.FNeg(o.fmul(x, y)), y, o.single(1))
	y = o.fma(o.fmul(y, o.single(0.5)), residue, y)

	flipped := o.DoInt(ir.And, o.DoInt(ir.Xor, x, infinityBits), signBit|infinityBits) // zero and infinity change places
	return o.Blend(o.positiveNormal(x), y, o.Blend(o.negativeOrNaN(x), o.Int(nanBits), flipped))
}

func exp2(o *operation, x node) node {
	rounder := o.single(approx.ExpRounder)
	shifted := o.fadd(x, rounder)
	y := o.Do(ir.Add, o.horner(approx.ExpPolynomial[:], o.fsub(x, o.fsub(shifted, rounder))), o.DoInt(ir.Shl, shifted, 23))
	y = o.Blend(o.FCompare(isa.Less, x, o.single(128)), y, o.fadd(x, o.Int(infinityBits)))
	return o.Blend(o.FCompare(isa.Less, x, o.single(-126)), o.single(0), y)
}

func log2(o *operation, x node) node {
	exponent := o.DoInt(ir.Sar, o.DoInt(ir.Sub, x, uint64(approx.LogLowest)), 23)
	f := o.fsub(o.Do(ir.Sub, x, o.DoInt(ir.Shl, exponent, 23)), o.single(1))
	y := o.fma(f, o.single(approx.Log2E), o.fmul(f, o.horner(approx.LogPolynomial[:], f)))
	y = o.fadd(y, o.Convert(ir.I32ToF32, exponent))

	infinite := o.Blend(o.CompareInt(ir.Eq, x, infinityBits), x, o.Int(signBit|infinityBits))
	return o.Blend(o.positiveNormal(x), y, o.Blend(o.negativeOrNaN(x), o.Int(nanBits), infinite))
}

func (t *translator) quarterSine(x node) node {
	return t.fmul(x, t.horner(approx.SinPolynomial[:], t.fmul(x, x)))
}

func sine(o *operation, x node) node {
	r := o.fsub(x, o.round(ir.ToEven, x))
	near, far := o.FAbs(r), o.fsub(o.single(0.5), o.FAbs(r))
	y := o.quarterSine(o.Blend(o.FCompare(isa.Less, far, near), far, near))
	return o.Blend(o.FCompare(isa.Equal, x, o.single(0)), x, o.Do(ir.Xor, y, o.signOf(r)))
}

func cosine(o *operation, x node) node {
	return o.quarterSine(o.fsub(o.single(0.25), o.FAbs(o.fsub(x, o.round(ir.ToEven, x)))))
}

func init() {
	selfFlushing := func(f func(*operation, node) node) meaning {
		m := unary(func(o *operation, x node) node {
			y := f(o, x)
			o.flushed[y] = true
			return y
		})
		m.spare, m.flush = isa.ModeSingleIn, isa.ModeSingleOut
		return m
	}
	define(selfFlushing(reciprocalRoot), isa.VRsqF32, isa.VRsqF16)
	define(selfFlushing(exp2), isa.VExpF32, isa.VExpLegacyF32, isa.VExpF16)
	define(selfFlushing(log2), isa.VLogF32, isa.VLogLegacyF32, isa.VLogF16)
	define(selfFlushing(func(o *operation, x node) node { return root(o, o.flush(x)) }), isa.VSqrtF32, isa.VSqrtF16)
	define(unary(reciprocal).flushing(), isa.VRcpF32, isa.VRcpIflagF32, isa.VRcpF16, isa.VRcpF64)
	define(unary(sine), isa.VSinF32, isa.VSinF16)
	define(unary(cosine), isa.VCosF32, isa.VCosF16)
	define(unary(root), isa.VSqrtF64)
	define(unary(func(o *operation, x node) node { return reciprocal(o, root(o, x)) }), isa.VRsqF64)
}
