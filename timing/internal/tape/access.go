package tape

import (
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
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
	if lanes := globalLanes(access); lanes != 0 {
		data = c.coalesce(data, access, scratch)
		if op.Atomic {
			c.countRounds(data[at+1:], access)
		}
		const sparseness = 4
		lines, bytes := len(data)-at-1, bits.OnesCount64(lanes)*max(access.Bytes*(1+len(access.Further)), 4)
		if op.Inst.Mem.Space == isa.Image {
			header = c.texelBeats(access, lanes) << 16
		} else {
			header = max(c.beats(access), c.tagCycles(data[at+1:])) << 16
		}
		if header |= uint64(lines); lines > 2 && lines*int(c.GPU.L1.Line) > sparseness*bytes {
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

func globalLanes(access *interp.Access) uint64 {
	lanes := access.Global
	for i := range access.Further {
		lanes |= access.Further[i].Global
	}
	return lanes
}

// texelBeats is beats for an image. Four lanes take a cycle, wherever their texels lie, or as many as
// those texels need at L1's width.
func (c *Code) texelBeats(access *interp.Access, lanes uint64) uint64 {
	const firstOfEachFour = 0x1111_1111_1111_1111
	fours := bits.OnesCount64((lanes | lanes>>1 | lanes>>2 | lanes>>3) & firstOfEachFour)
	bytes, width := 4*access.Bytes*(1+len(access.Further)), c.GPU.L1.BytesPerCycle
	return uint64(fours * ((bytes + width - 1) / width))
}

// beats returns the cycles that an access takes to cross L1, which serves lanes in fours. Four that
// are consecutive or all alike move at full width, narrow data as dwords. Others take a cycle for
// each sector that they touch, or for each word in their busiest bank.
func (c *Code) beats(access *interp.Access) uint64 {
	width, size := uint64(c.GPU.L1.BytesPerCycle), uint64(access.Bytes)
	whole, sector := 4*max(size, 4), uint64(c.GPU.L1.Sector)
	if size > 4 {
		whole = max(whole, 4*uint64(c.GPU.L1.WideLane))
	}
	var bytes uint64
	for first := 0; first < interp.MaxLanes; first += 4 {
		active := access.Global >> first & 0xF
		if active == 0 {
			continue
		}
		addrs := (*[4]uint64)(access.Addr[first:])
		leader := uint64(bits.TrailingZeros64(active)) % 4
		base := addrs[leader]
		// Idle lanes take the leader's address.
		on1, on2, on3 := -(active >> 1 & 1), -(active >> 2 & 1), -(active >> 3 & 1)
		step1, step2, step3 := on1&(addrs[1]-base), on2&(addrs[2]-base), on3&(addrs[3]-base)
		consecutive := on1&(step1-(1-leader)*size)|on2&(step2-(2-leader)*size)|on3&(step3-(3-leader)*size) == 0
		if consecutive || step1|step2|step3 == 0 || access.Swizzled>>first&0xF != 0 {
			bytes += whole
			continue
		}
		four := [4]uint64{base, base + step1, base + step2, base + step3}
		if banks := uint64(c.GPU.L1.WordBanks); banks > 0 && size <= 8 {
			bytes += max(whole, width*countClashes(four, max(size, 4), banks))
		} else {
			bytes += max(whole, width*countSectors(four[0], four[1], four[2], four[3], sector))
		}
	}
	return (bytes + width - 1) / width
}

// tagCycles returns those that the busiest bank of L1's tags needs for some lines.
func (c *Code) tagCycles(lines []uint64) (cycles uint64) {
	const mostBanks = 64
	l1 := &c.GPU.L1
	if l1.TagBankCycles == 0 || len(lines) < 2 {
		return 0
	}
	var counts [mostBanks]uint16
	shift, mask := bits.TrailingZeros64(uint64(l1.Line))%64, uint64(l1.TagBanks-1)%mostBanks
	for _, line := range lines {
		counts[line>>shift&mask]++
	}
	return uint64(slices.Max(counts[:l1.TagBanks])) * uint64(l1.TagBankCycles)
}

// countClashes returns the cycles of four scattered lanes, where wider words have that many more banks. Those that
// spread over several turns of the banks take two at least.
func countClashes(addrs [4]uint64, word, banks uint64) uint64 {
	const nearbyTurns = 3
	turn := banks * word / 4 * word // in bytes
	bank, most := turn-word, 1+one(slices.Max(addrs[:])-slices.Min(addrs[:]) > nearbyTurns*turn)
	for i, addr := range addrs[:3] {
		count := uint64(1)
		for j := i + 1; j < len(addrs); j++ {
			count += one((addr^addrs[j])&bank == 0 && !slices.Contains(addrs[i:j], addrs[j]))
		}
		most = max(most, count)
	}
	return most
}

func countSectors(a, b, c, d, sector uint64) uint64 {
	return 1 + one(b^a >= sector) + one(min(c^a, c^b) >= sector) + one(min(d^a, d^b, d^c) >= sector)
}

// coalesce appends each distinct line once, in the order of the parts and their lanes.
func (c *Writer) coalesce(data []uint64, access *interp.Access, scratch interp.Range) []uint64 {
	start := len(data)
	data = c.appendLines(data, access, scratch)
	for i := range access.Further {
		data = c.appendLines(data, &access.Further[i], scratch)
	}
	return data[:start+c.firsts.dropRepeats(data[start:])]
}

// appendLines leaves out a line only if it is the same as the one before.
func (c *Code) appendLines(data []uint64, access *interp.Access, scratch interp.Range) []uint64 {
	size, bytes := uint64(c.GPU.L1.Line), uint64(max(access.Bytes, 1))
	latest, mask := uint64(1), ^(size - 1)
	add := func(line uint64) {
		if line != latest {
			data, latest = append(data, tagScratch(line, scratch)), line
		}
	}
	for lanes := access.Global &^ access.Swizzled; lanes != 0; lanes &= lanes - 1 {
		addr := access.Addr[bits.TrailingZeros64(lanes)%interp.MaxLanes]
		add(addr & mask)
		for line := addr&mask + size; line < addr+bytes; line += size {
			add(line)
		}
	}
	for lanes := access.Global & access.Swizzled; lanes != 0; lanes &= lanes - 1 {
		addr := access.Addr[bits.TrailingZeros64(lanes)%interp.MaxLanes]
		for dword := range (bytes + 3) / 4 {
			add((addr + dword*access.Stride) & mask)
		}
	}
	return data
}

// firsts has, by a hash of a line, the first place in a list that has that hash.
type firsts [1 << 12]uint16

func hashOfLine(line uint64) uint64 { return line * 0x9E37_79B9_7F4A_7C15 >> (64 - 12) }

// dropRepeats moves the first of each line to the front, and returns how many there are.
func (f *firsts) dropRepeats(lines []uint64) (kept int) {
	if len(lines) < 2 || len(lines) == 2 && lines[0] != lines[1] {
		return len(lines)
	}
	for i, line := range slices.Backward(lines) {
		f[hashOfLine(line)] = uint16(i)
	}
	for i, line := range lines {
		if first := &f[hashOfLine(line)]; int(*first) == i {
			*first = uint16(kept)
		} else if lines[*first] == line || slices.Contains(lines[:kept], line) {
			continue
		}
		lines[kept] = line
		kept++
	}
	return kept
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
