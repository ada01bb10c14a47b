package access

import (
	"slices"

	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// Waves run one after another, each with a few accesses, so the host sees too few misses at once
// to hide their latency. But an access mostly moves by the same step each time that a wave comes
// back to it, be that in the next iteration of a loop or in the next group.

const (
	lineBytes  = 64
	maxStreams = 1024 // that are numbered

	// Accesses look as many steps ahead as make so many instructions, within these bounds. Going further
	// than needed has lines that are a power of two apart evict each other.
	workAhead              = 256
	fewestSteps, mostSteps = 1, 4
)

// stream is the accesses that share a pointer.
type stream struct {
	ahead *ir.Node       // where the pointer is expected to be in a few steps
	lines map[int64]bool // those near it that have been asked for
}

// Finish ends a trace that does about as much work as so many simple instructions.
func (p *Planner) Finish(work int) {
	if p.stepsAhead != nil {
		p.stepsAhead.Imm = uint64(min(max(workAhead/work, fewestSteps), mostSteps))
	}
}

// streamNumber numbers the instructions of a program that start a stream, in the order of meeting them.
func (p *Planner) streamNumber() uint64 {
	all := Assumption{What: uint64(ir.Prefetch)}
	number := slices.Index(p.history[all], p.b.PC)
	if number < 0 && len(p.history[all]) < maxStreams {
		number, p.history[all] = len(p.history[all]), append(p.history[all], p.b.PC)
	}
	if number < 0 {
		return p.b.PC / 8
	}
	return uint64(number)
}

func (p *Planner) stream(pointer *ir.Node) *stream {
	if p.streams[pointer] == nil {
		b := p.b
		recent := frame.Recent + 8*int32(p.streamNumber()%uint64(len(p.wave.Recent)))
		step := b.Do(ir.Sub, pointer, b.Input(ir.ReadWave, ir.S64, recent, 0))
		b.Output(recent, pointer)
		if p.stepsAhead == nil { // a node of its own, which nothing folds, since Finish sets it
			p.stepsAhead = b.Emit(ir.Node{Op: ir.Const, Type: ir.S64})
		}
		distance := b.Emit(ir.Node{Op: ir.Mul, Type: ir.S64, Args: []*ir.Node{step, p.stepsAhead}})
		p.streams[pointer] = &stream{b.Do(ir.Add, pointer, distance), map[int64]bool{}}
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
