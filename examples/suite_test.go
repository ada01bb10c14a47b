package examples

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/timing"
)

var everyBuild = flag.Bool("every-build", false, "run the suite from every compiler, version, form, level and target")

// build is one way to compile the suite.
type build struct {
	clang   string
	version int
	form    string // -shared or -c
	level   string
	gpu     string
}

// quickBuilds has each compiler, version, form and level at least once.
var quickBuilds = []build{
	{"clang-15", 2, "-shared", "-O2", "r9nano"},
	{"clang-15", 3, "-shared", "-O0", "mi50"},
	{"clang-22", 4, "-c", "-O2", "mi100"},
	{"clang-22", 5, "-c", "-O0", "mi300a"},
	{"clang-22", 6, "-shared", "-O2", "mi355x"},
}

func allBuilds(t *testing.T) []build {
	var builds []build
	seen := map[string]bool{}
	for _, name := range timing.Names() {
		target := targetOf(t, name)
		if seen[target] {
			continue
		}
		seen[target] = true
		for _, level := range []string{"-O0", "-O2"} {
			for version := 4; version <= 6; version++ {
				builds = append(builds, build{"clang-22", version, "-shared", level, name}, build{"clang-22", version, "-c", level, name})
			}
			// The first version that clang-15 has for each target that it and its libraries know.
			first, known := map[string]int{"gfx803": 2, "gfx900": 2, "gfx906": 2, "gfx908": 3, "gfx90a": 3, "gfx1030": 3}[target]
			for version := first; known && version <= 5; version++ {
				builds = append(builds, build{"clang-15", version, "-shared", level, name})
			}
		}
	}
	return builds
}

func targetOf(t testing.TB, gpu string) string {
	description, err := timing.Load(gpu)
	require.NoError(t, err)
	return description.Target
}

// compile builds source with AMD's device libraries.
func (b build) compile(t testing.TB, source string, options ...string) []byte {
	target := targetOf(t, b.gpu)
	libraries := filepath.Dir(testenv.File(t, "/usr/lib/*/amdgcn/bitcode/ocml.bc"))
	if b.clang == "clang-22" {
		libraries = filepath.Join(testenv.Prefix(t, "WAVEJIT_TEST_ROCM6"), "lib/amdgcn/bitcode")
	}
	if b.version == 2 && target == "gfx906" {
		target += ":sramecc-" // Version 2 has no name for the other settings.
	}
	return testenv.Build(t, source, b.clang, append(options, "-target", "amdgcn-amd-amdhsa", "-mcpu="+target, "-cl-std=CL1.2", "-w",
		b.form, b.level, fmt.Sprint("-mcode-object-version=", b.version), "--rocm-device-lib-path="+libraries, "-x", "cl", "-")...)
}

// suiteSource joins all the kernels, which saves starting the compiler for each.
func suiteSource(t testing.TB) string {
	var source strings.Builder
	paths, err := filepath.Glob("../perf/suite/*.cl")
	require.NoError(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		fmt.Fprintf(&source, "%s\n#undef TILE\n#pragma OPENCL FP_CONTRACT ON\n", text)
	}
	return source.String()
}

func TestSuiteHoweverItIsBuilt(t *testing.T) {
	builds := quickBuilds
	if *everyBuild {
		builds = allBuilds(t)
	}
	suite, source := wholeSuite(), suiteSource(t)
	for _, b := range builds {
		t.Run(fmt.Sprintf("%s/%s,v%d,%s,%s", b.gpu, b.clang, b.version, b.form, b.level), func(t *testing.T) {
			t.Parallel()
			code := b.compile(t, source)
			for _, name := range slices.Sorted(maps.Keys(suite)) {
				t.Run(name, func(t *testing.T) {
					var outcomes []outcome
					for _, engine := range engines {
						job, err := prepare(open(t, runtime.Options{GPU: b.gpu, Engine: engine}), code, suite[name], Small)
						require.NoError(t, err)
						outcomes = append(outcomes, runAndCheck(t, job))
					}
					if name != "bfs" { // Its queue has the order of its atomics.
						assert.Equal(t, outcomes[0], outcomes[1])
					}
				})
			}
		})
	}
}

func TestEditedKernelAtEveryLevel(t *testing.T) {
	source, err := os.ReadFile("kernels/aes.cl")
	require.NoError(t, err)
	edited := strings.Replace(string(source), "#pragma unroll", "#pragma nounroll", 1)
	require.NotEqual(t, string(source), edited)
	for _, clang := range []string{"clang-15", "clang-22"} {
		for level := range 4 {
			code := testenv.OpenCLWith(t, clang, "gfx90a", edited, fmt.Sprint("-O", level))
			job, err := prepare(open(t, runtime.Options{GPU: "mi210"}), code, aesCounter, Small)
			require.NoError(t, err)
			runAndCheck(t, job)
		}
	}
}
