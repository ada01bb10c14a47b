package arm64

import (
	"math/bits"

	"github.com/twitchyliquid64/golang-asm/obj"
	a64 "github.com/twitchyliquid64/golang-asm/obj/arm64"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// NEON keeps a mask in a vector whose lanes are all ones or zeros.
var NEON = &codegen.Backend{
	Host:     ir.Host{Width: width, MinNum: true, Clz: true, Reorders: true},
	Generals: generals, Vectors: int(vWeights),

	NewMachine: func(layout *frame.Layout, lanes int) codegen.Machine { return newMachine(layout, lanes) },
	Stubs:      func() ([]byte, frame.Stubs) { return newMachine(nil, 0).stubs() },
}

const (
	width      = 4
	sliceBytes = 4 * width
	generals   = 10 // from x8 on
)

// The general registers. x18 is the platform's, x27 golang-asm's, and x28 and x29 are Go's.
const (
	x0, x1, x2, x3 greg = a64.REG_R0, a64.REG_R1, a64.REG_R2, a64.REG_R3 // scratch, as are the next four

	rLink    greg = a64.REG_R4 // the link being followed, or a call's number
	rLanes        = rLink      // the active lanes of an access
	rLane    greg = a64.REG_R5 // one lane's address
	rPointer greg = a64.REG_R6 // a pointer that has no register of its own
	rFar     greg = a64.REG_R7 // an address whose offset does not fit

	rReturn greg = a64.REG_R20 // into the trampoline
	rSlice  greg = a64.REG_R21 // the offset of a pass's slice in a row
	rWave   greg = a64.REG_R24
	rFrame  greg = a64.REG_R26

	// Offsets are short, and cannot go with an index, so these sums are kept too.
	rScalars    greg = a64.REG_R19 // rWave + frame.SGPR
	rWaveSlice  greg = a64.REG_R22
	rFrameSlice greg = a64.REG_R23
	rImage      greg = a64.REG_R25 // rFrame + frame.HeaderBytes
)

// The vector registers that are not allocated: a constant, and scratch.
const (
	vWeights vreg = 28 + iota // 1, 2, 4, 8
	v29
	v30
	v31
)

type machine struct {
	*assembler
	layout *frame.Layout
	lanes  int

	failed label    // where the segment's guards go
	loop   label    // the top of the pass
	cold   []func() // emit what is kept out of the way
}

func newMachine(layout *frame.Layout, lanes int) *machine {
	return &machine{assembler: newAssembler(), layout: layout, lanes: lanes}
}

func general(i int) greg { return a64.REG_R8 + greg(i) }

func inFrame(offset int32) address {
	if offset >= frame.HeaderBytes {
		return at(rImage, offset-frame.HeaderBytes)
	}
	return at(rFrame, offset)
}

func inWave(offset int32) address {
	if offset >= frame.SGPR {
		return at(rScalars, offset-frame.SGPR)
	}
	return at(rWave, offset)
}

// near returns an address in a form that a load or store of so many bytes can take.
func (m *machine) near(a address, bytes int64) address {
	const page = 4096
	switch aligned := a.offset%bytes == 0; {
	case a.offset >= -256 && a.offset < 256, aligned && a.offset > 0 && a.offset < page*bytes:
		return a
	case aligned:
		m.add(rFar, a.base, a.offset&^(page-1))
		return address{rFar, a.offset & (page - 1)}
	default:
		return at(m.exact(a), 0)
	}
}

// exact returns a register that holds an address.
func (m *machine) exact(a address) greg {
	if a.offset == 0 {
		return a.base
	}
	m.add(rFar, a.base, a.offset)
	return rFar
}

// moves gives, by size, the instructions that extend with zeros and by the sign.
var moves = [...][2]obj.As{1: {a64.AMOVBU, a64.AMOVB}, 2: {a64.AMOVHU, a64.AMOVH}, 4: {a64.AMOVWU, a64.AMOVW}, 8: {a64.AMOVD}}

func (m *machine) read(bytes int, dst greg, from address) { m.readExtended(bytes, false, dst, from) }

func (m *machine) readExtended(bytes int, signed bool, dst greg, from address) {
	m.unary(moves[bytes][either(signed, 0, 1)], dst, m.near(from, int64(bytes)).arg())
}

func (m *machine) write(bytes int, to address, src greg) {
	m.emit(moves[bytes][0], src.arg(), 0, m.near(to, int64(bytes)).arg())
}

// transfer is vLdr or vStr.
func (m *machine) transfer(s simd, v vreg, a address) {
	a = m.near(a, sliceBytes)
	m.vectorUnary(s.plus(a.offset), v, a.base.field())
}

// aside returns the label of code that emit adds after the trace's own.
func (m *machine) aside(emit func()) label {
	l := m.label()
	m.cold = append(m.cold, func() {
		m.bind(l)
		emit()
	})
	return l
}

func (m *machine) BeginSegment(fail ir.Exit) { m.failed = m.aside(func() { m.leave(fail) }) }

func (m *machine) BeginPass() {
	m.set(rSlice, 0)
	m.loop = m.here()
	m.findSlice()
}

func (m *machine) findSlice() {
	m.op(a64.AADD, rWaveSlice, rWave, rSlice.arg())
	m.op(a64.AADD, rFrameSlice, rFrame, rSlice.arg())
}

func (m *machine) EndPass() {
	m.add(rSlice, rSlice, sliceBytes)
	m.cmp(a64.ACMP, rSlice, imm(int64(4*m.lanes)))
	m.jump(a64.ABNE, m.loop)
}

func (m *machine) Point(p *codegen.Pointer) { m.point(general(p.Reg.Reg), p) }

func (m *machine) point(dst greg, p *codegen.Pointer) {
	base := m.inRegister(p.Base, dst)
	switch scale, regular := p.Scale(width); {
	case !regular:
		m.read(4, rFar, at(rFrameSlice, p.Table(m.layout, width)))
		m.op(a64.AADD, dst, base, rFar.arg())
	case scale == 0:
		m.move(dst, base)
	default:
		m.op(a64.AADD, dst, base, rSlice.shifted(a64.SHIFT_LL, int64(bits.TrailingZeros64(uint64(scale)))))
	}
}

// pointer returns a register that holds p.
func (m *machine) pointer(p *codegen.Pointer) greg {
	if p.Reg.Place != codegen.Absent {
		return general(p.Reg.Reg)
	}
	m.point(rPointer, p)
	return rPointer
}

// memory returns the address of an operand that is neither in a register nor a constant.
func (m *machine) memory(o codegen.Operand) address {
	switch o.Place {
	case codegen.WaveRow:
		return at(rWaveSlice, o.Offset)
	case codegen.FrameRow:
		return at(rFrameSlice, o.Offset)
	case codegen.Guest:
		return at(m.pointer(o.Pointer), o.Offset)
	default:
		return inFrame(o.Offset)
	}
}

// register returns a vector in a register, which is scratch unless it is in one already.
func (m *machine) register(o codegen.Operand, scratch vreg) vreg {
	if o.Place == codegen.Vector {
		return vreg(o.Reg)
	}
	m.load(scratch, o)
	return scratch
}

func (m *machine) load(dst vreg, o codegen.Operand) {
	switch {
	case o.Place == codegen.Vector:
		m.vectorMove(dst, vreg(o.Reg))
	case o.Place == codegen.General:
		m.vectorUnary(either(o.Wide, vDup, vDupLong), dst, general(o.Reg).field())
	case o.Place == codegen.Immediate && o.Imm == 0:
		m.vectorUnary(vZero, dst, 0)
	case o.Place == codegen.Immediate:
		even, odd := uint32(o.Imm), uint32(either(o.Wide, o.Imm, o.Imm>>32))
		m.transfer(vLdr, dst, inFrame(m.layout.Constant(even, odd, even, odd)))
	case o.Place == codegen.Slot || o.Broadcast:
		m.vectorUnary(either(o.Wide, vLd1r, vLd1rLong), dst, m.exact(m.memory(o)).field())
	default:
		m.transfer(vLdr, dst, m.memory(o))
	}
}

func (m *machine) Move(dst, src codegen.Operand) {
	switch dst.Place {
	case codegen.General:
		m.move(general(dst.Reg), m.inRegister(src, general(dst.Reg)))
	case codegen.Slot:
		m.write(8, inFrame(dst.Offset), m.inRegister(src, x0))
	case codegen.Vector:
		m.load(vreg(dst.Reg), src)
	default:
		value := m.register(src, v31)
		m.transfer(vStr, value, m.memory(dst))
	}
}

func (m *machine) Finish() ([]byte, error) {
	for i := 0; i < len(m.cold); i++ { //nolint:intrange // cold code may add more
		m.cold[i]()
	}
	return m.assemble()
}
