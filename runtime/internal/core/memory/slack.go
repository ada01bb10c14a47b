package memory

import "github.com/wavejit/wavejit/interp"

// SlackSize is how far past a padded allocation its slack reaches. Hardware carves small buffers
// from blocks of this size, so programs that overrun them by less run there.
const SlackSize = 2 << 20

// AllocPadded is Alloc for a block that slack follows: zeroed memory of the block's own, in which an
// access is reported and does not fault. Slack costs addresses only, until it is touched. There is
// none in an exact Space, or once addresses have run short.
func (s *Space) AllocPadded(size uint64, owner any) (uint64, error) {
	from := s.padded
	if size >= hugePage {
		from = s.large
	}
	return s.alloc(Allocation{Size: size, Owner: owner}, func(a *Allocation) bool {
		if !s.exact {
			if a.Padded, a.spare = true, SlackSize; from.take(a) {
				return true
			}
		}
		a.Padded = false
		return s.takeSpaced(s.regionFor(size), a)
	})
}

// Slack returns the slack of a padded allocation, which begins right after its last byte.
func (a *Allocation) Slack() interp.Range {
	return interp.Range{Start: a.Addr + a.Size, End: a.Addr + a.Size + SlackSize}
}

// Overrun returns the allocation in whose slack addr lies.
func (s *Space) Overrun(addr uint64) (Allocation, bool) {
	if a, _ := s.Below(addr); a.Padded && !s.exact && a.Slack().Holds(addr, 1) {
		return a, true
	}
	return Allocation{}, false
}

// Spilt reports whether a kernel may have touched the slack of the allocation at addr.
func (s *Space) Spilt(addr uint64) bool {
	_, spilt := s.spilt.Load(addr)
	return spilt
}

func (s *Space) inSlack(addr uint64) bool {
	a, ok := s.Overrun(addr)
	if ok && !s.Spilt(a.Addr) {
		s.spilt.Store(a.Addr, nil)
	}
	return ok
}
