package tape

import (
	"math/bits"

	"github.com/wavejit/wavejit/interp"
)

// mostBanks is the most that a description may have.
const mostBanks = 64

// banks counts LDS bank conflicts.
type banks struct {
	asker *[1 << 16]uint8         // for each word, the last lane of a pass that asked for it
	turns [interp.MaxLanes]uint64 // for each lane, the bit of the bank where it needs a turn
}

// cycles serves the lanes in passes that would each fill the banks once. A pass takes as many
// cycles as its busiest bank has addresses. Lanes with one address share a cycle, unless atomic.
func (b *banks) cycles(access *interp.Access, count int, atomic bool) (cycles, conflicts uint64) {
	shift := uint(max(2, bits.Len(uint(max(access.Bytes, 1)-1)))) % 64
	columns := max(1, 4*count>>shift)
	for first := 0; first < interp.MaxLanes; first += columns {
		end := min(first+columns, interp.MaxLanes)
		lanes := access.LDS << (64 - end) >> (64 - end + first)
		if lanes == 0 {
			continue
		}
		addrs, turns := access.Addr[first:end], b.turns[first:end]
		if !atomic {
			lanes = b.distinct(addrs, lanes, shift)
		}
		column := uint64(columns-1) % mostBanks
		var used, clash uint64
		for lane, addr := range addrs {
			bank := lanes >> (lane % 64) & 1 << (addr >> shift & column)
			turns[lane], used, clash = bank, used|bank, clash|used&bank
		}
		if cycles++; clash != 0 {
			more := deepest(turns) - 1
			cycles, conflicts = cycles+more, conflicts+more
		}
	}
	return cycles, conflicts
}

// distinct returns one of the lanes for each word.
func (b *banks) distinct(addrs []uint64, lanes uint64, shift uint) (kept uint64) {
	if b.asker == nil {
		b.asker = new([1 << 16]uint8)
	}
	asker := b.asker
	for rest := lanes; rest != 0; rest &= rest - 1 {
		lane := bits.TrailingZeros64(rest)
		asker[uint16(addrs[lane]>>(shift%64))] = uint8(lane)
	}
	for lane := len(addrs) - 1; lane >= 0; lane-- {
		kept = kept<<1 | one(asker[uint16(addrs[lane]>>(shift%64))] == uint8(lane))
	}
	return kept & lanes
}

func one(condition bool) uint64 {
	if condition {
		return 1
	}
	return 0
}

// deepest returns how many of some masks have the commonest bit. It counts all the bits at once, in a word
// for each binary digit of their counts.
func deepest(masks []uint64) (depth uint64) {
	var ones, twos, fours, eights, sixteens, thirtyTwos, all uint64
	for len(masks) > 0 {
		var four [4]uint64
		if len(masks) >= len(four) {
			four, masks = [4]uint64(masks), masks[len(four):]
		} else {
			masks = masks[copy(four[:], masks):]
		}
		var left, right, carry uint64
		ones, left = addBits(ones, four[0], four[1])
		ones, right = addBits(ones, four[2], four[3])
		twos, carry = addBits(twos, left, right)
		fours, carry = fours^carry, fours&carry
		eights, carry = eights^carry, eights&carry
		sixteens, carry = sixteens^carry, sixteens&carry
		thirtyTwos, all = thirtyTwos^carry, all|thirtyTwos&carry
	}
	leaders := ^uint64(0)
	for _, digit := range [...]uint64{all, thirtyTwos, sixteens, eights, fours, twos, ones} {
		some := one(leaders&digit != 0)
		depth, leaders = depth<<1|some, leaders&(digit|(some-1))
	}
	return depth
}

// addBits is 64 full adders.
func addBits(a, b, c uint64) (sum, carry uint64) { return a ^ b ^ c, a&b | (a^b)&c }
