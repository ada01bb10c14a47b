//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
)

// execRun is a run of `wavejit exec`.
type execRun struct {
	*exec.Cmd
	json           string
	stdout, stderr bytes.Buffer
}

// newExec takes the command's flags and the program.
func newExec(t *testing.T, limit time.Duration, args ...string) *execRun {
	t.Helper()
	wavejit := testenv.Installed(t)
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	r := &execRun{json: filepath.Join(t.TempDir(), "result.json")}
	r.Cmd = exec.CommandContext(ctx, wavejit, append([]string{"exec", "--host", *backEnd, "--json", r.json}, args...)...)
	r.Stdout, r.Stderr = &r.stdout, &r.stderr
	return r
}

func execWants(t *testing.T, status int, args ...string) *execRun {
	t.Helper()
	r := newExec(t, 2*time.Minute, args...)
	_ = r.Run()
	require.Equal(t, status, r.ProcessState.ExitCode(), "%s\n%s", &r.stdout, &r.stderr)
	return r
}

func (r *execRun) result(t *testing.T) (result runtime.Result) {
	t.Helper()
	data, err := os.ReadFile(r.json)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &result))
	return result
}

func openCLProgram(t *testing.T, name string) string {
	t.Helper()
	testenv.File(t, "/usr/include/CL/cl.h")
	testenv.Tool(t, "clang-22")
	path := filepath.Join(t.TempDir(), name)
	testenv.Run(t, "", "gcc", "-pthread", filepath.Join("testdata", "opencl", name+".c"), "-o", path, "-lOpenCL", "-lm")
	return path
}

func TestOpenCLAPI(t *testing.T) {
	program := openCLProgram(t, "api")
	names := strings.Fields(string(testenv.Run(t, "", program)))
	require.NotEmpty(t, names)
	bitcode := testenv.OpenCL(t, "gfx942", "kernel void stored() {}", "-c", "-emit-llvm", "-mcode-object-version=5")
	t.Setenv("BITCODE", testenv.WriteFile(t, t.TempDir(), "stored.bc", bitcode))
	for _, name := range names {
		t.Run(name, func(t *testing.T) { execWants(t, 0, program, name) })
	}
}

func TestOpenCLImages(t *testing.T) {
	program := openCLProgram(t, "images")
	for _, flags := range []string{"--gpu r9nano", "--gpu mi210 --check", "--gpu rx6900xt --timing off", "--gpu rx9070xt --timing off"} {
		t.Run(flags, func(t *testing.T) { execWants(t, 0, append(strings.Fields(flags), program, "all")...) })
	}
	for _, gpu := range []string{"mi300a", "rx7900xtx"} {
		t.Run("macros on "+gpu, func(t *testing.T) { execWants(t, 0, "--gpu", gpu, program, "macros") })
	}
	assert.Contains(t, execWants(t, 99, "--gpu", "mi300a", program, "sampling").stderr.String(), "clCreateImage: mi300a has no image instructions")
}

func TestCppBindings(t *testing.T) {
	testenv.File(t, "/usr/include/CL/opencl.hpp")
	testenv.Tool(t, "clang-22")
	program := filepath.Join(t.TempDir(), "bindings")
	testenv.Run(t, "", "g++", "testdata/opencl/bindings.cpp", "-o", program, "-lOpenCL")
	assert.Equal(t, "AMD Instinct MI300A (gfx942): 6\n", execWants(t, 0, program).stdout.String())
}

func TestOpenCLPrograms(t *testing.T) {
	program := openCLProgram(t, "observed")
	for name, test := range map[string]func(*testing.T, string){
		"simulated time": testSimulatedTime, "printf": testKernelPrintf, "fault": testKernelFault, "processes": testProcesses,
		"signal": testSignal, "devices": testTwoDevices, "no compiler": testWithoutCompiler, "description": testDescriptionFile,
	} {
		t.Run(name, func(t *testing.T) { test(t, program) })
	}
}

func testSimulatedTime(t *testing.T, program string) {
	const pause = 200e6
	times := func(r *execRun) (at [2][2]float64) {
		_, err := fmt.Fscan(&r.stdout, &at[0][0], &at[0][1], &at[1][0], &at[1][1])
		require.NoError(t, err)
		return at
	}
	r := execWants(t, 0, program, "timeline")
	at := times(r)
	dispatches := r.result(t).Dispatches
	require.Len(t, dispatches, 2)
	for i, d := range dispatches {
		assert.InDelta(t, *d.StartSeconds*1e9, at[i][0], 1)
		assert.InDelta(t, d.Seconds*1e9, at[i][1]-at[i][0], 1)
	}
	assert.Equal(t, at[0][1], at[1][0], "the program's own time counts as zero")

	r = execWants(t, 0, "--timing", "off", program, "timeline")
	at = times(r)
	assert.GreaterOrEqual(t, at[1][0]-at[0][1], pause)
	assert.Nil(t, r.result(t).Dispatches[0].StartSeconds)
}

func testKernelPrintf(t *testing.T, program string) {
	for gpu, options := range map[string]string{"mi300a": "", "r9nano": "-cl-opt-disable"} {
		t.Setenv("BUILD_OPTIONS", options)
		got, want, _ := strings.Cut(execWants(t, 0, "--gpu", gpu, program, "prints").stdout.String(), "--\n")
		assert.Equal(t, want, got, gpu)
	}
}

func testKernelFault(t *testing.T, program string) {
	r := execWants(t, 1, program, "faults")
	assert.Regexp(t, `GPU fault in kernel poke: .*global_store_dword`, r.stderr.String())
	assert.Contains(t, r.stderr.String(), "exited with 0, but kernel poke (dispatch 0) failed")
	assert.NotEmpty(t, r.result(t).Dispatches[0].Error)
}

func testProcesses(t *testing.T, program string) {
	r := execWants(t, 128+int(syscall.SIGSEGV), "sh", "-c", `"$0" fork_first && exec "$0" crashes`, program)
	result := r.result(t)
	require.Len(t, result.Dispatches, 6)
	var instructions uint64
	for i, d := range result.Dispatches {
		assert.Equal(t, []int{i / 2, i % 2}, []int{d.Process, d.Index})
		instructions += d.Instructions
	}
	assert.Equal(t, instructions, result.Total.Instructions)
	assert.Empty(t, r.stdout.String())
	assert.Regexp(t, `(?s)forked after.*\n +6 .* add\n.*ended by SIGSEGV`, r.stderr.String())
}

func testSignal(t *testing.T, program string) {
	r := newExec(t, 2*time.Minute, program, "awaits_signal")
	r.Stdout = nil
	output, err := r.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, r.Start())
	require.True(t, bufio.NewScanner(output).Scan())
	require.NoError(t, r.Process.Signal(syscall.SIGTERM))
	require.EqualError(t, r.Wait(), "exit status 17")
	assert.Len(t, r.result(t).Dispatches, 2)
}

func testTwoDevices(t *testing.T, program string) {
	dispatches := execWants(t, 0, "--devices", "2", program, "two_devices").result(t).Dispatches
	require.Len(t, dispatches, 2)
	assert.Equal(t, []int{1, 0}, []int{dispatches[0].Device, dispatches[1].Device})
}

func testWithoutCompiler(t *testing.T, program string) {
	binary := filepath.Join(t.TempDir(), "k.hsaco")
	require.NoError(t, os.WriteFile(binary, testenv.OpenCL(t, "gfx942", "kernel void k(global int *x) { *x = 42; }"), 0o600))
	t.Setenv("BINARY", binary)
	t.Setenv("PATH", t.TempDir())
	assert.Contains(t, execWants(t, 0, program, "lacks_compiler").stderr.String(), "apt install clang-22")
	execWants(t, 0, program, "runs_binary")
	assert.Regexp(t, "gfx900.*gfx942|gfx942.*gfx900", execWants(t, 99, "--gpu", "mi25", program, "runs_binary").stderr.String())
}

func testDescriptionFile(t *testing.T, program string) {
	wavejit := testenv.Installed(t)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("my gpu.toml", testenv.Run(t, "", wavejit, "gpus", "mi25"), 0o600))
	r := execWants(t, 1, "--gpu", "my gpu.toml", "sh", "-c", `cd / && "$0" faults`, program)
	assert.Equal(t, "mi25", r.result(t).GPU)
	assert.Equal(t, "mine", execWants(t, 1, "--set", "name=mine", program, "faults").result(t).GPU)
}

func TestExecOfOtherPrograms(t *testing.T) {
	r := execWants(t, 3, "sh", "-c", "ls /proc/$$/task | wc -l; exit 3")
	assert.Equal(t, "1\n", r.stdout.String(), "the preloaded library starts no thread")
	assert.Empty(t, r.result(t).Dispatches)
	for want, args := range map[string][]string{
		"needs a program": nil, "cannot run /nowhere: no such file": {"/nowhere"}, "mi300a": {"--gpu", "nonesuch", "true"},
	} {
		assert.Contains(t, execWants(t, 2, args...).stderr.String(), want)
	}
	t.Setenv("WAVEJIT_LIBRARY", "/nowhere")
	assert.Contains(t, execWants(t, 2, "true").stderr.String(), "WAVEJIT_LIBRARY")
}

func TestDoctor(t *testing.T) {
	wavejit := testenv.Installed(t)
	testenv.Tool(t, "clang-22")
	assert.Regexp(t, `ok +shared library.*\nok +clang.*\nok +device libraries`, string(testenv.Run(t, "", wavejit, "doctor")))
	t.Setenv("PATH", t.TempDir())
	assert.Regexp(t, `missing +clang .*apt install clang-22 lld-22`, string(testenv.Run(t, "", wavejit, "doctor")))
}

func TestPythonsClockShowsSimulatedTime(t *testing.T) {
	r := execWants(t, 0, "--set", "command.launch_ns=1e6", "/usr/bin/python3", "testdata/opencl/timer.py")
	for range 4 {
		var way string
		var own, events float64
		_, err := fmt.Fscan(&r.stdout, &way, &own, &events)
		require.NoError(t, err)
		assert.InEpsilon(t, 20*1e-3, events, 0.1, way)
		assert.GreaterOrEqual(t, own, events, way)
	}
}
