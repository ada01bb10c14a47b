package access

import "github.com/wavejit/wavejit/jit/internal/ir"

// combine returns the shape of n, given those of its two arguments.
func (p *Planner) combine(n *ir.Node, x, y *shape) *shape {
	why := given(x, y)
	switch op := n.Op; {
	case op == ir.Join:
		return p.join(x, y)
	case x.span == 0 && y.span == 0:
		return uniform(p.linear(op, x.base, y.base), why)
	case op == ir.Add, op == ir.Sub:
		return p.newShape(p.linear(op, x.base, y.base), why, func(lane int) uint64 {
			return ir.Eval(op, n.Width(), x.offsets[lane], y.offsets[lane])
		})
	case op.Bitwise():
		return p.bitwise(n, x, y)
	case op >= ir.MinS && op <= ir.MaxU:
		return p.extreme(n, x, y)
	case op == ir.MulHiS, op == ir.MulHiU:
		return p.quotient(op, x, y)
	case op == ir.Mul && x.span == 0:
		x, y = y, x
	}
	if y.span != 0 || n.Op != ir.Mul && n.Op != ir.Shl && n.Op != ir.Shr && n.Op != ir.Sar || !p.pin(n, &why, y.base) {
		return nil
	}
	if amount := y.base.Seen; n.Op == ir.Shr || n.Op == ir.Sar {
		s := p.shiftRight(n, n.Op, x, amount)
		if s != nil {
			s.shapes = append(s.shapes, &shape{premises: why})
		}
		return s
	}
	return p.newShape(p.linear(n.Op, x.base, p.b.Like(y.base, y.base.Seen)), why, func(lane int) uint64 {
		return ir.Eval(n.Op, n.Width(), x.offsets[lane], y.base.Seen)
	})
}

// quotient handles the upper half of a product, with which compilers divide, where all lanes get the same.
func (p *Planner) quotient(op ir.Op, x, y *shape) *shape {
	b, why := p.b, given(x, y)
	if x.span == 0 {
		x, y = y, x
	}
	if y.span != 0 || !p.ordered(&why, x, op == ir.MulHiS) {
		return nil
	}
	first, last := b.Do(op, x.base, y.base), b.Do(op, b.DoInt(ir.Add, x.base, x.span), y.base)
	if !why.require(b.Test(ir.Eq, first, last)) {
		return nil
	}
	return uniform(first, why)
}

// isSign reports whether n is made of the signs of some scalars.
func isSign(n *ir.Node) bool {
	return n.Op == ir.Sar && n.Args[1].Is(31) || n.Op == ir.Xor && n.Args[0].Op == ir.Sar && n.Args[1].Op == ir.Sar
}

// linear is Do, but keeps a constant term outermost, so that accesses to neighbouring elements share
// their arithmetic, their pointer and their bounds check.
func (p *Planner) linear(op ir.Op, x, y *ir.Node) *ir.Node {
	if op == ir.Mul && x.Op == ir.Const {
		x, y = y, x
	}
	xRest, xTerm := p.splitTerm(x)
	yRest, yTerm := y, y.Imm
	switch {
	case op == ir.Add, op == ir.Sub:
		yRest, yTerm = p.splitTerm(y)
	case op != ir.Mul && op != ir.Shl || y.Op != ir.Const:
		return p.b.Do(op, x, y)
	}
	return p.b.DoInt(ir.Add, p.b.Do(op, xRest, yRest), ir.Eval(op, x.Width(), xTerm, yTerm))
}

func (p *Planner) splitTerm(n *ir.Node) (rest *ir.Node, term uint64) {
	switch {
	case n.Op == ir.Const:
		return p.b.Like(n, 0), n.Imm
	case n.Op == ir.Add && n.Args[1].Op == ir.Const:
		return n.Args[0], n.Args[1].Imm
	default:
		return n, 0
	}
}

// pin requires, on behalf of n, that some scalars have the values that they were seen with.
func (p *Planner) pin(n *ir.Node, why *premises, scalars ...*ir.Node) bool {
	var sum uint64
	variable := false
	for _, s := range scalars {
		why.require(p.b.TestInt(ir.Eq, s, s.Seen))
		sum, variable = hash(sum, s.Seen), variable || s.Op != ir.Const
	}
	a := Assumption{n.PC, uint64(n.Op)}
	allowed := !variable || p.Assume(a, sum, pinnedValues)
	why.fickle, why.pins = why.fickle || p.Values(a) > 1, why.pins || variable
	return allowed
}

// ordered requires that no lane of s wraps around, as a signed or as an unsigned number.
func (p *Planner) ordered(why *premises, s *shape, signed bool) bool {
	switch {
	case s.span == 0:
		return true
	case signed && s.base.Zeros>>(s.base.Width()-2)&3 == 3:
		return true
	case signed:
		return why.require(p.b.TestInt(ir.LeS, s.base, s.base.Ones()>>1-s.span))
	default:
		return why.require(p.b.TestInt(ir.LeU, s.base, s.base.Ones()-s.span))
	}
}

func (p *Planner) join(low, high *shape) *shape {
	if high.span == 0 && high.base.Is(0) {
		if s := p.extendSmall(low, false); s != nil {
			s.shapes = append(s.shapes, high)
			return s
		}
	}
	why := given(low, high)
	if !p.ordered(&why, low, false) {
		return nil
	}
	return p.newShape(p.b.Join(low.base, high.base), why, func(lane int) uint64 {
		return low.offsets[lane] + high.offsets[lane]<<32
	})
}

// signExtend is join for a value whose high half is the sign of its low one, with fewer guards.
func (p *Planner) signExtend(low *shape) *shape {
	if s := p.extendSmall(low, true); s != nil {
		return s
	}
	why := given(low)
	if !p.ordered(&why, low, true) {
		return nil
	}
	return &shape{base: p.b.SignExt(low.base), offsets: low.offsets, span: low.span, premises: why}
}

// extendSmall widens an index that is far from wrapping, with its constant term left outside. One
// guard then serves all its neighbours.
func (p *Planner) extendSmall(s *shape, signed bool) *shape {
	const quarter = 1 << 30
	b, why := p.b, given(s)
	rest, bits := p.splitTerm(s.base)
	term := ir.Signed(bits, 32)
	if s.span >= quarter/2 || term >= quarter/2 || term <= -quarter/2 || term < 0 && !signed {
		return nil
	}
	shifted := rest
	if signed {
		shifted = b.DoInt(ir.Add, rest, quarter)
	}
	if !why.require(b.TestInt(ir.LeU, shifted, 2*quarter-1)) {
		return nil
	}
	return &shape{base: b.DoInt(ir.Add, b.Extend(rest, signed), uint64(term)), offsets: s.offsets, span: s.span, premises: why}
}

// carryFree requires that adding the offsets to the bits of s.base that are in low, a run from bit
// zero up, carries into no other.
func (p *Planner) carryFree(why *premises, s *shape, low uint64) bool {
	return s.span <= low && s.base.Seen&low <= low-s.span &&
		why.require(p.b.TestInt(ir.LeU, p.b.DoInt(ir.And, s.base, low), low-s.span))
}

func (p *Planner) shiftRight(n *ir.Node, op ir.Op, x *shape, amount uint64) *shape {
	why, low := given(x), uint64(1)<<amount-1
	base := p.b.DoInt(op, x.base, amount)
	if x.span == 0 || p.carryFree(&why, x, low) {
		return uniform(base, why)
	}
	if !p.ordered(&why, x, op == ir.Sar) {
		return nil
	}
	if x.offsets.union()&low != 0 && !p.pin(n, &why, p.b.DoInt(ir.And, x.base, low)) {
		return nil
	}
	return p.newShape(base, why, func(lane int) uint64 { return (x.base.Seen&low + x.offsets[lane]) >> amount })
}

func (o *offsets) union() (bits uint64) {
	for _, offset := range o {
		bits |= offset
	}
	return bits
}

func (p *Planner) bitwise(n *ir.Node, x, y *shape) *shape {
	why := given(x, y)
	if x.span == 0 {
		x, y = y, x
	}
	if n.Op == ir.Xor && y.span == 0 && y.base.Seen == 0 && isSign(y.base) { // as around a signed division
		why.require(p.b.TestInt(ir.Eq, y.base, 0))
		return &shape{base: x.base, offsets: x.offsets, span: x.span, premises: why}
	}
	base := p.b.Do(n.Op, x.base, y.base)
	if c := y.base.Imm; y.span == 0 && y.base.Op == ir.Const {
		if n.Op == ir.Xor && y.base.Full() {
			return p.newShape(base, why, func(lane int) uint64 { return -x.offsets[lane] })
		}
		if n.Op == ir.And && c&(c+1) == 0 && p.carryFree(&why, x, c) {
			return &shape{base: base, offsets: x.offsets, span: x.span, premises: why}
		}
	}
	// Where the offsets share no bit with their base, the sum is a union, which op distributes over.
	if x.base.Seen&x.offsets.union() != 0 || y.base.Seen&y.offsets.union() != 0 {
		return nil
	}
	varying := x.offsets.union() | y.offsets.union()
	if !p.pin(n, &why, p.b.DoInt(ir.And, x.base, varying), p.b.DoInt(ir.And, y.base, varying)) {
		return nil
	}
	return p.newShape(p.b.DoInt(ir.And, base, ^varying), why, func(lane int) uint64 {
		return varying & ir.Eval(n.Op, n.Width(), x.base.Seen|x.offsets[lane], y.base.Seen|y.offsets[lane])
	})
}

// extreme handles a minimum or maximum that every lane takes from the same side, as clamped
// indices do away from the edges.
func (p *Planner) extreme(n *ir.Node, x, y *shape) *shape {
	c := [...]ir.Cond{ir.LeS, ir.LeU, ir.GeS, ir.GeU}[n.Op-ir.MinS]
	for range 2 {
		if why := given(x, y); p.always(&why, c, x, y) {
			return &shape{base: x.base, offsets: x.offsets, span: x.span, premises: why}
		}
		x, y = y, x
	}
	return nil
}
