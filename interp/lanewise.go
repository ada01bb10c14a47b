package interp

import "unsafe"

// The combinators that turn a function of one lane's values into an alu. The function's types
// choose the views: float64 stands for a float of whatever type the operand has.
//
// They must not be inlined: the compiler inlines nothing into the copy of a closure that this makes,
// and a lane then costs several calls instead of one.

type value interface {
	integer | float32 | float64
}

// none is the type of a source that an operation lacks.
type none uint8

func viewOf[T value | none]() view {
	switch any(T(0)).(type) {
	case none:
		return absent
	case float64:
		return realView
	case float32:
		return singleView
	case int64, uint64:
		return wideView
	}
	return bitsView
}

// at returns a lane's slot in a view.
func at[T value](view unsafe.Pointer, lane int) *T {
	return (*T)(unsafe.Add(view, uintptr(lane)*max(4, unsafe.Sizeof(T(0)))))
}

func newALU[A, B, C, D value | none](kernel func(*frame)) *alu {
	return &alu{sources: [3]view{viewOf[A](), viewOf[B](), viewOf[C]()}, result: viewOf[D](), kernel: kernel}
}

func newMaskALU[A, B, C, D value | none](kernel func(*frame)) *alu {
	a := newALU[A, B, C, D](kernel)
	a.mask = true
	return a
}

//go:noinline
func unary[A, D value](f func(A) D) *alu {
	return newALU[A, none, none, D](func(x *frame) {
		a, d := x.src[0], x.dst
		for i := range x.n {
			*at[D](d, i) = f(*at[A](a, i))
		}
	})
}

//go:noinline
func binaryOp[A, B, D value](f func(A, B) D) *alu {
	return newALU[A, B, none, D](func(x *frame) {
		a, b, d := x.src[0], x.src[1], x.dst
		for i := range x.n {
			*at[D](d, i) = f(*at[A](a, i), *at[B](b, i))
		}
	})
}

//go:noinline
func ternary[A, B, C, D value](f func(A, B, C) D) *alu {
	return newALU[A, B, C, D](func(x *frame) {
		a, b, c, d := x.src[0], x.src[1], x.src[2], x.dst
		for i := range x.n {
			*at[D](d, i) = f(*at[A](a, i), *at[B](b, i), *at[C](c, i))
		}
	})
}

// unaryIn, binaryIn and ternaryIn also pass the frame, for its rounding, mode and instruction.

//go:noinline
func unaryIn[A, D value](f func(*frame, A) D) *alu {
	return newALU[A, none, none, D](func(x *frame) {
		a, d := x.src[0], x.dst
		for i := range x.n {
			*at[D](d, i) = f(x, *at[A](a, i))
		}
	})
}

//go:noinline
func binaryIn[A, B, D value](f func(*frame, A, B) D) *alu {
	return newALU[A, B, none, D](func(x *frame) {
		a, b, d := x.src[0], x.src[1], x.dst
		for i := range x.n {
			*at[D](d, i) = f(x, *at[A](a, i), *at[B](b, i))
		}
	})
}

//go:noinline
func ternaryIn[A, B, C, D value](f func(*frame, A, B, C) D) *alu {
	return newALU[A, B, C, D](func(x *frame) {
		a, b, c, d := x.src[0], x.src[1], x.src[2], x.dst
		for i := range x.n {
			*at[D](d, i) = f(x, *at[A](a, i), *at[B](b, i), *at[C](c, i))
		}
	})
}

// ternaryMasked also passes the lane's bit of the mask source, and takes back that of the Carry.
//
//go:noinline
func ternaryMasked[A, D value](f func(x *frame, a, b A, c D, in bool) (d D, out bool)) *alu {
	return newMaskALU[A, A, D, D](func(x *frame) {
		a, b, c, d, in, out := x.src[0], x.src[1], x.src[2], x.dst, x.maskIn, uint64(0)
		for i := x.n - 1; i >= 0; i-- {
			result, carry := f(x, *at[A](a, i), *at[A](b, i), *at[D](c, i), has(in, i))
			*at[D](d, i), out = result, out<<1|bit(carry)
		}
		x.maskOut = out
	})
}

// binaryExact defines an integer operation by its exact result, which wraps, or saturates under
// the clamp modifier.
//
//go:noinline
func binaryExact[T integer](f func(a, b int64) int64) *alu {
	return newALU[T, T, none, T](func(x *frame) {
		a, b, d, clamp := x.src[0], x.src[1], x.dst, x.inst.Clamp
		for i := range x.n {
			*at[T](d, i) = fit[T](f(int64(*at[T](a, i)), int64(*at[T](b, i))), clamp)
		}
	})
}

// ternaryExact is the same for two sources of type A and a third of the result's type.
//
//go:noinline
func ternaryExact[A, D integer](f func(a, b, c int64) int64) *alu {
	return newALU[A, A, D, D](func(x *frame) {
		a, b, c, d, clamp := x.src[0], x.src[1], x.src[2], x.dst, x.inst.Clamp
		for i := range x.n {
			*at[D](d, i) = fit[D](f(int64(*at[A](a, i)), int64(*at[A](b, i)), int64(*at[D](c, i))), clamp)
		}
	})
}

// withCarry is the same for a 32-bit addition or subtraction that takes and gives a carry.
//
//go:noinline
func withCarry(f func(a, b, carry int64) int64) *alu {
	return newMaskALU[uint32, uint32, none, uint32](func(x *frame) {
		a, b, d, clamp, in, out := x.src[0], x.src[1], x.dst, x.inst.Clamp, x.maskIn, uint64(0)
		for i := x.n - 1; i >= 0; i-- {
			exact := f(int64(*at[uint32](a, i)), int64(*at[uint32](b, i)), int64(in>>(i&63)&1))
			*at[uint32](d, i), out = fit[uint32](exact, clamp), out<<1|uint64(exact)>>32&1
		}
		x.maskOut = out
	})
}

// flushing returns a copy of a that takes the given denormal bits of the MODE register to be clear.
func (a alu) flushing(bits uint32) *alu {
	a.modeClear |= bits
	return &a
}

// keeping returns a copy of a that takes the given denormal bits to be set.
func (a alu) keeping(bits uint32) *alu {
	a.modeSet |= bits
	return &a
}
