package access

import (
	"slices"

	"github.com/wavejit/wavejit/jit/internal/ir"
)

// Lanes of different slices see each other through a stashed copy of the row.

func stashed() *ir.Memory { return &ir.Memory{Spaces: ir.Stashed, Bytes: 4, Stride: 4} }

// Shuffle returns the vector whose lane i is lane source(i) of v.
func Shuffle(b *ir.Builder, v *ir.Node, source func(lane int) int) *ir.Node {
	if v.Scalar() {
		return v
	}
	var o offsets
	width, local := b.Host.Width, true
	for lane := range b.Lanes {
		o[lane] = uint64(4 * source(lane))
		local = local && source(lane) == lane/width*width+source(lane%width) && source(lane%width) < width
	}
	if local {
		return b.Permute(v, v, source)
	}
	least := slices.Min(o[:b.Lanes]) // as a displacement, so that like patterns share a pointer
	for lane := range b.Lanes {
		o[lane] -= least
	}
	t := newPattern(b, &o, stashed(), 1, true)
	t.pointer, t.displacement = b.Stash(v), int64(least)
	return t.load(b, b.AllLanes())[0]
}

// ShuffleBy returns the vector whose lane i is the lane of v that source names, modulo the wave size.
func (p *Planner) ShuffleBy(v, source *ir.Node) *ir.Node {
	b := p.b
	if source = b.DoInt(ir.And, source, uint64(b.Lanes-1)); source.Known() {
		return Shuffle(b, v, func(lane int) int { return int(source.Lane(lane)) })
	}
	// Reductions and scans always use the same lanes.
	if s := p.shapeOf(source, 0); s != nil && !s.costly() && p.Assume(Assumption{b.PC, uint64(ir.Permute)}, s.base.Seen, 1) {
		p.rely(s)
		b.Guard(b.TestInt(ir.Eq, s.base, s.base.Seen))
		return Shuffle(b, v, func(lane int) int { return int(uint32(s.base.Seen + s.offsets[lane])) })
	}
	offset := b.DoInt(ir.Shl, source, 2)
	return results(b, unchecked(b, ir.Gather, stashed(), b.AllLanes(), b.Stash(v), offset, nil), 1)[0]
}

// ShuffleAddress is Shuffle for a vector that may well have a shape, which the result then has too.
func (p *Planner) ShuffleAddress(v *ir.Node, source func(lane int) int) *ir.Node {
	s := p.shapeOf(v, 0)
	if s == nil {
		return Shuffle(p.b, v, source)
	}
	p.rely(s)
	return p.b.Do(ir.Add, s.base, p.b.LaneRow(func(lane int) uint32 { return uint32(s.offsets[source(lane)]) }))
}

// Lane returns one lane of v, as a scalar. lane is a scalar less than the wave size.
func Lane(b *ir.Builder, v, lane *ir.Node) *ir.Node {
	if v.Scalar() {
		return v
	}
	if lane.Op == ir.Const {
		if n := recompute(b, v, lane.Imm, 6); n != nil {
			return n
		}
	}
	return b.Input(ir.Read, ir.S32, 0, 0, b.Do(ir.Add, b.Stash(v), b.ZeroExt(b.DoInt(ir.Shl, lane, 2))))
}

// recompute returns one lane of v by scalar arithmetic on the registers that v came from, or nil.
func recompute(b *ir.Builder, v *ir.Node, lane uint64, depth int) *ir.Node {
	switch v = ir.Under(b.LaneBits(1<<lane), v); {
	case v.Scalar():
		return v
	case v.Op == ir.WaveRow:
		return b.Input(ir.ReadWave, ir.S32, int32(v.Imm+4*lane), uint64(v.Row[lane]))
	case v.Op == ir.FrameRow:
		return b.Int(v.Row[lane])
	case v.Op > ir.MulHiU || depth == 0:
		return nil
	}
	args := []*ir.Node{recompute(b, v.Args[0], lane, depth-1), recompute(b, v.Args[1], lane, depth-1)}
	if slices.Contains(args, nil) {
		return nil
	}
	return b.Do(v.Op, args[0], args[1])
}
