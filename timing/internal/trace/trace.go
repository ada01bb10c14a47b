package trace

import (
	"github.com/wavejit/wavejit/interp"
)

// Wave is what one wave did. Each op that Accesses has a Header in Data, followed by its Lines.
type Wave struct {
	Blocks []*Block
	Data   []uint64

	Instructions int64  // ever recorded
	Scratch      uint64 // bytes of private memory
	last         *Block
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

// Tracer runs the waves of a Code on one thread.
type Tracer struct {
	*Code
	banks banks
}

// Run executes w for about fuel instructions, or until it stops running, and appends to t. With
// stopAtOrdered it also stops before an Ordered op.
func (c *Tracer) Run(w *interp.Wave, t *Wave, fuel int64, stopAtOrdered bool) (used int64, err error) {
	for used < fuel && w.Status == interp.Running {
		b, err := c.follow(t.last, w)
		if err != nil {
			return used, err
		}
		if stopAtOrdered && b.Ops[0].Ordered {
			break
		}
		for i := range b.Ops {
			op := &b.Ops[i]
			if err := op.Inst.Execute(w); err != nil {
				return used, err
			}
			if op.Accesses {
				t.Data = c.appendAccess(t.Data, op, w)
			}
		}
		t.Blocks, t.last = append(t.Blocks, b), b
		t.Instructions += int64(len(b.Ops))
		used += int64(len(b.Ops))
	}
	return used, nil
}
