package timing_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/runtime"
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

// smallLastCache returns the override that makes a short stream as long, beside the last cache, as a benchmark's 2 GiB.
func smallLastCache(gpu string) string {
	if gpu == "mi210" {
		return "l2.size=256KiB"
	}
	return "l3.size=512KiB"
}

func TestStreamBandwidthsMatchHardware(t *testing.T) {
	const size, groups = 48 * mib, 48 * mib / 16 / 256
	for gpu, want := range map[string][2]float64{"mi300a": {2677, 3034}, "mi300x": {4199, 3866}, "mi210": {1370, 1225}, "rx6900xt": {505, 433}} {
		t.Run(gpu, func(t *testing.T) {
			r := detailed(t, gpu, smallLastCache(gpu))
			seconds := func(cycles float64) float64 { return r.Description().Seconds(uint64(cycles)) }
			read := r.run("sum", groups, 256, r.alloc(4), r.alloc(size))
			triad := r.run("triad", groups, 256, r.alloc(size), r.alloc(size), r.alloc(size))
			got := [2]float64{size / seconds(busy(read)) / 1e9, 3 * size / seconds(busy(triad)) / 1e9}
			t.Logf("%.0f GB/s; hardware %.0f", got, want)
			assert.InEpsilonSlice(t, want[:], got[:], 0.1)
			assert.Equal(t, "DRAM bandwidth", triad.Bottleneck)
			assert.InDelta(t, size, triad.Memory.DRAMWriteBytes, float64(r.Description().L2+r.Description().L3), "but for what is still cached")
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

// An MI300X ran that roofline benchmark of RRZE-HPC/gpu-benches at 1,320 MHz with packed FP32 at its fastest.
func TestArithmeticAtThePowerLimitLowersTheClock(t *testing.T) {
	const share = 38 // of the MI300X's compute units, and so of its power
	measure := func(limit float64) runtime.Dispatch {
		r := detailed(t, "mi300x", "compute_units=8", fmt.Sprint("power.idle_w=", 340.0/share), fmt.Sprint("power.limit_w=", limit/share), "power.response_ns=0")
		return r.run("fma32", 32, 256, r.alloc(mib), 0.5, 100)
	}
	free, limited := measure(0), measure(750)
	assert.Equal(t, []any{2092.0, uint64(0)}, []any{free.ClockMHz, free.Stalls.Power})
	assert.InEpsilon(t, 1320, limited.ClockMHz, 0.1)
	assert.InEpsilon(t, 2092/limited.ClockMHz, limited.Seconds/free.Seconds, 0.05)
	assert.InEpsilon(t, 750.0/share, limited.Joules/limited.Seconds, 0.01)
	assert.InEpsilon(t, 32*256*100*64*4, limited.Flops, 0.01)
	assert.InEpsilon(t, 163_400.0/share, limited.Peaks.Vector, 0.01, "AMD's data sheet")
}
