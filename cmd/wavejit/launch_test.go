package main

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/wavejit/wavejit/internal/testenv"
)

const scaleSource = `kernel void scale(global float *y, global const float *x, float a, local float *tile)
{
    int i = get_global_id(0);
    tile[i] = x[i];
    y[i] = a * tile[i];
}`

const scaleLaunch = `code = "my code.hsaco"

[buffers.x]
type = "f32"
count = 4
fill = "iota"

[buffers.y]
type = "f32"
count = 4
expect = [0, 2, 4, 6]

[[launch]]
kernel = "scale"
grid = [4]
group = [4]
args = ["y", "x", 2, { local = 16 }]
`

// launchIn writes a launch file, with pairs of old and new text replaced.
func launchIn(t *testing.T, folder, text string, edits ...string) string {
	t.Helper()
	return testenv.WriteFile(t, folder, "launch.toml", strings.NewReplacer(edits...).Replace(text))
}

func scaleFolder(t *testing.T) string {
	t.Helper()
	folder := t.TempDir()
	testenv.WriteFile(t, folder, "my code.hsaco", testenv.OpenCL(t, "gfx90a", scaleSource))
	return folder
}

func TestSampleLaunchFile(t *testing.T) {
	testenv.Tool(t, "clang-22")
	assert.Contains(t, succeed(t, "run", "../../examples/launch/blur.toml"), "as expected in out")
}

func TestSourceRunsOnNumPyFiles(t *testing.T) {
	folder := t.TempDir()
	testenv.Tool(t, "clang-22")
	t.Chdir(folder)
	testenv.Run(t, `
import numpy as np
x = np.asfortranarray(np.random.default_rng(1).random((30, 50), np.float32))
np.save("x.npy", x)
np.save("want.npy", np.sin(x.astype(float)) * 3)`, "/usr/bin/python3")
	require.NoError(t, os.Mkdir("include", 0o700))
	testenv.WriteFile(t, "include", "f.h", "#define F sin")
	testenv.WriteFile(t, folder, "wave.cl", `#include <f.h>
		kernel void wave(global float *x) { x[get_global_id(0)] = K * F(x[get_global_id(0)]); }`)
	path := launchIn(t, folder, `code = "wave.cl"
		options = "-DK=3 -Iinclude"
		buffers.x = { file = "x.npy", save = "y.npy", expect = "want.npy", relative_tolerance = 1e-6 }
		launch = { kernel = "wave", grid = 1500, group = 100, args = "x" }`)
	t.Chdir("/")
	succeed(t, "run", path)
	t.Chdir(folder)
	assert.Equal(t, "float32 (30, 50) True\n", string(testenv.Run(t, `
import numpy as np
y = np.load("y.npy")
print(y.dtype, y.shape, np.allclose(y, np.load("want.npy"), rtol=1e-6, atol=0))`, "/usr/bin/python3")))
}

func TestHIPKernelByItsName(t *testing.T) {
	folder := t.TempDir()
	testenv.Tool(t, "hipcc")
	testenv.WriteFile(t, folder, "k.hip", `
		struct Span { char tag; double *data; short n; };
		namespace app { template <class T> __global__ void fill(Span s, T value, float2 v, unsigned long long big) {
			extern __shared__ double shared[];
			shared[threadIdx.x] = value + v.y + s.tag + s.n + (big >> 63);
			s.data[threadIdx.x] = shared[threadIdx.x];
		}
		template __global__ void fill(Span, float, float2, unsigned long long); }`)
	succeed(t, "run", launchIn(t, folder, `code = "k.hip"
		buffers.out = { type = "f64", count = 3, expect = [0, 4321.5, 4321.5] }
		[[launch]]
		kernel = "app::fill<float>"
		grid = [2]
		group = [2]
		args = [[{ i8 = 20 }, { buffer = "out", offset = 1 }, { i16 = 300 }], 4000, [9, 0.5], "0x8000000000000000", { local = 16 }]`))
}

func TestAssemblyChoosesItsGPU(t *testing.T) {
	folder := t.TempDir()
	testenv.Tool(t, "clang-22")
	testenv.WriteFile(t, folder, "k.s", `.amdgcn_target "amdgcn-amd-amdhsa--gfx900"`+"\n"+testenv.Kernel("k", `
		s_load_dwordx4 s[0:3], s[0:1], 0
		v_mov_b32 v0, 0
		s_waitcnt lgkmcnt(0)
		v_mov_b32 v1, s2
		v_mov_b32 v2, s3
		global_store_dwordx2 v0, v[1:2], s[0:1]
		s_endpgm`, ".amdhsa_next_free_vgpr 3\n.amdhsa_next_free_sgpr 4\n.amdhsa_user_sgpr_kernarg_segment_ptr 1"))
	assert.Contains(t, succeed(t, "run", launchIn(t, folder, `code = "k.s"
		buffers.out = { type = "u32", count = 2, expect = [7, 0x3fc00000] }
		launch = { kernel = "k", grid = 1, group = 1, args = ["out", 7, 1.5] }`)), "mi25")
}

func TestFills(t *testing.T) {
	folder := scaleFolder(t)
	testenv.WriteFile(t, folder, "raw.bin", "\x01\x00\xff\xff")
	succeed(t, "run", launchIn(t, folder, scaleLaunch+`
		[buffers]
		half = { type = "f16", count = 2, fill = 0.1, expect = [0.0999755859375, 0.1] }
		brain = { type = "bf16", values = [[1.5], [nan]], expect = [1.5, nan], save = "brain.npy" }
		raw = { type = "i16", file = "raw.bin", expect = [1, -1], save = "raw.out" }
		unit = { type = "f32", count = 3, fill = "random", expect = [0.5, 0.5, 0.5], tolerance = 0.5, save = "unit.out" }
		empty = { type = "u8", count = 0 }`))
	saved, err := os.ReadFile(filepath.Join(folder, "raw.out"))
	require.NoError(t, err)
	assert.Equal(t, "\x01\x00\xff\xff", string(saved))
	saved, err = os.ReadFile(filepath.Join(folder, "unit.out"))
	require.NoError(t, err)
	assert.NotEqual(t, saved[:4], saved[4:8])
}

func TestLaunchFilesAsPeopleSaveThem(t *testing.T) {
	folder := scaleFolder(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(scaleLaunch)
	require.NoError(t, err)
	for _, edits := range [][]string{
		{"\n", "\r\n"},
		{"code =", "\ufeffcode ="},
		{scaleLaunch, utf16},
		{"\n", "  \n\n"},
		{"code =", "Code =", "buffers.x", "Buffers.X", "buffers.y", "Buffers.y", "f32", "F32", "iota", "IOTA", "launch", "LAUNCH", "local", "Local"},
		{"[[launch]]", "[launch]", "[4]", "4", "count = 4", "count = 4.0", "f32", "float32"},
		{"grid = [4]", "grid = [4, 1, 1]", `"scale"`, `"Scale"`},
	} {
		output := succeed(t, "run", launchIn(t, folder, scaleLaunch, edits...))
		assert.Contains(t, output, "on mi210")
		assert.Contains(t, output, "as expected in y")
	}
}

func TestBadLaunchFilesNameTheLineAndCause(t *testing.T) {
	folder := scaleFolder(t)
	code, err := os.ReadFile(filepath.Join(folder, "my code.hsaco"))
	require.NoError(t, err)
	testenv.WriteFile(t, folder, "cut.hsaco", code[:900])
	testenv.WriteFile(t, folder, "odd.bin", "12345")
	testenv.WriteFile(t, folder, "fake.npy", "1234")
	testenv.WriteFile(t, folder, "bad.cl", "kernel void scale() { oops; }")
	for want, edits := range map[string][]string{
		`:1: .*truncated`:                 {"my code", "cut"},
		`:1: .*absent.hsaco: no such`:     {"my code", "absent"},
		`:1: .*bad.cl:1:.*oops`:           {"my code.hsaco", "bad.cl"},
		`code is missing`:                 {"code =", "# code ="},
		`:4: .*no type "f33"`:             {"f32", "f33"},
		`:5: count must be a whole`:       {"count = 4", "count = -4"},
		`:5: .*limit of 1024 GiB`:         {"count = 4", "count = 1e15"},
		`:6: unknown key "full"`:          {"fill", "full"},
		`:6: .*fill must be`:              {"iota", "ones"},
		`:6: .*5 bytes do not divide`:     {`fill = "iota"`, `file = "odd.bin"`},
		`:6: .*not a .npy file`:           {`fill = "iota"`, `file = "fake.npy"`},
		`:5: .*contents have 1`:           {`fill = "iota"`, `values = [1]`},
		`:6: .*absent/x.npy`:              {`fill = "iota"`, `save = "absent/x.npy"`},
		`:11: .*expect has 3`:             {"0, 2, 4, 6", "0, 2, 4"},
		`:14: no kernel "sale".*scale`:    {`"scale"`, `"sale"`},
		`:14: `:                           {`"scale"`, `scale`},
		`:15: grid must hold`:             {"grid = [4]", "grid = [0]"},
		`:13: .*256`:                      {"[4]", "[512]"},
		`:17: .*no buffer "z"`:            {`"x", 2`, `"z", 2`},
		`:13: .*takes 4 arguments, not 3`: {`"x", 2`, `2`},
		`:13: .*needs a buffer`:           {`"x", 2`, `1.5, 2`},
		`:13: .*takes no buffer`:          {`"x", 2`, `"x", "x"`},
		`:13: .*LDS`:                      {"= 16", "= 70000"},
	} {
		assert.Regexp(t, `launch.toml.*`+want, refuse(t, statusUsage, "run", launchIn(t, folder, scaleLaunch, edits...)))
	}
	assert.Contains(t, refuse(t, statusUsage, "run", launchIn(t, folder, scaleLaunch), "--gpu", "mi25"), "has code for gfx90a")
}

func TestWrongResultIsStillSaved(t *testing.T) {
	folder := scaleFolder(t)
	message := refuse(t, statusWrong, "run", launchIn(t, folder, scaleLaunch, "4, 6]", "4.1, 6]\ntolerance = 0.05\nsave = 'y.npy'"))
	assert.Contains(t, message, "buffer y differs in 1 of 4 elements: element 2 is 4, and should be 4.1")
	assert.FileExists(t, filepath.Join(folder, "y.npy"))
}

func TestFaultsAndInterruptsLeaveARecord(t *testing.T) {
	folder := t.TempDir()
	testenv.WriteFile(t, folder, "k.hsaco", testenv.OpenCL(t, "gfx942", `
		kernel void stray(global int *p) { p[get_global_id(0) == 69 ? 1L << 38 : 0] = 1; }
		kernel void trap(global int *p) { __builtin_trap(); }
		kernel void endless(global volatile int *p) { for (long i = 0; i < 1L << 50; i++) *p = i; }`))
	record := filepath.Join(folder, "result.json")
	command := func(kernel string) []string {
		return []string{"run", "--json", record, launchIn(t, folder, `code = "k.hsaco"
			buffers.p = { type = "i32", count = 1 }
			launch = { kernel = "`+kernel+`", grid = 128, group = 64, args = "p" }`)}
	}
	message := refuse(t, statusWrong, command("stray")...)
	for _, want := range []string{"kernel stray", "PC 0x", "global_store_dword", "workgroup (1,0,0)", "lane 5", "address 0x"} {
		assert.Contains(t, message, want)
	}
	assert.Contains(t, refuse(t, statusWrong, command("trap")...), "s_trap")
	assert.NotEmpty(t, readRecord(t, record).Dispatches[0].Error)

	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(time.Second, cancel)
	assert.Equal(t, statusInterrupted, invoke(ctx, command("endless")...).status)
	assert.Equal(t, "endless", readRecord(t, record).Dispatches[0].Kernel)
}

func TestDamagedLaunchFilesEndInOneLine(t *testing.T) {
	folder := scaleFolder(t)
	random := rand.New(rand.NewPCG(5, 6))
	for range 1000 {
		text := []byte(scaleLaunch)
		text[random.IntN(len(text))] ^= 1 << random.IntN(8)
		if random.IntN(4) == 0 {
			text = text[:random.IntN(len(text))]
		}
		r := invoke(t.Context(), "run", "--timing", "off", testenv.WriteFile(t, folder, "launch.toml", text))
		require.Equal(t, min(r.status, 1), strings.Count(r.stderr, "\n"), "%s\n%s", text, r.stderr)
	}
}
