package lower

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// A matrix product is a chain of multiply-adds for each register of the result, whose factors are
// shuffles of the inputs. In the common shapes those are a broadcast and a plain load.

// itemBits gives the size of each type of element that is compiled.
var itemBits = map[isa.Type]uint64{
	isa.F64: 64, isa.F32: 32, isa.XF32: 32, isa.I32: 32, isa.F16: 16, isa.BF16: 16, isa.I8: 8, isa.U8: 8,
}

// factor names a shuffle of one item of an input.
type factor struct {
	operand, item int
	lanes         [interp.MaxLanes]uint8
}

type product struct {
	*translator
	flushes bool // CDNA 2 has no denormals in products of 16-bit floats
	factors map[factor]node
}

func multiplyMatrices(t *translator) {
	in := t.in
	a, b, d := itemBits[in.Src[0].Type], itemBits[in.Src[1].Type], itemBits[in.Dst.Type]
	if a == 0 || b == 0 || d < 32 || in.Clamp || in.Src[3].Kind != isa.None || in.Dst.Kind != isa.Vector {
		t.refused = true
		return
	}
	t.ignoresExec = true
	p := product{t, t.target.FlushesHalfProducts && a == 16, map[factor]node{}}
	m, n, depth := int(in.Matrix.M), int(in.Matrix.N), int(in.Matrix.K)
	elements := int(in.Matrix.Blocks) * m * n
	held := make([][interp.MaxLanes]int, elements/t.Lanes) // the element in each item and lane
	for element := range elements {
		lane, item := in.MatrixPlace(2, element)
		held[item][lane] = element
	}
	// Every input is stashed before any is used, so that one pass does all the arithmetic.
	for operand := range 2 {
		for k := range depth {
			_, item := in.MatrixPlace(operand, k)
			t.Stash(t.narrow(p.item(operand, item)))
			t.Stash(t.top(p.item(operand, item)))
		}
	}
	sums := make([]node, len(held))
	for item := range sums {
		sums[item] = p.item(2, item)
	}
	for k := range depth {
		for item, sum := range sums {
			x := p.factor(0, func(lane int) int { return held[item][lane]/n*depth + k })
			y := p.factor(1, func(lane int) int { return (held[item][lane]/(m*n)*n+held[item][lane]%n)*depth + k })
			if isFloat(in.Dst.Type) {
				sums[item] = t.fma(x, y, sum)
			} else {
				sums[item] = t.Do(ir.Add, t.Do(ir.Mul, x, y), sum)
			}
		}
	}
	p.setResult(sums)
}

func (p *product) setResult(sums []node) {
	r := registerOf(&p.in.Dst)
	for _, sum := range sums {
		if p.flushes {
			sum = p.flush(sum)
		}
		dwords := []node{sum}
		if sum.Wide() {
			dwords = []node{p.Low(sum), p.High(sum)}
		}
		for _, dword := range dwords {
			p.write(r, dword)
			p.binding(r).value = dword // in the inactive lanes too
			r++
		}
	}
}

// factor gives each lane an element of A or B.
func (p *product) factor(operand int, element func(lane int) int) node {
	f := factor{operand: operand}
	for lane := range p.Lanes {
		from, item := p.in.MatrixPlace(operand, element(lane))
		p.refused = p.refused || lane > 0 && item != f.item
		f.lanes[lane], f.item = uint8(from), item
	}
	if p.factors[f] == nil {
		shuffle := func(v node) node {
			return access.Shuffle(p.Builder, v, func(lane int) int { return int(f.lanes[lane]) })
		}
		if value := p.item(operand, f.item); value.Wide() {
			p.factors[f] = p.Join(shuffle(p.Low(value)), shuffle(p.High(value)))
		} else {
			p.factors[f] = shuffle(value)
		}
	}
	return p.factors[f]
}

// item returns one of the values that an operand holds in each lane, as a single, a double or a
// 32-bit integer.
func (p *product) item(operand, item int) node {
	op := p.in.Src[operand]
	size := itemBits[op.Type]
	offset := parts[op.Part].offset + uint64(item)*size
	if op.Kind != isa.Vector {
		offset = 0
	}
	dword := func(i uint64) node {
		if op.Kind == isa.Vector {
			return p.readAll(registerOf(&op) + register(offset/32+i))
		}
		return p.dword(&op, int(i))
	}
	value, flush := dword(0), p.flushes
	switch op.Type {
	case isa.F64:
		value = p.Join(value, dword(1))
	case isa.F32:
		flush = flush || operand < 2 && p.mode&isa.ModeSingleIn == 0
	case isa.XF32:
		value = p.DoInt(ir.And, value, 1<<32-1<<13)
	case isa.BF16:
		value = p.DoInt(ir.Shl, p.DoInt(ir.Shr, value, offset%32), 16)
	case isa.F16:
		if value = p.Convert(ir.F16ToF32, p.DoInt(ir.Shr, value, offset%32)); flush {
			value, flush = p.Blend(p.magnitude(isa.Less, value, 0x1p-14), p.signOf(value), value), false
		}
	default:
		return p.Field(value, offset%32, size, op.Type != isa.U8)
	}
	if flush {
		value = p.flush(value)
	}
	if p.target.Generation >= isa.GFX10 && operand < 2 && item%2 == 1 {
		op.Neg = op.HighNeg
	}
	return p.signed(&op, value, value.Width()-1)
}

func init() { rules[isa.VMfma], rules[isa.VWmma] = multiplyMatrices, multiplyMatrices }
