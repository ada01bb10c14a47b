// Package isa decodes and prints AMDGPU machine code.
//
// Every encoding of every generation decodes to an Inst whose Op names a meaning. Implicit operands
// are spelled out, so that nothing above this package needs to know an encoding.
package isa

import "github.com/wavejit/wavejit/isa/internal/table"

// Op is a canonical operation: one for each meaning.
type Op uint16

// Inst is a decoded instruction.
//
// VCC as a carry, select mask or compare result, the addend of v_mac and v_fmac, and the constants
// of v_madak and SOPK all appear as ordinary operands. EXEC as the write mask, SCC, and M0 do not.
type Inst struct {
	Op   Op
	Size uint8 // in bytes

	Dst   Operand    // a compare's lane mask; the data of a load or a returning atomic
	Carry Operand    // a second result: a carry-out, or the mask of v_div_scale
	Src   [5]Operand // for memory operations, Src[0] is the data and Src[1] the second datum

	// Imm is a branch's distance in bytes from the next instruction, or else the 16-bit field of a
	// SOPP or hardware-register instruction, zero-extended.
	Imm int32

	Cond     Cond // SCmp and VCmp; the type compared is that of Src[0]
	SetsExec bool // v_cmpx: the result goes to EXEC, and to Dst unless that is None

	Clamp bool
	Omod  Omod
	DPP   DPP
	Mem   Memory

	Matrix Matrix
	Wait   Wait

	form  *form
	words table.Words
}

// Mnemonic returns the instruction's name on its target, without a suffix such as _e32. The two
// names of a VDual are joined by "::".
func (in *Inst) Mnemonic() string {
	if in.form == nil {
		return in.Op.String()
	}
	return in.form.Mnemonic
}

// String returns the instruction as LLVM's disassembler prints it.
func (in *Inst) String() string {
	if in.form == nil {
		return in.Op.String()
	}
	words := in.words
	if in.form.spelling != nil && !in.form.NumbersHighHalf(&words) {
		if spelt, err := in.form.spelling().Decode(words.Bytes(int(in.Size) / 4)); err == nil {
			return spelt.String()
		}
	}
	return in.form.Print(&words)
}

// Dual returns the halves of a VDual. Both read their sources before either writes its result.
func (in *Inst) Dual() (x, y Inst) {
	in.form.halves[0].decode(&x, &in.words, int(in.Size)/4)
	in.form.halves[1].decode(&y, &in.words, int(in.Size)/4)
	return x, y
}

// Matrix is the shape of a matrix product: Blocks times, an M by K matrix times a K by N one. The
// element types are those of the operands.
type Matrix struct {
	M, N, K, Blocks uint8

	// The broadcast controls. They are zero where the encoding uses their bits for negation or for
	// element formats. A sparse product picks its set of indices with CBSZ and ABID.
	CBSZ, ABID, BLGP uint8
}

// Cond is the set of relations between Src[0] and Src[1] for which a compare is true.
type Cond uint8

// The relations.
const (
	Less Cond = 1 << iota
	Equal
	Greater
	Unordered
)

// Omod scales a floating-point result.
type Omod uint8

// The output modifiers.
const (
	OmodNone Omod = iota
	OmodMul2
	OmodMul4
	OmodDiv2
)

// DPP makes each lane read Src[0] from another lane.
type DPP struct {
	Enabled           bool
	Control           uint32
	RowMask, BankMask uint8
	BoundControl      bool // a lane without a source reads zero, instead of being disabled
	FetchInactive     bool // a lane may read from one that EXEC disables
	Lanes8            bool // DPP8: Control holds a three-bit source for each of eight lanes
}
