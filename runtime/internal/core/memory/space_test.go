package memory

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
)

func newSpace(tb testing.TB, exact bool) *Space {
	s, err := NewSpace(exact, false)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, s.Close()) })
	return s
}

func TestAllocationsAndTheirSlackNeverMeet(t *testing.T) {
	s, random := newSpace(t, false), rand.New(rand.NewPCG(1, 2))
	var live []uint64
	for range 5000 {
		if i := random.IntN(2*len(live) + 1); i < len(live) && random.IntN(3) > 0 {
			_, err := s.Free(live[i])
			require.NoError(t, err)
			live = slices.Delete(live, i, i+1)
			continue
		}
		alloc := []func(uint64, any) (uint64, error){s.Alloc, s.AllocPadded}[random.IntN(2)]
		addr, err := alloc(1+random.Uint64N(1<<random.IntN(23)), t)
		require.NoError(t, err)
		live = append(live, addr)
	}
	var end uint64
	for _, a := range s.Allocations() {
		require.Greater(t, a.Addr, end)
		if end = a.Addr + a.Size; a.Padded {
			_, accessible := s.Table.Find(end)
			require.True(t, !accessible && s.inSlack(end) && !s.inSlack(end-1))
			end += 2 << 20
			owner, _ := s.Overrun(end - 1)
			require.Equal(t, a, owner)
		}
		require.False(t, s.inSlack(end))
	}
}

func TestSlackIsZeroedForItsNextOwner(t *testing.T) {
	s := newSpace(t, false)
	for range 2 {
		addr, err := s.AllocPadded(100, t)
		require.NoError(t, err)
		last := interp.HostBytes(addr+100+SlackSize-1, 1)
		assert.Zero(t, last[0])
		last[0] = 1
		_, err = s.Free(addr)
		require.NoError(t, err)
	}
}

func TestBuffersOutlastTheAddressesForSlack(t *testing.T) {
	s := newSpace(t, false)
	s.padded = newRegion(s.padded.bounds.Start, 3<<20, s.padded.unit)
	for _, padded := range []bool{true, false} {
		addr, err := s.AllocPadded(1, t)
		require.NoError(t, err)
		assert.Equal(t, padded, s.inSlack(addr+1<<20))
	}
}

func TestLoansAreCountedByteByByte(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var (
		l     loans
		live  []interp.Range
		depth [100]int
	)
	for range 3000 {
		start, by := 1+random.Uint64N(80), 1
		r := interp.Range{Start: start, End: start + random.Uint64N(15)}
		if i := random.IntN(12); i < len(live) {
			r, by = live[i], -1
			live = slices.Delete(live, i, i+1)
			require.True(t, l.remove(r))
		} else {
			live = append(live, r)
			l.add(r)
		}
		for addr := r.Start; addr < r.End; addr++ {
			depth[addr] += by
		}
		for addr, n := range depth {
			around, lent := l.union.holding(uint64(addr))
			require.Equal(t, n > 0, lent)
			require.Zero(t, depth[around.End], "the ranges are as long as they can be")
		}
	}
}

// BenchmarkAllocations gives the cost of one among 200,000 as a multiple of that among 20,000, when
// they leave holes that later ones do not fit.
func BenchmarkAllocations(b *testing.B) {
	each := func(n int) float64 {
		s, began := newSpace(b, false), b.Elapsed()
		addresses := make([]uint64, n)
		for i := range addresses {
			addresses[i], _ = s.AllocPadded(256, b)
		}
		for i := 0; i < n; i += 2 {
			_, _ = s.Free(addresses[i])
			_, err := s.AllocPadded(8192, b)
			require.NoError(b, err)
		}
		return float64(b.Elapsed()-began) / float64(n)
	}
	for b.Loop() {
		b.ReportMetric(each(200_000)/each(20_000), "ratio")
	}
}
