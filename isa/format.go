package isa

import "slices"

// Format is the layout and the kind of number of an element of a formatted buffer, or of a texel.
// The zero value is the invalid format.
type Format struct {
	Sizes  [4]uint8 // in bits, of the components from the lowest up
	Number Number
}

// Number is the way in which a Format's components are read.
type Number uint8

// The kinds of number, numbered as before GFX10.
const (
	UNorm Number = iota
	SNorm
	UScaled
	SScaled
	UInt
	SInt
	Float Number = 7
	SRGB  Number = 9 // images only; the fourth component is UNorm
)

// Bytes returns the size of an element.
func (f Format) Bytes() int { return int(f.Sizes[0]+f.Sizes[1]+f.Sizes[2]+f.Sizes[3]) / 8 }

// Integer reports whether registers hold the components as integers, rather than as floats.
func (f Format) Integer() bool { return f.Number == UInt || f.Number == SInt }

// Signed reports whether the components are in two's complement.
func (f Format) Signed() bool { return f.Number == SNorm || f.Number == SScaled || f.Number == SInt }

// The values of a descriptor's component selects, which take three bits each. Zero selects zero.
const (
	SelectOne       = 1
	SelectFirst     = 4 // and the other components after it
	IdentitySelects = 0o7654
)

// dataFormats is numbered as before GFX10. Buffers have only the first sixteen.
var dataFormats = [64][4]uint8{
	1: {8}, {16}, {8, 8}, {32}, {16, 16}, {11, 11, 10}, {10, 11, 11}, {2, 10, 10, 10}, {10, 10, 10, 2},
	{8, 8, 8, 8}, {32, 32}, {16, 16, 16, 16}, {32, 32, 32}, {32, 32, 32, 32}, 16: {5, 6, 5}, {5, 5, 5, 1},
}

// From GFX10 on, one number counts through the pairs of formats that exist. These are the sets of
// kinds of number that each data format has.
const (
	fixedPoint  = 1<<UNorm | 1<<SNorm | 1<<UScaled | 1<<SScaled | 1<<UInt | 1<<SInt
	anyNumber   = fixedPoint | 1<<Float
	wordNumbers = 1<<UInt | 1<<SInt | 1<<Float
)

var (
	gfx10Formats = enumerateFormats(128, 133, fixedPoint, anyNumber, fixedPoint, wordNumbers, anyNumber, anyNumber, anyNumber,
		fixedPoint, fixedPoint, fixedPoint, wordNumbers, anyNumber, wordNumbers, wordNumbers)
	gfx11Formats = enumerateFormats(64, 68, fixedPoint, anyNumber, fixedPoint, wordNumbers, anyNumber, 1<<Float, 1<<Float,
		fixedPoint&^(1<<UScaled|1<<SScaled), fixedPoint, fixedPoint, wordNumbers, anyNumber, wordNumbers, wordNumbers)
)

// enumerateFormats also takes the numbers of the first sRGB format and of 5_6_5, which only images have.
func enumerateFormats(firstSRGB, firstPacked int, sets ...uint8) []Format {
	formats, next := make([]Format, 512), 1
	for i, set := range sets {
		for number := range Number(8) {
			if set>>number&1 != 0 {
				formats[next] = Format{dataFormats[i+1], number}
				next++
			}
		}
	}
	copy(formats[firstSRGB:], []Format{{[4]uint8{8}, SRGB}, {[4]uint8{8, 8}, SRGB}, {[4]uint8{8, 8, 8, 8}, SRGB}})
	copy(formats[firstPacked:], []Format{{dataFormats[16], UNorm}, {dataFormats[17], UNorm}})
	return formats
}

// BufferFormat returns the format with a number as in Memory and Descriptor.
func (t *Target) BufferFormat(number uint8) Format {
	switch {
	case t.Generation >= GFX11 && number >= 64:
		return Format{}
	case t.Generation >= GFX10:
		return t.imageFormat(uint32(number & 127))
	}
	return Format{dataFormats[number&15], Number(number >> 4 & 7)}
}

// imageFormat takes the field of an image's descriptor. Before GFX10 that is six bits of data format,
// and the kind of number above them.
func (t *Target) imageFormat(number uint32) Format {
	switch {
	case t.Generation >= GFX11:
		return gfx11Formats[number]
	case t.Generation == GFX10:
		return gfx10Formats[number]
	}
	return Format{dataFormats[number&63], Number(number >> 6)}
}

// formatNumber is the inverse of imageFormat, for a format that exists.
func (t *Target) formatNumber(f Format) uint32 {
	switch {
	case t.Generation >= GFX11:
		return uint32(slices.Index(gfx11Formats, f))
	case t.Generation == GFX10:
		return uint32(slices.Index(gfx10Formats, f))
	}
	return uint32(slices.Index(dataFormats[:], f.Sizes)) | uint32(f.Number)<<6
}
