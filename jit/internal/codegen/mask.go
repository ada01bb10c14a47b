package codegen

import (
	"math/bits"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// MaskRow returns a constant set of lanes as a row, for a host that keeps its masks in vectors.
func MaskRow(layout *frame.Layout, lanes uint64) Operand {
	var row interp.Row
	for i := range row {
		row[i] = -uint32(lanes >> i & 1)
	}
	return Operand{Place: FrameRow, Offset: layout.Constant(row[:]...)}
}

// LastSlice returns the offset of the last slice that a GuardRow looks at. Unless within is zero, only some of
// its lanes matter, and the frame has their mask there.
func LastSlice(layout *frame.Layout, guard *ir.Node, lanes, width int) (offset, within int32) {
	count := min(bits.TrailingZeros64(guard.Idle), lanes)
	offset = int32((count - 1) / width * width * 4)
	if count%width != 0 {
		within = MaskRow(layout, ^guard.Idle).Offset + offset
	}
	return offset, within
}
