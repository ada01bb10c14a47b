package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

// The files of testdata/v1 are what users may have stored. They must open in every later release, so
// they are never edited: a new version of a format gets a new sample.

func TestStoredCapture(t *testing.T) {
	assert.Contains(t, succeed(t, "replay", "testdata/v1/capture.wjc"), "the outputs equal the captured ones")
}

// Format 2 added slack, which one dispatch here writes and the next reads, and dispatches that are lost.
func TestStoredCaptureOfFormat2(t *testing.T) {
	record := filepath.Join(t.TempDir(), "record.json")
	message := refuse(t, statusUsage, "replay", "testdata/v2/capture.wjc", "--json", record)
	assert.Contains(t, message, `dispatch 2, of kernel "await", cannot be replayed`)
	dispatches := readRecord(t, record).Dispatches
	require.Len(t, dispatches, 2)
	assert.Equal(t, "overrun", dispatches[1].Findings[0].Kind)
	assert.Empty(t, dispatches[1].Error)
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

func TestStoredSweeps(t *testing.T) {
	for _, stored := range []string{"testdata/v1/sweep", "testdata/v2/sweep"} {
		folder := t.TempDir()
		require.NoError(t, os.CopyFS(folder, os.DirFS(stored)))
		report := func() string {
			page := filepath.Join(folder, "report.html")
			succeed(t, "report", folder, "-o", page)
			return readText(t, page)
		}
		page, table := report(), readText(t, stored, "results.csv")
		for _, want := range []string{"Time against l2.size", "Time against dram.latency_ns", ">100.5<", ">=1<", "is not a size"} {
			assert.Contains(t, page, want)
		}
		for _, row := range strings.Split(table, "\n")[1:3] {
			assert.Contains(t, page, strings.ReplaceAll(row, ",", `<td class="text">`))
		}
		assert.Equal(t, 4, strings.Count(page, "<circle"))

		// A spreadsheet rounds the figures, and has its own separators. Its user adds a title and a sum.
		rounded := regexp.MustCompile(`(\d)\.(\d\d)\d+e`).ReplaceAllString(strings.ReplaceAll(table, ",", ";"), "$1,${2}E")
		testenv.WriteFile(t, folder, "results.csv", "\ufeffMy study;;\r\n"+strings.ReplaceAll(rounded, "\n", ";\r\n")+";;;\r\nTotal;;18036\r\n")
		assert.Equal(t, page, report(), stored)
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
