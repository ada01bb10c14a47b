package order

import (
	"math/bits"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// A store is optional if the order decides where or whether it happens. A run shows only some of
// the places that it can write, or none: a loop of retries may never meet contention. The others
// are taken to be what the wave stored earlier through the same address, as a default, and whatever
// no store of the run has written.

// allow notes that a wave may run an optional store, in more lanes or more often than it does.
func (a *Analysis) allow(guest *interp.Wave, w *wave, s skippable) {
	space := s.Mem.Space
	if space == isa.LDS || space == isa.Private {
		if a.surveyed && a.targets[s.PC] == nil { // nothing tells where it goes
			place := &w.scratch
			if space == isa.LDS {
				place = a.ldsOf(guest.Group)
			}
			place.scattered = true
		}
		return
	}
	a.optional[s.PC] = s.Inst
	mem := w.past.constants.fold(s.mem)
	for pc, earlier := range w.past.stores {
		if pc == s.PC || !s.moved && w.past.repeats(earlier, &mem) {
			a.taintStored(earlier)
		}
	}
}

func (a *Analysis) taintStored(s *pastStore) {
	for ; s.lanes != 0; s.lanes &= s.lanes - 1 {
		addr := s.addr[bits.TrailingZeros64(s.lanes)]
		if b := a.bufferAt(addr); b != nil {
			for at := addr; at < addr+uint64(s.mem.Bytes); at++ {
				a.taint(b, b.at(at))
			}
		}
	}
}

// Complete follows each run that has reached its end. It explains the bytes that an optional store
// may have changed in another order: in the buffers that it went to, or in any if it never ran.
func (a *Analysis) Complete() {
	a.surveyed = true
	for _, b := range a.buffers {
		if b.Explained == b.Differing {
			continue
		}
		// By the written bit and the family. More atomics of a family may join those that ran.
		open := map[mark]bool{}
		for pc, in := range a.optional {
			if targets := a.targets[pc]; targets == nil || targets[b] {
				if open[0] = true; in.Op == isa.Atomic {
					kin, _ := family(&in.Mem)
					open[written|kin] = true
				}
			}
		}
		for _, page := range b.pages {
			for i, m := range page {
				if m&differs != 0 && open[m&(written|anyFamily)] {
					a.taint(b, &page[i])
				}
			}
		}
	}
}
