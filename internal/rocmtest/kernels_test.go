//go:build rocm

package rocmtest

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/internal/testenv"
)

// These are programs of our own, for kernels that the libraries' packaged tests do not reach.

// hipProgram is built once, for all of a test's GPUs.
type hipProgram struct {
	source  string // from the root of the checkout
	options []string
	folder  string

	once   sync.Once
	output string
	err    error
}

func (p *hipProgram) path(s *sample) string {
	path := filepath.Join(p.folder, "program")
	p.once.Do(func() {
		p.output, p.err = s.inTree(slices.Concat([]string{"hipcc", "-O2", "-o", path}, p.options, []string{filepath.Join(testenv.Root(), p.source)})...)
	})
	s.must(p.output, p.err)
	return path
}

// randomGEMMs names problems for testdata/gemm.h. Many kernels take only multiples of 8, so half are.
func randomGEMMs(random *rand.Rand, types []string, count int) (problems []string) {
	first := random.IntN(len(types))
	for i := range count {
		multiple := []int{1, 8}[random.IntN(2)]
		side := func() int { return multiple * (1 + random.IntN(320/multiple)) }
		problems = append(problems, fmt.Sprintf("%s_%s_%d_%d_%d_%d_%d", types[(first+i)%len(types)],
			[]string{"NN", "NT", "TN", "TT"}[random.IntN(4)], side(), side(), side(), 1+random.IntN(2), random.Uint32()))
	}
	return problems
}

func testGEMMKernels(t *testing.T, library string, gpus []string, typesOn func(gpu string) []string) {
	program := hipProgram{
		source: "internal/rocmtest/testdata/" + library + ".cpp", folder: t.TempDir(),
		options: []string{"-std=c++20", "--offload-host-only", "--offload-arch=gfx90a", "-l" + library},
	}
	onGPUs(t, gpus, func(s *sample) {
		// With its cache, comgr 3.0 gives hipBLASLt the code of one compressed file in place of another's.
		s.env = []string{"AMD_COMGR_CACHE=0"}
		s.run(harness{
			command:  func(cases []string) []string { return append([]string{program.path(s)}, cases...) },
			outcomes: googleTestOutcomes,
		}, randomGEMMs(s.random, typesOn(s.gpu), scaled(3)))
	})
}

var gemmTypes = []string{"f32_f32", "f64_f64", "f16_f16", "f16_f32", "bf16_bf16", "bf16_f32", "i8_i32"}

func TestRocBLASKernels(t *testing.T) {
	testGEMMKernels(t, "rocblas", packaged, func(string) []string { return gemmTypes })
}

// Debian cannot install hipBLASLt's own tests.
func TestHipBLASLt(t *testing.T) {
	testGEMMKernels(t, "hipblaslt", []string{"mi210", "rx7900xtx", "rx9070xt"}, func(gpu string) []string {
		if gpu == "rx9070xt" {
			return append([]string{"fp8_f32", "fp8_f16", "bf8_bf16"}, gemmTypes...)
		}
		return gemmTypes
	})
}

func TestRocPRIM(t *testing.T) {
	program := hipProgram{source: "runtime/frontend/hsa/testdata/rocprim.hip", options: []string{"--offload-arch=gfx942"}, folder: t.TempDir()}
	onGPUs(t, []string{"mi300a"}, func(s *sample) {
		for range scaled(4) {
			// Each range of lengths has algorithms of its own.
			items := 1 + s.random.IntN(1<<(10+s.random.IntN(12)))
			output, err := s.exec(program.path(s), fmt.Sprint(items))
			if assert.NoError(s, err, "%d items\n%s", items, output) && assert.Regexp(s, `(?m)^ok$`, output) {
				s.passed++
			}
		}
	})
}
