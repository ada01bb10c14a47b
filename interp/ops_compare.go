package interp

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

const ordered = isa.Less | isa.Equal | isa.Greater

// comparison defines v_cmp. It tests the relations of Cond, or the other ones if that is less work.
//
//go:noinline
func comparison[T value]() *alu {
	v := viewOf[T]()
	float := v == singleView || v == realView
	return newMaskALU[T, T, none, none](func(x *frame) {
		cond, a, b := x.inst.Cond, x.src[0], x.src[1]
		invert := pick(float, cond&isa.Unordered != 0, bits.OnesCount8(uint8(cond&ordered)) > 1)
		if invert {
			cond = ^cond
		}
		var mask uint64
		if cond&isa.Less != 0 {
			mask |= lessLanes[T](a, b, x.n)
		}
		if cond&isa.Greater != 0 {
			mask |= lessLanes[T](b, a, x.n)
		}
		if cond&isa.Equal != 0 {
			mask |= equalLanes[T](a, b, x.n)
		}
		x.maskOut = mask ^ -bit(invert)
	})
}

func lessLanes[T value](a, b unsafe.Pointer, n int) (mask uint64) {
	for i := n - 1; i >= 0; i-- {
		mask = mask<<1 + bit(*at[T](a, i) < *at[T](b, i))
	}
	return mask
}

func equalLanes[T value](a, b unsafe.Pointer, n int) (mask uint64) {
	for i := n - 1; i >= 0; i-- {
		mask = mask<<1 + bit(*at[T](a, i) == *at[T](b, i))
	}
	return mask
}

// class returns the bit of v_cmp_class's mask that stands for v.
func class(v float64, f *fp.Format) uint {
	var rank uint // 0 for zero, up to 3 for infinity
	switch magnitude := math.Abs(v); {
	case math.IsNaN(v):
		return pick[uint](fp.IsSignaling(v), 0, 1)
	case magnitude > math.MaxFloat64:
		rank = 3
	case magnitude >= f.MinNormal:
		rank = 2
	case magnitude > 0:
		rank = 1
	}
	return pick(math.Signbit(v), 5-rank, 6+rank)
}

func compareClass(x *frame) {
	for lane := range x.n {
		x.maskOut |= uint64(*at[uint32](x.src[1], lane)>>class(*at[float64](x.src[0], lane), x.Format)&1) << lane
	}
}

func init() {
	comparisons := map[isa.Type]*alu{
		isa.I16: comparison[int16](), isa.I32: comparison[int32](), isa.I64: comparison[int64](),
		isa.U16: comparison[uint16](), isa.U32: comparison[uint32](), isa.U64: comparison[uint64](),
		isa.F16: comparison[float64](), isa.F32: comparison[float32](), isa.F64: comparison[float64](),
	}
	alus[isa.VCmp] = &alu{choose: func(in *Inst) *alu { return comparisons[in.Src[0].Type] }}
	alus[isa.VCmpClass] = newMaskALU[float64, uint32, none, none](compareClass).keeping(isa.ModeInputDenormals)
}
