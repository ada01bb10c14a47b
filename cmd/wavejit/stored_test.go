package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The files of testdata/v1 are what users may have stored. They must open in every later release, so
// they are never edited: a new version of a format gets a new sample.

func TestStoredCapture(t *testing.T) {
	assert.Contains(t, succeed(t, "replay", "testdata/v1/capture.wjc"), "the outputs equal the captured ones")
}

func TestStoredLaunchFile(t *testing.T) {
	assert.Contains(t, succeed(t, "run", "testdata/v1/launch.toml"), "correct")
}

func TestStoredDescriptions(t *testing.T) {
	assert.Regexp(t, `(?s)target = "gfx90a".*compute_units = 8\b.*size = "1MiB" +# a guess`, succeed(t, "gpus", "testdata/v1/gpu.toml"))
	printed := succeed(t, "gpus", "testdata/v1/whole-gpu.toml")
	for line := range strings.Lines(readText(t, "testdata/v1/whole-gpu.toml")) {
		if setting, _, _ := strings.Cut(line, "#"); !strings.HasPrefix(line, "name") {
			assert.Contains(t, printed, strings.TrimSpace(setting))
		}
	}
}

func TestStoredRecord(t *testing.T) {
	const path = "testdata/v1/record.json"
	again, err := json.Marshal(readRecord(t, path))
	require.NoError(t, err)
	assert.JSONEq(t, readText(t, path), string(again), "nothing is lost")

	page := filepath.Join(t.TempDir(), "report.html")
	succeed(t, "report", path, "-o", page)
	assert.Contains(t, readText(t, page), "global_load_dword")
}
