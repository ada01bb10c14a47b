package memory

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/interp"
)

var errTaken = errors.New("the addresses are in use")

// AllocAt makes an allocation again, at the address that it had in another process.
func (s *Space) AllocAt(addr, size uint64, padded bool, owner any) error {
	wanted, from := Allocation{Addr: addr, Size: size, Owner: owner, Padded: padded}, s.regionOf(addr)
	if padded {
		wanted.spare = SlackSize
	}
	wanted.unguarded = !padded && from == s.padded // it was part of a reservation
	_, err := s.alloc(wanted, func(a *Allocation) bool {
		if from == s.internal {
			return false
		}
		if from.takeAt(a) {
			return true
		}
		s.releaseFreed(len(s.freed))
		return from.takeAt(a)
	})
	return err
}

// HostRanges returns the memory that the host program has lent, in order of address.
func (s *Space) HostRanges() []interp.Range {
	s.host.mu.RLock()
	defer s.host.mu.RUnlock()
	return s.host.loans.union.byStart.Values()
}

// MapHostAt stands in for memory that another process lent: it maps pages at the same address, which
// last until Close, and then does MapHost. It never replaces memory that this process has.
func (s *Space) MapHostAt(addr, size uint64) error {
	page := uint64(os.Getpagesize())
	s.mu.Lock()
	defer s.mu.Unlock()
	if size > s.limit-s.used {
		return s.hostIsFull(size)
	}
	if addr < page || addr >= 1<<56 {
		return errTaken
	}
	at, end := addr/page*page, roundUp(addr+size, page)
	for at < end {
		if have, ok := s.standIns.holding(at); ok {
			at = have.End
			continue
		}
		gap := interp.Range{Start: at, End: end}
		if next, ok := ceiling(&s.standIns.byStart, at); ok {
			gap.End = min(end, next.Start)
		}
		if err := mapExactly(gap); err != nil {
			return err
		}
		s.standIns.add(gap)
		s.used = min(s.limit, s.used+gap.End-gap.Start)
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
