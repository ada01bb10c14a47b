//go:build linux

package jit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

func isFormatted(in *interp.Inst) bool {
	return in.Op == isa.LoadFormat || in.Op == isa.StoreFormat || in.Op == isa.ImageSample
}

func randomFormat(r *rand.Rand) (f isa.Format) {
	if r.IntN(8) == 0 {
		return isa.Format{Sizes: [][4]uint8{{5, 6, 5}, {5, 5, 5, 1}, {10, 10, 10, 2}}[r.IntN(3)]}
	}
	size := uint8(8 << r.IntN(3))
	for i := range 1 << r.IntN(3) {
		f.Sizes[i] = size
	}
	numbers := map[uint8][]isa.Number{
		8:  {isa.UNorm, isa.SNorm, isa.UInt, isa.SInt},
		16: {isa.UNorm, isa.SNorm, isa.UInt, isa.SInt, isa.Float, isa.Float},
		32: {isa.UInt, isa.SInt, isa.Float, isa.Float},
	}[size]
	f.Number = numbers[r.IntN(len(numbers))]
	return f
}

// texture is what a trace is compiled for.
type texture struct {
	isa.ImageDescriptor
	sampler [4]uint32
}

func randomTexture(r *rand.Rand) (t texture) {
	t.Dim = []isa.Dim{isa.Dim1D, isa.Dim2D, isa.Dim2D, isa.Dim3D, isa.Dim1DArray, isa.Dim2DArray}[r.IntN(6)]
	t.Format, t.Tiled = randomFormat(r), r.IntN(2) == 0
	t.Selects = []uint32{isa.IdentitySelects, isa.IdentitySelects, 0o1004, 0o7456, 0o4444}[r.IntN(5)]
	unnormalized := r.IntN(2) == 0
	var wraps [3]isa.Wrap
	for axis := range wraps {
		if wraps[axis] = []isa.Wrap{isa.ClampToEdge, isa.ClampToBorder}[r.IntN(2)]; !unnormalized && r.IntN(2) == 0 {
			wraps[axis] = isa.Wrap(r.IntN(2))
		}
	}
	const truncatesAt, borderAt = 27, 30
	t.sampler = isa.SamplerWords(wraps, r.IntN(2) == 0, unnormalized)
	t.sampler[0] |= r.Uint32N(2) << truncatesAt
	t.sampler[3] |= r.Uint32N(3) << borderAt
	return t
}

// aim gives the texture a size, and the instruction its descriptors and coordinates in and around that.
func (t texture) aim(r *rand.Rand, w *interp.Wave, in *interp.Inst, target *isa.Target) {
	m := &in.Mem
	if m.Space == isa.Buffer {
		aim(r, w, in, target, t.Base)
		words := target.TexelBufferWords(t.Base, r.Uint32N(60), t.Format, t.Selects)
		copy(w.SGPR[m.Base.Reg:][:m.Base.Dwords], words[:])
		return
	}
	t.Size, t.Pitch = [3]uint32{1 + r.Uint32N(20), 1 + r.Uint32N(12), 1 + r.Uint32N(4)}, r.Uint32N(32)
	words, image := target.ImageWords(&t.ImageDescriptor), in.Image()
	copy(w.SGPR[m.SOffset.Reg:][:m.SOffset.Dwords], t.sampler[:])
	copy(w.SGPR[m.Base.Reg:][:m.Base.Dwords], words[:])
	reach := []float64{1, 4, 16}[r.IntN(3)]
	for _, reg := range image.Registers(t.Dim) {
		for lane := range w.VGPR[reg] {
			switch at := &w.VGPR[reg][lane]; {
			case r.IntN(16) == 0:
				*at = edgeValue(r)
			case in.Op != isa.ImageSample:
				*at = r.Uint32N(uint32(reach)+2) - 1
			case r.IntN(4) == 0:
				*at = math.Float32bits(float32(r.IntN(16)-4) / 2)
			default:
				*at = math.Float32bits(float32((r.Float64()*1.5 - 0.25) * reach))
			}
		}
	}
}

// TestFormattedAccesses runs the instructions that convert texels, on several sizes of each of several textures.
func TestFormattedAccesses(t *testing.T) {
	lasting := eager
	lasting.maxDoubts = 0 // so that a trace meets sizes that it was not recorded with
	eachProcessor(t, func(b *bench) {
		at, global := guestBytes(b.T, 0, accessibleBytes)
		var contents []byte
		for len(contents) < accessibleBytes { // no NaNs, whose payloads may differ
			contents = binary.LittleEndian.AppendUint32(contents, b.random.Uint32()&0xbfffbfff>>(7*b.random.IntN(2)))
		}
		b.got.Memory.Map(at)
		b.want.Memory.Map(at)
		run := func(e interp.Engine, g *interp.Group, in *interp.Inst, kind texture, state uint64) (memory []byte, err error) {
			r, w := rand.New(rand.NewPCG(state, 0)), g.Waves[0]
			b.randomise(r, w, ieeeMode)
			kind.aim(r, w, in, b.target(b.T))
			for i := range len(usedRows) * b.lanes {
				if in.Op == isa.StoreFormat && kind.Format.Number == isa.Float || in.Mem.Typed {
					w.VGPR[usedRows[i/b.lanes]][i%b.lanes] &= 0xbfffbfff
				}
			}
			copy(global, contents)
			err = finish(e, g)
			return slices.Clone(global), err
		}
		byKind := map[string][]sample{}
		for _, s := range b.samplesOf(isFormatted) {
			kind := fmt.Sprint(s.Op, s.Mem.Space)
			byKind[kind] = append(byKind[kind], s)
		}
		for _, name := range slices.Sorted(maps.Keys(byKind)) {
			var compiled uint64
			for range 24 * *effort {
				s, kind := byKind[name][b.random.IntN(len(byKind[name]))], randomTexture(b.random)
				if kind.Base = at.Start + accessibleBytes/8; s.Mem.Space == isa.Buffer && kind.Format.Sizes[0] == 5 {
					continue // only images have that
				}
				program := b.program([]sample{s})
				reference, engine := interp.NewInterpreter(program), newCache(program, b.host, lasting).NewEngine()
				for range 3 {
					state := b.random.Uint64()
					want, fault := run(reference, b.want, s.Inst, kind, state)
					got, err := run(engine, b.got, s.Inst, kind, state)
					require.Equal(b, fault == nil, err == nil, "%s: %v, want %v", s.String(), err, fault)
					if fault == nil {
						_, difference := differ(b.got.Waves[0], b.want.Waves[0], s.Inst)
						require.Empty(b, difference, "%s\n%+v", s.String(), kind)
						require.True(b, bytes.Equal(got, want), "memory differs after %s\n%+v", s.String(), kind)
					}
				}
				compiled += compiledRuns(engine)
			}
			require.NotZero(b, compiled, "none ran as host code: %s", name)
		}
	})
}

// compiledRuns returns how often host code has run an instruction that converts texels.
func compiledRuns(e interp.Engine) (runs uint64) {
	e.Flush(&interp.Stream{Read: func(b *interp.Batch) {
		for _, stretch := range b.Counts {
			if stretch.Compiled && isFormatted(&stretch.Insts[0]) {
				runs += stretch.Count
			}
		}
	}})
	return runs
}
