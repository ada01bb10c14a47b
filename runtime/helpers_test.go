package runtime_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
)

// generations has a GPU for each variant of the kernel ABI.
var generations = []string{"r9nano", "mi50", "mi210", "mi300a", "rx6900xt", "rx7900xtx", "rx9070xt"}

// rig is a GPU whose every call must succeed.
type rig struct {
	testing.TB
	*runtime.GPU
	target string
}

func open(tb testing.TB, options runtime.Options) rig {
	tb.Helper()
	gpu, err := runtime.Open(options)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, gpu.Close()) })
	return rig{tb, gpu, gpu.Description().Target}
}

func onEachGeneration(t *testing.T, test func(t *testing.T, r rig)) {
	t.Helper()
	for _, name := range generations {
		t.Run(name, func(t *testing.T) { test(t, open(t, runtime.Options{GPU: name, Timing: "off"})) })
	}
}

func (r rig) kernel(code []byte, name string) *runtime.Kernel {
	r.Helper()
	module, err := r.Load(code)
	require.NoError(r, err)
	kernel, err := module.Kernel(name)
	require.NoError(r, err)
	return kernel
}

// compile builds OpenCL C, and returns its kernel k.
func (r rig) compile(source string, options ...string) *runtime.Kernel {
	r.Helper()
	return r.kernel(testenv.OpenCL(r, r.target, source, options...), "k")
}

// assemble builds a kernel without metadata. Each directive lacks its .amdhsa_ prefix.
func (r rig) assemble(body string, directives ...string) *runtime.Kernel {
	r.Helper()
	directives = append(directives, "next_free_vgpr 16", "next_free_sgpr 48")
	if r.target == "gfx90a" || r.target == "gfx942" {
		directives = append(directives, "accum_offset 16")
	}
	source := testenv.Kernel("k", body, fmt.Sprint(".amdhsa_", strings.Join(directives, "\n.amdhsa_")))
	return r.kernel(testenv.Assemble(r, r.target, source), "k")
}

func (r rig) words(n int) *runtime.Buffer {
	r.Helper()
	buffer, err := r.Alloc(4 * n)
	require.NoError(r, err)
	return buffer
}

func (r rig) read(buffer *runtime.Buffer) []uint32 {
	r.Helper()
	words, err := runtime.Download[uint32](buffer)
	require.NoError(r, err)
	return words
}

func (r rig) run(kernel *runtime.Kernel, launch runtime.Launch) runtime.Dispatch {
	r.Helper()
	record, err := r.Launch(r.Context(), kernel, launch)
	require.NoError(r, err)
	return record
}

// line is a launch in one dimension.
func line(grid, group int, args ...any) runtime.Launch {
	return runtime.Launch{Grid: []int{grid}, Group: []int{group}, Args: args}
}

func sequence(n int, at func(i uint32) uint32) []uint32 {
	values := make([]uint32, n)
	for i := range values {
		values[i] = at(uint32(i))
	}
	return values
}
