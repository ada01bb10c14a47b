package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/internal/testenv"
)

// Each kernel runs in eight groups. DIE differs between the captured GPU and the replaying one.
func TestReplayExcusesOnlyWhatAtomicsOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	const ticket = "uint ticket = __sync_fetch_and_add(count, 1); "
	// The last group's first try fails in the capture alone, as if only that had met contention.
	const retry = "for (uint old = ID == 7 && DIE != 7; !__sync_bool_compare_and_swap(count, old, 0); old = 0) "
	for name, c := range map[string]struct {
		body    string
		excused bool
	}{
		"no atomics":            {"*count = 1; out[ID] = DIE;", false},
		"another buffer":        {"__sync_fetch_and_add(count, 1); out[ID] = DIE;", false},
		"other bytes":           {"out[8 + ID] = __sync_fetch_and_add(out + 16, 1); out[ID] = DIE;", false},
		"a sum that commutes":   {"__sync_fetch_and_add(out, DIE);", false},
		"after a tainted if":    {ticket + "if (ticket == 3) count[1] = 1; out[ID] = DIE;", false},
		"after a loop of tries": {"uint old; do old = count[0]; while (!__sync_bool_compare_and_swap(count, old, old + 1)); out[ID] = DIE;", false},
		"beside a tainted if":   {"out[ID] = DIE; " + ticket + "if (ticket == 7) out[16] = 1;", false},
		"under the last's sum":  {"out[ID] = DIE; " + ticket + "if (ticket == 7) out[0] = 1;", false},
		"beside a ticket's":     {"out[ID] = DIE; " + ticket + "out[16 + ticket] = 1;", false},
		"beside a retry's":      {"out[ID] = DIE; " + retry + "__sync_fetch_and_add(out + 16, 0);", false},
		"a count of retries":    {retry + "__sync_fetch_and_add(out, 1);", true},
		"a count of tries":      {"__sync_fetch_and_add(out, 1); " + retry + "__sync_fetch_and_add(out, 1);", true},
		"a retry's flag":        {"volatile global uint *p = out + ID; *p = 5; " + retry + "*p = 1;", true},
		"retries in LDS":        {"volatile local uint n; n = 0; " + retry + "n++; out[ID] = n;", true},
		"a ticket on a default": {"out[ID] = DIE; " + ticket + "out[ticket / 2] = 9;", true},
		"a ticket":              {ticket + "out[ID] = ticket + DIE;", true},
		"a ticket's place":      {ticket + "out[ticket] = DIE;", true},
		"a ticket through LDS":  {"volatile local uint t[2]; " + ticket + "t[ID & 1] = ticket; out[ID] = t[ID & 1] + DIE;", true},
		"a ticket's branch":     {ticket + "if (ticket < 8) out[ID] = DIE;", true},
		"an exchange":           {"__sync_swap(out + ID, DIE);", true},
		"a lock":                {"while (__sync_val_compare_and_swap(count, 0, 1)); *out += DIE; __sync_swap(count, 0);", true},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.WriteFile(t, ".", "k.hsaco", testenv.OpenCL(t, "gfx942", "kernel void k(global uint *count, global uint *out) {"+c.body+"}",
				"-cl-kernel-arg-info", "-DID=get_group_id(0)", "-DDIE=__builtin_amdgcn_s_getreg(20 | 3 << 11)"))
			succeed(t, "run", "--capture=k.wjc", "--threads=1", launchIn(t, ".", `code = "k.hsaco"
				buffers = { count = { type = "u32", count = 2 }, out = { type = "u32", count = 32 } }
				launch = { kernel = "k", grid = 8, group = 1, args = ["count", "out"] }`))
			replay := []string{"replay", "k.wjc", "--threads=1", "--gpu=mi300x"} // It has more dies.
			if c.excused {
				assert.Regexp(t, `argument 1 \(out\) of k.*depend on the order of atomics`, succeed(t, replay...))
			} else {
				message := refuse(t, statusWrong, replay...)
				assert.Regexp(t, `argument 1 \(out\) of k, first in dispatch 0 by [12] of 128 bytes`, message)
				assert.NotContains(t, message, "count")
			}
		})
	}
}

func TestWhatKernelsPrintIsShownAndReplayed(t *testing.T) {
	testenv.Tool(t, "clang-22")
	t.Chdir(t.TempDir())
	const (
		call = `{ out[ID] = 7; printf("%s %03d %.1f\n", "item", (int)ID, 0.5f); }`
		hip  = "#include <hip/hip_runtime.h>\n#define ID threadIdx.x\nextern \"C\" __global__ void k(int *out)" + call
		// Debian's device libraries are too old for HIP's buffered printf.
		buffer = `
			extern "C" __device__ __attribute__((used)) char *__printf_alloc(unsigned size) {
				char *buffer = ((char **)__builtin_amdgcn_implicitarg_ptr())[9];
				return buffer + 8 + atomicAdd((unsigned *)buffer, size);
			}`
	)
	for _, c := range []struct{ file, source, options string }{
		{"k.cl", "#define ID get_local_id(0)\nkernel void k(global int *out)" + call, ""},
		{"k.hip", hip, ""},
		{"k.hip", hip + buffer, "-mprintf-kind=buffered -mcode-object-version=5"},
	} {
		testenv.WriteFile(t, ".", c.file, c.source)
		ran := succeed(t, "run", "--gpu=mi210", "--capture=k.wjc", launchIn(t, ".", `code = "`+c.file+`"
			options = "`+c.options+`"
			buffers.out = { type = "i32", count = 130 }
			launch = { kernel = "k", grid = 130, group = 130, args = "out" }`))
		replayed := succeed(t, "replay", "k.wjc", "--timing=detailed")
		for _, output := range []string{ran, replayed} {
			assert.Contains(t, output, "item 000 0.5\nitem 001 0.5\n", "%s %s", c.file, c.options)
			assert.Contains(t, output, "item 129 0.5\n", "%s %s", c.file, c.options)
		}
		assert.Contains(t, replayed, "the outputs equal the captured ones")
	}
}
