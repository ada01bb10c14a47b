package amd64

import (
	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// intPredicates gives VPCMPD's predicate for each relation.
var intPredicates = [...]int64{
	ir.Eq: 0, ir.Ne: 4, ir.LtS: 1, ir.GeS: 5, ir.GtS: 6, ir.LeS: 2, ir.LtU: 1, ir.GeU: 5, ir.GtU: 6, ir.LeU: 2,
}

var maskOps = [...]obj.As{ir.MaskAnd: x86.AKANDW, ir.MaskOr: x86.AKORW, ir.MaskXor: x86.AKXORW}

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
	var within arg
	if len(args) == 3 {
		within = kreg(args[2])
	}
	switch n.Op {
	case ir.Test:
		x := m.register(args[0], z31)
		m.op(sized(n.Cond == ir.Ne, x86.AVPTESTNMD, x86.AVPTESTMD), dst, within, x, m.operand(args[1]))
	case ir.ToMask:
		m.op(x86.AKMOVW, dst, m.sliceOfBits(args[0]))
	case ir.MaskNot:
		m.op(x86.AKNOTW, dst, kreg(args[0]))
	case ir.Cmp:
		x := m.register(args[0], z31)
		m.op(sized(n.Cond.Signed(), x86.AVPCMPUD, x86.AVPCMPD), dst, within, x, m.operand(args[1]), imm(intPredicates[n.Cond]))
	case ir.FCmp:
		m.compareFloats(n, dst, within, args)
	default:
		m.op(maskOps[n.Op], dst, kreg(args[0]), kreg(args[1]))
	}
}

func (m avx512) compareFloats(n *ir.Node, dst, within arg, args []codegen.Operand) {
	x := m.register(args[0], z31)
	m.op(sized(n.Double, x86.AVCMPPS, x86.AVCMPPD), dst, within, x, m.operand(args[1]), imm(floatPredicates[n.Imm]))
}

func (m avx512) compute(n *ir.Node, dst arg, args []codegen.Operand) {
	var predicate arg
	if last := len(args) - 1; n.Merges {
		m.load(dst, args[last]) // the allocator gives no other source's register
		predicate = kreg(args[last-1])
		args = args[:last-1]
	} else if last > 0 && args[last].Place == codegen.Mask {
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
	case ir.DotPairs, ir.DotBytes: // instructions on words and bytes cannot broadcast
		left, right := m.register(args[0], z31), m.register(args[1], z30)
		m.op(binaryOps[n.Op][0], dst, left, right)
	case ir.AddPairs, ir.AddBytes:
		m.addDots(sized(n.Op == ir.AddBytes, x86.AVPDPWSSD, x86.AVPDPBUSD), dst, args)
	case ir.FMA:
		m.fused(n, dst, predicate, z31, args[0], args[1], args[2])
	case ir.FCmp:
		m.compareFloats(n, k1, arg{}, args)
		m.op(x86.AVPMOVM2Q, dst, k1)
	default:
		if len(args) == 1 {
			m.unary(n, dst, predicate, args[0])
		} else {
			m.binary(n, dst, predicate, args[0], args[1])
		}
	}
}

func (m avx512) addDots(as obj.As, dst arg, args []codegen.Operand) {
	sum := dst
	if !m.holds(dst, args[2]) && (m.holds(dst, args[0]) || m.holds(dst, args[1])) {
		sum = z30
	}
	m.load(sum, args[2])
	left := m.register(args[0], z31)
	m.op(as, sum, left, m.operand(args[1]))
	if sum != dst {
		m.op(x86.AVMOVUPS, dst, sum)
	}
}

func (m avx512) binary(n *ir.Node, dst, predicate arg, x, y codegen.Operand) {
	if n.Op >= ir.Shl && n.Op <= ir.Rotr && y.Place == codegen.Immediate {
		m.op(constantShifts[n.Op], dst, predicate, m.operand(x), imm(int64(y.Imm)))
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
	case ir.SarHalves:
		m.op(x86.AVPSRAW, dst, m.register(x, z31), imm(int64(n.Imm)))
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
	if m.permuteInQuads(n, dst, x, y) {
		return
	}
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

// quadMerges are those of ir.Builder.Records and Fields, which need no table.
var quadMerges = []struct {
	as      obj.As
	control arg
	order   []int
}{
	{x86.AVUNPCKLPS, arg{}, []int{0, 4, 1, 5}}, {x86.AVUNPCKHPS, arg{}, []int{2, 6, 3, 7}},
	{x86.AVSHUFPS, imm(0x44), []int{0, 1, 4, 5}}, {x86.AVSHUFPS, imm(0xee), []int{2, 3, 6, 7}},
	{x86.AVSHUFPS, imm(0x88), []int{0, 2, 4, 6}}, {x86.AVSHUFPS, imm(0xdd), []int{1, 3, 5, 7}},
}

func (m avx512) permuteInQuads(n *ir.Node, dst arg, x, y codegen.Operand) bool {
	for _, merge := range quadMerges {
		lane := 0
		for lane < m.width && int(n.Lanes[lane]) == ir.InQuads(m.width, lane, merge.order...) {
			lane++
		}
		if lane == m.width && !y.Wide {
			first := m.register(x, z31)
			m.op(merge.as, dst, first, m.operand(y), merge.control)
			return true
		}
	}
	return false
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
