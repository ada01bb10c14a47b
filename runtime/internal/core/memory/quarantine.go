package memory

import "slices"

// An exact Space keeps its addresses apart, so that a stray or stale pointer does not land in another
// buffer. That costs addresses only.
const (
	leastRedZone = 256 << 10
	keptFreed    = 1 << 14
)

// takeSpaced is take, with a red zone at least as large as the block if there is room for one.
func (s *Space) takeSpaced(from *region, a *Allocation) bool {
	if s.exact {
		if a.spare = roundUp(max(a.Size, leastRedZone), from.unit); from.take(a) {
			return true
		}
		s.releaseFreed(len(s.freed))
	}
	a.spare = 0
	return from.take(a)
}

// retire gives back the addresses of a freed allocation, at once or after many more.
func (s *Space) retire(freed Allocation) {
	if from := s.regionOf(freed.Addr); !s.exact || from == s.internal {
		from.give(&freed)
	} else if s.freed = append(s.freed, freed); len(s.freed) > 2*keptFreed {
		s.releaseFreed(keptFreed)
	}
}

func (s *Space) releaseFreed(oldest int) {
	for _, a := range s.freed[:oldest] {
		s.regionOf(a.Addr).give(&a)
	}
	s.freed = slices.Delete(s.freed, 0, oldest)
}

// Nearest returns the program's allocation that an inaccessible address was most likely meant for.
// In an exact Space that may be one that was freed.
func (s *Space) Nearest(addr uint64) (nearest Allocation, freed, found bool) {
	if a, ok := s.Overrun(addr); ok {
		return a, false, true
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	below, _ := floor(&s.allocations, addr)
	above, _ := ceiling(&s.allocations, addr)
	live := []Allocation{below, above}
	least := ^uint64(0)
	for i, a := range slices.Concat(live, s.freed) {
		distance := a.Addr - addr
		if addr >= a.Addr {
			distance = addr - min(addr, a.Addr+a.Size)
		}
		if a.Owner != nil && distance < least && distance <= max(a.Size, leastRedZone) {
			nearest, freed, found, least = a, i >= len(live), true, distance
		}
	}
	return nearest, freed, found
}
