package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

type scalarFunc func(t *translator, a, b node) node

// withSCC defines a scalar operation on sources of that many bits. It leaves the destination or
// the condition code alone if f gives nil for it.
func withSCC(bits int, f func(t *translator, a, b node) (result, cond node)) func(*translator) {
	return func(t *translator) {
		result, cond := f(t, t.raw(&t.in.Src[0], bits == 64), t.raw(&t.in.Src[1], bits == 64))
		if result != nil {
			t.setScalar(&t.in.Dst, result)
		}
		if cond != nil {
			t.write(scc, cond)
		}
	}
}

func keepSCC(bits int, f scalarFunc) func(*translator) {
	return withSCC(bits, func(t *translator, a, b node) (_, _ node) { return f(t, a, b), nil })
}

// nonZero defines an operation whose condition code says that the result is not zero.
func nonZero(bits int, f scalarFunc) func(*translator) {
	return withSCC(bits, func(t *translator, a, b node) (_, _ node) {
		result := f(t, a, b)
		return result, t.TestInt(ir.Ne, result, 0)
	})
}

// The flags of logic say what is complemented.
const (
	notFirst = 1 << iota
	notSecond
	notResult
)

func logic(op ir.Op, flags int) scalarFunc {
	return func(t *translator, a, b node) node {
		maybeNot := func(flag int, x node) node {
			if flags&flag != 0 {
				return t.Not(x)
			}
			return x
		}
		return maybeNot(notResult, t.apply(op, maybeNot(notFirst, a), maybeNot(notSecond, b)))
	}
}

func first(f func(t *translator, a node) node) scalarFunc {
	return func(t *translator, a, _ node) node { return f(t, a) }
}

// updateExec defines an operation that combines Src[0] with EXEC into EXEC, and returns the old
// mask or the new.
func updateExec(bits int, f scalarFunc, returnNew bool) func(*translator) {
	return withSCC(bits, func(t *translator, a, _ node) (result, cond node) {
		exec := isa.Operand{Kind: isa.Scalar, Reg: isa.EXEC, Dwords: uint8(bits / 32)}
		result = t.raw(&exec, bits == 64)
		t.setScalar(&exec, f(t, a, result))
		after := t.raw(&exec, bits == 64)
		if returnNew {
			result = after
		}
		return result, t.TestInt(ir.Ne, after, 0)
	})
}

func scalarCarry(op ir.Op, carryIn bool) func(*translator) {
	return withSCC(32, func(t *translator, a, b node) (result, out node) {
		var in node
		if carryIn {
			in = t.read(scc)
		}
		result, out = t.withCarry(op, a, b, in, t.Test, func(bit node) node { return bit })
		if in == nil && out.Op != ir.Const {
			t.carries[out] = carry{op: op, a: a, b: b, low: result}
		}
		return result, out
	})
}

func scalarOverflow(op ir.Op) func(*translator) {
	return withSCC(32, func(t *translator, a, b node) (_, _ node) {
		result := t.Do(op, a, b)
		return result, t.DoInt(ir.Shr, t.overflow(op, a, b, result), 31)
	})
}

func shiftAdd(n uint64) func(*translator) {
	return withSCC(32, func(t *translator, a, b node) (_, _ node) {
		exact := t.Do(ir.Add, t.DoInt(ir.Shl, t.ZeroExt(a), n), t.ZeroExt(b))
		return t.Do(ir.Add, t.DoInt(ir.Shl, a, n), b), t.TestInt(ir.GtU, exact, 1<<32-1)
	})
}

func scalarExtreme(op ir.Op, firstWins ir.Cond) func(*translator) {
	return withSCC(32, func(t *translator, a, b node) (_, _ node) { return t.Do(op, a, b), t.Test(firstWins, a, b) })
}

func (t *translator) narrow(x node) node {
	if x.Wide() {
		return t.Low(x)
	}
	return x
}

func scalarField(signed bool) scalarFunc {
	return func(t *translator, a, field node) node {
		field = t.narrow(field)
		size := t.DoInt(ir.MinU, t.Field(field, 16, 7, false), a.Width())
		return t.extract(a, t.DoInt(ir.And, field, a.Width()-1), size, signed)
	}
}

func scalarCompare(t *translator) {
	in := t.in
	r, constant := relation(in.Cond, signedType(in.Src[0].Type))
	if isFloat(in.Src[0].Type) {
		t.ignoresExec = true
		o := t.begin(&in.Inst, meanings[isa.VCmp])
		o.result(&in.Inst, meanings[isa.VCmp])
		t.write(scc, t.TestInt(ir.Ne, o.mask, 0))
		return
	}
	t.refused = t.refused || constant
	wide := bitsOf(in.Src[0].Type) == 64
	t.write(scc, t.Test(r, t.raw(&in.Src[0], wide), t.raw(&in.Src[1], wide)))
}

func bitCompare(bits int, c ir.Cond) func(*translator) {
	return withSCC(bits, func(t *translator, a, n node) (_, _ node) {
		return nil, t.TestInt(c, t.DoInt(ir.And, t.apply(ir.Shr, a, n), 1), 0)
	})
}

func (t *translator) bit(n node) node { return t.apply(ir.Shl, t.Like(n, 1), n) }

func (t *translator) absolute(a node) node { return t.Do(ir.MaxS, a, t.Neg(a)) }

// setMode compiles only what leaves the MODE register a constant, since traces depend on its value.
func setMode(t *translator) {
	register, offset, mask := t.in.HardwareField()
	if register != isa.ModeRegister {
		return
	}
	t.refused = t.refused || t.in.Src[0].Kind != isa.Const || mask&specialModes != 0
	t.mode = t.mode&^mask | uint32(t.in.Src[0].Value)<<offset&mask
	t.modeChanged = true
}

func defineScalars(table map[isa.Op]func(*translator)) {
	for op, rule := range table {
		rules[op] = rule
	}
}

// defineWidths defines the 32-bit and the 64-bit form of an operation.
func defineWidths(kind func(int, scalarFunc) func(*translator), f scalarFunc, narrow, wide isa.Op) {
	rules[narrow], rules[wide] = kind(32, f), kind(64, f)
}

func init() {
	defineScalars(map[isa.Op]func(*translator){
		isa.SAddU32:      scalarCarry(ir.Add, false),
		isa.SSubU32:      scalarCarry(ir.Sub, false),
		isa.SAddcU32:     scalarCarry(ir.Add, true),
		isa.SSubbU32:     scalarCarry(ir.Sub, true),
		isa.SAddI32:      scalarOverflow(ir.Add),
		isa.SSubI32:      scalarOverflow(ir.Sub),
		isa.SLshl1AddU32: shiftAdd(1),
		isa.SLshl2AddU32: shiftAdd(2),
		isa.SLshl3AddU32: shiftAdd(3),
		isa.SLshl4AddU32: shiftAdd(4),
		isa.SAddU64:      keepSCC(64, logic(ir.Add, 0)),
		isa.SSubU64:      keepSCC(64, logic(ir.Sub, 0)),
		isa.SMulU64:      keepSCC(64, logic(ir.Mul, 0)),
		isa.SMulI32:      keepSCC(32, logic(ir.Mul, 0)),
		isa.SMulHiU32:    keepSCC(32, logic(ir.MulHiU, 0)),
		isa.SMulHiI32:    keepSCC(32, logic(ir.MulHiS, 0)),
		isa.SAbsI32:      nonZero(32, first((*translator).absolute)),
		isa.SAbsdiffI32:  nonZero(32, func(t *translator, a, b node) node { return t.absolute(t.Do(ir.Sub, a, b)) }),
		isa.SMinI32:      scalarExtreme(ir.MinS, ir.LtS),
		isa.SMinU32:      scalarExtreme(ir.MinU, ir.LtU),
		isa.SMaxI32:      scalarExtreme(ir.MaxS, ir.GtS),
		isa.SMaxU32:      scalarExtreme(ir.MaxU, ir.GtU),

		isa.SCmp:        scalarCompare,
		isa.SBitcmp0B32: bitCompare(32, ir.Eq),
		isa.SBitcmp1B32: bitCompare(32, ir.Ne),
		isa.SBitcmp0B64: bitCompare(64, ir.Eq),
		isa.SBitcmp1B64: bitCompare(64, ir.Ne),

		isa.SBrevB32:      keepSCC(32, first((*translator).reverseBits)),
		isa.SSextI32I8:    keepSCC(32, func(t *translator, a, _ node) node { return t.Field(a, 0, 8, true) }),
		isa.SSextI32I16:   keepSCC(32, func(t *translator, a, _ node) node { return t.Field(a, 0, 16, true) }),
		isa.SPackLlB32B16: keepSCC(32, (*translator).pack),
		isa.SPackLhB32B16: keepSCC(32, func(t *translator, a, b node) node { return t.pack(a, t.DoInt(ir.Shr, b, 16)) }),
		isa.SPackHlB32B16: keepSCC(32, func(t *translator, a, b node) node { return t.pack(t.DoInt(ir.Shr, a, 16), b) }),
		isa.SPackHhB32B16: keepSCC(32, func(t *translator, a, b node) node {
			return t.pack(t.DoInt(ir.Shr, a, 16), t.DoInt(ir.Shr, b, 16))
		}),

		isa.SGetpcB64:  func(t *translator) { t.setScalar(&t.in.Dst, t.Long(t.in.PC+uint64(t.in.Size))) },
		isa.SSetregB32: setMode,
	})
	for _, op := range [...]isa.Op{isa.SNop, isa.VNop, isa.SHint, isa.SSetprio, isa.SWaitcnt, isa.SBarrierSignal, isa.CacheInvalidate, isa.CacheWriteback} {
		rules[op] = func(*translator) {} // the recorder places the fences
	}
}

func init() {
	save := func(bits int, f scalarFunc) func(*translator) { return updateExec(bits, f, false) }
	write := func(bits int, f scalarFunc) func(*translator) { return updateExec(bits, f, true) }
	defineWidths(save, logic(ir.And, 0), isa.SAndSaveexecB32, isa.SAndSaveexecB64)
	defineWidths(save, logic(ir.Or, 0), isa.SOrSaveexecB32, isa.SOrSaveexecB64)
	defineWidths(save, logic(ir.Xor, 0), isa.SXorSaveexecB32, isa.SXorSaveexecB64)
	defineWidths(save, logic(ir.And, notFirst), isa.SAndn1SaveexecB32, isa.SAndn1SaveexecB64)
	defineWidths(save, logic(ir.And, notSecond), isa.SAndn2SaveexecB32, isa.SAndn2SaveexecB64)
	defineWidths(save, logic(ir.Or, notFirst), isa.SOrn1SaveexecB32, isa.SOrn1SaveexecB64)
	defineWidths(save, logic(ir.Or, notSecond), isa.SOrn2SaveexecB32, isa.SOrn2SaveexecB64)
	defineWidths(save, logic(ir.And, notResult), isa.SNandSaveexecB32, isa.SNandSaveexecB64)
	defineWidths(save, logic(ir.Or, notResult), isa.SNorSaveexecB32, isa.SNorSaveexecB64)
	defineWidths(save, logic(ir.Xor, notResult), isa.SXnorSaveexecB32, isa.SXnorSaveexecB64)
	defineWidths(write, logic(ir.And, notFirst), isa.SAndn1WrexecB32, isa.SAndn1WrexecB64)
	defineWidths(write, logic(ir.And, notSecond), isa.SAndn2WrexecB32, isa.SAndn2WrexecB64)
}

func init() {
	defineWidths(keepSCC, func(_ *translator, a, _ node) node { return a }, isa.SMovB32, isa.SMovB64)
	defineWidths(keepSCC, func(t *translator, a, b node) node { return t.Pick(t.read(scc), a, b) }, isa.SCselectB32, isa.SCselectB64)
	defineWidths(keepSCC, func(t *translator, a, _ node) node { return t.Pick(t.read(scc), a, t.raw(&t.in.Dst, a.Wide())) },
		isa.SCmovB32, isa.SCmovB64)

	defineWidths(nonZero, first((*translator).Not), isa.SNotB32, isa.SNotB64)
	defineWidths(nonZero, logic(ir.And, 0), isa.SAndB32, isa.SAndB64)
	defineWidths(nonZero, logic(ir.Or, 0), isa.SOrB32, isa.SOrB64)
	defineWidths(nonZero, logic(ir.Xor, 0), isa.SXorB32, isa.SXorB64)
	defineWidths(nonZero, logic(ir.And, notSecond), isa.SAndn2B32, isa.SAndn2B64)
	defineWidths(nonZero, logic(ir.Or, notSecond), isa.SOrn2B32, isa.SOrn2B64)
	defineWidths(nonZero, logic(ir.And, notResult), isa.SNandB32, isa.SNandB64)
	defineWidths(nonZero, logic(ir.Or, notResult), isa.SNorB32, isa.SNorB64)
	defineWidths(nonZero, logic(ir.Xor, notResult), isa.SXnorB32, isa.SXnorB64)

	defineWidths(nonZero, logic(ir.Shl, 0), isa.SLshlB32, isa.SLshlB64)
	defineWidths(nonZero, logic(ir.Shr, 0), isa.SLshrB32, isa.SLshrB64)
	defineWidths(nonZero, logic(ir.Sar, 0), isa.SAshrI32, isa.SAshrI64)
	defineWidths(nonZero, scalarField(false), isa.SBfeU32, isa.SBfeU64)
	defineWidths(nonZero, scalarField(true), isa.SBfeI32, isa.SBfeI64)
	defineWidths(keepSCC, func(t *translator, size, offset node) node { return t.fieldMask(t.Like(size, 1), size, offset) },
		isa.SBfmB32, isa.SBfmB64)

	defineWidths(keepSCC, func(t *translator, n, old node) node { return t.AndNot(old, t.bit(n)) }, isa.SBitset0B32, isa.SBitset0B64)
	defineWidths(keepSCC, func(t *translator, n, old node) node { return t.Do(ir.Or, old, t.bit(n)) }, isa.SBitset1B32, isa.SBitset1B64)
	defineWidths(nonZero, first((*translator).OnesCount), isa.SBcnt1I32B32, isa.SBcnt1I32B64)
	defineWidths(nonZero, func(t *translator, a, _ node) node { return t.OnesCount(t.Not(a)) }, isa.SBcnt0I32B32, isa.SBcnt0I32B64)
	defineWidths(keepSCC, first((*translator).lowestOne), isa.SFf1I32B32, isa.SFf1I32B64)
	defineWidths(keepSCC, func(t *translator, a, _ node) node { return t.lowestOne(t.Not(a)) }, isa.SFf0I32B32, isa.SFf0I32B64)
	defineWidths(keepSCC, first((*translator).firstOneFromTop), isa.SFlbitI32B32, isa.SFlbitI32B64)
	defineWidths(keepSCC, first((*translator).firstUnlikeSign), isa.SFlbitI32, isa.SFlbitI32I64)
}
