package lower

import (
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// What traces assume, beyond what package access does.
const (
	assumeBranch = 1<<32 + iota
	assumeFullExec
	assumePartialExec
	assumeTarget
	assumeOperand
	assumeImage
)

// bet reports whether to assume an outcome that can go two ways.
func (s *recording) bet(what uint64, outcome bool) bool {
	a, value := access.Assumption{PC: s.PC, What: what}, uint64(0)
	if outcome {
		value = 1
	}
	if s.plan.Assume(a, value, 2) && (s.Bold || s.plan.Values(a) == 1) {
		return true
	}
	s.plan.Declined++
	return false
}

// betOnExec assumes that EXEC is full if it was, or that it is what it was if indices and not data seem to
// have chosen its lanes. At the start of a trace it otherwise assumes that it is not full, so that full
// waves get a version of their own.
func (s *recording) betOnExec(start bool) {
	exec := s.exec()
	if full := exec.Ones(); exec.Late && s.wave.Exec()&full == full && s.betOnLanes(s.TestInt(ir.Ne, exec, full), true) {
		s.assumeExec(full)
	}
	if exec.Op == ir.Const || exec.Late || s.History == nil {
		return
	}
	const partialValues = 4
	full := exec.Seen == exec.Ones()
	regular := !full && (start || s.Bold) && (isRegular(exec.Seen, s.Lanes) || isChosenByScalars(exec, 4))
	switch {
	case regular && s.plan.Assume(access.Assumption{PC: s.PC, What: assumePartialExec}, exec.Seen, partialValues):
		s.assumeExec(s.pin(exec).Imm)
	case start && !full:
		s.plan.Declined++
		s.Guard(s.TestInt(ir.Ne, exec, exec.Ones()))
	case start || s.bet(assumeFullExec, full) && full:
		s.assumeExec(s.pin(exec).Imm)
	}
}

// isRegular reports whether a set of lanes is the first few, or the same in each half of the wave.
func isRegular(set uint64, lanes int) bool {
	return set&(set+1) == 0 || set>>(lanes/2) == set&(1<<(lanes/2)-1)
}

// isChosenByScalars reports whether a set of lanes is made of constant ones, by conditions on the whole wave.
func isChosenByScalars(set node, depth int) bool {
	if set.Op.Bitwise() && depth > 0 {
		return isChosenByScalars(set.Args[0], depth-1) && isChosenByScalars(set.Args[1], depth-1)
	}
	return set.Op == ir.Const || ir.PicksConstants(set)
}

// pinDivisor assumes that a scalar keeps its value if the instruction at p starts an integer division by it. The
// reciprocal is then folded, and the quotients of indices can have shapes.
func (s *recording) pinDivisor(p *point) {
	const within, values = 16, 4
	in := p.inst()
	if in.Op != isa.VCvtF32U32 || in.Src[0].Kind != isa.Scalar {
		return
	}
	inverts := func(next interp.Inst) bool {
		return next.Op == isa.VRcpIflagF32 && next.Src[0].Kind == isa.Vector && next.Src[0].Reg == in.Dst.Reg
	}
	r := registerOf(&in.Src[0])
	divisor := s.current(r)
	if divisor.Early() && slices.ContainsFunc(p.insts[:min(within, len(p.insts))], inverts) &&
		s.plan.Assume(access.Assumption{PC: in.PC, What: assumeOperand}, divisor.Seen, values) {
		s.assumeScalar(r, uint32(s.pin(divisor).Imm))
	}
}
