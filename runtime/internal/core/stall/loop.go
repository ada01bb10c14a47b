package stall

import (
	"hash/maphash"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/taint"
)

var seed = maphash.MakeSeed()

// loop is the search for a proof that a wave goes round for as long as memory stays the same.
//
// A lap leads from the anchor, a backward branch, to that branch again. Some registers, scratch and
// cells may vary from lap to lap, as a count of the tries does. A lap is closed if it leaves all the
// others as they were, and nothing that varies has decided a mask, an address, or a branch other than
// that of a detour. While the other cells stay the same, the next lap is then closed too.
type loop struct {
	taken  map[uint64]int // how often each backward branch was
	anchor uint64

	varying, now taint.Registers // at the anchor, and at present
	steered      bool            // in this lap, by something that varies
	detour       *detour         // that the wave is in
	steps        int             // in this lap, outside detours
	spent        int             // steps since the last closed lap
	delays       bool            // it has slept or read the clock
	laps, closed int             // the second counts only the latest, in a row
	lapSteps     int
	lapBegan     int // at this much spent

	// The state at the anchor. Of the vector registers and scratch it has those that the wave writes.
	scalars [isa.ScalarRegs]uint32
	scc     uint32
	vectors map[uint16]uint64
	scratch map[uint64]scratchWord
}

// scratchWord is followed as a register is.
type scratchWord struct {
	value        uint64 // at the anchor, if seen there
	seen         bool
	varying, now bool
}

const (
	// proofLaps in a row must be closed, so that every store has been seen to repeat itself.
	proofLaps = 2
	// mostLaps is enough for the varying registers to settle, and for an outer loop to show itself.
	mostLaps   = 256
	longestLap = 1 << 14
)

func (l *loop) proven() bool { return l.closed >= proofLaps }

// takeDetour follows a branch that something varying decides. d is nil if it has no detour.
func (l *loop) takeDetour(d *detour) {
	if l.detour = d; d == nil {
		l.steered = true
	} else {
		l.now.Add(&d.writes)
	}
}

// inDetour reports whether the wave is still in one, now that it has come to pc.
func (l *loop) inDetour(pc uint64) bool {
	if l.detour != nil && l.detour.end == pc {
		l.detour = nil
	}
	return l.detour != nil
}

func (l *loop) storeScratch(addr uint64, varies, overwrites bool) {
	word := l.scratch[addr]
	word.now = varies || word.now && !overwrites
	l.scratch[addr] = word
}

// arrive follows the steps up to one at pc, and reports whether the wave may still be stuck.
func (l *loop) arrive(w *interp.Wave, pc uint64, patience Patience) bool {
	wasProven := l.proven()
	switch {
	case w.PC > pc:
	case l.detour == nil:
		l.goBack(w, pc)
	case l.detour.end == w.PC: // All its ways count as one branch.
		if pc == l.anchor {
			l.anchor = l.detour.branch
		}
		l.goBack(w, l.detour.branch)
	case pc == l.anchor: // That loop is only a delay. The one around it may be the wait.
		l.anchor, l.closed = 0, 0
	}
	if wasProven {
		return l.proven() && l.steps <= l.lapSteps
	}
	patient := (l.delays || patience.Always) && l.spent < patience.Steps
	return patient || l.laps < mostLaps && l.spent-l.lapBegan <= longestLap
}

func readsClock(op isa.Op) bool {
	return op == isa.SMemtime || op == isa.SMemrealtime || op == isa.SGetregB32 || op == isa.SSendmsgRtn
}

func stores(in *interp.Inst) bool {
	return in.Mem.Space != isa.NoSpace && (in.Op == isa.Atomic || in.Dst.Kind == isa.None)
}

func (l *loop) noteWritten(in *isa.Inst) {
	if in.Op == isa.VDual {
		x, y := in.Dual()
		l.noteWritten(&x)
		l.noteWritten(&y)
	}
	for _, op := range [...]*isa.Operand{&in.Dst, &in.Carry} {
		for reg := op.Reg; op.Kind == isa.Vector && reg < op.Reg+uint16(op.Dwords); reg++ {
			if _, known := l.vectors[reg]; !known {
				l.vectors[reg] = unseen
			}
		}
	}
}

// unseen stands for the hash of a register that has not been at the anchor yet.
const unseen = 0

// goBack follows a backward branch. One that recurs, but less often than the anchor, is of an outer loop.
func (l *loop) goBack(w *interp.Wave, pc uint64) {
	l.taken[pc]++
	switch outer := l.taken[pc] > 1 && 2*l.taken[pc] <= l.taken[l.anchor]; {
	case pc == l.anchor:
		l.endLap(w)
	case l.anchor == 0 || outer && !l.proven():
		l.endLap(w)
		l.anchor, l.varying, l.now, l.laps, l.closed = pc, taint.Registers{}, taint.Registers{}, 0, 0
		for addr, word := range l.scratch {
			l.scratch[addr] = scratchWord{value: word.value, seen: true}
		}
	}
}

func (l *loop) endLap(w *interp.Wave) {
	changed, closed := &l.now, !l.steered
	for reg, value := range w.SGPR {
		changed.Scalar[reg] = changed.Scalar[reg] || value != l.scalars[reg]
	}
	changed.SCC = changed.SCC || w.SCC != l.scc
	for reg, old := range l.vectors {
		l.vectors[reg] = maphash.Comparable(seed, w.VGPR[reg])
		if old == unseen {
			closed = false
		} else if old != l.vectors[reg] {
			changed.Vector[reg] = taint.AllLanes
		}
	}
	for addr, old := range l.scratch {
		value := dwordAt(addr)
		varies := old.varying || old.now || old.seen && value != old.value
		closed = closed && old.seen && varies == old.varying
		l.scratch[addr] = scratchWord{value: value, seen: true, varying: varies, now: varies}
	}
	if grew := l.varying.Add(changed); closed && !grew {
		l.closed, l.spent = l.closed+1, 0
	} else {
		l.closed = 0
	}
	l.scalars, l.scc, l.lapBegan = w.SGPR, w.SCC, l.spent
	l.now, l.steered, l.lapSteps, l.steps = l.varying, false, l.steps, 0
	l.laps++
}
