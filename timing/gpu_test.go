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
	write(t, dir, "big.toml", "\ufeffBase = \"MI300A\"\r\nTARGET = 'GFX942'\r\n\r\n[L2]\r\nSize = \"8 MB\" # from a rumour\r\n")
	gpu, err := timing.Load(write(t, dir, "mine.toml", "base = 'big.toml'\ncompute_units = 64\nl1.size = 65536"), "Clock_MHz = 1e3")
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
		"base = 'mi210'\n\nclock_mhz = = 3": "gpu.toml:3: ",
		"base = 'mi210'\nl2 = 4":            `gpu.toml:2: unknown key "l2"`,
		"[L2]\nways = 4\nWays = 8":          `"l2.ways" is given twice`,
		"base = 'mi210'\n[L2]\nWays = 0":    "gpu.toml:3: l2.ways must be",
		strings.Repeat("#", 2*mib):          "limit of 1 MiB",
	} {
		_, err := timing.Load(write(t, t.TempDir(), "gpu.toml", text))
		assert.ErrorContains(t, err, want)
	}
}

// FuzzOverride tries overrides, one to a line. What is accepted must print, and read back the same.
func FuzzOverride(f *testing.F) {
	for _, seed := range []string{"l2.size=8MiB\ncompute_units = 64", "name='mine'", "name=\xbb", "product=\a", "dram.bandwidth_gb_s=1e3\nl1.line=64", "l3.size=0"} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "printed.toml")
	f.Fuzz(func(t *testing.T, overrides string) {
		gpu, err := timing.Load("mi300a", strings.Split(overrides, "\n")...)
		if err != nil {
			assert.NotContains(t, err.Error(), "\n")
			return
		}
		require.NoError(t, os.WriteFile(path, []byte(gpu.TOML()), 0o600))
		again, err := timing.Load(path)
		require.NoError(t, err)
		assert.Equal(t, gpu.TOML(), again.TOML())
	})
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
