package isa

// Kind says where an operand lives.
type Kind uint8

// The kinds of operand.
const (
	None    Kind = iota // absent; also the null register as a destination
	Scalar              // Reg indexes the scalar file
	Vector              // Reg indexes the vector file
	Const               // Value holds an inline constant, a literal, an aperture or null's zero
	SCC                 // the scalar condition code, as 0 or 1
	VCCZ                // 1 when VCC is zero
	EXECZ               // 1 when EXEC is zero
	Special             // a source with no meaning in a compute kernel; executing it is a fault
)

// The scalar file has one numbering for every generation, whatever the encoding.
const (
	VCC         = 106 // a pair
	TTMP0       = 108 // sixteen registers
	M0          = 124
	EXEC        = 126 // a pair
	FlatScratch = 128 // a pair
	XnackMask   = 130 // a pair
	ScalarRegs  = 144 // the size of the file; no decoded operand reaches past it
)

// The vector file holds the VGPRs, then the accumulation registers.
const (
	AGPR0      = 256
	VectorRegs = 512 // the size of the file; no decoded operand reaches past it
)

// The FLAT apertures are 4 GiB each and lie above every host address.
const (
	SharedAperture  uint64 = 0x1000_0000_0000_0000
	PrivateAperture uint64 = 0x2000_0000_0000_0000
)

// Type is the type of an operand, or of each element of a packed or matrix operand.
type Type uint8

// The operand types. Untyped bits count as unsigned.
const (
	U32 Type = iota
	I32
	F32
	U64
	I64
	F64
	U16
	I16
	F16
	BF16
	LaneMask // one bit for each lane: a register pair in wave64, one register in wave32
	U8
	I8
	U4
	I4
	XF32  // an F32 of which a matrix product uses ten mantissa bits
	FP8   // OCP E4M3
	BF8   // OCP E5M2
	FP8UZ // gfx942's E4M3: bias 8, no infinity, and NaN in place of -0
	BF8UZ // gfx942's E5M2: bias 16, likewise
	FP6   // E2M3
	BF6   // E3M2
	FP4   // E2M1
)

// Part selects a part of a register.
type Part uint8

// The parts. For packed 32-bit operands, Low and High name the registers of the pair.
const (
	Whole Part = iota
	Byte0
	Byte1
	Byte2
	Byte3
	Low
	High
)

// Fill says what a write to a Part does with the rest of the register.
type Fill uint8

// The fills.
const (
	FillZero Fill = iota
	FillSign      // zeros below the part, its sign above
	FillKeep
)

// Operand is a source or a destination. The decoder folds SDWA selects, op_sel and each
// generation's rule for 16-bit results into Part and Fill, so their users need know no encoding.
type Operand struct {
	Kind   Kind
	Type   Type
	Dwords uint8  // consecutive registers, at least 1
	Reg    uint16 // the first of them

	Part     Part // a 16-bit source whose Part is Whole reads the low half
	Fill     Fill // destinations only
	Sext     bool // sign-extend Part
	Abs, Neg bool

	Packed   bool // two elements; Part and Neg feed the low result
	HighPart Part // what feeds the high result of a packed operation
	HighNeg  bool

	Value uint64 // Const only: the bits that a register of this Type would hold
}
