package lower

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// An instruction that has no rule is a call of the interpreter between two segments, so the trace goes on.

// callsInterpreter reports whether the trace may do that. The events of the interpreter and those of a
// trace do not mix.
func (s *recording) callsInterpreter() bool { return s.Level != interp.Everything && !s.Stepped }

// mayCall reports whether the instruction at p changes nothing but registers and memory. A trace that
// assumes nothing stays short instead.
func (s *recording) mayCall(p *point) bool {
	if p == nil || !s.callsInterpreter() || s.History == nil || s.mode&specialModes != 0 {
		return false
	}
	in := p.inst()
	class := in.Class()
	plain := class >= isa.ClassVectorALU && class <= isa.ClassVectorMemory || class == isa.ClassScalarMemory
	return plain && in.Op.Flow() == isa.FlowNone && !in.Stops() && !hasSpecialOperand(&in.Inst)
}

// interpreterCall returns the number of a call that runs the instruction at p.
func (s *recording) interpreterCall(p *point) int32 {
	insts := p.insts[:1]
	counter := Counter{Offset: s.Layout.Counter(), Stretches: [][]interp.Inst{insts}, Interpreted: true}
	s.result.Counters = append(s.result.Counters, counter)
	return s.Layout.Call(frame.Callee{Inst: p.inst(), Whole: insts, Counter: counter.Offset})
}

// callInterpreter is step for an instruction that mayCall allows.
func (s *recording) callInterpreter(p *point) *point {
	in := p.inst()
	s.endSegment(p.live())
	s.Begin(ir.Exit{}) // it has no guard
	s.Emit(ir.Node{Op: ir.Interpret, Imm: uint64(s.interpreterCall(p))})
	s.unbind()
	s.in, s.ordered = in, false
	s.result.Length++
	if !in.Accesses() || in.Op == isa.Load {
		_ = in.Execute(s.wave) // for hints
	}
	next := s.Graph.at(nextPC(in))
	if !s.continuesAt(next) {
		s.leave(s.jump(nextPC(in)))
		return nil
	}
	s.beginSegment(nextPC(in))
	return next
}

// retreatTo returns an exit to the retreat at pc.
func (s *recording) retreatTo(pc uint64) ir.Exit {
	link := s.Link(pc, s.mode, true)
	return ir.Exit{Link: link, Via: link}
}

// exitOnRareScales leaves a scaled product to the interpreter if its elements could overflow. No trace of a
// retreat starts with one.
func (s *recording) exitOnRareScales(p *point) {
	in := p.inst()
	s.in, s.PC = in, in.PC
	rare := s.TestInt(ir.Ne, s.scalesOverflow(), 0)
	s.endSegment(p.live())
	s.Branch(rare, s.retreatTo(in.PC))
	if s.result.Length == 0 { // a jump would come straight back
		s.Begin(s.Fail)
	} else {
		s.Begin(s.jump(in.PC))
	}
	s.plan.Begin()
}
