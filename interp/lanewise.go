package interp

import "unsafe"

// The combinators that turn a function of one lane's values into an alu. The function's types
// choose the views: float64 stands for a float of whatever type the operand has.

type value interface {
	integer | float32 | float64
}

func viewOf[T value]() view {
	switch any(T(0)).(type) {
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

func unary[A, D value](f func(A) D) *alu {
	return &alu{sources: [3]view{viewOf[A]()}, result: viewOf[D](), kernel: func(x *frame) {
		a, d := x.src[0], x.dst
		for i := range x.n {
			*at[D](d, i) = f(*at[A](a, i))
		}
	}}
}

func binaryOp[A, B, D value](f func(A, B) D) *alu {
	return &alu{sources: [3]view{viewOf[A](), viewOf[B]()}, result: viewOf[D](), kernel: func(x *frame) {
		a, b, d := x.src[0], x.src[1], x.dst
		for i := range x.n {
			*at[D](d, i) = f(*at[A](a, i), *at[B](b, i))
		}
	}}
}

func ternary[A, B, C, D value](f func(A, B, C) D) *alu {
	return &alu{sources: [3]view{viewOf[A](), viewOf[B](), viewOf[C]()}, result: viewOf[D](), kernel: func(x *frame) {
		a, b, c, d := x.src[0], x.src[1], x.src[2], x.dst
		for i := range x.n {
			*at[D](d, i) = f(*at[A](a, i), *at[B](b, i), *at[C](c, i))
		}
	}}
}

// unaryIn, binaryIn and ternaryIn also pass the frame, for its rounding, mode and instruction.

func unaryIn[A, D value](f func(*frame, A) D) *alu {
	return &alu{sources: [3]view{viewOf[A]()}, result: viewOf[D](), kernel: func(x *frame) {
		a, d := x.src[0], x.dst
		for i := range x.n {
			*at[D](d, i) = f(x, *at[A](a, i))
		}
	}}
}

func binaryIn[A, B, D value](f func(*frame, A, B) D) *alu {
	return &alu{sources: [3]view{viewOf[A](), viewOf[B]()}, result: viewOf[D](), kernel: func(x *frame) {
		a, b, d := x.src[0], x.src[1], x.dst
		for i := range x.n {
			*at[D](d, i) = f(x, *at[A](a, i), *at[B](b, i))
		}
	}}
}

func ternaryIn[A, B, C, D value](f func(*frame, A, B, C) D) *alu {
	return &alu{sources: [3]view{viewOf[A](), viewOf[B](), viewOf[C]()}, result: viewOf[D](), kernel: func(x *frame) {
		a, b, c, d := x.src[0], x.src[1], x.src[2], x.dst
		for i := range x.n {
			*at[D](d, i) = f(x, *at[A](a, i), *at[B](b, i), *at[C](c, i))
		}
	}}
}

// binaryMasked passes the lane's bit of the mask source, and takes back that of the mask result.
func binaryMasked[T value](f func(a, b T, in uint64) (d T, out uint64)) *alu {
	return &alu{sources: [3]view{viewOf[T](), viewOf[T]()}, result: viewOf[T](), mask: true, kernel: func(x *frame) {
		a, b, d, in, out := x.src[0], x.src[1], x.dst, x.maskIn, uint64(0)
		for i := x.n - 1; i >= 0; i-- {
			result, carry := f(*at[T](a, i), *at[T](b, i), in>>(i&63)&1)
			*at[T](d, i), out = result, out<<1|carry
		}
		x.maskOut = out
	}}
}

// ternaryMasked is the same for three sources, with the frame.
func ternaryMasked[A, D value](f func(x *frame, a, b A, c D, in bool) (d D, out bool)) *alu {
	return &alu{sources: [3]view{viewOf[A](), viewOf[A](), viewOf[D]()}, result: viewOf[D](), mask: true, kernel: func(x *frame) {
		a, b, c, d, out := x.src[0], x.src[1], x.src[2], x.dst, uint64(0)
		for i := x.n - 1; i >= 0; i-- {
			result, carry := f(x, *at[A](a, i), *at[A](b, i), *at[D](c, i), has(x.maskIn, i))
			*at[D](d, i), out = result, out<<1|bit(carry)
		}
		x.maskOut = out
	}}
}

// binaryExact defines an integer operation by its exact result, which wraps, or saturates under
// the clamp modifier.
func binaryExact[T integer](f func(a, b int64) int64) *alu {
	return binaryOp(func(a, b T) T { return T(f(int64(a), int64(b))) }).
		underClamp(binaryOp(func(a, b T) T { return saturate[T](f(int64(a), int64(b))) }))
}

// ternaryExact is the same for two sources of type A and a third of the result's type.
func ternaryExact[A, D integer](f func(a, b, c int64) int64) *alu {
	return ternary(func(a, b A, c D) D { return D(f(int64(a), int64(b), int64(c))) }).
		underClamp(ternary(func(a, b A, c D) D { return saturate[D](f(int64(a), int64(b), int64(c))) }))
}

func (a *alu) underClamp(clamped *alu) *alu {
	a.clamped = clamped
	return a
}

// orNearest returns a copy of a that has a quicker meaning for the usual rounding mode.
func (a alu) orNearest(nearest *alu) *alu {
	a.nearest = nearest
	return &a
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
