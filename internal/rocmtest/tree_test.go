//go:build rocm

package rocmtest

import (
	"cmp"
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

var execFlags = flag.String("flags", "--timing off", "the flags of wavejit exec")

// patience ends a program that hangs. It is far more than any needs.
func patience() time.Duration { return time.Duration(scaled(10)+10) * time.Minute }

// tool returns the path of something in the tools folder.
func (s *sample) tool(path ...string) string {
	cache, err := os.UserCacheDir()
	require.NoError(s, err)
	return filepath.Join(cmp.Or(os.Getenv("TOOLS"), filepath.Join(cache, "wavejit-tools")), filepath.Join(path...))
}

// inTree runs a command in the tree, in a folder of its own, and returns both of its outputs as one.
func (s *sample) inTree(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(s.Context(), patience())
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(testenv.Root(), ".ci", "in-sid"), args...)
	cmd.Dir = s.TempDir()
	// The references run on one thread, as other suites have the other cores. No run leaves a cache.
	cmd.Env = slices.Concat(os.Environ(), []string{"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "WAVEJIT_STRICT=1", "TOOLS=" + s.tool(), "HOME=" + cmd.Dir}, s.env)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	output, err := cmd.CombinedOutput()
	if state := cmd.ProcessState; state != nil {
		s.cpuTime += state.UserTime() + state.SystemTime()
	}
	return string(output), err
}

// exec runs a program of the tree on the sample's GPU.
func (s *sample) exec(args ...string) (string, error) {
	wavejit := []string{testenv.Installed(s), "exec", "--gpu", s.gpu}
	return s.inTree(slices.Concat(wavejit, strings.Fields(*execFlags), s.flags, []string{"--"}, args)...)
}

// execOnAnyGPU runs a program of the tree with no flags: with timing, on the GPU that wavejit chooses.
func (s *sample) execOnAnyGPU(args ...string) (string, error) {
	return s.inTree(append([]string{testenv.Installed(s), "exec", "--"}, args...)...)
}

// must returns the output of a command that has to succeed.
func (s *sample) must(output string, err error) string {
	s.Helper()
	require.NoError(s, err, tail(output))
	return output
}
