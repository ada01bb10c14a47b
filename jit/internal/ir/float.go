package ir

import "github.com/wavejit/wavejit/isa"

// Float returns a floating-point operation, in double precision if its arguments have 64 bits.
// Only the lanes in the set active matter.
func (b *Builder) Float(op Op, imm uint64, active *Node, args ...*Node) *Node {
	if folded := b.foldFloat(op, imm, args); folded != nil {
		return folded
	}
	args = append([]*Node(nil), args...)
	switch op {
	case FAdd:
		if x, negated := stripSign(args[1]); negated {
			op, args[1] = FSub, x
		} else if x, negated := stripSign(args[0]); negated {
			op, args[0], args[1] = FSub, args[1], x
		}
	case FMA:
		for i, flag := range []uint64{NegateProduct, NegateProduct, NegateAddend} {
			if x, negated := stripSign(args[i]); negated {
				args[i], imm = x, imm^flag
			}
		}
	default:
	}
	if op.Commutative() && args[0].ID > args[1].ID {
		args[0], args[1] = args[1], args[0]
	}
	if args[0].Wide() {
		return b.Join(b.Unzip(b.double(op, imm, args)))
	}
	if b.Host.Predicates && op >= FMul && op <= FSqrt && !active.Full() {
		args = append(args, b.ToMask(active))
	}
	return b.pure(Node{Op: op, Type: V32, Imm: imm, Args: args})
}

// FNeg flips the sign of a float.
func (b *Builder) FNeg(x *Node) *Node { return b.DoInt(Xor, x, 1<<(x.Width()-1)) }

// FAbs clears the sign of a float.
func (b *Builder) FAbs(x *Node) *Node { return b.DoInt(And, x, x.Ones()>>1) }

func stripSign(x *Node) (_ *Node, negated bool) {
	if x.Op == Xor && x.Args[1].Is(1<<(x.Width()-1)) {
		return x.Args[0], true
	}
	return x, false
}

// double applies op to each of the two slices that hold a vector of doubles.
func (b *Builder) double(op Op, imm uint64, args []*Node) (first, second *Node) {
	firsts, seconds := make([]*Node, len(args)), make([]*Node, len(args))
	for i, arg := range args {
		if firsts[i], seconds[i] = arg, arg; !arg.Scalar() {
			firsts[i], seconds[i] = b.Zip(arg.Low, arg.High)
			// Zip takes two equal scalars for one, which would be read as a float.
			if firsts[i].Scalar() {
				firsts[i], seconds[i] = b.Join(firsts[i], firsts[i]), b.Join(seconds[i], seconds[i])
			}
		}
	}
	return b.pure(Node{Op: op, Type: V32, Double: true, Imm: imm, Args: firsts}),
		b.pure(Node{Op: op, Type: V32, Double: true, Imm: imm, Args: seconds})
}

// FCompare returns the lanes in which one of the relations in c holds between two floats.
func (b *Builder) FCompare(c isa.Cond, x, y *Node) *Node {
	switch known := foldRelation(x, y); {
	case c == 0, known&^c != 0:
		return b.LaneBits(0)
	case c == isa.Less|isa.Equal|isa.Greater|isa.Unordered, known != 0:
		return b.AllLanes()
	case x.Wide():
		low, _ := b.Unzip(b.double(FCmp, uint64(c), []*Node{x, y}))
		return b.CompareInt(Ne, low, 0)
	default:
		return b.ballot(b.pure(Node{Op: FCmp, Type: Mask, Imm: uint64(c), Args: []*Node{x, y}}))
	}
}

// Convert returns one of the conversions from I32ToF32 to F64ToF32.
func (b *Builder) Convert(op Op, x *Node) *Node {
	if folded := b.foldConversion(op, x); folded != nil {
		return folded
	}
	half := b.Host.Width / 2
	convert := func(x *Node) *Node { return b.pure(Node{Op: op, Type: V32, Args: []*Node{x}}) }
	switch op {
	case I32ToF64, F32ToF64:
		upper := b.Permute(x, x, func(i int) int { return half + i%half })
		return b.Join(b.Unzip(convert(x), convert(upper)))
	case F64ToI32, F64ToF32:
		first, second := b.double(op, 0, []*Node{x})
		return b.Permute(first, second, func(i int) int { return i + i/half*half })
	case F16ToF32:
		return b.widenHalf(x)
	case F32ToF16:
		return b.pure(Node{Op: op, Type: V32, Args: []*Node{x}, Zeros: ^uint64(0xffff)})
	default:
		return convert(x)
	}
}

func (b *Builder) widenHalf(x *Node) *Node {
	n := Node{Op: F16ToF32, Type: V32, Args: []*Node{x}}
	if b.Host.SplitsHalves {
		switch n.Imm = 1; {
		case x.Op == And && x.Args[1].Is(0xffff):
			x = x.Args[0]
		case x.Op == Shr && x.Args[1].Is(16):
			x, n.Imm = x.Args[0], 2
		}
		n.Args[0] = b.pure(Node{Op: SplitHalves, Type: V32, Args: []*Node{x}})
	}
	return b.pure(n)
}
