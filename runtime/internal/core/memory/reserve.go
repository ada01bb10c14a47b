package memory

import (
	"fmt"

	"github.com/wavejit/wavejit/interp"
)

// Reserve returns size addresses that nothing else is given, and that guest code may not touch until
// Expose. They begin at hint if that is free, and else at a multiple of alignment, a power of two.
func (s *Space) Reserve(size, alignment, hint uint64) (interp.Range, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	from := s.padded
	alignment = max(alignment, from.unit)
	if size >= hugePage {
		alignment = max(alignment, hugePage)
	}
	if size <= largestArena && alignment <= largestArena {
		gap, _ := from.free.smallest(size + alignment + from.unit)
		for _, start := range []uint64{hint, roundUp(gap.Start, alignment)} {
			if start%alignment == 0 && from.takeAt(&Allocation{Addr: start, Size: size}) {
				return interp.Range{Start: start, End: start + size}, nil
			}
		}
	}
	return interp.Range{}, fmt.Errorf("%w: no addresses left for a reservation of %d bytes", ErrOutOfMemory, size)
}

// Unreserve undoes Reserve. None of the addresses may be exposed.
func (s *Space) Unreserve(r interp.Range) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.padded.give(&Allocation{Addr: r.Start, Size: r.End - r.Start})
}

// Expose makes reserved addresses an allocation. Neighbours that have the same owner become one, so that
// a pool which grows piece by piece is one buffer to the engines, to timing and to copies.
func (s *Space) Expose(r interp.Range, owner any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if before, _ := floor(&s.allocations, r.Start); before.Owner == owner && before.Addr+before.Size == r.Start {
		r.Start = before.Addr
	}
	after, _ := s.allocations.Get(r.End)
	if after.Owner != owner {
		s.setExposed(r, owner)
		return
	}
	s.setExposed(interp.Range{Start: r.Start, End: after.Addr + after.Size}, owner)
	s.allocations.Delete(after.Addr)
	s.Table.Unmap(after.Addr)
}

// Withdraw undoes one Expose. When it returns, no guest code is using the addresses.
func (s *Space) Withdraw(r interp.Range) {
	s.mu.Lock()
	around, _ := floor(&s.allocations, r.Start)
	// What stays is accessible throughout, since kernels may be using it.
	if end := around.Addr + around.Size; r.End < end {
		s.setExposed(interp.Range{Start: r.End, End: end}, around.Owner)
	}
	if around.Addr < r.Start {
		s.setExposed(interp.Range{Start: around.Addr, End: r.Start}, around.Owner)
		s.dropCachedRanges()
	} else {
		s.allocations.Delete(r.Start)
		s.Table.Unmap(r.Start)
	}
	s.mu.Unlock()
	s.readers.wait(s.Table.Epoch())
}

func (s *Space) setExposed(r interp.Range, owner any) {
	s.allocations.Set(r.Start, Allocation{Addr: r.Start, Size: r.End - r.Start, Owner: owner, unguarded: true})
	s.Table.Map(r)
}

// Charge counts memory that is no allocation's against what the host can back, until Refund.
func (s *Space) Charge(size uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size > s.limit-s.used {
		return s.hostIsFull(size)
	}
	s.used += size
	return nil
}

// Refund undoes Charge.
func (s *Space) Refund(size uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.used -= size
}
