//go:build linux

package jit

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
)

// rig is a kernel, a group, and 4 KiB of global memory whose address is in s[0:1].
type rig struct {
	program *interp.Program
	engine  interp.Engine
	group   *interp.Group
	at      interp.Range
	memory  []byte
}

func newRig(t *testing.T, h *host, waves int, source string) *rig {
	return newRigFor(t, processor{"gfx942", 64}, h, waves, source)
}

func newRigFor(t *testing.T, p processor, h *host, waves int, source string) *rig {
	r := &rig{program: load(t, p, source)}
	r.engine, r.group = newCache(r.program, h, defaultPolicy).NewEngine(), newGroup(r.program, waves, new(interp.Memory))
	r.at, r.memory = guestBytes(t, 0, 4096)
	r.group.Memory.Map(r.at)
	r.group.LDS = make([]byte, 1024)
	r.restart()
	return r
}

func (r *rig) restart() {
	restart(r.group, r.program, r.program.Code.Start)
	for _, w := range r.group.Waves {
		w.SetPair(0, r.at.Start)
	}
}

func (r *rig) word(i int) uint32 { return binary.LittleEndian.Uint32(r.memory[4*i:]) }

// The compiler drops the barrier of a group that is one wave, so only lockstep orders these.
func TestLanesRunInLockstep(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		r := newRig(t, h, 1, `
			v_lshlrev_b32 v1, 2, v0
			ds_write_b32 v1, v0
			v_sub_u32 v2, 252, v1
			ds_read_b32 v3, v2
			global_store_dword v1, v3, s[0:1]
			global_load_dword v4, v2, s[0:1]
			global_store_dword v1, v4, s[0:1] offset:256
			s_endpgm`)
		require.NoError(t, finish(r.engine, r.group))
		for i := range 64 {
			assert.Equal(t, []uint32{uint32(63 - i), uint32(i)}, []uint32{r.word(i), r.word(64 + i)})
		}
		counts := drain(r.engine)
		assert.Equal(t, counts.total, counts.compiled)
	})
}

func TestFaultsInALoopAreTheInterpreters(t *testing.T) {
	for name, access := range map[string]string{
		"load":       "global_load_dword v2, v1, s[0:1]",
		"store":      "global_store_dwordx2 v1, v[2:3], s[0:1]",
		"atomic":     "global_atomic_add v1, v2, s[0:1]",
		"misaligned": "global_atomic_add v1, v2, s[0:1] offset:2",
		"scalar":     "v_readfirstlane_b32 s2, v1\ns_load_dword s3, s[0:1], s2",
		"scratch":    "scratch_store_dword v1, v2, off",
		"trap":       "s_trap 2",
		"jump":       "s_setpc_b64 s[0:1]",
	} {
		t.Run(name, func(t *testing.T) {
			eachHost(t, func(t *testing.T, h *host) {
				r := newRig(t, h, 1, "v_lshlrev_b32 v1, 3, v0\nloop:\n"+access+"\nv_add_u32 v1, 24, v1\ns_branch loop")
				var want, got *interp.Fault
				reference := interp.NewInterpreter(r.program)
				require.ErrorAs(t, finish(reference, r.group), &want)
				r.restart()
				require.ErrorAs(t, finish(r.engine, r.group), &got)
				assert.Equal(t, want, got)
				assert.Equal(t, drain(reference).byPC, drain(r.engine).byPC)
			})
		})
	}
}

func TestFreedMemoryFaults(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		r := newRig(t, h, 1, "v_lshlrev_b32 v1, 2, v0\nglobal_store_dword v1, v0, s[0:1]\ns_endpgm")
		require.NoError(t, finish(r.engine, r.group))
		r.group.Memory.Unmap(r.at.Start)
		r.restart()
		var fault *interp.Fault
		require.ErrorAs(t, finish(r.engine, r.group), &fault)
		assert.Equal(t, r.at.Start, fault.Address)
	})
}

func TestAnEndlessLoopRunsOutOfFuel(t *testing.T) {
	for _, source := range []string{
		"loop: s_branch loop",
		"loop: s_barrier\ns_branch loop",
		"loop: s_sleep 1\ns_branch loop",
		"s_getpc_b64 s[2:3]\ns_setpc_b64 s[2:3]",
		"s_getpc_b64 s[2:3]\ns_barrier\ns_setpc_b64 s[2:3]",
	} {
		eachHost(t, func(t *testing.T, h *host) {
			r := newRig(t, h, 3, source)
			for range 3 {
				done, err := r.engine.Run(r.group, 100_000)
				require.NoError(t, err)
				assert.False(t, done)
			}
		})
	}
}

// An atomic load of 8 or 16 bytes is a coherent one, and an atomic store may be a plain one.
func TestWideAccessesAreIndivisible(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		for _, c := range []struct{ dwords, stride, lanes int }{{2, 0, 1}, {2, 8, 1}, {2, 8, 64}, {2, 16, 64}, {4, 16, 1}, {4, 48, 64}} {
			if c.dwords == 4 && h.backend.Host.Reorders {
				continue
			}
			last := 3 + c.dwords
			start := fmt.Sprintf("v_mul_u32_u24 v1, %d, v0\nv_cmpx_gt_u32 vcc, %d, v0\n", c.stride, c.lanes)
			writer := newRig(t, h, 1, start+fmt.Sprintf(`
				loop: v_not_b32 v4, v4
				v_mov_b32 v5, v4
				v_mov_b32 v6, v4
				v_mov_b32 v7, v4
				global_store_dwordx%d v1, v[4:%d], s[0:1]
				s_branch loop`, c.dwords, last))
			reader := newRig(t, h, 1, start+fmt.Sprintf(`
				loop: global_load_dwordx%d v[4:%d], v1, s[0:1] sc1
				v_cmp_ne_u32 vcc, v4, v%[2]d
				s_cbranch_vccz loop
				s_endpgm`, c.dwords, last))
			reader.group.Memory, reader.at = writer.group.Memory, writer.at
			reader.restart()

			var stop atomic.Bool
			var writing sync.WaitGroup
			writing.Go(func() {
				for !stop.Load() {
					_, err := writer.engine.Run(writer.group, 10_000)
					assert.NoError(t, err)
				}
			})
			torn, err := reader.engine.Run(reader.group, 200_000)
			stop.Store(true)
			writing.Wait()
			require.NoError(t, err)
			assert.False(t, torn, "%+v", c)
		}
	})
}

func TestAWaveMaySpinOnALaterOne(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		r := newRig(t, h, 2, `
			v_mov_b32 v1, 0
			v_readfirstlane_b32 s2, v0
			s_cmp_eq_u32 s2, 0
			s_cbranch_scc1 wait
			v_mov_b32 v2, 7
			ds_write_b32 v1, v2
			s_endpgm
		wait:
			ds_read_b32 v2, v1
			v_cmp_eq_u32 vcc, 0, v2
			s_cbranch_vccnz wait
			global_store_dword v1, v2, s[0:1]
			s_endpgm`)
		require.NoError(t, finish(r.engine, r.group))
		assert.EqualValues(t, 7, r.word(0))
	})
}

// Each group overwrites what it started with, loops for longer than the last, and meets a barrier.
const rowKernel = `
	s_lshl_b32 s3, s2, 9
	v_lshl_add_u32 v1, v0, 2, s3
	s_mov_b32 s4, 0
loop:
	v_add_u32 v0, 1000, v0
	s_barrier
	s_add_i32 s4, s4, 1
	s_cmp_le_u32 s4, s2
	s_cbranch_scc1 loop
	global_store_dword v1, v0, s[0:1]
	s_mov_b64 s[0:1], 0
	s_mov_b64 exec, 0
	s_movrels_b32 s100, s0
	s_endpgm`

func TestARowOfGroupsStartAlike(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		for _, fuel := range []int64{1, 50, 1 << 20} {
			t.Run(fmt.Sprint(fuel), func(t *testing.T) {
				const groups = 8
				r := newRig(t, h, 2, rowKernel)
				for id := 0; id < groups; {
					r.restart()
					r.group.ID[0], r.group.Waves[0].SGPR[2], r.group.Waves[1].SGPR[2] = uint32(id), uint32(id), uint32(id)
					begun, done, err := r.engine.RunRow(r.group, 2, groups-id, fuel)
					require.NoError(t, err)
					if id += begun; !done {
						require.NoError(t, finish(interp.NewInterpreter(r.program), r.group))
					}
					assert.EqualValues(t, id-1, r.group.ID[0])
				}
				for i := range groups * 128 {
					require.EqualValues(t, i%128+1000*(i/128+1), r.word(i), i)
				}
			})
		}
	})
}

func TestFloatAtomicsAdd(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		r := newRig(t, h, 2, `
			v_mov_b32 v1, 0
			v_cvt_f32_u32 v2, v0
			v_cvt_f64_u32 v[4:5], v0
			global_atomic_add_f32 v1, v2, s[0:1]
			global_atomic_add_f64 v1, v[4:5], s[0:1] offset:8
			ds_add_f32 v1, v2
			s_barrier
			ds_read_b32 v2, v1
			global_store_dword v1, v2, s[0:1] offset:4
			s_endpgm`)
		for run := range 3 { // the first meets the slow path
			r.restart()
			require.NoError(t, finish(r.engine, r.group))
			want := float64(run+1) * 127 * 128 / 2
			assert.Equal(t, []uint32{math.Float32bits(float32(want)), math.Float32bits(float32(want))}, []uint32{r.word(0), r.word(1)})
			assert.Equal(t, math.Float64bits(want), binary.LittleEndian.Uint64(r.memory[8:]))
		}
	})
}

func TestNarrowScalarLoads(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		r := newRig(t, h, 1, "s_endpgm")
		r.program = load(t, processor{"gfx1201", 32}, `
			s_load_u8 s2, s[0:1], 1
			s_load_i8 s3, s[0:1], 3
			s_load_u16 s4, s[0:1], 6
			s_load_i16 s5, s[0:1], 2
			s_movrels_b32 s100, s0
			s_endpgm`)
		r.restart()
		copy(r.memory, "\x01\x92\x03\x84\x05\x06\x07\xf8")
		require.NoError(t, finish(newCache(r.program, h, eager).NewEngine(), r.group))
		assert.Equal(t, []uint32{0x92, 0xffffff84, 0xf807, 0xffff8403}, r.group.Waves[0].SGPR[2:6])
	})
}

func TestAFaultyCompilerLeavesTheCodeToTheInterpreter(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		broken := &host{backend: new(*h.backend), stubs: h.stubs}
		broken.backend.NewMachine = nil
		r := newRig(t, broken, 1, "v_lshlrev_b32 v1, 2, v0\nglobal_store_dword v1, v0, s[0:1]\ns_endpgm")
		assert.Panics(t, func() { _ = finish(r.engine, r.group) }, "tests do not hide it")

		var said strings.Builder
		warnings = &said
		warned.Store(false)
		defer func() { warnings = os.Stderr }()
		lenient := defaultPolicy
		lenient.strict = false
		for range 2 {
			r.engine = newCache(r.program, broken, lenient).NewEngine()
			r.restart()
			require.NoError(t, finish(r.engine, r.group))
		}
		assert.Equal(t, 1, strings.Count(said.String(), "a bug in the JIT: compiling the code at 0x0"))
		assert.EqualValues(t, 63, r.word(63))
		assert.Zero(t, drain(r.engine).compiled)
	})
}

func TestTheCompilersDivisionIsTheHosts(t *testing.T) {
	const source = `
		v_div_scale_f32 v3, s[2:3], v2, v2, v1
		v_rcp_f32 v4, v3
		v_div_scale_f32 v5, vcc, v1, v2, v1
		v_fma_f32 v6, -v3, v4, 1.0
		v_fmac_f32 v4, v6, v4
		v_mul_f32 v6, v5, v4
		v_fma_f32 v7, -v3, v6, v5
		v_fmac_f32 v6, v7, v4
		v_fma_f32 v3, -v3, v6, v5
		v_div_fmas_f32 v3, v3, v4, v6
		v_div_fixup_f32 v3, v3, v2, v1

		v_div_scale_f64 v[12:13], s[2:3], v[10:11], v[10:11], v[8:9]
		v_rcp_f64 v[14:15], v[12:13]
		v_div_scale_f64 v[16:17], vcc, v[8:9], v[10:11], v[8:9]
		v_fma_f64 v[18:19], -v[12:13], v[14:15], 1.0
		v_fmac_f64 v[14:15], v[14:15], v[18:19]
		v_fma_f64 v[18:19], -v[12:13], v[14:15], 1.0
		v_fmac_f64 v[14:15], v[14:15], v[18:19]
		v_mul_f64 v[18:19], v[16:17], v[14:15]
		v_fma_f64 v[12:13], -v[12:13], v[18:19], v[16:17]
		v_div_fmas_f64 v[12:13], v[12:13], v[14:15], v[18:19]
		v_div_fixup_f64 v[4:5], v[12:13], v[10:11], v[8:9]

		v_lshlrev_b32 v0, 4, v0
		global_store_dword v0, v3, s[0:1]
		global_store_dwordx2 v0, v[4:5], s[0:1] offset:8
		s_endpgm`
	eachHost(t, func(t *testing.T, h *host) {
		r, random := newRig(t, h, 1, source), rand.New(rand.NewPCG(*seed, 0))
		w := r.group.Waves[0]
		double := func(reg, lane int) float64 {
			return math.Float64frombits(uint64(w.VGPR[reg+1][lane])<<32 | uint64(w.VGPR[reg][lane]))
		}
		same := func(x, y float64) bool {
			return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
		}
		for _, e := range []interp.Engine{r.engine, interp.NewInterpreter(r.program)} {
			for range 200 * *effort {
				r.restart()
				for lane := range 64 {
					for _, reg := range []int{1, 2, 8, 9, 10, 11} {
						w.VGPR[reg][lane] = edgeValue(random)
					}
				}
				require.NoError(t, finish(e, r.group))
				for lane := range 64 {
					x, y := math.Float32frombits(w.VGPR[1][lane]), math.Float32frombits(w.VGPR[2][lane])
					if !same(float64(x/y), float64(math.Float32frombits(r.word(4*lane)))) {
						t.Fatalf("%T: %x / %x is %#x", e, x, y, r.word(4*lane))
					}
					if got := math.Float64frombits(binary.LittleEndian.Uint64(r.memory[16*lane+8:])); !same(double(8, lane)/double(10, lane), got) {
						t.Fatalf("%T: %x / %x is %x", e, double(8, lane), double(10, lane), got)
					}
				}
			}
		}
		assert.Nil(t, r.engine.(*engine).spare, "the sequence was not recognised, so its rare lanes were emulated")
	})
}
