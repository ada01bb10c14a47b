package ir

import "math/bits"

// Signed returns the value of the low width bits of x, as a signed number.
func Signed(x, width uint64) int64 { return int64(x<<(64-width)) >> (64 - width) }

// Eval computes an integer operation of two arguments on numbers of that width.
func Eval(op Op, width, x, y uint64) uint64 {
	sx, sy := Signed(x, width), Signed(y, width)
	var r uint64
	switch op {
	case Add:
		r = x + y
	case Sub:
		r = x - y
	case Mul:
		r = x * y
	case And:
		r = x & y
	case Or:
		r = x | y
	case Xor:
		r = x ^ y
	case Shl:
		r = x << y
	case Shr:
		r = x >> y
	case Sar:
		r = uint64(sx >> y)
	case Rotr:
		r = uint64(bits.RotateLeft32(uint32(x), -int(y)))
	case MinS:
		r = uint64(min(sx, sy))
	case MinU:
		r = min(x, y)
	case MaxS:
		r = uint64(max(sx, sy))
	case MaxU:
		r = max(x, y)
	case MulHiS:
		r = uint64(sx * sy >> 32)
	case MulHiU:
		r = x * y >> 32
	default:
		panic("ir: cannot evaluate " + op.String())
	}
	return r & (1<<width - 1)
}

// Holds reports whether the relation holds between two numbers of that width.
func (c Cond) Holds(width, x, y uint64) bool {
	var holds bool
	switch c &^ 1 {
	case Eq:
		holds = x == y
	case LtS:
		holds = Signed(x, width) < Signed(y, width)
	case GtS:
		holds = Signed(x, width) > Signed(y, width)
	case LtU:
		holds = x < y
	default:
		holds = x > y
	}
	return holds != (c&1 == 1)
}

// knownZeros returns the bits of op's result that are zero whatever the arguments hold.
func knownZeros(op Op, x, y *Node) uint64 {
	maxX, maxY := x.Ones()&^x.Zeros, y.Ones()&^y.Zeros
	below := func(count int) uint64 { return 1<<count - 1 }
	lowX, lowY := bits.TrailingZeros64(maxX), bits.TrailingZeros64(maxY)
	switch {
	case op == And:
		return x.Zeros | y.Zeros
	case op == Or, op == Xor, op == MinS, op == MaxS, op == MaxU:
		return x.Zeros & y.Zeros
	case op == MinU:
		return ^below(bits.Len64(min(maxX, maxY)))
	case op == Add:
		return below(min(lowX, lowY)) | ^below(max(bits.Len64(maxX), bits.Len64(maxY))+1)
	case op == Mul:
		return below(lowX+lowY) | ^below(bits.Len64(maxX)+bits.Len64(maxY))
	case (op == Shl || op == Shr) && y.Op == Const:
		return ^Eval(op, x.Width(), maxX, y.Imm)
	default:
		return 0
	}
}
