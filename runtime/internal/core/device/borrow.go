package device

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
)

// Borrow lets kernels touch pieces of the host program's memory until GiveBack. The queue's dispatches
// time each as a buffer of the GPU, and pieces that overlap as one.
func (q *Queue) Borrow(pieces [][]byte) {
	ranges := q.borrowed[:0]
	for _, piece := range pieces {
		if start := uint64(uintptr(unsafe.Pointer(unsafe.SliceData(piece)))); len(piece) > 0 {
			ranges = append(ranges, interp.Range{Start: start, End: start + uint64(len(piece))})
		}
	}
	slices.SortFunc(ranges, func(a, b interp.Range) int { return cmp.Compare(a.Start, b.Start) })
	q.borrowed = ranges[:0]
	for _, r := range ranges {
		if last := len(q.borrowed) - 1; last >= 0 && r.Start < q.borrowed[last].End {
			q.borrowed[last].End = max(q.borrowed[last].End, r.End)
		} else {
			q.borrowed = append(q.borrowed, r)
		}
	}
	for _, r := range q.borrowed {
		q.Device.System.MapHost(r.Start, r.End-r.Start)
		q.places = append(q.places, sched.PlaceOf(r))
	}
}

// Borrowed returns where timing sees what Borrow has lent: see sched.Placement.
func (q *Queue) Borrowed() []interp.Range { return q.places }

// GiveBack undoes Borrow. The program may then free the memory.
func (q *Queue) GiveBack() {
	for _, r := range q.borrowed {
		_ = q.Device.System.UnmapHost(r.Start, r.End-r.Start) // cannot fail: Borrow mapped it
	}
	q.borrowed, q.places = q.borrowed[:0], q.places[:0]
}
