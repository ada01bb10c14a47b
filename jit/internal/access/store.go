package access

import (
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/jit/internal/ir"
)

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
	if t.memory.Indivisible(t.dwords) && !t.storesWhole(b, active) {
		t.kind = scattered
	}
	if t.storeParts(b, active, data) {
		return
	}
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
		if t.memory.Records = storesRecords(&t.memory, t.dwords); t.memory.Records {
			data = b.Records(data...)
		}
		t.byLane(b, ir.Scatter, active, data)
	}
}

// storeParts stores records, or single lanes, straight to their places. It reports whether that is the best way.
func (t *pattern) storeParts(b *ir.Builder, active *ir.Node, data []*ir.Node) bool {
	inSlice, whole, alike := slicesOf(b, active)
	put := func(parts []int64, value *ir.Node) {
		args := []*ir.Node{t.pointer, maskOf(b, whole), value}
		b.Emit(ir.Node{Op: ir.Store, Imm: uint64(t.displacement), Args: args, Memory: &t.memory, Parts: parts})
	}
	switch full := inSlice == 1<<b.Host.Width-1; {
	case !alike || t.memory.Slices == nil:
		return false
	case t.kind == scattered && full && storesRecords(&t.memory, t.dwords) && t.distinct():
		for i, parts := range t.recordParts() {
			put(parts, b.Records(data...)[i])
		}
	case t.dwords == 1 && !b.Host.Predicates && (t.kind != contiguous || !full):
		parts := slices.Clone(t.inSlice)
		for lane := range parts {
			if inSlice>>lane&1 == 0 {
				parts[lane] = ir.NoPart
			}
		}
		put(parts, data[0])
	default:
		return false
	}
	return true
}

// slicesOf reports whether a set of lanes is a constant that has the same lanes of every slice in which it
// has any. It returns those of one slice, and all the lanes of those slices.
func slicesOf(b *ir.Builder, lanes *ir.Node) (inSlice uint64, whole *ir.Node, alike bool) {
	if lanes.Op != ir.Const {
		return 0, nil, false
	}
	full, all := uint64(1)<<b.Host.Width-1, uint64(0)
	for first := 0; first < b.Lanes; first += b.Host.Width {
		switch these := lanes.Imm >> first & full; {
		case these == 0:
		case inSlice != 0 && these != inSlice:
			return 0, nil, false
		default:
			inSlice, all = these, all|full<<first
		}
	}
	return inSlice, b.LaneBits(all), true
}

// storesWhole reports whether the pattern's vector stores write a lane's dwords in one step. Those
// of NEON, and the masked ones of AVX2, may go dword by dword.
func (t *pattern) storesWhole(b *ir.Builder, active *ir.Node) bool {
	return t.kind == records && !b.Host.Reorders && (b.Host.Predicates || active.Full())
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
