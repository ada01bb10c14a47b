package timing_test

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime"
)

func TestBankConflictsCostTheirDegree(t *testing.T) {
	const groups, rounds, reads = 4, 50, 4 * 4 * 50 * 16
	r := detailed(t, "mi300a", "compute_units=1")
	out := r.alloc(mib)
	for stride, degree := range map[int]int{0: 1, 1: 1, 33: 1, 8: 8, 16: 16, 32: 32} {
		d := r.run("banks", groups, 256, out, stride, rounds)
		assert.EqualValues(t, reads*2*(degree-1), d.BankConflicts, "stride %d", stride)
		if degree > 1 { // 64 lanes take two passes over 32 banks
			assert.InEpsilon(t, reads*2*degree, busy(d), 0.05, "stride %d", stride)
			assert.Equal(t, "LDS bank conflicts", d.Bottleneck)
		}
	}
}

func TestStridesMultiplyTraffic(t *testing.T) {
	const items = 1 << 18
	measure := func(stride int) runtime.Dispatch {
		r := detailed(t, "mi210")
		return r.run("strided", items/256, 256, r.alloc(4*items), r.alloc(4*items*stride), stride)
	}
	for stride, bytes := range map[int]int{1: 4, 4: 16, 16: 64, 64: 64} { // lines have 64 bytes
		assert.InEpsilon(t, items*bytes, measure(stride).Memory.DRAMReadBytes, 0.01, "stride %d", stride)
	}
	assert.InEpsilon(t, (64.0+4)/(32+4), busy(measure(16))/busy(measure(8)), 0.15)
}

func TestOccupancyHidesLatency(t *testing.T) {
	r := detailed(t, "mi300a", "compute_units=1")
	out, zeros := r.alloc(mib), r.alloc(kib)
	one := r.run("latent", 16, 64, out, zeros, runtime.Local(64*kib))
	four := r.run("latent", 16, 64, out, zeros, runtime.Local(16*kib))
	assert.InEpsilon(t, 4, busy(one)/busy(four), 0.1)
	assert.Equal(t, "memory latency, with occupancy limited by LDS", one.Bottleneck)
	assert.Equal(t, 0.25, one.Occupancy.WavesPerSIMD)
	assert.InDelta(t, 1, four.AchievedWaves, 0.05)
}

func TestShrinkingL2BelowTheWorkingSetCostsMissesAndCycles(t *testing.T) {
	const groups, words, passes = 104, 16 * kib, 4 // 6.5 MiB
	measure := func(size string) runtime.Dispatch {
		r := detailed(t, "mi210", "l2.size="+size, "dram.bandwidth_gb_s=400")
		return r.run("reread", groups, 256, r.alloc(mib), r.alloc(4*groups*words), words, passes)
	}
	large, small := measure("8MiB"), measure("1MiB")
	assert.InDelta(t, 1-1.0/passes, large.Memory.L2.HitRate, 0.02)
	assert.InDelta(t, 0, small.Memory.L2.HitRate, 0.02)
	assert.InEpsilon(t, passes, float64(small.Memory.DRAMReadBytes)/float64(large.Memory.DRAMReadBytes), 0.02)
	streaming := 4.0 * groups * words * passes / 400e9
	assert.Greater(t, small.Seconds, streaming)
	assert.Less(t, large.Seconds, streaming)
}

func TestComputeUnitsAndClockScaleArithmetic(t *testing.T) {
	measure := func(overrides ...string) runtime.Dispatch {
		r := detailed(t, "mi300a", overrides...)
		out := r.alloc(mib)
		r.run("fma64", 48, 256, out, 0.5, 1) // fetches the code
		return r.run("fma64", 48, 256, out, 0.5, 60)
	}
	base := measure("compute_units=12")
	assert.InEpsilon(t, 2, busy(measure("compute_units=6"))/busy(base), 0.03)
	assert.InEpsilon(t, 2, measure("compute_units=12", "clock_mhz=1048").Seconds/base.Seconds, 0.05)
}

func TestDRAMBandwidthScalesAStreamAndTheClockDoesNot(t *testing.T) {
	measure := func(overrides ...string) float64 {
		r := detailed(t, "mi210", overrides...)
		return r.run("sum", 16*kib, 256, r.alloc(4), r.alloc(64*mib)).Seconds
	}
	base := measure()
	assert.InEpsilon(t, 2, measure("dram.bandwidth_gb_s=819")/base, 0.05)
	assert.InEpsilon(t, 1, measure("clock_mhz=3400")/base, 0.05)
}

func TestCachesStayWarmBetweenDispatches(t *testing.T) {
	r := detailed(t, "mi300a")
	data := r.alloc(4 * mib)
	cold, warm := r.run("increment", 4*kib, 256, data), r.run("increment", 4*kib, 256, data)
	assert.InEpsilon(t, 4*mib, cold.Memory.DRAMReadBytes, 0.01)
	assert.Less(t, warm.Memory.DRAMReadBytes, uint64(4*kib))
	assert.Less(t, warm.Cycles, cold.Cycles)
}

func TestAShuffleIsTimedWhateverItsLatency(t *testing.T) {
	const rounds = 20
	for _, latency := range []int{100, 100_000} {
		r := detailed(t, "mi300a", fmt.Sprint("lds.cross_lane_latency=", latency))
		out := r.alloc(kib)
		r.run("shuffle_chain", 1, 64, out, 1)
		extra := busy(r.run("shuffle_chain", 1, 64, out, 2*rounds)) - busy(r.run("shuffle_chain", 1, 64, out, rounds))
		assert.InDelta(t, latency+25, extra/rounds, 25)
	}
}

func TestAtomicsOnOneAddressTakeTurns(t *testing.T) {
	const items = 1 << 16
	r := detailed(t, "mi300a", "l2.atomic_cycles=2", "l2.atomic_line_cycles=18")
	counters := r.alloc(4 * items)
	apart, together := r.run("count", items/256, 256, counters, 1), r.run("count", items/256, 256, counters, 0)
	assert.InEpsilon(t, 2*items+18*items/64, busy(together), 0.05)
	assert.Less(t, 10*busy(apart), busy(together))
	assert.Equal(t, "contention between atomics", together.Bottleneck)
}

func TestAPeersMemoryIsReachedOverTheLink(t *testing.T) {
	const size = 8 * mib
	r := open(t, runtime.Options{GPU: "mi300x", Timing: "detailed", Devices: 2, Set: []string{"peer.bandwidth_gb_s=50"}})
	remote, err := r.Devices()[1].Alloc(size)
	require.NoError(t, err)
	d := r.run("sum", size/16/256, 256, r.alloc(4), remote)
	assert.EqualValues(t, size, d.Memory.PeerBytes)
	assert.InEpsilon(t, size/50e9, d.Seconds, 0.05)
	assert.Equal(t, "link bandwidth", d.Bottleneck)
}

func TestAKernelThatReadsTheClockSeesSimulatedCycles(t *testing.T) {
	r := detailed(t, "mi300a")
	out, chain := r.alloc(24), r.chain(kib)
	before := r.run("stopwatch", 1, 1, out, chain, 1)
	d := r.run("stopwatch", 1, 1, out, chain, 100)
	began, ended := binary.LittleEndian.Uint64(out.Bytes()), binary.LittleEndian.Uint64(out.Bytes()[8:])
	assert.InEpsilon(t, busy(d), ended-began, 0.01)
	assert.InDelta(t, before.Cycles+d.Cycles, ended, 2000)
}

func TestResultsAccountForEveryCycleAndInstruction(t *testing.T) {
	r := detailed(t, "mi300a")
	d := r.run("spill", 300, 256, r.alloc(mib), 64)
	s := d.Stalls
	assert.Equal(t, d.Cycles, s.Launch+s.Issue+s.VectorBusy+s.ScalarBusy+s.MatrixBusy+s.Dependency+s.LDS+
		s.ScalarMemory+s.MemoryBusy+s.Memory+s.Barrier+s.Fetch+s.Idle+s.Power)
	var count uint64
	for _, in := range d.Code {
		count += in.Count
	}
	assert.Equal(t, d.Instructions, count)
	assert.Equal(t, "s_endpgm", d.Code[len(d.Code)-1].Text)
	assert.EqualValues(t, 300*4, d.Code[len(d.Code)-1].Count)
	assert.GreaterOrEqual(t, d.Memory.L2.Bytes, uint64(300*256*64*4), "scratch goes through the caches")

	fast := open(t, runtime.Options{Timing: "off"})
	assert.Equal(t, fast.run("spill", 300, 256, fast.alloc(mib), 64).Instructions, d.Instructions)
}

func TestAWorkgroupThatPollsAnotherFinishesInEveryMode(t *testing.T) {
	for _, options := range []runtime.Options{
		{Timing: "off"}, {Timing: "sampled"}, {Timing: "detailed"},
		{Timing: "off", ROI: []string{"groups=0"}}, {Timing: "sampled", ROI: []string{"groups=1"}},
	} {
		options.Threads = 1
		r := open(t, options)
		flag := r.alloc(4)
		r.run("handshake", 2, 64, flag, 1)
		assert.EqualValues(t, 1, flag.Bytes()[0])
	}
}

func TestADeadlockNamesTheWaitingWaves(t *testing.T) {
	r := open(t, runtime.Options{Timing: "detailed", Set: []string{"compute_units=1"}, Unattended: true})
	_, err := r.try("handshake", 20, 256, r.alloc(4), 19)
	var fault *runtime.FaultError
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, interp.Deadlock, fault.Kind)
	assert.ErrorContains(t, err, "the 32 waves that can run only loop, and 12 workgroups have no room to start; workgroup (0,0,0) wave 0 waits")
	r.run("handshake", 8, 256, r.alloc(4), 7)
}

func TestAResultIsAwaitedInTheNextBlock(t *testing.T) {
	const rounds, latency = 200, 100
	r := detailed(t, "rx6900xt", fmt.Sprint("valu.latency=", latency))
	out := r.alloc(kib)
	r.run("carried", 1, 32, out, 1)
	assert.InEpsilon(t, rounds*latency, busy(r.run("carried", 1, 32, out, 2*rounds))-busy(r.run("carried", 1, 32, out, rounds)), 0.02)
}

func TestOpeningRowsLimitsAScatteredReadButNotAStream(t *testing.T) {
	const lines, channels, cycleNS = 1 << 15, 32, 45
	r := detailed(t, "mi210", "dram.banks=1")
	stream := r.run("strided", lines/256, 256, r.alloc(4*lines), r.alloc(64*lines), 16)
	scattered := r.run("strided", lines/8/256, 256, r.alloc(4*lines), r.alloc(lines/8*32*kib), 8*kib)
	assert.InEpsilon(t, lines/8, scattered.Memory.RowMisses, 0.02)
	assert.InEpsilon(t, lines/8/channels*cycleNS*1.7, busy(scattered), 0.35)
	assert.Less(t, float64(stream.Memory.RowMisses), 0.75*lines)
}

func TestDirtyLinesReachDRAMWhenTheyAreEvicted(t *testing.T) {
	r := detailed(t, "mi210", "l2.size=1MiB")
	assert.Zero(t, r.run("increment", 512, 256, r.alloc(mib/2)).Memory.DRAMWriteBytes)
	assert.InEpsilon(t, mib/2, r.run("sum", 512, 256, r.alloc(4), r.alloc(2*mib)).Memory.DRAMWriteBytes, 0.01)
}

func TestALineThatAnotherDieUpdatedIsHandedOver(t *testing.T) {
	const size = 4 * mib
	r := detailed(t, "mi300a", "dies=2")
	data := r.alloc(size)
	r.run("increment", size/4/256, 256, data)
	staying, moving := r.run("increment", size/4/256, 256, data), r.run("increment", size/4/128, 128, data)
	assert.Zero(t, staying.Memory.Handovers)
	assert.EqualValues(t, size/128/2, moving.Memory.Handovers)
}

func TestAWriteWaitsIfAnotherDieWritesItsLineToo(t *testing.T) {
	const ns = 5000
	r := detailed(t, "mi300a", fmt.Sprint("l2.shared_write_ns=", ns))
	out := r.alloc(kib)
	r.run("carried", 2, 32, out, 1)
	apart, together := r.run("carried", 2, 32, out, 1), r.run("carried", 2, 16, out, 1) // a line has 32 floats
	assert.InEpsilon(t, ns*1e-9, together.Seconds-apart.Seconds, 0.02)
}
