//go:build linux

package hsa_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

// everyday is the features that run one after another in one process.
var everyday = strings.Fields(`copies rectangles pinned managed symbols exhaustion lds scratch warps
	printf malloc cooperative streams concurrency threads graphs modules callbacks`)

var gpuOf = map[string]string{
	"gfx803": "r9nano", "gfx90a": "mi210", "gfx942": "mi300a",
	"gfx1030": "rx6900xt", "gfx1100": "rx7900xtx", "gfx1201": "rx9070xt",
}

type build struct{ target, level string }

func builds() []build {
	if !full {
		return []build{{"gfx90a", "-O3"}, {"gfx942", "-O3"}}
	}
	var all []build
	for _, target := range []string{"gfx803", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"} {
		all = append(all, build{target, "-O0"}, build{target, "-O3"})
	}
	return all
}

// engines returns the flags that choose each engine to test.
func engines() []string {
	if full {
		return []string{"", "--engine=interp"}
	}
	return []string{""}
}

func TestHIPFeatures(t *testing.T) {
	for _, b := range builds() {
		t.Run(b.target+b.level, func(t *testing.T) {
			program := compile(t, b.target, "testdata/features.hip", b.level, "-gline-tables-only", "-pthread")
			for _, engine := range engines() {
				t.Run("everyday"+engine, func(t *testing.T) { testEveryday(t, program, engine, gpuOf[b.target]) })
				t.Run("devices"+engine, func(t *testing.T) { testDevices(t, program, engine) })
				t.Run("faults"+engine, func(t *testing.T) { testFaults(t, program, engine) })
				t.Run("overruns"+engine, func(t *testing.T) { testOverruns(t, program, engine) })
			}
			t.Run("limits", func(t *testing.T) { testLimits(t, program) })
			t.Run("events", func(t *testing.T) { testEvents(t, program) })
			t.Run("time", func(t *testing.T) { testTime(t, program) })
			t.Run("kernels that wait", func(t *testing.T) { testWaiting(t, program) })
			t.Run("captures", func(t *testing.T) { testCaptures(t, program) })
			t.Run("sharing", func(t *testing.T) { testSharing(t, program) })
			t.Run("exits", func(t *testing.T) { testExits(t, program) })
			t.Run("endings", func(t *testing.T) { testEndings(t, program) })
			t.Run("another GPU", func(t *testing.T) {
				o := execute(t, "--gpu mi50", program, "lds")
				assert.NotZero(t, o.status)
				assert.Contains(t, o.stderr, "has code for "+b.target+", but mi50 is a gfx906")
				assert.Contains(t, o.stderr, "use --gpu "+gpuOf[b.target])
			})
		})
	}
}

func testEveryday(t *testing.T, program, engine, gpu string) {
	o := succeed(t, engine, append([]string{program}, everyday...)...)
	want := "ok " + strings.Join(everyday, "\nok ") + "\n"
	assert.Equal(t, strings.Replace(want, "ok printf", "0000beef text  3.14 -1099511627776\nok printf", 1), o.stdout)
	assert.Equal(t, gpu, o.GPU)
	assert.NotContains(t, o.stderr, "not supported")

	var indices []int
	for _, d := range o.Dispatches {
		assert.Equal(t, strings.HasPrefix(d.Kernel, "__amd_rocclr_"), d.Blit, d.Kernel)
		if !d.Blit {
			indices = append(indices, d.Index)
		}
	}
	slices.Sort(indices)
	assert.Less(t, len(indices), len(o.Dispatches))
	assert.Equal(t, []int{0, len(indices) - 1}, []int{indices[0], indices[len(indices)-1]}, "blits are not numbered")
}

func testDevices(t *testing.T, program, engine string) {
	own := succeed(t, engine+" --devices 2 --check HSA_XNACK=1", program, "peers", "xnack").own()
	assert.Equal(t, []int{1, 0}, []int{own[0].Device, own[1].Device})

	o := execute(t, engine, program, "xnack")
	assert.Contains(t, o.stderr, "invalid address", "the program's own memory needs HSA_XNACK")
}

func testFaults(t *testing.T, program, engine string) {
	o := execute(t, engine, program, "fault")
	assert.Equal(t, 128+int(syscall.SIGABRT), o.status)
	assert.Regexp(t, `kernel stray\(.*invalid address.*_store_.*`+lineOf(t, "ending.h", "expects the fault"), o.stderr)
	require.Len(t, o.own(), 2)
	assert.NotEmpty(t, o.own()[1].Error)

	o = execute(t, engine, program, "assert")
	assert.Equal(t, 128+int(syscall.SIGABRT), o.status)
	assert.Contains(t, o.stdout, "the first assertion held")
	assert.Contains(t, o.stdout+o.stderr, "value == 1")
	assert.Regexp(t, `kernel insist\(int\): trap`, o.stderr)
}

func testEvents(t *testing.T, program string) {
	var kernel, copied float64
	o := succeed(t, "--set host.bandwidth_gb_s=1", program, "events")
	_, err := fmt.Sscanf(o.stdout, "kernel %f copy %f", &kernel, &copied)
	require.NoError(t, err)
	const markers = 0.02 // ms
	assert.InDelta(t, 1e3*o.own()[0].Seconds, kernel, markers)
	assert.GreaterOrEqual(t, kernel, 1e3*o.own()[0].Seconds-1e-5)
	assert.InDelta(t, 4<<20/1e6, copied, 2*markers)

	_, err = fmt.Sscanf(succeed(t, "--timing off", program, "events").stdout, "kernel %f", &kernel)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, kernel, 50.0, "with timing off, the host's sleep counts")
}

func testEndings(t *testing.T, program string) {
	o := execute(t, "", program, "abandon")
	assert.Equal(t, 1, o.status)
	assert.Len(t, o.own(), 2)

	o = execute(t, "", program, "interrupt")
	assert.Equal(t, 128+int(syscall.SIGINT), o.status)
	assert.NotEmpty(t, o.own())

	assert.Len(t, succeed(t, "", program, "fork").own(), 2)
	succeed(t, "", program, "printf", "fork") // HIP has started a thread to serve it
	assert.Contains(t, succeed(t, "", program, "late_fork").stderr, "forked after the GPU's first use")
}

func TestExamples(t *testing.T) {
	query := compile(t, "gfx90a", filepath.Join(examples, "query.hip"))
	assert.Equal(t, "0: AMD Instinct MI210 (gfx90a:sramecc+:xnack-), 52 compute units at 1700 MHz, 64 GiB at 1638 GB/s\n",
		succeed(t, "--set compute_units=52", query).stdout)

	aesBuilds := []build{{"gfx803", "-O0"}}
	if full {
		aesBuilds = builds()
		assert.Contains(t, succeed(t, "", compile(t, "gfx90a", filepath.Join(examples, "saxpy.hip"))).stdout, "0 wrong of")
	}
	for _, b := range aesBuilds {
		aes := compile(t, b.target, filepath.Join(examples, "aes.hip"), b.level)
		for _, engine := range engines() {
			assert.Equal(t, "1024 of 1024 blocks match FIPS-197\n", succeed(t, engine, aes).stdout, "%v %s", b, engine)
		}
	}
}

func TestLibraries(t *testing.T) {
	if !full {
		t.Skip("`make test-hip` runs these")
	}
	for name, option := range map[string]string{"rocrand": "-lrocrand", "rocsparse": "-lrocsparse", "rocprim": "-O3"} {
		t.Run(name, func(t *testing.T) {
			o := succeed(t, "--gpu mi210", compile(t, "gfx90a", "testdata/"+name+".hip", option), fmt.Sprint(16<<20))
			assert.Equal(t, "ok\n", o.stdout)
			assert.NotEmpty(t, o.own())
		})
	}
}

func TestHSAFromC(t *testing.T) {
	folder := t.TempDir()
	program := filepath.Join(folder, "agents")
	testenv.Run(t, "", "gcc", "testdata/agents.c", "-o", program, "-lhsa-runtime64")
	code := testenv.OpenCL(t, "gfx90a", `kernel void k(global uint *out) {
		uint i = __builtin_amdgcn_workitem_id_x();
		out[i] = i * i;
	}`)
	o := execute(t, "--gpu mi210", program, testenv.WriteFile(t, folder, "k.hsaco", code))
	assert.Equal(t, 1, o.status)
	assert.Contains(t, o.stderr, "exited with 0, but kernel k (dispatch 1) failed")
	assert.Equal(t, `CPU
  fine
  fine kernarg
  coarse
gfx90a
  coarse 67108864 KiB
  fine 67108864 KiB
  group 64 KiB
  amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-
fault at 0x7000
`, o.stdout)
}

func TestImageExtension(t *testing.T) {
	program := filepath.Join(t.TempDir(), "images")
	testenv.Run(t, "", "gcc", "testdata/images.c", "-o", program, "-lhsa-runtime64")
	assert.Contains(t, succeed(t, "--gpu rx7900xtx", program).stderr, "the image's size is not supported: 1048576 texels")
}

func TestTheLibraryHasEverySymbolOfROCm(t *testing.T) {
	symbols := func(library string) (names []string) {
		for name := range strings.FieldsSeq(string(testenv.Run(t, "", "llvm-nm-22", "-DUj", library))) {
			if strings.HasPrefix(name, "hsa_") {
				names = append(names, name)
			}
		}
		return names
	}
	const name = "lib/libhsa-runtime64.so.1"
	rocm := symbols(filepath.Join(testenv.Prefix(t, "WAVEJIT_TEST_ROCM6"), name))
	require.NotEmpty(t, rocm)
	assert.Subset(t, symbols(filepath.Join(filepath.Dir(testenv.Installed(t)), "..", name)), rocm)
}

// BenchmarkHIPLaunch reports the host time of an empty launch, the growth of the process over
// 100,000 of them, and the CPU time of an idle second.
func BenchmarkHIPLaunch(b *testing.B) {
	for _, target := range []string{"gfx90a", "gfx942"} {
		program := compile(b, target, "testdata/features.hip", "-O3", "-pthread")
		b.Run(target, func(b *testing.B) {
			var launch, growth, idle float64
			for b.Loop() {
				o := succeed(b, "--timing off", program, "overhead")
				_, err := fmt.Sscanf(o.stdout, "launch %f us growth %f KiB idle %f ms", &launch, &growth, &idle)
				require.NoError(b, err)
			}
			b.ReportMetric(launch, "µs/launch")
			b.ReportMetric(growth, "KiB-grown")
			b.ReportMetric(idle, "idle-CPU-ms/s")
		})
	}
}
