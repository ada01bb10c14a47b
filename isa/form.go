package isa

import "github.com/wavejit/wavejit/isa/internal/table"

// form is an encoding together with its meaning: what all its instructions share, and where the
// bits lie that tell them apart. A field without bits reads as zero.
type form struct {
	*table.Form
	template Inst
	operands []binding
	halves   [2]*form        // of a dual instruction
	spelling func() *Decoder // the decoder's

	imm, offset, offset2 number
	clamp, omod          table.Bits
	dpp                  *dppBits
	memory               *memoryBits
	image                *imageBits
	cbsz, abid, blgp     table.Bits
	wait                 waitKind
}

// number is an integer that an instruction holds.
type number struct {
	bits   table.Bits
	signed bool
	scale  int32
}

func (n *number) get(w *table.Words) int32 {
	value := int32(n.bits.Get(w))
	if n.signed {
		spare := 32 - n.bits.Len()
		value = value << spare >> spare
	}
	return value * n.scale
}

type dppBits struct{ control, rowMask, bankMask, boundControl, fetchInactive table.Bits }

type memoryBits struct{ coherent, deviceScope, format, gds table.Bits }

// place is an operand of Inst. The sources come first, so that a source's index is its place.
type place uint8

const (
	placeDst place = place(len(Inst{}.Src)) + iota
	placeCarry
	placeAddr
	placeIndex
	placeBase
	placeSOffset
)

func (in *Inst) at(p place) *Operand {
	switch p {
	case placeDst:
		return &in.Dst
	case placeCarry:
		return &in.Carry
	case placeAddr:
		return &in.Mem.Addr
	case placeIndex:
		return &in.Mem.Index
	case placeBase:
		return &in.Mem.Base
	case placeSOffset:
		return &in.Mem.SOffset
	default:
		return &in.Src[p]
	}
}

// choice is a value that some bits select.
type choice[T any] struct {
	bits   table.Bits
	values []T
}

func fixed[T any](value T) choice[T] { return choice[T]{values: []T{value}} }

func (c *choice[T]) get(w *table.Words) (value T) {
	if c.values != nil {
		value = c.values[c.bits.Get(w)]
	}
	return value
}

// binding says how an operand is read from an instruction.
type binding struct {
	place    place
	item     *table.Item // nil for a constant
	constant number
	unless   table.Bits // the operand is absent if these are set

	skip, dwords uint8 // the part of the item's registers that is meant, unless dwords is zero
	packed       bool
	typ          choice[Type]
	part, high   choice[Part]
	fill         choice[Fill]

	neg, highNeg, abs, sext table.Bits
}

func (f *form) decode(in *Inst, w *table.Words, words int) {
	*in = f.template
	in.form, in.words, in.Size = f, *w, uint8(4*words)
	for i := words; i < table.MaxWords; i++ {
		in.words[i/2] &^= 0xffffffff << (i % 2 * 32)
	}
	for i := range f.operands {
		if b := &f.operands[i]; b.unless.Get(w) == 0 {
			op := in.at(b.place)
			if f.read(op, b, w); op.Type == LaneMask && op.Kind == Vector {
				in.Op = Illegal // LLVM prints it, but no hardware reads a mask from a VGPR
			}
		}
	}
	in.Imm += f.imm.get(w)
	in.Clamp, in.Omod = f.clamp.Get(w) != 0, Omod(f.omod.Get(w))
	if d := f.dpp; d != nil {
		in.DPP.Control, in.DPP.RowMask, in.DPP.BankMask = d.control.Get(w), uint8(d.rowMask.Get(w)), uint8(d.bankMask.Get(w))
		in.DPP.BoundControl, in.DPP.FetchInactive = d.boundControl.Get(w) != 0, d.fetchInactive.Get(w) != 0
	}
	switch {
	case f.memory != nil:
		in.Mem.Offset, in.Mem.Offset2 = f.offset.get(w), f.offset2.get(w)
		in.Mem.Coherent, in.Mem.Format = f.memory.coherent.Get(w) != 0, uint8(f.memory.format.Get(w))
		in.Mem.DeviceScope = f.memory.deviceScope.Get(w) != 0
		if f.memory.gds.Get(w) != 0 {
			in.Op = GDS
		}
		if f.image != nil {
			f.decodeImage(in)
		}
	case in.Op >= VMfma:
		in.Matrix.CBSZ, in.Matrix.ABID, in.Matrix.BLGP = uint8(f.cbsz.Get(w)), uint8(f.abid.Get(w)), uint8(f.blgp.Get(w))
	case in.Op == SWaitcnt:
		in.Wait = f.wait.counters(uint32(in.Imm), f.Generation)
	}
}

func (f *form) read(op *Operand, b *binding, w *table.Words) {
	*op = Operand{
		Type: b.typ.get(w), Dwords: 1, Part: b.part.get(w), Fill: b.fill.get(w), Packed: b.packed, HighPart: b.high.get(w),
		Neg: b.neg.Get(w) != 0, HighNeg: b.highNeg.Get(w) != 0, Abs: b.abs.Get(w) != 0, Sext: b.sext.Get(w) != 0,
	}
	if b.item == nil {
		op.Kind, op.Value = Const, uint64(uint32(b.constant.get(w)))
		return
	}
	v, _ := b.item.Register(w, f.Generation)
	if op.Dwords = b.dwords; b.dwords == 0 {
		op.Dwords = uint8(v.Width)
	}
	if v.High {
		op.Part = High
	}
	switch {
	case v.Code >= table.CodeVGPR:
		op.Kind, op.Reg = Vector, uint16(v.Code-table.CodeVGPR+AGPR0*b.item.Acc.Get(w))+uint16(b.skip)
	case v.Code == table.CodeNull(f.Generation) && b.place >= placeDst:
		*op = Operand{}
	case v.Code == table.CodeNull(f.Generation):
		op.Kind = Const
	case v.Code < table.CodeZero:
		op.Kind, op.Reg = Scalar, scalarRegister(v.Code, f.Generation)+uint16(b.skip)
	case b.place == placeDst || b.place == placeCarry: // a write to a constant is lost
		*op = Operand{}
	default:
		op.Kind, op.Value = constant(v.Code, w.Word(min(f.Words, table.MaxWords)), op)
		if b.item.Style == table.StyleSplat && v.Code != table.CodeLiteral {
			op.HighPart = Low
		}
	}
}

// trapBase is where gfx8's TBA and TMA lie in the scalar file.
const trapBase = XnackMask + 2

func scalarRegister(code uint32, generation int) uint16 {
	switch ttmp := table.FirstTTMP(generation); {
	case code < table.SGPRs(generation), code&^1 == VCC, code >= EXEC:
		return uint16(code)
	case code < VCC:
		return uint16(code - 102 + FlatScratch)
	case code < ttmp:
		return uint16(code - 108 + trapBase)
	case code < M0:
		return uint16(code - ttmp + TTMP0)
	default:
		return M0
	}
}

// constant returns what a source code from 128 to 255 stands for in an operand.
func constant(code, literal uint32, op *Operand) (Kind, uint64) {
	wide := op.Type == U64 || op.Type == I64 || op.Type == F64 || op.Type == LaneMask && op.Dwords == 2
	var value uint64
	switch {
	case code <= table.CodeLastInt:
		value = uint64(table.InlineInt(code))
	case code >= table.CodeHalf && code <= table.CodeInv2Pi:
		value = inlineFloats(op.Type, wide)[code-table.CodeHalf]
	case code == table.CodeLiteral && op.Type == F64:
		value = uint64(literal) << 32
	case code == table.CodeLiteral && op.Type == I64:
		value = uint64(int32(literal))
	case code == table.CodeLiteral:
		value = uint64(literal)
	case code >= table.CodeShared && code < table.CodeShared+4:
		value = [...]uint64{SharedAperture, SharedAperture | 0xffffffff, PrivateAperture, PrivateAperture | 0xffffffff}[code-table.CodeShared]
	case code >= table.CodeVCCZ && code <= table.CodeSCC:
		return [...]Kind{VCCZ, EXECZ, SCC}[code-table.CodeVCCZ], 0
	default:
		return Special, 0
	}
	if !wide {
		value &= 0xffffffff
	}
	return Const, value
}

func inlineFloats(t Type, wide bool) *[9]uint64 {
	switch {
	case wide:
		return &table.InlineF64
	case t == F16:
		return &table.InlineF16
	case t == BF16:
		return &table.InlineBF16
	default:
		return &table.InlineF32
	}
}
