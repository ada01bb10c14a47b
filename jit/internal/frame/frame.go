// Package frame lays out the memory that generated code shares with its engine.
//
// Each engine owns one frame: a Header, followed by the links, counters, sites and constants that
// the compiler reserves in a Layout. Code is shared between threads and frames are not, so code
// reaches all of these through one base register and is never patched.
package frame

import (
	"unsafe"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// Limits that fix the size of a Header.
const (
	MaxWaves    = 32 // in a workgroup
	MaxWidth    = 16 // lanes in a host vector
	VectorBytes = 4 * MaxWidth
	RowBytes    = 4 * interp.MaxLanes
	SlotBytes   = 8 << 10  // for scalars that leave their registers
	SpillBytes  = 64 << 10 // for vectors that do
)

// Vector holds one host vector.
type Vector [MaxWidth]uint32

// Turn is a wave's place in a round. Generated code takes the turns in order: at a barrier it
// records where the wave goes on, and moves to the next. The last Turn has only a Link, Wrap.
type Turn struct {
	Wave uint64 // the address of an interp.Wave
	Link int32
	_    int32
}

// Site caches the allocation that one access last touched. The access may start at any address a
// for which a-Start < Count, so a zero Site allows nothing.
type Site struct{ Start, Count uint64 }

// Call holds the operands of an access that generated code leaves to its engine.
type Call struct {
	Low, High Vector    // each lane's address; for a scalar check, Low[0] and Low[1] hold the one
	Data      [4]Vector // what to store, and then what was loaded
	Mask      uint32    // the active lanes of the slice
	Slice     uint32    // the slice's offset in a row, in bytes
	_         [14]uint32
}

// Header is the fixed part of a frame.
type Header struct {
	Cursor  uint64 // the address of the current Turn
	Fuel    int64
	LDS     uint64
	LDSSize uint64

	// Exit says why generated code returned: the offset of the link that it could not follow, or
	// the complement of a call's number.
	Exit int32

	GroupID uint32 // the first id of a group that the engine starts

	// Wrap is the link that follows the last Turn. Dynamic is the link, never made, of a jump
	// whose target is in the wave's PC.
	Wrap, Dynamic uint64

	Leave, Suspend uint64 // the addresses of those stubs
	Resume         uint64 // where a suspended call goes on

	// Above the level Totals, segments add to these as interp.Summary.Count does.
	Instructions, Path uint64

	// Payloads is where the next payload goes. No trace starts once it is past PayloadLimit.
	Payloads, PayloadLimit uint64
	_                      [2]uint64 // keeps the vectors aligned

	Call    Call
	Scratch [4]Vector // for a back end's use within one node
	Slots   [SlotBytes]byte
	Spills  [SpillBytes]byte

	SavedVectors [32]Vector
	SavedScalars [48]uint64
	Turns        [MaxWaves + 4]Turn
}

// Offsets in a frame.
const (
	Cursor       = int32(unsafe.Offsetof(Header{}.Cursor))
	Fuel         = int32(unsafe.Offsetof(Header{}.Fuel))
	LDS          = int32(unsafe.Offsetof(Header{}.LDS))
	LDSSize      = int32(unsafe.Offsetof(Header{}.LDSSize))
	Exit         = int32(unsafe.Offsetof(Header{}.Exit))
	GroupID      = int32(unsafe.Offsetof(Header{}.GroupID))
	Wrap         = int32(unsafe.Offsetof(Header{}.Wrap))
	Dynamic      = int32(unsafe.Offsetof(Header{}.Dynamic))
	Leave        = int32(unsafe.Offsetof(Header{}.Leave))
	Suspend      = int32(unsafe.Offsetof(Header{}.Suspend))
	Resume       = int32(unsafe.Offsetof(Header{}.Resume))
	Instructions = int32(unsafe.Offsetof(Header{}.Instructions))
	Path         = int32(unsafe.Offsetof(Header{}.Path))
	Payloads     = int32(unsafe.Offsetof(Header{}.Payloads))
	PayloadLimit = int32(unsafe.Offsetof(Header{}.PayloadLimit))
	Scratch      = int32(unsafe.Offsetof(Header{}.Scratch))
	Slots        = int32(unsafe.Offsetof(Header{}.Slots))
	Spills       = int32(unsafe.Offsetof(Header{}.Spills))
	SavedVectors = int32(unsafe.Offsetof(Header{}.SavedVectors))
	SavedScalars = int32(unsafe.Offsetof(Header{}.SavedScalars))
	Turns        = int32(unsafe.Offsetof(Header{}.Turns))
	HeaderBytes  = int32(unsafe.Sizeof(Header{}))

	call      = int32(unsafe.Offsetof(Header{}.Call))
	CallLow   = call + int32(unsafe.Offsetof(Call{}.Low))
	CallHigh  = call + int32(unsafe.Offsetof(Call{}.High))
	CallData  = call + int32(unsafe.Offsetof(Call{}.Data))
	CallMask  = call + int32(unsafe.Offsetof(Call{}.Mask))
	CallSlice = call + int32(unsafe.Offsetof(Call{}.Slice))
)

// Offsets in a Turn and a Site.
const (
	TurnLink  = int32(unsafe.Offsetof(Turn{}.Link))
	TurnBytes = int32(unsafe.Sizeof(Turn{}))
	SiteCount = int32(unsafe.Offsetof(Site{}.Count))
)

// Offsets in a wave.
const (
	VGPR         = int32(unsafe.Offsetof(interp.Wave{}.VGPR))
	SGPR         = int32(unsafe.Offsetof(interp.Wave{}.SGPR))
	PC           = int32(unsafe.Offsetof(interp.Wave{}.PC))
	SCC          = int32(unsafe.Offsetof(interp.Wave{}.SCC))
	Mode         = int32(unsafe.Offsetof(interp.Wave{}.Mode))
	Status       = int32(unsafe.Offsetof(interp.Wave{}.Status))
	Index        = int32(unsafe.Offsetof(interp.Wave{}.Index))
	KnownShapes  = int32(unsafe.Offsetof(interp.Wave{}.Shapes) + unsafe.Offsetof(interp.Wave{}.Shapes.Known))
	ShapeNames   = int32(unsafe.Offsetof(interp.Wave{}.Shapes) + unsafe.Offsetof(interp.Wave{}.Shapes.Names))
	Recent       = int32(unsafe.Offsetof(interp.Wave{}.Recent))
	InitialVGPR  = int32(unsafe.Offsetof(interp.Wave{}.Initial) + unsafe.Offsetof(interp.Wave{}.Initial.VGPR))
	InitialSGPR  = int32(unsafe.Offsetof(interp.Wave{}.Initial) + unsafe.Offsetof(interp.Wave{}.Initial.SGPR))
	ScratchStart = int32(unsafe.Offsetof(interp.Wave{}.Scratch) + unsafe.Offsetof(interp.Range{}.Start))
	ScratchEnd   = int32(unsafe.Offsetof(interp.Wave{}.Scratch) + unsafe.Offsetof(interp.Range{}.End))
)

// Note is where a wave says what shape one of its rows has. The dword at Name counts only if that at Known has Bit.
type Note struct {
	Known, Name int32
	Bit         uint32
}

// NoteOf returns the note of the row at an offset in the wave.
func NoteOf(row int32) Note {
	number := (row - VGPR) / RowBytes
	if row >= InitialVGPR {
		number = isa.VectorRegs + (row-InitialVGPR)/RowBytes
	}
	return Note{Known: KnownShapes + number/32*4, Name: ShapeNames + 4*number, Bit: 1 << (number % 32)}
}

// Stubs are the addresses of the routines through which control enters and leaves generated code.
type Stubs struct {
	Enter   uint64 // takes the Turn at the cursor
	Restart uint64 // takes the first Turn: the link Wrap, while every wave is in the round
	Leave   uint64 // returns to the engine: what a link holds until it is made
	Suspend uint64 // saves every register, and returns to the engine for a call
	Resume  uint64 // undoes Suspend
}
