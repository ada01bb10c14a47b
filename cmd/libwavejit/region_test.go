//go:build linux

package main

import (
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
}
