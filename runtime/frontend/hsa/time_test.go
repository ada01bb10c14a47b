//go:build linux

package hsa_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/runtime"
)

func testTime(t *testing.T, program string) {
	for name, test := range map[string]func(*testing.T, string){
		"waits": testWaits, "emulation": testEmulationIsLeftOut, "deadlines": testDeadlines, "device clocks": testDeviceClocks,
		"competition": testCompetition, "polling": testPolling, "random streams": testRandomStreams, "all-reduce": testAllReduce,
		"migration": testMigration,
	} {
		t.Run(name, func(t *testing.T) { test(t, program) })
	}
}

// figures reads the lines that have a name and a number.
func (o outcome) figures() map[string]float64 {
	figures := map[string]float64{}
	for line := range strings.Lines(o.stdout) {
		var name string
		var value float64
		if _, err := fmt.Sscan(line, &name, &value); err == nil {
			figures[name] = value
		}
	}
	return figures
}

func (o outcome) pair(t *testing.T) (first, second float64) {
	t.Helper()
	_, err := fmt.Sscan(o.stdout, &first, &second)
	require.NoError(t, err)
	return first, second
}

func testWaits(t *testing.T, program string) {
	const copySeconds = (1 << 20) / 0.05e9
	lines := strings.Split(succeed(t, "--set host.bandwidth_gb_s=0.05", program, "waits").stdout, "\n")
	require.Len(t, lines, 9)
	for _, line := range lines[:7] {
		var way string
		var own, events float64
		_, err := fmt.Sscan(line, &way, &own, &events)
		require.NoError(t, err)
		assert.InEpsilon(t, copySeconds, events, 0.01, way)
		assert.GreaterOrEqual(t, own, events, way)
	}
}

func testEmulationIsLeftOut(t *testing.T, program string) {
	o := succeed(t, "--engine interp", program, "emulation")
	shown, host := o.pair(t)
	assert.GreaterOrEqual(t, shown, o.own()[0].Seconds)
	assert.Less(t, shown, host-o.own()[0].HostSeconds/2)

	for _, flags := range []string{"--clock host", "--timing off"} {
		o := succeed(t, flags, program, "emulation")
		shown, _ := o.pair(t)
		assert.GreaterOrEqual(t, shown, o.own()[0].HostSeconds, flags)
	}
}

func testDeadlines(t *testing.T, program string) {
	succeed(t, "--set host.bandwidth_gb_s=0.01 --set host.copy_setup_ns=1e8", program, "deadlines")
}

func testDeviceClocks(t *testing.T, program string) {
	const loads, leastLatency, delay = 200, 100, 200_000
	exact, _ := succeed(t, "--timing detailed", program, "device_clocks").pair(t)
	chase, delayed := succeed(t, "", program, "device_clocks").pair(t)
	assert.Greater(t, chase, float64(loads*leastLatency))
	assert.InEpsilon(t, exact, chase, 0.15)
	assert.InDelta(t, 1.05*delay, delayed, 0.05*delay)

	_, delayed = succeed(t, "--timing off", program, "device_clocks").pair(t)
	assert.GreaterOrEqual(t, delayed, float64(delay))
}

func testCompetition(t *testing.T, program string) {
	ms := succeed(t, "--set compute_units=8 --set dies=1 --set host.bandwidth_gb_s=5", program, "competition").figures()
	for name, want := range map[string]float64{
		"two-small": ms["small"], "two-full": 2 * ms["full"], "two-delays": 2 * ms["delays"], "full-and-copy": max(ms["full"], ms["copy"]),
		"half": 2 * ms["full"], "both-halves": ms["half"], "same-half": 2 * ms["half"], "urgent": ms["full"],
		"units-of-half": 4, "units-of-both": 8,
	} {
		assert.InEpsilon(t, want, ms[name], 0.1, name)
	}
}

func testPolling(t *testing.T, program string) {
	ms := succeed(t, "", program, "polling").figures()
	assert.InEpsilon(t, ms["work"], ms["before"], 0.1)
	assert.InEpsilon(t, ms["work"], ms["after"], 0.1)
}

func testRandomStreams(t *testing.T, program string) {
	const dramPeak, linkPeak = 200e9, 10e9
	seeds := 1
	if full {
		seeds = 10
	}
	for seed := range seeds {
		flags := fmt.Sprintf("HSA_TEST_SEED=%d --set dram.bandwidth_gb_s=200 --set host.bandwidth_gb_s=10 --set l2.size=256KiB --set l3.size=0 ", seed)
		sampled, detailed := succeed(t, flags, program, "random_streams"), succeed(t, flags+"--timing detailed", program, "random_streams")
		again, exact := succeed(t, flags, program, "random_streams").figures(), detailed.figures()
		require.Greater(t, len(exact), 10)
		for name, ms := range sampled.figures() {
			assert.InEpsilon(t, ms, again[name], 0.01, "seed %d, %s", seed, name)
			assert.InEpsilon(t, exact[name], ms, 0.1, "seed %d, %s", seed, name)
		}
		for _, o := range []outcome{sampled, detailed} {
			assert.Positive(t, o.Total.SharedSeconds)
			assertWithinPeak(t, o.Dispatches, dramPeak, func(d *runtime.Dispatch) uint64 { return d.Memory.DRAMReadBytes + d.Memory.DRAMWriteBytes })
			assertWithinPeak(t, o.Dispatches, linkPeak, func(d *runtime.Dispatch) uint64 { return d.Memory.HostBytes })
		}
	}
}

// assertWithinPeak looks at every stretch of time from a dispatch's start to one's end, with all that lie within it.
func assertWithinPeak(t *testing.T, dispatches []runtime.Dispatch, perSecond float64, bytes func(*runtime.Dispatch) uint64) {
	t.Helper()
	for _, first := range dispatches {
		for _, last := range dispatches {
			from, to, moved := *first.StartSeconds, *last.StartSeconds+last.Seconds, uint64(0)
			for _, d := range dispatches {
				if *d.StartSeconds >= from && *d.StartSeconds+d.Seconds <= to {
					moved += bytes(&d)
				}
			}
			require.LessOrEqual(t, float64(moved), max(0, to-from)*perSecond)
		}
	}
}

func testAllReduce(t *testing.T, program string) {
	const linkMS = (1 << 20) / 10e6
	first := succeed(t, "--devices 2 --set peer.bandwidth_gb_s=10", program, "all_reduce").figures()
	assert.InDelta(t, 1.4*linkMS, first["one-thread"], 0.4*linkMS, "the two directions overlap")
	assert.InEpsilon(t, first["one-thread"], succeed(t, "--devices 2 --set peer.bandwidth_gb_s=10", program, "all_reduce").figures()["one-thread"], 0.05)

	o := execute(t, "--devices 2", program, "closed_peer")
	assert.NotZero(t, o.status)
	assert.Contains(t, o.stderr, "memory of GPU 1, to which GPU 0 has not enabled peer access")
}

func testMigration(t *testing.T, program string) {
	const linkMS = (4 << 20) / 4e6
	for xnack, plainMoves := range map[string]bool{"HSA_XNACK=0": false, "HSA_XNACK=1": true} {
		ms := succeed(t, xnack+" --set unified_memory=0 --set host.bandwidth_gb_s=4", program, "migration").figures()
		inPlace := 2 * linkMS // the kernel reads and writes
		want := map[string]float64{
			"prefetch": linkMS, "prefetch-again": 0, "prefetched-first": 0, "prefetched-second": 0, "preferred-first": linkMS,
			"preferred-second": 0, "staying-first": inPlace, "staying-second": inPlace, "plain-first": inPlace, "plain-second": inPlace,
		}
		if plainMoves {
			want["plain-first"], want["plain-second"] = linkMS, 0
		}
		for name, overLink := range want {
			require.Contains(t, ms, name)
			assert.InDelta(t, overLink, ms[name], 0.1*linkMS, "%s %s", xnack, name)
		}
	}
}
