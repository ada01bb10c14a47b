package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPageIsCurrent(t *testing.T) {
	want, err := render()
	require.NoError(t, err)
	got, err := os.ReadFile("../../../docs/opcodes.md")
	require.NoError(t, err)
	require.Equal(t, want, string(got), "run go generate ./perf/internal/coverage")
}
