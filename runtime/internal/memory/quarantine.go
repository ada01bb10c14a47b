package memory

import "slices"

const (
	leastRedZone = 256 << 10
	keptFreed    = 1 << 14
)

// quarantine keeps the addresses of an exact Space apart, so that a stray or stale pointer does not
// land in another buffer. It costs addresses only. Space.mu guards it.
type quarantine struct {
	redZones map[uint64]uint64 // the bytes that follow the span of each allocation
	freed    []Allocation      // oldest first; their spans and red zones are still taken
}

// takeSpaced is take, with a red zone at least as large as the block if there is room for one.
func (s *Space) takeSpaced(from *region, size uint64) (addr uint64, ok bool) {
	if !s.exact {
		return from.take(size)
	}
	zone := roundUp(max(size, leastRedZone), from.unit)
	if addr, ok = from.take(size + zone); !ok {
		s.releaseFreed(len(s.held.freed))
		return from.take(size)
	}
	if s.held.redZones == nil {
		s.held.redZones = map[uint64]uint64{}
	}
	s.held.redZones[addr] = zone
	return addr, true
}

// retire gives back the addresses of a freed allocation, at once or after many more.
func (s *Space) retire(freed Allocation) {
	if from := s.regionOf(freed.Addr); !s.exact || from == &s.internal {
		from.give(freed.Addr, freed.Size)
	} else if s.held.freed = append(s.held.freed, freed); len(s.held.freed) > 2*keptFreed {
		s.releaseFreed(keptFreed)
	}
}

func (s *Space) releaseFreed(oldest int) {
	for _, a := range s.held.freed[:oldest] {
		s.regionOf(a.Addr).give(a.Addr, a.Size+s.held.redZones[a.Addr])
		delete(s.held.redZones, a.Addr)
	}
	s.held.freed = slices.Delete(s.held.freed, 0, oldest)
}

// Nearest returns the program's allocation that an inaccessible address was most likely meant for.
// In an exact Space that may be one that was freed.
func (s *Space) Nearest(addr uint64) (nearest Allocation, freed, found bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	least := ^uint64(0)
	for i, a := range slices.Concat(s.allocations, s.held.freed) {
		distance := a.Addr - addr
		if addr >= a.Addr {
			distance = addr - min(addr, a.Addr+a.Size)
		}
		if a.Owner != nil && distance < least && distance <= max(a.Size, leastRedZone) {
			nearest, freed, found, least = a, i >= len(s.allocations), true, distance
		}
	}
	return nearest, freed, found
}
