package bench

import (
	"fmt"
	"math/bits"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/jit"
	"github.com/wavejit/wavejit/runtime"
)

// A huge kernel is a row of nests, each about as long as a branch can reach.
const (
	nestDepth  = 1000
	levelSize  = 20 // instructions
	nestSize   = nestDepth * levelSize
	groupItems = 64
	mostGroups = 256
)

// hugeKernel is code in which each level of a nest is an `if` that fewer lanes enter, or a loop
// around such an `if` that runs once.
type hugeKernel struct {
	instructions int
	loops        bool
}

// depthOf is how many levels a work-item enters.
func depthOf(item int) int { return nestDepth + 63 - item%groupItems*16 }

func (k hugeKernel) assemble(tb testing.TB) []byte {
	var b strings.Builder
	fmt.Fprintf(&b, "v_mul_u32_u24 v1, 16, v0\nv_sub_u32 v1, %d, v1\nv_lshl_add_u32 v0, s0, 6, v0\nv_mov_b32 v2, v0\n", depthOf(0))
	for nest := range k.instructions / nestSize {
		for level := range nestDepth {
			fmt.Fprintf(&b, ".Lin%d_%d:\ns_movk_i32 s1, %[2]d\nv_cmpx_gt_u32_e64 vcc, v1, s1\ns_cbranch_execz .Lout%[1]d_%[2]d\n", nest, level)
			b.WriteString(strings.Repeat("v_add_u32 v2, s1, v2\nv_alignbit_b32 v2, v2, v2, 7\nv_xor_b32 v2, v0, v2\n", 4))
		}
		for level := nestDepth - 1; level >= 0; level-- {
			repeat := "s_nop 0"
			if k.loops {
				repeat = fmt.Sprintf("s_cbranch_execz .Lin%d_%d", nest, level)
			}
			fmt.Fprintf(&b, "v_add_u32 v2, 1, v2\n.Lout%d_%d:\ns_mov_b64 exec, -1\n%s\n", nest, level, repeat)
			fmt.Fprintf(&b, "s_movk_i32 s1, %d\nv_cmpx_ge_u32_e64 vcc, v1, s1\n", level)
		}
	}
	b.WriteString(`s_getpc_b64 s[2:3]
		s_add_u32 s2, s2, results@rel32@lo+4
		s_addc_u32 s3, s3, results@rel32@hi+12
		v_lshlrev_b32 v0, 2, v0
		global_store_dword v0, v2, s[2:3]
		s_endpgm`)
	source := testenv.Kernel("huge", b.String(), ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 4\n.amdhsa_accum_offset 4")
	source += fmt.Sprintf(".bss\n.globl results\n.protected results\n.type results,@object\n.p2align 2\n"+
		"results: .zero %[1]d\n.size results, %[1]d\n", 4*groupItems*mostGroups)
	return testenv.Assemble(tb, "gfx942", source)
}

// result is what a work-item should store.
func (k hugeKernel) result(item int) uint32 {
	x, depth := uint32(item), min(depthOf(item), nestDepth)
	for range k.instructions / nestSize {
		for step := range 4 * depth {
			x = bits.RotateLeft32(x+uint32(step/4), -7) ^ uint32(item)
		}
		x += uint32(depth)
	}
	return x
}

// runCold loads the kernel's code on a new GPU, runs it once, and checks its first and last groups.
func (k hugeKernel) runCold(tb testing.TB, code []byte, options runtime.Options, groups int) runtime.Dispatch {
	gpu := open(tb, options)
	defer gpu.Close()
	module, err := gpu.Load(code)
	require.NoError(tb, err)
	kernel, err := module.Kernel("huge")
	require.NoError(tb, err)
	record, err := gpu.Launch(tb.Context(), kernel, runtime.Launch{Grid: []int{groups * groupItems}, Group: []int{groupItems}})
	require.NoError(tb, err)

	results, err := module.Variable("results")
	require.NoError(tb, err)
	got, err := runtime.Download[uint32](results)
	require.NoError(tb, err)
	for lane := range groupItems {
		for _, item := range []int{lane, (groups-1)*groupItems + lane} {
			require.Equal(tb, k.result(item), got[item], "work-item %d", item)
		}
	}
	return record
}

// open starts an MI300A on the JIT, with timing off.
func open(tb testing.TB, options runtime.Options) *runtime.GPU {
	needJIT(tb)
	options.GPU, options.Engine, options.Timing = "mi300a", "jit", "off"
	gpu, err := runtime.Open(options)
	require.NoError(tb, err)
	return gpu
}

func needJIT(tb testing.TB) {
	if len(jit.Hosts()) == 0 {
		tb.Skip("this machine has no back end")
	}
}

func TestAHugeKernelWithDeepBranchesIsCompiledInASmallStack(t *testing.T) {
	// Recursion over the kernel's blocks would pass this limit, which ends the process.
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	const groups = 32
	k := hugeKernel{instructions: 200_000}
	record := k.runCold(t, k.assemble(t), runtime.Options{}, groups)
	assert.InDelta(t, groups*k.instructions, record.Instructions, groups*levelSize)
	assert.Greater(t, record.JITInstructions, uint64(k.instructions))
}
