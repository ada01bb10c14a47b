package lower

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// Graph is the control flow of a program, explored as it is reached. It is not safe for concurrent use.
type Graph struct {
	program *interp.Program
	points  map[uint64]*point
	prober  prober

	countsSignals bool // the program can see which waves have signalled a split barrier
}

// point is an instruction in a Graph.
type point struct {
	insts        []interp.Inst // it, and the rest of its block
	next, target *point        // nil where control cannot go, or cannot be followed
	effects      effects
	live         liveSet // before it
	compiles     bool
	loopHead     bool
}

func (p *point) inst() *interp.Inst { return &p.insts[0] }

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

func (p *point) liveAfter() (live liveSet) {
	if p.next != nil {
		live = p.next.live
	}
	if p.target != nil {
		live.addAll(&p.target.live)
	}
	return live
}

// signalIsRedundant reports whether the s_barrier_signal at p may be left to its wait. That follows
// with no branch between, so the wave cannot be waiting for another meanwhile.
func (g *Graph) signalIsRedundant(p *point) bool {
	return !g.countsSignals && p.insts[len(p.insts)-1].Op == isa.SBarrier
}

// NewGraph returns a graph with nothing explored.
func NewGraph(program *interp.Program) *Graph {
	return &Graph{program: program, points: map[uint64]*point{}, prober: prober{target: program.Target, lanes: program.Lanes}}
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
	if p := g.points[pc]; p != nil {
		return p
	}
	var found []*point
	for work := []uint64{pc}; len(work) > 0; {
		pc := work[len(work)-1]
		work = work[:len(work)-1]
		if g.points[pc] != nil {
			continue
		}
		block, err := g.program.Block(pc)
		if err != nil {
			continue // a wave that goes there faults
		}
		for insts := block.Insts; len(insts) > 0 && g.points[insts[0].PC] == nil; insts = insts[1:] {
			p := &point{insts: insts}
			p.effects, p.compiles = g.prober.probe(p.inst())
			g.countsSignals = g.countsSignals || p.inst().Op == isa.SBarrierSignalIsfirst || p.inst().Op == isa.SGetBarrierState
			g.points[p.inst().PC], found = p, append(found, p)
			if next, target := successors(p.inst()); len(insts) == 1 {
				if target {
					work = append(work, targetPC(p.inst()))
				}
				if next {
					work = append(work, nextPC(p.inst()))
				}
			}
		}
	}
	for _, p := range found {
		g.connect(p)
	}
	solveLiveness(found)
	return g.points[pc]
}

func (g *Graph) connect(p *point) {
	in := p.inst()
	next, target := successors(in)
	if next {
		p.next = g.points[nextPC(in)]
	}
	if target {
		if p.target = g.points[targetPC(in)]; p.target != nil && targetPC(in) <= in.PC {
			p.target.loopHead = true
		}
	}
}

// prober finds what instructions do to registers by translating them, so that no table can
// disagree with their rules.
type prober struct {
	target *isa.Target
	lanes  int
	t      *translator
}

// blank gives probes their hints. Nothing writes it.
var blank = &interp.Wave{Mode: isa.ModeSingleDenormals | isa.ModeOtherDenormals | isa.ModeIEEE, Group: &interp.Group{Memory: new(interp.Memory)}}

func (p *prober) reset() *translator {
	const reuse = 2048 // nodes
	if p.t == nil || p.t.Trace().NumNodes > reuse {
		b := ir.NewBuilder(ir.Host{Width: frame.MaxWidth, Exponents: true, MinNum: true, Clz: true, FloatAtomics: true}, p.lanes, frame.NewLayout(0))
		b.Begin(ir.Exit{})
		p.t = newTranslator(b, p.target, blank, nil)
	}
	t := p.t
	for _, r := range t.bound {
		t.registers[r] = binding{}
	}
	clear(t.carries)
	t.touched = nil
	t.bound, t.refused, t.mode, t.effects = t.bound[:0], false, blank.Mode, new(effects)
	return t
}

func (p *prober) probe(in *interp.Inst) (e effects, compiles bool) {
	t := p.reset()
	exec := t.exec()
	switch flow := in.Op.Flow(); {
	case hasSpecialOperand(&in.Inst):
		t.refused = true
	case flow != isa.FlowNone:
		t.in = in
		t.transfer()
		t.effects.opaque = flow == isa.FlowIndirect || flow == isa.FlowIndirectCall
	case rules[in.Op] == nil:
		t.refused = true
	default:
		t.translate(in)
	}
	if t.refused {
		return interpretedEffects(&in.Inst), false
	}
	if after := t.exec(); !ir.Within(after, exec) {
		t.effects.exec = execReplaced
	} else if after != exec {
		t.effects.exec = execNarrowed
	}
	return *t.effects, true
}

func operands(in *isa.Inst) []*isa.Operand {
	all := []*isa.Operand{&in.Dst, &in.Carry, &in.Mem.Addr, &in.Mem.Index, &in.Mem.Base, &in.Mem.SOffset}
	for i := range in.Src {
		all = append(all, &in.Src[i])
	}
	return all
}

func hasSpecialOperand(in *isa.Inst) bool {
	for _, op := range operands(in) {
		if op.Kind == isa.Special {
			return true
		}
	}
	return false
}

// interpretedEffects assumes the worst of an instruction that has no rule.
func interpretedEffects(in *isa.Inst) effects {
	e := effects{reads: []register{scc, firstScalar + isa.VCC, firstScalar + isa.VCC + 1, firstScalar + isa.M0}}
	for _, op := range operands(in) {
		for i := range register(op.Dwords) {
			switch op.Kind {
			case isa.Vector:
				e.readsAll = append(e.readsAll, registerOf(op)+i)
			case isa.Scalar:
				e.reads = append(e.reads, registerOf(op)+i)
			}
		}
	}
	if in.Class() == isa.ClassScalarALU || in.Dst.Kind == isa.Scalar || in.Carry.Kind == isa.Scalar || in.SetsExec {
		e.exec = execReplaced
	}
	e.opaque = in.Op.Flow() != isa.FlowNone || readsBeyondOperands[in.Op]
	return e
}

// readsBeyondOperands is the operations that keep their operands elsewhere, pick their registers at
// run time, or change what those after them pick.
var readsBeyondOperands = map[isa.Op]bool{
	isa.SMovrelsB32: true, isa.SMovrelsB64: true, isa.SMovreldB32: true, isa.SMovreldB64: true,
	isa.VMovrelsB32: true, isa.VMovreldB32: true, isa.VMovrelsdB32: true,
	isa.SMovrelsd2B32: true, isa.VMovrelsd2B32: true, isa.VSwaprelB32: true, isa.VDual: true,
	isa.SSetGprIdxOn: true, isa.SSetvskip: true, isa.SSetregB32: true,
}

// Compiles reports whether generated code runs the instruction, in the usual floating-point modes.
func Compiles(target *isa.Target, lanes int, in *interp.Inst) bool {
	_, compiles := (&prober{target: target, lanes: lanes}).probe(in)
	return compiles
}
