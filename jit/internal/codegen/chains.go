package codegen

import (
	"slices"

	"github.com/wavejit/wavejit/jit/internal/ir"
)

// A GPU has registers for a whole tile of sums, and adds one product to each in turn. In that order a host
// would load and store a sum for every multiply-add. So the chains of multiply-adds are put off, and
// then finished a block at a time, in the manner of a matrix product.

// chain is multiply-adds of which each is the addend of the next, and has no other use.
type chain []*ir.Node

// chainBlocker reorders the nodes of a segment.
type chainBlocker struct {
	size    int // of a block
	out     []*ir.Node
	pending []chain // whole, but not yet in out
	results map[*ir.Node]bool
}

// blockChains returns the nodes in a better order if more chains are under way at once than fit in registers.
func (s *scheduler) blockChains(nodes []*ir.Node) []*ir.Node {
	continued, most, open := map[*ir.Node]bool{}, 0, 0
	for _, n := range nodes {
		if n.Op == ir.FMA && n.Args[2].Op == ir.FMA && s.uses[n.Args[2].ID] == 1 {
			continued[n.Args[2]] = true
		}
	}
	for _, n := range nodes {
		switch follows := n.Op == ir.FMA && continued[n.Args[2]]; {
		case continued[n] && !follows:
			open++
		case !continued[n] && follows:
			open--
		}
		most = max(most, open)
	}
	if most <= s.backend.Vectors {
		return nodes
	}
	// The other registers are for the factors of one row and one column of the block.
	b := chainBlocker{size: s.backend.Vectors * 7 / 10, results: map[*ir.Node]bool{}}
	for _, n := range nodes {
		if slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return b.results[arg] }) || n.Op == ir.PutWaveRow {
			b.flush()
		}
		switch {
		case continued[n]:
		case n.Op == ir.FMA && continued[n.Args[2]]:
			c := chain{n}
			for continued[c[0].Args[2]] {
				c = slices.Insert(c, 0, c[0].Args[2])
			}
			b.pending, b.results[n] = append(b.pending, c), true
		default:
			b.out = append(b.out, n)
		}
	}
	b.flush()
	return b.out
}

func (b *chainBlocker) flush() {
	for len(b.pending) > 0 {
		block := b.takeBlock()
		// Chains end together, since it is their last factors that the block was chosen by.
		for left := len(slices.MaxFunc(block, func(x, y chain) int { return len(x) - len(y) })); left > 0; left-- {
			for _, c := range block {
				if left <= len(c) {
					b.out = append(b.out, c[len(c)-left])
				}
			}
		}
	}
	clear(b.results)
}

// takeBlock takes chains that have few factors between them. It grows the block by the factor that
// brings the most chains with it.
func (b *chainBlocker) takeBlock() (block []chain) {
	const window = 128 // bounds the search
	factors := func(c chain) []*ir.Node { return c[len(c)-1].Args[:2] }
	held := map[*ir.Node]bool{}
	for len(block) < b.size && len(b.pending) > 0 {
		best, gains := 0, map[*ir.Node]int{}
		bestGain := 0
		for i, c := range b.pending[:min(len(b.pending), window)] {
			x, y := factors(c)[0], factors(c)[1]
			if held[y] {
				x, y = y, x
			}
			if held[y] {
				best = i
				break
			}
			if held[x] {
				if gains[y]++; gains[y] > bestGain {
					best, bestGain = i, gains[y]
				}
			}
		}
		c := b.pending[best]
		held[factors(c)[0]], held[factors(c)[1]] = true, true
		block, b.pending = append(block, c), slices.Delete(b.pending, best, best+1)
	}
	return block
}
