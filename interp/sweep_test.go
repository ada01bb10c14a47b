package interp_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// One target for each instruction set.
var sweptTargets = []string{"gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1150", "gfx1201"}

// notForCompute matches the only mnemonics that may lack a meaning: those of graphics and ray
// tracing, those that the manuals lack, and those that are illegal by themselves.
var notForCompute = regexp.MustCompile(`^(exp$|export$|image_(bvh|msaa|get_lod|gather4h|.*_pck|.*_c(_|$))|v_interp_|(lds|ds)_(param|direct)_load$|ds_bvh_|ds_(add|sub)_gs_reg|` +
	`ds_ordered_count$|global_atomic_ordered_add|v_screen_partition|v_illegal$|v_mfma_ld_scale_b32$|s_code_end$|s_barrier_(init|join|leave)$)`)

func eachInstructionSet(t *testing.T, f func(t *testing.T, d *isa.Decoder)) {
	t.Helper()
	for _, name := range sweptTargets {
		target, err := isa.LookupTarget(name)
		require.NoError(t, err)
		for _, lanes := range target.WaveSizes() {
			d, err := isa.NewDecoder(target, lanes)
			require.NoError(t, err)
			t.Run(fmt.Sprint(name, "/", lanes), func(t *testing.T) { f(t, d) })
		}
	}
}

// eachOf calls f with each instruction, on one machine. Invalid bytes after each keep the blocks short.
func eachOf(t *testing.T, d *isa.Decoder, codes [][]byte, f func(*machine, *interp.Inst)) {
	t.Helper()
	const slot = isa.MaxSize + 4
	code := slices.Repeat([]byte{0xff}, slot*len(codes))
	for i := range codes {
		copy(code[slot*i:], codes[i])
	}
	m := newMachine(t, load(t, d.Target().Name, d.WaveSize(), code), 1)
	for i := range codes {
		m.PC = m.program.Code.Start + uint64(slot*i)
		f(m, m.first(t))
	}
}

func TestEveryComputeOpcodeRuns(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, d *isa.Decoder) {
		var missing []string
		eachOf(t, d, slices.Collect(d.Samples(nil)), func(m *machine, in *interp.Inst) {
			clear(m.SGPR[:])
			m.SetPair(isa.EXEC, 1)
			m.Mode, m.Ticket, m.Arrival = usualMode, 0, 0
			var fault *interp.Fault
			refused := errors.As(in.Execute(m.Wave), &fault) && (fault.Kind == interp.Unsupported || fault.Kind == interp.IllegalInstruction)
			if refused {
				require.ErrorContains(t, fault, in.Mnemonic())
			}
			if refused != notForCompute.MatchString(in.Mnemonic()) {
				missing = append(missing, in.String())
			}
		})
		assert.Empty(t, missing)
	})
}

func (m *machine) randomize(random *rand.Rand) {
	word := func() uint32 {
		return []uint32{0, random.Uint32N(64), random.Uint32(), -random.Uint32N(64), 0x7f800000, 0x80000000}[random.IntN(6)]
	}
	for reg := range 32 {
		m.SGPR[reg], m.VGPR[reg][random.IntN(4)] = word(), word()
	}
	if reg := 2 * random.IntN(8); random.IntN(2) == 0 {
		m.SetPair(reg, m.address)
		m.VGPR[reg][0], m.VGPR[reg+1][0] = uint32(m.address), uint32(m.address>>32)
	}
	m.SetPair(isa.EXEC, []uint64{1, 0, random.Uint64(), 1<<64 - 1}[random.IntN(4)])
	m.SGPR[isa.M0], m.Mode = word(), random.Uint32()
}

// Whatever the bytes and the state, an instruction runs or faults, and it leaves inactive lanes alone.
func TestAnyInstructionIsSafe(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, d *isa.Decoder) {
		random := rand.New(rand.NewPCG(4, 4))
		codes := slices.Collect(d.Samples(random))
		for _, code := range codes {
			damaged := slices.Clone(code)
			for range 3 {
				damaged[random.IntN(len(damaged))] |= byte(random.Uint32())
			}
			codes = append(codes, damaged)
		}
		eachOf(t, d, codes, func(m *machine, in *interp.Inst) {
			m.randomize(random)
			defer func() { require.Nil(t, recover(), in.String()) }()
			exec, before := m.Exec(), m.VGPR[in.Dst.Reg]
			if err := in.Execute(m.Wave); err != nil {
				require.ErrorAs(t, err, new(*interp.Fault))
			}
			if in.Class() != isa.ClassMatrix && in.Op != isa.VWritelaneB32 {
				for lane, v := range before {
					if v != m.VGPR[in.Dst.Reg][lane] && (exec>>lane&1 == 0 || lane >= d.WaveSize()) {
						t.Fatalf("%s changed lane %d", in.String(), lane)
					}
				}
			}
		})
	})
}
