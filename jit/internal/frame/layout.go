package frame

import (
	"encoding/binary"
	"sync"

	"github.com/wavejit/wavejit/interp"
)

// Layout is what follows the Header in every frame of one kernel. It only grows, and what has been
// reserved never changes, so an engine catches up by copying the tail. It is safe for concurrent use.
type Layout struct {
	mu        sync.Mutex
	contents  Contents
	leave     uint64
	constants map[string]int32
	blocks    map[[2]int]int32
}

// Contents is what a Layout has held up to some moment.
type Contents struct {
	Image []byte  // what frames start out with
	Sites []int32 // where the Sites are
	Calls []Callee
	Forms []Form
}

// Contents returns all that has been added so far.
func (l *Layout) Contents() Contents {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.contents
}

// Callee tells an engine what a call from generated code is for.
type Callee struct {
	// Inst is the instruction to perform for the lanes of Header.Call. If it is nil, the call only
	// asks that the site be filled for one address. If it is no access, Low, High and Data hold
	// two dwords for each of three sources, and a lane mask among the sources counts as full.
	Inst *interp.Inst

	// Whole, if set, holds Inst, which is then interpreted for the whole wave, whose registers are up to date.
	Whole   []interp.Inst
	Counter int32 // of its runs

	Mode   uint32 // the MODE register, for an instruction that is no access
	Stride int    // between a lane's dwords, for one that is

	// Records is the number of dwords in each record of Call.Data, or zero if that has a vector for each.
	Records int

	Site int32 // zero if there is none
	Span *Span // the bytes that must be accessible around an address that the site allows

	// Before is how many instructions of its segment come before Inst, whose Counter is then the segment's.
	Before  int
	Passage int // the one of its segment's Form that Inst ends, at the level Everything
}

// RoomShift places, in a lane's address in a buffer, how many bytes from there pass the range check.
// Zero stands for all.
const RoomShift = 56

// Span is the offsets from Min up to, but not including, Max.
type Span struct {
	Min, Max int64
	// Spare is how many of the last bytes a load only rounds itself up with.
	Spare int64
}

// Join returns the span that covers two.
func (s Span) Join(other Span) Span {
	end := max(s.Max, other.Max)
	return Span{min(s.Min, other.Min), end, end - max(s.Max-s.Spare, other.Max-other.Spare)}
}

// Overlaps reports whether two spans have a byte in common.
func (s Span) Overlaps(other Span) bool { return s.Min < other.Max && other.Min < s.Max }

// Room returns where the span may lie, given an accessible range. Its spare bytes may go past that,
// within the last page, which the host can always read.
func (s Span) Room(r interp.Range) interp.Range {
	const page = 4096
	r.End += min(uint64(s.Spare), -r.End%page)
	return r
}

// NewLayout returns an empty layout whose links start out holding leave.
func NewLayout(leave uint64) *Layout {
	return &Layout{leave: leave, constants: map[string]int32{}, blocks: map[[2]int]int32{}}
}

func (l *Layout) reserve(contents []byte) int32 {
	align := min(len(contents), VectorBytes)
	l.contents.Image = append(l.contents.Image, make([]byte, -len(l.contents.Image)&(align-1))...)
	offset := HeaderBytes + int32(len(l.contents.Image))
	l.contents.Image = append(l.contents.Image, contents...)
	return offset
}

// Link reserves a word that holds the address of the code to go on in.
func (l *Layout) Link() int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reserve(binary.LittleEndian.AppendUint64(nil, l.leave))
}

// Counter reserves a word that starts at zero.
func (l *Layout) Counter() int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reserve(make([]byte, 8))
}

// Site reserves a Site.
func (l *Layout) Site() int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	offset := l.reserve(make([]byte, 16))
	l.contents.Sites = append(l.contents.Sites, offset)
	return offset
}

// Block returns the offset of the working space with that size and number. Nothing in it outlasts a
// segment, so all traces share it.
func (l *Layout) Block(bytes, number int) int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := [2]int{bytes, number}
	if l.blocks[key] == 0 {
		l.blocks[key] = l.reserve(make([]byte, bytes))
	}
	return l.blocks[key]
}

// Call registers a call, and returns the value of Header.Exit that names it.
func (l *Layout) Call(c Callee) int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.contents.Calls = append(l.contents.Calls, c)
	return ^int32(len(l.contents.Calls) - 1)
}

// Constant returns the offset of a copy of words, whose number must be a power of two.
func (l *Layout) Constant(words ...uint32) int32 {
	contents := make([]byte, 0, RowBytes) // which stays on the stack
	for _, word := range words {
		contents = binary.LittleEndian.AppendUint32(contents, word)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	offset, ok := l.constants[string(contents)]
	if !ok {
		offset = l.reserve(contents)
		l.constants[string(contents)] = offset
	}
	return offset
}
