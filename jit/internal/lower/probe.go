package lower

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// prober finds what instructions do to registers by translating them, so that no table can
// disagree with their rules.
type prober struct {
	target *isa.Target
	lanes  int
	t      *translator
	known  map[encoding]*effects
}

type encoding [isa.MaxSize]byte

// effectsOf probes each encoding once.
func (p *prober) effectsOf(in *interp.Inst) *effects {
	var key encoding
	copy(key[:], interp.HostBytes(in.PC, uint64(in.Size)))
	if p.known[key] == nil {
		if p.known == nil {
			p.known = map[encoding]*effects{}
		}
		p.known[key] = p.probe(in)
	}
	return p.known[key]
}

// blank gives probes their hints. Nothing writes it.
var blank = &interp.Wave{Mode: isa.ModeSingleDenormals | isa.ModeOtherDenormals | isa.ModeIEEE, Group: &interp.Group{Memory: new(interp.Memory)}}

func (p *prober) reset() *translator {
	const reuse = 2048 // nodes
	if p.t == nil || p.t.Trace().NumNodes > reuse {
		if p.t != nil {
			p.t.release()
		}
		b := ir.NewBuilder(ir.Host{Width: frame.MaxWidth, Exponents: true, MinNum: true, Clz: true, FloatAtomics: true}, p.lanes, frame.NewLayout(0))
		b.Begin(ir.Exit{})
		p.t = newTranslator(b, p.target, blank, nil)
	}
	t := p.t
	t.unbind()
	clear(t.carries)
	t.touched = nil
	t.refused, t.mode, t.effects = false, blank.Mode, new(effects)
	return t
}

func (p *prober) probe(in *interp.Inst) *effects {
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
		return new(interpretedEffects(&in.Inst))
	}
	if after := t.exec(); !ir.Within(after, exec) {
		t.effects.exec = execReplaced
	} else if after != exec {
		t.effects.exec = execNarrowed
	}
	t.effects.compiles = true
	return t.effects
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
	return (&prober{target: target, lanes: lanes}).probe(in).compiles
}
