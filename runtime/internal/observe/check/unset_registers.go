package check

import (
	"regexp"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// unset is the lanes in which a value is sure to be unset, and a load that it came from. A scalar has
// all lanes or none, unless it is a lane mask.
type unset struct {
	lanes uint64
	load  *interp.Inst
}

func (u unset) or(v unset) unset {
	if u.lanes == 0 {
		return v
	}
	return unset{u.lanes | v.lanes, u.load}
}

func (u unset) in(lanes uint64) unset { return unset{u.lanes & lanes, u.load} }

// unsetRegisters follows unset values through a wave's registers. It knows no values, and so not what a
// select or a mask throws away. Where package taint errs toward dependence, this errs the other way.
type unsetRegisters struct {
	count  int // of those that have any unset lane
	vector [isa.VectorRegs]unset
	scalar [isa.ScalarRegs]unset
	scc    unset
}

func opsNamed(pattern string) (set [isa.NumOps]bool) {
	name := regexp.MustCompile(pattern)
	for op := range set {
		set[op] = name.MatchString(isa.Op(op).String())
	}
	return set
}

// One unset source spoils the result of arithmetic. Other operations may mask it, and some reach other
// lanes or registers.
var (
	arithmetic = opsNamed(`^V(Add|Sub|Xor|Cmp$|LshlAdd)|^V(Pk)?(Add|Sub|Mul|Ma[dx]|Min|Fma|Div|Ldexp)\w*F(16|32|64)$|^S(Add|Sub|Cmp$)`)
	reaching   = opsNamed(`lane|Movrel|Swap|GprIdx`)
)

func (r *unsetRegisters) register(op *isa.Operand, dword uint8) *unset {
	if op.Kind == isa.Vector {
		return &r.vector[op.Reg+uint16(dword)]
	}
	return &r.scalar[op.Reg+uint16(dword)]
}

func isRegister(op *isa.Operand) bool { return op.Kind == isa.Vector || op.Kind == isa.Scalar }

// operand returns the lanes in which all its dwords are unset.
func (r *unsetRegisters) operand(op *isa.Operand) (u unset) {
	if isRegister(op) {
		u = *r.register(op, 0)
		for k := uint8(1); k < op.Dwords && u.lanes != 0; k++ {
			u.lanes &= r.register(op, k).lanes
		}
	}
	return u
}

func (r *unsetRegisters) assign(to *unset, value unset, lanes uint64) {
	if to.lanes != 0 {
		r.count--
	}
	if *to = value.in(lanes).or(to.in(^lanes)); to.lanes != 0 {
		r.count++
	}
}

func (r *unsetRegisters) write(op *isa.Operand, value unset, exec uint64) {
	if op.Kind == isa.Scalar {
		exec = allLanes
	}
	for k := uint8(0); k < op.Dwords && isRegister(op); k++ {
		r.assign(r.register(op, k), value, exec)
	}
}

// result returns where that of an operation which treats each lane alike is unset.
func (r *unsetRegisters) result(in *isa.Inst) (u unset) {
	switch {
	case in.DPP.Enabled || in.Dst.Part != isa.Whole && in.Dst.Fill == isa.FillKeep:
		return u
	case in.Op == isa.VCndmaskB32:
		return r.operand(&in.Src[0]).in(r.operand(&in.Src[1]).lanes).or(r.operand(&in.Src[2]))
	case in.Op == isa.SCselectB32 || in.Op == isa.SCselectB64:
		return r.scc
	}
	all := allLanes
	for i := range in.Src {
		op := &in.Src[i]
		if isRegister(op) && (op.Kind != isa.Scalar || op.Reg != isa.EXEC) {
			source := r.operand(op)
			u, all = u.or(source), all&source.lanes
		}
	}
	if arithmetic[in.Op] {
		return u
	}
	return u.in(all)
}

func savesExec(op isa.Op) bool {
	return op >= isa.SAndSaveexecB64 && op <= isa.SAndn2WrexecB64 || op >= isa.SAndSaveexecB32 && op <= isa.SAndn2WrexecB32
}

func changesExec(in *isa.Inst) bool {
	return in.SetsExec || savesExec(in.Op) || in.Dst.Kind == isa.Scalar && in.Dst.Reg == isa.EXEC
}

// step follows an instruction. It returns the unset lanes that decide where the wave or its lanes go.
func (r *unsetRegisters) step(in *isa.Inst, exec uint64) (decides unset) {
	var result unset
	switch class := in.Class(); {
	case in.Op == isa.VDual:
		x, y := in.Dual()
		first, other := r.result(&x), r.result(&y)
		r.write(&x.Dst, first, exec)
		r.write(&y.Dst, other, exec)
		return decides
	case in.Op == isa.SCbranchScc0 || in.Op == isa.SCbranchScc1:
		return r.scc.in(1)
	case in.Op == isa.SCbranchVccz || in.Op == isa.SCbranchVccnz:
		return r.scalar[isa.VCC].in(exec)
	case in.Op == isa.VReadfirstlaneB32:
		if source := r.operand(&in.Src[0]); source.lanes&exec&-exec != 0 {
			result = unset{allLanes, source.load}
		}
	case in.Op == isa.VReadlaneB32:
	case in.Op == isa.VWritelaneB32 || class == isa.ClassMatrix:
		exec = allLanes
	case reaching[in.Op]:
		*r = unsetRegisters{}
	case class == isa.ClassScalarALU:
		result = r.result(in)
		if in.Op != isa.SCmp {
			r.assign(&r.scc, unset{}, allLanes)
		} else if result.lanes == allLanes || result.lanes == 0 {
			r.assign(&r.scc, result, allLanes)
		}
	case class >= isa.ClassVectorALU && class <= isa.ClassF64:
		result = r.result(in).in(exec)
	}
	if changesExec(in) {
		decides, result = result.in(exec), unset{}
	}
	r.write(&in.Dst, result, exec)
	r.write(&in.Carry, unset{}, exec)
	return decides
}
