package access

import (
	"slices"

	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// pattern is an access whose lanes lie at fixed offsets from one checked pointer.
type pattern struct {
	kind         patternKind
	memory       ir.Memory
	dwords       int
	offsets      *offsets
	inSlice      []int64 // each lane's offset from the lowest of its slice; the same for all slices
	chunks       []int64 // for the kinds that need them, the offsets of the vectors that cover a slice
	pointer      *ir.Node
	displacement int64
}

type patternKind uint8

const (
	scattered  patternKind = iota
	broadcast              // the lanes of a slice share one address
	contiguous             // each dword of the access is a plain vector
	records                // two or four dwords for each lane, with no gaps
	windowed               // a few vectors hold everything
	blended                // a load that broadcasts what is at each address, and keeps that in its lanes
	parted                 // a load of two to four dwords for each lane, which move as one record
)

// maxChunks is the most vectors that it pays to move instead of gathering one.
const maxChunks = 4

// plan returns nil unless r's addresses have a shape that was in bounds when seen.
func (p *Planner) plan(r *Request, m *ir.Memory, load bool) *pattern {
	s := p.shapeOf(r.Addr, 0)
	if s == nil || s.span >= maxReach || p.history == nil {
		return nil
	}
	why := given(s)
	if r.Doubtful != nil {
		if lanes := p.decideLanes(r.Doubtful, &why, 0); lanes == nil || !why.require(p.b.TestInt(ir.Eq, lanes, 0)) {
			return nil
		}
	}
	t := newPattern(p.b, &s.offsets, m, r.dwords(), load)
	base, displacement := peel(s.base)
	reach := int64(s.span) + t.laneBytes()
	if load && m.Coherent && m.Indivisible(t.dwords) {
		t.kind = scattered
	}
	if load && r.Space != ir.LDS {
		reach = max(reach, t.overread(p.b, s.span))
	}
	span := frame.Span{Min: displacement, Max: displacement + reach}
	if !p.inBounds(r.Space, base, span) {
		return nil
	}
	p.establish(why)
	t.pointer, t.displacement = p.guard(r.Space, base, span), displacement
	if r.Space == ir.Global && m.Stride == 4 && t.memory.Slices != nil {
		p.prefetch(t, r.Active)
	}
	if r.Space != ir.Private && !m.Coherent {
		t.memory.Extent = p.extent(check{r.Space, base}, t, load)
	}
	return t
}

// laneBytes returns the distance from a lane's first byte to the end of its last.
func (t *pattern) laneBytes() int64 { return int64((t.dwords-1)*t.memory.Stride + t.memory.Bytes) }

func newPattern(b *ir.Builder, o *offsets, m *ir.Memory, dwords int, load bool) *pattern {
	t := &pattern{memory: *m, dwords: dwords, offsets: o}
	for slice := range slices.Chunk(o[:b.Lanes], b.Host.Width) {
		lowest := slices.Min(slice)
		inSlice := make([]int64, len(slice))
		for i, offset := range slice {
			inSlice[i] = int64(offset - lowest)
		}
		if t.inSlice != nil && !slices.Equal(inSlice, t.inSlice) {
			t.memory.Slices = nil
			return t
		}
		t.inSlice, t.memory.Slices = inSlice, append(t.memory.Slices, int64(lowest))
	}
	// Where permutes are dear, so are masked stores.
	cheap := func() bool { return b.Host.FreePermutes || len(t.chunks) == 1 || load && !loadsRecords(m, dwords) }
	switch {
	case t.strided(0):
		if load {
			t.kind = broadcast
		}
	case t.strided(m.Bytes) && (dwords == 1 || m.Stride != 4):
		t.kind = contiguous
	case t.strided(4*dwords) && m.Stride == 4 && (dwords == 2 || dwords == 4 && b.Host.FreePermutes):
		t.kind = records
	case (load || m.Bytes == 4 && t.distinct()) && t.cover(b.Host.Width) && cheap():
		t.kind = windowed
	}
	if load {
		t.reconsider(b.Host)
	}
	return t
}

// reconsider has a load take its lanes from their addresses, where that is fewer instructions.
func (t *pattern) reconsider(host ir.Host) {
	const transposition = 4 // for each dword
	cost := 2 * host.Width
	switch {
	case t.kind == windowed && slices.ContainsFunc(t.inSlice, t.straddles):
		cost = 6*len(t.chunks) + 4
	case t.kind == windowed:
		cost = 3 * len(t.chunks)
	case t.kind != scattered:
		return
	case loadsRecords(&t.memory, t.dwords):
		t.kind, cost = parted, transposition
	}
	if blends := 2*len(t.addresses()) - 1; blends < cost && (t.kind != windowed || !host.FreePermutes) {
		t.kind = blended
	}
}

// addresses returns the different offsets in a slice, in order.
func (t *pattern) addresses() []int64 { return slices.Compact(slices.Sorted(slices.Values(t.inSlice))) }

func (t *pattern) strided(stride int) bool {
	for i, offset := range t.inSlice {
		if offset != int64(i*stride) {
			return false
		}
	}
	return true
}

// needed returns the offsets of the dwords that a slice touches, in order.
func (t *pattern) needed() []int64 {
	var all []int64
	for _, offset := range t.inSlice {
		for dword := range t.dwords {
			first := offset&^3 + int64(dword*t.memory.Stride)
			if all = append(all, first); t.straddles(offset) {
				all = append(all, first+4)
			}
		}
	}
	slices.Sort(all)
	return all
}

// straddles reports whether the bytes at an offset lie in two dwords.
func (t *pattern) straddles(offset int64) bool { return offset&3+int64(t.memory.Bytes) > 4 }

// distinct reports whether each dword of the access has a whole dword of memory to itself.
func (t *pattern) distinct() bool {
	return !slices.ContainsFunc(t.inSlice, t.straddles) && len(slices.Compact(t.needed())) == len(t.inSlice)*t.dwords
}

// cover chooses the chunks, and reports whether they are few enough.
func (t *pattern) cover(width int) bool {
	if t.memory.Stride != 4 && slices.ContainsFunc(t.inSlice, t.straddles) {
		return false
	}
	needed, size := t.needed(), int64(4*width)
	last := max(needed[len(needed)-1]+4-size, 0)
	for _, offset := range needed {
		if len(t.chunks) == 0 || offset >= t.chunks[len(t.chunks)-1]+size {
			t.chunks = append(t.chunks, min(offset, last))
		}
	}
	return len(t.chunks) <= maxChunks
}

// overread returns how far past the pointer a load may read bytes that no lane wants.
func (t *pattern) overread(b *ir.Builder, span uint64) int64 {
	switch t.kind {
	case blended:
		return int64(span) + int64((t.dwords-1)*t.memory.Stride+4)
	case scattered, parted:
		if loadsRecords(&t.memory, t.dwords) {
			return int64(span) + int64(4*recordSize(t.dwords))
		}
		return int64(span) + 4
	case windowed:
		return slices.Max(t.memory.Slices) + t.chunks[len(t.chunks)-1] + int64(4*b.Host.Width)
	default:
		return 0
	}
}

func (t *pattern) byLane(b *ir.Builder, op ir.Op, active *ir.Node, data []*ir.Node) *ir.Node {
	offset := b.LaneRow(func(lane int) uint32 { return uint32(int64(t.offsets[lane]) + t.displacement) })
	return unchecked(b, op, &t.memory, active, t.pointer, offset, data)
}

func unchecked(b *ir.Builder, op ir.Op, m *ir.Memory, active, base, offset *ir.Node, data []*ir.Node) *ir.Node {
	zero := b.Int(0)
	args := []*ir.Node{maskOf(b, active), zero, base, offset, zero, zero}
	return b.Emit(ir.Node{Op: op, Args: append(args, data...), Memory: m})
}
