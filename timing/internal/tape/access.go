package tape

import (
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/cost"
)

// atomicWidth is the lanes with different addresses that an atomic unit serves in one round.
const atomicWidth = 8

// atomicSpan is the bytes within which it tells addresses apart.
const atomicSpan = 256

func (c *Writer) appendAccess(data []uint64, op *Op, access *interp.Access, scratch interp.Range) []uint64 {
	at := len(data)
	data = append(data, 0)
	var header uint64
	if access.Global != 0 {
		data = c.coalesce(data, access, scratch)
		if op.Atomic {
			c.countRounds(data[at+1:], access)
		}
		const sparseness = 4
		lines, bytes := len(data)-at-1, bits.OnesCount64(access.Global)*max(access.Bytes, 4)
		if header = uint64(lines) | c.beats(access)<<16; lines > 2 && lines*int(c.GPU.L1.Line) > sparseness*bytes {
			header |= gatherBit
		}
	}
	if access.LDS != 0 && op.Class != cost.ScalarMemory {
		cycles, conflicts := c.banks.cycles(access, c.GPU.LDS.Banks, op.Atomic)
		if op.Inst.Mem.Pair { // the second addresses fall on the banks as the first do
			cycles, conflicts = 2*cycles, 2*conflicts
		}
		header |= cycles<<32 | conflicts<<48
	}
	data[at] = header
	return data
}

// beats returns the cycles that an access takes to cross L1, which serves lanes in fours. Four that
// are consecutive or all alike move at full width, narrow data as dwords. Others take a cycle for
// each sector that they touch.
func (c *Code) beats(access *interp.Access) uint64 {
	width, size := uint64(c.GPU.L1.BytesPerCycle), uint64(access.Bytes)
	whole, sector := 4*max(size, 4), uint64(c.GPU.L1.Sector)
	var bytes uint64
	for first := 0; first < interp.MaxLanes; first += 4 {
		active := access.Global >> first & 0xF
		if active == 0 {
			continue
		}
		addrs := (*[4]uint64)(access.Addr[first:])
		leader := uint64(bits.TrailingZeros64(active))
		var apart, unlike uint64
		for lane := leader + 1; lane < 4; lane++ {
			on, step := -(active >> lane & 1), addrs[lane]-addrs[leader%4]
			apart, unlike = apart|on&(step-(lane-leader)*size), unlike|on&step
		}
		if apart == 0 || unlike == 0 || access.Swizzled>>first&0xF != 0 {
			bytes += whole
		} else {
			bytes += max(whole, width*countSectors(addrs, active, sector))
		}
	}
	return (bytes + width - 1) / width
}

func countSectors(addrs *[4]uint64, active, sector uint64) (count uint64) {
	for lane, addr := range addrs {
		fresh := active >> lane & 1
		for before := range lane {
			if addrs[before]^addr < sector {
				fresh &^= active >> before
			}
		}
		count += fresh
	}
	return count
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
		touched[at%len(count)] |= 1 << (addr % atomicSpan / 4)
	}
	for i := range lines {
		n := max(1, count[i%len(count)])
		width := min(max(1, bits.OnesCount64(touched[i%len(count)])), atomicWidth)
		lines[i] |= uint64((n+width-1)/width) << roundsShift
	}
}
