package fp

import (
	"math"
	"math/big"
)

// Env is how an operation rounds. For F64 its methods return the rounded result. For a narrower
// Format, whose operands must fit F32, they return one that Encode rounds as it would the exact one.
type Env struct {
	Format   *Format // of the result
	Rounding Rounding
	IEEE     bool // Min and Max propagate signalling NaNs
}

// Add returns a+b.
func (e *Env) Add(a, b float64) float64 {
	sum := a + b
	switch {
	case sum == 0: // exact, but the rounding decides its sign
		if e.Rounding == Down {
			return -(-a - b)
		}
		return sum
	case e.Format != F64:
		return roundToOdd(a, b, sum)
	case e.Rounding == Nearest:
		return sum
	}
	return e.ScaledFMA(a, 1, b, 0)
}

// Mul returns a*b.
func (e *Env) Mul(a, b float64) float64 {
	if e.Rounding == Nearest || e.Format != F64 || a == 0 || b == 0 {
		return float64(a * b)
	}
	return e.ScaledFMA(a, b, 0, 0)
}

// FMA returns a*b+c, rounded once.
func (e *Env) FMA(a, b, c float64) float64 {
	switch {
	case e.Format != F64:
		return e.Add(a*b, c)
	case e.Rounding == Nearest:
		return math.FMA(a, b, c)
	}
	return e.ScaledFMA(a, b, c, 0)
}

// Ldexp returns a times 2 to the power n.
func (e *Env) Ldexp(a float64, n int) float64 {
	switch {
	case e.Format != F64:
		return a * pow2(min(max(n, -512), 512))
	case e.Rounding == Nearest || a == 0:
		return Quiet(math.Ldexp(a, min(max(n, -4096), 4096)))
	}
	return e.ScaledFMA(a, 1, 0, min(max(n, -4096), 4096))
}

// ScaledFMA returns a*b+c times 2 to the power n, rounded once. For F64 it is slow.
func (e *Env) ScaledFMA(a, b, c float64, n int) float64 {
	if e.Format != F64 {
		return e.Ldexp(e.FMA(a, b, c), n)
	}
	if !IsFinite(a) || !IsFinite(b) || !IsFinite(c) {
		return math.FMA(a, b, c)
	}
	const exact = 4300 // bits from the largest product's first to the smallest one's last
	x := new(big.Float).SetPrec(exact).Mul(big.NewFloat(a), big.NewFloat(b))
	x.Add(x, big.NewFloat(c))
	if x.Sign() == 0 {
		return e.Add(float64(a*b), c)
	}
	nearest, accuracy := x.SetMantExp(x, n).Float64()
	switch {
	case accuracy == big.Below && (e.Rounding == Up || e.Rounding == Zero && nearest < 0):
		return math.Copysign(math.Nextafter(nearest, math.Inf(1)), nearest)
	case accuracy == big.Above && (e.Rounding == Down || e.Rounding == Zero && nearest > 0):
		return math.Copysign(math.Nextafter(nearest, math.Inf(-1)), nearest)
	}
	return nearest
}

// roundToOdd turns sum, the rounded a+b, into the neighbour of the exact sum whose last bit is set.
// Rounding that to fewer bits is the same as rounding the exact sum.
func roundToOdd(a, b, sum float64) float64 {
	partial := sum - a
	lost := (a - (sum - partial)) + (b - partial)
	if lost == 0 || math.IsNaN(lost) {
		return sum
	}
	bits := math.Float64bits(sum)
	bits -= (bits ^ math.Float64bits(lost)) >> 63
	return math.Float64frombits(bits | 1)
}

// FMA32 returns a*b+c, rounded once to the nearest.
func FMA32(a, b, c float32) float32 {
	product := float64(a) * float64(b)
	sum := product + float64(c)
	if RoundsTwice(sum) {
		sum = roundToOdd(product, float64(c), sum)
	}
	return float32(sum)
}

// RoundsTwice reports whether float32(x) might differ from the rounding of a value that was rounded
// to x: x is halfway between two float32s, or among the denormals.
func RoundsTwice(x float64) bool {
	bits := math.Float64bits(x)
	return bits<<35 == 1<<63 || bits<<1-1 < (1023-126)<<53
}

// Min returns the lesser operand, or the other one if one is a NaN. -0 is less than +0.
func (e *Env) Min(a, b float64) float64 {
	if math.IsNaN(a) || math.IsNaN(b) {
		return e.skipNaN(a, b)
	}
	return min(a, b)
}

// Max is the counterpart of Min.
func (e *Env) Max(a, b float64) float64 {
	if math.IsNaN(a) || math.IsNaN(b) {
		return e.skipNaN(a, b)
	}
	return max(a, b)
}

func (e *Env) skipNaN(a, b float64) float64 {
	switch {
	case e.IEEE && IsSignaling(a):
		return Quiet(a)
	case e.IEEE && IsSignaling(b):
		return Quiet(b)
	case math.IsNaN(a):
		return Quiet(b)
	}
	return a
}
