package access

import (
	"math"
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// A shape passes from trace to trace in a register. To check one takes a look at every lane, so the wave
// has a note of the shapes that have been written or checked, which a guard looks at first.

// indexSteps returns what each bit of the lane number adds to a row, and reports whether that is all that
// its first lanes differ by. Indices are like that, and data is not.
func indexSteps(row *interp.Row, lanes int) (steps [6]uint32, ok bool) {
	for lane := 1; lane < lanes; lane++ {
		bit := bits.TrailingZeros(uint(lane))
		if steps[bit] = row[1<<bit] - row[0]; row[lane] != row[lane-1<<bit]+steps[bit] {
			return steps, false
		}
	}
	return steps, true
}

// InFirstLanes returns a value that equals a WaveRow in a constant set of lanes. If those are the first
// few, it may have a shape that the whole row lacks.
func (p *Planner) InFirstLanes(row *ir.Node, lanes uint64) *ir.Node {
	const fewest = 4 // any data would do in fewer
	count := bits.OnesCount64(lanes)
	if p.history == nil || lanes&(lanes+1) != 0 || count < fewest || p.shapes[row] != nil {
		return row
	}
	if part := p.parts[row]; part != nil && part.Idle&lanes == 0 {
		return part
	}
	_, whole := indexSteps(row.Row, p.b.Lanes)
	if _, partly := indexSteps(row.Row, count); whole || !partly {
		return row
	}
	p.parts[row] = p.b.Emit(ir.Node{Op: ir.WaveRow, Type: ir.V32, Imm: row.Imm, Row: row.Row, Idle: ^lanes})
	return p.parts[row]
}

// rowShape guesses that a register keeps the shape that it was seen with. In its idle lanes that just goes on.
func (p *Planner) rowShape(n *ir.Node) *shape {
	lanes := min(bits.TrailingZeros64(n.Idle), p.b.Lanes)
	steps, ok := indexSteps(n.Row, lanes)
	if !ok {
		return nil
	}
	var distances interp.Row // from lane 0
	var sum uint64
	for lane := 1; lane < p.b.Lanes; lane++ {
		distances[lane] = distances[lane&(lane-1)] + steps[bits.TrailingZeros(uint(lane))]
		sum = hash(sum, uint64(distances[lane]))
	}
	if !p.Assume(Assumption{n.PC, n.Imm<<8 | uint64(ir.WaveRow)}, sum, rowPatterns) {
		return nil
	}
	first := p.b.Input(ir.ReadWave, ir.S32, int32(n.Imm), uint64(n.Row[0]))
	s := p.newShape(first, premises{row: n}, func(lane int) uint64 { return uint64(distances[lane]) })
	if s != nil && isInitial(n) {
		p.align(s)
	}
	return s
}

func isInitial(row *ir.Node) bool { return int32(row.Imm) >= frame.InitialVGPR }

// align assumes that a wave's ids start at a multiple of the run that they count through, if they did. That one
// guard settles most of what is asked of their low bits.
func (p *Planner) align(s *shape) {
	low := uint64(1)<<bits.TrailingZeros64(^s.offsets.union()) - 1
	if s.base.Seen&low == 0 {
		s.require(p.b.TestInt(ir.Eq, p.b.DoInt(ir.And, s.base, low), 0))
		s.base = p.b.DoInt(ir.And, s.base, ^low)
	}
}

// rowOffsets returns a shape's offsets as a GuardRow has them. Their place among the constants is their name.
func (p *Planner) rowOffsets(s *shape, idle uint64) *interp.Row {
	row := new(interp.Row)
	for lane := range p.b.Lanes {
		if row[lane] = uint32(s.offsets[lane]); idle>>lane&1 == 1 {
			row[lane] = math.MaxUint32
		}
	}
	return row
}

// Inherit tells the planner that row holds what from, a value of an earlier segment, did.
func (p *Planner) Inherit(row, from *ir.Node) {
	if s := p.shapes[from]; s != nil && s.relied && from.Idle == 0 {
		p.shapes[row] = s
	}
}

// Cheapest returns the vector n in a form that takes at most one operation, if it has a shape that brings
// no more versions of the trace, and else n.
func (p *Planner) Cheapest(n *ir.Node) *ir.Node {
	if n.Scalar() || n.Op == ir.WaveRow {
		return n
	}
	s := p.settledShape(n)
	if s == nil {
		return n
	}
	p.rely(s)
	if s.span == 0 {
		return s.base
	}
	cheap := p.b.Do(ir.Add, s.base, p.offsetRow(&s.offsets))
	p.shapes[cheap] = s
	return cheap
}

// CheapestLanes is Cheapest for the result of a compare that is the same in every lane.
func (p *Planner) CheapestLanes(n *ir.Node) {
	c := n.Compared
	if c == nil || n.Op != ir.Ballot || n.Forward != nil {
		return
	}
	if x, y := p.settledShape(c.X), p.settledShape(c.Y); x != nil && y != nil && x.span == 0 && y.span == 0 {
		p.Decide(n)
	}
}

// settledShape returns n's shape if that rests only on registers whose shapes are relied on anyway, and on
// guards that seldom fail.
func (p *Planner) settledShape(n *ir.Node) *shape {
	if s := p.shapes[n]; s != nil && s.relied {
		return s
	}
	if !p.isIndex(n, 0) {
		return nil
	}
	if s := p.shapeOf(n, 0); s != nil && !s.pinned() {
		return s
	}
	return nil
}

// isIndex reports whether n is integer arithmetic on scalars, constants, a wave's ids and shapes that are relied on.
func (p *Planner) isIndex(n *ir.Node, depth int) bool {
	index, known := p.indices[n]
	switch s := p.shapes[n]; {
	case n.Scalar():
		return n.Early()
	case s != nil && s.relied, n.Op == ir.FrameRow:
		return true
	case n.Op == ir.WaveRow:
		return isInitial(n)
	case known || depth > maxShapeDepth:
		return index
	}
	is := func(arg *ir.Node) bool { return p.isIndex(arg, depth+1) }
	arithmetic := n.Op <= ir.Sar || n.Op == ir.Join
	p.indices[n] = n.Whole != nil && is(n.Whole) || arithmetic && is(n.Args[0]) && is(n.Args[1])
	return p.indices[n]
}

// pinned reports whether relying on s would hold a variable to one value.
func (s *shape) pinned() bool {
	if !s.relied && !s.pins && !s.searched {
		s.searched, s.pins = true, slices.ContainsFunc(s.shapes, (*shape).pinned)
	}
	return !s.relied && s.pins
}

// NoteShapes keeps the wave's notes true of the rows that a segment writes, with those PutWaveRows. It must
// follow every guard. partly says that any of their slices may be left unwritten.
func (p *Planner) NoteShapes(puts []*ir.Node, partly bool) {
	var written, noted [len(p.wave.Shapes.Known)]uint64
	for _, put := range puts {
		note := frame.NoteOf(int32(put.Imm))
		word := (note.Known - frame.KnownShapes) / 4
		written[word] |= uint64(note.Bit)
		value, idle := put.Args[0], put.Idle
		if value.Bits != nil && value.Bits.Op == ir.Const {
			value, idle = value.Args[1], idle|^value.Bits.Imm
		}
		if s := p.shapeIfRelied(value); s != nil && idle&1 == 0 && !partly {
			noted[word] |= uint64(note.Bit)
			p.b.Output(note.Name, p.b.Int(uint32(p.b.Layout.Constant(p.rowOffsets(s, idle)[:]...))))
		}
	}
	for word, rows := range written {
		if at := frame.KnownShapes + 4*int32(word); rows != 0 {
			kept := p.b.DoInt(ir.And, p.b.Input(ir.ReadWave, ir.S32, at, 0), ^rows|noted[word])
			p.b.Output(at, p.b.DoInt(ir.Or, kept, noted[word]))
		}
	}
}

func (p *Planner) shapeIfRelied(n *ir.Node) *shape {
	if n.Early() && n.Op != ir.Const {
		return uniform(n, premises{})
	}
	if s := p.shapes[n]; s != nil && s.relied && n.Op != ir.WaveRow {
		return s
	}
	return nil
}
