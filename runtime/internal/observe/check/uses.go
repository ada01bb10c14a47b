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
	inInequality uses = 1 << iota
	inAddress
	decisive // it is tested for equality or for bits, or goes out of sight
)

// dependsOn reports whether what follows an access depends on its result as on a flag's. A ticket, which
// an update gives so that the wave has a slot of its own, is no flag though it is held against a bound.
func dependsOn(p *interp.Program, in *interp.Inst) bool {
	found := usesOf(p, in)
	if isTicket := kindOf(in.Op) == updates && !exchanges(in) && found&inAddress != 0; isTicket {
		return found&decisive != 0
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

// followValue takes the result of an instruction along every path. visit says whether an instruction's own
// result has something of it, and whether to go on. It reports whether it came to the end of every path.
func followValue(p *interp.Program, from *interp.Inst, visit func(*holders, *interp.Inst) (holds, goOn bool)) bool {
	budget, atStart := 1<<14, map[uint64]*holders{}
	var pending []uint64
	branch := func(last *interp.Inst, h *holders) {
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
	for branch(from, &first); len(pending) > 0; pending = pending[1:] {
		block, err := p.Block(pending[0])
		if err != nil {
			continue
		}
		h := *atStart[pending[0]]
		for i := range block.Insts {
			in := &block.Insts[i]
			holds, goOn := visit(&h, in)
			if budget--; !goOn || budget < 0 || leavesSight(in) {
				return false
			}
			h.write(in, holds)
		}
		branch(&block.Insts[len(block.Insts)-1], &h)
	}
	return true
}

func (h *holders) write(in *interp.Inst, holds bool) {
	if changesExec(&in.Inst) && in.Op != isa.SOrB32 && in.Op != isa.SOrB64 {
		h.diverged = true
	}
	if holds || !h.diverged {
		h.Write(&in.Inst, taint.AllLanes, holds)
	} else {
		h.Write(&in.Inst, 0, false)
	}
}

func isGlobal(in *interp.Inst) bool { return in.Mem.Space == isa.Global || in.Mem.Space == isa.Buffer }

func usesOf(p *interp.Program, from *interp.Inst) (found uses) {
	complete := followValue(p, from, func(h *holders, in *interp.Inst) (holds, goOn bool) {
		holds = h.Data(&in.Inst, taint.AllLanes)
		switch {
		case in.Accesses():
			if h.Address(&in.Inst, taint.AllLanes) {
				found |= inAddress
			}
			return false, !holds || isGlobal(in) && !exchanges(in)
		case holds && (in.Op == isa.VCmp || in.Op == isa.SCmp):
			found |= inInequality
			return false, (in.Cond&isa.Less != 0) != (in.Cond&isa.Greater != 0)
		}
		return holds, !h.Branch(&in.Inst, interp.MaxLanes)
	})
	if !complete {
		found |= decisive
	}
	return found
}

// storesOf returns the stores and updates of global memory that a load's value reaches, if it has no
// other effect.
func storesOf(p *interp.Program, load *interp.Inst) (stores []*interp.Inst) {
	complete := followValue(p, load, func(h *holders, in *interp.Inst) (holds, goOn bool) {
		holds = h.Data(&in.Inst, taint.AllLanes) || in.Accesses() && h.Address(&in.Inst, taint.AllLanes)
		if !holds || !in.Accesses() || kindOf(in.Op) == reads {
			return holds, !h.Branch(&in.Inst, interp.MaxLanes) && !h.Exec()
		}
		stores = append(stores, in)
		return true, isGlobal(in)
	})
	if !complete {
		return nil
	}
	return stores
}
