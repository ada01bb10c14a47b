package texture

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// Box is a block of texels in memory: a part of an image, or rows of the host's.
type Box struct {
	Origin, Size Point

	base       uint64
	texelBytes uint64
	layout     isa.ImageLayout
	tiled      bool
}

// Whole returns all of the image.
func (im *Image) Whole() Box {
	return Box{Size: im.Size(), base: im.Base, texelBytes: im.Format.TexelBytes(), layout: im.resource.Layout(), tiled: im.resource.Tiled}
}

// Part returns a region as the APIs give it, where the layer of a 1D array is the second coordinate.
// It reports whether that lies within the image and has texels.
func (im *Image) Part(origin, size Point) (Box, bool) {
	if im.Geometry == Array1D {
		origin[1], origin[2] = origin[2], origin[1]
		size[1], size[2] = size[2], size[1]
	}
	box := im.Whole()
	for axis, limit := range box.Size {
		if size[axis] == 0 || origin[axis] > limit || size[axis] > limit-origin[axis] {
			return box, false
		}
	}
	box.Origin, box.Size = origin, size
	return box, true
}

// Rows returns as many texels as b has, in linear memory.
func (b Box) Rows(base, rowPitch, slicePitch uint64) Box {
	return Box{Size: b.Size, base: base, texelBytes: b.texelBytes, layout: isa.LinearLayout(b.texelBytes, rowPitch, slicePitch)}
}

// RowBytes returns the size of a row's texels.
func (b Box) RowBytes() uint64 { return b.Size[0] * b.texelBytes }

// Bytes returns the size of all the texels.
func (b Box) Bytes() uint64 { return b.RowBytes() * b.Size[1] * b.Size[2] }

// Overlaps reports whether two parts of one image share a texel.
func (b Box) Overlaps(other Box) bool {
	for axis, start := range b.Origin {
		if start >= other.Origin[axis]+other.Size[axis] || other.Origin[axis] >= start+b.Size[axis] {
			return false
		}
	}
	return true
}

func (b Box) offset(axis int, at uint64) uint64 {
	return b.layout.Offset(axis, uint32(b.Origin[axis]+at))
}

// row returns the address to which the offsets of the nth row's texels are added. Rows are counted through all slices.
func (b Box) row(n uint64) uint64 {
	return b.base + b.offset(1, n%b.Size[1]) + b.offset(2, n/b.Size[1])
}

func (b Box) columns() []uint64 {
	offsets := make([]uint64, b.Size[0])
	for i := range offsets {
		offsets[i] = b.offset(0, uint64(i))
	}
	return offsets
}

// Copy takes two boxes with rows of the same length, and equally many of them.
func Copy(to, from Box) {
	rows := to.Size[1] * to.Size[2]
	if !to.tiled && !from.tiled {
		for n := range rows {
			move(to.row(n)+to.offset(0, 0), from.row(n)+from.offset(0, 0), to.RowBytes())
		}
		return
	}
	toColumns, fromColumns := to.columns(), from.columns()
	for n := range rows {
		toRow, fromRow := to.row(n), from.row(n)
		for i, column := range toColumns {
			move(toRow+column, fromRow+fromColumns[i], to.texelBytes)
		}
	}
}

func move(to, from, size uint64) { copy(interp.HostBytes(to, size), interp.HostBytes(from, size)) }

// Encode returns the texel that a kernel would store for four 32-bit integers or floats.
func (im *Image) Encode(colour [4]uint32) []byte {
	return interp.EncodeTexel(im.resource.Format, im.resource.Selects, colour)
}

// Fill sets every texel of a box.
func Fill(box Box, texel []byte) {
	for n := range box.Size[1] * box.Size[2] {
		row := box.row(n)
		for i := range box.Size[0] {
			copy(interp.HostBytes(row+box.offset(0, i), box.texelBytes), texel)
		}
	}
}
