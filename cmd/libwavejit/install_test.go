//go:build linux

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

func TestArchiveWorksWhereverItIsUnpacked(t *testing.T) {
	program, build, home := openCLProgram(t, "api"), t.TempDir(), filepath.Join(t.TempDir(), "my tools")
	testenv.Run(t, "", "make", "-C", testenv.Root(), "dist", "BUILD="+build)
	require.NoError(t, os.Mkdir(home, 0o700))
	testenv.Run(t, "", "tar", "-xf", testenv.File(t, build+"/dist/*.tar.gz"), "-C", home, "--strip-components=1")
	require.NoError(t, os.RemoveAll(build))
	t.Chdir(home)
	wavejit := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(filepath.Join(home, "bin", "wavejit"), wavejit))

	assert.Regexp(t, `^wavejit version \S+\n$`, string(testenv.Run(t, "", wavejit, "--version")))
	assert.Contains(t, string(testenv.Run(t, "", wavejit, "run", "saxpy", "--size", "small")), "correct")
	testenv.Run(t, "", wavejit, "run", "examples/launch/saxpy.toml")
	testenv.Run(t, "", "hipcc", "--offload-arch=gfx90a", "examples/hip/saxpy.hip", "-o", "saxpy")
	assert.Contains(t, string(testenv.Run(t, "", wavejit, "exec", "--timing=off", "./saxpy")), "0 wrong")
	output, err := exec.Command(wavejit, "exec", program, "launch_shapes").CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.NotContains(t, string(output), "LD_PRELOAD")

	require.NoError(t, os.RemoveAll("lib"))
	output, err = exec.Command(wavejit, "exec", program).CombinedOutput()
	require.EqualError(t, err, "exit status 2")
	assert.Contains(t, string(output), "make install")
}
