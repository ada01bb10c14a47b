package amd64

import (
	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// conditions gives the instructions that act on each relation after a compare.
var conditions = [...]struct{ jump, set, move obj.As }{
	ir.Eq:  {x86.AJEQ, x86.ASETEQ, x86.ACMOVQEQ},
	ir.Ne:  {x86.AJNE, x86.ASETNE, x86.ACMOVQNE},
	ir.LtS: {x86.AJLT, x86.ASETLT, x86.ACMOVQLT},
	ir.GeS: {x86.AJGE, x86.ASETGE, x86.ACMOVQGE},
	ir.GtS: {x86.AJGT, x86.ASETGT, x86.ACMOVQGT},
	ir.LeS: {x86.AJLE, x86.ASETLE, x86.ACMOVQLE},
	ir.LtU: {x86.AJCS, x86.ASETCS, x86.ACMOVQCS},
	ir.GeU: {x86.AJCC, x86.ASETCC, x86.ACMOVQCC},
	ir.GtU: {x86.AJHI, x86.ASETHI, x86.ACMOVQHI},
	ir.LeU: {x86.AJLS, x86.ASETLS, x86.ACMOVQLS},
}

// scalarOps gives the 32-bit and 64-bit instructions of the operations that take one.
var scalarOps = [...][2]obj.As{
	ir.Add:      {x86.AADDL, x86.AADDQ},
	ir.Sub:      {x86.ASUBL, x86.ASUBQ},
	ir.Mul:      {x86.AIMULL, x86.AIMULQ},
	ir.And:      {x86.AANDL, x86.AANDQ},
	ir.Or:       {x86.AORL, x86.AORQ},
	ir.Xor:      {x86.AXORL, x86.AXORQ},
	ir.Shl:      {x86.ASHLL, x86.ASHLQ},
	ir.Shr:      {x86.ASHRL, x86.ASHRQ},
	ir.Sar:      {x86.ASARL, x86.ASARQ},
	ir.Rotr:     {x86.ARORL, x86.ARORQ},
	ir.Clz:      {x86.ALZCNTL, x86.ALZCNTQ},
	ir.Popcount: {x86.APOPCNTL, x86.APOPCNTQ},
}

// secondWins gives the relation of the arguments in which a minimum or maximum is the second.
var secondWins = [...]ir.Cond{ir.MinS: ir.GtS, ir.MinU: ir.GtU, ir.MaxS: ir.LtS, ir.MaxU: ir.LtU}

func scalarOp(op ir.Op, wide bool) obj.As { return sized(wide, scalarOps[op][0], scalarOps[op][1]) }

// scalar returns an operand as it is.
func (m *machine) scalar(o codegen.Operand) arg {
	switch o.Place {
	case codegen.General:
		return generals[o.Reg]
	case codegen.Immediate:
		return imm(int64(o.Imm))
	default:
		return inFrame(o.Offset)
	}
}

// source returns an operand in a form that an instruction of its own width takes as its source.
func (m *machine) source(o codegen.Operand, scratch arg) arg {
	switch {
	case o.Place != codegen.Immediate:
		return m.scalar(o)
	case !o.Wide || fitsInt32(int64(o.Imm)):
		return imm(int64(int32(o.Imm)))
	default:
		return m.inRegister(o, scratch)
	}
}

// notImmediate returns an operand in a register or in memory.
func (m *machine) notImmediate(o codegen.Operand, scratch arg) arg {
	if o.Place == codegen.Immediate {
		return m.inRegister(o, scratch)
	}
	return m.scalar(o)
}

func (m *machine) inRegister(o codegen.Operand, scratch arg) arg {
	if o.Place == codegen.General {
		return generals[o.Reg]
	}
	m.move(scratch, m.scalar(o))
	return scratch
}

// move copies 64 bits. It may change the flags, since golang-asm clears a register with XOR.
func (m *machine) move(dst, src arg) {
	if dst != src {
		m.op(x86.AMOVQ, dst, src)
	}
}

// compare sets the flags. It uses rax and rdx.
func (m *machine) compare(x, y codegen.Operand) {
	left := m.inRegister(x, rax)
	m.op(sized(x.Wide, x86.ACMPL, x86.ACMPQ), left, m.source(y, rdx))
}

func (m *machine) Scalar(n *ir.Node, to codegen.Operand, args []codegen.Operand) {
	if n.Type == ir.Void {
		m.effect(n, args)
		return
	}
	dst, load := generals[to.Reg], sized(n.Wide(), x86.AMOVL, x86.AMOVQ)
	switch n.Op {
	case ir.Add, ir.Sub, ir.Mul, ir.And, ir.Or, ir.Xor:
		m.arithmetic(n, dst, args[0], args[1])
	case ir.Shl, ir.Shr, ir.Sar, ir.Rotr:
		count := m.scalar(args[1])
		if !count.isImm() {
			m.move(rcx, count)
			count = rcx
		}
		m.move(dst, m.scalar(args[0]))
		m.op(scalarOp(n.Op, n.Wide()), dst, count)
	case ir.MinS, ir.MinU, ir.MaxS, ir.MaxU:
		m.choose(dst, secondWins[n.Op], args[0], args[1], args[1], args[0])
	case ir.Select:
		m.choose(dst, ir.Ne, args[0], codegen.Operand{Place: codegen.Immediate}, args[1], args[2])
	case ir.Choose:
		m.choose(dst, n.Cond, args[0], args[1], args[2], args[3])
	case ir.Cmp:
		m.compare(args[0], args[1])
		m.op(conditions[n.Cond].set, rax)
		m.op(x86.AMOVBLZX, dst, rax)
	case ir.Clz, ir.Popcount:
		m.op(scalarOp(n.Op, args[0].Wide), dst, m.notImmediate(args[0], rax))
	case ir.Join:
		m.join(dst, args[0], args[1])
	case ir.Trunc:
		m.op(x86.AMOVL, dst, m.notImmediate(args[0], rax))
	case ir.SignExt:
		m.op(x86.AMOVLQSX, dst, m.notImmediate(args[0], rax))
	case ir.ReadWave:
		m.op(load, dst, at(rWave, int32(n.Imm)))
	case ir.ReadFrame:
		m.op(load, dst, inFrame(int32(n.Imm)))
	case ir.Read:
		m.op(load, dst, at(m.inRegister(args[0], rax), int32(n.Imm)))
	case ir.Stash:
		m.op(x86.ALEAQ, dst, inFrame(int32(n.Imm)))
	default:
		m.fail("no scalar %v", n.Op)
	}
}

func (m *machine) arithmetic(n *ir.Node, dst arg, x, y codegen.Operand) {
	if m.scalar(y) == dst && n.Op.Commutative() {
		x, y = y, x
	}
	left, right := m.scalar(x), m.source(y, rdx)
	switch {
	case n.Op == ir.Add && left.isReg() && left != dst && right.isImm():
		m.op(sized(n.Wide(), x86.ALEAL, x86.ALEAQ), dst, at(left, int32(right.offset)))
	case n.Op == ir.Add && left.isReg() && left != dst && right.isReg():
		m.op(sized(n.Wide(), x86.ALEAL, x86.ALEAQ), dst, at(left, 0).indexed(right, 1))
	default:
		if right == dst && left != dst {
			m.move(rdx, right)
			right = rdx
		}
		m.move(dst, left)
		m.op(scalarOp(n.Op, n.Wide()), dst, right)
	}
}

// choose sets dst to yes if the relation holds between x and y, and else to no.
func (m *machine) choose(dst arg, c ir.Cond, x, y, yes, no codegen.Operand) {
	m.move(rcx, m.scalar(no))
	chosen := m.notImmediate(yes, r12)
	m.compare(x, y)
	m.op(conditions[c].move, rcx, chosen)
	m.move(dst, rcx)
}

func (m *machine) join(dst arg, low, high codegen.Operand) {
	if m.scalar(high) == imm(0) {
		m.move(dst, m.scalar(low))
		return
	}
	m.op(x86.ARORXQ, rax, m.notImmediate(high, rax), imm(32))
	m.move(dst, m.scalar(low))
	m.op(x86.AORQ, dst, rax)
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
		m.write(at(rWave, int32(n.Imm)), args[0])
	case ir.Write:
		m.write(at(m.inRegister(args[0], rdx), int32(n.Imm)), args[1])
	case ir.Count:
		m.op(x86.AADDQ, inFrame(int32(n.Imm)), m.source(args[0], rax))
	case ir.Prefetch:
		m.prefetch(at(m.inRegister(args[0], rax), int32(n.Imm)))
	case ir.Fence:
		m.op(x86.ALOCK) // cheaper than MFENCE
		m.op(x86.AORL, inFrame(frame.Scratch), imm(0))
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

// write stores a scalar. It uses rax.
func (m *machine) write(to arg, o codegen.Operand) {
	value := m.source(o, rax)
	if !value.isImm() && !value.isReg() {
		value = m.inRegister(o, rax)
	}
	m.op(sized(o.Wide, x86.AMOVL, x86.AMOVQ), to, value)
}
