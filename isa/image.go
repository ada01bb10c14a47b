package isa

import "math/bits"

// Dim is the shape of an image, or of the coordinates that an instruction gives.
type Dim uint8

// The shapes, numbered as instructions do from GFX10 on. A descriptor's type is eight more.
const (
	Dim1D Dim = iota
	Dim2D
	Dim3D
	DimCube
	Dim1DArray
	Dim2DArray
	Dim2DMultisample
	Dim2DMultisampleArray
)

// Axes returns the number of coordinates along which a sampler filters.
func (d Dim) Axes() int { return [...]int{1, 2, 3, 2, 1, 2, 2, 2}[d] }

// Coordinates returns the number of coordinates that name a texel.
func (d Dim) Coordinates() int { return [...]int{1, 2, 3, 3, 2, 3, 3, 4}[d] }

// Layered reports whether the coordinate after the Axes picks a layer.
func (d Dim) Layered() bool {
	return d == DimCube || d == Dim1DArray || d == Dim2DArray || d == Dim2DMultisampleArray
}

// ImageDescriptor is an image resource, whatever the generation.
type ImageDescriptor struct {
	Base    uint64 // of the first layer of the view; a multiple of ImageAlignment
	Dim     Dim
	Format  Format // invalid if the image is unbound
	Selects uint32

	// Size is the width, the height, and the depth or the number of layers. Each is at least one.
	Size  [3]uint32
	Pitch uint32 // between rows, in texels

	// Tiled stands for every swizzle mode but the linear one. Only drivers know those, and kernels
	// cannot tell them apart, so all are one layout: see ImageLayout.
	Tiled bool

	// Lacking names what the descriptor asks for, if that is only for graphics.
	Lacking string
}

// ImageAlignment is that of an image's base, and the size of a tile.
const ImageAlignment = 256

// TileBits returns the logarithms of a tile's width and height.
func (d *ImageDescriptor) TileBits() (x, y int) {
	if !d.Tiled {
		return 0, 0
	}
	texels := bits.Len(uint(ImageAlignment/max(d.Format.Bytes(), 1))) - 1
	return (texels + 1) / 2, texels / 2
}

// ImageLayout says where an image's texels lie. Tiles are in rows, and a tile's texels in Z order.
type ImageLayout struct {
	bytes        uint64
	xBits, yBits uint
	Row, Slice   uint64 // the bytes between rows of tiles, and between slices or layers
}

// Layout returns the arrangement of the texels. A linear image has tiles of one texel.
func (d *ImageDescriptor) Layout() ImageLayout {
	x, y := d.TileBits()
	l := ImageLayout{bytes: uint64(d.Format.Bytes()), xBits: uint(x), yBits: uint(y)}
	tiles := func(texels uint32, shift int) uint64 { return (uint64(texels) + 1<<shift - 1) >> shift }
	l.Row = tiles(d.Pitch, x) << (x + y) * l.bytes
	l.Slice = tiles(d.Size[1], y) * l.Row
	return l
}

// LinearLayout returns the arrangement of texels of a size in rows and slices, whose pitches are in bytes.
func LinearLayout(texelBytes, row, slice uint64) ImageLayout {
	return ImageLayout{bytes: texelBytes, Row: row, Slice: slice}
}

// spread puts a zero after each of four bits.
var spread = [16]uint64{0, 1, 4, 5, 16, 17, 20, 21, 64, 65, 68, 69, 80, 81, 84, 85}

// Offset returns what a coordinate adds to the address of a texel.
func (l *ImageLayout) Offset(axis int, at uint32) uint64 {
	switch axis {
	case 0:
		return (uint64(at)>>l.xBits<<(l.xBits+l.yBits) + spread[at&(1<<l.xBits-1)&15]) * l.bytes
	case 1:
		return uint64(at)>>l.yBits*l.Row + 2*spread[at&(1<<l.yBits-1)&15]*l.bytes
	}
	return uint64(at) * l.Slice
}

// Offsets is Offset for many coordinates.
func (l *ImageLayout) Offsets(to []uint64, axis int, coordinates []uint32) {
	to, tileBits := to[:len(coordinates)], [...]uint{l.xBits, l.yBits, 0}[axis]&31
	perTile, perBit := l.Offset(axis, 1<<tileBits), l.Offset(axis, 1)
	for i, at := range coordinates {
		to[i] = uint64(at>>tileBits)*perTile + spread[at&(1<<tileBits-1)&15]*perBit
	}
}

// Field is a place in a descriptor. One without a size is absent, and reads as zero.
type Field struct{ Start, Size uint }

// Get returns the field's bits.
func (f Field) Get(words []uint32) uint64 {
	at := f.Start / 32
	pair := uint64(words[at])
	if f.Start%32+f.Size > 32 {
		pair |= uint64(words[at+1]) << 32
	}
	return pair >> (f.Start % 32) & (1<<f.Size - 1)
}

func (f Field) set(words []uint32, value uint64) {
	at, pair := f.Start/32, value&(1<<f.Size-1)<<(f.Start%32)
	if words[at] |= uint32(pair); f.Start%32+f.Size > 32 {
		words[at+1] |= uint32(pair >> 32)
	}
}

// The fields of an image's descriptor that never move.
var (
	imageBase, imageSelects = Field{0, 40}, Field{96, 12}
	imageTiling, imageType  = Field{116, 5}, Field{124, 4}
	imageDepth              = Field{128, 13}
)

// imageEncoding has the others. Sizes are stored less one.
type imageEncoding struct {
	format, width, height, pitch, lastLevel, firstLayer, lastLayer, resourceLevel Field

	linear, tiled uint64 // values of imageTiling
	rowBytes      uint32 // to which a row is padded where the descriptor has no pitch
}

var imageEncodings = [...]imageEncoding{
	GFX8: {
		format: Field{52, 10}, width: Field{64, 14}, height: Field{78, 14}, pitch: Field{141, 14}, lastLevel: Field{112, 4},
		firstLayer: Field{160, 13}, lastLayer: Field{173, 13}, linear: 8, tiled: 14,
	},
	GFX9: {
		format: Field{52, 10}, width: Field{64, 14}, height: Field{78, 14}, pitch: Field{141, 16}, lastLevel: Field{112, 4},
		firstLayer: Field{160, 13}, lastLayer: imageDepth, tiled: 1,
	},
	GFX10: {
		format: Field{52, 9}, width: Field{62, 16}, height: Field{78, 16}, pitch: Field{128, 14}, lastLevel: Field{112, 4},
		firstLayer: Field{144, 13}, lastLayer: imageDepth, resourceLevel: Field{95, 1}, tiled: 1, rowBytes: 256,
	},
	GFX11: {
		format: Field{52, 8}, width: Field{62, 14}, height: Field{78, 14}, pitch: Field{128, 14}, lastLevel: Field{112, 4},
		firstLayer: Field{144, 13}, lastLayer: imageDepth, tiled: 2, rowBytes: 256,
	},
	GFX12: {
		format: Field{49, 8}, width: Field{62, 16}, height: Field{78, 16}, pitch: Field{128, 16}, lastLevel: Field{111, 5},
		firstLayer: Field{144, 13}, lastLayer: imageDepth, tiled: 1, rowBytes: 128,
	},
}

const firstImageType = 8

// ImageFields says where the descriptor of an image of some shape keeps what generated code reads.
type ImageFields struct {
	Format, Flags, FirstLayer         Field  // with these equal, images differ only in the rest
	Base, Width, Height, Depth, Pitch Field  // sizes are stored less one
	RowBytes                          uint32 // to which linear rows are padded, unless Pitch is more than Width
}

// ImageFields leaves out the fields that a shape does not use.
func (t *Target) ImageFields(dim Dim) ImageFields {
	f := &imageEncodings[t.Generation]
	used := ImageFields{Format: f.format, Flags: Field{96, 32}, Base: imageBase, Width: f.width, RowBytes: f.rowBytes}
	if dim.Axes() > 1 {
		used.Height = f.height
	}
	if f.hasPitch(dim) {
		used.Pitch = f.pitch
	}
	if dim == Dim3D {
		used.Depth = imageDepth
	} else if dim.Layered() {
		used.FirstLayer, used.Depth = f.firstLayer, f.lastLayer
	}
	return used
}

// hasPitch is false from GFX10 on for the images that need the field for their depth.
func (f *imageEncoding) hasPitch(dim Dim) bool {
	return f.rowBytes == 0 || dim == Dim1D || dim == Dim2D
}

func (f *ImageFields) pitchOf(d *ImageDescriptor, words []uint32) uint32 {
	width := d.Size[0]
	if d.Tiled {
		return width
	}
	if given := uint32(f.Pitch.Get(words)) + 1; given > width {
		return given
	}
	step := max(f.RowBytes/uint32(d.Format.Bytes()), 1)
	return (width + step - 1) / step * step
}

// ImageDescriptor decodes the words of an image resource.
func (t *Target) ImageDescriptor(words [8]uint32) ImageDescriptor {
	f, w := &imageEncodings[t.Generation], words[:]
	kind, format := imageType.Get(w), uint32(f.format.Get(w))
	if kind < firstImageType || format == 0 {
		return ImageDescriptor{Size: [3]uint32{1, 1, 1}}
	}
	d := ImageDescriptor{
		Base: imageBase.Get(w) * ImageAlignment, Dim: Dim(kind - firstImageType), Format: t.imageFormat(format),
		Selects: uint32(imageSelects.Get(w)), Size: [3]uint32{uint32(f.width.Get(w)) + 1, 1, 1}, Tiled: imageTiling.Get(w) != f.linear,
	}
	switch {
	case d.Dim >= Dim2DMultisample:
		d.Lacking = "a multisampled image"
	case f.lastLevel.Get(w) != 0:
		d.Lacking = "an image with mipmaps"
	case d.Format.Bytes() == 0:
		d.Lacking = "a compressed, depth or video format"
	}
	if d.Lacking != "" {
		return d
	}
	used := t.ImageFields(d.Dim)
	first, last := used.FirstLayer.Get(w), used.Depth.Get(w)
	d.Size[1], d.Size[2] = uint32(used.Height.Get(w))+1, uint32(last-min(first, last))+1
	if d.Pitch = used.pitchOf(&d, w); first != 0 {
		d.Base += first * d.Layout().Slice
	}
	return d
}

// ImageWords encodes an image resource. A pitch that the target cannot hold is lost, as decoding shows.
func (t *Target) ImageWords(d *ImageDescriptor) (words [8]uint32) {
	f, w := &imageEncodings[t.Generation], words[:]
	imageBase.set(w, d.Base/ImageAlignment)
	imageType.set(w, firstImageType+uint64(d.Dim))
	imageSelects.set(w, uint64(d.Selects))
	f.format.set(w, uint64(t.formatNumber(d.Format)))
	f.width.set(w, uint64(d.Size[0]-1))
	f.height.set(w, uint64(d.Size[1]-1))
	f.resourceLevel.set(w, 1)
	if d.Tiled {
		imageTiling.set(w, f.tiled)
	} else {
		imageTiling.set(w, f.linear)
	}
	if f.hasPitch(d.Dim) {
		f.pitch.set(w, uint64(max(d.Pitch, d.Size[0])-1))
	}
	if imageDepth.set(w, uint64(d.Size[2]-1)); d.Dim.Layered() {
		f.lastLayer.set(w, uint64(d.Size[2]-1))
	}
	return words
}

// TexelBufferWords encodes a buffer resource that formatted accesses index by texel.
func (t *Target) TexelBufferWords(base uint64, texels uint32, format Format, selects uint32) [4]uint32 {
	const checkIndex, resourceLevel = 1 << 28, 1 << 24
	bytes, number := uint32(format.Bytes()), t.formatNumber(format)
	words := [4]uint32{uint32(base), uint32(base>>32) | bytes<<16, texels, selects}
	switch t.Generation {
	case GFX8:
		words[2] *= bytes
		fallthrough
	case GFX9:
		words[3] |= number>>6<<12 | number&15<<15
	case GFX10:
		words[3] |= number<<12 | checkIndex | resourceLevel
	default:
		words[3] |= number<<12 | checkIndex
	}
	return words
}
