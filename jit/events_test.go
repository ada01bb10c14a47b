//go:build linux

package jit

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// told is what a stream says of one instruction, or with a zero pc that a Step has returned.
type told struct {
	wave        int
	pc, exec    uint64
	global, lds uint64
	bytes       int
	addresses   [interp.MaxLanes]uint64
	data        uint64 // a hash of what a store's lanes stored
}

// transcript is all that a stream has said, however it was cut into events and batches.
type transcript struct {
	insts     []told
	summaries []interp.Summary
	ends      int
	compiled  uint64
	checked   bool // the program is, so events have the data of stores
}

func (tr *transcript) read(b *interp.Batch) {
	for i := range b.Events {
		e := &b.Events[i]
		for j := range e.Insts {
			if j < len(e.Insts)-1 && e.Insts[j].EndsEvent() {
				panic(fmt.Sprint(&e.Insts[j], " is not the last of its event"))
			}
			tr.insts = append(tr.insts, told{wave: e.Wave.Index, pc: e.Insts[j].PC, exec: e.Exec})
		}
		last, a := &tr.insts[len(tr.insts)-1], e.Access()
		last.global, last.lds, last.bytes = a.Global, a.LDS, a.Bytes
		for lanes := a.Global | a.LDS; lanes != 0; lanes &= lanes - 1 {
			lane := bits.TrailingZeros64(lanes)
			last.addresses[lane] = a.Addr[lane]
		}
		if origin, shaped := e.Origin(); shaped && e.Last().Accesses() && a.Global|a.LDS == e.Exec && e.Exec != 0 && origin < isa.SharedAperture {
			if want := a.Addr[bits.TrailingZeros64(e.Exec)]; origin != want {
				panic(fmt.Sprintf("%v begins at %#x, but its origin is %#x", e.Last(), want, origin))
			}
		}
		if tr.checked && e.Last().Op == isa.Store {
			last.data = hashOfData(e)
		}
	}
	for _, s := range b.Counts {
		if s.Compiled {
			tr.compiled += s.Count * uint64(len(s.Insts))
		}
	}
	if b.Ended {
		tr.ends++
	}
	tr.summaries = append(tr.summaries, b.Summaries...)
}

func hashOfData(e *interp.Event) (hash uint64) {
	m := &e.Last().Mem
	dwords, mask := (int(m.Bytes)+3)/4, uint32(1<<(8*uint64(min(m.Bytes, 4)))-1)
	if m.Pair {
		dwords *= 2
	}
	for k := range dwords {
		for lane, value := range e.Stored(k, new(interp.Row)) {
			hash = hash*1000003 + e.Exec>>lane&1*uint64(value&mask)
		}
	}
	return hash
}

// listen gives g a level, and returns what its stream is going to say.
func listen(g *interp.Group, level interp.Level) *transcript {
	tr := &transcript{}
	g.Stream, g.Level, g.Summary = &interp.Stream{Read: tr.read}, level, interp.Summary{}
	return tr
}

func requireSame(t *testing.T, want, got *transcript, context string) {
	t.Helper()
	for i := range min(len(want.insts), len(got.insts)) {
		if want.insts[i] != got.insts[i] {
			require.Equal(t, want.insts[i], got.insts[i], "instruction %d of\n%s", i, context)
		}
	}
	require.Len(t, got.insts, len(want.insts), context)
	require.Equal(t, want.summaries, got.summaries, context)
	require.Equal(t, want.ends, got.ends, context)
}

// stepping returns a way to finish a group by short Steps, each of which leaves a mark.
func stepping(tr **transcript) func(interp.Engine, *interp.Group) error {
	return func(e interp.Engine, g *interp.Group) error {
		for round := 0; !g.Done(); round++ {
			if round > 1<<16 {
				return errors.New("the group does not end")
			}
			for _, w := range g.Waves {
				if w.Status != interp.Running {
					continue
				}
				if err := e.Step(w, 20, round%2 == 0); err != nil {
					return err
				}
				(*tr).insts = append((*tr).insts, told{wave: w.Index})
			}
			g.ReleaseBarrier()
		}
		return nil
	}
}

func TestBothEnginesEmitTheSameEvents(t *testing.T) {
	const spacing = 8192
	short := eager
	short.traceLength = 7
	eachHost(t, func(t *testing.T, h *host) {
		for i, p := range []processor{{"gfx900", 64}, {"gfx942", 64}} {
			kernels := randomKernels(t, p, uint64(i), 48**effort)
			w := newWorld(t, load(t, p, strings.Join(kernels, ".p2align 13\n")))
			w.program.Checked = i == 1
			for k, text := range kernels {
				var current *transcript
				level := interp.Everything
				switch w.finish = finish; k % 4 {
				case 0:
					level = interp.Summaries
				case 1:
					w.finish = stepping(&current)
				}
				engines := []interp.Engine{
					interp.NewInterpreter(w.program), newCache(w.program, h, [...]policy{eager, unspecialised, eager, short, eager}[k%5]).NewEngine(),
				}
				for state := range uint64(4) {
					var said [2]*transcript
					var memory [2][]byte
					for j, e := range engines {
						var err error
						current = listen(w.group, level)
						current.checked = w.program.Checked
						memory[j], err = w.run(e, w.program.Code.Start+uint64(k*spacing), state)
						require.NoError(t, err, text)
						e.Flush(w.group.Stream)
						said[j] = current
					}
					requireSame(t, said[0], said[1], text)
					require.True(t, slices.Equal(memory[0], memory[1]), text)
					require.Len(t, said[0].summaries, 1)
					require.NotZero(t, said[1].compiled, text)
				}
			}
		}
	})
}

// The squares have no shape, so generated code meets the fault in the middle of a pass.
func TestEventsStopAtAFault(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		r := newRig(t, h, 1, `
			v_mul_u32_u24 v1, v0, v0
			v_and_b32 v1, 0x7fc, v1
		loop:
			v_cmpx_ne_u32 vcc, 7, v1
			ds_read_b32 v3, v1
			v_add_u32 v1, 24, v1
			global_load_dword v2, v1, s[0:1]
			s_branch loop`)
		want := listen(r.group, interp.Everything)
		require.Error(t, finish(interp.NewInterpreter(r.program), r.group))
		r.restart()
		got := listen(r.group, interp.Everything)
		require.Error(t, finish(r.engine, r.group))
		requireSame(t, want, got, "")
		assert.Greater(t, len(got.insts), 400)
	})
}

// The second product's scale is so large that only the interpreter may run it.
func TestTheInstructionsOfTiledProductsAreCompiledWithTheirEvents(t *testing.T) {
	const source = `
		v_lshlrev_b32 v1, 3, v0
		v_mul_u32_u24 v2, v0, v0
		v_and_b32 v2, 0x3f8, v2
		v_mov_b32 v3, 0x7f
		s_mov_b32 m0, 64
		global_load_lds_dword v1, s[0:1]
		global_load_lds_dwordx4 v2, s[0:1] offset:16
		ds_read_b64_tr_b16 v[8:9], v1
		ds_read_b64_tr_b8 v[10:11], v2 offset:8
		v_mfma_scale_f32_16x16x128_f8f6f4 v[16:19], v[8:11], v[8:11], 0, v3, v3 op_sel_hi:[0,0,0] cbsz:4 blgp:4
		v_mov_b32 v4, 0xf8
		v_mfma_scale_f32_16x16x128_f8f6f4 v[16:19], v[8:11], v[8:11], v[16:19], v4, v3 op_sel_hi:[0,0,0] cbsz:4 blgp:4
		v_lshlrev_b32 v1, 4, v0
		global_store_dwordx4 v1, v[16:19], s[0:1] offset:2048
		s_endpgm`
	eachHost(t, func(t *testing.T, h *host) {
		r := newRigFor(t, processor{"gfx950", 64}, h, 1, source)
		r.group.LDS = make([]byte, 2048)
		var said [2]*transcript
		var memory [2][]byte
		for i, e := range []interp.Engine{interp.NewInterpreter(r.program), r.engine} {
			for at := range r.memory {
				r.memory[at] = byte(at * at >> 3)
			}
			r.restart()
			said[i] = listen(r.group, interp.Everything)
			require.NoError(t, finish(e, r.group))
			e.Flush(r.group.Stream)
			memory[i] = slices.Clone(r.memory)
		}
		requireSame(t, said[0], said[1], "")
		assert.Equal(t, memory[0], memory[1])
		assert.EqualValues(t, strings.Count(source, "\n")-1, said[1].compiled)
	})
}

func TestEventsSayWhatTheCodeDoes(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		r := newRig(t, h, 1, `
			v_lshlrev_b32 v1, 3, v0
			s_mov_b64 exec, 6
			global_store_dwordx2 v1, v[0:1], s[0:1] offset:16
			ds_write_b16 v1, v0 offset:2
			s_endpgm`)
		got := listen(r.group, interp.Everything)
		require.NoError(t, finish(r.engine, r.group))
		pc, at := r.program.Code.Start, r.at.Start
		assert.Equal(t, []told{
			{pc: pc, exec: 1<<64 - 1},
			{pc: pc + 4, exec: 1<<64 - 1},
			{pc: pc + 8, exec: 6, global: 6, bytes: 8, addresses: [64]uint64{1: at + 24, 2: at + 32}},
			{pc: pc + 16, exec: 6, lds: 6, bytes: 2, addresses: [64]uint64{1: 10, 2: 18}},
			{pc: pc + 24, exec: 6},
		}, got.insts)
	})
}

func TestAGroupMayChangeLevelWhileItRuns(t *testing.T) {
	const iterations = 30_000 // enough to fill the buffer many times
	eachHost(t, func(t *testing.T, h *host) {
		r := newRig(t, h, 1, fmt.Sprintf("s_mov_b32 s2, 0\nloop: s_add_u32 s2, s2, 1\ns_cmp_lt_u32 s2, %d\ns_cbranch_scc1 loop\ns_endpgm", iterations))
		got := listen(r.group, interp.Summaries)
		done, err := r.engine.Run(r.group, 1000)
		require.NoError(t, err)
		require.False(t, done)
		assert.Empty(t, got.insts)
		before := r.group.Summary.Instructions

		r.group.Level = interp.Everything
		require.NoError(t, finish(r.engine, r.group))
		r.engine.Flush(r.group.Stream)
		require.Len(t, got.summaries, 1)
		assert.EqualValues(t, 3*iterations+2, got.summaries[0].Instructions)
		assert.Len(t, got.insts, int(3*iterations+2-before))
	})
}

func TestEachGroupOfARowHasItsOwnSummary(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		r := newRig(t, h, 2, rowKernel)
		got := listen(r.group, interp.Summaries)
		begun, done, err := r.engine.RunRow(r.group, 2, 3, 1<<20)
		require.NoError(t, err)
		require.True(t, done && begun == 3)
		r.engine.Flush(r.group.Stream)
		require.Len(t, got.summaries, 3)
		for id, s := range got.summaries {
			assert.EqualValues(t, id, s.ID[0])
			assert.EqualValues(t, 2*(3+5*(id+1)+5), s.Instructions)
		}
	})
}
