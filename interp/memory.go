package interp

import (
	"cmp"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tidwall/btree"
)

// Range is the addresses from Start up to, but not including, End.
type Range struct{ Start, End uint64 }

// Holds reports whether the size bytes at addr all lie in r.
func (r Range) Holds(addr, size uint64) bool {
	return addr >= r.Start && addr <= r.End && size <= r.End-addr
}

// Memory is the table of the host addresses that guest code may touch. A device address is a host
// address, so nothing is translated. The zero value maps nothing. It is safe for concurrent use.
type Memory struct {
	// Unmapped, if set, is asked about addresses outside the table, as a GPU with demand paging
	// asks the host. Set it before any wave runs.
	Unmapped func(addr uint64) (Range, bool)
	// InSlack, if set, is asked about an address that Find refuses. If it says yes the access goes
	// ahead, and is reported as an overrun. Set it before any wave runs.
	InSlack func(addr uint64) bool

	mu     sync.RWMutex
	ranges btree.Map[uint64, Range] // by start, and disjoint
	epoch  atomic.Uint64

	whole *Memory // of which this is a part, or nil
}

// Without returns a view of m in which the ranges are missing for whose addresses closed returns true. A range
// that has once been open stays so. The view is only for Find and Epoch.
func (m *Memory) Without(closed func(addr uint64) bool) *Memory {
	return &Memory{InSlack: m.InSlack, whole: m, Unmapped: func(addr uint64) (Range, bool) {
		if closed(addr) {
			return Range{}, false
		}
		return m.Find(addr)
	}}
}

// Map makes r accessible. It must not overlap a mapped range, and must stay in place until Unmap.
func (m *Memory) Map(r Range) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ranges.Set(r.Start, r)
}

// Unmap removes the range that begins at start. An engine notices at its next Run, so the pages
// must stay in place until the Runs under way have returned.
func (m *Memory) Unmap(start uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ranges.Delete(start)
	m.epoch.Add(1)
}

// Find returns the accessible range that holds addr.
func (m *Memory) Find(addr uint64) (Range, bool) {
	var r Range
	m.mu.RLock()
	m.ranges.Descend(addr, func(_ uint64, below Range) bool {
		r = below
		return false
	})
	m.mu.RUnlock()
	if r.Holds(addr, 1) {
		return r, true
	}
	if m.Unmapped != nil {
		return m.Unmapped(addr)
	}
	return Range{}, false
}

// Epoch changes at each Unmap. A range from Find may be cached for as long as it stays the same.
func (m *Memory) Epoch() uint64 { return cmp.Or(m.whole, m).epoch.Load() }

// HostBytes returns the size bytes at addr, unchecked. They must lie outside Go's heap.
func HostBytes(addr, size uint64) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&addr)), size)
}
