package main

import (
	"encoding/csv"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/examples"
	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
)

var mark = regexp.MustCompile(`// (\D+ \d+ \d+ -?\d+)\n`)

// planted lists the marked lines of a source, and found those of a record, in the same words.
func planted(source string) (bugs []string) {
	for _, at := range mark.FindAllStringSubmatchIndex(source, -1) {
		bugs = append(bugs, fmt.Sprintf("%d: %s", 1+strings.Count(source[:at[0]], "\n"), source[at[2]:at[3]]))
	}
	return bugs
}

func found(t *testing.T, dispatches []runtime.Dispatch) (bugs []string) {
	t.Helper()
	for _, d := range dispatches {
		for _, f := range d.Findings {
			require.NotEmpty(t, f.Source)
			line := strings.Split(f.Source[len(f.Source)-1], ":")[1]
			bugs = append(bugs, fmt.Sprintf("%s: %s %d %d %d", line, f.Kind, f.Group[0], f.Wave, f.Lane))
		}
	}
	return bugs
}

func TestCheckFindsThePlantedBugsOfAHIPProgram(t *testing.T) {
	folder := t.TempDir()
	program, record := filepath.Join(folder, "bugs"), filepath.Join(folder, "bugs.json")
	testenv.Run(t, "", "hipcc", "--offload-arch=gfx90a", "-O2", "-gline-tables-only", "testdata/bugs.hip", "-o", program)
	want := planted(readText(t, "testdata/bugs.hip"))
	require.Len(t, want, 8)
	for _, flags := range [][]string{{"--check", "--timing=off"}, {"--check=waits", "--roi=kernel=tile"}} {
		var stderr strings.Builder
		cmd := exec.Command(testenv.Installed(t), "exec", flags[0], flags[1], "--json", record, "--", program)
		cmd.Stderr = &stderr
		stdout, _ := cmd.Output()
		assert.Equal(t, statusWrong, cmd.ProcessState.ExitCode(), stderr.String())
		assert.Equal(t, "finished\n", string(stdout))
		assert.Equal(t, append(append(want, want...), want...), found(t, readRecord(t, record).Dispatches))
		assert.Regexp(t, `use after free in kernel stale\(.*: 4-byte load at offset 0 of a freed buffer of 2048 bytes, argument 1
  at .*bugs.hip:26:\d+
  in .global_load_dword .*
  first in dispatch 4, workgroup \(0,0,0\), wave 0, lane 0; 1,536 times in 3 dispatches`, stderr.String())
		assert.Contains(t, stderr.String(), "wavejit: --check found 8 errors")
	}
}

// The compiler loads more than the source asks in the first two statements.
const buggySource = `kernel void k(global int *out, constant int *three, constant uchar *one, local int *tile, int n) {
	int i = get_global_id(0), sum = three[0] * three[1] * three[2];
	sum += *(constant uchar *)__builtin_assume_aligned(one, 4);
	for (int round = 0; round < n; round++)
		tile[get_local_id(0) + (round == 150)] = sum; // LDS out of range 0 0 31
	out[i] = sum;
	barrier(CLK_GLOBAL_MEM_FENCE); // or both stores are one clause, with one line
	((global int2 *)(out + 1))[i < 100 ? 128 : 127] = 7; // out of bounds 0 0 0
}
`

func TestCheckIsTheSameOnEveryEngineAndGeneration(t *testing.T) {
	testenv.Tool(t, "clang-22")
	t.Chdir(t.TempDir())
	testenv.WriteFile(t, ".", "k.cl", buggySource)
	path := launchIn(t, ".", `code = "k.cl"
		buffers.out = { type = "i32", count = 258, save = "out.bin" }
		buffers.three = { type = "i32", values = [2, 3, 4] }
		buffers.one = { type = "u8", values = [5] }
		launch = { kernel = "k", grid = 256, group = 32, args = ["out", "three", "one", { local = 128 }, 200] }`)
	for _, gpu := range []string{"r9nano", "mi300a", "rx9070xt"} {
		for _, flag := range []string{"--timing=off", "--engine=interp", "--timing=detailed", "--check=waits"} {
			r := invoke(t.Context(), "run", path, "--gpu", gpu, "--check=memory", flag, "--json=out.json")
			require.Equal(t, statusWrong, r.status, r.stderr)
			dispatches := readRecord(t, "out.json").Dispatches
			require.Equal(t, planted(buggySource), found(t, dispatches), "%s %s\n%s", gpu, flag, r.stderr)
			assert.EqualValues(t, 8, dispatches[0].Findings[0].Count)
			assert.EqualValues(t, 100, dispatches[0].Findings[1].Count)
			assert.Contains(t, r.stderr, "8-byte store at offset 1028 of a buffer of 1032 bytes, argument 0 (out)")
			saved := readText(t, "out.bin")
			assert.EqualValues(t, 29, saved[0])
			assert.Zero(t, saved[4*257], "a stray lane stores nothing")
		}
	}
}

func TestCheckEndsALoopThatHasLeftItsBuffer(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.WriteFile(t, ".", "k.hsaco", testenv.OpenCL(t, "gfx942", `
		kernel void k(global volatile int *p) { while (p[get_local_id(0) + 1] == 0) {} }`))
	r := invoke(t.Context(), "run", "--check", "--timing=off", launchIn(t, ".", `code = "k.hsaco"
		buffers.p = { type = "i32", count = 1 }
		launch = { kernel = "k", grid = 64, group = 64, args = "p" }`))
	assert.Equal(t, statusWrong, r.status)
	assert.Contains(t, r.stderr, "GPU fault")
	assert.Contains(t, r.stderr, "compile with -g")
}

func TestCheckFindsMissingWaits(t *testing.T) {
	t.Chdir(t.TempDir())
	for gpu, body := range map[string]string{
		"mi25": `
			s_load_dwordx2 s[2:3], s[0:1], 0
			s_load_dword s4, s[0:1], 0
			s_waitcnt lgkmcnt(1)
			s_mov_b32 s5, s2 // missing wait 0 0 -1
			s_waitcnt lgkmcnt(0)
			v_lshlrev_b32 v0, 2, v0
			global_load_dword v1, v0, s[2:3]
			global_store_dword v0, v0, s[2:3]
			global_load_dword v2, v0, s[2:3]
			ds_read_b32 v3, v0
			s_waitcnt vmcnt(2)
			v_mov_b32 v4, v1
			v_mov_b32 v4, v2 // missing wait 0 0 0
			s_waitcnt vmcnt(0)
			global_store_dword v0, v3, s[2:3] // missing wait 0 0 0
			s_waitcnt lgkmcnt(0)
			s_mov_b64 exec, 0xf0
			global_load_dword v1, v0, s[2:3]
			s_mov_b64 exec, 0x0f
			v_mov_b32 v4, v1
			s_mov_b64 exec, -1
			v_mov_b32 v4, v1 // missing wait 0 0 4`,
		"rx6900xt": `
			s_load_dwordx2 s[2:3], s[0:1], 0
			s_waitcnt lgkmcnt(0)
			global_load_dword v1, v0, s[2:3]
			global_store_dword v0, v0, s[2:3]
			s_waitcnt vmcnt(1)
			v_mov_b32 v4, v1 // missing wait 0 0 0`,
		"rx9070xt": `
			s_load_b64 s[2:3], s[0:1], 0
			s_wait_dscnt 0
			v_mov_b32 v4, s3 // missing wait 0 0 -1
			s_wait_kmcnt 0
			global_load_b32 v1, v0, s[2:3]
			global_load_d16_hi_b16 v2, v0, s[2:3]
			s_wait_loadcnt 1
			v_add_f16 v4, v1, v2
			v_dual_mov_b32 v4, v1 :: v_dual_mov_b32 v3, v2 // missing wait 0 0 0`,
	} {
		source := testenv.Kernel("k", body+"\ns_endpgm", `.amdhsa_user_sgpr_kernarg_segment_ptr 1
			.amdhsa_kernarg_size 8
			.amdhsa_group_segment_fixed_size 128
			.amdhsa_next_free_vgpr 8
			.amdhsa_next_free_sgpr 8`)
		testenv.Tool(t, "clang-22")
		testenv.WriteFile(t, ".", "k.s", source)
		path := launchIn(t, ".", `code = "k.s"
			buffers.p = { type = "i32", count = 32 }
			launch = { kernel = "k", grid = 64, group = 32, args = "p" }`)
		succeed(t, "run", path, "--gpu", gpu, "--check=memory")
		var said []string
		for _, engine := range []string{"interp", "jit"} {
			r := invoke(t.Context(), "run", path, "--gpu", gpu, "--check=memory,waits", "--json=out.json", "--engine", engine)
			require.Equal(t, statusWrong, r.status, r.stderr)
			record := readRecord(t, "out.json")
			assert.Equal(t, planted(source), found(t, record.Dispatches), r.stderr)
			assert.Equal(t, engine == "jit", record.Total.JITInstructions > 0)
			said = append(said, r.stderr)
		}
		assert.Equal(t, said[0], said[1])
	}
	assert.Contains(t, refuse(t, statusUsage, "run", "saxpy", "--check=leaks"), "--check=waits")
}

func TestCheckFindsNothingInTheExamples(t *testing.T) {
	gpus := []string{"r9nano", "mi210", "mi355x", "rx6900xt", "rx7900xtx", "rx9070xt"}
	for i, name := range examples.Names() {
		for _, flag := range []string{"--check", "--check=waits"} {
			assert.Contains(t, succeed(t, "run", name, "--size=small", "--timing=off", "--gpu", gpus[i%len(gpus)], flag), " 0 errors in memory")
		}
	}
}

func TestTraceOfARegion(t *testing.T) {
	folder := scaleFolder(t)
	t.Chdir(folder)
	path := launchIn(t, folder, scaleLaunch+"repeat = 3\n", "group = [4]", "group = [2]")
	for _, test := range []struct {
		flag  string
		waves int
	}{{"--roi=dispatch=1,groups=1", 1}, {"--timing=off", 6}} {
		succeed(t, "run", path, test.flag, "--trace=trace.csv", "--json=out.json")
		rows, err := csv.NewReader(strings.NewReader(readText(t, "trace.csv"))).ReadAll()
		require.NoError(t, err)
		assert.Equal(t, "process,dispatch,workgroup,wave,pc,exec,instruction,bytes,global,lds,scratch,cycle,done,compute_unit,level", strings.Join(rows[0], ","))
		assert.Len(t, rows[1:], test.waves*int(readRecord(t, "out.json").Total.Instructions)/6)
		assert.Equal(t, "s_endpgm", rows[len(rows)-1][6])
		assert.Equal(t, test.flag == "--timing=off", rows[len(rows)-1][11] == "", "its cycle")
	}
	succeed(t, "run", path, "--roi=dispatch=1,groups=1", "--trace=trace.csv")
	text := readText(t, "trace.csv")
	assert.Regexp(t, `\n0,1,1,0,0x\w+,0x3,"ds_write_b32 [^"]+",4,,0:0x8 1:0xc,,\d+,\d+,0,lds\n`, text)
	assert.Regexp(t, `\n0,1,1,0,0x\w+,0x3,"global_store_dword [^"]+",4,0:0x\w+008 1:0x\w+00c,,,\d+,\d+,0,l2\n`, text)

	assert.Contains(t, refuse(t, statusUsage, "run", path, "--roi=dispatch=7", "--trace=trace.csv"), "no instruction")
	assert.Equal(t, text, readText(t, "trace.csv"))
}

// The waves run for longer between barriers than an engine's turn lasts, and for different lengths.
func TestTheTraceIsTheSameOnBothEngines(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Tool(t, "clang-22")
	testenv.WriteFile(t, ".", "k.s", testenv.Kernel("k", `
		v_readfirstlane_b32 s3, v0
		v_lshlrev_b32 v1, 2, v0
		v_cmpx_gt_u32 vcc, 130, v0
		s_mov_b32 s4, 2
	round:
		s_mul_i32 s5, s3, 100
	again:
		ds_write_b32 v1, v0
		s_sub_u32 s5, s5, 1
		s_cbranch_scc0 again
		s_barrier
		s_sub_u32 s4, s4, 1
		s_cmp_lg_u32 s4, 0
		s_cbranch_scc1 round
		s_endpgm`, ".amdhsa_group_segment_fixed_size 1024\n.amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8"))
	path := launchIn(t, ".", "code = \"k.s\"\nlaunch = { kernel = \"k\", grid = 192, group = 192 }")
	for _, timing := range []string{"--timing=off", "--timing=detailed"} {
		succeed(t, "run", path, "--gpu=mi50", timing, "--engine=interp", "--trace=interp.csv", "--json=interp.json")
		succeed(t, "run", path, "--gpu=mi50", timing, "--engine=jit", "--trace=jit.csv", "--json=jit.json")
		text, total := readText(t, "jit.csv"), readRecord(t, "jit.json").Total
		assert.True(t, text == readText(t, "interp.csv"), timing) //nolint:testifylint // a difference would be too long to show
		assert.EqualValues(t, 1+total.Instructions, strings.Count(text, "\n"))
		assert.InEpsilon(t, total.Instructions, total.JITInstructions, 0.01)
		assert.Equal(t, readRecord(t, "interp.json").Total.Cycles, total.Cycles)
	}
}
