package ir

import "github.com/wavejit/wavejit/jit/internal/frame"

// Join returns the 64-bit value with those halves.
func (b *Builder) Join(low, high *Node) *Node {
	if w := high.Whole; w != nil && w.Low == low && w.High == high {
		return w
	}
	if low.Op == Trunc && low.Args[0].High == high { // a constant half names no whole
		return low.Args[0]
	}
	if w := high.Whole; w != nil && w.High == high && isLowProduct(low, w) {
		return w
	}
	n := Node{
		Op: Join, Type: V64, Args: []*Node{low, high}, Low: low, High: high,
		Zeros: low.Zeros&0xffffffff | high.Zeros<<32, Seen: low.Seen | high.Seen<<32,
	}
	switch {
	case !low.Scalar() || !high.Scalar():
		return b.pure(n)
	case low.Op == Const && high.Op == Const:
		return b.Long(n.Seen)
	case b.adjacent(low, high):
		n.Op, n.Imm, n.Args = low.Op, low.Imm, append([]*Node(nil), low.Args...)
	case isSignOf(high, low):
		n.Op, n.Args = SignExt, n.Args[:1]
	}
	n.Type = S64
	if n.Op == Join || n.Op == SignExt {
		return b.pure(n)
	}
	high.Whole = b.Emit(n)
	return high.Whole
}

// Kinship says how likely two values are to be the halves of one: the greater, the likelier.
func Kinship(low, high *Node) int {
	switch {
	case high.Whole != nil && high.Whole.Low == low, isSignOf(high, low):
		return 4
	case low.Op == high.Op && (low.Op == Read || low.Op == ReadWave) && low.Imm+4 == high.Imm:
		return 3
	case low.Op == WaveRow && high.Op == WaveRow && low.Imm+frame.RowBytes == high.Imm:
		return 2
	case low.Scalar() == high.Scalar(), high.Is(0):
		return 1
	default:
		return 0
	}
}

// isLowProduct reports whether low multiplies the same two scalars as whole does once they are extended.
func isLowProduct(low, whole *Node) bool {
	if low.Op != Mul || whole.Op != Mul || !low.Scalar() || !whole.Scalar() {
		return false
	}
	isHalf := func(i, j int) bool {
		half, factor := low.Args[i], whole.Args[j]
		return factor.Low == half || factor.Op == Const && half.Is(factor.Imm&0xffffffff)
	}
	return isHalf(0, 0) && isHalf(1, 1) || isHalf(0, 1) && isHalf(1, 0)
}

// adjacent reports whether one wide read can replace two narrow ones. Reads of an earlier segment
// cannot be repeated, since its effects may have changed what they read.
func (b *Builder) adjacent(low, high *Node) bool {
	return low.Op == high.Op && low.Imm+4 == high.Imm && low.ID >= b.first && high.ID >= b.first &&
		(low.Op == ReadWave || low.Op == Read && low.Args[0] == high.Args[0])
}

func isSignOf(high, low *Node) bool {
	return high.Op == Sar && high.Args[0] == low && high.Args[1].Is(31)
}

// SignExtended reports whether the 64-bit value n is known to be its low half, extended by its sign.
func (n *Node) SignExtended() bool {
	if n.Op == Const {
		return int64(n.Imm) == Signed(n.Imm, 32)
	}
	return n.Op == SignExt || n.Op == Join && isSignOf(n.High, n.Low)
}

// Low returns the low half of a 64-bit value.
func (b *Builder) Low(x *Node) *Node {
	if x.Low == nil {
		x.Low = b.truncate(x)
	}
	return x.Low
}

// High returns the high half of a 64-bit value.
func (b *Builder) High(x *Node) *Node {
	if x.High == nil {
		x.High = b.truncate(b.DoInt(Shr, x, 32))
		if x.High.Op != Const {
			x.High.Whole = x
		}
	}
	return x.High
}

func (b *Builder) truncate(x *Node) *Node {
	if x.Op == Const {
		return b.Int(uint32(x.Imm))
	}
	return b.pure(Node{Op: Trunc, Type: S32, Args: []*Node{x}, Seen: x.Seen & 0xffffffff, Zeros: x.Zeros})
}

// ZeroExt extends a 32-bit value with zeros.
func (b *Builder) ZeroExt(x *Node) *Node { return b.Join(x, b.Int(0)) }

// SignExt extends a 32-bit value by its sign.
func (b *Builder) SignExt(x *Node) *Node { return b.Join(x, b.DoInt(Sar, x, 31)) }

// Extend is SignExt or ZeroExt.
func (b *Builder) Extend(x *Node, signed bool) *Node {
	if signed {
		return b.SignExt(x)
	}
	return b.ZeroExt(x)
}

// expand gives a 64-bit vector operation its halves, which are all that back ends see of it.
func (b *Builder) expand(n *Node) *Node {
	if n.Low != nil {
		return n
	}
	x, y := n.Args[0], n.Args[1]
	switch {
	case n.Op >= Shl:
		n.Low, n.High = b.shiftHalves(n.Op, b.Low(x), b.High(x), y)
	case n.Op == Mul:
		n.Low, n.High = b.Do(Mul, b.Low(x), b.Low(y)), b.productHigh(x, y)
	default:
		n.Low, n.High = b.Do(n.Op, b.Low(x), b.Low(y)), b.Do(n.Op, b.High(x), b.High(y))
		if n.Op == Add && !b.Low(x).Is(0) && !b.Low(y).Is(0) {
			n.High = b.Blend(b.Compare(LtU, n.Low, b.Low(x)), b.DoInt(Add, n.High, 1), n.High)
		} else if n.Op == Sub && !b.Low(y).Is(0) {
			n.High = b.Blend(b.Compare(LtU, b.Low(x), b.Low(y)), b.DoInt(Sub, n.High, 1), n.High)
		}
	}
	for _, half := range []*Node{n.Low, n.High} {
		if half.ID > n.ID && half.Whole == nil && !half.Scalar() {
			half.Whole = n
		}
	}
	return n
}

func (b *Builder) productHigh(x, y *Node) *Node {
	if x.SignExtended() && y.SignExtended() {
		return b.Do(MulHiS, b.Low(x), b.Low(y))
	}
	cross := b.Do(Add, b.Do(Mul, b.Low(x), b.High(y)), b.Do(Mul, b.High(x), b.Low(y)))
	return b.Do(Add, b.Do(MulHiU, b.Low(x), b.Low(y)), cross)
}

func (b *Builder) shiftHalves(op Op, low, high, count *Node) (_, _ *Node) {
	small := b.DoInt(And, count, 31)
	// across gives the bits that move from one half to the other, none if small is zero.
	across := func(op Op, x *Node) *Node {
		if small.Is(0) {
			return small
		} else if small.Op == Const {
			return b.DoInt(op, x, 32-small.Imm)
		}
		return b.Do(op, b.DoInt(op, x, 1), b.DoInt(Xor, small, 31))
	}
	large := b.Compare(GtU, count, b.Int(31))
	if op == Shl {
		low, high = b.Do(Shl, low, small), b.Do(Or, b.Do(Shl, high, small), across(Shr, low))
		return b.Blend(large, b.Int(0), low), b.Blend(large, low, high)
	}
	fill := b.Int(0)
	if op == Sar {
		fill = b.DoInt(Sar, high, 31)
	}
	low, high = b.Do(Or, b.Do(Shr, low, small), across(Shl, high)), b.Do(op, high, small)
	return b.Blend(large, high, low), b.Blend(large, fill, high)
}
