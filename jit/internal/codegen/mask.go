package codegen

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/frame"
)

// MaskRow returns a constant set of lanes as a row, for a host that keeps its masks in vectors.
func MaskRow(layout *frame.Layout, lanes uint64) Operand {
	var row interp.Row
	for i := range row {
		row[i] = -uint32(lanes >> i & 1)
	}
	return Operand{Place: FrameRow, Offset: layout.Constant(row[:]...)}
}
