package tape

import (
	"math/bits"

	"github.com/wavejit/wavejit/interp"
)

// mostBanks is the most that a description may have.
const mostBanks = 64

// banks counts LDS bank conflicts.
type banks struct {
	served *[1 << 16]uint8 // for each word, the latest pass that asked for it
	pass   uint8
}

// cycles serves the lanes in passes that would each fill the banks once. A pass takes as many
// cycles as its busiest bank has addresses. Lanes with one address share a cycle, unless atomic.
func (b *banks) cycles(access *interp.Access, count int, atomic bool) (cycles, conflicts uint64) {
	shift := uint(max(2, bits.Len(uint(max(access.Bytes, 1)-1)))) % 64
	columns := max(1, 4*count>>shift)
	column := uint64(columns - 1)
	for first := 0; first < interp.MaxLanes; first += columns {
		lanes := access.LDS >> first << (64 - columns) >> (64 - columns) << first
		if lanes == 0 {
			continue
		}
		var used, clash uint64
		for rest, latest := lanes, ^uint64(0); rest != 0 && clash == 0; rest &= rest - 1 {
			if word := access.Addr[bits.TrailingZeros64(rest)%interp.MaxLanes] >> shift; word != latest || atomic {
				bank := uint64(1) << (word & column % mostBanks)
				used, clash, latest = used|bank, used&bank, word
			}
		}
		if cycles++; clash != 0 {
			depth, near := uint64(0), false
			if !atomic && bits.OnesCount64(lanes) == columns {
				depth, near = deepestNearby(access.Addr[first:first+columns], shift)
			}
			if !near {
				depth = b.deepest(access, lanes, shift, column, atomic)
			}
			cycles, conflicts = cycles+depth-1, conflicts+depth-1
		}
	}
	return cycles, conflicts
}

// deepestNearby is a quicker deepest for a full pass that is not atomic. It holds only if near: the
// addresses lie within 32 rows of the first, as those of a table do, so a bank's rows fit in a mask.
func deepestNearby(addrs []uint64, shift uint) (depth uint64, near bool) {
	var rows [mostBanks]uint64
	columns := uint64(len(addrs))
	rowShift := uint(bits.TrailingZeros64(columns))
	base, spread := addrs[0]>>(shift%64)-32*columns, uint64(0)
	for _, addr := range addrs {
		word := addr>>(shift%64) - base
		rows[word&(columns-1)%mostBanks] |= 1 << (word >> (rowShift % 64) % 64)
		spread |= word
	}
	for _, mask := range rows[:columns] {
		depth = max(depth, uint64(bits.OnesCount64(mask)))
	}
	return depth, spread < 64*columns
}

// deepest returns the most turns that the lanes of a pass need at one bank.
func (b *banks) deepest(access *interp.Access, lanes uint64, shift uint, column uint64, atomic bool) uint64 {
	if b.served == nil {
		b.served = new([1 << 16]uint8)
	}
	if b.pass++; b.pass == 0 {
		*b.served, b.pass = [1 << 16]uint8{}, 1
	}
	var depth [mostBanks]uint8
	var deepest, always uint64
	if atomic {
		always = 1
	}
	for served, pass := b.served, b.pass; lanes != 0; lanes &= lanes - 1 {
		word := access.Addr[bits.TrailingZeros64(lanes)%interp.MaxLanes] >> (shift % 64)
		bank, fresh := word&column%mostBanks, min(uint64(served[uint16(word)]^pass), 1)
		served[uint16(word)] = pass
		depth[bank] += uint8(fresh | always)
		deepest = max(deepest, uint64(depth[bank]))
	}
	return deepest
}
