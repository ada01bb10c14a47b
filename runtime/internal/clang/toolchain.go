package clang

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// ErrMissing is wrapped by the errors that say which tool or library to install.
var ErrMissing = errors.New("not found")

// The versions of clang that are looked for under Debian's names, such as clang-22.
const oldestClang, newestClang = 15, 30

func missing(what, packages, variable string) error {
	return fmt.Errorf("%s %w: install with `apt install %s`, or set %s", what, ErrMissing, packages, variable)
}

// Path returns the compiler in use: $WAVEJIT_CLANG, or else the newest clang on the machine.
func Path() (string, error) {
	if name := os.Getenv("WAVEJIT_CLANG"); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", missing(fmt.Sprintf("clang (WAVEJIT_CLANG=%s)", name), "clang-22 lld-22", "WAVEJIT_CLANG to another")
		}
		return path, nil
	}
	var names []string
	for version := newestClang; version >= oldestClang; version-- {
		names = append(names, fmt.Sprintf("clang-%d", version))
	}
	for _, name := range append(names, "/opt/rocm/llvm/bin/clang", "clang") {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", missing("clang", "clang-22 lld-22", "WAVEJIT_CLANG")
}

// DeviceLibraries returns the folder of AMD's bitcode libraries: $WAVEJIT_DEVICE_LIBS, or else the
// system's.
func DeviceLibraries() (string, error) {
	patterns := []string{
		"/usr/lib/*/amdgcn/bitcode",
		"/usr/lib/llvm-*/lib/clang/*/amdgcn/bitcode",
		"/usr/lib*/amdgcn/bitcode",
		"/opt/rocm/amdgcn/bitcode",
	}
	var folders []string
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern) // the patterns are well formed
		folders = append(folders, found...)
	}
	what := "AMD's device libraries"
	if folder := os.Getenv("WAVEJIT_DEVICE_LIBS"); folder != "" {
		folders, what = []string{folder}, fmt.Sprintf("%s (WAVEJIT_DEVICE_LIBS=%s)", what, folder)
	}
	for _, folder := range folders {
		if _, err := os.Stat(filepath.Join(folder, "ocml.bc")); err == nil {
			return folder, nil
		}
	}
	return "", missing(what, "rocm-device-libs", "WAVEJIT_DEVICE_LIBS")
}

var hipVersionPart = regexp.MustCompile(`#define HIP_VERSION_(?:MAJOR|MINOR|PATCH) +(\d+)`)

// HIPHeaders returns the prefix that holds include/hip, and the version of those headers.
func HIPHeaders() (prefix, version string, err error) {
	for _, prefix := range slices.DeleteFunc([]string{os.Getenv("ROCM_PATH"), "/usr", "/opt/rocm"}, isEmpty) {
		header, err := os.ReadFile(filepath.Join(prefix, "include/hip/hip_version.h"))
		if err != nil {
			continue
		}
		var parts []string
		for _, match := range hipVersionPart.FindAllSubmatch(header, 3) {
			parts = append(parts, string(match[1]))
		}
		return prefix, strings.Join(parts, "."), nil
	}
	return "", "", missing("HIP's headers", "libamdhip64-dev", "ROCM_PATH")
}

func isEmpty(s string) bool { return s == "" }
