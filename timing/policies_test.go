package timing_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/wavejit/wavejit/examples/policy"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/timing"
)

// A loop over 1.5 times a cache never hits under LRU. Under random replacement a line survives a lap with the
// chance h = exp(-1.5 (1 - h)), and no policy keeps more than two thirds.
func TestReplacementDecidesWhatALoopKeepsInBothModels(t *testing.T) {
	const size = 6 * mib
	for name, want := range map[string]float64{"lru": 0, "fifo": 0, "random": 0.42, "bimodal": 0.62} {
		var cycles []float64
		for _, mode := range []string{"detailed", "sampled"} {
			r := open(t, runtime.Options{GPU: "mi210", Timing: mode, Set: []string{
				"l2.size=4MiB", "dram.bandwidth_gb_s=100", "l2.replacement=" + name,
			}})
			out, in := r.alloc(size), r.alloc(size)
			var d runtime.Dispatch
			for range 3 {
				d = r.run("slow_sum", size/16/256, 256, out, in)
			}
			assert.InDelta(t, want, 1-float64(d.Memory.DRAMReadBytes)/size, 0.06, "%s, %s", name, mode)
			assert.Equal(t, mode == "sampled", d.DetailedInstructions < d.Instructions)
			cycles = append(cycles, busy(d))
		}
		assert.InEpsilon(t, cycles[0], cycles[1], 0.1, "%s %v", name, cycles)
	}
}

func TestAPrefetcherHidesTheLatencyOfAScan(t *testing.T) {
	measure := func(mode, prefetcher string) runtime.Dispatch {
		r := open(t, runtime.Options{GPU: "mi210", Timing: mode, Set: []string{"l2.prefetcher=" + prefetcher}})
		return r.run("reread", 1, 1, r.alloc(4), r.alloc(mib), mib/4, 1) // one line of each KiB
	}
	none, next, stride := measure("detailed", "none"), measure("detailed", "next-line"), measure("detailed", "stride")
	assert.InEpsilon(t, busy(none), busy(next), 0.02)
	assert.InEpsilon(t, 2*none.Memory.DRAMReadBytes, next.Memory.DRAMReadBytes, 0.02)
	assert.InDelta(t, 1024-6, stride.Memory.Prefetches, 3)
	assert.Less(t, busy(stride), 0.6*busy(none))
	assert.Equal(t, stride.Cycles, measure("sampled", "stride").Cycles)
}

func TestPriorityAndSchedulerDecideWhichWaveEndsFirst(t *testing.T) {
	const waves, rounds, alone = 4, 100, 100 * 32 * 4
	ends := func(scheduler string, favoured int) (cycles []float64) {
		r := detailed(t, "mi300a", "cu.simds=1", "cu.scheduler="+scheduler)
		out := r.alloc(8 * waves)
		r.run("race", 1, 64*waves, out, favoured, rounds)
		for wave := range waves {
			cycles = append(cycles, float64(binary.LittleEndian.Uint64(out.Bytes()[8*wave:])))
		}
		first := slices.Min(cycles)
		for wave := range cycles {
			cycles[wave] = (cycles[wave] - first) / alone
		}
		return cycles
	}
	assert.Less(t, slices.Max(ends("arrival", waves)), 0.05)
	favouring := ends("arrival", 2)
	assert.Zero(t, favouring[2])
	assert.InDelta(t, 2.7, favouring[0], 0.3)
	for _, scheduler := range []string{"oldest", "greedy"} {
		order := ends(scheduler, waves)
		assert.Zero(t, min(order[0], order[1]), scheduler)
		assert.Greater(t, order[3], 1.5, scheduler)
	}
}

func TestPlacementDecidesWhereWorkgroupsRun(t *testing.T) {
	for name, want := range map[string][]int{"round-robin": {0, 1, 2, 3, 0, 1}, "chunked": {0, 2, 0, 1, 3, 1}, "packed": {0, 1, 0, 1, 0, 1}} {
		units := make([]int, len(want))
		r := open(t, runtime.Options{
			Timing: "detailed", Set: []string{"compute_units=4", "dies=2", "command.placement=" + name},
			OnTimed: func(_ int, e timing.Event) { units[e.Workgroup] = e.ComputeUnit },
		})
		r.run("increment", len(want), 64, r.alloc(mib))
		assert.Equal(t, want, units, name)
	}
}

// With 16 interleaved places, a stride of 16 lines has only one of them.
func TestAStrideCampsOnAnInterleavedMappingInBothModels(t *testing.T) {
	const lines, stride = 1 << 16, 16 * 64 / 4
	for key, lineCycles := range map[string]float64{"l2.mapping": 64.0 / 8, "dram.mapping": 64 / (1638 * 0.85 / 16 / 1.7)} {
		measure := func(mode, mapping string) float64 {
			overrides := []string{"l2.slices=16", "dram.channels=16", key + "=" + mapping}
			if key == "l2.mapping" {
				overrides = append(overrides, "l2.bytes_per_cycle=8")
			}
			r := open(t, runtime.Options{GPU: "mi210", Timing: mode, Set: overrides})
			return busy(r.run("slow_stride", 4*lines/256, 256, r.alloc(4), r.alloc(4*stride*lines), stride))
		}
		assert.Less(t, measure("detailed", "hashed"), lines*lineCycles/4, key)
		for _, mode := range []string{"detailed", "sampled"} {
			assert.InEpsilon(t, lines*lineCycles, measure(mode, "interleaved"), 0.1, "%s, %s", key, mode)
		}
	}
}

func TestAnUnknownPolicyIsRefusedWithThoseThatExist(t *testing.T) {
	_, err := timing.Load("mi300a", "l2.replacement=mru")
	assert.ErrorContains(t, err, `l2.replacement: this build has no policy "mru"; it has bimodal, fifo, lru, random`)
}

func TestTimedEventsNameTheLevelThatServedEachLoad(t *testing.T) {
	var events []timing.Event
	r := open(t, runtime.Options{Timing: "detailed", OnTimed: func(_ int, e timing.Event) { events = append(events, e) }})
	out := r.alloc(8)
	latencies := map[string]uint64{"l1": 120, "l2": 213, "l3": 450, "dram": 809} // of RRZE-HPC/gpu-benches
	for level, size := range map[string]int{"l1": kib, "l2": 64 * kib, "l3": 6 * mib, "dram": mib} {
		chain := r.chain(size)
		if level != "dram" {
			r.run("chase", 1, 1, out, chain, size/128/32)
		}
		events = events[:0]
		d := r.run("chase", 1, 1, out, chain, 2)
		require.Len(t, events, int(d.Instructions))
		assert.True(t, slices.IsSortedFunc(events, func(a, b timing.Event) int { return int(a.Cycle) - int(b.Cycle) }))
		assert.InEpsilon(t, d.Cycles, events[len(events)-1].Cycle, 0.01)
		load := events[len(events)/2+slices.IndexFunc(events[len(events)/2:], func(e timing.Event) bool { return e.Level != "" })]
		assert.Equal(t, level, load.Level, fmt.Sprint(size))
		assert.InEpsilon(t, latencies[level], load.Done-load.Cycle, 0.1, level)
	}
}
