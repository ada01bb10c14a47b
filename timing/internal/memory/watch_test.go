package memory

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/timing/policy"
)

func TestOneWatchedLineStandsForLinesInOtherPlaces(t *testing.T) {
	var again, others float64
	one, many := tally{counts: make([]uint16, 16)}, tally{counts: make([]uint16, 16)}
	for line := range uint32(1000) {
		again, others = one.add(5, 3), many.add(line, 3)
	}
	assert.InDelta(t, 1.0/Thinning, again, 0.01)
	assert.InDelta(t, 1, others, 0.01)
}

func TestAGhostKnowsTheLinesThatOnlyJustDidNotFit(t *testing.T) {
	const lines = 1024
	for cycle, want := range map[uint32]float64{lines * 9 / 8: 1, 2 * lines: 0} {
		c := newCache(lines, 16, policy.LRU, indexing{})
		g, nearlyKept := newGhost(&c), 0.0
		for i := range 3 * cycle {
			if _, hit := c.touch(1+i%cycle, 0); !hit && g.miss(&c, 1+i%cycle) && i >= 2*cycle {
				nearlyKept++
			}
		}
		assert.InDelta(t, want, nearlyKept/float64(cycle), 0.15, "of %d lines", cycle)
	}
}
