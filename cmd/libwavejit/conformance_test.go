//go:build linux

package main

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

// These run suites that others wrote. `make conformance` runs them whole, and `make test` a slice.
var (
	whole       = flag.Bool("conformance", false, "run all of the outside OpenCL suites")
	chosenGPUs  = flag.String("gpus", "", "the GPUs for piglit and the workloads, with commas")
	backEnd     = flag.String("host", "", "the JIT's back end")
	suiteFolder = flag.String("suite", "", "the folder of the OpenCL workloads and their run.py")
)

// gpus returns those that -gpus names, or else the usual ones.
func gpus(usual ...string) []string {
	if *chosenGPUs == "" {
		return usual
	}
	return strings.Split(*chosenGPUs, ",")
}

// piglitSlice is what `make test` runs of the program files: a little of each kind.
var piglitSlice = regexp.MustCompile(`/(calls|global-offset|local-memory|mad-mix|program-scope-arrays|i32-stack-array|sampler|image-[\w-]+|` +
	`atomic_int64_cmpxchg-global-return|scalar-arithmetic-long|builtin-(float-sin|int-abs_diff|long-abs_diff)-1.0.generated|vstore-half-global)\.cl$`)

// piglitExceptions are the tests that fail through no fault of ours, each with the only parts of it
// that may fail. docs/conformance.md has the evidence.
var piglitExceptions = map[string]string{
	`^cl-api-get-extension-function-address-for-platform$`: `return NULL if platform is not a valid platform`,
	`^include-directories\.cl$`:                            `'include_test.h' file not found`,
	`^call-clobbers-amdgcn\.cl$`:                           `callee saved sgpr|Conditional call`,
	`^vstorea_half-(float|double)-\w+\.cl$`:                `(float|double)3"`,
}

var piglitFailure = regexp.MustCompile(`(?m)^Failed.*|.*fatal error.*|.*"subtest".*"fail".*`)

func isException(name, output string) bool {
	failures := piglitFailure.FindAllString(output, -1)
	for test, parts := range piglitExceptions {
		if excused := regexp.MustCompile(parts); regexp.MustCompile(test).MatchString(name) {
			return len(failures) > 0 && !slices.ContainsFunc(failures, func(line string) bool { return !excused.MatchString(line) })
		}
	}
	return false
}

// piglitImages matches the tests that must not be skipped where there are images.
var piglitImages = regexp.MustCompile(`image|sampler`)

const gpuWithImages = "rx7900xtx"

var piglitResult = regexp.MustCompile(`PIGLIT: \{"result": "(\w+)"`)

func runPiglit(t *testing.T, root, name string, args ...string) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		r := newExec(t, 10*time.Minute, args...)
		r.Dir = root
		err := r.Run()
		output := r.stdout.String() + r.stderr.String()
		result := piglitResult.FindStringSubmatch(output)
		require.NotNil(t, result, "%v\n%s", err, output)
		if result[1] == "fail" && isException(name, output) {
			t.Skip("a known exception")
		}
		if result[1] == "skip" {
			require.False(t, slices.Contains(args, gpuWithImages) && piglitImages.MatchString(name), "skipped: %s", output)
			t.Skip(r.stdout.String())
		}
		require.Equal(t, "pass", result[1], output)
	})
}

func TestPiglit(t *testing.T) {
	tester := testenv.File(t, "/usr/lib/*/piglit/bin/cl-program-tester")
	root := filepath.Dir(filepath.Dir(tester))
	apiTests, err := filepath.Glob(root + "/bin/cl-api-*")
	require.NoError(t, err)
	var files []string
	for _, folder := range []string{"tests/cl/program", "generated_tests/cl"} {
		require.NoError(t, fs.WalkDir(os.DirFS(root), folder, func(path string, _ fs.DirEntry, err error) error {
			if slices.Contains([]string{".cl", ".program_test"}, filepath.Ext(path)) && (*whole || piglitSlice.MatchString(path)) {
				files = append(files, path)
			}
			return err
		}))
	}
	require.NotEmpty(t, files)
	for i, gpu := range gpus("mi300a", "r9nano", gpuWithImages) {
		t.Run(gpu, func(t *testing.T) {
			for _, path := range apiTests {
				if *whole || i == 0 || gpu == gpuWithImages && piglitImages.MatchString(filepath.Base(path)) {
					runPiglit(t, root, filepath.Base(path), "--gpu", gpu, path)
				}
			}
			// With timing on, kernels this small would never reach the JIT.
			for _, path := range files {
				runPiglit(t, root, filepath.Base(path), "--gpu", gpu, "--timing", "off", tester, filepath.Join(root, path))
			}
		})
	}
}

func runClient(t *testing.T, args ...string) string {
	t.Helper()
	r := newExec(t, 3*time.Hour, args...)
	require.NoError(t, r.Run(), "%s\n%s", &r.stdout, &r.stderr)
	assert.NotContains(t, r.stderr.String(), "GPU fault")
	t.Log(&r.stderr)
	return r.stdout.String()
}

func onlyInWholeRun(t *testing.T) {
	t.Helper()
	if !*whole {
		t.Skip("too long for `make test`: run `make conformance`")
	}
}

func TestClinfo(t *testing.T) {
	output := runClient(t, "--set", "compute_units=12", testenv.Tool(t, "clinfo"))
	assert.NotRegexp(t, `<.*(error|size mismatch)`, output)
	assert.Regexp(t, `(?s)^Number of platforms +1\n +Platform Name +wavejit\n.*Max compute units +12\n`, output)
}

func TestCLBlast(t *testing.T) {
	for i, routine := range []string{"xaxpy", "xgemv", "xgemm", "xtrsm"} {
		t.Run(routine, func(t *testing.T) {
			if i > 0 {
				onlyInWholeRun(t)
			}
			assert.Regexp(t, `[1-9]\d* test\(s\) passed`, runClient(t, testenv.Tool(t, "clblast_test_"+routine)))
		})
	}
}

// clpeak sizes its kernels by the compute units, and a whole GPU would take it hours.
func TestClpeak(t *testing.T) {
	onlyInWholeRun(t)
	output := runClient(t, "--set", "compute_units=2", testenv.Tool(t, "clpeak"), "--use-event-timer")
	assert.Contains(t, output, "Kernel launch latency")
	assert.NotContains(t, output, "skipped")
}

func TestWorkloads(t *testing.T) {
	if *suiteFolder == "" {
		t.Skip("no workloads were named: run `make conformance`")
	}
	for _, gpu := range gpus("r9nano", "mi210", "mi300a", "rx6900xt", "rx7900xtx", "rx9070xt") {
		t.Run(gpu, func(t *testing.T) {
			assert.Contains(t, runClient(t, "--gpu", gpu, "/usr/bin/python3", filepath.Join(*suiteFolder, "run.py"), "--repeat", "1"), "geomean")
		})
	}
}
