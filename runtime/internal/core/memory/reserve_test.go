package memory

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
)

func TestExposedPiecesJoinAndPart(t *testing.T) {
	const pieces = 24
	s, random, page := newSpace(t, false), rand.New(rand.NewPCG(3, 4)), uint64(os.Getpagesize())
	reserved, err := s.Reserve(pieces*page, 1<<30, 0)
	require.NoError(t, err)
	require.Zero(t, reserved.Start%(1<<30))
	piece := func(i int) interp.Range {
		return interp.Range{Start: reserved.Start + uint64(i)*page, End: reserved.Start + uint64(i+1)*page}
	}
	var owners [pieces]any
	for range 1000 {
		if i := random.IntN(pieces); owners[i] == nil || random.IntN(4) == 0 {
			owners[i] = []string{"one", "one", "other"}[random.IntN(3)]
			s.Expose(piece(i), owners[i])
		} else if random.IntN(3) == 0 {
			owners[i] = nil
			s.Withdraw(piece(i))
		}
		for first := 0; first < pieces; {
			last := first
			for last+1 < pieces && owners[last+1] == owners[first] {
				last++
			}
			var want interp.Range
			if owners[first] != nil {
				want = interp.Range{Start: piece(first).Start, End: piece(last).End}
			}
			for i := first; i <= last; i++ {
				found, _ := s.Table.Find(piece(i).Start)
				a, _ := s.Lookup(piece(i).Start)
				require.True(t, found == want && a.Addr == want.Start && a.Addr+a.Size == want.End && a.Owner == owners[i])
			}
			first = last + 1
		}
	}

	// A replay makes them again, though they touch.
	exposed := s.Allocations()
	for i, owner := range owners {
		if owner != nil {
			s.Withdraw(piece(i))
		}
	}
	s.Unreserve(reserved)
	for _, a := range exposed {
		require.NoError(t, s.AllocAt(a.Addr, a.Size, false, a.Owner))
	}
	require.Equal(t, exposed, s.Allocations())
}
