// Package codegen schedules a trace and allocates its registers, for any Machine.
//
// A segment becomes scalar code, broken by passes. A pass is a loop over the slices of the wave
// that keeps its values in host registers, and ends where lanes could see each other: between
// accesses that may alias, and before scalar code needs a mask or a stashed row.
package codegen

import (
	"errors"

	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// ErrTooLarge reports a trace whose live values do not fit in a frame. A shorter one will.
var ErrTooLarge = errors.New("the trace has too many live values")

// Backend generates code for one kind of host.
type Backend struct {
	Host ir.Host

	// The numbers of registers to allocate. With no mask registers, masks live in vector ones.
	Generals, Vectors, Masks int

	// SpareVectors is the number of scratch registers after those. Loads leave them alone, as does
	// arithmetic of one instruction whose first source is in a register, if no other is a broadcast.
	SpareVectors int

	// FreeBroadcast says that a scalar in memory serves as a vector operand at no cost.
	FreeBroadcast bool

	// Unrolls says that the machine is an Unroller.
	Unrolls bool

	// NewMachine starts the code of one trace, for waves of that many lanes.
	NewMachine func(layout *frame.Layout, lanes int) Machine

	// Stubs returns the routines of frame.Stubs, with offsets into the code for their addresses.
	Stubs func() ([]byte, frame.Stubs)
}

// Machine emits host instructions. It has scratch registers of its own, so that it can take any
// operand from memory. A destination may be one of the sources, except for an ir.Gather or an
// ir.Atomic. The code must run at any address.
type Machine interface {
	// BeginSegment gives the exit of the guards that follow.
	BeginSegment(fail ir.Exit)

	// Scalar emits a node outside a pass. An ir.Stash has no argument left: its value is the
	// address at offset Imm of the frame.
	Scalar(n *ir.Node, dst Operand, args []Operand)

	// BeginPass and EndPass enclose the body of a loop over the slices, first to last.
	BeginPass()
	EndPass()

	// Point sets the register of p, at the top of a pass's body.
	Point(p *Pointer)

	// Vector emits a node of a pass. dsts has an operand for each of Memory.Results, absent if
	// nothing uses it, or else for the node's value. The destination of an ir.Ballot is a General
	// or a Slot that was zero before the pass, and must hold the bits after it. Every mask is in a
	// register, but for an access's, which may be an Immediate that means all lanes or none. The
	// first argument of an ir.Load or ir.Store, and ir.ArgBase, are Guest operands.
	Vector(n *ir.Node, dsts, args []Operand)

	// Move copies between a register and a register or memory. If either is a vector's or a
	// mask's, it copies a slice.
	Move(dst, src Operand)

	// Call runs a routine, with the address of each row in the General of the same number. The last is
	// the start of the frame, and the only register that the routine keeps.
	Call(r ir.Routine, rows []Operand)

	// These serve routines. Repeat runs body until two Generals are equal, and If unless one is zero.
	Repeat(x, y Operand, body func())
	If(x Operand, body func())
	Return()

	// Finish returns the code.
	Finish() ([]byte, error)
}

// Unroller is a Machine that can put several slices in one turn of a pass's loop, and leave out those
// that have no active lane.
type Unroller interface {
	// BeginUnrolled is BeginPass for a body of stride slices. If those are all, there is no loop.
	BeginUnrolled(stride int)

	// Select makes that slice of the body the current one, for every operand but a Guest.
	Select(slice int)

	// Skip goes on after the next EndSkip if count slices, from the current one, have none of the lanes.
	Skip(lanes Operand, count int)
	EndSkip()
}

// Place is where an operand is.
type Place uint8

// The places. A scalar's, where a vector is wanted, fills every lane, or every pair if it is Wide.
const (
	Absent    Place = iota
	General         // scalar register Reg
	Vector          // vector register Reg
	Mask            // mask register Reg
	Immediate       // Imm
	Slot            // the 64 bits at Offset in the frame
	Spill           // the slice at Offset in the frame
	WaveRow         // the current slice of the row at Offset in the wave
	FrameRow        // the same, in the frame
	Guest           // the slice at Offset from Pointer; or if Broadcast, the dword there
)

// Operand is a source or a destination. Registers are numbered from zero within their class.
type Operand struct {
	Place     Place
	Wide      bool
	Broadcast bool
	Reg       int
	Offset    int32
	Imm       uint64
	Pointer   *Pointer
}

// Pointer is the address Base plus the current slice's entry in Slices, which may be nil.
type Pointer struct {
	Base   Operand // a scalar
	Slices []int64
	Reg    Operand // the General that holds the sum; Absent if each use has to form it
}

// In reports whether o is the register r.
func (o Operand) In(r Operand) bool { return o.Place == r.Place && o.Reg == r.Reg }

// Compile generates the code of a trace, which it consumes.
func Compile(t *ir.Trace, backend *Backend, layout *frame.Layout) ([]byte, error) {
	uses := optimize(t, backend)
	if ir.Strict {
		if err := ir.Verify(t, backend.Host, func(n *ir.Node) bool { return uses[n.ID] > 0 }); err != nil {
			return nil, err
		}
	}
	a := newAllocator(backend, backend.NewMachine(layout, t.Lanes), t.Lanes)
	s := newScheduler(t, backend, layout, uses)
	for _, segment := range t.Segments {
		s.schedule(segment)
	}
	if s.most > maxBlockBytes {
		return nil, ErrTooLarge
	}
	a.spills.next = s.rows.next
	a.run(s.steps, t.NumNodes)
	if a.slots.next > frame.Slots+frame.SlotBytes || a.spills.next > frame.Spills+frame.SpillBytes {
		return nil, ErrTooLarge
	}
	return a.machine.Finish()
}

// pool hands out equal pieces of a frame.
type pool struct {
	next, size int32
	free       []int32
}

func (p *pool) take() int32 {
	if n := len(p.free); n > 0 {
		offset := p.free[n-1]
		p.free = p.free[:n-1]
		return offset
	}
	p.next += p.size
	return p.next - p.size
}

func (p *pool) give(offset int32) { p.free = append(p.free, offset) }
