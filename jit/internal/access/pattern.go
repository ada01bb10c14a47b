package access

import (
	"math/bits"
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
	reach := int64(s.span) + int64((t.dwords-1)*m.Stride+m.Bytes)
	if load && r.Space != ir.LDS {
		reach = max(reach, t.overread(p.b, s.span))
	}
	span := frame.Span{Min: displacement, Max: displacement + reach}
	if !p.inBounds(r.Space, base, span) {
		return nil
	}
	p.establish(why)
	t.pointer, t.displacement = p.guard(r.Space, base, span), displacement
	if r.Space == ir.Global && m.Stride == 4 {
		p.prefetch(t)
	}
	return t
}

func newPattern(b *ir.Builder, o *offsets, m *ir.Memory, dwords int, load bool) *pattern {
	t := &pattern{memory: *m, dwords: dwords, offsets: o}
	for slice := range slices.Chunk(o[:b.Lanes], b.Host.Width) {
		lowest := slices.Min(slice)
		inSlice := make([]int64, len(slice))
		for i, offset := range slice {
			inSlice[i] = int64(offset - lowest)
		}
		if t.inSlice != nil && !slices.Equal(inSlice, t.inSlice) {
			return t
		}
		t.inSlice, t.memory.Slices = inSlice, append(t.memory.Slices, int64(lowest))
	}
	switch {
	case t.strided(0):
		if load {
			t.kind = broadcast
		}
	case t.strided(m.Bytes) && (dwords == 1 || m.Stride != 4):
		t.kind = contiguous
	case t.strided(4*dwords) && m.Stride == 4 && (dwords == 2 || dwords == 4):
		t.kind = records
	case (load || m.Bytes == 4 && t.distinct()) && t.cover(b.Host.Width):
		t.kind = windowed
	}
	return t
}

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
	case scattered:
		return int64(span) + 4
	case windowed:
		return slices.Max(t.memory.Slices) + t.chunks[len(t.chunks)-1] + int64(4*b.Host.Width)
	default:
		return 0
	}
}

func (t *pattern) vector(b *ir.Builder, offset int64, bytes int) *ir.Node {
	m := t.memory
	m.Broadcast, m.Bytes = t.kind == broadcast, bytes
	return b.Emit(ir.Node{
		Op: ir.Load, Type: ir.V32, Imm: uint64(t.displacement + offset), Args: []*ir.Node{t.pointer},
		Memory: &m, Zeros: loadedZeros(&m),
	})
}

func (t *pattern) load(b *ir.Builder, active *ir.Node) []*ir.Node {
	values := make([]*ir.Node, t.dwords)
	switch t.kind {
	case scattered:
		return results(b, t.byLane(b, ir.Gather, active, nil), t.dwords)
	case broadcast, contiguous:
		for i := range values {
			values[i] = t.vector(b, int64(i*t.memory.Stride), t.memory.Bytes)
		}
	case records:
		for i := range values {
			values[i] = t.vector(b, int64(4*b.Host.Width*i), 4)
		}
		values = unzipAll(b, values)
	case windowed:
		chunks := make([]*ir.Node, len(t.chunks))
		for i, offset := range t.chunks {
			chunks[i] = t.vector(b, offset, 4)
		}
		for i := range values {
			values[i] = t.extract(b, chunks, int64(i*t.memory.Stride))
		}
	}
	return values
}

// pickFrom gives each lane its dword at that offset, if one of the chunks holds it.
func (t *pattern) pickFrom(b *ir.Builder, chunks []*ir.Node, starts []int64, offset int64) *ir.Node {
	width := b.Host.Width
	index := func(starts []int64, lane int) int {
		for i, start := range starts {
			if at := t.inSlice[lane] + offset - start; at >= 0 && at < int64(4*width) {
				return i*width + int(at/4)
			}
		}
		return -1
	}
	if len(chunks) <= 2 {
		return b.Permute(chunks[0], chunks[len(chunks)-1], func(lane int) int { return index(starts, lane) })
	}
	first, rest := t.pickFrom(b, chunks[:2], starts[:2], offset), t.pickFrom(b, chunks[2:], starts[2:], offset)
	return b.Permute(first, rest, func(lane int) int {
		if index(starts[:2], lane) >= 0 {
			return lane
		}
		return width + lane
	})
}

// extract takes each lane's bytes from the one or two dwords of the chunks that hold them.
func (t *pattern) extract(b *ir.Builder, chunks []*ir.Node, offset int64) *ir.Node {
	value, straddling := t.pickFrom(b, chunks, t.chunks, offset), slices.ContainsFunc(t.inSlice, t.straddles)
	if t.memory.Bytes == 4 && !straddling {
		return value
	}
	skipped := func(lane int) uint32 { return uint32(t.inSlice[lane%b.Host.Width] & 3 * 8) }
	value = b.Do(ir.Shr, value, b.LaneRow(skipped))
	if straddling { // in two shifts, since one cannot move all the bits out
		next := b.DoInt(ir.Shl, t.pickFrom(b, chunks, t.chunks, offset+4), 1)
		value = b.Do(ir.Or, value, b.Do(ir.Shl, next, b.LaneRow(func(lane int) uint32 { return 31 - skipped(lane) })))
	}
	return b.Field(value, 0, uint64(8*t.memory.Bytes), t.memory.Signed)
}

// unzipAll turns vectors of records into one vector for each field.
func unzipAll(b *ir.Builder, vectors []*ir.Node) []*ir.Node {
	half := len(vectors) / 2
	for range bits.Len(uint(half)) {
		next := make([]*ir.Node, len(vectors))
		for i := range half {
			next[i], next[half+i] = b.Unzip(vectors[2*i], vectors[2*i+1])
		}
		vectors = next
	}
	return vectors
}

// zipAll undoes unzipAll.
func zipAll(b *ir.Builder, vectors []*ir.Node) []*ir.Node {
	half := len(vectors) / 2
	for range bits.Len(uint(half)) {
		next := make([]*ir.Node, len(vectors))
		for i := range half {
			next[2*i], next[2*i+1] = b.Zip(vectors[i], vectors[half+i])
		}
		vectors = next
	}
	return vectors
}

func (t *pattern) store(b *ir.Builder, active *ir.Node, data []*ir.Node) {
	put := func(offset int64, lanes, value *ir.Node) {
		if !lanes.Is(0) {
			args := []*ir.Node{t.pointer, maskOf(b, lanes), value}
			b.Emit(ir.Node{Op: ir.Store, Imm: uint64(t.displacement + offset), Args: args, Memory: &t.memory})
		}
	}
	width := b.Host.Width
	switch t.kind {
	case contiguous:
		for i, value := range data {
			put(int64(i*t.memory.Stride), active, value)
		}
	case records:
		for i, value := range zipAll(b, data) {
			put(int64(4*width*i), permuteLanes(b, active, func(at int) int { return (width*i + at) / t.dwords }), value)
		}
	case windowed:
		for i, value := range data {
			for _, start := range t.chunks {
				source := func(at int) int { return slices.Index(t.inSlice, start+int64(4*at-i*t.memory.Stride)) }
				put(start, permuteLanes(b, active, source), b.Permute(value, value, source))
			}
		}
	default:
		t.memory.Sparse = t.strided(0) || active.Op == ir.Const && bits.OnesCount64(active.Imm) <= b.Lanes/8
		t.byLane(b, ir.Scatter, active, data)
	}
}

// permuteLanes rearranges a set of lanes within each slice. A lane with a negative source is out.
func permuteLanes(b *ir.Builder, lanes *ir.Node, source func(lane int) int) *ir.Node {
	var fed, constant uint64
	for lane := range b.Lanes {
		at := lane % b.Host.Width
		if from := source(at); from >= 0 {
			fed |= 1 << lane
			constant |= lanes.Imm >> (lane - at + from) & 1 << lane
		}
	}
	if lanes.Op == ir.Const {
		return b.LaneBits(constant)
	}
	flags := b.Blend(lanes, b.Int(1), b.Int(0))
	return b.Do(ir.And, b.CompareInt(ir.Ne, b.Permute(flags, flags, source), 0), b.LaneBits(fed))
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
