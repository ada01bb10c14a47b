package runtime_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime"
)

// loopBody is a kernel of two waves in each group, given its BODY.
const loopBody = `
#ifdef __gfx1100__
#define CLOCK "s_sendmsg_rtn_b64 %0, sendmsg(MSG_RTN_GET_REALTIME)"
#else
#define CLOCK "s_memtime %0"
#endif
static ulong now(void) { ulong t; __asm__ volatile(CLOCK "\n s_waitcnt lgkmcnt(0)" : "=s"(t)); return t; }
kernel void k(volatile global uint *p, uint n) { local uint shared; uint id = get_local_id(0), tries = 0; BODY }`

func unattended(t *testing.T, gpu, mode string) rig {
	return open(t, runtime.Options{GPU: gpu, Timing: mode, Threads: 2, Set: []string{"compute_units=8"}, Unattended: true})
}

func TestWavesThatCanOnlyWaitAreDeadlocked(t *testing.T) {
	for name, body := range map[string]string{
		"polling":             `while (!p[0]);`,
		"counting its tries":  `while (!p[0]) { tries++; __builtin_amdgcn_s_sleep(1); } p[1] = tries;`,
		"for a lock":          `p[0] = 1; if (!id) while (__sync_val_compare_and_swap(p, 0, 1)); barrier(CLK_GLOBAL_MEM_FENCE); p[1] = 1;`,
		"round barriers":      `do { barrier(CLK_LOCAL_MEM_FENCE); if (!id) shared = p[0]; barrier(CLK_LOCAL_MEM_FENCE); } while (!shared);`,
		"with a pause inside": `while (!p[0]) for (uint i = 0; i < n; i++) __builtin_amdgcn_s_sleep(1);`,
		"storing the same":    `for (;;) p[0] = 1;`,
		"with a heartbeat":    `while (!p[0]) p[1]++;`,
		"counting in scratch": `volatile uint count[2] = {0}; while (!p[0]) count[n & 1]++;`,
		"timing its pause":    `while (!p[0]) for (ulong t = now(); now() - t < 200;);`,
		"with a long pause":   `while (!p[0]) for (uint i = 0; i < 60 * n; i++) __builtin_amdgcn_s_sleep(1);`,
		"pausing at times":    `while (!p[0]) if (++tries % 16 == 0) __builtin_amdgcn_s_sleep(1);`,
	} {
		for mode, gpu := range map[string]string{"sampled": "mi210", "detailed": "rx7900xtx"} {
			t.Run(name+" "+mode, func(t *testing.T) {
				r := unattended(t, gpu, mode)
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				_, err := r.Launch(ctx, r.compile(loopBody, "-DBODY="+body), line(3*128, 128, r.words(2), 5))
				var fault *runtime.FaultError
				require.ErrorAs(t, err, &fault)
				assert.Equal(t, interp.Deadlock, fault.Kind)
			})
		}
	}
}

func TestWavesThatGetSomewhereAreNot(t *testing.T) {
	for name, body := range map[string]string{
		"giving up":           `while (!p[0] && ++tries < n) __builtin_amdgcn_s_sleep(1);`,
		"counting in memory":  `while (p[0] < n) { if (!id) __sync_fetch_and_add(p, 1); __builtin_amdgcn_s_sleep(1); }`,
		"for a slow group":    `if (get_group_id(0) == 1) { while (!p[1] && ++tries < n) __builtin_amdgcn_s_sleep(1); p[0] = 1; } while (!p[0]);`,
		"counting in scratch": `volatile uint count[2] = {0}; while (!p[0] && ++count[n & 1] < n) __builtin_amdgcn_s_sleep(1);`,
		"until a time":        `for (ulong t = now(); !p[0] && now() - t < 20 * n;);`,
		"after a long pause":  `for (uint i = 0; i < n; i++) __builtin_amdgcn_s_sleep(1);`,
		"counting at times":   `for (uint i = 1; !p[0] && tries < 4; i++) if (i % 4096 == 0) { tries++; __builtin_amdgcn_s_sleep(1); }`,
		"for a heartbeat":     `if (get_group_id(0)) { while (p[1] >> 14 == 0); p[0] = 1; } else if (!id) while (!p[0]) p[1]++;`,
		"for a slow wave": `do { barrier(CLK_LOCAL_MEM_FENCE); if (!id) shared = p[0] + ++tries == n; __builtin_amdgcn_s_sleep(1);` +
			` barrier(CLK_LOCAL_MEM_FENCE); } while (!shared);`,
	} {
		for _, mode := range []string{"off", "detailed"} {
			t.Run(name+" "+mode, func(t *testing.T) {
				r := unattended(t, "mi210", mode)
				r.run(r.compile(loopBody, "-DBODY="+body), line(2*128, 128, r.words(2), 20_000))
			})
		}
	}
}

func TestAnAttendedKernelWaitsForItsProgram(t *testing.T) {
	r := open(t, runtime.Options{Timing: "detailed"})
	flags, result := r.startWaiting(t.Context())
	select {
	case err := <-result:
		require.Fail(t, "it ended by itself", "%v", err)
	case <-time.After(500 * time.Millisecond):
	}
	flag(flags, 0).Store(1)
	require.NoError(t, <-result)
}
