package ir

import (
	"math"

	"github.com/wavejit/wavejit/isa"
)

// Arithmetic on constant singles is folded where every host agrees on it: on zeros and normal numbers.
// That is enough for the reciprocal with which compilers divide integers.

func isPlain(x float32) bool {
	size := math.Abs(float64(x))
	return x == 0 || size >= 0x1p-126 && size <= math.MaxFloat32
}

// plainSingles returns the values of some nodes, if they all are such constants.
func plainSingles(nodes ...*Node) (values [3]float32, ok bool) {
	for i, n := range nodes {
		if values[i] = math.Float32frombits(uint32(n.Imm)); n.Op != Const || n.Wide() || !isPlain(values[i]) {
			return values, false
		}
	}
	return values, true
}

// foldFloat returns nil unless it can fold the operation.
func (b *Builder) foldFloat(op Op, imm uint64, args []*Node) *Node {
	x, ok := plainSingles(args...)
	var result float32
	switch {
	case !ok:
		return nil
	case op == FAdd:
		result = x[0] + x[1]
	case op == FSub:
		result = x[0] - x[1]
	case op == FMul:
		result = x[0] * x[1]
	case op == FDiv:
		result = x[0] / x[1]
	case op == FRound && Rounding(imm) == TowardZero:
		result = float32(math.Trunc(float64(x[0])))
	case op == FMA && imm == 0:
		product, addend := float64(float64(x[0])*float64(x[1])), float64(x[2])
		sum := product + addend
		if sum-product != addend || sum-addend != product { // it would be rounded twice
			return nil
		}
		result = float32(sum)
	default:
		return nil
	}
	if !isPlain(result) {
		return nil
	}
	return b.Int(math.Float32bits(result))
}

// foldConversion returns nil unless it can fold the conversion.
func (b *Builder) foldConversion(op Op, n *Node) *Node {
	switch x, plain := plainSingles(n); {
	case op == I32ToF32 && n.Op == Const:
		return b.Int(math.Float32bits(float32(int32(n.Imm))))
	case op == F32ToI32 && plain && math.Abs(float64(x[0])) < 1<<31:
		return b.Int(uint32(int32(x[0])))
	default:
		return nil
	}
}

// foldRelation returns the relation between two floats, or zero if that is not known.
func foldRelation(left, right *Node) isa.Cond {
	switch x, ok := plainSingles(left, right); {
	case !ok:
		return 0
	case x[0] < x[1]:
		return isa.Less
	case x[0] > x[1]:
		return isa.Greater
	default:
		return isa.Equal
	}
}
