package exec

import (
	"context"
	"errors"
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/driver"
)

// rocmProbes are about the software that finds a GPU by itself, or shares it.
func rocmProbes(ctx context.Context) []probe {
	tool := func(packages string, names ...string) func() (string, error) {
		return func() (string, error) {
			path, err := findTool(packages, names...)
			if err != nil {
				return "", err
			}
			return path, seesGPU(ctx, path)
		}
	}
	return []probe{
		{"driver's files", "tools that look for a GPU", func() (string, error) {
			return "programs see only the emulated GPUs", seesGPU(ctx, "cat", "/sys/class/kfd/kfd/topology/nodes/1/name")
		}},
		{"visible GPUs", "HIP programs", findVisible},
		{"rocminfo", "hipcc without a target, and CMake", tool("rocminfo", "rocminfo")},
		{"amdgpu-arch", "--offload-arch=native", tool("clang-tools-22", "amdgpu-arch", "amdgpu-arch-[0-9]*")},
		{"shared memory", "IPC and virtual memory", trySharing},
		{"OpenMP plugin", "GCC's OpenMP offload", func() (string, error) {
			return findSystemLibrary("libgomp-plugin-gcn.so.1", "gcc-offload-amdgcn")
		}},
		{"RCCL", "collectives over several GPUs", func() (string, error) { return findSystemLibrary("librccl.so.*", "librccl-dev") }},
	}
}

func findTool(packages string, patterns ...string) (string, error) {
	for _, pattern := range patterns {
		for _, folder := range append(filepath.SplitList(os.Getenv("PATH")), "/opt/rocm/bin", "/opt/rocm/llvm/bin") {
			if found, _ := filepath.Glob(filepath.Join(folder, pattern)); len(found) > 0 && filepath.IsAbs(folder) {
				return found[len(found)-1], nil
			}
		}
	}
	return "", fmt.Errorf("%s not found: install with `apt install %s`", patterns[0], packages)
}

// seesGPU runs a command as `wavejit exec` does, and wants the GPU's target in its output.
func seesGPU(ctx context.Context, name string, args ...string) (err error) {
	library, err := FindLibrary()
	if err != nil {
		return errors.New("the shared library is missing")
	}
	session, err := NewSession(library, runtime.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := osexec.CommandContext(ctx, name, args...)
	cmd.Env = session.Environ()
	output, err := cmd.CombinedOutput()
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	if err != nil {
		return fmt.Errorf("%s fails under exec (%w): %s", name, err, lines[len(lines)-1])
	}
	if !strings.Contains(string(output), session.gpu.Target) {
		return fmt.Errorf("%s does not find the %s under exec", name, session.gpu.Target)
	}
	return nil
}

func findVisible() (string, error) {
	for _, name := range []string{driver.VisibleVariable, "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"} {
		value, isSet := os.LookupEnv(name)
		first, _, _ := strings.Cut(value, ",")
		if isSet && first != "0" && (value != "" || name == driver.VisibleVariable) {
			return "", fmt.Errorf("%s=%s hides the only GPU that there is without --devices: unset it", name, value)
		}
	}
	return "no variable hides the first", nil
}
