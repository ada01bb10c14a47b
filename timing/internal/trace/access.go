package trace

import (
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/cost"
)

// atomicWidth is the lanes with different addresses that an atomic unit serves in one round.
const atomicWidth = 8

// appendAccess records the access that op has just made.
func (c *Code) appendAccess(data []uint64, op *Op, w *interp.Wave) []uint64 {
	access := &w.Group.Workspace.Access
	at := len(data)
	data = append(data, 0)
	var header uint64
	if access.Global != 0 {
		data = c.coalesce(data, access, w.Scratch)
		if op.Atomic {
			c.countRounds(data[at+1:], access)
		}
		header = uint64(len(data)-at-1) | c.beats(access)<<16
	}
	if access.LDS != 0 && op.Class != cost.ScalarMemory {
		cycles, conflicts := bankCycles(access, c.GPU.LDS.Banks, op.Atomic)
		if op.Inst.Mem.Pair { // the second addresses fall on the banks as the first do
			cycles, conflicts = 2*cycles, 2*conflicts
		}
		header |= cycles<<32 | conflicts<<48
	}
	data[at] = header
	return data
}

// beats assumes that lanes move in fours, and narrow data as dwords.
func (c *Code) beats(access *interp.Access) uint64 {
	const quadLeaders = 0x1111_1111_1111_1111
	quads := access.Global | access.Global>>1
	quads = (quads | quads>>2) & quadLeaders
	bytes, width := bits.OnesCount64(quads)*4*max(access.Bytes, 4), c.GPU.L1.BytesPerCycle
	return uint64((bytes + width - 1) / width)
}

// lineSet appends each distinct line once.
type lineSet struct {
	data   []uint64
	start  int
	filter [8]uint64 // spares most searches
}

func (s *lineSet) add(line uint64) {
	hash := line * 0x9E37_79B9_7F4A_7C15 >> 55
	word, bit := &s.filter[hash/64], uint64(1)<<(hash%64)
	if *word&bit == 0 || !slices.Contains(s.data[s.start:], line) {
		*word |= bit
		s.data = append(s.data, line)
	}
}

func (c *Code) coalesce(data []uint64, access *interp.Access, scratch interp.Range) []uint64 {
	set := lineSet{data: data, start: len(data)}
	size, bytes := uint64(c.GPU.L1.Line), uint64(max(access.Bytes, 1))
	latest, mask := uint64(1), ^(size - 1)
	for lanes := access.Global &^ access.Swizzled; lanes != 0; lanes &= lanes - 1 {
		addr := access.Addr[bits.TrailingZeros64(lanes)%interp.MaxLanes]
		if addr&mask == latest && (addr+bytes-1)&mask == latest {
			continue
		}
		for line := addr & mask; line < addr+bytes; line += size {
			latest = line
			set.add(tagScratch(line, scratch))
		}
	}
	for lanes := access.Global & access.Swizzled; lanes != 0; lanes &= lanes - 1 {
		addr := access.Addr[bits.TrailingZeros64(lanes)%interp.MaxLanes]
		for dword := range (bytes + 3) / 4 {
			if line := (addr + dword*access.Stride) & mask; line != latest {
				latest = line
				set.add(tagScratch(line, scratch))
			}
		}
	}
	return set.data
}

// tagScratch makes private memory relative, since its place depends on the host's threads.
func tagScratch(line uint64, scratch interp.Range) uint64 {
	if line-scratch.Start < scratch.End-scratch.Start {
		return (line-scratch.Start)&^31 | scratchBit
	}
	return line
}

func (c *Code) countRounds(lines []uint64, access *interp.Access) {
	var count [2 * interp.MaxLanes]int
	var touched [2 * interp.MaxLanes]uint64
	size, at := uint64(c.GPU.L1.Line), 0
	for lanes := access.Global; lanes != 0; lanes &= lanes - 1 {
		addr := access.Addr[bits.TrailingZeros64(lanes)]
		if line := addr &^ (size - 1); lines[at] != line {
			at = max(0, slices.Index(lines, line))
		}
		count[at%len(count)]++
		touched[at%len(count)] |= 1 << (addr / 4 % 64)
	}
	for i := range lines {
		n := max(1, count[i%len(count)])
		width := min(max(1, bits.OnesCount64(touched[i%len(count)])), atomicWidth)
		lines[i] |= uint64((n+width-1)/width) << roundsShift
	}
}

// bankCycles serves the lanes in passes that would each fill the banks once. A pass takes as many
// cycles as its busiest bank has addresses. Lanes with one address share a cycle, unless atomic.
func bankCycles(access *interp.Access, banks int, atomic bool) (cycles, conflicts uint64) {
	shift := max(2, bits.Len(uint(max(access.Bytes, 1)-1)))
	columns := max(1, 4*banks>>shift)
	width := min(columns, interp.MaxLanes)
	column := uint64(columns - 1)
	for first := 0; first < interp.MaxLanes; first += width {
		lanes := access.LDS >> first << (64 - width) >> (64 - width) << first
		if lanes == 0 {
			continue
		}
		// Each bank has a chain through the lanes that brought it a new address.
		var head, depth [256]uint8
		var link [interp.MaxLanes]uint8
		deepest := uint8(1)
		for ; lanes != 0; lanes &= lanes - 1 {
			lane := bits.TrailingZeros64(lanes) % interp.MaxLanes
			word := access.Addr[lane] >> shift
			bank := uint8(word & column)
			other := head[bank]
			for other != 0 && !atomic && access.Addr[(other-1)%interp.MaxLanes]>>shift != word {
				other = link[(other-1)%interp.MaxLanes]
			}
			if other == 0 || atomic {
				link[lane], head[bank] = head[bank], uint8(lane+1)
				depth[bank]++
				deepest = max(deepest, depth[bank])
			}
		}
		cycles += uint64(deepest)
		conflicts += uint64(deepest - 1)
	}
	return cycles, conflicts
}
