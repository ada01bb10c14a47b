package interp

import (
	"math"
	"math/bits"

	"github.com/wavejit/wavejit/isa"
)

func u24(a int64) int64 { return a & (1<<24 - 1) }
func i24(a int64) int64 { return a << 40 >> 40 }

func sum(a, b int64) int64            { return a + b }
func difference(a, b int64) int64     { return a - b }
func multiplyAdd(a, b, c int64) int64 { return a*b + c }

func median[T integer](a, b, c T) T { return max(min(a, b), min(max(a, b), c)) }

func madU64(x *frame, a, b uint32, c uint64, _ bool) (uint64, bool) {
	total, carry := bits.Add64(uint64(a)*uint64(b), c, 0)
	return pick(carry != 0 && x.inst.Clamp, math.MaxUint64, total), carry != 0
}

// madI64's carry is bit 64 of the exact result, which is its sign.
func madI64(x *frame, a, b int32, c int64, _ bool) (int64, bool) {
	product := int64(a) * int64(b)
	total := product + c
	overflow := (product^total)&(c^total) < 0
	return pick(overflow && x.inst.Clamp, c>>63^math.MaxInt64, total), total < 0 != overflow
}

func permuteBytes(hi, lo, selectors uint32) (result uint32) {
	data := join(hi, lo)
	for shift := 0; shift < 32; shift += 8 {
		var b uint8
		switch s := uint8(selectors >> shift); {
		case s < 8:
			b = uint8(data >> (8 * s))
		case s < 12: // the sign of a 16-bit element
			b = -uint8(data >> (16*(s-8) + 15) & 1)
		case s > 12:
			b = 0xff
		}
		result |= uint32(b) << shift
	}
	return result
}

// truthTable sets each bit to the bit of the instruction's table that the sources' bits number.
func truthTable(x *frame, a, b, c uint32) (result uint32) {
	for i := range uint32(8) {
		result |= -(uint32(x.inst.Imm) >> i & 1) & xnor(a, -(i>>2)) & xnor(b, -(i>>1&1)) & xnor(c, -(i&1))
	}
	return result
}

// countLanesBelow defines v_mbcnt for the half of the lane mask that begins at the given lane.
//
//go:noinline
func countLanesBelow(first uint) *alu {
	return newALU[uint32, uint32, none, uint32](func(x *frame) {
		for lane := range x.n {
			below := uint32((uint64(1)<<lane - 1) >> first)
			*at[uint32](x.dst, lane) = ones(*at[uint32](x.src[0], lane)&below) + *at[uint32](x.src[1], lane)
		}
	})
}

// sumElements adds up f over the elements of a and b, which have size bits and T's signedness.
func sumElements[T int32 | uint32](a, b int64, size uint, f func(a, b int64) int64) (total int64) {
	for offset := uint(0); offset < 32; offset += size {
		total += f(int64(extract(T(a), offset, size)), int64(extract(T(b), offset, size)))
	}
	return total
}

func distance(a, b int64) int64       { return max(a-b, b-a) }
func maskedDistance(a, b int64) int64 { return pick(b == 0, 0, distance(a, b)) }

func sumOfDistances(size uint, f func(a, b int64) int64, shift uint) *alu {
	return ternaryExact[uint32, uint32](func(a, b, c int64) int64 { return sumElements[uint32](a, b, size, f)<<shift + c })
}

// slidingDistance is one of the four results of a quad SAD, which slides a along by bytes.
func slidingDistance[T uint16 | uint32](a uint64, b uint32, c T, step int, clamp bool, f func(a, b int64) int64) T {
	exact := sumElements[uint32](int64(a>>(8*step)), int64(b), 8, f) + int64(c)
	return fit[T](exact, clamp)
}

func quadDistances(f func(a, b int64) int64) *alu {
	return ternaryIn(func(x *frame, a uint64, b uint32, c uint64) (result uint64) {
		for step := range 4 {
			result |= uint64(slidingDistance(a, b, uint16(c>>(16*step)), step, x.inst.Clamp, f)) << (16 * step)
		}
		return result
	})
}

func wideQuadDistances(in *Inst, w *Wave) {
	for lane := range lanesOf(in.exec(w)) {
		a := join(in.laneDword(w, &in.Src[0], 1, lane), in.laneDword(w, &in.Src[0], 0, lane))
		b := in.laneDword(w, &in.Src[1], 0, lane)
		var results [4]uint32
		for step := range results {
			results[step] = slidingDistance(a, b, in.laneDword(w, &in.Src[2], step, lane), step, in.Clamp, maskedDistance)
		}
		w.setLane(&in.Dst, lane, results[:])
	}
}

func dot[T int32 | uint32](size uint) *alu {
	return ternaryExact[T, T](func(a, b, c int64) int64 {
		return sumElements[T](a, b, size, func(a, b int64) int64 { return a * b }) + c
	})
}

// mixedDot takes the size and the signedness of each source's elements from its type.
func mixedDot(x *frame, a, b, c int32) int32 {
	size, total := uint(typeBits[x.inst.Src[0].Type]), int64(c)
	element := func(v int32, t isa.Type, offset uint) int64 {
		return int64(pick(t == isa.I8 || t == isa.I4, extract(v, offset, size), int32(extract(uint32(v), offset, size))))
	}
	for offset := uint(0); offset < 32; offset += size {
		total += element(a, x.inst.Src[0].Type, offset) * element(b, x.inst.Src[1].Type, offset)
	}
	return fit[int32](total, x.inst.Clamp)
}

func lerp(a, b, rounding uint32) (result uint32) {
	for shift := 0; shift < 32; shift += 8 {
		result |= (a>>shift&0xff + b>>shift&0xff + rounding>>shift&1) >> 1 << shift
	}
	return result
}

func nextRandom(a uint32) uint32 { return a<<1 ^ a>>31*197 }

func init() {
	define(&alus, map[isa.Op]*alu{
		isa.VMovB64:  unary(func(a uint64) uint64 { return a }),
		isa.VPrngB32: unary(nextRandom),

		isa.VNotB32:    unary(func(a uint32) uint32 { return ^a }),
		isa.VXnorB32:   binaryOp(xnor[uint32]),
		isa.VXor3B32:   ternary(func(a, b, c uint32) uint32 { return a ^ b ^ c }),
		isa.VAndOrB32:  ternary(func(a, b, c uint32) uint32 { return a&b | c }),
		isa.VOr3B32:    ternary(func(a, b, c uint32) uint32 { return a | b | c }),
		isa.VBitop3B32: ternaryIn(truthTable),
		isa.VBitop3B16: ternaryIn(truthTable),

		isa.VLshrrevB64: binaryOp(func(n uint32, a uint64) uint64 { return a >> (n & 63) }),
		isa.VAshrrevI64: binaryOp(func(n uint32, a int64) int64 { return a >> (n & 63) }),
		isa.VLshlrevB16: binaryOp(func(n, a uint16) uint16 { return a << (n & 15) }),
		isa.VLshrrevB16: binaryOp(func(n, a uint16) uint16 { return a >> (n & 15) }),
		isa.VAshrrevI16: binaryOp(func(n uint16, a int16) int16 { return a >> (n & 15) }),
	})
}

func init() {
	define(&alus, map[isa.Op]*alu{
		isa.VBfrevB32:      unary(bits.Reverse32),
		isa.VFfbhU32:       unary(leadingZeros[uint32]),
		isa.VFfbhI32:       unary(func(a int32) int32 { return leadingZeros(a ^ a>>31) }),
		isa.VFfblB32:       unary(lowestOne[uint32]),
		isa.VBcntU32B32:    binaryOp(func(a, b uint32) uint32 { return ones(a) + b }),
		isa.VMbcntLoU32B32: countLanesBelow(0),
		isa.VMbcntHiU32B32: countLanesBelow(32),
		isa.VBfeI32:        ternary(func(a int32, offset, size uint32) int32 { return extract(a, uint(offset&31), uint(size&31)) }),
		isa.VBfiB32:        ternary(func(mask, a, b uint32) uint32 { return a&mask | b&^mask }),
		isa.VBfmB32:        binaryOp(fieldMask[uint32]),
		isa.VAlignbyteB32:  ternary(func(hi, lo, n uint32) uint32 { return uint32(join(hi, lo) >> (n & 3 * 8)) }),
		isa.VPermB32:       ternary(permuteBytes),

		isa.VXadU32:     ternary(func(a, b, c uint32) uint32 { return (a ^ b) + c }),
		isa.VAddLshlU32: ternary(func(a, b, n uint32) uint32 { return (a + b) << (n & 31) }),
	})
}

func init() {
	define(&alus, map[isa.Op]*alu{
		isa.VAddU32:       binaryExact[uint32](sum),
		isa.VAddI32:       binaryExact[int32](sum),
		isa.VAddU16:       binaryExact[uint16](sum),
		isa.VAddI16:       binaryExact[int16](sum),
		isa.VSubU32:       binaryExact[uint32](difference),
		isa.VSubI32:       binaryExact[int32](difference),
		isa.VSubU16:       binaryExact[uint16](difference),
		isa.VSubI16:       binaryExact[int16](difference),
		isa.VSubrevU32:    binaryExact[uint32](func(a, b int64) int64 { return b - a }),
		isa.VSubrevU16:    binaryExact[uint16](func(a, b int64) int64 { return b - a }),
		isa.VAddCoU32:     withCarry(func(a, b, _ int64) int64 { return a + b }),
		isa.VSubCoU32:     withCarry(func(a, b, _ int64) int64 { return a - b }),
		isa.VSubrevCoU32:  withCarry(func(a, b, _ int64) int64 { return b - a }),
		isa.VAddcCoU32:    withCarry(func(a, b, carry int64) int64 { return a + b + carry }),
		isa.VSubbCoU32:    withCarry(func(a, b, borrow int64) int64 { return a - b - borrow }),
		isa.VSubbrevCoU32: withCarry(func(a, b, borrow int64) int64 { return b - a - borrow }),
	})
}

func init() {
	define(&alus, map[isa.Op]*alu{
		isa.VMulHiU32:    binaryOp(mulHigh[uint32]),
		isa.VMulHiI32:    binaryOp(mulHigh[int32]),
		isa.VMulLoU16:    binaryExact[uint16](func(a, b int64) int64 { return a * b }),
		isa.VMulU32U24:   binaryExact[uint32](func(a, b int64) int64 { return u24(a) * u24(b) }),
		isa.VMulI32I24:   binaryExact[int32](func(a, b int64) int64 { return i24(a) * i24(b) }),
		isa.VMulHiU32U24: binaryExact[uint32](func(a, b int64) int64 { return u24(a) * u24(b) >> 32 }),
		isa.VMulHiI32I24: binaryExact[int32](func(a, b int64) int64 { return i24(a) * i24(b) >> 32 }),
		isa.VMadU32U24:   ternaryExact[uint32, uint32](func(a, b, c int64) int64 { return u24(a)*u24(b) + c }),
		isa.VMadI32I24:   ternaryExact[int32, int32](func(a, b, c int64) int64 { return i24(a)*i24(b) + c }),
		isa.VMadU32U16:   ternaryExact[uint16, uint32](multiplyAdd),
		isa.VMadI32I16:   ternaryExact[int16, int32](multiplyAdd),
		isa.VMadU16:      ternaryExact[uint16, uint16](multiplyAdd),
		isa.VMadI16:      ternaryExact[int16, int16](multiplyAdd),
		isa.VMadU64U32:   ternaryMasked(madU64),
		isa.VMadI64I32:   ternaryMasked(madI64),
	})
}

func defineOrder[T integer](least, greatest, least3, greatest3, middle isa.Op) {
	define(&alus, map[isa.Op]*alu{
		least:     binaryOp(func(a, b T) T { return min(a, b) }),
		greatest:  binaryOp(func(a, b T) T { return max(a, b) }),
		least3:    ternary(func(a, b, c T) T { return min(a, b, c) }),
		greatest3: ternary(func(a, b, c T) T { return max(a, b, c) }),
		middle:    ternary(median[T]),
	})
}

func init() {
	defineOrder[int32](isa.VMinI32, isa.VMaxI32, isa.VMin3I32, isa.VMax3I32, isa.VMed3I32)
	defineOrder[uint32](isa.VMinU32, isa.VMaxU32, isa.VMin3U32, isa.VMax3U32, isa.VMed3U32)
	defineOrder[int16](isa.VMinI16, isa.VMaxI16, isa.VMin3I16, isa.VMax3I16, isa.VMed3I16)
	defineOrder[uint16](isa.VMinU16, isa.VMaxU16, isa.VMin3U16, isa.VMax3U16, isa.VMed3U16)

	executors[isa.VMqsadU32U8] = action(wideQuadDistances)
	define(&alus, map[isa.Op]*alu{
		isa.VMinmaxI32: ternary(func(a, b, c int32) int32 { return max(min(a, b), c) }),
		isa.VMinmaxU32: ternary(func(a, b, c uint32) uint32 { return max(min(a, b), c) }),
		isa.VMaxminI32: ternary(func(a, b, c int32) int32 { return min(max(a, b), c) }),
		isa.VMaxminU32: ternary(func(a, b, c uint32) uint32 { return min(max(a, b), c) }),

		isa.VLerpU8:       ternary(lerp),
		isa.VSadU8:        sumOfDistances(8, distance, 0),
		isa.VSadHiU8:      sumOfDistances(8, distance, 16),
		isa.VSadU16:       sumOfDistances(16, distance, 0),
		isa.VSadU32:       sumOfDistances(32, distance, 0),
		isa.VMsadU8:       sumOfDistances(8, maskedDistance, 0),
		isa.VQsadPkU16U8:  quadDistances(distance),
		isa.VMqsadPkU16U8: quadDistances(maskedDistance),

		isa.VDot2I32I16: dot[int32](16),
		isa.VDot2U32U16: dot[uint32](16),
		isa.VDot4I32I8:  dot[int32](8),
		isa.VDot4U32U8:  dot[uint32](8),
		isa.VDot8I32I4:  dot[int32](4),
		isa.VDot8U32U4:  dot[uint32](4),
		isa.VDot4I32Iu8: ternaryIn(mixedDot),
		isa.VDot8I32Iu4: ternaryIn(mixedDot),

		isa.VNotB16: alus[isa.VNotB32],

		// A packed operation is the plain one, done on each half.
		isa.VPkAddU16:     alus[isa.VAddU16],
		isa.VPkAddI16:     alus[isa.VAddI16],
		isa.VPkSubU16:     alus[isa.VSubU16],
		isa.VPkSubI16:     alus[isa.VSubI16],
		isa.VPkMulLoU16:   alus[isa.VMulLoU16],
		isa.VPkMadU16:     alus[isa.VMadU16],
		isa.VPkMadI16:     alus[isa.VMadI16],
		isa.VPkLshlrevB16: alus[isa.VLshlrevB16],
		isa.VPkLshrrevB16: alus[isa.VLshrrevB16],
		isa.VPkAshrrevI16: alus[isa.VAshrrevI16],
		isa.VPkMinU16:     alus[isa.VMinU16],
		isa.VPkMinI16:     alus[isa.VMinI16],
		isa.VPkMaxU16:     alus[isa.VMaxU16],
		isa.VPkMaxI16:     alus[isa.VMaxI16],
	})
}
