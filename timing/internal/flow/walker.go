package flow

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// source is a set of the things that a value may come from. The registers that a wave starts with have none.
type source uint64

const (
	race     source = 1 << iota // see Races
	data                        // memory other than the arguments
	computed                    // it is no plain copy of a first register
	firstArgument

	argumentBits = 29
	anyArgument  = (1<<argumentBits - 1) * firstArgument
	anyContents  = anyArgument << argumentBits
	unknown      = data | computed | anyArgument | anyContents
)

// contents returns the sources of what is loaded from an address. It has a bit of its own for each argument
// that the address comes from.
func contents(address source) source { return address | data | address&anyArgument<<argumentBits }

// argument returns the bit that the dword at an offset of the arguments shares with a few others.
func argument(offset int) source { return firstArgument << (uint(offset) / 4 % argumentBits) }

// registers holds the sources of the scalar registers, of what follows here, and of the vector registers.
type registers []source

const (
	scc     = isa.ScalarRegs + iota
	stored  // LDS and scratch
	control // the branch that led here
	firstVector
)

// newRegisters has room for all that some blocks write.
func newRegisters(blocks []*block) registers {
	vectors := 0
	for _, b := range blocks {
		for i := range b.insts {
			switch in := &b.insts[i]; {
			case in.Op == isa.VDual:
				vectors = max(vectors, isa.AGPR0)
			case in.Dst.Kind == isa.Vector:
				vectors = max(vectors, int(in.Dst.Reg)+int(in.Dst.Dwords))
			}
		}
	}
	return make(registers, firstVector+vectors)
}

// merge adds other to r, and reports whether that was news.
func (r registers) merge(other registers) bool {
	var news source
	for i, s := range other {
		news |= s &^ r[i]
		r[i] |= s
	}
	return news != 0
}

func (r registers) of(op *isa.Operand) registers {
	first, count := int(op.Reg), int(op.Dwords)
	switch op.Kind {
	case isa.Scalar:
	case isa.Vector:
		first += firstVector
	case isa.SCC:
		first, count = scc, 1
	case isa.VCCZ:
		first, count = isa.VCC, 1
	case isa.EXECZ:
		first, count = isa.EXEC, 1
	default:
		return nil
	}
	return r[min(first, len(r)):min(first+count, len(r))]
}

func (r registers) read(ops ...*isa.Operand) (all source) {
	for _, op := range ops {
		for _, s := range r.of(op) {
			all |= s
		}
	}
	return all
}

// walker carries sources through a block.
type walker struct {
	registers
	steering source
	loads    map[uint64]source // by PC

	// masked is the registers as they were when EXEC last changed within the block. Lanes that it turned
	// off still hold those values. Across blocks, the branch that skips masked code does the same.
	masked   registers
	isMasked bool
}

func (w *walker) walk(b *block) {
	w.registers, w.isMasked = append(w.registers[:0], b.entry...), false
	for i := range b.insts {
		switch in := &b.insts[i]; {
		case in.Op.Flow() != isa.FlowNone:
			b.branch = w.transfer(&in.Inst)
			w.steering |= b.branch
			w.write(&in.Dst, computed, false) // where a call returns to
		case in.Op == isa.VDual:
			x, y := in.Dual()
			second := w.operands(&y)
			w.compute(&x)
			w.write(&y.Dst, second|w.registers[isa.EXEC], false)
		case in.Accesses():
			w.access(in)
		case Races(in):
			w.write(&in.Dst, race|data, false)
		default:
			w.compute(&in.Inst)
		}
	}
	if w.isMasked && !branchesOnExec(b.last()) {
		w.unmask()
	}
}

func branchesOnExec(in *interp.Inst) bool {
	return in.Op == isa.SCbranchExecz || in.Op == isa.SCbranchExecnz
}

// transfer returns the sources of a branch's condition.
func (w *walker) transfer(in *isa.Inst) source {
	switch in.Op {
	case isa.SCbranchScc0, isa.SCbranchScc1:
		return w.registers[scc]
	case isa.SCbranchVccz, isa.SCbranchVccnz:
		return w.registers[isa.VCC]
	case isa.SCbranchExecz, isa.SCbranchExecnz:
		return w.registers[isa.EXEC]
	default:
		return w.read(&in.Src[0])
	}
}

func (w *walker) operands(in *isa.Inst) source {
	return w.read(&in.Src[0], &in.Src[1], &in.Src[2], &in.Src[3], &in.Src[4])
}

func isExec(op *isa.Operand) bool { return op.Kind == isa.Scalar && op.Reg&^1 == isa.EXEC }

func (w *walker) write(op *isa.Operand, s source, partly bool) {
	if isExec(op) {
		w.setExec(s, false)
		return
	}
	s |= w.registers[control]
	written := w.of(op)
	for i := range written {
		if !partly && op.Fill != isa.FillKeep {
			written[i] = 0
		}
		written[i] |= s
	}
}

func (w *walker) setExec(s source, restores bool) {
	if w.isMasked {
		w.unmask()
	}
	if w.isMasked = !restores; w.isMasked {
		w.masked = append(w.masked[:0], w.registers[firstVector:]...)
	}
	w.registers[isa.EXEC], w.registers[isa.EXEC+1] = s, s
	w.steering |= s
}

func (w *walker) unmask() { w.registers[firstVector:].merge(w.masked) }

func (w *walker) access(in *interp.Inst) {
	m, r := &in.Mem, w.registers
	address := w.read(&m.Addr, &m.Index, &m.Base, &m.SOffset)
	w.steering |= address
	value := contents(address)
	w.loads[in.PC] = value
	if in.Class() != isa.ClassScalarMemory {
		value |= r[isa.EXEC]
	}
	switch local := m.Space == isa.LDS || m.Space == isa.Private; {
	case Races(in):
		value |= race
	case local && in.Op == isa.Load:
		value = address | r[stored] | r[isa.EXEC] | computed
	case local || m.Space == isa.Flat && address&^computed != 0:
		value |= r[stored]
	case in.Op != isa.Load || address&^computed != 0 || m.Space == isa.Buffer || m.Space == isa.ConstantDesc:
	case address == 0 && m.Space == isa.Constant && m.SOffset.Kind == isa.None:
		delete(w.loads, in.PC)
		for i := range w.of(&in.Dst) {
			w.of(&in.Dst)[i] = argument(int(m.Offset) + 4*i)
		}
		return
	default: // no other pointer comes from the first registers alone
		delete(w.loads, in.PC)
		value = anyArgument
	}
	switch {
	case in.Op == isa.LoadToLDS:
		r[stored] |= value
		w.steering |= r[isa.M0]
	case in.Op != isa.Load && (m.Space == isa.LDS || m.Space == isa.Private || m.Space == isa.Flat):
		r[stored] |= w.operands(&in.Inst) | address | r[isa.EXEC]
	}
	w.write(&in.Dst, value, false)
}

func (w *walker) compute(in *isa.Inst) {
	r, s, partly := w.registers, w.operands(in), in.DPP.Enabled
	if in.Op != isa.SMovB32 && in.Op != isa.SMovB64 || in.Src[0].Kind == isa.Const {
		s |= computed
	}
	switch in.Op {
	case isa.SGetpcB64: // it leads to variables, as a pointer among the arguments does
		s = anyArgument
	case isa.SAddcU32, isa.SSubbU32, isa.SCselectB32, isa.SCselectB64:
		s |= r[scc]
	case isa.SCmovB32, isa.SCmovB64:
		s, partly = s|r[scc], true
	case isa.VDivFmasF32, isa.VDivFmasF64:
		s |= r[isa.VCC]
	case isa.VWritelaneB32, isa.SBitset0B32, isa.SBitset0B64, isa.SBitset1B32, isa.SBitset1B64, isa.VCvtPkaccumU8F32,
		isa.VPermlane16B32, isa.VPermlanex16B32, isa.VPermlane16VarB32, isa.VPermlanex16VarB32, isa.VSmfmac, isa.VSwmmac:
		partly = true
	case isa.VSwapB32, isa.VSwapB16, isa.VPermlane16SwapB32, isa.VPermlane32SwapB32:
		s |= w.read(&in.Dst)
		w.write(&in.Src[0], s, true)
	case isa.SMovrelsB32, isa.SMovrelsB64, isa.SMovreldB32, isa.SMovreldB64, isa.SMovrelsd2B32, isa.VMovrelsB32,
		isa.VMovreldB32, isa.VMovrelsdB32, isa.VMovrelsd2B32, isa.VSwaprelB32, isa.SSetGprIdxOn, isa.SSetvskip:
		w.steering |= unknown // which registers they move is not known
	default:
		if w.changeExec(in, s) {
			return
		}
	}
	switch {
	case in.Class() != isa.ClassScalarALU:
		s |= r[isa.EXEC]
	case surelySetsSCC(in.Op):
		r[scc] = s
	case in.Op != isa.SMovB32 && in.Op != isa.SMovB64:
		r[scc] |= s
	}
	w.write(&in.Dst, s, partly)
	w.write(&in.Carry, s, false)
	if in.SetsExec {
		w.setExec(s, false)
	}
}

// changeExec handles the instructions with which compilers enter and leave divergent code. Leaving it
// brings back the earlier mask, whatever the condition was.
func (w *walker) changeExec(in *isa.Inst, operands source) bool {
	exec := w.registers[isa.EXEC]
	switch op := in.Op; {
	case op == isa.SOrSaveexecB64 || op == isa.SOrSaveexecB32 || op == isa.SAndn2SaveexecB64 || op == isa.SAndn2SaveexecB32: // else
		if in.Src[0].Kind == isa.Const {
			w.write(&in.Dst, exec, false)
		} else {
			w.write(&in.Dst, operands, false)
		}
		w.setExec(exec|operands, false)
	case op >= isa.SAndSaveexecB64 && op <= isa.SAndn2WrexecB64, op >= isa.SAndSaveexecB32 && op <= isa.SAndn2WrexecB32: // if
		w.write(&in.Dst, exec, false)
		w.setExec(exec|operands, false)
	case (op == isa.SXorB64 || op == isa.SXorB32) && isExec(&in.Src[0]) && in.Src[1].Kind == isa.Scalar && !isExec(&in.Dst): // for the else
		w.write(&in.Dst, w.read(&in.Src[1]), false)
	case (op == isa.SOrB64 || op == isa.SOrB32) && isExec(&in.Dst) && isExec(&in.Src[0]): // end
		w.setExec(w.read(&in.Src[1]), true)
	default:
		return false
	}
	w.registers[scc] = exec | operands
	return true
}

func surelySetsSCC(op isa.Op) bool {
	switch op {
	case isa.SCmp, isa.SBitcmp0B32, isa.SBitcmp1B32, isa.SBitcmp0B64, isa.SBitcmp1B64, isa.SAddU32, isa.SSubU32,
		isa.SAddI32, isa.SSubI32, isa.SAddcU32, isa.SSubbU32, isa.SAndB32, isa.SAndB64, isa.SOrB32, isa.SOrB64:
		return true
	default:
		return false
	}
}
