package timing_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/timing"
)

func write(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestEveryDescriptionPrintsItsSourcesAndReadsBack(t *testing.T) {
	for _, name := range timing.Names() {
		gpu, err := timing.Load(name)
		require.NoError(t, err)
		_, err = isa.LookupTarget(gpu.Target)
		require.NoError(t, err)
		text := gpu.TOML()
		for _, line := range strings.Split(text, "\n")[3:] {
			if strings.Contains(line, "=") {
				assert.Regexp(t, `# (published: \w|measured: \w|assumed)`, line, name)
			}
		}
		again, err := timing.Load(write(t, t.TempDir(), "copy.toml", text))
		require.NoError(t, err)
		assert.Equal(t, text, again.TOML())
	}
}

func TestAFileStartsFromItsBase(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "big.toml", "\ufeffbase = \"MI300A\"\r\n[l2]\r\nsize = \"8 MB\" # from a rumour\r\n")
	gpu, err := timing.Load(write(t, dir, "mine.toml", "base = 'big.toml'\ncompute_units = 64\nl1.size = 65536"), "clock_mhz = 1e3")
	require.NoError(t, err)
	assert.Equal(t, []any{"mine", "gfx942", 64, 8 * mib, 64 * kib, 1000},
		[]any{gpu.Name, gpu.Target, gpu.ComputeUnits, gpu.L2, gpu.L1, gpu.ClockMHz})
}

func TestBadDescriptionsAreRefusedByName(t *testing.T) {
	for override, want := range map[string]string{
		"l2.sise=1MiB":            `unknown key "l2.sise"; the nearest is "l2.size"`,
		"dram.bandwidth=1":        `the nearest is "dram.bandwidth_gb_s"`,
		"compute_unit=4":          `the nearest is "compute_units"`,
		"compute_units=0":         "compute_units must be from 1 to 4096, not 0",
		"compute_units=2.5":       "not a whole number",
		"l2.size=big":             "not a size",
		"l2.size=1000000":         "l2.size (1000000B) does not divide into l2.ways (16)",
		"l1.line=96":              "l1.line must be a power of two",
		"dram.bandwidth_gb_s=NaN": "dram.bandwidth_gb_s must be from",
		"compute_units":           "KEY=VALUE",
		"name=":                   "name must be printable",
	} {
		_, err := timing.Load("mi300a", override)
		assert.ErrorContains(t, err, want)
	}
	for text, want := range map[string]string{
		"compute_units = 4":                 "is missing",
		"base = 'mi300'":                    "the nearest is mi300a",
		"base = 'gpu.toml'":                 "circle",
		"base = 'mi210'\n\nclock_mhz = = 3": "line 3",
		"base = 'mi210'\nl2 = 4":            `unknown key "l2"`,
		strings.Repeat("#", 2*mib):          "may not exceed 1MiB",
	} {
		_, err := timing.Load(write(t, t.TempDir(), "gpu.toml", text))
		assert.ErrorContains(t, err, want)
	}
}

// The waves for each count of registers are what LLVM reports as a kernel's occupancy.
func TestOccupancy(t *testing.T) {
	for _, c := range []struct {
		gpu       string
		resources timing.Resources
		waves     float64
		limiter   string
	}{
		{"mi300a", timing.Resources{WaveSize: 64, GroupSize: 256, VGPRs: 64, SGPRs: 32}, 8, "wave slots"},
		{"mi300a", timing.Resources{WaveSize: 64, GroupSize: 256, VGPRs: 65, SGPRs: 32}, 7, "VGPRs"},
		{"mi300a", timing.Resources{WaveSize: 64, GroupSize: 256, VGPRs: 8, LDSBytes: 20000}, 3, "LDS"},
		{"mi300a", timing.Resources{WaveSize: 64, GroupSize: 1024, VGPRs: 200}, 0, "VGPRs"},
		{"mi25", timing.Resources{WaveSize: 64, GroupSize: 64, VGPRs: 24, SGPRs: 80}, 10, "wave slots"},
		{"mi25", timing.Resources{WaveSize: 64, GroupSize: 64, VGPRs: 24, SGPRs: 96}, 8, "SGPRs"},
		{"mi25", timing.Resources{WaveSize: 64, GroupSize: 128, VGPRs: 24}, 8, "barriers"},
		{"mi25", timing.Resources{WaveSize: 64, GroupSize: 64, VGPRs: 129}, 1, "VGPRs"},
	} {
		gpu, err := timing.Load(c.gpu)
		require.NoError(t, err)
		got := gpu.Occupancy(c.resources)
		assert.Equal(t, []any{c.waves, c.limiter}, []any{got.WavesPerSIMD, got.Limiter}, "%+v", c)
	}
}

// The times are MGPUSim's measurements of an MI300A.
func TestCopiesTakeAsLongAsOnHardware(t *testing.T) {
	gpu, err := timing.Load("mi300a")
	require.NoError(t, err)
	assert.InEpsilon(t, 4.6465e-3, gpu.CopySeconds(timing.HostLink, 256*mib), 0.05)
	assert.InEpsilon(t, 0.0464e-3, gpu.CopySeconds(timing.HostLink, 2*mib), 0.1)
	assert.InEpsilon(t, 0.0693e-3, gpu.CopySeconds(timing.InDevice, 128*mib), 0.1)
	assert.Less(t, gpu.CopySeconds(timing.Fill, 64*mib), gpu.CopySeconds(timing.InDevice, 64*mib))
}
