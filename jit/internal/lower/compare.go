package lower

import (
	"math"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

const ordered = isa.Less | isa.Equal | isa.Greater

// relation returns an integer compare's relation. It is constant if c has none of the three
// relations or all of them.
func relation(c isa.Cond, signed bool) (r ir.Cond, constant bool) {
	relations := [ordered + 1][2]ir.Cond{
		isa.Less: {ir.LtU, ir.LtS}, isa.Equal: {ir.Eq, ir.Eq}, isa.Greater: {ir.GtU, ir.GtS},
		isa.Less | isa.Equal: {ir.LeU, ir.LeS}, isa.Less | isa.Greater: {ir.Ne, ir.Ne}, isa.Greater | isa.Equal: {ir.GeU, ir.GeS},
	}[c&ordered]
	if r = relations[0]; signed {
		r = relations[1]
	}
	return r, c&ordered == 0 || c&ordered == ordered
}

func compare(o *operation, a, b node) node {
	in := o.inst
	switch r, constant := relation(in.Cond, signedType(in.Src[0].Type)); {
	case isFloat(in.Src[0].Type):
		o.mask = o.FCompare(in.Cond, a, b)
	case constant:
		o.mask = o.LaneBits(-uint64(in.Cond & isa.Less))
	default:
		o.mask = o.Compare(r, a, b)
	}
	return nil
}

// compareClass folds to a compare or two for the constant masks that compilers use.
func compareClass(o *operation, a, classes, _ node) node {
	classes = o.likelyConstant(classes)
	minNormal := formatOf(a).minNormal()
	if o.inst.Src[0].Type == isa.F16 {
		minNormal = 0x1p-14
	}
	negative := o.CompareInt(ir.LtS, o.top(a), 0)
	// wanted gives the lanes that ask for their class, which is one of two by the lanes of choice.
	wanted := func(choice node, yes, no uint64) node {
		if classes.Op == ir.Const && classes.Imm>>yes&1 == classes.Imm>>no&1 {
			return o.LaneBits(-(classes.Imm >> yes & 1))
		}
		return o.CompareInt(ir.Ne, o.Do(ir.And, classes, o.Blend(choice, o.Int(1<<yes), o.Int(1<<no))), 0)
	}
	zero, tiny, finite := o.magnitude(isa.Equal, a, 0), o.magnitude(isa.Less, a, minNormal), o.finite(a)
	o.mask = o.Do(ir.And, o.isNaN(a), wanted(o.signaling(a), 0, 1))
	for rank, lanes := range [...]node{zero, o.AndNot(tiny, zero), o.AndNot(finite, tiny), o.magnitude(isa.Equal, a, math.Inf(1))} {
		o.mask = o.Do(ir.Or, o.mask, o.Do(ir.And, lanes, wanted(negative, uint64(5-rank), uint64(6+rank))))
	}
	return nil
}

func init() {
	define(binary(compare), isa.VCmp)
	class := ordering(compareClass)
	class.spare = isa.ModeInputDenormals
	define(class, isa.VCmpClass)
}
