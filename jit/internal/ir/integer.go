package ir

import "math/bits"

// Do returns an integer operation of two arguments. It is scalar if both are.
func (b *Builder) Do(op Op, x, y *Node) *Node {
	if op.Commutative() && (x.Op == Const || y.Op != Const && x.ID > y.ID) {
		x, y = y, x
	}
	if x.Op == Const && y.Op == Const {
		return b.Like(x, Eval(op, x.Width(), x.Imm, y.Imm))
	}
	if n := b.simplify(op, x, y); n != nil {
		return n
	}
	if x.Known() && y.Known() {
		return b.LaneRow(func(lane int) uint32 { return uint32(Eval(op, 32, x.Lane(lane), y.Lane(lane))) })
	}
	n := Node{Op: op, Type: x.Type, Args: []*Node{x, y}, Zeros: knownZeros(op, x, y)}
	switch {
	case x.Ones()&^n.Zeros == 0:
		return b.Like(x, 0)
	case x.Scalar() && y.Scalar():
		n.Seen = Eval(op, x.Width(), x.Seen, y.Seen)
	case x.Wide():
		n.Type = V64
		return b.expand(b.pure(n))
	default:
		n.Type = V32
	}
	return b.pure(n)
}

// DoInt is Do with a constant second argument.
func (b *Builder) DoInt(op Op, x *Node, y uint64) *Node {
	if op >= Shl && op <= Rotr {
		return b.Do(op, x, b.Int(uint32(y)))
	}
	return b.Do(op, x, b.Like(x, y))
}

// Not returns the complement of x.
func (b *Builder) Not(x *Node) *Node { return b.DoInt(Xor, x, x.Ones()) }

// Neg returns the negation of x.
func (b *Builder) Neg(x *Node) *Node { return b.Do(Sub, b.Like(x, 0), x) }

// AndNot returns x &^ y.
func (b *Builder) AndNot(x, y *Node) *Node { return b.Do(And, x, b.Not(y)) }

func (b *Builder) simplify(op Op, x, y *Node) *Node {
	switch {
	case x == y && (op == And || op == Or):
		return x
	case x == y && (op == Xor || op == Sub):
		return b.Like(x, 0)
	case x.Is(0) && op >= Shl && op <= Rotr:
		return x
	case op == And && Within(x, y), op == Or && Within(y, x):
		return x
	case op == And && Within(y, x), op == Or && Within(x, y):
		return y
	case y.Op == Const:
		return b.simplifyConstant(op, x, y.Imm)
	case op.Bitwise() && isBroadcast(x) && isBroadcast(y) && isTruth(x.Args[0]) && isTruth(y.Args[0]):
		return b.Pick(b.Do(op, x.Args[0], y.Args[0]), x.Args[1], x.Args[2])
	case x.Scalar() && y.Scalar() && op == MulHiU:
		return b.High(b.Do(Mul, b.ZeroExt(x), b.ZeroExt(y)))
	case x.Scalar() && y.Scalar() && op == MulHiS:
		return b.High(b.Do(Mul, b.SignExt(x), b.SignExt(y)))
	default:
		return nil
	}
}

func (b *Builder) simplifyConstant(op Op, x *Node, c uint64) *Node {
	possible := x.Ones() &^ x.Zeros
	switch {
	case c == 0 && (op == Mul || op == MulHiS || op == MulHiU):
		return b.Like(x, 0)
	case c == 0 && op != And && op <= Rotr, op == And && possible&^c == 0:
		return x
	case op == Or && possible&^c == 0:
		return b.Like(x, c)
	case op == Sub:
		return b.DoInt(Add, x, -c)
	case op == Mul && bits.OnesCount64(c) == 1:
		return b.DoInt(Shl, x, uint64(bits.TrailingZeros64(c)))
	case op == Sar && possible>>(x.Width()-1) == 0:
		return b.DoInt(Shr, x, c)
	case (op == Add || op.Bitwise()) && x.Op == op && x.Args[1].Op == Const:
		return b.DoInt(op, x.Args[0], Eval(op, x.Width(), x.Args[1].Imm, c))
	case op == And && x.Scalar() && x.Op == Add && x.Args[1].Op == Const && x.Args[1].Imm&^c == 0 && (c-1|c) == x.Ones():
		// Aligning an address leaves its constant term outermost.
		return b.Do(Add, b.DoInt(And, x.Args[0], c), x.Args[1])
	case op.Bitwise() && PicksConstants(x):
		return b.Pick(x.Args[0], b.DoInt(op, x.Args[1], c), b.DoInt(op, x.Args[2], c))
	case op == Shr && c == 32 && x.Op == Join:
		return b.ZeroExt(x.Args[1])
	case (op == Shr || op == Sar) && c > 0 && c <= 32 && x.Op == Join && x.Args[0].Is(0):
		// The compiler's way of extending and scaling an index in one shift.
		return b.DoInt(Shl, b.Extend(x.Args[1], op == Sar), 32-c)
	case x.Scalar() && (op == MulHiU || op == MulHiS):
		return b.High(b.Do(Mul, b.Extend(x, op == MulHiS), b.Extend(b.Int(uint32(c)), op == MulHiS)))
	default:
		return nil
	}
}

// isTruth reports whether n is 0 or 1.
func isTruth(n *Node) bool { return n.Type == S32 && uint32(^n.Zeros) <= 1 }

// PicksConstants reports whether n is a scalar that is one of two constants.
func PicksConstants(n *Node) bool {
	return n.Op == Select && n.Scalar() && n.Args[1].Op == Const && n.Args[2].Op == Const
}

// Within reports whether every bit of x is known to be set in y too.
func Within(x, y *Node) bool { return within(x, y, 4) }

func within(x, y *Node, depth int) bool {
	switch {
	case x == y, y.Op == Const && x.Ones()&^x.Zeros&^y.Imm == 0:
		return true
	case depth == 0:
		return false
	case x.Op == And && (within(x.Args[0], y, depth-1) || within(x.Args[1], y, depth-1)):
		return true
	default:
		return y.Op == Or && (within(x, y.Args[0], depth-1) || within(x, y.Args[1], depth-1))
	}
}

// Test compares two scalars, giving 0 or 1.
func (b *Builder) Test(c Cond, x, y *Node) *Node {
	if x.Op == Const {
		c, x, y = c.Swapped(), y, x
	}
	var seen uint32
	if c.Holds(x.Width(), x.Seen, y.Seen) {
		seen = 1
	}
	switch {
	case x == y, x.Op == Const:
		return b.Int(seen)
	case y.Op == Const && (c == LeU || c == GtU) && x.Ones()&^x.Zeros <= y.Imm:
		return b.Int(uint32(c & 1))
	case y.Is(0) && x.Op == Cmp && c == Ne:
		return x
	case y.Is(0) && x.Op == Cmp && c == Eq:
		return b.Test(x.Cond.Not(), x.Args[0], x.Args[1])
	case y.Op == Const && c <= Ne && x.Op == Xor && x.Args[1].Op == Const:
		return b.TestInt(c, x.Args[0], y.Imm^x.Args[1].Imm)
	case y.Op == Const && PicksConstants(x):
		switch yes, no := b.Test(c, x.Args[1], y), b.Test(c, x.Args[2], y); {
		case yes == no:
			return yes
		case yes.Is(0):
			return b.TestInt(Eq, x.Args[0], 0)
		default:
			return b.TestInt(Ne, x.Args[0], 0)
		}
	}
	return b.pure(Node{Op: Cmp, Type: S32, Cond: c, Args: []*Node{x, y}, Seen: uint64(seen), Zeros: ^uint64(1)})
}

// TestInt is Test with a constant second argument.
func (b *Builder) TestInt(c Cond, x *Node, y uint64) *Node { return b.Test(c, x, b.Like(x, y)) }

// Pick returns the scalar x if the scalar cond is not zero, and else the scalar y.
func (b *Builder) Pick(cond, x, y *Node) *Node {
	switch {
	case x == y, cond.Op == Const && cond.Imm != 0:
		return x
	case cond.Op == Const:
		return y
	}
	if x.Is(0) && y.Full() { // which is how Broadcast has it
		return b.Pick(b.TestInt(Eq, cond, 0), y, x)
	}
	seen := y.Seen
	if cond.Seen != 0 {
		seen = x.Seen
	}
	return b.pure(Node{Op: Select, Type: x.Type, Args: []*Node{cond, x, y}, Seen: seen, Zeros: x.Zeros & y.Zeros})
}

// LeadingZeros counts them in a scalar or a 32-bit vector, giving the width for zero.
func (b *Builder) LeadingZeros(x *Node) *Node {
	if x.Scalar() {
		return b.count(Clz, x, bits.LeadingZeros64(x.Seen)-int(64-x.Width()))
	}
	if b.Host.Clz {
		return b.pure(Node{Op: Clz, Type: V32, Args: []*Node{x}, Zeros: ^uint64(63)})
	}
	for shift := uint64(1); shift < 32; shift *= 2 {
		x = b.Do(Or, x, b.DoInt(Shr, x, shift))
	}
	return b.OnesCount(b.Not(x))
}

// TrailingZeros counts them in a scalar or a 32-bit vector, giving the width for zero.
func (b *Builder) TrailingZeros(x *Node) *Node {
	below := b.AndNot(b.DoInt(Sub, x, 1), x)
	if !x.Scalar() && b.Host.Clz {
		return b.Do(Sub, b.Int(32), b.LeadingZeros(below))
	}
	return b.OnesCount(below)
}

// OnesCount counts the set bits of a scalar or a 32-bit vector.
func (b *Builder) OnesCount(x *Node) *Node {
	if x.Scalar() {
		return b.count(Popcount, x, bits.OnesCount64(x.Seen))
	}
	x = b.Do(Sub, x, b.DoInt(And, b.DoInt(Shr, x, 1), 0x55555555))
	x = b.Do(Add, b.DoInt(And, x, 0x33333333), b.DoInt(And, b.DoInt(Shr, x, 2), 0x33333333))
	x = b.DoInt(And, b.Do(Add, x, b.DoInt(Shr, x, 4)), 0x0f0f0f0f)
	return b.DoInt(Shr, b.DoInt(Mul, x, 0x01010101), 24)
}

func (b *Builder) count(op Op, x *Node, seen int) *Node {
	if x.Op == Const {
		return b.Int(uint32(seen))
	}
	return b.pure(Node{Op: op, Type: S32, Args: []*Node{x}, Seen: uint64(seen), Zeros: ^uint64(127)})
}

// Field returns size bits of x from offset up, extended by their sign if signed is set.
func (b *Builder) Field(x *Node, offset, size uint64, signed bool) *Node {
	if signed {
		return b.DoInt(Sar, b.DoInt(Shl, x, x.Width()-offset-size), x.Width()-size)
	}
	return b.DoInt(And, b.DoInt(Shr, x, offset), 1<<size-1)
}
