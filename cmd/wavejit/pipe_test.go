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

func TestTheRecordIsWrittenWhenNobodyReadsTheSummary(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, reader.Close())
	path := filepath.Join(t.TempDir(), "result.json")
	cmd := exec.Command(testenv.Installed(t), "run", "saxpy", "--size", "small", "--json", path)
	cmd.Stdout = writer
	require.NoError(t, cmd.Run())
	assert.NotEmpty(t, readRecord(t, path).Dispatches)
}
