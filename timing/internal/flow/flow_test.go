package flow_test

import (
	"bytes"
	"debug/elf"
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/timing/internal/flow"
)

// compile returns a kernel with that body, whose arguments are at 0, 8, 16 and 20.
func compile(t *testing.T, target string, lanes int, body string) flow.Kernel {
	t.Helper()
	source := `kernel void k(global uint *out, global const uint *in, uint n, uint m) {
		uint i = __builtin_amdgcn_workitem_id_x();` + body + "}"
	file, err := elf.NewFile(bytes.NewReader(testenv.OpenCL(t, target, source)))
	require.NoError(t, err)
	symbols, err := file.Symbols()
	require.NoError(t, err)
	text := file.Section(".text")
	code, err := text.Data()
	require.NoError(t, err)
	t.Cleanup(func() { runtime.KeepAlive(code) })
	start := uint64(uintptr(unsafe.Pointer(&code[0])))
	entry := start
	for _, s := range symbols {
		if s.Name == "k" {
			entry += s.Value - text.Addr
		}
	}
	machine, err := isa.LookupTarget(target)
	require.NoError(t, err)
	program := interp.NewProgram(machine, lanes, interp.Range{Start: start, End: start + uint64(len(code))})
	return flow.Kernel{Program: program, Entry: entry, FirstPreloaded: -1}
}

func TestTraitsSayWhatSteersAKernel(t *testing.T) {
	const add = "__atomic_fetch_add(out, n, __ATOMIC_RELAXED)"
	type traits struct{ followsData, repeats, waits, elects bool }
	for body, want := range map[string]traits{
		"out[i] = in[i * n] + m;":                         {repeats: true},
		"out[i] = in[in[i]];":                             {followsData: true, repeats: true},
		"if (in[i] > m) out[i] = n;":                      {followsData: true, repeats: true},
		"out[i + 1] = " + add + ";":                       {repeats: true},
		"out[" + add + "] = m;":                           {followsData: true},
		"while (" + add + " < m) {}":                      {followsData: true, waits: true},
		"if (" + add + " == m) out[i + 1] = in[i];":       {followsData: true, elects: true},
		"for (uint j = 0; j < in[i]; j++) " + add + ";":   {followsData: true, repeats: true},
		"local uint l[256]; l[i] = in[i]; out[l[n]] = m;": {followsData: true, repeats: true},
		"local uint l[256]; l[i] = in[i]; out[i] = l[n];": {repeats: true},
	} {
		for target, lanes := range map[string]int{"gfx942": 64, "gfx1100": 32} {
			got := flow.Read(compile(t, target, lanes, body))
			assert.Equal(t, want, traits{got.FollowsData, got.Repeats(), got.Waits, got.Elects}, "%s on %s", body, target)
		}
	}
}

func TestABranchOnAnAtomicWithinALoopIsAClaim(t *testing.T) {
	const add = "__atomic_fetch_add(out + in[j], 1, __ATOMIC_RELAXED)"
	for body, want := range map[string]bool{"if (" + add + " == m) out[i + j] = n;": true, "out[i + j] = " + add + ";": false} {
		got := flow.Read(compile(t, "gfx942", 64, "for (uint j = 0; j < in[i]; j++) "+body))
		assert.Equal(t, []bool{want, false}, []bool{got.Claims, got.Waits}, body)
	}
}

func TestAnArgumentThatIsOnlyStoredDoesNotSteer(t *testing.T) {
	traits := flow.Read(compile(t, "gfx942", 64, "out[i * n] = m;"))
	assert.True(t, traits.Heeds(16))
	assert.False(t, traits.Heeds(20))
}

func TestCodeThatHasNotRunDoesNotSteer(t *testing.T) {
	k := compile(t, "gfx942", 64, "if (n != 7) return; out[in[i]] = m;")
	require.True(t, flow.Read(k).FollowsData)
	first, err := k.Program.Block(k.Entry)
	require.NoError(t, err)
	k.Ran = func(pc uint64) bool { return pc <= first.Insts[len(first.Insts)-1].PC }
	traits := flow.Read(k)
	assert.False(t, traits.FollowsData)
	assert.True(t, traits.Heeds(16), "what keeps it from running")
}
