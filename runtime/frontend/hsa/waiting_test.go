//go:build linux

package hsa_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

func testWaiting(t *testing.T, program string) {
	succeed(t, "--timing detailed --set compute_units=8", program, "cooperative", "late_flag")
	succeed(t, "--threads 1 --timing off --set compute_units=8", program, "full_occupancy", "flag_from_process", "flag_from_signal")

	for _, flags := range []string{"", "--timing detailed"} {
		o := execute(t, flags, program, "printf", "no_flag")
		assert.Equal(t, aborted, o.status)
		assert.Regexp(t, `kernel await_flag.*: deadlock`, o.stderr)
	}
}

func testExits(t *testing.T, program string) {
	o := succeed(t, "", program, "in_flight")
	assert.Equal(t, "ok in_flight\ncounted 1000000\ncounted 1000001\ncounted 1000002\n", o.stdout)
	assert.Len(t, o.own(), 3)

	assert.Contains(t, succeed(t, "", program, "flag_from_destructor").stdout, "stopped with 0\n")

	o = execute(t, "", program, "heartbeat")
	assert.Equal(t, 1, o.status)
	assert.Regexp(t, `abandoned: .*kernel beat`, o.stderr)

	o = execute(t, "", program, "abandon")
	assert.Equal(t, 1, o.status)
	assert.Regexp(t, `abandoned: .*kernel endless`, o.stderr)
	require.Len(t, o.own(), 2)
	assert.Contains(t, o.own()[1].Error, "deadlock")
}

func testCaptures(t *testing.T, program string) {
	capture := filepath.Join(t.TempDir(), "capture.wjc")
	succeed(t, "--capture "+capture, program, "printf", "malloc")
	printed := replay(t, capture)
	assert.Contains(t, printed, "0000beef text  3.14 -1099511627776\n")
	assert.Regexp(t, "equal the captured ones|all else is equal", printed)

	for _, feature := range []string{"concurrency", "late_flag"} {
		o := execute(t, "--capture "+capture, program, "lds", feature)
		assert.Contains(t, o.stdout, "ok "+feature)
		assert.NotZero(t, o.status)
		assert.Contains(t, o.stderr, "cannot be replayed")

		output, err := exec.CommandContext(t.Context(), testenv.Installed(t), "replay", capture).CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), "cannot be replayed")
	}
}
