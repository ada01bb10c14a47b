//go:build rocm

package rocmtest

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

// blasCase is a record of rocblas-test's data: the struct Arguments of rocBLAS 6.4.
type blasCase []byte

func (c blasCase) integer(offset int) float64 {
	return float64(int64(binary.LittleEndian.Uint64(c[offset:])))
}

func (c blasCase) function() string { return textAt(c, 0, 64) }
func (c blasCase) category() string { return textAt(c, 128, 64) }
func (c blasCase) isGEMM() bool     { return strings.HasPrefix(c.function(), "gemm") }

// variant is what chooses the family of a GEMM's kernels: the types and the transpositions.
func (c blasCase) variant() string { return string(c[472:492]) + string(c[553:555]) }

// isOrdinary is false for a case that checks no result, needs several GPUs or one target, or is a known bug.
func (c blasCase) isOrdinary() bool {
	checksNoResult := strings.HasSuffix(c.function(), "bad_arg") || strings.HasSuffix(c.function(), "get_solutions")
	knownBugs, target := textAt(c, 192, 64), textAt(c, 508, 4)
	return !checksNoResult && knownBugs == "" && target == "" && slices.Contains([]string{"quick", "pre_checkin", "nightly"}, c.category())
}

func (c blasCase) isOfVectors() bool {
	prefixes := []string{"asum", "axpy", "copy", "dot", "iam", "nrm2", "rot", "scal", "swap", "set_get_vector"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(c.function(), prefix) })
}

// isSmall holds for a case that has work to do, and whose reference takes a fraction of a second. That
// still gives a GEMM several tiles in each direction, and ragged edges.
func (c blasCase) isSmall() bool {
	m, n, k, batches := c.integer(344), c.integer(352), c.integer(360), c.integer(432)
	largest := func(first, last int) (size float64) {
		for offset := first; offset <= last; offset += 8 {
			size = max(size, c.integer(offset), -c.integer(offset))
		}
		return size
	}
	stride, leading, increment := largest(288, 328), largest(384, 408), largest(416, 424)
	switch {
	case min(m, n, k, batches) <= 0, stride*batches > 1<<23, batches > 300:
		return false
	case c.isOfVectors():
		return n*max(increment, 1)*batches <= 1<<18
	}
	side := max(m, n, k)
	if c.isGEMM() {
		return m*n*k*batches <= 1<<25 && max(side, leading)*side*batches <= 1<<21
	}
	return side*side*side*batches <= 1<<26 && max(leading, increment)*side*batches <= 1<<20
}

func TestRocBLAS(t *testing.T) {
	onGPUs(t, packaged, func(s *sample) {
		data := openCaseFile(s, "librocblas4-tests/data/rocblas_gtest.data", 592, 576, "ROCblas")
		cases := recordsOf(data, func(c blasCase) bool { return c.isSmall() && c.isOrdinary() })
		gemms := slices.DeleteFunc(slices.Clone(cases), func(c blasCase) bool { return !c.isGEMM() })
		// Most of the library's code is Tensile's GEMM kernels, so they get a share of their own.
		chosen := slices.Concat(
			spread(s.random, cases, scaled(60), blasCase.function),
			spread(s.random, gemms, scaled(30), blasCase.variant))
		s.env = []string{"GTEST_LISTENER=PASS_LINE_IN_LOG", "ROCBLAS_TEST_NO_SIGACTION=1"}
		program := googleTest{"/usr/libexec/rocm/librocblas4-tests/rocblas-test", "--data", writeSample(s, data, chosen)}
		program.run(s, program.list(s, "_/*", nil))
	})
}
