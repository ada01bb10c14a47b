package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

// The files are holes, which would not fit in memory if they were read.
func TestFilesPastTheirLimits(t *testing.T) {
	folder := scaleFolder(t)
	hole := func(name string) string {
		path := testenv.WriteFile(t, folder, name, "")
		require.NoError(t, os.Truncate(path, 1<<40))
		return path
	}
	page := filepath.Join(folder, "page.html")
	for want, args := range map[string][]string{
		"big.hsaco: .*limit of 16384 MiB":   {"info", hole("big.hsaco")},
		"big.toml: .*limit of 16 MiB":       {"run", hole("big.toml")},
		"gpu.toml: .*limit of 1 MiB":        {"gpus", hole("gpu.toml")},
		"big.json: .*limit of 4096 MiB":     {"report", hole("big.json"), "-o", page},
		"big.csv: .*limit of 256 MiB":       {"correlate", hole("big.csv"), "other.csv"},
		"big.wjc.*not a wavejit capture":    {"replay", hole("big.wjc")},
		"big.npy: .*the host's free memory": {"run", launchIn(t, folder, scaleLaunch, `fill = "iota"`, `file = "`+hole("big.npy")+`"`)},
	} {
		assert.Regexp(t, want, refuse(t, statusUsage, args...))
	}
}

func TestLaunchesPastTheirLimits(t *testing.T) {
	folder := scaleFolder(t)
	testenv.WriteFile(t, folder, "greedy.hsaco", testenv.Assemble(t, "gfx900", testenv.Kernel("scale", "s_endpgm",
		".amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 8\n.amdhsa_private_segment_fixed_size 1048580")))
	for want, edits := range map[string][]string{
		"4294967295":    {"grid = [4]", "grid = [4294967296]"},
		"workgroups":    {"grid = [4]", "grid = [4e9, 4e9, 4e9]"},
		"out of memory": {"count = 4\nfill", "count = 1e11\nfill"},
		"repeat":        {"group =", "repeat = 1e10\ngroup ="},
		"scratch":       {"my code", "greedy", "args =", "# args ="},
	} {
		assert.Contains(t, refuse(t, statusUsage, "run", launchIn(t, folder, scaleLaunch, edits...)), want)
	}
}
