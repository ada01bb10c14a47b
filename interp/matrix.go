package interp

import (
	"math"
	"slices"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// bitsAt returns size bits, at most 32, from an offset in a lane of an operand's registers.
func (in *Inst) bitsAt(w *Wave, op *isa.Operand, lane int, offset, size uint) uint32 {
	v := uint64(in.laneDword(w, op, int(offset/32), lane))
	if offset%32+size > 32 {
		v |= uint64(in.laneDword(w, op, int(offset/32)+1, lane)) << 32
	}
	return uint32(v >> (offset % 32) & (1<<size - 1))
}

// setBitsAt writes what bitsAt reads.
func setBitsAt(rows []Row, lane int, offset, size uint, v uint32) {
	mask, shifted := (uint64(1)<<size-1)<<(offset%32), uint64(v)<<(offset%32)
	setBits(&rows[offset/32][lane], uint32(mask), uint32(shifted))
	if mask>>32 != 0 {
		setBits(&rows[offset/32+1][lane], uint32(mask>>32), uint32(shifted>>32))
	}
}

// item returns one of the values that an operand holds in a lane, from its Part on, with its sign
// modifiers. Every item of a constant is that constant.
func (in *Inst) item(w *Wave, op *isa.Operand, p place) (v float64) {
	size, lane := uint(typeBits[op.Type]), int(p.lane)
	offset := partFields[op.Part].offset + uint(p.item)*size
	if op.Kind != isa.Vector && in.layout != nil {
		offset = 0
	}
	bits := in.bitsAt(w, op, lane, offset, min(size, 32))
	switch op.Type {
	case isa.F32:
		v = float64(math.Float32frombits(bits))
	case isa.XF32:
		v = float64(math.Float32frombits(bits &^ (1<<13 - 1)))
	case isa.F64:
		v = math.Float64frombits(join(in.bitsAt(w, op, lane, offset+32, 32), bits))
	case isa.I32, isa.I8, isa.I4:
		return float64(extract(int32(bits), 0, size))
	case isa.U32, isa.U8, isa.U4:
		return float64(bits)
	default:
		v = formats[op.Type].Decode(bits)
	}
	if op.Abs {
		v = math.Abs(v)
	}
	byParity := in.since(isa.GFX10) && op != &in.Src[2] // RDNA negates a factor's even and odd items apart
	return pick(pick(byParity && p.item%2 == 1, op.HighNeg, op.Neg), -v, v)
}

// flushesMatrices reports whether a product is one of CDNA 2's of 16-bit floats, which has no denormals.
func (in *Inst) flushesMatrices() bool {
	return in.program.Target.FlushesHalfProducts && typeBits[in.Src[0].Type] == 16
}

func (in *Inst) readMatrix(w *Wave, to []float64, source int, places []place) {
	op := &in.Src[source]
	flush := in.flushesMatrices() || source < 2 && op.Type == isa.F32 && isa.FlushesInput(w.Mode, isa.F32)
	for i, p := range places {
		if to[i] = in.item(w, op, p); flush {
			to[i] = formats[op.Type].Flush(to[i])
		}
	}
}

// scaleFactor returns the value of an E8M0 exponent.
func scaleFactor(exponent uint8) float64 {
	return pick(exponent == 0xff, fp.NaN, math.Float64frombits(uint64(1023-127+int(exponent))<<52))
}

// scaleMatrix multiplies each run of 32 elements by its scale.
func (in *Inst) scaleMatrix(w *Wave, values []float64, scales *isa.Operand) {
	rows, k := int(in.Matrix.M), int(in.Matrix.K)
	for i := range values {
		exponent := in.laneDword(w, scales, 0, i/k+i%k/32*rows)
		if small := int32(exponent); scales.Kind == isa.Const && (small < -16 || small > 64) {
			exponent >>= 23 // a float constant gives its exponent
		} else {
			exponent >>= partFields[scales.Part].offset
		}
		values[i] *= scaleFactor(uint8(exponent))
	}
}

// sparseColumns returns the k of each element that a row of a sparse A keeps.
func (in *Inst) sparseColumns(w *Wave, columns []uint8, places []place) {
	var setSize uint // the indices of a lane; a register holds one or more sets
	for _, p := range places {
		setSize = max(setSize, 2*uint(p.item)+2)
	}
	first := pick(in.Matrix.CBSZ&3 == 0, uint(in.Matrix.ABID)*setSize%32, 0)
	for i, p := range places {
		columns[i] = uint8(i/2*4) + uint8(in.bitsAt(w, &in.Src[3], int(p.lane), first+2*uint(p.item), 2))
	}
}

// accumulate adds a times every stride-th of b to sums, fused and rounded to nearest. Single
// precision serves every narrower float, and integer sums are exact.
func accumulate(t isa.Type, sums []float64, a float64, b []float64, stride int) {
	if t == isa.F64 || formats[t] == nil {
		for j, c := range sums {
			sums[j] = math.FMA(a, b[j*stride], c)
		}
		return
	}
	for j, c := range sums {
		sum := a*b[j*stride] + c // the product is exact
		if fp.RoundsTwice(sum) {
			sum = (&fp.Env{Format: fp.F32}).FMA(a, b[j*stride], c)
		}
		sums[j] = float64(float32(sum))
	}
}

// multiplyMatrices is every matrix product, summed in the order of k. It ignores EXEC and the rounding mode.
func multiplyMatrices(in *Inst, w *Wave) {
	l, space := in.layout, w.Group.Workspace
	space.matrices = slices.Grow(space.matrices[:0], len(l.a)+len(l.b)+len(l.d))[:len(l.a)+len(l.b)+len(l.d)]
	a, b, d := space.matrices[:len(l.a)], space.matrices[len(l.a):][:len(l.b)], space.matrices[len(l.a)+len(l.b):]
	in.readMatrix(w, a, 0, l.a)
	in.readMatrix(w, b, 1, l.b)
	in.readMatrix(w, d, 2, l.d)
	sparse := in.sparse()
	if !sparse && in.Src[3].Kind != isa.None {
		in.scaleMatrix(w, a, &in.Src[3])
		in.scaleMatrix(w, b, &in.Src[4])
	}

	m, n, k := int(in.Matrix.M), int(in.Matrix.N), int(in.Matrix.K)
	kept := pick(sparse, k/2, k)
	var columns [64]uint8
	for row := range m * int(in.Matrix.Blocks) {
		if sparse {
			in.sparseColumns(w, columns[:], l.a[row*kept:][:kept])
		}
		for i, factor := range a[row*kept:][:kept] {
			if sparse {
				i = int(columns[i])
			}
			accumulate(in.Dst.Type, d[row*n:][:n], factor, b[row/m*n*k+i:], k)
		}
	}
	in.writeMatrix(w, d)
}

func (in *Inst) writeMatrix(w *Wave, d []float64) {
	rows, t := w.registers(&in.Dst, 0, int(in.Dst.Dwords)), in.Dst.Type
	clamp := in.Clamp && t == isa.I32 || !in.since(isa.GFX10) && w.Mode&isa.ModeFP16Overflow != 0
	for i, p := range in.layout.d {
		switch v := d[i]; t {
		case isa.F64:
			w.setLaneValue(&in.Dst, int(p.lane), 2*int(p.item), 2, math.Float64bits(v))
		case isa.I32:
			rows[p.item][p.lane] = uint32(fit[int32](int64(v), clamp))
		case isa.F32:
			if clamp {
				v = min(max(v, -math.MaxFloat32), math.MaxFloat32)
			}
			rows[p.item][p.lane] = math.Float32bits(float32(pick(in.flushesMatrices(), fp.F32.Flush(v), v)))
		default:
			encoded := limitOverflow(w.Mode, formats[t], formats[t].Encode(v, fp.Nearest), v)
			setBitsAt(rows, int(p.lane), partFields[in.Dst.Part].offset+16*uint(p.item), 16, encoded)
		}
	}
}

func init() {
	for _, op := range []isa.Op{isa.VMfma, isa.VSmfmac, isa.VWmma, isa.VSwmmac} {
		executors[op] = action(multiplyMatrices)
	}
}
