package access

import (
	"slices"

	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// A store ends the pass of the loads before it, unless they are known to touch other bytes. Near one
// pointer their offsets say so. Between two, it takes a guard.

// region is the accesses of a segment that share a pointer.
type region struct {
	ir.Region
	check
	pc            uint64 // of the first
	span          frame.Span
	loads, stores int
}

// extent returns what a pattern near a base may touch.
func (p *Planner) extent(at check, t *pattern, load bool) *ir.Extent {
	e := new(ir.Extent)
	if at.space == ir.Global {
		e.Waits = p.Waits
	}
	for slice := range slices.Chunk(t.offsets[:p.b.Lanes], p.b.Host.Width) {
		span := frame.Span{Min: t.displacement + int64(slices.Min(slice)), Max: t.displacement + int64(slices.Max(slice)) + t.laneBytes()}
		if e.Slices = append(e.Slices, span); len(e.Slices) == 1 {
			e.Whole = span
		}
		e.Whole = e.Whole.Join(span)
	}
	i := slices.IndexFunc(p.regions, func(r *region) bool { return r.check == at })
	if i < 0 {
		i, p.regions = len(p.regions), append(p.regions, &region{check: at, pc: p.b.PC, span: e.Whole})
	}
	r := p.regions[i]
	if r.span, e.Region = r.span.Join(e.Whole), &r.Region; load {
		r.loads++
	} else {
		r.stores++
	}
	return e
}

// Separate guards that what a segment writes to LDS lies apart from the rest of what it touches there, if it
// did. That pays where one tile is filled while another is read.
func (p *Planner) Separate() {
	const fewestLoads, mostRegions = 8, 8
	regions := slices.DeleteFunc(p.regions, func(r *region) bool { return r.space != ir.LDS })
	loads := 0
	for _, r := range regions {
		loads += r.loads
	}
	if p.regions = nil; loads < fewestLoads || len(regions) > mostRegions {
		return
	}
	for i, x := range regions {
		for _, y := range regions[:i] {
			if x.stores+y.stores > 0 && p.guardApart(x, y) {
				x.Apart, y.Apart = append(x.Apart, &y.Region), append(y.Apart, &x.Region)
			}
		}
	}
}

// guardApart relies on both lying within LDS, so that nothing wraps.
func (p *Planner) guardApart(x, y *region) bool {
	b, sizes := p.b, x.span.Max-x.span.Min+y.span.Max-y.span.Min
	// They overlap just if x's last byte is from 0 to sizes-2 past y's first.
	past := b.DoInt(ir.Add, b.Do(ir.Sub, x.base, y.base), uint64(x.span.Max-1-y.span.Min))
	apart, a := b.TestInt(ir.GtU, past, uint64(sizes-2)), Assumption{x.pc, hash(y.pc, 1)}
	if !p.Assume(a, apart.Seen, 2) || apart.Seen == 0 || p.Values(a) > 1 {
		return false
	}
	b.Guard(apart)
	return true
}
