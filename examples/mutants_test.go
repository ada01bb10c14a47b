package examples

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
)

// These tests take one barrier, atomic or wait out of a right kernel, which checking must then report.

var mutantBuild = build{"clang-22", 5, "-shared", "-O2", "mi300a"}

func wholeSuite() map[string]func(*Job) {
	suite := maps.Clone(workloads)
	maps.Copy(suite, moreWorkloads)
	return suite
}

func findingsOf(t *testing.T, code []byte, name string, options runtime.Options) (found []runtime.Finding) {
	t.Helper()
	options.GPU, options.Timing = mutantBuild.gpu, "off"
	gpu, err := runtime.Open(options)
	require.NoError(t, err)
	defer gpu.Close()
	job, err := prepare(gpu, code, wholeSuite()[name], Small)
	require.NoError(t, err)
	require.NoError(t, job.Run(t.Context(), func(d runtime.Dispatch) { found = append(found, d.Findings...) }))
	return found
}

func linesOf(t *testing.T, name string) []string {
	text, err := os.ReadFile(filepath.Join("..", "perf", "suite", name+".cl"))
	require.NoError(t, err)
	return strings.Split(string(text), "\n")
}

// racingLines compiles and runs a workload, and returns the text of the two lines of each race.
func racingLines(t *testing.T, name string, lines []string) (races [][2]string) {
	const plain = `-Dplain_inc(p)=(*(p))++`
	code := mutantBuild.compile(t, strings.Join(lines, "\n"), "-gline-tables-only", plain, `-Dplain_add(p,x)=(*(p)+=(x))`)
	text := func(source []string) string {
		number, err := strconv.Atoi(strings.Split(source[len(source)-1], ":")[1])
		require.NoError(t, err)
		return lines[max(number-1, 0)]
	}
	for _, f := range findingsOf(t, code, name, runtime.Options{Check: true}) {
		if f.Kind == "race" {
			races = append(races, [2]string{text(f.Source), text(f.Other.Source)})
		}
	}
	return races
}

func TestCheckFindsEachMissingBarrierAndAtomic(t *testing.T) {
	tree := [][2]string{{"partial[t] = sum", "partial[t] +="}, {"partial[t] +=", "partial[t] +="}}
	// What each barrier of a kernel keeps apart. Those of spmv are between the lanes of one wave.
	for name, apart := range map[string][][2]string{
		"aes":       {{"table[t] =", "column(table"}},
		"dgemv":     tree,
		"histogram": {{"counts[t] = 0", "atomic_inc"}, {"atomic_inc", "counts[t]"}},
		"nbody":     {{"tile[t] =", "= tile[j]"}, {"tile[t] =", "= tile[j]"}},
		"reduce":    tree,
		"sgemm":     {{"b_tile[ty]", "= b_tile[d]"}, {"b_tile[ty]", "= b_tile[d]"}},
		"spmv":      {{}, {}},
		"transpose": {{"tile[ty + i][tx] =", "= tile[tx]"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lines := linesOf(t, name)
			for i, line := range lines {
				mutant, want := slices.Clone(lines), [2]string{"plain_", "plain_"}
				if strings.Contains(line, "barrier(") {
					mutant[i], want, apart = `__builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");`, apart[0], apart[1:]
				} else if mutant[i] = regexp.MustCompile(`atomic_(inc|add)`).ReplaceAllString(line, "plain_$1"); mutant[i] == line {
					continue
				}
				races := racingLines(t, name, mutant)
				if want == [2]string{} {
					assert.Empty(t, races)
					continue
				}
				assert.True(t, slices.ContainsFunc(races, func(r [2]string) bool {
					return strings.Contains(r[0], want[0]) && strings.Contains(r[1], want[1]) || strings.Contains(r[1], want[0]) && strings.Contains(r[0], want[1])
				}), "without line %d the races are %q", i+1, races)
			}
		})
	}
}

func TestCheckFindsOnlyTheRaceOfBFSInTheSuite(t *testing.T) {
	code := mutantBuild.compile(t, suiteSource(t))
	for name := range wholeSuite() {
		found := findingsOf(t, code, name, runtime.Options{CheckWaits: true})
		assert.Equal(t, name == "bfs", len(found) > 0, "%s: %+v", name, found)
		for _, f := range found {
			assert.Regexp(t, `^race global_atomic_cmpswap .* global_load_dword `, fmt.Sprint(f.Kind, " ", f.Instruction, " ", f.Other.Instruction))
		}
	}
}

// A wait just before a barrier is there for the memory model, and protects no register.
func TestCheckFindsMissingWaits(t *testing.T) {
	const opcodeBits, waitcnt, nop, barrier, near = 0xffff0000, 0xbf8c0000, 0xbf800000, 0xbf8a0000, 256
	var mutants, reported int
	for _, name := range []string{"bitonic", "dgemv", "histogram", "nbody", "reduce", "saxpy", "spmv", "stencil2d", "transpose"} {
		code := mutantBuild.compile(t, strings.Join(linesOf(t, name), "\n"))
		object, err := loader.Parse(code)
		require.NoError(t, err)
		text := object.Code[0]
		start := bytes.Index(code, text.Data)
		// A copy of the kernel follows it, as a function that nothing calls.
		kernel := object.Symbols[slices.IndexFunc(object.Symbols, func(s loader.Symbol) bool { return s.Name == object.Kernels[0].Name })]
		for at := int(kernel.Offset - text.Offset); at+8 <= int(kernel.Offset+kernel.Size-text.Offset); at += 4 {
			if binary.LittleEndian.Uint32(text.Data[at:])&opcodeBits != waitcnt || binary.LittleEndian.Uint32(text.Data[at+4:]) == barrier {
				continue
			}
			mutant := slices.Clone(code)
			binary.LittleEndian.PutUint32(mutant[start+at:], nop)
			found := findingsOf(t, mutant, name, runtime.Options{CheckWaits: true, CheckMemoryOnly: true, Engine: "interp"})
			if mutants++; slices.ContainsFunc(found, func(f runtime.Finding) bool { return f.PC-text.Offset-uint64(at) < near }) {
				reported++
			} else {
				t.Logf("%s: nothing is reported without the wait at %#x", name, text.Offset+uint64(at))
			}
		}
	}
	t.Logf("%d of %d reported", reported, mutants)
	assert.GreaterOrEqual(t, float64(reported), 0.95*float64(mutants))
	assert.Greater(t, mutants, 40)
}
