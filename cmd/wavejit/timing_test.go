package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheSummaryNamesTheBottleneckAndMissedRegions(t *testing.T) {
	out := succeed(t, "run", "saxpy", "--size", "small", "--timing", "off", "--roi", "kernel=sax*", "--roi", "kernel=gemm")
	assert.Regexp(t, `GPU time .*\(detailed\)\n +bottleneck +\w`, out)
	assert.Contains(t, out, "--roi kernel=gemm matched nothing; the kernels that ran: saxpy (")
	assert.NotContains(t, out, "sax* matched")
}

func TestBadTimingFlagsAreRefused(t *testing.T) {
	for want, flags := range map[string][]string{
		"between 0% and 100%":      {"--error", "2"},
		"but timing is off":        {"--error", "2%", "--timing", "off"},
		"ends before it begins":    {"--roi", "dispatch=3-1"},
		`the nearest is "l2.size"`: {"--set", "l2size=1MiB"},
	} {
		assert.Contains(t, refuse(t, statusUsage, append([]string{"run", "saxpy"}, flags...)...), want)
	}
}

func TestCorrelateComparesTwoRuns(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, "run", "saxpy", "--size", "small", "--error", "0.1%", "--json", "sampled.json")
	succeed(t, "run", "saxpy", "--size", "small", "--timing", "detailed", "--json", "detailed.json")
	succeed(t, "run", "reduce", "--size", "small", "--json", "other.json")
	assert.Regexp(t, `all rows +\d+ +0.0% +0.0%`, succeed(t, "correlate", "sampled.json", "detailed.json", "--svg", "plot.svg"))
	plot, err := os.ReadFile("plot.svg")
	require.NoError(t, err)
	assert.Contains(t, string(plot), "<circle")
	assert.Contains(t, refuse(t, statusUsage, "correlate", "sampled.json", "other.json"), "different programs")
}
