// Package interp holds the state of waves and guest memory, and the reference meaning of every
// instruction.
package interp

import (
	"unsafe"

	"github.com/wavejit/wavejit/isa"
)

// MaxLanes is the largest wave size. A wave32 uses the first half of each row.
const MaxLanes = 64

// Row is one vector register.
type Row [MaxLanes]uint32

// Status says whether a wave can run.
type Status uint32

// The statuses.
const (
	Running Status = iota
	AtBarrier
	Ended
	Sleeping // gave up its turn; whoever schedules the wave sets it Running again
)

// Wave is the state of one wave, which every engine shares. Generated code addresses its fields.
//
// The allocator aligns so large a value to a page, which aligns the rows, and only the rows in use
// are ever touched. Reuse waves rather than clearing them. Allocate those of a group as one slice:
// apart, their like registers would all compete for the same few sets of the host's cache.
type Wave struct {
	VGPR [isa.VectorRegs]Row
	SGPR [isa.ScalarRegs]uint32

	PC      uint64 // a guest address
	SCC     uint32 // 0 or 1
	Mode    uint32 // the MODE register
	Status  Status
	Arrival Arrival // zero when the wave starts
	Index   int     // within its workgroup

	// Scratch is the wave's private memory, interleaved as on hardware: byte b of a lane lies at
	// Start + (b/4*lanes + lane)*4 + b%4.
	Scratch Range

	Group *Group

	// Ticket is the wave's place in a queue of the GlobalSync. It is zero when the wave starts.
	Ticket uint64

	// Shapes is where generated code notes the registers that it knows to hold a scalar plus a fixed offset
	// for each lane. Those of Initial come last. It means nothing from one call of an engine to the next.
	Shapes struct {
		Known [32]uint32                  // a bit for each register
		Names [isa.VectorRegs + 16]uint32 // of their offsets
	}

	// Recent is where generated code notes the addresses of its accesses, to guess the next ones.
	Recent [64]uint64

	// Initial is where RunRow keeps the registers that waves start with.
	Initial struct {
		VGPR [3]Row
		SGPR [isa.ScalarRegs]uint32
	}
}

// This fails to compile unless the rows stay aligned to cache lines in a slice of waves.
const _ = -(unsafe.Sizeof(Wave{}) % 64)

// Exec returns the EXEC mask. In wave32 only its low half counts.
func (w *Wave) Exec() uint64 { return w.Pair(isa.EXEC) }

// Pair returns two consecutive scalar registers.
func (w *Wave) Pair(reg int) uint64 { return uint64(w.SGPR[reg]) | uint64(w.SGPR[reg+1])<<32 }

// SetPair writes two consecutive scalar registers.
func (w *Wave) SetPair(reg int, value uint64) {
	w.SGPR[reg], w.SGPR[reg+1] = uint32(value), uint32(value>>32)
}
