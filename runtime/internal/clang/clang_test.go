package clang

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

const sine = `kernel void k(global float *x) { local float l[64]; size_t i = get_global_id(0);
	l[i] = sin(x[i]); barrier(CLK_LOCAL_MEM_FENCE); x[i] = sqrt(l[63 - i]); }`

func needCompiler(t *testing.T) {
	t.Helper()
	t.Setenv("WAVEJIT_CACHE", t.TempDir())
	_, err := Path()
	if err == nil {
		_, err = DeviceLibraries()
	}
	if err != nil {
		testenv.Missing(t, err.Error())
	}
}

func openCL(text string, options ...string) Source {
	return Source{Language: OpenCL, Text: []byte(text), Target: "gfx942", Options: options}
}

func functions(t *testing.T, out Output) (names []string) {
	t.Helper()
	file, err := elf.NewFile(bytes.NewReader(out.Code))
	require.NoError(t, err)
	require.Equal(t, elf.ET_DYN, file.Type)
	symbols, err := file.Symbols()
	require.NoError(t, err)
	for _, symbol := range symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC {
			names = append(names, symbol.Name)
		}
	}
	return names
}

func TestBuiltinsAreInlinedOnEveryGeneration(t *testing.T) {
	needCompiler(t)
	for _, name := range []string{"gfx803", "gfx90a:xnack-", "gfx950", "gfx1201", "gfx10-3-generic"} {
		src := openCL(sine)
		src.Target = name
		out, err := Build(t.Context(), src)
		require.NoError(t, err, name)
		assert.Equal(t, []string{"k"}, functions(t, out), name)
		assert.Empty(t, out.Log, name)
	}
}

func TestTargetVersions(t *testing.T) {
	for name, want := range map[target]int{"gfx803": 8003, "gfx90a:xnack+": 9010, "gfx942": 9402, "gfx1201": 12001, "gfx9-generic": 9000} {
		got, err := name.version()
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, name := range []target{"", "gfx", "sm_80", "gfxabc", "942"} {
		_, err := name.version()
		assert.Error(t, err, name)
	}
}

func TestPrintfIsLoweredWithBuiltinsInlined(t *testing.T) {
	needCompiler(t)
	out, err := Build(t.Context(), openCL(`kernel void k(float x) { printf("%f\n", sin(x)); }`))
	require.NoError(t, err)
	assert.Contains(t, string(out.Code), "amdhsa.printf")
	assert.Equal(t, []string{"k"}, functions(t, out))
}

func TestSeparateCompileAndLink(t *testing.T) {
	needCompiler(t)
	caller := openCL(`#include "sub/f.h"` + "\nkernel void k(global float *x) { *x = f(*x); }")
	caller.Headers = map[string][]byte{"sub/f.h": []byte("float f(float);")}
	first, err := Compile(t.Context(), caller)
	require.NoError(t, err)
	second, err := Compile(t.Context(), openCL("float f(float x) { return cos(x); }"))
	require.NoError(t, err)
	library, err := Archive(t.Context(), "gfx942", [][]byte{second.Code})
	require.NoError(t, err)
	out, err := Link(t.Context(), "gfx942", [][]byte{first.Code, library.Code}, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"k"}, functions(t, out))
	_, err = Link(t.Context(), "gfx942", [][]byte{first.Code}, nil)
	assert.ErrorContains(t, err, "undefined")
}

func TestAssemblyAndHIP(t *testing.T) {
	needCompiler(t)
	out, err := Build(t.Context(), Source{Language: Assembly, Target: "gfx900", Text: []byte(".globl k\n.type k,@function\nk: s_endpgm\n")})
	require.NoError(t, err)
	assert.Equal(t, []string{"k"}, functions(t, out))
	if _, _, err := HIPHeaders(); err != nil {
		testenv.Missing(t, err.Error())
	}
	out, err = Build(t.Context(), Source{Language: HIP, Target: "gfx942",
		Text: []byte(`extern "C" __global__ void k(float *x) { x[threadIdx.x] = sinf(x[blockDim.x]); }`)})
	require.NoError(t, err)
	assert.Equal(t, []string{"k"}, functions(t, out))
}

func TestDiagnostics(t *testing.T) {
	needCompiler(t)
	out, err := Build(t.Context(), openCL("#warning careful\nkernel void k() {}"))
	require.NoError(t, err)
	assert.Contains(t, out.Log, "careful")
	_, err = Build(t.Context(), openCL("kernel void k() {\nnope; }"))
	var refused *Error
	require.ErrorAs(t, err, &refused)
	assert.Regexp(t, `:2:1: error: .*'nope'$`, refused.Error())
}

func TestCacheFollowsIncludedFilesAndSurvivesDamage(t *testing.T) {
	needCompiler(t)
	dir := t.TempDir()
	src := Source{Language: OpenCL, Target: "gfx900", Path: filepath.Join(dir, "a b.cl")}
	require.NoError(t, os.WriteFile(src.Path, []byte("#include \"n.h\"\nkernel void NAME() {}"), 0o600))
	for _, name := range []string{"one", "two"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "n.h"), []byte("#define NAME "+name), 0o600))
		var builds sync.WaitGroup
		for range 2 {
			builds.Go(func() {
				_, err := Build(t.Context(), src)
				assert.NoError(t, err)
			})
		}
		builds.Wait()
		out, err := Build(t.Context(), src)
		require.NoError(t, err)
		assert.Equal(t, []string{name}, functions(t, out))
	}
	cache, err := CacheDir()
	require.NoError(t, err)
	entries, err := filepath.Glob(cache + "/*")
	require.NoError(t, err)
	require.Len(t, entries, 3, "the control constants and the two builds")
	for _, entry := range entries {
		require.NoError(t, os.Truncate(entry, 100))
	}
	out, err := Build(t.Context(), src)
	require.NoError(t, err)
	assert.Equal(t, []string{"two"}, functions(t, out))
}

func TestMissingToolsSayWhatToInstall(t *testing.T) {
	t.Setenv("WAVEJIT_DEVICE_LIBS", t.TempDir())
	_, err := Build(t.Context(), openCL(sine))
	require.ErrorIs(t, err, ErrMissing)
	assert.ErrorContains(t, err, "apt install rocm-device-libs")
	t.Setenv("WAVEJIT_CLANG", "/nowhere/clang")
	_, err = Build(t.Context(), Source{Language: Assembly, Target: "gfx900"})
	require.ErrorIs(t, err, ErrMissing)
	assert.ErrorContains(t, err, "apt install clang-22 lld-22")
}

func TestABuildListsWhatItRead(t *testing.T) {
	needCompiler(t)
	compiler, err := Path()
	require.NoError(t, err)
	for language, texts := range map[Language][2]string{
		OpenCL:   {"#include \"outer.h\"\nkernel void k() { printf(\"x\"); }", `#include "in ner.h"`},
		HIP:      {"#include \"outer.h\"\n__global__ void k() {}", `#include "in ner.h"`},
		Assembly: {`.include "outer.h"`, `.incbin "in ner.h"`},
	} {
		folder := t.TempDir()
		want := []string{compiler, testenv.WriteFile(t, folder, "outer.h", texts[1]), testenv.WriteFile(t, folder, "in ner.h", "    ")}
		src := Source{Language: language, Path: testenv.WriteFile(t, folder, "k", texts[0]), Target: "gfx90a"}
		for range 2 { // the second is cached
			out, err := Build(t.Context(), src)
			require.NoError(t, err)
			assert.Subset(t, out.Inputs, want, language)
		}
	}
}
