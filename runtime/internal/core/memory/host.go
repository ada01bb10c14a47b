package memory

import (
	"fmt"
	"slices"
	"sync"

	"github.com/wavejit/wavejit/interp"
)

// hostRanges is the memory that the host program has lent. Loans may overlap or repeat.
type hostRanges struct {
	mu      sync.RWMutex
	loans   loans
	process []interp.Range // a snapshot of the process's mappings, for demand paging
}

// MapHost lets guest code touch size bytes of the host program's memory, exactly to the byte, until
// the matching UnmapHost. They must lie outside Go's heap.
func (s *Space) MapHost(addr, size uint64) {
	h := &s.host
	h.mu.Lock()
	defer h.mu.Unlock()
	h.loans.add(interp.Range{Start: addr, End: addr + size})
}

// UnmapHost undoes one MapHost. When it returns, no guest code is using the bytes on that account.
func (s *Space) UnmapHost(addr, size uint64) error {
	h := &s.host
	h.mu.Lock()
	lent := h.loans.remove(interp.Range{Start: addr, End: addr + size})
	h.mu.Unlock()
	if !lent {
		return fmt.Errorf("%w: %d bytes of host memory at %#x", ErrNotAllocated, size, addr)
	}
	s.dropCachedRanges()
	s.readers.wait(s.Table.Epoch())
	return nil
}

// ForgetProcess drops what demand paging has learnt of the host program's mappings, which may have
// changed since.
func (s *Space) ForgetProcess() {
	s.host.mu.Lock()
	known := s.host.process != nil
	s.host.process = nil
	s.host.mu.Unlock()
	if known {
		s.dropCachedRanges()
	}
}

// dropCachedRanges begins a new epoch: nothing is ever mapped at address 0.
func (s *Space) dropCachedRanges() { s.Table.Unmap(0) }

func (h *hostRanges) find(addr uint64) (interp.Range, bool) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.loans.union.holding(addr)
}

// findInProcess returns the mapping of the process that holds addr, less the arena.
func (h *hostRanges) findInProcess(addr uint64, arena interp.Range) (interp.Range, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r, ok := holding(h.process, addr)
	if !ok {
		h.process = merge(processMappings())
		r, ok = holding(h.process, addr)
	}
	if addr < arena.Start {
		r.End = min(r.End, arena.Start)
	} else {
		r.Start = max(r.Start, arena.End)
	}
	return r, ok
}

func holding(disjoint []interp.Range, addr uint64) (interp.Range, bool) {
	at, found := slices.BinarySearchFunc(disjoint, addr, compareStart)
	if !found {
		at--
	}
	if at < 0 || !disjoint[at].Holds(addr, 1) {
		return interp.Range{}, false
	}
	return disjoint[at], true
}

// merge returns the union of sorted.
func merge(sorted []interp.Range) (into []interp.Range) {
	for _, r := range sorted {
		if last := len(into) - 1; last >= 0 && r.Start <= into[last].End {
			into[last].End = max(into[last].End, r.End)
		} else {
			into = append(into, r)
		}
	}
	return into
}
