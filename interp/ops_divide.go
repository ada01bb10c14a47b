package interp

import (
	"math"
	"math/big"
	"sync"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// The steps of the compiler's division, and of its reduction of large angles. Division follows
// what was measured on hardware: the manuals' pseudocode does not give IEEE quotients.

// divisionScale is the power of two by which the steps keep clear of overflow and denormals.
func divisionScale(f *fp.Format) int { return pick(f == fp.F64, 128, 64) }

// divScale scales a, which is the denominator or the numerator. The mask says that only one of the
// two was scaled, so that divFMA must scale the quotient back.
func divScale(x *frame, a, denominator, numerator float64, _ bool) (float64, bool) {
	f, up, farApart := x.Format, divisionScale(x.Format), pick(x.Format == fp.F64, 768, 96)
	d, n := f.Exponent(denominator), f.Exponent(numerator)
	hugeQuotient, tinyQuotient := n-d >= farApart, d-n >= farApart
	tinyReciprocal := d >= 2*f.Bias-1
	var ofDenominator, ofNumerator int
	switch {
	case hugeQuotient:
		ofDenominator = up
	case tinyQuotient && tinyReciprocal:
		ofDenominator = -up
	case tinyQuotient:
		ofNumerator = up
	case tinyReciprocal:
		ofDenominator, ofNumerator = -up, -up
	case d == 0 || n <= int(f.Mantissa)+1:
		ofDenominator, ofNumerator = up, up
	}
	scaled := x.Ldexp(a, pick(a == denominator, ofDenominator, ofNumerator))
	return pick(denominator == 0 || numerator == 0, fp.NaN, scaled), hugeQuotient || tinyQuotient
}

// divFMA is the last refinement of the quotient c. A large one was scaled down, and a small one up.
func divFMA(x *frame, a, b, c float64, scaled bool) (float64, bool) {
	if !scaled {
		return x.FMA(a, b, c), false
	}
	scale := divisionScale(x.Format)
	return x.ScaledFMA(a, b, c, pick(math.Abs(c) >= 2, scale, -scale)), false
}

// divFixup gives the quotient its sign, and replaces it where the refinement cannot work.
func divFixup(x *frame, quotient, denominator, numerator float64) float64 {
	const outOfRange = 4096
	f := x.Format
	sign := pick(math.Signbit(denominator) != math.Signbit(numerator), -1.0, 1.0)
	switch {
	case math.IsNaN(numerator) || math.IsNaN(denominator):
		return firstNaN(numerator, denominator, 0)
	case numerator == 0 || denominator == 0 || !fp.IsFinite(numerator) || !fp.IsFinite(denominator):
		return numerator / denominator
	case f == fp.F16:
	case f.Exponent(numerator)-f.Exponent(denominator) < -f.Bias-int(f.Mantissa):
		return x.Ldexp(sign, -outOfRange)
	case !fp.IsFinite(quotient):
		return x.Ldexp(sign, outOfRange)
	}
	return math.Copysign(quotient, sign)
}

const twoOverPiBits = 1201

// twoOverPi holds the fraction bits of 2/pi, from Machin's formula.
var twoOverPi = sync.OnceValue(func() *big.Int {
	const precision = twoOverPiBits + 64
	arccot := func(n, factor int64) *big.Int {
		total := new(big.Int)
		power := new(big.Int).Lsh(big.NewInt(factor*n), precision)
		for k := int64(1); power.Sign() != 0; k += 2 {
			power.Quo(power, big.NewInt(n*n))
			total.Add(total, new(big.Int).Quo(power, big.NewInt(pick(k%4 == 1, k, -k))))
		}
		return total
	}
	pi := new(big.Int).Sub(arccot(5, 16), arccot(239, 4))
	return pi.Quo(new(big.Int).Lsh(big.NewInt(2), precision+twoOverPiBits), pi)
})

// trigPreop returns one segment of 53 bits of 2/pi, past those that a large a makes whole turns of.
func trigPreop(a float64, segment uint32) float64 {
	exponent := fp.F64.Exponent(a)
	skipped := int(segment&31)*53 + max(exponent-1077, 0)
	var digits uint64
	for i, table := twoOverPiBits-1-skipped, twoOverPi(); i > twoOverPiBits-1-skipped-53; i-- {
		if digits <<= 1; i >= 0 {
			digits |= uint64(table.Bit(i))
		}
	}
	scale := pick(exponent >= 1968, 128, 0) - 53 - skipped
	if lost := -1074 - scale; lost > 0 { // a denormal result is truncated
		digits = digits >> lost << lost
	}
	return math.Ldexp(float64(digits), scale)
}

func init() {
	defineAll(ternaryMasked(divScale), isa.VDivScaleF32, isa.VDivScaleF64)
	defineAll(ternaryMasked(divFMA).keeping(isa.ModeInputDenormals), isa.VDivFmasF32, isa.VDivFmasF64)
	defineAll(ternaryIn(divFixup), isa.VDivFixupF32, isa.VDivFixupF64, isa.VDivFixupF16)
	defineAll(binaryOp(trigPreop), isa.VTrigPreopF64)
}
