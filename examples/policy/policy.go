// Package policy is an example of an architect's own policy. Copy it into a module of yours, and build wavejit with
// it as docs/policies.md shows.
package policy

import (
	"slices"

	"github.com/wavejit/wavejit/timing/policy"
)

func init() {
	policy.Replacements.Register("bimodal", func(c policy.Cache) policy.Replacement {
		return &bimodal{ways: c.Ways, used: make([]uint64, c.Sets*c.Ways)}
	})
}

// bimodal is LRU in which most new lines enter as the oldest. A loop over more data than fits then keeps a part
// of it, where LRU keeps none. The idea is that of Qureshi and others, "Adaptive insertion policies for high
// performance caching" (ISCA 2007).
type bimodal struct {
	ways         int
	used         []uint64 // when each way of each set last was
	clock, fills uint64
}

// One new line in so many enters as the latest, so that the cache can follow a new working set.
const favoured = 32

func (b *bimodal) Hit(set, way int) {
	b.clock++
	b.used[set*b.ways+way] = b.clock
}

func (b *bimodal) Fill(set, way int, _ uint64) {
	b.used[set*b.ways+way] = 0
	if b.fills++; b.fills%favoured == 0 {
		b.Hit(set, way)
	}
}

func (b *bimodal) Victim(set int) int {
	used := b.used[set*b.ways:][:b.ways]
	return slices.Index(used, slices.Min(used))
}
