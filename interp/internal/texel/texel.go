// Package texel converts between register values and the elements of formatted buffers and images.
package texel

import (
	"math"
	"sync"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// Component is one of those of a format.
type Component struct {
	Dword       int  // that holds it
	Shift, Size uint // in bits; a component that the format lacks has no size
	number      isa.Number
	signed      bool
}

// Components returns those of a format, from the lowest up.
func Components(f isa.Format) (all [4]Component) {
	var offset uint
	for i, size := range f.Sizes {
		all[i] = Component{Dword: int(offset / 32), Shift: offset % 32, Size: uint(size), number: f.Number, signed: f.Signed()}
		offset += uint(size)
	}
	if f.Number == isa.SRGB {
		all[3].number = isa.UNorm
	}
	return all
}

// The 10-bit and 11-bit floats have no sign bit.
var narrowFloats = [33]*fp.Format{10: fp.E5M5, 11: fp.E5M6, 16: fp.F16}

// fromSRGB holds the linear value of each byte.
var fromSRGB = func() (linear [256]uint32) {
	for i := range linear {
		v := float64(i) / 255 / 12.92
		if i > 10 {
			v = math.Pow((float64(i)/255+0.055)/1.055, 2.4)
		}
		linear[i] = single(v)
	}
	return linear
}()

// The commonest formats are decoded through tables too.
var (
	fromUNorm8 = func() (values [256]uint32) {
		for i := range values {
			values[i] = single(float64(i) / 255)
		}
		return values
	}()
	fromHalf = sync.OnceValue(func() *[1 << 16]uint32 {
		values := new([1 << 16]uint32)
		for i := range values {
			values[i] = single(fp.F16.Decode(uint32(i)))
		}
		return values
	})
)

func toSRGB(v float64) float64 {
	if v <= 0.0031308 {
		return v * 12.92
	}
	return 1.055*math.Pow(v, 1/2.4) - 0.055
}

func single(v float64) uint32 { return math.Float32bits(float32(v)) }

func (c *Component) integer() bool { return c.number == isa.UInt || c.number == isa.SInt }

// verbatim reports whether a register holds the component's very bits.
func (c *Component) verbatim() bool { return c.Size == 32 && (c.integer() || c.number == isa.Float) }

func (c *Component) limits() (lowest, highest int64) {
	if c.signed {
		return -1 << (c.Size - 1), 1<<(c.Size-1) - 1
	}
	return 0, 1<<c.Size - 1
}

// field returns the component's bits within its dword, extended to 32.
func (c *Component) field(dword uint32) uint32 {
	top := dword << ((32 - c.Shift - c.Size) & 31)
	if c.signed {
		return uint32(int32(top) >> ((32 - c.Size) & 31))
	}
	return top >> ((32 - c.Size) & 31)
}

func (c *Component) value(field uint32) int64 {
	if c.signed {
		return int64(int32(field))
	}
	return int64(field)
}

// Decode takes the component from each of some dwords, and gives it as a 32-bit integer or float.
func (c *Component) Decode(to, dwords []uint32) {
	to = to[:len(dwords)]
	for i, dword := range dwords {
		to[i] = c.field(dword)
	}
	switch _, highest := c.limits(); {
	case c.verbatim() || c.integer():
	case c.number == isa.Float && c.Size == 16:
		table := fromHalf()
		for i, field := range to {
			to[i] = table[uint16(field)]
		}
	case c.number == isa.Float && narrowFloats[c.Size] != nil:
		for i, field := range to {
			to[i] = single(narrowFloats[c.Size].Decode(field))
		}
	case c.number == isa.SRGB:
		for i, field := range to {
			to[i] = fromSRGB[uint8(field)]
		}
	case c.number == isa.UNorm && c.Size == 8:
		for i, field := range to {
			to[i] = fromUNorm8[uint8(field)]
		}
	case c.number == isa.UNorm || c.number == isa.SNorm:
		for i, field := range to {
			to[i] = single(float64(max(c.value(field), -highest)) / float64(highest))
		}
	default:
		for i, field := range to {
			to[i] = single(float64(c.value(field)))
		}
	}
}

// Encode adds to each of some dwords the component that is nearest to a 32-bit integer or float.
func (c *Component) Encode(dwords, registers []uint32) {
	dwords = dwords[:len(registers)]
	switch mask := uint32(1)<<c.Size - 1; {
	case c.verbatim():
		copy(dwords, registers)
	case c.number == isa.UNorm:
		for i, register := range registers {
			if v := float64(math.Float32frombits(register)); v >= 1 {
				dwords[i] |= mask << (c.Shift & 31)
			} else if v > 0 {
				dwords[i] |= uint32(math.RoundToEven(v*float64(mask))) << (c.Shift & 31)
			}
		}
	default:
		for i, register := range registers {
			dwords[i] |= c.encode(register) & mask << (c.Shift & 31)
		}
	}
}

func (c *Component) encode(register uint32) uint32 {
	lowest, highest := c.limits()
	v := float64(math.Float32frombits(register))
	switch {
	case c.number == isa.UInt:
		return uint32(min(int64(register), highest))
	case c.number == isa.SInt:
		return uint32(min(max(int64(int32(register)), lowest), highest))
	case c.number == isa.Float && narrowFloats[c.Size] != nil:
		if c.Size < 16 && v <= 0 {
			return 0
		}
		return narrowFloats[c.Size].Encode(v, fp.Nearest)
	case math.IsNaN(v):
		return 0
	case c.number == isa.SRGB:
		v = toSRGB(v) * float64(highest)
	case c.number == isa.SNorm:
		v = max(v, -1) * float64(highest)
	}
	return uint32(int64(math.RoundToEven(min(max(v, float64(lowest)), float64(highest)))))
}
