package amd64

import (
	"math"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

func (m avx2) Vector(n *ir.Node, dsts, args []codegen.Operand) {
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
	default:
		m.compute(n, ymm(dsts[0].Reg), args)
	}
}

func (m avx2) compute(n *ir.Node, dst arg, args []codegen.Operand) {
	switch n.Op {
	case ir.Copy:
		m.load(dst, args[0])
	case ir.ToMask:
		m.toMask(dst, args[0])
	case ir.MaskNot:
		m.op(x86.AVPXOR, dst, ymm(args[0].Reg), m.repeated(math.MaxUint32))
	case ir.MaskAnd, ir.MaskOr, ir.MaskXor:
		m.apply(binaryOps[n.Op-ir.MaskAnd+ir.And][0], dst, args[0], args[1], arg{})
	case ir.Cmp:
		m.compareInts(n, dst, args[0], args[1])
	case ir.FCmp:
		m.apply(sized(n.Double, x86.AVCMPPS, x86.AVCMPPD), dst, args[0], args[1], imm(floatPredicates[n.Imm]))
	case ir.Select:
		m.blend(dst, args[0], args[1], args[2])
	case ir.Permute:
		m.permute(n, dst, args[0], args[1])
	case ir.Rotr:
		m.rotate(dst, m.register(args[0], y15), args[1])
	case ir.MulHiS, ir.MulHiU:
		m.multiplyHigh(sized(n.Op == ir.MulHiS, x86.AVPMULUDQ, x86.AVPMULDQ), dst, args[0], args[1])
	case ir.FMA:
		m.fused(n, dst, arg{}, y15, args[0], args[1], args[2])
	default:
		if len(args) == 1 {
			m.unary(n, dst, args[0])
		} else {
			m.binary(n, dst, args[0], args[1])
		}
	}
}

// apply emits an instruction with two sources, and perhaps an immediate.
func (m avx2) apply(as obj.As, dst arg, x, y codegen.Operand, control arg) {
	left := m.register(x, y15)
	m.op(as, dst, left, m.operand(y), control)
}

func (m avx2) toMask(dst arg, bits codegen.Operand) {
	if bits.Place == codegen.Immediate {
		m.load(dst, codegen.MaskRow(m.layout, bits.Imm))
		return
	}
	weights := m.repeated(1, 2, 4, 8, 16, 32, 64, 128)
	m.op(x86.AVPBROADCASTB, dst, m.sliceOfBits(bits))
	m.op(x86.AVPAND, dst, dst, weights)
	m.op(x86.AVPCMPEQD, dst, dst, weights)
}

// compareInts makes every relation from equality, signed greater, and unsigned extremes.
func (m avx2) compareInts(n *ir.Node, dst arg, x, y codegen.Operand) {
	c := n.Cond
	if c >= ir.LtU && n.Args[0].Zeros&n.Args[1].Zeros>>31&1 == 1 {
		c -= ir.LtU - ir.LtS
	}
	if y.Place == codegen.Immediate {
		c, y.Imm = withoutComplement(c, uint32(y.Imm))
	}
	negate := c == ir.Ne || c == ir.GeS || c == ir.LeS || c == ir.LtU || c == ir.GtU
	if negate {
		c = c.Not()
	}
	switch c {
	case ir.Eq:
		m.apply(x86.AVPCMPEQD, dst, x, y, arg{})
	case ir.GtS:
		m.apply(x86.AVPCMPGTD, dst, x, y, arg{})
	case ir.LtS:
		m.apply(x86.AVPCMPGTD, dst, y, x, arg{})
	default:
		left := m.register(x, y15)
		m.op(sized(c == ir.GeU, x86.AVPMINUD, x86.AVPMAXUD), y14, left, m.operand(y))
		m.op(x86.AVPCMPEQD, dst, left, y14)
	}
	if negate {
		m.op(x86.AVPXOR, dst, dst, m.repeated(math.MaxUint32))
	}
}

// withoutComplement moves a bound by one where that gives a relation that needs no complement.
func withoutComplement(c ir.Cond, bound uint32) (ir.Cond, uint64) {
	switch {
	case c == ir.GeS && bound != 1<<31:
		c, bound = ir.GtS, bound-1
	case c == ir.LeS && bound != math.MaxInt32:
		c, bound = ir.LtS, bound+1
	case c == ir.LtU && bound != 0:
		c, bound = ir.LeU, bound-1
	case c == ir.GtU && bound != math.MaxUint32:
		c, bound = ir.GeU, bound+1
	}
	return c, uint64(bound)
}

func (m avx2) blend(dst arg, mask, yes, no codegen.Operand) {
	switch {
	case isZero(no):
		m.apply(x86.AVPAND, dst, mask, yes, arg{})
	case isZero(yes):
		m.apply(x86.AVPANDN, dst, mask, no, arg{})
	default:
		m.apply(x86.AVBLENDVPS, dst, no, yes, ymm(mask.Reg))
	}
}

func (m avx2) binary(n *ir.Node, dst arg, x, y codegen.Operand) {
	if n.Op >= ir.Shl && n.Op <= ir.Sar && y.Place == codegen.Immediate {
		m.op(constantShifts[n.Op], dst, m.register(x, y15), imm(int64(y.Imm)))
		return
	}
	if n.Op.Commutative() && x.Place != codegen.Vector {
		x, y = y, x
	}
	m.apply(binaryOps[n.Op][precision(n)], dst, x, y, arg{})
}

func (m avx2) rotate(dst, x arg, count codegen.Operand) {
	switch {
	case count.Place != codegen.Immediate:
		right := m.register(count, y14)
		m.op(x86.AVMOVUPS, y13, m.repeated(32))
		m.op(x86.AVPSUBD, y13, y13, right)
		m.op(x86.AVPSLLVD, y13, x, y13)
		m.op(x86.AVPSRLVD, dst, x, right)
	case count.Imm%8 == 0:
		const next = 0x04040404
		first := uint32(uint64(0x03020100_03020100) >> count.Imm)
		m.op(x86.AVPSHUFB, dst, x, m.repeated(first, first+next, first+2*next, first+3*next))
		return
	default:
		m.op(x86.AVPSLLD, y13, x, imm(int64(32-count.Imm)))
		m.op(x86.AVPSRLD, dst, x, imm(int64(count.Imm)))
	}
	m.op(x86.AVPOR, dst, dst, y13)
}

func (m avx2) multiplyHigh(multiply obj.As, dst arg, x, y codegen.Operand) {
	const evenLanes = 0x55
	left, right := m.register(x, y15), m.register(y, y14)
	m.op(multiply, y13, left, right)
	m.op(x86.AVPSRLQ, y13, y13, imm(32))
	m.op(x86.AVPSRLQ, y15, left, imm(32))
	m.op(x86.AVPSRLQ, y14, right, imm(32))
	m.op(multiply, dst, y15, y14)
	m.op(x86.AVPBLENDD, dst, dst, y13, imm(evenLanes))
}

func (m avx2) unary(n *ir.Node, dst arg, x codegen.Operand) {
	const (
		quietly     = 8 // no precision exception
		nearestEven = 0
	)
	switch n.Op {
	case ir.SarHalves:
		m.op(x86.AVPSRAW, dst, m.register(x, y15), imm(int64(n.Imm)))
	case ir.FSqrt:
		m.op(sized(n.Double, x86.AVSQRTPS, x86.AVSQRTPD), dst, m.operand(x))
	case ir.FRound:
		m.op(sized(n.Double, x86.AVROUNDPS, x86.AVROUNDPD), dst, m.operand(x), imm(int64(n.Imm|quietly)))
	case ir.I32ToF32:
		m.op(x86.AVCVTDQ2PS, dst, m.operand(x))
	case ir.F32ToI32:
		m.op(x86.AVCVTTPS2DQ, dst, m.operand(x))
	case ir.F16ToF32:
		m.op(x86.AVCVTPH2PS, dst, m.halfOf(x, n.Imm == 2))
	case ir.SplitHalves:
		const lowsFirst = 0xd8
		m.op(x86.AVPSHUFB, dst, m.register(x, y15), m.repeated(0x05040100, 0x0d0c0908, 0x07060302, 0x0f0e0b0a))
		m.op(x86.AVPERMQ, dst, dst, imm(lowsFirst))
	case ir.F32ToF16:
		m.op(x86.AVCVTPS2PH, xmmOf(y15), m.register(x, y15), imm(nearestEven))
		m.op(x86.AVPMOVZXWD, dst, xmmOf(y15))
	case ir.I32ToF64:
		m.op(x86.AVCVTDQ2PD, dst, xmmOf(m.register(x, y15)))
	case ir.F32ToF64:
		m.op(x86.AVCVTPS2PD, dst, xmmOf(m.register(x, y15)))
	case ir.F64ToI32:
		m.op(x86.AVCVTTPD2DQY, xmmOf(dst), m.operand(x))
	case ir.F64ToF32:
		m.op(x86.AVCVTPD2PSY, xmmOf(dst), m.operand(x))
	default:
		m.fail("no vector %v", n.Op)
	}
}

// halfOf returns the lower or the upper 128 bits of a vector that is no broadcast.
func (m avx2) halfOf(x codegen.Operand, upper bool) arg {
	switch whole := m.operand(x); {
	case !whole.isReg() && upper:
		return whole.plus(16)
	case !whole.isReg():
		return whole
	case upper:
		m.op(x86.AVEXTRACTI128, xmmOf(y15), whole, imm(1))
		return xmmOf(y15)
	default:
		return xmmOf(whole)
	}
}

// pack returns a scratch register that starts with the low byte, or the low two, of each lane.
func (m avx2) pack(x codegen.Operand, bytes int) arg {
	picks, join := m.repeated(0x05040100, 0x0d0c0908), x86.AVPUNPCKLQDQ
	if bytes == 1 {
		picks, join = m.repeated(0x0c080400), x86.AVPUNPCKLDQ
	}
	m.op(x86.AVPSHUFB, y15, m.register(x, y15), picks)
	m.op(x86.AVEXTRACTI128, xmmOf(y14), y15, imm(1))
	m.op(join, xmmOf(y15), xmmOf(y15), xmmOf(y14))
	return xmmOf(y15)
}
