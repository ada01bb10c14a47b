package amd64

import (
	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// The vector instructions that AVX2 and AVX-512 choose alike. AVX2 never asks for those it lacks.

// binaryOps gives the instructions of the operations that take one with two sources: on 32-bit
// elements, and on doubles.
var binaryOps = [...][2]obj.As{
	ir.Add: {x86.AVPADDD}, ir.Sub: {x86.AVPSUBD}, ir.Mul: {x86.AVPMULLD},
	ir.And: {x86.AVANDPS}, ir.Or: {x86.AVORPS}, ir.Xor: {x86.AVXORPS},
	ir.Shl: {x86.AVPSLLVD}, ir.Shr: {x86.AVPSRLVD}, ir.Sar: {x86.AVPSRAVD}, ir.Rotr: {x86.AVPRORVD},
	ir.MinS: {x86.AVPMINSD}, ir.MinU: {x86.AVPMINUD}, ir.MaxS: {x86.AVPMAXSD}, ir.MaxU: {x86.AVPMAXUD},
	ir.DotPairs: {x86.AVPMADDWD}, ir.DotBytes: {x86.AVPMADDUBSW},
	ir.FAdd:   {x86.AVADDPS, x86.AVADDPD},
	ir.FSub:   {x86.AVSUBPS, x86.AVSUBPD},
	ir.FMul:   {x86.AVMULPS, x86.AVMULPD},
	ir.FDiv:   {x86.AVDIVPS, x86.AVDIVPD},
	ir.FMin:   {x86.AVRANGEPS, x86.AVRANGEPD},
	ir.FMax:   {x86.AVRANGEPS, x86.AVRANGEPD},
	ir.FScale: {x86.AVSCALEFPS, x86.AVSCALEFPD},
}

var constantShifts = [...]obj.As{ir.Shl: x86.AVPSLLD, ir.Shr: x86.AVPSRLD, ir.Sar: x86.AVPSRAD, ir.Rotr: x86.AVPRORD}

// fusedOps is indexed by the flags of an FMA, then by Double, then by the form: 132, 213 or 231.
var fusedOps = [...][2][3]obj.As{
	0: {
		{x86.AVFMADD132PS, x86.AVFMADD213PS, x86.AVFMADD231PS},
		{x86.AVFMADD132PD, x86.AVFMADD213PD, x86.AVFMADD231PD},
	},
	ir.NegateProduct: {
		{x86.AVFNMADD132PS, x86.AVFNMADD213PS, x86.AVFNMADD231PS},
		{x86.AVFNMADD132PD, x86.AVFNMADD213PD, x86.AVFNMADD231PD},
	},
	ir.NegateAddend: {
		{x86.AVFMSUB132PS, x86.AVFMSUB213PS, x86.AVFMSUB231PS},
		{x86.AVFMSUB132PD, x86.AVFMSUB213PD, x86.AVFMSUB231PD},
	},
	ir.NegateProduct | ir.NegateAddend: {
		{x86.AVFNMSUB132PS, x86.AVFNMSUB213PS, x86.AVFNMSUB231PS},
		{x86.AVFNMSUB132PD, x86.AVFNMSUB213PD, x86.AVFNMSUB231PD},
	},
}

// floatPredicates gives VCMPPS's predicate for each isa.Cond.
var floatPredicates = [16]int64{0x0b, 0x11, 0x00, 0x12, 0x1e, 0x0c, 0x1d, 0x07, 0x03, 0x19, 0x08, 0x1a, 0x16, 0x04, 0x15, 0x0f}

// narrowLoads gives, by size, the instructions that extend with zeros and by the sign.
var narrowLoads = [...]struct{ scalar, vector [2]obj.As }{
	1: {[2]obj.As{x86.AMOVBLZX, x86.AMOVBLSX}, [2]obj.As{x86.AVPMOVZXBD, x86.AVPMOVSXBD}},
	2: {[2]obj.As{x86.AMOVWLZX, x86.AMOVWLSX}, [2]obj.As{x86.AVPMOVZXWD, x86.AVPMOVSXWD}},
}

func precision(n *ir.Node) int {
	if n.Double {
		return 1
	}
	return 0
}

// fused computes x*y + addend.
func (m *machine) fused(n *ir.Node, dst, predicate, scratch arg, x, y, addend codegen.Operand) {
	u, forms := m.unit, fusedOps[n.Imm][precision(n)]
	if u.holds(dst, y) || !u.holds(dst, x) && x.Place != codegen.Vector {
		x, y = y, x
	}
	switch {
	case u.holds(dst, addend) || !u.holds(dst, x):
		u.load(dst, addend)
		factor := u.register(x, scratch)
		m.op(forms[2], dst, predicate, factor, u.operand(y))
	case y.Place == codegen.Vector:
		m.op(forms[1], dst, predicate, u.operand(y), u.operand(addend))
	default:
		sum := u.register(addend, scratch)
		m.op(forms[0], dst, predicate, sum, u.operand(y))
	}
}
