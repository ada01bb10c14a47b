package main

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/examples"
	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/timing"
)

var wholeLibrary = flag.Bool("whole-library", false, "disassemble every code object of rocRAND, not only one")

const rocRAND = "/usr/lib/*/librocrand.so.1"

// requireSameListing compares everything from the first section on with llvm-objdump.
func requireSameListing(t *testing.T, code []byte) {
	t.Helper()
	path := testenv.WriteFile(t, t.TempDir(), "code", code)
	lines := func(listing string) []string {
		_, rest, found := strings.Cut(listing, "Disassembly of section")
		require.True(t, found)
		return strings.Split(rest, "\n")
	}
	want := lines(string(testenv.Run(t, "", "llvm-objdump-22", "-d", path)))
	got := lines(succeed(t, "disasm", path))
	for i := range min(len(want), len(got)) {
		require.Equal(t, want[i], got[i], "line %d", i)
	}
	require.Len(t, got, len(want))
}

func emulated(target loader.TargetID) bool {
	_, found := timing.Find(func(processor string) bool { return processor == target.Processor })
	return found
}

func TestDisassemblyOfTheExamples(t *testing.T) {
	for _, name := range examples.Names() {
		code, err := examples.Code(name)
		require.NoError(t, err)
		file, err := loader.Open(code)
		require.NoError(t, err)
		for _, entry := range file.Entries {
			if emulated(entry.Target) {
				t.Run(name+"/"+entry.Target.String(), func(t *testing.T) { requireSameListing(t, entry.Data) })
			}
		}
	}
}

func TestDisassemblyOfLabelsAndData(t *testing.T) {
	source := testenv.Kernel("k", `
		again: s_cbranch_scc0 again
		s_branch .Lahead
		s_cbranch_execz k
		.long 0xffffffff
		.Lahead: s_endpgm
		.zero 16
		both: also: s_branch both
		.long 0`, ".amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1")
	for _, form := range []string{"-shared", "-c"} {
		requireSameListing(t, testenv.Assemble(t, "gfx900", source, form))
	}
}

func TestDisassemblyOfALibrary(t *testing.T) {
	data, err := files.Read(testenv.File(t, rocRAND), loader.MaxFileSize)
	require.NoError(t, err)
	file, err := loader.Open(data)
	require.NoError(t, err)
	for _, entry := range file.Entries {
		object, err := loader.Parse(entry.Data)
		require.NoError(t, err)
		if len(object.Kernels) > 0 && emulated(entry.Target) && (*wholeLibrary || entry.Target.Processor == "gfx908") {
			t.Run(fmt.Sprint(entry.Bundle, "/", entry.Target), func(t *testing.T) { requireSameListing(t, entry.Data) })
		}
	}
}

func TestInfoReadsALibrary(t *testing.T) {
	output := succeed(t, "info", testenv.File(t, rocRAND), "--gpu", "mi210", "--kernel", "*init_engines*")
	assert.Contains(t, output, "gfx90a:xnack-, code object v4")
	assert.NotContains(t, output, "xnack+")
	assert.Contains(t, output, "kernel rocrand_host::detail::init_engines_kernel(")
	assert.NotContains(t, output, "generate_kernel")
	assert.Contains(t, output, "waves per SIMD on mi210")
}

func TestKernelFlagChoosesCode(t *testing.T) {
	const source = `kernel void one(global int *p) { *p = 0x1111; } kernel void two(global int *p) { *p = 0x2222; }`
	for clang, version := range map[string]string{"clang-15": "2", "clang-22": "6"} {
		path := testenv.WriteFile(t, t.TempDir(), "code", testenv.OpenCLWith(t, clang, "gfx900", source, "-mcode-object-version="+version))
		output := succeed(t, "disasm", path, "--kernel", "t?o")
		assert.Contains(t, output, "0x2222")
		assert.NotContains(t, output, "0x1111")
		assert.Equal(t, 1, strings.Count(output, "s_endpgm"))
	}
}
