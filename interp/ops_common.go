package interp

import (
	"math"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// The operations that make up most of a kernel. A call for each lane would double their cost, so
// each is a closure of its own, into which the compiler inlines the loop and the lane's function.

type word interface {
	int32 | uint32 | float32 | uint64 | float64
}

func each1[A, D word](x *frame, f func(A) D) {
	a, d := (*[MaxLanes]A)(x.src[0])[:], (*[MaxLanes]D)(x.dst)
	for i := range d[:x.n] {
		d[i] = f(a[i])
	}
}

func each2[A, D word](x *frame, f func(A, D) D) {
	a, b, d := (*[MaxLanes]A)(x.src[0])[:], (*[MaxLanes]D)(x.src[1])[:], (*[MaxLanes]D)(x.dst)
	for i := range d[:x.n] {
		d[i] = f(a[i], b[i])
	}
}

func each3[B, D word](x *frame, f func(D, B, D) D) {
	a, b, c, d := (*[MaxLanes]D)(x.src[0])[:], (*[MaxLanes]B)(x.src[1])[:], (*[MaxLanes]D)(x.src[2])[:], (*[MaxLanes]D)(x.dst)
	for i := range d[:x.n] {
		d[i] = f(a[i], b[i], c[i])
	}
}

// The signatures of those closures.
var (
	words2   = newALU[uint32, uint32, none, uint32]
	words3   = newALU[uint32, uint32, uint32, uint32]
	singles2 = newALU[float32, float32, none, float32]
	singles3 = newALU[float32, float32, float32, float32]
	doubles2 = newALU[float64, float64, none, float64]
	doubles3 = newALU[float64, float64, float64, float64]
)

func selectLanes(x *frame) {
	mask := x.maskIn
	each2(x, func(a, b uint32) uint32 {
		a, mask = a^(a^b)&-uint32(mask&1), mask>>1
		return a
	})
}

func addWithCarry(x *frame) {
	carries := x.maskIn // those that come in are shifted out as the new ones are shifted in
	each2(x, func(a, b uint32) uint32 {
		exact := uint64(a) + uint64(b) + carries&1
		carries = carries>>1 | exact>>32<<63
		return uint32(exact)
	})
	x.maskOut = carries >> (MaxLanes - x.n)
}

func fuseSingles(x *frame) {
	row := func(i int) []float32 { return (*[MaxLanes]float32)(x.src[i])[:] }
	fp.FMAAll((*[MaxLanes]float32)(x.dst)[:x.n], row(0), row(1), row(2))
}

func flush32(a float32) float32 { return math.Float32frombits(fp.Flush32(math.Float32bits(a))) }

func init() {
	defineAll(newALU[uint32, none, none, uint32](func(x *frame) { copy((*Row)(x.dst)[:x.n], (*Row)(x.src[0])[:]) }), isa.VMovB32, isa.VMovB16, isa.VPkMovB32)
	defineAll(words2(func(x *frame) { each2(x, func(a, b uint32) uint32 { return a & b }) }), isa.VAndB32, isa.VAndB16)
	defineAll(words2(func(x *frame) { each2(x, func(a, b uint32) uint32 { return a | b }) }), isa.VOrB32, isa.VOrB16)
	defineAll(words2(func(x *frame) { each2(x, func(a, b uint32) uint32 { return a ^ b }) }), isa.VXorB32, isa.VXorB16)
	defineAll(words2(selectLanes), isa.VCndmaskB32, isa.VCndmaskB16)
	define(&alus, map[isa.Op]*alu{
		isa.VLshlrevB32:  words2(func(x *frame) { each2(x, func(n, a uint32) uint32 { return a << (n & 31) }) }),
		isa.VLshrrevB32:  words2(func(x *frame) { each2(x, func(n, a uint32) uint32 { return a >> (n & 31) }) }),
		isa.VAshrrevI32:  words2(func(x *frame) { each2(x, func(n, a int32) int32 { return a >> (n & 31) }) }),
		isa.VMulLoU32:    words2(func(x *frame) { each2(x, func(a, b uint32) uint32 { return a * b }) }),
		isa.VAdd3U32:     words3(func(x *frame) { each3(x, func(a, b, c uint32) uint32 { return a + b + c }) }),
		isa.VLshlAddU32:  words3(func(x *frame) { each3(x, func(a, n, c uint32) uint32 { return a<<(n&31) + c }) }),
		isa.VLshlOrB32:   words3(func(x *frame) { each3(x, func(a, n, c uint32) uint32 { return a<<(n&31) | c }) }),
		isa.VBfeU32:      words3(func(x *frame) { each3(x, func(a, at, n uint32) uint32 { return a >> (at & 31) & (1<<(n&31) - 1) }) }),
		isa.VAlignbitB32: words3(func(x *frame) { each3(x, func(hi, lo, n uint32) uint32 { return uint32(join(hi, lo) >> (n & 31)) }) }),
		isa.VLshlrevB64: newALU[uint32, uint64, none, uint64](func(x *frame) {
			each2(x, func(n uint32, a uint64) uint64 { return a << (n & 63) })
		}),
		isa.VLshlAddU64: newALU[uint64, uint32, uint64, uint64](func(x *frame) {
			each3(x, func(a uint64, n uint32, c uint64) uint64 { return a<<(n&7) + c })
		}),
	})
}

// usual holds quicker meanings for the usual case: rounding to nearest, and no clamp.
var usual = [isa.NumOps]*alu{
	isa.VAddU32:    words2(func(x *frame) { each2(x, func(a, b uint32) uint32 { return a + b }) }),
	isa.VSubU32:    words2(func(x *frame) { each2(x, func(a, b uint32) uint32 { return a - b }) }),
	isa.VAddCoU32:  newMaskALU[uint32, uint32, none, uint32](addWithCarry),
	isa.VAddcCoU32: newMaskALU[uint32, uint32, none, uint32](addWithCarry),

	isa.VAddF32:    singles2(addSingles),
	isa.VPkAddF32:  singles2(addSingles),
	isa.VMulF32:    singles2(multiplySingles),
	isa.VPkMulF32:  singles2(multiplySingles),
	isa.VFmaF32:    singles3(fuseSingles),
	isa.VPkFmaF32:  singles3(fuseSingles),
	isa.VSubF32:    singles2(func(x *frame) { each2(x, func(a, b float32) float32 { return a - b }) }),
	isa.VSubrevF32: singles2(func(x *frame) { each2(x, func(a, b float32) float32 { return b - a }) }),
	isa.VMadF32: singles3(func(x *frame) {
		each3(x, func(a, b, c float32) float32 { return flush32(a*b) + c })
	}).flushing(isa.ModeSingleDenormals),
	isa.VCvtF32I32: newALU[int32, none, none, float32](func(x *frame) { each1(x, func(a int32) float32 { return float32(a) }) }),
	isa.VCvtF32U32: newALU[uint32, none, none, float32](func(x *frame) { each1(x, func(a uint32) float32 { return float32(a) }) }),

	isa.VAddF64: doubles2(func(x *frame) { each2(x, func(a, b float64) float64 { return a + b }) }),
	isa.VMulF64: doubles2(func(x *frame) { each2(x, func(a, b float64) float64 { return a * b }) }),
	isa.VFmaF64: doubles3(func(x *frame) { each3(x, math.FMA) }),
}

func addSingles(x *frame)      { each2(x, func(a, b float32) float32 { return a + b }) }
func multiplySingles(x *frame) { each2(x, func(a, b float32) float32 { return a * b }) }
