//go:build rocm

package rocmtest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/internal/testenv"
)

// These are the runtimes that sit on the HSA library: HIP 6 and 7, OpenMP's, and RCCL.

// inExperimental moves a sample to the tree that has ROCm 7.
const inExperimental = "TREE=experimental"

func testHIPFeatures(s *sample) {
	const features = `copies rectangles pinned managed symbols lds scratch warps printf malloc cooperative streams concurrency threads
		graphs modules peers late_fork ipc ipc_while_running growing_pool aliases exported_handle`
	program, capture := filepath.Join(s.TempDir(), "features"), filepath.Join(s.TempDir(), "pool.wjc")
	s.must(s.exec("hipcc", "-O2", "-pthread", "-lhiprtc", "-o", program, filepath.Join(testenv.Root(), "runtime/frontend/hsa/testdata/features.hip")))

	s.flags = []string{"--devices=2"}
	s.run(harness{
		command: func(cases []string) []string { return append([]string{program}, cases...) },
		outcomes: func(output string) map[string]outcome {
			assert.NotContains(s, output, "not supported")
			ended := map[string]outcome{}
			for _, line := range regexp.MustCompile(`(?m)^ok (\w+)$`).FindAllStringSubmatch(output, -1) {
				ended[line[1]] = outcome{verdict: passed}
			}
			return ended
		},
	}, strings.Fields(features))

	output, _ := s.exec(program, "unmapped")
	assert.Contains(s, output, "GPU fault in kernel number(int*): invalid address")
	output, _ = s.exec(program, "ungranted")
	assert.Regexp(s, `(?s)the first is open.*invalid address.*memory of GPU 0`, output)
	s.flags = []string{"--check", "--capture=" + capture}
	s.must(s.exec(program, "growing_pool"))
	assert.Contains(s, s.must(s.inTree(testenv.Installed(s), "replay", capture)), "the outputs equal the captured ones")
}

func TestLongHIP6(t *testing.T) { onGPUs(t, []string{"mi300a"}, testHIPFeatures) }

func TestLongHIP7(t *testing.T) {
	onGPUs(t, []string{"mi355x", "rx9070xt"}, func(s *sample) {
		s.env = []string{inExperimental}
		testHIPFeatures(s)
	})
}

func TestLongOpenMP(t *testing.T) {
	const cells = 96 * 96
	want := fmt.Sprintf("on the host 0, 0 wrong, sum %d\n", cells*(cells-1)/2+5*cells)
	gccTargets := map[string]string{"mi210": "gfx90a", "mi300a": "gfx9-4-generic", "rx7900xtx": "gfx11-generic"} // which it has libraries for
	onGPUs(t, []string{"mi210", "mi300a", "rx7900xtx"}, func(s *sample) {
		s.env = []string{"OMP_TARGET_OFFLOAD=mandatory"}
		program := filepath.Join(s.TempDir(), "program")
		for _, c := range []struct{ compiler, prints string }{
			{"gcc-16 -foffload=amdgcn-amdhsa -foffload-options=-lm -foffload-options=-march=" + gccTargets[s.gpu], "the GPU says 5\n"},
			{"clang-21 --offload-arch=native -Wl,-rpath,/usr/lib/llvm-21/lib", ""},
		} {
			s.must(s.exec(append(strings.Fields(c.compiler), "-O2", "-fopenmp", programOf("openmp.c"), "-lm", "-o", program)...))
			if output := s.must(s.execOnAnyGPU(program)); assert.Contains(s, output, c.prints+want) && assert.Contains(s, output, "on "+s.gpu) {
				s.passed++
			}
		}
	})
}

func TestLongRCCL(t *testing.T) {
	const ranks = 4
	program := hipProgram{
		source: "internal/rocmtest/testdata/allreduce.cpp", folder: t.TempDir(),
		options: []string{"--offload-host-only", "--offload-arch=gfx90a", "-lrccl"},
	}
	onGPUs(t, []string{"mi210"}, func(s *sample) {
		// RCCL's sockets stay on loopback.
		s.env = []string{inExperimental, "NCCL_SOCKET_IFNAME=lo", "NCCL_IB_DISABLE=1", "NCCL_RAS_ENABLE=0"}
		s.flags = []string{fmt.Sprint("--devices=", ranks)}
		// RCCL has a protocol for short vectors, and another for long ones.
		lengths := []string{fmt.Sprint(1 + s.random.IntN(1000)), fmt.Sprint(1<<20 + s.random.IntN(1000))}
		for _, processes := range []string{"one", "each"} {
			output := s.must(s.exec(slices.Concat([]string{program.path(s), processes, fmt.Sprint(ranks)}, lengths)...))
			if assert.Equal(s, ranks*len(lengths), strings.Count(output, "has the sums"), output) {
				s.passed++
			}
		}
	})
}
