package lower

import (
	"math"
	"slices"
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// A panel has a row for each item of an operand, in which every element stays in its lane. Two integers
// of a dense product share a row, and a double takes two.

// matrixForm is all that the tiling of a product depends on.
type matrixForm struct {
	isa.Matrix
	generation      isa.Generation
	lanes           int
	a, b, d         isa.Type
	sparse, flushes bool
}

// matrixPlan is how the products of one form are computed.
type matrixPlan struct {
	*ir.Tiling
	matrixForm
	items    [2]int                    // that a lane holds of A and of B
	sumItems []int                     // the item of C and D that each sum is
	idle     uint64                    // the lanes that hold no element of either, but only copies
	depths   [2][][interp.MaxLanes]int // the k of each item and lane of A and B, where that has an element
}

var matrixPlans sync.Map // matrixForm to *matrixPlan

func (t *translator) matrixPlan() *matrixPlan {
	in := t.in
	form := matrixForm{
		Matrix: in.Matrix, generation: t.target.Generation, lanes: t.Lanes, a: in.Src[0].Type, b: in.Src[1].Type, d: in.Dst.Type,
		sparse: in.Op == isa.VSmfmac || in.Op == isa.VSwmmac, flushes: t.target.FlushesHalfProducts && elementBits(in.Src[0].Type) == 16,
	}
	if form.sparse { // these only choose the indices
		form.CBSZ, form.ABID = 0, 0
	}
	plan, known := matrixPlans.Load(form)
	if !known {
		plan, _ = matrixPlans.LoadOrStore(form, newMatrixPlan(form, in))
	}
	return plan.(*matrixPlan)
}

// kept returns the length of a row of A, or of a column of B.
func (f *matrixForm) kept(operand int) int {
	if f.sparse && operand == 0 {
		return int(f.K) / 2
	}
	return int(f.K)
}

// pairsIntegers reports whether a panel's row has an item from each half of a register.
func (f *matrixForm) pairsIntegers() bool { return f.d == isa.I32 && !f.sparse }

// matrixLayout is interp.Inst.MatrixPlace of every element, which outlasts the instruction's program.
type matrixLayout [3][]struct{ lane, item uint8 }

func newMatrixLayout(form *matrixForm, in *interp.Inst) *matrixLayout {
	l := new(matrixLayout)
	for operand, length := range [...]int{form.kept(0), form.kept(1), int(form.N)} {
		for element := range int(form.Blocks) * int(form.M) * length {
			lane, item := in.MatrixPlace(operand, element)
			l[operand] = append(l[operand], struct{ lane, item uint8 }{uint8(lane), uint8(item)})
		}
	}
	return l
}

func (l *matrixLayout) place(operand, element int) (lane, item int) {
	return int(l[operand][element].lane), int(l[operand][element].item)
}

func newMatrixPlan(form matrixForm, in *interp.Inst) *matrixPlan {
	layout := newMatrixLayout(&form, in)
	p := &matrixPlan{matrixForm: form, Tiling: &ir.Tiling{Lanes: form.lanes, Flushes: form.flushes}, idle: math.MaxUint64}
	// Sums of the products of normal halves are never denormal.
	p.Risky = form.flushes && form.a == isa.BF16
	p.Arithmetic = map[isa.Type]ir.Arithmetic{isa.F64: ir.Doubles, isa.I32: ir.Pairs}[form.d]
	for operand := range p.items {
		for element := range layout[operand] {
			lane, item := layout.place(operand, element)
			for ; p.items[operand] <= item; p.items[operand]++ {
				p.depths[operand] = append(p.depths[operand], [interp.MaxLanes]int{})
			}
			p.depths[operand][item][lane] = element % form.kept(operand)
			p.idle &^= 1 << lane
		}
	}
	if form.sparse {
		p.Sparse = int32(p.items[0] * frame.RowBytes)
	}
	held, steps := p.findSums(layout), p.steps(layout)
	m, n := int(form.M), int(form.N)
	p.Factors = func(step, sum, lane int) (left, right int32) {
		element, i := held[sum][lane], steps[step]
		k := i
		if form.sparse { // the first of the four from which its index picks
			k = i / 2 * 4
		}
		return p.offset(layout.place(0, element/n*form.kept(0)+i)), p.offset(layout.place(1, (element/(m*n)*n+element%n)*int(form.K)+k))
	}
	p.splitIntoTerms(len(steps))
	return p
}

// findSums returns the element of the result that each sum holds in each lane.
func (p *matrixPlan) findSums(layout *matrixLayout) [][interp.MaxLanes]int {
	elements := int(p.Blocks) * int(p.M) * int(p.N)
	for element := range elements {
		if _, item := layout.place(2, element); !slices.Contains(p.sumItems, item) {
			p.sumItems = append(p.sumItems, item)
		}
	}
	slices.Sort(p.sumItems)
	p.Sums = len(p.sumItems)
	held := make([][interp.MaxLanes]int, p.Sums)
	for element := range elements {
		lane, item := layout.place(2, element)
		held[slices.Index(p.sumItems, item)][lane] = element
	}
	return held
}

// steps returns the elements of a row of A that each step multiplies, or of a pair the first.
func (p *matrixPlan) steps(layout *matrixLayout) (steps []int) {
	inHalf := 16 / int(elementBits(p.a))
	for i := range p.kept(0) {
		if _, item := layout.place(0, i); !p.pairsIntegers() || item/inHalf%2 == 0 {
			steps = append(steps, i)
		}
	}
	return steps
}

// offset returns where an item of a lane is in its panel.
func (p *matrixPlan) offset(lane, item int) int32 {
	switch {
	case p.Arithmetic == ir.Doubles:
		half, at := ir.RecordPlace(lane, 2)
		item, lane = 2*item+half, at
	case p.pairsIntegers():
		inHalf := 16 / int(elementBits(p.a))
		item = item/(2*inHalf)*inHalf + item%inHalf
	}
	return int32(item*frame.RowBytes + 4*lane)
}

// splitIntoTerms keeps a routine's loop small enough for the host's cache of decoded instructions.
func (p *matrixPlan) splitIntoTerms(steps int) {
	const mostProducts = 4096 // in a term
	p.Depth = min(steps, mostProducts/(p.Sums*p.Lanes))
	if !p.findTerms(steps) {
		p.Depth, p.Terms = steps, [][2]int32{{}}
	}
}

// findTerms reports whether every run of Depth steps is the first one, moved as a whole.
func (p *matrixPlan) findTerms(steps int) bool {
	for step := range steps {
		for i := range p.Sums * p.Lanes {
			left, right := p.Factors(step, i/p.Lanes, i%p.Lanes)
			firstLeft, firstRight := p.Factors(step%p.Depth, i/p.Lanes, i%p.Lanes)
			moved := [2]int32{left - firstLeft, right - firstRight}
			if len(p.Terms) == step/p.Depth {
				p.Terms = append(p.Terms, moved)
			}
			if p.Terms[step/p.Depth] != moved {
				return false
			}
		}
	}
	return true
}
