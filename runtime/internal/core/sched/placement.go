package sched

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/wavejit/wavejit/interp"
)

// Placement is ranges of the host's heap, disjoint and in order, that stand for buffers of the GPU.
// A heap aligns them to less than a cache line and packs them into shared pages, by chance. So timers
// see each at a place of its own that begins a page, as a real buffer does.
type Placement []interp.Range

// Multiplying addresses by spread keeps the ranges apart, and turns the heap's alignment into a page's.
const (
	heapAlignment = 16
	spread        = 4096 / heapAlignment
)

// PlaceOf returns where timers see a range of a Placement.
func PlaceOf(r interp.Range) interp.Range {
	page, misalignment := r.Start/heapAlignment*heapAlignment*spread, r.Start%heapAlignment
	return interp.Range{Start: page, End: page + misalignment + (r.End - r.Start)}
}

func (p Placement) place(addr uint64) uint64 {
	at := sort.Search(len(p), func(i int) bool { return p[i].End > addr })
	if at == len(p) || addr < p[at].Start {
		return addr
	}
	return PlaceOf(p[at]).End - (p[at].End - addr)
}

// Real returns the host's addresses for some that timers see, which must lie in one buffer.
func (p Placement) Real(placed interp.Range) interp.Range {
	for _, r := range p {
		if place := PlaceOf(r); place.Holds(placed.Start, 1) {
			shift := place.End - r.End
			return interp.Range{Start: max(placed.Start-shift, r.Start), End: placed.End - shift}
		}
	}
	return placed
}

// Args returns a kernel's arguments as timers are to see them.
func (p Placement) Args(args []byte) []byte {
	if len(p) == 0 {
		return args
	}
	args = slices.Clone(args)
	for rest := args; len(rest) >= 8; rest = rest[8:] {
		binary.LittleEndian.PutUint64(rest, p.place(binary.LittleEndian.Uint64(rest)))
	}
	return args
}

// feed passes events on with their accesses placed. Each event that has one goes alone, in the
// interpreter's form, since a group has room for only one access.
func (p Placement) feed(events []interp.Event, read func([]interp.Event)) {
	if len(p) == 0 {
		read(events)
		return
	}
	for i := range events {
		e := &events[i]
		if !e.Last().Accesses() {
			read(events[i : i+1])
			continue
		}
		access := e.Access()
		addresses, further, payload := access.Addr, access.Further, e.Payload
		access.Further = slices.Clone(further)
		for part := range access.Parts() {
			for lane, addr := range part.Addr {
				if part.Global>>lane&1 != 0 {
					part.Addr[lane] = p.place(addr)
				}
			}
		}
		e.Payload = 0
		read(events[i : i+1])
		access.Addr, access.Further, e.Payload = addresses, further, payload
	}
}

// placedReader is a timer's reader behind a Placement.
type placedReader struct {
	Reader
	placement Placement
}

func (r placedReader) ForThread() func(*interp.Batch) {
	read, piece := r.Reader.ForThread(), new(interp.Batch)
	return func(b *interp.Batch) {
		if len(b.Events) == 0 {
			read(b)
			return
		}
		r.placement.feed(b.Events, func(events []interp.Event) {
			*piece = interp.Batch{Group: b.Group, Events: events}
			read(piece)
		})
		*piece = *b
		piece.Events = nil
		read(piece)
	}
}
