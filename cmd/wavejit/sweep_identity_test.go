package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

func TestAResumedSweepSeesEveryInput(t *testing.T) {
	wavejit := testenv.Installed(t)
	enterProject(t)
	useCompiler := func(options string) {
		path, err := filepath.Abs("cc")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\nexec clang-22 \"$@\" "+options), 0o700))
		t.Setenv("WAVEJIT_CLANG", path)
	}
	useCompiler("")
	// This header counts only for one of the two GPUs.
	testenv.WriteFile(t, ".", "outer.h", "#define N 2\n#ifdef __gfx900__\n#include \"old.h\"\n#endif")
	testenv.WriteFile(t, ".", "old.h", "")
	resume := func() string {
		return string(testenv.Run(t, "", wavejit, "sweep", "launch.toml", "--vary=gpu=mi25,gpu.toml", "--out=out"))
	}
	resume()
	assert.Contains(t, resume(), ", 2 from an earlier run")
	testenv.WriteFile(t, ".", "old.h", "int unused();")
	assert.Contains(t, resume(), ", 1 from an earlier run")
	useCompiler("-O1")
	assert.Contains(t, resume(), ", 0 from an earlier run")
}

func TestSweepSeesAChangeToADescriptionThatOnlyItsPointsComplete(t *testing.T) {
	wavejit := testenv.Installed(t)
	enterProject(t)
	testenv.WriteFile(t, ".", "base.toml", "base = 'mi210'\nl1.line = 48")
	resume := func() string {
		return string(testenv.Run(t, "", wavejit, "sweep", "launch.toml", "--gpu=gpu.toml", "--vary=l1.line=64", "--out=out"))
	}
	resume()
	testenv.WriteFile(t, ".", "outer.h", "#define N (1 + 1)")
	assert.Contains(t, resume(), ", 0 from an earlier run")
}

func TestSweepStoresNoResultOfAnInputThatChangedMeanwhile(t *testing.T) {
	wavejit := testenv.Installed(t)
	enterProject(t)
	// The header is edited while the job waits in the queue.
	require.NoError(t, os.WriteFile("sbatch", []byte("#!/bin/sh\necho 1; echo >>outer.h; SLURM_ARRAY_TASK_ID=0 sh"), 0o700))
	require.NoError(t, os.WriteFile("scontrol", []byte("#!/bin/sh"), 0o700))
	here, err := os.Getwd()
	require.NoError(t, err)
	t.Setenv("PATH", here+":"+os.Getenv("PATH"))
	output, err := exec.Command(wavejit, "sweep", "launch.toml", "--vary=compute_units=12", "--out=out", "--slurm").CombinedOutput()
	require.EqualError(t, err, "exit status 1", "%s", output)
	assert.Contains(t, string(output), "has changed since the sweep began")
}

func TestSweepKeepsItsInputs(t *testing.T) {
	enterProject(t)
	require.NoError(t, os.Symlink("outer.h", "results.csv"))
	assert.Contains(t, refuse(t, statusUsage, "sweep", "launch.toml", "--vary=gpu=mi25", "--out=."), "results.csv would replace the input")
}
