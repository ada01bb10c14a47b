package tape

import (
	"slices"

	"github.com/wavejit/wavejit/interp"
)

// Wave is what one wave did. Each op that Accesses has a Header in Data, followed by its Lines.
type Wave struct {
	Blocks []BlockID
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
	banks  banks
	firsts firsts
	shapes *shapes
}

// Use makes c a writer of code.
func (c *Writer) Use(code *Code) {
	if c.Code != nil && c.GPU != code.GPU {
		c.shapes = nil
	}
	c.Code = code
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
			t.Blocks = append(t.Blocks, t.last.index)
			t.Instructions += int64(len(t.last.Ops))
		}
	}
	if op := &t.last.Ops[len(t.last.Ops)-t.pending-1]; op.Accesses {
		t.Data = c.appendEvent(t.Data, op, e)
	}
}

// Whole reports whether t ends between blocks.
func (t *Wave) Whole() bool { return t.pending == 0 }

// Words returns the size of t.
func (t *Wave) Words() int { return len(t.Blocks) + len(t.Data) }

// Thin returns a shorter tape that behaves like t. Of the times that each block ran it has about that part,
// in a few stretches, and at least one. So loops lose iterations, and waves that had as many barriers as each
// other still do.
func (t *Wave) Thin(code *Index, part float64) Wave {
	const mostStretches, shortestStretch = 3, 8
	type count struct{ all, seen int }
	var counts []count
	for _, id := range t.Blocks {
		if more := int(id) + 1 - len(counts); more > 0 {
			counts = append(counts, make([]count, more)...)
		}
		counts[id].all++
	}
	thin, data := Wave{Scratch: t.Scratch}, t.Data
	for _, id := range t.Blocks {
		b, words := code.Block(id), 0
		for range b.Accesses {
			words += 1 + Header(data[words]).Lines()
		}
		c := &counts[id]
		kept := max(1, int(float64(c.all)*part+0.5))
		stretches := min(max(1, kept/shortestStretch), mostStretches)
		// Each stretch lies in the middle of its share of the times.
		if within := c.seen*stretches%c.all - (c.all-kept)/2; within >= 0 && within < kept {
			thin.Blocks, thin.Data = append(thin.Blocks, id), append(thin.Data, data[:words]...)
			thin.Instructions += int64(len(b.Ops))
		}
		c.seen, data = c.seen+1, data[words:]
	}
	return thin
}

// Clone returns copies of finished tapes, which share no storage with them.
func Clone(tapes []Wave) []Wave {
	var blockCount, words int
	for i := range tapes {
		blockCount, words = blockCount+len(tapes[i].Blocks), words+len(tapes[i].Data)
	}
	copies, blocks, data := slices.Clone(tapes), make([]BlockID, 0, blockCount), make([]uint64, 0, words)
	for i := range copies {
		t := &copies[i]
		t.Blocks, t.Data = append(blocks, t.Blocks...), append(data, t.Data...)
		blocks, data = t.Blocks[len(t.Blocks):], t.Data[len(t.Data):]
	}
	return copies
}
