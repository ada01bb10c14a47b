package runtime_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime"
)

const store = `kernel void k(global uint *out, long at) {
	if (get_global_id(0) == 133)
		out[at] = 1;
}`

func TestAFaultSaysWhereAndLeavesTheGPUUsable(t *testing.T) {
	r := open(t, runtime.Options{})
	kernel, out := r.compile(store, "-g"), r.words(10)
	record, err := r.Launch(t.Context(), kernel, line(256, 128, out, 1024))
	var fault *runtime.FaultError
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, "k", fault.Kernel)
	assert.Equal(t, interp.BadAddress, fault.Kind)
	assert.Equal(t, out.Addr()+4096, fault.Address)
	assert.Equal(t, [3]uint32{1, 0, 0}, fault.Group)
	assert.Equal(t, 5, fault.Lane)
	assert.Less(t, fault.PC-kernel.Info().CodeOffset, kernel.Info().CodeSize)
	assert.Contains(t, fault.Source, ":3:")
	assert.ErrorContains(t, err, "global_store_dword")
	assert.ErrorContains(t, err, "offset 4096 in a buffer of 40 bytes")
	assert.Equal(t, err.Error(), record.Error)

	r.run(kernel, line(256, 128, out, 9))
	assert.EqualValues(t, 1, r.read(out)[9])
}

func TestCheckIsExactToTheByte(t *testing.T) {
	for _, check := range []bool{false, true} {
		r := open(t, runtime.Options{Check: check})
		kernel := r.compile(store)
		out, err := r.Alloc(43)
		require.NoError(t, err)
		r.run(kernel, line(256, 128, out, 9))
		record, err := r.Launch(t.Context(), kernel, line(256, 128, out, 10))
		require.NoError(t, err)
		assert.Equal(t, check, len(record.Findings) == 1, "%v", record.Findings)
		record, err = r.Launch(t.Context(), kernel, line(256, 128, out, -1))
		assert.Equal(t, check, err == nil && len(record.Findings) == 1, "%v", err)
	}
}

func TestArgumentsTakeTheirDeclaredTypes(t *testing.T) {
	r := open(t, runtime.Options{})
	kernel := r.compile(`typedef struct { uint a; float b; } pair;
		kernel void k(global uint *out, char c, float f, ulong u, double d, pair p, uint2 v, global uint *none) {
			out[0] = c, out[1] = as_uint(f), out[2] = u >> 32, out[3] = as_uint2(d).y;
			out[4] = p.a, out[5] = as_uint(p.b), out[6] = v.y, out[7] = !none;
		}`)
	out := r.words(8)
	type pair struct {
		A uint32
		B float32
	}
	r.run(kernel, line(1, 1, out, -2.0, 3, uint64(math.MaxUint64), float32(0.5), pair{4, 1}, [2]uint32{5, 6}, nil))
	assert.Equal(t, []uint32{0xfffffffe, 0x40400000, 0xffffffff, 0x3fe00000, 4, 0x3f800000, 6, 1}, r.read(out))
}

func TestBadLaunchesNameTheirCause(t *testing.T) {
	r := open(t, runtime.Options{})
	kernel := r.compile(`kernel void k(global uint *out, short n, local uint *lds) { lds[n] = 1; *out = lds[1]; }`)
	out, freed, lds := r.words(1), r.words(1), runtime.Local(64)
	require.NoError(t, freed.Free())
	for cause, launch := range map[string]runtime.Launch{
		"takes 3 arguments, not 1":    line(1, 1, out),
		"needs a buffer":              line(1, 1, 2.5, 1, lds),
		"takes no buffer":             line(1, 1, out, out, lds),
		"1.5 is not an integer":       line(1, 1, out, 1.5, lds),
		"70000 does not fit":          line(1, 1, out, 70000, lds),
		"it has 2 bytes, not 3":       line(1, 1, out, []byte{1, 2, 3}, lds),
		"needs a local size":          line(1, 1, out, 1, out),
		"the buffer is freed":         line(1, 1, freed, 1, lds),
		"needs 65540 bytes of LDS":    line(1, 1, out, 1, runtime.Local(65540)),
		"512 work-items is larger":    line(512, 512, out, 1, lds),
		"is no multiple of":           line(65, 64, out, 1, lds),
		"must be from 1 to":           line(0, 1, out, 1, lds),
		"the same 1 to 3 dimensions":  {Grid: []int{1, 1}, Group: []int{1}},
		"workgroups, and the limit i": {Grid: []int{1 << 30, 1 << 30}, Group: []int{1, 1}, Args: []any{out, 1, lds}},
	} {
		_, err := r.Launch(t.Context(), kernel, launch)
		assert.ErrorIs(t, err, runtime.ErrInvalid, cause)
		assert.ErrorContains(t, err, cause)
	}
	assert.Zero(t, r.run(kernel, line(1, 1, out, 1, lds)).Index, "refused launches are not counted")
}

func TestBadOptions(t *testing.T) {
	for cause, options := range map[string]runtime.Options{
		"mi9000": {GPU: "mi9000"}, "l2.sise": {Set: []string{"l2.sise=1"}}, "fast": {Timing: "fast"},
		"qemu": {Engine: "qemu"}, "uses none": {Engine: "interp", Host: "avx2"},
		"threads": {Threads: -1}, "devices": {Devices: 1000},
	} {
		_, err := runtime.Open(options)
		assert.ErrorIs(t, err, runtime.ErrInvalid, cause)
		assert.ErrorContains(t, err, cause)
	}
}

func TestModules(t *testing.T) {
	const source = `global uint counter = 40; kernel void k() { counter += 2; }`
	r := open(t, runtime.Options{})
	_, err := r.Load([]byte("not code"))
	require.ErrorIs(t, err, runtime.ErrInvalid)
	_, err = r.Load(testenv.OpenCL(t, "gfx900", store))
	require.ErrorContains(t, err, "gfx900")

	module, err := r.Load(testenv.Build(t, source, "clang-22",
		"-target", "amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib", "-cl-std=CL2.0", "-x", "cl", "-"))
	require.NoError(t, err)
	_, err = module.Kernel("missing")
	require.ErrorIs(t, err, runtime.ErrNotFound)
	kernel, err := module.Kernel("k")
	require.NoError(t, err)
	counter, err := module.Variable("counter")
	require.NoError(t, err)
	r.run(kernel, line(1, 1))
	assert.Equal(t, []uint32{42}, r.read(counter))

	module.Unload()
	_, err = r.Launch(t.Context(), kernel, line(1, 1))
	assert.ErrorIs(t, err, runtime.ErrClosed)
	assert.Nil(t, counter.Bytes())
}

func TestDeviceMemoryIsFinite(t *testing.T) {
	r := open(t, runtime.Options{Set: []string{"dram.size=64MiB"}, Devices: 2})
	most, err := r.Alloc(60 << 20)
	require.NoError(t, err)
	_, err = r.Alloc(5 << 20)
	require.ErrorIs(t, err, runtime.ErrOutOfMemory)
	_, err = r.Devices()[1].Alloc(5 << 20)
	require.NoError(t, err)
	require.ErrorIs(t, most.Write(60<<20, []byte{1}), runtime.ErrInvalid)
	require.NoError(t, most.Free())
	_, err = r.Alloc(5 << 20)
	require.NoError(t, err)
}

func TestRecords(t *testing.T) {
	for _, mode := range []string{"off", "sampled"} {
		result := runtime.NewResult("mi300a")
		r := open(t, runtime.Options{Timing: mode, Devices: 2, OnDispatch: result.Add})
		second := rig{t, r.Devices()[1], r.target}
		kernel := second.assemble("s_nop 0\ns_nop 0\ns_endpgm")
		first, next := second.run(kernel, line(1000, 128)), second.run(kernel, line(1, 1))

		assert.Equal(t, []runtime.Dispatch{first, next}, result.Dispatches)
		assert.Equal(t, r.Total(), result.Total)
		assert.EqualValues(t, 3*16+3, result.Total.Instructions)
		assert.Equal(t, []int{1, 1}, []int{next.Index, next.Device})
		text, err := json.Marshal(first)
		require.NoError(t, err)
		var fields map[string]any
		require.NoError(t, json.Unmarshal(text, &fields))
		for _, name := range []string{"cycles", "seconds", "start_seconds"} {
			assert.Equal(t, mode != "off", fields[name] != nil, name)
		}
		if mode != "off" {
			assert.Equal(t, first.Seconds, *next.StartSeconds)
		}
	}
}

func benchmarkLaunch(b *testing.B, groups int) {
	r := open(b, runtime.Options{Timing: "off"})
	kernel, launch := r.compile(`kernel void k() {}`), line(256*groups, 256)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := r.Launch(b.Context(), kernel, launch); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*groups), "ns/group")
}

func BenchmarkLaunchOneGroup(b *testing.B)   { benchmarkLaunch(b, 1) }
func BenchmarkLaunchFewGroups(b *testing.B)  { benchmarkLaunch(b, 512) }
func BenchmarkLaunchManyGroups(b *testing.B) { benchmarkLaunch(b, 1<<16) }
