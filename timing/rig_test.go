package timing_test

import (
	_ "embed"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

//go:embed testdata/kernels.cl
var kernelSource string

var compiled sync.Map // code objects, by target

// rig is a GPU with the test kernels loaded.
type rig struct {
	testing.TB
	*runtime.GPU
	module *runtime.Module
}

func open(tb testing.TB, options runtime.Options) *rig {
	tb.Helper()
	gpu, err := runtime.Open(options)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, gpu.Close()) })
	target := gpu.Description().Target
	code, found := compiled.Load(target)
	if !found {
		code = testenv.OpenCL(tb, target, kernelSource)
		compiled.Store(target, code)
	}
	module, err := gpu.Load(code.([]byte))
	require.NoError(tb, err)
	return &rig{tb, gpu, module}
}

func detailed(tb testing.TB, gpu string, overrides ...string) *rig {
	tb.Helper()
	return open(tb, runtime.Options{GPU: gpu, Set: overrides, Timing: "detailed"})
}

func (r *rig) alloc(size int) *runtime.Buffer {
	r.Helper()
	b, err := r.Alloc(size)
	require.NoError(r, err)
	return b
}

func (r *rig) try(name string, groups, size int, args ...any) (runtime.Dispatch, error) {
	r.Helper()
	kernel, err := r.module.Kernel(name)
	require.NoError(r, err)
	return r.Launch(r.Context(), kernel, runtime.Launch{Grid: []int{groups * size}, Group: []int{size}, Args: args})
}

func (r *rig) run(name string, groups, size int, args ...any) runtime.Dispatch {
	r.Helper()
	d, err := r.try(name, groups, size, args...)
	require.NoError(r, err)
	return d
}

// busy returns the cycles of d after its launch.
func busy(d runtime.Dispatch) float64 { return float64(d.Cycles - d.Stalls.Launch) }

// chain returns a buffer whose lines of 128 bytes point to each other in one random cycle.
func (r *rig) chain(size int) *runtime.Buffer {
	const line = 128
	b := r.alloc(size)
	order, memory := rand.New(rand.NewPCG(1, 2)).Perm(size/line), b.Bytes()
	for i, from := range order {
		binary.LittleEndian.PutUint64(memory[from*line:], b.Addr()+uint64(order[(i+1)%len(order)]*line))
	}
	return b
}

// latency returns the cycles of one step of a chase through size bytes.
func (r *rig) latency(size int, warm bool) float64 {
	const rounds = 200
	out, chain := r.alloc(8), r.chain(size)
	lap := 0
	if warm {
		lap = size / 128 / 32
		r.run("chase", 1, 1, out, chain, lap)
	}
	if lap > rounds { // there is no need to refill the caches that a launch empties
		lap = 0
	}
	short := r.run("chase", 1, 1, out, chain, lap)
	long := r.run("chase", 1, 1, out, chain, lap+rounds)
	return float64(long.Cycles-short.Cycles) / (32 * rounds)
}
