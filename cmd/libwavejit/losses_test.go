//go:build linux

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

func TestExecLosesNothing(t *testing.T) {
	program := openCLProgram(t, "losses")

	t.Run("lost records", func(t *testing.T) {
		r := execWants(t, 2, "--host=", "--engine=interp", program, "runs_out_of_room") // generated code needs a file too
		assert.Contains(t, r.stderr.String(), "records were lost")
		assert.True(t, r.result(t).Incomplete)
		assert.NotEmpty(t, r.result(t).Dispatches)
	})

	t.Run("work in flight", func(t *testing.T) {
		assert.Equal(t, "1000000\n2000000\n", execWants(t, 0, program, "exits_with_work").stdout.String())
		for _, name := range []string{"exits_on_a_waiter", "waits_for_a_waiter"} {
			assert.Contains(t, execWants(t, 1, program, name).stderr.String(), "deadlock")
		}
	})

	t.Run("interrupted kernel", func(t *testing.T) {
		for status, args := range map[int][]string{
			128 + int(syscall.SIGHUP): {program, "hangs_up"}, 1: {"sh", "-c", `"$0" hangs_up; true`, program},
		} {
			r := execWants(t, status, args...)
			assert.Regexp(t, `interrupted +1 dispatch: endless \(dispatch 0\)`, r.stderr.String())
			dispatches := r.result(t).Dispatches
			require.Len(t, dispatches, 1)
			assert.Equal(t, "endless", dispatches[0].Kernel)
			assert.Contains(t, dispatches[0].Error, "interrupted")
		}
	})
}

func TestExecKeepsTheProgramsFiles(t *testing.T) {
	testenv.Installed(t)
	t.Chdir(t.TempDir())
	const script = "#!/bin/sh\ncat in.txt && echo made >out.txt\n"
	require.NoError(t, os.WriteFile("app", []byte(script), 0o700))
	testenv.WriteFile(t, ".", "in.txt", "input")

	for _, args := range [][]string{
		{"--json=app", "./app"}, {"--trace=app", "sh", "app"}, {"--capture=in.txt", "./app", "--input=./in.txt"},
	} {
		assert.Contains(t, execWants(t, 2, args...).stderr.String(), "would replace")
	}
	for _, name := range []string{"in", "out"} {
		_ = os.Remove("out.txt")
		assert.Contains(t, execWants(t, 2, "--json="+name+".txt", "./app").stderr.String(), name+".wavejit.txt")
		assert.Equal(t, 1, (&execRun{json: name + ".wavejit.txt"}).result(t).Schema)
	}
	for path, want := range map[string]string{"app": script, "in.txt": "input", "out.txt": "made\n"} {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, want, string(text))
	}

	execWants(t, 0, "--json=out.txt", "true") // A file that it does not use is replaced.
	earlier, err := os.ReadFile("out.txt")
	require.NoError(t, err)
	assert.Contains(t, string(earlier), "schema")
	assert.Contains(t, execWants(t, 2, "--json=out.txt", "sh", "-c", "wc -c <out.txt").stderr.String(), "out.wavejit.wavejit.txt")
	kept, err := os.ReadFile("out.txt")
	require.NoError(t, err)
	assert.Equal(t, earlier, kept, "an earlier record is an input like any other")

	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	r := newExec(t, time.Minute, "--json", log.Name(), "true")
	r.Stdout = log
	require.Error(t, r.Run())
	assert.Contains(t, r.stderr.String(), "would replace standard output")
}
