package interp

import (
	"math/bits"

	"github.com/wavejit/wavejit/isa"
)

// scalar returns the bits of an operand that is the same for every lane, without its modifiers.
func (in *Inst) scalar(w *Wave, op *isa.Operand) uint64 {
	switch op.Kind {
	case isa.Scalar:
		if op.Dwords > 1 {
			return w.Pair(int(op.Reg))
		}
		return uint64(w.SGPR[op.Reg])
	case isa.Const:
		return op.Value
	case isa.SCC:
		return uint64(w.SCC)
	case isa.VCCZ:
		return bit(w.Pair(isa.VCC)&in.allLanes() == 0)
	case isa.EXECZ:
		return bit(in.exec(w) == 0)
	}
	return 0
}

func (in *Inst) source(w *Wave, i int) uint64 { return in.scalar(w, &in.Src[i]) }

func (w *Wave) setScalar(op *isa.Operand, value uint64) {
	switch {
	case op.Kind != isa.Scalar:
	case op.Dwords > 1:
		w.SetPair(int(op.Reg), value)
	default:
		w.SGPR[op.Reg] = uint32(value)
	}
}

func (in *Inst) setExec(w *Wave, mask uint64) {
	w.SGPR[isa.EXEC] = uint32(mask)
	if in.lanes() > 32 {
		w.SGPR[isa.EXEC+1] = uint32(mask >> 32)
	}
}

// withSCC defines a scalar operation that reads and writes the condition code.
//
//go:noinline
func withSCC[T integer](f func(a, b T, scc bool) (T, bool)) executor {
	return func(in *Inst, w *Wave) error {
		result, scc := f(T(in.source(w, 0)), T(in.source(w, 1)), w.SCC != 0)
		w.setScalar(&in.Dst, uint64(result))
		w.SCC = uint32(bit(scc))
		return nil
	}
}

// keepSCC defines one that leaves the condition code alone.
func keepSCC[T integer](f func(a, b T) T) executor {
	return withSCC(func(a, b T, scc bool) (T, bool) { return f(a, b), scc })
}

// nonZero defines one whose condition code says that the result is not zero.
func nonZero[T integer](f func(a, b T) T) executor {
	return withSCC(func(a, b T, _ bool) (T, bool) {
		result := f(a, b)
		return result, result != 0
	})
}

// saveExec defines one that combines Src[0] with EXEC into EXEC, and returns the old mask.
func saveExec[T uint32 | uint64](f func(a, exec T) T) executor { return updateExec(f, false) }

// writeExec is saveExec, but returns the new mask.
func writeExec[T uint32 | uint64](f func(a, exec T) T) executor { return updateExec(f, true) }

//go:noinline
func updateExec[T uint32 | uint64](f func(a, exec T) T, returnNew bool) executor {
	return func(in *Inst, w *Wave) error {
		before := T(w.Exec())
		after := f(T(in.source(w, 0)), before)
		w.SetPair(isa.EXEC, w.Exec()&^uint64(^T(0))|uint64(after))
		w.setScalar(&in.Dst, uint64(pick(returnNew, after, before)))
		w.SCC = uint32(bit(after != 0))
		return nil
	}
}

// carrying defines a 32-bit operation whose condition code says that the exact result does not fit.
func carrying[T int32 | uint32](f func(a, b, scc int64) int64) executor {
	return withSCC(func(a, b T, scc bool) (T, bool) {
		exact := f(int64(a), int64(b), int64(bit(scc)))
		return T(exact), int64(T(exact)) != exact
	})
}

func shiftAdd(n int) executor {
	return carrying[uint32](func(a, b, _ int64) int64 { return a<<n + b })
}

func scalarMin[T integer](a, b T, _ bool) (T, bool)      { return min(a, b), a < b }
func scalarMax[T integer](a, b T, _ bool) (T, bool)      { return max(a, b), a > b }
func scalarSelect[T integer](a, b T, scc bool) (T, bool) { return pick(scc, a, b), scc }

func scalarExtract[T integer](a, field T) T {
	return extract(a, uint(field)%width[T](), uint(field)>>16&127)
}

func bitCompare[T integer](want T) executor {
	return withSCC(func(a, n T, _ bool) (T, bool) { return 0, shiftRight(a, n)&1 == want })
}

func conditionalMove(in *Inst, w *Wave) error {
	if w.SCC != 0 {
		w.setScalar(&in.Dst, in.source(w, 0))
	}
	return nil
}

func scalarCompare(in *Inst, w *Wave) error {
	a, b := in.source(w, 0), in.source(w, 1)
	var r isa.Cond
	switch t := in.Src[0].Type; t {
	case isa.I32:
		r = relation(int32(a), int32(b))
	case isa.U64:
		r = relation(a, b)
	case isa.F32, isa.F16:
		r = relation(decodeInput(w.Mode, t, uint32(a)), decodeInput(w.Mode, t, uint32(b)))
	default:
		r = relation(uint32(a), uint32(b))
	}
	w.SCC = uint32(bit(in.Cond&r != 0))
	return nil
}

func relation[T integer | float64](a, b T) isa.Cond {
	switch {
	case a < b:
		return isa.Less
	case a > b:
		return isa.Greater
	case a == b:
		return isa.Equal
	}
	return isa.Unordered
}

// moveRelative defines a move whose register numbers are offset by functions of M0. A source out of
// range reads s0, and a destination out of range is not written.
func moveRelative(offsets func(m0 uint32) (src, dst uint32)) executor {
	return func(in *Inst, w *Wave) error {
		src, dst := in.Src[0], in.Dst
		srcOffset, dstOffset := offsets(w.SGPR[isa.M0])
		if !offsetScalar(&src, srcOffset) {
			src.Reg = 0
		}
		if offsetScalar(&dst, dstOffset) {
			w.setScalar(&dst, in.scalar(w, &src))
		}
		return nil
	}
}

func offsetScalar(op *isa.Operand, offset uint32) (inRange bool) {
	inRange = offset == 0 || uint64(op.Reg)+uint64(op.Dwords)+uint64(offset) <= isa.TTMP0
	op.Reg += uint16(offset)
	return inRange
}

func relativeSource(m0 uint32) (src, dst uint32)      { return m0, 0 }
func relativeDestination(m0 uint32) (src, dst uint32) { return 0, m0 }
func relativeEach(m0 uint32) (src, dst uint32)        { return m0 & 0x3ff, m0 >> 16 & 0x3ff }
func relativeBoth(m0 uint32) (src, dst uint32)        { return m0, m0 }

// wholeQuads sets all four bits of each group that has any set.
func wholeQuads[T uint32 | uint64](a, _ T) T {
	return T(uint64(a|a>>1|a>>2|a>>3) & 0x1111_1111_1111_1111 * 15)
}

func quadMask[T uint32 | uint64](a, _ T) (mask T) {
	for i := range 16 {
		mask |= T(bit(a>>(4*i)&15 != 0)) << i
	}
	return mask
}

func replicateBits(a, _ uint64) (doubled uint64) {
	for i := range 32 {
		doubled |= a >> i & 1 * 3 << (2 * i)
	}
	return doubled
}

func init() {
	define(&executors, map[isa.Op]executor{
		isa.SAddU32:      carrying[uint32](func(a, b, _ int64) int64 { return a + b }),
		isa.SSubU32:      carrying[uint32](func(a, b, _ int64) int64 { return a - b }),
		isa.SAddI32:      carrying[int32](func(a, b, _ int64) int64 { return a + b }),
		isa.SSubI32:      carrying[int32](func(a, b, _ int64) int64 { return a - b }),
		isa.SAddcU32:     carrying[uint32](func(a, b, scc int64) int64 { return a + b + scc }),
		isa.SSubbU32:     carrying[uint32](func(a, b, scc int64) int64 { return a - b - scc }),
		isa.SLshl1AddU32: shiftAdd(1),
		isa.SLshl2AddU32: shiftAdd(2),
		isa.SLshl3AddU32: shiftAdd(3),
		isa.SLshl4AddU32: shiftAdd(4),
		isa.SAddU64:      keepSCC(func(a, b uint64) uint64 { return a + b }),
		isa.SSubU64:      keepSCC(func(a, b uint64) uint64 { return a - b }),
		isa.SMulU64:      keepSCC(func(a, b uint64) uint64 { return a * b }),
		isa.SMulI32:      keepSCC(func(a, b uint32) uint32 { return a * b }),
		isa.SMulHiU32:    keepSCC(mulHigh[uint32]),
		isa.SMulHiI32:    keepSCC(mulHigh[int32]),
		isa.SAbsI32:      nonZero(func(a, _ int32) int32 { return max(a, -a) }),
		isa.SAbsdiffI32:  nonZero(func(a, b int32) int32 { return max(a-b, b-a) }),
		isa.SMinI32:      withSCC(scalarMin[int32]),
		isa.SMinU32:      withSCC(scalarMin[uint32]),
		isa.SMaxI32:      withSCC(scalarMax[int32]),
		isa.SMaxU32:      withSCC(scalarMax[uint32]),

		isa.SMovB32:       keepSCC(func(a, _ uint32) uint32 { return a }),
		isa.SMovB64:       keepSCC(func(a, _ uint64) uint64 { return a }),
		isa.SCmovB32:      conditionalMove,
		isa.SCmovB64:      conditionalMove,
		isa.SCselectB32:   withSCC(scalarSelect[uint32]),
		isa.SCselectB64:   withSCC(scalarSelect[uint64]),
		isa.SMovrelsB32:   moveRelative(relativeSource),
		isa.SMovrelsB64:   moveRelative(relativeSource),
		isa.SMovrelsd2B32: moveRelative(relativeEach),
		isa.SMovreldB32:   moveRelative(relativeDestination),
		isa.SMovreldB64:   moveRelative(relativeDestination),

		isa.SCmp:        scalarCompare,
		isa.SBitcmp0B32: bitCompare[uint32](0),
		isa.SBitcmp1B32: bitCompare[uint32](1),
		isa.SBitcmp0B64: bitCompare[uint64](0),
		isa.SBitcmp1B64: bitCompare[uint64](1),

		isa.SNotB32:   nonZero(func(a, _ uint32) uint32 { return ^a }),
		isa.SNotB64:   nonZero(func(a, _ uint64) uint64 { return ^a }),
		isa.SAndB32:   nonZero(and[uint32]),
		isa.SAndB64:   nonZero(and[uint64]),
		isa.SOrB32:    nonZero(or[uint32]),
		isa.SOrB64:    nonZero(or[uint64]),
		isa.SXorB32:   nonZero(xor[uint32]),
		isa.SXorB64:   nonZero(xor[uint64]),
		isa.SAndn2B32: nonZero(andNot[uint32]),
		isa.SAndn2B64: nonZero(andNot[uint64]),
		isa.SOrn2B32:  nonZero(orNot[uint32]),
		isa.SOrn2B64:  nonZero(orNot[uint64]),
		isa.SNandB32:  nonZero(nand[uint32]),
		isa.SNandB64:  nonZero(nand[uint64]),
		isa.SNorB32:   nonZero(nor[uint32]),
		isa.SNorB64:   nonZero(nor[uint64]),
		isa.SXnorB32:  nonZero(xnor[uint32]),
		isa.SXnorB64:  nonZero(xnor[uint64]),

		isa.SAndSaveexecB32:   saveExec(and[uint32]),
		isa.SAndSaveexecB64:   saveExec(and[uint64]),
		isa.SOrSaveexecB32:    saveExec(or[uint32]),
		isa.SOrSaveexecB64:    saveExec(or[uint64]),
		isa.SXorSaveexecB32:   saveExec(xor[uint32]),
		isa.SXorSaveexecB64:   saveExec(xor[uint64]),
		isa.SAndn1SaveexecB32: saveExec(notAnd[uint32]),
		isa.SAndn1SaveexecB64: saveExec(notAnd[uint64]),
		isa.SAndn2SaveexecB32: saveExec(andNot[uint32]),
		isa.SAndn2SaveexecB64: saveExec(andNot[uint64]),
		isa.SOrn1SaveexecB32:  saveExec(notOr[uint32]),
		isa.SOrn1SaveexecB64:  saveExec(notOr[uint64]),
		isa.SOrn2SaveexecB32:  saveExec(orNot[uint32]),
		isa.SOrn2SaveexecB64:  saveExec(orNot[uint64]),
		isa.SNandSaveexecB32:  saveExec(nand[uint32]),
		isa.SNandSaveexecB64:  saveExec(nand[uint64]),
		isa.SNorSaveexecB32:   saveExec(nor[uint32]),
		isa.SNorSaveexecB64:   saveExec(nor[uint64]),
		isa.SXnorSaveexecB32:  saveExec(xnor[uint32]),
		isa.SXnorSaveexecB64:  saveExec(xnor[uint64]),
		isa.SAndn1WrexecB32:   writeExec(notAnd[uint32]),
		isa.SAndn1WrexecB64:   writeExec(notAnd[uint64]),
		isa.SAndn2WrexecB32:   writeExec(andNot[uint32]),
		isa.SAndn2WrexecB64:   writeExec(andNot[uint64]),

		isa.SLshlB32: nonZero(shiftLeft[uint32]),
		isa.SLshlB64: nonZero(shiftLeft[uint64]),
		isa.SLshrB32: nonZero(shiftRight[uint32]),
		isa.SLshrB64: nonZero(shiftRight[uint64]),
		isa.SAshrI32: nonZero(shiftRight[int32]),
		isa.SAshrI64: nonZero(shiftRight[int64]),
		isa.SBfeU32:  nonZero(scalarExtract[uint32]),
		isa.SBfeI32:  nonZero(scalarExtract[int32]),
		isa.SBfeU64:  nonZero(scalarExtract[uint64]),
		isa.SBfeI64:  nonZero(scalarExtract[int64]),
		isa.SBfmB32:  keepSCC(fieldMask[uint32]),
		isa.SBfmB64:  keepSCC(fieldMask[uint64]),

		isa.SBitset0B32:   keepSCC(func(n, old uint32) uint32 { return old &^ shiftLeft(1, n) }),
		isa.SBitset0B64:   keepSCC(func(n, old uint64) uint64 { return old &^ shiftLeft(1, n) }),
		isa.SBitset1B32:   keepSCC(func(n, old uint32) uint32 { return old | shiftLeft(1, n) }),
		isa.SBitset1B64:   keepSCC(func(n, old uint64) uint64 { return old | shiftLeft(1, n) }),
		isa.SBrevB32:      keepSCC(func(a, _ uint32) uint32 { return bits.Reverse32(a) }),
		isa.SBrevB64:      keepSCC(func(a, _ uint64) uint64 { return bits.Reverse64(a) }),
		isa.SBcnt0I32B32:  nonZero(func(a, _ uint32) uint32 { return ones(^a) }),
		isa.SBcnt0I32B64:  nonZero(func(a, _ uint64) uint64 { return ones(^a) }),
		isa.SBcnt1I32B32:  nonZero(func(a, _ uint32) uint32 { return ones(a) }),
		isa.SBcnt1I32B64:  nonZero(func(a, _ uint64) uint64 { return ones(a) }),
		isa.SFf0I32B32:    keepSCC(func(a, _ uint32) uint32 { return lowestOne(^a) }),
		isa.SFf0I32B64:    keepSCC(func(a, _ uint64) uint64 { return lowestOne(^a) }),
		isa.SFf1I32B32:    keepSCC(func(a, _ uint32) uint32 { return lowestOne(a) }),
		isa.SFf1I32B64:    keepSCC(func(a, _ uint64) uint64 { return lowestOne(a) }),
		isa.SFlbitI32B32:  keepSCC(func(a, _ uint32) uint32 { return leadingZeros(a) }),
		isa.SFlbitI32B64:  keepSCC(func(a, _ uint64) uint64 { return leadingZeros(a) }),
		isa.SFlbitI32:     keepSCC(func(a, _ int32) int32 { return leadingZeros(a ^ a>>31) }),
		isa.SFlbitI32I64:  keepSCC(func(a, _ int64) int64 { return leadingZeros(a ^ a>>63) }),
		isa.SSextI32I8:    keepSCC(func(a, _ int32) int32 { return int32(int8(a)) }),
		isa.SSextI32I16:   keepSCC(func(a, _ int32) int32 { return int32(int16(a)) }),
		isa.SPackLlB32B16: keepSCC(pack[uint32]),
		isa.SPackLhB32B16: keepSCC(func(a, b uint32) uint32 { return pack(a, b>>16) }),
		isa.SPackHlB32B16: keepSCC(func(a, b uint32) uint32 { return pack(a>>16, b) }),
		isa.SPackHhB32B16: keepSCC(func(a, b uint32) uint32 { return pack(a>>16, b>>16) }),

		isa.SWqmB32:             nonZero(wholeQuads[uint32]),
		isa.SWqmB64:             nonZero(wholeQuads[uint64]),
		isa.SQuadmaskB32:        nonZero(quadMask[uint32]),
		isa.SQuadmaskB64:        nonZero(quadMask[uint64]),
		isa.SBitreplicateB64B32: keepSCC(replicateBits),
	})
}
