package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
)

// ran is what a command line did.
type ran struct {
	status         int
	stdout, stderr string
}

func invoke(ctx context.Context, args ...string) ran {
	var stdout, stderr strings.Builder
	status := execute(ctx, args, &stdout, &stderr)
	return ran{status, stdout.String(), stderr.String()}
}

// succeed runs a command line that must work, and returns its output.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	r := invoke(t.Context(), args...)
	require.Zero(t, r.status, "%s\n%s", args, r.stderr)
	return r.stdout
}

// refuse runs a command line that must fail with one line, and returns that.
func refuse(t *testing.T, status int, args ...string) string {
	t.Helper()
	r := invoke(t.Context(), args...)
	assert.Equal(t, status, r.status, "%s\n%s", args, r.stderr)
	assert.Regexp(t, `^wavejit: [^\n]+\n$`, r.stderr)
	return r.stderr
}

func readRecord(t *testing.T, path string) runtime.Result {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var result runtime.Result
	require.NoError(t, json.Unmarshal(data, &result))
	return result
}

func TestRunPrintsASummaryAndWritesTheRecord(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a result.json")
	output := succeed(t, "run", "saxpy", "--size", "small", "--gpu", "mi210", "--json", path)
	result := readRecord(t, path)
	assert.Equal(t, "mi210", result.GPU)
	require.Len(t, result.Dispatches, 2)
	assert.EqualValues(t, 50_176/64, result.Dispatches[1].Waves)
	for _, want := range []string{
		"saxpy on mi210 (gfx90a): 2 dispatches, 1,568 waves", "correct",
		grouped.Sprintf("%d wave instructions", result.Total.Instructions), grouped.Sprintf("%d cycles", result.Total.Cycles),
	} {
		assert.Contains(t, output, want)
	}

	output = succeed(t, "run", "saxpy", "--size", "small", "--timing", "off", "--engine", "interp")
	assert.NotContains(t, output, "cycles")
	assert.Contains(t, output, "interpreter")
}

func TestBadUsageGetsOneLine(t *testing.T) {
	folder := t.TempDir()
	text := testenv.WriteFile(t, folder, "text.hsaco", "hello")
	old := testenv.WriteFile(t, folder, "old.hsaco", testenv.Assemble(t, "gfx700", "s_endpgm"))
	for want, args := range map[string][]string{
		"unknown command":        {"rum"},
		"takes one argument":     {"run"},
		"the examples are aes,":  {"run", "sgem"},
		"no such file":           {"run", "absent.toml"},
		"is a directory":         {"run", folder},
		"not a launch file":      {"run", old},
		"mi300a":                 {"run", "sgemm", "--gpu", "mi9"},
		"l9.size":                {"run", "sgemm", "--set", "l9.size=1"},
		"turbo":                  {"run", "sgemm", "--engine", "turbo"},
		"small, medium and full": {"run", "sgemm", "--size", "huge"},
		"absent/out.json":        {"run", "sgemm", "--json", folder + "/absent/out.json"},
		"neither ELF":            {"info", text},
		"has code for gfx700":    {"info", old, "--gpu", "mi25"},
		"gfx803, gfx900":         {"disasm", old},
		"the code has sgemm":     {"disasm", "sgemm", "--kernel", "z*"},
		"syntax error":           {"info", "sgemm", "--kernel", "["},
		"r9nano":                 {"gpus", "mi9"},
	} {
		assert.Contains(t, refuse(t, statusUsage, args...), want)
	}
}

func TestPrintedDescriptionIsAGPU(t *testing.T) {
	assert.Regexp(t, `mi210 +gfx90a +104`, succeed(t, "gpus"))
	path := testenv.WriteFile(t, t.TempDir(), "mine.toml", succeed(t, "gpus", "mi25", "--set", "compute_units=8"))
	assert.Contains(t, succeed(t, "run", "reduce", "--size", "small", "--gpu", path), "(gfx900)")
}

func TestControlCharactersAreEscaped(t *testing.T) {
	assert.Equal(t, `a\x1b[2J é\r`, printable("a\x1b[2J é\r"))
}
