//go:build rocm

package rocmtest

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

// These are the programs that look for a GPU in the driver's files, and not only through HSA.

// expect counts a case that passes if a command succeeds on the sample's GPU, with output that matches.
func (s *sample) expect(pattern string, command ...string) {
	s.Helper()
	output, err := s.exec(command...)
	if assert.NoError(s, err, "%s\n%s", command, tail(output)) && assert.Regexp(s, pattern, output, command) {
		s.passed++
	} else {
		s.failed++
	}
}

func TestDetection(t *testing.T) {
	onGPUs(t, []string{"mi300a"}, func(s *sample) {
		s.flags = []string{"--devices=2"}
		s.expect(`(?s)Name: +gfx942.*Memory Properties: +APU.*--gfx9-4-generic.*Agent 3`, "rocminfo")
		s.expect(`^gfx942\ngfx942\n`, "rocm_agent_enumerator")
		s.expect(`^gfx942\ngfx942\n`, "amdgpu-arch-21")
		s.expect(`0: AMD Instinct MI300A \(gfx942:`, "sh", "-c", `hipcc "$0" -o query && ./query`, example("query.hip"))
	})
}

func example(name string) string { return filepath.Join(testenv.Root(), "examples", "hip", name) }

func TestLongBuilds(t *testing.T) {
	onGPUs(t, []string{"rx7900xtx"}, func(s *sample) {
		s.expect(`0 wrong`, "sh", "-c", `hipcc --offload-arch=native "$0" -o saxpy && ./saxpy`, example("saxpy.hip"))
		s.expect(`(?s)Targets: gfx1100\n.*0 wrong`, "sh", "-c", `cmake "$0" && make && ./saxpy`, programOf(""))
	})
}

func TestLongSMI(t *testing.T) {
	onGPUs(t, []string{"mi210"}, func(s *sample) {
		s.flags = []string{"--devices=2"}
		s.expect(`(?m)^1 +2 +0x740f.* 1700Mhz +1600Mhz`, "rocm-smi")
		s.expect(`(?s)GPU: 1.*DEVICE_ID: 0x740f.*NUM_COMPUTE_UNITS: 104.*gfx90a.*SIZE: 65536 MB.*BIT_WIDTH: 4096`, "amd-smi", "static", "--asic", "--vram")
	})
}

// column returns a figure from the table of one row that a benchmark prints.
func (s *sample) column(output, name string) float64 {
	table := regexp.MustCompile(`(?m)^(.*transA,.*)\n(.*)`).FindStringSubmatch(output)
	require.NotNil(s, table, tail(output))
	for i, heading := range strings.Split(table[1], ",") {
		if heading == name {
			value, err := strconv.ParseFloat(strings.TrimSpace(strings.Split(table[2], ",")[i]), 64)
			require.NoError(s, err)
			return value
		}
	}
	require.Fail(s, "no column "+name, table[0])
	return 0
}

func TestLongBenchmarks(t *testing.T) {
	onGPUs(t, []string{"mi210"}, func(s *sample) {
		const problem, peakGflops = "-m 512 -n 512 -k 512 -i 4 -j 1", 181e3
		for _, b := range []struct{ command, rate, error string }{
			{"librocblas4-bench/rocblas-bench -f gemm -r f32_r -v 1", "rocblas-Gflops", "norm_error_1"},
			{"libhipblaslt1-bench/hipblaslt-bench -r f16_r -v", "hipblaslt-Gflops", "norm_error"},
		} {
			s.env = []string{"AMD_COMGR_CACHE=0"}
			output := s.must(s.execOnAnyGPU(strings.Fields("/usr/libexec/rocm/" + b.command + " " + problem)...))
			assert.Contains(s, output, "on mi210")
			assert.Less(s, s.column(output, b.error), 1e-3)
			// A rate from the host's clock would be far below a hundredth of the peak.
			if rate := s.column(output, b.rate); assert.Greater(s, rate, peakGflops/100) && assert.Less(s, rate, peakGflops) {
				s.passed++
			}
		}
	})
}
