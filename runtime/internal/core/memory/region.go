package memory

import (
	"cmp"

	"github.com/wavejit/wavejit/interp"
)

// region hands out the addresses of one part of the arena. The same requests always get the same
// addresses.
type region struct {
	bounds interp.Range
	unit   uint64 // every span is a multiple of it, and aligned to it
	free   addressSet
}

func newRegion(start, size, unit uint64) *region {
	r := &region{bounds: interp.Range{Start: start, End: start + size}, unit: unit}
	r.free.add(r.bounds)
	return r
}

// span returns the addresses that an allocation takes, with the guard page that follows it.
func (r *region) span(a *Allocation) interp.Range {
	size := a.Size + a.spare
	if !a.unguarded {
		size += PageSize
	}
	return interp.Range{Start: a.Addr, End: a.Addr + roundUp(size, r.unit)}
}

// take gives a its address, and reports whether there was room.
func (r *region) take(a *Allocation) bool {
	span := r.span(a)
	gap, ok := r.free.smallest(span.End - span.Start)
	a.Addr = gap.Start
	return ok && r.takeAt(a)
}

// takeAt is take for an allocation that has its address.
func (r *region) takeAt(a *Allocation) bool { return a.Addr%r.unit == 0 && r.free.remove(r.span(a)) }

func (r *region) give(a *Allocation) { r.free.add(r.span(a)) }

func compareStart(r interp.Range, start uint64) int { return cmp.Compare(r.Start, start) }

func roundUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }
