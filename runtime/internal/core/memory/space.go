// Package memory owns the addresses that guest code may touch: an arena outside Go's heap for our
// own allocations, and the ranges that the host program lends.
package memory

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"github.com/tidwall/btree"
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
	arenaPlaces  = 4
	largestArena = 1 << 42
	leastArena   = 1 << 28

	// plainArena is the part of an arena that has no small padded blocks. Stored captures hold its layout.
	plainArena = 1 << 40
)

// The errors of a Space.
var (
	ErrOutOfMemory = errors.New("out of memory")
	// ErrHostMemory comes with ErrOutOfMemory when the limit is the host's, and not the GPU's.
	ErrHostMemory   = errors.New("the limit is the host's free memory")
	ErrNotAllocated = errors.New("not an allocation")
)

// Allocation is a block of the arena.
type Allocation struct {
	Addr, Size uint64
	// Owner is whatever the caller of Alloc wants to find again.
	Owner any
	// Padded says that slack follows it.
	Padded bool

	spare     uint64 // the addresses after it that are kept from other blocks
	unguarded bool   // another may follow at once, as in a reservation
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
	spilt   sync.Map // the addresses of the allocations that have been overrun
	backed  sync.Map // where Back has put shared pages

	mu sync.RWMutex
	// The emulator's own blocks come and go with the host's threads, so they have a region where
	// they cannot move the program's. Reservations share that of the padded blocks.
	small, padded, large, internal *region
	allocations                    btree.Map[uint64, Allocation] // by address
	used                           uint64
	freed                          []Allocation // in quarantine, oldest first
	standIns                       addressSet   // what MapHostAt has mapped
}

// NewSpace reserves an arena. With exact, guest code may touch only the bytes that were asked for,
// rather than whole pages. With demandPaging it may also touch the host program's own memory.
func NewSpace(exact, demandPaging bool) (*Space, error) {
	mapping, err := reserve()
	if err != nil {
		return nil, fmt.Errorf("%w: reserving addresses for the GPU: %w", ErrOutOfMemory, err)
	}
	s := &Space{exact: exact, limit: hostmem.Budget(), mapping: mapping, base: roundUp(mapping.Start, hugePage)}
	s.divideArena()
	advise(mapping, s.large.bounds, s.padded.bounds)

	s.Table.InSlack = s.inSlack
	s.Table.Unmapped = func(addr uint64) (interp.Range, bool) {
		if r, ok := s.host.find(addr); ok || !demandPaging || mapping.Holds(addr, 1) {
			return r, ok
		}
		return s.host.findInProcess(addr, mapping)
	}
	return s, nil
}

func (s *Space) divideArena() {
	size := s.mapping.End - s.base
	quarter := min(size, plainArena) / 4 / hugePage * hugePage
	page := uint64(max(PageSize, os.Getpagesize()))
	if size > plainArena {
		s.small = newRegion(s.base, quarter, page)
		s.padded = newRegion(s.base+plainArena, size-plainArena, page)
	} else {
		s.small = newRegion(s.base, quarter/2, page)
		s.padded = newRegion(s.base+quarter/2, quarter/2, page)
	}
	s.internal = newRegion(s.base+quarter, quarter, page)
	s.large = newRegion(s.base+2*quarter, 2*quarter, hugePage)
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
	for _, r := range s.standIns.byStart.Values() {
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
	return s.alloc(Allocation{Size: size, Owner: owner}, func(a *Allocation) bool { return s.takeSpaced(s.regionFor(size), a) })
}

// AllocInternal is Alloc for the emulator's own needs, such as kernel arguments.
func (s *Space) AllocInternal(size uint64) (uint64, error) { return s.AllocGuarded(size, 0) }

// AllocGuarded is AllocInternal for a block after which at least guard bytes are inaccessible.
func (s *Space) AllocGuarded(size, guard uint64) (uint64, error) {
	return s.alloc(Allocation{Size: size, spare: guard}, s.internal.take)
}

// InGuard reports whether addr lies in the guard of a block from AllocGuarded.
func (s *Space) InGuard(addr uint64) bool {
	a, _ := s.Below(addr)
	return a.Owner == nil && addr-(a.Addr+a.Size) < a.spare
}

// alloc has place find an address for a.
func (s *Space) alloc(a Allocation, place func(*Allocation) bool) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a.Size > s.limit-s.used {
		return 0, s.hostIsFull(a.Size)
	}
	if !place(&a) {
		return 0, fmt.Errorf("%w: no addresses left for %d bytes", ErrOutOfMemory, a.Size)
	}
	s.used += a.Size
	s.allocations.Set(a.Addr, a)
	size := a.Size
	if !s.exact && !a.Padded {
		size = roundUp(size, PageSize)
	}
	s.Table.Map(interp.Range{Start: a.Addr, End: a.Addr + size})
	return a.Addr, nil
}

func (s *Space) hostIsFull(wanted uint64) error {
	return fmt.Errorf("%w: %d bytes wanted, and %w, of which %d are left", ErrOutOfMemory, wanted, ErrHostMemory, s.limit-s.used)
}

// Free releases the allocation that begins at addr. A running kernel that goes on using it faults.
func (s *Space) Free(addr uint64) (Allocation, error) {
	s.mu.Lock()
	freed, found := s.allocations.Delete(addr)
	if !found {
		s.mu.Unlock()
		return Allocation{}, fmt.Errorf("%w: %#x", ErrNotAllocated, addr)
	}
	s.Table.Unmap(addr)
	s.mu.Unlock()

	s.readers.wait(s.Table.Epoch())
	span := s.regionOf(addr).span(&freed)
	if _, shared := s.backed.Load(addr); !shared {
		discard(interp.HostBytes(addr, span.End-addr))
	} else if err := s.Unback(span); err != nil {
		return Allocation{}, err // the addresses stay taken, since they still lead to another process's memory
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.spilt.Delete(addr)
	s.retire(freed)
	s.used -= freed.Size
	return freed, nil
}

// Unback gives addresses that have shared pages zeroed ones of their own again.
func (s *Space) Unback(r interp.Range) error {
	_, err := unix.MmapPtr(-1, 0, pointer(r.Start), uintptr(r.End-r.Start),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE|unix.MAP_FIXED)
	if err != nil {
		return fmt.Errorf("unmapping shared memory: %w", err)
	}
	s.backed.Delete(r.Start)
	var huge, sparse interp.Range
	switch s.regionOf(r.Start) {
	case s.large:
		huge = r
	case s.padded:
		sparse = r
	}
	advise(r, huge, sparse)
	return nil
}

func (s *Space) regionFor(size uint64) *region {
	if size >= hugePage {
		return s.large
	}
	return s.small
}

func (s *Space) regionOf(addr uint64) *region {
	for _, r := range [...]*region{s.large, s.padded, s.internal} {
		if r.bounds.Holds(addr, 1) {
			return r
		}
	}
	return s.small
}

// Below returns the last allocation that begins at addr or before it.
func (s *Space) Below(addr uint64) (Allocation, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return floor(&s.allocations, addr)
}

// Lookup returns the allocation that holds addr.
func (s *Space) Lookup(addr uint64) (Allocation, bool) {
	if a, ok := s.Below(addr); ok && addr-a.Addr < max(a.Size, 1) {
		return a, true
	}
	return Allocation{}, false
}

// Allocations returns every live allocation, in order of address.
func (s *Space) Allocations() []Allocation {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.allocations.Values()
}
