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
// A lap leads from the anchor, a backward branch, to that branch again. Some registers may vary from
// lap to lap, as a count of the tries does. A lap is closed if it leaves all the others as they were,
// and nothing that varies has decided a branch, a mask, an address or what is stored. Given the same
// memory, the next lap is then the same.
type loop struct {
	taken  map[uint64]int // how often each backward branch was
	anchor uint64

	varying, now taint.Registers // at the anchor, and at present
	steered      bool            // in this lap, by something that varies
	steps        int             // in this lap
	laps, closed int             // the second counts only the latest, in a row
	lapSteps     int

	// The state at the anchor. Of the vector registers it has those that the wave writes.
	scalars [isa.ScalarRegs]uint32
	scc     uint32
	vectors map[uint16]uint64
	scratch uint64
}

const (
	// proofLaps in a row must be closed, so that every store has been seen to repeat itself.
	proofLaps = 2
	// mostLaps is enough for the varying registers to settle, and for an outer loop to show itself.
	mostLaps = 256
)

func (l *loop) proven() bool { return l.closed >= proofLaps }

func (l *loop) step(in *interp.Inst, exec uint64, waveSize int) {
	l.steps++
	now, inst := &l.now, &in.Inst
	varies := now.Data(inst, exec) || readsClock(in.Op)
	if now.Branch(inst, waveSize) || now.Address(inst, exec) || now.Relative(inst) || varies && stores(in) {
		l.steered = true
	}
	now.Write(inst, exec, varies)
	l.steered = l.steered || now.Exec() || now.Scalar[isa.M0]
	l.noteWritten(inst)
}

// arrive follows the steps up to one at pc, and reports whether the wave may still be stuck.
func (l *loop) arrive(w *interp.Wave, pc uint64) bool {
	wasProven := l.proven()
	if w.PC <= pc {
		l.goBack(w, pc)
	}
	if wasProven {
		return l.proven() && l.steps < l.lapSteps
	}
	return l.laps < mostLaps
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
	scratch := maphash.Bytes(seed, interp.HostBytes(w.Scratch.Start, w.Scratch.End-w.Scratch.Start))
	if grew := l.varying.Add(changed); closed && !grew && scratch == l.scratch {
		l.closed++
	} else {
		l.closed = 0
	}
	l.scalars, l.scc, l.scratch = w.SGPR, w.SCC, scratch
	l.now, l.steered, l.lapSteps, l.steps = l.varying, false, l.steps, 0
	l.laps++
}
