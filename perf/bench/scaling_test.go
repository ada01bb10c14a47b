//go:build linux

package bench

import (
	"fmt"
	"math"
	"os"
	"regexp"
	goruntime "runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/examples"
	"github.com/wavejit/wavejit/internal/hostmem"
	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
)

// reportRatio runs a small and a large case by turns, and reports the ratio of the best times that
// they return. It also gives that of their processor times, which other programs disturb less.
func reportRatio(b *testing.B, small, large func() float64) {
	wall := [2]float64{math.Inf(1), math.Inf(1)}
	processor := wall
	for b.Loop() {
		for i, run := range [...]func() float64{small, large} {
			goruntime.GC()
			before := processorSeconds(b)
			wall[i] = min(wall[i], run())
			processor[i] = min(processor[i], processorSeconds(b)-before)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(wall[0]*1e3, "small-ms")
	b.ReportMetric(wall[1]*1e3, "large-ms")
	b.ReportMetric(wall[1]/wall[0], "large/small")
	b.ReportMetric(processor[1]/processor[0], "cpu-large/small")
}

func processorSeconds(b *testing.B) float64 {
	var now unix.Timespec
	require.NoError(b, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now))
	return time.Duration(now.Nano()).Seconds()
}

// BenchmarkTenTimesTheProblem should show a ratio of at most 12.
func BenchmarkTenTimesTheProblem(b *testing.B) {
	for _, name := range []string{"saxpy", "reduce"} {
		for _, n := range []int{1 << 20, 8 << 20} {
			b.Run(fmt.Sprintf("%s/elements=%d", name, n), func(b *testing.B) {
				gpu := open(b, runtime.Options{})
				defer gpu.Close()
				reportRatio(b, streamer(b, gpu, name, n), streamer(b, gpu, name, 10*n))
			})
		}
	}
}

// streamer returns a function that times warm launches of saxpy or reduce over n elements.
func streamer(b *testing.B, gpu *runtime.GPU, name string, n int) func() float64 {
	const groupSize, reducedByItem = 256, 4
	code, err := examples.Code(name)
	require.NoError(b, err)
	module, err := gpu.Load(code)
	require.NoError(b, err)
	kernel, err := module.Kernel(name)
	require.NoError(b, err)
	buffer := func(elements int) *runtime.Buffer {
		buffer, err := gpu.Alloc(4 * elements)
		require.NoError(b, err)
		clear(buffer.Bytes()) // or reads would all find the one page of zeros
		return buffer
	}
	launch := runtime.Launch{Group: []int{groupSize}}
	if name == "saxpy" {
		launch.Grid, launch.Args = []int{n}, []any{buffer(n), buffer(n), 0.75, n}
	} else {
		launch.Grid, launch.Args = []int{n / reducedByItem}, []any{buffer(n / reducedByItem / groupSize), buffer(n), n}
	}
	return func() float64 {
		least := math.Inf(1)
		for range 3 {
			record, err := gpu.Launch(b.Context(), kernel, launch)
			require.NoError(b, err)
			least = min(least, record.HostSeconds)
		}
		return least
	}
}

// BenchmarkTenTimesTheKernel should show a ratio of at most 12. One wave leaves most of a kernel to
// the interpreter, and many get all of it compiled.
func BenchmarkTenTimesTheKernel(b *testing.B) {
	for _, nested := range []string{"ifs", "loops"} {
		for _, waves := range []int{1, 64} {
			b.Run(fmt.Sprintf("nested=%s/waves=%d", nested, waves), func(b *testing.B) {
				var compiling [2]float64 // seconds in the last run
				cold := func(i, instructions int) func() float64 {
					k := hugeKernel{instructions, nested == "loops"}
					code := k.assemble(b)
					return func() float64 {
						record := k.runCold(b, code, runtime.Options{Threads: 1}, waves)
						compiling[i] = record.CompileSeconds
						return record.HostSeconds
					}
				}
				reportRatio(b, cold(0, 20_000), cold(1, 200_000))
				b.ReportMetric(compiling[0]*1e3, "small-compile-ms")
				b.ReportMetric(compiling[1]*1e3, "large-compile-ms")
			})
		}
	}
}

// BenchmarkMemoryBeyondBuffers should show under 150 MB for the examples. It is the resident size
// of the process before a GPU opens, plus its greatest growth while the workload runs, with the
// collector paced as it is in the command and the library.
func BenchmarkMemoryBeyondBuffers(b *testing.B) {
	hostmem.PaceCollector()
	idle := resetPeak(b)
	report := func(b *testing.B, run func()) {
		prepared := resetPeak(b)
		for b.Loop() {
			run()
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric((idle+peakResident(b)-prepared)/1e6, "MB")
	}
	for _, name := range examples.Names() {
		b.Run(name, func(b *testing.B) {
			gpu := open(b, runtime.Options{})
			defer gpu.Close()
			job, err := examples.Prepare(gpu, name, examples.Full)
			require.NoError(b, err)
			report(b, func() { require.NoError(b, job.Run(b.Context(), func(runtime.Dispatch) {})) })
			require.NoError(b, job.Check())
		})
	}
	b.Run("huge", func(b *testing.B) {
		k := hugeKernel{instructions: 200_000}
		code := k.assemble(b)
		report(b, func() { k.runCold(b, code, runtime.Options{}, 64) })
	})
}

// BenchmarkManyKernels gives the memory after 5,000 different kernels have run, and after twice as many.
// The code cache fills up, so neither should be much over its budget and the collector's headroom.
func BenchmarkManyKernels(b *testing.B) {
	const kernels = 5000
	hostmem.PaceCollector()
	var source strings.Builder
	for i := range kernels {
		body := fmt.Sprintf(".rept 100\nv_add_u32 v0, %d, v0\n.endr\nds_write_b32 v0, v0\ns_endpgm", i)
		source.WriteString(testenv.Kernel(fmt.Sprint("k", i), body, ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 4\n.amdhsa_accum_offset 4"))
	}
	code := testenv.Assemble(b, "gfx942", source.String())
	for b.Loop() {
		gpu := open(b, runtime.Options{})
		resetPeak(b)
		for _, unit := range []string{"first-MB", "second-MB"} {
			module, err := gpu.Load(code)
			require.NoError(b, err)
			for i := range kernels {
				kernel, err := module.Kernel(fmt.Sprint("k", i))
				require.NoError(b, err)
				_, err = gpu.Launch(b.Context(), kernel, runtime.Launch{Grid: []int{8 * groupItems}, Group: []int{groupItems}})
				require.NoError(b, err)
			}
			b.ReportMetric(peakResident(b)/1e6, unit)
		}
		require.NoError(b, gpu.Close())
	}
}

// resetPeak gives back unused memory, and returns the resident bytes, which become the peak.
func resetPeak(b *testing.B) float64 {
	debug.FreeOSMemory()
	require.NoError(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	return peakResident(b)
}

func peakResident(b *testing.B) float64 {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(b, err)
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	require.NotNil(b, match)
	kibibytes, err := strconv.ParseFloat(string(match[1]), 64)
	require.NoError(b, err)
	return 1024 * kibibytes
}
