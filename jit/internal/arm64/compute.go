package arm64

import (
	a64 "github.com/twitchyliquid64/golang-asm/obj/arm64"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// binaryOps gives the instructions of the operations that take one with two sources.
var binaryOps = map[ir.Op]simd{
	ir.Add: vAdd, ir.Sub: vSub, ir.Mul: vMul, ir.And: vAnd, ir.Or: vOrr, ir.Xor: vEor,
	ir.MinS: vSmin, ir.MinU: vUmin, ir.MaxS: vSmax, ir.MaxU: vUmax,
	ir.MaskAnd: vAnd, ir.MaskOr: vOrr, ir.MaskXor: vEor,
	ir.FAdd: vFadd, ir.FSub: vFsub, ir.FMul: vFmul, ir.FDiv: vFdiv, ir.FMin: vFminnm, ir.FMax: vFmaxnm,
}

// conversions gives the instructions to apply in turn.
var conversions = map[ir.Op][]simd{
	ir.MaskNot:  {vNot},
	ir.Clz:      {vClz},
	ir.I32ToF32: {vScvtf},
	ir.F32ToI32: {vFcvtzs},
	ir.F16ToF32: {vXtnWords, vFcvtl},
	ir.F32ToF16: {vFcvtn, vUxtlHalves},
	ir.I32ToF64: {vSxtlWords, vScvtf.doubled(true)},
	ir.F32ToF64: {vFcvtl.doubled(true)},
	ir.F64ToI32: {vFcvtzs.doubled(true), vSqxtnLongs},
	ir.F64ToF32: {vFcvtn.doubled(true)},
}

var (
	roundings = [...]simd{ir.ToEven: vFrintn, ir.Down: vFrintm, ir.Up: vFrintp, ir.TowardZero: vFrintz}

	// The other relations are these with the operands exchanged.
	intCompares = [...]simd{ir.Eq: vCmeq, ir.Ne: vCmeq, ir.GtS: vCmgt, ir.GeS: vCmge, ir.GtU: vCmhi, ir.GeU: vCmhs, ir.LeU: 0}
)

func (m *machine) Vector(n *ir.Node, dsts, args []codegen.Operand) {
	switch {
	case n.Memory != nil:
		m.access(n, dsts, args)
	case n.Op == ir.PutWaveRow || n.Op == ir.PutFrameRow:
		m.Move(codegen.Operand{Place: either(n.Op == ir.PutWaveRow, codegen.FrameRow, codegen.WaveRow), Offset: int32(n.Imm)}, args[0])
	case n.Op == ir.Ballot:
		m.addToBallot(dsts[0], args[0])
	default:
		m.compute(n, vreg(dsts[0].Reg), args)
	}
}

// maskBits puts the bits of a mask in a general register.
func (m *machine) maskBits(dst greg, mask codegen.Operand) {
	m.vector(vAnd, v31, vreg(mask.Reg), vWeights)
	m.vectorUnary(vAddv, v31, v31)
	m.vectorUnary(vUmov, dst.field(), v31)
}

// addToBallot appends a slice's bits to those of the slices before it.
func (m *machine) addToBallot(ballot, mask codegen.Operand) {
	m.maskBits(x0, mask)
	bits := m.inRegister(ballot, x1)
	m.op(a64.AORR, bits, bits, x0.arg())
	m.op(scalarOp(ir.Rotr, ballot.Wide), bits, bits, imm(width))
	if ballot.Place == codegen.Slot {
		m.write(8, inFrame(ballot.Offset), bits)
	}
}

func (m *machine) toMask(dst vreg, bits codegen.Operand) {
	if bits.Place == codegen.Immediate {
		m.load(dst, codegen.MaskRow(m.layout, bits.Imm))
		return
	}
	m.op(a64.ALSR, x1, rSlice, imm(2))
	m.op(a64.ALSR, x0, m.inRegister(bits, x0), x1.arg())
	m.vectorUnary(vDup, dst, x0.field())
	m.vector(vCmtst, dst, dst, vWeights)
}

func (m *machine) compute(n *ir.Node, dst vreg, args []codegen.Operand) {
	switch n.Op {
	case ir.Copy:
		m.load(dst, args[0])
	case ir.ToMask:
		m.toMask(dst, args[0])
	case ir.Select:
		m.blend(dst, vreg(args[0].Reg), m.register(args[1], v30), m.register(args[2], v31))
	case ir.Shl, ir.Shr, ir.Sar, ir.Rotr:
		m.shift(n.Op, dst, m.register(args[0], v30), args[1])
	case ir.FMA:
		m.fused(n, dst, m.register(args[0], v30), m.register(args[1], v31), args[2])
	default:
		if x := m.register(args[0], v30); len(args) == 1 {
			m.convert(n, dst, x)
		} else {
			m.binary(n, dst, x, m.register(args[1], v31))
		}
	}
}

func (m *machine) convert(n *ir.Node, dst, x vreg) {
	steps := conversions[n.Op]
	switch {
	case n.Op == ir.FSqrt:
		steps = []simd{vFsqrt.doubled(n.Double)}
	case n.Op == ir.SarHalves:
		steps = []simd{vSshrHalves(n.Imm)}
	case n.Op == ir.FRound:
		steps = []simd{roundings[n.Imm].doubled(n.Double)}
	case steps == nil:
		m.fail("no vector %v", n.Op)
	}
	for _, step := range steps {
		m.vectorUnary(step, dst, x)
		x = dst
	}
}

func (m *machine) binary(n *ir.Node, dst, x, y vreg) {
	switch n.Op {
	case ir.Cmp:
		if c := n.Cond; intCompares[c] == 0 {
			m.vector(intCompares[c.Swapped()], dst, y, x)
		} else if m.vector(intCompares[c], dst, x, y); c == ir.Ne {
			m.vectorUnary(vNot, dst, dst)
		}
	case ir.FCmp:
		m.compareFloats(isa.Cond(n.Imm), n.Double, dst, x, y)
	case ir.Permute:
		m.permute([width]uint8(n.Lanes[:]), dst, x, either(n.Args[0] == n.Args[1], y, x))
	case ir.DotPairs:
		m.vector(vSmullHalves, v29, x, y)
		m.vector(vSmullHalves.upper(), dst, x, y)
		m.vector(vAddp, dst, v29, dst)
	case ir.MulHiS, ir.MulHiU:
		multiply := either(n.Op == ir.MulHiS, vUmull, vSmull)
		m.vector(multiply, v29, x, y)
		m.vector(multiply.upper(), dst, x, y)
		m.vector(vUzp2, dst, v29, dst)
	default:
		s, ok := binaryOps[n.Op]
		if !ok {
			m.fail("no vector %v", n.Op)
		}
		m.vector(s.doubled(n.Double), dst, x, y)
	}
}

func (m *machine) compareFloats(c isa.Cond, double bool, dst, x, y vreg) {
	const ordered = isa.Less | isa.Equal | isa.Greater
	negate := c&isa.Unordered != 0
	if negate {
		c = ordered &^ c
	}
	greater := either(c&isa.Equal != 0, vFcmgt, vFcmge).doubled(double)
	switch c &^ isa.Equal {
	case 0:
		m.vector(vFcmeq.doubled(double), dst, x, y)
	case isa.Greater:
		m.vector(greater, dst, x, y)
	case isa.Less:
		m.vector(greater, dst, y, x)
	default:
		m.vector(greater, v29, x, y)
		m.vector(greater, dst, y, x)
		m.vector(vOrr, dst, dst, v29)
	}
	if negate {
		m.vectorUnary(vNot, dst, dst)
	}
}

func (m *machine) blend(dst, mask, yes, no vreg) {
	switch dst {
	case no:
		m.vector(vBit, dst, yes, mask)
	case yes:
		m.vector(vBif, dst, no, mask)
	default:
		m.vectorMove(dst, mask)
		m.vector(vBsl, dst, yes, no)
	}
}

func (m *machine) shift(op ir.Op, dst, x vreg, count codegen.Operand) {
	switch {
	case count.Place != codegen.Immediate:
		m.shiftByVector(op, dst, x, m.register(count, v31))
	case count.Imm == 0:
		m.vectorMove(dst, x)
	case op == ir.Rotr:
		result := either(dst == x, dst, v29)
		m.vectorUnary(vShl.by(32-count.Imm), result, x)
		m.vectorUnary(vSri.by(count.Imm), result, x)
		m.vectorMove(dst, result)
	default:
		m.vectorUnary([...]simd{vShl, vUshr, vSshr}[op-ir.Shl].by(count.Imm), dst, x)
	}
}

// shiftByVector shifts right by a negative count, and gives zero for one of 32.
func (m *machine) shiftByVector(op ir.Op, dst, x, count vreg) {
	if op != ir.Shl {
		m.vectorUnary(vNeg, v31, count)
		count = v31
	}
	if op == ir.Rotr {
		m.load(v29, codegen.Operand{Place: codegen.Immediate, Imm: 32})
		m.vector(vAdd, v29, v29, count)
		m.vector(vUshl, v29, x, v29)
	}
	m.vector(either(op == ir.Sar, vUshl, vSshl), dst, x, count)
	if op == ir.Rotr {
		m.vector(vOrr, dst, dst, v29)
	}
}

// fused computes x*y + addend. NEON can only accumulate in place.
func (m *machine) fused(n *ir.Node, dst, x, y vreg, addend codegen.Operand) {
	sum := either(dst == x || dst == y, dst, v29)
	if n.Imm&ir.NegateAddend != 0 {
		m.vectorUnary(vFneg.doubled(n.Double), sum, m.register(addend, sum))
	} else {
		m.load(sum, addend)
	}
	m.vector(either(n.Imm&ir.NegateProduct != 0, vFmla, vFmls).doubled(n.Double), sum, x, y)
	m.vectorMove(dst, sum)
}
