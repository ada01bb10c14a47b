package isa

// Space is the way in which a Load, Store or Atomic forms its addresses.
type Space uint8

// The spaces, each with its address. An absent operand counts as zero. Addr is zero-extended when
// it is one register.
const (
	NoSpace      Space = iota
	Constant           // once for the wave: Base + SOffset + Offset, rounded down to a dword or a narrower size
	ConstantDesc       // the same, through the buffer descriptor in Base
	Global             // Base + Addr + Offset
	Flat               // Addr + Offset, which may lie in an aperture
	Private            // Base + Addr + Offset within the lane's scratch
	Buffer             // through the descriptor in Base, with Index, Addr, SOffset and Offset
	LDS                // Addr + Offset within the workgroup's LDS

	// Image goes through the descriptor in Base, and the sampler in SOffset. Inst.Image names the
	// registers of the address, which Addr and Index cover, perhaps with others.
	Image
)

// AtomicOp combines the datum in memory with Src[0]; Memory.Type says as what.
type AtomicOp uint8

// The atomic operations.
const (
	AtomicSwap    AtomicOp = iota
	AtomicCmpSwap          // stores Src[0] if memory equals Src[1], in every encoding
	AtomicAdd
	AtomicSub
	AtomicMin
	AtomicMax
	AtomicAnd
	AtomicOr
	AtomicXor
	AtomicInc
	AtomicDec
	AtomicRevSub
	AtomicMaskOr     // memory &^ Src[0] | Src[1]
	AtomicCondSub    // subtracts, unless that would go below zero
	AtomicSubClamp   // subtracts, stopping at zero
	AtomicOrderedAdd // global_atomic_ordered_add_b64
)

// Memory describes the access of a Load, Store or Atomic. Accesses that these fields cannot
// describe, such as formatted ones and loads straight to LDS, have an Op of their own.
type Memory struct {
	Space  Space
	Bytes  uint8 // for each lane and address. Dst.Part, Dst.Fill and Src[0].Part place d16 data
	Signed bool  // a narrow load sign-extends
	Atomic AtomicOp
	Type   Type // of an atomic's datum

	Addr    Operand // vector address or offset
	Index   Operand // vector record index of a buffer
	Base    Operand // scalar base address, scratch offset or descriptor
	SOffset Operand
	Offset  int32 // in bytes

	// Pair marks ds_read2, ds_write2 and ds_wrxchg2. The second access is at Offset2, and moves
	// the upper half of Dst, or Src[1].
	Pair    bool
	Offset2 int32

	// LoadFormat and StoreFormat move Components elements. The data operand's Type is F16 for the
	// d16 forms, which pack two elements in a register if that operand is Packed. A typed access
	// brings its own Format, which is otherwise the descriptor's.
	Components uint8
	Typed      bool
	Format     uint8 // before GFX10, the data format in bits 0 to 3 and the number format above

	Coherent bool // bypasses the first-level cache
	// DeviceScope says that a coherent load or store, or a cache operation, reaches beyond its workgroup.
	DeviceScope bool
}
