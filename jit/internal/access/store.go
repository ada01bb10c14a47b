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
