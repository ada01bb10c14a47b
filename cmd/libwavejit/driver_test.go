//go:build linux

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

func underExec(t *testing.T, args ...string) string {
	return string(testenv.Run(t, "", testenv.Installed(t), append([]string{"exec"}, args...)...))
}

func TestToolsSeeTheGPUs(t *testing.T) {
	assert.Equal(t, "gfx1100\ngfx1100\n", underExec(t, "--gpu=rx7900xtx", "--devices=2", testenv.Tool(t, "amdgpu-arch-22")))
	assert.Regexp(t, `Name: +gfx90a +\n.*\n +Marketing Name: +AMD Instinct MI210`, underExec(t, "--gpu=mi210", testenv.Tool(t, "rocminfo")))
	assert.Equal(t, "/sys/devices/pci00ad:01/00ad:01:00.0\n0x740f\n", underExec(t, "--gpu=mi210", "python3", "-c",
		"import os; card = os.path.realpath('/sys/class/drm/card0/device'); print(card); print(open(card + '/device').read(), end='')"))
}

func TestEveryNameOfTheHSARuntimeIsOurs(t *testing.T) {
	const script = "import ctypes, sys; hsa = ctypes.CDLL(sys.argv[1]); print(hsa.hsa_init(), hasattr(hsa, 'wavejit_open'))"
	for _, name := range []string{"libhsa-runtime64.so", testenv.File(t, "/usr/lib/*/libhsa-runtime64.so.1.*")} {
		assert.Equal(t, "0 True\n", underExec(t, "python3", "-c", script, name), name)
	}
}

func TestPathsMayHaveSpaces(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "my files: new")
	require.NoError(t, os.Mkdir(folder, 0o700))
	testenv.Run(t, "", "cp", filepath.Join(filepath.Dir(testenv.Installed(t)), "../lib/libwavejit.so"), testenv.Tool(t, "rocminfo"), folder)
	t.Setenv("TMPDIR", folder)
	t.Setenv("WAVEJIT_LIBRARY", filepath.Join(folder, "libwavejit.so"))
	assert.Contains(t, underExec(t, filepath.Join(folder, "rocminfo")), "gfx942")
}

func TestDoctorTriesROCm(t *testing.T) {
	wavejit := testenv.Installed(t)
	assert.Regexp(t, `ok +driver's files.*\nok +visible GPUs.*\nok +rocminfo.*\nok +amdgpu-arch.*\nok +shared memory`,
		string(testenv.Run(t, "", wavejit, "doctor")))
	t.Setenv("ROCR_VISIBLE_DEVICES", "1")
	assert.Regexp(t, `missing +visible GPUs +ROCR_VISIBLE_DEVICES=1 hides.*\nmissing +rocminfo .*does not find the gfx942`,
		string(testenv.Run(t, "", wavejit, "doctor")))
}
