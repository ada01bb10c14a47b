package isa

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/isa/internal/table"
)

// Where VOP3 and VOP3P keep the first bit of each modifier that has one bit for each source.
const (
	negHiBit   = 8
	opSelBit   = 11
	opSelHiBit = 59
	negBit     = 61
	dstSelBit  = 14 // in VOP3P, the third bit of op_sel_hi
)

var (
	halves    = []Part{Low, High}
	bytesOf   = []Part{Byte0, Byte1, Byte2, Byte3}
	sdwaParts = []Part{Byte0, Byte1, Byte2, Byte3, Low, High, Whole, Whole}
)

// live returns n bits from start on, of which those that no item of the encoding uses read as zero.
func (b *builder) live(start, n int) (bits table.Bits) {
	var used table.Words
	if b.format == "vop3" || b.format == "vop3p" {
		for _, it := range b.Items {
			if it.Kind == table.Modifier {
				it.Bits.Mark(&used)
			}
			it.High.Mark(&used)
		}
	}
	for i := range n {
		bit := table.Span(start+i, 1)
		if bit.Get(&used) == 0 {
			bit = table.Constant(0, 1)
		}
		bits = bits.Then(bit)
	}
	return bits
}

func (b *builder) vector() {
	if b.compare(VCmp) && b.has("class") {
		b.op = VCmpClass
	}
	b.bindInOrder()
	if b.operand(placeCarry) != nil { // gfx8 does not name the carry
		if m, ok := meaningOf(strings.Replace(b.Mnemonic, "_u32", "_co_u32", 1)); ok {
			b.meaning = m
		}
	}
	b.clamp, b.omod, b.imm = b.bits("clamp"), b.bits("omod"), b.number("bitop3", 1)
	b.setTypes(typesIn(b.name))
	b.laneMasks()
	b.selectHalves()
	switch {
	case b.has("mfma", "smfmac", "wmma", "swmmac") && b.name != "illegal":
		b.matrix()
	case b.has("scalef32"):
		b.scaledConversion()
	case b.op >= VCvtF32Fp8 && b.op <= VCvtSrFp8F32:
		b.byteConversion()
	case b.op >= VFmaMixF32 && b.op <= VMadMixF16:
		b.mixed()
	case b.words[1] == "pk":
		b.pack(0, 1, 2, placeDst)
	case strings.HasPrefix(b.words[1], "dot"), b.format == "vopd" && strings.HasPrefix(b.words[2], "dot"):
		b.dot()
	}
	if b.accumulates {
		b.accumulate()
	}
	b.sdwa()
	b.crossLane()
}

// laneMasks types the operands that hold a bit for each lane, and adds those that are implied.
func (b *builder) laneMasks() {
	vcc := &table.Item{Bits: table.Constant(table.CodeVCC, 8), Widths: []uint8{uint8(b.waveSize / 32)}}
	mask := b.operand(2)
	switch b.op {
	case VCmpClass:
		if b.operand(1).typ = fixed(U32); b.has("f16") && b.target.Generation >= GFX11 {
			b.operand(1).typ = fixed(U16)
		}
		fallthrough
	case VCmp:
		mask = b.operand(placeDst)
	case VDivFmasF32, VDivFmasF64:
		mask = b.bind(3, vcc)
	case VCndmaskB32, VCndmaskB16, VAddcCoU32, VSubbCoU32, VSubbrevCoU32:
		if mask == nil {
			mask = b.bind(2, vcc)
		}
	default:
		return
	}
	if mask != nil {
		mask.typ = fixed(LaneMask)
	}
}

// selectHalves places the 16-bit operands within their registers.
func (b *builder) selectHalves() {
	for i := range b.operands {
		switch op := &b.operands[i]; {
		case !op.typ.values[0].is16Bit():
		case op.place != placeDst:
			op.part = choice[Part]{b.live(opSelBit+int(op.place), 1), []Part{Whole, High}}
		case b.op >= VSExpF32 && b.op <= VSSqrtF16:
			op.part = fixed(Low)
		default:
			op.part, op.fill = choice[Part]{b.live(dstSelBit, 1), halves}, fixed(b.halfFill())
		}
	}
}

// halfFill returns what a 16-bit result does to the other half. GFX8 clears it and GFX10 keeps it;
// GFX9 keeps it in the operations that it added or redefined.
func (b *builder) halfFill() Fill {
	redefined := b.Find("op_sel") != nil || b.has("mac", "madak", "madmk")
	if b.target.Generation >= GFX10 || b.target.Generation == GFX9 && redefined && !b.has("legacy") {
		return FillKeep
	}
	return FillZero
}

// pack makes operands pairs of elements. Without op_sel_hi, the high result comes from the high halves.
func (b *builder) pack(places ...place) {
	for _, p := range places {
		op := b.operand(p)
		if op == nil {
			continue
		}
		op.packed, op.part, op.fill = true, choice[Part]{}, choice[Fill]{}
		if b.op == VPkMovB32 {
			op.typ = fixed(U32)
		}
		if p == placeDst {
			continue
		}
		op.part, op.high, op.highNeg = fixed(Low), fixed(High), op.neg
		if b.format == "vop3p" {
			op.part = choice[Part]{b.live(opSelBit+int(p), 1), halves}
			op.neg, op.highNeg = b.live(negBit+int(p), 1), b.live(negHiBit+int(p), 1)
		}
		if b.Find("op_sel_hi") != nil {
			op.high = choice[Part]{b.opSelHi(p), halves}
		}
	}
}

func (b *builder) opSelHi(p place) table.Bits {
	if p == 2 {
		return b.live(dstSelBit, 1)
	}
	return b.live(opSelHiBit+int(p), 1)
}

func (b *builder) accumulate() {
	b.readResult(2)
	if addend := b.operand(2); addend.packed {
		addend.part, addend.high = fixed(Low), fixed(High)
	}
}

func (b *builder) dot() {
	switch b.op {
	case VDot4I32Iu8, VDot8I32Iu4:
		b.signedByNeg()
		return
	case VDot4F32Fp8:
		types := typesIn(b.Mnemonic)
		b.operand(0).typ, b.operand(1).typ, b.operand(2).typ = fixed(types[1]), fixed(types[2]), fixed(F32)
		b.operand(2).abs = b.live(negHiBit+2, 1)
	default:
		if b.operand(0).typ.values[0].is16Bit() {
			b.pack(0, 1)
		}
	}
	if addend := b.operand(2); addend != nil && b.format == "vop3p" && addend.typ.values[0] == F32 {
		addend.neg = b.live(negBit+2, 1)
	}
}

// signedByNeg lets the neg bits say whether the elements of the first two sources are signed.
func (b *builder) signedByNeg() {
	for p := range place(2) {
		unsigned := b.operand(p).typ.values[0]
		b.operand(p).typ = choice[Type]{b.live(negBit+int(p), 1), []Type{unsigned, unsigned + I8 - U8}}
	}
}

func (b *builder) mixed() {
	for p := range place(3) {
		op := b.operand(p)
		op.typ = choice[Type]{b.opSelHi(p), []Type{F32, F16}}
		op.part = choice[Part]{b.live(opSelBit+int(p), 1).Then(b.opSelHi(p)), []Part{Whole, Whole, Low, High}}
	}
	if dst := b.operand(placeDst); b.has("mixhi") {
		dst.part, dst.fill = fixed(High), fixed(FillKeep)
	} else if b.has("mixlo") {
		dst.part, dst.fill = fixed(Low), fixed(FillKeep)
	}
}

// onTarget returns the 8-bit format that a target means by fp8 or bf8.
func (b *builder) onTarget(t Type) Type {
	if (t == FP8 || t == BF8) && b.target.Generation == GFX9 && b.target.table != "gfx950" {
		return t + FP8UZ - FP8
	}
	return t
}

// selectPiece makes a narrow operand the byte or half of its register that op_sel or byte_sel picks.
func (b *builder) selectPiece(p place, bits int) {
	op := b.operand(p)
	switch {
	case bits > 16:
		op.part, op.fill = choice[Part]{}, choice[Fill]{}
		return
	case bits == 16 && p == placeDst:
		op.part = choice[Part]{b.live(dstSelBit, 1), halves}
	case bits == 16:
		op.part = choice[Part]{b.live(opSelBit, 1), halves}
	case b.Find("byte_sel") != nil:
		op.part = choice[Part]{b.bits("byte_sel"), bytesOf}
	case p == placeDst:
		op.part = choice[Part]{b.live(opSelBit+2, 2), bytesOf}
	default:
		op.part = choice[Part]{b.live(opSelBit, 2), bytesOf}
	}
	if p == placeDst {
		op.fill = fixed(FillKeep)
	}
}

func (b *builder) byteConversion() {
	types, elements := typesIn(b.Mnemonic), 1
	if b.has("pk") {
		elements = 2
	}
	narrow := place(0)
	if types[0] != F32 {
		narrow = placeDst
	}
	b.operand(placeDst).typ, b.operand(0).typ = fixed(b.onTarget(types[0])), fixed(b.onTarget(types[1]))
	b.selectPiece(narrow, 8*elements)
	if b.op == VCvtSrFp8F32 {
		b.operand(1).typ = fixed(U32)
	}
}

// elementBits returns the size of an element of a scaled conversion.
func elementBits(t Type) int {
	switch t {
	case F32:
		return 32
	case F16, BF16:
		return 16
	case FP6, BF6:
		return 6
	case FP4:
		return 4
	default:
		return 8
	}
}

func (b *builder) scaledConversion() {
	types, elements := typesIn(b.Mnemonic), 1
	switch {
	case b.has("pk32", "2xpk16"):
		elements = 32
	case b.has("pk"):
		elements = 2
	}
	to, from := types[0], types[1]
	b.template.Imm = int32(elements)
	scale := b.operand(b.nextSource() - 1)
	for i := range b.operands {
		op := &b.operands[i]
		op.typ, op.part = fixed(from), choice[Part]{}
	}
	scale.typ, b.operand(placeDst).typ = fixed(F32), fixed(to)
	b.selectPiece(placeDst, elements*elementBits(to))
	b.selectPiece(0, elements*elementBits(from))
	switch {
	case elementBits(to) > elementBits(from):
		b.op = VCvtScaleWiden
	case b.has("sr"):
		b.op, b.operand(1).typ = VCvtScaleNarrowSr, fixed(U32)
	default:
		b.op, scale.place = VCvtScaleNarrow, 2
	}
}

// matrixShape splits a word such as 32x32x8f16 into its three sizes and what follows them.
func matrixShape(word string) (sizes [3]uint8, rest string) {
	rest = word
	for i := range sizes {
		rest = strings.TrimPrefix(rest, "x")
		digits := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
		n, _ := strconv.Atoi(rest[:digits])
		sizes[i], rest = uint8(n), rest[digits:]
	}
	return sizes, rest
}

// cbszFormats lists the formats that CBSZ and BLGP select in the f8f6f4 products.
var cbszFormats = []Type{FP8, BF8, FP6, BF6, FP4, FP8, FP8, FP8}

func (b *builder) matrix() {
	m, _ := meaningOf("v_" + b.words[1])
	b.op = m.op
	at := slices.IndexFunc(b.words, func(word string) bool { return strings.Count(word, "x") >= 2 })
	sizes, rest := matrixShape(b.words[at])
	result := typeWords[b.words[at-1]]
	inputs := typesIn(rest + "_" + strings.Join(b.words[at+1:], "_"))
	if b.op == VSmfmac || b.op == VSwmmac {
		b.operand(2).place = 3
		b.readResult(2)
	}
	for i := range b.operands {
		op := &b.operands[i]
		op.typ, op.part, op.fill = fixed(result), choice[Part]{}, choice[Fill]{}
		switch {
		case op.place == 3 || op.place == 4:
			op.typ = fixed(U32)
		case op.place >= 2:
		case inputs == nil:
			op.typ = choice[Type]{b.bits([...]string{"cbsz", "blgp"}[op.place]), cbszFormats}
		case inputs[0] == U32:
			op.typ = fixed(I8)
		default:
			op.typ = fixed(b.onTarget(inputs[min(int(op.place), len(inputs)-1)]))
		}
	}
	b.template.Matrix = Matrix{M: sizes[0], N: sizes[1], K: sizes[2], Blocks: 1}
	if b.op >= VWmma {
		b.waveMatrix(result)
		return
	}
	elements := int(b.operand(placeDst).item.Widths[0]) * 64
	if result == F64 {
		elements /= 2
	}
	b.template.Matrix.Blocks = uint8(elements / (int(sizes[0]) * int(sizes[1])))
	if inputs != nil {
		b.cbsz, b.abid, b.blgp = b.bits("cbsz"), b.bits("abid"), b.bits("blgp")
	}
	for p := range place(3) {
		if b.Find("neg") != nil {
			b.operand(p).neg = b.live(negBit+int(p), 1)
		}
		if b.has("scale") && p < 2 {
			b.operand(3 + p).part = choice[Part]{b.live(opSelBit+int(p), 1).Then(b.opSelHi(p)), bytesOf}
		}
	}
}

// waveMatrix reads the modifiers of WMMA: Neg and HighNeg negate the even and odd elements of a factor.
func (b *builder) waveMatrix(result Type) {
	b.abid = b.bits("index_key")
	if result == I32 {
		b.signedByNeg()
		return
	}
	for p := range place(2) {
		b.operand(p).neg, b.operand(p).highNeg = b.live(negBit+int(p), 1), b.live(negHiBit+int(p), 1)
	}
	b.operand(2).neg, b.operand(2).abs = b.live(negBit+2, 1), b.live(negHiBit+2, 1)
	if result.is16Bit() && b.target.Generation == GFX11 {
		half := choice[Part]{b.live(opSelBit+2, 1), halves}
		b.operand(2).part, b.operand(placeDst).part, b.operand(placeDst).fill = half, half, fixed(FillKeep)
	}
}

func (b *builder) sdwa() {
	for p, name := range []string{"src0_sel", "src1_sel"} {
		bits := b.bits(name)
		switch {
		case bits == nil:
		case b.op == VCvtF32Fp8:
			b.operand(0).part = choice[Part]{bits, slices.Concat(bytesOf, slices.Repeat(bytesOf[:1], 4))}
		case b.op == VCvtPkF32Fp8:
			b.operand(0).part = choice[Part]{bits, []Part{Low, Low, Low, Low, Low, High, Low, Low}}
		default:
			b.operand(place(p)).part = choice[Part]{bits, sdwaParts}
		}
	}
	bits, dst := b.bits("dst_sel"), b.operand(placeDst)
	if bits == nil || dst == nil {
		return
	}
	// With the whole register selected, a 16-bit result clears the high half.
	parts, fills := slices.Clone(sdwaParts), make([]Fill, 32)
	for i := range fills {
		if parts[i%8] != Whole {
			fills[i] = [...]Fill{FillZero, FillSign, FillKeep, FillZero}[i/8]
		}
	}
	if dst.typ.values[0].is16Bit() && !dst.packed {
		parts[6] = Low
	}
	dst.part, dst.fill = choice[Part]{bits, parts}, choice[Fill]{b.bits("dst_sel", "dst_unused"), fills}
}

func (b *builder) crossLane() {
	all := table.Constant(15, 4)
	d := &dppBits{b.bits("dpp"), b.bits("row_mask"), b.bits("bank_mask"), b.bits("bound_ctrl"), b.bits("fi")}
	switch {
	case b.Find("dpp8") != nil:
		d.control, d.rowMask, d.bankMask, d.boundControl = b.bits("dpp8"), all, all, table.Constant(1, 1)
		b.template.DPP = DPP{Enabled: true, Lanes8: true}
	case d.control != nil:
		b.template.DPP.Enabled = true
	case b.op >= VPermlane16B32 && b.op <= VPermlanex16VarB32:
		d.fetchInactive, d.boundControl = b.live(opSelBit, 1), b.live(opSelBit+1, 1)
	case d.boundControl == nil:
		return
	}
	b.dpp = d
}
