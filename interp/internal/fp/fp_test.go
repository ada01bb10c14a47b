package fp_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp/internal/fp"
)

var modes = map[fp.Rounding]big.RoundingMode{
	fp.Nearest: big.ToNearestEven, fp.Up: big.ToPositiveInf, fp.Down: big.ToNegativeInf, fp.Zero: big.ToZero,
}

// The figures are those of IEEE 754, the OCP's microscaling formats, and the CDNA 3 manual.
func TestPublishedLimits(t *testing.T) {
	for _, c := range []struct {
		f              *fp.Format
		largestBits    uint32
		largest, least float64
		overflow       uint32
	}{
		{fp.F16, 0x7bff, 65504, 0x1p-24, 0x7c00},
		{fp.BF16, 0x7f7f, 0x1.fep127, 0x1p-133, 0x7f80},
		{fp.E5M2, 0x7b, 57344, 0x1p-16, 0x7c},
		{fp.E4M3, 0x7e, 448, 0x1p-9, 0x7f},
		{fp.E5M2FNUZ, 0x7f, 57344, 0x1p-17, 0x80},
		{fp.E4M3FNUZ, 0x7f, 240, 0x1p-10, 0x80},
		{fp.E3M2, 0x1f, 28, 0.0625, 0x1f},
		{fp.E2M3, 0x1f, 7.5, 0.125, 0x1f},
		{fp.E2M1, 7, 6, 0.5, 7},
	} {
		assert.Equal(t, c.largest, c.f.Decode(c.largestBits))
		assert.Equal(t, c.least, c.f.Decode(1))
		assert.Equal(t, c.overflow, c.f.Encode(2*c.largest, fp.Nearest))
		assert.Equal(t, c.largestBits, c.f.Encode(2*c.largest, fp.Zero))
		assert.Equal(t, c.largestBits, c.f.Saturate(c.overflow, 2*c.largest))
		for bits := range c.largestBits {
			low, high := c.f.Decode(bits), c.f.Decode(bits+1)
			require.Less(t, low, high)
			require.Equal(t, bits, c.f.Encode(low, fp.Up))
			require.Equal(t, (bits+1)&^1, c.f.Encode((low+high)/2, fp.Nearest))
			require.Equal(t, c.f.Sign()|(bits+1), c.f.Encode(-(3*low+high)/4, fp.Down))
		}
	}
}

func TestSingleAgreesWithTheHost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200_000 {
		x := math.Ldexp(random.NormFloat64(), random.IntN(320)-170)
		require.Equal(t, math.Float32bits(float32(x)), fp.F32.Encode(x, fp.Nearest))
		require.Equal(t, float64(float32(x)), fp.F32.Decode(math.Float32bits(float32(x))))
	}
}

// sparse returns a number with few bits set, so that ties and cancellation are common.
func sparse(random *rand.Rand, mantissa uint, exponents int) float64 {
	bits := 1<<mantissa | random.Uint64()&random.Uint64()&random.Uint64()&(1<<mantissa-1)
	return math.Ldexp(float64(bits)*float64(1-2*random.IntN(2)), random.IntN(2*exponents)-exponents-int(mantissa))
}

func TestFMARoundsOnceInEveryMode(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, f := range []*fp.Format{fp.F32, fp.F64} {
		for rounding, mode := range modes {
			e := fp.Env{Format: f, Rounding: rounding}
			for range 20_000 {
				a, b, c := sparse(random, f.Mantissa, 20), sparse(random, f.Mantissa, 20), sparse(random, f.Mantissa, 60)
				product := new(big.Float).SetPrec(200).Mul(big.NewFloat(a), big.NewFloat(b))
				want, _ := new(big.Float).SetPrec(f.Mantissa+1).SetMode(mode).Add(product, big.NewFloat(c)).Float64()
				require.Equal(t, want, f.Round(e.FMA(a, b, c), rounding), "%x * %x + %x, %v", a, b, c, mode)
				if f == fp.F32 && rounding == fp.Nearest {
					require.Equal(t, float32(want), fp.FMA32(float32(a), float32(b), float32(c)))
				}
			}
		}
	}
}

func TestFMA32AmongDenormals(t *testing.T) {
	// The product is just under half of the last place, and the addend is odd.
	c := math.Float32frombits(0x400001)
	assert.Equal(t, c, fp.FMA32(0x1.000002p-75, 0x0.fffffep-75, c))
}

func TestRowsAgreeWithSingleValues(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for _, f := range []*fp.Format{fp.F32, fp.F16, fp.BF16, fp.E4M3, fp.E5M2FNUZ} {
		bits, values := make([]uint32, 20_000), make([]float64, 20_000)
		for i := range bits {
			bits[i] = random.Uint32() & random.Uint32()
		}
		f.DecodeAll(values, bits)
		for i := range bits {
			require.Equal(t, math.Float64bits(f.Decode(bits[i])), math.Float64bits(values[i]))
			values[i] = sparse(random, f.Mantissa+4, f.Bias+10)
		}
		f.EncodeAll(bits, values, func(v float64) uint32 { return f.Encode(v, fp.Nearest) })
		for i := range bits {
			require.Equal(t, f.Encode(values[i], fp.Nearest), bits[i])
		}
	}

	var a, b, c, d [80_000]float32
	for i := range d {
		a[i], b[i], c[i] = float32(sparse(random, 23, 70)), float32(sparse(random, 23, 70)), float32(sparse(random, 23, 127)/1024)
	}
	fp.FMAAll(d[:], a[:], b[:], c[:])
	for i := range d {
		require.Equal(t, fp.FMA32(a[i], b[i], c[i]), d[i])
	}
}
