package runtime_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
)

func TestEveryWorkItemKnowsItsPlace(t *testing.T) {
	const source = `kernel void k(global uint *out, uint width, uint height) {
		uint lx = __builtin_amdgcn_workitem_id_x(), ly = __builtin_amdgcn_workitem_id_y(), lz = __builtin_amdgcn_workitem_id_z();
		uint gx = __builtin_amdgcn_workgroup_id_x(), gy = __builtin_amdgcn_workgroup_id_y(), gz = __builtin_amdgcn_workgroup_id_z();
		uint x = gx * 9 + lx, y = gy * 5 + ly, z = gz * 3 + lz;
		out[(z * height + y) * width + x] += 1 << 24 | gz << 20 | gy << 16 | gx << 12 | lz << 8 | ly << 4 | lx;
	}`
	const width, height, depth = 20, 11, 7 // partial groups in every dimension
	want := sequence(width*height*depth, func(i uint32) uint32 {
		x, y, z := i%width, i/width%height, i/width/height
		return 1<<24 | z/3<<20 | y/5<<16 | x/9<<12 | z%3<<8 | y%5<<4 | x%9
	})
	onEachGeneration(t, func(t *testing.T, r rig) {
		for _, wave := range []string{"-mno-wavefrontsize64", "-mwavefrontsize64"} {
			kernel := r.compile(source, "-cl-std=CL2.0", wave)
			out := r.words(len(want))
			record := r.run(kernel, runtime.Launch{
				Grid: []int{width, height, depth}, Group: []int{9, 5, 3}, Args: []any{out, width, height},
			})
			assert.Equal(t, want, r.read(out))

			lanes, waves := kernel.Info().Descriptor.WaveSize, 0
			for _, x := range []int{9, 9, 2} {
				for _, y := range []int{5, 5, 1} {
					for _, z := range []int{3, 3, 1} {
						waves += (x*y*z + lanes - 1) / lanes
					}
				}
			}
			assert.EqualValues(t, waves, record.Waves)
		}
	})
}

func TestPackedWorkItemIDs(t *testing.T) {
	r := open(t, runtime.Options{GPU: "mi300a"})
	kernel := r.assemble(`
		s_load_dwordx2 s[0:1], s[0:1], 0
		v_mbcnt_lo_u32_b32 v1, -1, 0
		v_mbcnt_hi_u32_b32 v1, -1, v1
		v_lshlrev_b32 v1, 2, v1
		s_waitcnt lgkmcnt(0)
		global_store_dword v1, v0, s[0:1]
		s_endpgm`, "user_sgpr_kernarg_segment_ptr 1", "system_vgpr_workitem_id 2")
	out := r.words(64)
	r.run(kernel, runtime.Launch{Grid: []int{4, 4, 4}, Group: []int{4, 4, 4}, Args: []any{out}})
	assert.EqualValues(t, 0x300801, r.read(out)[1+2*4+3*16])
}

func TestKernargPreload(t *testing.T) {
	r := open(t, runtime.Options{GPU: "mi300a"})
	kernel := r.assemble(`
		s_trap 2
		.p2align 8
		s_load_dwordx2 s[0:1], s[0:1], 0
		v_mov_b32 v2, s2
		v_mov_b32 v3, s3
		s_waitcnt lgkmcnt(0)
		global_store_dwordx2 v0, v[2:3], s[0:1]
		s_endpgm`,
		"user_sgpr_kernarg_segment_ptr 1", "user_sgpr_kernarg_preload_length 2", "user_sgpr_kernarg_preload_offset 2")
	out := r.words(2)
	r.run(kernel, line(1, 1, out, 7, 9))
	assert.Equal(t, []uint32{7, 9}, r.read(out))
}

func TestEveryUserAndSystemSGPR(t *testing.T) {
	r := open(t, runtime.Options{GPU: "mi50"})
	body := `
		s_load_dwordx2 s[30:31], s[8:9], 0
		s_load_dword s32, s[4:5], 12   ; the packet's grid width
		s_load_dword s33, s[6:7], 0x40 ; the queue's LDS aperture
		s_getreg_b32 s34, hwreg(HW_REG_MODE, 0, 10)
		s_mov_b64 s[36:37], src_shared_base
		s_waitcnt lgkmcnt(0)
		s_sub_u32 s33, s33, s37
		v_mov_b32 v0, 0`
	for i, reg := range []int{32, 33, 10, 14, 15, 16, 17, 34} {
		body += fmt.Sprintf("\nv_mov_b32 v1, s%d\nglobal_store_dword v0, v1, s[30:31] offset:%d", reg, 4*i)
	}
	kernel := r.assemble(body+"\ns_endpgm",
		"user_sgpr_private_segment_buffer 1", "user_sgpr_dispatch_ptr 1", "user_sgpr_queue_ptr 1",
		"user_sgpr_kernarg_segment_ptr 1", "user_sgpr_dispatch_id 1", "user_sgpr_flat_scratch_init 1",
		"user_sgpr_private_segment_size 1", "private_segment_fixed_size 24",
		"system_sgpr_workgroup_id_z 1", "system_sgpr_workgroup_info 1",
		"float_round_mode_32 3", "float_denorm_mode_32 1", "float_denorm_mode_16_64 3", "ieee_mode 0", "dx10_clamp 1")
	out := r.words(8)
	for id := range uint32(2) {
		r.run(kernel, line(5, 5, out))
		assert.Equal(t, []uint32{5, 0, id, 24, 0, 0, 1<<31 | 1, 0x1d3}, r.read(out))
	}
}

func TestHiddenArguments(t *testing.T) {
	r := open(t, runtime.Options{})
	kernel := r.compile(`kernel void k(global uint *out, local char *bytes, local uint4 *vectors) {
		constant uint *hidden = __builtin_amdgcn_implicitarg_ptr();
		for (int i = 0; i < 6; i++) out[i] = hidden[i];
		out[6] = hidden[16] & 0xffff;
		out[7] = (uint)(size_t)vectors - (uint)(size_t)bytes;
	}`, "-cl-std=CL2.0", "-mcode-object-version=5")
	out := r.words(8)
	r.run(kernel, runtime.Launch{Grid: []int{10, 7}, Group: []int{4, 2}, Args: []any{out, runtime.Local(3), runtime.Local(64)}})
	// Whole groups, then 16-bit group sizes and remainders, the dimensions, and the aligned LDS.
	assert.Equal(t, []uint32{2, 3, 1, 2<<16 | 4, 2<<16 | 1, 1, 2, 16}, r.read(out))
}

func TestEachWorkItemHasItsOwnScratch(t *testing.T) {
	const source = `kernel void k(global uint *out, uint n) {
		volatile uint spill[40];
		uint id = get_global_id(0);
		for (uint i = 0; i < 40; i++) spill[i] = id * 40 + i;
		barrier(CLK_LOCAL_MEM_FENCE);
		out[id] = spill[(id + n) % 40];
	}`
	onEachGeneration(t, func(t *testing.T, r rig) {
		for _, level := range []string{"-O0", "-O2"} {
			out := r.words(1024)
			r.run(r.compile(source, level), line(1024, 256, out, 3))
			assert.Equal(t, sequence(1024, func(id uint32) uint32 { return id*40 + (id+3)%40 }), r.read(out), level)
		}
	})
}

// recursion is C, since OpenCL forbids it. It has no flat pointer: for one, clang-22 reads address 0xc0 on GFX8.
const recursion = `
	__attribute__((noinline)) static unsigned sum(unsigned n) {
		unsigned frame[4];
		volatile __attribute__((address_space(5))) unsigned *own = (__attribute__((address_space(5))) unsigned *)frame;
		*own = n;
		return n ? sum(n - 1) + *own : 0;
	}
	__attribute__((amdgpu_kernel, visibility("protected"))) void k(__attribute__((address_space(1))) unsigned *out, unsigned depth) {
		unsigned id = __builtin_amdgcn_workitem_id_x();
		out[id] = sum(id % 16 + depth);
	}`

func TestDynamicStack(t *testing.T) {
	onEachGeneration(t, func(t *testing.T, r rig) {
		code := testenv.Build(t, recursion, "clang-22",
			"-target", "amdgcn-amd-amdhsa", "-mcpu="+r.target, "-nogpulib", "-O2", "-x", "c", "-")
		kernel, out := r.kernel(code, "k"), r.words(128)
		r.run(kernel, line(128, 128, out, 100))
		assert.Equal(t, sequence(128, func(id uint32) uint32 { n := id%16 + 100; return n * (n + 1) / 2 }), r.read(out))

		_, err := r.Launch(t.Context(), kernel, line(64, 64, out, 100_000))
		var fault *runtime.FaultError
		assert.ErrorAs(t, err, &fault, "the stack overflows")
	})
}

func TestFlatPointersReachEveryAperture(t *testing.T) {
	const source = `
		__attribute__((noinline)) void bump(uint *p, uint by) { *p += by; }
		kernel void k(global uint *out) {
			local uint shared[64];
			uint id = get_local_id(0), own = id;
			shared[id] = 2 * id;
			bump(&own, 100), bump(&shared[id], 1000), bump(&out[id], 10000);
			out[id] += own + shared[id];
		}`
	onEachGeneration(t, func(t *testing.T, r rig) {
		for _, version := range []string{"-mcode-object-version=4", "-mcode-object-version=5"} {
			out := r.words(64)
			r.run(r.compile(source, "-cl-std=CL2.0", version), line(64, 64, out))
			assert.Equal(t, sequence(64, func(id uint32) uint32 { return 11100 + 3*id }), r.read(out), version)
		}
	})
}

func TestHighSGPRsDoNotDisturbScratch(t *testing.T) {
	r := open(t, runtime.Options{GPU: "rx7900xtx"})
	kernel := r.assemble(`
		s_load_b64 s[0:1], s[0:1], 0
		s_mov_b32 s102, 77
		v_mov_b32 v1, 55
		scratch_store_b32 off, v1, off offset:4
		scratch_load_b32 v2, off, off offset:4
		v_mov_b32 v3, s102
		s_waitcnt 0
		global_store_b64 v0, v[2:3], s[0:1]
		s_endpgm`,
		"user_sgpr_kernarg_segment_ptr 1", "enable_private_segment 1", "private_segment_fixed_size 8", "wavefront_size32 1")
	out := r.words(2)
	r.run(kernel, line(1, 1, out))
	assert.Equal(t, []uint32{55, 77}, r.read(out))
}

func TestEveryCodeObjectVersionGivesTheSameOutput(t *testing.T) {
	const source = `
		constant uint table[4] = {5, 6, 7, 8};
		kernel void k(global uint *out, uint n) { uint i = get_global_id(0); out[i] = table[i % n] * i; }`
	r := open(t, runtime.Options{GPU: "mi50"})
	for version := 2; version <= 6; version++ {
		clang := "clang-22"
		if version < 4 {
			clang = "clang-15"
		}
		for _, form := range []string{"-O2", "-c"} {
			code := testenv.OpenCLWith(t, clang, r.target, source, form, fmt.Sprint("-mcode-object-version=", version))
			out := r.words(192)
			r.run(r.kernel(code, "k"), line(192, 96, out, 4))
			require.Equal(t, sequence(192, func(i uint32) uint32 { return (5 + i%4) * i }), r.read(out), "v%d %s", version, form)
		}
	}
}
