//go:build linux

package jit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

var processors = []processor{{"gfx803", 64}, {"gfx900", 64}, {"gfx906", 64}, {"gfx90a", 64}, {"gfx950", 64}, {"gfx1030", 32}, {"gfx1100", 64}, {"gfx1201", 32}}

// sample is an instruction and its encoding.
type sample struct {
	*interp.Inst
	code []byte
}

// bench runs short straight programs on one wave, with both engines.
type bench struct {
	*testing.T
	processor
	host     *host
	random   *rand.Rand
	codeAt   interp.Range
	code     []byte
	ending   []byte
	got      *interp.Group
	want     *interp.Group
	failures int
}

func newBench(t *testing.T, h *host, p processor) *bench {
	b := &bench{T: t, processor: p, host: h, random: rand.New(rand.NewPCG(*seed, 0))}
	b.codeAt, b.code = guestBytes(t, 0, 4096)
	// An instruction that picks its register at run time keeps every register live.
	b.ending = assemble(t, p, "s_movrels_b32 s100, s0\ns_endpgm")
	program := b.program(nil)
	b.got, b.want = newGroup(program, 1, new(interp.Memory)), newGroup(program, 1, new(interp.Memory))
	return b
}

func (b *bench) program(samples []sample) *interp.Program {
	code := b.code[:0]
	for _, s := range samples {
		code = append(code, s.code...)
	}
	code = append(code, b.ending...)
	return interp.NewProgram(b.target(b.T), b.lanes, interp.Range{Start: b.codeAt.Start, End: b.codeAt.Start + uint64(len(code))})
}

// samples returns a random form of each compiled instruction that touches no memory and goes nowhere.
func (b *bench) samples() []sample {
	return b.samplesOf(func(in *interp.Inst) bool {
		return in.Op.Flow() == isa.FlowNone && in.Op != isa.Load && in.Op != isa.Store && in.Op != isa.Atomic && in.Op != isa.LoadToLDS && !isFormatted(in)
	})
}

func (b *bench) samplesOf(wanted func(*interp.Inst) bool) []sample {
	return b.allSamples(func(program *interp.Program, in *interp.Inst) bool { return wanted(in) && Compiles(program, in) })
}

func (b *bench) allSamples(wanted func(*interp.Program, *interp.Inst) bool) (all []sample) {
	for code := range b.decoder(b.T).Samples(b.random) {
		program := b.program([]sample{{code: code}})
		block, err := program.Block(program.Code.Start)
		require.NoError(b, err)
		in := &block.Insts[0]
		if int(in.Size) == len(code) && wanted(program, in) {
			all = append(all, sample{in, code})
		}
	}
	return all
}

// usedRows covers the registers that random samples can name.
var usedRows = func() (rows []int) {
	for i := range 48 {
		rows = append(rows, i, isa.AGPR0+i)
	}
	return rows
}()

func (b *bench) randomise(r *rand.Rand, w *interp.Wave, mode uint32) {
	w.PC, w.Status, w.Mode, w.SCC = b.codeAt.Start, interp.Running, mode, r.Uint32N(2)
	for i := range w.SGPR {
		w.SGPR[i] = edgeValue(r)
	}
	w.SetPair(isa.EXEC, randomExec(r, b.lanes))
	for _, i := range usedRows {
		row := w.VGPR[i][:b.lanes]
		if i%isa.AGPR0 >= 20 {
			copy(row, w.VGPR[r.IntN(20)][:])
			continue
		}
		base, stride, indices := edgeValue(r), r.Uint32N(5), r.IntN(8) == 0
		for lane := range row {
			if row[lane] = edgeValue(r); indices {
				row[lane] = base + stride*uint32(lane)
			}
		}
	}
}

// check fails the test if the engines differ, with the fewest of the instructions that show it.
func (b *bench) check(samples []sample, p policy, mode uint32, states int) {
	start := b.random.Uint64()
	difference := b.compare(samples, p, mode, start, states)
	if difference == "" {
		return
	}
	for i := len(samples) - 1; i >= 0 && len(samples) > 1; i-- {
		fewer := slices.Delete(slices.Clone(samples), i, i+1)
		if d := b.compare(fewer, p, mode, start, states); d != "" {
			samples, difference = fewer, d
		}
	}
	b.Error(difference)
	if b.failures++; b.failures == 5 {
		b.FailNow()
	}
}

// compare runs a program from several states, so that guards fail, and compares every register.
func (b *bench) compare(samples []sample, p policy, mode uint32, start uint64, states int) string {
	program := b.program(samples)
	reference, engine := interp.NewInterpreter(program), newCache(program, b.host, p).NewEngine()
	got, want := b.got.Waves[0], b.want.Waves[0]
	r := rand.New(rand.NewPCG(start, 0))
	for range states {
		b.randomise(r, want, mode)
		got.PC, got.Status, got.Mode, got.SCC, got.SGPR = want.PC, want.Status, want.Mode, want.SCC, want.SGPR
		for _, i := range usedRows {
			got.VGPR[i] = want.VGPR[i]
		}
		scalars, rows := want.SGPR, [20]interp.Row(want.VGPR[:])
		require.NoError(b, finish(reference, b.want))
		if err := finish(engine, b.got); err != nil {
			return fmt.Sprintf("%v\n%s", err, listing(program, program.Code.Start))
		}
		if lane, difference := differ(got, want, samples[0].Inst); difference != "" {
			var column []uint32
			for i := range rows {
				column = append(column, rows[i][lane])
			}
			return fmt.Sprintf("%s\n%smode %#x, exec %x\ns %x\nv %x", difference, listing(program, program.Code.Start),
				mode, scalars[isa.EXEC:][:2], scalars[:20], column)
		}
	}
	counts := drain(engine)
	assert.Equal(b, drain(reference).byPC, counts.byPC)
	assert.True(b, mode != ieeeMode || counts.compiled > 0, "not compiled: %s", samples[0].String())
	return ""
}

func differ(got, want *interp.Wave, in *interp.Inst) (lane int, difference string) {
	for i := range want.SGPR {
		result := in.Dst.Kind == isa.Scalar && int(in.Dst.Reg) == i
		if got.SGPR[i] != want.SGPR[i] && (!result || !sameFloats(&in.Inst, got.SGPR[i], want.SGPR[i])) {
			return 0, fmt.Sprintf("s%d is %#x, want %#x", i, got.SGPR[i], want.SGPR[i])
		}
	}
	if got.SCC != want.SCC || got.Mode != want.Mode {
		return 0, fmt.Sprintf("SCC and MODE are %d, %#x, want %d, %#x", got.SCC, got.Mode, want.SCC, want.Mode)
	}
	for _, i := range usedRows {
		for lane := range want.VGPR[i] {
			if got.VGPR[i][lane] != want.VGPR[i][lane] && !sameButForNaNs(got, want, &in.Inst, i, lane) {
				return lane, fmt.Sprintf("v%d[%d] is %#x, want %#x", i, lane, got.VGPR[i][lane], want.VGPR[i][lane])
			}
		}
	}
	return 0, ""
}

// floatResult returns the type of the floats that an instruction gives, or U32.
func floatResult(in *isa.Inst) isa.Type {
	switch t := in.Dst.Type; {
	case in.Op == isa.VPackB32F16 || in.Op == isa.VCvtPkF16F32 || in.Op == isa.VCvtPkrtzF16F32 || in.Op == isa.SCvtPkrtzF16F32:
		return isa.F16
	case in.Op == isa.VCvtPkBf16F32:
		return isa.BF16
	case t == isa.F16 || t == isa.BF16 || t == isa.F32 || t == isa.F64:
		return t
	default:
		return isa.U32
	}
}

// sameButForNaNs allows for the payloads of NaNs, which engines need not agree on.
func sameButForNaNs(got, want *interp.Wave, in *isa.Inst, row, lane int) bool {
	switch {
	case in.Op == isa.VDual:
		x, y := in.Dual()
		return sameButForNaNs(got, want, &x, row, lane) || sameButForNaNs(got, want, &y, row, lane)
	case in.Dst.Kind != isa.Vector || row < int(in.Dst.Reg) || row >= int(in.Dst.Reg)+int(in.Dst.Dwords):
		return false
	case floatResult(in) != isa.F64:
		return sameFloats(in, got.VGPR[row][lane], want.VGPR[row][lane])
	}
	low := row - (row-int(in.Dst.Reg))%2
	nan := func(w *interp.Wave) bool {
		return (uint64(w.VGPR[low+1][lane])<<32|uint64(w.VGPR[low][lane]))<<1 > 0x7ff<<53
	}
	return nan(got) && nan(want)
}

// sameFloats is sameButForNaNs for one dword of singles or halves.
func sameFloats(in *isa.Inst, x, y uint32) bool {
	half := func(x, y uint32) bool { return uint16(x) == uint16(y) || x&0x7fff > 0x7c00 && y&0x7fff > 0x7c00 }
	switch floatResult(in) {
	case isa.F16:
		return half(x, y) && (half(x>>16, y>>16) || in.Dst.Fill == isa.FillSign && in.Dst.Part == isa.Low)
	case isa.BF16:
		half := func(x, y uint32) bool { return uint16(x) == uint16(y) || x&0x7fff > 0x7f80 && y&0x7fff > 0x7f80 }
		return half(x, y) && half(x>>16, y>>16)
	case isa.F32:
		return x<<1 > 0xff<<24 && y<<1 > 0xff<<24
	default:
		return false
	}
}

// cutsFloat reports whether an instruction keeps so little of a float that a NaN cannot be told.
func cutsFloat(s sample) bool {
	part, t := s.Dst.Part, floatResult(&s.Inst.Inst)
	return t != isa.U32 && (part >= isa.Byte0 && part <= isa.Byte3 || t == isa.F32 && part != isa.Whole)
}

func eachProcessor(t *testing.T, test func(b *bench)) {
	eachOf(t, slices.DeleteFunc(slices.Clone(processors), func(p processor) bool {
		return testing.Short() && p.name != "gfx950" && p.name != "gfx1201"
	}), test)
}

func eachOf(t *testing.T, processors []processor, test func(b *bench)) {
	eachHost(t, func(t *testing.T, h *host) {
		for _, p := range processors {
			t.Run(p.String(), func(t *testing.T) {
				t.Parallel()
				test(newBench(t, h, p))
			})
		}
	})
}

func TestEveryCompiledOpcode(t *testing.T) {
	modes := []uint32{ieeeMode, 0x3c0, 0x0c0, 0x100, 0x2d0, 0x1e0, 0x3f5}
	eachProcessor(t, func(b *bench) {
		for range *effort {
			for _, s := range slices.DeleteFunc(b.samples(), cutsFloat) {
				b.check([]sample{s}, eager, ieeeMode, 3)
				b.check([]sample{s}, unspecialised, modes[b.random.IntN(len(modes))], 2)
			}
		}
	})
}

func TestRandomSequences(t *testing.T) {
	eachProcessor(t, func(b *bench) {
		// NaN payloads would spread to integers. TestRandomPrograms has floats, and clears them.
		pool := slices.DeleteFunc(b.samples(), func(s sample) bool {
			return floatResult(&s.Inst.Inst) != isa.U32 || s.Op == isa.SSetregB32 || s.Op == isa.VDual
		})
		// Some instructions that traces call the interpreter for.
		pool = append(pool, b.allSamples(func(_ *interp.Program, in *interp.Inst) bool {
			return in.Op == isa.VLerpU8 || in.Op == isa.DsPermuteB32 || in.Op == isa.VSwapB16 || in.Op == isa.VPermlane64B32
		})...)
		byOp := map[isa.Op][]sample{}
		var ops []isa.Op
		for _, s := range pool {
			if byOp[s.Op] = append(byOp[s.Op], s); len(byOp[s.Op]) == 1 {
				ops = append(ops, s.Op)
			}
		}
		for range 150 * *effort {
			sequence := make([]sample, 2+b.random.IntN(60))
			for i := range sequence {
				forms := byOp[ops[b.random.IntN(len(ops))]]
				if b.random.IntN(8) == 0 {
					forms = byOp[isa.VCmp]
				}
				sequence[i] = forms[b.random.IntN(len(forms))]
			}
			b.check(sequence, eager, ieeeMode, 6)
		}
	})
}
