package cost_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

// The cycles follow from the operations that ROCm's page on the MI300 gives for a compute unit,
// which has four matrix cores.
func TestEachMatrixRatePricesItsOwnType(t *testing.T) {
	target, err := isa.LookupTarget("gfx942")
	require.NoError(t, err)
	for _, c := range []struct {
		input  isa.Type
		shape  isa.Matrix
		halved string
		cycles int32
	}{
		{isa.F64, isa.Matrix{M: 16, N: 16, K: 4, Blocks: 1}, "matrix.f64_ops=128", 32},
		{isa.F32, isa.Matrix{M: 32, N: 32, K: 1, Blocks: 2}, "matrix.f32_ops=128", 64},
		{isa.F16, isa.Matrix{M: 32, N: 32, K: 8, Blocks: 1}, "matrix.f16_ops=1024", 32},
		{isa.BF16, isa.Matrix{M: 16, N: 16, K: 16, Blocks: 1}, "matrix.bf16_ops=1024", 16},
		{isa.I8, isa.Matrix{M: 16, N: 16, K: 32, Blocks: 1}, "matrix.bits8_ops=2048", 16},
		{isa.FP4, isa.Matrix{M: 16, N: 16, K: 128, Blocks: 1}, "matrix.bits4_ops=2048", 64},
	} {
		in := &interp.Inst{Inst: isa.Inst{Op: isa.VMfma, Matrix: c.shape, Src: [5]isa.Operand{{Type: c.input}, {Type: c.input}}}}
		cycles := func(overrides ...string) int32 {
			gpu, err := spec.Load("mi300a", overrides...)
			require.NoError(t, err)
			return cost.Table{GPU: gpu, Program: interp.NewProgram(target, 64, interp.Range{})}.Of(in).Cycles
		}
		assert.Equal(t, []int32{c.cycles, 2 * c.cycles}, []int32{cycles(), cycles(c.halved)}, c.halved)
	}
}
