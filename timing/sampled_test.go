package timing_test

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/examples"
	"github.com/wavejit/wavejit/runtime"
)

// both runs the same launches under sampled and under detailed timing.
func both(t *testing.T, options runtime.Options, launches func(*rig) []runtime.Dispatch) (sampled, exact []runtime.Dispatch) {
	sampled = launches(open(t, options))
	options.Timing, options.Error = "detailed", 0
	return sampled, launches(open(t, options))
}

func assertClose(t *testing.T, exact, sampled runtime.Dispatch, tolerance float64) {
	t.Helper()
	t.Logf("%s: %d (%d to %d) against %d", exact.Kernel, sampled.Cycles, sampled.CyclesLow, sampled.CyclesHigh, exact.Cycles)
	assert.Equal(t, "sampled", sampled.Timing)
	assert.Equal(t, exact.Instructions, sampled.Instructions)
	assert.InEpsilon(t, exact.Cycles, sampled.Cycles, tolerance)
}

func assertCovers(t *testing.T, exact, sampled runtime.Dispatch) {
	t.Helper()
	assert.LessOrEqual(t, sampled.CyclesLow, exact.Cycles)
	assert.GreaterOrEqual(t, sampled.CyclesHigh, exact.Cycles)
}

func TestASmallDispatchIsSimulatedWhole(t *testing.T) {
	sampled, exact := both(t, runtime.Options{}, func(r *rig) []runtime.Dispatch {
		return []runtime.Dispatch{r.run("increment", 100, 256, r.alloc(mib)), r.run("spill", 4, 256, r.alloc(mib), 64)}
	})
	for i, d := range sampled {
		assert.Equal(t, []uint64{exact[i].Cycles, d.Instructions}, []uint64{d.Cycles, d.DetailedInstructions})
	}
}

func TestSamplesFollowTheCachesFromColdToWarm(t *testing.T) {
	const size = 16 * mib
	for _, gpu := range []string{"mi300a", "r9nano"} {
		sampled, exact := both(t, runtime.Options{GPU: gpu}, func(r *rig) (records []runtime.Dispatch) {
			a, b, c := r.alloc(size), r.alloc(size), r.alloc(size)
			for range 6 {
				records = append(records, r.run("triad", size/16/256, 256, a, b, c))
				a, b = b, a
			}
			return records
		})
		var simulated uint64
		for i, d := range sampled {
			assertClose(t, exact[i], d, 0.05)
			assertCovers(t, exact[i], d)
			assert.Equal(t, exact[i].Bottleneck, d.Bottleneck)
			assert.InEpsilon(t, exact[i].Memory.L2.Bytes, d.Memory.L2.Bytes, 0.05)
			simulated += d.DetailedInstructions
		}
		assert.Less(t, simulated, sampled[0].Instructions)
	}
}

func TestAStragglerThatTheSampleMissesStillCounts(t *testing.T) {
	for _, groups := range []int{400, 20_000} {
		sampled, exact := both(t, runtime.Options{}, func(r *rig) []runtime.Dispatch {
			return []runtime.Dispatch{r.run("straggle", groups, 256, r.alloc(groups*kib), 77, 4, 20_000)}
		})
		assertClose(t, exact[0], sampled[0], 0.05)
		assertCovers(t, exact[0], sampled[0])
	}
}

func TestAChangeOfPhaseIsNoticed(t *testing.T) {
	sampled, exact := both(t, runtime.Options{GPU: "mi210"}, func(r *rig) (records []runtime.Dispatch) {
		out := r.alloc(mib)
		for _, rounds := range []int{2, 2, 2, 2, 2, 2, 2, 2, 40, 40, 2} {
			records = append(records, r.run("straggle", 1000, 256, out, 0, rounds, rounds))
		}
		return records
	})
	for i, d := range sampled {
		assertCovers(t, exact[i], d)
	}
	assertClose(t, exact[9], sampled[9], 0.05)
}

func TestSamplingGoesOnUntilTheIntervalIsNarrowEnough(t *testing.T) {
	for _, target := range []float64{0.1, 0.026, 0.005} {
		r := open(t, runtime.Options{Error: target})
		d := r.run("increment", 12_000, 256, r.alloc(12_000*kib))
		assert.LessOrEqual(t, float64(d.CyclesHigh-d.CyclesLow)/2, target*float64(d.Cycles))
		assert.Equal(t, target < 0.1, d.DetailedInstructions >= d.Instructions/4, "at %v", target)
	}

	_, err := runtime.Open(runtime.Options{Timing: "detailed", Error: 0.01})
	assert.ErrorIs(t, err, runtime.ErrInvalid)
}

func TestSamplesKeepTheDiesApart(t *testing.T) {
	const groups = 20_000
	sampled, exact := both(t, runtime.Options{}, func(r *rig) []runtime.Dispatch {
		out, in := r.alloc((groups+3)*kib), r.alloc((groups+3)*kib)
		return []runtime.Dispatch{r.run("overlap", groups, 256, out, in), r.run("overlap", groups, 256, in, out)}
	})
	for i, d := range sampled {
		assertClose(t, exact[i], d, 0.05)
		assert.InEpsilon(t, exact[i].Memory.L2.Misses, d.Memory.L2.Misses, 0.1)
	}
}

func TestARepeatedDispatchIsSimulatedOnlyWhileItsCachesChange(t *testing.T) {
	const groups = 8000
	r := open(t, runtime.Options{})
	a, b := r.alloc((groups+3)*kib), r.alloc((groups+3)*kib)
	for i := range 20 {
		if d := r.run("overlap", groups, 256, a, b); i == 0 || i >= 4 {
			assert.Equal(t, i == 0, d.DetailedInstructions > 0, "launch %d", i)
		}
		a, b = b, a
	}
}

func TestTheSameLaunchOnOtherDataIsTimedAgain(t *testing.T) {
	const groups = 3000
	sampled, exact := both(t, runtime.Options{}, func(r *rig) (records []runtime.Dispatch) {
		bins, keys := r.alloc(groups*kib), r.alloc(groups*kib)
		for _, colliding := range []int{0, 0, 0, groups / 50, groups} {
			for i := range groups * 256 {
				key := i
				if i < 256*colliding {
					key = 0
				}
				binary.LittleEndian.PutUint32(keys.Bytes()[4*i:], uint32(key))
			}
			records = append(records, r.run("count_keys", groups, 256, bins, keys))
		}
		return records
	})
	require.Greater(t, exact[3].Cycles, 2*exact[2].Cycles)
	for i, d := range sampled {
		assertClose(t, exact[i], d, 0.08)
	}
}

func TestOnlyTheDataThatSteersAKernelMakesItTimedAgain(t *testing.T) {
	const groups = 3000
	for _, kernel := range []string{"count_keys", "count_keys_by_call"} {
		r := open(t, runtime.Options{})
		bins, keys := r.alloc(groups*kib), r.alloc(groups*kib)
		for i := range groups * 256 {
			binary.LittleEndian.PutUint32(keys.Bytes()[4*i:], uint32(i))
		}
		var spread runtime.Dispatch
		for range 4 {
			spread = r.run(kernel, groups, 256, bins, keys)
		}
		assert.Zero(t, spread.DetailedInstructions, "%s, though the bins have changed", kernel)

		clear(keys.Bytes()[groups*kib*9/10:])
		assert.Greater(t, r.run(kernel, groups, 256, bins, keys).Cycles, 2*spread.Cycles, kernel)
	}
}

func TestTilesThatStayOnOneDieAreFaster(t *testing.T) {
	const groups = 2048
	sampled, exact := both(t, runtime.Options{GPU: "mi300x"}, func(r *rig) []runtime.Dispatch {
		out, in := r.alloc(groups*kib), r.alloc(groups/8*32*kib)
		r.run("tiles", groups, 256, out, in, 0)
		return []runtime.Dispatch{r.run("tiles", groups, 256, out, in, 0), r.run("tiles", groups, 256, out, in, 1)}
	})
	require.Greater(t, exact[0].Cycles, 2*exact[1].Cycles)
	for i, d := range sampled {
		assertClose(t, exact[i], d, 0.08)
	}
}

func TestLinesThatNearlyFitAreNotGuessedAt(t *testing.T) {
	sampled, exact := both(t, runtime.Options{}, func(r *rig) []runtime.Dispatch {
		out, in := r.alloc(4*mib), r.alloc(16*mib)
		return []runtime.Dispatch{r.run("wrapped", 4096, 256, out, in), r.run("wrapped", 4096, 256, out, in)}
	})
	for i, d := range sampled {
		assertClose(t, exact[i], d, 0.05)
	}
}

func TestSpinningIsNotWork(t *testing.T) {
	sampled, exact := both(t, runtime.Options{}, func(r *rig) []runtime.Dispatch {
		return []runtime.Dispatch{r.run("meet", 64, 256, r.alloc(4), 3)}
	})
	assertClose(t, exact[0], sampled[0], 1e-9)
}

func TestTheExamplesAreRightAndRepeatInEveryMode(t *testing.T) {
	for _, name := range examples.Names() {
		for mode, size := range map[string]examples.Size{"detailed": examples.Small, "sampled": examples.Medium} {
			t.Run(fmt.Sprint(name, "/", mode), func(t *testing.T) {
				cycles := func(threads int) (cycles []uint64) {
					gpu, err := runtime.Open(runtime.Options{Timing: mode, Threads: threads})
					require.NoError(t, err)
					defer gpu.Close()
					job, err := examples.Prepare(gpu, name, size)
					require.NoError(t, err)
					require.NoError(t, job.Run(t.Context(), func(d runtime.Dispatch) { cycles = append(cycles, d.Cycles, d.CyclesHigh) }))
					require.NoError(t, job.Check())
					return cycles
				}
				assert.Equal(t, cycles(1), cycles(3))
			})
		}
	}
}

func BenchmarkDetailed(b *testing.B) {
	for _, name := range examples.Names() {
		b.Run(name, func(b *testing.B) {
			gpu, err := runtime.Open(runtime.Options{Timing: "detailed"})
			require.NoError(b, err)
			defer gpu.Close()
			job, err := examples.Prepare(gpu, name, examples.Medium)
			require.NoError(b, err)
			for b.Loop() {
				require.NoError(b, job.Run(b.Context(), func(runtime.Dispatch) {}))
			}
			b.ReportMetric(float64(gpu.Total().Instructions)/b.Elapsed().Seconds()/1e6, "Minst/s")
		})
	}
}

func TestWhatFollowsALongLoopIsNotMultipliedByIt(t *testing.T) {
	const groups = 96
	sampled, exact := both(t, runtime.Options{GPU: "rx7900xtx", Set: []string{"compute_units=12"}}, func(r *rig) []runtime.Dispatch {
		return []runtime.Dispatch{r.run("scatter_at_end", groups, 256, r.alloc(groups*64*kib), 3000)}
	})
	assertClose(t, exact[0], sampled[0], 0.05)
	assertCovers(t, exact[0], sampled[0])
}
