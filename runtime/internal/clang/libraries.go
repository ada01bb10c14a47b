package clang

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// target is a target ID, such as gfx90a:xnack- or gfx10-3-generic.
type target string

// version returns the number by which the device libraries know the processor: 9010 for gfx90a.
func (t target) version() (int, error) {
	processor, _, _ := strings.Cut(string(t), ":")
	digits, named := strings.CutPrefix(processor, "gfx")
	var major, minor, stepping int
	var err error
	if family, generic := strings.CutSuffix(digits, "-generic"); generic {
		_, err = fmt.Sscanf(family+"-0", "%d-%d", &major, &minor)
	} else if n := len(digits); n >= 3 {
		_, err = fmt.Sscanf(digits[:n-2]+" "+digits[n-2:], "%d %1x%1x", &major, &minor, &stepping)
	}
	if !named || err != nil || major == 0 {
		return 0, fmt.Errorf("%q is not an AMDGPU target, such as gfx942", t)
	}
	return major*1000 + minor*100 + stepping, nil
}

// codeObjectVersion returns the version that options ask for, or else one that suits the target.
func (t target) codeObjectVersion(options []string) int {
	for _, option := range slices.Backward(options) {
		if value, ok := strings.CutPrefix(option, "-mcode-object-version="); ok {
			version, _ := strconv.Atoi(value) // clang reports a bad one
			return version
		}
	}
	if strings.Contains(string(t), "-generic") {
		return 6
	}
	// From version 5 on, GFX8's callable functions look for the FLAT apertures at address zero.
	if isa, _ := t.version(); isa < 9000 {
		return 4
	}
	return 5
}

// controls returns, as LLVM IR, the constants that specialise the device libraries. The libraries
// come with a file for each value, but only for the targets and ABIs of their own release.
func (t target) controls(language Language, options []string) (string, error) {
	isa, err := t.version()
	if err != nil {
		return "", err
	}
	has := func(names ...string) bool {
		return slices.ContainsFunc(options, func(option string) bool { return slices.Contains(names, option) })
	}
	var ir strings.Builder
	ir.WriteString("target triple = \"" + triple + "\"\n")
	define := func(name, kind string, value int) {
		fmt.Fprintf(&ir, "@__oclc_%s = linkonce_odr hidden local_unnamed_addr addrspace(4) constant %s %d\n", name, kind, value)
	}
	bit := map[bool]int{true: 1}
	wave64 := isa < 10000 || has("-mwavefrontsize64")
	relaxed := has("-cl-fast-relaxed-math", "-ffast-math")
	define("ISA_version", "i32", isa)
	define("ABI_version", "i32", 100*t.codeObjectVersion(options))
	define("wavefrontsize64", "i8", bit[wave64])
	define("wavefrontsize_log2", "i32", 5+bit[wave64])
	define("finite_only_opt", "i8", bit[relaxed || has("-cl-finite-math-only", "-ffinite-math-only")])
	define("unsafe_math_opt", "i8", bit[relaxed || has("-cl-unsafe-math-optimizations", "-funsafe-math-optimizations")])
	// Before GFX9 single-precision denormals are slow, and clang flushes them by default.
	define("daz_opt", "i8", bit[isa < 9000 || has("-cl-denorms-are-zero", "-fgpu-flush-denormals-to-zero")])
	define("correctly_rounded_sqrt32", "i8", bit[language == HIP || has("-cl-fp32-correctly-rounded-divide-sqrt")])
	ir.WriteString(absDiff("i32", "ii") + absDiff("i64", "ll") + constantSamplers())
	return ir.String(), nil
}

// absDiff replaces the device libraries' abs_diff of two signed numbers. Theirs overflows a signed
// subtraction, which newer clangs optimise into a wrong result.
func absDiff(kind, mangled string) string {
	return strings.NewReplacer("T", kind, "ARGS", mangled).Replace(`
define hidden T @_Z8abs_diffARGS(T %x, T %y) alwaysinline {
  %less = icmp slt T %x, %y
  %up = sub T %y, %x
  %down = sub T %x, %y
  %distance = select i1 %less, T %up, T %down
  ret T %distance
}
`)
}

// useLibraries links what the job needs of the device libraries, before it is optimised, so that
// builtins are inlined.
func (j *job) useLibraries(ctx context.Context, t target, language Language, options []string) error {
	if slices.Contains(options, "-nogpulib") {
		return nil
	}
	folder, err := DeviceLibraries()
	if err != nil {
		return err
	}
	ir, err := t.controls(language, options)
	if err != nil {
		return err
	}
	assemble := job{args: []string{"-target", triple, "-nogpulib", "-c", "-emit-llvm", "-x", "ir", "-"}, stdin: []byte(ir)}
	controls, err := assemble.run(ctx)
	if err != nil {
		return err
	}
	// The first file to define a name gives it, and only for the uses that come before.
	ours := j.addFile("controls.bc", controls.Code)
	j.frontEnd("-mlink-builtin-bitcode", ours)
	names := []string{"opencl.bc", "ocml.bc", "ockl.bc"}
	if language == HIP {
		names[0] = "hip.bc"
	}
	for _, name := range names {
		path := filepath.Join(folder, name)
		j.tools = append(j.tools, path)
		j.frontEnd("-mlink-builtin-bitcode", path)
	}
	j.frontEnd("-mlink-builtin-bitcode", ours)
	return nil
}
