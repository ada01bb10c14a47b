// Package approx defines the single-precision instructions that the manuals give only an error
// bound for. Each is a fixed sequence of IEEE operations, rounded to nearest whatever the MODE
// register says, so that every engine on every host can give the same bits.
package approx

import (
	"math"

	"github.com/wavejit/wavejit/interp/internal/fp"
)

// The constants of the sequences.
const (
	RsqSeed    uint32  = 0x5f200000 // less half of x's bits, it is a y with x*y*y in [0.75, 0.85]
	ExpRounder float32 = 3 << 22    // adding it leaves the nearest integer in the low bits
	LogLowest  uint32  = 0x3f3504f3 // the square root of a half, where reduced arguments begin
	Log2E      float32 = 1.442695
)

// The polynomials, highest power first. They are minimax fits, and must not be changed at run time.
var (
	RsqPolynomial = [...]float32{0.66315323, -1.7609288, 2.102353}
	ExpPolynomial = [...]float32{0.00015326473, 0.0013390807, 0.009618506, 0.0555036, 0.24022648, 0.6931472, 1}
	LogPolynomial = [...]float32{
		0.09662058, -0.16848741, 0.17196164, -0.17902665, 0.20507315, -0.24045824, 0.28857407, -0.36067447,
		0.48089793, -0.7213475, 2.0170331e-08,
	}
	SinPolynomial = [...]float32{40.64376, -76.70239, 81.607796, -41.34176, 6.2831855}
)

const minNormal = 0x1p-126

var (
	inf = float32(math.Inf(1))
	nan = math.Float32frombits(0xffc00000)
)

// Rcp is v_rcp_f32: correctly rounded, with denormals flushed.
func Rcp(x float32) float32 { return flush(1 / flush(x)) }

// Sqrt is v_sqrt_f32: correctly rounded, with denormals flushed.
func Sqrt(x float32) float32 { return float32(math.Sqrt(float64(flush(x)))) }

// Rsq is v_rsq_f32: within one unit in the last place, with denormals flushed.
func Rsq(x float32) float32 {
	if !(x >= minNormal && x < inf) {
		return 1 / Sqrt(x) // zero, infinity or NaN
	}
	y := math.Float32frombits(RsqSeed - math.Float32bits(x)>>1)
	y *= horner(RsqPolynomial[:], x*y*y)
	residue := fp.FMA32(-(x * y), y, 1)
	return fp.FMA32(0.5*y, residue, y)
}

// Exp is v_exp_f32, 2 to the power x: within one unit in the last place, with denormals flushed.
func Exp(x float32) float32 {
	switch {
	case x < -126:
		return 0
	case !(x < 128):
		return x * inf
	}
	shifted := x + ExpRounder
	power := horner(ExpPolynomial[:], x-(shifted-ExpRounder))
	return math.Float32frombits(math.Float32bits(power) + math.Float32bits(shifted)<<23)
}

// Log is v_log_f32, to base 2: within one unit in the last place, with denormals flushed.
func Log(x float32) float32 {
	switch x = flush(x); {
	case x == 0:
		return -inf
	case x < 0:
		return nan
	case !(x < inf):
		return x + x
	}
	exponent := int32(math.Float32bits(x)-LogLowest) >> 23
	f := math.Float32frombits(math.Float32bits(x)-uint32(exponent)<<23) - 1
	return fp.FMA32(f, Log2E, f*horner(LogPolynomial[:], f)) + float32(exponent)
}

// Sin is v_sin_f32, of x in turns. The caller flushes denormals as the MODE register says.
func Sin(x float32) float32 {
	if x == 0 {
		return x
	}
	r := x - roundToEven(x)
	y := quarterSine(min(abs(r), 0.5-abs(r)))
	return math.Float32frombits(math.Float32bits(y) ^ math.Float32bits(r)&(1<<31))
}

// Cos is v_cos_f32, of x in turns.
func Cos(x float32) float32 { return quarterSine(0.25 - abs(x-roundToEven(x))) }

// quarterSine is the sine of at most a quarter of a turn either way.
func quarterSine(x float32) float32 { return x * horner(SinPolynomial[:], x*x) }

func horner(coefficients []float32, x float32) float32 {
	y := coefficients[0]
	for _, c := range coefficients[1:] {
		y = fp.FMA32(y, x, c)
	}
	return y
}

func flush(x float32) float32 { return math.Float32frombits(fp.Flush32(math.Float32bits(x))) }

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

func roundToEven(x float32) float32 { return float32(math.RoundToEven(float64(x))) }
