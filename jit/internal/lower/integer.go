package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

func plain(op ir.Op) meaning {
	return binary(func(o *operation, a, b node) node { return o.Do(op, a, b) })
}

// chained is second(first(a, b), c).
func chained(first, second ir.Op) meaning {
	return ternary(func(o *operation, a, b, c node) node { return o.apply(second, o.apply(first, a, b), c) })
}

// apply is Do, with a shift's count wrapped at the width.
func (t *translator) apply(op ir.Op, a, b node) node {
	if op >= ir.Shl && op <= ir.Rotr {
		if b.Wide() {
			b = t.Low(b)
		}
		b = t.DoInt(ir.And, b, a.Width()-1)
	}
	return t.Do(op, a, b)
}

func shift(op ir.Op) meaning {
	return binary(func(o *operation, n, a node) node {
		return o.Do(op, a, o.DoInt(ir.And, n, bitsOf(o.inst.Dst.Type)-1))
	})
}

// saturating is an addition or a subtraction that honours the clamp modifier.
func saturating(op ir.Op, signed bool) meaning {
	m := binary(func(o *operation, a, b node) node {
		wrapped := o.Do(op, a, b)
		switch narrow := bitsOf(o.inst.Dst.Type) == 16; {
		case !o.inst.Clamp:
			return wrapped
		case narrow && signed:
			return o.clampInt(wrapped, -1<<15, 1<<15-1)
		case narrow:
			return o.clampInt(wrapped, 0, 1<<16-1)
		case signed:
			return o.saturatedSum(op, a, b)
		case op == ir.Add:
			return o.Do(ir.Add, a, o.Do(ir.MinU, b, o.Not(a)))
		default:
			return o.Do(ir.Sub, a, o.Do(ir.MinU, a, b))
		}
	})
	m.clamps = true
	return m
}

// saturatedSum is a signed addition or subtraction of 32 bits that stops at the limits.
func (t *translator) saturatedSum(op ir.Op, a, b node) node {
	wrapped := t.Do(op, a, b)
	return t.Blend(t.CompareInt(ir.LtS, t.overflow(op, a, b, wrapped), 0), t.DoInt(ir.Xor, t.DoInt(ir.Sar, a, 31), 1<<31-1), wrapped)
}

func (t *translator) clampInt(x node, lowest, highest int32) node {
	return t.Do(ir.MinS, t.Do(ir.MaxS, x, t.Int(uint32(lowest))), t.Int(uint32(highest)))
}

// overflow returns a value whose sign says that a signed addition or subtraction overflowed.
func (t *translator) overflow(op ir.Op, a, b, result node) node {
	if op == ir.Sub {
		return t.Do(ir.And, t.Do(ir.Xor, a, b), t.Do(ir.Xor, a, result))
	}
	return t.Do(ir.And, t.Do(ir.Xor, a, result), t.Do(ir.Xor, b, result))
}

// carry records the operation that a carry came from, so that the one which consumes it can be seen
// as the upper half of a 64-bit operation.
type carry struct {
	op             ir.Op
	a, b, low, why node // why is the lanes in which it was computed
}

// withCarry adds or subtracts a, b and the carry in, which may be nil. compare gives carries their
// form: 0 or 1, or a set of lanes.
func (t *translator) withCarry(op ir.Op, a, b, in node, compare func(ir.Cond, node, node) node, toBit func(node) node) (result, out node) {
	partial := t.Do(op, a, b)
	if out = compare(ir.LtU, a, b); op == ir.Add {
		out = compare(ir.LtU, partial, a)
	}
	if in == nil {
		return partial, out
	}
	bit := toBit(in)
	result = t.Do(op, partial, bit)
	if op == ir.Add {
		out = t.Do(ir.Or, out, compare(ir.LtU, result, partial))
	} else {
		out = t.Do(ir.Or, out, compare(ir.LtU, partial, bit))
	}
	if c, ok := t.carries[in]; ok && c.op == op && (c.why == nil || ir.Within(t.exec(), c.why)) {
		if op == ir.Add && ir.Kinship(c.a, b)+ir.Kinship(c.b, a) > ir.Kinship(c.a, a)+ir.Kinship(c.b, b) {
			a, b = b, a
		}
		whole := t.Do(op, t.Join(c.a, a), t.Join(c.b, b))
		if whole.Low == nil && whole.Op != ir.Const {
			whole.Low = c.low
		}
		result = t.High(whole)
	}
	return result, out
}

func carrying(op ir.Op) meaning {
	return ternary(func(o *operation, a, b, in node) (result node) {
		result, o.mask = o.withCarry(op, a, b, in, o.Compare, func(in node) node { return o.Blend(in, o.Int(1), o.Int(0)) })
		if out := o.Do(ir.And, o.mask, o.active); in == nil && !o.inst.DPP.Enabled && out.Op != ir.Const {
			o.carries[out] = carry{op, a, b, result, o.active}
		}
		return result
	})
}

func (o *operation) low24(a node) node { return o.Field(a, 0, 24, signedType(o.inst.Dst.Type)) }

func multiplyAdd(o *operation, a, b, c node) node { return o.Do(ir.Add, o.Do(ir.Mul, a, b), c) }

func multiplyAddWide(signed bool) meaning {
	return ternary(func(o *operation, a, b, c node) node {
		product := o.Do(ir.Mul, o.Extend(a, signed), o.Extend(b, signed))
		total := o.Do(ir.Add, product, c)
		if o.mask = o.Compare(ir.LtU, total, c); signed { // bit 64 of the exact sum
			sign := o.Do(ir.Xor, o.High(total), o.overflow(ir.Add, o.High(product), o.High(c), o.High(total)))
			o.mask = o.CompareInt(ir.LtS, sign, 0)
		}
		return total
	})
}

func median(least, greatest ir.Op) meaning {
	return ternary(func(o *operation, a, b, c node) node {
		return o.Do(greatest, o.Do(least, a, b), o.Do(least, o.Do(greatest, a, b), c))
	})
}

// extract returns a bit field whose size is at most the width of a.
func (t *translator) extract(a, offset, size node, signed bool) node {
	shr := ir.Shr
	if signed {
		shr = ir.Sar
	} else if size.Op == ir.Const {
		return t.DoInt(ir.And, t.Do(shr, a, offset), 1<<size.Imm-1)
	}
	spare := t.DoInt(ir.And, t.Neg(size), a.Width()-1)
	field := t.Do(shr, t.Do(ir.Shl, t.Do(shr, a, offset), spare), spare)
	return t.Blend(t.CompareInt(ir.Eq, size, 0), t.Like(a, 0), field)
}

func bitField(signed bool) meaning {
	return ternary(func(o *operation, a, offset, size node) node {
		return o.extract(a, o.DoInt(ir.And, offset, 31), o.DoInt(ir.And, size, 31), signed)
	})
}

func (t *translator) fieldMask(one, size, offset node) node {
	return t.apply(ir.Shl, t.DoInt(ir.Sub, t.apply(ir.Shl, one, size), 1), offset)
}

func funnel(o *operation, high, low, count node) node {
	if high == low {
		return o.apply(ir.Rotr, low, count)
	}
	return o.Low(o.Do(ir.Shr, o.Join(low, high), o.DoInt(ir.And, count, 31)))
}

// orAllOnes returns count, or all ones if x is zero.
func (t *translator) orAllOnes(x, count node) node {
	return t.Blend(t.CompareInt(ir.Eq, x, 0), t.Int(1<<32-1), count)
}

func (t *translator) firstOneFromTop(x node) node { return t.orAllOnes(x, t.LeadingZeros(x)) }
func (t *translator) lowestOne(x node) node       { return t.orAllOnes(x, t.TrailingZeros(x)) }

func (t *translator) firstUnlikeSign(x node) node {
	return t.firstOneFromTop(t.Do(ir.Xor, x, t.DoInt(ir.Sar, x, x.Width()-1)))
}

func (t *translator) reverseBits(x node) node {
	for i, mask := range [...]uint64{0x55555555, 0x33333333, 0x0f0f0f0f, 0x00ff00ff} {
		x = t.Do(ir.Or, t.DoInt(ir.And, t.DoInt(ir.Shr, x, 1<<i), mask), t.DoInt(ir.Shl, t.DoInt(ir.And, x, mask), 1<<i))
	}
	return t.DoInt(ir.Rotr, x, 16)
}

// likelyConstant returns x as a constant, behind a guard, if it is a scalar that seldom changes.
func (t *translator) likelyConstant(x node) node {
	if x.Op == ir.Const || !x.Early() || !t.plan.Assume(access.Assumption{PC: t.PC, What: assumeOperand}, x.Seen, 2) {
		return x
	}
	return t.pin(x)
}

func (t *translator) pin(x node) node {
	t.Guard(t.TestInt(ir.Eq, x, x.Seen))
	return t.Like(x, x.Seen)
}

func permuteBytes(o *operation, high, low, selectors node) node {
	selectors = o.likelyConstant(selectors)
	result := o.Int(0)
	for offset := uint64(0); offset < 32; offset += 8 {
		s := o.Field(selectors, offset, 8, false)
		word := func(bit uint64) node { return o.Blend(o.CompareInt(ir.Ne, o.DoInt(ir.And, s, bit), 0), high, low) }
		data := o.apply(ir.Shr, word(4), o.DoInt(ir.Shl, s, 3))
		sign := o.DoInt(ir.Sar, o.apply(ir.Shl, word(2), o.DoInt(ir.Shl, o.Not(s), 4)), 31)
		fixed := o.Blend(o.CompareInt(ir.Eq, s, 12), o.Int(0), o.Int(0xff))
		chosen := o.Blend(o.CompareInt(ir.LtU, s, 8), data, o.Blend(o.CompareInt(ir.LtU, s, 12), sign, fixed))
		result = o.Do(ir.Or, result, o.DoInt(ir.Shl, o.DoInt(ir.And, chosen, 0xff), offset))
	}
	return result
}

// truthTable expands the instruction's table one source at a time.
func truthTable(o *operation, a, b, c node) node {
	var expand func(table uint32, sources ...node) node
	expand = func(table uint32, sources ...node) node {
		if len(sources) == 0 {
			return o.Int(-(table & 1))
		}
		off, on := expand(table, sources[1:]...), expand(table>>(1<<(len(sources)-1)), sources[1:]...)
		return o.Do(ir.Xor, off, o.Do(ir.And, sources[0], o.Do(ir.Xor, off, on)))
	}
	return expand(uint32(o.inst.Imm), a, b, c)
}

func countLanesBelow(first int) meaning {
	return binary(func(o *operation, mask, base node) node {
		below := func(lane int) uint32 { return uint32((uint64(1)<<lane - 1) >> first) }
		if mask.Op == ir.Const {
			return o.Do(ir.Add, base, o.LaneRow(func(lane int) uint32 { return uint32(o.OnesCount(o.Int(below(lane) & uint32(mask.Imm))).Imm) }))
		}
		return o.Do(ir.Add, base, o.OnesCount(o.Do(ir.And, mask, o.LaneRow(below))))
	})
}

// sumOver adds f of each pair of elements of the first two sources to the third.
func sumOver(size uint64, signed bool, f func(o *operation, a, b node) node) meaning {
	return ternary(func(o *operation, a, b, total node) node {
		for offset := uint64(0); offset < 32; offset += size {
			var elements [2]node
			for i, whole := range [...]node{a, b} {
				if whole == nil { // packed
					op := element(o.inst.Src[i], offset > 0)
					elements[i] = o.Field(o.source(&op, i == 0 && o.inst.DPP.Enabled, true), 0, size, signed)
				} else {
					elements[i] = o.Field(whole, offset, size, signed)
				}
			}
			total = o.Do(ir.Add, total, f(o, elements[0], elements[1]))
		}
		return total
	})
}

func dotOfHalves(signed bool) meaning {
	return sumOver(16, signed, func(o *operation, a, b node) node { return o.Do(ir.Mul, a, b) })
}

// dot is that of bytes or nibbles, which have signs if the operation or their types say so.
func dot(size uint64, signed bool) meaning {
	return meaning{clamps: true, compute: func(o *operation, a, b, c node) node {
		hasSigns := func(i int) bool { return signed || o.inst.Src[i].Type == isa.I8 || o.inst.Src[i].Type == isa.I4 }
		addTo := func(sum node) node { return o.Dot(size, a, hasSigns(0), b, hasSigns(1), sum) }
		switch {
		case !o.inst.Clamp || c.Is(0):
			return addTo(c)
		case o.inst.Op == isa.VDot4U32U8 || o.inst.Op == isa.VDot8U32U4:
			return o.Do(ir.Add, c, o.Do(ir.MinU, addTo(o.Int(0)), o.Not(c)))
		default:
			return o.saturatedSum(ir.Add, c, addTo(o.Int(0)))
		}
	}}
}

func distances(size uint64) meaning {
	return sumOver(size, false, func(o *operation, a, b node) node {
		return o.Do(ir.Sub, o.Do(ir.MaxU, a, b), o.Do(ir.MinU, a, b))
	})
}

func init() {
	move := unary(func(_ *operation, a node) node { return a })
	move.bits = true
	define(move, isa.VMovB32, isa.VMovB16, isa.VCvtI32I16, isa.VCvtU32U16, isa.VMovB64, isa.VPkMovB32)
	define(meaning{bits: true, compute: func(o *operation, a, b, mask node) node { return o.Blend(mask, b, a) }}, isa.VCndmaskB32, isa.VCndmaskB16)
	define(unary((*operation).Not), isa.VNotB32, isa.VNotB16)
	define(plain(ir.And), isa.VAndB32, isa.VAndB16)
	define(plain(ir.Or), isa.VOrB32, isa.VOrB16)
	define(plain(ir.Xor), isa.VXorB32, isa.VXorB16)
	define(ternary(truthTable), isa.VBitop3B32, isa.VBitop3B16)
	define(shift(ir.Shl), isa.VLshlrevB32, isa.VLshlrevB64, isa.VLshlrevB16, isa.VPkLshlrevB16)
	define(shift(ir.Shr), isa.VLshrrevB32, isa.VLshrrevB64, isa.VLshrrevB16, isa.VPkLshrrevB16)
	define(shift(ir.Sar), isa.VAshrrevI32, isa.VAshrrevI64, isa.VAshrrevI16, isa.VPkAshrrevI16)
	defineAll(map[isa.Op]meaning{
		isa.VXnorB32:   binary(func(o *operation, a, b node) node { return o.Not(o.Do(ir.Xor, a, b)) }),
		isa.VXor3B32:   chained(ir.Xor, ir.Xor),
		isa.VAndOrB32:  chained(ir.And, ir.Or),
		isa.VOr3B32:    chained(ir.Or, ir.Or),
		isa.VLshlOrB32: chained(ir.Shl, ir.Or),

		isa.VBfrevB32:      unary((*operation).reverseBits),
		isa.VFfbhU32:       unary((*operation).firstOneFromTop),
		isa.VFfbhI32:       unary((*operation).firstUnlikeSign),
		isa.VFfblB32:       unary((*operation).lowestOne),
		isa.VBcntU32B32:    binary(func(o *operation, a, b node) node { return o.Do(ir.Add, o.OnesCount(a), b) }),
		isa.VMbcntLoU32B32: countLanesBelow(0),
		isa.VMbcntHiU32B32: countLanesBelow(32),
		isa.VBfeU32:        bitField(false),
		isa.VBfeI32:        bitField(true),
		isa.VBfmB32:        binary(func(o *operation, size, offset node) node { return o.fieldMask(o.Int(1), size, offset) }),
		isa.VAlignbitB32:   ternary(funnel),
		isa.VAlignbyteB32:  ternary(func(o *operation, high, low, n node) node { return funnel(o, high, low, o.DoInt(ir.Shl, n, 3)) }),
		isa.VPermB32:       ternary(permuteBytes),
		isa.VBfiB32: ternary(func(o *operation, mask, a, b node) node {
			return o.Do(ir.Or, o.Do(ir.And, a, mask), o.AndNot(b, mask))
		}),
	})
}

func init() {
	define(saturating(ir.Add, false), isa.VAddU32, isa.VAddU16, isa.VPkAddU16)
	define(saturating(ir.Add, true), isa.VAddI32, isa.VAddI16, isa.VPkAddI16)
	define(saturating(ir.Sub, false), isa.VSubU32, isa.VSubU16, isa.VPkSubU16)
	define(saturating(ir.Sub, true), isa.VSubI32, isa.VSubI16, isa.VPkSubI16)
	define(saturating(ir.Sub, false).reversed(), isa.VSubrevU32, isa.VSubrevU16)
	define(carrying(ir.Add), isa.VAddCoU32, isa.VAddcCoU32)
	define(carrying(ir.Sub), isa.VSubCoU32, isa.VSubbCoU32)
	define(carrying(ir.Sub).reversed(), isa.VSubrevCoU32, isa.VSubbrevCoU32)

	define(plain(ir.Mul), isa.VMulLoU32, isa.VMulLoU16, isa.VPkMulLoU16)
	define(ternary(multiplyAdd), isa.VMadU32U16, isa.VMadI32I16, isa.VMadU16, isa.VMadI16, isa.VPkMadU16, isa.VPkMadI16)
	define(binary(func(o *operation, a, b node) node { return o.Do(ir.Mul, o.low24(a), o.low24(b)) }), isa.VMulU32U24, isa.VMulI32I24)
	define(ternary(func(o *operation, a, b, c node) node { return multiplyAdd(o, o.low24(a), o.low24(b), c) }),
		isa.VMadU32U24, isa.VMadI32I24)

	define(plain(ir.MinS), isa.VMinI32, isa.VMinI16, isa.VPkMinI16)
	define(plain(ir.MinU), isa.VMinU32, isa.VMinU16, isa.VPkMinU16)
	define(plain(ir.MaxS), isa.VMaxI32, isa.VMaxI16, isa.VPkMaxI16)
	define(plain(ir.MaxU), isa.VMaxU32, isa.VMaxU16, isa.VPkMaxU16)
	define(chained(ir.MinS, ir.MinS), isa.VMin3I32, isa.VMin3I16)
	define(chained(ir.MinU, ir.MinU), isa.VMin3U32, isa.VMin3U16)
	define(chained(ir.MaxS, ir.MaxS), isa.VMax3I32, isa.VMax3I16)
	define(chained(ir.MaxU, ir.MaxU), isa.VMax3U32, isa.VMax3U16)
	define(median(ir.MinS, ir.MaxS), isa.VMed3I32, isa.VMed3I16)
	define(median(ir.MinU, ir.MaxU), isa.VMed3U32, isa.VMed3U16)
}

func init() {
	defineAll(map[isa.Op]meaning{
		isa.VAdd3U32:    chained(ir.Add, ir.Add),
		isa.VXadU32:     chained(ir.Xor, ir.Add),
		isa.VLshlAddU32: chained(ir.Shl, ir.Add),
		isa.VAddLshlU32: chained(ir.Add, ir.Shl),
		isa.VLshlAddU64: ternary(func(o *operation, a, n, c node) node {
			return o.Do(ir.Add, o.Do(ir.Shl, a, o.DoInt(ir.And, n, 7)), c)
		}),

		isa.VMinmaxI32: chained(ir.MinS, ir.MaxS),
		isa.VMinmaxU32: chained(ir.MinU, ir.MaxU),
		isa.VMaxminI32: chained(ir.MaxS, ir.MinS),
		isa.VMaxminU32: chained(ir.MaxU, ir.MinU),

		isa.VMulHiU32:    plain(ir.MulHiU),
		isa.VMulHiI32:    plain(ir.MulHiS),
		isa.VMulHiU32U24: binary(func(o *operation, a, b node) node { return o.Do(ir.MulHiU, o.low24(a), o.low24(b)) }),
		isa.VMulHiI32I24: binary(func(o *operation, a, b node) node { return o.Do(ir.MulHiS, o.low24(a), o.low24(b)) }),
		isa.VMadU64U32:   multiplyAddWide(false),
		isa.VMadI64I32:   multiplyAddWide(true),

		isa.VSadU8:      distances(8),
		isa.VSadU16:     distances(16),
		isa.VSadU32:     distances(32),
		isa.VDot2I32I16: dotOfHalves(true),
		isa.VDot2U32U16: dotOfHalves(false),
		isa.VDot4I32I8:  dot(8, true),
		isa.VDot4U32U8:  dot(8, false),
		isa.VDot8I32I4:  dot(4, true),
		isa.VDot4I32Iu8: dot(8, false),
		isa.VDot8I32Iu4: dot(4, false),
		isa.VDot8U32U4:  dot(4, false),
	})
}
