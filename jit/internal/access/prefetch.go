package access

import (
	"math"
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

// prefetches is what a trace has asked for.
type prefetches struct {
	ahead      map[*ir.Node]*ir.Node // where each pointer is expected to be in a few steps
	lines      map[uint64]bool       // by where they would have been, with no step, while it was recorded
	stepsAhead *ir.Node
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

// stream returns where a pointer is expected to be in a few steps.
func (p *Planner) stream(pointer *ir.Node) *ir.Node {
	if p.ahead[pointer] == nil {
		b := p.b
		recent := frame.Recent + 8*int32(p.streamNumber()%uint64(len(p.wave.Recent)))
		step := b.Do(ir.Sub, pointer, b.Input(ir.ReadWave, ir.S64, recent, 0))
		b.Output(recent, pointer)
		if p.stepsAhead == nil { // a node of its own, which nothing folds, since Finish sets it
			p.stepsAhead = b.Emit(ir.Node{Op: ir.Const, Type: ir.S64})
		}
		distance := b.Emit(ir.Node{Op: ir.Mul, Type: ir.S64, Args: []*ir.Node{step, p.stepsAhead}})
		p.ahead[pointer] = b.Do(ir.Add, pointer, distance)
	}
	return p.ahead[pointer]
}

func (p *Planner) prefetch(t *pattern, active *ir.Node) {
	if t.kind == broadcast || t.dwords == 1 && slices.Max(t.inSlice) >= int64(lineBytes*len(t.inSlice)/2) {
		return
	}
	var wanted []int64
	for lane, offset := range t.offsets[:p.b.Lanes] {
		if active.Zeros>>lane&1 == 0 {
			wanted = append(wanted, t.displacement+int64(offset))
		}
	}
	slices.Sort(wanted)
	next := int64(math.MinInt64)
	for _, offset := range wanted {
		if offset < next {
			continue
		}
		next = offset - (offset-wanted[0])%lineBytes + lineBytes
		// Rounding to the nearest line lets the neighbours in a stencil share one.
		if line := (t.pointer.Seen + uint64(offset) + lineBytes/2) / lineBytes; !p.lines[line] {
			p.lines[line] = true
			p.b.Emit(ir.Node{Op: ir.Prefetch, Imm: uint64(offset), Args: []*ir.Node{p.stream(t.pointer)}})
		}
	}
}
