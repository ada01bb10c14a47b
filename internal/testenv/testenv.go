// Package testenv gives tests the tools that they need from the machine, and builds their kernels.
// A missing tool fails a test when CI is true, and otherwise skips it.
package testenv

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// The programs that tests start verify their traces, and do not hide a failure of the compiler.
func init() { _ = os.Setenv("WAVEJIT_STRICT", "1") } // which fails only for an invalid name

// Missing ends a test that lacks what it names.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatalf("%s is missing: run `make tools`", what)
	}
	tb.Skipf("%s is missing: run `make tools`", what)
}

// Tool returns the path of a program.
func Tool(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, name)
	}
	return path
}

// File returns the first installed file that matches a pattern.
func File(tb testing.TB, pattern string) string {
	tb.Helper()
	found, err := filepath.Glob(pattern)
	require.NoError(tb, err)
	if len(found) == 0 {
		Missing(tb, pattern)
	}
	return found[0]
}

// Prefix returns the folder that an environment variable names. `make test` sets those of the
// conda-forge packages.
func Prefix(tb testing.TB, variable string) string {
	tb.Helper()
	folder := os.Getenv(variable)
	if _, err := os.Stat(folder); err != nil {
		Missing(tb, "$"+variable)
	}
	return folder
}

// Root returns the folder of the checkout.
func Root() string { return root }

// root is found before any test can leave its package's folder.
var root = func() string {
	folder, _ := os.Getwd()
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			break
		}
	}
	return folder
}()

// WriteFile creates a file in a folder, and returns its path.
func WriteFile[T string | []byte](tb testing.TB, folder, name string, contents T) string {
	tb.Helper()
	path := filepath.Join(folder, name)
	require.NoError(tb, os.WriteFile(path, []byte(contents), 0o600))
	return path
}

// Run runs a tool that must succeed, and returns its standard output.
func Run(tb testing.TB, stdin, tool string, args ...string) []byte {
	tb.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(tb.Context(), Tool(tb, tool), args...)
	cmd.Stdin, cmd.Stderr = bytes.NewBufferString(stdin), &stderr
	output, err := cmd.Output()
	require.NoError(tb, err, "%s\n%s%s", cmd, &stderr, output[max(0, len(output)-4096):])
	return output
}

// Build runs a tool with "-o FILE" added, and returns the contents of that file.
func Build(tb testing.TB, stdin, tool string, args ...string) []byte {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "out")
	Run(tb, stdin, tool, append(args, "-o", path)...)
	data, err := os.ReadFile(path)
	require.NoError(tb, err)
	return data
}

// OpenCL compiles OpenCL C to a code object with clang-22 at -O2. No library is linked: the source
// has the functions of examples/kernels/builtins.h and the compiler's builtins.
func OpenCL(tb testing.TB, target, source string, options ...string) []byte {
	tb.Helper()
	return OpenCLWith(tb, "clang-22", target, source, options...)
}

// OpenCLWith is OpenCL with another clang.
func OpenCLWith(tb testing.TB, clang, target, source string, options ...string) []byte {
	tb.Helper()
	args := []string{"-target", "amdgcn-amd-amdhsa", "-mcpu=" + target, "-nogpulib", "-O2", "-cl-std=CL1.2",
		"-Xclang", "-mllvm", "-Xclang", "-amdgpu-internalize-symbols",
		"-include", filepath.Join(Root(), "examples", "kernels", "builtins.h")}
	return Build(tb, source, clang, append(append(args, options...), "-x", "cl", "-")...)
}

// Assemble assembles and links a whole source file to a code object.
func Assemble(tb testing.TB, target, source string, options ...string) []byte {
	tb.Helper()
	args := append([]string{"-target", "amdgcn-amd-amdhsa", "-mcpu=" + target}, options...)
	return Build(tb, source, "clang-22", append(args, "-x", "assembler", "-")...)
}

// Kernel returns the assembly source of a kernel without metadata. directives are the lines of its
// .amdhsa_kernel block, which needs at least .amdhsa_next_free_vgpr and .amdhsa_next_free_sgpr, and
// from gfx90a to gfx950 .amdhsa_accum_offset.
func Kernel(name, body, directives string) string {
	return fmt.Sprintf(`.text
.globl %[1]s
.protected %[1]s
.p2align 8
.type %[1]s,@function
%[1]s:
%[2]s
.size %[1]s, .-%[1]s
.rodata
.p2align 6
.amdhsa_kernel %[1]s
%[3]s
.end_amdhsa_kernel
`, name, body, directives)
}
