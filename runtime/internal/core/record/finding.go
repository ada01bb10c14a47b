package record

// The kinds of Finding.
const (
	OutOfBounds       = "out of bounds"
	UseAfterFree      = "use after free"
	MisalignedAtomic  = "misaligned atomic"
	LDSOutOfRange     = "LDS out of range"
	ScratchOutOfRange = "scratch out of range"
	MissingWait       = "missing wait"

	// Overrun is an access in the slack past a buffer. It is a warning, and is found without checking.
	Overrun = "overrun"
)

// Finding is an error that checking found at one instruction. It describes the occurrence with the
// lowest workgroup, wave and lane, and counts them all.
type Finding struct {
	Kind   string `json:"kind"`
	Detail string `json:"detail"`

	PC          uint64 `json:"pc"` // its address in the code object
	Instruction string `json:"instruction"`
	// Source has its "file:line:column", then those of the calls through which it was inlined. It is
	// empty unless the kernel has line tables.
	Source []string `json:"source,omitempty"`

	Group [3]uint32 `json:"workgroup"`
	Wave  int       `json:"wave"`
	Lane  int       `json:"lane"` // -1 for a scalar instruction
	Count uint64    `json:"count"`
}
