package interp

import (
	"fmt"
	"strings"
)

// FaultKind says what a wave did wrong.
type FaultKind uint8

// The kinds of fault.
const (
	BadAddress         FaultKind = iota // a load, store or atomic outside the accessible memory
	Misaligned                          // an atomic at an address that is no multiple of its size
	BadPC                               // control left the program's code
	IllegalInstruction                  // bytes that do not decode, or operands without a meaning
	Unsupported                         // an instruction that is not for compute kernels
	Trap                                // s_trap, or a wave that halts itself
	Deadlock                            // every resident wave waits, as only detailed timing can tell
)

func (k FaultKind) String() string {
	return [...]string{
		"invalid address", "misaligned atomic", "jump out of the code", "illegal instruction",
		"unsupported instruction", "trap", "deadlock",
	}[k]
}

// Fault is an error in the guest program. The wave's PC stays at the instruction.
type Fault struct { //nolint:errname // a fault is the GPU's own word for it
	Kind        FaultKind
	PC          uint64
	Instruction string // its assembly text; empty if there is none to decode
	Group       [3]uint32
	Wave        int
	Lane        int    // the lowest lane at fault, or -1 if the whole wave is
	Address     uint64 // for BadAddress and Misaligned
	Detail      string // may be empty
}

func (f *Fault) Error() string {
	var b strings.Builder
	b.WriteString(f.Kind.String())
	if f.Kind == BadAddress || f.Kind == Misaligned {
		fmt.Fprintf(&b, " %#x", f.Address)
	}
	if f.Detail != "" {
		fmt.Fprintf(&b, " (%s)", f.Detail)
	}
	fmt.Fprintf(&b, " at PC %#x", f.PC)
	if f.Instruction != "" {
		fmt.Fprintf(&b, " in `%s`", f.Instruction)
	}
	fmt.Fprintf(&b, ", workgroup (%d,%d,%d), wave %d", f.Group[0], f.Group[1], f.Group[2], f.Wave)
	if f.Lane >= 0 {
		fmt.Fprintf(&b, ", lane %d", f.Lane)
	}
	return b.String()
}

// fault blames the whole wave.
func (in *Inst) fault(w *Wave, kind FaultKind, detail string) *Fault {
	return &Fault{
		Kind: kind, PC: in.PC, Instruction: in.String(), Group: w.Group.ID, Wave: w.Index, Lane: -1, Detail: detail,
	}
}
