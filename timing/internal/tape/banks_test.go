package tape

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
)

func TestBankCyclesAgreeWithCountingAddresses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var b banks
	for range 5000 {
		count, size, atomic := 16<<random.IntN(3), 4<<random.IntN(3), random.IntN(4) == 0
		access := interp.Access{Bytes: size, LDS: ^uint64(0)}
		if random.IntN(3) == 0 {
			access.LDS = random.Uint64()
		}
		start, span := random.IntN(1024), 1<<random.IntN(12)
		for lane := range access.Addr {
			access.Addr[lane] = uint64((start + random.IntN(span)) * size)
		}

		var want uint64
		for first, columns := 0, 4*count/size; first < interp.MaxLanes; first += columns {
			seen, depth, deepest := map[uint64]bool{}, map[uint64]uint64{}, uint64(0)
			for lane := first; lane < first+columns; lane++ {
				if word := access.Addr[lane] / uint64(size); access.LDS>>lane&1 != 0 && (atomic || !seen[word]) {
					seen[word] = true
					depth[word%uint64(columns)]++
					deepest = max(deepest, depth[word%uint64(columns)])
				}
			}
			want += deepest
		}
		got, _ := b.cycles(&access, count, atomic)
		require.Equal(t, want, got, "%d banks, atomic %v: %+v", count, atomic, access)
	}
}
