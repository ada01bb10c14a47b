package check

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/taint"
)

// Reading a flag orders later accesses only if they depend on what was read. Otherwise they would also
// take place had the other wave come second, and the verdict would be the host's choice.

// uses is a set of the things that code does with a value.
type uses uint8

const (
	inEquality uses = 1 << iota // which has tests of bits too
	inInequality
	inAddress
	outOfSight // it goes to LDS, scratch or a function, or the search gave up
)

// dependsOn reports whether what follows an access depends on its result as on a flag's. A ticket, which
// an update gives so that the wave has a slot of its own, is no flag though it is held against a bound.
func dependsOn(p *interp.Program, in *interp.Inst) bool {
	found := usesOf(p, in)
	if isTicket := kindOf(in.Op) == updates && !exchanges(in) && found&inAddress != 0; isTicket {
		return found&(inEquality|outOfSight) != 0
	}
	return found != 0
}

func exchanges(in *interp.Inst) bool {
	return in.Op == isa.Atomic && (in.Mem.Atomic == isa.AtomicSwap || in.Mem.Atomic == isa.AtomicCmpSwap)
}

// holders is the registers that may have something of a value, at some place in the code.
type holders struct {
	taint.Registers
	diverged bool // lanes that have it may be inactive, so that writing a register leaves it there
}

// usesOf follows the result of an instruction along every path.
func usesOf(p *interp.Program, from *interp.Inst) (found uses) {
	budget, atStart := 1<<14, map[uint64]*holders{}
	var pending []uint64
	goOn := func(last *interp.Inst, h *holders) {
		for _, next := range successors(last) {
			known := atStart[next]
			if known == nil {
				known = new(holders)
				atStart[next] = known
			}
			if grew := known.Add(&h.Registers); grew || h.diverged && !known.diverged {
				known.diverged, pending = known.diverged || h.diverged, append(pending, next)
			}
		}
	}
	var first holders
	first.Write(&from.Inst, taint.AllLanes, true)
	goOn(from, &first)
	for ; len(pending) > 0 && found&(inEquality|outOfSight) == 0; pending = pending[1:] {
		block, err := p.Block(pending[0])
		if err != nil {
			continue
		}
		if budget -= len(block.Insts); budget < 0 {
			return found | outOfSight
		}
		h := *atStart[pending[0]]
		for i := range block.Insts {
			found |= h.step(&block.Insts[i])
		}
		goOn(&block.Insts[len(block.Insts)-1], &h)
	}
	return found
}

// step takes the value through an instruction, and returns what that does with it.
func (h *holders) step(in *interp.Inst) (found uses) {
	held := h.Data(&in.Inst, taint.AllLanes)
	switch {
	case in.Accesses():
		if h.Address(&in.Inst, taint.AllLanes) {
			found = inAddress
		}
		if space := in.Mem.Space; held && space != isa.Global || held && exchanges(in) {
			found |= outOfSight
		}
		held = false
	case leavesSight(in):
		found = outOfSight
	case held && (in.Op == isa.VCmp || in.Op == isa.SCmp):
		found, held = inInequality, false
		if less, greater := in.Cond&isa.Less != 0, in.Cond&isa.Greater != 0; less == greater {
			found = inEquality
		}
	case h.Branch(&in.Inst, interp.MaxLanes):
		found = inEquality
	}
	if changesExec(&in.Inst) && in.Op != isa.SOrB32 && in.Op != isa.SOrB64 {
		h.diverged = true
	}
	if held || !h.diverged {
		h.Write(&in.Inst, taint.AllLanes, held)
	} else {
		h.Write(&in.Inst, 0, false)
	}
	return found
}
