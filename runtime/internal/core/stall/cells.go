package stall

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math/bits"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// cell is a dword of global memory, or all the LDS of a group.
type cell struct {
	lds  *interp.Group
	addr uint64
}

// cells is what a probe knows of the memory that waves share. A cell varies if its waves store
// different values there, or ones that vary.
type cells struct {
	stored  map[cell]uint64 // what was there after a store, or its hash
	varying map[cell]bool
	polled  map[cell]bool // global ones that a closed lap loads

	// Once settled, varying and polled no longer change, and other threads may read them.
	settled bool
	refuted bool // they would have had to, or are too many to follow
}

func (c *cells) add(set map[cell]bool, at cell) (isNew bool) {
	switch {
	case set[at]:
		return false
	case c.settled:
		c.refuted = true
	default:
		set[at] = true
	}
	return true
}

// store notes what a store has left in a cell, and reports whether that has just been found to vary.
func (c *cells) store(at cell, value uint64, varies bool) bool {
	const mostCells = 1 << 20
	old, known := c.stored[at]
	c.stored[at] = value
	c.refuted = c.refuted || len(c.stored) > mostCells
	return (varies || known && old != value) && c.add(c.varying, at)
}

// changesGlobal reports whether anything outside the workgroups can see a cell vary.
func (c *cells) changesGlobal() bool {
	for at := range c.varying {
		if at.lds == nil {
			return true
		}
	}
	return false
}

// mayRelease reports whether these waves change a cell that the others' proof takes to be steady.
func (c *cells) mayRelease(others *cells) bool {
	for at := range c.varying {
		if others.polled[at] && !others.varying[at] {
			return true
		}
	}
	return false
}

// dwords yields the address of each dword of global memory or scratch that an access touches.
func dwords(a *interp.Access) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for part := range a.Parts() {
			for lanes := part.Global; lanes != 0; lanes &= lanes - 1 {
				lane, stride := bits.TrailingZeros64(lanes), uint64(4)
				if part.Swizzled>>lane&1 != 0 {
					stride = part.Stride
				}
				for i := range (part.Addr[lane]%4 + uint64(part.Bytes) + 3) / 4 {
					if !yield(part.Addr[lane]&^3 + i*stride) {
						return
					}
				}
			}
		}
	}
}

func dwordAt(addr uint64) uint64 {
	return uint64(binary.LittleEndian.Uint32(interp.HostBytes(addr, 4)))
}

// access follows the access that ends an event, given whether its data vary. It reports whether what
// it loads does.
func (p *Probe) access(l *loop, e *interp.Event, varies bool) (loadVaries bool) {
	w, in, a := e.Wave, e.Last(), e.Access()
	writes, reads, found := stores(in), in.Op != isa.Store, false
	if a.LDS != 0 {
		at := cell{lds: w.Group}
		found = writes && p.cells.store(at, maphash.Bytes(seed, w.Group.LDS), varies)
		loadVaries = p.cells.varying[at]
	}
	overwrites := in.Op == isa.Store && a.Bytes%4 == 0 && aligned(a)
	for addr := range dwords(a) {
		if w.Scratch.Holds(addr, 4) {
			loadVaries = loadVaries || l.scratch[addr].now
			if writes {
				l.storeScratch(addr, varies, overwrites)
			}
			continue
		}
		at := cell{addr: addr}
		if writes {
			if r, ok := w.Group.Memory.Find(addr); ok && r.End > addr {
				found = p.cells.store(at, dwordAt(addr), varies) || found
			} else {
				l.steered = true
			}
		}
		if loadVaries = loadVaries || p.cells.varying[at]; reads && l.closed > 0 {
			p.cells.add(p.cells.polled, at)
		}
	}
	if found { // Any lap so far may have relied on that cell.
		for _, other := range p.waves {
			other.closed, other.steered = 0, true
		}
	}
	if plain := in.Op == isa.Store || in.Op == isa.Atomic; writes && !plain && (varies || loadVaries) {
		l.steered = true // it may write more than its Access says, as a load into LDS does
	}
	return reads && loadVaries
}

func aligned(a *interp.Access) bool {
	for lanes := a.Global; lanes != 0; lanes &= lanes - 1 {
		if a.Addr[bits.TrailingZeros64(lanes)]%4 != 0 {
			return false
		}
	}
	return true
}
