package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// transfer translates an instruction that affects control flow. It returns the condition of a
// conditional branch, the target of an indirect one, and otherwise nil.
func (t *translator) transfer() (operand node) {
	in := t.in
	switch in.Op {
	case isa.SBranch, isa.SEndpgm, isa.SBarrier:
	case isa.SCbranchScc0, isa.SCbranchScc1:
		return t.zeroIf(in.Op == isa.SCbranchScc0, t.read(scc))
	case isa.SCbranchVccz, isa.SCbranchVccnz:
		return t.zeroIf(in.Op == isa.SCbranchVccz, t.readLanes(firstScalar+isa.VCC))
	case isa.SCbranchExecz, isa.SCbranchExecnz:
		return t.zeroIf(in.Op == isa.SCbranchExecz, t.exec())
	case isa.SSetpcB64:
		return t.raw(&in.Src[0], true)
	case isa.SSwappcB64:
		operand = t.raw(&in.Src[0], true)
		fallthrough
	case isa.SCallB64:
		t.setScalar(&in.Dst, t.Long(nextPC(in)))
	default:
		t.refused = true
	}
	return operand
}

// zeroIf tests that x is zero, or that it is not.
func (t *translator) zeroIf(zero bool, x node) node {
	if zero {
		return t.TestInt(ir.Eq, x, 0)
	}
	return t.TestInt(ir.Ne, x, 0)
}

// follow is step for an instruction that affects control flow.
func (s *recording) follow(p *point) *point {
	in := p.inst()
	s.in, s.PC = in, in.PC
	operand := s.transfer()
	_ = in.Execute(s.wave) // these cannot fault
	switch in.Op.Flow() {
	case isa.FlowConditional:
		return s.branch(p, operand)
	case isa.FlowIndirect, isa.FlowIndirectCall:
		return s.indirect(operand)
	case isa.FlowBarrier:
		s.endSegment(new(p.liveAfter()))
		s.leave(ir.Exit{Kind: ir.Barrier, Link: s.Link(nextPC(in), s.mode, false)})
		return nil
	case isa.FlowEnd:
		s.endSegment(new(liveSet))
		s.leave(ir.Exit{Kind: ir.End})
		return nil
	default:
		return s.goOn(targetPC(in))
	}
}

func (s *recording) branch(p *point, cond node) *point {
	in := p.inst()
	cond = s.plan.Decide(cond)
	taken := cond.Seen != 0
	if cond.Late {
		taken = s.wave.PC != nextPC(in)
	}
	expected, other := nextPC(in), targetPC(in)
	if taken {
		expected, other = other, expected
	}
	if cond.Late && s.betOnGoingOn(in) {
		return s.goOn(expected)
	}
	if cond.Early() && s.mayRepeat(other) {
		s.decline()
	}
	// A loop's last branch goes both ways, and a guard would waste the work before it.
	if cond.Op == ir.Const || cond.Early() && (s.mayRepeat(expected) || targetPC(in) > in.PC && s.bet(assumeBranch, taken)) {
		s.Guard(s.zeroIf(!taken, cond))
		return s.goOn(expected)
	}
	live, unexpected := p.liveAfter(), s.zeroIf(taken, cond)
	s.endSegment(&live)
	s.Branch(unexpected, s.jump(other))
	next := s.Graph.at(expected)
	// The other way will get a trace too, so a long one would soon be compiled many times over.
	const longTrace = 128
	if !s.continuesAt(next) || s.result.Length >= longTrace {
		s.leave(s.jump(expected))
		return nil
	}
	s.beginSegment(expected)
	return next
}

// indirect follows a call or a return to where it went, unless it has gone to too many places.
func (s *recording) indirect(target node) *point {
	const places = 4
	s.looped = true
	guess := access.Assumption{PC: s.PC, What: assumeTarget}
	if !s.Stepped && (target.Op == ir.Const || target.Early() && s.plan.Assume(guess, target.Seen, places)) {
		return s.goOn(s.pin(target).Imm)
	}
	s.plan.Declined++
	s.endSegment(&everything)
	s.Output(frame.PC, target)
	s.leave(ir.Exit{Link: frame.Dynamic, Via: frame.Dynamic, Fuel: int32(s.result.Length)})
	return nil
}
