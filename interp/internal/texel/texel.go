// Package texel converts between register values and the elements of formatted buffers.
package texel

import (
	"math"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// The number formats, numbered as before GFX10.
const (
	unorm = iota
	snorm
	uscaled
	sscaled
	unsigned
	signed
	_
	float
)

// Format is the layout and the kind of number of an element. The zero value is the invalid format.
type Format struct {
	Sizes  [4]uint // in bits, of the components from the lowest up
	number uint8
}

// dataFormats is numbered as before GFX10.
var dataFormats = [16][4]uint{
	1: {8}, {16}, {8, 8}, {32}, {16, 16}, {11, 11, 10}, {10, 11, 11}, {2, 10, 10, 10}, {10, 10, 10, 2},
	{8, 8, 8, 8}, {32, 32}, {16, 16, 16, 16}, {32, 32, 32}, {32, 32, 32, 32},
}

// From GFX10 on, one number counts through the pairs of formats that exist. These are the sets of
// number formats that each data format has.
const (
	fixed = 1<<unorm | 1<<snorm | 1<<uscaled | 1<<sscaled | 1<<unsigned | 1<<signed
	every = fixed | 1<<float
	words = 1<<unsigned | 1<<signed | 1<<float
)

var (
	gfx10Formats = enumerate(fixed, every, fixed, words, every, every, every, fixed, fixed, fixed, words, every, words, words)
	gfx11Formats = enumerate(fixed, every, fixed, words, every, 1<<float, 1<<float, fixed&^(1<<uscaled|1<<sscaled),
		fixed, fixed, words, every, words, words)
)

func enumerate(sets ...uint8) (formats [128]Format) {
	next := 1
	for i, set := range sets {
		for number := range uint8(8) {
			if set>>number&1 != 0 {
				formats[next] = Format{dataFormats[i+1], number}
				next++
			}
		}
	}
	return formats
}

// Lookup returns the format with a number as in isa.Memory.
func Lookup(g isa.Generation, number uint8) Format {
	switch {
	case g >= isa.GFX11:
		return gfx11Formats[number&127]
	case g == isa.GFX10:
		return gfx10Formats[number&127]
	}
	return Format{dataFormats[number&15], number >> 4 & 7}
}

// Bytes returns the size of an element.
func (f Format) Bytes() int { return int(f.Sizes[0]+f.Sizes[1]+f.Sizes[2]+f.Sizes[3]) / 8 }

// Integer reports whether registers hold the components as integers, rather than as floats.
func (f Format) Integer() bool { return f.number == unsigned || f.number == signed }

// Signed reports whether the components are in two's complement.
func (f Format) Signed() bool { return f.number == snorm || f.number == sscaled || f.number == signed }

// The 10-bit and 11-bit floats have no sign bit.
var floats = map[uint]*fp.Format{10: fp.E5M5, 11: fp.E5M6, 16: fp.F16, 32: fp.F32}

func (f Format) limits(size uint) (lowest, highest float64) {
	if f.Signed() {
		return -float64(uint64(1) << (size - 1)), float64(uint64(1)<<(size-1) - 1)
	}
	return 0, float64(uint64(1)<<size - 1)
}

// Decode returns the value of a component of so many bits.
func (f Format) Decode(bits uint32, size uint) float64 {
	if f.number == float && floats[size] != nil {
		return floats[size].Decode(bits)
	}
	v := float64(bits)
	if f.Signed() {
		v = float64(int32(bits) << (32 - size) >> (32 - size))
	}
	if _, highest := f.limits(size); f.number == unorm || f.number == snorm {
		return max(v/highest, -1)
	}
	return v
}

// Encode returns the component of so many bits that is nearest to v.
func (f Format) Encode(v float64, size uint) uint32 {
	if f.number == float && floats[size] != nil {
		if size < 16 && v <= 0 {
			return 0
		}
		return floats[size].Encode(v, fp.Nearest)
	}
	if math.IsNaN(v) {
		return 0
	}
	lowest, highest := f.limits(size)
	if f.number == unorm || f.number == snorm {
		v = max(v, -1) * highest
	}
	return uint32(int64(math.RoundToEven(min(max(v, lowest), highest))))
}
