package amd64

import (
	"errors"
	"slices"

	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// AVX2 also needs FMA, F16C, BMI2 and LZCNT. A mask is a vector whose lanes are all ones or zeros.
var AVX2 = &codegen.Backend{
	Host:    ir.Host{Width: 8, FloatAtomics: true, DotBytes: true, SplitsHalves: true},
	Unrolls: true, Generals: len(generals), Vectors: 13, SpareVectors: 3,

	NewMachine: func(layout *frame.Layout, lanes int) codegen.Machine { return newAVX2(layout, lanes) },
	Stubs:      func() ([]byte, frame.Stubs) { return newAVX2(nil, 0).stubs() },
}

type avx2 struct{ *machine }

func newAVX2(layout *frame.Layout, lanes int) avx2 {
	m := avx2{newMachine(layout, lanes, 8)}
	m.unit, m.floats = m, [2]arg{reg(x86.REG_X14), reg(x86.REG_X15)}
	return m
}

// The scratch registers. operand uses y14.
var y13, y14, y15 = ymm(13), ymm(14), ymm(15)

func ymm(i int) arg   { return reg(x86.REG_Y0 + int16(i)) }
func xmmOf(y arg) arg { return reg(y.reg - x86.REG_Y0 + x86.REG_X0) }

var errEVEX = errors.New("x86-64 assembly: the AVX2 back end chose an AVX-512 instruction")

// Finish refuses EVEX encodings, which golang-asm falls back to in silence.
func (m avx2) Finish() ([]byte, error) {
	const evex = 0x62
	defer m.release()
	code, err := m.assembleAll()
	if err != nil {
		return nil, err
	}
	for p := m.first; p != nil; p = p.Link {
		if code[p.Pc] == evex {
			return nil, errEVEX
		}
	}
	return code, nil
}

// repeated returns a vector constant that is some words over and over.
func (m avx2) repeated(words ...uint32) arg {
	return inFrame(m.layout.Constant(slices.Repeat(words, m.width/len(words))...))
}

// vectorSource returns a vector in a register or in memory. A broadcast takes scratch.
func (m avx2) vectorSource(o codegen.Operand, scratch arg) arg {
	switch {
	case o.Place == codegen.Vector:
		return ymm(o.Reg)
	case o.Place == codegen.Immediate && o.Wide:
		return m.repeated(uint32(o.Imm), uint32(o.Imm>>32))
	case o.Place == codegen.Immediate:
		return m.repeated(uint32(o.Imm))
	}
	address := m.memory(o)
	if !address.broadcast {
		return address
	}
	address.broadcast = false
	m.op(sized(o.Wide, x86.AVBROADCASTSS, x86.AVBROADCASTSD), scratch, address)
	return scratch
}

func (m avx2) operand(o codegen.Operand) arg { return m.vectorSource(o, y14) }

func (m avx2) register(o codegen.Operand, scratch arg) arg {
	if o.Place == codegen.Vector {
		return ymm(o.Reg)
	}
	m.load(scratch, o)
	return scratch
}

func isZero(o codegen.Operand) bool { return o.Place == codegen.Immediate && o.Imm == 0 }

func (m avx2) load(dst arg, o codegen.Operand) {
	if isZero(o) {
		m.op(x86.AVPXOR, dst, dst, dst)
	} else if src := m.vectorSource(o, dst); src != dst {
		m.op(x86.AVMOVUPS, dst, src)
	}
}

func (avx2) holds(dst arg, o codegen.Operand) bool {
	return o.Place == codegen.Vector && ymm(o.Reg) == dst
}

func (m avx2) Move(dst, src codegen.Operand) {
	switch dst.Place {
	case codegen.General, codegen.Slot:
		m.move(m.scalar(dst), m.scalar(src))
	case codegen.Vector:
		m.load(ymm(dst.Reg), src)
	default:
		value := m.register(src, y15)
		m.op(x86.AVMOVUPS, m.memory(dst), value)
	}
}

func (m avx2) testMask(mask codegen.Operand) { m.op(x86.AVTESTPS, ymm(mask.Reg), ymm(mask.Reg)) }

func (m avx2) maskBits(dst arg, mask codegen.Operand) { m.op(x86.AVMOVMSKPS, dst, ymm(mask.Reg)) }

func (m avx2) testRow(n *ir.Node, base codegen.Operand, table int32) {
	if base.Place == codegen.General {
		m.op(x86.AVMOVQ, xmmOf(y13), m.scalar(base))
		m.op(x86.AVPBROADCASTD, y13, xmmOf(y13))
	} else {
		base.Wide = false
		m.load(y13, base)
	}
	row := at(rWave, int32(n.Imm))
	last, within := codegen.LastSlice(m.layout, n, m.lanes, m.width)
	m.op(x86.AVPADDD, y14, y13, inFrame(table+last))
	m.op(x86.AVPXOR, y15, y14, row.plus(last))
	if within != 0 {
		m.op(x86.AVPAND, y15, y15, inFrame(within))
	}
	for slice := int32(0); slice < last; slice += 32 {
		m.op(x86.AVPADDD, y14, y13, inFrame(table+slice))
		m.op(x86.AVPXOR, y14, y14, row.plus(slice))
		m.op(x86.AVPOR, y15, y15, y14)
	}
	m.op(x86.AVPTEST, y15, y15)
}

func savedVector(i int) arg { return inFrame(frame.SavedVectors + int32(i*frame.VectorBytes)) }

func (m avx2) saveAll() {
	for i := range 16 {
		m.op(x86.AVMOVUPS, savedVector(i), ymm(i))
	}
}

func (m avx2) restoreAll() {
	for i := range 16 {
		m.op(x86.AVMOVUPS, ymm(i), savedVector(i))
	}
}
