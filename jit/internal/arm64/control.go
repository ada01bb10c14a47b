package arm64

import (
	"math/bits"

	"github.com/twitchyliquid64/golang-asm/obj"
	a64 "github.com/twitchyliquid64/golang-asm/obj/arm64"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// leave ends a path through a trace.
func (m *machine) leave(exit ir.Exit) {
	switch exit.Kind {
	case ir.Jump:
		m.set(rLink, int64(exit.Link))
		if exit.Fuel > 0 {
			m.adjust(a64.ASUBS, frame.Fuel, exit.Fuel)
			m.jump(a64.ABLT, m.aside(func() { m.through(a64.AB, inFrame(frame.Leave)) }))
		}
		m.through(a64.AB, inFrame(exit.Via))
		return
	case ir.Barrier:
		m.read(8, x0, inFrame(frame.Cursor))
		m.set(x1, int64(exit.Link))
		m.write(4, at(x0, frame.TurnLink), x1)
	case ir.End:
		m.set(x1, int64(interp.Ended))
		m.write(4, inWave(frame.Status), x1)
		m.read(8, x1, inFrame(frame.Leave))
		m.write(8, inFrame(frame.Wrap), x1)
		m.read(8, x0, inFrame(frame.Cursor))
	}
	m.add(x0, x0, int64(frame.TurnBytes))
	m.takeTurn()
}

// through jumps to, or calls, the address that a word holds.
func (m *machine) through(as obj.As, word address) {
	m.read(8, x0, word)
	m.jumpTo(as, x0)
}

// takeTurn moves the cursor to the Turn at x0, and goes on with its wave.
func (m *machine) takeTurn() {
	m.write(8, inFrame(frame.Cursor), x0)
	m.read(8, rWave, at(x0, 0))
	m.add(rScalars, rWave, int64(frame.SGPR))
	m.read(4, rLink, at(x0, frame.TurnLink))
	m.op(a64.AADD, x0, rFrame, rLink.arg())
	m.through(a64.AB, at(x0, 0))
}

// call has the engine do something. It keeps every register but the scratch ones.
func (m *machine) call(number int32) {
	m.set(rLink, int64(number))
	m.through(a64.ABL, inFrame(frame.Suspend))
}

// Call gives the routine only the image of its frame, which is where its constants are.
func (m *machine) Call(r ir.Routine, rows []codegen.Operand) {
	for i, row := range rows {
		m.add(general(i), either(row.Place == codegen.WaveRow, rFrame, rWave), int64(row.Offset))
	}
	m.set(rImage, int64(r.Frame)+int64(frame.HeaderBytes))
	m.set(x0, int64(r.Code))
	m.jumpTo(a64.ABL, x0)
	m.add(rImage, rFrame, int64(frame.HeaderBytes))
}

func (m *machine) Repeat(x, y codegen.Operand, body func()) {
	top := m.here()
	body()
	m.compare(x, y)
	m.jump(a64.ABNE, top)
}

func (m *machine) If(x codegen.Operand, body func()) {
	after := m.label()
	m.compare(x, codegen.Operand{Place: codegen.Immediate})
	m.jump(a64.ABEQ, after)
	body()
	m.bind(after)
}

func (m *machine) Return() { m.jumpTo(obj.ARET, a64.REGLINK) }

func (m *machine) guardRow(n *ir.Node, base codegen.Operand) {
	note, table := frame.NoteOf(int32(n.Imm)), m.layout.Constant(n.Row[:]...)
	passed, failed := m.label(), m.failed
	look := m.aside(func() {
		m.compareRow(n, base, table, failed)
		m.read(4, x0, inWave(note.Known))
		m.set(x1, int64(note.Bit))
		m.op(a64.AORR, x0, x0, x1.arg())
		m.write(4, inWave(note.Known), x0)
		m.set(x1, int64(table))
		m.write(4, inWave(note.Name), x1)
		m.jump(a64.AB, passed)
	})
	m.read(4, x0, inWave(note.Known))
	m.jumpUnless(x0, bits.TrailingZeros32(note.Bit), look)
	m.read(4, x0, inWave(note.Name))
	m.set(x1, int64(table))
	m.cmp(a64.ACMP, x0, x1.arg())
	m.jump(a64.ABNE, look)
	m.bind(passed)
}

func (m *machine) compareRow(n *ir.Node, base codegen.Operand, table int32, differs label) {
	const first, differences, want, got vreg = 0, 1, 2, 3 // no vector lives outside a pass
	base.Wide = false
	m.load(first, base)
	m.vectorUnary(vZero, differences, 0)
	m.add(x0, rFrame, int64(table))
	m.add(x1, rWave, int64(n.Imm))
	last, within := codegen.LastSlice(m.layout, n, m.lanes, width)
	for slice := int32(0); slice <= last; slice += sliceBytes {
		m.transfer(vLdr, want, at(x0, slice))
		m.transfer(vLdr, got, at(x1, slice))
		m.vector(vAdd, want, want, first)
		m.vector(vEor, got, got, want)
		if slice == last && within != 0 {
			m.transfer(vLdr, want, inFrame(within))
			m.vector(vAnd, got, got, want)
		}
		m.vector(vOrr, differences, differences, got)
	}
	m.branchOnVector(differences, true, differs)
}

// branchOnVector jumps if any bit is set, or if none is.
func (m *machine) branchOnVector(v vreg, set bool, to label) {
	m.vector(vUmaxp, v31, v, v)
	m.vectorUnary(vUmovLong, x0.field(), v31)
	m.jumpIf(either(set, a64.ACBZ, a64.ACBNZ), x0, to)
}

func (m *machine) guardWindow(n *ir.Node, offset, size codegen.Operand) {
	base := m.inRegister(offset, x2)
	m.add(x0, base, n.Memory.Span.Min)
	m.cmp(a64.ACMP, x0, imm(0))
	m.jump(a64.ABLT, m.failed)
	m.add(x0, base, n.Memory.Span.Max)
	m.cmp(a64.ACMP, x0, m.source(ir.Cmp, size))
	m.jump(a64.ABGT, m.failed)
}

func (m *machine) guardSite(n *ir.Node, address codegen.Operand) {
	test := func() {
		m.read(8, x1, inFrame(n.Memory.Site))
		m.op(a64.ASUB, x0, m.inRegister(address, x0), x1.arg())
		m.read(8, x1, inFrame(n.Memory.Site+frame.SiteCount))
		m.cmp(a64.ACMP, x0, x1.arg())
	}
	passed, failed := m.label(), m.failed
	test()
	m.jump(a64.ABHS, m.aside(func() {
		m.write(8, inFrame(frame.CallLow), m.inRegister(address, x0))
		m.call(n.Memory.Call)
		test()
		m.jump(a64.ABLO, passed)
		m.jump(a64.AB, failed)
	}))
	m.bind(passed)
}

// stubs emits the routines of frame.Stubs. Go's trampoline calls Enter and Resume with the frame in
// its register.
func (m *machine) stubs() ([]byte, frame.Stubs) {
	enter := m.here()
	m.arrive()
	m.read(8, x0, inFrame(frame.Cursor))
	m.takeTurn()

	restart := m.here()
	m.add(x0, rFrame, int64(frame.Turns))
	m.takeTurn()

	suspend := m.here()
	m.write(8, inFrame(frame.Resume), a64.REGLINK)
	m.eachSaved(vStr, func(r greg, a address) { m.write(8, a, r) })
	leave := m.here()
	m.write(4, inFrame(frame.Exit), rLink)
	m.fence() // see ir.Host.Reorders
	m.jumpTo(obj.ARET, rReturn)

	resume := m.here()
	m.arrive()
	m.eachSaved(vLdr, func(r greg, a address) { m.read(8, r, a) })
	m.findSlice()
	m.through(a64.AB, inFrame(frame.Resume))

	code, err := m.assemble()
	if err != nil {
		panic(err) // no input reaches this code
	}
	return code, frame.Stubs{
		Enter: uint64(enter.Pc), Restart: uint64(restart.Pc), Leave: uint64(leave.Pc),
		Suspend: uint64(suspend.Pc), Resume: uint64(resume.Pc),
	}
}

// arrive sets the registers that keep their values until generated code returns.
func (m *machine) arrive() {
	m.move(rReturn, a64.REGLINK)
	m.add(rImage, rFrame, int64(frame.HeaderBytes))
	m.set(x0, 0x0008_0004_0002_0001)
	m.vectorUnary(vDupLong, vWeights, x0.field())
	m.vectorUnary(vUxtlHalves, vWeights, vWeights)
}

func (m *machine) eachSaved(vectors simd, scalar func(greg, address)) {
	for v := range vWeights {
		m.transfer(vectors, v, inFrame(frame.SavedVectors+int32(v)*sliceBytes))
	}
	kept := []greg{rSlice, rWave, rScalars}
	for i := range generals {
		kept = append(kept, general(i))
	}
	for i, r := range kept {
		scalar(r, inFrame(frame.SavedScalars+8*int32(i)))
	}
}
