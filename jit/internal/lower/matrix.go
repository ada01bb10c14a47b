package lower

import (
	"math"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// A matrix instruction converts each factor into a panel, once for all the products of a segment that
// use it, and leaves the arithmetic to an ir.Product.

// panelKey is all that a panel depends on.
type panelKey struct {
	plan   *matrixPlan
	format isa.Operand // without its registers
	dwords [8]node
	extra  node // the scales, or a sparse A's indices
	side   int  // set if the panel would not serve for the other factor too
	mode   uint32
}

// panel is a converted factor.
type panel struct {
	rows node
	tiny node // for a risky tiling, the lanes with an element that could make a sum denormal
}

// product is a matrix instruction being lowered.
type product struct {
	*translator
	plan *matrixPlan
}

func multiplyMatrices(t *translator) {
	in := t.in
	t.ignoresExec = true
	switch {
	case in.Dst.Kind != isa.Vector, isScaled(&in.Inst) && !hasRareScales(&in.Inst) && !t.scalesOverflow().Is(0):
		t.refused = true
	case t.effects != nil:
		t.probeProduct()
	default:
		p := product{t, t.matrixPlan()}
		left, right := p.panel(0), p.panel(1)
		sums, risk := p.initialSums(), t.Do(ir.Or, left.tiny, right.tiny)
		if sums[0].Op == ir.ProductRow {
			risk = t.Do(ir.Or, risk, t.risks[sums[0].Args[0]])
		}
		sums = p.Product(p.plan.Tiling, left.rows, right.rows, risk, sums)
		t.risks[sums[0].Args[0]] = risk
		t.products++
		p.setResult(sums)
	}
}

// probeProduct only reads and writes the registers, which spares liveness the conversions.
func (t *translator) probeProduct() {
	for i := range t.in.Src {
		for dword := range int(t.in.Src[i].Dwords) {
			t.matrixDword(&t.in.Src[i], dword)
		}
	}
	for i := range register(t.in.Dst.Dwords) {
		if t.keepsOtherHalf() {
			t.readAll(registerOf(&t.in.Dst) + i)
		}
		t.writeAll(registerOf(&t.in.Dst)+i, t.Int(0))
	}
}

// keepsOtherHalf reports whether a 16-bit result has a register to itself.
func (t *translator) keepsOtherHalf() bool {
	return bitsOf(t.in.Dst.Type) == 16 && t.target.Generation == isa.GFX11
}

// matrixDword returns a register of an operand in every lane. A scalar or a constant is one item.
func (t *translator) matrixDword(op *isa.Operand, i int) node {
	if op.Kind == isa.Vector {
		return t.readAll(registerOf(op) + register(i))
	}
	if op.Type == isa.F64 {
		return t.dword(op, i%2)
	}
	return t.dword(op, 0)
}

func (p product) panel(operand int) panel {
	op := &p.in.Src[operand]
	key := panelKey{plan: p.plan, format: *op, mode: p.mode}
	key.format.Reg = 0
	for i := range int(op.Dwords) {
		key.dwords[i] = p.matrixDword(op, i)
	}
	rows := p.plan.items[operand]
	row := func(item int) node { return p.factor(operand, item) }
	switch {
	case p.plan.Arithmetic == ir.Doubles:
		rows, row = 2*rows, func(i int) node {
			value := p.factor(operand, i/2)
			return p.Records(p.Low(value), p.High(value))[i%2]
		}
	case p.plan.pairsIntegers():
		size := elementBits(op.Type)
		rows, row = rows/2, func(i int) node { return p.integerPair(op, uint64(i)*size) }
	case p.plan.sparse && operand == 0:
		items := rows
		key.extra, key.side = p.sparseIndices(items), 1
		rows, row = 2*items, func(i int) node {
			if i < items {
				return p.factor(operand, i)
			}
			return p.DoInt(ir.Mul, p.Field(key.extra, uint64(2*(i-items)), 2, false), frame.RowBytes)
		}
	case isScaled(&p.in.Inst):
		key.extra, key.side = p.scaleExponents(operand), 1+operand
		row = func(item int) node { return p.fmul(p.factor(operand, item), p.scales(operand, key.extra, item)) }
	}
	if p.panels[key].rows == nil {
		p.panels[key] = panel{p.Panel(rows, p.plan.idle, row), p.tinyLanes(key.dwords[:op.Dwords])}
	}
	return p.panels[key]
}

// tinyLanes finds the normal BF16s below 2**-50. The product of two that are not is at least 2**-100, and
// a multiple of 2**-114, so adding it to a normal sum cannot leave a denormal.
func (p product) tinyLanes(pairs []node) node {
	if !p.plan.Risky {
		return p.LaneBits(0)
	}
	const both, exponent, sign, least = 0x00010001, 0x7f80, 0x8000, (127 - 50) << 7
	found := p.Int(0)
	for _, pair := range pairs { // each sum carries into the sign if the exponent is large enough
		exponents := p.DoInt(ir.And, pair, exponent*both)
		found = p.Do(ir.Or, found, p.Do(ir.Xor, p.DoInt(ir.Add, exponents, exponent*both), p.DoInt(ir.Add, exponents, (sign-least)*both)))
	}
	return p.CompareInt(ir.Ne, p.DoInt(ir.And, found, sign*both), 0)
}

// sparseIndices returns the set of indices that the instruction picks, with two bits for each item of A.
func (p product) sparseIndices(items int) node {
	sets := p.matrixDword(&p.in.Src[3], 0)
	if p.in.Matrix.CBSZ&3 != 0 {
		return sets
	}
	return p.DoInt(ir.Shr, sets, uint64(p.in.Matrix.ABID)*uint64(2*items)%32)
}

// integerPair returns the integers that start at a bit of the operand's low halves, and of its high ones.
func (p product) integerPair(op *isa.Operand, offset uint64) node {
	if op.Kind != isa.Vector {
		item := p.item(op, 0)
		return p.pack(item, item)
	}
	return p.Halves(p.matrixDword(op, int(offset/16)), offset%16, elementBits(op.Type), op.Type == isa.I8 || op.Type == isa.I4)
}

// factor returns an item of A or B as a panel holds it.
func (p product) factor(operand, item int) node {
	op := p.in.Src[operand]
	value := p.item(&op, item)
	switch {
	case p.plan.Arithmetic == ir.Pairs: // with zero for its partner
		return p.DoInt(ir.And, value, 0xffff)
	case op.Type == isa.F32 && isa.FlushesInput(p.mode, isa.F32):
		value = p.flush(value)
	}
	if p.target.Generation >= isa.GFX10 && item%2 == 1 {
		op.Neg = op.HighNeg
	}
	return p.signed(&op, value, value.Width()-1)
}

// item returns one of the values that an operand holds in each lane, as a single, a double or a
// 32-bit integer, without its sign modifiers.
func (p product) item(op *isa.Operand, item int) node {
	size := elementBits(op.Type)
	offset := parts[op.Part].offset + uint64(item)*size
	if op.Kind != isa.Vector {
		offset = 0
	}
	dword := p.matrixDword(op, int(offset/32))
	switch within := offset % 32; {
	case size == 64:
		return p.Join(dword, p.matrixDword(op, int(offset/32)+1))
	case p.plan.Arithmetic == ir.Pairs:
		return p.Field(dword, within, size, op.Type != isa.U8 && op.Type != isa.U4)
	case within+size > 32:
		next := p.DoInt(ir.Shl, p.matrixDword(op, int(offset/32)+1), 32-within)
		return p.widen(op.Type, p.Do(ir.Or, p.DoInt(ir.Shr, dword, within), next), 0)
	case p.plan.flushes && size == 16:
		return p.widen(op.Type, p.flushHalves(op.Type, dword), within)
	default:
		return p.widen(op.Type, dword, within)
	}
}

func isScaled(in *isa.Inst) bool { return in.Op == isa.VMfma && in.Src[3].Kind != isa.None }

// hasRareScales reports whether only a running wave can tell if scalesOverflow finds any lanes.
func hasRareScales(in *isa.Inst) bool {
	return isScaled(in) && (in.Src[3].Kind != isa.Const || in.Src[4].Kind != isa.Const)
}

// scaleExponents returns the E8M0 scale of A or B that each lane holds.
func (t *translator) scaleExponents(operand int) node {
	op := &t.in.Src[3+operand]
	offset := parts[op.Part].offset
	if small := int32(op.Value); op.Kind == isa.Const && (small < -16 || small > 64) {
		offset = 23 // a float constant gives its exponent
	}
	return t.Field(t.matrixDword(op, 0), offset, 8, false)
}

// scalesOverflow returns the lanes with a scale that could take an element past the largest single.
// The product of two such elements may still be finite, so only the interpreter gets those right.
func (t *translator) scalesOverflow() node {
	const least = 127 + 128 - 15
	large := func(operand int) node {
		return t.CompareInt(ir.LtU, t.DoInt(ir.Sub, t.scaleExponents(operand), least), 0xff-least)
	}
	return t.Do(ir.Or, large(0), large(1))
}

// scales returns what to multiply an item by. A lane has the scale of one run of 32 elements, which
// need not be those that it holds.
func (p product) scales(operand int, exponents node, item int) node {
	const denormal = 1 << 22 // 2**-127
	powers := p.Do(ir.MaxU, p.DoInt(ir.Shl, exponents, 23), p.Int(denormal))
	powers = p.Blend(p.CompareInt(ir.Eq, exponents, 0xff), p.Int(quietNaN), powers)
	rows := int(p.plan.M)
	return access.Shuffle(p.Builder, powers, func(lane int) int { return lane%rows + p.plan.depths[operand][item][lane]/32*rows })
}

// saturates reports whether the result is the product, with C then added by a saturating addition.
func (p product) saturates() bool {
	return (p.in.Clamp || p.clampsOverflow()) && p.in.Dst.Type == isa.I32
}

func (p product) clampsOverflow() bool {
	return p.target.Generation < isa.GFX10 && p.mode&isa.ModeFP16Overflow != 0
}

func (p product) initialSums() (rows []node) {
	c := &p.in.Src[2]
	for _, item := range p.plan.sumItems {
		switch value := p.item(c, item); {
		case p.saturates():
			rows = append(rows, p.Int(0))
		case value.Wide():
			rows = append(rows, p.Low(value), p.signed(c, p.High(value), 31))
		case c.Type == isa.I32:
			rows = append(rows, value)
		default:
			rows = append(rows, p.signed(c, value, 31))
		}
	}
	return rows
}

func (p product) setResult(sums []node) {
	d := &p.in.Dst
	results := make([]node, d.Dwords)
	for i, sum := range sums {
		switch {
		case p.saturates():
			results[i] = p.saturatedSum(ir.Add, p.item(&p.in.Src[2], i), sum)
		case p.clampsOverflow() && d.Type == isa.F32:
			results[i] = p.Blend(p.magnitude(isa.Equal, sum, math.Inf(1)), p.DoInt(ir.Sub, sum, 1), sum)
		case bitsOf(d.Type) != 16:
			results[i] = sum
		default:
			offset := parts[d.Part].offset + 16*uint64(p.plan.sumItems[i])
			r, other := offset/32, p.Int(0)
			if p.keepsOtherHalf() {
				other = p.DoInt(ir.And, p.matrixDword(d, int(r)), 0xffff0000>>(offset%32))
			} else if results[r] != nil {
				other = results[r]
			}
			results[r] = p.Do(ir.Or, other, p.DoInt(ir.Shl, p.toHalf(d.Type, sum), offset%32))
		}
	}
	for i, value := range results {
		p.writeAll(registerOf(d)+register(i), value)
	}
}

func init() {
	for _, op := range []isa.Op{isa.VMfma, isa.VSmfmac, isa.VWmma, isa.VSwmmac} {
		rules[op] = multiplyMatrices
	}
}
