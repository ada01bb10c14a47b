package fp

import "math"

// The conversions of whole registers, with the common cases spelled out in the loops.

// DecodeAll decodes each of from. It goes downward, so that from may lie at the start of to.
func (f *Format) DecodeAll(to []float64, from []uint32) {
	signShift, shift, rebias := (f.Bits-1)&31, (52-f.Mantissa)&63, uint64(1023-f.Bias)<<52
	magnitudeMask, least := f.Sign()-1, uint32(1)<<f.Mantissa
	normals := f.largest - least
	to = to[:len(from)]
	for i := len(from) - 1; i >= 0; i-- {
		if v := from[i]; v&magnitudeMask-least <= normals {
			to[i] = math.Float64frombits(uint64(v>>signShift)<<63 | (uint64(v&magnitudeMask)<<shift + rebias))
		} else if v == 0 {
			to[i] = 0
		} else {
			to[i] = f.Decode(v)
		}
	}
}

// EncodeAll encodes each of from, rounding to nearest, and leaves to other those that are not
// normal in the format. It goes upward, so that to may lie at the start of from.
func (f *Format) EncodeAll(to []uint32, from []float64, other func(float64) uint32) {
	signShift, shift, rebias := (f.Bits-1)&31, (52-f.Mantissa)&63, uint64(1023-f.Bias)<<52
	least := math.Float64bits(f.MinNormal)
	normals := uint64(f.largest)<<shift + rebias - least
	to = to[:len(from)]
	for i, v := range from {
		bits := math.Float64bits(v)
		if magnitude := bits &^ signBit; magnitude-least <= normals {
			rounded := (magnitude - rebias + (1<<shift-1)>>1 + magnitude>>shift&1) >> shift
			to[i] = uint32(bits>>63)<<signShift | uint32(rounded)
		} else if bits == 0 {
			to[i] = 0
		} else {
			to[i] = other(v)
		}
	}
}

// FMAAll sets each of d to FMA32 of the others' elements. They have the same length, a multiple of
// eight, and d may be one of them.
func FMAAll(d, a, b, c []float32) {
	if hostFMA {
		fuseOnHost(&d[0], &a[0], &b[0], &c[0], min(len(d), len(a), len(b), len(c)))
		return
	}
	for i := range d {
		d[i] = FMA32(a[i], b[i], c[i])
	}
}
