//go:build linux

package hsa_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
)

// full selects every target, optimisation level and engine, at full size. `make test-hip` sets it.
var full = os.Getenv("WAVEJIT_TEST_FULL") != ""

// needsHIP6 is the targets that Debian's HIP 5.2.3 does not know, with their wave sizes.
var needsHIP6 = map[string]string{"gfx942": "64", "gfx1100": "32", "gfx1201": "32"}

// compile builds a HIP program with the toolchain that its target needs.
func compile(tb testing.TB, target, source string, options ...string) string {
	tb.Helper()
	program := filepath.Join(tb.TempDir(), strings.TrimSuffix(filepath.Base(source), ".hip"))
	compiler, args := "hipcc", []string{"--offload-arch=" + target, "-std=c++14", source, "-o", program}
	if waveSize, ok := needsHIP6[target]; ok {
		lib := filepath.Join(testenv.Prefix(tb, "WAVEJIT_TEST_ROCM6"), "lib")
		compiler, args = "clang++-22", append(args,
			"--rocm-path=/usr", "--hip-version=5.2.21153", "-D__AMDGCN_WAVEFRONT_SIZE="+waveSize,
			"--rocm-device-lib-path="+lib+"/amdgcn/bitcode", "-include", filepath.Join(examples, "rocm6.h"),
			"-L"+lib, "-lamdhip64", "-lhiprtc", "-Wl,-rpath,"+lib)
	}
	testenv.Run(tb, "", compiler, append(args, options...)...)
	return program
}

var examples = filepath.Join(testenv.Root(), "examples", "hip")

// outcome is what a program did under `wavejit exec`.
type outcome struct {
	stdout, stderr string
	status         int // as a shell gives it
	runtime.Result
}

// execute runs `wavejit exec` with flags, among which NAME=VALUE sets a variable of the environment.
func execute(tb testing.TB, flags string, command ...string) outcome {
	tb.Helper()
	wavejit, record := testenv.Installed(tb), filepath.Join(tb.TempDir(), "result.json")
	ctx, cancel := context.WithTimeout(tb.Context(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, wavejit, "exec", "--json", record)
	cmd.Env, cmd.Dir, cmd.WaitDelay = os.Environ(), tb.TempDir(), time.Second
	for flag := range strings.FieldsSeq(flags) {
		if strings.HasPrefix(flag, "HSA_") || strings.HasPrefix(flag, "ROCR_") {
			cmd.Env = append(cmd.Env, flag)
		} else {
			cmd.Args = append(cmd.Args, flag)
		}
	}
	cmd.Args = slices.Concat(cmd.Args, []string{"--"}, command)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	require.NoError(tb, cmd.Start())
	_ = cmd.Wait() // the status says as much
	o := outcome{stdout: stdout.String(), stderr: stderr.String(), status: cmd.ProcessState.ExitCode()}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		o.status = 128 + int(status.Signal())
	}
	text, err := os.ReadFile(record)
	require.NoError(tb, err, o.stderr)
	require.NoError(tb, json.Unmarshal(text, &o.Result))
	return o
}

// succeed is execute for a program that must exit with status 0.
func succeed(tb testing.TB, flags string, command ...string) outcome {
	tb.Helper()
	o := execute(tb, flags, command...)
	require.Zero(tb, o.status, "%s%s", o.stdout, o.stderr)
	return o
}

// own returns the dispatches of the program's own kernels.
func (o outcome) own() []runtime.Dispatch {
	return slices.DeleteFunc(slices.Clone(o.Dispatches), func(d runtime.Dispatch) bool { return d.Blit })
}
