// Package clang compiles OpenCL C, HIP and assembly to AMDGPU code objects with the machine's clang.
// Results are cached on disk by content. It is safe for concurrent use, also across processes.
package clang

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const triple = "amdgcn-amd-amdhsa"

// Language is a source language, by clang's name for it.
type Language string

// The languages.
const (
	OpenCL   Language = "cl"
	HIP      Language = "hip"
	Assembly Language = "assembler"
)

// LanguageOf returns the language that a file's extension stands for.
func LanguageOf(path string) (Language, bool) {
	language, ok := map[string]Language{".cl": OpenCL, ".hip": HIP, ".s": Assembly}[strings.ToLower(filepath.Ext(path))]
	return language, ok
}

// Source is one translation unit.
type Source struct {
	Language Language
	// Path is the file to compile. If it is empty, Text is compiled.
	Path string
	Text []byte
	// Headers are found by #include under their relative names, ahead of any file.
	Headers map[string][]byte
	// Target is a processor with any features, such as gfx942 or gfx90a:xnack-.
	Target string
	// Options are clang's, and override the defaults, such as -O3.
	Options []string
}

// Output is what a compilation produced.
type Output struct {
	Code []byte
	Log  string // the warnings
	// Inputs lists the files that were read besides the source: headers, the compiler and its libraries.
	Inputs []string
}

// Error is a compilation that clang refused.
type Error struct {
	Log string // all of the diagnostics
}

// Error returns the first diagnostic that is an error.
func (e *Error) Error() string {
	for line := range strings.Lines(e.Log) {
		if strings.Contains(line, "error:") {
			return strings.TrimSpace(line)
		}
	}
	return "clang failed: " + strings.Join(strings.Fields(e.Log), " ")
}

// Build compiles src to a linked code object. A fault in src gives an *Error.
func Build(ctx context.Context, src Source) (Output, error) {
	if src.Language == OpenCL && !strings.Contains(strings.ToLower(strings.Join(src.Options, " ")), "std=clc++") {
		// By C99's rule a plain `inline` function has no body for the calls that are not inlined.
		src.Options = append([]string{"-fgnu89-inline"}, src.Options...)
	}
	j, err := sourceJob(ctx, src)
	if err != nil {
		return Output{}, err
	}
	if src.Language == OpenCL && j.mayPrint() {
		// clang lowers printf only while it is undefined, and calls the libraries to do so.
		object, err := Compile(ctx, src)
		if err != nil {
			return Output{}, err
		}
		linked, err := Link(ctx, src.Target, [][]byte{object.Code}, src.Options)
		return Output{Code: linked.Code, Log: object.Log + linked.Log, Inputs: slices.Concat(object.Inputs, linked.Inputs)}, err
	}
	return j.link(ctx, target(src.Target), src.Language, src.Options)
}

// Compile compiles OpenCL C to an object for Link or Archive.
func Compile(ctx context.Context, src Source) (Output, error) {
	j, err := sourceJob(ctx, src)
	if err != nil {
		return Output{}, err
	}
	if !j.mayPrint() {
		j.args = append(j.args, "-c", "-emit-llvm")
		return j.run(ctx)
	}
	j.args = append(j.args, "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
	ir, err := j.run(ctx)
	if err != nil {
		return Output{}, err
	}
	lower := job{stdin: passStringsByAddress(ir.Code), args: slices.Concat(openCLArgs(target(src.Target), src.Options),
		src.Options, []string{"-c", "-emit-llvm", "-x", "ir", "-"})}
	object, err := lower.run(ctx)
	return Output{Code: object.Code, Log: ir.Log + object.Log, Inputs: ir.Inputs}, err
}

// Archive joins objects into one.
func Archive(ctx context.Context, targetID string, objects [][]byte) (Output, error) {
	j := objectsJob(target(targetID), objects, nil)
	j.args = append(j.args, "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
	return j.run(ctx)
}

// Link joins objects and the device libraries into a code object.
func Link(ctx context.Context, targetID string, objects [][]byte, options []string) (Output, error) {
	// The source of this job is empty: nothing is included, and nothing is to be warned of.
	options = slices.DeleteFunc(slices.Clone(options), func(option string) bool { return option == "-Werror" })
	return objectsJob(target(targetID), objects, options).link(ctx, target(targetID), OpenCL, options)
}

func (j *job) link(ctx context.Context, t target, language Language, options []string) (Output, error) {
	if language == OpenCL {
		// Drop the callable twin that clang emits for each kernel.
		j.args = append(j.args, "-Xclang", "-mllvm", "-Xclang", "-amdgpu-internalize-symbols")
	}
	if language != Assembly {
		if err := j.useLibraries(ctx, t, language, options); err != nil {
			return Output{}, err
		}
	}
	return j.run(ctx)
}

func openCLArgs(t target, options []string) []string {
	args := []string{"-target", triple, "-mcpu=" + string(t), "-nogpulib", "-O3", "-cl-kernel-arg-info",
		"-mcode-object-version=" + strconv.Itoa(t.codeObjectVersion(options))}
	if slices.Contains(options, "-cl-opt-disable") {
		args = append(args, "-O0")
	}
	if !slices.Contains(options, "-Werror") {
		// Programs were written for drivers that only warn of these, as clang did before versions 16 and 22.
		args = append(args, "-Wno-error=implicit-int", "-Wno-error=int-conversion", "-Wno-error=incompatible-pointer-types")
	}
	return args
}

// objectsJob links objects into an empty source, which every clang can do without llvm-link.
func objectsJob(t target, objects [][]byte, options []string) *job {
	j := &job{args: slices.Concat(openCLArgs(t, options), options, []string{"-x", string(OpenCL), "-"})}
	for i, object := range objects {
		j.frontEnd("-mlink-bitcode-file", j.addFile(fmt.Sprintf("object%d.bc", i), object))
	}
	return j
}

// readsMore matches the text and options through which a compilation depends on more than them.
var readsMore = regexp.MustCompile(`(#|%:|\?\?=)[^\n]*(include|import|embed)|-include|-imacros|__(DATE|TIME|TIMESTAMP)__`)

var assemblyHasIncludes = regexp.MustCompile(`(?i)\.inc(lude|bin)`)

func sourceJob(ctx context.Context, src Source) (*job, error) {
	t := target(src.Target)
	isa, err := t.version()
	if err != nil {
		return nil, err
	}
	j := &job{stdin: src.Text, tools: filesNamedIn(src.Options)}
	input := "-"
	if src.Path != "" {
		if j.stdin, err = os.ReadFile(src.Path); err != nil {
			return nil, err
		}
		if input, err = filepath.Abs(src.Path); err != nil {
			return nil, err
		}
	}
	switch src.Language {
	case OpenCL:
		j.args = openCLArgs(t, src.Options)
	case Assembly:
		j.args = []string{"-target", triple, "-mcpu=" + src.Target, "-I", filepath.Dir(input)}
		j.uncached = assemblyHasIncludes.Match(j.stdin)
	case HIP:
		if j.args, err = hipArgs(t, isa, src.Options); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("unknown language %q", src.Language)
	}
	for name, text := range src.Headers {
		if !filepath.IsLocal(name) {
			return nil, &Error{Log: fmt.Sprintf("error: the header name %q is not a relative path\n", name)}
		}
		j.addFile(filepath.Join("include", name), text)
	}
	if len(src.Headers) > 0 {
		j.args = append(j.args, "-I", workDir+"/include")
	}
	j.args = slices.Concat(j.args, src.Options, []string{"-x", string(src.Language), input})
	if src.Language == Assembly {
		j.addAssemblyIncludes(j.stdin)
	} else if readsMore.Match(j.stdin) || readsMore.MatchString(strings.Join(j.args, " ")) {
		preprocess := *j
		preprocess.args, preprocess.uncached = append(slices.Clone(j.args), "-E", "-P"), true
		preprocess.listIncludes()
		expanded, err := preprocess.run(ctx)
		if err != nil {
			return nil, err
		}
		j.expanded, j.includes = expanded.Code, expanded.Inputs
	}
	return j, nil
}

func hipArgs(t target, isa int, options []string) ([]string, error) {
	prefix, version, err := HIPHeaders()
	if err != nil {
		return nil, err
	}
	waveSize := "64"
	if isa >= 10000 && !slices.Contains(options, "-mwavefrontsize64") {
		waveSize = "32"
	}
	return []string{"--offload-arch=" + string(t), "--cuda-device-only", "--no-gpu-bundle-output", "-nogpulib", "-O3",
		"--rocm-path=" + prefix, "--hip-version=" + version, "-include", "hip/hip_runtime.h", "-fuse-cuid=none",
		"-mcode-object-version=" + strconv.Itoa(t.codeObjectVersion(options)),
		// Older headers need this macro, which newer compilers no longer define.
		"-Wno-builtin-macro-redefined", "-Wno-macro-redefined", "-D__AMDGCN_WAVEFRONT_SIZE=" + waveSize}, nil
}
