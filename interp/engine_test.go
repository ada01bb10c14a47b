package interp_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// group returns a machine of gfx90a whose waves have their numbers in s2, and its memory's address in s[0:1].
func group(t *testing.T, waves int, code string) *machine {
	t.Helper()
	m := newMachine(t, assemble(t, "gfx90a", 64, code)[0], waves)
	for i, w := range m.Group.Waves {
		w.SetPair(0, m.address)
		w.SGPR[2] = uint32(i)
	}
	return m
}

func (m *machine) first(t *testing.T) *interp.Inst {
	t.Helper()
	block, err := m.program.BlockAt(m.Wave)
	require.NoError(t, err)
	return &block.Insts[0]
}

func TestBarrierWaitsForAllButEndedWaves(t *testing.T) {
	m := group(t, 4, `s_cmp_eq_u32 s2, 2; s_cbranch_scc1 end; v_mov_b32 v1, 1; ds_add_u32 v0, v1; s_barrier; ds_read_b32 v2, v0; end:`)
	require.NoError(t, m.run())
	for i, want := range []uint32{192, 192, 0, 192} {
		assert.Equal(t, want, m.Group.Waves[i].VGPR[2][0])
	}
}

func TestSpinningWaveYields(t *testing.T) {
	m := group(t, 2, `v_mov_b32 v1, s2; ds_or_b32 v0, v1; spin: ds_read_b32 v2, v0; v_cmp_eq_u32 vcc, 0, v2; s_cbranch_vccnz spin`)
	for engine, turns := interp.NewInterpreter(m.program), 0; !m.Group.Done(); turns++ {
		require.Less(t, turns, 10)
		_, err := engine.Run(m.Group, 20)
		require.NoError(t, err)
	}
}

func TestRunReturnsWhenEveryWaveHasSlept(t *testing.T) {
	m := group(t, 3, `again: s_add_u32 s3, s3, 1; s_sleep 1; s_branch again`)
	done, err := interp.NewInterpreter(m.program).Run(m.Group, 1<<40)
	require.NoError(t, err)
	assert.False(t, done)
	for _, w := range m.Group.Waves {
		assert.Equal(t, uint32(1), w.SGPR[3])
	}
}

func TestFlushCountsWhatRan(t *testing.T) {
	m := group(t, 2, `again: s_add_u32 s3, s3, 1; s_cmp_lt_u32 s3, 5; s_cbranch_scc1 again; s_barrier; s_nop 0; s_trap 2`)
	engine := interp.NewInterpreter(m.program)
	_, err := engine.Run(m.Group, 1000)
	require.Error(t, err)
	for _, want := range []uint64{2*(5*3+1) + 1, 0} {
		var count uint64
		engine.Flush(&interp.Stream{Read: func(b *interp.Batch) {
			for _, s := range b.Counts {
				count += s.Count * uint64(len(s.Insts))
			}
		}})
		assert.Equal(t, want, count)
	}
}

func TestLongCodeRunsInBoundedBlocks(t *testing.T) {
	m := group(t, 1, `.rept 5000; s_add_u32 s3, s3, 1; .endr`)
	block, err := m.program.Block(m.PC)
	require.NoError(t, err)
	assert.Less(t, len(block.Insts), 5000)
	require.NoError(t, m.run())
	assert.Equal(t, uint32(5000), m.SGPR[3])
}

func TestFaultNamesItsCause(t *testing.T) {
	m := group(t, 1, `s_nop 0; global_store_dword v0, v1, s[0:1]`)
	m.VGPR[0][5], m.VGPR[0][9], m.VGPR[1][0] = memorySize, memorySize+4, 1
	err := m.run()
	require.EqualError(t, err, fmt.Sprintf("invalid address %#x at PC %#x in `global_store_dword v0, v1, s[0:1]`, workgroup (1,2,3), wave 0, lane 5",
		m.address+memorySize, m.program.Code.Start+4))
	assert.Equal(t, m.program.Code.Start+4, m.PC)
	assert.Zero(t, m.memory[0], "an instruction that faults stores nothing")
}

func TestUnmappingIsNoticed(t *testing.T) {
	m := group(t, 1, `global_load_dword v1, v0, s[0:1]`)
	require.NoError(t, m.run())
	m.Group.Memory.Unmap(m.address)
	require.ErrorContains(t, m.run(), "invalid address")

	m.Group.Memory.Map(interp.Range{Start: m.address, End: m.address + 2})
	require.ErrorContains(t, m.run(), "invalid address")
	m.Group.Memory.Map(interp.Range{Start: m.address + 2, End: m.address + 4})
	require.NoError(t, m.run(), "an access may straddle two ranges")
}

func TestAccessRecordsTheAddresses(t *testing.T) {
	m := group(t, 1, `flat_load_dwordx2 v[0:1], v[0:1] offset:8`)
	m.SetPair(isa.EXEC, 7)
	for lane, addr := range []uint64{m.address, isa.SharedAperture + 16, isa.PrivateAperture} {
		m.VGPR[0][lane], m.VGPR[1][lane] = uint32(addr), uint32(addr>>32)
	}
	require.NoError(t, m.first(t).Execute(m.Wave))
	a := &m.Group.Workspace.Access
	assert.Equal(t, []uint64{5, 2, 4, 256, 8}, []uint64{a.Global, a.LDS, a.Swizzled, a.Stride, uint64(a.Bytes)})
	assert.Equal(t, []uint64{m.address + 8, 24, m.Scratch.Start + 2*256 + 2*4}, a.Addr[:3])
}

func TestAccessLane(t *testing.T) {
	access := func(m *machine, addr uint64, data interp.Words) interp.Words {
		loaded, err := m.first(t).AccessLane(m.Wave, 3, addr, 0, data, interp.Words{})
		require.NoError(t, err)
		return loaded
	}
	m := group(t, 1, `flat_store_dwordx2 v[0:1], v[2:3]`)
	access(m, isa.PrivateAperture+4, interp.Words{7, 8})
	assert.Equal(t, byte(8), interp.HostBytes(m.Scratch.Start+2*256+3*4, 1)[0])

	m = group(t, 1, `ds_read_i8 v0, v1`)
	m.Group.LDS[9] = 0xfe
	assert.Equal(t, interp.Words{0xfffffffe}, access(m, 9, interp.Words{}))

	m = group(t, 1, `global_atomic_add v0, v1, v2, s[0:1] glc`)
	access(m, m.address, interp.Words{5})
	assert.Equal(t, interp.Words{5}, access(m, m.address, interp.Words{1}))
	_, err := m.first(t).AccessLane(m.Wave, 3, 8, 0, interp.Words{}, interp.Words{})
	require.ErrorContains(t, err, "invalid address 0x8")
}

func TestAtomicsHoldAcrossThreads(t *testing.T) {
	const code = `v_mov_b32 v1, 1; again: global_atomic_add v0, v1, s[0:1]; s_add_u32 s3, s3, 1; s_cmp_lt_u32 s3, 2000; s_cbranch_scc1 again`
	a, b := group(t, 1, code), group(t, 1, code)
	b.Group.Memory = a.Group.Memory
	b.SetPair(0, a.address)
	var threads sync.WaitGroup
	for _, m := range []*machine{a, b} {
		threads.Go(func() { assert.NoError(t, m.run()) })
	}
	threads.Wait()
	assert.Equal(t, uint32(2*2000*64), binary.LittleEndian.Uint32(a.memory))
}

func TestGlobalSyncHoldsWavesUntilAllArrive(t *testing.T) {
	start := group(t, 1, `v_mov_b32 v0, 2; ds_gws_init v0 gds`)
	require.NoError(t, start.run())
	const code = `v_mov_b32 v0, 2; ds_gws_barrier v0 gds; s_add_u32 s3, s3, 1; ds_gws_barrier v0 gds`
	a, b := group(t, 2, code), group(t, 1, code)
	a.Group.Device, b.Group.Device = start.Group.Device, start.Group.Device
	step := func(m *machine) bool {
		done, err := interp.NewInterpreter(m.program).Run(m.Group, 1000)
		require.NoError(t, err)
		return done
	}
	assert.False(t, step(a))
	assert.False(t, step(a))
	assert.Zero(t, a.SGPR[3])
	assert.False(t, step(b))
	assert.Equal(t, uint32(1), b.SGPR[3])
	step(a)
	assert.True(t, step(b))
	assert.True(t, step(a))
}

// timedDevice is at a fixed time, has every wave in one place, and keeps its messages.
type timedDevice struct {
	plainDevice
	messages []uint32
}

func (*timedDevice) Time() (cycles, ticks uint64, kept bool) { return 1<<32 | 5, 6, true }

func (*timedDevice) Location(*interp.Wave) interp.Location {
	return interp.Location{Engine: 1, ComputeUnit: 2, SIMD: 3, Slot: 4}
}

func (d *timedDevice) Message(_ *interp.Wave, message uint32) {
	d.messages = append(d.messages, message)
}

func TestWavesSenseAndSignalTheirDevice(t *testing.T) {
	m := group(t, 1, `s_memtime s[4:5]; s_memrealtime s[6:7]; s_getreg_b32 s8, hwreg(HW_REG_HW_ID, 0, 16); s_sendmsg sendmsg(MSG_INTERRUPT)`)
	device := &timedDevice{}
	m.Group.Device = device
	require.NoError(t, m.run())
	assert.Equal(t, []uint32{5, 1, 6, 0, 0x2234}, m.SGPR[4:9])
	assert.Equal(t, []uint32{1}, device.messages)
}

var commonInstructions = []string{
	"s_add_u32 s4, s4, s5", "s_load_dwordx4 s[4:7], s[0:1], 0", "v_mov_b32 v4, s4", "v_add_u32 v4, v5, v6", "v_xor_b32 v4, v5, v6",
	"v_lshl_add_u32 v4, v5, 2, v6", "v_addc_co_u32 v4, vcc, v5, v6, vcc", "v_cndmask_b32 v4, v5, v6, vcc", "v_cmp_lt_i32 vcc, v5, v6",
	"v_lshlrev_b64 v[4:5], 2, v[6:7]", "v_mad_u64_u32 v[4:5], vcc, v6, v7, v[8:9]", "v_bfe_u32 v4, v5, 8, 8", "v_mul_f32 v4, v5, v6",
	"v_fma_f32 v4, v5, v6, v7", "v_max_f32 v4, v5, v6", "v_cvt_f32_i32 v4, v5", "v_rsq_f32 v4, v5", "v_exp_f32 v4, v5",
	"v_pk_fma_f32 v[4:5], v[6:7], v[8:9], v[10:11]", "v_fma_f64 v[4:5], v[6:7], v[8:9], v[10:11]", "v_pk_add_f16 v4, v5, v6",
	"global_load_dword v4, v0, s[0:1]", "global_load_dwordx4 v[4:7], v0, s[0:1]", "global_store_dword v0, v4, s[0:1]",
	"ds_read_b32 v4, v0", "ds_read2_b64 v[4:7], v0 offset1:1", "ds_write_b32 v0, v4", "scratch_load_dword v4, off, s3",
	"v_mfma_f32_16x16x16f16 a[0:3], v[4:5], v[6:7], a[0:3]",
}

// eachCommon calls f with a function that executes the instruction once.
func eachCommon(tb testing.TB, f func(code string, execute func())) {
	tb.Helper()
	for i, p := range assemble(tb, "gfx90a", 64, commonInstructions...) {
		m := newMachine(tb, p, 1)
		m.SetPair(0, m.address)
		for lane := range p.Lanes {
			m.VGPR[0][lane] = 16 * uint32(lane)
			for reg := 4; reg < 12; reg++ {
				m.VGPR[reg][lane] = 0x3f803c00 + 977*uint32(lane*reg)
			}
		}
		block, err := p.Block(m.PC)
		require.NoError(tb, err)
		f(commonInstructions[i], func() {
			if err := block.Insts[0].Execute(m.Wave); err != nil {
				tb.Fatal(err)
			}
		})
	}
}

func TestExecuteDoesNotAllocate(t *testing.T) {
	eachCommon(t, func(code string, execute func()) { assert.Zero(t, testing.AllocsPerRun(10, execute), code) })
}

// processorTime leaves out the time that other programs had the processor.
func processorTime(tb testing.TB) int64 {
	tb.Helper()
	var now unix.Timespec
	require.NoError(tb, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now))
	return now.Nano()
}

func BenchmarkExecute(b *testing.B) {
	eachCommon(b, func(code string, execute func()) {
		b.Run(strings.Fields(code)[0], func(b *testing.B) {
			start := processorTime(b)
			for b.Loop() {
				execute()
			}
			b.ReportMetric(float64(processorTime(b)-start)/float64(b.N), "cpu-ns/op")
		})
	})
}
