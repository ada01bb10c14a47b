package access

import (
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/jit/internal/ir"
)

func (t *pattern) vector(b *ir.Builder, offset int64, bytes int, parts ...int64) *ir.Node {
	m := t.memory
	m.Broadcast, m.Bytes = parts == nil && (t.kind == broadcast || t.kind == blended), bytes
	return b.Emit(ir.Node{
		Op: ir.Load, Type: ir.V32, Imm: uint64(t.displacement + offset), Args: []*ir.Node{t.pointer},
		Memory: &m, Parts: parts, Zeros: loadedZeros(&m),
	})
}

func (t *pattern) load(b *ir.Builder, active *ir.Node) []*ir.Node {
	values := make([]*ir.Node, t.dwords)
	switch t.kind {
	case scattered:
		t.memory.Records = loadsRecords(&t.memory, t.dwords)
		return gathered(b, t.byLane(b, ir.Gather, active, nil), t.dwords)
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
		chunks := t.loadChunks(b)
		for i := range values {
			values[i] = t.extract(b, chunks, int64(i*t.memory.Stride))
		}
	case blended:
		for i := range values {
			values[i] = t.blend(b, int64(i*t.memory.Stride))
		}
	case parted:
		vectors := make([]*ir.Node, recordSize(t.dwords))
		for i, parts := range t.recordParts() {
			vectors[i] = t.vector(b, 0, 4, parts...)
		}
		values = b.Fields(vectors...)[:t.dwords]
	}
	return values
}

// recordParts returns the Parts of each of the vectors that ir.Builder.Records makes.
func (t *pattern) recordParts() [][]int64 {
	size := recordSize(t.dwords)
	parts := make([][]int64, size)
	for lane, offset := range t.inSlice {
		vector, _ := ir.RecordPlace(lane, size)
		if parts[vector] = append(parts[vector], offset); size == 4 {
			parts[vector] = append(parts[vector], offset+8)
		}
	}
	return parts
}

func (t *pattern) blend(b *ir.Builder, offset int64) *ir.Node {
	addresses := t.addresses()
	if b.Host.FreePermutes && 3*len(addresses) > b.Host.Width {
		return b.Field(t.vector(b, offset, 4, t.inSlice...), 0, uint64(8*t.memory.Bytes), t.memory.Signed)
	}
	value := t.vector(b, addresses[0]+offset, 4)
	for _, address := range addresses[1:] {
		value = b.Permute(value, t.vector(b, address+offset, 4), func(lane int) int {
			if t.inSlice[lane] == address {
				return b.Host.Width + lane
			}
			return lane
		})
	}
	return b.Field(value, 0, uint64(8*t.memory.Bytes), t.memory.Signed)
}

// chunk is a vector of memory, and its offset from the lowest address of the slice.
type chunk struct {
	value *ir.Node
	start int64
}

func (t *pattern) loadChunks(b *ir.Builder) (chunks []chunk) {
	for _, start := range t.chunks {
		chunks = append(chunks, chunk{t.vector(b, start, 4), start})
	}
	return chunks
}

// pick gives each lane the dword at its offset, if one of the chunks holds that.
func pick(b *ir.Builder, chunks []chunk, offset func(lane int) int64) *ir.Node {
	width := b.Host.Width
	index := func(chunks []chunk, lane int) int {
		for i, c := range chunks {
			if at := offset(lane) - c.start; at >= 0 && at < int64(4*width) {
				return i*width + int(at/4)
			}
		}
		return -1
	}
	chunks = slices.DeleteFunc(slices.Clone(chunks), func(c chunk) bool {
		for lane := range width {
			if index([]chunk{c}, lane) >= 0 {
				return false
			}
		}
		return true
	})
	switch len(chunks) {
	case 0:
		return b.Int(0)
	case 1, 2:
		return b.Permute(chunks[0].value, chunks[len(chunks)-1].value, func(lane int) int { return index(chunks, lane) })
	}
	return b.Permute(pick(b, chunks[:2], offset), pick(b, chunks[2:], offset), func(lane int) int {
		if index(chunks[:2], lane) >= 0 {
			return lane
		}
		return width + lane
	})
}

// extract takes each lane's bytes from the one or two dwords of the chunks that hold them.
func (t *pattern) extract(b *ir.Builder, chunks []chunk, offset int64) *ir.Node {
	at := func(offset int64) *ir.Node {
		return pick(b, chunks, func(lane int) int64 { return t.inSlice[lane] + offset })
	}
	value, straddling := at(offset), slices.ContainsFunc(t.inSlice, t.straddles)
	if t.memory.Bytes == 4 && !straddling {
		return value
	}
	skipped := func(lane int) uint32 { return uint32(t.inSlice[lane%b.Host.Width] & 3 * 8) }
	value = b.Do(ir.Shr, value, b.LaneRow(skipped))
	if straddling { // in two shifts, since one cannot move all the bits out
		next := b.DoInt(ir.Shl, at(offset+4), 1)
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
