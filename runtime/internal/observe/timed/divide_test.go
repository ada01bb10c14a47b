package timed

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// FuzzDivide holds that two spans divide any grid without gap or overlap.
func FuzzDivide(f *testing.F) {
	f.Add(uint64(8), device.AllNumbers.End, uint64(3), uint64(4), uint64(20))
	f.Add(uint64(0), uint64(8), uint64(4), uint64(10), uint64(9))
	f.Add(uint64(8), uint64(9), uint64(3), uint64(4), uint64(7))
	f.Fuzz(func(t *testing.T, firstA, endA, firstB, endB, groups uint64) {
		a, b := device.Span{First: firstA, End: endA}, device.Span{First: firstB, End: endB}
		next := uint64(0)
		for _, p := range divide(groups, []device.Span{a, b}) {
			require.True(t, p.First == next && p.Span.End > next, "%+v does not follow %d", p.Span, next)
			for _, group := range []uint64{p.First, p.Span.End - 1} {
				require.Equal(t, a.Holds(group) || b.Holds(group), p.detailed)
			}
			next = p.Span.End
		}
		assert.Equal(t, groups, next)
	})
}
