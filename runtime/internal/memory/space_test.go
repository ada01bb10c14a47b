package memory

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
)

func newSpace(t *testing.T) *Space {
	t.Helper()
	s, err := NewSpace(false, false)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func TestAllocationsAreZeroedGuardedAndReclaimed(t *testing.T) {
	s, random := newSpace(t), rand.New(rand.NewPCG(1, 2))
	var live []uint64
	for range 500 {
		if len(live) > 0 && random.IntN(5) < 2 {
			at := random.IntN(len(live))
			_, err := s.Free(live[at])
			require.NoError(t, err)
			_, mapped := s.Table.Find(live[at])
			require.False(t, mapped)
			live = slices.Delete(live, at, at+1)
			continue
		}
		size := 1 + random.Uint64N(1<<random.IntN(23))
		addr, err := s.Alloc(size, nil)
		require.NoError(t, err)
		live = append(live, addr)
		for _, offset := range []uint64{0, size / 2, size - 1} {
			require.Zero(t, interp.HostBytes(addr, size)[offset])
		}
		interp.HostBytes(addr, size)[0], interp.HostBytes(addr, size)[size-1] = 1, 1
	}
	for _, a := range s.Allocations() {
		r, _ := s.Table.Find(a.Addr)
		require.Equal(t, interp.Range{Start: a.Addr, End: a.Addr + (a.Size+4095)/4096*4096}, r)
		_, touching := s.Table.Find(r.End)
		require.False(t, touching)
	}
	for _, addr := range live {
		_, err := s.Free(addr)
		require.NoError(t, err)
	}
	assert.Equal(t, []interp.Range{s.small.bounds}, s.small.free)
	assert.Equal(t, []interp.Range{s.large.bounds}, s.large.free)
	assert.Equal(t, s.limit, s.Available())

	_, err := s.Free(live[0])
	require.ErrorIs(t, err, ErrNotAllocated)
	_, err = s.Alloc(1<<63, nil)
	require.ErrorIs(t, err, ErrOutOfMemory)
}

func TestLoansOverlap(t *testing.T) {
	s := newSpace(t)
	find := func(addr uint64) interp.Range {
		r, _ := s.Table.Find(addr)
		return r
	}
	s.MapHost(1000, 100)
	s.MapHost(1050, 100)
	s.MapHost(1000, 100)
	assert.Equal(t, interp.Range{Start: 1000, End: 1150}, find(1149))
	assert.Zero(t, find(1150))

	epoch := s.Table.Epoch()
	require.NoError(t, s.UnmapHost(1000, 100))
	assert.NotEqual(t, epoch, s.Table.Epoch())
	assert.Equal(t, interp.Range{Start: 1000, End: 1150}, find(1000))
	require.NoError(t, s.UnmapHost(1000, 100))
	assert.Zero(t, find(1049))
	assert.Equal(t, interp.Range{Start: 1050, End: 1150}, find(1050))
	require.ErrorIs(t, s.UnmapHost(1000, 100), ErrNotAllocated)
}
