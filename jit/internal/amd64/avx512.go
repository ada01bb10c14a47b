package amd64

import (
	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// AVX512 needs the F, CD, BW, DQ and VL extensions, BMI2, and LZCNT.
var AVX512 = &codegen.Backend{
	Host:    ir.Host{Width: 16, Ternary: true, Exponents: true, Predicates: true, MinNum: true, Clz: true, FloatAtomics: true, DotBytes: true, FreePermutes: true},
	Unrolls: true, Generals: len(generals), Vectors: 29, Masks: 6, FreeBroadcast: true,

	NewMachine: func(layout *frame.Layout, lanes int) codegen.Machine { return newAVX512(layout, lanes) },
	Stubs:      func() ([]byte, frame.Stubs) { return newAVX512(nil, 0).stubs() },
}

// AVX512VNNI needs that extension too.
var AVX512VNNI = func() *codegen.Backend {
	backend := *AVX512
	backend.Host.AddsDots = true
	return &backend
}()

type avx512 struct{ *machine }

func newAVX512(layout *frame.Layout, lanes int) avx512 {
	m := avx512{newMachine(layout, lanes, 16)}
	m.unit, m.floats = m, [2]arg{reg(x86.REG_X30), reg(x86.REG_X31)}
	return m
}

// The scratch registers.
var (
	z29, z30, z31 = zmm(29), zmm(30), zmm(31)
	k0, k1        = reg(x86.REG_K0), reg(x86.REG_K1)
)

func zmm(i int) arg              { return reg(x86.REG_Z0 + int16(i)) }
func ymmOf(z arg) arg            { return reg(z.reg - x86.REG_Z0 + x86.REG_Y0) }
func kreg(o codegen.Operand) arg { return reg(x86.REG_K2 + int16(o.Reg)) }

// operand returns a vector as the last source of an instruction.
func (m avx512) operand(o codegen.Operand) arg {
	if o.Place == codegen.Vector {
		return zmm(o.Reg)
	}
	return m.memory(o)
}

// register returns a vector in a register, which is scratch unless it is in one already.
func (m avx512) register(o codegen.Operand, scratch arg) arg {
	if o.Place == codegen.Vector {
		return zmm(o.Reg)
	}
	m.load(scratch, o)
	return scratch
}

func (m avx512) load(dst arg, o codegen.Operand) {
	src := m.operand(o)
	switch {
	case src == dst:
	case src.broadcast:
		src.broadcast = false
		m.op(sized(o.Wide, x86.AVPBROADCASTD, x86.AVPBROADCASTQ), dst, src)
	default:
		m.op(x86.AVMOVUPS, dst, src)
	}
}

func (m avx512) Move(dst, src codegen.Operand) {
	switch {
	case dst.Place == codegen.General || dst.Place == codegen.Slot:
		m.move(m.scalar(dst), m.scalar(src))
	case dst.Place == codegen.Mask:
		m.op(x86.AKMOVW, kreg(dst), inFrame(src.Offset))
	case src.Place == codegen.Mask:
		m.op(x86.AKMOVW, inFrame(dst.Offset), kreg(src))
	case dst.Place == codegen.Vector:
		m.load(zmm(dst.Reg), src)
	default:
		value := m.register(src, z31)
		m.op(x86.AVMOVUPS, m.memory(dst), value)
	}
}

func (m avx512) testMask(mask codegen.Operand) { m.op(x86.AKORTESTW, kreg(mask), kreg(mask)) }

func (m avx512) maskBits(dst arg, mask codegen.Operand) { m.op(x86.AKMOVW, dst, kreg(mask)) }

func (m avx512) testRow(n *ir.Node, base codegen.Operand, table int32) {
	const orDifference = 0xf6 // a | b ^ c
	m.op(x86.AVPBROADCASTD, z29, m.notImmediate(base, rax))
	row := at(rWave, int32(n.Imm))
	last, within := codegen.LastSlice(m.layout, n, m.lanes, m.width)
	m.op(x86.AVPADDD, z30, z29, inFrame(table+last))
	m.op(x86.AVPXORD, z31, z30, row.plus(last))
	if within != 0 {
		m.op(x86.AVPANDD, z31, z31, inFrame(within))
	}
	for slice := int32(0); slice < last; slice += 64 {
		m.op(x86.AVPADDD, z30, z29, inFrame(table+slice))
		m.op(x86.AVPTERNLOGD, z31, z30, row.plus(slice), imm(orDifference))
	}
	m.op(x86.AVPTESTMD, k0, z31, z31)
	m.op(x86.AKORTESTW, k0, k0)
}

func (m avx512) saveAll() {
	m.eachSaved(func(as obj.As, register, memory arg) { m.op(as, memory, register) })
}

func (m avx512) restoreAll() {
	m.eachSaved(func(as obj.As, register, memory arg) { m.op(as, register, memory) })
}

func (avx512) eachSaved(move func(as obj.As, register, memory arg)) {
	for i := range 32 {
		move(x86.AVMOVUPS, zmm(i), inFrame(frame.SavedVectors+int32(i*frame.VectorBytes)))
	}
	for i := range 8 {
		move(x86.AKMOVW, reg(x86.REG_K0+int16(i)), inFrame(frame.SavedScalars+8*int32(16+i)))
	}
}
