//go:build linux

package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

func TestAProgramMarksRegionsThroughTheHeader(t *testing.T) {
	program := openCLProgram(t, "regions")
	assert.Empty(t, testenv.Run(t, "", program, "outside"))

	dispatches := execWants(t, 0, "--timing", "off", program).result(t).Dispatches
	var modes []string
	for _, d := range dispatches {
		modes = append(modes, d.Timing)
	}
	require.Equal(t, []string{"off", "detailed", "detailed", "off"}, modes)
	assert.Equal(t, dispatches[2].Cycles, dispatches[1].Cycles, "the caches are warm")

	capture := filepath.Join(t.TempDir(), "marked.wjc")
	r := execWants(t, 0, "--timing", "off", "--capture", capture, program)
	testenv.Run(t, "", testenv.Installed(t), "replay", capture, "--json", r.json)
	replayed := r.result(t).Dispatches
	require.Len(t, replayed, 2)
	assert.Equal(t, "detailed", replayed[0].Timing)
	assert.InEpsilon(t, dispatches[1].Cycles, replayed[0].Cycles, 0.01)
}
