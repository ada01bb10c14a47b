package access

import (
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// Waves run one after another, each with a few accesses, so the host sees too few misses at once
// to hide their latency. But an access mostly moves by the same step each time that a wave comes
// back to it, be that in the next iteration of a loop or in the next group.

const (
	lineBytes  = 64
	stepsAhead = 4
)

// stream is the accesses that share a pointer.
type stream struct {
	ahead *ir.Node       // where the pointer is expected to be in stepsAhead steps
	lines map[int64]bool // those near it that have been asked for
}

func (p *Planner) stream(pointer *ir.Node) *stream {
	if p.streams[pointer] == nil {
		b := p.b
		recent := frame.Recent + 8*int32(b.PC/8%uint64(len(p.wave.Recent)))
		step := b.Do(ir.Sub, pointer, b.Input(ir.ReadWave, ir.S64, recent, 0))
		b.Output(recent, pointer)
		p.streams[pointer] = &stream{b.Do(ir.Add, pointer, b.DoInt(ir.Mul, step, stepsAhead)), map[int64]bool{}}
	}
	return p.streams[pointer]
}

func (p *Planner) prefetch(t *pattern) {
	if t.kind == broadcast || t.kind == scattered && t.dwords == 1 {
		return
	}
	s := p.stream(t.pointer)
	for _, offset := range t.needed() {
		// Rounding to the nearest line lets the neighbours in a stencil share one.
		if line := (t.displacement + offset + lineBytes/2) &^ (lineBytes - 1); offset%lineBytes == 0 && !s.lines[line] {
			s.lines[line] = true
			p.b.Emit(ir.Node{
				Op: ir.Prefetch, Imm: uint64(t.displacement + offset), Args: []*ir.Node{s.ahead},
				Memory: &ir.Memory{Slices: t.memory.Slices},
			})
		}
	}
}
