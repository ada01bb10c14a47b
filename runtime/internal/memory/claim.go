package memory

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/interp"
)

var errTaken = errors.New("the addresses are in use")

// AllocAt is Alloc at an address that Alloc gave in another process.
func (s *Space) AllocAt(addr, size uint64, owner any) error {
	from := &s.small
	if s.large.bounds.Holds(addr, 1) {
		from = &s.large
	}
	_, err := s.alloc(func(size uint64) (uint64, bool) {
		if from.takeAt(addr, size) {
			return addr, true
		}
		s.releaseFreed(len(s.held.freed))
		return addr, from.takeAt(addr, size)
	}, size, owner)
	return err
}

func (r *region) takeAt(addr, size uint64) bool {
	span := r.span(size)
	i := slices.IndexFunc(r.free, func(gap interp.Range) bool { return gap.Holds(addr, span) })
	if i < 0 || addr%r.unit != 0 {
		return false
	}
	rest := []interp.Range{{Start: r.free[i].Start, End: addr}, {Start: addr + span, End: r.free[i].End}}
	r.free = slices.Replace(r.free, i, i+1, slices.DeleteFunc(rest, func(gap interp.Range) bool { return gap.Start == gap.End })...)
	return true
}

// HostRanges returns the memory that the host program has lent, in order of address.
func (s *Space) HostRanges() []interp.Range {
	s.host.mu.RLock()
	defer s.host.mu.RUnlock()
	return slices.Clone(s.host.union)
}

// MapHostAt stands in for memory that another process lent: it maps pages at the same address, which
// last until Close, and then does MapHost. It never replaces memory that this process has.
func (s *Space) MapHostAt(addr, size uint64) error {
	page := uint64(os.Getpagesize())
	s.mu.Lock()
	defer s.mu.Unlock()
	if size > s.limit-s.used || addr < page || addr >= 1<<56 {
		return fmt.Errorf("%w: %d bytes of host memory wanted", ErrOutOfMemory, size)
	}
	at, end := addr/page*page, roundUp(addr+size, page)
	for _, have := range append(merge(nil, s.standIns), interp.Range{Start: end, End: end}) {
		if gap := (interp.Range{Start: at, End: min(have.Start, end)}); gap.Start < gap.End {
			if err := mapExactly(gap); err != nil {
				return err
			}
			i, _ := slices.BinarySearchFunc(s.standIns, gap.Start, compareStart)
			s.standIns, s.used = slices.Insert(s.standIns, i, gap), min(s.limit, s.used+gap.End-gap.Start)
		}
		at = max(at, have.End)
	}
	s.MapHost(addr, size)
	return nil
}

func mapExactly(r interp.Range) error {
	size := uintptr(r.End - r.Start)
	at, err := unix.MmapPtr(-1, 0, pointer(r.Start), size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil && at != pointer(r.Start) {
		return errors.Join(errTaken, unix.MunmapPtr(at, size))
	}
	return err
}
