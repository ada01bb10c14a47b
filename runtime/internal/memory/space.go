// Package memory owns the addresses that guest code may touch: an arena outside Go's heap for our
// own allocations, and the ranges that the host program lends.
package memory

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/internal/hostmem"
	"github.com/wavejit/wavejit/interp"
)

// PageSize is the GPU's page size: the alignment of every allocation.
const PageSize = 4096

const (
	hugePage = 2 << 20

	// Arenas are tried at fixed places, so that addresses repeat from run to run.
	firstArena   = 0x4000_0000_0000
	arenaPlaces  = 16
	largestArena = 1 << 40
	leastArena   = 1 << 28
)

// The errors of a Space.
var (
	ErrOutOfMemory  = errors.New("out of memory")
	ErrNotAllocated = errors.New("not an allocation")
)

// Allocation is a block of the arena.
type Allocation struct {
	Addr, Size uint64
	// Owner is whatever the caller of Alloc wants to find again.
	Owner any
}

// Space is the address space that a process's GPUs share. It is safe for concurrent use.
type Space struct {
	// Table is what engines check their accesses against.
	Table interp.Memory

	exact   bool
	limit   uint64
	mapping interp.Range
	base    uint64
	readers readers
	host    hostRanges

	mu sync.RWMutex
	// The emulator's own blocks come and go with the host's threads, so they have a region where
	// they cannot move the program's.
	small, large, internal region
	allocations            []Allocation // sorted
	used                   uint64
	held                   quarantine
	standIns               []interp.Range // what MapHostAt has mapped, sorted
}

// NewSpace reserves an arena. With exact, guest code may touch only the bytes that were asked for,
// rather than whole pages. With demandPaging it may also touch the host program's own memory.
func NewSpace(exact, demandPaging bool) (*Space, error) {
	mapping, err := reserve()
	if err != nil {
		return nil, fmt.Errorf("%w: reserving addresses for the GPU: %w", ErrOutOfMemory, err)
	}
	s := &Space{exact: exact, limit: hostmem.Budget(), mapping: mapping, base: roundUp(mapping.Start, hugePage)}
	quarter := (mapping.End - s.base) / 4 / hugePage * hugePage
	page := uint64(max(PageSize, os.Getpagesize()))
	s.small = newRegion(s.base, quarter, page)
	s.internal = newRegion(s.base+quarter, quarter, page)
	s.large = newRegion(s.base+2*quarter, 2*quarter, hugePage)
	advise(mapping, s.large.bounds)

	s.Table.Unmapped = func(addr uint64) (interp.Range, bool) {
		if r, ok := s.host.find(addr); ok || !demandPaging || mapping.Holds(addr, 1) {
			return r, ok
		}
		return s.host.findInProcess(addr, mapping)
	}
	return s, nil
}

// reserve maps the largest arena that the host allows. Its pages cost nothing until touched.
func reserve() (interp.Range, error) {
	var err error
	for size := uint64(largestArena); size >= leastArena; size /= 2 {
		for place := range uint64(arenaPlaces) {
			hint := firstArena + place*largestArena
			var at unsafe.Pointer
			at, err = unix.MmapPtr(-1, 0, pointer(hint), uintptr(size),
				unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
			if err != nil {
				break
			}
			start := uint64(uintptr(at))
			if start == hint || place == arenaPlaces-1 {
				return interp.Range{Start: start, End: start + size}, nil
			}
			_ = unix.MunmapPtr(at, uintptr(size)) // cannot fail: it was just mapped
		}
	}
	return interp.Range{}, err
}

func pointer(addr uint64) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&addr)) }

// Close gives the arena back. No guest code may be running.
func (s *Space) Close() error {
	for _, r := range s.standIns {
		_ = unix.MunmapPtr(pointer(r.Start), uintptr(r.End-r.Start)) // cannot fail: we mapped it
	}
	return unix.MunmapPtr(pointer(s.mapping.Start), uintptr(s.mapping.End-s.mapping.Start))
}

// Arena returns the addresses that allocations come from. Offsets within it do not depend on the host.
func (s *Space) Arena() interp.Range { return interp.Range{Start: s.base, End: s.mapping.End} }

// Available returns how many more bytes the host can back.
func (s *Space) Available() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.limit - s.used
}

// Alloc returns the address of size zeroed bytes for the program.
func (s *Space) Alloc(size uint64, owner any) (uint64, error) {
	from := &s.small
	if size >= hugePage {
		from = &s.large
	}
	return s.alloc(func(size uint64) (uint64, bool) { return s.takeSpaced(from, size) }, size, owner)
}

// AllocInternal is Alloc for the emulator's own needs, such as scratch and kernel arguments.
func (s *Space) AllocInternal(size uint64) (uint64, error) {
	return s.alloc(s.internal.take, size, nil)
}

func (s *Space) alloc(take func(size uint64) (addr uint64, ok bool), size uint64, owner any) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size > s.limit-s.used {
		return 0, fmt.Errorf("%w: %d bytes wanted, and the host can back %d more", ErrOutOfMemory, size, s.limit-s.used)
	}
	addr, ok := take(size)
	if !ok {
		return 0, fmt.Errorf("%w: no addresses left for %d bytes", ErrOutOfMemory, size)
	}
	s.used += size
	at, _ := s.search(addr)
	s.allocations = slices.Insert(s.allocations, at, Allocation{addr, size, owner})
	if !s.exact {
		size = roundUp(size, PageSize)
	}
	s.Table.Map(interp.Range{Start: addr, End: addr + size})
	return addr, nil
}

// Free releases the allocation that begins at addr. A running kernel that goes on using it faults.
func (s *Space) Free(addr uint64) (Allocation, error) {
	s.mu.Lock()
	at, found := s.search(addr)
	if !found {
		s.mu.Unlock()
		return Allocation{}, fmt.Errorf("%w: %#x", ErrNotAllocated, addr)
	}
	freed := s.allocations[at]
	s.allocations = slices.Delete(s.allocations, at, at+1)
	s.Table.Unmap(addr)
	s.mu.Unlock()

	s.readers.wait(s.Table.Epoch())
	discard(interp.HostBytes(addr, s.regionOf(addr).span(freed.Size)))

	s.mu.Lock()
	defer s.mu.Unlock()
	s.retire(freed)
	s.used -= freed.Size
	return freed, nil
}

func (s *Space) regionOf(addr uint64) *region {
	switch {
	case s.large.bounds.Holds(addr, 1):
		return &s.large
	case s.internal.bounds.Holds(addr, 1):
		return &s.internal
	}
	return &s.small
}

// Lookup returns the allocation that holds addr.
func (s *Space) Lookup(addr uint64) (Allocation, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	at, found := s.search(addr)
	if found {
		return s.allocations[at], true
	}
	if at > 0 && addr-s.allocations[at-1].Addr < s.allocations[at-1].Size {
		return s.allocations[at-1], true
	}
	return Allocation{}, false
}

// Allocations returns every live allocation, in order of address.
func (s *Space) Allocations() []Allocation {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.allocations)
}

func (s *Space) search(addr uint64) (int, bool) {
	return slices.BinarySearchFunc(s.allocations, addr, func(a Allocation, addr uint64) int {
		return cmp.Compare(a.Addr, addr)
	})
}
