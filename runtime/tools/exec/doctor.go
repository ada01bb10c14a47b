package exec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/wavejit/wavejit/runtime/internal/clang"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/machine"
)

// Finding is the state of one thing that some use of wavejit needs.
type Finding struct {
	Name      string
	NeededFor string
	// Found says what is there. It is meaningful if Err is nil.
	Found string
	// Err says what is wrong, and how to mend it.
	Err error
}

type probe struct {
	name, neededFor string
	find            func() (string, error)
}

// Diagnose looks at what works on this machine, running the compiler and the tools to find out.
func Diagnose(ctx context.Context) []Finding {
	probes := []probe{
		{"JIT back end", "speed", findJIT},
		{"shared library", "exec", FindLibrary},
		{"clang", "kernels given as source", func() (string, error) {
			return tryBuild(ctx, clang.Path, clang.Source{Language: clang.Assembly, Text: []byte("s_endpgm\n")})
		}},
		{"device libraries", "OpenCL and HIP source", func() (string, error) {
			const text = "kernel void k(global float *x) { *x = sin(x[get_global_id(0)]); }"
			return tryBuild(ctx, clang.DeviceLibraries, clang.Source{Language: clang.OpenCL, Text: []byte(text)})
		}},
		{"ICD loader", "OpenCL programs", func() (string, error) { return findSystemLibrary("libOpenCL.so.1", "ocl-icd-libopencl1") }},
		{"HIP runtime", "HIP programs", func() (string, error) { return findSystemLibrary("libamdhip64.so.*", "libamdhip64-dev hipcc") }},
		{"HIP headers", "HIP source", func() (string, error) {
			prefix, version, err := clang.HIPHeaders()
			return fmt.Sprintf("%s in %s", version, filepath.Join(prefix, "include")), err
		}},
	}
	var findings []Finding
	for _, probe := range append(probes, rocmProbes(ctx)...) {
		found, err := probe.find()
		findings = append(findings, Finding{probe.name, probe.neededFor, found, err})
	}
	return findings
}

func findJIT() (string, error) {
	system, err := machine.Open(device.Options{})
	if err != nil {
		return "", err
	}
	if system.Options.Engine != "jit" {
		err = errors.New("none suits this processor, so the interpreter runs")
	}
	return system.Options.Host, errors.Join(err, system.Close())
}

// tryBuild returns what find does, if source then builds for the default GPU.
func tryBuild(ctx context.Context, find func() (string, error), source clang.Source) (string, error) {
	found, err := find()
	if err != nil {
		return "", err
	}
	source.Target = "gfx942"
	_, err = clang.Build(ctx, source)
	if err != nil && !errors.Is(err, clang.ErrMissing) {
		err = fmt.Errorf("%s does not build for %s (%w): install with `apt install clang-22 lld-22 rocm-device-libs`", found, source.Target, err)
	}
	return found, err
}

func findSystemLibrary(pattern, packages string) (string, error) {
	folders := slices.Concat(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")),
		[]string{os.Getenv("ROCM_PATH") + "/lib", "/usr/lib/*-linux-gnu", "/usr/lib*", "/usr/local/lib", "/opt/rocm/lib"})
	for _, folder := range folders {
		if found, _ := filepath.Glob(filepath.Join(folder, pattern)); len(found) > 0 {
			return found[0], nil
		}
	}
	return "", fmt.Errorf("%s not found: install with `apt install %s`", pattern, packages)
}
