package lower

import (
	"math"

	"github.com/wavejit/wavejit/jit/internal/ir"
)

func ldexp(o *operation, a, n node) node {
	f := formatOf(a)
	lowest, highest := int32(1-f.bias), int32(f.bias)
	isNormal := func(n node) bool {
		least, most := bounds(n, 4)
		return least >= int64(lowest) && most <= int64(highest)
	}
	if n.Bits != nil { // compilers pick one of two constants, which they may keep in a register
		if yes, no := o.likelyUniform(n.Args[1]), o.likelyUniform(n.Args[2]); yes.Scalar() && no.Scalar() && isNormal(yes) && isNormal(no) {
			return o.fmul(a, o.Blend(n.Bits, o.power(a, yes), o.power(a, no)))
		}
	}
	switch {
	case n.Scalar() && isNormal(n), !o.Host.Exponents && isNormal(n):
		return o.fmul(a, o.power(a, n))
	case o.Host.Exponents:
		return o.float(ir.FScale, a, o.fromInt(a, n))
	}
	// The largest step comes last. If an earlier one rounds, that then leaves only zero.
	last := o.clampInt(n, lowest, highest)
	second := o.clampInt(o.Do(ir.Sub, n, last), lowest, highest)
	first := o.clampInt(o.Do(ir.Sub, o.Do(ir.Sub, n, last), second), lowest, highest)
	for _, step := range [...]node{first, second, last} {
		a = o.fmul(a, o.power(a, step))
	}
	return a
}

// bounds returns a range in which a signed 32-bit integer is known to lie.
func bounds(n node, depth int) (least, most int64) {
	switch {
	case n.Op == ir.Const:
		return int64(int32(n.Imm)), int64(int32(n.Imm))
	case n.Op == ir.Select && depth > 0:
		yesLeast, yesMost := bounds(n.Args[1], depth-1)
		noLeast, noMost := bounds(n.Args[2], depth-1)
		return min(yesLeast, noLeast), max(yesMost, noMost)
	case n.Zeros&signBit != 0:
		return 0, int64(uint32(^n.Zeros))
	default:
		return math.MinInt32, math.MaxInt32
	}
}

// likelyUniform returns x as a constant, behind guards, if it is a register that has had only that in all lanes.
func (t *translator) likelyUniform(x node) node {
	if x.Op != ir.WaveRow {
		return x
	}
	if value := t.plan.Uniform(x); value != nil {
		return t.likelyConstant(value)
	}
	return x
}
