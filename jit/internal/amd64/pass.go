package amd64

import (
	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/jit/internal/codegen"
)

// pass says which slice is the current one.
type pass struct {
	loop    label // nil if the body has every slice, and rSlice is unused
	stride  int   // the slices in the body
	slice   int   // within the body
	skipped label
}

func (m *machine) BeginPass() { m.BeginUnrolled(1) }

func (m *machine) BeginUnrolled(stride int) {
	if m.pass = (pass{stride: stride}); stride*m.width < m.lanes {
		m.op(x86.AXORL, rSlice, rSlice)
		m.loop = m.here()
	}
}

func (m *machine) EndPass() {
	if m.loop != nil {
		m.op(x86.AADDL, rSlice, imm(int64(m.stride*m.sliceBytes())))
		m.op(x86.ACMPL, rSlice, imm(int64(4*m.lanes)))
		m.jump(x86.AJNE, m.loop)
	}
}

func (m *machine) Select(slice int) { m.slice = slice }

func (m *machine) Skip(lanes codegen.Operand, count int) {
	load := [...]obj.As{1: x86.AMOVBLZX, 2: x86.AMOVWLZX, 4: x86.AMOVL, 8: x86.AMOVQ}[count*m.width/8]
	m.op(load, rax, m.sliceOfBits(lanes))
	m.op(x86.ATESTQ, rax, rax)
	m.skipped = m.label()
	m.jump(x86.AJEQ, m.skipped)
}

func (m *machine) EndSkip() { m.bind(m.skipped) }

func (m *machine) sliceOfRow(row arg) arg {
	if m.loop != nil {
		row = row.indexed(rSlice, 1)
	}
	return row.plus(int32(m.slice * m.sliceBytes()))
}

// sliceOffset returns the current slice's offset in a row.
func (m *machine) sliceOffset(scratch arg) arg {
	offset := int32(m.slice * m.sliceBytes())
	if m.loop == nil {
		return imm(int64(offset))
	}
	m.op(x86.ALEAL, scratch, at(rSlice, offset))
	return scratch
}

// sliceOfBits returns the address of the current slice's part of a set of lanes. It may use rax.
func (m *machine) sliceOfBits(bits codegen.Operand) arg {
	address := m.memory(bits).plus(int32(m.slice * m.width / 8))
	if address.broadcast = false; m.loop == nil {
		return address
	}
	m.op(x86.ARORXL, rax, rSlice, imm(5))
	return address.indexed(rax, 1)
}

// addToBallot puts the current slice's bits, which are in rax, in their place.
func (m *machine) addToBallot(dst codegen.Operand) {
	if m.slice > 0 {
		m.op(x86.ASHLQ, rax, imm(int64(m.slice*m.width)))
	}
	if m.loop != nil {
		m.op(x86.ARORXL, rcx, rSlice, imm(2))
		m.op(x86.ASHLXQ, rax, rax, rcx)
	}
	m.op(sized(dst.Wide, x86.AORL, x86.AORQ), m.scalar(dst), rax)
}
