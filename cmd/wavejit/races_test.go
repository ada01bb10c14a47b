package main

import (
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
)

// markedLines lists the lines of a source that end in the name of a kind of finding, and perhaps in the
// GPUs that have it.
func markedLines(source, gpu string) (marked []string) {
	mark := regexp.MustCompile(`// (race|unset memory|out of bounds|missing wait|LDS out of range)( in wave32| on RDNA| on RDNA 4)?$`)
	prefixes := map[string]string{" in wave32": "rx", " on RDNA": "rx", " on RDNA 4": "rx9"}
	for i, line := range strings.Split(source, "\n") {
		if m := mark.FindStringSubmatch(line); m != nil && strings.HasPrefix(gpu, prefixes[m[2]]) {
			marked = append(marked, fmt.Sprintf("%3d: %s", i+1, m[1]))
		}
	}
	return marked
}

// reportedLines lists those of the findings in a record, with both of each race.
func reportedLines(t *testing.T, path string) []string {
	t.Helper()
	reported := map[string]bool{}
	add := func(kind string, source []string) {
		require.NotEmpty(t, source)
		line, err := strconv.Atoi(strings.Split(source[len(source)-1], ":")[1])
		require.NoError(t, err)
		reported[fmt.Sprintf("%3d: %s", line, kind)] = true
	}
	for _, d := range readRecord(t, path).Dispatches {
		for _, f := range d.Findings {
			if add(f.Kind, f.Source); f.Kind == "race" {
				add(f.Kind, f.Other.Source)
			}
		}
	}
	return slices.Sorted(maps.Keys(reported))
}

func TestCheckTellsRacesFromSynchronisation(t *testing.T) {
	testenv.Tool(t, "clang-22")
	source := readText(t, "testdata/races.cl")
	t.Chdir(t.TempDir())
	testenv.WriteFile(t, ".", "k.cl", source)
	var file strings.Builder
	file.WriteString("code = \"k.cl\"\noptions = \"-cl-std=CL2.0\"\n")
	for _, kernel := range regexp.MustCompile(`(?m)^KERNEL\((\w+)\)`).FindAllStringSubmatch(source, -1) {
		fmt.Fprintf(&file, `
			[buffers.%[1]s]
			type = "i32"
			count = 1024
			[buffers.%[1]s_flags]
			type = "i32"
			count = 1024
			[[launch]]
			kernel = "%[1]s"
			grid = 1024
			group = 128
			args = ["%[1]s", "%[1]s_flags"]`, kernel[1])
	}
	path := launchIn(t, ".", file.String())
	for _, gpu := range []string{"r9nano", "mi210", "mi300a", "rx6900xt", "rx7900xtx", "rx9070xt"} {
		// Each runs the waves in another order.
		for _, flags := range [][]string{{"--timing=off"}, {"--engine=interp", "--threads=1"}, {"--timing=detailed", "--check=waits"}} {
			r := invoke(t.Context(), append([]string{"run", path, "--gpu", gpu, "--check", "--json=out.json"}, flags...)...)
			require.Equal(t, statusWrong, r.status, r.stderr)
			require.Equal(t, markedLines(source, gpu), reportedLines(t, "out.json"), "%s %s\n%s", gpu, flags, r.stderr)
			assert.Contains(t, r.stderr, "with no acquire fence of device scope before the load")
			assert.Contains(t, r.stderr, "with no release fence of device scope after the store")
			assert.Contains(t, r.stderr, "with no flag or lock that passes from one to the other")
			assert.Contains(t, r.stderr, "at offset 400 of the variable table, of 400 bytes")
		}
		r := invoke(t.Context(), "run", path, "--gpu", gpu, "--check=memory", "--timing=off")
		assert.Contains(t, r.stderr, "--check found 1 error, the first of them out of bounds in kernel past_a_variable")
	}
}

func TestCheckFollowsHandWrittenCode(t *testing.T) {
	testenv.Tool(t, "clang-22")
	t.Chdir(t.TempDir())
	for name, test := range map[string]struct{ gpu, body string }{
		"split barriers": {"rx9070xt", `
			v_lshlrev_b32 v0, 2, v0
			v_xor_b32 v1, 256, v0
			ds_store_b32 v0, v0
			ds_store_b32 v0, v0 offset:512 // race
			s_barrier_signal -1
			ds_store_b32 v0, v0 offset:1024 // race
			ds_load_b32 v2, v1 offset:512 // race
			s_barrier_wait -1
			ds_load_b32 v2, v1
			ds_load_b32 v2, v1 offset:1024 // race`},
		"loads out of range": {"mi50", `
			v_mov_b32 v1, 0xf00000
			ds_read_b32 v2, v1
			v_mov_b32 v1, 0x1000
			ds_read_b32 v3, v1 // LDS out of range
			v_or_b32 v1, 0xf00000, v0
			ds_read_b32 v4, v1 // LDS out of range`},
		"an unset condition": {"mi50", `
			ds_read_b32 v2, v0
			s_waitcnt lgkmcnt(0)
			v_cmp_eq_u32 vcc, 0, v2
			s_and_saveexec_b64 s[4:5], vcc // unset memory`},
		"overwritten registers": {"mi50", `
			global_load_dword v2, v0, s[2:3]
			global_load_dword v2, v0, s[2:3]
			v_mov_b32 v2, 5 // missing wait`},
		"a full counter": {"mi50", `
			ds_read_b32 v2, v0
			.rept 14
			ds_read_b32 v3, v0
			.endr
			v_mov_b32 v4, v2 // missing wait
			ds_read_b32 v3, v0
			v_mov_b32 v4, v2`},
		"loads to LDS": {"mi300a", `
			v_lshlrev_b32 v0, 2, v0
			v_xor_b32 v1, 256, v0
			s_nop 4
			v_readfirstlane_b32 s4, v0
			s_mov_b32 m0, s4
			global_load_lds_dword v0, s[2:3]
			ds_read_b32 v2, v0 // missing wait
			s_barrier
			ds_read_b32 v2, v1 // missing wait
			s_waitcnt vmcnt(0)
			ds_read_b32 v2, v0
			s_barrier
			ds_read_b32 v2, v1`},
	} {
		directives := `.amdhsa_user_sgpr_kernarg_segment_ptr 1
			.amdhsa_kernarg_size 8
			.amdhsa_group_segment_fixed_size 2048
			.amdhsa_next_free_vgpr 8
			.amdhsa_next_free_sgpr 8`
		if test.gpu == "mi300a" {
			directives += "\n.amdhsa_accum_offset 8"
		}
		source := testenv.Kernel("k", "s_load_dwordx2 s[2:3], s[0:1], 0\ns_waitcnt lgkmcnt(0)"+test.body+"\ns_endpgm", directives)
		if test.gpu == "rx9070xt" {
			source = strings.Replace(source, "s_waitcnt lgkmcnt(0)", "s_wait_kmcnt 0", 1)
		}
		testenv.WriteFile(t, ".", "k.s", source)
		path := launchIn(t, ".", `code = "k.s"
			buffers.p = { type = "i32", count = 256 }
			launch = { kernel = "k", grid = 512, group = 128, args = "p" }`)
		for _, engine := range []string{"interp", "jit"} {
			r := invoke(t.Context(), "run", path, "--gpu", test.gpu, "--check=waits", "--json=out.json", "--engine", engine)
			require.Equal(t, statusWrong, r.status, r.stderr)
			assert.Equal(t, markedLines(source, test.gpu), reportedLines(t, "out.json"), "%s\n%s", name, r.stderr)
		}
	}
}

func TestARaceIsReportedAndMayBeSuppressed(t *testing.T) {
	testenv.Tool(t, "clang-22")
	t.Chdir(t.TempDir())
	testenv.WriteFile(t, ".", "k.cl", `kernel void turn(global int *out) {
		local int tile[128];
		tile[get_local_id(0)] = 1;
		int x = tile[127 - get_local_id(0)];
		out[get_global_id(0)] = x;
	}`)
	path := launchIn(t, ".", `code = "k.cl"
		buffers.out = { type = "i32", count = 256 }
		launch = { kernel = "turn", grid = 256, group = 128, args = "out", repeat = 2 }`)
	r := invoke(t.Context(), "run", path, "--gpu=mi210", "--check", "--json=out.json")
	assert.Equal(t, statusWrong, r.status)
	assert.Regexp(t, `race in kernel turn: store at offset 0 of LDS, and another wave's load, with no barrier between them
  at .*k.cl:3:\d+
  in .ds_write_b32 .*
  first in dispatch 0, workgroup \(0,0,0\), wave 0; \d+ times in 2 dispatches
  the other access is by workgroup \(0,0,0\), wave 1
  at .*k.cl:4:\d+
  in .ds_read_b32 .*
wavejit: --check found 1 error`, r.stderr)
	succeed(t, "report", "out.json", "-o", "out.html")
	assert.Regexp(t, `(?s)id="findings".*no barrier between them.*k.cl:3:.*wave 0: ds_write.*k.cl:4:.*wave 1: ds_read`, readText(t, "out.html"))
	succeed(t, "run", path, "--check=memory")

	for rule, status := range map[string]int{
		"race: turn": 0, "Race:t*n # ours": 0, "*: k.cl:4": 0, "race: tur": statusWrong, "race: k.cl:5": statusWrong, "unset memory: *": statusWrong,
	} {
		testenv.WriteFile(t, ".", "known.txt", "\ufeff# Known\r\n\r\n"+rule+"\r\n")
		assert.Equal(t, status, invoke(t.Context(), "run", path, "--check", "--suppress=known.txt").status, rule)
	}
	assert.Contains(t, refuse(t, statusUsage, "run", path, "--suppress=known.txt"), "--check")
	assert.Contains(t, refuse(t, statusUsage, "run", path, "--check", "--suppress=known.txt", "--json=known.txt"), "the suppression file")
	testenv.WriteFile(t, ".", "known.txt", "races: turn")
	assert.Contains(t, refuse(t, statusUsage, "run", path, "--check", "--suppress=known.txt"), `"races: turn" is not KIND:PATTERN`)
	_, err := runtime.Open(runtime.Options{Check: true, Suppress: []string{"race"}})
	assert.ErrorIs(t, err, runtime.ErrInvalid)
}

func TestAWrongResultSuggestsChecking(t *testing.T) {
	testenv.Tool(t, "clang-22")
	t.Chdir(t.TempDir())
	testenv.WriteFile(t, ".", "k.cl", "kernel void k(global int *out) { out[0] = 1; }")
	testenv.WriteFile(t, ".", "want.bin", "\x02\x00\x00\x00")
	path := launchIn(t, ".", `code = "k.cl"
		buffers.out = { type = "i32", count = 1, expect = "want.bin" }
		launch = { kernel = "k", grid = 1, group = 1, args = "out" }`)
	assert.Contains(t, invoke(t.Context(), "run", path).stderr, "run with --check")
	assert.NotContains(t, invoke(t.Context(), "run", path, "--check").stderr, "run with --check")
}

// underExec runs a program for PyOpenCL, which must have findings, and returns what was printed.
func underExec(t *testing.T, flag, program string) string {
	t.Helper()
	cmd := exec.Command(testenv.Installed(t), "exec", flag, "--gpu=mi210", "--", testenv.Tool(t, "/usr/bin/python3"), "-c", `
import pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
whole = cl.Buffer(context, cl.mem_flags.READ_WRITE, 16384)
`+program+"\nqueue.finish()")
	cmd.Dir = t.TempDir()
	output, _ := cmd.CombinedOutput()
	require.Equal(t, statusWrong, cmd.ProcessState.ExitCode(), "%s", output)
	return string(output)
}

func TestCheckBoundsSubBuffers(t *testing.T) {
	for _, flag := range []string{"--check", "--check=memory"} {
		output := underExec(t, flag, `
source = """kernel void k(global int *a, global int *b) { a[get_global_id(0)] = 1; }
            kernel void uniform(global const int *a, global int *b) { b[0] = a[100]; }"""
program = cl.Program(context, source).build(cache_dir=False)
first, second = whole.get_sub_region(4096, 400), whole.get_sub_region(8192, 400)
for items, other in (100, second), (101, second), (101, whole):
    program.k(queue, (items,), None, first, other)
program.uniform(queue, (1,), None, first, second)`)
		assert.Contains(t, output, "4-byte store at offset 400 of the sub-buffer in argument 0, of 400 bytes")
		assert.Contains(t, output, "first in dispatch 1, workgroup (0,0,0), wave 1, lane 36; 1 time in 1 dispatch")
		assert.Contains(t, output, "4-byte load at offset 400 of the sub-buffer in argument 0, of 400 bytes")
	}
}

func TestCheckTellsAtomicStoresByTheSourceOfAnOpenCLProgram(t *testing.T) {
	output := underExec(t, "--check", `
source = """kernel void relaxed(global int *a) { __atomic_store_n(a, get_group_id(0), __ATOMIC_RELAXED); }
            kernel void plain(global int *a) { *a = get_group_id(0); }"""
for kernel in cl.Program(context, source).build(cache_dir=False).all_kernels():
    kernel(queue, (256,), (64,), whole)`)
	assert.Contains(t, output, "race in kernel plain")
	assert.NotContains(t, output, "race in kernel relaxed")
}
