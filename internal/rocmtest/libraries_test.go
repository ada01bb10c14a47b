//go:build rocm

package rocmtest

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var integer = regexp.MustCompile(`-?\b\d+\b`)

func integersIn(text string) (numbers []float64) {
	for _, digits := range integer.FindAllString(text, -1) {
		n, _ := strconv.ParseFloat(digits, 64) // it is all digits
		numbers = append(numbers, n)
	}
	return numbers
}

func productOf(numbers []float64) float64 {
	product := 1.0
	for _, n := range numbers {
		product *= max(n, 1)
	}
	return product
}

// forRunTimeKernels is the GPUs for a library that compiles on the spot, and so also has code for gfx942.
func forRunTimeKernels() []string { return append([]string{"mi300a"}, someOf(packaged)...) }

var fftBuffers = regexp.MustCompile(`_batch_(\d+)_.*_idist_(\d+)_odist_(\d+)`)

func isSmallFFT(name, _ string) bool {
	const maxElements = 1 << 18
	match := fftBuffers.FindStringSubmatch(name)
	if match == nil {
		return false
	}
	sizes := integersIn(strings.Join(match[1:], " "))
	return sizes[0]*max(sizes[1], sizes[2]) <= maxElements
}

// rocFFT compiles the kernels of each transform, which is most of the time that a case takes.
func TestRocFFT(t *testing.T) {
	onGPUs(t, forRunTimeKernels(), func(s *sample) {
		program := googleTest{"/usr/libexec/rocm/librocfft0-tests/rocfft-test",
			"--seed", fmt.Sprint(s.random.Uint32()), "--test_prob", "0.05", "--skip_runtime_fails", "0"}
		cases := program.list(s, "*/accuracy_test.*", isSmallFFT)
		program.run(s, spread(s.random, cases, scaled(3), suiteOf))
	})
}

// isSmallSolverCase also leaves out the sizes 0 and -1, which test only the checking of arguments.
func isSmallSolverCase(_, parameters string) bool {
	numbers := integersIn(parameters)
	return len(numbers) > 0 && numbers[0] > 1 && slices.Min(numbers) >= 0 && slices.Max(numbers) <= 130
}

func TestRocSOLVER(t *testing.T) {
	onGPUs(t, someOf(packaged), func(s *sample) {
		program := googleTest{"/usr/libexec/rocm/librocsolver0-tests/rocsolver-test"}
		cases := program.list(s, "checkin_lapack/*-*CSRRF*", isSmallSolverCase) // Debian lacks CSRRF's data
		program.run(s, spread(s.random, cases, scaled(20), suiteOf))
	})
}

// sparseCase is a record of rocsparse-test's data: the struct Arguments of rocSPARSE 6.4.
type sparseCase []byte

func (c sparseCase) function() string { return textAt(c, 539, 64) }

// isSmallAndOrdinary holds for a case with a generated matrix, as Debian lacks those that are read from files.
func (c sparseCase) isSmallAndOrdinary() bool {
	number := func(index int) int { return int(int32(binary.LittleEndian.Uint32(c[4*index:]))) }
	m, n, k, block, grid := number(0), number(1), number(2), number(4), number(9)*number(10)*number(11)
	file, category, onlyOn, notOn := textAt(c, 411, 128), textAt(c, 667, 32), textAt(c, 699, 32), textAt(c, 731, 32)
	return file == "*" && (category == "quick" || category == "pre_checkin") && onlyOn == "all" && notOn == "none" &&
		!strings.HasSuffix(c.function(), "bad_arg") && m > 1 && n != 0 && k != 0 && max(m, n, k, grid)*max(block, 1) <= 4000
}

func TestRocSPARSE(t *testing.T) {
	onGPUs(t, someOf(packaged), func(s *sample) {
		data := openCaseFile(s, "librocsparse1-tests/data/rocsparse_test.data", 788, 768, "ROCsparse")
		chosen := spread(s.random, recordsOf(data, sparseCase.isSmallAndOrdinary), scaled(30), sparseCase.function)
		s.env = []string{"GTEST_LISTENER=PASS_LINE_IN_LOG"}
		program := googleTest{"/usr/libexec/rocm/librocsparse1-tests/rocsparse-test", "--data", writeSample(s, data, chosen)}
		program.run(s, program.list(s, "quick/*:pre_checkin/*", nil))
	})
}

// miopenSuites need none of what Debian's MIOpen lacks: assembly kernels, Composable Kernel and MLIR.
var miopenSuites = []string{
	"UnitTestConvSolverDirectNaive", "UnitTestConvSolverOcl", "UnitTestActivationDescriptor", "SoftmaxFind20",
	"BN*Small2D", "GLU", "Kthvalue", "MultiMarginLoss", "PReLU", "RoPE", "SoftMarginLoss", "*LayerNorm", "GroupNorm",
	"Adam", "ReduceCalculation", "ReduceExtreme", "Getitem", "LayoutTranspose", "binaryTensorOps", "unaryTensorOps",
}

// isSmallMIOpenCase takes the product of the numbers before any that are printed as raw bytes.
func isSmallMIOpenCase(_, parameters string) bool {
	parameters, _, _ = strings.Cut(parameters, "-byte object")
	return productOf(integersIn(strings.ReplaceAll(parameters, "x", " "))) <= 1<<21
}

// MIOpen too compiles its kernels as it needs them.
func TestMIOpen(t *testing.T) {
	onGPUs(t, forRunTimeKernels(), func(s *sample) {
		// It passes "-isystem /usr/include", which hides math.h from the C++ library. This makes clang drop that.
		s.env = []string{"CCC_OVERRIDE_OPTIONS=#X-isystem"}
		program := googleTest{"/usr/libexec/rocm/libmiopen1-tests/miopen_gtest"}
		cases := program.list(s, "*GPU_"+strings.Join(miopenSuites, "*:*GPU_")+"*", isSmallMIOpenCase)
		program.run(s, spread(s.random, cases, scaled(4), func(name string) string {
			_, suite, _ := strings.Cut(name, "GPU_")
			family, _, _ := strings.Cut(suite, "_")
			return family
		}))
	})
}
