package check

import (
	"fmt"
	"math/bits"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
)

// This file follows which bytes of LDS and scratch have a value. Copying an unset value to either
// leaves it unset, and is no error.

// scratchState has, for each dword of a wave's scratch, the lanes in which any byte has a value.
type scratchState struct {
	set     []uint64
	unknown bool // it has been written in a way that events do not spell out
}

// scratchLanes returns the lanes of an access that went to the wave's private memory.
func scratchLanes(w *interp.Wave, a *interp.Access) (lanes uint64) {
	if w.Scratch.Start == w.Scratch.End {
		return 0
	}
	for lane := range eachBit(a.Global) {
		if w.Scratch.Holds(a.Addr[lane], 1) {
			lanes |= 1 << lane
		}
	}
	return lanes
}

func (t *thread) accessScratch(w *wave, e *interp.Event, s *site, a *interp.Access, lanes uint64) {
	in, state, kind := e.Last(), &w.scratch, s.traits.kind()
	if state.unknown = state.unknown || kind != reads && (in.Op != isa.Store || lanes&^a.Swizzled != 0); state.unknown || in.Op != isa.Load && kind == reads {
		return
	}
	rowShift := bits.TrailingZeros(4 * uint(t.program.Lanes))
	for k := range (a.Bytes + 6) / 4 { // an unaligned lane reaches one more
		var unset uint64
		if kind == writes && w.unset != nil && a.Bytes >= 4*(k+1) {
			unset = w.unset.vector[in.Src[0].Reg+uint16(k)].lanes
		}
		for lane := range eachBit(lanes) {
			addr, bit := a.Addr[lane], uint64(1)<<lane
			dword := int((addr-e.Wave.Scratch.Start)>>rowShift) + k
			switch {
			case 4*k >= int(addr%4)+a.Bytes:
			case kind == writes:
				if dword >= len(state.set) {
					state.set = append(state.set, make([]uint64, dword+1-len(state.set))...)
				}
				state.set[dword] = state.set[dword]&^bit | bit&^unset
			case int(addr%4)+min(a.Bytes, 4) <= 4 && (dword >= len(state.set) || state.set[dword]&bit == 0):
				unset |= bit
			}
		}
		if kind == reads {
			w.loadUnset(in, k, unset)
		}
	}
}

// accumulates reports whether an update's result is unset if the old datum was.
func accumulates(in *interp.Inst) bool {
	switch in.Mem.Atomic {
	case isa.AtomicAdd, isa.AtomicSub, isa.AtomicMin, isa.AtomicMax, isa.AtomicInc, isa.AtomicDec:
		return in.Op == isa.Atomic
	}
	return false
}

func (l *ldsState) setPieces(f *footprint, base uint64) {
	var fresh uint64
	for _, p := range f.pieces {
		fresh |= p.mask &^ l.set[base+p.line]
		l.set[base+p.line] |= p.mask
	}
	if fresh != 0 {
		l.history = mix(l.history+f.hash, base)
	}
}

func (t *thread) followLDSValues(g *group, w *wave, e *interp.Event, side side, f *footprint, base uint64) {
	in, set, kind := e.Last(), g.lds.set, side.traits.kind()
	if kind == writes || kind == updates && !accumulates(in) {
		if !g.lds.isAllSet() {
			g.lds.setPieces(f, base)
		}
		if w.unset != nil && in.Op == isa.Store && in.Mem.Bytes >= 4 {
			storeUnset(g, w, e, side.half, f.lanes)
		}
		return
	}
	if g.lds.isAllSet() {
		return
	}
	key := mix(g.lds.history+f.hash, base)
	known := &t.allSet[key%uint64(len(t.allSet))]
	if *known == key {
		return
	}
	var unsetBytes uint64
	for _, p := range f.pieces {
		unsetBytes |= p.mask &^ set[base+p.line]
	}
	if unsetBytes == 0 {
		*known = key
	}
	if unsetBytes == 0 || in.Op != isa.Load && in.Op != isa.Atomic || in.Dst.Kind != isa.Vector {
		return
	}
	a := e.Access()
	shifts, _ := halves(in)
	dwords := (a.Bytes + 3) / 4
	for k := range dwords {
		var unset uint64
		for lane := range eachBit(f.lanes) {
			addr, size := a.Addr[lane]+shifts[side.half]+4*uint64(k), uint64(min(a.Bytes, 4))
			if addr%lineBytes+size <= lineBytes && set[addr/lineBytes]&run(addr%lineBytes, size) == 0 {
				unset |= 1 << lane
			}
		}
		w.loadUnset(in, side.half*dwords+k, unset)
	}
}

// storeUnset unsets the dwords of LDS to which some lanes have stored unset values.
func storeUnset(g *group, w *wave, e *interp.Event, half int, lanes uint64) {
	in := e.Last()
	shifts, _ := halves(in)
	for k := range uint64(in.Mem.Bytes / 4) {
		if unset := w.unset.vector[in.Src[half].Reg+uint16(k)].lanes & lanes; unset != 0 {
			a := e.Access()
			for lane := range eachBit(unset) {
				addr := a.Addr[lane] + shifts[half] + 4*k
				g.lds.set[addr/lineBytes] &^= run(addr%lineBytes, 4)
				g.lds.full, g.lds.history = min(g.lds.full, int(addr/lineBytes)), mix(g.lds.history, ^addr)
			}
		}
	}
}

// loadUnset notes the lanes in which a dword of a load's result is unset.
func (w *wave) loadUnset(load *interp.Inst, dword int, lanes uint64) {
	if lanes == 0 || load.Dst.Kind != isa.Vector || load.Dst.Part != isa.Whole && load.Dst.Fill == isa.FillKeep {
		return
	}
	if w.unset == nil {
		w.unset = new(unsetRegisters)
	}
	w.unset.assign(&w.unset.vector[load.Dst.Reg+uint16(dword)], unset{lanes, load}, lanes)
}

// followUnset takes a wave's unset registers through an event, up to what its access loads.
func (t *thread) followUnset(w *wave, e *interp.Event) {
	r := w.unset
	for i := 0; i < len(e.Insts) && r.count > 0; i++ {
		in := &e.Insts[i]
		if in.Accesses() {
			t.checkUnsetAccess(r, e)
		}
		if decides := r.step(&in.Inst, e.Exec); decides.lanes != 0 {
			t.reportUnset(e, in, decides, "decides a branch")
		}
	}
}

func (t *thread) checkUnsetAccess(r *unsetRegisters, e *interp.Event) {
	in := e.Last()
	m := &in.Mem
	var address, data unset
	for _, op := range [...]*isa.Operand{&m.Addr, &m.Index, &m.Base, &m.SOffset} {
		first := *op
		first.Dwords = 1
		address = address.or(r.operand(&first))
	}
	if kindOf(in.Op) != reads && m.Space != isa.LDS && m.Space != isa.Private {
		data = r.operand(&in.Src[0]) // only if all of it is: a structure may have padding
	}
	if (address.lanes|data.lanes)&e.Exec == 0 {
		return
	}
	a := e.Access()
	if address.lanes &= a.Global | a.LDS; address.lanes != 0 {
		t.reportUnset(e, in, address, "is used as an address")
	} else if data.lanes &= a.Global &^ scratchLanes(e.Wave, a); data.lanes != 0 {
		t.reportUnset(e, in, data, "is stored")
	}
}

func (t *thread) reportUnset(e *interp.Event, in *interp.Inst, value unset, use string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for lane := range eachBit(value.lanes) {
		if f := t.count(record.UnsetMemory, e.Wave, in, lane); f != nil {
			memory := "scratch"
			switch value.load.Mem.Space {
			case isa.LDS:
				memory = "LDS"
			case isa.Flat:
				memory = "LDS or scratch"
			}
			f.Detail, f.load = fmt.Sprintf("a value from %s that nothing wrote %s", memory, use), value.load
		}
	}
}
