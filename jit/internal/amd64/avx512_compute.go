package amd64

import (
	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// binaryOps gives the instructions of the operations that take one with two sources: on 32-bit
// elements, and on doubles.
var binaryOps = [...][2]obj.As{
	ir.Add: {x86.AVPADDD}, ir.Sub: {x86.AVPSUBD}, ir.Mul: {x86.AVPMULLD},
	ir.And: {x86.AVANDPS}, ir.Or: {x86.AVORPS}, ir.Xor: {x86.AVXORPS},
	ir.Shl: {x86.AVPSLLVD}, ir.Shr: {x86.AVPSRLVD}, ir.Sar: {x86.AVPSRAVD}, ir.Rotr: {x86.AVPRORVD},
	ir.MinS: {x86.AVPMINSD}, ir.MinU: {x86.AVPMINUD}, ir.MaxS: {x86.AVPMAXSD}, ir.MaxU: {x86.AVPMAXUD},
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

// intPredicates gives VPCMPD's predicate for each relation.
var intPredicates = [...]int64{
	ir.Eq: 0, ir.Ne: 4, ir.LtS: 1, ir.GeS: 5, ir.GtS: 6, ir.LeS: 2, ir.LtU: 1, ir.GeU: 5, ir.GtU: 6, ir.LeU: 2,
}

var maskOps = [...]obj.As{ir.MaskAnd: x86.AKANDW, ir.MaskOr: x86.AKORW, ir.MaskXor: x86.AKXORW}

func precision(n *ir.Node) int {
	if n.Double {
		return 1
	}
	return 0
}

func (m avx512) Vector(n *ir.Node, dsts, args []codegen.Operand) {
	switch {
	case n.Memory != nil:
		m.access(n, dsts, args)
	case n.Op == ir.PutWaveRow:
		m.Move(codegen.Operand{Place: codegen.WaveRow, Offset: int32(n.Imm)}, args[0])
	case n.Op == ir.PutFrameRow:
		m.Move(codegen.Operand{Place: codegen.FrameRow, Offset: int32(n.Imm)}, args[0])
	case n.Op == ir.Ballot:
		m.maskBits(rax, args[0])
		m.addToBallot(dsts[0])
	case n.Type == ir.Mask:
		m.mask(n, kreg(dsts[0]), args)
	default:
		m.compute(n, zmm(dsts[0].Reg), args)
	}
}

func (m avx512) mask(n *ir.Node, dst arg, args []codegen.Operand) {
	switch n.Op {
	case ir.ToMask:
		m.op(x86.AKMOVW, dst, m.sliceOfBits(args[0]))
	case ir.MaskNot:
		m.op(x86.AKNOTW, dst, kreg(args[0]))
	case ir.Cmp:
		x := m.register(args[0], z31)
		m.op(sized(n.Cond.Signed(), x86.AVPCMPUD, x86.AVPCMPD), dst, x, m.operand(args[1]), imm(intPredicates[n.Cond]))
	case ir.FCmp:
		m.compareFloats(n, dst, args)
	default:
		m.op(maskOps[n.Op], dst, kreg(args[0]), kreg(args[1]))
	}
}

func (m avx512) compareFloats(n *ir.Node, dst arg, args []codegen.Operand) {
	x := m.register(args[0], z31)
	m.op(sized(n.Double, x86.AVCMPPS, x86.AVCMPPD), dst, x, m.operand(args[1]), imm(floatPredicates[n.Imm]))
}

func (m avx512) compute(n *ir.Node, dst arg, args []codegen.Operand) {
	var predicate arg
	if last := len(args) - 1; last > 0 && args[last].Place == codegen.Mask {
		predicate, args = kreg(args[last]), args[:last]
		predicate.zeroing = true
	}
	switch n.Op {
	case ir.Copy:
		m.load(dst, args[0])
	case ir.Select:
		no := m.register(args[2], z31)
		m.op(x86.AVPBLENDMD, dst, kreg(args[0]), no, m.operand(args[1]))
	case ir.Ternary:
		m.ternary(uint8(n.Imm), dst, args)
	case ir.Permute:
		m.permute(n, dst, args[0], args[1])
	case ir.MulHiS, ir.MulHiU:
		m.multiplyHigh(sized(n.Op == ir.MulHiS, x86.AVPMULUDQ, x86.AVPMULDQ), dst, args[0], args[1])
	case ir.FMA:
		m.fused(fusedOps[n.Imm][precision(n)], dst, predicate, args[0], args[1], args[2])
	case ir.FCmp:
		m.compareFloats(n, k1, args)
		m.op(x86.AVPMOVM2Q, dst, k1)
	default:
		if len(args) == 1 {
			m.unary(n, dst, predicate, args[0])
		} else {
			m.binary(n, dst, predicate, args[0], args[1])
		}
	}
}

func (m avx512) binary(n *ir.Node, dst, predicate arg, x, y codegen.Operand) {
	if n.Op >= ir.Shl && n.Op <= ir.Rotr && y.Place == codegen.Immediate {
		m.op(constantShifts[n.Op], dst, m.operand(x), imm(int64(y.Imm)))
		return
	}
	if n.Op.Commutative() && x.Place != codegen.Vector {
		x, y = y, x
	}
	left := m.register(x, z31)
	var control arg
	if n.Op == ir.FMin || n.Op == ir.FMax {
		const signOfResult = 4
		control = imm(signOfResult | int64(n.Op-ir.FMin))
	}
	m.op(binaryOps[n.Op][precision(n)], dst, predicate, left, m.operand(y), control)
}

func (m avx512) unary(n *ir.Node, dst, predicate arg, x codegen.Operand) {
	const (
		quietly     = 8 // no precision exception
		halfToOne   = 2 // VGETMANT's interval
		nearestEven = 0
	)
	switch n.Op {
	case ir.Clz:
		m.op(x86.AVPLZCNTD, dst, m.operand(x))
	case ir.FSqrt:
		m.op(sized(n.Double, x86.AVSQRTPS, x86.AVSQRTPD), dst, predicate, m.operand(x))
	case ir.FRound:
		m.op(sized(n.Double, x86.AVRNDSCALEPS, x86.AVRNDSCALEPD), dst, m.operand(x), imm(int64(n.Imm|quietly)))
	case ir.FExponent:
		m.op(sized(n.Double, x86.AVGETEXPPS, x86.AVGETEXPPD), dst, m.operand(x))
	case ir.FMantissa:
		m.op(sized(n.Double, x86.AVGETMANTPS, x86.AVGETMANTPD), dst, m.operand(x), imm(halfToOne))
	case ir.I32ToF32:
		m.op(x86.AVCVTDQ2PS, dst, m.operand(x))
	case ir.F32ToI32:
		m.op(x86.AVCVTTPS2DQ, dst, m.operand(x))
	case ir.F16ToF32:
		m.op(x86.AVPMOVDW, ymmOf(z31), m.register(x, z31))
		m.op(x86.AVCVTPH2PS, dst, ymmOf(z31))
	case ir.F32ToF16:
		m.op(x86.AVCVTPS2PH, ymmOf(z31), m.register(x, z31), imm(nearestEven))
		m.op(x86.AVPMOVZXWD, dst, ymmOf(z31))
	case ir.I32ToF64:
		m.op(x86.AVCVTDQ2PD, dst, ymmOf(m.register(x, z31)))
	case ir.F32ToF64:
		m.op(x86.AVCVTPS2PD, dst, ymmOf(m.register(x, z31)))
	case ir.F64ToI32:
		m.op(x86.AVCVTTPD2DQ, ymmOf(dst), m.register(x, z31))
	case ir.F64ToF32:
		m.op(x86.AVCVTPD2PS, ymmOf(dst), m.register(x, z31))
	default:
		m.fail("no vector %v", n.Op)
	}
}

func (m avx512) holds(dst arg, o codegen.Operand) bool {
	return o.Place == codegen.Vector && zmm(o.Reg) == dst
}

// fused computes x*y + addend.
func (m avx512) fused(forms [3]obj.As, dst, predicate arg, x, y, addend codegen.Operand) {
	if m.holds(dst, y) || !m.holds(dst, x) && x.Place != codegen.Vector {
		x, y = y, x
	}
	switch {
	case m.holds(dst, addend) || !m.holds(dst, x):
		m.load(dst, addend)
		factor := m.register(x, z31)
		m.op(forms[2], dst, predicate, factor, m.operand(y))
	case y.Place == codegen.Vector:
		m.op(forms[1], dst, predicate, zmm(y.Reg), m.operand(addend))
	default:
		sum := m.register(addend, z31)
		m.op(forms[0], dst, predicate, sum, m.operand(y))
	}
}

func (m avx512) ternary(table uint8, dst arg, operands []codegen.Operand) {
	args := [3]codegen.Operand(operands)
	exchange := func(i, j int) {
		args[i], args[j] = args[j], args[i]
		old := table
		table = 0
		for row := range 8 {
			differ := (row>>(2-i) ^ row>>(2-j)) & 1
			table |= old >> (row ^ differ<<(2-i) ^ differ<<(2-j)) & 1 << row
		}
	}
	for i := 1; i < 3; i++ {
		if m.holds(dst, args[i]) && !m.holds(dst, args[0]) {
			exchange(0, i)
		}
	}
	if args[1].Place != codegen.Vector {
		exchange(1, 2)
	}
	m.load(dst, args[0])
	second := m.register(args[1], z31)
	m.op(x86.AVPTERNLOGD, dst, second, m.operand(args[2]), imm(int64(table)))
}

func (m avx512) permute(n *ir.Node, dst arg, x, y codegen.Operand) {
	var indices [16]uint32
	swap := m.holds(dst, y) && !m.holds(dst, x)
	for i, lane := range n.Lanes {
		if indices[i] = uint32(lane) & 31; swap {
			indices[i] ^= 16
		}
	}
	if swap {
		x, y = y, x
	}
	table := inFrame(m.layout.Constant(indices[:]...))
	switch {
	case n.Args[0] == n.Args[1]:
		m.op(x86.AVMOVUPS, z31, table)
		m.op(x86.AVPERMD, dst, z31, m.operand(x))
	case m.holds(dst, x):
		m.op(x86.AVMOVUPS, z31, table)
		m.op(x86.AVPERMT2D, dst, z31, m.operand(y))
	default:
		m.op(x86.AVMOVUPS, dst, table)
		first := m.register(x, z31)
		m.op(x86.AVPERMI2D, dst, first, m.operand(y))
	}
}

func (m avx512) multiplyHigh(multiply obj.As, dst arg, x, y codegen.Operand) {
	const oddToEven = 0xf5
	left, right := m.register(x, z31), m.register(y, z30)
	m.op(multiply, z29, left, right)
	m.op(x86.AVPSHUFD, z31, left, imm(oddToEven))
	m.op(x86.AVPSHUFD, z30, right, imm(oddToEven))
	m.op(multiply, dst, z31, z30)
	m.op(x86.AKMOVW, k1, inFrame(m.layout.Constant(0x5555)))
	m.op(x86.AVPSHUFD, dst, k1, z29, imm(oddToEven))
}
