package texture

import (
	"slices"

	"github.com/wavejit/wavejit/isa"
)

// Type is the kind of number in a channel. Types and orders are numbered as in HSA, and AMD's
// device libraries read them so.
type Type uint32

// The types.
const (
	SNorm8 Type = iota
	SNorm16
	UNorm8
	UNorm16
	UNorm24
	UNorm555
	UNorm565
	UNorm101010
	SInt8
	SInt16
	SInt32
	UInt8
	UInt16
	UInt32
	Half
	Float
	Types // how many there are
)

// Order is the channels that a texel stores.
type Order uint32

// The orders.
const (
	A Order = iota
	R
	RX
	RG
	RGX
	RA
	RGB
	RGBX
	RGBA
	BGRA
	ARGB
	ABGR
	SRGB
	SRGBX
	SRGBA
	SBGRA
	Intensity
	Luminance
	Depth
	DepthStencil
	Orders // how many there are
)

// Format has the layout of hsa_ext_image_format_t.
type Format struct {
	Type  Type
	Order Order
}

// types has one channel of each type, or all of a packed one.
var types = [Types]isa.Format{
	SNorm8:      {Sizes: [4]uint8{8}, Number: isa.SNorm},
	SNorm16:     {Sizes: [4]uint8{16}, Number: isa.SNorm},
	UNorm8:      {Sizes: [4]uint8{8}, Number: isa.UNorm},
	UNorm16:     {Sizes: [4]uint8{16}, Number: isa.UNorm},
	UNorm555:    {Sizes: [4]uint8{5, 5, 5, 1}, Number: isa.UNorm},
	UNorm565:    {Sizes: [4]uint8{5, 6, 5}, Number: isa.UNorm},
	UNorm101010: {Sizes: [4]uint8{10, 10, 10, 2}, Number: isa.UNorm},
	SInt8:       {Sizes: [4]uint8{8}, Number: isa.SInt},
	SInt16:      {Sizes: [4]uint8{16}, Number: isa.SInt},
	SInt32:      {Sizes: [4]uint8{32}, Number: isa.SInt},
	UInt8:       {Sizes: [4]uint8{8}, Number: isa.UInt},
	UInt16:      {Sizes: [4]uint8{16}, Number: isa.UInt},
	UInt32:      {Sizes: [4]uint8{32}, Number: isa.UInt},
	Half:        {Sizes: [4]uint8{16}, Number: isa.Float},
	Float:       {Sizes: [4]uint8{32}, Number: isa.Float},
}

var (
	plainTypes  = []Type{SNorm8, SNorm16, UNorm8, UNorm16, SInt8, SInt16, SInt32, UInt8, UInt16, UInt32, Half, Float}
	byteTypes   = []Type{SNorm8, UNorm8, SInt8, UInt8}
	realTypes   = []Type{SNorm8, SNorm16, UNorm8, UNorm16, Half, Float}
	packedTypes = []Type{UNorm555, UNorm565, UNorm101010}
)

// What a channel is read from.
const (
	zero = 0
	one  = isa.SelectOne
	x    = isa.SelectFirst
	y    = x + 1
	z    = x + 2
	w    = x + 3
)

// orders has the formats that AMD's runtime offers.
var orders = [Orders]struct {
	repeats int       // of the type, in a texel
	sources [4]uint32 // of red, green, blue and alpha
	types   []Type
}{
	A:         {1, [4]uint32{zero, zero, zero, x}, plainTypes},
	R:         {1, [4]uint32{x, zero, zero, one}, plainTypes},
	RG:        {2, [4]uint32{x, y, zero, one}, plainTypes},
	RA:        {2, [4]uint32{x, zero, zero, y}, plainTypes},
	RGB:       {1, [4]uint32{z, y, x, one}, packedTypes},
	RGBA:      {4, [4]uint32{x, y, z, w}, plainTypes},
	BGRA:      {4, [4]uint32{z, y, x, w}, byteTypes},
	ARGB:      {4, [4]uint32{y, z, w, x}, byteTypes},
	SRGBA:     {4, [4]uint32{x, y, z, w}, []Type{UNorm8}},
	Intensity: {1, [4]uint32{x, x, x, x}, realTypes},
	Luminance: {1, [4]uint32{x, x, x, one}, realTypes},
	Depth:     {1, [4]uint32{x, zero, zero, zero}, []Type{UNorm16, Float}},
}

// Suits reports whether images of a geometry can have the format.
func (f Format) Suits(g Geometry) bool {
	if f.Order >= Orders || !slices.Contains(orders[f.Order].types, f.Type) {
		return false
	}
	switch g {
	case Buffer:
		return f.Order != SRGBA && f.Type != UNorm555 && f.Type != UNorm565
	case Depth2D, Depth2DArray:
		return f.Order == Depth
	}
	return g < Geometries
}

// encoding returns what a descriptor says of a format that suits its image.
func (f Format) encoding() (format isa.Format, selects uint32) {
	format = types[f.Type]
	for i := 1; i < orders[f.Order].repeats; i++ {
		format.Sizes[i] = format.Sizes[0]
	}
	if f.Order == SRGBA {
		format.Number = isa.SRGB
	}
	for channel, source := range orders[f.Order].sources {
		selects |= source << (3 * channel)
	}
	return format, selects
}

// TexelBytes returns the size of a texel, for a format that suits some geometry.
func (f Format) TexelBytes() uint64 {
	format, _ := f.encoding()
	return uint64(format.Bytes())
}
