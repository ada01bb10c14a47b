package runtime_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/runtime"
)

var timingModes = []string{"off", "sampled", "detailed"}

// waitForHost sets flags[1], and ends when flags[0] is set.
const waitForHost = `kernel void k(volatile global uint *flags) { flags[1] = 1; while (!flags[0]); }`

func flag(buffer *runtime.Buffer, i int) *atomic.Uint32 {
	return (*atomic.Uint32)(unsafe.Pointer(&buffer.Bytes()[4*i]))
}

// startWaiting launches waitForHost, and returns once it is running.
func (r rig) startWaiting(ctx context.Context) (flags *runtime.Buffer, result <-chan error) {
	r.Helper()
	kernel, flags, done := r.compile(waitForHost), r.words(2), make(chan error, 1)
	go func() {
		_, err := r.Launch(ctx, kernel, line(256, 64, flags))
		done <- err
	}()
	require.Eventually(r, func() bool { return flag(flags, 1).Load() == 1 }, time.Minute, time.Millisecond)
	return flags, done
}

func TestAGroupMayWaitForALaterOne(t *testing.T) {
	const source = `kernel void k(volatile global uint *flag, uint last) {
		if (get_group_id(0) == last) flag[0] = 1;
		if (get_group_id(0) == 0) { while (!flag[0]) WAIT; flag[1] = 2; }
	}`
	for _, mode := range timingModes {
		for _, wait := range []string{"", "__builtin_amdgcn_s_sleep(1)", "flag[2]++"} {
			r := open(t, runtime.Options{Threads: 1, Timing: mode})
			kernel := r.compile(source, "-DWAIT="+wait)
			for _, groups := range []int{2, 20} {
				flags := r.words(3)
				r.run(kernel, line(64*groups, 64, flags, groups-1))
				assert.Equal(t, []uint32{1, 2}, r.read(flags)[:2], "%s, %q", mode, wait)
			}
		}
	}
}

func TestAllResidentGroupsMeetAtABarrier(t *testing.T) {
	const groups, rounds = 300, 3
	for _, threads := range []int{1, 3} {
		t.Run(fmt.Sprint(threads, " threads"), func(t *testing.T) {
			r := open(t, runtime.Options{Threads: threads, Timing: "off"})
			kernel := r.compile(`kernel void k(volatile global uint *arrived, uint groups, uint rounds) {
				for (uint round = 1; round <= rounds; round++) {
					if (get_local_id(0) == 0) {
						__sync_fetch_and_add(arrived, 1);
						while (*arrived < round * groups);
					}
					barrier(CLK_GLOBAL_MEM_FENCE);
				}
			}`)
			arrived := r.words(1)
			r.run(kernel, line(128*groups, 128, arrived, groups, rounds))
			assert.Equal(t, []uint32{groups * rounds}, r.read(arrived))
		})
	}
}

func TestLongGroupsDoNotPileUp(t *testing.T) {
	r := open(t, runtime.Options{Threads: 1, Timing: "off"})
	kernel := r.compile(`kernel void k(global uint *out, uint n) {
		uint x = get_local_id(0), first = x == 0;
		if (first) __sync_fetch_and_max(out + 1, __sync_fetch_and_add(out, 1) + 1);
		for (uint i = 0; i < n; i++) x = x * x + i;
		out[2] = x;
		if (first) __sync_fetch_and_sub(out, 1);
	}`)
	out := r.words(3)
	record := r.run(kernel, line(6*64, 64, out, 150_000))
	require.Greater(t, record.Instructions, uint64(6*300_000))
	assert.Equal(t, []uint32{0, 1}, r.read(out)[:2], "groups resident now, and at most")
}

func TestAKernelMayWaitForTheHostAndForAnotherLaunch(t *testing.T) {
	r := open(t, runtime.Options{Threads: 1})
	flags, result := r.startWaiting(t.Context())
	flag(flags, 0).Store(1)
	require.NoError(t, <-result)

	flags, result = r.startWaiting(t.Context())
	r.run(r.compile(`kernel void k(global uint *flags) { flags[0] = 1; }`), line(1, 1, flags))
	require.NoError(t, <-result)
}

func TestAnEndlessKernelEnds(t *testing.T) {
	t.Run("with its context", func(t *testing.T) {
		r := open(t, runtime.Options{})
		ctx, cancel := context.WithCancel(t.Context())
		_, result := r.startWaiting(ctx)
		_, total := r.Progress()
		assert.LessOrEqual(t, total, uint64(4))
		cancel()
		require.ErrorIs(t, <-result, context.Canceled)
		assert.Positive(t, r.Total().Instructions)
	})
	t.Run("when its buffer is freed", func(t *testing.T) {
		flags, result := open(t, runtime.Options{}).startWaiting(t.Context())
		require.NoError(t, flags.Free())
		var fault *runtime.FaultError
		require.ErrorAs(t, <-result, &fault)
	})
	t.Run("when the GPU is closed", func(t *testing.T) {
		r := open(t, runtime.Options{})
		flags, result := r.startWaiting(t.Context())
		require.NoError(t, r.Close())
		require.ErrorIs(t, <-result, runtime.ErrClosed)
		require.ErrorIs(t, flags.Free(), runtime.ErrClosed)
	})
}

func TestEveryGroupRunsOnceOnAnyNumberOfThreads(t *testing.T) {
	for _, threads := range []int{1, 2, 7} {
		r := open(t, runtime.Options{Threads: threads, Timing: "off"})
		kernel := r.compile(`kernel void k(global uint *runs) { runs[get_group_id(0)]++; }`)
		runs, want := r.words(3000), make([]uint32, 3000)
		for groups := 1; groups <= len(want); groups += 1 + groups/8 {
			r.run(kernel, line(groups, 1, runs))
			for i := range groups {
				want[i]++
			}
		}
		assert.Equal(t, want, r.read(runs))
	}
}
