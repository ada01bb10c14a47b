//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

func TestAnotherModuleRunsTheGoExample(t *testing.T) {
	const module = "github.com/wavejit/wavejit"
	root, repository, user := testenv.Root(), t.TempDir(), t.TempDir()
	git := func(args ...string) {
		testenv.Run(t, "", "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "--git-dir", repository}, args...)...)
	}
	git("init", "--bare", "--initial-branch=main")
	git("--work-tree", root, "-C", root, "add", ".")
	git("--work-tree", root, "commit", "-m", "Release")

	// Only this module comes from git. Its dependencies come from the cache, as from a proxy.
	cache := strings.TrimSpace(string(testenv.Run(t, "", "go", "env", "GOMODCACHE")))
	for name, value := range map[string]string{
		"GOPRIVATE": module, "GOPROXY": "file://" + cache + "/cache/download", "GOSUMDB": "off",
		"GOMODCACHE": t.TempDir(), "GOFLAGS": "-trimpath -mod=mod -modcacherw", "CGO_ENABLED": "0",
		"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0": "https://" + module,
	} {
		t.Setenv(name, value)
	}
	for _, path := range []string{"runtime/example_test.go", "examples/kernels/saxpy.hsaco"} {
		require.NoError(t, os.MkdirAll(filepath.Join(user, filepath.Dir(path)), 0o700))
		testenv.Run(t, "", "cp", filepath.Join(root, path), filepath.Join(user, path))
	}
	t.Chdir(user)
	testenv.Run(t, "", "go", "mod", "init", "example.com/user")
	testenv.Run(t, "", "go", "get", module+"@main")
	assert.Contains(t, string(testenv.Run(t, "", "go", "test", "-v", "./runtime")), "--- PASS: Example (")
}
