package lower

import (
	"math"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// divideScale follows the interpreter's cases from the last to the first, each overriding the rest.
func divideScale(o *operation, a, denominator, numerator node) node {
	f, up, apart := formatOf(a), uint32(64), uint64(96)
	if a.Wide() {
		up, apart = 128, 768
	}
	d, n := o.exponent(denominator), o.exponent(numerator)
	hugeQuotient, tinyQuotient := o.CompareInt(ir.GeS, o.Do(ir.Sub, n, d), apart), o.CompareInt(ir.GeS, o.Do(ir.Sub, d, n), apart)
	tinyReciprocal := o.CompareInt(ir.GeS, d, uint64(2*f.bias-1))
	tinyOperand := o.Do(ir.Or, o.CompareInt(ir.Eq, d, 0), o.CompareInt(ir.LeU, n, uint64(f.mantissa+1)))
	zero := o.Do(ir.Or, o.magnitude(isa.Equal, denominator, 0), o.magnitude(isa.Equal, numerator, 0))
	by := func(ofDenominator, ofNumerator uint32) node {
		return o.Blend(o.FCompare(isa.Equal, a, denominator), o.Int(ofDenominator), o.Int(ofNumerator))
	}

	scale := o.Blend(tinyOperand, o.Int(up), o.Int(0))
	scale = o.Blend(tinyReciprocal, o.Int(-up), scale)
	scale = o.Blend(tinyQuotient, o.Blend(tinyReciprocal, by(-up, 0), by(0, up)), scale)
	scale = o.Blend(hugeQuotient, by(up, 0), scale)
	o.mask = o.Do(ir.Or, hugeQuotient, tinyQuotient)
	return o.Blend(zero, o.real(a, math.NaN()), o.fmul(a, o.power(a, scale)))
}

// divideFused leaves the scaled lanes to the interpreter: they are rare, and must round only once.
func divideFused(o *operation, a, b, c node) node {
	scaled := o.Do(ir.And, o.laneMask(&o.inst.Src[3]), o.active)
	o.refused = o.refused || o.inst.DPP.Enabled || o.inst.Omod != isa.OmodNone
	var sources [6]node
	for i := range sources {
		sources[i] = o.dword(&o.inst.Src[i/2], i%2)
	}
	emulated := o.AndNot(scaled, o.isNaN(c)) // a zero numerator, which is not rare, sets the mask and gives NaN
	exact := access.Emulate(o.Builder, o.in, o.translator.mode, emulated, sources)
	if a.Wide() {
		exact[0] = o.Join(exact[0], exact[1])
	}
	quotient := o.Blend(emulated, exact[0], o.fma(a, b, c))
	o.quotients[quotient] = [...]node{a, b, c, scaled}
	return quotient
}

// isDivision reports whether quotient ends the compiler's sequence for numerator/denominator, which
// is correctly rounded, and so is the host's division. It builds the sequence afresh: equal nodes
// are one node.
func isDivision(o *operation, quotient, denominator, numerator node) bool {
	found, ok := o.quotients[quotient]
	if !ok || isa.FlushesInput(o.mode, o.inst.Dst.Type) || isa.FlushesOutput(o.mode, o.inst.Dst.Type) {
		return false
	}
	step, one := *o, o.real(quotient, 1)
	d, n := divideScale(&step, denominator, denominator, numerator), divideScale(&step, numerator, denominator, numerator)
	residue := func(x, product node) node { return o.fma(o.FNeg(d), x, product) }
	var r, q node
	if quotient.Wide() {
		r = reciprocal(o, d)
		for range 2 {
			r = o.fma(residue(r, one), r, r)
		}
		q = o.fmul(n, r)
	} else {
		r = o.flush(reciprocal(o, o.flush(d)))
		r = o.fma(residue(r, one), r, r)
		q = o.fmul(n, r)
		q = o.fma(residue(q, n), r, q)
	}
	return found == [...]node{residue(q, n), r, q, o.Do(ir.And, step.mask, o.active)}
}

func divideFixup(o *operation, quotient, denominator, numerator node) node {
	if isDivision(o, quotient, denominator, numerator) {
		return o.float(ir.FDiv, numerator, denominator)
	}
	f, infinity := formatOf(quotient), o.real(quotient, math.Inf(1))
	size := o.FAbs(quotient)
	if o.inst.Dst.Type != isa.F16 {
		apart := o.Do(ir.Sub, o.exponent(numerator), o.exponent(denominator))
		size = o.Blend(o.finite(quotient), size, infinity)
		size = o.Blend(o.Compare(ir.LtS, apart, o.Int(uint32(-f.bias-f.mantissa))), o.real(size, 0), size)
	}
	// If either is zero, infinite or NaN, the quotient is the product once the denominator's zero
	// and infinity have changed places.
	keep := o.Do(ir.Or, o.regular(denominator), o.isNaN(denominator))
	special := o.fmul(numerator, o.Blend(keep, denominator, o.Do(ir.Xor, denominator, infinity)))
	signed := o.Do(ir.Or, size, o.signOf(o.Do(ir.Xor, numerator, denominator)))
	return o.Blend(o.Do(ir.And, o.regular(numerator), o.regular(denominator)), signed, special)
}

func init() {
	define(ternary(divideScale), isa.VDivScaleF32, isa.VDivScaleF64)
	define(meaning{compute: divideFused, spare: isa.ModeInputDenormals}, isa.VDivFmasF32, isa.VDivFmasF64)
	define(ternary(divideFixup), isa.VDivFixupF32, isa.VDivFixupF64, isa.VDivFixupF16)
}
