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

// Expose makes reserved addresses an allocation, or gives exposed ones another owner. Neighbours that have the same
// owner become one, so that a pool which grows piece by piece is one buffer to the engines, to timing and to copies.
func (s *Space) Expose(r interp.Range, owner any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isolate(r)
	joined := r
	if before, _ := floor(&s.allocations, r.Start-1); before.Owner == owner && before.Addr+before.Size == r.Start {
		joined.Start = before.Addr
	}
	if after, _ := s.allocations.Get(r.End); after.Owner == owner {
		joined.End += after.Size
	}
	s.setExposed(joined, owner)
	for _, start := range []uint64{r.Start, r.End} {
		if start > joined.Start && start < joined.End {
			s.dropExposed(start)
		}
	}
	s.dropCachedRanges()
}

// Withdraw undoes Expose. When it returns, no guest code is using the addresses.
func (s *Space) Withdraw(r interp.Range) {
	s.mu.Lock()
	s.isolate(r)
	s.dropExposed(r.Start)
	s.mu.Unlock()
	s.readers.wait(s.Table.Epoch())
}

// isolate cuts the allocation that holds r, if there is one, at both ends of r. It works from the top
// down, so that running kernels find every address at every moment.
func (s *Space) isolate(r interp.Range) {
	a, _ := floor(&s.allocations, r.Start)
	end := a.Addr + a.Size
	if end < r.End {
		return
	}
	for _, part := range []interp.Range{{Start: r.End, End: end}, r, {Start: a.Addr, End: r.Start}} {
		if part.Start < part.End {
			s.setExposed(part, a.Owner)
		}
	}
}

func (s *Space) dropExposed(start uint64) {
	s.allocations.Delete(start)
	s.Table.Unmap(start)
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
