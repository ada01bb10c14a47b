package interp

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// laneValue returns up to two registers of one lane.
func (w *Wave) laneValue(op *isa.Operand, lane int) uint64 {
	return join(w.vectorOrZero(op, 1)[lane], w.vectorOrZero(op, 0)[lane])
}

// setLaneValue writes n registers of one lane of a destination, if there is one, from register first.
func (w *Wave) setLaneValue(op *isa.Operand, lane, first, n int, v uint64) {
	if op.Kind == isa.Vector {
		for k := range n {
			w.VGPR[int(op.Reg)+first+k][lane] = uint32(v >> (32 * k))
		}
	}
}

func vectorAtomic(in *Inst, w *Wave) error {
	a, err := in.locate(w, int(in.Mem.Bytes))
	if err == nil {
		err = in.checkAlignment(w, a)
	}
	if err != nil {
		return err
	}
	n := dwords(a.Bytes)
	for lane := range lanesOf(in.exec(w)) {
		data, second := w.laneValue(&in.Src[0], lane), w.laneValue(&in.Src[1], lane)
		w.setLaneValue(&in.Dst, lane, 0, n, in.update(w, a, lane, 0, data, second))
		if in.Mem.Pair {
			w.setLaneValue(&in.Dst, lane, n, n, in.update(w, a, lane, in.pairShift(), second, 0))
		}
	}
	return nil
}

func (in *Inst) checkAlignment(w *Wave, a *Access) error {
	for lane := range lanesOf(a.Global) {
		if a.Addr[lane]&uint64(pick(has(a.Swizzled, lane), 4, a.Bytes)-1) != 0 &&
			!in.excuse(w, a, Stray{Kind: Misaligned, Lane: lane, Address: a.Addr[lane], Inside: a.Bytes}) {
			return in.addressFault(w, Misaligned, lane, a.Addr[lane], "")
		}
	}
	return nil
}

// ldsDatum returns the LDS at an offset, or nil if so many bytes there are out of range.
func (g *Group) ldsDatum(offset uint32, bytes int) unsafe.Pointer {
	if uint64(offset)+uint64(bytes) > uint64(len(g.LDS)) {
		return nil
	}
	return unsafe.Pointer(&g.LDS[offset])
}

// update performs one lane's atomic operation, and returns the old datum.
func (in *Inst) update(w *Wave, a *Access, lane int, shift int32, data, second uint64) (old uint64) {
	addr, wide := a.Addr[lane], a.Bytes == 8
	if !wide {
		data, second = uint64(uint32(data)), uint64(uint32(second))
	}
	switch {
	case has(a.LDS, lane):
		switch p := w.Group.ldsDatum(uint32(addr)+uint32(shift), a.Bytes); {
		case p == nil:
		case wide:
			old = *(*uint64)(p)
			*(*uint64)(p) = in.combine(w.Mode, old, data, second)
		default:
			old = uint64(*(*uint32)(p))
			*(*uint32)(p) = uint32(in.combine(w.Mode, old, data, second))
		}
	case !has(a.Global, lane):
	case wide && has(a.Swizzled, lane): // private to the lane, so it need not be atomic
		lo, hi := pointer[uint32](addr), pointer[uint32](addr+a.Stride)
		old = join(*hi, *lo)
		next := in.combine(in.program.Target.CacheMode(), old, data, second)
		*lo, *hi = uint32(next), uint32(next>>32)
	case wide:
		for p, done := pointer[uint64](addr), false; !done; {
			old = atomic.LoadUint64(p)
			done = atomic.CompareAndSwapUint64(p, old, in.combine(in.program.Target.CacheMode(), old, data, second))
		}
	default:
		for p, done := pointer[uint32](addr), false; !done; {
			old = uint64(atomic.LoadUint32(p))
			done = atomic.CompareAndSwapUint32(p, uint32(old), uint32(in.combine(in.program.Target.CacheMode(), old, data, second)))
		}
	}
	return old
}

// combine returns what an atomic operation stores in place of old.
func (in *Inst) combine(mode uint32, old, data, second uint64) uint64 {
	op, t := in.Mem.Atomic, in.Mem.Type
	switch t {
	case isa.I32:
		return uint64(combineIntegers(op, int32(old), int32(data), int32(second)))
	case isa.I64:
		return uint64(combineIntegers(op, int64(old), int64(data), int64(second)))
	case isa.F64:
		return math.Float64bits(in.combineFloats(fp.F64, math.Float64frombits(old), math.Float64frombits(data), math.Float64frombits(second)))
	case isa.F32, isa.F16, isa.BF16:
		var packed uint64
		f := formats[t]
		if op != isa.AtomicAdd {
			mode = isa.ModeDenormals
		}
		for shift := uint(0); shift < 32; shift += f.Bits {
			element := func(v uint64) float64 { return decodeInput(mode, t, uint32(v>>shift)) }
			result := in.combineFloats(f, element(old), element(data), element(second))
			if isa.FlushesOutput(mode, t) {
				result = f.Flush(result)
			}
			packed |= uint64(f.Encode(result, fp.Nearest)) << shift
		}
		return packed
	}
	return combineIntegers(op, old, data, second)
}

func combineIntegers[T integer](op isa.AtomicOp, old, data, second T) T {
	switch op {
	case isa.AtomicCmpSwap:
		return pick(old == second, data, old)
	case isa.AtomicAdd:
		return old + data
	case isa.AtomicSub:
		return old - data
	case isa.AtomicRevSub:
		return data - old
	case isa.AtomicMin:
		return min(old, data)
	case isa.AtomicMax:
		return max(old, data)
	case isa.AtomicAnd:
		return old & data
	case isa.AtomicOr:
		return old | data
	case isa.AtomicXor:
		return old ^ data
	case isa.AtomicInc:
		return pick(old >= data, 0, old+1)
	case isa.AtomicDec:
		return pick(old == 0 || old > data, data, old-1)
	case isa.AtomicCondSub:
		return pick(old >= data, old-data, old)
	case isa.AtomicSubClamp:
		return old - min(old, data)
	case isa.AtomicMaskOr:
		return old&^data | second
	}
	return data
}

func (in *Inst) combineFloats(f *fp.Format, old, data, second float64) float64 {
	e := fp.Env{Format: f, IEEE: !in.program.Target.FixedNaNRules}
	switch in.Mem.Atomic {
	case isa.AtomicCmpSwap:
		return pick(old == second, data, old)
	case isa.AtomicMin:
		return e.Min(old, data)
	case isa.AtomicMax:
		return e.Max(old, data)
	}
	return e.Add(old, data)
}
