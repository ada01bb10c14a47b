package arm64

import (
	"math/bits"

	"github.com/twitchyliquid64/golang-asm/obj"
	a64 "github.com/twitchyliquid64/golang-asm/obj/arm64"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// conditions gives the jump and the condition code of each relation after a compare.
var conditions = [...]struct {
	jump obj.As
	code greg // golang-asm names it as a register
}{
	ir.Eq: {a64.ABEQ, a64.COND_EQ}, ir.Ne: {a64.ABNE, a64.COND_NE},
	ir.LtS: {a64.ABLT, a64.COND_LT}, ir.GeS: {a64.ABGE, a64.COND_GE},
	ir.GtS: {a64.ABGT, a64.COND_GT}, ir.LeS: {a64.ABLE, a64.COND_LE},
	ir.LtU: {a64.ABLO, a64.COND_LO}, ir.GeU: {a64.ABHS, a64.COND_HS},
	ir.GtU: {a64.ABHI, a64.COND_HI}, ir.LeU: {a64.ABLS, a64.COND_LS},
}

// scalarOps gives the 32-bit and 64-bit instructions of the operations that take one.
var scalarOps = [...][2]obj.As{
	ir.Add: {a64.AADDW, a64.AADD}, ir.Sub: {a64.ASUBW, a64.ASUB}, ir.Mul: {a64.AMULW, a64.AMUL},
	ir.And: {a64.AANDW, a64.AAND}, ir.Or: {a64.AORRW, a64.AORR}, ir.Xor: {a64.AEORW, a64.AEOR},
	ir.Shl: {a64.ALSLW, a64.ALSL}, ir.Shr: {a64.ALSRW, a64.ALSR}, ir.Sar: {a64.AASRW, a64.AASR},
	ir.Rotr: {a64.ARORW, a64.AROR}, ir.Clz: {a64.ACLZW, a64.ACLZ}, ir.Cmp: {a64.ACMPW, a64.ACMP},
}

// firstWins gives the relation of the arguments in which a minimum or maximum is the first.
var firstWins = [...]ir.Cond{ir.MinS: ir.LtS, ir.MinU: ir.LtU, ir.MaxS: ir.GtS, ir.MaxU: ir.GtU}

func scalarOp(op ir.Op, wide bool) obj.As { return scalarOps[op][either(wide, 0, 1)] }

func sizeOf(wide bool) int { return either(wide, 4, 8) }

func (m *machine) inRegister(o codegen.Operand, scratch greg) greg {
	switch o.Place {
	case codegen.General:
		return general(o.Reg)
	case codegen.Immediate:
		m.set(scratch, int64(o.Imm))
	default:
		m.read(8, scratch, inFrame(o.Offset))
	}
	return scratch
}

// source returns the second source of an operation: a constant that it can encode, or a register.
func (m *machine) source(op ir.Op, o codegen.Operand) obj.Addr {
	fits := o.Imm < 1<<12
	if op.Bitwise() {
		run := o.Imm >> bits.TrailingZeros64(o.Imm)
		fits = run&(run+1) == 0 && bits.OnesCount64(run) < 8*sizeOf(o.Wide)
	}
	if o.Place == codegen.Immediate && fits && op != ir.Mul {
		return imm(int64(o.Imm))
	}
	return m.inRegister(o, x1).arg()
}

// compare sets the flags. It uses x0 and x1.
func (m *machine) compare(x, y codegen.Operand) {
	m.cmp(scalarOp(ir.Cmp, x.Wide), m.inRegister(x, x0), m.source(ir.Cmp, y))
}

func (m *machine) Scalar(n *ir.Node, to codegen.Operand, args []codegen.Operand) {
	if n.Type == ir.Void {
		m.effect(n, args)
		return
	}
	dst := general(to.Reg)
	switch n.Op {
	case ir.Add, ir.Sub, ir.Mul, ir.And, ir.Or, ir.Xor, ir.Shl, ir.Shr, ir.Sar, ir.Rotr:
		m.op(scalarOp(n.Op, n.Wide()), dst, m.inRegister(args[0], x0), m.source(n.Op, args[1]))
	case ir.MinS, ir.MinU, ir.MaxS, ir.MaxU:
		x, y := m.inRegister(args[0], x0), m.inRegister(args[1], x1)
		m.cmp(scalarOp(ir.Cmp, n.Wide()), x, y.arg())
		m.csel(dst, conditions[firstWins[n.Op]].code, x, y)
	case ir.Select:
		m.compare(args[0], codegen.Operand{Place: codegen.Immediate})
		m.csel(dst, a64.COND_NE, m.inRegister(args[1], x0), m.inRegister(args[2], x1))
	case ir.Choose:
		m.compare(args[0], args[1])
		m.csel(dst, conditions[n.Cond].code, m.inRegister(args[2], x0), m.inRegister(args[3], x1))
	case ir.Cmp:
		m.compare(args[0], args[1])
		m.unary(a64.ACSET, dst, conditions[n.Cond].code.arg())
	case ir.Clz:
		m.unary(scalarOp(n.Op, args[0].Wide), dst, m.inRegister(args[0], x0).arg())
	case ir.Popcount:
		m.vectorUnary(vDupLong, v31, m.inRegister(args[0], x0).field())
		m.vectorUnary(vCntBytes, v31, v31)
		m.vectorUnary(vUaddlvBytes, v31, v31)
		m.vectorUnary(vUmov, dst.field(), v31)
	case ir.Join:
		m.op(a64.AORR, dst, m.inRegister(args[0], x0), m.inRegister(args[1], x1).shifted(a64.SHIFT_LL, 32))
	case ir.Trunc, ir.SignExt:
		m.unary(either(n.Op == ir.SignExt, a64.AMOVWU, a64.AMOVW), dst, m.inRegister(args[0], x0).arg())
	case ir.ReadWave:
		m.read(sizeOf(n.Wide()), dst, inWave(int32(n.Imm)))
	case ir.ReadFrame:
		m.read(sizeOf(n.Wide()), dst, inFrame(int32(n.Imm)))
	case ir.Read:
		m.read(sizeOf(n.Wide()), dst, at(m.inRegister(args[0], x0), int32(n.Imm)))
	case ir.Stash:
		m.add(dst, rFrame, int64(n.Imm))
	default:
		m.fail("no scalar %v", n.Op)
	}
}

func (m *machine) effect(n *ir.Node, args []codegen.Operand) {
	switch n.Op {
	case ir.Guard:
		m.compare(args[0], args[1])
		m.jump(conditions[n.Cond.Not()].jump, m.failed)
	case ir.GuardRow:
		m.guardRow(n, args[0])
	case ir.GuardWindow:
		m.guardWindow(n, args[0], args[1])
	case ir.GuardSite:
		m.guardSite(n, args[0])
	case ir.WriteWave:
		m.write(sizeOf(args[0].Wide), inWave(int32(n.Imm)), m.inRegister(args[0], x0))
	case ir.Write:
		m.write(sizeOf(args[1].Wide), at(m.inRegister(args[0], x1), int32(n.Imm)), m.inRegister(args[1], x0))
	case ir.Count:
		m.adjust(a64.AADD, int32(n.Imm), int32(args[0].Imm))
	case ir.Prefetch:
		m.vectorUnary(prfmL2, 0, m.exact(at(m.inRegister(args[0], x0), int32(n.Imm))).field())
	case ir.Fence:
		m.fence()
	case ir.Interpret:
		m.call(int32(n.Imm))
	case ir.Retreat, ir.Branch:
		m.compare(args[0], args[1])
		m.jump(conditions[n.Cond].jump, m.aside(func() { m.leave(*n.Exit) }))
	case ir.Leave:
		m.leave(*n.Exit)
	default:
		m.fail("no effect %v", n.Op)
	}
}

// adjust applies an instruction to a word of the frame.
func (m *machine) adjust(as obj.As, offset, by int32) {
	word := m.near(inFrame(offset), 8)
	m.read(8, x0, word)
	m.op(as, x0, x0, m.source(ir.Add, codegen.Operand{Place: codegen.Immediate, Imm: uint64(by)}))
	m.write(8, word, x0)
}
