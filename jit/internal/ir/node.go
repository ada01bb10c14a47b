// Package ir is the typed lane IR that every back end shares.
//
// A Trace is straight-line code in SSA form. A scalar has one value for the wave, and a vector one
// for each lane. Back ends run vector nodes a slice at a time, a slice being as many lanes as fill a
// host register. The Builder folds as it goes, and expands 64-bit vectors into 32-bit ones, so that
// a back end sees only values that fit one register.
package ir

import (
	"fmt"
	"strings"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/frame"
)

// Type is the type of a node's value.
type Type uint8

// The types.
const (
	Void Type = iota
	S32       // kept zero-extended
	S64
	V32
	V64 // never reaches a back end
	Mask
)

// Node is an operation and its value.
type Node struct {
	Op     Op
	Type   Type
	Cond   Cond
	Double bool
	Merges bool // the last two arguments are a mask, and the result outside it
	ID     int
	PC     uint64 // of the guest instruction that first needed it
	Args   []*Node
	Imm    uint64
	Lanes  Lanes
	Row    *interp.Row // GuardRow's offsets; for WaveRow, what it held while the trace was recorded
	Memory *Memory
	Exit   *Exit
	Tiling *Tiling // of a Product

	// Parts, if set, cuts the slice of a Load or Store into equal parts, and gives the offset of each: of two
	// lanes, or of one. Only hosts with FreePermutes load those, and only hosts without Predicates store them.
	// The mask of such a Store has whole slices, and a lane's offset may be NoPart.
	Parts []int64

	// Late marks a scalar that depends on a vector of its segment. The others are early: they are
	// computed before any effect, so guards may test them, and Seen holds their recorded values.
	Late bool
	Seen uint64

	Zeros uint64 // bits known to be zero

	// Idle is the lanes that do not matter, of a WaveRow, a GuardRow, a PutWaveRow or a PanelRow.
	Idle uint64

	// Forward, if set, is an early scalar that guards have made equal to this late one.
	Forward *Node

	Low, High *Node // the halves of a 64-bit value
	Whole     *Node // the 64-bit value that this was made to be a half of
	Bits      *Node // the scalar that a vector Select's mask came from
	Compared  *Comparison

	mask *Node // these bits as a mask
}

// Comparison is the integer compare whose result a Ballot is.
type Comparison struct {
	Cond Cond
	X, Y *Node
}

// Lanes is the index vector of a Permute.
type Lanes [frame.MaxWidth]uint8

// AnyLane in Lanes stands where the result does not matter.
const AnyLane = 0xff

// Spaces is a set of the memories that an access may touch.
type Spaces uint8

// The memories. Lanes cannot see each other's Private memory, and nothing writes Stashed rows twice.
const (
	Global Spaces = 1 << iota
	LDS
	Private
	Stashed
)

// Memory describes an access or a bounds check.
type Memory struct {
	Spaces   Spaces
	Coherent bool // keeps its place among other accesses
	Bytes    int  // for each lane: 1, 2 or 4
	Signed   bool // of a narrow load

	Slices    []int64 // Load and Store: the offset of each slice
	Broadcast bool    // a Load of one element for the whole slice

	Extent      *Extent // nil unless the lanes of a Load, Store, Gather or Scatter lie at fixed offsets
	Overwritten bool    // a Load's pass writes what it read

	Stride  int     // Gather and Scatter: the distance between a lane's dwords
	Records bool    // a Gather's results or a Scatter's data are those of Builder.Records, and each lane's move as one
	Rising  bool    // a Gather whose lanes go up through an array, which later waves will go on through
	Sparse  bool    // a Scatter with few active lanes
	Results []*Node // of a Gather or an Atomic
	Atomic  isa.AtomicOp
	Type    isa.Type // of an Atomic

	Interpreted bool // every active lane is doubtful

	Span *frame.Span
	Site int32
	Call int32 // the engine's slow path; zero where none is needed
}

// NoPart in Node.Parts leaves a lane out.
const NoPart = -1

// Extent is the bytes that the slices of an access may touch.
type Extent struct {
	Region *Region
	Slices []frame.Span // around the region's pointer
	Whole  frame.Span
	Waits  int // for global memory, how often the trace has waited for all its accesses before this one
}

// Region stands for one pointer of a segment.
type Region struct {
	Apart []*Region // those whose accesses guards have shown to touch none of its bytes
}

// ExitKind says what a wave does on leaving a trace.
type ExitKind uint8

// The kinds of exit.
const (
	Jump ExitKind = iota
	Barrier
	End
)

// Exit is a way out of a trace.
type Exit struct {
	Kind ExitKind
	Link int32 // names the guest code to go on in
	Via  int32 // the link to jump through: Link, or that to the next version of the same code
	Fuel int32 // to burn first; the engine takes over if none is left
}

// Segment is a part of a trace that starts and ends with the wave's state in memory. All its guards
// run before any of its effects.
type Segment struct {
	Nodes []*Node
	Fail  Exit

	// Lanes, if set, is an early scalar outside whose lanes nothing that the segment computes matters.
	Lanes *Node
}

// Trace is segments that run one after another.
type Trace struct {
	Segments []*Segment
	Lanes    int
	NumNodes int
	General  bool // it assumes nothing, so it is seldom hot
	Precise  bool // when an access faults, all that comes before it is complete in every slice

	// Routines has a key for each Product's tiling. Fill in the values before the trace is compiled.
	Routines map[*Tiling]Routine
}

// Host is what the IR needs to know of a back end.
type Host struct {
	Width        int  // lanes in a slice
	Ternary      bool // it has that operation
	Exponents    bool // it has FScale, FExponent and FMantissa
	Predicates   bool // its operations take masks, which also keep stale denormals out of them
	MinNum       bool // it has FMin and FMax
	FloatAtomics bool // an Atomic can add singles and doubles
	Clz          bool // it has that operation on vectors
	DotBytes     bool // it has that operation
	AddsDots     bool // it has AddPairs and AddBytes
	SplitsHalves bool // it has SplitHalves, and widening both halves of a lane costs less after that
	FreePermutes bool // any Permute is one instruction

	// Reorders says that the host lets a store overtake earlier accesses. A GPU's release may be no
	// more than a wait for its counters and a plain store, so traces fence before the first global
	// write that may follow such a wait. The back end fences as it returns, for the interpreter's.
	Reorders bool
}

// Indivisible reports whether another thread must see all or none of a lane's access to so many dwords.
// A GPU's atomic load or store of 8 or 16 bytes is a plain one.
func (m *Memory) Indivisible(dwords int) bool {
	return m.Spaces&Global != 0 && m.Stride == 4 && (dwords == 2 || dwords == 4)
}

// MayFault reports whether n is an access whose lanes may be left to the engine.
func (n *Node) MayFault() bool {
	return n.Op > Leave && n.Memory != nil && n.Memory.Call != 0 && n.Memory.Spaces != 0
}

// Changes reports whether n is an effect that a Retreat could not take back.
func (n *Node) Changes() bool {
	switch n.Op {
	case WriteWave:
		return int32(n.Imm) < frame.Recent // which is only a hint
	case Write, Count, Interpret, Store, Scatter, Atomic, Product, PutWaveRow:
		return true
	default:
		return n.MayFault()
	}
}

// Scalar reports whether n is a scalar.
func (n *Node) Scalar() bool { return n.Type == S32 || n.Type == S64 }

// Early reports whether n is a scalar that a guard may test.
func (n *Node) Early() bool { return n.Scalar() && !n.Late }

// Wide reports whether n has 64 bits.
func (n *Node) Wide() bool { return n.Type == S64 || n.Type == V64 }

// Width returns the number of bits in n, or in each of its lanes.
func (n *Node) Width() uint64 {
	if n.Wide() {
		return 64
	}
	return 32
}

// Ones returns the value of n's width that has every bit set.
func (n *Node) Ones() uint64 { return 1<<n.Width() - 1 }

// Is reports whether n is that constant.
func (n *Node) Is(value uint64) bool { return n.Op == Const && n.Imm == value }

// Effect reports whether n must run even if nothing uses its value.
func (n *Node) Effect() bool {
	switch n.Op {
	case Gather:
		return n.MayFault()
	case PanelRow, Panel, Product:
		return false
	default:
		return n.Type == Void
	}
}

func (n *Node) String() string {
	var s strings.Builder
	if n.Type != Void {
		fmt.Fprintf(&s, "%s = ", n.name())
	}
	s.WriteString(n.Op.String())
	if n.Double {
		s.WriteString(".d")
	}
	if n.Op == Cmp || n.Op == Choose || n.Op == Guard || n.Op == Retreat || n.Op == Branch {
		fmt.Fprintf(&s, " %v", n.Cond)
	}
	for _, arg := range n.Args {
		fmt.Fprintf(&s, " %s", arg.name())
	}
	if n.Imm != 0 {
		fmt.Fprintf(&s, " [%d]", int64(n.Imm))
	}
	return s.String()
}

func (n *Node) name() string {
	if n.Op == Const {
		return fmt.Sprintf("%#x", n.Imm)
	}
	return fmt.Sprintf("%c%d", "?sdvwk"[n.Type], n.ID)
}
