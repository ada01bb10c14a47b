package codegen

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/frame"
)

// Scale reports whether each slice's offset is that of its part of a row, times zero or a power of two.
func (p *Pointer) Scale(width int) (scale int64, ok bool) {
	if p.Slices == nil {
		return 0, true
	}
	scale = p.Slices[1] / int64(4*width)
	for i, offset := range p.Slices {
		if offset != int64(4*width*i)*scale {
			return 0, false
		}
	}
	return scale, scale&(scale-1) == 0
}

// Table returns the place in the frame of a row whose slices start with their 64-bit offsets.
func (p *Pointer) Table(layout *frame.Layout, width int) int32 {
	var table interp.Row
	for i, offset := range p.Slices {
		table[i*width] = uint32(offset)
	}
	return layout.Constant(table[:]...)
}
