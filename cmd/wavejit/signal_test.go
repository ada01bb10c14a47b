package main

import (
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

func TestAHangupKeepsTheRecord(t *testing.T) {
	wavejit := testenv.Installed(t)
	t.Chdir(t.TempDir())
	testenv.WriteFile(t, ".", "k.hsaco", testenv.OpenCL(t, "gfx942", `kernel void endless(global volatile long *p) { for (long i = 0; i < 1L << 50; i++) *p = i; }`))
	run := exec.CommandContext(t.Context(), wavejit, "run", "--json=r.json", "--trace=t.csv", "--roi=groups=1", launchIn(t, ".", `code = "k.hsaco"
		buffers.p = { type = "i64", count = 1 }
		launch = { kernel = "endless", grid = 1, group = 1, args = "p" }`))
	var summary strings.Builder
	run.Stdout = &summary
	require.NoError(t, run.Start())
	require.Eventually(t, func() bool {
		parts, _ := filepath.Glob(".wavejit-*/*") // The trace's part appears as the kernel begins.
		return len(parts) > 0
	}, time.Minute, time.Millisecond)
	require.NoError(t, run.Process.Signal(syscall.SIGHUP))
	_ = run.Process.Signal(syscall.SIGHUP) // It may have ended.
	require.EqualError(t, run.Wait(), "exit status 130")
	assert.Regexp(t, `interrupted +1 dispatch: endless \(dispatch 0\)`, summary.String())
	assert.Equal(t, "interrupted", readRecord(t, "r.json").Dispatches[0].Error)
}
