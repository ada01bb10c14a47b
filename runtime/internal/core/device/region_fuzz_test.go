package device

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// FuzzRegion holds that a region is refused in one line, or has a workgroup and its own kernel.
func FuzzRegion(f *testing.F) {
	f.Add("kernel=sgemm<*, 4>,dispatch=2-5,groups=8-", "Groups = 3")
	f.Add("groups=0-7", "kernel=[a-c]?,groups=4-9")
	f.Add("groups=8", "groups=3")
	f.Fuzz(func(t *testing.T, first, second string) {
		regions, err := parseRegions([]string{first, second})
		if err != nil {
			require.ErrorIs(t, err, ErrInvalid)
			assert.NotContains(t, err.Error(), "\n")
			return
		}
		assert.True(t, regions[0].matchesKernel([]string{regions[0].kernel}))
		assert.True(t, regions[1].groups.Holds(regions[1].groups.First))
	})
}
