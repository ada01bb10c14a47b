package access

import "github.com/wavejit/wavejit/jit/internal/ir"

// Decide returns a scalar equal to n in which every compare of indices has been replaced, behind
// guards, by its result. What depends on data stays late.
func (p *Planner) Decide(n *ir.Node) *ir.Node { return p.decide(n, 0) }

// DecideAll is Decide for a range check, of which it assumes only that every lane passes. Where an
// edge lies changes from one access to the next.
func (p *Planner) DecideAll(n *ir.Node) *ir.Node {
	if c := n.Compared; c != nil && n.Late && p.history != nil {
		x, y := p.shapeOf(c.X, 0), p.shapeOf(c.Y, 0)
		if x == nil || y == nil || !p.always(new(premises), c.Cond, x, y) {
			p.Declined++
			return n
		}
	}
	return p.Decide(n)
}

// maxDecideDepth keeps the search through shared operands from growing exponentially.
const maxDecideDepth = 8

func (p *Planner) decide(n *ir.Node, depth int) *ir.Node {
	switch {
	case !n.Late || p.history == nil || depth > maxDecideDepth:
		return n
	case n.Forward != nil:
		return n.Forward
	case n.Op == ir.Ballot:
		var why premises
		if n.Forward = p.decideLanes(n, &why, 0); n.Forward == nil {
			p.Declined++
			return n
		}
		p.establish(why)
		return n.Forward
	case n.Op.Bitwise():
		return p.b.Do(n.Op, p.decide(n.Args[0], depth+1), p.decide(n.Args[1], depth+1))
	case n.Op == ir.Cmp:
		return p.b.Test(n.Cond, p.decide(n.Args[0], depth+1), p.decide(n.Args[1], depth+1))
	default:
		return n
	}
}

// decideLanes returns a set of lanes as an early scalar, or nil.
func (p *Planner) decideLanes(n *ir.Node, why *premises, depth int) *ir.Node {
	switch {
	case !n.Late:
		return n
	case n.Forward != nil:
		return n.Forward
	case n.Compared != nil:
		return p.decideCompare(n, why, depth)
	case !n.Op.Bitwise() || depth >= maxShapeDepth:
		return nil
	}
	depth += maxShapeDepth / maxDecideDepth
	x := p.decideLanes(n.Args[0], why, depth)
	if x == nil {
		return nil
	}
	y := p.decideLanes(n.Args[1], why, depth)
	if y == nil {
		return nil
	}
	return p.b.Do(n.Op, x, y)
}

func (p *Planner) decideCompare(n *ir.Node, why *premises, depth int) *ir.Node {
	c := n.Compared.Cond
	x := p.shapeOf(n.Compared.X, depth)
	if x == nil {
		return nil
	}
	y := p.shapeOf(n.Compared.Y, depth)
	if y == nil || x.costly() || y.costly() { // a vector compare is cheap
		return nil
	}
	why.shapes = append(why.shapes, x, y)
	if x.span == 0 && y.span == 0 {
		return p.b.Compare(c, x.base, y.base)
	}
	var seen uint64
	for lane := range p.b.Lanes {
		if ones := x.base.Ones(); c.Holds(x.base.Width(), (x.base.Seen+x.offsets[lane])&ones, (y.base.Seen+y.offsets[lane])&ones) {
			seen |= 1 << lane
		}
	}
	result, outcome := p.b.LaneBits(seen), seen
	if seen == 0 {
		c = c.Not()
	}
	var bounds premises
	if seen != 0 && !result.Full() || !p.always(&bounds, c, x, y) {
		// The lanes disagree, as at an edge: assume this very edge.
		bounds = premises{guards: []*ir.Node{p.b.TestInt(ir.Eq, x.base, x.base.Seen), p.b.TestInt(ir.Eq, y.base, y.base.Seen)}}
		outcome = hash(hash(1, x.base.Seen), y.base.Seen)
	}
	if !p.Assume(Assumption{n.PC, uint64(ir.Ballot)}, outcome, compareValues) {
		return nil
	}
	why.guards = append(why.guards, bounds.guards...)
	return result
}

// always requires that the relation hold between every lane of x and every lane of y.
func (p *Planner) always(why *premises, c ir.Cond, x, y *shape) bool {
	b := p.b
	switch c {
	case ir.Eq:
		return false
	case ir.Ne:
		gap := b.Do(ir.Sub, b.DoInt(ir.Add, y.base, y.span), x.base)
		return why.require(b.TestInt(ir.GtU, gap, x.span+y.span))
	case ir.GeS, ir.GtS, ir.GeU, ir.GtU:
		c, x, y = c.Swapped(), y, x
	default:
	}
	return p.ordered(why, x, c.Signed()) && p.ordered(why, y, c.Signed()) &&
		why.require(b.Test(c, b.DoInt(ir.Add, x.base, x.span), y.base))
}
