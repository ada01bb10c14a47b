package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/jit"
	"github.com/wavejit/wavejit/perf/bench"
)

func TestBenchPrintsEachFormatAndWritesJSON(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bench.json")
	args := []string{"bench", "saxpy", "--size", "small", "--time", "0", "--threads", "1"}
	table := succeed(t, append(args, "--gpu", "mi210", "--json", path)...)
	assert.Regexp(t, `(?m)^saxpy +interp +- +1 `, table)

	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var report bench.Report
	require.NoError(t, json.Unmarshal(data, &report))
	assert.Equal(t, "mi210", report.GPU)
	assert.Len(t, report.Cases, len(jit.Hosts())+1)

	lines := succeed(t, append(args, "--engine", "interp", "--count", "3", "--format", "go")...)
	assert.Equal(t, 3, strings.Count(lines, "\nBenchmarkSaxpy/engine=interp/host=none/threads=1\t1\t"))
}

func TestBenchRefusesBadChoicesBeforeItMeasures(t *testing.T) {
	for args, cause := range map[string]string{
		"sgemm gemm": `no example "gemm"`, "--engine jit,fast": `"fast"`, "--host sse2": "back end", "--threads 1,-1": "threads",
		"--size vast": `no size "vast"`, "--format csv": `"csv"`, "--count 0": "--count", "--time -1s": "negative",
		"--engine interp --host avx2": "only to the engine jit", "--engine interp --perf-map": "only to the engine jit",
	} {
		if len(jit.Hosts()) == 0 && strings.Contains(args, "jit") {
			continue
		}
		assert.Contains(t, refuse(t, statusUsage, strings.Fields("bench "+args)...), cause)
	}
}

func TestThePerfMapNamesTracesOnlyWhenAsked(t *testing.T) {
	assert.Contains(t, refuse(t, statusUsage, "run", "saxpy", "--engine", "interp", "--perf-map"), "perf map")
	if len(jit.Hosts()) == 0 {
		t.Skip("this machine has no back end")
	}
	path := fmt.Sprintf("/tmp/perf-%d.map", os.Getpid())
	t.Cleanup(func() { _ = os.Remove(path) })
	succeed(t, "run", "saxpy", "--size", "small")
	require.NoFileExists(t, path)

	assert.Contains(t, succeed(t, "run", "saxpy", "--size", "small", "--timing", "off", "--perf-map"), "correct")
	names, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Regexp(t, `^([0-9a-f]+ [0-9a-f]+ saxpy\+0x[0-9a-f]+\.v\d+\n)+$`, string(names))

	// perf reads the map only for executable memory that no file backs.
	mappings, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	hex := func(text string) uint64 {
		n, err := strconv.ParseUint(text, 16, 64)
		require.NoError(t, err)
		return n
	}
	address, anonymous := hex(strings.Fields(string(names))[0]), false
	for _, m := range regexp.MustCompile(`(?m)^(\w+)-(\w+) r-xp \w+ 00:00 0 *$`).FindAllStringSubmatch(string(mappings), -1) {
		anonymous = anonymous || hex(m[1]) <= address && address < hex(m[2])
	}
	assert.True(t, anonymous)
}

func TestDisasmShowsHostCode(t *testing.T) {
	output := succeed(t, "disasm", "saxpy", "--gpu", "mi300a", "--host-code", "--host", "avx512")
	assert.Regexp(t, `(?m)^block [0-9a-f]+: \d+ instructions, \d+ for avx512$`, output)
	assert.Regexp(t, `\| +[0-9a-f]+  vfmadd\d+ps zmm`, output)
	assert.Contains(t, output, "s_endpgm")
	assert.Less(t, strings.Count(output, "s_nop"), 10, "the padding is left out")

	assert.Contains(t, refuse(t, statusUsage, "disasm", "saxpy", "--host", "avx512"), "only with --host-code")
	assert.Contains(t, refuse(t, statusUsage, "disasm", "saxpy", "--host-code", "--host", "sse2"), `no back end "sse2"`)
}
