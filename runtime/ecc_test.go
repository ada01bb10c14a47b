package runtime_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
)

// LLVM counts on a D16 load to keep the other half only in code that is built without SRAM ECC.
func TestD16LoadsSuitTheECCThatCodeWasBuiltFor(t *testing.T) {
	const overwriting = `
		s_load_dwordx2 s[0:1], s[0:1], 0
		v_mov_b32 v0, 0
		v_mov_b32 v1, -1
		s_waitcnt 0
		global_load_short_d16 v1, v0, s[0:1]
		s_waitcnt 0
		global_store_dword v0, v1, s[0:1]
		s_endpgm`
	kernel := testenv.Kernel("k", overwriting, `
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_kernarg_size 8
		.amdhsa_next_free_vgpr 2
		.amdhsa_next_free_sgpr 2`)
	r := open(t, runtime.Options{GPU: "mi50"})
	for target, want := range map[string]uint32{"gfx906": 0, "gfx906:sramecc+": 0, "gfx906:sramecc-": 0xffff0000, "gfx9-generic": 0xffff0000} {
		out := r.words(1)
		r.run(r.kernel(testenv.Assemble(t, target, kernel), "k"), line(1, 1, out))
		assert.Equal(t, []uint32{want}, r.read(out), target)
	}
}
