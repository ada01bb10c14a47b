//go:build linux

package jit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
)

// In each round the waves count themselves in, and signal. Wave 0 waits, and then publishes the
// round, for which the others poll before their own waits. A last barrier is an ordinary one.
const pollingBetweenSignalAndWait = `
	v_readfirstlane_b32 s2, v0
	s_cmp_eq_u32 s2, 96
	s_cbranch_scc1 end
	s_mov_b32 exec_lo, 1
	s_mov_b32 s3, 0
	v_mov_b32 v1, 0
	v_mov_b32 v2, 1
	v_mov_b32 v5, 0
round:
	s_add_u32 s3, s3, 1
	ds_add_u32 v1, v2 offset:4
	s_barrier_signal -1
	s_cmp_eq_u32 s2, 0
	s_cbranch_scc1 wait
poll:
	s_sleep 1
	ds_load_b32 v3, v1
	v_cmp_ne_u32 vcc_lo, s3, v3
	s_cbranch_vccnz poll
wait:
	s_barrier_wait -1
	ds_load_b32 v4, v1 offset:4
	v_add_nc_u32 v5, v5, v4
	v_mov_b32 v3, s3
	ds_store_b32 v1, v3
	s_barrier_signal -1
	s_barrier_wait -1
	s_cmp_lt_u32 s3, 10
	s_cbranch_scc1 round
	ds_store_b32 v0, v5 offset:8
end:
	s_endpgm`

// Wave 1 learns from LDS that wave 0 has signalled, far from where that code was compiled.
func TestASignalThatAStoreFollowsIsSeen(t *testing.T) {
	program := load(t, processor{"gfx1201", 32}, `
		v_mov_b32 v1, 0
		v_readfirstlane_b32 s2, v0
		s_cmp_eq_u32 s2, 0
		s_cbranch_scc0 other
		s_barrier_signal -1
		v_mov_b32 v2, 1
		ds_store_b32 v1, v2
		s_barrier_wait -1
		s_endpgm
	other:
		.rept 5000
		s_nop 0
		.endr
	poll:
		ds_load_b32 v2, v1
		v_cmp_eq_u32 vcc_lo, 0, v2
		s_cbranch_vccnz poll
		s_barrier_signal_isfirst -1
		s_cselect_b32 s3, 7, 9
		s_barrier_wait -1
		v_mov_b32 v2, s3
		ds_store_b32 v1, v2 offset:4
		s_endpgm`)
	eachHost(t, func(t *testing.T, h *host) {
		g := newGroup(program, 2, new(interp.Memory))
		g.LDS = make([]byte, 256)
		require.NoError(t, finish(newCache(program, h, eager).NewEngine(), g))
		assert.EqualValues(t, 9, g.LDS[4], "wave 1 is not the first")
	})
}

func TestAWaveMayPollBetweenSignalAndWait(t *testing.T) {
	program := load(t, processor{"gfx1201", 32}, pollingBetweenSignalAndWait)
	run := func(t *testing.T, e interp.Engine) {
		g := newGroup(program, 4, new(interp.Memory))
		g.LDS = make([]byte, 256)
		for calls := 0; !g.Done(); calls++ {
			require.Less(t, calls, 100, "the group does not end")
			_, err := e.Run(g, 1<<16)
			require.NoError(t, err)
		}
		for wave := range 3 {
			assert.EqualValues(t, 3*55, g.LDS[8+32*wave], "the sum of the counts that wave %d saw", wave)
		}
	}
	run(t, interp.NewInterpreter(program))
	eachHost(t, func(t *testing.T, h *host) { run(t, newCache(program, h, eager).NewEngine()) })
}
