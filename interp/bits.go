package interp

import (
	"iter"
	"math/bits"
	"unsafe"
)

// The integer helpers that scalar and vector operations share.

type integer interface {
	int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64
}

func width[T integer]() uint { return 8 * uint(unsafe.Sizeof(T(0))) }

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func has(mask uint64, lane int) bool { return mask>>(uint(lane)&63)&1 != 0 }

// lanesOf yields the lanes of a mask in ascending order.
func lanesOf(mask uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := mask; rest != 0 && yield(bits.TrailingZeros64(rest)&63); {
			rest &= rest - 1
		}
	}
}

// leading reports whether a mask is the first n lanes, which a counted loop goes through faster.
func leading(mask uint64) (n int, ok bool) { return bits.Len64(mask), mask&(mask+1) == 0 }

// firstLane returns the lowest lane of a mask, or lane 0 if it is empty.
func firstLane(mask uint64) int { return bits.TrailingZeros64(mask) & 63 }

func join(hi, lo uint32) uint64 { return uint64(hi)<<32 | uint64(lo) }

// pack puts the low 16 bits of each argument in one dword.
func pack[T integer](lo, hi T) uint32 { return uint32(uint16(lo)) | uint32(hi)<<16 }

func and[T integer](a, b T) T    { return a & b }
func or[T integer](a, b T) T     { return a | b }
func xor[T integer](a, b T) T    { return a ^ b }
func nand[T integer](a, b T) T   { return ^(a & b) }
func nor[T integer](a, b T) T    { return ^(a | b) }
func xnor[T integer](a, b T) T   { return ^(a ^ b) }
func andNot[T integer](a, b T) T { return a &^ b }
func orNot[T integer](a, b T) T  { return a | ^b }
func notAnd[T integer](a, b T) T { return b &^ a }
func notOr[T integer](a, b T) T  { return b | ^a }

// Shift counts wrap at the operand's width.
func shiftLeft[T integer](a, n T) T  { return a << (uint(n) % width[T]()) }
func shiftRight[T integer](a, n T) T { return a >> (uint(n) % width[T]()) }

func mulHigh[T int32 | uint32](a, b T) T { return T(int64(a) * int64(b) >> 32) }

// extract returns a bit field, extended by T's signedness. So are the bits beyond a's top.
func extract[T integer](a T, offset, size uint) T {
	spare := width[T]() - min(size, width[T]())
	return a >> offset << spare >> spare
}

func fieldMask[T integer](size, offset T) T { return shiftLeft(shiftLeft(1, size)-1, offset) }

func ones[T uint32 | uint64](a T) T { return T(bits.OnesCount64(uint64(a))) }

// lowestOne and leadingZeros give all ones for zero. Their argument is not negative.
func lowestOne[T integer](a T) T {
	return pick(a == 0, ^T(0), T(bits.TrailingZeros64(uint64(a))))
}

func leadingZeros[T integer](a T) T {
	return pick(a == 0, ^T(0), T(width[T]()-uint(bits.Len64(uint64(a)))))
}

// limits returns the range of a type of at most 32 bits.
func limits[T integer]() (lowest, highest int64) {
	if ^T(0) < 0 {
		return -1 << (width[T]() - 1), 1<<(width[T]()-1) - 1
	}
	return 0, 1<<width[T]() - 1
}

func saturate[T integer](x int64) T { return fit[T](x, true) }

// fit saturates x if clamp is set, and otherwise wraps it.
func fit[T integer](x int64, clamp bool) T {
	if clamp {
		lowest, highest := limits[T]()
		x = min(max(x, lowest), highest)
	}
	return T(x)
}
