//go:build linux

package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/internal/testenv"
)

func linkWithLibrary(t *testing.T, source string) (program string) {
	t.Helper()
	program = filepath.Join(t.TempDir(), "program")
	lib := filepath.Join(filepath.Dir(testenv.Installed(t)), "..", "lib")
	testenv.Run(t, "", "gcc", "-Wall", "-Werror", "-I", filepath.Join(testenv.Root(), "include"), source,
		"-L", lib, "-lwavejit", "-Wl,-rpath,"+lib, "-o", program)
	return program
}

func TestACProgramLaunchesThroughTheInterface(t *testing.T) {
	program, code := linkWithLibrary(t, "testdata/interface.c"), filepath.Join(testenv.Root(), "examples/kernels/saxpy.hsaco")
	assert.Equal(t, "12 24 36 48\n", string(testenv.Run(t, "", program, code)))
}

func TestAProgramMayTakeItsSignalStackAway(t *testing.T) {
	assert.Equal(t, "survived\n", string(testenv.Run(t, "", linkWithLibrary(t, "testdata/signal_stack.c"))))
}
