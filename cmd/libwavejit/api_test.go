//go:build linux

package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/internal/testenv"
)

func TestACProgramLaunchesThroughTheInterface(t *testing.T) {
	root, program := testenv.Root(), filepath.Join(t.TempDir(), "saxpy")
	lib := filepath.Join(filepath.Dir(testenv.Installed(t)), "..", "lib")
	testenv.Run(t, "", "gcc", "-Wall", "-Werror", "-I", filepath.Join(root, "include"), "testdata/interface.c",
		"-L", lib, "-lwavejit", "-Wl,-rpath,"+lib, "-o", program)
	assert.Equal(t, "12 24 36 48\n", string(testenv.Run(t, "", program, filepath.Join(root, "examples/kernels/saxpy.hsaco"))))
}
