package amd64

import (
	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// The general registers. On a jump between traces, rcx holds the link being followed.
var (
	rax, rcx, rdx, r12 = reg(x86.REG_AX), reg(x86.REG_CX), reg(x86.REG_DX), reg(x86.REG_R12) // scratch

	rSlice = reg(x86.REG_R13) // the offset of a pass's slice in a row
	rFrame = reg(x86.REG_R14)
	rWave  = reg(x86.REG_R15)

	generals = [...]arg{
		reg(x86.REG_BX), reg(x86.REG_SI), reg(x86.REG_DI), reg(x86.REG_BP),
		reg(x86.REG_R8), reg(x86.REG_R9), reg(x86.REG_R10), reg(x86.REG_R11),
	}
)

// machine is the part of a codegen.Machine that needs no vector instruction.
type machine struct {
	*assembler
	unit   vectorUnit
	layout *frame.Layout
	lanes  int
	width  int    // lanes in a slice
	floats [2]arg // scratch registers for scalar floats

	failed label    // where the segment's guards go
	cold   []func() // emit what is kept out of the way
	pass
}

// vectorUnit is what the shared code needs of an instruction set extension.
type vectorUnit interface {
	// Move is codegen.Machine's.
	Move(dst, src codegen.Operand)

	// operand returns a vector as the last source of an instruction, and register as any other.
	operand(o codegen.Operand) arg
	register(o codegen.Operand, scratch arg) arg
	load(dst arg, o codegen.Operand)
	holds(dst arg, o codegen.Operand) bool

	// testRow clears the zero flag unless the row of a GuardRow is base plus the frame's at table.
	testRow(n *ir.Node, base codegen.Operand, table int32)

	// testMask sets the zero flag if the mask register is empty.
	testMask(mask codegen.Operand)

	// maskBits puts the bits of a mask register in dst.
	maskBits(dst arg, mask codegen.Operand)

	// saveAll and restoreAll move every vector and mask register to and from the frame.
	saveAll()
	restoreAll()
}

func newMachine(layout *frame.Layout, lanes, width int) *machine {
	return &machine{assembler: newAssembler(), layout: layout, lanes: lanes, width: width}
}

func inFrame(offset int32) arg { return at(rFrame, offset) }

func (m *machine) sliceBytes() int { return 4 * m.width }

// aside returns the label of code that emit adds after the trace's own.
func (m *machine) aside(emit func()) label {
	l, where := m.label(), m.pass
	m.cold = append(m.cold, func() {
		m.pass = where
		m.bind(l)
		emit()
	})
	return l
}

func (m *machine) BeginSegment(fail ir.Exit) { m.failed = m.aside(func() { m.leave(fail) }) }

func (m *machine) Point(p *codegen.Pointer) { m.point(generals[p.Reg.Reg], p) }

func (m *machine) point(dst arg, p *codegen.Pointer) {
	switch scale, regular := p.Scale(m.width); {
	case !regular || scale > 8:
		m.move(dst, m.scalar(p.Base))
		m.op(x86.AADDQ, dst, inFrame(p.Table(m.layout, m.width)).indexed(rSlice, 1))
	case scale == 0:
		m.move(dst, m.scalar(p.Base))
	default:
		m.op(x86.ALEAQ, dst, at(m.inRegister(p.Base, dst), 0).indexed(rSlice, int16(scale)))
	}
}

// pointer returns a register that holds p, forming it in r12 if it has none.
func (m *machine) pointer(p *codegen.Pointer) arg {
	if p.Reg.Place != codegen.Absent {
		return generals[p.Reg.Reg]
	}
	m.point(r12, p)
	return r12
}

// memory returns the address of a vector operand that is not in a register. It is that of one
// element if broadcast is set.
func (m *machine) memory(o codegen.Operand) arg {
	var address arg
	switch o.Place {
	case codegen.Immediate:
		if o.Wide {
			address = inFrame(m.layout.Constant(uint32(o.Imm), uint32(o.Imm>>32)))
		} else {
			address = inFrame(m.layout.Constant(uint32(o.Imm)))
		}
	case codegen.WaveRow:
		address = m.sliceOfRow(at(rWave, o.Offset))
	case codegen.FrameRow:
		address = m.sliceOfRow(inFrame(o.Offset))
	case codegen.Guest:
		address = at(m.pointer(o.Pointer), o.Offset)
	default:
		address = inFrame(o.Offset)
	}
	address.broadcast = o.Broadcast || o.Place == codegen.Immediate || o.Place == codegen.Slot
	return address
}

func (m *machine) Finish() ([]byte, error) {
	defer m.release()
	return m.assembleAll()
}

func (m *machine) assembleAll() ([]byte, error) {
	for i := 0; i < len(m.cold); i++ { //nolint:intrange // cold code may add more
		m.cold[i]()
	}
	return m.assemble()
}

func sized(wide bool, narrowOp, wideOp obj.As) obj.As {
	if wide {
		return wideOp
	}
	return narrowOp
}

func (m *machine) prefetch(address arg) {
	p := m.here()
	p.As, p.From = x86.APREFETCHT1, address.addr() // a source, where op would make it a destination
}
