//go:build linux

package hsa_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

const aborted = 128 + int(syscall.SIGABRT)

// lineOf returns the "file:line:" in testdata/features at which some words stand.
func lineOf(t *testing.T, file, words string) string {
	source, err := os.ReadFile("testdata/features/" + file)
	require.NoError(t, err)
	before, _, found := strings.Cut(string(source), words)
	require.True(t, found)
	return fmt.Sprintf("%s:%d:", file, 1+strings.Count(before, "\n"))
}

// replay returns what `wavejit replay` prints, which must succeed.
func replay(t *testing.T, args ...string) string {
	return string(testenv.Run(t, "", testenv.Installed(t), append([]string{"replay"}, args...)...))
}

func testOverruns(t *testing.T, program, engine string) {
	capture := filepath.Join(t.TempDir(), "overrun.wjc")
	for _, flags := range []string{"--timing=off", "--timing=detailed", "--capture=" + capture} {
		o := succeed(t, engine+" "+flags, program, "overrun")
		assert.Equal(t, 1, strings.Count(o.stderr, "overruns a buffer"))
		assert.Regexp(t, `kernel past\(.* offset 4000 of a buffer of 4000 bytes, argument 0.*`+lineOf(t, "limits.h", "expects the overrun"), o.stderr)
		for _, d := range o.own() {
			require.Len(t, d.Findings, 2, "the load and the store")
			assert.Equal(t, "overrun", d.Findings[0].Kind)
		}
	}
	assert.Contains(t, replay(t, capture), "the outputs equal the captured ones")

	assert.Empty(t, succeed(t, engine, program, "straddling_loads").own()[0].Findings)

	o := execute(t, engine+" --check", program, "overrun")
	assert.Equal(t, "out of bounds", o.own()[0].Findings[0].Kind)
	assert.Contains(t, o.stdout, "FAILED", "nothing is stored")

	o = execute(t, engine, program, "far_overrun")
	assert.Equal(t, aborted, o.status)
	assert.Contains(t, o.stderr, "offset 2101152 in a buffer of 4000 bytes")
}

func testLimits(t *testing.T, program string) {
	o := execute(t, "", program, "stack_overflow")
	assert.Equal(t, aborted, o.status)
	assert.Regexp(t, `kernel deep.*stack overflow: the limit is the \d+ bytes`, o.stderr)

	o = succeed(t, "--set dram.size=1000GiB", program, "host_memory")
	assert.Equal(t, 1, strings.Count(o.stderr, "the limit is the host's free memory"))
}
