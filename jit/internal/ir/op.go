package ir

//go:generate go run golang.org/x/tools/cmd/stringer@v0.38.0 -type=Op,Cond -output=op_string.go

// Op is what a node does. A scalar may stand wherever a vector may, and fills every lane.
type Op uint8

// The operations.
const (
	// Integer operations, scalar or vector. A shift's count is 32 bits wide, and in range.
	Add Op = iota
	Sub
	Mul
	And
	Or
	Xor
	Shl
	Shr
	Sar
	Rotr // 32 bits only, as are the next six
	MinS
	MinU
	MaxS
	MaxU
	MulHiS
	MulHiU
	Clz    // the width, for zero
	Cmp    // Cond; of scalars 0 or 1, of vectors a mask
	Select // Args[0] ? Args[1] : Args[2], by a scalar that is not zero or by a mask
	Choose // of scalars: Args[2] if Cond holds between the first two, and else Args[3]
	Join   // low and high halves; of vectors it exists only for analysis

	// Scalar operations.
	Const     // Imm
	ReadWave  // at offset Imm
	ReadFrame // at offset Imm
	Read      // at Args[0] + Imm
	Trunc
	SignExt
	Popcount
	Ballot // a mask's bits, for the whole wave
	Stash  // the address of a copy of a vector's whole row, valid within the segment

	// Scalar effects. A failed guard leaves by the segment's Fail.
	Guard       // that Cond holds between the arguments
	GuardRow    // that the row at offset Imm of the wave is Args[0] plus Row; it trusts and keeps the row's frame.Note
	GuardWindow // that Memory.Span around Args[0] lies between 0 and Args[1]
	GuardSite   // that Memory.Span around Args[0] is accessible, through Memory.Site
	WriteWave   // at offset Imm
	Write       // Args[1] at Args[0] + Imm, which is no memory of the guest's
	Count       // adds the signed constant Args[0] to the 64 bits at offset Imm of the frame
	Prefetch    // hints that the line at Args[0] + Imm is wanted soon
	Fence
	Interpret // has the engine run the instruction of call Imm, on the wave as it is in memory
	Retreat   // is a Branch that comes before the segment's effects, and may be late
	Branch    // leaves by Exit if Cond holds between the arguments
	Leave     // by Exit

	// Vector operations.
	WaveRow  // the row at offset Imm, as it was when the segment began
	FrameRow // the row at offset Imm, which an earlier pass put there; or the constant Row, which codegen finds a place
	Copy
	Test    // Cond, which is Eq or Ne, between Args[0] & Args[1] and zero; for hosts with Host.Predicates
	Ternary // bitwise; bit 4a+2b+c of Imm is the result
	Permute // lane i is element Lanes[i] of the two arguments end to end, within a slice
	ToMask  // the slice's part of a scalar's bits
	MaskAnd
	MaskOr
	MaskXor
	MaskNot

	// Vector operations on the parts of each lane.
	SplitHalves // the low halves of all lanes, and then the high ones; for hosts with Host.SplitsHalves
	SarHalves   // shifts both 16-bit halves right by Imm, with their signs
	DotPairs    // the sum of the products of the signed halves
	DotBytes    // in each half, that of Args[0]'s bytes, all below 128, and Args[1]'s signed ones; for hosts with Host.DotBytes
	AddPairs    // Args[2] plus their DotPairs; for hosts with Host.AddsDots, as is the next
	AddBytes    // Args[2] plus the products of Args[0]'s unsigned bytes and Args[1]'s signed ones

	// Floating-point operations, on pairs of lanes if Double is set. Those from FAdd to FSqrt may
	// have a mask as an extra argument, outside which the result does not matter.
	FAdd
	FSub
	FMul
	FDiv
	FMA // Imm holds NegateProduct and NegateAddend
	FSqrt
	FMin   // IEEE 754-2008's minNum, with -0 less than +0; for hosts with Host.MinNum
	FMax   // likewise
	FRound // Imm is a Rounding
	FCmp   // Imm is an isa.Cond; a mask, or if Double all ones or zeros
	I32ToF32
	F32ToI32 // toward zero; the least integer for values below the range, and anything above it
	F16ToF32 // from the low half of each lane; of a SplitHalves, from the low or the high ones if Imm is 1 or 2
	F32ToF16 // to the low half, with zeros above
	I32ToF64 // from the first half of the lanes
	F32ToF64
	F64ToI32 // to the first half of the lanes, and otherwise as F32ToI32
	F64ToF32

	// Operations for hosts with Host.Exponents.
	FScale    // Args[0] * 2**Args[1], both floats
	FExponent // floor(log2(|x|)) as a float, for finite x that is not zero
	FMantissa // x scaled into [0.5, 1), for the same

	// Operations on guest memory, described by Memory.
	Load    // a slice from Args[0] plus the slice's entry in Memory.Slices, plus Imm
	Store   // Args[2] likewise, under the mask Args[1]
	Gather  // each lane's own address; the arguments are listed at ArgMask
	Scatter // the same
	Atomic  // the same
	Result  // dword Imm of a Gather or an Atomic

	// Matrix products.
	PanelRow   // a row of a Panel
	Panel      // its PanelRows, in one block of memory
	Product    // adds that of two Panels, at a risk, to some sums: a Panel, a Product, WaveRows, or the frame's rows at Imm
	ProductRow // the row at offset Imm of a Product's sums

	// Effects that end a value's life in registers.
	PutWaveRow  // at offset Imm
	PutFrameRow // at offset Imm
)

// The arguments of Gather, Scatter and Atomic. In a slice with no doubtful lane, an active lane
// accesses base + its signed offset. Any other slice is left to the engine, with the guest addresses.
// A Gather may read at the offsets of the slice's inactive lanes too.
const (
	ArgMask = iota
	ArgDoubtful
	ArgBase
	ArgOffset
	ArgLow
	ArgHigh
	ArgData // and those after it
)

// Flags of FMA.
const (
	NegateProduct = 1 << iota
	NegateAddend
)

// Rounding is a direction in which to round to an integer.
type Rounding uint8

// The roundings, numbered as x86 does.
const (
	ToEven Rounding = iota
	Down
	Up
	TowardZero
)

// Cond is a relation between integers. Each is next to its negation.
type Cond uint8

// The relations.
const (
	Eq Cond = iota
	Ne
	LtS
	GeS
	GtS
	LeS
	LtU
	GeU
	GtU
	LeU
)

// Not returns the opposite relation.
func (c Cond) Not() Cond { return c ^ 1 }

// Swapped returns the relation that holds with the operands exchanged.
func (c Cond) Swapped() Cond { return [...]Cond{Eq, Ne, GtS, LeS, LtS, GeS, GtU, LeU, LtU, GeU}[c] }

// Signed reports whether the relation orders signed numbers.
func (c Cond) Signed() bool { return c >= LtS && c <= LeS }

// Commutative reports whether the first two arguments may be exchanged.
func (op Op) Commutative() bool {
	switch op {
	case Add, Mul, And, Or, Xor, MinS, MinU, MaxS, MaxU, MulHiS, MulHiU, FAdd, FMul, FMA, MaskAnd, MaskOr, MaskXor:
		return true
	default:
		return false
	}
}

// Bitwise reports whether op is And, Or or Xor.
func (op Op) Bitwise() bool { return op >= And && op <= Xor }
