package lower

import (
	"slices"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// Graph is the control flow of a program, explored only a little way ahead of what is recorded. It is
// not safe for concurrent use.
type Graph struct {
	program *interp.Program
	blocks  map[*interp.Inst]*block // by their last instructions
	entries map[uint64]*entry
	prober  prober
	latest  *point // that at returned
}

// block is what is known of an interp.Block, from the earliest place at which it has been entered.
type block struct {
	effects      []*effects // of its instructions, last to first
	next, target *entry     // nil where control cannot go, or cannot be followed
	linked       bool       // those have been looked for
}

// point is an instruction in a Graph.
type point struct {
	insts []interp.Inst // it, and the rest of its block
	block *block
}

// entry is a point at which a block is entered.
type entry struct {
	point
	solution liveSet // at least what is live before it
	settled  bool    // that has been solved with enough of the code beyond it
	solving  bool
	loopHead bool
}

// NewGraph returns a graph with nothing explored.
func NewGraph(program *interp.Program) *Graph {
	return &Graph{
		program: program, blocks: map[*interp.Inst]*block{}, entries: map[uint64]*entry{},
		prober: prober{target: program.Target, lanes: program.Lanes},
	}
}

// Size returns about how many bytes the graph takes.
func (g *Graph) Size() int {
	const eachBlock, eachEffects = 256, 192
	return len(g.entries)*int(unsafe.Sizeof(entry{})) + len(g.blocks)*eachBlock + len(g.prober.known)*eachEffects
}

func (p *point) inst() *interp.Inst { return &p.insts[0] }
func (p *point) effects() *effects  { return p.block.effects[len(p.insts)-1] }

// run is consecutive instructions of one block.
type run struct {
	block  []interp.Inst // from the first of them on
	length int
}

func runFrom(p *point) run { return run{p.insts, 1} }

func (r *run) insts() []interp.Inst { return r.block[:r.length] }
func (r *run) last() *interp.Inst   { return &r.block[r.length-1] }

// extend takes in the instruction at p, if that is the next of the block.
func (r *run) extend(p *point) bool {
	follows := r.length < len(r.block) && &r.block[r.length] == p.inst()
	if follows {
		r.length++
	}
	return follows
}

// signalIsRedundant reports whether the s_barrier_signal at p may be left to its wait. That follows
// with no branch and no access between, so no other wave can tell that the signal came late.
func (p *point) signalIsRedundant() bool {
	for i := range p.insts {
		if p.insts[i].Accesses() {
			return false
		}
	}
	return p.insts[len(p.insts)-1].Op == isa.SBarrier
}

func nextPC(in *interp.Inst) uint64   { return in.PC + uint64(in.Size) }
func targetPC(in *interp.Inst) uint64 { return nextPC(in) + uint64(in.Imm) }

// successors reports where control can go directly from an instruction.
func successors(in *interp.Inst) (next, target bool) {
	switch in.Op.Flow() {
	case isa.FlowNone, isa.FlowBarrier:
		return in.Op != isa.Illegal, false
	case isa.FlowConditional:
		return true, true
	case isa.FlowJump, isa.FlowCall:
		return false, true
	default:
		return false, false
	}
}

// at returns the point at pc, or nil if that is outside the code.
func (g *Graph) at(pc uint64) *point {
	if p := g.latest; p != nil && len(p.insts) > 1 && p.insts[1].PC == pc {
		g.latest = &point{p.insts[1:], p.block}
		return g.latest
	}
	e := g.entry(pc)
	if e == nil {
		return nil
	}
	g.probe(&e.point)
	for _, after := range [...]*entry{e.block.next, e.block.target} {
		if after != nil && !after.settled {
			g.solveFrom(after)
		}
	}
	g.latest = &e.point
	return g.latest
}

// isLoopHead reports whether a backward branch is known to go to p.
func (g *Graph) isLoopHead(p *point) bool {
	e := g.entries[p.inst().PC]
	return e != nil && e.loopHead
}

// entry returns nil if pc is outside the code: a wave that goes there faults.
func (g *Graph) entry(pc uint64) *entry {
	if e := g.entries[pc]; e != nil {
		return e
	}
	decoded, err := g.program.Block(pc)
	if err != nil {
		return nil
	}
	last := &decoded.Insts[len(decoded.Insts)-1]
	if g.blocks[last] == nil {
		g.blocks[last] = &block{}
	}
	g.entries[pc] = &entry{point: point{decoded.Insts, g.blocks[last]}, solution: everything}
	return g.entries[pc]
}

// probe finds the effects of the instructions from p on, and where their block leads.
func (g *Graph) probe(p *point) {
	b := p.block
	b.effects = slices.Grow(b.effects, max(0, len(p.insts)-len(b.effects)))
	for i := len(p.insts) - len(b.effects) - 1; i >= 0; i-- {
		b.effects = append(b.effects, g.prober.effectsOf(&p.insts[i]))
	}
	if b.linked {
		return
	}
	b.linked = true
	last := &p.insts[len(p.insts)-1]
	next, target := successors(last)
	if next {
		b.next = g.entry(nextPC(last))
	}
	if target {
		if b.target = g.entry(targetPC(last)); b.target != nil && targetPC(last) <= last.PC {
			b.target.loopHead = true
		}
	}
}
