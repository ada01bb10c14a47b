package interp

import (
	"math"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// scaledConversion defines CDNA 4's conversions of Imm elements to and from the small floats.
// Widening multiplies by the scale, whose exponent alone counts, and narrowing divides by it.
func scaledConversion(scaleSource int, widens, stochastic bool) executor {
	return action(func(in *Inst, w *Wave) {
		to := formats[in.Dst.Type]
		alternate := !widens && !stochastic && in.Src[1].Kind != isa.None
		rows := w.registers(&in.Dst, 0, int(in.Dst.Dwords))
		var encoded [32]uint32
		for lane := range lanesOf(in.exec(w)) {
			scale := scaleFactor(uint8(in.laneDword(w, &in.Src[scaleSource], 0, lane) >> 23))
			random := in.laneDword(w, &in.Src[1], 0, lane)
			for i := range in.Imm {
				op, item := &in.Src[0], i
				if alternate {
					op, item = &in.Src[i%2], i/2
				}
				v := in.item(w, op, place{lane: uint8(lane), item: uint8(item)})
				if op.Type == isa.F32 && isa.FlushesInput(w.Mode, isa.F32) {
					v = fp.F32.Flush(v)
				}
				v = pick(widens, v*scale, v/scale)
				if math.IsNaN(v) { // hosts differ in its sign, which the formats without NaN would keep
					v = math.Abs(v)
				}
				encoded[i] = limitOverflow(w.Mode, to, pick(stochastic, to.EncodeStochastic(v, random), to.Encode(v, fp.Nearest)), v)
				random = nextRandom(random)
			}
			if in.Dst.Part != isa.Whole && in.Dst.Fill != isa.FillKeep {
				rows[0][lane] = 0
			}
			for i, v := range encoded[:in.Imm] {
				setBitsAt(rows, lane, partFields[in.Dst.Part].offset+uint(i)*to.Bits, to.Bits, v)
			}
		}
	})
}

func init() {
	define(&executors, map[isa.Op]executor{
		isa.VCvtScaleWiden:    scaledConversion(1, true, false),
		isa.VCvtScaleNarrow:   scaledConversion(2, false, false),
		isa.VCvtScaleNarrowSr: scaledConversion(2, false, true),
	})
}
