package ir

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/frame"
)

// Builder makes a Trace. Equal pure nodes are one node, so pointers compare.
type Builder struct {
	Host   Host
	Lanes  int
	Layout *frame.Layout
	PC     uint64 // of the instruction being lowered

	trace   Trace
	segment *Segment
	first   int  // the ID of the segment's first node
	changed bool // one of its nodes Changes something
	*storage
	guarded   map[*Node]bool
	constants map[interp.Row]*Node
	fields    map[[4]*Node][]*Node // the records that Fields made them of
}

type key struct {
	op      Op
	typ     Type
	cond    Cond
	double  bool
	segment int32
	imm     uint64
	args    [4]int32
	lanes   Lanes
}

// NewBuilder returns a builder for waves of that many lanes. Call Begin first.
func NewBuilder(host Host, lanes int, layout *frame.Layout) *Builder {
	return &Builder{
		Host: host, Lanes: lanes, Layout: layout,
		trace: Trace{Lanes: lanes}, storage: spareStorage.Get().(*storage), guarded: map[*Node]bool{},
		constants: map[interp.Row]*Node{}, fields: map[[4]*Node][]*Node{},
	}
}

// Begin starts a segment. Of the nodes made so far, only early scalars may be used from here on.
func (b *Builder) Begin(fail Exit) {
	b.segment, b.first, b.changed = &Segment{Fail: fail}, b.trace.NumNodes, false
	b.trace.Segments = append(b.trace.Segments, b.segment)
}

// Confine sets the current segment's Lanes.
func (b *Builder) Confine(lanes *Node) { b.segment.Lanes = lanes }

// Trace returns what has been built.
func (b *Builder) Trace() *Trace { return &b.trace }

// Emit appends a node as it is.
func (b *Builder) Emit(n Node) *Node {
	n.ID, n.PC = b.trace.NumNodes, b.PC
	b.trace.NumNodes++
	for _, arg := range n.Args {
		if n.Late = n.Late || !arg.Early(); arg.Type == V64 && n.Type != V64 {
			panic("ir: " + n.Op.String() + " of a 64-bit vector")
		}
	}
	kept := b.nodes.New()
	*kept, b.changed = n, b.changed || n.Changes()
	b.segment.Nodes = append(b.segment.Nodes, kept)
	return kept
}

// pure is Emit for a node whose value depends on nothing but its fields.
func (b *Builder) pure(n Node) *Node {
	k := key{op: n.Op, typ: n.Type, cond: n.Cond, double: n.Double, imm: n.Imm, lanes: n.Lanes}
	for i, arg := range n.Args {
		k.args[i] = int32(arg.ID) + 1
	}
	if !n.Scalar() {
		k.segment = int32(len(b.trace.Segments))
	}
	found := b.known[k]
	if found == nil {
		found = b.Emit(n)
		b.known[k] = found
	}
	return found
}

func (b *Builder) constant(wide bool, value uint64) *Node {
	n := Node{Op: Const, Type: S64}
	if !wide {
		n.Type, value = S32, uint64(uint32(value))
	}
	n.Imm, n.Seen, n.Zeros = value, value, ^value
	return b.pure(n)
}

// Int returns a 32-bit constant.
func (b *Builder) Int(value uint32) *Node { return b.constant(false, uint64(value)) }

// Long returns a 64-bit constant.
func (b *Builder) Long(value uint64) *Node { return b.constant(true, value) }

// Like returns a constant as wide as n.
func (b *Builder) Like(n *Node, value uint64) *Node { return b.constant(n.Wide(), value) }

// ConstRow returns a vector constant.
func (b *Builder) ConstRow(row *interp.Row) *Node {
	if n := b.constants[*row]; n != nil && n.ID >= b.first {
		return n
	}
	var ones uint32
	for _, value := range row {
		ones |= value
	}
	b.constants[*row] = b.Emit(Node{Op: FrameRow, Type: V32, Row: row, Zeros: ^uint64(ones)})
	return b.constants[*row]
}

// Known reports whether n is a 32-bit constant, scalar or vector.
func (n *Node) Known() bool { return n.Op == FrameRow || n.Op == Const && !n.Wide() }

// Lane returns a lane of a value that is Known.
func (n *Node) Lane(lane int) uint64 {
	if n.Op == Const {
		return n.Imm
	}
	return uint64(n.Row[lane])
}

// LaneRow returns the constant that holds f of each lane's number.
func (b *Builder) LaneRow(f func(lane int) uint32) *Node {
	var row interp.Row
	uniform := true
	for lane := range b.Lanes {
		row[lane] = f(lane)
		uniform = uniform && row[lane] == row[0]
	}
	if uniform {
		return b.Int(row[0])
	}
	return b.ConstRow(&row)
}

// Input returns a scalar read before the segment's effects: op is ReadWave, ReadFrame or Read.
func (b *Builder) Input(op Op, t Type, offset int32, seen uint64, pointer ...*Node) *Node {
	return b.Emit(Node{Op: op, Type: t, Imm: uint64(offset), Seen: seen, Args: pointer})
}

// Output writes a scalar to the wave.
func (b *Builder) Output(offset int32, value *Node) {
	b.Emit(Node{Op: WriteWave, Imm: uint64(offset), Args: []*Node{value}})
}

// Count adds to a counter in the frame.
func (b *Builder) Count(offset, amount int32) {
	b.Emit(Node{Op: Count, Imm: uint64(offset), Args: []*Node{b.Int(uint32(amount))}})
}

// Guard fails the segment unless the early scalar cond is not zero.
func (b *Builder) Guard(cond *Node) {
	if b.guarded[cond] || cond.Op == Const && cond.Imm != 0 {
		return
	}
	b.guarded[cond] = true
	if first, second := b.conjuncts(cond); first != nil {
		b.Guard(first)
		b.Guard(second)
	} else {
		b.Emit(b.test(Guard, cond))
	}
}

// conjuncts returns two conditions that hold together just if cond does, where those are cheaper to test.
func (b *Builder) conjuncts(cond *Node) (first, second *Node) {
	if cond.Op != Cmp || !cond.Args[1].Is(0) {
		return nil, nil
	}
	switch x := cond.Args[0]; {
	case cond.Cond == Eq && x.Op == Or, cond.Cond == Ne && x.Op == And && isTruth(x.Args[0]) && isTruth(x.Args[1]):
		return b.TestInt(cond.Cond, x.Args[0], 0), b.TestInt(cond.Cond, x.Args[1], 0)
	default:
		return nil, nil
	}
}

// Branch leaves by exit if the scalar cond is not zero.
func (b *Builder) Branch(cond *Node, exit Exit) {
	n := b.test(Branch, cond)
	n.Exit = &exit
	b.Emit(n)
}

// MayRetreat reports whether the segment has had no effect so far.
func (b *Builder) MayRetreat() bool { return !b.changed }

// Retreat leaves by exit, as if the segment had not begun, if the scalar cond is not zero.
func (b *Builder) Retreat(cond *Node, exit Exit) {
	n := b.test(Retreat, cond)
	n.Exit = &exit
	b.Emit(n)
}

func (b *Builder) test(op Op, cond *Node) Node {
	if cond.Op == Cmp {
		return Node{Op: op, Cond: cond.Cond, Args: []*Node{cond.Args[0], cond.Args[1]}}
	}
	return Node{Op: op, Cond: Ne, Args: []*Node{cond, b.Like(cond, 0)}}
}
