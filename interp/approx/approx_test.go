package approx_test

import (
	"flag"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/interp/approx"
)

var step = flag.Uint64("step", 1021, "test every so many float32s; 1 tests them all")

func sinTurns(x float64) float64 {
	r := math.Remainder(x, 1)
	return math.Sin(2 * math.Pi * math.Copysign(min(math.Abs(r), 0.5-math.Abs(r)), r))
}

func TestErrorBounds(t *testing.T) {
	for _, c := range []struct {
		name      string
		got       func(float32) float32
		want      func(float64) float64
		low, high float64 // of the magnitudes tested
		ulps      float64
	}{
		{"rsq", approx.Rsq, func(x float64) float64 { return 1 / math.Sqrt(x) }, 0x1p-126, math.MaxFloat32, 1},
		{"exp", approx.Exp, math.Exp2, 0x1p-30, 128, 1},
		{"log", approx.Log, func(x float64) float64 { return math.Log(x) / math.Ln2 }, 0x1p-126, math.MaxFloat32, 1},
		{"sin", approx.Sin, sinTurns, 0x1p-30, 1 << 25, 3},
		{"cos", approx.Cos, func(x float64) float64 { return sinTurns(0.25 - math.Abs(math.Remainder(x, 1))) }, 0x1p-30, 1 << 25, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			var worst, at float64
			first, last := uint64(math.Float32bits(float32(c.low))), uint64(math.Float32bits(float32(c.high)))
			for bits := first; bits <= last; bits += *step {
				for _, x := range []float32{math.Float32frombits(uint32(bits)), -math.Float32frombits(uint32(bits))} {
					if x < 0 && c.high == math.MaxFloat32 {
						continue
					}
					want := c.want(float64(x))
					if math.Abs(want) > math.MaxFloat32 || want != 0 && math.Abs(want) < 0x1p-126 {
						continue
					}
					_, exponent := math.Frexp(want)
					if e := math.Ldexp(math.Abs(float64(c.got(x))-want), 24-exponent); !(e <= worst) {
						worst, at = e, float64(x)
					}
				}
			}
			t.Logf("worst error %.4f ULP at %v", worst, at)
			assert.LessOrEqual(t, worst, c.ulps)
		})
	}
}

func TestExactAtPowersOfTwo(t *testing.T) {
	for n := -126; n <= 127; n++ {
		power := float32(math.Ldexp(1, n))
		assert.Zero(t, approx.Exp(float32(n))-power, "exp %d", n)
		assert.Zero(t, approx.Log(power)-float32(n), "log %d", n)
		if n%2 == 0 {
			assert.Zero(t, approx.Rsq(power)-float32(math.Ldexp(1, -n/2)), "rsq %d", n)
		}
	}
}

func TestSineNeverExceedsOne(t *testing.T) {
	var largest float32
	for x := float32(0.249); x <= 0.251; x = math.Nextafter32(x, 1) {
		largest = max(largest, approx.Sin(x))
	}
	assert.Zero(t, largest-1)
}

// The cases are the manuals' examples, and the edges of the range.
func TestSpecialValues(t *testing.T) {
	const inf, negInf, negZero, one, nan = 0x7f800000, 0xff800000, 0x80000000, 0x3f800000, 0xffc00000
	for name, c := range map[string]struct {
		f     func(float32) float32
		cases map[uint32]uint32
	}{
		"exp":  {approx.Exp, map[uint32]uint32{negInf: 0, negZero: one, inf: inf, nan: nan, 0x43000000: inf, 0xc2fc0001: 0, 1: one}},
		"log":  {approx.Log, map[uint32]uint32{negInf: nan, 0xbf800000: nan, negZero: negInf, 0: negInf, 1: negInf, one: 0, inf: inf}},
		"rcp":  {approx.Rcp, map[uint32]uint32{negInf: negZero, 0xc0000000: 0xbf000000, negZero: negInf, 1: inf, 0x7f000000: 0}},
		"rsq":  {approx.Rsq, map[uint32]uint32{negInf: nan, negZero: negInf, 0: inf, 1: inf, 0x40800000: 0x3f000000, inf: 0}},
		"sqrt": {approx.Sqrt, map[uint32]uint32{negInf: nan, negZero: negZero, 0x80000001: negZero, 0x40800000: 0x40000000, inf: inf}},
		"sin":  {approx.Sin, map[uint32]uint32{negInf: nan, 0xff7fffff: 0, negZero: negZero, 0x3e800000: one, inf: nan}},
		"cos":  {approx.Cos, map[uint32]uint32{negInf: nan, 0xff7fffff: one, negZero: one, 0x3e800000: 0, inf: nan}},
	} {
		for x, want := range c.cases {
			got := c.f(math.Float32frombits(x))
			if want == nan {
				assert.True(t, math.IsNaN(float64(got)), "%s(%#x)", name, x)
			} else {
				assert.Equal(t, want, math.Float32bits(got), "%s(%#x)", name, x)
			}
		}
	}
}
