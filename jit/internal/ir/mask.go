package ir

// A set of lanes is a scalar with a bit for each, as on the GPU. Masks appear only where a vector
// operation consumes such bits, and bits that only pass from one vector operation to another never
// leave the host's mask registers.

// LaneBits returns a constant set of lanes.
func (b *Builder) LaneBits(bits uint64) *Node { return b.constant(b.Lanes == 64, bits) }

// AllLanes returns the set of every lane.
func (b *Builder) AllLanes() *Node { return b.LaneBits(^uint64(0)) }

// Full reports whether n is a constant with every bit set.
func (n *Node) Full() bool { return n.Is(n.Ones()) }

// Broadcast returns every lane if the scalar cond is not zero, and else none.
func (b *Builder) Broadcast(cond *Node) *Node { return b.Pick(cond, b.AllLanes(), b.LaneBits(0)) }

func isBroadcast(n *Node) bool { return PicksConstants(n) && n.Args[1].Full() && n.Args[2].Is(0) }

// Compare returns the lanes in which the relation holds between two integers.
func (b *Builder) Compare(c Cond, x, y *Node) *Node {
	if x.Scalar() && y.Scalar() {
		return b.Broadcast(b.Test(c, x, y))
	}
	if x.Known() && y.Known() {
		var holds uint64
		for lane := range b.Lanes {
			if c.Holds(32, x.Lane(lane), y.Lane(lane)) {
				holds |= 1 << lane
			}
		}
		return b.LaneBits(holds)
	}
	if x.Scalar() {
		c, x, y = c.Swapped(), y, x
	}
	var mask *Node
	if x.Wide() {
		mask = b.ToMask(b.compareHalves(c, x, y))
	} else {
		mask = b.pure(Node{Op: Cmp, Type: Mask, Cond: c, Args: []*Node{x, y}})
	}
	bits := b.ballot(mask)
	if bits.Compared == nil {
		bits.Compared = &Comparison{c, x, y}
	}
	return bits
}

// CompareInt is Compare with a constant second argument.
func (b *Builder) CompareInt(c Cond, x *Node, y uint64) *Node { return b.Compare(c, x, b.Like(x, y)) }

func (b *Builder) compareHalves(c Cond, x, y *Node) *Node {
	if c&1 == 1 {
		return b.Not(b.compareHalves(c.Not(), x, y))
	}
	unsigned := c
	if c.Signed() {
		unsigned += LtU - LtS
	}
	byLow := b.Do(And, b.Compare(Eq, b.High(x), b.High(y)), b.Compare(unsigned, b.Low(x), b.Low(y)))
	if c == Eq {
		return byLow
	}
	return b.Do(Or, b.Compare(c, b.High(x), b.High(y)), byLow)
}

func (b *Builder) ballot(mask *Node) *Node {
	if mask.Op == ToMask {
		return mask.Args[0]
	}
	return b.pure(Node{Op: Ballot, Type: b.AllLanes().Type, Args: []*Node{mask}})
}

// ToMask returns a set of lanes as a mask.
func (b *Builder) ToMask(bits *Node) *Node {
	if bits.mask == nil || bits.mask.ID < b.first {
		bits.mask = b.makeMask(bits)
	}
	return bits.mask
}

func (b *Builder) makeMask(bits *Node) *Node {
	n := Node{Op: ToMask, Type: Mask, Args: []*Node{bits}}
	switch {
	case bits.Op == Ballot:
		return bits.Args[0]
	case !bits.Late || !bits.Op.Bitwise():
	case bits.Op == Xor && bits.Args[1].Full():
		n.Op, n.Args = MaskNot, []*Node{b.ToMask(bits.Args[0])}
	default:
		n.Op, n.Args = bits.Op-And+MaskAnd, []*Node{b.ToMask(bits.Args[0]), b.ToMask(bits.Args[1])}
	}
	return b.pure(n)
}

// Blend returns x in the given lanes and y in the others.
func (b *Builder) Blend(bits, x, y *Node) *Node {
	switch {
	case x == y, bits.Full():
		return x
	case bits.Is(0):
		return y
	case isBroadcast(bits) && x.Scalar() && y.Scalar():
		return b.Pick(bits.Args[0], x, y)
	case bits.Op == Xor && bits.Args[1].Full() && bits.Late:
		return b.Blend(bits.Args[0], y, x)
	case bits.Op == Const && x.Op == FrameRow && y.Known():
		return b.LaneRow(func(lane int) uint32 { return uint32([...]*Node{y, x}[bits.Imm>>lane&1].Lane(lane)) })
	case x.Wide():
		return b.Join(b.Blend(bits, b.Low(x), b.Low(y)), b.Blend(bits, b.High(x), b.High(y)))
	}
	// What x holds outside these lanes, and y inside them, does not show.
	x = Under(bits, x)
	for y.Bits != nil && Within(y.Bits, bits) {
		y = y.Args[2]
	}
	return b.pure(Node{Op: Select, Type: V32, Args: []*Node{b.ToMask(bits), x, y}, Bits: bits, Zeros: x.Zeros & y.Zeros})
}

// Under returns the simplest value that equals x in the given lanes.
func Under(bits, x *Node) *Node {
	for x.Bits != nil {
		switch {
		case Within(bits, x.Bits):
			x = x.Args[1]
		case bits.Op == Const && x.Bits.Op == Const && bits.Imm&x.Bits.Imm == 0:
			x = x.Args[2]
		default:
			return x
		}
	}
	return x
}
