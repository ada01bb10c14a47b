package tape

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/cost"
)

// Wave is what one wave did. Each op that Accesses has a Header in Data, followed by its Lines.
type Wave struct {
	Blocks []*Block
	Data   []uint64

	Instructions int64  // ever recorded
	Scratch      uint64 // bytes of private memory

	last    *Block // the latest to begin
	pending int    // those of its ops that have yet to run. It is added to Blocks once there is none
}

// Reset empties t for w, keeping its storage.
func (t *Wave) Reset(w *interp.Wave) {
	*t = Wave{Blocks: t.Blocks[:0], Data: t.Data[:0], Scratch: w.Scratch.End - w.Scratch.Start}
}

// Header sums up one memory instruction.
type Header uint64

// Lines counts the cache lines that follow.
func (h Header) Lines() int { return int(uint16(h) &^ gatherBit) }

// Gather reports whether the lanes use little of the lines that they touch.
func (h Header) Gather() bool { return h&gatherBit != 0 }

const gatherBit = 1 << 15

// Beats counts the cycles that the data take between L1 and the registers.
func (h Header) Beats() int64 { return int64(uint16(h >> 16)) }

// LDSCycles counts the cycles for which the LDS is busy, Conflicts included.
func (h Header) LDSCycles() int64 { return int64(uint16(h >> 32)) }

// Conflicts counts the cycles lost to LDS bank conflicts.
func (h Header) Conflicts() int64 { return int64(h >> 48) }

// Line is one cache line of an access.
type Line uint64

const (
	scratchBit  = 1
	roundsShift = 56
)

// Addr returns a host address, or for Scratch an offset into the wave's private memory.
func (l Line) Addr() uint64 { return uint64(l) & (1<<roundsShift - 1) &^ scratchBit }

// Scratch reports whether the line is private memory.
func (l Line) Scratch() bool { return l&scratchBit != 0 }

// Rounds counts the steps that an atomic needs in this line, where lanes that share an address
// take turns.
func (l Line) Rounds() int64 { return int64(l >> roundsShift) }

// Writer adds events to the tapes of a Code's waves, on one thread.
type Writer struct {
	*Code
	banks banks
}

// Add appends an event to the tape of its wave.
func (c *Writer) Add(t *Wave, e *interp.Event) {
	for insts := e.Insts; len(insts) > 0; {
		if t.pending == 0 {
			t.last = c.follow(t.last, insts[0].PC)
			t.pending = len(t.last.Ops)
		}
		n := min(t.pending, len(insts))
		if t.pending, insts = t.pending-n, insts[n:]; t.pending == 0 {
			t.Blocks = append(t.Blocks, t.last)
			t.Instructions += int64(len(t.last.Ops))
		}
	}
	if op := &t.last.Ops[len(t.last.Ops)-t.pending-1]; op.Accesses {
		t.Data = c.appendAccess(t.Data, op, e.Access(), e.Wave.Scratch)
	}
}

// Ended reports whether t has all that its wave ran.
func (t *Wave) Ended() bool {
	return t.last != nil && t.pending == 0 && t.last.Ops[len(t.last.Ops)-1].Class == cost.End
}

// Truncate keeps the blocks that begin within the first instructions of t.
func (t *Wave) Truncate(instructions int64) {
	t.Instructions = 0
	blocks, data := 0, 0
	for ; blocks < len(t.Blocks) && t.Instructions < instructions; blocks++ {
		ops := t.Blocks[blocks].Ops
		for i := range ops {
			if ops[i].Accesses {
				data += 1 + Header(t.Data[data]).Lines()
			}
		}
		t.Instructions += int64(len(ops))
	}
	t.Blocks, t.Data = t.Blocks[:blocks], t.Data[:data]
}
