package policy

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLRUAndFIFOAgreeWithAList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{LRU, "fifo"} {
		for _, ways := range []int{1, 2, 3, 16, 256} {
			p, oldestFirst := Replacements.Find(name)(Cache{Sets: 2, Ways: ways}), random.Perm(ways)
			for _, way := range oldestFirst {
				p.Fill(1, way, 0)
			}
			for range 2000 {
				require.Equal(t, oldestFirst[0], p.Victim(1), "%s with %d ways", name, ways)
				at, hit := random.IntN(ways), random.IntN(2) == 0
				way := oldestFirst[at]
				if hit {
					p.Hit(1, way)
				} else {
					p.Fill(1, way, 0)
				}
				if !hit || name == LRU {
					oldestFirst = append(slices.Delete(oldestFirst, at, at+1), way)
				}
			}
		}
	}
}

func TestRandomTakesEveryWayAlike(t *testing.T) {
	p, counts := Replacements.Find("Random")(Cache{Sets: 1, Ways: 6}), make([]float64, 6)
	for range 6000 {
		counts[p.Victim(0)]++
	}
	assert.InEpsilonSlice(t, slices.Repeat([]float64{1000}, 6), counts, 0.1)
}

func TestStrideFollowsEachComputeUnit(t *testing.T) {
	p := Prefetchers.Find("stride")()
	var fetched []uint64
	for i := range uint64(3) {
		fetched = p.Read(fetched, Read{Line: 1000 + 7*i, ComputeUnit: 0})
		fetched = p.Read(fetched, Read{Line: 5000 - 2*i, ComputeUnit: 1})
	}
	assert.Equal(t, []uint64{1014 + 4*7, 4996 - 4*2}, fetched)
}

func TestANameIsRegisteredOnce(t *testing.T) {
	assert.PanicsWithValue(t, `the policy "lru" is registered twice`, func() { Replacements.Register("LRU", nil) })
}
