package memory

import (
	"math/bits"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

// Home is where memory lies, as seen from one GPU.
type Home uint8

// The homes.
const (
	Local Home = iota
	Peer
	Host
	// Fresh is what the runtime writes for each dispatch, such as its arguments.
	Fresh
)

// Buffer is an allocation with its place in simulated physical memory.
type Buffer struct {
	interp.Range
	Home      Home
	FirstLine uint32 // physical
	delta     uint64 // from a host address to a physical one
}

// Space gives allocations physical addresses in the order of their first use, so that cycles do
// not depend on where the host put them.
type Space struct {
	Locate func(addr uint64) (interp.Range, Home)

	lineShift int
	page      uint64
	unified   bool
	buffers   map[uint64]*Buffer // by start
	next      uint64

	recent []*Buffer // those found during this dispatch
	fresh  uint64    // the next physical address for a Fresh buffer

	// Scratch stands for the private memory of all waves, and is addressed from zero.
	Scratch Buffer
}

// The physical addresses, in lines. Each part wraps round within itself.
const (
	freshLines   = 1 << 24
	scratchLines = 1 << 28
	hostPage     = 4096
	mostRecent   = 32
)

// NewSpace returns a Space without buffers.
func NewSpace(gpu *spec.GPU) *Space {
	s := &Space{
		lineShift: bits.TrailingZeros64(uint64(gpu.L1.Line)), page: uint64(gpu.TLB.Page),
		unified: gpu.UnifiedMemory == 1, buffers: map[uint64]*Buffer{},
	}
	s.Scratch = Buffer{Range: interp.Range{End: scratchLines << s.lineShift}, delta: 2 * freshLines << s.lineShift}
	s.Scratch.FirstLine = s.Line(&s.Scratch, 0)
	s.next = s.Scratch.delta + s.Scratch.End
	return s
}

// BeginDispatch forgets which allocations exist, since they may have been freed.
func (s *Space) BeginDispatch() { s.recent = s.recent[:0] }

// Find returns the buffer that holds addr.
func (s *Space) Find(addr uint64) *Buffer {
	for _, b := range s.recent {
		if b.Holds(addr, 1) {
			return b
		}
	}
	r, home := s.Locate(addr)
	return s.Adopt(Extent(r, addr), home)
}

// Extent returns the addresses of the buffer for what Locate says of addr. An address that it does not
// know, as of memory that was freed under a running kernel, gets a buffer of its own page.
func Extent(r interp.Range, addr uint64) interp.Range {
	if !r.Holds(addr, 1) {
		r = interp.Range{Start: addr, End: addr | (hostPage - 1) + 1}
	}
	r.Start &^= hostPage - 1
	return r
}

// Adopt returns the buffer of an Extent, which Find then knows.
func (s *Space) Adopt(r interp.Range, home Home) *Buffer {
	b := s.Reserve(r, home)
	if len(s.recent) < mostRecent || home == Fresh {
		s.recent = append(s.recent, b)
	}
	return b
}

// Reserve is Adopt for an Extent that may have a Fresh part, which Find must not overlook. A pointer can lead
// into the pool that holds the arguments themselves.
func (s *Space) Reserve(r interp.Range, home Home) *Buffer {
	if home == Host && s.unified {
		home = Local
	}
	b := s.buffers[r.Start]
	if home == Fresh {
		b = &Buffer{Range: r, Home: home, delta: freshLines<<s.lineShift + s.fresh - r.Start}
		s.fresh = (s.fresh + hostPage) % (freshLines << s.lineShift)
	} else if b == nil || b.End != r.End || b.Home != home {
		b = s.place(r, home)
	}
	b.FirstLine = s.Line(b, b.Start)
	return b
}

func (s *Space) place(r interp.Range, home Home) *Buffer {
	size, align := r.End-r.Start, uint64(hostPage)
	if size >= s.page {
		align = s.page
	}
	start := (s.next + align - 1) &^ (align - 1)
	s.next = start + size
	b := &Buffer{Range: r, Home: home, delta: start - r.Start}
	s.buffers[r.Start] = b
	return b
}

// Line returns the physical line of an address in b.
func (s *Space) Line(b *Buffer, addr uint64) uint32 { return uint32((addr + b.delta) >> s.lineShift) }

// At returns b as it would be if the host had put it at start.
func (b *Buffer) At(start uint64) *Buffer {
	moved := *b
	moved.Start, moved.End, moved.delta = start, b.End-b.Start+start, b.delta+b.Start-start
	return &moved
}

// ScratchBase returns where in Scratch the private memory of a wave slot begins.
func (s *Space) ScratchBase(slot, bytes uint64) uint64 {
	const granule = 1024
	return slot * ((bytes+granule-1)/granule | 1) * granule % s.Scratch.End
}
