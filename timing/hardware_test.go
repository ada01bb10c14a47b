package timing_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The latencies and bandwidths are results of RRZE-HPC/gpu-benches (gpu-latency and gpu-stream).

func TestLatencyPlateausMatchHardware(t *testing.T) {
	for _, c := range []struct {
		gpu, level string
		size       int
		cycles     float64
	}{
		{"mi300a", "L1", 8 * kib, 120}, {"mi300a", "L2", mib, 213}, {"mi300a", "L3", 16 * mib, 450}, {"mi300a", "DRAM", 64 * mib, 809},
		{"mi300x", "L1", 8 * kib, 120}, {"mi300x", "L2", mib, 213}, {"mi300x", "L3", 16 * mib, 455}, {"mi300x", "DRAM", 64 * mib, 876},
		{"mi210", "L1", 8 * kib, 129}, {"mi210", "L2", mib, 250}, {"mi210", "DRAM", 32 * mib, 586}, {"mi210", "DRAM", 512 * mib, 696},
		{"rx6900xt", "L0", 8 * kib, 73}, {"rx6900xt", "L1", 64 * kib, 123}, {"rx6900xt", "L2", mib, 221}, {"rx6900xt", "L3", 16 * mib, 423},
	} {
		t.Run(fmt.Sprint(c.gpu, "/", c.level), func(t *testing.T) {
			got := detailed(t, c.gpu).latency(c.size, c.level != "DRAM")
			t.Logf("%.0f cycles; hardware %.0f", got, c.cycles)
			assert.InEpsilon(t, c.cycles, got, 0.1)
		})
	}
}

func TestStreamBandwidthsMatchHardware(t *testing.T) {
	const size, groups = 48 * mib, 48 * mib / 16 / 256
	for gpu, want := range map[string][2]float64{"mi300a": {2677, 3034}, "mi300x": {4199, 3866}, "mi210": {1370, 1225}, "rx6900xt": {505, 433}} {
		t.Run(gpu, func(t *testing.T) {
			r := detailed(t, gpu)
			seconds := func(cycles float64) float64 { return r.Description().Seconds(uint64(cycles)) }
			read := r.run("sum", groups, 256, r.alloc(4), r.alloc(size))
			triad := r.run("triad", groups, 256, r.alloc(size), r.alloc(size), r.alloc(size))
			got := [2]float64{size / seconds(busy(read)) / 1e9, 3 * size / seconds(busy(triad)) / 1e9}
			t.Logf("%.0f GB/s; hardware %.0f", got, want)
			assert.InEpsilonSlice(t, want[:], got[:], 0.1)
			assert.Equal(t, "DRAM bandwidth", triad.Bottleneck)
			assert.InEpsilon(t, size, triad.Memory.DRAMWriteBytes, 0.01)
		})
	}
}

// The peaks are those of ROCm's pages on the MI250 and MI300, for a compute unit and a cycle.
func TestArithmeticLoopsReachThePublishedPeaks(t *testing.T) {
	const units, groups, waves, rounds = 1, 4, 4 * 4, 100
	for _, c := range []struct {
		gpu, kernel string
		perRound    float64 // operations of a wave
		peak        float64
		bottleneck  string
	}{
		{"mi300x", "fma32", 64 * 64 * 4, 256, "vector ALU"}, {"mi300x", "fma64", 64 * 64 * 2, 128, "vector ALU"},
		{"mi300x", "mfma16", 8 * 2 * 16 * 16 * 16, 2048, "matrix"}, {"mi300x", "mfma64", 8 * 2 * 16 * 16 * 4, 256, "matrix"},
		{"mi210", "fma32", 64 * 64 * 4, 256, "vector ALU"}, {"mi210", "fma64", 64 * 64 * 2, 128, "vector ALU"},
		{"mi210", "mfma16", 8 * 2 * 16 * 16 * 16, 1024, "matrix"}, {"mi210", "mfma64", 8 * 2 * 16 * 16 * 4, 256, "matrix"},
	} {
		t.Run(c.gpu+"/"+c.kernel, func(t *testing.T) {
			r := detailed(t, c.gpu, fmt.Sprint("compute_units=", units))
			args := []any{r.alloc(mib), rounds}
			if c.bottleneck != "matrix" {
				args = []any{args[0], 0.5, rounds}
			}
			d := r.run(c.kernel, groups, 256, args...)
			reached := c.perRound * rounds * waves / busy(d) / units / c.peak
			t.Logf("%.1f%% of the peak", 100*reached)
			assert.InDelta(t, 0.95, reached, 0.05)
			assert.Contains(t, d.Bottleneck, c.bottleneck)
		})
	}
}
