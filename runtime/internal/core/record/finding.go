package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The kinds of Finding.
const (
	OutOfBounds       = "out of bounds"
	UseAfterFree      = "use after free"
	MisalignedAtomic  = "misaligned atomic"
	LDSOutOfRange     = "LDS out of range"
	ScratchOutOfRange = "scratch out of range"
	MissingWait       = "missing wait"
	Race              = "race"
	UnsetMemory       = "unset memory"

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
	Lane  int       `json:"lane"` // -1 for a scalar instruction, and for a race
	Count uint64    `json:"count"`

	// Other is the second access of a race, or the load that an unset value came from.
	Other *OtherAccess `json:"other,omitempty"`
}

// OtherAccess is the second instruction of a Finding. Its fields mean the same.
type OtherAccess struct {
	PC          uint64    `json:"pc"`
	Instruction string    `json:"instruction"`
	Source      []string  `json:"source,omitempty"`
	Group       [3]uint32 `json:"workgroup"`
	Wave        int       `json:"wave"`
}

// Place is what findings of one kernel have in common if they fold into one: their kind and their
// source lines or, for want of those, their instructions.
func (f *Finding) Place() string {
	at := func(pc uint64, source []string) string { return cmp.Or(strings.Join(source, " "), fmt.Sprint(pc)) }
	places := []string{at(f.PC, f.Source)}
	if f.Other != nil {
		places = append(places, at(f.Other.PC, f.Other.Source))
	}
	slices.Sort(places)
	return f.Kind + "\n" + strings.Join(places, "\n")
}
