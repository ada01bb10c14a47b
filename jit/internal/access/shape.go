package access

import (
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// shape says that lane i of a value is base + offsets[i], wrapping at the value's width.
type shape struct {
	base    *ir.Node // an early scalar
	offsets offsets  // the least is zero
	span    uint64   // the greatest

	// The shape holds only if these do. They are emitted when the shape is first relied on.
	premises
	relied, weighed, searched bool
}

type offsets [interp.MaxLanes]uint64

type premises struct {
	shapes []*shape
	guards []*ir.Node
	row    *ir.Node // a WaveRow that must have the shape
	fickle bool     // a guard is on something that has been seen to change
	pins   bool     // a guard holds a variable to one value
}

// costly reports whether relying on s would add a fickle guard, and so versions of the trace.
func (s *shape) costly() bool {
	if !s.relied && !s.fickle && !s.weighed {
		s.weighed, s.fickle = true, slices.ContainsFunc(s.shapes, (*shape).costly)
	}
	return !s.relied && s.fickle
}

// How many values an assumption may take before traces stop making it.
const (
	rowPatterns   = 4
	pinnedValues  = 8
	compareValues = 4
)

// maxShapeDepth bounds the search through a value's operands, which is otherwise as deep as the trace.
const maxShapeDepth = 48

// newShape normalises the offsets. It returns nil if they are too far apart to be ordered.
func (p *Planner) newShape(base *ir.Node, why premises, offset func(lane int) uint64) *shape {
	s := &shape{premises: why}
	width, first := base.Width(), offset(0)
	var least, most int64
	for lane := range p.b.Lanes {
		distance := ir.Signed(offset(lane)-first, width)
		least, most = min(least, distance), max(most, distance)
		s.offsets[lane] = uint64(distance)
	}
	if s.span = uint64(most - least); s.span>>(width-2) != 0 {
		return nil
	}
	for lane := range p.b.Lanes {
		s.offsets[lane] -= uint64(least)
	}
	s.base = p.b.DoInt(ir.Add, base, first+uint64(least))
	return s
}

func uniform(base *ir.Node, why premises) *shape { return &shape{base: base, premises: why} }

func given(shapes ...*shape) premises { return premises{shapes: shapes} }

// require adds a guard, and reports whether it held while the trace was recorded.
func (why *premises) require(cond *ir.Node) bool {
	why.guards = append(why.guards, cond)
	return cond.Seen != 0
}

// rely emits the guards that make s hold.
func (p *Planner) rely(s *shape) {
	if s.relied {
		return
	}
	s.relied = true
	p.establish(s.premises)
	if s.row != nil {
		p.b.Emit(ir.Node{Op: ir.GuardRow, Imm: s.row.Imm, Idle: s.row.Idle, Args: []*ir.Node{s.base}, Row: p.rowOffsets(s, s.row.Idle)})
	}
}

func (p *Planner) establish(why premises) {
	for _, s := range why.shapes {
		p.rely(s)
	}
	for _, cond := range why.guards {
		p.b.Guard(cond)
	}
}

// Shaped returns the vector n as a scalar plus each lane's offset, or nil if showing that would bring
// more versions of the trace.
func (p *Planner) Shaped(n *ir.Node) (base *ir.Node, offsets *[interp.MaxLanes]uint64) {
	s := p.shapeOf(n, 0)
	if s == nil || s.costly() {
		return nil, nil
	}
	p.rely(s)
	return s.base, new([interp.MaxLanes]uint64(s.offsets))
}

// Uniform returns the scalar that fills the vector n, or nil.
func (p *Planner) Uniform(n *ir.Node) *ir.Node {
	s := p.shapeOf(n, 0)
	if s == nil || s.span != 0 || s.costly() {
		return nil
	}
	p.rely(s)
	return s.base
}

func (p *Planner) offsetRow(o *offsets) *ir.Node {
	return p.b.LaneRow(func(lane int) uint32 { return uint32(o[lane]) })
}

// shapeOf returns the shape of an integer, or nil.
func (p *Planner) shapeOf(n *ir.Node, depth int) *shape {
	if n.Scalar() {
		if n.Late {
			return nil
		}
		return uniform(n, premises{})
	}
	s, known := p.shapes[n]
	if !known && p.history != nil && depth < maxShapeDepth {
		s = p.derive(n, depth+1)
		p.shapes[n] = s
	}
	return s
}

func (p *Planner) derive(n *ir.Node, depth int) *shape {
	if n.Whole == nil {
		return p.fromArgs(n, depth)
	}
	// A low half needs no guards on the high one, which compilers often leave undefined.
	if whole := p.shapes[n.Whole]; n == n.Whole.Low && (whole == nil || !whole.relied) {
		if s := p.fromArgs(n, depth); s != nil {
			return s
		}
	}
	if s := p.halfShape(n, depth); s != nil {
		return s
	}
	return p.fromArgs(n, depth)
}

func (p *Planner) fromArgs(n *ir.Node, depth int) *shape {
	switch {
	case n.Op == ir.WaveRow:
		return p.rowShape(n)
	case n.Op == ir.FrameRow:
		return p.newShape(p.b.Int(0), premises{}, func(lane int) uint64 { return uint64(n.Row[lane]) })
	case n.Op == ir.Select:
		return p.selectShape(n, depth)
	case n.Op > ir.MulHiU && n.Op != ir.Join:
		return nil
	}
	x := p.shapeOf(n.Args[0], depth)
	if x == nil {
		return nil
	}
	if n.SignExtended() {
		return p.signExtend(x)
	}
	y := p.shapeOf(n.Args[1], depth)
	if y == nil {
		return nil
	}
	return p.combine(n, x, y)
}

func (p *Planner) halfShape(n *ir.Node, depth int) *shape {
	s := p.shapeOf(n.Whole, depth)
	if s != nil && n != n.Whole.Low {
		s = p.shiftRight(n, ir.Shr, s, 32)
	}
	if s == nil {
		return nil
	}
	return p.newShape(p.b.Low(s.base), given(s), func(lane int) uint64 { return s.offsets[lane] })
}

func (p *Planner) selectShape(n *ir.Node, depth int) *shape {
	var why premises
	lanes := p.decideLanes(n.Bits, &why, depth)
	if lanes == nil {
		return nil
	}
	var sides [2]*shape
	for i := range sides {
		if unused := [...]bool{lanes.Is(0), lanes.Full()}[i]; !unused {
			if sides[i] = p.shapeOf(n.Args[1+i], depth); sides[i] == nil {
				return nil
			}
			why.shapes = append(why.shapes, sides[i])
		}
	}
	x, y := sides[0], sides[1]
	switch {
	case x == nil:
		x = y
	case y == nil:
	default:
		base := p.b.Blend(lanes, x.base, y.base)
		if x.offsets != y.offsets || !base.Scalar() {
			return nil
		}
		return &shape{base: base, offsets: x.offsets, span: x.span, premises: why}
	}
	return &shape{base: x.base, offsets: x.offsets, span: x.span, premises: why}
}
