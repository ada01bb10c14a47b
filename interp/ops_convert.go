package interp

import (
	"math"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// truncate converts toward zero and saturates. NaN gives zero.
func truncate[T integer](a float64) T {
	lowest, highest := limits[T]()
	if math.IsNaN(a) {
		return 0
	}
	return T(int64(min(max(a, float64(lowest)), float64(highest))))
}

// floorToInt is the end of v_cvt_flr and v_cvt_rpi, which saturate a NaN by its sign.
func floorToInt(a float64) int32 {
	if math.IsNaN(a) {
		return pick[int32](math.Signbit(a), math.MinInt32, math.MaxInt32)
	}
	return truncate[int32](math.Floor(a))
}

func toFloat[T integer](a T) float64 { return float64(a) }

// normalized maps [-1, 1] onto [-largest, largest], or [0, 1] onto [0, largest] if lowest is 0.
func normalized(a, lowest float64, largest int64) uint32 {
	if math.IsNaN(a) {
		return 0
	}
	return uint32(int64(math.RoundToEven(min(max(a, lowest), 1) * float64(largest))))
}

func snorm16(a float64) uint32 { return normalized(a, -1, math.MaxInt16) }
func unorm16(a float64) uint32 { return normalized(a, 0, math.MaxUint16) }

func packNormalized(f func(float64) uint32) *alu {
	return binaryOp(func(a, b float64) uint32 { return pack(f(a), f(b)) })
}

// encodeAs rounds a to a type other than the destination's, and flushes it as the mode says.
func (x *frame) encodeAs(t isa.Type, a float64, r fp.Rounding) uint32 {
	f := formats[t]
	encoded := x.encode(f, fp.Quiet(a), r)
	if isa.FlushesOutput(x.mode, t) && math.Abs(f.Decode(encoded)) < f.MinNormal {
		return encoded & f.Sign()
	}
	return encoded
}

func packFloats(t isa.Type, r fp.Rounding) *alu {
	return binaryIn(func(x *frame, a, b float64) uint32 {
		if x.inst.Clamp {
			a, b = x.modifyResult(a, isa.OmodNone), x.modifyResult(b, isa.OmodNone)
		}
		return pack(x.encodeAs(t, a, r), x.encodeAs(t, b, r))
	})
}

func packBytes[T int8 | uint8](a, b int32) uint32 {
	return uint32(uint8(saturate[T](int64(a)))) | uint32(uint8(saturate[T](int64(b))))<<8
}

func shiftAndPackBytes[T int8 | uint8](a, b int32, n uint32) uint32 {
	return packBytes[T](a>>(n&31), b>>(n&31))
}

func unpackByte(n uint) *alu {
	return unary(func(a uint32) float32 { return float32(a >> (8 * n) & 0xff) })
}

var roundToInteger = [...]func(float64) float64{fp.Nearest: math.RoundToEven, fp.Up: math.Ceil, fp.Down: math.Floor, fp.Zero: math.Trunc}

func insertByte(x *frame, a float64, n, into uint32) uint32 {
	setBits(&into, 0xff<<(n&3*8), uint32(truncate[uint8](roundToInteger[x.Rounding](a)))<<(n&3*8))
	return into
}

func stochastic(x *frame, a float64, random uint32) uint32 {
	f := formats[x.inst.Dst.Type]
	if f.Bits == 8 { // only as many bits count as a normal result drops
		random &^= math.MaxUint32 >> (fp.F32.Mantissa - f.Mantissa)
	}
	return x.limitOverflow(f, f.EncodeStochastic(fp.Quiet(a), random), a)
}

func widenPair(x *frame, a uint32) uint64 {
	f := formats[x.inst.Src[0].Type]
	return join(fp.F32.Encode(fp.Quiet(f.Decode(a>>8)), fp.Nearest), fp.F32.Encode(fp.Quiet(f.Decode(a)), fp.Nearest))
}

func narrowPair(x *frame, a, b float64) uint32 {
	return x.encodeAs(x.inst.Dst.Type, a, fp.Nearest) | x.encodeAs(x.inst.Dst.Type, b, fp.Nearest)<<8
}

func init() {
	defineAll(unary(fp.Quiet), isa.VCvtF32F64, isa.VCvtF64F32, isa.VCvtF16F32, isa.VCvtF32F16, isa.VCvtF32Bf16, isa.VCvtF32Fp8,
		isa.SCvtF16F32, isa.SCvtF32F16)
	defineAll(unary(truncate[int32]), isa.VCvtI32F32, isa.SCvtI32F32, isa.VCvtI32F64)
	defineAll(unary(truncate[uint32]), isa.VCvtU32F32, isa.SCvtU32F32, isa.VCvtU32F64)
	defineAll(unary(toFloat[int32]), isa.VCvtF32I32, isa.SCvtF32I32, isa.VCvtF64I32)
	defineAll(unary(toFloat[uint32]), isa.VCvtF32U32, isa.SCvtF32U32, isa.VCvtF64U32)
	defineAll(packNormalized(snorm16), isa.VCvtPknormI16F32, isa.VCvtPknormI16F16)
	defineAll(packNormalized(unorm16), isa.VCvtPknormU16F32, isa.VCvtPknormU16F16)
	defineAll(packFloats(isa.F16, fp.Nearest), isa.VCvtPkF16F32, isa.VPackB32F16)
	defineAll(ternaryIn(insertByte), isa.VCvtPkU8F32, isa.VCvtPkaccumU8F32)
	defineAll(binaryIn(stochastic), isa.VCvtSrF16F32, isa.VCvtSrBf16F32, isa.VCvtSrFp8F32)
	define(&alus, map[isa.Op]*alu{
		isa.VCvtI16F16:     unary(truncate[int16]),
		isa.VCvtU16F16:     unary(truncate[uint16]),
		isa.VCvtF16I16:     unary(toFloat[int16]),
		isa.VCvtF16U16:     unary(toFloat[uint16]),
		isa.VCvtRpiI32F32:  unary(func(a float64) int32 { return floorToInt(a + 0.5) }),
		isa.VCvtFlrI32F32:  unary(floorToInt),
		isa.VCvtOffF32I4:   unary(func(a int32) float32 { return float32(extract(a, 0, 4)) / 16 }),
		isa.VCvtF32Ubyte0:  unpackByte(0),
		isa.VCvtF32Ubyte1:  unpackByte(1),
		isa.VCvtF32Ubyte2:  unpackByte(2),
		isa.VCvtF32Ubyte3:  unpackByte(3),
		isa.VCvtNormI16F16: unary(snorm16),
		isa.VCvtNormU16F16: unary(unorm16),

		isa.VCvtPkrtzF16F32: packFloats(isa.F16, fp.Zero),
		isa.SCvtPkrtzF16F32: packFloats(isa.F16, fp.Zero),
		isa.VCvtPkBf16F32:   packFloats(isa.BF16, fp.Nearest),
		isa.VCvtPkF32Fp8:    unaryIn(widenPair),
		isa.VCvtPkFp8F32:    binaryIn(narrowPair),
		isa.VCvtPkU16U32:    binaryOp(func(a, b uint32) uint32 { return pack(min(a, 0xffff), min(b, 0xffff)) }),
		isa.VCvtPkI16I32:    binaryOp(func(a, b int32) uint32 { return pack(saturate[int16](int64(a)), saturate[int16](int64(b))) }),
		isa.VCvtPkI16F32:    binaryOp(func(a, b float64) uint32 { return pack(truncate[int16](a), truncate[int16](b)) }),
		isa.VCvtPkU16F32:    binaryOp(func(a, b float64) uint32 { return pack(truncate[uint16](a), truncate[uint16](b)) }),
		isa.VCvtI32I16:      unary(func(a int16) int32 { return int32(a) }),
		isa.VCvtU32U16:      unary(func(a uint16) uint32 { return uint32(a) }),
		isa.VSatPkU8I16:     unary(func(a int32) uint32 { return packBytes[uint8](int32(int16(a)), a>>16) }),
		isa.VAshrPkI8I32:    ternary(shiftAndPackBytes[int8]),
		isa.VAshrPkU8I32:    ternary(shiftAndPackBytes[uint8]),
	})
}
