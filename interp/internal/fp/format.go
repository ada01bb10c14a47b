// Package fp does floating-point arithmetic in every format and rounding mode of the GPU.
//
// Values of every format travel as float64, which holds each of them exactly, NaN payloads included.
package fp

import "math"

// Rounding is a rounding mode, numbered as in the MODE register.
type Rounding uint8

// The rounding modes.
const (
	Nearest Rounding = iota
	Up
	Down
	Zero
)

// specials says which encodings of a format are not numbers.
type specials uint8

const (
	ieee        specials = iota // the top exponent holds infinities and NaNs
	topNaN                      // no infinity; all ones is NaN
	signNaN                     // no infinity and no negative zero, whose place is NaN's
	onlyNumbers                 // overflow saturates
)

// Format is a binary floating-point format. Decode and the encoders take those of at most 32 bits.
type Format struct {
	Bits      uint
	Mantissa  uint // the stored bits
	Bias      int
	MinNormal float64

	specials specials
	largest  uint32 // the encoding of the largest number
}

// The formats. E4M3 and E5M2 are the OCP's; the FNUZ pair are those of CDNA 3.
var (
	F64      = newFormat(11, 52, 1023, ieee)
	F32      = newFormat(8, 23, 127, ieee)
	F16      = newFormat(5, 10, 15, ieee)
	BF16     = newFormat(8, 7, 127, ieee)
	E5M6     = newFormat(5, 6, 15, ieee)
	E5M5     = newFormat(5, 5, 15, ieee)
	E5M2     = newFormat(5, 2, 15, ieee)
	E4M3     = newFormat(4, 3, 7, topNaN)
	E5M2FNUZ = newFormat(5, 2, 16, signNaN)
	E4M3FNUZ = newFormat(4, 3, 8, signNaN)
	E3M2     = newFormat(3, 2, 3, onlyNumbers)
	E2M3     = newFormat(2, 3, 1, onlyNumbers)
	E2M1     = newFormat(2, 1, 1, onlyNumbers)
)

func newFormat(exponent, mantissa uint, bias int, s specials) *Format {
	f := &Format{
		Bits: 1 + exponent + mantissa, Mantissa: mantissa, Bias: bias, MinNormal: math.Ldexp(1, 1-bias), specials: s,
	}
	f.largest = 1<<(exponent+mantissa) - 1
	switch s {
	case ieee:
		f.largest -= 1 << mantissa
	case topNaN:
		f.largest--
	}
	return f
}

const (
	signBit  = 1 << 63
	infBits  = 0x7ff << 52
	quietBit = 1 << 51
)

// NaN is the result of an invalid operation.
var NaN = math.Float64frombits(signBit | infBits | quietBit)

// Sign returns the sign bit of an encoding.
func (f *Format) Sign() uint32 { return 1 << (f.Bits - 1) }

// Decode returns the value in the low bits of v.
func (f *Format) Decode(v uint32) float64 {
	sign := uint64(v>>(f.Bits-1)) << 63
	magnitude := v & (f.Sign() - 1)
	aligned := uint64(magnitude) << (52 - f.Mantissa)
	switch {
	case magnitude > f.largest && f.specials == ieee:
		return math.Float64frombits(sign | infBits | aligned)
	case magnitude > f.largest, magnitude == 0 && sign != 0 && f.specials == signNaN:
		return math.Float64frombits(sign | infBits | quietBit)
	case magnitude>>f.Mantissa == 0:
		return math.Float64frombits(sign | math.Float64bits(float64(magnitude)*f.MinNormal*pow2(-int(f.Mantissa))))
	}
	return math.Float64frombits(sign | (aligned + uint64(1023-f.Bias)<<52))
}

// Encode rounds x to the format.
func (f *Format) Encode(x float64, r Rounding) uint32 {
	away := r == Up && x > 0 || r == Down && x < 0
	truncated, rest := f.split(x)
	switch {
	case r == Nearest && (rest > 1<<63 || rest == 1<<63 && truncated&1 != 0), away && rest != 0:
		truncated++
	case r != Nearest && !away && !math.IsInf(x, 0):
		truncated = min(truncated, uint64(f.largest))
	}
	return f.finish(x, truncated)
}

// EncodeStochastic adds random, as a fraction of the last place, to the magnitude of x and truncates.
func (f *Format) EncodeStochastic(x float64, random uint32) uint32 {
	truncated, rest := f.split(x)
	return f.finish(x, truncated+(rest>>32+uint64(random))>>32)
}

// Saturate replaces an encoding that is not a number with the largest number of x's sign.
func (f *Format) Saturate(encoded uint32, x float64) uint32 {
	if y := f.Decode(encoded); !math.IsNaN(x) && !IsFinite(y) {
		return f.finish(x, uint64(f.largest))
	}
	return encoded
}

// split returns the encoding of |x| rounded toward zero, with an unbounded exponent, and what is
// left as a fraction of the last place. A rest too small to show is 1.
func (f *Format) split(x float64) (truncated, rest uint64) {
	b := math.Float64bits(x) &^ signBit
	exponent := int(b>>52) - 1023 + f.Bias
	significand := b&(1<<52-1) | 1<<52
	shift := 52 - f.Mantissa
	if exponent < 1 {
		shift += uint(1 - exponent)
		exponent = 1
	}
	if shift > 63 {
		return 0, min(b, 1)
	}
	return uint64(exponent-1)<<f.Mantissa + significand>>shift, significand << (64 - shift)
}

// finish gives the rounded magnitude of x its sign, and deals with NaN and overflow.
func (f *Format) finish(x float64, magnitude uint64) uint32 {
	b := math.Float64bits(x)
	sign := uint32(b>>63) * f.Sign()
	if magnitude <= uint64(f.largest) && !math.IsNaN(x) {
		if magnitude == 0 && f.specials == signNaN {
			return 0
		}
		return sign | uint32(magnitude)
	}
	switch f.specials {
	case onlyNumbers:
		return sign | f.largest
	case signNaN:
		return f.Sign()
	case ieee:
		if math.IsNaN(x) {
			return sign | (f.largest + 1) | max(uint32(b<<12>>(64-f.Mantissa)), 1)
		}
	}
	return sign | (f.largest + 1)
}

// Round returns x rounded to the format.
func (f *Format) Round(x float64, r Rounding) float64 {
	switch {
	case f == F64:
		return x
	case f == F32 && r == Nearest:
		return float64(float32(x))
	}
	return f.Decode(f.Encode(x, r))
}

// Flush replaces a value that is denormal in the format with zero of the same sign.
func (f *Format) Flush(x float64) float64 {
	if math.Abs(x) < f.MinNormal {
		return math.Copysign(0, x)
	}
	return x
}

// Exponent returns the exponent field that the finite x has in the format.
func (f *Format) Exponent(x float64) int {
	return min(max(int(math.Float64bits(x)>>52&0x7ff)-1023+f.Bias, 0), 2*f.Bias+1)
}

// Flush32 replaces the bits of a denormal float32 with those of zero of the same sign.
func Flush32(v uint32) uint32 {
	if v&0x7f800000 == 0 {
		v &= 1 << 31
	}
	return v
}

// IsFinite reports whether x is neither infinite nor NaN.
func IsFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// IsSignaling reports whether x is a signalling NaN.
func IsSignaling(x float64) bool { return math.IsNaN(x) && math.Float64bits(x)&quietBit == 0 }

// Quiet returns x, made quiet if it is a NaN.
func Quiet(x float64) float64 {
	if math.IsNaN(x) {
		return math.Float64frombits(math.Float64bits(x) | quietBit)
	}
	return x
}

// pow2 returns 2 to the power n, which must give a normal number.
func pow2(n int) float64 { return math.Float64frombits(uint64(1023+n) << 52) }
