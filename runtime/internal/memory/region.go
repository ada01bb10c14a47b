package memory

import (
	"cmp"
	"slices"

	"github.com/wavejit/wavejit/interp"
)

// region hands out the addresses of one part of the arena, lowest first, so that the same requests
// always get the same addresses.
type region struct {
	bounds interp.Range
	unit   uint64         // every span is a multiple of it, and aligned to it
	free   []interp.Range // sorted, and no two touch
}

func newRegion(start, size, unit uint64) region {
	bounds := interp.Range{Start: start, End: start + size}
	return region{bounds: bounds, unit: unit, free: []interp.Range{bounds}}
}

// span returns the room that size bytes take, with the guard page that follows them.
func (r *region) span(size uint64) uint64 { return roundUp(size+PageSize, r.unit) }

func (r *region) take(size uint64) (addr uint64, ok bool) {
	span := r.span(size)
	for i := range r.free {
		gap := &r.free[i]
		if gap.End-gap.Start < span {
			continue
		}
		addr = gap.Start
		if gap.Start += span; gap.Start == gap.End {
			r.free = slices.Delete(r.free, i, i+1)
		}
		return addr, true
	}
	return 0, false
}

func (r *region) give(addr, size uint64) {
	gap := interp.Range{Start: addr, End: addr + r.span(size)}
	first, _ := slices.BinarySearchFunc(r.free, addr, compareStart)
	end := first
	if end < len(r.free) && r.free[end].Start == gap.End {
		gap.End = r.free[end].End
		end++
	}
	if first > 0 && r.free[first-1].End == gap.Start {
		first--
		gap.Start = r.free[first].Start
	}
	r.free = slices.Replace(r.free, first, end, gap)
}

func compareStart(r interp.Range, start uint64) int { return cmp.Compare(r.Start, start) }

func roundUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }
