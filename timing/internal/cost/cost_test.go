package cost_test

import (
	"bytes"
	"debug/elf"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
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
		in := &interp.Inst{Inst: isa.Inst{Op: isa.VMfma, Matrix: c.shape, Src: [5]isa.Operand{{Type: c.input, Dwords: 2}, {Type: c.input}}}}
		cycles := func(overrides ...string) int32 {
			gpu, err := spec.Load("mi300a", overrides...)
			require.NoError(t, err)
			return cost.Table{GPU: gpu, Program: interp.NewProgram(target, 64, interp.Range{})}.Of(in).Cycles
		}
		assert.Equal(t, []int32{c.cycles, 2 * c.cycles}, []int32{cycles(), cycles(c.halved)}, c.halved)
	}
}

// The figures are those of AMD's matrix instruction calculator: the cycles of a product, and how many of them
// pass before a vector instruction can issue.
func TestProductsTakeTheirDocumentedCycles(t *testing.T) {
	for _, c := range []struct {
		gpu, text      string
		cycles, shares int
	}{
		{"mi100", "v_mfma_f32_32x32x4bf16 a[0:15], v0, v1, a[0:15]", 64, 8},
		{"mi100", "v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]", 32, 8},
		{"mi210", "v_mfma_f32_32x32x4bf16 a[0:15], v0, v1, a[0:15]", 64, 4},
		{"mi210", "v_mfma_f32_32x32x8bf16_1k a[0:15], v[0:1], v[2:3], a[0:15]", 64, 4},
		{"mi210", "v_mfma_i32_16x16x16i8 a[0:3], v0, v1, a[0:3]", 32, 4},
		{"mi210", "v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3]", 32, 4},
		{"mi210", "v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]", 16, 16},
		{"mi300x", "v_mfma_f32_16x16x4_f32 a[0:3], v0, v1, a[0:3]", 32, 32},
		{"mi300x", "v_mfma_f32_16x16x8_xf32 a[0:3], v[0:1], v[2:3], a[0:3]", 16, 4},
		{"mi300x", "v_mfma_f32_32x32x4_2b_f16 a[0:31], v[0:1], v[2:3], a[0:31]", 64, 4},
		{"mi300x", "v_mfma_i32_16x16x4_4b_i8 a[0:15], v0, v1, a[0:15]", 32, 4},
		{"mi300x", "v_mfma_f32_32x32x16_fp8_fp8 a[0:15], v[0:1], v[2:3], a[0:15]", 32, 4},
		{"mi300x", "v_smfmac_f32_16x16x32_f16 a[0:3], v[0:1], v[2:5], v6", 16, 8},
		{"rx7900xtx", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]", 32, 32},
		{"rx9070xt", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]", 16, 16},
		{"rx9070xt", "v_wmma_i32_16x16x16_iu4 v[0:7], v8, v9, v[0:7]", 8, 8},
		{"rx9070xt", "v_swmmac_i32_16x16x32_iu4 v[0:7], v8, v[9:10], v11", 8, 8},
	} {
		gpu, err := spec.Load(c.gpu)
		require.NoError(t, err)
		target, err := isa.LookupTarget(gpu.Target)
		require.NoError(t, err)
		lanes := target.WaveSizes()[0]
		object, err := elf.NewFile(bytes.NewReader(testenv.Assemble(t, gpu.Target, c.text)))
		require.NoError(t, err)
		code, err := object.Section(".text").Data()
		require.NoError(t, err)
		decoder, err := isa.NewDecoder(target, lanes)
		require.NoError(t, err)
		decoded, err := decoder.Decode(code)
		require.NoError(t, err)
		got := cost.Table{GPU: gpu, Program: interp.NewProgram(target, lanes, interp.Range{})}.Of(&interp.Inst{Inst: decoded})
		assert.Equal(t, []int{c.cycles, c.shares}, []int{int(got.Cycles), int(got.Shares)}, c.text)
	}
}
