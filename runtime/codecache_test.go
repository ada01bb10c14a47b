package runtime_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/core/codecache"
)

// Each kernel adds its own number to a word, by a function that all of them share.
func TestKernelsThatTheCodeCacheDroppedRunAgain(t *testing.T) {
	const kernels, budget = 60, 1 << 20
	defer func(usual int) { codecache.Process.Budget = usual }(codecache.Process.Budget)
	codecache.Process.Budget = budget
	var source strings.Builder
	source.WriteString("__attribute__((noinline)) void add(global int *p, int n) { *p += n; }\n")
	for i := range kernels {
		fmt.Fprintf(&source, "kernel void k%d(global int *p) { add(p, %[1]d); }\n", i)
	}
	gpu, err := runtime.Open(runtime.Options{})
	require.NoError(t, err)
	defer gpu.Close()
	module, err := gpu.Load(testenv.OpenCL(t, gpu.Description().Target, source.String()))
	require.NoError(t, err)
	sum, err := gpu.Alloc(4)
	require.NoError(t, err)
	for i := range 2 * kernels {
		kernel, err := module.Kernel(fmt.Sprint("k", i%kernels))
		require.NoError(t, err)
		_, err = gpu.Launch(t.Context(), kernel, runtime.Launch{Grid: []int{1}, Group: []int{1}, Args: []any{sum}})
		require.NoError(t, err)
		require.LessOrEqual(t, codecache.Process.Used(), budget)
		require.Positive(t, codecache.Process.Used())
	}
	got, err := runtime.Download[int32](sum)
	require.NoError(t, err)
	assert.Equal(t, []int32{kernels * (kernels - 1)}, got)

	module.Unload()
	assert.Zero(t, codecache.Process.Used())
}
