package tape

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

func testWriter() *Writer {
	gpu := &spec.GPU{}
	gpu.L1.Line, gpu.L1.Sector, gpu.L1.BytesPerCycle, gpu.LDS.Banks = 128, 32, 64, 32
	return &Writer{Code: NewCode(cost.Table{GPU: gpu}), shapes: new(shapes)}
}

func randomAccess(random *rand.Rand) *interp.Access {
	access := &interp.Access{Bytes: 1 << random.IntN(5), Global: ^uint64(0)}
	if random.IntN(2) == 0 {
		access.Global = random.Uint64()
	}
	span := 1 << random.IntN(24)
	for lane := range access.Addr {
		access.Addr[lane] = 1<<32 + uint64(random.IntN(span))
	}
	return access
}

func TestCoalescingGivesEachLineOnceInOrder(t *testing.T) {
	random, w := rand.New(rand.NewPCG(3, 4)), testWriter()
	for range 3000 {
		access := randomAccess(random)
		var want []uint64
		for lane, addr := range access.Addr {
			for k := range uint64(access.Bytes) {
				if line := (addr + k) / 128 * 128; access.Global>>lane&1 != 0 && !slices.Contains(want, line) {
					want = append(want, line)
				}
			}
		}
		require.Equal(t, want, w.coalesce(nil, access, interp.Range{}))
	}
}

func TestAMovedShapeIsWhatWorkingItOutWouldGive(t *testing.T) {
	random, w := rand.New(rand.NewPCG(5, 6)), testWriter()
	for site := range int32(500) {
		op, access := &Op{Inst: new(interp.Inst), Site: site}, randomAccess(random)
		if op.Atomic = random.IntN(4) == 0; random.IntN(2) == 0 {
			access.Global, access.LDS = 0, access.Global
		}
		for range 12 {
			shift := uint64(random.IntN(4) << random.IntN(12))
			for lane := range access.Addr {
				access.Addr[lane] += shift
			}
			if random.IntN(4) == 0 {
				access.Addr[random.IntN(interp.MaxLanes)] += 128
			}
			require.Equal(t, w.appendAccess(nil, op, access, interp.Range{}), w.appendCompared(nil, op, access, interp.Range{}))
		}
	}
}
