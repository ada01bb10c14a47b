package lower

import (
	"math"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// The floating-point helpers, which serve singles and doubles alike.

// format describes the 32 bits of a float that hold its sign and exponent.
type format struct {
	mantissa, bias int
	shift          uint64 // of the exponent
	exponentMask   uint64
}

func formatOf(x node) format {
	if x.Wide() {
		return format{mantissa: 52, bias: 1023, shift: 20, exponentMask: 0x7ff00000}
	}
	return format{mantissa: 23, bias: 127, shift: 23, exponentMask: 0x7f800000}
}

func (f format) minNormal() float64 { return math.Ldexp(1, 1-f.bias) }

const signBit = 1 << 31

// real returns a constant in the format of like.
func (t *translator) real(like node, value float64) node {
	if like.Wide() {
		return t.Long(math.Float64bits(value))
	}
	return t.single(float32(value))
}

func (t *translator) single(value float32) node { return t.Int(math.Float32bits(value)) }

// top returns the dword of x that has its sign and exponent.
func (t *translator) top(x node) node {
	if x.Wide() {
		return t.High(x)
	}
	return x
}

// withTop returns x with that dword replaced.
func (t *translator) withTop(x, top node) node {
	if x.Wide() {
		return t.Join(t.Low(x), top)
	}
	return top
}

// exponent returns the biased exponent of x.
func (t *translator) exponent(x node) node {
	f := formatOf(x)
	return t.DoInt(ir.Shr, t.DoInt(ir.And, t.top(x), f.exponentMask), f.shift)
}

// power returns 2**n in the format of like, for an n that makes it normal.
func (t *translator) power(like, n node) node {
	f := formatOf(like)
	return t.withTop(t.Like(like, 0), t.DoInt(ir.Shl, t.DoInt(ir.Add, n, uint64(f.bias)), f.shift))
}

func (t *translator) signOf(x node) node { return t.DoInt(ir.And, x, 1<<(x.Width()-1)) }

func (t *translator) flush(x node) node {
	if !t.flushed[x] {
		x = t.Blend(t.CompareInt(ir.Eq, t.DoInt(ir.And, t.top(x), formatOf(x).exponentMask), 0), t.signOf(x), x)
		t.flushed[x] = true
	}
	return x
}

func (t *translator) isNaN(x node) node { return t.FCompare(isa.Unordered, x, x) }

// magnitude returns the lanes in which |x| has one of those relations to a constant.
func (t *translator) magnitude(c isa.Cond, x node, value float64) node {
	return t.FCompare(c, t.FAbs(x), t.real(x, value))
}

func (t *translator) finite(x node) node { return t.magnitude(isa.Less, x, math.Inf(1)) }

// regular returns the lanes in which x is finite and not zero.
func (t *translator) regular(x node) node {
	if !x.Wide() {
		return t.CompareInt(ir.LtU, t.DoInt(ir.Sub, t.FAbs(x), 1), formatOf(x).exponentMask-1)
	}
	return t.Do(ir.And, t.finite(x), t.magnitude(isa.Greater, x, 0))
}

// signaling returns the lanes in which x is a signaling NaN.
func (t *translator) signaling(x node) node {
	return t.Do(ir.And, t.isNaN(x), t.CompareInt(ir.Eq, t.DoInt(ir.And, t.top(x), 1<<(formatOf(x).shift-1)), 0))
}

func (t *translator) float(op ir.Op, args ...node) node {
	if t.ignoresExec {
		return t.Float(op, 0, t.AllLanes(), args...)
	}
	return t.Float(op, 0, t.exec(), args...)
}

func (t *translator) fadd(a, b node) node   { return t.float(ir.FAdd, a, b) }
func (t *translator) fsub(a, b node) node   { return t.float(ir.FSub, a, b) }
func (t *translator) fmul(a, b node) node   { return t.float(ir.FMul, a, b) }
func (t *translator) fma(a, b, c node) node { return t.float(ir.FMA, a, b, c) }

func (t *translator) round(r ir.Rounding, x node) node {
	return t.Float(ir.FRound, uint64(r), t.exec(), x)
}
