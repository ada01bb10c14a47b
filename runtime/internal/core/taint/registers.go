// Package taint follows which of a wave's registers depend on some values, without knowing any value.
// It may take a register to depend on them that does not.
package taint

import (
	"regexp"

	"github.com/wavejit/wavejit/isa"
)

// AllLanes is the mask of every lane.
const AllLanes = ^uint64(0)

// Registers says which registers are tainted. In the zero value none is.
type Registers struct {
	Scalar [isa.ScalarRegs]bool
	SCC    bool
	Vector [isa.VectorRegs]uint64 // a mask of lanes

	indexing bool // s_set_gpr_idx_on has made every vector operand relative
}

// The operations that reach other lanes, and those that reach registers which they do not name.
var crossesLanes, isRelative = opsNamed(`lane|[Pp]ermute|Swizzle|Tr$`), opsNamed(`Movrel|Swaprel`)

func opsNamed(pattern string) (set [isa.NumOps]bool) {
	name := regexp.MustCompile(pattern)
	for op := range set {
		set[op] = name.MatchString(isa.Op(op).String())
	}
	return set
}

func between(op, first, last isa.Op) bool { return op >= first && op <= last }

func savesExec(op isa.Op) bool {
	return between(op, isa.SAndSaveexecB64, isa.SAndn2WrexecB64) || between(op, isa.SAndSaveexecB32, isa.SAndn2WrexecB32)
}

// Exec reports whether the EXEC mask is tainted.
func (r *Registers) Exec() bool { return r.Scalar[isa.EXEC] || r.Scalar[isa.EXEC+1] }

// SetExec taints the EXEC mask, or clears it.
func (r *Registers) SetExec(tainted bool) {
	r.Scalar[isa.EXEC], r.Scalar[isa.EXEC+1] = tainted, tainted
}

// Relative reports whether an instruction may reach registers that it does not name.
func (r *Registers) Relative(in *isa.Inst) bool { return isRelative[in.Op] || r.indexing }

func (r *Registers) vcc(lanes int) bool {
	return r.Scalar[isa.VCC] || lanes > 32 && r.Scalar[isa.VCC+1]
}

func (r *Registers) operand(op *isa.Operand, lanes uint64) bool {
	for reg := op.Reg; reg < op.Reg+uint16(op.Dwords); reg++ {
		if op.Kind == isa.Scalar && r.Scalar[reg] || op.Kind == isa.Vector && r.Vector[reg]&lanes != 0 {
			return true
		}
	}
	return op.Kind == isa.SCC && r.SCC || op.Kind == isa.VCCZ && r.vcc(64) || op.Kind == isa.EXECZ && r.Exec()
}

// Address reports whether the addresses of some lanes of an access are tainted.
func (r *Registers) Address(in *isa.Inst, lanes uint64) bool {
	m := &in.Mem
	if crossesLanes[in.Op] {
		lanes = AllLanes
	}
	return r.operand(&m.Addr, lanes) || r.operand(&m.Index, lanes) || r.operand(&m.Base, lanes) || r.operand(&m.SOffset, lanes)
}

// Data reports whether any source of an instruction is tainted, but for its address and its write mask.
func (r *Registers) Data(in *isa.Inst, lanes uint64) bool {
	switch op := in.Op; {
	case op == isa.VDual:
		x, y := in.Dual()
		return r.Data(&x, lanes) || r.Data(&y, lanes)
	case r.Relative(in):
		return r.Scalar != [isa.ScalarRegs]bool{} || r.Vector != [isa.VectorRegs]uint64{}
	case savesExec(op) && r.Exec():
		return true
	case op == isa.SAddcU32, op == isa.SSubbU32, op == isa.SCselectB32, op == isa.SCselectB64, op == isa.SCmovB32, op == isa.SCmovB64:
		if r.SCC {
			return true
		}
	case crossesLanes[op], in.DPP.Enabled, in.Matrix.M != 0:
		lanes = AllLanes
	}
	for i := range in.Src {
		if r.operand(&in.Src[i], lanes) {
			return true
		}
	}
	return false
}

// Branch reports whether it is tainted where a wave of that size goes after an instruction.
func (r *Registers) Branch(in *isa.Inst, waveSize int) bool {
	switch in.Op {
	case isa.SCbranchScc0, isa.SCbranchScc1:
		return r.SCC
	case isa.SCbranchVccz, isa.SCbranchVccnz:
		return r.vcc(waveSize)
	case isa.SCbranchExecz, isa.SCbranchExecnz:
		return r.Exec()
	}
	return in.Op.Flow() != isa.FlowNone && r.Data(in, AllLanes)
}

// Write taints or clears all that an instruction writes in some lanes.
func (r *Registers) Write(in *isa.Inst, lanes uint64, tainted bool) {
	op := in.Op
	switch {
	case op == isa.VDual:
		x, y := in.Dual()
		r.Write(&x, lanes, tainted)
		r.Write(&y, lanes, tainted)
		return
	case op == isa.SSetGprIdxOn, op == isa.SSetGprIdxOff:
		r.indexing = op == isa.SSetGprIdxOn
	case r.Relative(in) && tainted:
		for reg := range r.Vector {
			r.Vector[reg] |= lanes
		}
	case r.Relative(in):
		return
	case savesExec(op):
		r.SetExec(tainted)
	case in.SetsExec:
		r.SetExec(tainted || r.Exec())
	}
	if in.Matrix.M != 0 || op == isa.VWritelaneB32 {
		lanes = AllLanes
	}
	keepsSome := in.Dst.Part != isa.Whole || in.DPP.Enabled || op == isa.VWritelaneB32 ||
		op == isa.SCmovB32 || op == isa.SCmovB64 || between(op, isa.SBitset0B32, isa.SBitset1B64)
	if tainted || !keepsSome {
		r.set(&in.Dst, lanes, tainted)
	}
	r.set(&in.Carry, lanes, tainted)
	if in.Class() == isa.ClassScalarALU {
		r.writeSCC(op, tainted)
	}
}

func (r *Registers) set(op *isa.Operand, lanes uint64, tainted bool) {
	for reg := op.Reg; reg < op.Reg+uint16(op.Dwords); reg++ {
		switch {
		case op.Kind == isa.Scalar && reg == isa.EXEC:
			r.SetExec(tainted)
		case op.Kind == isa.Scalar:
			r.Scalar[reg] = tainted
		case op.Kind == isa.Vector && tainted:
			r.Vector[reg] |= lanes
		case op.Kind == isa.Vector:
			r.Vector[reg] &^= lanes
		}
	}
}

// writeSCC knows the common operations that set SCC and that keep it. Any other may do either.
func (r *Registers) writeSCC(op isa.Op, tainted bool) {
	switch {
	case between(op, isa.SAddU32, isa.SMaxU32), between(op, isa.SAndB32, isa.SAshrI64), between(op, isa.SCmp, isa.SBitcmp1B64), savesExec(op):
		r.SCC = tainted
	case between(op, isa.SMovB32, isa.SCmovB64), op == isa.SCselectB32, op == isa.SCselectB64, op == isa.SMulI32, op == isa.SAddU64:
	default:
		r.SCC = r.SCC || tainted
	}
}

// Add taints all that other has tainted, and reports whether that is anything new.
func (r *Registers) Add(other *Registers) (grew bool) {
	before := *r
	r.SCC = r.SCC || other.SCC
	for reg, tainted := range other.Scalar {
		r.Scalar[reg] = r.Scalar[reg] || tainted
	}
	for reg, lanes := range other.Vector {
		r.Vector[reg] |= lanes
	}
	return *r != before
}
