package amd64

import (
	"slices"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// leave ends a path through a trace.
func (m *machine) leave(exit ir.Exit) {
	switch exit.Kind {
	case ir.Jump:
		m.op(x86.AMOVL, rcx, imm(int64(exit.Link)))
		if exit.Fuel > 0 {
			m.op(x86.ASUBQ, inFrame(frame.Fuel), imm(int64(exit.Fuel)))
			m.jump(x86.AJLT, m.aside(func() { m.op(obj.AJMP, inFrame(frame.Leave)) }))
		}
		m.op(obj.AJMP, inFrame(exit.Via))
		return
	case ir.Barrier:
		m.op(x86.AMOVQ, rax, inFrame(frame.Cursor))
		m.op(x86.AMOVL, at(rax, frame.TurnLink), imm(int64(exit.Link)))
	case ir.End:
		m.op(x86.AMOVL, at(rWave, frame.Status), imm(int64(interp.Ended)))
		m.op(x86.AMOVQ, rax, inFrame(frame.Leave))
		m.op(x86.AMOVQ, inFrame(frame.Wrap), rax)
		m.op(x86.AMOVQ, rax, inFrame(frame.Cursor))
	}
	m.op(x86.AADDQ, rax, imm(int64(frame.TurnBytes)))
	m.takeTurn()
}

// takeTurn moves the cursor to the Turn at rax, and goes on with its wave.
func (m *machine) takeTurn() {
	m.op(x86.AMOVQ, inFrame(frame.Cursor), rax)
	m.op(x86.AMOVQ, rWave, at(rax, 0))
	m.op(x86.AMOVL, rcx, at(rax, frame.TurnLink))
	m.op(obj.AJMP, inFrame(0).indexed(rcx, 1))
}

// call has the engine do something. It keeps every register but the scratch general ones.
func (m *machine) call(number int32) {
	m.op(x86.AMOVL, rcx, imm(int64(number)))
	m.op(x86.AMOVQ, rax, inFrame(frame.Suspend))
	m.op(obj.ACALL, rax)
}

func (m *machine) Call(r ir.Routine, rows []codegen.Operand) {
	for i, row := range rows {
		base := rFrame
		if row.Place == codegen.WaveRow {
			base = rWave
		}
		m.op(x86.ALEAQ, generals[i], at(base, row.Offset))
	}
	m.move(rFrame, imm(int64(r.Frame)))
	m.move(rax, imm(int64(r.Code)))
	m.op(obj.ACALL, rax)
	m.move(rFrame, generals[len(rows)-1])
}

func (m *machine) Repeat(x, y codegen.Operand, body func()) {
	top := m.here()
	body()
	m.compare(x, y)
	m.jump(x86.AJNE, top)
}

func (m *machine) If(x codegen.Operand, body func()) {
	after := m.label()
	m.compare(x, codegen.Operand{Place: codegen.Immediate})
	m.jump(x86.AJEQ, after)
	body()
	m.bind(after)
}

func (m *machine) Return() { m.op(obj.ARET) }

func (m *machine) guardRow(n *ir.Node, base codegen.Operand) {
	note, table := frame.NoteOf(int32(n.Imm)), m.layout.Constant(n.Row[:]...)
	known, bit, name := at(rWave, note.Known), imm(int64(int32(note.Bit))), at(rWave, note.Name)
	passed, failed := m.label(), m.failed
	look := m.aside(func() {
		m.unit.testRow(n, base, table)
		m.jump(x86.AJNE, failed)
		m.op(x86.AORL, known, bit)
		m.op(x86.AMOVL, name, imm(int64(table)))
		m.jump(obj.AJMP, passed)
	})
	m.op(x86.ATESTL, known, bit)
	m.jump(x86.AJEQ, look)
	m.op(x86.ACMPL, name, imm(int64(table)))
	m.jump(x86.AJNE, look)
	m.bind(passed)
}

func (m *machine) guardWindow(n *ir.Node, offset, size codegen.Operand) {
	base := m.inRegister(offset, rdx)
	m.op(x86.ACMPQ, base, imm(-n.Memory.Span.Min))
	m.jump(x86.AJLT, m.failed)
	m.op(x86.ALEAQ, rax, at(base, int32(n.Memory.Span.Max)))
	m.op(x86.ACMPQ, rax, m.source(size, rdx))
	m.jump(x86.AJGT, m.failed)
}

func (m *machine) guardSite(n *ir.Node, address codegen.Operand) {
	test := func() {
		m.move(rax, m.scalar(address))
		m.op(x86.ASUBQ, rax, inFrame(n.Memory.Site))
		m.op(x86.ACMPQ, rax, inFrame(n.Memory.Site+frame.SiteCount))
	}
	passed, failed := m.label(), m.failed
	test()
	m.jump(x86.AJCC, m.aside(func() {
		m.op(x86.AMOVQ, inFrame(frame.CallLow), m.inRegister(address, rax))
		m.call(n.Memory.Call)
		test()
		m.jump(x86.AJCS, passed)
		m.jump(obj.AJMP, failed)
	}))
	m.bind(passed)
}

// stubs emits the routines of frame.Stubs. Go's trampoline calls Enter and Resume with the frame in
// its register.
func (m *machine) stubs() ([]byte, frame.Stubs) {
	kept := slices.Concat(generals[:], []arg{rSlice, rWave})

	enter := m.here()
	m.op(x86.AMOVQ, rax, inFrame(frame.Cursor))
	m.takeTurn()

	restart := m.here()
	m.op(x86.ALEAQ, rax, inFrame(frame.Turns))
	m.takeTurn()

	suspend := m.here()
	m.op(x86.APOPQ, rax)
	m.op(x86.AMOVQ, inFrame(frame.Resume), rax)
	for i, r := range kept {
		m.op(x86.AMOVQ, inFrame(frame.SavedScalars+8*int32(i)), r)
	}
	m.unit.saveAll()
	leave := m.here()
	m.op(x86.AMOVL, inFrame(frame.Exit), rcx)
	m.op(x86.AVZEROUPPER)
	m.op(obj.ARET)

	resume := m.here()
	for i, r := range kept {
		m.op(x86.AMOVQ, r, inFrame(frame.SavedScalars+8*int32(i)))
	}
	m.unit.restoreAll()
	m.op(obj.AJMP, inFrame(frame.Resume))

	code, err := m.assemble()
	if err != nil {
		panic(err) // no input reaches this code
	}
	return code, frame.Stubs{
		Enter: uint64(enter.Pc), Restart: uint64(restart.Pc), Leave: uint64(leave.Pc),
		Suspend: uint64(suspend.Pc), Resume: uint64(resume.Pc),
	}
}
