package main

import (
	"bytes"
	"encoding/csv"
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
)

func readText(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

// sweepInput enters a folder whose name a shell would misread, and gives the arguments of a sweep there.
func sweepInput(t *testing.T) (args func(out string, more ...string) []string) {
	t.Helper()
	folder := filepath.Join(t.TempDir(), `it's $HOME; 100%j`)
	require.NoError(t, os.Mkdir(folder, 0o700))
	testenv.WriteFile(t, folder, "my code.hsaco", testenv.OpenCL(t, "gfx90a", scaleSource))
	t.Chdir(folder)
	path := launchIn(t, folder, scaleLaunch+"repeat = 200\n", "expect =", "save = 'y.npy'\nexpect =")
	return func(out string, more ...string) []string {
		return append([]string{
			"sweep", path, "--out", out,
			"--vary", "l2.size=1MiB,2MiB,4MiB", "--vary", "compute_units=8, 16", "--vary", "clock_mhz=1000,2000",
		}, more...)
	}
}

func TestSweepResumesAfterAKill(t *testing.T) {
	wavejit := testenv.Installed(t)
	args := sweepInput(t)
	testenv.Run(t, "", wavejit, args("whole")...)
	table := readText(t, "whole/results.csv")
	assert.True(t, strings.HasPrefix(table, "l2.size,compute_units,clock_mhz,cycles,"), table)
	assert.Equal(t, 13, strings.Count(table, "\n"))
	assert.NoFileExists(t, "y.npy")

	killed := exec.Command(wavejit, args("killed", "--jobs=1")...)
	killed.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, killed.Start())
	var finished []string
	require.Eventually(t, func() bool {
		finished, _ = filepath.Glob("killed/point-*")
		return len(finished) > 0
	}, time.Minute, time.Millisecond)
	_ = syscall.Kill(-killed.Process.Pid, syscall.SIGKILL) // It may have ended.
	_ = killed.Wait()
	first := readText(t, finished[0])

	assert.NotContains(t, string(testenv.Run(t, "", wavejit, args("killed")...)), ", 0 from an earlier run")
	assert.Equal(t, table, readText(t, "killed/results.csv"))
	assert.Equal(t, first, readText(t, finished[0]), "its host time shows that the point did not run again")

	launchIn(t, ".", scaleLaunch)
	assert.Contains(t, string(testenv.Run(t, "", wavejit, args("killed")...)), ", 0 from an earlier run")
}

func TestSweepSeesAChangeToABaseDescription(t *testing.T) {
	wavejit := testenv.Installed(t)
	t.Chdir(t.TempDir())
	testenv.WriteFile(t, ".", "gpu.toml", `base = "base.toml"`)
	sweep := func(base string) string {
		testenv.WriteFile(t, ".", "base.toml", "base = 'mi25'\n"+base)
		return string(testenv.Run(t, "", wavejit, "sweep", "saxpy", "--size=small", "--check=false", "--gpu=gpu.toml", "--vary=compute_units=8", "--out=out"))
	}
	sweep("clock_mhz = 1000")
	assert.Contains(t, sweep("clock_mhz = 1000"), ", 1 from an earlier run")
	assert.Contains(t, sweep("clock_mhz = 2000"), ", 0 from an earlier run")
	assert.Contains(t, refuse(t, statusUsage, "sweep", "saxpy", "--gpu=mi25", "--vary=gpu=mi50", "--out=out"), "not both")
}

func TestSweepThroughSlurm(t *testing.T) {
	if os.Getenv("WAVEJIT_TEST_SLURM") == "" {
		t.Skip("`make test-slurm` starts the cluster that this needs")
	}
	wavejit := testenv.Installed(t)
	args := sweepInput(t)
	testenv.Run(t, "", wavejit, args("local")...)
	testenv.Run(t, "", wavejit, args("on slurm", "--slurm")...)
	assert.Equal(t, readText(t, "local/results.csv"), readText(t, "on slurm/results.csv"))
	logs, err := filepath.Glob("on slurm/slurm-*.log")
	require.NoError(t, err)
	assert.Len(t, logs, 5, "the cluster's MaxArraySize")

	complaint, err := exec.Command(wavejit, args("refused", "--slurm", "--sbatch=--partition=absent")...).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(complaint), "invalid partition")

	launchIn(t, ".", scaleLaunch+"repeat = 1_000_000_000\n")
	running := func() string { return string(testenv.Run(t, "", "squeue", "--noheader", "--states=running")) }
	start := func(out string) *exec.Cmd {
		sweep := exec.CommandContext(t.Context(), wavejit, "sweep", "launch.toml", "--vary=compute_units=8", "--slurm", "--out", out)
		require.NoError(t, sweep.Start())
		require.Eventually(t, func() bool {
			started, _ := filepath.Glob(out + "/slurm-*.log")
			return len(started) > 0
		}, time.Minute, 100*time.Millisecond)
		return sweep
	}
	sweep := start("cancelled")
	testenv.Run(t, "", "scancel", "--name=wavejit-sweep")
	require.EqualError(t, sweep.Wait(), "exit status 1")
	assert.Regexp(t, `Slurm task \d+_0 ended as CANCELLED`, readText(t, "cancelled/results.csv"))
	logs, err = filepath.Glob("cancelled/slurm-*.log")
	require.NoError(t, err)
	assert.Contains(t, readText(t, logs[0]), "CANCELLED AT", "Slurm's own message")

	sweep = start("interrupted")
	require.NotEmpty(t, running())
	require.NoError(t, sweep.Process.Signal(os.Interrupt))
	require.EqualError(t, sweep.Wait(), "exit status 130")
	assert.Empty(t, running())
}

func TestSweepRecordsAFailingPoint(t *testing.T) {
	out := t.TempDir()
	sweep := exec.Command(testenv.Installed(t), "sweep", "saxpy", "--size=small", "--vary", "gpu=mi25,=mi9,mi50", "--out", out)
	require.Error(t, sweep.Run())
	assert.Equal(t, statusWrong, sweep.ProcessState.ExitCode())
	rows, err := csv.NewReader(strings.NewReader(readText(t, out, "results.csv"))).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 4)
	assert.Equal(t, "'=mi9", rows[2][0])
	assert.Contains(t, rows[2][6], "mi9")
	assert.NotEmpty(t, rows[3][1])

	var many string
	for i := range 400 {
		many += fmt.Sprint(i, ",")
	}
	for want, lists := range map[string][]string{
		"l9.size": {"l9.size=1,2"}, "KEY=A,B": {"l2.size"}, "twice": {"gpu=mi25", "GPU=mi50"}, "limit of 100000": {"a=" + many, "b=" + many},
	} {
		args := []string{"sweep", "saxpy", "--out", out}
		for _, list := range lists {
			args = append(args, "--vary", list)
		}
		assert.Contains(t, refuse(t, statusUsage, args...), want)
	}
}

func TestReplayOfARegion(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, "run", "reduce", "--size=small", "--gpu=mi210", "--set=compute_units=8", "--roi=dispatch=1", "--capture=a.wjc", "--json=first.json")
	first := readRecord(t, "first.json").Dispatches[1]
	for _, flag := range []string{"--threads=1", "--timing=detailed", "--roi=dispatch=1"} {
		assert.Contains(t, succeed(t, "replay", "a.wjc", flag, "--json=again.json"), "the outputs equal the captured ones")
		again := readRecord(t, "again.json")
		require.Len(t, again.Dispatches, 1)
		assert.Equal(t, first.Instructions, again.Total.Instructions)
		assert.InEpsilon(t, first.Cycles, again.Total.Cycles, 0.01, flag)
	}
	assert.NotContains(t, succeed(t, "replay", "a.wjc", "--timing=off"), "cycles")
	assert.Contains(t, refuse(t, statusUsage, "replay", "a.wjc", "--gpu=mi25"), "gfx90a")

	whole := readText(t, "a.wjc")
	assert.Contains(t, refuse(t, statusUsage, "run", "reduce", "--size=small", "--roi=kernel=absent", "--capture=a.wjc"), "no dispatch")
	assert.Equal(t, whole, readText(t, "a.wjc"))
	left, err := filepath.Glob(".*")
	require.NoError(t, err)
	assert.Empty(t, left)

	altered := []byte(whole)
	altered[len(altered)/2] ^= 1
	for want, data := range map[string][]byte{
		"not a wavejit capture": []byte("hello"), "truncated": []byte(whole[:len(whole)/2]), "checksum": altered,
		"format 3": bytes.Replace([]byte(whole), []byte("\n\x02"), []byte("\n\x03"), 1),
	} {
		assert.Contains(t, refuse(t, statusUsage, "replay", testenv.WriteFile(t, ".", "bad.wjc", data)), want)
	}
}
