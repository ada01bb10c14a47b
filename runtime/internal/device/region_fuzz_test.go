package device

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// FuzzRegion holds that a region is refused in one line, or divides any grid without gap or overlap.
func FuzzRegion(f *testing.F) {
	f.Add("kernel=sgemm<*, 4>,dispatch=2-5,groups=8-", "Groups = 3", uint64(20))
	f.Add("groups=0-7", "kernel=[a-c]?,groups=4-9", uint64(9))
	f.Add("groups=8", "groups=3", uint64(7))
	f.Fuzz(func(t *testing.T, first, second string, groups uint64) {
		regions, err := parseRegions([]string{first, second})
		if err != nil {
			require.ErrorIs(t, err, ErrInvalid)
			assert.NotContains(t, err.Error(), "\n")
			return
		}
		a, b := regions[0].groups, regions[1].groups
		assert.True(t, regions[0].matchesKernel([]string{regions[0].kernel}))
		next := uint64(0)
		for _, p := range divide(groups, []span{a, b}) {
			require.True(t, p.first == next && p.end > next, "%+v does not follow %d", p, next)
			for _, group := range []uint64{p.first, p.end - 1} {
				require.Equal(t, a.holds(group) || b.holds(group), p.detailed)
			}
			next = p.end
		}
		assert.Equal(t, groups, next)
	})
}
