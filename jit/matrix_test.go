//go:build linux

package jit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

var matrixProcessors = []processor{
	{"gfx908", 64}, {"gfx90a", 64}, {"gfx942", 64}, {"gfx950", 64}, {"gfx1100", 32}, {"gfx1100", 64}, {"gfx1201", 32}, {"gfx1201", 64},
}

// ordinary returns a dword that is a small finite number in most formats. With edge values alone,
// nearly every sum of a product would be a NaN.
func ordinary(r *rand.Rand, format isa.Type, tiny bool) uint32 {
	switch bits := r.Uint32(); {
	case format == isa.I8 || format == isa.U8 || format == isa.I4 || format == isa.U4 || format == isa.U32:
		return bits
	case format == isa.I32:
		return edgeValue(r)
	case r.IntN(2000) == 0:
		return edgeValue(r)
	case tiny && format == isa.BF16: // whose products are about the least normal single
		return bits&0x80ff80ff | 0x1f001f00
	case tiny:
		return bits & 0x80ff87ff
	case format == isa.F32 || format == isa.XF32 || format == isa.F64 || format == isa.BF16:
		return bits&0x83ff83ff | 0x3c003c00
	default:
		return bits&0xbfbfbfbf | 0x01010101&r.Uint32()
	}
}

// fillOperands gives a matrix instruction's sources values of their own types.
func fillOperands(r *rand.Rand, w *interp.Wave, in *interp.Inst) {
	tiny := r.IntN(3) == 0
	for i, op := range slices.Backward(in.Src[:]) {
		for dword := 0; op.Kind == isa.Vector && dword < int(op.Dwords); dword++ {
			for lane := range w.VGPR[0] {
				value := ordinary(r, op.Type, tiny && (i == 2 || op.Type == isa.BF16 || r.IntN(2) == 0))
				if i >= 3 && in.Op == isa.VMfma && !tiny {
					value = value&0x07070707 | 0x78787878 // scales near 1
				}
				w.VGPR[int(op.Reg)+dword][lane] = value
			}
		}
	}
}

// compareProducts runs a program, and compares every register of the two engines.
func compareProducts(b *bench, program *interp.Program, product *interp.Inst, fill func(w *interp.Wave)) {
	engine := newCache(program, b.host, eager).NewEngine()
	got, want := b.got.Waves[0], b.want.Waves[0]
	for _, mode := range []uint32{ieeeMode, 0x3c0} {
		b.randomise(b.random, want, mode)
		want.PC = program.Code.Start
		fill(want)
		got.PC, got.Status, got.Mode, got.SCC, got.SGPR, got.VGPR = want.PC, want.Status, want.Mode, want.SCC, want.SGPR, want.VGPR
		require.NoError(b, finish(interp.NewInterpreter(program), b.want))
		require.NoError(b, finish(engine, b.got))
		anywhere := product.Inst
		anywhere.Dst.Reg, anywhere.Dst.Dwords = 0, 255
		for row := range want.VGPR {
			for lane := range b.lanes {
				x, y := got.VGPR[row][lane], want.VGPR[row][lane]
				if x != y && !sameButForNaNs(got, want, &product.Inst, row, lane) && !sameButForNaNs(got, want, &anywhere, row, lane) {
					b.Fatalf("v%d[%d] is %#x, want %#x, in mode %#x\n%s", row, lane, x, y, mode, listing(program, program.Code.Start))
				}
			}
		}
	}
}

func TestEveryMatrixProduct(t *testing.T) {
	eachOf(t, matrixProcessors, func(b *bench) {
		decoder := b.decoder(b.T)
		for range *effort {
			for code := range decoder.Samples(b.random) {
				if in, err := decoder.Decode(code); err != nil || in.Matrix.M == 0 {
					continue
				}
				program := b.program([]sample{{code: code}})
				block, err := program.Block(program.Code.Start)
				require.NoError(b, err)
				if in := &block.Insts[0]; !slices.ContainsFunc(in.Src[:], func(op isa.Operand) bool { return op.Kind == isa.Special }) {
					constantScales := in.Src[3].Kind == isa.Const && in.Src[4].Kind == isa.Const // which may overflow
					assert.True(b, Compiles(program, in) || constantScales, in.String())
					compareProducts(b, program, in, func(w *interp.Wave) { fillOperands(b.random, w, in) })
				}
			}
		}
	})
}

// TestChainsOfProducts mixes products that share sums and factors with instructions that read, move and
// overwrite those, which is what fusing and working in place could get wrong.
func TestChainsOfProducts(t *testing.T) {
	type kind struct {
		mnemonic     string
		factor, sums int // in registers
		flags        string
	}
	kinds := map[string][]kind{
		"gfx90a": {
			{mnemonic: "v_mfma_f32_16x16x16f16", factor: 2, sums: 4}, {mnemonic: "v_mfma_f32_16x16x16bf16_1k", factor: 2, sums: 4},
			{mnemonic: "v_mfma_f64_16x16x4f64", factor: 2, sums: 8}, {mnemonic: "v_mfma_i32_16x16x16i8", factor: 1, sums: 4},
			{mnemonic: "v_mfma_f32_32x32x2f32", factor: 1, sums: 16},
		},
		"gfx950": {{mnemonic: "v_mfma_f32_16x16x32_fp8_bf8", factor: 2, sums: 4}},
		"gfx1201": {
			{mnemonic: "v_wmma_f16_16x16x16_f16", factor: 4, sums: 4}, {mnemonic: "v_wmma_i32_16x16x16_iu8", factor: 2, sums: 8, flags: "clamp"},
		},
	}
	eachOf(t, []processor{{"gfx90a", 64}, {"gfx950", 64}, {"gfx1201", 32}}, func(b *bench) {
		r := b.random
		for _, k := range slices.Repeat(kinds[b.name], 6**effort) {
			const firstSum = 16
			factor := func() string { at := k.factor * r.IntN(4); return fmt.Sprintf("v[%d:%d]", at, at+k.factor-1) }
			sums := func() string { at := firstSum + k.sums*r.IntN(3); return fmt.Sprintf("v[%d:%d]", at, at+k.sums-1) }
			var source strings.Builder
			for i := range 2 + r.IntN(14) {
				d, register := sums(), r.IntN(3*k.sums)
				switch n := r.IntN(10); {
				case n < 7 || i == 0:
					fmt.Fprintf(&source, "%s %s, %s, %s, %s %s\n", k.mnemonic, d, factor(), factor(), [...]string{d, d, d, sums(), "0"}[r.IntN(5)], k.flags)
				case n == 7:
					fmt.Fprintf(&source, "v_swap_b32 v%d, v%d\n", firstSum+register, firstSum+(register+2)%(3*k.sums))
				case n == 8:
					fmt.Fprintf(&source, "v_mov_b32 v%d, v%d\n", 80+register, firstSum+register)
				default:
					fmt.Fprintf(&source, "v_xor_b32 v%[1]d, 0x80008000, v%[1]d\n", r.IntN(4*k.factor))
				}
			}
			program := load(b.T, b.processor, source.String()+"s_movrels_b32 s100, s0\ns_endpgm")
			block, err := program.Block(program.Code.Start)
			require.NoError(b, err)
			in := &block.Insts[0]
			compareProducts(b, program, in, func(w *interp.Wave) {
				tiny := r.IntN(2) == 0
				for i := range (firstSum + 3*k.sums) * b.lanes {
					row, format := i/b.lanes, in.Src[0].Type
					if row >= firstSum {
						format = in.Dst.Type
					}
					w.VGPR[row][i%b.lanes] = ordinary(r, format, tiny)
				}
			})
		}
	})
}

// TestTilesOfMultiplyAdds has more chains of multiply-adds under way than any host has registers, and
// disturbs some of them.
func TestTilesOfMultiplyAdds(t *testing.T) {
	eachOf(t, []processor{{"gfx906", 64}, {"gfx1100", 32}}, func(b *bench) {
		const side, firstSum = 6, 16
		for range 4 * *effort {
			var source strings.Builder
			for i := range side * side * (2 + b.random.IntN(3)) {
				sum, factor := firstSum+i%(side*side), b.random.IntN(2*side)
				fmt.Fprintf(&source, "v_fmac_f32 v%d, v%d, v%d\n", sum, i%side, side+i/side%side)
				switch b.random.IntN(30) {
				case 0:
					fmt.Fprintf(&source, "v_mul_f32 v%d, 0.5, v%d\n", factor, [...]int{factor, sum}[b.random.IntN(2)])
				case 1:
					fmt.Fprintf(&source, "v_mov_b32_dpp v%[1]d, v%[1]d row_mirror\n", factor)
				}
			}
			program := load(b.T, b.processor, source.String()+"s_movrels_b32 s100, s0\ns_endpgm")
			block, err := program.Block(program.Code.Start)
			require.NoError(b, err)
			compareProducts(b, program, &block.Insts[0], func(w *interp.Wave) {
				for i := range (firstSum + side*side) * b.lanes {
					w.VGPR[i/b.lanes][i%b.lanes] = ordinary(b.random, isa.F32, false)
				}
			})
		}
	})
}
